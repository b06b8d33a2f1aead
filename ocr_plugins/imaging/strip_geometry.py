"""The dimensions of a strip (a rectified line image), and its inverse mapping to the page."""

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Pixels
from ocr_plugins.imaging.geometry import Track
from ocr_plugins.results import Box

STRIP_ROWS = 64  # includes the vowel signs above and below the body
BODY_ROWS = 22  # the body height of the text in a strip
MIDDLE_ROW = STRIP_ROWS // 2
STRIP_EXTENT_BODY_HEIGHTS = MIDDLE_ROW / BODY_ROWS  # from the middle row to the top or bottom
MAX_STRIP_COLUMNS = 32_000  # Tesseract's limit


def warp_strip_to_page(channel: Pixels, track: Track, box: Box, border_value: int) -> Pixels:
    """Invert the rectification of a strip for one region of the page.

    Args:
        channel: uint8 (`STRIP_ROWS`, columns[, channels]), rectified along `track`.
        track: The strip's centerline.
        box: The page region to produce.
        border_value: The intensity of page pixels outside the strip.

    Returns:
        uint8 (`box.height`, `box.width`[, channels]).
    """
    x = np.arange(box.left, box.right, dtype=np.float32) + 0.5
    y = np.arange(box.top, box.bottom, dtype=np.float32)[:, None] + 0.5
    along, across = track.from_page(x, y)
    column, row = along * (channel.shape[1] / track.length), across * BODY_ROWS + MIDDLE_ROW
    return cv2.remap(
        channel, column - 0.5, row - 0.5, cv2.INTER_LINEAR, borderValue=(border_value,) * 4
    )
