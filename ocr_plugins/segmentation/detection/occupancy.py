"""A low-resolution raster of the page that records which line occupies each position."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Ints, Mask, Points
from ocr_plugins.imaging.geometry import Track, to_xy_pairs

BAND_RADIUS_BODY_HEIGHTS = 0.45  # the bands of adjacent lines do not overlap
_CELLS_PER_BODY_HEIGHT = 6  # of the smallest line
_MAX_CELL_COUNT = 9_000_000
_BORDER_CELLS = 2  # always 0, which is the value of every position outside the raster


class OccupancyMap:
    """An int32 raster around `tracks`, initially 0. A track's band has `radius` body heights."""

    def __init__(self, tracks: Sequence[Track], radius: float = BAND_RADIUS_BODY_HEIGHTS) -> None:
        points = np.concatenate(
            [np.zeros((1, 2)), *(outlines := [t.outline(radius) for t in tracks])]
        )
        self._corner, size = points.min(axis=0), np.ptp(points, axis=0) + 1
        min_height = min((track.height for track in tracks), default=1)
        self._scale = min(
            _CELLS_PER_BODY_HEIGHT / min_height, math.sqrt(_MAX_CELL_COUNT / size.prod()), 1
        )
        self._cells = np.zeros((size[::-1] * self._scale).astype(int) + 3 * _BORDER_CELLS, np.int32)
        self._outlines = dict(zip(tracks, outlines, strict=True))

    def get_band(self, track: Track) -> tuple[Ints, Mask]:
        """Return a writable view of the cells around `track`, and the mask of its band in them."""
        left, top, width, height = cv2.boundingRect(polygon := self._locate(self._outlines[track]))
        band = np.zeros((height, width), bool)
        cv2.fillPoly(band.view(np.uint8), [polygon], 1, offset=(-left, -top))
        return self._cells[top : top + height, left : left + width], band

    def fill_band(self, track: Track, value: int) -> None:
        """Set the band of `track` to `value`."""
        cv2.fillPoly(self._cells, [self._locate(self._outlines[track])], value)

    def get_values(self, points: Points) -> Ints:
        """Return the value at each of the complex page `points`, in their shape."""
        indices = self._locate(to_xy_pairs(points)).clip(0, np.array(self._cells.shape[::-1]) - 1)
        return np.asarray(self._cells[indices[..., 1], indices[..., 0]])

    def _locate(self, xy_pairs: Points) -> Ints:
        return np.asarray(
            np.rint((xy_pairs - self._corner) * self._scale) + _BORDER_CELLS, np.int32
        )
