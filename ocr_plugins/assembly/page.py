"""Building a `Page` of blocks, lines and words from the recognized strips."""

import logging
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from bidi import get_display

from ocr_plugins.assembly.positional_spacing import pad_to_positions
from ocr_plugins.assembly.word_boxes import LocatedWord, locate_words, measure_line
from ocr_plugins.imaging.line_metrics import MIN_DROP_CAP_HEIGHT_RATIO
from ocr_plugins.imaging.word_spacing import MIN_RUN_SPACE_COLUMNS
from ocr_plugins.intermediates import Hypothesis, LayoutBlock, LayoutCell
from ocr_plugins.options import Options
from ocr_plugins.results import Block, Box, Line, Page
from ocr_plugins.scripts import DIGITS, HAN_SCRIPTS, get_script
from ocr_plugins.stages import PageImage, RoutedLine
from ocr_plugins.tesseract.character_filter import CharacterFilter

log = logging.getLogger(__name__)
HypothesesByLine = Mapping[RoutedLine, Sequence[Hypothesis]]
_FULL_WIDTH_SCRIPTS = {*HAN_SCRIPTS}  # their characters have wide gaps without spaces
_ATTACHED_PUNCTUATION = frozenset("()[]{}.,:;")
_LEFT_TO_RIGHT, _RIGHT_TO_LEFT, _ISOLATE, _END_ISOLATE = "\u200e\u200f\u2066\u2069"


def collect_words(
    hypotheses: HypothesesByLine, image: PageImage, options: Options
) -> list[LocatedWord]:
    """Return the words of `hypotheses` with the characters that `options` allows.

    Those of one hypothesis are consecutive and in logical order.
    """
    words = [
        word
        for line in hypotheses.values()
        for hypothesis in line
        for word in locate_words(hypothesis, image)
    ]
    return list(_filter_characters(words, CharacterFilter(options.variables)))


def build_page(
    blocks: Sequence[LayoutBlock],
    words: Sequence[LocatedWord],
    image: PageImage,
    angle: float,
    options: Options,
) -> Page:
    """Return the page in the input's coordinates.

    `blocks` hold indices of `words`, the result of `collect_words`. `angle` is the page's text
    angle in degrees.
    """
    page_blocks = []
    for block in blocks:
        lines = tuple(
            _build_line(_order_row_words(cells, row, words, block.is_right_to_left), image)
            for row, cells in enumerate(block.rows)
        )
        box = Box.union(line.box for line in lines)
        page_blocks.append(
            Block(box, lines, role=block.role, header_row_count=block.header_row_count)
        )
    page = Page(image.number, *image.input_size, image.dpi, angle, tuple(page_blocks))
    if confidences := [word.confidence for word in page.words if word.text]:
        page = replace(page, estimated_accuracy=round(sum(confidences) / len(confidences), 1))
    log.debug("page %d: %d blocks, %d words", page.number, len(page.blocks), len(page.words))
    return pad_to_positions(page) if options.keeps_positions else page


def compute_logical_order(scripts: Sequence[str], right_to_left: bool) -> list[int]:
    """Return the reading order, as indices, of runs whose `scripts` are given left to right."""

    if len(scripts) == 1:
        return [0]

    def create_placeholder(index: int, script: str) -> str:
        """Return text with the run's direction. Digits are neutral and follow their neighbors."""
        mark = _RIGHT_TO_LEFT if get_script(script).right_to_left else _LEFT_TO_RIGHT
        return (mark * (script != DIGITS)).join(["", f"{_ISOLATE}{index}{_END_ISOLATE}", ""])

    # With one embedding level, bidirectional reordering is its own inverse.
    visual = " ".join(create_placeholder(index, script) for index, script in enumerate(scripts))
    logical = get_display(visual, base_dir="R" if right_to_left else "L")
    return [int(index) for index in re.findall(r"\d+", str(logical))]


def _order_row_words(
    cells: Sequence[LayoutCell], row: int, words: Sequence[LocatedWord], right_to_left: bool
) -> Iterator[LocatedWord]:
    """Yield the words of the `cells` of one `row` in logical order, with their table positions."""
    for cell in cells:
        for line in cell.lines:
            for located in _order_line_words(line, words, right_to_left):
                if cell.column is None:
                    yield located
                else:
                    word = replace(
                        located.word,
                        row=row,
                        column=cell.column,
                        row_span=cell.row_span,
                        column_span=cell.column_span,
                    )
                    yield replace(located, word=word)


def _order_line_words(
    indices: Sequence[int], words: Sequence[LocatedWord], right_to_left: bool
) -> Iterator[LocatedWord]:
    """Yield the `words` at `indices`, which run from left to right, in logical order."""
    runs = [
        [words[index] for index in sorted(run)]
        for _, run in groupby(indices, key=lambda index: words[index].segment)
    ]
    scripts = [run[0].segment.run.script for run in runs]
    order = compute_logical_order(scripts, right_to_left)
    for position, index in enumerate(order):
        neighbor_scripts = (scripts[other] for other in order[max(position - 1, 0) : position + 2])
        if (
            right_to_left
            and scripts[index] == DIGITS
            and any(get_script(script).right_to_left for script in neighbor_scripts)
        ):
            yield from map(_reverse_number_punctuation, runs[index][::-1])
        else:
            yield from runs[index]


def _filter_characters(
    words: Sequence[LocatedWord], allowed: CharacterFilter
) -> Iterator[LocatedWord]:
    """Yield `words` with only `allowed` characters, omitting each word that loses all of its text."""
    for located in words:
        text = allowed.remove_disallowed(located.word.text)
        if text == located.word.text:
            yield located
        elif text:
            yield replace(located, word=replace(located.word, text=text))


def _reverse_number_punctuation(number: LocatedWord) -> LocatedWord:
    """Move the punctuation around `number` to the other side, since its pack read left to right."""
    text = number.word.text
    if text[:1] in _ATTACHED_PUNCTUATION or text[-1:] in _ATTACHED_PUNCTUATION:
        text = get_display(text, base_dir="R")
    return replace(number, word=replace(number.word, text=text))


def _build_line(row: Iterable[LocatedWord], image: PageImage) -> Line:
    located = list(row)
    recognized = [item for item in located if item.word.text]
    spaces = ["", *(" " * _needs_space(before, after) for before, after in pairwise(recognized))]
    text = "".join(space + item.word.text for space, item in zip(spaces, recognized, strict=False))
    words = tuple(item.word for item in located)
    widest = max(located, key=lambda item: item.segment.run.width).segment
    box, angle = Box.union(word.box for word in words), widest.line.strip.track.angle
    return Line(text, box, round(math.degrees(angle), 2), words, *measure_line(widest, image))


def _is_drop_cap(initial: LocatedWord, following: LocatedWord) -> bool:
    """Return whether `initial` is an enlarged first letter of the word that `following` completes."""
    letter, suffix = initial.word.text, following.word.text
    initial_height, text_height = (
        word.segment.line.strip.track.height for word in (initial, following)
    )
    # A title-case word has its own first letter, as in the heading "B Results".
    is_title_case = suffix[:1].isupper() and suffix[1:2].islower()
    first, second = initial.word.box, following.word.box
    gap = max(
        second.left - first.right,
        first.left - second.right,
        second.top - first.bottom,
        first.top - second.bottom,
    )
    return (
        len(letter) == 1
        and gap < max(first.width, first.height)
        and letter.isalpha()
        and not (suffix[0].isnumeric() or is_title_case)
        and initial_height >= MIN_DROP_CAP_HEIGHT_RATIO * text_height
    )


def _needs_space(before: LocatedWord, word: LocatedWord) -> bool:
    strip, next_strip = before.segment.line.strip, word.segment.line.strip
    if before.word.column != word.word.column:
        return True
    if strip is not next_strip:
        return not _is_drop_cap(before, word)
    scripts = {before.segment.run.script, word.segment.run.script}
    sides = before.word.text[-1], word.word.text[0]
    if scripts & _FULL_WIDTH_SCRIPTS and not _ATTACHED_PUNCTUATION.isdisjoint(sides):
        return False  # full-width punctuation includes its spacing
    if scripts <= _FULL_WIDTH_SCRIPTS:
        return "".join(sides).isascii()
    gap = max(word.left - before.right, before.left - word.right)
    return before.segment is word.segment or gap >= MIN_RUN_SPACE_COLUMNS * (
        2 if scripts & _FULL_WIDTH_SCRIPTS else 1
    )
