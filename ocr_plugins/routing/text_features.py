"""The features of the text classifier: each strip's own appearance, and its context on the page."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Floats, Ints, Pixels, Points, to_gray
from ocr_plugins.imaging.geometry import Track
from ocr_plugins.imaging.line_metrics import match_height_and_angle
from ocr_plugins.imaging.strip_geometry import BODY_ROWS
from ocr_plugins.routing.script_classifier import StripPosteriors
from ocr_plugins.scripts import DIGITS, NOT_TEXT, PUNCTUATION
from ocr_plugins.stages import Strip

FEATURE_NAMES = (
    "detection logit",
    "script classifier's text logit",
    "script classifier's text logit in the best window",
    "digit fraction",
    "punctuation fraction",
    "foreground length",
    "foreground height",
    "foreground density",
    "body height on the page",
    "page area fraction",
    "skew",
    "background uniformity",
    "relative contrast",
    "relative blur",
    "text of the same size and direction",
    "text in the same row",
    "text in the same column",
    "background uniformity of all text",
)
_MAX_PROBABILITY = 0.998  # neither network is calibrated beyond this
_WINDOW_STEPS = 6  # a few letters
_MAX_LENGTH_BODY_HEIGHTS = 20
_BODY_HEIGHT_RANGE_PIXELS = (5, 16)
_MIN_PAGE_AREA_FRACTION = 0.02
_EDGE_INTENSITY_RANGE = (np.array(64), np.array(208))
_EPSILON = 1e-6
_MAX_BACKGROUND_DEVIATION = 12  # intensity levels from the median
_SAMPLE_OVERHANG_BODY_HEIGHTS = 1.5  # the background is sampled this far beyond a line's ends
# From the centerline.
_SAMPLE_OFFSETS_BODY_HEIGHTS = np.array([-2.2, -1.6, -1.1, -0.85, 0.85, 1.1, 1.6, 2.2])[:, None]
_SAMPLE_FRACTIONS = np.linspace(0, 1, 16)  # of the sampled length
_MAX_ROW_OFFSET_BODY_HEIGHTS = 0.5
_MAX_COLUMN_OFFSET_BODY_HEIGHTS = 15
_BATCH_SIZE = 256  # lines whose context is computed together, which bounds the memory


def compute_text_features(lines: Sequence[StripPosteriors], page: Pixels) -> Floats:
    """Return (line count, len(`FEATURE_NAMES`)) features of about unit scale.

    `lines` are all strips of the uint8 gray or RGB `page`.
    """
    strip_features = np.array([_compute_strip_features(line, page) for line in lines], np.float32)
    uniformity = _measure_background_uniformity([line.strip.track for line in lines], page)
    log_contrast = np.log(
        np.nan_to_num([line.relative_contrast for line in lines], nan=1).clip(1 / 4, 2)
    )
    text_probabilities = (
        np.array([line.strip.score * (1 - line.get_fraction(NOT_TEXT)) for line in lines]) ** 2
    )
    text_amounts = text_probabilities * [line.strip.inked.sum() / BODY_ROWS for line in lines]
    blur = np.array([_measure_blur(line.strip) for line in lines])
    relative_blur = blur - blur @ text_amounts / (text_amounts.sum() + _EPSILON)
    page_uniformity = np.full(len(lines), uniformity @ text_amounts / (text_amounts.sum() + 1))
    context = _compute_context_features(
        [line.strip for line in lines], text_probabilities, text_amounts
    )
    return np.column_stack(
        [
            strip_features,
            uniformity,
            log_contrast,
            # large letters are always sharper, so that direction is uninformative
            relative_blur.clip(0),
            np.log1p(context),
            page_uniformity,
        ]
    )


def _compute_strip_features(line: StripPosteriors, page: Pixels) -> tuple[float, ...]:
    strip, track = line.strip, line.strip.track
    probabilities = 1 - line.probabilities[line.has_foreground, line.labels.index(NOT_TEXT)]
    window = min(max(len(probabilities), 1), _WINDOW_STEPS)
    best_window = (
        np.convolve(probabilities, np.ones(window)).max() / window if len(probabilities) else 0
    )
    columns, rows = max(int(strip.inked.sum()), 1), int(strip.mask.any(axis=1).sum())
    return (
        _compute_logit(strip.score),
        _compute_logit(1 - line.get_fraction(NOT_TEXT)),
        _compute_logit(best_window),
        line.get_fraction(DIGITS),
        line.get_fraction(PUNCTUATION),
        math.log(min(columns / BODY_ROWS, _MAX_LENGTH_BODY_HEIGHTS)),
        rows / BODY_ROWS,
        np.count_nonzero(strip.mask) / (columns * max(rows, 1)),
        math.log(
            min(max(track.height, _BODY_HEIGHT_RANGE_PIXELS[0]), _BODY_HEIGHT_RANGE_PIXELS[1])
        ),
        math.log(
            max(
                track.length * track.height / page.shape[0] / page.shape[1], _MIN_PAGE_AREA_FRACTION
            )
        ),
        abs(math.sin(2 * track.angle)),
    )


def _measure_blur(strip: Strip) -> float:
    """Return the log of the edge width: mid-gray pixels for each foreground transition."""
    gray, foreground = strip.pixels[::2], strip.mask[::2]
    edge_count = np.count_nonzero(foreground[:, 1:] != foreground[:, :-1])
    return math.log(
        (np.count_nonzero(cv2.inRange(gray, *_EDGE_INTENSITY_RANGE)) + 1) / (edge_count + 1)
    )


def _measure_background_uniformity(tracks: Sequence[Track], page: Pixels) -> Floats:
    """Return, for each of `tracks`, the fraction of the surrounding samples near their median."""

    def sample_axes(track: Track) -> tuple[Points, Points]:
        margin = _SAMPLE_OVERHANG_BODY_HEIGHTS * track.height
        return track.axes(_SAMPLE_FRACTIONS * (track.length + 2 * margin) - margin)

    centers, normals = np.array(list(map(sample_axes, tracks))).swapaxes(0, 1)
    points = (centers[:, None] + _SAMPLE_OFFSETS_BODY_HEIGHTS * normals[:, None]).reshape(
        len(tracks), -1
    )
    samples = page[
        _clip_to_indices(points.imag, page.shape[0]), _clip_to_indices(points.real, page.shape[1])
    ]
    intensities = np.sort(to_gray(samples).astype(int))
    medians = intensities[:, [intensities.shape[1] // 2]]
    return np.asarray(
        np.mean(np.abs(intensities - medians) < _MAX_BACKGROUND_DEVIATION, axis=1), np.float32
    )


def _clip_to_indices(coordinates: Floats, size: int) -> Ints:
    return np.minimum(np.maximum(coordinates, 0), size - 1).astype(int)


def _compute_context_features(
    strips: Sequence[Strip], text_probabilities: Floats, text_amounts: Floats
) -> Floats:
    """Return (line count, 3): the similar text on the page, in the line's row and in its column."""
    tracks = [strip.track for strip in strips]
    centers = np.array([track.middle for track in tracks])
    heights, angles, lengths = np.array([(t.height, t.angle, t.length) for t in tracks]).T
    batches = []
    for start in range(0, len(tracks), _BATCH_SIZE):
        batch = np.s_[start : start + _BATCH_SIZE, None]
        is_similar = match_height_and_angle(heights[batch], angles[batch], heights, angles)
        np.fill_diagonal(is_similar[:, start:], False)
        # in the frame of each other line
        offsets = (centers[batch] - centers) * np.exp(-1j * angles)
        across = np.abs(offsets.imag) / heights
        in_column = (np.abs(offsets.real) < (lengths + lengths[batch]) / 2) & (
            across < _MAX_COLUMN_OFFSET_BODY_HEIGHTS
        )
        neighbors = (is_similar & (across < _MAX_ROW_OFFSET_BODY_HEIGHTS), is_similar & in_column)
        batches.append(
            [is_similar @ text_amounts, *(lines @ text_probabilities for lines in neighbors)]
        )
    return np.concatenate(batches, axis=1).T


def _compute_logit(probability: float) -> float:
    probability = min(max(probability, 1 - _MAX_PROBABILITY), _MAX_PROBABILITY)
    return math.log(probability / (1 - probability))
