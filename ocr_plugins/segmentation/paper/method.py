"""Saric's method, from lightness to lines. docs/architecture.md lists the deviations from the paper."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ocr_plugins.imaging.arrays import WHITE, Floats, Ints, Pixels
from ocr_plugins.imaging.geometry import Track
from ocr_plugins.imaging.line_metrics import measure_body
from ocr_plugins.imaging.rectification import ImagePyramid
from ocr_plugins.results import Box
from ocr_plugins.segmentation.er.candidates import (
    CENTER_X,
    CENTER_Y,
    PIXEL_COUNT,
    X0,
    X1,
    Y0,
    Y1,
    Candidates,
    find_candidates,
    split_polarities,
)
from ocr_plugins.segmentation.er.classifier import CharacterClassifier, load_character_classifier
from ocr_plugins.segmentation.er.features import FEATURE_NAMES
from ocr_plugins.segmentation.er.settings import PAPER_SETTINGS, Settings
from ocr_plugins.segmentation.er.tree import LEFT, draw_nodes
from ocr_plugins.segmentation.paper.grouping import (
    group_characters,
    restore_characters,
    suppress_duplicates,
)
from ocr_plugins.stages import PageImage, Segmentation, Strip

_MAX_CHAIN_GAP_HEIGHTS = 1.5  # in heights of the shorter of two chains
_MAX_CHAIN_OFFSET_HEIGHTS = 0.4
_MAX_CHAIN_HEIGHT_RATIO = 2
_LINE_SCORE = 0.92  # the text classifier expects detector scores; this is that of a clear line
_MIN_SLOPE_CHARACTER_COUNT = 5  # with fewer, ascenders would tilt the line
_MIN_BODY_HEIGHT_FRACTION = 0.25  # of the measured height, after subtracting the slope


@dataclass(frozen=True, eq=False)
class CandidateSelection:
    """The candidates of one polarity, and the indices that remain after each step."""

    candidates: Candidates
    probabilities: Floats
    accepted: Ints
    grouped: list[Ints]
    restored: list[Ints]


def select_characters(
    lightness: Pixels, classifier: CharacterClassifier, settings: Settings = PAPER_SETTINGS
) -> CandidateSelection:
    """Find, score, group and restore the dark characters of uint8 (rows, columns) `lightness`."""
    candidates = find_candidates(lightness, settings)
    properties, probabilities = (
        candidates.properties,
        candidates.predict_probabilities(classifier, settings),
    )
    ranked = np.argsort(-probabilities, kind="stable")
    is_character = (probabilities >= settings.probability) & (
        candidates.features[:, FEATURE_NAMES.index("aspect_ratio")] >= settings.set_aside_below
    )
    accepted = suppress_duplicates(properties, ranked[is_character[ranked]])
    grouped = group_characters(properties, accepted, classifier, settings)
    restored = restore_characters(properties, grouped, ranked, classifier, settings)
    return CandidateSelection(candidates, probabilities, accepted, grouped, restored)


def segment_page(image: PageImage) -> Segmentation:
    """Return the lines of both polarities in `image`."""
    strips = []
    for lightness in split_polarities(image.pixels):
        selection = select_characters(lightness, load_character_classifier())
        strips += [_create_strip(selection, line) for line in _merge_chains(selection)]
    return Segmentation(image, strips)


def draw_regions(regions: Ints, pixels: Ints, box: Box) -> Pixels:
    """Return `regions`, rows of `Tree.nodes`, within `box` as a uint8 image, black on white."""
    canvas = np.zeros((box.height, box.width), np.uint8)
    draw_nodes(canvas, regions, pixels, box.left, box.top)
    return ~canvas


def _merge_chains(selection: CandidateSelection) -> list[Ints]:
    """Merge the chains that touch after restoration, since Tesseract needs whole lines."""
    properties = selection.candidates.properties
    lines: list[Ints] = []
    # The right edge, center y and height at the end of each line.
    ends = np.empty((len(selection.restored), 3))
    for chain in sorted(selection.restored, key=lambda chain: properties[chain, X0].min()):
        center, height = properties[chain, CENTER_Y].mean(), np.ptp(properties[chain][:, [Y0, Y1]])
        right, other_center, other_height = ends[: len(lines)].T
        min_height = np.minimum(height, other_height)
        is_adjacent = (
            properties[chain, X0].min() - right < _MAX_CHAIN_GAP_HEIGHTS * min_height
        ) & (np.abs(other_center - center) < _MAX_CHAIN_OFFSET_HEIGHTS * min_height)
        is_adjacent &= np.maximum(height, other_height) < _MAX_CHAIN_HEIGHT_RATIO * min_height
        index = int(is_adjacent.argmax()) if is_adjacent.any() else len(lines)
        lines[index : index + 1] = [np.concatenate([*lines[index : index + 1], chain])]
        ends[index] = properties[lines[index], X1].max(), center, height
    return lines


def _create_strip(selection: CandidateSelection, line: Ints) -> Strip:
    candidates = selection.candidates
    regions = candidates.tree.nodes[candidates.subpaths.select(line).middle_nodes]
    draw = partial(draw_regions, regions, candidates.tree.pixels)
    box = Box.union(Box(*corners) for corners in regions[:, LEFT:].tolist())
    image = np.pad(draw(box), 1, constant_values=WHITE)

    x, y, size = candidates.properties[line][:, [CENTER_X, CENTER_Y, PIXEL_COUNT]].T
    slope = (
        np.polyfit(x, y, 1, w=np.sqrt(size))[0]
        if len(line) >= _MIN_SLOPE_CHARACTER_COUNT and np.ptp(x) > box.height
        else 0.0
    )
    center, height = measure_body(~image)
    rise = slope * box.width
    height = float(np.sqrt(max(height**2 - rise**2, (_MIN_BODY_HEIGHT_FRACTION * height) ** 2)))
    offsets, heights = np.array([-rise, rise]) / 2, np.full(2, height)
    local_track = Track((1, center), 0, box.width, offsets, heights).extended(height / 2)
    page_track = Track((box.left, box.top - 1 + center), 0, box.width, offsets, heights).extended(
        height / 2
    )
    pixels = ImagePyramid(image).rectify_line(local_track)
    return Strip(page_track, pixels, _LINE_SCORE, draw)
