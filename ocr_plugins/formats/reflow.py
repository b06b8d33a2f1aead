"""Joining the printed lines of a block into running text."""

import re
from collections.abc import Container, Sequence
from itertools import pairwise

from ocr_plugins.results import Line, Page
from ocr_plugins.scripts import DIGITS, get_script

_MIN_WRAPPED_LENGTH_FRACTION = 0.5  # of the longest line; a shorter line was ended deliberately
_LETTERS = r"[^\W\d_][^\s\d!-@\[-`{-~]+"  # two or more, with their combining marks
_HYPHENATED_END = re.compile(rf"({_LETTERS})[-\u00ad\u2010]$")
_FIRST_LETTERS = re.compile(_LETTERS)
_COMPOUND = re.compile(rf"(?=({_LETTERS}-{_LETTERS}))")
_SUSPENDED_HYPHEN_WORDS = frozenset(("and", "or", "und", "oder"))  # as in "pre- and postwar"


def find_compounds(page: Page) -> set[str]:
    """Return the case-folded hyphenated compounds that `page` prints within a line."""
    return {compound.casefold() for word in page.words for compound in _COMPOUND.findall(word.text)}


def reflow_lines(lines: Sequence[Line], compounds: Container[str]) -> list[str]:
    """Return the text of `lines`, joined wherever a line was wrapped.

    A hyphen at the end of a line is removed, unless the word is one of `compounds`, has another
    hyphen, or continues with a capital after lowercase.
    """
    lines = [line for line in lines if line.text.strip()]
    max_length = max((_measure_length(line) for line in lines), default=0)
    texts = [" ".join(line.text.split()) for line in lines[:1]]
    for previous, line in pairwise(lines):
        text = " ".join(line.text.split())
        last_word = previous.text.split()[-1]
        if (head := _HYPHENATED_END.search(last_word)) and (tail := _FIRST_LETTERS.match(text)):
            is_compound = (
                f"{head[1]}-{tail[0]}".casefold() in compounds
                or "-" in last_word[:-1]
                or (tail[0][0].isupper() and not head[1].isupper())
            )
            if tail[0] in _SUSPENDED_HYPHEN_WORDS:
                texts[-1] += f" {text}"
            else:
                texts[-1] = (texts[-1] if is_compound else texts[-1][:-1]) + text
        elif re.search(r"\w[-–]$", last_word) and text[0].isdigit():
            texts[-1] += text
        elif _measure_length(previous) < _MIN_WRAPPED_LENGTH_FRACTION * max_length:
            texts.append(text)
        elif not _uses_spaces(previous) and not _uses_spaces(line):
            texts[-1] += text
        elif len(previous.words) == 1:  # a column of single words is not running text
            texts.append(text)
        else:
            texts[-1] += f" {text}"
    return texts


def _measure_length(line: Line) -> int:
    box = line.box
    return box.height if round(line.angle / 90) % 2 else box.width


def _uses_spaces(line: Line) -> bool:
    scripts = [word.script for word in line.words if word.script != DIGITS]
    return all(get_script(script).uses_spaces for script in scripts)
