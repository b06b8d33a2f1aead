"""Non-maximum suppression and merging of line detections."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from rendering import draw_line

from ocr_plugins import Track
from ocr_plugins.imaging.rectification import ImagePyramid
from ocr_plugins.segmentation.detection.corrections import (
    align_short_lines,
    remove_diacritics,
    remove_oversized,
)
from ocr_plugins.segmentation.detection.decoding import Detection
from ocr_plugins.segmentation.detection.residuals import add_residual_lines
from ocr_plugins.segmentation.detection.suppression import merge_collinear, suppress_non_maxima


def create_detection(left, right, y=100, height=18, detector_height=10):
    return Detection(Track.level(left, right, y, height), 0.95, False, detector_height)


def get_x_ranges(detections):
    return sorted(tuple(np.rint(detection.track.spine[[0, -1], 0])) for detection in detections)


def add_residuals(page, detections):
    return add_residual_lines(ImagePyramid(np.asarray(page)), detections)


@pytest.mark.parametrize(("right", "expected_right"), [(575, 570), (640, 640)])
def test_low_resolution_detection_extends_a_line_only_if_much_longer(right, expected_right):
    [kept] = suppress_non_maxima(
        [create_detection(40, 570), create_detection(38, right, height=22, detector_height=5)]
    )
    assert (kept.track.height, kept.track.ends[1].real) == (18, expected_right)


@pytest.mark.parametrize(("start", "expected_count"), [(302, 1), (312, 2)])
def test_touching_detections_merge_despite_vertical_offset(start, expected_count):
    detections = [create_detection(40, 300), create_detection(start, 420, y=107)]
    assert len(merge_collinear(detections)) == expected_count


def test_residual_component_joins_two_detections():
    draw_line(page := Image.new("L", (440, 200), 255), (210, 109), "7", 25)
    detections = [create_detection(40, 200), create_detection(236, 400)]
    assert get_x_ranges(add_residuals(page, detections)) == [(40, 400)]


@pytest.mark.parametrize(
    ("text", "expected_count"),
    [("4", 1), ("-", 1), ("...", 1), (".", 0), ("." * 20, 0), ("-" * 12, 0)],
)
def test_residual_in_a_row_takes_its_body_height_unless_it_is_noise_or_a_leader(
    text, expected_count
):
    draw_line(page := Image.new("L", (640, 200), 255), (400, 109), text, 25)
    lines = add_residuals(page, [create_detection(40, 200)])
    assert [line.track.height for line in lines] == [18] * (1 + expected_count)


@pytest.mark.parametrize(("y", "is_kept"), [(85, False), (60, True)])
def test_a_small_detection_is_a_diacritic_only_near_a_line(y, is_kept):
    small = create_detection(100, 110, y=y, height=7)
    assert (small in remove_diacritics([create_detection(40, 300), small])) == is_kept


@pytest.mark.parametrize(("y", "is_kept"), [(110, False), (300, True)])
def test_a_large_detection_is_oversized_only_over_smaller_lines(y, is_kept):
    large = create_detection(40, 300, y=y, height=60)
    assert (large in remove_oversized([create_detection(40, 300), large])) == is_kept


def test_an_isolated_line_outranks_its_own_blob_at_a_coarse_scale():
    line = replace(create_detection(40, 240, detector_height=7), score=0.82)
    blob = replace(create_detection(30, 250, height=130), score=0.8)
    assert remove_oversized([line, blob]) == [line]


@pytest.mark.parametrize(("score", "expected_count"), [(0.7, 3), (0.95, 4)])
def test_a_short_sideways_detection_needs_a_high_score(score, expected_count):
    rows = [create_detection(40, 300, y=y) for y in (100, 140, 180)]
    sideways = replace(
        rows[0], track=replace(Track.level(400, 450, 90, 18), angle=np.pi / 2), score=score
    )
    assert len(list(align_short_lines([*rows, sideways]))) == expected_count
