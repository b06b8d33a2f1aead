"""The inputs of the order model, for training and for inference."""

from typing import NamedTuple

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Floats, Ints, Mask, Pixels
from ocr_plugins.layout.clustering import average_groups, merge_boxes
from ocr_plugins.layout.features import GAP_FEATURE_COUNT, GraphFeatures, compress_distances
from ocr_plugins.layout.graph import PhraseGraph
from ocr_plugins.layout.measurement import EM_PIXELS, HORIZONTAL_RULING, VERTICAL_RULING


class BlockFeatures(NamedTuple):
    """The fields are the input names of the ONNX model.

    Attributes:
        block_features: (blocks, features) float32.
        pair_features: (blocks, blocks, features) float32.
    """

    block_features: Floats
    pair_features: Floats


class BlockGraph:
    """The blocks of `graph`, with its `features`; `blocks` is (nodes,) block indices from 0.

    Attributes:
        boxes: (blocks, 4) left, top, right and bottom, in the pixels of `MeasuredWords`.
    """

    def __init__(self, graph: PhraseGraph, features: GraphFeatures, blocks: Ints) -> None:
        self.boxes = merge_boxes(graph.boxes, blocks)
        weights = graph.sum_words(graph.word_weights[:, None])[:, 0]
        # The first and the last phrase show whether a sentence continues in another block.
        order = np.lexsort((graph.boxes[:, 0], graph.boxes[:, 3] // EM_PIXELS, blocks))
        counts = np.bincount(blocks)
        self._descriptions = np.column_stack(
            [
                np.log(np.bincount(blocks, weights) + 1) / 2 - 2,
                average_groups(blocks, features.node_features, weights),
                features.node_features[order[counts.cumsum() - counts]],
                features.node_features[order[counts.cumsum() - 1]],
            ]
        )
        self._ruling_cells = [
            _reduce_rulings(graph.words.graphics & bit)
            for bit in (HORIZONTAL_RULING, VERTICAL_RULING)
        ]
        is_outer = np.not_equal(*blocks[graph.edges.T])
        self._edges = blocks[graph.edges[is_outer]]
        self._edge_features = np.column_stack(
            [graph.is_vertical, ~graph.is_vertical, features.edge_features[:, -GAP_FEATURE_COUNT:]]
        )[is_outer]

    def compute_features(self, group: Ints) -> BlockFeatures:
        """Describe the blocks at the indices `group`, and every pair of them."""
        boxes = self.boxes[group]
        low = boxes[:, :2].min(axis=0)
        extent = np.maximum(boxes[:, 2:].max(axis=0) - low, 1)
        fractions = (boxes - np.tile(low, 2)) / np.tile(extent, 2)
        sizes = compress_distances((boxes[:, 2:] - boxes[:, :2]) / EM_PIXELS) - 1
        blocks = np.hstack([4 * fractions - 2, sizes, self._descriptions[group]], dtype="f")
        pairs = [
            *_describe_offsets(boxes[:, ::2], extent[0]),
            *_describe_offsets(boxes[:, 1::2], extent[1]),
            _measure_separators(self._ruling_cells[0], boxes / EM_PIXELS),
            _measure_separators(self._ruling_cells[1].T, boxes[:, [1, 0, 3, 2]] / EM_PIXELS),
        ]
        return BlockFeatures(
            blocks, np.concatenate([np.stack(pairs, 2), self._average_edges(group)], 2, dtype="f")
        )

    def _average_edges(self, group: Ints) -> Floats:
        """Return (blocks, blocks, features) the mean over the edges from one block to another."""
        ranks = np.full(len(self.boxes), -1)
        ranks[group] = np.arange(len(group))
        ends = ranks[self._edges]
        is_inside = (ends >= 0).all(axis=1)
        sums = np.zeros((len(group), len(group), self._edge_features.shape[1]))
        np.add.at(sums, tuple(ends[is_inside].T), self._edge_features[is_inside])
        return np.asarray(sums / np.maximum(sums[..., :2].sum(axis=2, keepdims=True), 1))


def _describe_offsets(intervals: Floats, extent: float) -> list[Floats]:
    """Compare every two of the (blocks, 2) `intervals`, on an axis whose length is `extent`."""
    starts, stops = intervals.T
    centers = intervals.mean(axis=1)
    overlaps = np.minimum.outer(stops, stops) - np.maximum.outer(starts, starts)
    return [
        *(
            compress_distances((second - first[:, None]) / EM_PIXELS / 2)
            for first, second in (
                (starts, starts),
                (stops, stops),
                (stops, starts),
                (starts, stops),
            )
        ),
        2 * (centers - centers[:, None]) / extent,
        2 * overlaps.clip(0) / np.maximum(stops - starts, 1),
    ]


def _reduce_rulings(rulings: Pixels) -> Mask:
    """Return whether each square em of the uint8 map `rulings` is near a nonzero pixel."""
    reach = 2 * EM_PIXELS + 1  # bridges gaps, and the skew that dewarping leaves
    return np.asarray(
        cv2.dilate(rulings, np.ones((reach, reach), np.uint8))[::EM_PIXELS, ::EM_PIXELS] > 0
    )


def _measure_separators(cells: Mask, boxes: Floats) -> Floats:
    """Return (blocks, blocks) how much of two boxes' joint width one ruling line between them covers.

    `cells` is the result of `_reduce_rulings`, and the (blocks, 4) `boxes` are in its units. The
    result is 0 unless the row's box is above the column's.
    """
    left, top, right, bottom = boxes.T
    starts, stops = (
        sides.clip(0, cells.shape[1]).astype(int)
        for sides in (np.minimum.outer(left, left), np.maximum.outer(right, right))
    )
    lengths = np.zeros(starts.shape, int)
    for row in np.flatnonzero(cells.any(axis=1)):
        totals = np.append(0, cells[row].cumsum())
        is_between = np.outer(bottom < row + 1, top > row - 1)
        lengths = np.maximum(lengths, (totals[stops] - totals[starts]) * is_between)
    return np.asarray(2 * (lengths / np.maximum(stops - starts, 1)) ** 2)
