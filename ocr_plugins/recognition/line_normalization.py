"""Line normalization: the image of a script run that Tesseract receives."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import FOREGROUND_THRESHOLD, WHITE, Ints, Mask, Pixels
from ocr_plugins.imaging.line_metrics import measure_body
from ocr_plugins.imaging.strip_geometry import BODY_ROWS, MAX_STRIP_COLUMNS, MIDDLE_ROW
from ocr_plugins.scripts import DIGITS
from ocr_plugins.stages import Run, Strip

FAINT_FOREGROUND_THRESHOLD = 160  # lighter than a stroke's edge, so that cropping keeps faint marks
MARGIN_FRACTION = 0.17  # of the foreground height, above and below
# Digits lack ascenders and descenders and are misread without that room; Devanagari vowel signs
# fill most of theirs.
_MARGIN_FRACTION_BY_SCRIPT = {DIGITS: 0.33, "Deva": 0.11}
_TALL_MARGIN_FRACTION = 0.05
_COMB_GAP_COLUMNS = 4  # kept between the characters of a comb field
_TIGHT_MARGIN_ROWS = 2
SIDE_MARGIN_COLUMNS = 6
# The LSTM's time is proportional to the width, and a wider gap adds no information.
MAX_GAP_COLUMNS = 20
# Shorter foreground is a dash or a period, identified by its vertical position.
_MIN_LETTER_ROWS = 0.8 * BODY_ROWS
# From the top of a capital to the tail of a comma.
_DEFAULT_ROW_RANGE = (MIDDLE_ROW - 14, MIDDLE_ROW + 14)
_CORE_ROWS = slice(MIDDLE_ROW - 5, MIDDLE_ROW + 5)  # these cross every letter
_TARGET_STROKES_PER_BODY_HEIGHT = 1.7
_FAST_STROKES_PER_BODY_HEIGHT = 2.0
_MIN_FAST_STRETCH = 0.75  # a smaller factor loses decimal points
_FAST_INPUT_ROWS = 36  # the network's own input height, so that Tesseract need not rescale
_TRAILING_PADDING_COLUMNS = 3  # without it, a compressed period is read as a comma
_MIN_STRETCH = 0.6
_MAX_STRETCH = 2.2
_TRIMMED_EXTENT_BODY_HEIGHTS = 0.65  # from the center
_WIDE_STRETCH = 1.25  # gives narrow letters more time steps
_LEVEL_GAIN = 2  # of the contrast around a level, so that its edge stays antialiased
_SHEAR_FACTORS = (0, -0.2, 0.2, -0.4, 0.4, -0.6, 0.6)  # columns for each row


class LineNormalization(NamedTuple):
    """How to present a run to Tesseract. The default has the margins that the packs were trained on."""

    use_raw: bool = False  # use the uncleaned pixels, in case binarization lost something
    # for the bundled `eng`: its own input height, with loose letters compressed
    fast: bool = False
    wide: bool = False  # stretch horizontally, which the bundled packs were trained on
    trimmed: bool = False  # crop noise above and below, which would shrink the letters
    tall: bool = False  # for scripts with tall ascenders and descenders: small margins
    tight: bool = False  # minimal margins, with shear removed and the letter width normalized
    # the intensity of the stroke edge, which selects another level of the glyphs' ER subpaths
    level: int | None = None


DEFAULT_NORMALIZATION = LineNormalization()


class Margins(NamedTuple):
    """The background that is kept around and within the foreground, in pixels."""

    top: int
    bottom: int
    left: int = SIDE_MARGIN_COLUMNS
    right: int = SIDE_MARGIN_COLUMNS
    max_gap: int = MAX_GAP_COLUMNS


def normalize_line(
    strip: Strip, run: Run, normalization: LineNormalization = DEFAULT_NORMALIZATION
) -> tuple[Pixels, Ints]:
    """Crop `run` from `strip` with uniform margins, and narrow its wide gaps.

    Returns:
        The uint8 (rows, columns) image, dark on white, and the strip column of each of its
            columns.
    """
    pixels = strip.pixels[:, run.start : run.stop]
    if normalization.tight:
        pixels = _remove_shear(pixels)
    foreground = pixels < FAINT_FOREGROUND_THRESHOLD
    rows = np.flatnonzero(foreground.any(axis=1)).tolist()
    if normalization.trimmed:
        center, height = measure_body(foreground)
        rows = [
            row for row in rows if abs(row + 0.5 - center) < _TRIMMED_EXTENT_BODY_HEIGHTS * height
        ]
    top, bottom = select_row_range(rows)
    margin_fraction = (
        _TALL_MARGIN_FRACTION
        if normalization.tall
        else _MARGIN_FRACTION_BY_SCRIPT.get(run.script, MARGIN_FRACTION)
    )
    if normalization.use_raw and strip.grey is not None:
        pixels = strip.grey[:, run.start : run.stop]
    if normalization.level:
        offset = FOREGROUND_THRESHOLD - _LEVEL_GAIN * normalization.level
        pixels = cv2.addWeighted(pixels, _LEVEL_GAIN, pixels, 0, offset)
    margin = _TIGHT_MARGIN_ROWS if normalization.tight else round((bottom - top) * margin_fraction)
    margins = Margins(margin, margin)
    normalized, columns = crop_to_foreground(pixels, foreground, (top, bottom), margins)
    if strip.joined is not None:
        comb_gaps = cv2.erode(
            strip.joined[run.start : run.stop].astype(np.uint8),
            np.ones(_COMB_GAP_COLUMNS + 1, np.uint8),
        )
        is_kept = np.pad(comb_gaps.ravel(), SIDE_MARGIN_COLUMNS)[columns] == 0
        normalized, columns = normalized.compress(is_kept, axis=1), columns[is_kept]
    height = _FAST_INPUT_ROWS if normalization.fast else len(normalized)
    stretch = (
        _compute_stretch(foreground, len(columns), run.script, normalization)
        * height
        / len(normalized)
    )
    width = min(max(round(len(columns) * stretch), 1), MAX_STRIP_COLUMNS)
    if (height, width) != normalized.shape:
        normalized = cv2.resize(normalized, (width, height))
        columns = columns[np.arange(width) * len(columns) // width]
    if normalization.fast and stretch < 1:
        normalized = cv2.copyMakeBorder(
            normalized, 0, 0, 0, _TRAILING_PADDING_COLUMNS, cv2.BORDER_CONSTANT, value=(WHITE,)
        )
    return normalized, columns + (run.start - SIDE_MARGIN_COLUMNS)


def crop_to_foreground(
    pixels: Pixels, foreground: Mask, row_range: tuple[int, int], margins: Margins
) -> tuple[Pixels, Ints]:
    """Crop `pixels` to the inclusive `row_range` and the columns near `foreground`, with `margins`.

    Returns:
        The uint8 image, and the index of each of its columns, counted from `margins.left` columns
            before the first one of `pixels`.
    """
    padded = cv2.copyMakeBorder(pixels, *margins[:4], cv2.BORDER_CONSTANT, value=(WHITE,))
    has_foreground = np.zeros((1, padded.shape[1]), np.uint8)
    has_foreground[0, margins.left : margins.left + pixels.shape[1]] = foreground.any(axis=0)
    has_foreground[0, margins.left] |= not has_foreground.any()
    first, _, width, _ = cv2.boundingRect(has_foreground)
    start, stop = first - margins.left, first + width + margins.right
    kernel = np.ones((1, margins.max_gap + 1), np.uint8)
    columns = cv2.dilate(has_foreground, kernel)[0, start:stop].nonzero()[0] + start
    rows = slice(row_range[0], row_range[1] + margins.top + margins.bottom + 1)
    return padded[rows].take(columns, axis=1), columns


def select_row_range(foreground_rows: Sequence[int]) -> tuple[int, int]:
    """Return the first and the last strip row to keep, given the sorted `foreground_rows`."""
    if not foreground_rows or foreground_rows[-1] - foreground_rows[0] < _MIN_LETTER_ROWS:
        foreground_rows = sorted([*foreground_rows, *_DEFAULT_ROW_RANGE])
    return foreground_rows[0], foreground_rows[-1]


def _remove_shear(pixels: Pixels) -> Pixels:
    """Return `pixels` under the shear that concentrates the foreground into the fewest columns."""

    def apply_shear(shear: float) -> Pixels:
        matrix = np.array([[1, shear, -shear * MIDDLE_ROW], [0, 1, 0]], float)
        return cv2.warpAffine(pixels, matrix, pixels.shape[::-1], borderValue=(WHITE,))

    return max(
        map(apply_shear, _SHEAR_FACTORS),
        key=lambda candidate: np.square((~candidate).sum(axis=0), dtype=float).sum(),
    )


def _compute_stretch(
    foreground: Mask, width: int, script: str, normalization: LineNormalization
) -> float:
    """Return the horizontal scale factor. The packs drop letters that are too densely set."""
    min_stretch = (
        _MIN_STRETCH if normalization.tight else _WIDE_STRETCH if normalization.wide else 1
    )
    if script != "Latn" and not normalization.tight:
        return min_stretch
    min_stretch, target_strokes = (
        (_MIN_FAST_STRETCH, _FAST_STROKES_PER_BODY_HEIGHT)
        if normalization.fast
        else (min_stretch, _TARGET_STROKES_PER_BODY_HEIGHT)
    )
    core = foreground[_CORE_ROWS]
    strokes = np.count_nonzero(core[:, 1:] > core[:, :-1]) / len(core)
    return min(max(strokes * BODY_ROWS / width / target_strokes, min_stretch), _MAX_STRETCH)
