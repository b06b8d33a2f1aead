"""Character and word errors from an alignment, by script, with the confusions behind them."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby

from rapidfuzz.distance import Levenshtein

from ocr_plugins.evaluation.metrics import normalize_text
from ocr_plugins.scripts import DIGITS, detect_script

_MAX_CONFUSION_CHARACTERS = 4  # a longer difference is missing or reordered text


@dataclass
class ErrorCounts:
    """Ground-truth lengths and edit distances by script. Each error counts for its word's script."""

    characters: Counter[str] = field(default_factory=Counter)
    character_errors: Counter[str] = field(default_factory=Counter)
    words: Counter[str] = field(default_factory=Counter)
    word_errors: Counter[str] = field(default_factory=Counter)
    confusions: Counter[tuple[str, str]] = field(default_factory=Counter)  # expected, actual

    def add(self, other: ErrorCounts) -> None:
        """Add the counts of `other`."""
        for name, counts in vars(self).items():
            counts.update(getattr(other, name))

    def compute_rates(self, script: str | None = None) -> dict[str, float]:
        """Return the lengths, and CER and WER in percent, for `script` or else for all text."""
        characters, character_errors, words, word_errors = (
            counts[script] if script else counts.total()
            for counts in (self.characters, self.character_errors, self.words, self.word_errors)
        )
        return {
            "characters": characters,
            "cer": round(100 * character_errors / max(characters, 1), 2),
            "words": words,
            "wer": round(100 * word_errors / max(words, 1), 2),
        }


def count_errors(expected: str, actual: str) -> ErrorCounts:
    """Align the recognized text `actual` with the ground truth `expected`, after normalization."""
    expected, actual = normalize_text(expected), normalize_text(actual)
    words = expected.split()
    word_scripts = list(map(detect_script, words))
    character_scripts = [
        script for word, script in zip(words, word_scripts, strict=True) for _ in f"{word} "
    ][:-1]
    counts = ErrorCounts(characters=Counter(character_scripts), words=Counter(word_scripts))
    character_edits = Levenshtein.editops(expected, actual)
    for errors, scripts, edits in (
        (counts.character_errors, character_scripts, character_edits),
        (counts.word_errors, word_scripts, Levenshtein.editops(words, actual.split())),
    ):
        errors.update(
            scripts[min(edit.src_pos, len(scripts) - 1)] if scripts else DIGITS for edit in edits
        )
    for is_equal, group in groupby(character_edits.as_opcodes(), lambda code: code.tag == "equal"):
        codes = list(group)
        confusion = (
            expected[codes[0].src_start : codes[-1].src_end],
            actual[codes[0].dest_start : codes[-1].dest_end],
        )
        if not is_equal and max(map(len, confusion)) <= _MAX_CONFUSION_CHARACTERS:
            counts.confusions[confusion] += 1
    return counts
