"""Converting typed text to words. Words that did not change keep their boxes and confidences."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import pairwise

from rapidfuzz.distance import Levenshtein

from ocr_plugins.results import Box, Word
from ocr_plugins.review.line_geometry import split_box
from ocr_plugins.scripts import DIGITS, SCRIPTS, get_default_pack, get_script

CORRECTION_CONFIDENCE = 100.0


def normalize_text(text: str) -> str:
    """Return `text` in NFC with single spaces, and without control characters or surrogates."""
    text = "".join(
        character
        for character in text
        if character.isspace() or unicodedata.category(character) not in ("Cc", "Cs")
    )
    return unicodedata.normalize("NFC", " ".join(text.split()))


def is_right_to_left(text: str) -> bool:
    """Return whether most letters of `text` are written from right to left."""
    counts = Counter(map(unicodedata.bidirectional, text))
    return counts["R"] + counts["AL"] > counts["L"]


def create_empty_word(box: Box) -> Word:
    """Return the word that retains `box` for a line or a cell without text."""
    return Word(
        "", box, CORRECTION_CONFIDENCE, DIGITS, get_default_pack(DIGITS), source="correction"
    )


def align_words(words: Sequence[Word], old_text: str, new_text: str, angle: float) -> list[Word]:
    """Return the words of `new_text`. At least one of them has the source `correction`.

    Args:
        words: The words of `old_text`, all in one cell; at least one.
        old_text: The text before the edit.
        new_text: The text after it, from `normalize_text`.
        angle: The line's angle in degrees.
    """
    if not new_text:
        return [_correct_word(words[0], "", Box.union(word.box for word in words))]
    angle += 180 * is_right_to_left(new_text)
    tokens = _split_tokens(words, old_text, new_text)
    old_tokens = [unicodedata.normalize("NFC", word.text) for word in words]
    aligned: list[Word] = []
    leading_tokens: list[str] = []
    for operation, start, stop, new_start, new_stop in SequenceMatcher(
        None, old_tokens, tokens, autojunk=False
    ).get_opcodes():
        old_words, texts = words[start:stop], tokens[new_start:new_stop]
        if operation == "equal":
            aligned += [
                replace(word, text=text) for word, text in zip(old_words, texts, strict=True)
            ]
        elif operation == "delete":  # words that no pack has read were not displayed
            aligned += [word for word in old_words if word.lang is None and not word.text]
        elif operation == "replace":
            aligned += _replace_span(old_words, texts, angle)
        elif aligned:
            following = words[start] if start < len(words) else None
            aligned[-1:] = _insert_after(aligned[-1], following, texts, angle)
        else:
            leading_tokens = texts
    if leading_tokens:
        aligned[:1] = _insert_after(aligned[0], None, leading_tokens[::-1], angle + 180)[::-1]
    if all(word.source != "correction" for word in aligned):
        # Only a deletion or spacing changed. The mark protects the line from re-reading.
        pairs = enumerate(zip(old_tokens, tokens, strict=False))
        index = next((index for index, (old, new) in pairs if old != new), len(aligned) - 1)
        aligned[index] = replace(aligned[index], source="correction")
    return aligned


def _split_tokens(words: Sequence[Word], old_text: str, new_text: str) -> list[str]:
    """Split `new_text` at spaces, and at the unspaced word boundaries of `old_text`, as in Thai."""
    boundaries, offset = [], 0
    for word in words:
        start = old_text.find(word.text, offset)
        if start == offset > 0 and word.text:
            boundaries.append(start)
        offset = max(start, offset) + len(word.text)
    cuts = {
        boundary - opcode.src_start + opcode.dest_start
        for opcode in Levenshtein.opcodes(old_text, new_text)
        if opcode.tag == "equal"
        for boundary in boundaries
        if opcode.src_start <= boundary <= opcode.src_end
    }
    spans = pairwise(sorted({0, *cuts, len(new_text)}))
    return [token for start, stop in spans for token in new_text[start:stop].split()]


def _replace_span(old_words: Sequence[Word], texts: Sequence[str], angle: float) -> list[Word]:
    if len(old_words) == len(texts):
        return [
            _correct_word(word, text, word.box) for word, text in zip(old_words, texts, strict=True)
        ]
    boxes = split_box(Box.union(word.box for word in old_words), list(map(len, texts)), angle)
    return [_correct_word(old_words[0], *pair) for pair in zip(texts, boxes, strict=True)]


def _insert_after(
    previous: Word, following: Word | None, texts: Sequence[str], angle: float
) -> list[Word]:
    """Return `previous` and words for `texts`, which fill the gap before `following`.

    If that gap is narrower than the text is high, they share the box of `previous`.
    """
    weights = list(map(len, texts))
    if following and round(angle / 90) % 2 == 0:
        left_box, right_box = sorted((previous.box, following.box))
        gap = Box.union((left_box, right_box))._replace(left=left_box.right, right=right_box.left)
        if gap.width >= gap.height:
            pairs = zip(texts, split_box(gap, weights, angle), strict=True)
            return [previous, *(_correct_word(previous, *pair) for pair in pairs)]
    first_box, *boxes = split_box(previous.box, [len(previous.text) or 1, *weights], angle)
    inserted = [_correct_word(previous, *pair) for pair in zip(texts, boxes, strict=True)]
    return [replace(previous, box=first_box), *inserted]


def _correct_word(original: Word, text: str, box: Box) -> Word:
    """Return a word with `text` and `box` in the table cell of `original`."""
    script = _identify_script(text, original.script)
    pack = (original.lang if script == original.script else None) or get_default_pack(script)
    return replace(
        original,
        text=text,
        box=box,
        confidence=CORRECTION_CONFIDENCE,
        script=script,
        lang=pack or original.lang,
        source="correction",
    )


def _identify_script(text: str, previous_script: str) -> str:
    """Return the script of most letters in `text`. `previous_script` wins a tie."""
    names = [unicodedata.name(character, "") for character in text if character.isalpha()]
    if not names:
        return DIGITS

    def count_letters(code: str) -> int:
        return sum(name.startswith(get_script(code).unicode_name_prefixes) for name in names)

    return max((previous_script, *SCRIPTS), key=count_letters)
