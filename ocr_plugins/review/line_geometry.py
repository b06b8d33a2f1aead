"""Positions along a line of any angle, and upright crops of it. Units are the input's pixels."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Pixels
from ocr_plugins.results import Box
from ocr_plugins.stages import PageImage

_MARGIN_LINE_HEIGHTS = 0.15


class Crop(NamedTuple):
    """A rectangle on the page after the page is rotated counterclockwise by `angle` degrees."""

    left: float
    top: float
    width: float
    height: float
    angle: float


def compute_crop(boxes: Sequence[Box], angle: float) -> Crop:
    """Return the rectangle at `angle` degrees that encloses `boxes`, with a margin."""
    cosine, sine = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    corners = [(x, y) for box in boxes for x in box[0::2] for y in box[1::2]]
    xs = [x * cosine + y * sine for x, y in corners]
    ys = [y * cosine - x * sine for x, y in corners]
    width, height = max(xs) - min(xs), max(ys) - min(ys)
    margin = max(_MARGIN_LINE_HEIGHTS * height, 1)
    return Crop(min(xs) - margin, min(ys) - margin, width + 2 * margin, height + 2 * margin, angle)


def extract_crop(image: PageImage, page_size: tuple[int, int], crop: Crop) -> Pixels:
    """Return `crop` of `image`, upright, as uint8 (rows, columns) or (rows, columns, 3).

    `page_size` is the width and height of the stored page, in whose pixels `crop` is given.
    """
    cosine, sine = math.cos(math.radians(crop.angle)), math.sin(math.radians(crop.angle))
    rotation = np.array([[cosine, -sine], [sine, cosine]])
    offset = np.divide(image.size, page_size) * (rotation @ (crop.left, crop.top))
    size = np.abs(rotation.T) @ np.divide(image.size, page_size) * (crop.width, crop.height)
    pixels = cv2.warpAffine(
        image.pixels,
        np.column_stack([rotation, offset]),
        (math.ceil(size[0]), math.ceil(size[1])),
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return np.asarray(pixels, np.uint8)


def split_box(box: Box, weights: Sequence[int], angle: float) -> list[Box]:
    """Split `box` in proportion to `weights`, in the direction `angle` degrees clockwise from +x."""
    quadrant = round(angle / 90) % 4
    axis = quadrant % 2
    start, stop = box[axis::2] if quadrant < 2 else box[axis::2][::-1]
    edges = [
        round(start + (stop - start) * total / sum(weights))
        for total in accumulate(weights, initial=0)
    ]
    spans = [(min(pair), max(*pair, min(pair) + 1)) for pair in pairwise(edges)]
    return [
        box._replace(top=low, bottom=high) if axis else box._replace(left=low, right=high)
        for low, high in spans
    ]


def compute_box_distance(first: Box, second: Box) -> float:
    """Return the length of the shortest segment between the boxes `first` and `second`."""
    return math.hypot(
        max(first.left - second.right, second.left - first.right, 0),
        max(first.top - second.bottom, second.top - first.bottom, 0),
    )
