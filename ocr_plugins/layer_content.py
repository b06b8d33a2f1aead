"""The values that describe a page's text layer. Coordinates are pixels of the rendered page."""

from dataclasses import dataclass
from typing import NamedTuple

from ocr_plugins.imaging.arrays import Pixels


class LayerWord(NamedTuple):
    """A visible word. `glyph_boxes` are left, top, right, bottom in the frame of its line."""

    text: str
    font_id: int  # of its first character; unique within the page
    glyph_boxes: list[tuple[float, float, float, float]]

    @property
    def box(self) -> tuple[float, float, float, float]:
        """The union of `glyph_boxes`."""
        lefts, tops, rights, bottoms = zip(*self.glyph_boxes, strict=True)
        return min(lefts), min(tops), max(rights), max(bottoms)


class LayerLine(NamedTuple):
    """Adjacent words on one baseline, from left to right.

    The line's frame is the page rotated so that `direction` points right: the frame position
    x + iy lies at `(x + iy) * direction` on the page.
    """

    words: list[LayerWord]
    direction: complex
    baseline: float  # y in the line's frame
    font_size: float


@dataclass(frozen=True, eq=False)
class TextLayer:
    """The visible text of a PDF page."""

    lines: list[LayerLine]
    background: Pixels  # uint8 RGB: the page rendered without any text
    has_graphics: bool  # images, outlines or annotations, which may show more text
