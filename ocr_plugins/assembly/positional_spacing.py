"""Padding lines with spaces to their page positions, for `preserve_interword_spaces`."""

import math
from dataclasses import replace

import numpy as np

from ocr_plugins.results import Line, Page, Word
from ocr_plugins.scripts import get_script

_CHARACTER_WIDTH_QUANTILE = 0.25  # of the words' mean letter widths
_MAX_SINGLE_SPACE_CHARACTERS = 2  # a narrower gap is always one space


def pad_to_positions(page: Page) -> Page:
    """Return `page` with each line's text padded so that the words align as printed."""
    words = [word for word in page.words if word.text]
    if not words:
        return page
    is_right_to_left = sum(get_script(word.script).right_to_left for word in words) > len(words) / 2
    angle = math.radians(page.angle) + math.pi * is_right_to_left
    cos, sin = math.cos(angle), math.sin(angle)

    def measure_extent(word: Word) -> tuple[float, float]:
        left, top, right, bottom = word.box
        middle = ((left + right) * cos + (top + bottom) * sin) / 2
        half = (word.box.width if abs(cos) > abs(sin) else word.box.height) / 2
        return middle - half, middle + half

    starts, ends = np.array(list(map(measure_extent, words))).T
    margin = starts.min()
    character_width = np.quantile(
        (ends - starts) / [len(word.text) for word in words], _CHARACTER_WIDTH_QUANTILE
    )

    def pad_line(line: Line) -> Line:
        text, rest, previous_end = "", line.text, margin
        for word in (word for word in line.words if word.text):
            space, _, rest = rest.partition(word.text)
            start, end = measure_extent(word)
            text += space
            if start - previous_end > _MAX_SINGLE_SPACE_CHARACTERS * character_width:
                text = text.ljust(round((start - margin) / character_width))
            text, previous_end = text + word.text, end
        return replace(line, text=text)

    blocks = (replace(block, lines=tuple(map(pad_line, block.lines))) for block in page.blocks)
    return replace(page, blocks=tuple(blocks))
