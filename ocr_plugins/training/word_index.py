"""The index of a directory of real word images."""

import csv
from pathlib import Path
from typing import NamedTuple

_INDEX_NAME = "index.tsv"


class RealWord(NamedTuple):
    """The image file of one word, and its transcription."""

    path: Path
    text: str


def load_word_index(directory: Path) -> list[RealWord]:
    """Return the rows of `directory`/index.tsv that have a `file` and a `text`; none without it."""
    if not (directory / _INDEX_NAME).is_file():
        return []
    with (directory / _INDEX_NAME).open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [RealWord(directory / row["file"], row["text"]) for row in rows if row.get("text")]
