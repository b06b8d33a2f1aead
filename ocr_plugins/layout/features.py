"""The inputs of the relation model, for training and for inference."""

from typing import NamedTuple

import cv2
import numpy as np

import ocr_plugins.layout.text_features as text
from ocr_plugins.execution.jit import jit_compile
from ocr_plugins.imaging.arrays import Floats, Ints, Pixels
from ocr_plugins.layout.graph import PhraseGraph, count_characters
from ocr_plugins.layout.measurement import (
    EM_PIXELS,
    HORIZONTAL_RULING,
    OTHER_GRAPHICS,
    VERTICAL_RULING,
)

SIDE_COUNT = 4  # right, left, bottom and top
GAP_FEATURE_COUNT = 14  # the last edge features, which describe the space between the two nodes
_TEXT = 8  # one more bit of the graphics map
_MAX_RAY_EMS = 40
_LONG_RULING_EMS = 35  # such a ruling line separates articles, not parts of one column
_MAX_DISTANCE_EMS = 100


class GraphFeatures(NamedTuple):
    """The fields are the input names of the ONNX model.

    Attributes:
        node_features: (nodes, features) float32.
        edge_features: (edges, features) float32.
        edge_sides: (edges, 2) int64; for both ends, `SIDE_COUNT` * node + the side that the edge leaves.
    """

    node_features: Floats
    edge_features: Floats
    edge_sides: Ints


def compute_features(graph: PhraseGraph) -> GraphFeatures:
    """Describe the nodes and edges of `graph`, independently of scale and language."""
    raster = _Raster(graph)
    sides = graph.edges * SIDE_COUNT + 2 * graph.is_vertical[:, None] + (0, 1)
    first, second = graph.words.em_boxes[graph.edge_words.T]
    # Vertical distances are between baselines, horizontal ones between facing sides.
    distances = np.where(graph.is_vertical, second[:, 3] - first[:, 3], second[:, 0] - first[:, 2])
    nearest = np.full(graph.node_count * SIDE_COUNT, _MAX_DISTANCE_EMS * EM_PIXELS, np.float32)
    np.minimum.at(nearest, sides.ravel(), distances.repeat(2))
    fonts = _describe_fonts(graph)
    ruling_distances = _measure_ruling_distances(graph, raster)
    nodes = [
        *fonts.T,
        *compress_distances(nearest.reshape(-1, SIDE_COUNT).T / EM_PIXELS),
        *_describe_text(graph),
        *_describe_position(graph),
        *compress_distances(ruling_distances / EM_PIXELS) - 1,
        *_describe_surroundings(graph, raster),
        graph.enclosures.regions > 0,
        np.log1p(graph.enclosures.region_counts),
    ]
    edges = [
        graph.is_vertical,
        *(fonts[graph.edges[:, 1]] - fonts[graph.edges[:, 0]]).T,
        *_describe_spacing(graph, distances, nearest[sides], nearest[sides ^ 1]),
        *_describe_alignment(graph),
        *_compare_enclosures(graph, ruling_distances),
        *_describe_gaps(graph, raster),
    ]
    return GraphFeatures(np.stack(nodes, 1, dtype="f"), np.stack(edges, 1, dtype="f"), sides)


def compress_distances(ems: Floats) -> Floats:
    """Map the signed distances `ems` linearly within a quarter of an em, and logarithmically beyond."""
    return np.asarray(np.arcsinh(4 * ems) / 2)


def _describe_fonts(graph: PhraseGraph) -> Floats:
    """Return (nodes, features) size, character width and style, relative to the page's medians."""
    words = graph.words
    sizes = words.em_boxes[:, 3] - words.em_boxes[:, 1]
    widths = np.maximum(words.boxes[:, 2] - words.boxes[:, 0], 1) / count_characters(words)
    values = np.column_stack([np.log(sizes), np.log(widths), words.styles])
    medians = np.quantile(values, 0.5, axis=0, weights=graph.word_weights, method="inverted_cdf")
    return np.asarray(np.arcsinh(graph.average_words(values - medians) * (5, 4, 5, 4, 5, 1)))


def _describe_text(graph: PhraseGraph) -> list[Floats]:
    words, (first, last) = graph.words, graph.end_words.T
    flags = words.text_features[:, text.FIRST_FLAG :]
    widths = words.boxes[:, 2] - words.boxes[:, 0]
    is_first = np.zeros(len(widths))
    is_first[first] = 1
    # The second word of "Figure 3" or "Table 1" is a number in any language.
    order = np.lexsort((words.boxes[:, 0], graph.word_nodes))
    second_digits = np.zeros(len(widths))
    second_digits[order[1:]] = is_first[order[:-1]] * (1 - is_first[order[1:]])
    second_digits *= words.text_features[:, text.DIGIT_FRACTION]
    columns = [np.ones(len(widths)), count_characters(words), widths, second_digits]
    counts, lengths, text_widths, second_digits = graph.sum_words(np.column_stack(columns)).T
    left, top, right, bottom = graph.boxes.T
    return [
        np.log(counts),
        np.log(lengths) - 2,
        second_digits,
        compress_distances((right - left) / (bottom - top)) - 1,
        compress_distances(
            (right - left - text_widths) / np.maximum(counts - 1, 1) / (bottom - top)
        ),
        np.log(np.maximum(text_widths, 1) / lengths / (bottom - top)),
        *graph.average_words(flags).T,
        *flags[first].T,
        *flags[last].T,
    ]


def _describe_position(graph: PhraseGraph) -> list[Floats]:
    boxes = graph.boxes
    low, high = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
    extent = np.maximum(high - low, 1)
    margins = np.hstack([boxes[:, :2] - low, high - boxes[:, 2:]])
    return [
        *(margins / np.tile(extent, 2)).T,
        *compress_distances(margins.T / EM_PIXELS) - 1,
        compress_distances(np.abs(margins[:, 0] - margins[:, 2]) / EM_PIXELS) - 1,
        *(np.full(len(boxes), np.log(side / EM_PIXELS) - 3) for side in extent),
    ]


def _measure_ruling_distances(graph: PhraseGraph, raster: _Raster) -> Floats:
    """Return (`SIDE_COUNT`, nodes) the pixels to the next ruling line, from each end and from the center."""
    left, top, right, bottom = graph.boxes.T
    x, y = (left + right) / 2, (top + bottom) / 2
    return np.stack(
        [
            raster.cast_rays(VERTICAL_RULING, right, y, 1, 0),
            raster.cast_rays(VERTICAL_RULING, left, y, -1, 0),
            raster.cast_rays(HORIZONTAL_RULING, x, y, 0, 1),
            raster.cast_rays(HORIZONTAL_RULING, x, y, 0, -1),
        ]
    )


def _compare_enclosures(graph: PhraseGraph, ruling_distances: Floats) -> list[Floats]:
    """Describe whether two nodes share a region or a grid, and the ruling line on each side."""
    left, top, right, bottom = graph.boxes.T
    y = (top + bottom) / 2
    positions = np.stack([right, -left, y, -y]) + ruling_distances
    is_found = (ruling_distances < _MAX_RAY_EMS * EM_PIXELS)[:, graph.edges].all(axis=2)
    offsets = np.diff(positions[:, graph.edges], axis=2)[..., 0] / EM_PIXELS * is_found
    return [
        *(
            np.equal(*labels[graph.edges.T]) & (labels[graph.edges[:, 0]] > 0)
            for labels in (graph.enclosures.regions, graph.enclosures.grids)
        ),
        *np.exp(-4 * offsets**2) * is_found,
        *np.tanh(offsets),
    ]


def _describe_surroundings(graph: PhraseGraph, raster: _Raster) -> list[Floats]:
    (left, top, right, bottom), em, features = graph.boxes.T, EM_PIXELS, []
    for reach in (1.5 * em, 6 * em):
        for box in (
            (right, top - reach / 4, right + reach, bottom + reach / 4),
            (left - reach, top - reach / 4, left, bottom + reach / 4),
            (left, bottom, right, bottom + reach),
            (left, top - reach, right, top),
        ):
            area = np.maximum((box[2] - box[0]) * (box[3] - box[1]), 1)
            features.append(2 * np.sqrt(raster.count_pixels(OTHER_GRAPHICS, *box) / area))
    return features


def _describe_spacing(
    graph: PhraseGraph, distances: Floats, nearest: Floats, opposite: Floats
) -> list[Floats]:
    """Compare `distances` with the (edges, 2) least ones on the same and on the `opposite` sides."""
    sizes = (graph.boxes[:, 3] - graph.boxes[:, 1])[graph.edges].mean(axis=1)
    pitches = nearest[graph.is_vertical, 0]
    median_pitch = np.median(pitches) if len(pitches) else EM_PIXELS
    return [
        compress_distances(distances / sizes),
        compress_distances(distances / EM_PIXELS),
        compress_distances((distances - median_pitch) / EM_PIXELS) * graph.is_vertical,
        *compress_distances((distances - nearest.T) / sizes),
        *compress_distances((distances - opposite.T) / sizes),
    ]


def _describe_alignment(graph: PhraseGraph) -> list[Floats]:
    first, second = graph.boxes[graph.edges.T]
    first_word, second_word = graph.words.em_boxes[graph.edge_words.T]
    sizes = (first[:, 3] - first[:, 1] + second[:, 3] - second[:, 1]) / 2
    left, _, right, bottom = (second - first).T
    _, word_top, _, word_bottom = (second_word - first_word).T
    offsets = compress_distances(
        np.stack([left, right, (left + right) / 2, bottom, word_top, word_bottom]) / sizes
    )
    overlaps = np.minimum(first[:, 2], second[:, 2]) - np.maximum(first[:, 0], second[:, 0])
    return [*offsets, *np.abs(offsets), compress_distances(overlaps / sizes)]


def _describe_gaps(graph: PhraseGraph, raster: _Raster) -> list[Floats]:
    """Describe the graphics between two nodes, and how far the whitespace between them extends."""
    vertical, em = graph.is_vertical, EM_PIXELS
    first, second = graph.words.boxes[graph.edge_words.T]
    # The rectangle between the two words.
    inner = np.maximum(first[:, :2], second[:, :2]), np.minimum(first[:, 2:], second[:, 2:])
    (left, top), (right, bottom) = np.minimum(*inner).T - 1, np.maximum(*inner).T + 1
    x, y, width, height = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
    features = [
        2
        * np.sqrt(raster.count_pixels(OTHER_GRAPHICS, left, top, right, bottom) / (width * height))
    ]
    for low, high in ((0, 0), (2 * em, 0), (0, 2 * em), (6 * em, 6 * em)):
        across = raster.count_pixels(
            HORIZONTAL_RULING, left - 2 * low, top, right + 2 * high, bottom
        )
        down = raster.count_pixels(VERTICAL_RULING, left, top - low, right, bottom + high)
        thickness = np.where(
            vertical, across / (width + 2 * (low + high)), down / (height + low + high)
        )
        features.append(np.minimum(thickness, 1.5))
    underline = raster.count_pixels(HORIZONTAL_RULING, left, y, right, bottom + em) / width
    features.append(np.minimum(underline, 1.5) * ~vertical)
    inset = np.minimum(np.where(vertical, height, width) / 2, 0.5 * em)
    for start_x, start_y in ((x, y), (left + inset, top + inset), (right - inset, bottom - inset)):
        origin = np.where(vertical, x, start_x), np.where(vertical, start_y, y)
        for sign in (-1, 1):
            lengths = raster.cast_rays(_TEXT, *origin, sign * vertical, sign * ~vertical)
            features.append(compress_distances(lengths / EM_PIXELS) - 1)
    for start, stop in ((x - _LONG_RULING_EMS * em, x), (x, x + _LONG_RULING_EMS * em)):
        count = raster.count_pixels(HORIZONTAL_RULING, start, top - em, stop, bottom + em)
        features.append(np.minimum(count / (stop - start), 2) * vertical)
    return features


class _Raster:
    """The graphics map of a page, with the bit `_TEXT` set in its phrases."""

    def __init__(self, graph: PhraseGraph) -> None:
        graphics = graph.words.graphics
        self._integrals = {
            bit: cv2.integral(graphics & bit)
            for bit in (HORIZONTAL_RULING, VERTICAL_RULING, OTHER_GRAPHICS)
        }
        order = np.lexsort((graph.words.boxes[:, 0], graph.word_nodes))
        boxes = np.maximum(np.rint(graph.words.boxes[order]), 0).astype(np.int64)
        continues = np.flatnonzero(np.diff(graph.word_nodes[order]) == 0)
        boxes[continues, 2] = boxes[continues + 1, 0]
        self._bits = graphics.copy()
        _paint_text(self._bits, boxes)

    def count_pixels(
        self, bit: int, left: Floats, top: Floats, right: Floats, bottom: Floats
    ) -> Floats:
        """Return the number of pixels with `bit` in each rectangle."""
        return (
            _sum_rectangles(
                self._integrals[bit], np.stack([left, top, right, bottom], 1, dtype="f")
            )
            / bit
        )

    def cast_rays(
        self, bit: int, x: Floats, y: Floats, step_x: Ints | int, step_y: Ints | int
    ) -> Floats:
        """Return the distance in pixels from each point to the next pixel with `bit`."""
        rays = np.stack(np.broadcast_arrays(x, y, step_x, step_y), 1).astype(np.int64)
        return _measure_rays(self._bits, bit, rays)


@jit_compile
def _paint_text(bits: Pixels, boxes: Ints) -> None:
    for index in range(len(boxes)):
        left, top, right, bottom = boxes[index]
        for row in range(top, min(bottom, bits.shape[0])):
            for column in range(left, min(right, bits.shape[1])):
                bits[row, column] |= _TEXT


@jit_compile
def _sum_rectangles(integral: Ints, boxes: Floats) -> Floats:
    sums = np.empty(len(boxes))
    rows, columns = integral.shape
    for index in range(len(boxes)):
        left = min(max(round(boxes[index, 0]), 0), columns - 1)
        top = min(max(round(boxes[index, 1]), 0), rows - 1)
        right = min(max(round(boxes[index, 2]), left), columns - 1)
        bottom = min(max(round(boxes[index, 3]), top), rows - 1)
        sums[index] = integral[bottom, right] - integral[top, right]
        sums[index] -= integral[bottom, left] - integral[top, left]
    return sums


@jit_compile
def _measure_rays(bits: Pixels, bit: int, rays: Ints) -> Floats:
    """`rays` is (count, 4) x, y and their steps. A ray that leaves the map has the maximum length."""
    lengths = np.full(len(rays), 1.0 * _MAX_RAY_EMS * EM_PIXELS)
    for index in range(len(rays)):
        x, y, step_x, step_y = rays[index]
        for length in range(_MAX_RAY_EMS * EM_PIXELS):
            row, column = y + length * step_y, x + length * step_x
            if not (0 <= row < bits.shape[0] and 0 <= column < bits.shape[1]):
                break
            if bits[row, column] & bit:
                lengths[index] = length
                break
    return lengths
