"""Ground truth from the record of a page's text and the glyphs that Typst placed."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocr_plugins.training.synthesis.documents.composer import PageRecord, SpanRecord
from ocr_plugins.training.synthesis.documents.glyphs import Glyph
from ocr_plugins.training.synthesis.documents.ground_truth import (
    Block,
    Cell,
    Coordinates,
    Line,
    Word,
)

_MIN_LINE_PITCH_EMS = 0.6  # a smaller change of the baseline is a superscript
_MIN_LETTER_AREA_RATIO = 0.45  # to the largest glyph of its word
_MIN_BODY_HEIGHT_EMS = 0.3
_DIGIT_HEIGHT_EMS = 0.7
_EDGE_STEP_BODY_HEIGHTS = 5  # between the points of `Line.edges`, which must follow a curl


class _WordPart(NamedTuple):
    """The glyphs that a word has on one line."""

    word_index: int
    text: str
    glyphs: list[Glyph]
    baseline: float


class _PlacedLine(NamedTuple):
    span: SpanRecord
    line: Line
    word_indices: list[int]
    baseline: float


def format_index_color(word_index: int) -> str:
    """Return the fill color that identifies a word in the SVG output."""
    return f"#{word_index + 1:06x}"


def extract_blocks(
    record: PageRecord, glyphs: Mapping[str, list[Glyph]]
) -> tuple[tuple[Block, ...], set[int]]:
    """Return the blocks of a page, and the indices of the words that are in them.

    `glyphs` maps `format_index_color` of each word to its glyphs. A line that leaves its region or
    collides with an earlier line is left out, and its words must be hidden in the image.
    """
    placed = [
        _PlacedLine(
            span,
            _build_line(parts, span, record),
            [part.word_index for part in parts],
            parts[0].baseline,
        )
        for span in record.spans
        for parts in _split_lines(span, record, glyphs)
    ]
    placed = _select_visible(placed)
    blocks: list[Block] = []
    for block_index, group in groupby(placed, lambda item: item.span.block_index):
        role, items = record.roles[block_index], list(group)
        if role == "table":
            cells = tuple(
                Cell(**position._asdict(), lines=tuple(item.line for item in cell_items))
                for position, cell_items in groupby(items, lambda item: item.span.cell)
                if position
            )
            blocks.append(Block(role, tuple(item.line for item in items), cells))
        else:
            blocks += (Block(role, lines) for lines in _split_columns(items))
    return tuple(blocks), {index for item in placed for index in item.word_indices}


def _split_lines(
    span: SpanRecord, record: PageRecord, glyphs: Mapping[str, list[Glyph]]
) -> list[list[_WordPart]]:
    lines: list[list[_WordPart]] = []
    tolerance = math.inf if span.is_vertical else _MIN_LINE_PITCH_EMS * span.size
    for index in span.word_indices:
        word, runs = record.words[index], [glyphs.get(format_index_color(index), [])]
        if word.script == "Latn":  # which alone is hyphenated
            breaks = np.flatnonzero(np.abs(np.diff([g.baseline for g in runs[0]])) > tolerance) + 1
            runs = [runs[0][start:stop] for start, stop in pairwise([0, *breaks, None])]
        text = word.text
        for run in filter(None, runs):
            # Hyphenated text is set without ligatures, so a glyph is a character or the hyphen.
            part_text = text if run is runs[-1] else text[: len(run) - 1] + "-"
            text = text[len(run) - 1 :]
            part = _WordPart(index, part_text, run, _find_baseline(run))
            if not lines or abs(part.baseline - lines[-1][0].baseline) > tolerance:
                lines.append([])
            lines[-1].append(part)
    return lines


def _find_baseline(glyphs: Sequence[Glyph]) -> float:
    """Return the lowest baseline of the larger `glyphs`: Nastaliq raises letters, and marks move."""
    min_area = _MIN_LETTER_AREA_RATIO * max(glyph.outline.area for glyph in glyphs)
    return max(glyph.baseline for glyph in glyphs if glyph.outline.area >= min_area)


def _to_coordinates(points: NDArray[np.complex128], direction: complex) -> Coordinates:
    return np.asarray(points * direction, complex).view(np.float64).reshape(-1, 2)


def _build_line(parts: Sequence[_WordPart], span: SpanRecord, record: PageRecord) -> Line:
    glyphs = [glyph for part in parts for glyph in part.glyphs]
    direction = glyphs[0].direction
    x, y, left, top, right, bottom, area, mean_x, mean_y, variance_x, variance_y = np.array(
        [(glyph.x, glyph.y, *glyph.outline) for glyph in glyphs]
    ).T
    starts = np.cumsum([0, *(len(part.glyphs) for part in parts[:-1])])
    left, top = np.minimum.reduceat(x + left, starts), np.minimum.reduceat(y + top, starts)
    right, bottom = np.maximum.reduceat(x + right, starts), np.maximum.reduceat(y + bottom, starts)
    corners = np.stack([left, right, right, left], 1) + 1j * np.stack([top, top, bottom, bottom], 1)
    quads = _to_coordinates(corners.ravel(), direction).reshape(-1, 4, 2)
    words = tuple(
        Word(part.text, (source := record.words[part.word_index]).script, quad, source.is_reversed)
        for part, quad in zip(parts, quads, strict=True)
    )

    means, variances, start, end = y + mean_y, variance_y, left.min(), right.max()
    if span.is_vertical:
        means, variances, start, end = -(x + mean_x), variance_x, top.min(), bottom.max()
        direction *= 1j
    weights = area / area.sum()
    center = means @ weights
    height = math.sqrt(12 * ((variances + (means - center) ** 2) @ weights))
    height = max(height, _MIN_BODY_HEIGHT_EMS * span.size)
    if not span.is_vertical and not any(c.isalnum() for part in parts for c in part.text):
        height = _DIGIT_HEIGHT_EMS * span.size  # a dash or an ellipsis takes the band of its row
        center = parts[0].baseline - height / 2
    along = np.linspace(start, end, 2 + int((end - start) / height / _EDGE_STEP_BODY_HEIGHTS))
    edges = [
        _to_coordinates(along + 1j * (center + side * height), direction) for side in (-0.5, 0.5)
    ]
    return Line(words, np.stack(edges), span.script, span.is_vertical, span.is_light)


def _select_visible(placed: list[_PlacedLine]) -> list[_PlacedLine]:
    if not placed:
        return []
    boxes = np.array([item.line.box for item in placed])
    clips = np.array([item.span.clip for item in placed])
    is_visible = (boxes[:, :2] >= clips[:, :2]).all(1) & (boxes[:, 2:] <= clips[:, 2:]).all(1)
    points = [item.line.edges.reshape(-1, 2) for item in placed]
    lows, highs = np.array([p.min(0) for p in points]), np.array([p.max(0) for p in points])
    overlaps = ((lows[:, None] < highs) & (highs[:, None] > lows)).all(2)
    # The bounding boxes of neighboring diagonal labels overlap although the labels do not.
    quads = np.array([item.line.words[0].quad for item in placed])
    is_diagonal = np.abs(quads[:, 1] - quads[:, 0]).min(1) > 1e-3
    overlaps &= ~(is_diagonal[:, None] & is_diagonal)
    is_visible &= ~np.tril(overlaps & is_visible, -1).any(1)
    # A hyphenated word has one color, so its two lines are visible together or not at all.
    while True:
        hidden = {
            index
            for item, visible in zip(placed, is_visible, strict=True)
            if not visible
            for index in item.word_indices
        }
        is_whole = np.array([hidden.isdisjoint(item.word_indices) for item in placed])
        if (is_whole == is_visible).all():
            return [item for item, visible in zip(placed, is_visible, strict=True) if visible]
        is_visible = is_whole


def _split_columns(items: Sequence[_PlacedLine]) -> Iterator[tuple[Line, ...]]:
    """Split the lines of a block where they continue at the top of the next column."""
    lines: list[Line] = []
    for index, item in enumerate(items):
        rise = items[index - 1].baseline - item.baseline if index else 0
        if rise > _MIN_LINE_PITCH_EMS * item.span.size and not item.span.is_vertical:
            yield tuple(lines)
            lines = []
        lines.append(item.line)
    yield tuple(lines)
