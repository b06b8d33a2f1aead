"""Training examples for the order model, and batches of them."""

from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ocr_plugins.imaging.arrays import Floats, Ints
from ocr_plugins.layout.block_features import BlockFeatures, BlockGraph
from ocr_plugins.layout.clustering import merge_boxes
from ocr_plugins.layout.features import GraphFeatures
from ocr_plugins.layout.graph import PhraseGraph
from ocr_plugins.layout.measurement import EM_PIXELS
from ocr_plugins.training.layout.labels import LabeledPage, encode_roles
from ocr_plugins.training.layout.order_network import OrderNetwork, compute_order_loss
from ocr_plugins.training.synthesis.rng import Rng

_MAX_BLOCK_COUNT = 64
_PADDED_PAGE_COUNT = 4
_FEATURE_NOISE = 0.1  # standard deviation
_REFERENCE_CHARACTER_COUNT = 400


class OrderExample(NamedTuple):
    """The float16 `features` of a page, and the (blocks,) `ranks` and loss `weights` of its blocks."""

    features: BlockFeatures
    ranks: Ints
    weights: Floats


def create_order_example(
    page: LabeledPage, graph: PhraseGraph, features: GraphFeatures, rng: Rng
) -> OrderExample:
    """Describe the true blocks of `page`, split and merged at random as by a wrong clustering."""
    generator = np.random.default_rng(rng.getrandbits(64))
    labels = page.labels[graph.end_words[:, 0]]
    is_known = labels["block"] >= 0
    # An unlabeled phrase forms a block with those near it, after all labeled blocks.
    tiles = (graph.boxes[:, :2].clip(0) // (8 * EM_PIXELS)).astype(int) @ (1, 256)
    blocks = _renumber(np.where(is_known, labels["block"].astype(int), 2**15 + tiles))
    if rng.bernoulli(0.3):
        blocks = _merge_successive_blocks(graph.boxes, blocks, rng.random(), generator)
    if rng.bernoulli(0.4):
        top, bottom = merge_boxes(graph.boxes, blocks)[:, 1::2].T
        cuts = top + (bottom - top) * generator.uniform(0, rng.uniform(2, 10), len(top))
        cuts[bottom - top < 3 * EM_PIXELS] = np.inf
        lines = _renumber(blocks * 2**20 + labels["line_y"].round().astype(int))
        blocks = _renumber(2 * blocks + (merge_boxes(graph.boxes, lines)[lines, 1] > cuts[blocks]))
    if rng.bernoulli(0.5):  # the scattered labels of a figure
        is_figure = labels["roles"] == encode_roles("figure_text")
        blocks = _renumber(blocks * 2**16 + tiles * is_figure)
    count = blocks.max() + 1
    start = rng.randint(0, max(count - _MAX_BLOCK_COUNT, 0))
    ranks = np.arange(start, min(start + _MAX_BLOCK_COUNT, count))
    lengths = np.bincount(blocks, graph.sum_words(graph.word_weights[:, None])[:, 0] * is_known)
    weights = np.sqrt(lengths[ranks] / _REFERENCE_CHARACTER_COUNT, dtype=np.float32)
    arrays = BlockGraph(graph, features, blocks).compute_features(ranks)
    return OrderExample(BlockFeatures(*(a.astype(np.float16) for a in arrays)), ranks, weights)


def compute_order_batch_loss(network: OrderNetwork, examples: Sequence[OrderExample]) -> Tensor:
    """Return the mean loss on `examples`, with noise on the features of the blocks."""
    losses = []
    # Pages of similar size share a batch, since padding costs quadratic time.
    for batch in batched(
        sorted(examples, key=lambda page: len(page.ranks)), _PADDED_PAGE_COUNT, strict=False
    ):
        blocks, pairs, is_block, ranks, weights = stack_order_examples(batch)
        blocks = blocks.float() + _FEATURE_NOISE * torch.randn(blocks.shape)
        loss = compute_order_loss(network(blocks, pairs.float(), is_block), ranks, weights)
        losses.append(loss * len(batch))
    return torch.stack(losses).sum() / len(examples)


def stack_order_examples(examples: Sequence[OrderExample]) -> list[Tensor]:
    """Pad `examples`; return the inputs of `OrderNetwork`, then the ranks and the weights."""
    size, columns = max(len(example.ranks) for example in examples), []
    rows = [(*page.features, np.ones_like(page.weights), *page[1:]) for page in examples]
    for arrays in zip(*rows, strict=True):
        shape = (size,) * max(arrays[0].ndim - 1, 1) + arrays[0].shape[1:][-1:]
        stacked = np.zeros((len(arrays), *shape), arrays[0].dtype)
        for index, array in enumerate(arrays):
            stacked[index][tuple(slice(length) for length in array.shape)] = array
        columns.append(torch.from_numpy(stacked))
    return columns


def _renumber(labels: Ints) -> Ints:
    return np.asarray(np.unique(labels, return_inverse=True)[1])


def _merge_successive_blocks(
    node_boxes: Floats, blocks: Ints, probability: float, generator: np.random.Generator
) -> Ints:
    """Merge each block with `probability` into its predecessor, if that is right above it."""
    boxes = merge_boxes(node_boxes, blocks)
    is_aligned = np.abs(np.diff(boxes[:, ::2], axis=0)).max(axis=1) < 3 * EM_PIXELS
    is_adjacent = np.abs(boxes[1:, 1] - boxes[:-1, 3]) < 1.5 * EM_PIXELS
    is_merged = is_aligned & is_adjacent & (generator.random(len(is_aligned)) < probability)
    return np.asarray(np.append(0, (~is_merged).cumsum())[blocks])
