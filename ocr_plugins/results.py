"""The result types. Boxes are in the input's pixels, after EXIF rotation."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

Role = Literal[
    "paragraph",
    "heading",
    "list_item",
    "table",
    "caption",
    "footnote",
    "figure_text",
    "page_header",
    "page_footer",
]
ROLES: tuple[Role, ...] = get_args(Role)
WordSource = Literal["ocr", "text_layer", "correction"]


class Box(NamedTuple):
    """`right` and `bottom` are one past the last pixel, as in Pillow."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @classmethod
    def union(cls, boxes: Iterable[Box]) -> Box:
        """Return the bounding box of `boxes`."""
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))


@dataclass(frozen=True)
class Word:
    """A recognized word. If no installed pack reads it, `text` is empty and `lang` is `None`."""

    text: str
    box: Box
    confidence: float  # 0 to 100
    script: str  # ISO 15924; `Zyyy` for digits and symbols, `Zzzz` for an unknown script
    lang: str | None  # the pack that read it
    row: int | None = None  # in a table, the index of its cell's first row
    column: int | None = None  # and first column, from the right for right-to-left scripts
    row_span: int = 1  # of its cell
    column_span: int = 1
    source: WordSource = "ocr"


@dataclass(frozen=True)
class Line:
    """A row of words. JSON format 1 has no `baseline` and no `size`."""

    text: str  # its words, with spaces where the script has them
    box: Box
    angle: float  # degrees, clockwise from left-to-right
    words: tuple[Word, ...]  # in logical order
    baseline: tuple[float, float, float, float] | None = None  # x and y of its start and its end
    size: float | None = None  # the foreground height in pixels, perpendicular to the line
    accepted: bool = False  # a proofreader has confirmed it

    def text_of(self, column: int | None) -> str:
        """The part of `text` that lies in one column of a table."""
        text, rest = "", self.text
        for word in (word for word in self.words if word.text):
            space, _, rest = rest.partition(word.text)
            text += (space[:1] + word.text) * (word.column == column)
        return text.strip()


@dataclass(frozen=True)
class Block:
    """A paragraph or other unit of text. The lines of a table are its rows."""

    box: Box
    lines: tuple[Line, ...]
    is_table: bool = False  # the same as `role == "table"`; giving either sets both
    role: Role = "paragraph"
    header_row_count: int = 0  # of a table

    def __post_init__(self) -> None:
        if self.is_table or self.role == "table":
            object.__setattr__(self, "is_table", True)
            object.__setattr__(self, "role", "table")

    @property
    def cells(self) -> list[list[str]]:
        """The text of a table, row by row, with "" for an empty cell; [] for any other block."""
        columns = sorted({word.column for line in self.lines for word in line.words} - {None})  # type: ignore[type-var]
        return [[line.text_of(column) for column in columns] for line in self.lines if columns]

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines if line.text)


@dataclass(frozen=True)
class Page:
    """One page. Its blocks are in reading order, separated by a blank line in `text`."""

    number: int  # in its file, from 1
    width: int
    height: int
    dpi: tuple[float, float]
    angle: float  # of its text, in degrees clockwise from upright
    blocks: tuple[Block, ...]
    estimated_accuracy: float | None = None  # the expected percentage of correct words
    edited: bool = False  # a proofreader has changed it

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, (block.text for block in self.blocks)))

    @property
    def lines(self) -> tuple[Line, ...]:
        return tuple(line for block in self.blocks for line in block.lines)

    @property
    def words(self) -> tuple[Word, ...]:
        return tuple(word for line in self.lines for word in line.words)


@dataclass(frozen=True)
class Document:
    """The pages of one input."""

    pages: tuple[Page, ...]

    @property
    def text(self) -> str:
        """Every line ends with a newline, and a form feed separates pages."""
        return "\f".join(text and text + "\n" for text in (page.text for page in self.pages))

    @property
    def words(self) -> tuple[Word, ...]:
        return tuple(word for page in self.pages for word in page.words)


@dataclass(frozen=True)
class Identification:
    """The result of `identify`."""

    lang: str  # ready for `tesseract -l`
    scripts: dict[str, float]  # fractions of the text, largest first, without digits


def omit_roles(page: Page, roles: Container[str]) -> Page:
    """Return `page` without the blocks that have one of `roles`."""
    return replace(page, blocks=tuple(block for block in page.blocks if block.role not in roles))
