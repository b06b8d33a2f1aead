"""Augmentations that simulate printing and cameras.

A `foreground` is float32 (height, width) in [0, 1], with 1 on text. An `image` is float32
(height, width) or (height, width, 3). Results have the shape of the input unless stated
otherwise. Lengths are in pixels.
"""

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Floats, Pixels
from ocr_plugins.training.synthesis.rng import Rng

_MIN_BLUR_SIGMA_PIXELS = 0.3  # a narrower Gaussian has no visible effect
_STROKE_THRESHOLD = 0.4
_MIN_RIDGE_PROMINENCE_PIXELS = 0.3  # in the distance transform, for a skeleton pixel
_CROSS_KERNEL = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_NEIGHBORHOOD_GAIN = 5  # saturates blurred foreground out to the edge of the blur


def blur_image(image: Floats, sigma: float) -> Floats:
    """Apply a Gaussian blur with standard deviation `sigma`."""
    return cv2.GaussianBlur(image, (0, 0), sigma) if sigma > _MIN_BLUR_SIGMA_PIXELS else image


def distort_elastically(image: Floats, rng: Rng, amplitude: float, cell_size: float) -> Floats:
    """Displace pixels by about `amplitude`, with a random field correlated over `cell_size`."""
    rows, columns = image.shape[:2]
    x = rng.sample_noise(image.shape, cell_size) * amplitude + np.arange(columns, dtype=np.float32)
    y = (
        rng.sample_noise(image.shape, cell_size) * amplitude
        + np.arange(rows, dtype=np.float32)[:, None]
    )
    return cv2.remap(image, x, y, cv2.INTER_LINEAR)


def simulate_letterpress(foreground: Floats, rng: Rng, body_height: float) -> Floats:
    """Thicken, thin and break strokes by noisy thresholding, in proportion to `body_height`."""
    shape = foreground.shape
    blurred = blur_image(foreground, rng.uniform(0.02, 0.06) * body_height)
    blurred = blurred / (blurred.max() + 1e-6)
    fine_noise = rng.sample_noise(shape, rng.uniform(0.05, 0.15) * body_height) * rng.uniform(
        0, 0.15
    )
    coarse_noise = rng.sample_noise(shape, body_height) * rng.uniform(0, 0.1)
    threshold = rng.uniform(0.22, 0.56)
    sharpness = rng.uniform(4, 12)
    margin = (
        blurred + (fine_noise + coarse_noise) * compute_stroke_neighborhood(blurred) - threshold
    )
    return np.asarray(np.clip(margin * sharpness + 0.5, 0, 1))


def compute_stroke_neighborhood(blurred: Floats) -> Floats:
    """Return a soft mask that is 1 on and near the strokes of the `blurred` foreground."""
    return np.asarray(np.minimum(blurred * _NEIGHBORHOOD_GAIN, 1))


def simulate_broad_nib(foreground: Floats, rng: Rng) -> Floats:
    """Dilate strokes along one diagonal, and in half of the calls erode them along the other."""
    kernel = np.eye(rng.randint(2, 3), dtype=np.uint8)
    dilated = cv2.dilate(foreground, kernel[::-1], borderValue=(0,))
    return cv2.erode(dilated, np.eye(2, dtype=np.uint8)) if rng.bernoulli(0.5) else dilated


def vary_stroke_contrast(foreground: Floats, rng: Rng, body_height: float) -> Floats:
    """Thin strokes in a random direction and thicken them across it, preserving the skeleton.

    Kernel lengths are proportional to `body_height`.
    """
    radius, angle = round(0.2 * body_height), rng.uniform(0, np.pi)

    def create_line_kernel(length: float, angle: float) -> Pixels:
        offset = np.rint(length / 2 * np.array([np.cos(angle), np.sin(angle)])).astype(int)
        kernel = np.zeros((2 * radius + 1,) * 2, np.uint8)
        return np.asarray(cv2.line(kernel, radius - offset, radius + offset, (1,)))

    eroded = cv2.erode(foreground, create_line_kernel(rng.uniform(0, 0.2) * body_height, angle))
    distance = cv2.distanceTransform(
        (foreground > _STROKE_THRESHOLD).view(np.uint8), cv2.DIST_L2, 3
    )
    opened = cv2.morphologyEx(distance, cv2.MORPH_OPEN, _CROSS_KERNEL)
    skeleton = foreground * (distance >= opened + _MIN_RIDGE_PROMINENCE_PIXELS)
    kernel = create_line_kernel(rng.uniform(0.04, 0.15) * body_height, angle + np.pi / 2)
    return cv2.dilate(np.maximum(eroded, skeleton), kernel)


def close_gaps(foreground: Floats, width: float) -> Floats:
    """Fill holes and gaps narrower than `width` by morphological closing."""
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(width) | 1,) * 2)
    return cv2.morphologyEx(foreground, cv2.MORPH_CLOSE, kernel)


def add_outline(foreground: Floats, width: float) -> Floats:
    """Return `foreground` expanded by an outline of about `width`."""
    return compute_stroke_neighborhood(blur_image(foreground, max(width, 0.5)))


def translate_image(image: Floats, x: float, y: float) -> Floats:
    """Translate `image` right by `x` and down by `y`, filling with 0."""
    return cv2.warpAffine(image, np.array([[1, 0, x], [0, 1, y]], np.float32), image.shape[1::-1])


def simulate_camera(image: Floats, rng: Rng, max_blur_sigma: float) -> Pixels:
    """Randomly add shadows, glare, blur up to `max_blur_sigma`, sensor noise and JPEG artifacts.

    `image` is in [0, 255]; the result is uint8.
    """

    def sample_field(cell_size: float) -> Floats:
        noise = rng.sample_noise(image.shape, cell_size)
        return noise if image.ndim == 2 else cv2.merge([noise] * 3)

    if rng.bernoulli(0.5):
        shadow = np.tanh(sample_field(rng.uniform(80, 300)) * rng.log_uniform(0.5, 8))
        image = image * (1 - (shadow + 1) * rng.uniform(0.03, 0.3))
    if rng.bernoulli(0.12):  # glare
        image = image + (255 - image) * np.clip(sample_field(rng.uniform(40, 150)) - 0.6, 0, 0.8)
    if rng.bernoulli(0.6):
        image = blur_image(image, rng.uniform(0.2, max_blur_sigma))
    if rng.bernoulli(0.6):  # sensor noise
        image = image + sample_field(rng.uniform(1, 2)) * rng.log_uniform(1, 10)
    pixels = np.clip(image, 0, 255).astype(np.uint8)
    return simulate_jpeg(pixels, rng.randint(25, 90)) if rng.bernoulli(0.35) else pixels


def simulate_jpeg(pixels: Pixels, quality: int) -> Pixels:
    """Encode and decode the uint8 `pixels` as JPEG at `quality` (0 to 100)."""
    encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED))


def simulate_low_resolution(image: Floats, scale: float) -> Floats:
    """Downscale `image` by the factor `scale`, then upscale it to its original size."""
    downscaled = downscale_image(image, scale, scale)
    return cv2.resize(downscaled, image.shape[1::-1], interpolation=cv2.INTER_CUBIC)


def downscale_image(image: Floats, x_scale: float, y_scale: float) -> Floats:
    """Scale the width by `x_scale` and the height by `y_scale`, with area interpolation."""
    size = max(round(image.shape[1] * x_scale), 1), max(round(len(image) * y_scale), 1)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
