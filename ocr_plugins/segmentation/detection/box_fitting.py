"""Measuring the text in a box that is known to hold one line, such as a cropped cell."""

from dataclasses import replace

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import WHITE, Mask, to_gray
from ocr_plugins.imaging.geometry import Track
from ocr_plugins.imaging.line_metrics import measure_body
from ocr_plugins.imaging.rectification import ImagePyramid
from ocr_plugins.imaging.strip_geometry import BODY_ROWS, STRIP_ROWS
from ocr_plugins.segmentation.detection.decoding import Detection

_MIN_BODY_FRACTION = 0.25  # of the box height; less is a dash or a period, of unknown size
_DEFAULT_BODY_FRACTION = 0.5  # of the box height
_MIN_BORDER_LENGTH_FRACTION = 0.9  # of the side of the box that a ruling line spans
_MAX_BORDER_THICKNESS_FRACTION = 0.1  # of the box height
_MAX_FRAME_FILL_FRACTION = 0.3  # of the frame's own bounding box


def fit_line_to_box(box: Track, pyramid: ImagePyramid) -> Detection:
    """Return the line inside `box`, a track as high as the box itself, with score 1."""
    rectified = pyramid.rectify_line(replace(box, heights=box.heights * BODY_ROWS / STRIP_ROWS))
    gray = to_gray(rectified)
    is_bright = cv2.threshold(gray, 0, WHITE, cv2.THRESH_OTSU)[1] > 0
    border = np.concatenate([is_bright[0], is_bright[-1], is_bright[:, 0], is_bright[:, -1]])
    # The background is the majority of the box, and of its border in particular.
    is_light = bool(border.mean() + 2 * is_bright.mean() < 3 / 2)
    foreground = _remove_borders(is_bright == is_light)
    center, height = (rows / STRIP_ROWS for rows in measure_body(foreground))
    if height < _MIN_BODY_FRACTION:
        center, height = 1 / 2, _DEFAULT_BODY_FRACTION
    columns = (
        np.flatnonzero(foreground.any(axis=0) | ~foreground.any())
        * box.length
        / foreground.shape[1]
    )
    line = replace(box, offsets=box.heights * (center - 1 / 2), heights=box.heights * height)
    return Detection(line.between(columns[0], columns[-1] + 1), 1.0, is_light, line.height)


def _remove_borders(foreground: Mask) -> Mask:
    """Return the bool mask `foreground` without ruling lines at its edges, unless nothing remains."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(foreground.view(np.uint8))
    left, top, width, height, area = stats.T
    rows, columns = foreground.shape
    touches_edge = (np.minimum(left, top) == 0) | (left + width == columns) | (top + height == rows)
    is_frame = (
        (area < _MAX_FRAME_FILL_FRACTION * width * height)
        & (width > _MIN_BORDER_LENGTH_FRACTION * columns)
        & (height > _MIN_BORDER_LENGTH_FRACTION * rows)
    )
    is_ruling_line = np.where(
        width > height,
        width > _MIN_BORDER_LENGTH_FRACTION * columns,
        height > _MIN_BORDER_LENGTH_FRACTION * rows,
    )
    is_border = touches_edge & (
        is_frame
        | (is_ruling_line & (np.minimum(width, height) < _MAX_BORDER_THICKNESS_FRACTION * rows))
    )
    inner = foreground & ~is_border[labels]
    return np.asarray(inner if inner.any() else foreground)
