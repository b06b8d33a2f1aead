"""Building the DAWGs that bias Tesseract's beam search towards known words."""

import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ocr_plugins.text_direction import to_visual_order
from ocr_plugins.training.packs.traineddata import Pack

_PUNCTUATION_DAWG, _WORD_DAWG, _NUMBER_DAWG = 18, 19, 20  # component indices
_OPENING_MARKS = ("", *"([“‘\"'«¿¡-—", "(“", "“‘")
_CLOSING_MARKS = ("", *")]”’\"'»")
_TERMINATORS = ("", *".,;:!?-—*।॥۔،؟؛", "...")
# In the number DAWG a space stands for a run of digits.
_NUMBER_PATTERNS = (" ", " . ", " , ", " , . ", " , , ", " - ", " – ", " / ", " : ", " %", " . %")


def replace_dawgs(pack: Pack, words: Iterable[str]) -> Pack:
    """Return `pack` with a word DAWG of `words`, and generic punctuation and number DAWGs.

    Tesseract looks up characters from left to right, so entries are stored in display order.
    Entries with a character outside the unicharset are skipped.
    """
    words = sorted({*words})
    # In the punctuation DAWG a space stands for the word.
    patterns = {
        f"{opening} {suffix}"
        for opening in _OPENING_MARKS
        for closing in _CLOSING_MARKS
        for terminator in _TERMINATORS
        for suffix in (closing + terminator, terminator + closing)
    }
    display_words = list(map(to_visual_order, words))
    if display_words != words:
        patterns = {pattern[::-1] for pattern in patterns}
    entries = {
        _PUNCTUATION_DAWG: sorted(patterns),
        _WORD_DAWG: display_words,
        _NUMBER_DAWG: list(_NUMBER_PATTERNS),
    }
    dawgs = {index: _build_dawg(pack, lines) for index, lines in entries.items()}
    return replace(pack, components=pack.components | dawgs)


def _build_dawg(pack: Pack, entries: Iterable[str]) -> bytes:
    with tempfile.TemporaryDirectory() as directory:
        word_list, dawg, unicharset = (Path(directory, name) for name in ("list", "dawg", "set"))
        word_list.write_text("".join(f"{entry}\n" for entry in entries), "utf-8")
        unicharset.write_bytes(pack.unicharset.to_bytes()[0])
        command = ["wordlist2dawg", word_list, dawg, unicharset]
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        return dawg.read_bytes()
