"""The types that pass into and out of the two hooks."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ocr_plugins.errors import PluginError
from ocr_plugins.imaging.arrays import FOREGROUND_THRESHOLD, WHITE, Floats, Mask, Pixels
from ocr_plugins.imaging.geometry import Track, compute_bounding_box
from ocr_plugins.imaging.strip_geometry import (
    BODY_ROWS,
    MIDDLE_ROW,
    STRIP_EXTENT_BODY_HEIGHTS,
    warp_strip_to_page,
)
from ocr_plugins.layer_content import TextLayer
from ocr_plugins.results import Box

_MIN_SCENE_LINE_SCORE = 0.85
_MIN_BEST_LINE_SCORE = 0.65


@dataclass(frozen=True, eq=False)
class PageImage:
    """One page, upright and with square pixels; a fax, for example, has been resampled."""

    pixels: Pixels  # uint8: (rows, columns) gray or (rows, columns, 3) RGB
    dpi: tuple[float, float] = (300.0, 300.0)  # of the input
    is_pdf_page: bool = field(default=False, kw_only=True)
    number: int = 1
    shrink: tuple[float, float] = (1.0, 1.0)  # x and y scale from `pixels` to the input's pixels
    original: Pixels | None = None  # before resampling or conversion to gray, for PDF output
    jpeg: Callable[[], bytes] | None = None  # returns the input's JPEG data, if it is a JPEG
    text_layer: TextLayer | None = None  # the visible text of a PDF page

    @cached_property
    def input_size(self) -> tuple[int, int]:
        """Width and height in the input's pixels, the unit of all results."""
        return round(self.size[0] * self.shrink[0]), round(self.size[1] * self.shrink[1])

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of `pixels`."""
        return self.pixels.shape[1], self.pixels.shape[0]

    def with_pixels(self, pixels: Pixels) -> PageImage:
        """Return the page with other `pixels`, of any size. Results keep the input's coordinates."""
        (width, height), (rows, columns) = self.input_size, pixels.shape[:2]
        return replace(self, pixels=pixels, shrink=(width / columns, height / rows))


@dataclass(frozen=True, eq=False)
class Strip:
    """The rectified image of a candidate line: uint8 (`STRIP_ROWS`, columns), dark on white."""

    track: Track
    pixels: Pixels
    score: float = 1.0  # the segmenter's text probability
    detail: Callable[[Box], Pixels] | None = None  # renders the cleaned line at page resolution
    # of dark text, for each column: contrast over background intensity
    strength: Floats | None = None
    grey: Pixels | None = None  # the uncleaned line, dark on light, for retries
    joined: Mask | None = None  # blank columns that are not spaces, as in a comb field

    @cached_property
    def mask(self) -> Mask:
        """Bool (rows, columns), true on foreground."""
        return self.pixels < FOREGROUND_THRESHOLD

    @cached_property
    def inked(self) -> Mask:
        """Bool (columns,), true where a column has foreground."""
        return np.asarray(self.mask.any(axis=0))

    @cached_property
    def median_strength(self) -> float:
        """The median of `strength`; NaN for light text."""
        return (
            math.nan
            if self.strength is None
            else float(np.sort(self.strength)[len(self.strength) // 2])
        )

    def turned(self) -> Strip:
        """Return the strip rotated by 180 degrees."""
        field_names = ("pixels", "strength", "grey", "joined")
        flipped: dict[str, Any] = {
            name: np.flip(array).copy()
            for name in field_names
            if (array := getattr(self, name)) is not None
        }
        return replace(self, track=self.track.turned(), **flipped)

    def within(self, spans: Iterable[tuple[int, int]]) -> Strip:
        """Return the strip with all columns outside the (start, stop) `spans` erased."""
        erased = np.ones(self.pixels.shape, bool)
        for start, stop in spans:
            erased[:, start:stop] = False
        return self.without(erased)

    def without(self, unwanted: Mask) -> Strip:
        """Return the strip erased where the bool (rows, columns) mask `unwanted` is true."""
        blank = unwanted * np.uint8(WHITE)
        if not blank.any():
            return self
        return replace(
            self,
            pixels=self.pixels | blank,
            grey=None if self.grey is None else self.grey | blank,
            detail=lambda box: self.draw(box) | warp_strip_to_page(blank, self.track, box, WHITE),
        )

    def to_page(self, column: Floats, row: Floats) -> tuple[Floats, Floats]:
        """Convert the strip coordinates `column` and `row` to page x and y."""
        along = column * (self.track.length / self.pixels.shape[1])
        return self.track.to_page(along, (row - MIDDLE_ROW) / BODY_ROWS)

    def draw(self, box: Box) -> Pixels:
        """Return the cleaned line within the page region `box`, as uint8, dark on white."""
        return (
            self.detail(box)
            if self.detail
            else warp_strip_to_page(self.pixels, self.track, box, WHITE)
        )


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The result of `preprocess`: the candidate lines of `image`, in any order and orientation."""

    image: PageImage
    strips: Sequence[Strip]

    @cached_property
    def cleaned(self) -> Pixels:
        """The text alone as uint8, dark on white, in page coordinates. It is rendered on first use."""
        page = np.full(self.image.pixels.shape[:2], WHITE, np.uint8)
        for strip in self.strips:
            x, y = strip.track.outline(STRIP_EXTENT_BODY_HEIGHTS).T
            box = compute_bounding_box(x, y, *self.image.size)
            window = page[box.top : box.bottom, box.left : box.right]
            np.minimum(window, strip.draw(box), out=window)
        return page

    @property
    def mask(self) -> Mask:
        """Bool (rows, columns), true on foreground."""
        return self.cleaned < FOREGROUND_THRESHOLD


@dataclass(frozen=True)
class Run:
    """A script run: adjacent words of one script, from strip column `start` up to `stop`."""

    start: int
    stop: int
    script: str
    packs: tuple[str, ...]  # candidates, chosen among by language; if empty, the run is not read
    rival: Run | None = None  # the next script to try if the confidence is low
    lead: float = math.inf  # the router's log-odds for this script against Latin

    def __post_init__(self) -> None:
        packs: object = self.packs
        if not isinstance(packs, tuple | list) or not {*map(type, packs)} <= {str}:
            raise PluginError(f'`Run.packs` must be a tuple, as in ("eng",), got {packs!r}')
        object.__setattr__(self, "packs", tuple(packs))

    @property
    def width(self) -> int:
        """In strip columns."""
        return self.stop - self.start


@dataclass(frozen=True, eq=False)
class RoutedLine:
    """A strip that is text, with its script runs."""

    strip: Strip  # in its upright orientation
    runs: Sequence[Run]  # from left to right
    score: float = 1.0  # the router's text probability
    vertical: bool = False  # a column of upright characters, whose strip runs from top to bottom


@dataclass(frozen=True, eq=False)
class Routing:
    """The result of `route`."""

    lines: Sequence[RoutedLine]  # the strips that are text
    document: float = 1.0  # down to 0 for a scene, where words need a higher confidence

    @property
    def likely_lines(self) -> list[RoutedLine]:
        """The lines to use without recognition: in a scene, only those with a high score."""
        # The best line has a lower threshold, since few input images contain no text.
        best = max((line.score for line in self.lines), default=0)
        min_score = (1 - self.document) * min(
            _MIN_SCENE_LINE_SCORE, max(best, _MIN_BEST_LINE_SCORE)
        )
        return [line for line in self.lines if line.score >= min_score]
