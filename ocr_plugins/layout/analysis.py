"""Layout analysis of words from any source: measurement, the relation model, decoding and the order model."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ocr_plugins.execution.inference import MODEL_DIRECTORY, load_network
from ocr_plugins.execution.timeouts import check_timeout
from ocr_plugins.imaging.arrays import Floats, Ints, Pixels
from ocr_plugins.imaging.geometry import Track
from ocr_plugins.intermediates import LayoutBlock
from ocr_plugins.layout.block_features import BlockGraph
from ocr_plugins.layout.block_order import order_blocks
from ocr_plugins.layout.decoding import Decoder
from ocr_plugins.layout.dewarping import Dewarper
from ocr_plugins.layout.features import GraphFeatures, compute_features
from ocr_plugins.layout.graph import PhraseGraph, build_graph
from ocr_plugins.layout.measurement import MeasuredWords, measure_words
from ocr_plugins.layout.relations import Predictions
from ocr_plugins.options import Options

log = logging.getLogger(__name__)
RELATION_MODEL_NAME, ORDER_MODEL_NAME = "layout.onnx", "layout_order.onnx"


def analyze_layout(
    quads: Floats,
    texts: Sequence[str],
    image: Pixels,
    options: Options,
    dewarper: Dewarper | None = None,
) -> list[LayoutBlock]:
    """Return the blocks in reading order; each word index occurs in them once.

    Args:
        quads: (words, 4, 2) top left, top right, bottom right and bottom left corner of each
            upright word's foreground, in the pixels of `image`. The words are in any order.
        texts: The text of each word; "" for one that was not recognized.
        image: The page; uint8, gray or RGB.
        options: `layout` and `keeps_positions` apply.
        dewarper: Maps to the frame of the main text. By default the page is only rotated.
    """
    blocks: list[LayoutBlock] = []
    remaining, page_boxes = np.arange(len(texts)), np.empty((0, 4))
    while len(remaining):  # once for each text direction
        check_timeout()
        if not blocks and dewarper and dewarper.is_aligned(measure_angles(quads)).any():
            frame = dewarper
        else:
            frame = _fit_rotation(quads[remaining])
        is_aligned = frame.is_aligned(measure_angles(quads[remaining]))
        indices, remaining = remaining[is_aligned], remaining[~is_aligned]
        words = measure_quads(quads[indices], [texts[index] for index in indices], image, frame)
        predicted = _predict_blocks(words, options, is_main_direction=not blocks)
        found = [_renumber_words(block, indices) for block in predicted]
        if blocks:
            # The model is trained on main directions. Without that context, an axis title would
            # pass for a heading, and tick labels for a table.
            found = [
                replace(block, role="paragraph") if block.role == "heading" else block
                for block in found
            ]
            blocks = _insert_rotated_blocks(blocks, found, page_boxes)
        else:
            corners = frame.dewarp_points(quads.reshape(-1, 2)).reshape(-1, 4, 2)
            blocks, page_boxes = found, np.hstack([corners.min(axis=1), corners.max(axis=1)])
    table_count = sum(block.role == "table" for block in blocks)
    log.debug(
        "%d words form %d blocks, of which %d are tables", len(texts), len(blocks), table_count
    )
    return blocks


def measure_angles(quads: Floats) -> Floats:
    """Return the direction of each of the (words, 4, 2) `quads`, in radians clockwise."""
    run, rise = (quads[:, 1] - quads[:, 0] + quads[:, 2] - quads[:, 3]).T
    return np.asarray(np.arctan2(rise, run))


def measure_quads(
    quads: Floats, texts: Sequence[str], image: Pixels, dewarper: Dewarper
) -> MeasuredWords:
    """Measure words in the frame of `dewarper`; the arguments are those of `analyze_layout`."""
    midpoints = (quads + np.roll(quads, 1, axis=1)) / 2  # of the left, top, right and bottom side
    sides = dewarper.dewarp_points(midpoints.reshape(-1, 2)).reshape(-1, 4, 2)[
        :, range(4), (0, 1, 0, 1)
    ]
    boxes = np.hstack(
        [np.minimum(sides[:, :2], sides[:, 2:]), np.maximum(sides[:, :2], sides[:, 2:])]
    )
    return measure_words(boxes, texts, image, dewarper.warp_points)


def _fit_rotation(quads: Floats) -> Dewarper:
    """Return the rotation that makes the longest of `quads` horizontal."""
    longest = np.linalg.norm(quads[:, 1] - quads[:, 0], axis=1).argmax()
    return Dewarper([Track((0, 0), measure_angles(quads)[longest], 1, np.zeros(2), np.ones(2))])


def _predict_blocks(
    words: MeasuredWords, options: Options, is_main_direction: bool
) -> list[LayoutBlock]:
    graph = build_graph(words.mirror() if words.is_right_to_left else words)
    features = compute_features(graph)
    outputs = load_network(MODEL_DIRECTORY / RELATION_MODEL_NAME).run(features._asdict())
    decoder = Decoder(graph, Predictions(*outputs), words.is_right_to_left)
    if options.layout == "page":
        blocks = decoder.decode_page(options.keeps_positions, allow_tables=is_main_direction)
        return _sort_blocks(blocks, graph, features)
    if options.layout == "columns":
        return _sort_blocks(decoder.decode_columns(), graph, features, by_columns=True)
    return decoder.decode_rows()


def _sort_blocks(
    blocks: list[LayoutBlock], graph: PhraseGraph, features: GraphFeatures, by_columns: bool = False
) -> list[LayoutBlock]:
    node_blocks = np.empty(graph.node_count, int)
    for index, block in enumerate(blocks):
        node_blocks[graph.word_nodes[block.word_indices]] = index
    block_graph = BlockGraph(graph, features, node_blocks)

    def predict_precedence(group: Ints) -> Floats:
        inputs = block_graph.compute_features(group)._asdict()
        return load_network(MODEL_DIRECTORY / ORDER_MODEL_NAME).run(inputs)[0]

    return [
        blocks[index] for index in order_blocks(block_graph.boxes, predict_precedence, by_columns)
    ]


def _renumber_words(block: LayoutBlock, indices: Ints) -> LayoutBlock:
    rows = [
        [cell._replace(lines=[indices[line].tolist() for line in cell.lines]) for cell in row]
        for row in block.rows
    ]
    return replace(block, rows=rows)


def _insert_rotated_blocks(
    blocks: list[LayoutBlock], rotated: list[LayoutBlock], word_boxes: Floats
) -> list[LayoutBlock]:
    """Put each of `rotated` before the table that it heads, else at its own height, else last.

    It is never put inside a column. `word_boxes` is (words, 4), in the frame of the main text.
    """

    def compute_box(block: LayoutBlock) -> Floats:
        boxes = word_boxes[block.word_indices]
        return np.append(boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0))

    left, top, right, bottom = np.array(list(map(compute_box, blocks))).T
    is_table, middles = np.array([block.role == "table" for block in blocks]), (top + bottom) / 2

    def find_position(block: LayoutBlock) -> float:
        box = compute_box(block)
        if (is_headed := is_table & (left < box[0]) & (box[2] < right) & (box[3] < middles)).any():
            return float(is_headed.argmax())
        is_above = middles < box[1::2].mean()
        return float(is_above.sum()) if is_above[: is_above.sum()].all() else math.inf

    positioned = [*((find_position(block), block) for block in rotated), *enumerate(blocks)]
    return [block for _, block in sorted(positioned, key=lambda pair: pair[0])]
