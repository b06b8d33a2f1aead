"""Samples and ground truth of the evaluation sets."""

import argparse
import csv
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


class WordAnnotation(NamedTuple):
    box: tuple[int, ...]  # left, top, right, bottom, in pixels
    script: str
    text: str


@dataclass(frozen=True)
class Sample:
    """One row of a set's `index.tsv`. `languages` is a `tesseract -l` value, for baselines only."""

    path: Path
    group: str
    languages: str

    def get_annotation_path(self, suffix: str) -> Path:
        """Return the path of the annotation file with `suffix`, such as `.gt.txt`."""
        return self.path.with_name(self.path.stem + suffix)

    def load_ground_truth(self, extension: str = "txt") -> str:
        """Return the transcription in the format `extension`: `txt` or `md`."""
        return self.get_annotation_path(f".gt.{extension}").read_text("utf-8")

    def load_word_annotations(self) -> list[WordAnnotation]:
        """Return the annotated words that have a bounding box."""
        path = self.get_annotation_path(".words.tsv")
        lines = path.read_text("utf-8").splitlines() if path.exists() else []
        return [
            WordAnnotation(tuple(map(int, box)), script, text)
            for *box, script, text in (line.split("\t") for line in lines)
            if box[0]
        ]


def load_samples(set_directory: Path, groups: Collection[str] | None = None) -> list[Sample]:
    """Return the samples of `set_directory`, restricted to `groups` unless that is None."""
    with (set_directory / "index.tsv").open(encoding="utf-8") as index_file:
        return [
            Sample(set_directory / row["file"], row["group"], row["langs"])
            for row in csv.DictReader(index_file, delimiter="\t", quoting=csv.QUOTE_NONE)
            if groups is None or row["group"] in groups
        ]


def create_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser with the help text `description` and the argument `data_directory`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data_directory", type=Path, help="parent directory of the evaluation sets")
    return parser
