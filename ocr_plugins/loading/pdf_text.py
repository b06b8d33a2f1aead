"""Extracting the visible words of a PDF page with pdfium."""

import cmath
import ctypes
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import NamedTuple

import cv2
import pypdfium2
from pypdfium2 import raw

from ocr_plugins.imaging.arrays import Pixels
from ocr_plugins.layer_content import LayerLine, LayerWord, TextLayer

_MAX_CHARACTER_COUNT = 200_000  # a page with more is recognized, which bounds the time
_MIN_VISIBLE_CONTRAST = 8  # intensity levels by which a glyph changes the rendering
_MAX_SIMPLE_PATH_SEGMENTS = 8  # a longer path may be a glyph outline
_MAX_FORM_DEPTH = 64  # of nested Form XObjects
_MAX_BASELINE_SHIFT_EMS = 0.6  # within a line, for superscripts and subscripts
_MAX_LINE_GAP_EMS = 1.5
_MAX_WORD_GAP_EMS = 0.4  # pdfium reports narrower spaces itself
_MAX_DIRECTION_DIFFERENCE = 0.02  # radians
_MIN_SCRIPT_SHIFT_EMS = 0.1  # of a smaller digit, which is a superscript or a subscript
_MAX_SCRIPT_SIZE_RATIO = 0.85
_SUPERSCRIPTS = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_LINE_END_HYPHENS = "\x02\xad\ufffe"  # how pdfium reports a printed hyphen at a line's end
_TRANSFORM_PROBE_UNITS = 1000
_TRANSFORM_SUBPIXELS = 256  # pdfium rounds device coordinates to integers


class _Style(NamedTuple):
    font_id: int
    direction: complex  # of the baseline, on the rendered page
    size: float  # pixels for each em


class _Glyph(NamedTuple):
    text: str
    style: _Style
    box: tuple[float, float, float, float]  # in the frame of `style.direction`
    baseline: float
    follows_space: bool


def extract_text_layer(
    page: pypdfium2.PdfPage, pixels: Pixels, render: Callable[[], Pixels], has_annotations: bool
) -> TextLayer | None:
    """Return the text that is visible in `pixels`, or `None` if there is none.

    Text that is invisible, covered or redacted leaves the rendering unchanged when it is hidden,
    and is omitted. This hides the text of `page`, which must not be used afterwards.

    Args:
        page: The PDF page.
        pixels: Its uint8 RGB rendering.
        render: Renders `page` again in the same way.
        has_annotations: Whether it has visible annotations or form fields.
    """
    with closing(page.get_textpage()) as text_page:
        if not 0 < text_page.count_chars() <= _MAX_CHARACTER_COUNT:
            return None
        glyphs = list(_extract_glyphs(text_page, _create_transform(page, pixels)))
    if not glyphs:
        return None
    background = render()
    lines = _group_lines(_select_visible(glyphs, cv2.absdiff(pixels, background)))
    return TextLayer(lines, background, has_annotations or _has_graphics(page)) if lines else None


def _create_transform(page: pypdfium2.PdfPage, pixels: Pixels) -> Callable[[float, float], complex]:
    """Return the mapping from PDF user space to x + iy in `pixels`."""
    height, width = (side * _TRANSFORM_SUBPIXELS for side in pixels.shape[:2])
    converter = pypdfium2.PdfPosConv(page, (0, 0, width, height, 0))
    origin, right, up = (
        complex(*converter.to_bitmap(*point)) / _TRANSFORM_SUBPIXELS
        for point in ((0, 0), (_TRANSFORM_PROBE_UNITS, 0), (0, _TRANSFORM_PROBE_UNITS))
    )
    x_step, y_step = ((point - origin) / _TRANSFORM_PROBE_UNITS for point in (right, up))
    return lambda x, y: origin + x * x_step + y * y_step


def _extract_glyphs(
    text_page: pypdfium2.PdfTextPage, transform: Callable[[float, float], complex]
) -> Iterator[_Glyph]:
    """Yield the painted characters in pdfium's order, and make their text objects invisible."""
    handle, styles, follows_space = text_page.raw, dict[bytes, _Style | None](), False
    left, right, bottom, top, x, y = (ctypes.c_double() for _ in range(6))
    for index in range(text_page.count_chars()):
        text = chr(min(raw.FPDFText_GetUnicode(handle, index), 0x10FFFF))
        if text.isspace() or not (text_object := raw.FPDFText_GetTextObject(handle, index)):
            follows_space = True
            continue
        if (key := bytes(text_object)) not in styles:
            styles[key] = _hide_text_object(handle, index, transform)
        if not (style := styles[key]):
            continue
        raw.FPDFText_GetCharBox(handle, index, left, right, bottom, top)
        raw.FPDFText_GetCharOrigin(handle, index, x, y)
        corners = [
            transform(corner_x.value, corner_y.value) / style.direction
            for corner_x in (left, right)
            for corner_y in (top, bottom)
        ]
        xs, ys = [point.real for point in corners], [point.imag for point in corners]
        baseline = (transform(x.value, y.value) / style.direction).imag
        text = "-" if text in _LINE_END_HYPHENS else text
        yield _Glyph(text, style, (min(xs), min(ys), max(xs), max(ys)), baseline, follows_space)
        follows_space = False


def _hide_text_object(
    handle: object, index: int, transform: Callable[[float, float], complex]
) -> _Style | None:
    """Hide the text object of character `index`, and return its style if it was painted."""
    text_object, matrix = raw.FPDFText_GetTextObject(handle, index), raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(handle, index, matrix)
    origin, font_size = transform(0, 0), raw.FPDFText_GetFontSize(handle, index)
    advance = (transform(matrix.a, matrix.b) - origin) * font_size
    ascent = (transform(matrix.c, matrix.d) - origin) * font_size
    mode = raw.FPDFTextObj_GetTextRenderMode(text_object)
    if mode >= raw.FPDF_TEXTRENDERMODE_INVISIBLE or not advance or not ascent:
        return None  # higher modes clip other content, which is then recognized
    raw.FPDFTextObj_SetTextRenderMode(text_object, raw.FPDF_TEXTRENDERMODE_INVISIBLE)
    font_id = int.from_bytes(bytes(raw.FPDFTextObj_GetFont(text_object)))
    direction = advance / abs(advance)
    return _Style(font_id, direction, abs((ascent / direction).imag) or abs(ascent))


def _select_visible(glyphs: list[_Glyph], difference: Pixels) -> Iterator[_Glyph]:
    """Yield the `glyphs` at which the uint8 `difference` between the renderings is not blank."""
    is_visible = follows_hidden = False
    for glyph in glyphs:
        left, top, right, bottom = glyph.box
        if right > left and bottom > top:  # an empty box belongs to the previous glyph
            direction = glyph.style.direction
            corners = [complex(x, y) * direction for x in (left, right) for y in (top, bottom)]
            xs, ys = (
                [round(point.real) for point in corners],
                [round(point.imag) for point in corners],
            )
            window = difference[
                max(min(ys), 0) : max(max(ys), min(ys) + 1, 0),
                max(min(xs), 0) : max(max(xs), min(xs) + 1, 0),
            ]
            # Only a neighbor's edge can reach into the box of a hidden glyph.
            inset = window.shape[1] // 4
            window = window[:, inset : window.shape[1] - inset]
            is_visible = (
                bool(window.size) and cv2.norm(window, cv2.NORM_INF) >= _MIN_VISIBLE_CONTRAST
            )
        if is_visible:
            yield glyph._replace(follows_space=True) if follows_hidden else glyph
        follows_hidden = not is_visible


def _group_lines(glyphs: Iterator[_Glyph]) -> list[LayerLine]:
    lines: list[list[list[_Glyph]]] = []  # of words
    line_span = word_span = 0.0, 0.0
    for glyph in glyphs:
        left, _, right, _ = glyph.box
        if not lines or not _continues_line(lines[-1][-1][0], glyph, line_span):
            lines.append([])
            line_span = left, right
        word_gap = max(left - word_span[1], word_span[0] - right)
        if not lines[-1] or glyph.follows_space or word_gap > _MAX_WORD_GAP_EMS * glyph.style.size:
            lines[-1].append([])
            word_span = left, right
        lines[-1][-1].append(glyph)
        line_span, word_span = ((min(a, left), max(b, right)) for a, b in (line_span, word_span))
    return list(map(_create_line, lines))


def _continues_line(previous: _Glyph, glyph: _Glyph, line_span: tuple[float, float]) -> bool:
    size = min(previous.style.size, glyph.style.size)
    return (
        abs(cmath.phase(glyph.style.direction / previous.style.direction))
        < _MAX_DIRECTION_DIFFERENCE
        and abs(glyph.baseline - previous.baseline)
        < _MAX_BASELINE_SHIFT_EMS * max(previous.style.size, size)
        and max(previous.style.size, glyph.style.size) < 2 * size
        and max(glyph.box[0] - line_span[1], line_span[0] - glyph.box[2]) < _MAX_LINE_GAP_EMS * size
    )


def _create_line(words: list[list[_Glyph]]) -> LayerLine:
    glyphs = sorted((glyph for word in words for glyph in word), key=lambda glyph: glyph.style.size)
    reference = glyphs[len(glyphs) * 3 // 4]  # not a superscript, and not a drop cap
    layer_words = [
        LayerWord(
            _join_glyphs(word, reference), word[0].style.font_id, [glyph.box for glyph in word]
        )
        for word in words
    ]
    layer_words.sort(key=lambda word: word.box[0])
    return LayerLine(
        layer_words, reference.style.direction, reference.baseline, reference.style.size
    )


def _join_glyphs(glyphs: list[_Glyph], reference: _Glyph) -> str:
    """Return the text of `glyphs` in NFC. A footnote mark must not become part of a number."""
    text = ""
    for glyph in glyphs:
        shift = (glyph.baseline - reference.baseline) / reference.style.size
        is_smaller = glyph.style.size < _MAX_SCRIPT_SIZE_RATIO * reference.style.size
        if is_smaller and abs(shift) > _MIN_SCRIPT_SHIFT_EMS:
            text += glyph.text.translate(_SUPERSCRIPTS if shift < 0 else _SUBSCRIPTS)
        else:
            text += glyph.text
    # pdfium may report a supplementary character as a surrogate pair.
    text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return unicodedata.normalize("NFC", text)


def _has_graphics(page: pypdfium2.PdfPage) -> bool:
    return any(
        item.type == raw.FPDF_PAGEOBJ_IMAGE
        or (
            item.type == raw.FPDF_PAGEOBJ_PATH
            and raw.FPDFPath_CountSegments(item) > _MAX_SIMPLE_PATH_SEGMENTS
        )
        or (
            item.type == raw.FPDF_PAGEOBJ_TEXT
            and raw.FPDFTextObj_GetTextRenderMode(item) != raw.FPDF_TEXTRENDERMODE_INVISIBLE
            and _has_area(item)
        )
        for item in page.get_objects(max_depth=_MAX_FORM_DEPTH)
    )


def _has_area(text_object: pypdfium2.PdfObject) -> bool:
    """Return whether a text object that yielded no character paints anything, unlike a space."""
    _, bottom, _, top = text_object.get_bounds()
    return bool(top - bottom > 1)
