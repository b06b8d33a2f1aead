"""The sparse neighbor graph of a page: nodes are phrases, and edges join those that face each other."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

import ocr_plugins.layout.text_features as text
from ocr_plugins.execution.jit import jit_compile
from ocr_plugins.imaging.arrays import Floats, Ints, Mask, Pixels
from ocr_plugins.layout.enclosures import Enclosures, find_enclosures
from ocr_plugins.layout.measurement import EM_PIXELS, VERTICAL_RULING, MeasuredWords

# Words form a phrase across a gap that is too narrow for a gutter. The model judges all other gaps.
_MAX_SPACE_EMS, _MAX_SPACE_CHARACTER_WIDTHS = 0.48, 1.05
_MAX_SPACE_FONT_SIZE = 1.3 * EM_PIXELS  # gutters do not widen for headings
_MIN_OVERLAP_FRACTION, _MAX_SIZE_RATIO = 0.65, 1.8
_BINS_PER_PIXEL = 2
_DIAGONAL_ASPECT_RATIO = 3  # a horizontal distance counts this many times less than a vertical one
_MAX_DIAGONAL_CANDIDATES = 100  # for each phrase
_MEAN_CHARACTER_WIDTH_EMS = 0.5


@dataclass(frozen=True, eq=False)
class PhraseGraph:
    """The graph of `words`. It has at most seven edges for each word.

    Attributes:
        words: The page.
        word_nodes: (words,) the node that each word belongs to.
        end_words: (nodes, 2) the leftmost and the rightmost word of each node.
        edge_words: (edges, 2) the nearest words of two nodes; the left or upper one is first.
        is_vertical: (edges,) whether the nodes are above each other rather than side by side.
    """

    words: MeasuredWords
    word_nodes: Ints
    end_words: Ints
    edge_words: Ints
    is_vertical: Mask

    @property
    def node_count(self) -> int:
        """The number of phrases."""
        return len(self.end_words)

    @cached_property
    def edges(self) -> Ints:
        """(edges, 2) node indices; the left or upper one is first."""
        return np.asarray(self.word_nodes[self.edge_words])

    @cached_property
    def word_weights(self) -> Floats:
        """(words,) character counts, discounted for symbols, whose boxes say little about the font."""
        is_symbol = self.words.text_features[:, text.IS_SYMBOL]
        return np.asarray(count_characters(self.words) * (1.01 - is_symbol))

    @cached_property
    def boxes(self) -> Floats:
        """(nodes, 4) left, mean top, right and mean bottom of the words' em boxes."""
        boxes = self.average_words(self.words.em_boxes)
        boxes[:, ::2] = self.words.boxes[self.end_words, [0, 2]]
        return boxes

    @cached_property
    def enclosures(self) -> Enclosures:
        """The ruled regions around the centers of the nodes."""
        return find_enclosures(self.words.graphics, (self.boxes[:, :2] + self.boxes[:, 2:]) / 2)

    def sum_words(self, values: Floats) -> Floats:
        """Sum (words, features) `values` to (nodes, features)."""
        sums = [np.bincount(self.word_nodes, column, self.node_count) for column in values.T]
        return np.column_stack(sums)

    def average_words(self, values: Floats) -> Floats:
        """Average (words, features) `values` to (nodes, features), by `word_weights`."""
        weights = self.word_weights[:, None]
        return np.asarray(self.sum_words(values * weights) / self.sum_words(weights))


def build_graph(words: MeasuredWords) -> PhraseGraph:
    """Group `words` into phrases and connect each phrase to those that are visible from it."""
    boxes = words.em_boxes
    beside = find_visible_pairs(boxes, vertical=False)
    spaces = beside[_is_word_space(words, beside)]
    word_nodes, end_words, spaces = _chain_words(spaces, np.argsort(boxes[:, 0] + boxes[:, 2]))
    closed = boxes.copy()  # nothing is visible through a space
    closed[spaces[:, 0], 2] = np.maximum(boxes[spaces[:, 1], 0], boxes[spaces[:, 0], 2])
    above = find_visible_pairs(closed, vertical=True)
    # These connect a table whose cells are empty but for its first row and column.
    diagonal = _find_nearest_below(closed, end_words[:, 0], np.argsort(closed[:, 1], kind="stable"))

    pairs = np.concatenate([beside, above, diagonal])
    is_vertical = np.arange(len(pairs)) >= len(beside)
    first, second = closed[pairs[:, 0]], closed[pairs[:, 1]]
    gaps = np.maximum(first[:, :2], second[:, :2]) - np.minimum(first[:, 2:], second[:, 2:])
    # Two nodes keep one edge: that along which they are best separated, between the nearest words.
    is_oblique = is_vertical == (gaps[:, 0] > gaps[:, 1])
    is_diagonal = np.arange(len(pairs)) >= len(beside) + len(above)
    low, high = np.sort(word_nodes[pairs], axis=1).T
    order = np.lexsort((gaps.sum(axis=1), is_oblique, is_diagonal))
    order = order[(low != high)[order]]
    kept = order[np.unique((low * len(boxes) + high)[order], return_index=True)[1]]
    return PhraseGraph(words, word_nodes, end_words, pairs[kept], is_vertical[kept])


def count_characters(words: MeasuredWords) -> Floats:
    """Return (words,) text lengths, estimated from the box for a word without text."""
    left, top, right, bottom = words.em_boxes.T
    estimates = np.maximum((right - left) / (bottom - top) / _MEAN_CHARACTER_WIDTH_EMS, 1)
    lengths = words.text_features[:, text.LENGTH]
    return np.where(lengths > 0, lengths, estimates)


def find_visible_pairs(boxes: Floats, vertical: bool) -> Ints:
    """Return (pairs, 2) indices of `boxes` that an unobstructed horizontal or `vertical` segment joins.

    `boxes` is (count, 4) left, top, right and bottom. The left or upper box of a pair is first.
    """
    along, across = (boxes[:, 1::2], boxes[:, ::2]) if vertical else (boxes[:, ::2], boxes[:, 1::2])
    bins = ((across - across.min()) * _BINS_PER_PIXEL).astype(np.int64)
    return _sweep_intervals(bins, np.argsort(along.sum(axis=1), kind="stable"))


def _is_word_space(words: MeasuredWords, pairs: Ints) -> Mask:
    first, second = words.em_boxes[pairs[:, 0]], words.em_boxes[pairs[:, 1]]
    sizes = (words.em_boxes[:, 3] - words.em_boxes[:, 1])[pairs]
    widths = (words.boxes[:, 2] - words.boxes[:, 0])[pairs]
    character_widths = widths.sum(axis=1) / count_characters(words)[pairs].sum(axis=1)
    gaps = second[:, 0] - first[:, 2]
    overlaps = np.minimum(first[:, 3], second[:, 3]) - np.maximum(first[:, 1], second[:, 1])
    return np.asarray(
        (gaps < _MAX_SPACE_EMS * np.minimum(sizes.mean(axis=1), _MAX_SPACE_FONT_SIZE))
        & (gaps < _MAX_SPACE_CHARACTER_WIDTHS * character_widths)
        & (overlaps > _MIN_OVERLAP_FRACTION * sizes.min(axis=1))
        & (sizes.max(axis=1) < _MAX_SIZE_RATIO * sizes.min(axis=1))
        & ~_crosses_ruling(words.graphics, first, second)
    )


@jit_compile
def _crosses_ruling(graphics: Pixels, first: Floats, second: Floats) -> Mask:
    crosses = np.zeros(len(first), np.bool_)
    for index in range(len(first)):
        row = min(max(int((first[index, 1] + first[index, 3]) / 2), 0), len(graphics) - 1)
        for value in graphics[row, max(int(first[index, 2]), 0) : max(int(second[index, 0]), 0)]:
            crosses[index] |= value & VERTICAL_RULING > 0
    return crosses


@jit_compile
def _sweep_intervals(intervals: Ints, order: Ints) -> Ints:
    """Visit closed `intervals` in `order`, and pair each with the latest ones that cover its bins."""
    latest = np.full(intervals.max() + 1, -1)
    last_partner = np.full(len(order), -1)
    pairs, count = np.empty((3 * len(order), 2), np.int64), 0  # the graph is planar
    for index in order:
        for position in range(intervals[index, 0], intervals[index, 1] + 1):
            other, latest[position] = latest[position], index
            if other >= 0 and last_partner[other] != index:
                last_partner[other] = index
                pairs[count, 0], pairs[count, 1] = other, index
                count += 1
    return pairs[:count]


@jit_compile
def _find_nearest_below(boxes: Floats, indices: Ints, by_top: Ints) -> Ints:
    """Pair each of `indices` with the nearest of `boxes` that starts below its middle, via `by_top`."""
    starts = np.searchsorted(boxes[:, 1][by_top], (boxes[:, 1] + boxes[:, 3])[indices] / 2, "right")
    pairs, count = np.empty((len(indices), 2), np.int64), 0
    for position in range(len(indices)):
        left, _, right, bottom = boxes[indices[position]]
        nearest, min_distance = -1, np.inf
        for other in by_top[starts[position] : starts[position] + _MAX_DIAGONAL_CANDIDATES]:
            offset = max(boxes[other, 0] - right, left - boxes[other, 2], 0)
            distance = offset / _DIAGONAL_ASPECT_RATIO + boxes[other, 1] - bottom
            if distance < min_distance:
                nearest, min_distance = other, distance
        if nearest >= 0:
            pairs[count, 0], pairs[count, 1] = indices[position], nearest
            count += 1
    return pairs[:count]


@jit_compile
def _chain_words(spaces: Ints, order: Ints) -> tuple[Ints, Ints, Ints]:
    """Return `word_nodes`, `end_words` and the `spaces` used, for words in left-to-right `order`."""
    previous, following = np.full(len(order), -1), np.full(len(order), -1)
    is_used = np.zeros(len(spaces), np.bool_)
    for index in range(len(spaces)):
        left, right = spaces[index]
        if following[left] < 0 and previous[right] < 0:
            following[left], previous[right], is_used[index] = right, left, True
    word_nodes, end_words = np.empty(len(order), np.int64), np.empty((len(order), 2), np.int64)
    count = 0
    for first in order:
        if previous[first] < 0:
            end_words[count, 0] = word = first
            while word >= 0:
                word_nodes[word], end_words[count, 1] = count, word
                word = following[word]
            count += 1
    return word_nodes, end_words[:count], spaces[is_used]
