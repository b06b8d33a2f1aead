"""Optimized image operations, compared with reference implementations."""

import cv2
import numpy as np
import pytest
from PIL import Image

from ocr_plugins.imaging.arrays import find_true_runs, has_color
from ocr_plugins.imaging.geometry import Track
from ocr_plugins.imaging.line_metrics import (
    MIN_BAR_COLUMNS,
    get_intensity_at_rank,
    has_horizontal_bar,
)
from ocr_plugins.imaging.rectification import ImagePyramid
from ocr_plugins.loading.pixels import convert_to_page_pixels, create_page_image
from ocr_plugins.segmentation.binarization.background import _apply_closing
from ocr_plugins.segmentation.detection.detector import OUTPUT_CHANNEL_COUNT, DetectorPass


@pytest.mark.parametrize("seed", range(20))
def test_intensity_at_rank_matches_sorted_order(seed):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(0, 256, rng.integers(1, 30, 2), np.uint8)
    assert [get_intensity_at_rank(pixels, rank) for rank in range(pixels.size)] == sorted(
        pixels.flat
    )


@pytest.mark.parametrize("seed", range(20))
def test_horizontal_bar_matches_longest_true_run(seed):
    mask = np.random.default_rng(seed).random((4, 120)) < 0.92
    max_run_length = max(np.diff(find_true_runs(row)).max() for row in mask)
    assert has_horizontal_bar(mask) == (max_run_length >= MIN_BAR_COLUMNS)


@pytest.mark.parametrize("channel", range(3))
def test_has_color_checks_every_channel(channel):
    pixels = np.full((5, 5, 3), 100, np.uint8)
    pixels[2, 2, channel] = 110
    assert has_color(pixels, 10) and not has_color(pixels, 11)


@pytest.mark.parametrize("seed", range(40))
def test_grayscale_conversion_is_equal_for_pil_images_and_arrays(seed):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(100, 104, (*rng.integers(1, 300, 2), 3), np.uint8)
    # about one tinted pixel is sampled
    tinted = rng.random(pixels.shape[:2]) < 50 / pixels[..., 0].size
    pixels[tinted, 0] = 200
    expected = create_page_image(pixels, (300, 300), 1).pixels
    assert np.array_equal(convert_to_page_pixels(Image.fromarray(pixels)), expected)


@pytest.mark.parametrize("seed", range(20))
def test_closing_matches_opencv_at_any_width(seed):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(0, 256, (24, rng.integers(1, 130)), np.uint8)
    kernel_shape = 2 * rng.integers(0, 34, 2) + 1
    expected = cv2.morphologyEx(pixels, cv2.MORPH_CLOSE, np.ones(kernel_shape, np.uint8))
    assert np.array_equal(_apply_closing(pixels, *kernel_shape), expected)


@pytest.mark.parametrize("seed", range(20))
def test_straight_track_matches_nearly_straight_track(seed):
    rng = np.random.default_rng(seed)
    axis = rng.uniform(80, 120, 2), rng.uniform(-3, 3), rng.uniform(10, 60)
    offset, height = rng.uniform(-5, 5), rng.uniform(8, 50)
    straight, curved = (
        Track(*axis, offset + np.array([0, deviation, 0]), np.full(3, height)).extended(7)
        for deviation in (0, 1e-9)
    )
    assert straight.is_straight and not curved.is_straight
    coordinates = rng.uniform(-20, 80, (2, 9))
    assert np.allclose(straight.to_page(*coordinates), curved.to_page(*coordinates))
    assert np.allclose(straight.from_page(*coordinates), curved.from_page(*coordinates))
    ramp = np.add.outer(np.arange(300), np.arange(300))
    pyramid = ImagePyramid((128 + 100 * np.sin(ramp / 9)).astype(np.uint8))
    assert (
        np.abs(pyramid.rectify_line(straight).astype(int) - pyramid.rectify_line(curved)).mean()
        < 0.5
    )


def test_small_text_at_opposite_edges_gets_separate_windows():
    channels = np.full((OUTPUT_CHANNEL_COUNT, 100, 200), -9, np.float32)
    channels[4, 40:44, 20:30] = channels[4, 42:46, 170:180] = 9
    left, right = DetectorPass(channels, (1, 1), (0, 0)).find_small_text_windows()
    assert left[0] < 80 and 120 < left[2] < 200
    assert 600 < right[0] < 680 and right[2] > 720
