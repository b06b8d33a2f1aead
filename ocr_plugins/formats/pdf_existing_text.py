"""Comparing the text that a PDF page already has with the page's words, to decide what to add."""

import ctypes
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np
import pypdfium2
from pypdfium2 import raw

from ocr_plugins.results import Word

type TextGroup = str | None  # the font name of painted text, or `None` for all invisible text

_MIN_REFERENCE_CONFIDENCE = 80  # a less confident word is no evidence against existing text
_MIN_AGREEING_FRACTION = 0.8  # of the reference words, for existing text to be valid
_MIN_COVERED_FRACTION = 0.5  # of a word's letters, for existing text to stand for that word
_MAX_DISTANCE_BOX_SIDES = 0.75  # from a word, in its shorter side; old OCR layers are imprecise


class Character(NamedTuple):
    """An extractable character, with opposite `corners` of its em box as x + iy in pixels."""

    text: str
    corners: tuple[complex, complex]
    group: TextGroup


class TextChanges(NamedTuple):
    """The `added_words` that valid text does not cover, and the `invalid_groups` to suppress."""

    added_words: set[Word]
    invalid_groups: set[TextGroup]


def extract_characters(
    page: pypdfium2.PdfPage, to_pixels: Callable[[float, float], complex]
) -> list[Character]:
    """Return the characters of `page`. `to_pixels` maps a point in its user space."""
    characters, box, group_by_object = [], raw.FS_RECTF(), dict[bytes, TextGroup]()
    with closing(page.get_textpage()) as text_page:
        for index in range(text_page.count_chars()):
            text = chr(min(raw.FPDFText_GetUnicode(text_page, index), 0x10FFFF))
            text_object = raw.FPDFText_GetTextObject(text_page, index)
            if text.isspace() or not text_object:
                continue
            if (key := bytes(text_object)) not in group_by_object:
                group_by_object[key] = _get_group(text_object)
            raw.FPDFText_GetLooseCharBox(text_page, index, box)
            corners = to_pixels(box.left, box.top), to_pixels(box.right, box.bottom)
            characters.append(Character(text, corners, group_by_object[key]))
    return characters


def normalize_font_name(name: bytes) -> str:
    """Return the `/BaseFont` value `name` without the tag of a subset."""
    return re.sub(rb"^[A-Z]{6}\+", b"", name).decode("latin-1")


def plan_text_changes(words: Sequence[Word], characters: Sequence[Character]) -> TextChanges:
    """Judge each group of the existing `characters` by `words`, and select the words to add."""
    texts_by_word = _assign_characters(words, characters)
    groups = {character.group for character in characters}
    invalid_groups: set[TextGroup] = set()
    remaining = set(words)
    for group in sorted(groups, key=lambda group: (group is None, group)):
        texts = {word: _select_text(word, texts_by_word[word], group) for word in remaining}
        if _is_valid_invisible_text(texts) if group is None else _is_valid_painted_text(texts):
            remaining -= {word for word, text in texts.items() if _is_duplicate(word, text)}
        else:
            invalid_groups.add(group)
    return TextChanges({word for word in remaining if word.source != "text_layer"}, invalid_groups)


def _get_group(text_object: object) -> TextGroup:
    if raw.FPDFTextObj_GetTextRenderMode(text_object) == raw.FPDF_TEXTRENDERMODE_INVISIBLE:
        return None
    font = raw.FPDFTextObj_GetFont(text_object)
    name = ctypes.create_string_buffer(raw.FPDFFont_GetBaseFontName(font, None, 0) or 1)
    raw.FPDFFont_GetBaseFontName(font, name, len(name))
    return normalize_font_name(name.value)


def _assign_characters(
    words: Sequence[Word], characters: Sequence[Character]
) -> Mapping[Word, Mapping[TextGroup, str]]:
    """Return, for each of `words`, the text of each group of `characters` that is nearest to it."""
    corners = np.array([character.corners for character in characters], complex).reshape(-1, 2)
    centers, half_diagonals = corners.mean(axis=1), (corners[:, 1] - corners[:, 0]) / 2
    texts_by_word = {word: defaultdict[TextGroup, str](str) for word in words}
    min_distances = np.full(len(characters), np.inf)
    nearest_indices = np.full(len(characters), -1)
    for word_index, word in enumerate(words):
        box = word.box
        offsets = centers - complex(box.left + box.right, box.top + box.bottom) / 2
        # On each axis, the larger box should contain the other's center, as for a period.
        gaps_x = abs(offsets.real) - np.maximum(box.width / 2, abs(half_diagonals.real))
        gaps_y = abs(offsets.imag) - np.maximum(box.height / 2, abs(half_diagonals.imag))
        distances = np.maximum(gaps_x, gaps_y)
        max_distance = _MAX_DISTANCE_BOX_SIDES * min(box.width, box.height)
        is_nearer = distances < np.minimum(min_distances, max_distance)
        min_distances[is_nearer], nearest_indices[is_nearer] = distances[is_nearer], word_index
    for character, word_index in zip(characters, nearest_indices.tolist(), strict=True):
        if word_index >= 0:
            texts_by_word[words[word_index]][character.group] += character.text
    return texts_by_word


def _select_text(word: Word, texts: Mapping[TextGroup, str], group: TextGroup) -> str:
    """Return the text of `group` among `texts`, or that of all fonts if together they spell `word`."""
    painted = "".join(text for font_name, text in texts.items() if font_name is not None)
    is_painted = group is not None and group in texts
    return painted if is_painted and _is_equal(word, painted) else texts.get(group, "")


def _is_valid_painted_text(texts: dict[Word, str]) -> bool:
    """Judge one font by the words that it covers. `texts` has its text in each word's box."""
    covered = {word: text for word, text in texts.items() if _is_covered(word, text)}
    if any(word.source == "text_layer" and _is_equal(word, covered[word]) for word in covered):
        return True  # the reader has validated this font against the pixels
    return _agrees_with_words(covered, [word for word in covered if _is_reference(word)])


def _is_valid_invisible_text(texts: dict[Word, str]) -> bool:
    """Judge the invisible text by all words, so that a misplaced or partial layer is invalid."""
    if any(text and not word.text for word, text in texts.items()):
        return True  # it has text that no installed pack could replace
    corrections = [word for word in texts if word.source == "correction"]
    references = [word for word in texts if _is_reference(word)]
    has_corrections = all(_is_equal(word, texts[word]) for word in corrections)
    return has_corrections and _agrees_with_words(texts, references)


def _agrees_with_words(texts: dict[Word, str], references: Collection[Word]) -> bool:
    agreeing_count = sum(_is_equal(word, texts[word]) for word in references)
    return agreeing_count >= _MIN_AGREEING_FRACTION * len(references)


def _is_reference(word: Word) -> bool:
    is_recognized = word.source != "text_layer"
    return (
        is_recognized
        and word.confidence >= _MIN_REFERENCE_CONFIDENCE
        and bool(_count_letters(word.text))
    )


def _is_covered(word: Word, text: str) -> bool:
    return len(text) >= max(_MIN_COVERED_FRACTION * _count_letters(word.text).total(), 1)


def _is_equal(word: Word, text: str) -> bool:
    return _count_letters(word.text) == _count_letters(text)


def _is_duplicate(word: Word, text: str) -> bool:
    """Return whether valid `text` in the box of `word` is that word, allowing for OCR errors."""
    letters = _count_letters(word.text)
    common_count = (letters & _count_letters(text)).total()
    is_similar = common_count >= _MIN_COVERED_FRACTION * letters.total()
    return _is_covered(word, text) and (is_similar or not _is_reference(word))


def _count_letters(text: str) -> Counter[str]:
    """Count the letters, marks and digits, ignoring visual order and the case of small capitals."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return Counter(letter for letter in decomposed if unicodedata.category(letter)[0] in "LMN")
