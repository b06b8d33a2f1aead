"""Strips from the boxes of an external detector."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ocr_plugins.errors import PluginError
from ocr_plugins.imaging.geometry import Track
from ocr_plugins.imaging.rectification import ImagePyramid
from ocr_plugins.segmentation.binarization.strips import create_strips
from ocr_plugins.segmentation.detection.box_fitting import fit_line_to_box
from ocr_plugins.segmentation.detection.clearance import measure_clearances
from ocr_plugins.stages import PageImage, Segmentation


def cut_strips(image: PageImage, boxes: Iterable[ArrayLike]) -> Segmentation:
    """Rectify and clean each box that contains foreground, as a result for the `preprocess` hook.

    Args:
        image: The page that the hook received. Its text may be dark or light.
        boxes: One for each line or word, in the pixels of `image`: (left, top, right, bottom),
            or four (x, y) corners clockwise from the top left of the text.

    Raises:
        PluginError: If a box has another shape or a non-finite coordinate.
    """
    pyramid = ImagePyramid(image.pixels)
    tracks = filter(None, map(_convert_box_to_track, boxes))
    lines = measure_clearances([fit_line_to_box(track, pyramid) for track in tracks])
    return Segmentation(image, create_strips(lines, pyramid, jobs=1))


def _convert_box_to_track(box: ArrayLike) -> Track | None:
    """Return a track as high as `box`, or `None` if a side is shorter than one pixel."""
    points = np.asarray(box, float)
    if points.shape == (4,):
        points = points[[[0, 1], [2, 1], [2, 3], [0, 3]]]
    if points.shape != (4, 2) or not np.isfinite(points).all():
        raise PluginError(
            f"a box is (left, top, right, bottom) or four (x, y) corners, not {box!r}"
        )
    top_left, top_right, bottom_right, bottom_left = points
    start, end = (top_left + bottom_left) / 2, (top_right + bottom_right) / 2
    heights = np.array([math.dist(top_left, bottom_left), math.dist(top_right, bottom_right)])
    if min(math.dist(start, end), *heights) < 1:
        return None
    angle = math.atan2(*(end - start)[::-1])
    return Track((start[0], start[1]), angle, math.dist(start, end), np.zeros(2), heights)
