"""Degradation models of printers, scanners and cameras.

Each function takes a float32 foreground image (0 background, 1 foreground), the em size in pixels
and a random generator. It returns a uint8 gray image, dark on light, of any size. The parameter
ranges keep the text legible.
"""

from collections.abc import Callable

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Floats, Pixels
from ocr_plugins.training.synthesis import augmentation
from ocr_plugins.training.synthesis.rng import Rng

Degradation = Callable[[Floats, float, Rng], Pixels]


def simulate_clean_scan(image: Floats, em: float, rng: Rng) -> Pixels:
    """Good print scanned at 130 to 300 dpi, or a born-digital page."""
    scale = min(rng.uniform(18, 44) / em, 1)
    image = augmentation.downscale_image(image, scale, scale)
    if rng.bernoulli(0.2):
        image = (image > rng.uniform(0.3, 0.55)).astype(np.float32)
    return _add_paper(image, rng, 0.9) if rng.bernoulli(0.4) else _add_white_background(image, rng)


def simulate_letterpress(image: Floats, em: float, rng: Rng) -> Pixels:
    """Metal type: ink spread, ink starvation and distorted strokes."""
    image = augmentation.distort_elastically(
        image, rng, rng.uniform(0, 0.02) * em, rng.uniform(0.25, 0.7) * em
    )
    scale = min(rng.uniform(16, 44) / em, 1)
    image = augmentation.downscale_image(
        augmentation.simulate_letterpress(image, rng, rng.uniform(0.35, 0.7) * em), scale, scale
    )
    return _add_paper(image, rng, 0.8) if rng.bernoulli(0.5) else _add_white_background(image, rng)


def simulate_worn_type(image: Floats, em: float, rng: Rng) -> Pixels:
    """A bilevel scan of an old book: hairlines are lost, and some regions are underinked."""
    image = augmentation.distort_elastically(
        image, rng, rng.uniform(0.005, 0.025) * em, rng.uniform(0.25, 0.7) * em
    )
    blurred = augmentation.blur_image(image, rng.uniform(0.015, 0.03) * em)
    coarse_noise = rng.sample_noise(image.shape, rng.log_uniform(0.3, 2) * em) * rng.uniform(
        0.03, 0.15
    )
    fine_noise = rng.sample_noise(image.shape, rng.uniform(1.5, 3.5)) * rng.uniform(0.04, 0.13)
    density = blurred / (blurred.max() + 1e-6) + (
        coarse_noise + fine_noise
    ) * augmentation.compute_stroke_neighborhood(blurred)
    return _add_white_background((density > rng.uniform(0.3, 0.66)).astype(np.float32), rng)


def simulate_typewriter(image: Floats, em: float, rng: Rng) -> Pixels:
    """Uneven key force through a fabric ribbon, so that parts of glyphs fill in or fade."""
    image = augmentation.distort_elastically(
        image, rng, rng.uniform(0, 0.02) * em, rng.uniform(0.5, 1) * em
    )
    blurred = augmentation.blur_image(image, rng.uniform(0.015, 0.04) * em)
    force = 1 + rng.sample_noise(image.shape, rng.log_uniform(0.3, 1) * em) * rng.uniform(0.1, 0.35)
    texture = rng.sample_noise(image.shape, rng.uniform(1, 2.5)) * rng.uniform(0, 0.12)
    density = blurred / (
        blurred.max() + 1e-6
    ) * force + texture * augmentation.compute_stroke_neighborhood(blurred)
    image = np.clip((density - rng.uniform(0.1, 0.35)) * rng.uniform(1.5, 4), 0, 1)
    scale = min(rng.uniform(20, 44) / em, 1)
    return _add_paper(augmentation.downscale_image(image, scale, scale), rng, 0.8)


def simulate_low_resolution(image: Floats, em: float, rng: Rng) -> Pixels:
    """A page rasterized at 60 to 110 dpi."""
    scale = rng.log_uniform(6.8, 13) / em
    image = augmentation.downscale_image(
        augmentation.blur_image(image, rng.uniform(0, 0.3) / scale), scale, scale
    )
    return _add_white_background(image ** rng.log_uniform(0.7, 1.4), rng)


def simulate_screen(image: Floats, em: float, rng: Rng) -> Pixels:
    """Antialiased text on a display, at 10 to 22 pixels per em."""
    scale = min(rng.log_uniform(10, 22) / em, 1)
    image = augmentation.downscale_image(image, scale, scale)
    if rng.bernoulli(0.4):  # hinting gives strokes sharper edges
        image = np.clip((image - rng.uniform(0, 0.2)) * rng.uniform(1.2, 2), 0, 1)
    return _add_white_background(image ** rng.log_uniform(0.7, 1.4), rng)


def simulate_fax(image: Floats, em: float, rng: Rng) -> Pixels:
    """A low-resolution bilevel image, optionally photocopied before and downscaled after."""
    if rng.bernoulli(0.5):
        image = augmentation.simulate_letterpress(image, rng, rng.uniform(0.4, 0.8) * em)
    fax_scale = min(rng.uniform(15, 32) / em, 1)
    sampled = augmentation.downscale_image(image, fax_scale, fax_scale * rng.choice([1, 1, 0.6]))
    noise = (
        rng.sample_noise(sampled.shape)
        * rng.uniform(0, 0.15)
        * augmentation.compute_stroke_neighborhood(sampled)
    )
    mask = sampled + noise > rng.uniform(0.12, 0.6)
    if rng.bernoulli(0.25):  # salt noise, or a shaded box
        mask |= rng.sample_noise(mask.shape, rng.uniform(1, 1.6)) > rng.uniform(1.7, 3)
    scale = rng.log_uniform(8.5, 16) / em if rng.bernoulli(0.75) else fax_scale
    size = max(round(image.shape[1] * scale), 1), round(len(image) * scale)
    interpolation = rng.choice([cv2.INTER_AREA, cv2.INTER_AREA, cv2.INTER_LINEAR])
    image = cv2.resize(mask.astype(np.float32), size, interpolation=interpolation)
    return _add_white_background(np.minimum(image * rng.uniform(1, 1.5), 1), rng)


def simulate_receipt_printer(image: Floats, em: float, rng: Rng) -> Pixels:
    """A thermal or dot-matrix printer: a coarse dot grid with streaks and faded regions."""
    is_dot_matrix = rng.bernoulli(0.3)
    scale = (rng.uniform(10, 15) if is_dot_matrix else rng.uniform(14, 28)) / em
    sampled = augmentation.downscale_image(image, scale * rng.uniform(1, 1.3), scale)
    dots = (sampled > rng.uniform(0.3, 0.5) * sampled.max()).astype(np.float32)
    if is_dot_matrix:
        kernel = cv2.getGaussianKernel(4, rng.uniform(0.8, 2)).astype(np.float32)
        dots = np.kron(dots, kernel @ kernel.T / kernel.max() ** 2)
    printed = augmentation.blur_image(
        cv2.resize(dots, image.shape[::-1]), rng.uniform(0.01, 0.03) * em
    )
    printed /= printed.max() + 1e-6
    if rng.bernoulli(0.5):
        streaks = rng.sample_noise((1, image.shape[1]), rng.log_uniform(0.06, 1) * em)
        patches = rng.sample_noise(image.shape, rng.log_uniform(0.06, 0.6) * em)
        fading = streaks * rng.uniform(0, 0.3) + patches * rng.uniform(0, 0.3)
        printed *= np.clip(0.8 + fading, 0.1, 1)
    printed = np.clip((printed - rng.uniform(0, 0.2)) * rng.uniform(1, 2), 0, 1)
    scale = min(rng.uniform(16, 40) / em, 1)
    printed = augmentation.downscale_image(printed, scale, scale)
    return (
        _add_paper(printed, rng, 0.8) if rng.bernoulli(0.5) else _add_white_background(printed, rng)
    )


def simulate_camera(image: Floats, em: float, rng: Rng) -> Pixels:
    """A photo of a page or sign: curvature, motion blur, defocus and uneven illumination."""
    image = image.astype(np.float32)
    image = augmentation.distort_elastically(
        image, rng, rng.uniform(0, 0.04) * em, rng.uniform(1, 3) * em
    )
    if rng.bernoulli(0.2):
        image = cv2.blur(image, [max(round(rng.uniform(0, 0.15) * em), 1) for _ in range(2)])
    if rng.bernoulli(0.3):
        noise = rng.sample_noise(image.shape, rng.log_uniform(0.1, 1.5) * em)
        image = image + noise * rng.uniform(0, 0.12)
    output_em = rng.log_uniform(10, em)
    return _add_paper(
        augmentation.downscale_image(image, output_em / em, output_em / em), rng, 0.065 * output_em
    )


def simulate_distant_page(image: Floats, em: float, rng: Rng) -> Pixels:
    """A whole newspaper page in one photo: small, blurred and noisy, then sharpened."""
    image = augmentation.distort_elastically(
        image, rng, rng.uniform(0, 0.03) * em, rng.uniform(1, 3) * em
    )
    if rng.bernoulli(0.3):  # newsprint, in which hairlines break and counters fill in
        image = augmentation.simulate_letterpress(image, rng, rng.uniform(0.4, 0.7) * em)
    if rng.bernoulli(0.3):  # camera shake
        shifted = augmentation.translate_image(
            image, rng.gauss(0, 0.05 * em), rng.gauss(0, 0.05 * em)
        )
        image = (image + shifted) / 2
    scale = rng.log_uniform(9, 18) / em
    image = augmentation.downscale_image(
        augmentation.blur_image(image, rng.uniform(0.03, 0.08) * em), scale, scale
    )
    image = image ** rng.log_uniform(0.5, 1.2)
    image = image + rng.sample_noise(image.shape, rng.uniform(1, 2.5)) * rng.uniform(0.01, 0.06)
    image = image + (image - augmentation.blur_image(image, rng.uniform(0.8, 2))) * rng.uniform(
        0, 1.5
    )
    pixels = np.clip(200 - image * rng.uniform(60, 150), 0, 255).astype(np.uint8)
    return augmentation.simulate_jpeg(pixels, rng.randint(55, 95))


def _add_white_background(image: Floats, rng: Rng) -> Pixels:
    pixels = np.asarray(255 - np.clip(image, 0, 1) * rng.uniform(170, 255), np.uint8)
    return (
        augmentation.simulate_jpeg(pixels, rng.randint(45, 95)) if rng.bernoulli(0.35) else pixels
    )


def _add_paper(image: Floats, rng: Rng, max_blur_sigma: float) -> Pixels:
    background = rng.uniform(170, 250)
    return augmentation.simulate_camera(
        background * (1 - image * rng.uniform(0.45, 0.95)), rng, max_blur_sigma
    )
