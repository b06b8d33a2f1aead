"""The data and the training run of the layout models."""

import json

import numpy as np
import pytest
from fpdf import FPDF

from ocr_plugins.execution.inference import Network
from ocr_plugins.layout.block_features import BlockGraph
from ocr_plugins.layout.decoding import Decoder
from ocr_plugins.layout.features import compute_features
from ocr_plugins.layout.graph import build_graph
from ocr_plugins.layout.relations import Predictions, Relation
from ocr_plugins.training.layout.annotated_pages import has_consistent_order
from ocr_plugins.training.layout.augmentation import augment_words
from ocr_plugins.training.layout.fitting import (
    PageSources,
    collect_pages,
    sample_examples,
    train_layout_models,
)
from ocr_plugins.training.layout.labels import compute_targets
from ocr_plugins.training.layout.order_batches import stack_order_examples
from ocr_plugins.training.layout.order_network import OrderNetwork, compute_order_loss
from ocr_plugins.training.layout.schematic.pages import compose_page
from ocr_plugins.training.loop import TrainingSchedule
from ocr_plugins.training.synthesis.rng import Rng


@pytest.fixture
def annotation_directory(tmp_path):
    document = FPDF(unit="pt", format=(400, 200))
    document.add_page()
    document.set_font("Helvetica", size=10)
    for left in (20, 210):
        for row in range(8):
            document.text(left, 40 + 13 * row, "The harbor lights were dim")
    document.output(tmp_path / "page.pdf")
    blocks = [{"box": [left, 25, left + 170, 140], "role": "TEXT"} for left in (15, 205)]
    (tmp_path / "page.layout.json").write_text(json.dumps(blocks))
    return tmp_path


def test_annotated_columns_share_no_edge_of_a_block(annotation_directory):
    [page], generated = collect_pages(annotation_directory, None, 1, 0, 1)
    assert (generated, page.labels["block"].tolist()) == ([], [0] * 40 + [1] * 40)
    graph = build_graph(page.words)
    same_block = compute_targets(graph, page.labels).relations[:, Relation.BLOCK]
    assert (graph.node_count, same_block.tolist()) == (16, graph.is_vertical.tolist())


def test_annotated_order_that_runs_up_a_column_is_inconsistent(annotation_directory):
    [page] = collect_pages(annotation_directory, None, 1, 0, 1).annotated
    assert has_consistent_order(page)
    page.labels["block"][60:], page.labels["block"][40:60] = 1, 2
    assert not has_consistent_order(page)


def test_true_relations_never_merge_true_blocks():
    for seed in range(40):
        page = compose_page(Rng(seed))
        graph = build_graph(page.words)
        relations, roles, attributes = compute_targets(graph, page.labels)
        predictions = Predictions(relations.clip(0) * 1.0, roles * 1.0, attributes.clip(0) * 1.0)
        for block in Decoder(graph, predictions).decode_page():
            true_blocks = page.labels["block"][block.word_indices]
            # Decoding cannot separate the words of one phrase, where two true blocks touch.
            pairs = set(zip(graph.word_nodes[block.word_indices], true_blocks, strict=True))
            assert np.ptp(true_blocks) == 0 or len(pairs) > len(dict(pairs))


def test_order_loss_is_independent_of_padding():
    examples = [sample_examples(PageSources([], []), Rng(seed))[1] for seed in range(4)]
    assert len({len(example.ranks) for example in examples}) > 1
    network = OrderNetwork(examples[0].features)

    def compute_loss(pages):
        blocks, pairs, is_block, ranks, weights = stack_order_examples(pages)
        return compute_order_loss(
            network(blocks.float(), pairs.float(), is_block), ranks, weights
        ).item()

    assert compute_loss(examples) == pytest.approx(
        np.mean([compute_loss([page]) for page in examples]), rel=1e-4
    )


def test_augmentation_keeps_labels_aligned_and_features_finite():
    for seed in range(40):
        original = compose_page(rng := Rng(seed))
        page = augment_words(original, rng)
        assert len(page.labels) == len(page.words.texts) == len(page.words.boxes)
        assert set(page.labels["roles"][page.labels["block"] >= 0]) <= {*original.labels["roles"]}
        assert all(np.isfinite(array).all() for array in compute_features(build_graph(page.words)))


def test_exported_models_take_a_graph_of_any_size(annotation_directory, tmp_path):
    sources = collect_pages(annotation_directory, None, 1, 0, 1)
    paths = tmp_path / "layout.onnx", tmp_path / "layout_order.onnx"
    for path, model in zip(
        paths, train_layout_models(sources, TrainingSchedule("layout", 2)), strict=True
    ):
        path.write_bytes(model)
    relation_network, order_network = map(Network, paths)
    for page in (sources[0][0], sources[0][0].select(np.arange(1))):
        features = compute_features(graph := build_graph(page.words))
        predictions = Predictions(*relation_network.run(features._asdict()))
        assert predictions.relations.shape == (len(graph.edges), len(Relation))
        assert predictions.roles.sum(axis=1) == pytest.approx(np.ones(graph.node_count))
        blocks = np.arange(graph.node_count)
        inputs = BlockGraph(graph, features, blocks).compute_features(blocks)
        [precedence] = order_network.run(inputs._asdict())
        assert precedence + precedence.T == pytest.approx(np.ones((len(blocks),) * 2), abs=1e-5)
