"""The result tree as one line of JSON, and its parser."""

import json
import logging
import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import pairwise
from typing import Any

from ocr_plugins.errors import InputError
from ocr_plugins.formats.writer import Writer
from ocr_plugins.results import ROLES, Block, Box, Document, Line, Page, Word
from ocr_plugins.scripts import HAN_SCRIPTS

log = logging.getLogger(__name__)

FORMAT_VERSION = 3  # formats 1 and 2 lack some fields, which have defaults
_OMITTED_DEFAULTS = {
    "row": None,
    "column": None,
    "row_span": 1,
    "column_span": 1,
    "accepted": False,
    "edited": False,
}


class JsonWriter(Writer):
    suffix = ".json"
    separator = b""

    def format_header(self) -> str:
        return f'{{"format_version": {FORMAT_VERSION}, "file": {_dump_json(self.name)}, "pages": ['

    def format_page(self, page: Page) -> str:
        return ", " * (self.pages_written > 0) + _dump_json(
            asdict(page, dict_factory=_omit_defaults)
        )

    def format_footer(self) -> str:
        return "]}\n"


def from_json(text: str | bytes) -> Document:
    """Parse the JSON `text` of this or an earlier release. Raise `InputError` for anything else."""
    return parse_result(text)[1]


def parse_result(text: str | bytes) -> tuple[str, Document]:
    """Return the input's file name and the document in the JSON `text`.

    Words are the source of each line's text, so an edited word changes the line.

    Raises:
        InputError: If `text` is not a result of this or an earlier release.
    """
    try:
        stored = json.loads(text)
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError("these results are from a later release of ocr-plugins; upgrade it")
        return str(stored.get("file", "")), Document(tuple(map(_parse_page, stored["pages"])))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"this is not JSON that ocr-plugins wrote ({error!r})") from error


def replace_words(line: Line, words: Sequence[Word]) -> Line:
    """Return `line` with `words` and their text. Unchanged neighbors keep their spacing."""
    printed = [word for word in words if word.text]
    text = "".join(word.text for word in printed[:1])
    for previous, word in pairwise(printed):
        pair = re.search(rf"{re.escape(previous.text)}(\s*){re.escape(word.text)}", line.text)
        is_han = previous.script in HAN_SCRIPTS and word.script in HAN_SCRIPTS
        text += (pair[1] if pair else "" if is_han else " ") + word.text
    return replace(line, text=text, words=tuple(words))


def _dump_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _omit_defaults(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in fields if (name, value) not in _OMITTED_DEFAULTS.items()}


def _parse_page(page: Any) -> Page:
    blocks = tuple(map(_parse_block, page["blocks"]))
    return Page(**page | {"dpi": tuple(page["dpi"]), "blocks": blocks})


def _parse_block(block: Any) -> Block:
    if block.get("role", "paragraph") not in ROLES:
        raise InputError(f"a block's role must be one of {ROLES}, got {block['role']!r}")
    lines = tuple(map(_parse_line, block["lines"]))
    return Block(**block | {"box": Box(*block["box"]), "lines": lines})


def _parse_line(stored: Any) -> Line:
    words = tuple(Word(**word | {"box": Box(*word["box"])}) for word in stored["words"])
    baseline = stored.get("baseline") and tuple(stored["baseline"])
    line = Line(**stored | {"box": Box(*stored["box"]), "words": words, "baseline": baseline})
    if _consists_of_words(line):
        return line
    corrected = replace_words(line, words)
    log.warning("the line %r differs from its words, which are used: %r", line.text, corrected.text)
    return corrected


def _consists_of_words(line: Line) -> bool:
    remainder = line.text
    for word in line.words:
        if not (remainder := remainder.lstrip()).startswith(word.text):
            return False
        remainder = remainder.removeprefix(word.text)
    return not remainder.strip()
