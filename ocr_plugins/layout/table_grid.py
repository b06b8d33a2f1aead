"""The rows, columns and spans of a table's cells. Axis 0 runs across columns, and axis 1 across rows."""

from collections import Counter
from dataclasses import dataclass
from itertools import product

import numpy as np

from ocr_plugins.imaging.arrays import Floats, Ints, Mask
from ocr_plugins.layout.clustering import (
    THRESHOLD_PROBABILITY,
    cluster_nodes,
    group_indices,
    sort_topologically,
)
from ocr_plugins.layout.relations import Attribute, Relation

_RELATIONS = (Relation.COLUMN, Relation.ROW)
_SPANS = [Attribute.SPANS_COLUMNS, Attribute.SPANS_ROWS]
_CENTERED = [Attribute.CENTERED_IN_COLUMNS, Attribute.CENTERED_IN_ROWS]
_MIN_OVERLAP_FRACTION = 0.5  # of two parts of one row or column that no edge connects
_MAX_CENTER_OFFSET_FRACTION = 0.3  # of a row or column, between a span and its centered text
_MAX_SPAN = 64


@dataclass(frozen=True, eq=False)
class CellGraph:
    """The cells of one table, with the edges between them.

    Attributes:
        boxes: (cells, 4) left, top, right and bottom.
        attributes: (cells, `Attribute`) probabilities.
        edges: (edges, 2) cell indices; the left or upper one is first.
        is_vertical: (edges,) whether the cells are above each other.
        relations: (edges, `Relation`) probabilities.
    """

    boxes: Floats
    attributes: Floats
    edges: Ints
    is_vertical: Mask
    relations: Floats


def locate_cells(cells: CellGraph) -> tuple[Ints, Ints]:
    """Return the first and one past the last (column, row) of each of `cells`, as two (cells, 2) arrays."""
    is_spanning = cells.attributes[:, _SPANS] > THRESHOLD_PROBABILITY
    is_centered = cells.attributes[:, _CENTERED] > THRESHOLD_PROBABILITY
    starts, bounds = np.zeros((len(cells.boxes), 2), int), {}
    for axis in (1, 0):
        # A cell can span only rows that have cells beside it, and columns with cells above or below.
        is_spanning[:, axis] &= np.isin(
            np.arange(len(starts)), cells.edges[cells.is_vertical != axis]
        )
        is_spanning[:, axis] &= not is_spanning[:, axis].all()
        intervals = cells.boxes[:, axis::2]
        groups = _group_aligned_cells(cells, axis, ~is_spanning[:, axis], starts[:, 1])
        for index, group in enumerate(groups):
            starts[group, axis] = index
        bounds[axis] = _compute_bounds(intervals, groups)
        anchors = np.where(is_centered[:, axis], intervals.mean(axis=1), intervals[:, 0])
        spanning = is_spanning[:, axis]
        starts[spanning, axis] = np.searchsorted(bounds[axis][1:-1], anchors[spanning])
    stops = starts + 1
    anchor_counts = Counter(map(tuple, starts.tolist()))
    is_spanning[[anchor_counts[*start] > 1 for start in starts.tolist()]] = False
    occupied = set(anchor_counts)
    for cell, axis in sorted(
        np.argwhere(is_spanning).tolist(), key=lambda pair: starts[pair[0]].tolist()
    ):
        low, high = _find_free_range(
            occupied, starts[cell], stops[cell], axis, len(bounds[axis]) - 1
        )
        if is_centered[cell, axis]:
            center = cells.boxes[cell, axis::2].mean()
            starts[cell, axis], high = _center_span(
                bounds[axis], low, starts[cell, axis], high, center
            )
        stops[cell, axis] = high
        occupied.update(product(*map(range, starts[cell], stops[cell], strict=True)))
    return starts, stops


def _group_aligned_cells(cells: CellGraph, axis: int, is_included: Mask, rows: Ints) -> list[Ints]:
    """Return the included cells of each column or row, in order. Columns need the cells' `rows`."""
    indices, is_used = np.flatnonzero(is_included), is_included[cells.edges].all(axis=1)
    edges = np.searchsorted(indices, cells.edges[is_used])
    probabilities = cells.relations[is_used, _RELATIONS[axis]]
    if axis == 0:
        probabilities = probabilities * _find_column_links(cells)[is_used]
    labels = cluster_nodes(len(indices), edges, probabilities)
    clusters = [indices[members] for members in group_indices(labels)]
    intervals = np.array([np.median(cells.boxes[cluster, axis::2], axis=0) for cluster in clusters])
    successions = labels[edges[cells.is_vertical[is_used] == axis]]
    are_separate = set(map(tuple, successions.tolist()))
    groups: list[Ints] = []
    previous = -1
    for index in sort_topologically(intervals.mean(axis=1), successions):
        pair = intervals[[previous, index]]
        overlaps = pair[:, 1].min() - pair[:, 0].max() > _MIN_OVERLAP_FRACTION * np.diff(pair).min()
        # Adjacent columns without a common row are one column with two alignments.
        is_same = (
            overlaps
            if axis
            else bool(groups) and not np.isin(rows[clusters[index]], rows[groups[-1]]).any()
        )
        if groups and is_same and (previous, index) not in are_separate:
            groups[-1] = np.append(groups[-1], clusters[index])
        else:
            groups.append(clusters[index])
        previous = index
    return groups


def _find_column_links(cells: CellGraph) -> Mask:
    """Return (edges,) whether an edge joins two cells that are each other's best vertical neighbor.

    A column then cannot branch, also under a spanning cell that was not predicted as one.
    """
    upper, lower = cells.boxes[cells.edges.T]
    costs = np.abs(lower - upper).sum(axis=1)
    is_probable = cells.is_vertical & (cells.relations[:, Relation.COLUMN] > THRESHOLD_PROBABILITY)
    best_costs = np.full((len(cells.boxes), 2), np.inf)
    np.minimum.at(best_costs, (cells.edges[is_probable], np.arange(2)), costs[is_probable, None])
    return np.asarray(is_probable & (costs[:, None] == best_costs[cells.edges, [0, 1]]).all(axis=1))


def _compute_bounds(intervals: Floats, groups: list[Ints]) -> Floats:
    """Return the ascending positions of the borders of `groups`, midway between their text."""
    lows, highs = np.array(
        [(intervals[group, 0].min(), intervals[group, 1].max()) for group in groups]
    ).T
    padding = np.median(lows[1:] - highs[:-1]) / 2 if len(groups) > 1 else 0
    return np.maximum.accumulate(
        [lows[0] - padding, *(lows[1:] + highs[:-1]) / 2, highs[-1] + padding]
    )


def _find_free_range(
    occupied: set[tuple[int, ...]], start: Ints, stop: Ints, axis: int, count: int
) -> tuple[int, int]:
    """Return how far the cell from `start` to `stop` can extend along `axis`, which has `count` positions."""

    def is_free(position: int) -> bool:
        across = range(start[1 - axis], stop[1 - axis])
        slots = ((other, position) if axis else (position, other) for other in across)
        return (
            0 <= position < count
            and abs(position - start[axis]) < _MAX_SPAN
            and occupied.isdisjoint(slots)
        )

    low, high = int(start[axis]), int(stop[axis])
    while is_free(low - 1):
        low -= 1
    while is_free(high):
        high += 1
    return low, high


def _center_span(
    bounds: Floats, low: int, anchor: int, high: int, center: float
) -> tuple[int, int]:
    """Return the longest range around `anchor`, between `low` and `high`, whose middle is at `center`."""
    tolerance = _MAX_CENTER_OFFSET_FRACTION * (bounds[anchor + 1] - bounds[anchor])

    def compute_cost(span: tuple[int, int]) -> tuple[float, int]:
        offset = abs((bounds[span[0]] + bounds[span[1]]) / 2 - center)
        return max(offset, tolerance), span[0] - span[1]

    spans = list(product(range(low, anchor + 1), range(anchor + 1, high + 1)))
    return min([span for span in spans if span[1] - span[0] > 1] or spans, key=compute_cost)
