"""Conversion of integer and floating-point samples of any range to uint8."""

import logging
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ocr_plugins.imaging.arrays import WHITE, Pixels

logger = logging.getLogger(__name__)

NEIGHBOR_KERNEL = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
_MIN_OUTLIER_GAP_RATIO = 4  # gap before an outlier level / span of the inlier levels
_MAX_OUTLIER_LEVEL_COUNT = 16  # at each end of the range
# Outliers are clipped this fraction of the inlier range away from it. They thus keep contrast with
# every inlier, which matters if they are the text, as bilevel text on a shaded background is.
_OUTLIER_MARGIN_FRACTION = 0.5
# Minimum range / lower quartile of the differences between adjacent pixels. It limits Gaussian
# noise to a standard deviation of 4 gray levels, so that a blank page stays blank.
_MIN_RANGE_NOISE_RATIO = 140
_NOISE_ROW_STRIDE = 7


def convert_to_uint8(samples: NDArray[Any]) -> Pixels:
    """Map the range that `samples` uses linearly to 0..255, keeping shape and polarity.

    `samples` is (height, width) or (height, width, 2 to 4), of any real dtype; uint8 is returned
    unchanged. Color channels share one range. With 2 or 4 channels the last is alpha, whose maximum
    is taken as opaque. Non-finite and fully transparent samples become the median intensity.
    """
    if samples.dtype == np.uint8:
        return samples
    # float32 cannot represent every 32-bit integer; `result_type` then selects float64.
    dtype = np.float32 if np.result_type(samples.dtype, np.float32) == np.float32 else np.float64
    if samples.ndim == 2 or samples.shape[2] == 3:
        return _normalize_intensity(samples.astype(dtype, "C"))
    alpha = np.nan_to_num(samples[..., -1].astype(dtype), posinf=0).clip(0)
    color = samples[..., :-1].astype(dtype, "C")
    color[alpha == 0] = np.nan
    alpha = np.rint(alpha / (alpha.max() or 1) * WHITE)
    return np.dstack((_normalize_intensity(color), alpha.astype(np.uint8)))


def _normalize_intensity(values: NDArray[Any]) -> Pixels:
    """Convert float `values`, (height, width[, channels]), to uint8. Overwrites `values`."""
    if not (is_finite := np.isfinite(values)).all():
        values[~is_finite] = np.median(values[is_finite]) if is_finite.any() else 0
    with np.errstate(over="ignore"):  # no-data values are often the extremes of the dtype
        black, white = _estimate_range(values)
    logger.debug("mapping sample range [%g, %g] to [0, 255]", black, white)
    if black == white:
        return np.full(values.shape, WHITE if white > 0 else 0, np.uint8)
    values.clip(black, white, out=values)
    values /= 2  # the difference of two finite values may overflow, that of their halves cannot
    values -= black / 2
    values /= white / 2 - black / 2
    values *= WHITE
    return np.asarray(np.rint(values, out=values), np.uint8)


def _estimate_range(values: NDArray[Any]) -> tuple[float, float]:
    """Return the black and white levels of finite float `values`, (height, width[, channels])."""
    # Clipping to the range of the 8 neighbors removes hot and dead pixels but keeps 1-pixel strokes.
    neighbor_min = cv2.erode(values, NEIGHBOR_KERNEL, borderType=cv2.BORDER_REFLECT_101)
    neighbor_max = cv2.dilate(values, NEIGHBOR_KERNEL, borderType=cv2.BORDER_REFLECT_101)
    despeckled = values.reshape(neighbor_min.shape).clip(neighbor_min, neighbor_max, neighbor_min)
    levels = np.unique(despeckled).astype(np.float64)
    low_count, high_count = _count_high_outliers(-levels[::-1]), _count_high_outliers(levels)
    black, white = levels[low_count], levels[-1 - high_count]
    margin = _OUTLIER_MARGIN_FRACTION * (white - black)
    black, white = max(black - margin, levels[0]), min(white + margin, levels[-1])
    if values.shape[1] > 1:
        differences = abs(np.diff(values[::_NOISE_ROW_STRIDE], axis=1))
        noise = float(np.quantile(differences, 0.25, method="lower"))
        black = min(black, white - min(_MIN_RANGE_NOISE_RATIO * noise, abs(white)))
    return float(black), float(white)


def _count_high_outliers(levels: NDArray[np.float64]) -> int:
    """Count the last of the sorted, distinct `levels` that a large gap separates from the others.

    These are no-data values and clusters of saturated pixels.
    """
    level_count = len(levels)
    candidates = levels[max(level_count // 2, level_count - 1 - _MAX_OUTLIER_LEVEL_COUNT) :]
    inlier_spans = candidates[:-1] - levels[level_count // 4]
    gap_indices = np.flatnonzero(np.diff(candidates) > _MIN_OUTLIER_GAP_RATIO * inlier_spans)
    return len(candidates) - 1 - int(gap_indices[0]) if gap_indices.size else 0
