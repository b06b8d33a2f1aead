"""Perspective correction: a homography under which the body height is uniform over the page."""

from collections.abc import Sequence

import numpy as np

from ocr_plugins.imaging.arrays import Floats, Points
from ocr_plugins.imaging.geometry import Track, to_xy_pairs
from ocr_plugins.layout.dewarping import Dewarper
from ocr_plugins.layout.robust_fitting import compute_cauchy_loss, fit_robustly

_LOG_HEIGHT_NOISE = 0.05
_MIN_LINE_COUNT = 6  # with fewer, different font sizes pass for perspective
_MIN_LINE_LENGTH_BODY_HEIGHTS = 5  # the height of a shorter line depends on its letters
_MAX_LOSS_RATIO = 0.7  # the height gradient must reduce the loss to this ratio
_MAX_DEPTH_CHANGE = 0.5  # relative to the center, at any line


class PageRectifier:
    """Maps page points to a frame without the rotation, perspective and curl of `tracks`."""

    def __init__(self, tracks: Sequence[Track]) -> None:
        self._center = complex(np.mean([track.middle for track in tracks]))
        self._depth_gradient = self._fit_depth_gradient(tracks)
        self._dewarper = Dewarper(list(map(self._project_track, tracks)))

    def map_points(self, points: Points) -> Points:
        """Map the 1-D complex page `points` to the rectified frame, of about the same scale."""
        return np.asarray(
            self._dewarper.dewarp_points(to_xy_pairs(self._project(points))) @ (1, 1j)
        )

    def _fit_depth_gradient(self, tracks: Sequence[Track]) -> complex:
        """Return g, as x + iy, for the homography p / (1 + g . p); 0 without clear evidence."""
        dewarper = Dewarper(tracks)
        lines = [
            track
            for track in tracks
            if dewarper.is_aligned(track.angle)
            and track.length > _MIN_LINE_LENGTH_BODY_HEIGHTS * track.height
        ]
        if len(lines) < _MIN_LINE_COUNT:
            return 0
        direction = np.exp(1j * dewarper.angle)
        points = (np.concatenate([track.centres for track in lines]) - self._center) / direction
        log_heights = np.log(np.concatenate([track.heights for track in lines]))
        log_heights -= np.median(log_heights)
        size = np.abs(points).max()
        # Under the homography, the log height changes by g.x along the lines and by 2 g.y across.
        terms = np.column_stack([points.real / size, 2 * points.imag / size, np.ones(len(points))])
        fitted = fit_robustly(terms, log_heights, _LOG_HEIGHT_NOISE)
        loss, flat_loss = (
            compute_cauchy_loss(residuals, _LOG_HEIGHT_NOISE)
            for residuals in (log_heights - terms @ fitted, log_heights)
        )
        gradient = complex(*fitted[:2]) / size * direction
        ends = np.array([track.ends for track in tracks]).ravel() - self._center
        is_moderate = np.abs(_dot(gradient, ends)).max() < _MAX_DEPTH_CHANGE
        return gradient if loss < _MAX_LOSS_RATIO * flat_loss and is_moderate else 0

    def _project(self, points: Points) -> Points:
        offsets = points - self._center
        return np.asarray(offsets / (1 + _dot(self._depth_gradient, offsets)))

    def _project_track(self, track: Track) -> Track:
        centers, normals = track.axes(track.steps)
        projected = self._project(centers)
        chord = projected[-1] - projected[0]
        angle = track.angle + np.angle(chord / (centers[-1] - centers[0]))
        aligned = (projected - projected[0]) / np.exp(1j * angle)
        heights = np.abs(self._project(centers + normals) - projected)
        origin = projected[0].real, projected[0].imag
        return Track(origin, float(angle), aligned[-1].real, aligned.imag, heights)


def _dot(vector: complex, points: Points) -> Floats:
    return np.asarray((points * np.conj(vector)).real)
