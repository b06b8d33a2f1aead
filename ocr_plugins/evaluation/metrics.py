"""Text accuracy metrics, in percent. `pairs` are (ground truth, prediction), one for each sample."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

from rapidfuzz.distance import Levenshtein
from rapidfuzz.fuzz import partial_ratio

type TextPairs = Sequence[tuple[str, str]]

# Removes zero-width characters, decomposes Malayalam chillus, and maps quotes and dashes to ASCII.
_TRANSLATION_TABLE = (
    {ord(character): "" for character in "\u200b\u200c\u200d\u200e\u200f\ufeff"}
    | {0x0D7A + offset: letter + "\u0d4d" for offset, letter in enumerate("ണനരലളക")}
    | str.maketrans("‘’“”–—", "''\"\"--")
)
# A number includes its separators, and a leading minus that does not follow a word character.
_NUMBER_PATTERN = re.compile(r"(?:\B-)?\.?\d+(?:[,.]\d+)*")
_MIN_LINE_SIMILARITY_PERCENT = 85
# `partial_ratio` is symmetric, so a short prediction would match any line that contains it.
_MIN_PREDICTION_TO_LINE_LENGTH_RATIO = 0.8


def normalize_text(text: str) -> str:
    """Return `text` in NFC, with typographic variants unified and whitespace collapsed."""
    return " ".join(unicodedata.normalize("NFC", text.translate(_TRANSLATION_TABLE)).split())


def count_words(text: str) -> Counter[str]:
    """Return the multiset of case-folded words of `text`, without punctuation and symbols."""
    characters = (
        character
        for character in normalize_text(text).casefold()
        if unicodedata.category(character)[0] in "LMNZ"
    )
    return Counter("".join(characters).split())


def _count_numbers(text: str) -> Counter[str]:
    return Counter(_NUMBER_PATTERN.findall(normalize_text(text)))


def _count_tokens(text: str) -> Counter[str]:
    return Counter(unicodedata.normalize("NFC", text).split())


def compute_cer(pairs: TextPairs) -> float:
    """Return the character error rate of `pairs`, with each sample's rate capped at 100%."""
    error_count = character_count = 0
    for pair in pairs:
        expected, actual = map(normalize_text, pair)
        length = max(len(expected), 1)
        error_count += min(Levenshtein.distance(expected, actual), length)
        character_count += length
    return 100 * error_count / character_count


def compute_word_f1(pairs: TextPairs) -> float:
    """Return the micro-averaged bag-of-words F1 of `pairs`."""
    return _compute_multiset_f1(pairs, count_words)


def compute_number_f1(pairs: TextPairs) -> float:
    """Return the micro-averaged F1 of the numbers in `pairs`, with signs and separators."""
    return _compute_multiset_f1(pairs, _count_numbers)


def compute_token_error_rate(pairs: TextPairs) -> float:
    """Return the percentage of whitespace-delimited ground-truth tokens missing from the predictions.

    Tokens of `pairs` are compared in NFC only: case, punctuation and the type of dash are significant.
    """
    missing_count = token_count = 0
    for pair in pairs:
        expected, actual = map(_count_tokens, pair)
        missing_count += (expected - actual).total()
        token_count += expected.total()
    return 100 * missing_count / max(token_count, 1)


def compute_line_recall(pairs: TextPairs) -> float:
    """Return the length-weighted percentage of ground-truth lines that are predicted contiguously.

    A line of `pairs` is a table row or a paragraph. Whitespace and the order of lines are ignored.
    """
    matched_length = total_length = 0
    for expected, actual in pairs:
        prediction = normalize_text(actual).replace(" ", "")
        for raw_line in expected.splitlines():
            line = normalize_text(raw_line).replace(" ", "")
            total_length += len(line)
            if len(prediction) >= _MIN_PREDICTION_TO_LINE_LENGTH_RATIO * len(line) and (
                partial_ratio(line, prediction, score_cutoff=_MIN_LINE_SIMILARITY_PERCENT)
            ):
                matched_length += len(line)
    return 100 * matched_length / max(total_length, 1)


def _compute_multiset_f1(pairs: TextPairs, count_items: Callable[[str], Counter[str]]) -> float:
    matched_count = item_count = 0
    for pair in pairs:
        expected, actual = map(count_items, pair)
        matched_count += (expected & actual).total()
        item_count += expected.total() + actual.total()
    return 200 * matched_count / max(item_count, 1)
