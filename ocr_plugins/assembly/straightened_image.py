"""The straightened page: each line's strip, placed horizontally at its rectified position."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import FOREGROUND_THRESHOLD, WHITE, Pixels, Points
from ocr_plugins.imaging.geometry import compute_bounding_box, to_xy_pairs
from ocr_plugins.imaging.strip_geometry import BODY_ROWS, MIDDLE_ROW, STRIP_EXTENT_BODY_HEIGHTS
from ocr_plugins.stages import Strip

type PointMapping = Callable[[Points], Points]

STRAIGHTENED_DPI = 300.0
_TARGET_BODY_HEIGHT_PIXELS = 26  # that of 10-point text at that resolution, which Tesseract expects
_MAX_SNAP_RADIANS = math.radians(25)  # a line this near to an axis is aligned with it
_PAGE_MARGIN_PIXELS = 2 * _TARGET_BODY_HEIGHT_PIXELS
_MAX_OUTPUT_PIXELS = 100_000_000
_MAX_OUTPUT_SIDE_PIXELS = 32_000  # Tesseract's limit
_SAMPLE_FRACTIONS = np.linspace(0, 1, 9)  # along a line


class _Placement(NamedTuple):
    """A straight line in the rectified frame: its center, and two vectors as x + iy."""

    center: complex
    span: complex  # from its start to its end
    normal: complex  # one body height downwards


def render_straightened_page(strips: Sequence[Strip], map_points: PointMapping) -> Pixels:
    """Return the uint8 page of `strips`, dark on white, at the target body height.

    `map_points` removes the page's rotation, perspective and curl. Each strip is already straight,
    so whatever curl remains only shifts a line.
    """
    placements = [_place_strip(strip, map_points) for strip in strips]
    corners = np.concatenate(list(map(_compute_corners, placements)))
    origin, size = (
        complex(corners.real.min(), corners.imag.min()),
        np.ptp(to_xy_pairs(corners), axis=0),
    )
    heights = [abs(placement.normal) for placement in placements]
    median_height = np.quantile(
        heights, 0.5, weights=[strip.inked.sum() + 1 for strip in strips], method="inverted_cdf"
    )
    scale = min(
        _TARGET_BODY_HEIGHT_PIXELS / float(median_height),
        math.sqrt(_MAX_OUTPUT_PIXELS / size.prod()),
        _MAX_OUTPUT_SIDE_PIXELS / size.max(),
    )
    page = np.full(
        np.ceil(size[::-1] * scale).astype(int) + 2 * _PAGE_MARGIN_PIXELS, WHITE, np.uint8
    )
    margin = complex(_PAGE_MARGIN_PIXELS, _PAGE_MARGIN_PIXELS)
    for strip, (center, span, normal) in zip(strips, placements, strict=True):
        _draw_strip(
            page,
            strip.pixels,
            _Placement((center - origin) * scale + margin, span * scale, normal * scale),
        )
    return page


def _place_strip(strip: Strip, map_points: PointMapping) -> _Placement:
    centers, normals = strip.track.axes(_SAMPLE_FRACTIONS * strip.track.length)
    mapped, below = np.split(map_points(np.concatenate([centers, centers + normals])), 2)
    span = mapped[-1] - mapped[0]
    direction = span / abs(span)
    height = abs(((below - mapped).mean() / direction).imag)
    axis = 1j ** round(np.angle(direction) / (math.pi / 2))
    if abs(np.angle(direction / axis)) < _MAX_SNAP_RADIANS:
        direction = axis
    return _Placement(mapped.mean(), abs(span) * direction, 1j * height * direction)


def _compute_corners(placement: _Placement) -> Points:
    center, span, normal = placement
    extent = STRIP_EXTENT_BODY_HEIGHTS * normal
    return np.array(
        [center + side * span / 2 + sign * extent for side in (-1, 1) for sign in (-1, 1)]
    )


def _draw_strip(page: Pixels, pixels: Pixels, placement: _Placement) -> None:
    """Darken `page` by the uint8 strip `pixels` at `placement`."""
    corners = _compute_corners(placement)
    box = compute_bounding_box(corners.real, corners.imag, page.shape[1], page.shape[0])
    column_step, row_step = placement.span / pixels.shape[1], placement.normal / BODY_ROWS
    first_pixel = (
        placement.center - placement.span / 2 + column_step / 2 + (0.5 - MIDDLE_ROW) * row_step
    )
    offset = first_pixel - complex(box.left + 0.5, box.top + 0.5)
    matrix = to_xy_pairs(np.array([column_step, row_step, offset])).T
    warped = cv2.warpAffine(
        pixels, matrix, (box.width, box.height), flags=cv2.INTER_CUBIC, borderValue=(WHITE,)
    )
    gain = max(abs(row_step), 1)  # keeps the edges of enlarged text sharp
    warped = cv2.addWeighted(warped, gain, warped, 0, FOREGROUND_THRESHOLD * (1 - gain))
    window = page[box.top : box.bottom, box.left : box.right]
    np.minimum(window, warped, out=window)
