"""Measurements of a text line, shared by segmentation, routing and the training data generator."""

import numpy as np

from ocr_plugins.execution.jit import jit_compile
from ocr_plugins.imaging.arrays import WHITE, Floats, Mask, Pixels
from ocr_plugins.imaging.strip_geometry import BODY_ROWS

LINE_EXTENT_BODY_HEIGHTS = 1.1  # a line's foreground lies within this distance of its centerline
MIN_BAR_COLUMNS = 2 * BODY_ROWS + 1  # longer than the horizontal stroke of any letter in a strip
MIN_DROP_CAP_HEIGHT_RATIO = 1.8  # to the body height of its text
_MAX_LOG_HEIGHT_RATIO = 0.4
_MAX_ANGLE_SINE = 0.25


def measure_body(foreground: Floats) -> tuple[float, float]:
    """Return the center row and the body height of a line, in pixels.

    The body is the uniform band with the same mean and variance as the row profile. Unlike a
    bounding box or an x-height, it is defined for every script and is robust to noise
    components.

    Args:
        foreground: (rows, columns) of any numeric dtype; larger values are more foreground.
    """
    profile = np.asarray(foreground, np.float32) @ np.ones(foreground.shape[1], np.float32) + 1e-6
    profile /= profile.sum()
    rows = np.arange(len(profile)) + 0.5
    center = float(profile @ rows)
    return center, max(float(compute_uniform_length(profile @ (rows - center) ** 2)), 1.0)


def compute_uniform_length(variance: Floats) -> Floats:
    """Return the length of the uniform distribution that has `variance`."""
    return np.asarray(np.sqrt(12 * variance))


def match_height_and_angle(
    height: Floats, angle: Floats, other_height: Floats, other_angle: Floats
) -> Mask:
    """Return whether lines have similar body heights and angles (radians). The arguments broadcast."""
    has_similar_height = np.abs(np.log(height) - np.log(other_height)) < _MAX_LOG_HEIGHT_RATIO
    return np.asarray(has_similar_height & (np.abs(np.sin(angle - other_angle)) < _MAX_ANGLE_SINE))


@jit_compile
def has_horizontal_bar(mask: Mask) -> bool:
    """Return whether a row of the bool (rows, columns) `mask` has a run of `MIN_BAR_COLUMNS`."""
    for y in range(len(mask)):
        run_length = 0
        for x in range(mask.shape[1]):
            run_length = run_length + 1 if mask[y, x] else 0
            if run_length == MIN_BAR_COLUMNS:
                return True
    return False


@jit_compile
def get_intensity_at_rank(pixels: Pixels, rank: int) -> int:
    """Return the value at index `rank` of the sorted uint8 (rows, columns) `pixels`."""
    histogram = np.zeros(WHITE + 1, np.int64)
    for y in range(pixels.shape[0]):
        for x in range(pixels.shape[1]):
            histogram[pixels[y, x]] += 1
    intensity = 0
    while intensity < WHITE and rank >= histogram[intensity]:
        intensity, rank = intensity + 1, rank - histogram[intensity]
    return intensity
