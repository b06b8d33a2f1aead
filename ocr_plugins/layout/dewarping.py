"""Dewarping: estimating the rotation, curvature and shear of a page from its text lines."""

import math
from collections.abc import Sequence

import numpy as np

from ocr_plugins.imaging.arrays import Floats, Ints, Mask
from ocr_plugins.imaging.geometry import Track
from ocr_plugins.layout.robust_fitting import compute_cauchy_loss, fit_robustly
from ocr_plugins.layout.row_neighbors import find_row_neighbors
from ocr_plugins.stages import RoutedLine

# A line farther from the page's angle has its own direction.
_MAX_ALIGNED_RADIANS = math.radians(25)
_MIN_LONG_LINE_BODY_HEIGHTS = 6  # from this length, a line's own centerline is evidence
_NOISE_BODY_HEIGHTS = 0.2  # the measurement error of a line's center or end
_ALIGNMENT_ITERATIONS = 3  # of matching row neighbors and aligning them
# In text sizes from the center; the correction is constant beyond.
_MAX_NORMALIZED_COORDINATE = 0.75
_MIN_CURVATURE_EVIDENCE_BODY_HEIGHTS = 100  # total line length
_MAX_LOSS_RATIO = 0.9  # a correction must reduce the loss to this ratio
_MIN_CURVATURE_BODY_HEIGHTS = 0.3  # less is harmless
_MIN_SHEAR_BASE_BODY_HEIGHTS = 2  # shear is measured between line ends this far apart
_MAX_SHEAR_BASE_BODY_HEIGHTS = 12
_MAX_SHEAR = 0.2
_SHEAR_NEIGHBOR_COUNT = 30  # in y order
_MIN_SHEAR = 0.01  # less is caused by glyph shapes
_MIN_SHEAR_PAIR_COUNT = 8
_MIN_SHEAR_LINE_COUNT = 20  # among fewer, ragged ends may align by chance
_INVERSION_ITERATIONS = 8  # of fixed-point iteration


class Dewarper:
    """Maps page points to a frame where the lines of `tracks` are horizontal and margins vertical.

    The mapping is a pure rotation, unless there is good evidence of curvature or shear.
    """

    def __init__(self, tracks: Sequence[Track]) -> None:
        self.angle = _estimate_main_angle(tracks)
        self._center, self._size = np.zeros(2), 1.0
        self._curvature, self._shear = (
            np.zeros(len(_compute_curvature_terms(np.zeros((1, 2))).T)),
            np.zeros(2),
        )
        self._is_flat = True
        tracks = [track for track in tracks if self.is_aligned(track.angle)]
        if len(tracks) <= 1:
            return
        points = np.concatenate([track.spine for track in tracks])
        self._center, self._size = points.mean(axis=0), float(np.ptp(points, axis=0).max())
        self._height = float(np.median([track.height for track in tracks])) / self._size
        for _ in range(_ALIGNMENT_ITERATIONS):
            starts, ends, _ = self._find_horizontal_pairs(tracks)
            run, rise = (ends - starts).T
            self.angle += float(
                fit_robustly(run[:, None], rise, _NOISE_BODY_HEIGHTS * self._height)[0]
            )
        for _ in range(_ALIGNMENT_ITERATIONS):
            self._fit_curvature(tracks)
            if self._is_flat:
                break
        self._fit_shear(
            [track for track in tracks if track.length > _MIN_LONG_LINE_BODY_HEIGHTS * track.height]
        )

    def is_aligned(self, angles: Floats | float) -> Mask:
        """Return whether each of `angles`, in radians, is about the direction of the page's text."""
        return np.asarray(np.cos(angles - self.angle) > math.cos(_MAX_ALIGNED_RADIANS))

    def dewarp_points(self, points: Floats) -> Floats:
        """Map (count, 2) page `points` to the dewarped frame, whose unit is also a pixel."""
        rotated = self._rotate_points(points)
        return np.asarray((rotated + self._compute_correction(rotated)) * self._size)

    def warp_points(self, points: Floats) -> Floats:
        """Map (count, 2) dewarped `points` to the page: the inverse of `dewarp_points`."""
        rotated = dewarped = points / self._size
        for _ in range(0 if self._is_flat else _INVERSION_ITERATIONS):
            rotated = dewarped - self._compute_correction(rotated)
        return np.asarray(rotated * self._size @ self._rotation.T + self._center)

    @property
    def _rotation(self) -> Floats:
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return np.array([[cos, -sin], [sin, cos]])

    def _rotate_points(self, points: Floats) -> Floats:
        return np.asarray((points - self._center) @ self._rotation / self._size)

    def _compute_correction(self, rotated: Floats) -> Floats | float:
        if self._is_flat:
            return 0.0
        x, y = (
            clipped := np.clip(rotated, -_MAX_NORMALIZED_COORDINATE, _MAX_NORMALIZED_COORDINATE)
        ).T
        return np.column_stack(
            [
                (self._shear[0] + self._shear[1] * x) * y,
                _compute_curvature_terms(clipped) @ self._curvature,
            ]
        )

    def _find_horizontal_pairs(self, tracks: Sequence[Track]) -> tuple[Floats, Floats, Ints]:
        """Return point pairs that should be horizontal, and the line index of each pair.

        A pair lies along a long line, or joins a line to its row neighbor: at the near end of a
        long line, and at the middle of a short one.
        """
        spines = self._rotate_points(np.concatenate([track.spine for track in tracks]))
        counts = np.array([len(track.spine) for track in tracks])
        lasts, line_indices = counts.cumsum() - 1, np.arange(len(tracks)).repeat(counts)
        firsts, dewarped = lasts + 1 - counts, spines + self._compute_correction(spines)
        heights, lengths = np.array([(track.height, track.length) for track in tracks]).T
        left, right = find_row_neighbors(dewarped[firsts], dewarped[lasts], heights / self._size)
        is_long = lengths > _MIN_LONG_LINE_BODY_HEIGHTS * heights
        along = np.setdiff1d(np.flatnonzero(is_long[line_indices]), lasts)
        # The facing ends of two adjacent cells may coincide, and then determine no direction.
        middles = (spines[firsts] + spines[lasts]) / 2
        starts, ends = (np.where(is_long[:, None], spines[i], middles) for i in (lasts, firsts))
        return (
            np.concatenate([starts[left], spines[along]]),
            np.concatenate([ends[right], spines[along + 1]]),
            np.append(left, line_indices[along]),
        )

    def _fit_curvature(self, tracks: Sequence[Track]) -> None:
        """Fit the smooth correction of y that makes each row most nearly horizontal."""
        starts, ends, line_indices = self._find_horizontal_pairs(tracks)
        terms, (runs, rises) = (
            _compute_curvature_terms(starts) - _compute_curvature_terms(ends),
            (ends - starts).T,
        )
        if runs.sum() < _MIN_CURVATURE_EVIDENCE_BODY_HEIGHTS * self._height:
            return
        noise, held_out = _NOISE_BODY_HEIGHTS * self._height, np.zeros(len(rises))
        for half in (line_indices % 2 == 0, line_indices % 2 == 1):
            held_out[~half] = terms[~half] @ fit_robustly(terms[half], rises[half], noise)
        curvature = fit_robustly(terms, rises, noise)
        generalizes = compute_cauchy_loss(
            rises - held_out, noise
        ) < _MAX_LOSS_RATIO * compute_cauchy_loss(rises, noise)
        if (
            generalizes
            and np.ptp(_compute_curvature_terms(starts) @ curvature)
            > _MIN_CURVATURE_BODY_HEIGHTS * self._height
        ):
            self._curvature, self._is_flat = curvature, False

    def _fit_shear(self, long_tracks: Sequence[Track]) -> None:
        """Fit the correction of x that aligns the ends of neighboring lines vertically."""
        if len(long_tracks) < _MIN_SHEAR_LINE_COUNT:
            return
        uppers, lowers = [], []
        for end in (0, -1):
            points = (
                self.dewarp_points(np.array([track.spine[end] for track in long_tracks]))
                / self._size
            )
            points = points[np.argsort(points[:, 1])]
            uppers += [points[:-skip] for skip in range(1, _SHEAR_NEIGHBOR_COUNT)]
            lowers += [points[skip:] for skip in range(1, _SHEAR_NEIGHBOR_COUNT)]
        upper = np.concatenate(uppers)
        shift, drop = (np.concatenate(lowers) - upper).T
        is_usable = (drop > _MIN_SHEAR_BASE_BODY_HEIGHTS * self._height) & (
            drop < _MAX_SHEAR_BASE_BODY_HEIGHTS * self._height
        )
        is_usable &= np.abs(shift) < _MAX_SHEAR * drop
        terms, noise = (
            -np.column_stack([drop, drop * upper[:, 0]])[is_usable],
            _NOISE_BODY_HEIGHTS * self._height,
        )
        shear = fit_robustly(terms, shift[is_usable], noise)
        reduces_loss = compute_cauchy_loss(
            shift[is_usable] - terms @ shear, noise
        ) < _MAX_LOSS_RATIO * compute_cauchy_loss(shift[is_usable], noise)
        if (
            is_usable.sum() >= _MIN_SHEAR_PAIR_COUNT
            and reduces_loss
            and np.abs(shear).max() > _MIN_SHEAR
        ):
            self._shear, self._is_flat = shear, False


def compute_page_angle(lines: Sequence[RoutedLine], dewarper: Dewarper) -> float:
    """Return the text angle in degrees clockwise. Vertical text that runs downwards has angle 0."""
    aligned = [line for line in lines if dewarper.is_aligned(line.strip.track.angle)]
    is_vertical = sum(line.vertical for line in aligned) > len(aligned) / 2
    return round(math.degrees(dewarper.angle - is_vertical * math.pi / 2), 2)


def _estimate_main_angle(tracks: Sequence[Track]) -> float:
    """Return the mean direction of the `tracks` around the quadrant with the most text, in radians."""
    if not tracks:
        return 0.0
    directions = np.exp(1j * np.array([track.angle for track in tracks]))
    weights = np.array([(track.length / track.height) ** 2 for track in tracks])
    quadrants = np.round(np.angle(directions) / (math.pi / 2)).astype(int) % 4
    estimate = (weights * directions)[quadrants == np.bincount(quadrants, weights).argmax()].sum()
    near = np.abs(np.angle(directions / estimate)) < 2 * _MAX_ALIGNED_RADIANS
    return float(np.angle((weights * directions)[near].sum()))


def _compute_curvature_terms(points: Floats) -> Floats:
    """Return (point count, 9): each of x, x² and x³ times each of 1, y and y²."""
    x, y = points.T
    x_terms, y_terms = np.array([x, x * x, x * x * x]), np.array([np.ones_like(y), y, y * y])
    return np.asarray(
        (x_terms[:, None] * y_terms).reshape(len(x_terms) * len(y_terms), len(points)).T
    )
