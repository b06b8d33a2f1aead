"""Everything that layout analysis takes from the page image: word styles and non-text graphics."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

import ocr_plugins.layout.text_features as text
from ocr_plugins.execution.jit import jit_compile
from ocr_plugins.imaging.arrays import Floats, Pixels, to_gray

EM_PIXELS = 8  # the median font size in `MeasuredWords.graphics`
HORIZONTAL_RULING, VERTICAL_RULING, OTHER_GRAPHICS = 1, 2, 4  # the bits of that map
_OVERSAMPLING = 2  # of the image that is measured, relative to the map
_MARGIN_EMS = 3
_MAX_MAP_PIXELS = 2_000_000
_MIN_EDGE_CONTRAST, _MIN_GRAPHICS_CONTRAST = 10, 24  # gray levels
_MIN_HORIZONTAL_RULING_EMS, _MIN_VERTICAL_RULING_EMS = 2.5, 1.3
_MIN_TEXTURE_PIXELS = 11  # edges that fill such a square are no ruling line
_GRID_STEP_PIXELS = 16  # between the points at which `to_image` is evaluated
_MIN_SYMBOL_SIZE_EMS = 0.8

type PointMap = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class MeasuredWords:
    """The words of a page, in the pixels of `graphics`.

    Attributes:
        boxes: (words, 4) left, top, right and bottom of each word's foreground.
        texts: The text of each word; "" for one that was not recognized.
        styles: (words, 4) log stroke width, log contrast, background intensity from 0 to 1,
            and 1 for light text on a dark background.
        graphics: (rows, columns) uint8 map of the bits `HORIZONTAL_RULING`, `VERTICAL_RULING`
            and `OTHER_GRAPHICS`. The border of a shaded area counts as a ruling line.
    """

    boxes: Floats
    texts: Sequence[str]
    styles: Floats
    graphics: Pixels

    @cached_property
    def text_features(self) -> Floats:
        """The result of `compute_text_features` for `texts`."""
        return text.compute_text_features(self.texts)

    @cached_property
    def em_boxes(self) -> Floats:
        """(words, 4) `boxes`, extended to the height that ascenders and descenders would take."""
        left, top, right, bottom = self.boxes.T
        is_symbol = self.text_features[:, text.IS_SYMBOL] > 0
        sizes = _estimate_font_sizes(self.boxes, self.text_features)
        sizes[is_symbol] = np.maximum(bottom - top, _MIN_SYMBOL_SIZE_EMS * EM_PIXELS)[is_symbol]
        descents = text.DESCENDER_EMS - self.text_features[:, text.DESCENT_EMS]
        bottom = np.where(is_symbol, (top + bottom + sizes) / 2, bottom + descents * sizes)
        return np.column_stack([left, bottom - sizes, right, bottom]).astype(np.float32)

    @property
    def is_right_to_left(self) -> bool:
        """Whether most letters are in a right-to-left script."""
        return bool(self.text_features[:, text.DIRECTION].sum() < 0)

    def mirror(self) -> MeasuredWords:
        """Return the page flipped horizontally, so that right-to-left text runs to the right."""
        boxes = self.boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1)
        boxes[:, ::2] += self.graphics.shape[1]
        return replace(self, boxes=boxes, graphics=cv2.flip(self.graphics, 1))


def measure_words(
    boxes: Floats, texts: Sequence[str], image: Pixels, to_image: PointMap = np.asarray
) -> MeasuredWords:
    """Resample the text area of `image` to a fixed font size, and measure it.

    Args:
        boxes: (words, 4) left, top, right and bottom, in a frame where lines are horizontal and
            whose unit is a pixel of `image`. There is at least one word.
        texts: The text of each word.
        image: uint8, gray or RGB, of either polarity.
        to_image: Maps (points, 2) x and y from the frame of `boxes` to that of `image`.
    """
    em = estimate_median_font_size(boxes, texts)
    origin = boxes[:, :2].min(axis=0) - _MARGIN_EMS * em
    extent = boxes[:, 2:].max(axis=0) + _MARGIN_EMS * em - origin
    scale = min(EM_PIXELS / em, math.sqrt(_MAX_MAP_PIXELS / extent.prod()))
    boxes = ((boxes - np.tile(origin, 2)) * scale).astype(np.float32)
    gray = _resample_area(to_gray(image), origin, extent, scale * _OVERSAMPLING, to_image)
    pixel_boxes = np.rint(boxes * _OVERSAMPLING).astype(np.int64)
    styles = _measure_styles(gray, pixel_boxes)
    return MeasuredWords(boxes, texts, styles, _detect_graphics(gray, pixel_boxes))


def estimate_median_font_size(boxes: Floats, texts: Sequence[str]) -> float:
    """Return the median over characters, in the unit of the (words, 4) `boxes` of `texts`."""
    features = text.compute_text_features(texts)
    weights = np.maximum(features[:, text.LENGTH], 1) * (1.01 - features[:, text.IS_SYMBOL])
    sizes = _estimate_font_sizes(boxes, features)
    return float(np.quantile(sizes, 0.5, weights=weights, method="inverted_cdf"))


def _estimate_font_sizes(boxes: Floats, features: Floats) -> Floats:
    heights = np.maximum(boxes[:, 3] - boxes[:, 1], 1)
    return np.asarray(heights / (features[:, text.ASCENT_EMS] + features[:, text.DESCENT_EMS]))


def _resample_area(
    gray: Pixels, origin: Floats, extent: Floats, scale: float, to_image: PointMap
) -> Pixels:
    """Return the rectangle at `origin` of size `extent`, magnified by `scale`."""
    reduction = 1
    while scale * reduction < 2**-0.5 and min(gray.shape) > 1:
        gray = cv2.resize(gray, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        reduction *= 2
    # Linear upsampling of the grid is exact only between its outermost points.
    columns, rows = np.ceil(extent * scale / _GRID_STEP_PIXELS).astype(int) + 2
    grid = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), axis=-1) - 0.5
    points = to_image(grid.reshape(-1, 2) * (_GRID_STEP_PIXELS / scale) + origin)
    sources: Floats = (points / reduction - 0.5).reshape(rows, columns, 2).astype(np.float32)
    sources = cv2.resize(sources, None, fx=_GRID_STEP_PIXELS, fy=_GRID_STEP_PIXELS)
    inner = slice(_GRID_STEP_PIXELS, -_GRID_STEP_PIXELS)
    return _remap_in_tiles(gray, sources[inner, inner])


def _remap_in_tiles(gray: Pixels, sources: Floats) -> Pixels:
    """`cv2.remap` takes fewer than 2**15 rows and columns at a time."""
    axis = int(np.argmax(sources.shape[:2]))
    tiles = np.array_split(sources, sources.shape[axis] // 2**14 + 1, axis)
    return np.concatenate(
        [
            cv2.remap(gray, tile, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
            for tile in tiles
        ],
        axis,
    )


def _detect_graphics(gray: Pixels, boxes: Floats) -> Pixels:
    """Return `MeasuredWords.graphics` for the oversampled `gray` and its integer word `boxes`."""
    background: Pixels = np.full(gray.shape, 255, np.uint8)
    for left, top, right, bottom in boxes.tolist():
        background[max(top - 1, 0) : bottom + 1, max(left - 1, 0) : right + 1] = 0
    bits: list[Pixels] = []
    edges: Pixels
    for shape, min_length_ems in (
        ((3, 1), _MIN_HORIZONTAL_RULING_EMS),
        ((1, 3), _MIN_VERTICAL_RULING_EMS),
    ):
        gradient = cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, np.ones(shape, np.uint8))
        edges = _reduce_mask(background & cv2.inRange(gradient, _MIN_EDGE_CONTRAST, 255))
        texture: Pixels = cv2.morphologyEx(
            edges, cv2.MORPH_OPEN, np.ones((_MIN_TEXTURE_PIXELS,) * 2, np.uint8)
        )
        edges &= ~texture
        length = round(min_length_ems * EM_PIXELS) | 1
        kernel = np.ones([1 if side > 1 else length for side in shape], np.uint8)
        bits.append(cv2.morphologyEx(edges, cv2.MORPH_OPEN, kernel))
    square = np.ones((3, 3), np.uint8)
    gradient = cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, square)
    edges = cv2.bitwise_and(
        cv2.inRange(gradient, _MIN_GRAPHICS_CONTRAST, 255), cv2.erode(background, square)
    )
    other = _reduce_mask(edges) & ~np.asarray(
        cv2.dilate(cv2.bitwise_or(bits[0], bits[1]), square), np.uint8
    )
    return np.asarray(
        bits[0] & HORIZONTAL_RULING | bits[1] & VERTICAL_RULING | other & OTHER_GRAPHICS
    )


def _reduce_mask(mask: Pixels) -> Pixels:
    """Undo the oversampling; a pixel is 255 where at least half of its source pixels are."""
    factor = 1 / _OVERSAMPLING
    reduced = cv2.resize(mask, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.inRange(reduced, 127, 255))


@jit_compile
def _measure_styles(gray: Pixels, boxes: Floats) -> Floats:
    """Return `MeasuredWords.styles`. Stroke width is twice the foreground's area over its perimeter.

    Each column is compared with its own extremes, so a shadow across a word changes neither the
    stroke width nor the contrast.
    """
    styles = np.zeros((len(boxes), 4), np.float32)
    for index in range(len(boxes)):
        left, top, right, bottom = boxes[index]
        window = gray[max(top - 1, 0) : bottom + 2, max(left - 1, 0) : right + 2]
        rows, columns = window.shape
        darkest, lightest, contrast, polarity = 255.0, 0.0, 1 / 256, 0.0
        dark_area = light_area = perimeter = 0.0
        for column in range(columns if rows else 0):
            low, high, total = 255.0, 0.0, 0.0
            for row in range(rows):
                value = 1.0 * window[row, column]
                low, high, total = min(low, value), max(high, value), total + value
                perimeter += abs(value - window[max(row - 1, 0), column])
                perimeter += abs(value - window[row, max(column - 1, 0)])
            polarity += low + high - window[0, column] - window[rows - 1, column]
            dark_area, light_area = dark_area + high * rows - total, light_area + total - low * rows
            darkest, lightest = min(darkest, low), max(lightest, high)
            contrast = max(contrast, (high - low + 1) / (high + 1))
        is_light = polarity > 0
        styles[index, 0] = np.log(
            2 * ((light_area if is_light else dark_area) + 1) / (perimeter + 1)
        )
        styles[index, 1] = np.log(contrast)
        styles[index, 2] = (darkest if is_light else lightest) / 255
        styles[index, 3] = is_light
    return styles
