"""The training run of the layout models."""

import math
from collections import deque
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from ocr_plugins.layout.block_features import BlockGraph
from ocr_plugins.layout.features import GraphFeatures, compute_features
from ocr_plugins.layout.graph import PhraseGraph, build_graph
from ocr_plugins.training.layout.annotated_pages import (
    ANNOTATION_SUFFIX,
    has_consistent_order,
    load_annotated_page,
)
from ocr_plugins.training.layout.augmentation import augment_words
from ocr_plugins.training.layout.batches import Example, compute_batch_loss, create_example
from ocr_plugins.training.layout.labels import LabeledPage
from ocr_plugins.training.layout.network import RelationNetwork, export_relation_network
from ocr_plugins.training.layout.order_batches import (
    OrderExample,
    compute_order_batch_loss,
    create_order_example,
)
from ocr_plugins.training.layout.order_network import OrderNetwork, export_order_network
from ocr_plugins.training.layout.schematic.newspapers import compose_newspaper
from ocr_plugins.training.layout.schematic.pages import compose_page
from ocr_plugins.training.layout.typeset_pages import (
    generate_recognized_page,
    generate_typeset_page,
)
from ocr_plugins.training.loop import TrainingSchedule, fit_network
from ocr_plugins.training.soap import Soap
from ocr_plugins.training.synthesis.documents.generator import DocumentGenerator
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.workers import map_in_processes

_BATCH_SIZE, _NEW_PAGES_PER_STEP, _REPLAY_BUFFER_PAGES = 12, 3, 30_000
_LEARNING_RATE, _WEIGHT_DECAY = 2e-3, 0.03
_TYPESET_PAGE_COUNT = 800
_RECOGNIZED_PAGE_PERIOD = 8  # one typeset page in this many goes through the pipeline
_SOURCE_PROBABILITY = 0.07  # of each source of fixed pages; all other pages are schematic


class PageSources(NamedTuple):
    """The fixed training pages."""

    annotated: list[LabeledPage]
    typeset: list[LabeledPage]


def collect_pages(
    annotation_directory: Path | None,
    resource_directory: Path | None,
    effort: float,
    seed: int,
    process_count: int,
) -> PageSources:
    """Return the real pages and the generated ones, for `train_layout_models`.

    Args:
        annotation_directory: Holds the files of `load_annotated_page`.
        resource_directory: The resources of `DocumentGenerator`.
        effort: Scales the number of generated pages.
        seed: Seeds them.
        process_count: The number of processes that load and generate pages.
    """
    paths = (
        sorted(annotation_directory.glob(f"*{ANNOTATION_SUFFIX}")) if annotation_directory else []
    )
    create_generator = cache(DocumentGenerator)

    def generate_page(index: int) -> LabeledPage | None:
        is_recognized = index % _RECOGNIZED_PAGE_PERIOD == _RECOGNIZED_PAGE_PERIOD - 1
        generate = generate_recognized_page if is_recognized else generate_typeset_page
        return generate(create_generator(resource_directory), Rng(f"{seed} layout {index}"))

    indices = range(math.ceil(effort * _TYPESET_PAGE_COUNT) if resource_directory else 0)
    return PageSources(
        list(filter(None, map_in_processes(load_annotated_page, paths, process_count))),
        list(filter(None, map_in_processes(generate_page, indices, process_count))),
    )


def sample_examples(sources: PageSources, rng: Rng) -> tuple[Example, OrderExample | None]:
    """Return an augmented page for both models: from `sources`, or most often a new schematic one."""
    index = int(rng.random() / _SOURCE_PROBABILITY)
    pages = sources[index] if index < len(sources) else []
    page = rng.choice(pages) if pages else compose_page(rng)
    is_ordered = pages is not sources.annotated or has_consistent_order(page)
    augmented = _augment_page(page, rng)
    return create_example(*augmented), create_order_example(*augmented, rng) if is_ordered else None


def train_layout_models(sources: PageSources, schedule: TrainingSchedule) -> tuple[bytes, bytes]:
    """Train on schematic pages and on `sources` for `schedule`.

    Returns the ONNX files of the relation model and of the order model.
    """
    features = compute_features(graph := build_graph(compose_page(Rng(0)).words))
    block_graph = BlockGraph(graph, features, np.arange(graph.node_count) % 2)
    block_features = block_graph.compute_features(np.arange(2))
    relation_network, order_network = RelationNetwork(features), OrderNetwork(block_features)

    def generate_losses(rng: Rng) -> Iterator[Tensor]:
        pages = deque[Example](maxlen=_REPLAY_BUFFER_PAGES)
        orders = deque[OrderExample](maxlen=_REPLAY_BUFFER_PAGES)
        while True:
            for page, order in (sample_examples(sources, rng) for _ in range(_NEW_PAGES_PER_STEP)):
                pages.append(page)
                orders.extend([order] if order else [])
            # The order model makes most of its errors on pages with several articles.
            newspaper = compose_page(rng, {compose_newspaper: 1})
            orders.append(create_order_example(*_augment_page(newspaper, rng), rng))
            yield compute_batch_loss(
                relation_network, rng.sample(pages, min(_BATCH_SIZE, len(pages)))
            ) + compute_order_batch_loss(
                order_network, rng.sample(orders, min(_BATCH_SIZE, len(orders)))
            )

    networks = nn.ModuleList([relation_network, order_network])
    optimizer = Soap(networks.parameters(), _LEARNING_RATE, _WEIGHT_DECAY, relative=False)
    fit_network(networks, optimizer, generate_losses, schedule)
    return (
        export_relation_network(relation_network, features),
        export_order_network(order_network, block_features),
    )


def _augment_page(page: LabeledPage, rng: Rng) -> tuple[LabeledPage, PhraseGraph, GraphFeatures]:
    page = augment_words(page, rng)
    graph = build_graph(page.words)
    return page, graph, compute_features(graph)
