"""Decoding the detector's output maps into line detections."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Floats, Ints, Points
from ocr_plugins.imaging.geometry import Track
from ocr_plugins.imaging.line_metrics import compute_uniform_length

REFERENCE_HEIGHT_PIXELS = 16  # the detector outputs the log of the body height over this
HIGH_SCORE = 0.88  # a detection above this score is nearly always text
MAX_CLEARANCE_BODY_HEIGHTS = 2.0  # a line at this distance competes for no diacritics
_CENTERLINE_LOGIT_THRESHOLD = -0.4  # slightly below probability 0.5, so that lines do not break
_MIN_COMPONENT_CELL_COUNT = 3
_MIN_CELLS_PER_SQUARED_HEIGHT = 0.025  # less than the centerline area of a thin letter
_MIN_SCORE = 0.55  # the mean probability over a component
# From this length, a component's own axis is more accurate than the predicted angle.
_MIN_ORIENTED_LENGTH_BODY_HEIGHTS = 2
# From these lengths, the centerline has degree 2, 3 and 4.
_CURVE_LENGTHS_BODY_HEIGHTS = (12, 20, 35)
_SAMPLES_PER_DEGREE = 3
_RIDGE_PENALTY = 1e-9  # keeps the fit solvable for a component of one column


class DetectorMaps(NamedTuple):
    """The float (rows, columns) output maps of one detector pass."""

    core: Floats  # logit of the centerline band, at stride 2; the other maps have stride 4
    height: Floats  # log of the body height over `REFERENCE_HEIGHT_PIXELS`
    cos: Floats  # of twice the line's angle
    sin: Floats
    light: Floats  # logit of the text being lighter than its background


@dataclass(frozen=True, eq=False)
class Detection:
    """A candidate line with a `score` from 0 to 1. `is_light` text is lighter than its background."""

    track: Track
    score: float
    is_light: bool
    detector_height: float  # its body height in the pixels of the detector's input
    vertical_clearance: tuple[float, float] = (
        MAX_CLEARANCE_BODY_HEIGHTS,
        MAX_CLEARANCE_BODY_HEIGHTS,
    )  # body heights to the midpoints between this line and the lines above and below
    end_clearance: tuple[float, float] = (
        MAX_CLEARANCE_BODY_HEIGHTS,
        MAX_CLEARANCE_BODY_HEIGHTS,
    )  # body heights from each end to much smaller text


def decode_detections(
    maps: DetectorMaps, scale: tuple[float, float], corner: tuple[float, float]
) -> list[Detection]:
    """Return one detection for each connected component of the centerline map, in page coordinates.

    Args:
        maps: The detector's output.
        scale: Detector input pixels for each page pixel, in x and y.
        corner: The page coordinates of the maps' origin.
    """
    mask = (maps.core > _CENTERLINE_LOGIT_THRESHOLD).view(np.uint8)
    if (cell_coordinates := cv2.findNonZero(mask)) is None:
        return []
    x, y = np.asarray(cell_coordinates, np.intp).reshape(-1, 2).T
    labels = np.asarray(cv2.connectedComponents(mask, connectivity=4)[1], np.int32)[y, x]
    order = np.argsort(labels, kind="stable")
    is_large = np.bincount(labels)[labels[order]] >= _MIN_COMPONENT_CELL_COUNT
    x, y, labels = x[order][is_large], y[order][is_large], labels[order][is_large]
    points = ((2 * x + 1) / scale[0] + corner[0]) + 1j * ((2 * y + 1) / scale[1] + corner[1])
    probabilities = 1 / (1 + np.exp(-maps.core[y, x], dtype=float))
    outputs = np.stack([probabilities, *(plane[y // 2, x // 2] for plane in maps[1:])])
    starts = np.flatnonzero(np.diff(labels, prepend=0))
    return list(_fit_components(points, outputs, starts, max(scale))) if len(starts) else []


def _fit_components(
    points: Points, outputs: Floats, starts: Ints, scale: float
) -> Iterator[Detection]:
    """Yield the detections. `points` and `outputs` hold all cells, and `starts` splits them."""
    counts = np.diff(starts, append=len(points))
    weights = outputs[0] / np.add.reduceat(outputs[0], starts).repeat(counts)

    def compute_mean(values: Floats) -> Floats:
        return np.add.reduceat(values * weights, starts, axis=-1)

    centers, (scores, log_heights, cos, sin, light) = compute_mean(points), compute_mean(outputs)
    detector_heights, points = (
        REFERENCE_HEIGHT_PIXELS * np.exp(log_heights),
        points - centers.repeat(counts),
    )
    is_long = (
        compute_uniform_length(compute_mean(np.abs(points) ** 2))
        > _MIN_ORIENTED_LENGTH_BODY_HEIGHTS * detector_heights / scale
    )
    predicted = np.where(np.abs(sin) < cos, 1, cos + 1j * sin)
    angles = np.angle(np.where(is_long, compute_mean(points**2), predicted)) / 2
    directions = np.exp(1j * angles)
    aligned = points / directions.repeat(counts)
    firsts = np.minimum.reduceat(aligned.real, starts) - 1 / scale
    lengths = np.maximum.reduceat(aligned.real, starts) + 1 / scale - firsts
    origins = centers + firsts * directions

    is_accepted = (scores >= _MIN_SCORE) & (
        counts >= _MIN_CELLS_PER_SQUARED_HEIGHT * detector_heights**2
    )
    for component in np.flatnonzero(is_accepted).tolist():
        cells, height = (
            slice(starts[component], starts[component] + counts[component]),
            detector_heights[component] / scale,
        )
        offsets, heights = np.zeros(2), np.full(2, height)
        if length_class := bisect_left(_CURVE_LENGTHS_BODY_HEIGHTS, lengths[component] / height):
            along = 2 * (aligned[cells].real - firsts[component]) / lengths[component] - 1
            samples = np.linspace(-1, 1, _SAMPLES_PER_DEGREE * (length_class + 1))
            offsets = _fit_polynomial(
                along, aligned[cells].imag, weights[cells], length_class + 1, samples
            )
            heights = (
                REFERENCE_HEIGHT_PIXELS
                / scale
                * np.exp(_fit_polynomial(along, outputs[1, cells], weights[cells], 1, samples))
            )
        origin = origins[component].real, origins[component].imag
        track = Track(origin, float(angles[component]), lengths[component], offsets, heights)
        yield Detection(
            track,
            float(scores[component]),
            bool(light[component] > 0),
            float(detector_heights[component]),
        )


def _fit_polynomial(
    points: Floats, values: Floats, weights: Floats, degree: int, samples: Floats
) -> Floats:
    """Fit `values` at `points` by weighted least squares, and evaluate the fit at `samples`."""
    powers = np.vander(points, degree + 1)
    weighted = powers.T * weights
    coefficients = np.linalg.solve(
        weighted @ powers + _RIDGE_PENALTY * np.eye(degree + 1), weighted @ values
    )
    return np.asarray(np.vander(samples, degree + 1) @ coefficients)
