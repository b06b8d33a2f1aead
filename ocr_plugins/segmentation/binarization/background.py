"""Estimating a strip's background. Ruling lines count as background, which removes them.

Lengths are in pixels of a strip.
"""

import cv2
import numpy as np

from ocr_plugins.execution.jit import jit_compile
from ocr_plugins.imaging.arrays import WHITE, Pixels
from ocr_plugins.imaging.strip_geometry import BODY_ROWS, MIDDLE_ROW, STRIP_ROWS
from ocr_plugins.segmentation.binarization.component_selection import MARGIN_BODY_HEIGHTS

MAX_STROKE_PIXELS = 19  # anything wider is background
MIN_RULING_CONTRAST_RATIO = 0.5  # to the foreground contrast, for a divider of a comb field
_MIN_RULING_COLUMNS = 67  # longer than any dash
# Horizontal ruling lines are searched above this row.
_UPPER_ZONE_STOP_ROW = MIDDLE_ROW - BODY_ROWS // 2 + 3
_LOWER_ZONE_START_ROW = MIDDLE_ROW + BODY_ROWS // 2 + 1  # and from this row down
# From this row down, a long horizontal stroke may belong to the letters.
_HEADLINE_START_ROW = _UPPER_ZONE_STOP_ROW - 6
_VERTICAL_RULING_INSET_ROWS = 5  # a vertical ruling line spans all other rows
_MARGIN_COLUMNS = round(MARGIN_BODY_HEIGHTS * BODY_ROWS)
_DOTTED_LINE_KERNEL = np.ones((7, 3), np.uint8)
_SIMD_WIDTH_BYTES = 32  # OpenCV takes as long for a row's remainder as for all its full vectors
_VERTICAL_KERNEL = np.ones((3, 1), np.uint8)
_HORIZONTAL_KERNEL = np.ones((1, 3), np.uint8)


def estimate_background(gray: Pixels) -> tuple[Pixels, Pixels]:
    """Return the background of a strip, and the contrast of a vertical ruling line at each column.

    Args:
        gray: uint8 (`STRIP_ROWS`, columns), dark on light.

    Returns:
        uint8 arrays of shapes (`STRIP_ROWS`, columns) and (columns,).
    """
    background = _apply_closing(cv2.blur(gray, (3, 3)), MAX_STROKE_PIXELS, MAX_STROKE_PIXELS)
    middle_background, with_lines = background[MIDDLE_ROW].copy(), gray.copy()
    _draw_horizontal_lines(
        background,
        with_lines,
        _find_horizontal_lines(gray[:_UPPER_ZONE_STOP_ROW]),
        _find_horizontal_lines(gray[_LOWER_ZONE_START_ROW:]),
    )
    connected = cv2.erode(with_lines, _HORIZONTAL_KERNEL)
    # Dots in a column may be letters of three lines, except in the margins.
    for margin in (np.s_[:, :_MARGIN_COLUMNS], np.s_[:, -_MARGIN_COLUMNS:]):
        connected[margin] = cv2.erode(with_lines[margin], _DOTTED_LINE_KERNEL)
    vertical_lines = connected[_VERTICAL_RULING_INSET_ROWS:-_VERTICAL_RULING_INSET_ROWS].max(axis=0)
    return np.minimum(background, vertical_lines), np.maximum(
        middle_background, vertical_lines
    ) - vertical_lines


def _find_horizontal_lines(rows: Pixels) -> Pixels:
    """Return the long horizontal lines of `rows`. Thickening first keeps a skewed line connected."""
    return _apply_closing(cv2.erode(rows, _VERTICAL_KERNEL), 1, _MIN_RULING_COLUMNS)


def _apply_closing(pixels: Pixels, rows: int, columns: int) -> Pixels:
    width, kernel = pixels.shape[1], np.ones((rows, columns), np.uint8)
    dilated = cv2.dilate(
        cv2.copyMakeBorder(pixels, 0, 0, 0, -width % _SIMD_WIDTH_BYTES, cv2.BORDER_CONSTANT), kernel
    )
    dilated[:, width:] = WHITE
    return cv2.erode(dilated, kernel)[:, :width].copy()


@jit_compile
def _draw_horizontal_lines(
    background: Pixels, with_lines: Pixels, above: Pixels, below: Pixels
) -> None:
    """Draw the lines into `background`, and into `with_lines` extended to the strip's edge.

    The extension completes a vertical ruling line that ends on a horizontal one.
    """
    columns, middle_background = background.shape[1], background[MIDDLE_ROW]
    for y in range(_LOWER_ZONE_START_ROW, STRIP_ROWS):
        _draw_row(
            background[y],
            with_lines[y],
            below[y - _LOWER_ZONE_START_ROW],
            below[max(y - _LOWER_ZONE_START_ROW - 1, 0)],
        )
    # In these rows, a long line is a Devanagari headline, unless it is the top of a comb field.
    reaches_end = False
    for y in range(_HEADLINE_START_ROW, _UPPER_ZONE_STOP_ROW):
        reaches_end |= (
            above[y, 0] < MIN_RULING_CONTRAST_RATIO * middle_background[0]
            or above[y, -1] < MIN_RULING_CONTRAST_RATIO * middle_background[-1]
        )
    for y in range(_HEADLINE_START_ROW, _UPPER_ZONE_STOP_ROW):
        for x in range(columns):
            if not (
                reaches_end and below[-1, x] < MIN_RULING_CONTRAST_RATIO * middle_background[x]
            ):
                above[y, x] = WHITE
    for y in range(_UPPER_ZONE_STOP_ROW - 1, -1, -1):
        _draw_row(
            background[y], with_lines[y], above[y], above[min(y + 1, _UPPER_ZONE_STOP_ROW - 1)]
        )


@jit_compile
def _draw_row(background: Pixels, with_lines: Pixels, lines: Pixels, inner_lines: Pixels) -> None:
    """Draw one row. `lines` accumulates `inner_lines`, the adjacent row nearer to the text."""
    for x in range(len(background)):
        background[x] = min(background[x], lines[x])
        lines[x] = min(lines[x], inner_lines[x])
        with_lines[x] = min(with_lines[x], lines[x])
