"""The ground truth of a generated page. Points are (x, y) from the top left corner."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ocr_plugins.results import Role
from ocr_plugins.scripts import get_script

type Coordinates = NDArray[np.float64]  # (..., 2)
type Box = tuple[float, float, float, float]  # left, top, right, bottom


def compute_box(points: Coordinates) -> Box:
    """Return the axis-aligned bounding box of `points`, of shape (..., 2)."""
    flat = points.reshape(-1, 2)
    (left, top), (right, bottom) = flat.min(axis=0).tolist(), flat.max(axis=0).tolist()
    return left, top, right, bottom


@dataclass(frozen=True, eq=False)
class Word:
    """A word, or the part of a hyphenated word on one line.

    `quad`, of shape (4, 2), bounds its glyphs: top left, top right, bottom right and bottom left
    of the upright word. `script` is an ISO 15924 code, `Zyyy` for a word without letters.
    `is_reversed` means that its polarity is the opposite of its line's.
    """

    text: str
    script: str
    quad: Coordinates
    is_reversed: bool = False

    @property
    def box(self) -> Box:
        return compute_box(self.quad)


@dataclass(frozen=True, eq=False)
class Line:
    """A printed line of one block or table cell, with its `words` in reading order.

    `edges`, of shape (2, point_count, 2), holds the upper and lower edge of the band that has the
    moments of the line's foreground, or of digits if it has only punctuation. Its points run from
    left to right of the upright line in every script, or from top to bottom if `is_vertical`
    (upright characters in a column). `is_light` means that the text is lighter than its background.
    """

    words: tuple[Word, ...]
    edges: Coordinates
    script: str
    is_vertical: bool = False
    is_light: bool = False

    @property
    def text(self) -> str:
        separator = " " if get_script(self.script).uses_spaces else ""
        return separator.join(word.text for word in self.words)

    @property
    def box(self) -> Box:
        return compute_box(np.array([word.quad for word in self.words]))

    @property
    def centerline(self) -> Coordinates:
        return np.asarray(self.edges.mean(axis=0))

    @property
    def body_height(self) -> float:
        return float(np.linalg.norm(self.edges[1] - self.edges[0], axis=1).mean())


@dataclass(frozen=True, eq=False)
class Cell:
    """A table cell that holds text. `row` and `column` count from 0, in reading direction."""

    row: int
    column: int
    row_span: int
    column_span: int
    is_header: bool
    lines: tuple[Line, ...]


@dataclass(frozen=True, eq=False)
class Block:
    """Lines with one role. A table's `lines` are those of its `cells`, row by row.

    A paragraph or table that continues in the next column is two blocks.
    """

    role: Role
    lines: tuple[Line, ...]
    cells: tuple[Cell, ...] = ()

    @property
    def box(self) -> Box:
        return compute_box(np.array([word.quad for line in self.lines for word in line.words]))


@dataclass(frozen=True, eq=False)
class PageTruth:
    """The `blocks` of a page in reading order. Ruby and watermarks are not among them.

    `size` is (width, height) and `language` is the pack of the page's main language.
    """

    size: tuple[float, float]
    blocks: tuple[Block, ...]
    kind: str
    language: str
    is_right_to_left: bool

    @property
    def lines(self) -> list[Line]:
        return [line for block in self.blocks for line in block.lines]

    @property
    def words(self) -> list[Word]:
        return [word for line in self.lines for word in line.words]

    @property
    def text(self) -> str:
        return "\n\n".join("\n".join(line.text for line in block.lines) for block in self.blocks)

    def map_points(
        self, transform: Callable[[Coordinates], Coordinates], size: tuple[float, float]
    ) -> PageTruth:
        """Return the truth of a page of `size`, after `transform` of all (count, 2) points."""
        if not (lines := self.lines):
            return replace(self, size=size)
        quads = np.concatenate([word.quad for word in self.words])
        mapped_quads = iter(transform(quads).reshape(-1, 4, 2))
        edges = [line.edges.reshape(-1, 2) for line in lines]
        offsets = np.cumsum([len(points) for points in edges])[:-1]
        mapped_edges = np.split(transform(np.concatenate(edges)), offsets)
        mapped_lines = {
            line: replace(
                line,
                words=tuple(
                    Word(word.text, word.script, next(mapped_quads), word.is_reversed)
                    for word in line.words
                ),
                edges=points.reshape(2, -1, 2),
            )
            for line, points in zip(lines, mapped_edges, strict=True)
        }

        def map_lines(source: tuple[Line, ...]) -> tuple[Line, ...]:
            return tuple(mapped_lines[line] for line in source)

        blocks = tuple(
            Block(
                block.role,
                map_lines(block.lines),
                tuple(replace(cell, lines=map_lines(cell.lines)) for cell in block.cells),
            )
            for block in self.blocks
        )
        return replace(self, size=size, blocks=blocks)


@dataclass(frozen=True, eq=False)
class RenderedPage:
    """A page image with its `truth` in pixels.

    `pixels` is RGB, (rows, columns, 3). `text_mask`, (rows, columns), is 255 on the glyphs of the
    truth's words and 0 elsewhere; it is `None` unless it was requested.
    """

    pixels: NDArray[np.uint8]
    truth: PageTruth
    text_mask: NDArray[np.uint8] | None = None
