"""Training examples, and batches of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ocr_plugins.layout.features import SIDE_COUNT, GraphFeatures
from ocr_plugins.layout.graph import PhraseGraph
from ocr_plugins.training.layout.labels import LabeledPage, Targets, compute_targets
from ocr_plugins.training.layout.network import RelationNetwork, compute_loss

_REFERENCE_NODE_COUNT = 100


class Example(NamedTuple):
    """One page; the features are float16 to save memory."""

    features: GraphFeatures
    targets: Targets


def create_example(page: LabeledPage, graph: PhraseGraph, features: GraphFeatures) -> Example:
    """Compute the targets of `page`, whose `graph` has `features`."""
    nodes, edges, sides = features
    features = GraphFeatures(
        nodes.astype(np.float16), edges.astype(np.float16), sides.astype(np.int32)
    )
    return Example(features, compute_targets(graph, page.labels))


def compute_batch_loss(network: RelationNetwork, examples: Sequence[Example]) -> Tensor:
    """Return the loss on the union of the graphs; a page weighs the square root of its node count."""
    features, targets = zip(*examples, strict=True)
    node_counts, edge_counts = np.array([[len(page[0]), len(page[1])] for page in features]).T
    nodes, edges, sides = (
        torch.from_numpy(np.concatenate(arrays)) for arrays in zip(*features, strict=True)
    )
    offsets = SIDE_COUNT * (node_counts.cumsum() - node_counts).repeat(edge_counts)
    pages = np.eye(len(examples), dtype=np.float32).repeat(node_counts, axis=1)
    logits = network(
        nodes.float(),
        edges.float(),
        sides + torch.from_numpy(offsets)[:, None],
        torch.from_numpy(pages),
    )
    weights = np.sqrt(_REFERENCE_NODE_COUNT / node_counts.clip(20), dtype=np.float32)
    return compute_loss(
        logits,
        tuple(torch.from_numpy(np.concatenate(arrays)) for arrays in zip(*targets, strict=True)),
        *(torch.from_numpy(weights.repeat(counts)) for counts in (node_counts, edge_counts)),
    )
