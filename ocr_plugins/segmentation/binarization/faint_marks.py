"""Faint points, minus signs and underscores: far below the letters' contrast, but above the noise.

Lengths are in pixels of a strip.
"""

import cv2
import numpy as np

from ocr_plugins.execution.jit import jit_compile
from ocr_plugins.imaging.arrays import FOREGROUND_THRESHOLD, Floats, Ints, Pixels, find_true_runs
from ocr_plugins.imaging.line_metrics import get_intensity_at_rank
from ocr_plugins.imaging.strip_geometry import MIDDLE_ROW

_MARK_ROWS = slice(MIDDLE_ROW - 9, MIDDLE_ROW + 19)  # from the top of a colon to an underscore
_HALO_KERNEL = np.ones((7, 7), np.uint8)  # covers the blurred edge of a glyph
_NOISE_QUANTILE = 0.998
# A mark exceeds its surroundings by this fraction of the letters' contrast, plus this multiple
# of the noise amplitude. For Gaussian noise, the multiple is five standard deviations.
_MIN_CONTRAST_RATIO = 0.08
_NOISE_FACTOR = 1.7
_MIN_POINT_ROW = MIDDLE_ROW + 4 - _MARK_ROWS.start  # a mark above this row must be a dash
_MIN_DASH_COLUMNS = 8
_MAX_SEPARATOR_GAP_COLUMNS = 12  # on either side of a point in a monospaced font
_MAX_SEPARATOR_ASYMMETRY_COLUMNS = 5
_ELLIPSIS_POINT_COUNT = 3
_PEAK_GAIN = 1.3  # compensates for the smoothing


def adapt_contrast_to_faint_marks(
    gray: Pixels, background: Pixels, normalized: Pixels, contrast: Pixels
) -> Pixels:
    """Return `contrast` with the columns of each faint mark set to that mark's own contrast.

    Args:
        gray: The uint8 (`STRIP_ROWS`, columns) strip, dark on light.
        background: Its estimated background, which includes ruling lines.
        normalized: The same strip normalized by `contrast`, dark on white.
        contrast: uint8 (1, columns), the local contrast of the letters.
    """
    # The darkest nearby background, so that the edges of ruling lines do not count as marks.
    min_background = cv2.erode(background, _HALO_KERNEL)
    smoothed = cv2.blur(cv2.subtract(min_background, gray), (3, 3))
    # The noise is sampled where no mark can be, so its quantile may be high enough to include dust.
    is_background = cv2.erode(normalized, _HALO_KERNEL) >= FOREGROUND_THRESHOLD
    is_background[_MARK_ROWS] = False
    samples, smoothed = smoothed[is_background][None], smoothed[_MARK_ROWS]
    median, upper = (
        get_intensity_at_rank(samples, int(samples.size * quantile))
        for quantile in (0.5, _NOISE_QUANTILE)
    )
    thresholds = _MIN_CONTRAST_RATIO * contrast[0] + _NOISE_FACTOR * (upper - median)
    gaps = find_true_runs(normalized[_MARK_ROWS].min(axis=0) >= FOREGROUND_THRESHOLD)
    peaks, adapted = np.zeros_like(contrast[0]), contrast.copy()
    _find_peaks(peaks, smoothed, smoothed.max(axis=0), gaps, thresholds)
    marks = find_true_runs(peaks > 0)
    gap_indices = np.searchsorted(gaps[:, 0], marks[:, 0], "right") - 1
    for (left, right), gap_index in zip(marks, gap_indices, strict=True):
        start, stop = gaps[gap_index]
        # A single point beside a space cannot be told from dust, unlike one inside a number.
        is_separator = (
            max(left - start, stop - right) <= _MAX_SEPARATOR_GAP_COLUMNS
            and abs((left - start) - (stop - right)) <= _MAX_SEPARATOR_ASYMMETRY_COLUMNS
        )
        is_ellipsis = np.count_nonzero(gap_indices == gap_index) == _ELLIPSIS_POINT_COUNT
        columns = smoothed[:, left:right]
        is_point = 2 * int(columns[_MIN_POINT_ROW:].max()) > columns.max()
        is_dash = right - left >= _MIN_DASH_COLUMNS
        if is_dash or (is_point and (is_separator or is_ellipsis)):
            adapted[0, left:right] = min(_PEAK_GAIN * peaks[left:right].max(), contrast[0, left])
    return adapted


@jit_compile
def _find_peaks(
    peaks: Pixels, smoothed: Pixels, profile: Pixels, gaps: Ints, thresholds: Floats
) -> None:
    """Fill `peaks` around each maximum of `profile` in `gaps` whose prominence exceeds `thresholds`."""
    for start, stop in gaps:
        for x in range(start + 1, stop - 1):
            if profile[x] <= thresholds[x] or profile[x] < max(profile[x - 1], profile[x + 1]):
                continue
            # A glyph's blurred edge has no plateau, but a minus sign that touches a digit has.
            is_plateau = start + 2 <= x < stop - 2 and profile[x] == max(profile[x - 2 : x + 3])
            minima = min(profile[start:x]), min(profile[x + 1 : stop])
            # A faint vertical line raises the whole column, and a mark only a few rows.
            column_median = np.sort(smoothed[:, x])[len(smoothed) // 2]
            base = max(min(minima) if is_plateau else max(minima), column_median)
            if profile[x] > base + thresholds[x]:
                left = right = x
                while left > start and profile[left - 1] > base + thresholds[x] / 2:
                    left -= 1
                while right < stop and profile[right] > base + thresholds[x] / 2:
                    right += 1
                peaks[left:right] = profile[x]
