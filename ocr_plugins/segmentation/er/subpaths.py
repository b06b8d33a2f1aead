"""Saric's character candidates: tree paths along which a region grows without abrupt change."""

from typing import NamedTuple

import numpy as np

from ocr_plugins.execution.jit import jit_compile
from ocr_plugins.imaging.arrays import Ints
from ocr_plugins.segmentation.er.tree import AREA, LEVEL, PARENT, Tree


class Subpaths(NamedTuple):
    """Subpath `i` is `steps[starts[i] : starts[i] + lengths[i]]`, smallest region first."""

    steps: Ints  # the node at each threshold step; a node repeats until its region grows
    starts: Ints
    lengths: Ints

    @property
    def middle_nodes(self) -> Ints:
        """The middle node of each subpath, which represents it in the paper."""
        return np.asarray(self.steps[self.starts + self.lengths // 2])

    @property
    def last_nodes(self) -> Ints:
        """The largest node of each subpath."""
        return np.asarray(self.steps[self.starts + self.lengths - 1])

    def select(self, selection: Ints) -> Subpaths:
        """Return the subpaths that `selection`, a bool mask or an index array, selects."""
        return Subpaths(self.steps, self.starts[selection], self.lengths[selection])

    def sample_nodes(self, interval: int) -> tuple[Ints, Ints]:
        """Return the nodes at each multiple of `interval` steps, and the subpath index of each."""
        counts = self.lengths // interval
        subpath_indices = np.repeat(np.arange(len(counts)), counts)
        multiples = (
            np.arange(len(subpath_indices)) - np.repeat(np.cumsum(counts) - counts, counts) + 1
        )
        return self.steps[self.starts[subpath_indices] + multiples * interval - 1], subpath_indices


def find_subpaths(tree: Tree, variation: float, min_length: int, min_area: int) -> Subpaths:
    """Split the paths of `tree` into subpaths. At a merge, the largest child continues the path.

    Args:
        tree: The component tree.
        variation: The change of variation (equation 3) that ends a subpath (equation 5).
        min_length: The minimum subpath length in threshold steps.
        min_area: The minimum region area in pixels.
    """
    nodes = tree.nodes
    largest_children = np.full(len(nodes), -1, np.int32)
    steps = np.empty(
        _find_largest_children(nodes, tree.ceiling, min_area, largest_children), np.int32
    )
    spans = np.empty((len(steps) // min_length + 1, 2), np.int64)
    count = _split_paths(
        nodes, largest_children, tree.ceiling, variation, min_length, min_area, steps, spans
    )
    return Subpaths(steps, spans[:count, 0], spans[:count, 1])


@jit_compile
def _find_largest_children(nodes: Ints, ceiling: int, min_area: int, largest_children: Ints) -> int:
    """Fill `largest_children` for each node, and return the total step count of all paths."""
    step_count = 0
    for node in range(len(nodes)):
        parent = nodes[node, PARENT]
        if nodes[node, AREA] >= min_area:
            step_count += (nodes[parent, LEVEL] if parent >= 0 else ceiling) - nodes[node, LEVEL]
            if parent >= 0 and (
                largest_children[parent] < 0
                or nodes[node, AREA] > nodes[largest_children[parent], AREA]
            ):
                largest_children[parent] = node
    return step_count


@jit_compile
def _split_paths(
    nodes: Ints,
    largest_children: Ints,
    ceiling: int,
    max_variation_change: float,
    min_length: int,
    min_area: int,
    steps: Ints,
    spans: Ints,
) -> int:
    """Fill `steps`, and `spans` with each subpath's start and length. Return the subpath count."""
    count = end = 0
    for leaf in range(len(nodes)):
        if largest_children[leaf] >= 0 or nodes[leaf, AREA] < min_area:
            continue
        node, start, previous_variation = leaf, end, 0.0
        while node >= 0:
            parent = nodes[node, PARENT]
            repeats = (nodes[parent, LEVEL] if parent >= 0 else ceiling) - nodes[node, LEVEL]
            growth = nodes[parent, AREA] / nodes[node, AREA] - 1 if parent >= 0 else 0.0
            for repeat in range(repeats):
                variation = growth if repeat == repeats - 1 else 0.0
                if abs(variation - previous_variation) >= max_variation_change:
                    if end - start >= min_length:
                        spans[count, 0], spans[count, 1] = start, end - start
                        count += 1
                    start = end
                steps[end], previous_variation = node, variation
                end += 1
            node = parent if parent >= 0 and largest_children[parent] == node else -1
        if end - start >= min_length:
            spans[count, 0], spans[count, 1] = start, end - start
            count += 1
    return count
