"""Clustering and sorting of graph nodes, tolerant of a few wrong edges."""

import heapq
from collections import Counter, defaultdict

import numpy as np

from ocr_plugins.imaging.arrays import Floats, Ints

THRESHOLD_PROBABILITY = 0.5
_MIN_EDGES_PER_LINE = 0.25
_SIDE_BY_SIDE_PENALTY = 0.2  # in probability; columns form first, so that their edges are averaged


def cluster_nodes(
    node_count: int, edges: Ints, probabilities: Floats, extents: Floats | None = None
) -> Ints:
    """Return (nodes,) cluster indices from 0, by average linkage over `edges`.

    Two clusters merge while the mean of the `probabilities` of the edges between them exceeds
    `THRESHOLD_PROBABILITY`, so that the majority of those edges decides, not the strongest.

    Args:
        node_count: The number of nodes.
        edges: (edges, 2) node indices; pairs may repeat.
        probabilities: (edges,) that the two nodes belong together.
        extents: (nodes, 3) top and bottom of each node, in lines, and its number of phrases. If
            given, two clusters that lie side by side merge late and need edges along their common
            height, so one edge cannot join two columns.
    """
    is_proper = edges[:, 0] != edges[:, 1]
    scores = (probabilities[is_proper] - THRESHOLD_PROBABILITY).tolist()
    extents = np.zeros((node_count, 3)) if extents is None else extents
    clusters = _merge_clusters(edges[is_proper].tolist(), scores, extents)
    return np.asarray(np.unique(clusters, return_inverse=True)[1])


def group_indices(labels: Ints) -> list[Ints]:
    """Return the indices of each distinct value of `labels`, in ascending order of the values."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else []


def average_groups(labels: Ints, values: Floats, weights: Floats) -> Floats:
    """Return the weighted mean of the rows of `values` for each of `labels`, which count from 0."""
    sums = np.column_stack([np.bincount(labels, column * weights) for column in values.T])
    return np.asarray(sums / np.bincount(labels, weights)[:, None])


def merge_boxes(boxes: Floats, labels: Ints) -> Floats:
    """Return the union of the (count, 4) `boxes` for each distinct value of `labels`, in ascending order."""
    order = np.argsort(labels, kind="stable")
    offsets = np.unique(labels[order], return_index=True)[1]
    return np.hstack(
        [
            np.minimum.reduceat(boxes[order, :2], offsets),
            np.maximum.reduceat(boxes[order, 2:], offsets),
        ]
    )


def sort_topologically(positions: Floats, pairs: Ints) -> list[int]:
    """Return the indices of `positions` in ascending order, with the first of each of `pairs` first.

    Each row of the (count, 2) `pairs` is one vote. Where they form a cycle, the index that
    violates the fewest votes goes next.
    """
    keys = positions.tolist()
    votes = Counter(map(tuple, pairs.tolist()))
    successors, blocking_counts = defaultdict(list), [0] * len(positions)
    for (first, second), count in votes.items():
        if (margin := count - votes[second, first]) > 0:
            successors[first].append((second, margin))
            blocking_counts[second] += margin
    queue = sorted(zip(blocking_counts, keys, range(len(positions)), strict=True))
    order: dict[int, None] = {}
    while queue:
        if (index := heapq.heappop(queue)[2]) not in order:
            order[index] = None
            for successor, margin in successors[index]:
                blocking_counts[successor] -= margin
                heapq.heappush(queue, (blocking_counts[successor], keys[successor], successor))
    return list(order)


def _merge_clusters(pairs: list[list[int]], scores: list[float], extents: Floats) -> list[int]:
    """Return a representative node for each node, after greedy merging by mean score."""
    node_count = len(extents)
    tops, bottoms, sizes = extents.T.tolist()
    links: list[dict[int, tuple[float, int]]] = [{} for _ in range(node_count)]
    queue: list[tuple[float, int, int, int]] = []

    def measure_overlap(first: int, second: int) -> float:
        return float(min(bottoms[first], bottoms[second]) - max(tops[first], tops[second]))

    def add_link(first: int, second: int, total: float, count: int) -> None:
        old_total, old_count = links[first].get(second, (0.0, 0))
        total, count = total + old_total, count + old_count
        links[first][second] = links[second][first] = total, count
        if total > 0:
            penalty = _SIDE_BY_SIDE_PENALTY * (measure_overlap(first, second) > 0)
            heapq.heappush(queue, (penalty - total / count, first, second, count))

    for (first, second), score in zip(pairs, scores, strict=True):
        add_link(first, second, score, 1)
    merges = []
    while queue:
        _, kept, removed, count = heapq.heappop(queue)
        if links[kept].get(removed, (0, 0))[1] != count:
            continue  # an outdated entry
        overlap = measure_overlap(kept, removed)
        if count < _MIN_EDGES_PER_LINE * min(overlap, sizes[kept], sizes[removed]):
            continue
        if len(links[kept]) < len(links[removed]):
            kept, removed = removed, kept
        tops[kept] = min(tops[kept], tops[removed])
        bottoms[kept] = max(bottoms[kept], bottoms[removed])
        sizes[kept] += sizes[removed]
        for neighbor, link in links[removed].items():
            del links[neighbor][removed]
            if neighbor != kept:
                add_link(kept, neighbor, *link)
        links[removed] = {}
        merges.append((kept, removed))
    clusters = list(range(node_count))
    for kept, removed in reversed(merges):
        clusters[removed] = clusters[kept]
    return clusters
