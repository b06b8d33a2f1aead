"""Selecting the regions of a strip that belong to its line: glyphs, and the diacritics near them.

Lengths are in pixels of a strip, unless a name gives another unit.
"""

import numpy as np

from ocr_plugins.execution.jit import jit_compile
from ocr_plugins.imaging.arrays import WHITE, Ints, Pixels
from ocr_plugins.imaging.strip_geometry import BODY_ROWS, MIDDLE_ROW, STRIP_ROWS
from ocr_plugins.segmentation.er.tree import AREA, BOTTOM, LEFT, RIGHT, START, TOP

MARGIN_BODY_HEIGHTS = 0.9  # a strip extends this far beyond each end of its detection
_LOWER_BIAS_BODY_HEIGHTS = 0.1  # more diacritics hang below a line than stand above the next
_MAX_GLYPH_OFFSET_ROWS = 0.3 * BODY_ROWS  # from the middle row
_MAX_MARGIN_GLYPH_ROWS = 1.8 * BODY_ROWS  # a taller region in a margin is a ruling line or a frame
_MAX_FRAME_FILL_FRACTION = 0.3  # of its bounding box
_FRAME_ZONE_COLUMNS = 0.5 * BODY_ROWS  # from each end of the strip
_MIN_RULING_ASPECT_RATIO = 8
# A mark farther from the middle row must be near a glyph.
_MAX_FREE_MARK_OFFSET_ROWS = 0.8 * BODY_ROWS
_MAX_MARK_GAP_PIXELS = int(0.4 * BODY_ROWS)
_MAX_MARK_SHIFT_COLUMNS = 3
_MAX_UNDERSCORE_ROW = MIDDLE_ROW + 1.05 * BODY_ROWS
_MIN_UNDERSCORE_COLUMNS = 0.45 * BODY_ROWS
_MIN_UNDERSCORE_ASPECT_RATIO = 2
_MIN_GLYPH_ROW = MIDDLE_ROW - 1.1 * BODY_ROWS
_MAX_GLYPH_ROW = MIDDLE_ROW + 1.2 * BODY_ROWS


def select_line_components(
    regions: Ints, pixels: Ints, shape: tuple[int, ...], clearance: tuple[float, float]
) -> Pixels:
    """Return a uint8 mask of `shape` that is 255 on the regions that belong to the line.

    Args:
        regions: Rows of `Tree.nodes`.
        pixels: `Tree.pixels` of the same tree.
        shape: The strip's rows and columns.
        clearance: Body heights from the centerline to the boundaries with the lines above and
            below.
    """
    mask, extent = np.zeros(shape, np.uint8), np.full((2, shape[1]), -STRIP_ROWS, np.int32)
    min_row, max_row = (
        MIDDLE_ROW - clearance[0] * BODY_ROWS,
        MIDDLE_ROW + (clearance[1] + _LOWER_BIAS_BODY_HEIGHTS) * BODY_ROWS,
    )
    _draw_line_components(mask, regions, pixels, extent, min_row, max_row)
    return mask


@jit_compile
def _draw_line_components(
    mask: Pixels, regions: Ints, pixels: Ints, extent: Ints, min_row: float, max_row: float
) -> None:
    """Fill `mask`. `extent` is scratch space for each column's negated glyph top and glyph bottom."""
    rows, columns = mask.shape
    for is_mark_pass in (False, True):
        for region in regions:
            left, top, right, bottom = region[LEFT], region[TOP], region[RIGHT], region[BOTTOM]
            is_glyph = max(top - MIDDLE_ROW, MIDDLE_ROW - bottom) < _MAX_GLYPH_OFFSET_ROWS
            in_margin = min(right, columns - left) < MARGIN_BODY_HEIGHTS * BODY_ROWS - 1
            end_distance = min(left, columns - right)
            is_sparse = region[AREA] < _MAX_FRAME_FILL_FRACTION * (right - left) * (bottom - top)
            # Frames and the letters of other lines intrude from the ends.
            is_frame = is_sparse and end_distance <= (_FRAME_ZONE_COLUMNS if is_mark_pass else 0)
            is_intruder = in_margin and (bottom - top > _MAX_MARGIN_GLYPH_ROWS or not end_distance)
            if is_glyph == is_mark_pass or is_frame or is_intruder:
                continue
            if is_mark_pass and not _is_line_mark(region, extent, min_row, max_row):
                continue
            # A glyph that reaches the strip's edge touches the next line or a frame.
            upper = max(min_row, _MIN_GLYPH_ROW) if top == 0 else 0
            lower = min(max_row, _MAX_GLYPH_ROW) if bottom == rows else rows
            for index in range(region[START], region[START] + region[AREA]):
                x, y = pixels[index, 0], pixels[index, 1]
                if upper <= y < lower:
                    mask[y, x] = WHITE
                    if is_glyph:
                        extent[0, x], extent[1, x] = max(extent[0, x], -y), max(extent[1, x], y)


@jit_compile
def _is_line_mark(region: Ints, extent: Ints, min_row: float, max_row: float) -> bool:
    """Return whether `region` is punctuation or a diacritic of the glyphs that fill `extent`."""
    left, top, right, bottom = region[LEFT], region[TOP], region[RIGHT], region[BOTTOM]
    width, height, center = right - left, bottom - top, (top + bottom) / 2
    # An underscore lies beside a glyph, and an underline below one.
    if (
        MIDDLE_ROW < center < _MAX_UNDERSCORE_ROW
        and _MIN_UNDERSCORE_ASPECT_RATIO * height <= width
        and width >= _MIN_UNDERSCORE_COLUMNS
        and 2 * sum(extent[1, left:right] > 0) < width
        and min(left, extent.shape[1] - right) > 0
    ):
        neighborhood = extent[1, max(left - _MAX_MARK_GAP_PIXELS, 0) : right + _MAX_MARK_GAP_PIXELS]
        if max(neighborhood) > 0:
            return True
    if width > max(BODY_ROWS, _MIN_RULING_ASPECT_RATIO * height):
        return False
    if abs(center - MIDDLE_ROW) <= _MAX_FREE_MARK_OFFSET_ROWS:
        return True
    near = extent[:, max(left - _MAX_MARK_SHIFT_COLUMNS, 0) : right + _MAX_MARK_SHIFT_COLUMNS]
    gap = top - max(near[1]) if top > MIDDLE_ROW else -max(near[0]) - bottom
    is_clipped = top == 0 or bottom == STRIP_ROWS
    return bool(gap <= _MAX_MARK_GAP_PIXELS and not is_clipped and min_row < center < max_row)
