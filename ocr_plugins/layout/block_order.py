"""The order of blocks, from the probabilities that one is read before another."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ocr_plugins.execution.timeouts import check_timeout
from ocr_plugins.imaging.arrays import Floats, Ints

MAX_GROUP_SIZE = 96  # blocks that the model compares at once; its time is quadratic in them

# Maps (count,) block indices to the (count, count) probabilities that a row's block is read first.
type PrecedenceModel = Callable[[Ints], Floats]


class _Cut(NamedTuple):
    """A line at `position` with the blocks `parts` on its sides; a negative `gap` is an overlap."""

    parts: list[Ints]
    position: float
    gap: float


def order_blocks(
    boxes: Floats, predict_precedence: PrecedenceModel, by_columns: bool = False
) -> list[int]:
    """Return the indices of `boxes` in left-to-right reading order.

    Args:
        boxes: (blocks, 4) left, top, right and bottom.
        predict_precedence: Is called with at most `MAX_GROUP_SIZE` blocks. More are XY-cut first.
        by_columns: Whether to cut at every vertical gap, whatever the model predicts.
    """
    order, pending = [], [np.arange(len(boxes))]
    while pending:
        check_timeout()
        if len(group := pending.pop()) == 1:
            order.append(int(group[0]))
        elif by_columns and (cut := _find_cut(group, boxes[:, ::2])).gap > 0:
            pending += cut.parts[::-1]
        elif len(group) > MAX_GROUP_SIZE:
            pending += _choose_cut(group, boxes, predict_precedence).parts[::-1]
        else:
            order += group[sort_by_precedence(predict_precedence(group))].tolist()
    return order


def sort_by_precedence(probabilities: Floats) -> list[int]:
    """Order the rows of the (count, count) `probabilities` that a row precedes a column.

    The next one is always that with the fewest expected predecessors among the rest.
    """
    predecessor_counts = probabilities.sum(axis=0, dtype=float) - probabilities.diagonal()
    order = []
    for _ in probabilities:
        order.append(index := int(predecessor_counts.argmin()))
        predecessor_counts -= probabilities[index]
        predecessor_counts[index] = np.inf
    return order


def _find_cut(group: Ints, intervals: Floats) -> _Cut:
    """Return a wide and balanced cut of `group`, whose extents on one axis are among `intervals`."""
    group = group[np.argsort(intervals[group].sum(axis=1), kind="stable")]
    starts = np.minimum.accumulate(intervals[group[::-1], 0])[-2::-1]
    gaps = starts - np.maximum.accumulate(intervals[group, 1])[:-1]
    smaller_sizes = np.minimum(np.arange(1, len(group)), np.arange(len(group) - 1, 0, -1))
    index = np.where(gaps > 0, gaps * smaller_sizes, (gaps - 1) / smaller_sizes).argmax()
    return _Cut(np.split(group, [index + 1]), starts[index] - gaps[index] / 2, gaps[index])


def _choose_cut(group: Ints, boxes: Floats, predict_precedence: PrecedenceModel) -> _Cut:
    """Return the vertical or horizontal cut of `group` that the model contradicts less.

    The model compares the blocks nearest to the point where the two cuts cross.
    """
    cuts = [_find_cut(group, boxes[:, axis::2]) for axis in (0, 1)]
    if len(clear_cuts := [cut for cut in cuts if cut.gap > 0]) == 1:
        return clear_cuts[0]
    offsets = (boxes[group, :2] + boxes[group, 2:]) / 2 - [cut.position for cut in cuts]
    sample = np.sort(group[np.argsort(np.abs(offsets).max(axis=1))[:MAX_GROUP_SIZE]])
    probabilities = predict_precedence(sample)

    def compute_error_rate(cut: _Cut) -> float:
        is_first = np.isin(sample, cut.parts[0])
        errors = probabilities[~is_first][:, is_first]
        return float(errors.mean()) if errors.size else 1.0

    return min(cuts, key=compute_error_rate)
