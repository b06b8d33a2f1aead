"""The benchmark metrics, on inputs whose scores can be computed by hand."""

import importlib
from pathlib import Path

import pytest

from ocr_plugins.evaluation import metrics


@pytest.fixture
def import_benchmark(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return importlib.import_module


def test_token_errors_count_case_and_dashes_but_not_order():
    assert metrics.compute_token_error_rate([("Net -5.00 due due", "due –5.00 net due")]) == 50
    assert metrics.compute_cer([("-5.00", "–5.00")]) == 0


def test_spanning_cells_have_one_relation_for_each_neighbor(import_benchmark):
    markdown = (
        '<table><tr><td rowspan="2">A</td><td colspan="2">B</td></tr>'
        "<tr><td>C</td><td>D</td></tr></table>"
    )
    page = import_benchmark("structure_metrics").parse_structure(markdown)
    assert sorted(page.adjacency_relations.elements()) == [
        ("horizontal", "a", "b"),
        ("horizontal", "a", "c"),
        ("horizontal", "c", "d"),
        ("vertical", "b", "c"),
        ("vertical", "b", "d"),
    ]


def test_structure_metrics_penalize_false_tables_and_missed_headings(import_benchmark):
    table = "| a | b |\n| --- | --- |\n"
    pairs = [("# Title\n\n" + table, "## Title\n\n" + table), ("# a b", table)]
    metrics = import_benchmark("structure_metrics").compute_structure_metrics(pairs)
    assert (metrics.order_similarity, metrics.table_f1, metrics.false_table_count) == (100, 50, 1)
    assert metrics.heading_f1 == pytest.approx(200 / 3)
