"""`clean --straighten`: perspective, curl and scale."""

import cv2
import numpy as np
import pytesseract
import pytest
from PIL import Image
from rendering import ENGLISH, compute_error_rate, render_page

from ocr_plugins import Track, clean
from ocr_plugins.imaging.arrays import find_true_runs
from ocr_plugins.layout import PageRectifier

LINES = [ENGLISH[0]] * 10


def measure_lines(image):
    """Return the left edge, width and height of each text line of `image`."""
    mask = np.asarray(image) < 128
    boxes = [
        cv2.boundingRect(mask[a:b].view(np.uint8)) for a, b in find_true_runs(mask.any(axis=1))
    ]
    return np.array(boxes)[:, [0, 2, 3]]


def test_perspective_and_curl_are_removed():
    pixels = np.asarray(render_page(*LINES).convert("L"))
    height, width = pixels.shape
    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    curled = cv2.remap(
        pixels, x, y + 14 * np.sin(x / width * np.pi), cv2.INTER_LINEAR, borderValue=255
    )
    corners = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]]) * np.float32([width, height])
    viewed = np.float32([[0.12, 0.05], [0.88, 0.1], [1, 1], [0, 0.95]]) * np.float32(
        [width, height]
    )
    matrix = cv2.getPerspectiveTransform(corners, viewed)
    photo = cv2.warpPerspective(curled, matrix, (width, height), borderValue=255)
    straightened = clean(photo, straighten=True)
    lefts, widths, heights = measure_lines(straightened).T
    assert len(widths) == len(LINES)
    assert np.ptp(widths) < 0.06 * widths.mean()  # 0.24 in the photo
    assert np.ptp(lefts) < 0.04 * widths.mean()
    assert np.ptp(heights) < 0.2 * heights.mean()
    assert compute_error_rate(pytesseract.image_to_string(straightened), *LINES) < 0.01


@pytest.mark.parametrize("scale", [0.45, 3])
def test_text_is_scaled_to_one_size(scale):
    page = render_page(*ENGLISH)
    resized = page.resize([round(side * scale) for side in page.size], Image.Resampling.LANCZOS)
    expected, actual = (measure_lines(clean(image, straighten=True)) for image in (page, resized))
    assert actual[:, 1] == pytest.approx(expected[:, 1], rel=0.15)


def test_heading_and_footnote_are_not_mistaken_for_perspective():
    heights = [40, 28, *[20] * 10, 15]
    tracks = [Track.level(0, 900, 60 * index, height) for index, height in enumerate(heights)]
    ends = PageRectifier(tracks).map_points(np.array([track.ends for track in tracks]).ravel())
    assert ends[1::2] - ends[::2] == pytest.approx(900)


def test_blank_page_stays_blank():
    assert clean(Image.new("L", (400, 400), 255), straighten=True).getextrema() == (255, 255)
