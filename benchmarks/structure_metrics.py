"""Reading order, table and heading metrics of Markdown, whose tables may be pipe tables or HTML."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, pairwise, product
from statistics import fmean

import lxml.html
from lxml.html import HtmlElement
from markdown_it import MarkdownIt
from rapidfuzz.fuzz import ratio

from ocr_plugins.evaluation.metrics import TextPairs

_MIN_HEADING_SIMILARITY_PERCENT = 85


@dataclass(frozen=True)
class PageStructure:
    """A parsed page. All text is case-folded and reduced to its alphanumeric characters."""

    text: str
    headings: list[str]
    adjacency_relations: Counter[tuple[str, str, str]]  # direction, first cell, second cell


@dataclass(frozen=True)
class StructureMetrics:
    order_similarity: float  # mean indel similarity of the pages' text, in percent
    table_f1: float  # of adjacency relations, in percent; mean over pages that have any
    heading_f1: float  # micro-averaged, in percent; heading levels are ignored
    false_table_count: int  # pages with a predicted table and none in the ground truth


def _normalize_content(element: HtmlElement) -> str:
    return "".join(filter(str.isalnum, element.text_content().casefold()))


def _build_grid(table: HtmlElement) -> dict[tuple[int, int], HtmlElement]:
    """Map (row, column) to the cell of `table` that covers it, expanding rowspan and colspan."""
    grid = {}
    for top, row in enumerate(table.iter("tr")):
        free_columns = (column for column in count() if (top, column) not in grid)
        for cell, left in zip(row.iter("th", "td"), free_columns, strict=False):
            rows = range(top, top + int(cell.get("rowspan", 1)))
            columns = range(left, left + int(cell.get("colspan", 1)))
            grid.update(dict.fromkeys(product(rows, columns), cell))
    return grid


def _iterate_adjacency_relations(table: HtmlElement) -> Iterator[tuple[str, str, str]]:
    """Yield each pair of neighboring non-empty cells of `table` once for each direction."""
    sequences = defaultdict(list)
    for (row, column), cell in sorted(_build_grid(table).items()):
        if _normalize_content(cell):
            sequences["horizontal", row].append(cell)
            sequences["vertical", column].append(cell)
    neighbors = {
        (direction, *pair)
        for (direction, _), cells in sequences.items()
        for pair in pairwise(cells)
    }
    for direction, first, second in neighbors:
        if first is not second:
            yield direction, _normalize_content(first), _normalize_content(second)


def parse_structure(markdown: str) -> PageStructure:
    """Return the text, headings and cell adjacency relations of `markdown`."""
    markup = MarkdownIt("commonmark").enable("table").render(markdown)
    root = lxml.html.fromstring(f"<div>{markup}</div>")
    headings = root.iter(*(f"h{level}" for level in range(1, 7)))
    return PageStructure(
        _normalize_content(root),
        list(map(_normalize_content, headings)),
        Counter(
            relation
            for table in root.iter("table")
            for relation in _iterate_adjacency_relations(table)
        ),
    )


def compute_structure_metrics(pairs: TextPairs) -> StructureMetrics:
    """Return the metrics of `pairs` of (ground truth, prediction) Markdown, one for each page."""
    similarities, table_f1_scores = [], []
    false_table_count = matched_heading_count = heading_count = 0
    for pair in pairs:
        expected, actual = map(parse_structure, pair)
        similarities.append(ratio(expected.text, actual.text))

        true_relations, predicted = expected.adjacency_relations, actual.adjacency_relations
        if relation_count := true_relations.total() + predicted.total():
            table_f1_scores.append(200 * (true_relations & predicted).total() / relation_count)
            if not true_relations:
                false_table_count += 1

        recalled_headings = [
            heading
            for heading in expected.headings
            if any(
                ratio(heading, candidate) >= _MIN_HEADING_SIMILARITY_PERCENT
                for candidate in actual.headings
            )
        ]
        matched_heading_count += min(len(recalled_headings), len(actual.headings))
        heading_count += len(expected.headings) + len(actual.headings)
    return StructureMetrics(
        fmean(similarities),
        fmean(table_f1_scores) if table_f1_scores else 0.0,
        200 * matched_heading_count / max(heading_count, 1),
        false_table_count,
    )
