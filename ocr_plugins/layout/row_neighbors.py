"""Finding each line's right-hand neighbor in its row."""

import numpy as np

from ocr_plugins.imaging.arrays import Floats, Ints, find_vertical_neighbors

_MAX_ROW_OFFSET_BODY_HEIGHTS = 0.6
_MAX_HEIGHT_RATIO = 1.5
_MAX_OVERLAP_BODY_HEIGHTS = 2  # the margins of two tracks may overlap


def find_row_neighbors(starts: Floats, ends: Floats, heights: Floats) -> tuple[Ints, Ints]:
    """Return the indices of the lines that have a neighbor, and of the neighbors.

    `starts` and `ends` are (line count, 2) points, and `heights` the body heights in the same
    unit.
    """
    near = list(
        find_vertical_neighbors(ends[:, 1], _MAX_ROW_OFFSET_BODY_HEIGHTS * heights, starts[:, 1])
    )
    left, right = np.arange(len(near)).repeat([*map(len, near)]), np.concatenate(near)
    gaps, ratios = starts[right, 0] - ends[left, 0], heights[right] / heights[left]
    is_candidate = (gaps > -_MAX_OVERLAP_BODY_HEIGHTS * heights[left]) & (
        starts[right, 0] > starts[left, 0]
    )
    is_candidate &= np.maximum(ratios, 1 / ratios) < _MAX_HEIGHT_RATIO
    left, right, gaps = left[is_candidate], right[is_candidate], gaps[is_candidate]
    by_gap = np.argsort(gaps, kind="stable")
    nearest = by_gap[np.unique(left[by_gap], return_index=True)[1]]
    return left[nearest], right[nearest]
