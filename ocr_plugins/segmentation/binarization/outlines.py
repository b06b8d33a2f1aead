"""Outlined letters: a fill of one color inside an outline or halo of another.

Color distances are fractions of the reference distance, which is that from the background to the
most distant tenth of the line. Lengths are in pixels of a strip.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Floats, Mask, Pixels

_REFERENCE_DISTANCE_QUANTILE = 0.9
_MIN_FOREGROUND_DISTANCE = 0.3
_MIN_BLEND_DISTANCE = 0.2  # of an outline or fill, from any blend of the other with the background
_MIN_GRAY_BLEND_DISTANCE = 0.1  # the same, as a fraction of a gray line's intensity range
_OUTLINE_DEPTHS_PIXELS = (1, 2)  # where the outline color is sampled
_MIN_FILL_DEPTH_PIXELS = 2.8
_SAMPLE_COLUMNS = 200  # from the middle of the line
_OPENING_KERNEL = np.ones((3, 3), np.uint8)
_MIN_FILL_FRACTION = 0.1  # of the letters' area; thinner letters cannot have an outline
_MAX_OUTLINE_WIDTH_PIXELS = 3.5
_MIN_MAJORITY_FRACTION = 0.8


class OutlineColors(NamedTuple):
    """The colors of outlined letters, each float32 (channels,)."""

    fill: Floats
    outline: Floats
    background: Floats

    @property
    def channel_weights(self) -> Floats:
        """The projection under which the fill is darker than both other colors."""
        axis = _compute_blend_offset(self.fill, self.outline, self.background)
        return np.asarray(axis / np.abs(axis).sum(), np.float32)


def estimate_outline_colors(body: Pixels, surround: Pixels) -> OutlineColors | None:
    """Return the colors of the line's outlined letters, or `None` if they have no outline.

    `body` holds the body rows of a raw uint8 strip, and `surround` some of its background rows.
    """
    offset = max(body.shape[1] - _SAMPLE_COLUMNS, 0) // 2
    middle = slice(offset, offset + _SAMPLE_COLUMNS)
    body, background = (
        _to_channels_first(body[:, middle]),
        _compute_median_color(_to_channels_first(surround[:, middle][:, ::4])),
    )
    if len(background) == 1 and not _is_mid_intensity(background.item(), body[0]):
        return None
    distances = _compute_distances(body, background)
    reference_distance = np.sort(distances[::2, ::2], axis=None)[
        int(distances[::2, ::2].size * _REFERENCE_DISTANCE_QUANTILE)
    ]
    depth = _compute_depths(letters := distances > _MIN_FOREGROUND_DISTANCE * reference_distance)
    is_interior = depth > _MIN_FILL_DEPTH_PIXELS
    if np.count_nonzero(is_interior) <= _MIN_FILL_FRACTION * np.count_nonzero(letters):
        return None
    if not (layers := [np.rint(depth) == layer for layer in _OUTLINE_DEPTHS_PIXELS])[0].any():
        return None
    fill = _compute_median_color(body[:, is_interior])
    outline = max(
        (_compute_median_color(body[:, layer]) for layer in layers),
        key=lambda color: _compute_blend_distance(color, fill, background),
    )
    if (
        min(
            _compute_blend_distance(outline, fill, background),
            _compute_blend_distance(fill, outline, background),
        )
        <= _MIN_BLEND_DISTANCE * reference_distance
    ):
        return None
    colors = OutlineColors(fill, outline, background)
    nearest = np.argmin([_compute_distances(body, color) for color in colors], axis=0)
    is_fill, is_rim, is_ground = (nearest == index for index in range(len(colors)))
    # A thin blend between the fill and the outline may have the background's color.
    outside = cv2.morphologyEx(is_ground.view(np.uint8), cv2.MORPH_OPEN, _OPENING_KERNEL) > 0
    # Words in two colors, or a two-color background, fail these adjacency tests.
    is_adjacent = _covers_majority(_compute_depths(~is_fill) < _MAX_OUTLINE_WIDTH_PIXELS, is_rim)
    return (
        colors
        if is_adjacent and _is_bordered(is_rim, is_fill) and _is_bordered(is_rim, outside)
        else None
    )


def _is_mid_intensity(background: float, gray: Pixels) -> bool:
    """Return whether `background` lies well inside the range of `gray`.

    Without color, the outline and the fill can only be told from blends if it lies between them.
    """
    darkest, lightest, *_ = cv2.minMaxLoc(gray)
    return min(background - darkest, lightest - background) > _MIN_GRAY_BLEND_DISTANCE * (
        lightest - darkest
    )


def _is_bordered(outline: Mask, other: Mask) -> bool:
    gaps = np.rint(_compute_depths(~other))
    return any(_covers_majority(outline, gaps == layer) for layer in _OUTLINE_DEPTHS_PIXELS)


def _covers_majority(mask: Mask, part: Mask) -> bool:
    return bool(np.count_nonzero(mask & part) > _MIN_MAJORITY_FRACTION * np.count_nonzero(part))


def _compute_depths(mask: Mask) -> Floats:
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3)


def _to_channels_first(pixels: Pixels) -> Pixels:
    """Return `pixels` as contiguous (channels, rows, columns), on which numpy is much faster."""
    return np.atleast_3d(pixels).transpose(2, 0, 1).copy()


def _compute_median_color(channels: Pixels) -> Floats:
    ranked = np.sort(channels.reshape(len(channels), -1), kind="stable")
    return ranked[:, ranked.shape[1] // 2].astype(np.float32)


def _compute_distances(channels: Pixels, color: Floats) -> Floats:
    return np.asarray(np.sqrt(np.square(channels - color[:, None, None]).sum(axis=0)))


def _compute_blend_offset(color: Floats, first: Floats, second: Floats) -> Floats:
    """Return the shortest vector from `color` to a blend of `first` and `second`."""
    direction = second - first
    return np.asarray(
        first
        - color
        + direction * min(max((color - first) @ direction / (direction @ direction + 1), 0), 1)
    )


def _compute_blend_distance(color: Floats, first: Floats, second: Floats) -> float:
    return math.hypot(*_compute_blend_offset(color, first, second))
