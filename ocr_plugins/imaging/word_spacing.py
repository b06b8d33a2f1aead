"""Word spacing in a strip: the median space, and the widths from which a gap is a space."""

from collections.abc import Sequence
from statistics import median

from ocr_plugins.imaging.strip_geometry import BODY_ROWS

MIN_RUN_SPACE_COLUMNS = 0.22 * BODY_ROWS  # between two script runs
CERTAIN_SPACE_COLUMNS = 0.3 * BODY_ROWS  # a gap this wide separates words in any font
# A space that a pack reports is false if it is below `CERTAIN_SPACE_COLUMNS` and this ratio.
MAX_FALSE_SPACE_RATIO = 0.55
MIN_DANDA_SPACE_RATIO = 1.4  # in some fonts, a danda's side bearing is as wide as a space


def compute_median_space(widths: Sequence[int], min_count: int = 1, default: float = 0) -> float:
    """Return the median of the space `widths`, or `default` if there are fewer than `min_count`."""
    return float(median(widths)) if len(widths) >= min_count else default
