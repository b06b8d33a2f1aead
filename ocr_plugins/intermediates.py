"""The values that pass between the stages after routing. They are not part of the plugin API."""

from dataclasses import dataclass
from typing import NamedTuple

from ocr_plugins.results import Role, WordSource
from ocr_plugins.stages import RoutedLine, Run
from ocr_plugins.tesseract.engines import RawWord, compute_mean_confidence


class LineSegment(NamedTuple):
    """A script run, with the line that contains it."""

    line: RoutedLine
    run: Run


@dataclass(frozen=True)
class Hypothesis:
    """The words that one pack recognized in a segment. With `pack=None` there are no words."""

    segment: LineSegment
    pack: str | None
    words: tuple[RawWord, ...]  # in logical order, with bounds in strip columns
    source: WordSource = "ocr"

    @property
    def confidence(self) -> float:
        """Tesseract's confidence from 0 to 100, weighted by word length."""
        return compute_mean_confidence(self.words)

    @property
    def text(self) -> str:
        """The words, separated by spaces."""
        return " ".join(word.text for word in self.words)


class LayoutCell(NamedTuple):
    """A table cell or, without a `column`, a whole line of other text.

    `lines` holds word indices for each printed line, from left to right.
    """

    lines: list[list[int]]
    column: int | None = None
    row_span: int = 1
    column_span: int = 1


@dataclass(frozen=True)
class LayoutBlock:
    """`rows` run from top to bottom, each with the cells that start in it, in reading order."""

    role: Role
    rows: list[list[LayoutCell]]
    is_right_to_left: bool = False
    header_row_count: int = 0

    @property
    def word_indices(self) -> list[int]:
        """All of its words."""
        return [word for row in self.rows for cell in row for line in cell.lines for word in line]
