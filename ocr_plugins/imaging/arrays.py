"""Type aliases for the arrays that pass between stages, and elementary array operations."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

# OpenCV's annotations do not carry the dtype, so the aliases document it.
type Pixels = NDArray[Any]  # uint8: (rows, columns) gray or (rows, columns, 3) RGB
type Mask = NDArray[Any]  # bool: True on foreground
type Floats = NDArray[Any]
type Ints = NDArray[Any]
type Points = NDArray[Any]  # complex: x + iy

WHITE = 255
FOREGROUND_THRESHOLD = 128  # in a cleaned image, pixels below this intensity are foreground
LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)  # of red, green and blue
_FALSE_PADDING = np.zeros(1, bool)
_ZERO_DIFFERENCE = 128  # the uint8 value that encodes a difference of 0
_CHANNEL_DIFFERENCE_MATRIX = np.array(
    [[1, -1, 0, _ZERO_DIFFERENCE], [0, 1, -1, _ZERO_DIFFERENCE], [-1, 0, 1, _ZERO_DIFFERENCE]],
    np.float32,
)


def to_gray(pixels: Pixels) -> Pixels:
    """Convert uint8 `pixels`, (rows, columns) or (rows, columns, 3) RGB, to (rows, columns)."""
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def has_color(pixels: Pixels, min_difference: float) -> bool:
    """Return whether two channels of any of the uint8 `pixels` differ by `min_difference` or more.

    `min_difference` is in intensity levels, and must be below 128.
    """
    if pixels.ndim == 2:
        return False
    differences = cv2.transform(pixels, _CHANNEL_DIFFERENCE_MATRIX)
    return (
        max(int(differences.max()) - _ZERO_DIFFERENCE, _ZERO_DIFFERENCE - int(differences.min()))
        >= min_difference
    )


def find_true_runs(values: ArrayLike) -> Ints:
    """Return the start and stop index of each run of true `values`, as (run count, 2) integers."""
    padded = np.concatenate((_FALSE_PADDING, values, _FALSE_PADDING))
    return np.asarray((padded[1:] != padded[:-1]).nonzero()[0].reshape(-1, 2))


def find_vertical_neighbors(y: Floats, max_distance: Floats, other_y: Floats) -> Iterator[Ints]:
    """Yield, for each `y[i]`, the indices of the `other_y` values within `max_distance[i]` of it."""
    order = np.argsort(other_y, kind="stable")
    lows = np.searchsorted(other_y[order], y - max_distance)
    highs = np.searchsorted(other_y[order], y + max_distance, "right")
    return (order[low:high] for low, high in zip(lows, highs, strict=True))
