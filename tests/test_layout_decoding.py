"""The graph, clustering and sorting of layout analysis, on geometry alone."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ocr_plugins.layout import analyze_layout
from ocr_plugins.layout.block_order import MAX_GROUP_SIZE, order_blocks, sort_by_precedence
from ocr_plugins.layout.clustering import cluster_nodes, sort_topologically
from ocr_plugins.layout.decoding import Decoder
from ocr_plugins.layout.enclosures import find_enclosures
from ocr_plugins.layout.graph import build_graph
from ocr_plugins.layout.measurement import (
    EM_PIXELS,
    HORIZONTAL_RULING,
    VERTICAL_RULING,
    MeasuredWords,
    measure_words,
)
from ocr_plugins.layout.relations import Attribute, Predictions, Relation
from ocr_plugins.options import Options
from ocr_plugins.results import ROLES


def create_graph(boxes):
    """`boxes` are in ems."""
    boxes = np.array(boxes, np.float32) * EM_PIXELS
    graphics = np.zeros(boxes[:, :1:-1].max(axis=0).astype(int) + 1, np.uint8)
    styles = np.zeros((len(boxes), 4), np.float32)
    return build_graph(MeasuredWords(boxes, ["Type"] * len(boxes), styles, graphics))


def create_grid(row_count, column_count, width=4):
    return [
        ((width + 2) * column, 2 * row, (width + 2) * column + width, 2 * row + 1)
        for row in range(row_count)
        for column in range(column_count)
    ]


def create_predictions(graph, role, **relations):
    """Each of `relations` maps the two word indices of an edge to its probability."""
    probabilities = np.zeros((len(graph.edges), len(Relation)))
    for name, relation in relations.items():
        probabilities[:, Relation[name.upper()]] = [relation(*pair) for pair in graph.edge_words]
    roles = np.eye(len(ROLES))[[ROLES.index(role)] * graph.node_count]
    return Predictions(probabilities, roles, np.zeros((graph.node_count, len(Attribute))))


def to_quads(boxes):
    return np.array(boxes, float).reshape(-1, 4)[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]


def test_words_form_phrases_across_spaces_but_not_across_a_gutter():
    graph = create_graph([(0, 0, 2, 1), (2.3, 0, 4, 1), (5, 0, 7, 1), (0, 2, 2, 3)])
    first, second, third, fourth = graph.word_nodes.tolist()
    assert first == second
    edges = zip(graph.edges.tolist(), graph.is_vertical.tolist(), strict=True)
    assert sorted(edges) == sorted(
        [([first, third], False), ([first, fourth], True), ([third, fourth], True)]
    )


def test_edge_count_is_linear_in_the_cell_count():
    assert len(create_graph(create_grid(100, 80)).edges) == 99 * 80 + 100 * 79


@pytest.mark.parametrize("wrong_pair", [(0, 1), (10, 11), (22, 23)])
def test_one_confident_wrong_edge_does_not_merge_two_columns(wrong_pair):
    graph = create_graph(create_grid(12, 2, width=20))
    predictions = create_predictions(
        graph,
        "paragraph",
        block=lambda a, b: 1.0 if (a, b) == wrong_pair else 0.9 if a % 2 == b % 2 else 0.05,
    )
    blocks = Decoder(graph, predictions).decode_page()
    assert sorted(block.word_indices for block in blocks) == [
        [*range(0, 24, 2)],
        [*range(1, 24, 2)],
    ]


def test_columns_that_share_a_single_edge_stay_apart():
    edges = np.array([(node, node + 2) for node in range(18)] + [(8, 9)])
    probabilities = np.append(np.full(18, 0.99), 0.9)
    extents = np.array([(node // 2, node // 2 + 1, 1) for node in range(20)])
    assert cluster_nodes(20, edges, probabilities).max() == 0
    labels = cluster_nodes(20, edges, probabilities, extents)
    assert labels.tolist() == [labels[0], 1 - labels[0]] * 10


def test_a_line_stays_whole_at_an_uncertain_paragraph_break():
    graph = create_graph([(0, 0, 20, 1), (0, 2, 9, 3), (11, 2, 20, 3), (0, 4, 20, 5)])
    joined = {(0, 1): 0.9, (1, 2): 0.8, (2, 3): 0.9}
    predictions = create_predictions(
        graph,
        "paragraph",
        block=lambda *pair: joined.get(pair, 0.1),
        line=lambda *pair: pair == (1, 2),
    )
    [block] = Decoder(graph, predictions).decode_page()
    assert [cell.lines for [cell] in block.rows] == [[[0]], [[1, 2]], [[3]]]


def test_topological_sort_prefers_pairs_to_positions_and_breaks_cycles():
    positions = np.array([0.0, 2, 1, 3])
    assert sort_topologically(positions, np.array([(1, 2)])) == [0, 1, 2, 3]
    assert sort_topologically(positions, np.array([(1, 2), (2, 1), (1, 3)])) == [0, 2, 1, 3]


def create_precedence(ranks):
    return np.less.outer(ranks, ranks) * 0.8 + 0.1


def test_sort_by_precedence_outvotes_one_wrong_pair():
    probabilities = create_precedence([2, 0, 4, 1, 3])
    probabilities[1, 2], probabilities[2, 1] = 0.3, 0.7
    assert sort_by_precedence(probabilities) == [1, 3, 0, 4, 2]


@pytest.mark.parametrize("memory_order", ["C", "F"], ids=["cards", "columns"])
def test_large_page_is_cut_in_the_predicted_direction(memory_order):
    ranks, group_sizes = np.arange(600).reshape(100, 6, order=memory_order).ravel(), []

    def predict_precedence(group):
        group_sizes.append(len(group))
        return create_precedence(ranks[group])

    order = order_blocks(np.array(create_grid(100, 6), float), predict_precedence)
    assert ranks[order].tolist() == [*range(600)]
    assert max(group_sizes) <= MAX_GROUP_SIZE
    assert len(group_sizes) < 30


def test_column_order_overrides_the_prediction():
    boxes = np.array(create_grid(2, 2), float)
    assert order_blocks(boxes, create_precedence) == [0, 1, 2, 3]
    assert order_blocks(boxes, create_precedence, by_columns=True) == [0, 2, 1, 3]


def test_header_row_and_first_column_of_a_blank_table_are_connected():
    graph = create_graph([(6, 0, 10, 1), (12, 0, 16, 1), (0, 2, 4, 3), (0, 4, 4, 5)])
    assert cluster_nodes(4, graph.edges, np.ones(len(graph.edges))).max() == 0


@pytest.mark.parametrize("is_mirrored", [False, True])
def test_spanning_cells_cover_the_empty_positions_around_them(is_mirrored):
    # A header centered above columns 1 and 2, and a label centered beside rows 1 to 3.
    cells = {(0, 0): (0, 0, 4, 1), (0, 1): (9, 0, 13, 1), (1, 0): (0, 4, 4, 5)}
    cells |= {
        (row, column): (6 * column, 2 * row, 6 * column + 4, 2 * row + 1)
        for row in (1, 2, 3)
        for column in (1, 2)
    }
    graph, positions = create_graph([*cells.values()]), [*cells]
    predictions = create_predictions(
        graph,
        "table",
        block=lambda *_: 1,
        row=lambda a, b: positions[a][0] == positions[b][0],
        column=lambda a, b: positions[a][1] == positions[b][1],
    )
    header, label = graph.word_nodes[1:3]
    predictions.attributes[header, [Attribute.SPANS_COLUMNS, Attribute.CENTERED_IN_COLUMNS]] = 1
    predictions.attributes[label, [Attribute.SPANS_ROWS, Attribute.CENTERED_IN_ROWS]] = 1
    predictions.attributes[graph.word_nodes[:2], Attribute.TABLE_HEADER] = 1
    [table] = Decoder(graph, predictions, is_mirrored).decode_page()
    spans = {
        cell.lines[0][0]: (row, cell.column, cell.row_span, cell.column_span)
        for row, row_cells in enumerate(table.rows)
        for cell in row_cells
    }
    assert (table.role, table.header_row_count) == ("table", 1)
    # Left-to-right text is numbered from the page's left, which is the right of a mirrored graph.
    assert spans[1] == (0, 0 if is_mirrored else 1, 1, 2)
    assert spans[2] == (1, 2 if is_mirrored else 0, 3, 1)
    assert spans[8] == (3, 0 if is_mirrored else 2, 1, 1)


def test_enclosures_tell_a_grid_from_a_frame_and_from_open_text():
    graphics = np.zeros((100, 200), np.uint8)
    graphics[[10, 40, 70], 10:91] = graphics[[10, 40], 110:151] = HORIZONTAL_RULING
    graphics[10:71, [10, 50, 90]] = graphics[10:41, [110, 150]] = VERTICAL_RULING
    points = np.array([(20, 25), (40, 25), (70, 25), (30, 55), (130, 25), (130, 70), (500, -5)])
    regions, grids, region_counts = find_enclosures(graphics, points)
    assert region_counts.tolist() == [3, 3, 3, 3, 1, 0, 0]
    assert regions[0] == regions[1] != regions[2]
    assert grids[0] == grids[3] != grids[4]


def test_ruling_lines_and_stroke_widths_are_measured_in_either_polarity():
    image = np.full((200, 400), 255, np.uint8)
    image[100, 20:380] = image[20:180, 200] = 0
    for left, stroke_width in ((40, 2), (240, 5)):
        for x in range(left, left + 100, 12):
            image[50:74, x : x + stroke_width] = 0
    boxes = np.array([(40, 50, 140, 74), (240, 50, 342, 74)], float)
    for pixels, is_light in ((image, 0), (~image, 1)):
        words = measure_words(boxes, ["Thin", "Bold"], pixels)
        (_, top, right, bottom), (left, _, _, _) = words.boxes.astype(int)
        assert words.styles[1, 0] > words.styles[0, 0] + 0.3
        assert words.styles[:, 3].tolist() == [is_light] * 2
        assert (words.graphics[top, right:left] & VERTICAL_RULING).any()
        assert (words.graphics[bottom:, right] & HORIZONTAL_RULING).any()


def test_shadow_across_a_word_keeps_its_stroke_width_and_contrast():
    image = np.full((100, 200), 240.0)
    image[40:64, np.arange(200) % 12 < 3] = 60
    shaded = image * np.interp(np.arange(200), (80, 120), (1, 0.5))
    plain_style, shaded_style = (
        measure_words(np.array([(36.0, 40, 160, 64)]), ["Word"], pixels.astype(np.uint8)).styles[0]
        for pixels in (image, shaded)
    )
    assert shaded_style[:2] == pytest.approx(plain_style[:2], abs=0.05)


@settings(max_examples=40, deadline=None)
@given(
    st.lists(
        st.tuples(
            *[st.integers(0, 300)] * 2,
            st.integers(0, 80),
            st.integers(0, 30),
            st.sampled_from(["", "-", "12", "word", "שלום"]),
            st.sampled_from([0, 0, 0, 1, 2]),
        ),
        max_size=30,
    ),
    st.sampled_from(["page", "rows", "columns", "line"]),
)
def test_every_word_occurs_once_for_any_boxes(words, layout):
    quads = to_quads([(x, y, x + width, y + height) for x, y, width, height, *_ in words])
    for quad, (*_, quarter_turns) in zip(quads, words, strict=True):
        quad[:] = np.roll(quad, quarter_turns, axis=0)
    image = np.full((330, 380), 255, np.uint8)
    blocks = analyze_layout(quads, [word[4] for word in words], image, Options(layout=layout))
    assert sorted(index for block in blocks for index in block.word_indices) == [*range(len(words))]


@given(st.integers(0, 2**32))
@settings(max_examples=40, deadline=None)
def test_table_cells_never_overlap_for_any_predictions(seed):
    generator, graph = np.random.default_rng(seed), create_graph(create_grid(5, 4))
    predictions = create_predictions(graph, "table", block=lambda *_: 1)
    predictions.relations[:, 1:] = generator.random((len(graph.edges), len(Relation) - 1)) * 0.8
    predictions.attributes[:] = generator.random(predictions.attributes.shape) * 0.7
    [block] = Decoder(graph, predictions).decode_page()
    positions = [
        (row + down, (cell.column or 0) + across)
        for row, cells in enumerate(block.rows)
        for cell in cells
        for down in range(cell.row_span)
        for across in range(cell.column_span)
    ]
    assert len(set(positions)) == len(positions)
    assert max(positions)[0] == len(block.rows) - 1
    assert sorted(block.word_indices) == [*range(20)]


def test_plain_boxes_of_a_large_table_are_read_row_by_row():
    boxes = np.array(create_grid(60, 30, width=2)) * 10 + 20
    image = np.full((1250, 1250), 255, np.uint8)
    [table] = analyze_layout(to_quads(boxes), ["12.5"] * len(boxes), image, Options())
    assert table.role == "table"
    assert [[cell.lines for cell in row] for row in table.rows] == np.arange(1800).reshape(
        60, 30, 1, 1
    ).tolist()
