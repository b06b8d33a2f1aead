"""The invisible text layer of a PDF page, positioned so that extractors return whole words."""

import cmath
import math
from collections.abc import Container, Iterator
from itertools import pairwise
from statistics import median

from ocr_plugins.formats.writer import list_recognized_blocks
from ocr_plugins.results import Page, Word
from ocr_plugins.scripts import get_language_tag
from ocr_plugins.text_direction import to_visual_order

POINTS_PER_INCH = 72
FONT = "/f-0-0"  # Tesseract's font resource name, the only one that OCRmyPDF copies
_GLYPH_ADVANCE_EMS = 0.5
_GLYPH_DESCENT_EMS = 0.2
_DIRECTIONS = (1, -1j, -1, 1j)  # for each clockwise rotation by 90 degrees, with y pointing up
_MAX_VERTICAL_OFFSET_EMS = 0.24  # pdftotext splits a line at an offset of half an em between words
_MIN_WORD_GAP_EMS = 0.15  # extractors join words that are closer


def create_text_layer(page: Page, selected: Container[Word] | None = None) -> str:
    """Return the content stream operators that place the words of `page`, or the `selected` ones."""
    rows = (
        ([word for word in words if selected is None or word in selected], line.angle)
        for _, lines in list_recognized_blocks(page)
        for line, words in lines
    )
    lines = (
        (part, angle)
        for words, angle in rows
        if words
        for part in _split_printed_lines(words, angle)
    )
    return "".join(f"BT 3 Tr\n{''.join(_create_line_operators(*line, page))}ET\n" for line in lines)


def _split_printed_lines(words: list[Word], angle: float) -> Iterator[list[Word]]:
    """Split `words` into printed lines, since a table row includes all lines of its wrapped cells."""
    rotation, start = cmath.rect(1, -math.radians(angle)), 0
    for index, (previous, word) in enumerate(pairwise(words), 1):
        left, top, right, bottom = (
            after - before for before, after in zip(previous.box, word.box, strict=True)
        )
        vertical_offset = (complex(left + right, top + bottom) / 2 * rotation).imag
        if previous.row is not None and abs(vertical_offset) > min(
            previous.box.width, max(previous.box.height, word.box.height)
        ):
            yield words[start:index]
            start = index
    yield words[start:]


def _create_line_operators(words: list[Word], angle: float, page: Page) -> Iterator[str]:
    # Extractors split skewed words into letters, so the text follows the nearest axis.
    direction = complex(_DIRECTIONS[round(angle / 90) % 4])
    boxes = [_measure_extent(word, direction, page) for word in words]
    size = median(top - bottom for _, _, bottom, top in boxes)
    median_center = median((bottom + top) / 2 for _, _, bottom, top in boxes)
    sorted_words = sorted(zip(boxes, words, strict=True), key=lambda pair: pair[0])
    yield f"{FONT} {size:.2f} Tf\n"
    for index, ((left, right, bottom, top), word) in enumerate(sorted_words):
        offset = 0 if bottom < median_center < top else (bottom + top) / 2 - median_center
        middle = median_center + min(
            max(offset, -_MAX_VERTICAL_OFFSET_EMS * size), _MAX_VERTICAL_OFFSET_EMS * size
        )
        start = complex(left, middle - (0.5 - _GLYPH_DESCENT_EMS) * size) * direction
        next_left = (
            sorted_words[index + 1][0][0] if index + 1 < len(sorted_words) else right + size / 2
        )
        right = max(min(right, next_left - _MIN_WORD_GAP_EMS * size), (left + right) / 2)
        units = to_visual_order(word.text).encode("utf-16-be")
        stretch = 100 * (right - left) / (len(units) / 2 * _GLYPH_ADVANCE_EMS * size)
        cos, sin = direction.real, direction.imag
        tag = get_language_tag(word.lang)
        yield f"{cos:g} {sin:g} {-sin:g} {cos:g} {start.real:.2f} {start.imag:.2f} Tm "
        show_text = f"{stretch:.2f} Tz <{units.hex()}> Tj"
        yield f"/Span << /Lang ({tag}) >> BDC {show_text} EMC" if tag else show_text
        space_width = min(max(next_left - right, 0.01), size)
        yield f" {100 * space_width / (_GLYPH_ADVANCE_EMS * size):.2f} Tz <0020> Tj\n"


def _measure_extent(
    word: Word, direction: complex, page: Page
) -> tuple[float, float, float, float]:
    """Return the left, right, bottom and top of `word` in points, in the frame of `direction`."""
    scale_x, scale_y = (POINTS_PER_INCH / dpi for dpi in page.dpi)
    corners = (word.box[:2], word.box[2:])
    first, second = (
        complex(x * scale_x, (page.height - y) * scale_y) / direction for x, y in corners
    )
    return (
        min(first.real, second.real),
        max(first.real, second.real),
        min(first.imag, second.imag),
        max(first.imag, second.imag),
    )
