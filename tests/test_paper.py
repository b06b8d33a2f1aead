"""The published method: character grouping, restoration and the block classifier."""

from dataclasses import replace

import numpy as np
import pytest
from rendering import ELEVEN, ENGLISH, compute_error_rate, render_page

import ocr_plugins
from ocr_plugins.segmentation.er.candidates import find_candidates
from ocr_plugins.segmentation.er.classifier import load_character_classifier
from ocr_plugins.segmentation.er.settings import PAPER_SETTINGS
from ocr_plugins.segmentation.paper.grouping import group_characters, restore_characters, split_rows
from ocr_plugins.segmentation.paper.method import select_characters


def create_properties(*boxes):
    """Return one row of region properties per (left, top, right, bottom) in `boxes`."""
    return np.array(
        [
            [left, top, right, bottom, (left + right) / 2, (top + bottom) / 2, 100, 3, 20]
            for left, top, right, bottom in boxes
        ],
        float,
    )


@pytest.mark.parametrize(("contrast", "is_candidate"), [(16, False), (20, True)])
def test_candidate_must_be_stable_over_four_steps_of_four_levels(contrast, is_candidate):
    lightness = np.full((60, 60), 200, np.uint8)
    lightness[20:40, 20:35] -= contrast  # at its last step, the region merges with the background
    boxes = find_candidates(lightness, PAPER_SETTINGS).properties[:, :4].tolist()
    assert boxes == [[20, 20, 35, 40]] * is_candidate


@pytest.mark.parametrize(("outer_width", "expected_count"), [(29, 1), (31, 2)])
def test_area_growth_of_one_half_splits_a_candidate(outer_width, expected_count):
    lightness = np.full((80, 80), 200, np.uint8)
    lightness[20:40, 20 : 20 + outer_width] = 100
    lightness[20:40, 20:40] = 0
    assert len(find_candidates(lightness, PAPER_SETTINGS).regions) == expected_count


@pytest.mark.parametrize(("probability", "expected_count"), [(0.49, 0), (0.51, 1)])
def test_character_requires_probability_of_one_half(probability, expected_count):
    lightness = np.full((60, 60), 200, np.uint8)
    lightness[20:40, 20:35] = 0
    classifier = load_character_classifier()
    constant_classifier = replace(
        classifier, weights=0 * classifier.weights, bias=np.log(probability / (1 - probability))
    )
    assert len(select_characters(lightness, constant_classifier).accepted) == expected_count


def test_bundled_svm_was_trained_with_the_configured_gamma():
    assert load_character_classifier().gamma == pytest.approx(PAPER_SETTINGS.gamma)


def test_rows_split_at_four_tenths_of_height():
    regions = create_properties((20, 0, 35, 20), (0, 7, 15, 27), (40, 16, 55, 36))
    assert [row.tolist() for row in split_rows(regions, np.arange(3), PAPER_SETTINGS)] == [
        [1, 0],
        [2],
    ]


def test_region_without_matching_neighbor_is_dropped():
    regions = create_properties((0, 0, 15, 20), (18, 0, 33, 20), (400, 0, 415, 20))
    assert [
        line.tolist()
        for line in group_characters(
            regions, np.arange(3), load_character_classifier(), PAPER_SETTINGS
        )
    ] == [[0, 1]]


def test_restoration_adds_only_adjacent_collinear_regions():
    accepted = [(0, 0, 15, 20), (18, 0, 33, 20)]
    rejected = [
        (36, 0, 51, 20),
        (54, 0, 69, 20),
        (2, 1, 14, 19),
        (200, 0, 215, 20),
        (72, 15, 87, 35),
    ]
    [line] = restore_characters(
        create_properties(*accepted, *rejected),
        [np.arange(2)],
        np.arange(2, 7),
        load_character_classifier(),
        PAPER_SETTINGS,
    )
    assert line.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(("foreground", "background"), [("black", "white"), ("white", "navy")])
def test_paper_method_reads_both_polarities(foreground, background):
    page = render_page(
        "NORTH GATE CLOSED", "USE SOUTH DOOR", size=48, ink=foreground, paper=background
    )
    assert (
        compute_error_rate(
            ocr_plugins.read(page, method="paper").text, "NORTH GATE CLOSED USE SOUTH DOOR"
        )
        < 0.1
    )


@pytest.mark.parametrize("script", ["Latn", "Taml", "Arab"])
def test_block_router_identifies_script(script):
    lines = ENGLISH if script == "Latn" else [ELEVEN[script][1]] * 3
    assert next(iter(ocr_plugins.identify(render_page(*lines), router="block").scripts)) == script
