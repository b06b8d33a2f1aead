"""Scanner, fax and camera degradation of a rendered page, which transforms its truth with it."""

from dataclasses import replace
from typing import Literal

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Floats, Pixels
from ocr_plugins.training.synthesis.augmentation import (
    blur_image,
    compute_stroke_neighborhood,
    simulate_camera,
    simulate_jpeg,
    simulate_low_resolution,
)
from ocr_plugins.training.synthesis.documents.ground_truth import Coordinates, RenderedPage
from ocr_plugins.training.synthesis.rng import Rng

type Mode = Literal["clean", "scan", "fax", "camera"]

MODE_WEIGHTS: dict[Mode, float] = {"clean": 3, "scan": 3.5, "fax": 1.2, "camera": 2.3}
_DEFAULT_BODY_HEIGHT_PIXELS = 10  # of a page without text
_MIN_THRESHOLDED_HEIGHT_PIXELS = 7.5  # smaller text is illegible in black and white
_MAX_BLUR_BODY_HEIGHTS = 0.11
_MAX_SHADED_GRAY = 215


def augment_page(page: RenderedPage, rng: Rng, mode: Mode | None = None) -> RenderedPage:
    """Return `page` as captured in `mode`, or in a random mode, at the same size in pixels."""
    mode = mode or rng.choose_weighted(MODE_WEIGHTS)
    if mode == "clean":
        return page
    heights = [line.body_height for line in page.truth.lines]
    body_height = float(np.median(heights)) if heights else _DEFAULT_BODY_HEIGHT_PIXELS
    pixels: Pixels = page.pixels.copy()
    if mode != "fax" and rng.bernoulli(0.2):
        pixels = _add_show_through(pixels, body_height, rng)
    if rng.bernoulli(0.15 if mode == "camera" else 0.5):
        add_dust(pixels, body_height, rng)
    if page.truth.kind == "spread" or rng.bernoulli(0.1):
        pixels = _add_gutter_shadow(pixels, page.truth.kind == "spread", rng)
    page = replace(page, pixels=pixels)
    if mode == "camera":
        page = warp_page(page, rng, rng.gauss(0, 3), 0.035, rng.uniform(0, 0.03))
    else:
        curl = rng.uniform(0, 0.008) if rng.bernoulli(0.15) else 0
        page = warp_page(page, rng, rng.gauss(0, 0.8), 0, curl)

    max_blur = max(_MAX_BLUR_BODY_HEIGHTS * body_height, 0.3)
    if mode == "fax" or (mode == "scan" and rng.bernoulli(0.25)):
        pixels = _simulate_bilevel_copy(page.pixels, body_height, mode == "fax", rng)
    elif mode == "scan":
        tint = [rng.uniform(0.92, 1), rng.uniform(0.88, 1), rng.uniform(0.72, 1)]
        black_level = rng.uniform(0, 70)
        matrix = np.c_[np.diag(np.sort(tint)[::-1]) * (1 - black_level / 255), [black_level] * 3]
        pixels = cv2.GaussianBlur(
            cv2.transform(page.pixels, matrix), (0, 0), rng.uniform(0.3, max_blur)
        )
        pixels = simulate_jpeg(pixels, rng.randint(30, 90))
    else:
        exposed = page.pixels * np.float32(rng.uniform(0.6, 0.95)) + np.float32(rng.uniform(0, 25))
        pixels = simulate_camera(exposed, rng, max_blur)
    return replace(page, pixels=pixels)


def warp_page(
    page: RenderedPage, rng: Rng, degrees: float, perspective: float, curl: float
) -> RenderedPage:
    """Return `page` curled, in perspective and rotated by `degrees`, with all its text in view.

    `perspective` is the standard deviation of each corner's displacement, and `curl` the amplitude
    of the vertical displacement, both as fractions of the page's size.
    """
    rows, columns = page.pixels.shape[:2]
    size = np.array([columns, rows], float)
    frequency, phase, crease = rng.uniform(2, 7), rng.uniform(0, 7), rng.random()
    crease_slope, top_gain, bottom_gain = (rng.uniform(-1, 1) for _ in range(3))
    if page.truth.kind == "spread":
        crease = 0.5

    def compute_curl(x: Floats) -> tuple[Floats, Floats]:
        """Return the offset and gain with which y becomes offset + gain * y, at each `x`."""
        wave = np.sin(frequency * x / columns + phase) + 2 * crease_slope * abs(
            x / columns - crease
        )
        return curl * rows * top_gain * wave, 1 + curl * (bottom_gain - top_gain) * wave

    def curl_points(points: Coordinates) -> Coordinates:
        offset, gain = compute_curl(points[:, 0])
        return np.column_stack([points[:, 0], offset + gain * points[:, 1]])

    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size
    moved = corners + np.reshape([rng.gauss(0, perspective) for _ in range(8)], (4, 2)) * size
    moved = (moved - size / 2) @ cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2]
    extent = np.abs(moved).max(axis=0) + np.array([0, 3 * curl * rows])
    moved = moved * (size / 2 / extent).min() + size / 2
    matrix = cv2.getPerspectiveTransform(corners.astype(np.float32), moved.astype(np.float32))

    # OpenCV puts the centers of pixels at integers, and the truth puts their corners there.
    to_centers = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
    pixel_matrix = to_centers @ matrix @ np.linalg.inv(to_centers)
    padding = round(3 * curl * rows)
    pixel_matrix = pixel_matrix @ np.array([[1, 0, 0], [0, 1, -padding], [0, 0, 1]])
    x = np.arange(columns, dtype=np.float32)
    offset, gain = compute_curl(x + 0.5)
    y = np.arange(-padding, rows + padding, dtype=np.float32)[:, None] + 0.5

    def warp_image(image: Pixels, fill: list[float]) -> Pixels:
        if padding:
            source_y = ((y - offset) / gain - 0.5).astype(np.float32)
            image = cv2.remap(
                image, np.tile(x, (len(y), 1)), source_y, cv2.INTER_LINEAR, borderValue=fill
            )
        return cv2.warpPerspective(image, pixel_matrix, (columns, rows), borderValue=fill)

    def warp_points(points: Coordinates) -> Coordinates:
        curled = curl_points(points) if padding else points
        return np.asarray(cv2.perspectiveTransform(curled[None], matrix)[0], np.float64)

    surround = rng.sample_color() if perspective or rng.bernoulli(0.3) else page.pixels[0, 0]
    return RenderedPage(
        warp_image(page.pixels, surround.tolist()),
        page.truth.map_points(warp_points, page.truth.size),
        None if page.text_mask is None else warp_image(page.text_mask, [0]),
    )


def add_dust(pixels: Pixels, body_height: float, rng: Rng) -> None:
    """Draw dark specks and short fibers on RGB `pixels` in place; `body_height` is in pixels."""
    rows, columns = pixels.shape[:2]
    count = round(rows * columns / body_height**2 * rng.log_uniform(0.001, 0.08))
    max_radius, gray = body_height * rng.uniform(0.08, 0.25), rng.uniform(0, 110)
    for _ in range(count):
        center = rng.randrange(16 * columns), rng.randrange(16 * rows)
        radius = 16 * max_radius * rng.log_uniform(0.25, 1)
        length = radius * (rng.uniform(2, 6) if rng.bernoulli(0.1) else rng.uniform(1, 1.6))
        axes = round(length), round(radius * radius / length)
        cv2.ellipse(
            pixels, center, axes, rng.uniform(0, 180), 0, 360, [gray] * 3, -1, cv2.LINE_AA, 4
        )


def _add_show_through(pixels: Pixels, body_height: float, rng: Rng) -> Pixels:
    reverse = np.roll(pixels[:, ::-1], rng.randrange(round(4 * body_height) + 1), axis=0)
    reverse = cv2.GaussianBlur(reverse, (0, 0), body_height * rng.uniform(0.08, 0.2))
    opacity = rng.uniform(0.06, 0.25)
    transmittance = cv2.convertScaleAbs(reverse, alpha=opacity, beta=255 * (1 - opacity))
    return cv2.multiply(pixels, transmittance, scale=1 / 255)


def _add_gutter_shadow(pixels: Pixels, is_spread: bool, rng: Rng) -> Pixels:
    x = np.linspace(0, 1, pixels.shape[1], dtype=np.float32)
    distance = np.abs(x - (0.5 if is_spread else rng.choice([0, 1])))
    gain = 1 - rng.uniform(0.2, 0.85) * np.exp(-distance / rng.uniform(0.004, 0.03))
    return np.asarray(pixels * gain[:, None], np.uint8)


def _simulate_bilevel_copy(pixels: Pixels, body_height: float, is_fax: bool, rng: Rng) -> Pixels:
    """Return RGB `pixels` thresholded with rough edges, and for a fax with a streak or two."""
    gray: Pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    is_dark_page = np.median(gray[::8, ::8]) < 128
    foreground = (gray if is_dark_page else ~gray) / np.float32(255)
    if is_fax and body_height > 2 * _MIN_THRESHOLDED_HEIGHT_PIXELS:
        foreground = simulate_low_resolution(foreground, rng.uniform(0.5, 0.8))
    foreground = blur_image(foreground, body_height * rng.uniform(0, 0.05))
    # An operator sets the threshold by the strokes, of which thin ones are gray.
    samples = foreground[::3, ::3][foreground[::3, ::3] > 0.1]
    foreground /= np.clip(np.quantile(samples, 0.75), 0.3, 1) if len(samples) else 1
    noise = rng.sample_noise(foreground.shape, rng.uniform(1, 2.5)) * rng.uniform(0.02, 0.12)
    foreground += noise * compute_stroke_neighborhood(foreground)
    slope = 3 if body_height < _MIN_THRESHOLDED_HEIGHT_PIXELS else 20
    foreground = np.clip((foreground - rng.uniform(0.25, 0.45)) * slope + 0.5, 0, 1)
    for _ in range(rng.randint(0, 2) if is_fax else 0):
        foreground[:, rng.randrange(foreground.shape[1])] = rng.choice([0, 1])
    bilevel = (255 * (foreground if is_dark_page else 1 - foreground)).astype(np.uint8)
    # A threshold would erase the text in shaded areas, so those keep their gray levels.
    kernel = np.ones((round(1.5 * body_height) + 1,) * 2, np.uint8)
    shading = cv2.erode(
        ((~gray if is_dark_page else gray) < _MAX_SHADED_GRAY).view(np.uint8), kernel[::2, ::2]
    )
    is_shaded = cv2.dilate(shading, np.tile(kernel, (2, 2))) > 0
    return cv2.cvtColor(np.where(is_shaded, gray, bilevel), cv2.COLOR_GRAY2RGB)
