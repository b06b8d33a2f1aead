"""Non-text marks along a line: highlights, comb fields and dot leaders.

Lengths are in pixels of a strip. A mask is bool (`STRIP_ROWS`, columns), true on foreground.
"""

import math
from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

from ocr_plugins.execution.jit import jit_compile
from ocr_plugins.imaging.arrays import Ints, Mask, Pixels, find_true_runs
from ocr_plugins.imaging.line_metrics import (
    MIN_BAR_COLUMNS,
    get_intensity_at_rank,
    has_horizontal_bar,
)
from ocr_plugins.imaging.strip_geometry import BODY_ROWS, MIDDLE_ROW

_BODY_SLICE = slice(MIDDLE_ROW - BODY_ROWS // 2, MIDDLE_ROW + BODY_ROWS // 2)
_BAR_KERNEL = np.ones((1, MIN_BAR_COLUMNS), np.uint8)
_MIN_HIGHLIGHT_CONTRAST = 60  # intensity levels
_HIGHLIGHT_FILL_RANGE = (0.55, 0.95)  # the dark fraction of the body: a box with letters in it
_MAX_UNIFORM_DEVIATION = 10  # intensity levels
_MIN_UNIFORM_FRACTION = 0.8
_MAX_DARKER_FRACTION = 0.04  # of a box; with more, it is a shadow over dark letters
_BOX_TOP_ROW = MIDDLE_ROW - 6  # a box has edges above this row
_BOX_BOTTOM_ROW = MIDDLE_ROW + 6  # and below this one
_MIN_BOX_COLUMN_FRACTION = 0.6  # of the foreground columns
_MIN_BOX_FILL_FRACTION = 0.35  # of the body in those columns
_EDGE_BLUR_PIXELS = 2
_MAX_COMB_CELL_COLUMNS = 2.8 * BODY_ROWS
_MIN_COMB_CELL_COUNT = 2
_MAX_CELL_DEVIATION_COLUMNS = 3
_MAX_DOT_ROWS = 0.42 * BODY_ROWS
_MAX_DOT_GAP_COLUMNS = 1.1 * BODY_ROWS
_MAX_DASH_COLUMNS = BODY_ROWS  # of a dashed line
# A period that belongs to the line is farther from the strip's end.
_END_ZONE_COLUMNS = 0.8 * BODY_ROWS
_MIN_LEADER_DOT_COUNT = 5  # an ellipsis and a period are four


def invert_highlights(gray: Pixels) -> Pixels | None:
    """Return the uint8 strip `gray` with light text on dark boxes inverted, or `None` if it has none."""
    sample, outlier_count = gray[_BODY_SLICE, ::3], gray.shape[1] // 4
    darkest, lightest = (
        get_intensity_at_rank(sample, outlier_count),
        get_intensity_at_rank(sample, sample.size - 1 - outlier_count),
    )
    if lightest - darkest < _MIN_HIGHLIGHT_CONTRAST:
        return None
    is_dark = gray < math.ceil((darkest + lightest) / 2)
    if not has_horizontal_bar(is_dark[: _BODY_SLICE.start]):
        return None
    dark = is_dark.view(np.uint8)
    solid = cv2.morphologyEx(dark, cv2.MORPH_OPEN, _BAR_KERNEL, borderValue=(0,)) > 0
    inverted, found = gray.copy(), False
    for start, stop in find_true_runs(solid[: _BODY_SLICE.start].any(axis=0)):
        has_box_fill = (
            _HIGHLIGHT_FILL_RANGE[0]
            < dark[_BODY_SLICE, start:stop].mean()
            < _HIGHLIGHT_FILL_RANGE[1]
        )
        edges = solid[:, start:stop]
        if (
            has_box_fill
            and edges[_BODY_SLICE.stop :].any()
            and _is_uniform(gray[:, start:stop][edges])
        ):
            box = (
                _find_box_rows(dark[:, start:stop].mean(axis=1) > 1 - _HIGHLIGHT_FILL_RANGE[0]),
                slice(start + _EDGE_BLUR_PIXELS, stop - _EDGE_BLUR_PIXELS),
            )
            box_intensity = float(np.median(gray[box][dark[box] > 0]))
            if (
                np.mean(gray[_BODY_SLICE, start:stop] < box_intensity - 2 * _MAX_UNIFORM_DEVIATION)
                > _MAX_DARKER_FRACTION
            ):
                continue
            # Dark letters on a small light plate with a dark surround look similar.
            is_inside = np.maximum.accumulate(edges) & np.maximum.accumulate(edges[::-1])[::-1]
            if is_solid_box(is_inside & (dark[:, start:stop] == 0)):
                continue
            inside = np.interp(gray[box], [box_intensity, lightest], [lightest, darkest])
            inverted[:, max(start - _EDGE_BLUR_PIXELS, 0) : stop + _EDGE_BLUR_PIXELS] = lightest
            inverted[box], found = inside, True
    return inverted if found else None


def is_solid_box(mask: Mask) -> bool:
    """Return whether `mask` is a solid box with holes, so that the holes are the text."""
    if not has_horizontal_bar(mask[_BOX_BOTTOM_ROW:]):
        return False
    bars = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _BAR_KERNEL, borderValue=(0,))
    in_box = bars[:_BOX_TOP_ROW].any(axis=0) & bars[_BOX_BOTTOM_ROW:].any(axis=0)
    if np.count_nonzero(in_box) < _MIN_BOX_COLUMN_FRACTION * np.count_nonzero(mask.any(axis=0)):
        return False
    return bool(mask[_BODY_SLICE, in_box].mean() > _MIN_BOX_FILL_FRACTION)


def find_comb_gaps(mask: Mask, ruling_columns: Mask) -> Mask | None:
    """Return the blank columns between the characters of a comb field, or `None` if there is none.

    A comb field is a row of equal boxes with one character each. `ruling_columns`, bool
    (columns,), marks the dividers in `mask`.
    """
    if not ruling_columns.any():
        return None
    dividers, has_foreground = (
        find_true_runs(ruling_columns).mean(axis=1).astype(int),
        mask.any(axis=0),
    )
    if len(cell_widths := np.diff(dividers)) < _MIN_COMB_CELL_COUNT:
        return None
    median_width = np.median(cell_widths)
    if (
        not BODY_ROWS < median_width < _MAX_COMB_CELL_COLUMNS
        or np.mean(np.abs(cell_widths - median_width) < _MAX_CELL_DEVIATION_COLUMNS)
        < _MIN_UNIFORM_FRACTION
    ):
        return None
    comb_gaps = np.zeros_like(has_foreground)
    for (_, start), (stop, _) in pairwise(find_true_runs(has_foreground)):
        comb_gaps[start:stop] = np.count_nonzero((start <= dividers) & (dividers < stop)) <= 1
    return comb_gaps


class LeaderDetector:
    """Classifies each run of foreground columns in a mask as a dot or dash, or as anything else."""

    def __init__(self, mask: Mask) -> None:
        self._runs, self._columns = find_true_runs(mask.any(axis=0)), mask.shape[1]
        self._is_dot = np.zeros(len(self._runs), bool)
        _mark_dots(mask, self._runs, self._is_dot)

    def find_leader_columns(self) -> Mask:
        """Return a bool (columns,) mask of the dot leaders."""
        runs, is_dot, in_leader = self._runs, self._is_dot, np.zeros(self._columns, bool)
        if np.count_nonzero(is_dot) < _MIN_LEADER_DOT_COUNT:
            return in_leader
        continues = is_dot[1:] & is_dot[:-1] & (runs[1:, 0] - runs[:-1, 1] < _MAX_DOT_GAP_COLUMNS)
        for first, last in find_true_runs(continues):
            if last - first + 1 >= _MIN_LEADER_DOT_COUNT:
                in_leader[max(runs[first, 0] - 1, 0) : runs[last, 1] + 1] = True
        return in_leader

    def find_open_ends(self) -> Iterator[int]:
        """Yield -1 for the left and 1 for the right end, if a dot there may be part of a longer leader."""
        if not len(self._is_dot):
            return
        if self._is_dot[0] and self._runs[0, 0] < _END_ZONE_COLUMNS:
            yield -1
        if self._is_dot[-1] and self._columns - self._runs[-1, 1] < _END_ZONE_COLUMNS:
            yield 1


@jit_compile
def _mark_dots(mask: Mask, runs: Ints, is_dot: Mask) -> None:
    for run in range(len(runs)):
        if runs[run, 1] - runs[run, 0] < _MAX_DASH_COLUMNS:
            top, bottom = len(mask), 0
            for y in range(len(mask)):
                for x in range(runs[run, 0], runs[run, 1]):
                    if mask[y, x]:
                        top, bottom = min(top, y), y + 1
            is_dot[run] = bottom - top < _MAX_DOT_ROWS and bottom > MIDDLE_ROW - _MAX_DOT_ROWS / 2


def _is_uniform(intensities: Pixels) -> bool:
    return bool(
        np.mean(np.abs(intensities - np.median(intensities)) < _MAX_UNIFORM_DEVIATION)
        > _MIN_UNIFORM_FRACTION
    )


def _find_box_rows(is_dark_row: Mask) -> slice:
    """Return the run of dark rows that contains the body, inset by the edge blur."""
    is_dark_row[_BODY_SLICE] = True
    start, stop = next(run for run in find_true_runs(is_dark_row) if run[1] > MIDDLE_ROW)
    return slice(start + _EDGE_BLUR_PIXELS, stop - _EDGE_BLUR_PIXELS)
