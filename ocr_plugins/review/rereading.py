"""Merging a new recognition of a page into the lines that nobody has accepted or corrected."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from ocr_plugins.formats.json import replace_words
from ocr_plugins.results import Line, Page, Word

_MIN_OVERLAP_FRACTION = 0.3  # of the smaller of two word boxes


def is_proofread(line: Line) -> bool:
    """Return whether `line` has been accepted or corrected."""
    return line.accepted or any(word.source == "correction" for word in line.words)


def needs_rereading(line: Line, scripts: Container[str]) -> bool:
    """Return whether new packs for `scripts` may change `line`."""
    return not is_proofread(line) and any(_is_replaceable(word, scripts) for word in line.words)


def merge_rereading(page: Page, new_page: Page, scripts: Container[str]) -> Page:
    """Return `page` with its recognized words in `scripts` replaced by those of `new_page`.

    Blocks, lines and cells are kept, so deleted lines stay deleted.
    """
    # A segment is a maximal sequence of words, in one cell, that are all or none replaceable.
    segments = [list(_split_segments(line, scripts)) for line in page.lines]
    keys = [
        (line_index, segment_index)
        for line_index, line_segments in enumerate(segments)
        for segment_index, segment in enumerate(line_segments)
        for _ in segment
    ]
    new_words: dict[tuple[int, int], list[Word]] = defaultdict(list)
    old_words = page.words
    for line in new_page.lines:
        matches = [
            None if index is None else keys[index] for index in _match_words(line.words, old_words)
        ]
        for index, word in enumerate(line.words):
            # A word that the old pack missed belongs to the segment that surrounds it.
            previous = next(filter(None, reversed(matches[: index + 1])), None)
            if previous and previous == next(filter(None, matches[index:]), None):
                new_words[previous].append(word)

    def merge_line(line_index: int, line: Line) -> Line:
        if not needs_rereading(line, scripts):
            return line
        words = []
        for segment_index, segment in enumerate(segments[line_index]):
            replacements = new_words[line_index, segment_index]
            first = segment[0]
            if (
                _is_replaceable(first, scripts)
                and replacements
                and all(w.text for w in replacements)
            ):
                words += [_copy_cell_position(first, word) for word in replacements]
            else:
                words += segment
        return replace_words(line, words)

    lines = (merge_line(*pair) for pair in enumerate(page.lines))
    blocks = [
        replace(block, lines=tuple(next(lines) for _ in block.lines)) for block in page.blocks
    ]
    return replace(page, blocks=tuple(blocks))


def _is_replaceable(word: Word, scripts: Container[str]) -> bool:
    return word.source == "ocr" and word.script in scripts


def _split_segments(line: Line, scripts: Container[str]) -> Iterator[list[Word]]:
    for _, words in groupby(line.words, lambda word: (word.column, _is_replaceable(word, scripts))):
        yield list(words)


def _match_words(words: Sequence[Word], old_words: Sequence[Word]) -> list[int | None]:
    """Return for each of `words` the index of the old word that it overlaps most, if any."""
    if not words or not old_words:
        return [None] * len(words)
    boxes = np.array([word.box for word in words])[:, None]
    old_boxes = np.array([word.box for word in old_words])[None]
    sides = np.minimum(boxes, old_boxes)[..., 2:] - np.maximum(boxes, old_boxes)[..., :2]
    overlaps = sides.clip(0).prod(axis=-1)
    areas, old_areas = ((b[..., 2:] - b[..., :2]).prod(axis=-1) for b in (boxes, old_boxes))
    overlaps[overlaps < _MIN_OVERLAP_FRACTION * np.minimum(areas, old_areas)] = 0
    return [int(row.argmax()) if row.any() else None for row in overlaps]


def _copy_cell_position(source: Word, word: Word) -> Word:
    return replace(
        word,
        row=source.row,
        column=source.column,
        row_span=source.row_span,
        column_span=source.column_span,
    )
