"""From the predicted relations of phrases to blocks, with their rows and cells in reading order."""

from collections import defaultdict

import numpy as np

import ocr_plugins.layout.text_features as text
from ocr_plugins.imaging.arrays import Floats, Ints, Mask
from ocr_plugins.intermediates import LayoutBlock, LayoutCell
from ocr_plugins.layout.clustering import (
    THRESHOLD_PROBABILITY,
    average_groups,
    cluster_nodes,
    group_indices,
    merge_boxes,
    sort_topologically,
)
from ocr_plugins.layout.graph import PhraseGraph
from ocr_plugins.layout.measurement import EM_PIXELS
from ocr_plugins.layout.relations import Attribute, Predictions, Relation
from ocr_plugins.layout.table_grid import CellGraph, locate_cells
from ocr_plugins.results import ROLES, Role

_TABLE = ROLES.index("table")
_MAX_LINE_GAP_HEIGHTS = 3
_LINE_PITCH_EMS = 1.5


class Decoder:
    """Decodes the `predictions` for `graph`. If `is_mirrored`, the page's left is the graph's right.

    Only `decode_rows` returns the blocks themselves in reading order.
    """

    def __init__(
        self, graph: PhraseGraph, predictions: Predictions, is_mirrored: bool = False
    ) -> None:
        self._graph, self._predictions, self._is_mirrored = graph, predictions, is_mirrored
        self._weights = graph.sum_words(graph.word_weights[:, None])[:, 0]
        self._node_words = group_indices(graph.word_nodes)

    def decode_page(
        self, keep_printed_rows: bool = False, allow_tables: bool = True
    ) -> list[LayoutBlock]:
        """Read tables by rows and other text by columns.

        With `keep_printed_rows`, no cell wraps. Without `allow_tables`, a table becomes a paragraph.
        """
        blocks = self._cluster_blocks(self._predictions.relations[:, Relation.BLOCK])
        return self._decode_blocks(blocks, allow_tables, keep_printed_rows)

    def decode_columns(self) -> list[LayoutBlock]:
        """Read everything by columns, also the cells of tables and the fields of forms."""
        relations, is_vertical = self._predictions.relations, self._graph.is_vertical
        in_table = self._predictions.roles[self._graph.edges, _TABLE].mean(axis=1)
        same_column = 1 - in_table * (1 - relations[:, Relation.COLUMN])
        spans = self._predictions.attributes[self._graph.edges, Attribute.SPANS_COLUMNS].max(axis=1)
        joined = np.where(
            is_vertical, same_column * (1 - spans * in_table), relations[:, Relation.CELL]
        )
        blocks = self._cluster_blocks(np.minimum(relations[:, Relation.BLOCK], joined))
        return self._decode_blocks(blocks, allow_tables=False)

    def decode_rows(self) -> list[LayoutBlock]:
        """Read across the whole page; a paragraph ends where most blocks of a row do."""
        graph = self._graph
        lines = self._cluster(self._measure_row_overlaps())
        order = self._sort_lines(lines)
        ranks = np.argsort(order)[lines]
        upper, lower = ranks[graph.edges.T]
        is_adjacent = graph.is_vertical & (lower == upper + 1)
        scores = self._predictions.relations[is_adjacent, Relation.BLOCK] - THRESHOLD_PROBABILITY
        is_first = np.bincount(lower[is_adjacent], scores, len(order)) < 0
        paragraphs = group_indices(is_first.cumsum()[ranks])
        return [self._create_text_block("paragraph", nodes, ranks) for nodes in paragraphs]

    def _decode_blocks(
        self, blocks: Ints, allow_tables: bool, keep_printed_rows: bool = False
    ) -> list[LayoutBlock]:
        graph, predictions = self._graph, self._predictions
        is_inner = np.equal(*blocks[graph.edges.T])
        lines = self._cluster(predictions.relations[:, Relation.LINE], is_inner)
        line_ranks = np.argsort(self._sort_lines(lines, is_inner))[lines]
        roles = average_groups(blocks, predictions.roles, np.sqrt(self._weights))
        is_table = (roles.argmax(axis=1) == _TABLE) & allow_tables
        cells = self._cluster(
            predictions.relations[:, Relation.CELL], is_inner & is_table[blocks[graph.edges[:, 0]]]
        )
        inner_edges = np.flatnonzero(is_inner)
        edge_blocks = blocks[graph.edges[inner_edges, 0]]
        block_edges = {
            edge_blocks[group[0]]: inner_edges[group] for group in group_indices(edge_blocks)
        }
        roles[:, _TABLE] = 0  # for a table that turns out to have one row or column
        decoded = []
        for block, nodes in enumerate(group_indices(blocks)):
            table = None
            if is_table[block] and block in block_edges:
                table = self._create_table(
                    nodes, block_edges[block], cells, line_ranks, keep_printed_rows
                )
            role: Role = (
                "paragraph"
                if predictions.roles[nodes, _TABLE].mean() > THRESHOLD_PROBABILITY
                else ROLES[roles[block].argmax()]
            )
            decoded.append(table or self._create_text_block(role, nodes, line_ranks))
        return decoded

    def _cluster_blocks(self, probabilities: Floats) -> Ints:
        graph = self._graph
        # Only a table continues across a wide gap, and only if no other block interrupts it.
        upper, lower = graph.words.em_boxes[graph.edge_words.T]
        gaps = (lower[:, 1] - upper[:, 3]) / (upper[:, 3] - upper[:, 1])
        is_table = self._predictions.roles[:, _TABLE] > THRESHOLD_PROBABILITY
        other_middles = np.sort(graph.boxes[~is_table, 1::2].mean(axis=1))
        is_interrupted = np.less(*np.searchsorted(other_middles, [upper[:, 3], lower[:, 1]]))
        is_continuous = is_table[graph.edges].all(axis=1) & ~is_interrupted
        is_used = (
            (gaps < _MAX_LINE_GAP_HEIGHTS) | is_continuous | (probabilities < THRESHOLD_PROBABILITY)
        )
        # The second pass joins blocks that share lines, whatever their vertical edges predict.
        blocks = np.arange(graph.node_count)
        for used in (is_used, ~graph.is_vertical):
            heights = merge_boxes(graph.boxes, blocks)[:, 1::2] / (_LINE_PITCH_EMS * EM_PIXELS)
            extents = np.column_stack([heights, np.bincount(blocks)])
            edges = blocks[graph.edges[used]]
            blocks = cluster_nodes(len(extents), edges, probabilities[used], extents)[blocks]
        return blocks

    def _cluster(self, probabilities: Floats, is_used: Mask | None = None) -> Ints:
        used = slice(None) if is_used is None else is_used
        return cluster_nodes(self._graph.node_count, self._graph.edges[used], probabilities[used])

    def _measure_row_overlaps(self) -> Floats:
        """Return (edges,) the fraction of the shorter word's height that lies beside the other word."""
        first, second = self._graph.words.em_boxes[self._graph.edge_words.T]
        overlaps = np.minimum(first[:, 3], second[:, 3]) - np.maximum(first[:, 1], second[:, 1])
        heights = np.minimum(first[:, 3] - first[:, 1], second[:, 3] - second[:, 1])
        fractions = np.where(self._graph.is_vertical, 0, (overlaps / heights).clip(0))
        same_block, same_line = self._predictions.relations[:, [Relation.BLOCK, Relation.LINE]].T
        return np.asarray(same_block * same_line + (1 - same_block) * fractions)

    def _sort_lines(self, lines: Ints, is_used: Mask | bool = True) -> list[int]:
        graph = self._graph
        positions = average_groups(lines, graph.boxes[:, 1::2], self._weights).mean(axis=1)
        return sort_topologically(positions, lines[graph.edges[graph.is_vertical & is_used]])

    def _collect_lines(self, nodes: Ints, line_ranks: Ints) -> list[list[int]]:
        """Return the words of `nodes` line by line, each from the page's left."""
        lines = []
        for group in group_indices(line_ranks[nodes]):
            words = np.concatenate([self._node_words[node] for node in nodes[group]])
            centers = self._graph.words.boxes[words, ::2].sum(axis=1)
            lines.append(words[np.argsort(-centers if self._is_mirrored else centers)].tolist())
        return lines

    def _is_right_to_left(self, nodes: Ints) -> bool:
        """Whether most letters of `nodes` are; without letters, whether those of the page are."""
        words = np.concatenate([self._node_words[node] for node in nodes])
        direction = self._graph.words.text_features[words, text.DIRECTION].sum()
        return bool(direction < 0) if direction else self._is_mirrored

    def _create_text_block(self, role: Role, nodes: Ints, line_ranks: Ints) -> LayoutBlock:
        rows = [[LayoutCell([line])] for line in self._collect_lines(nodes, line_ranks)]
        return LayoutBlock(role, rows, self._is_right_to_left(nodes))

    def _create_table(
        self, nodes: Ints, edges: Ints, page_cells: Ints, line_ranks: Ints, keep_printed_rows: bool
    ) -> LayoutBlock | None:
        """Return `None` if the cells of `nodes` form one row, or one column without a ruled grid."""
        graph, predictions = self._graph, self._predictions
        cells = np.unique(page_cells[nodes], return_inverse=True)[1]
        cell_edges = cells[np.searchsorted(nodes, graph.edges[edges])]
        is_proper = cell_edges[:, 0] != cell_edges[:, 1]
        attributes = average_groups(cells, predictions.attributes[nodes], self._weights[nodes])
        edges, boxes = edges[is_proper], merge_boxes(graph.boxes[nodes], cells)
        starts, stops = locate_cells(
            CellGraph(
                boxes,
                attributes,
                cell_edges[is_proper],
                graph.is_vertical[edges],
                predictions.relations[edges],
            )
        )
        column_count, row_count = stops.max(axis=0).tolist()
        is_grid = np.unique(graph.enclosures.regions[nodes]).size >= row_count
        if row_count == 1 or (column_count == 1 and not is_grid):
            return None
        is_right_to_left, spans = self._is_right_to_left(nodes), (stops - starts)[cells]
        columns = (
            starts[:, 0] if is_right_to_left == self._is_mirrored else column_count - stops[:, 0]
        )[cells]
        rows = np.unique(
            line_ranks[nodes] if keep_printed_rows else starts[cells, 1], return_inverse=True
        )[1]
        table = defaultdict(list)
        for group in group_indices(rows * column_count + columns):
            column_span, row_span = spans[group].min(axis=0).tolist()
            lines = self._collect_lines(nodes[group], line_ranks)
            table[rows[group[0]]].append(
                LayoutCell(
                    lines, int(columns[group[0]]), 1 if keep_printed_rows else row_span, column_span
                )
            )
        is_header = (
            average_groups(rows, attributes[cells], np.ones(len(rows)))[:, Attribute.TABLE_HEADER]
            > THRESHOLD_PROBABILITY
        )
        return LayoutBlock("table", list(table.values()), is_right_to_left, int(is_header.argmin()))
