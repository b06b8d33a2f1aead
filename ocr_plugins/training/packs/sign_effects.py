"""The degradation model of signs, posters and packaging: styled glyphs on a textured background.

Intensities are 0 for the background and 1 for the foreground; outlines, shadows and glare may lie
outside that range.
"""

from collections.abc import Callable

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Floats, Pixels
from ocr_plugins.training.packs.degradation import simulate_camera
from ocr_plugins.training.synthesis import augmentation
from ocr_plugins.training.synthesis.distractors import render_distractor
from ocr_plugins.training.synthesis.rng import Rng

_MIN_SOLID_INTENSITY = 0.75  # excludes the antialiased edge of a stroke


def simulate_sign(image: Floats, em: float, rng: Rng) -> Pixels:
    """Degrade `image` (float32, foreground 1, `em` pixels per em) to a uint8 photo of a sign."""
    if rng.bernoulli(0.3):  # bolder than any font
        image = cv2.dilate(image, np.ones((rng.randint(1, 3), rng.randint(2, 4)), np.uint8))
    alpha, intensities = rng.choose_weighted(_STYLE_WEIGHTS)(image, em, rng)
    if rng.bernoulli(0.35):  # weathered, or filled with a pattern
        patches = rng.sample_noise(image.shape, rng.log_uniform(0.05, 2) * em) * rng.uniform(0.3, 2)
        intensities = intensities * (1 - rng.uniform(0.3, 0.8) * np.clip(patches - 0.5, 0, 1))
    intensities = intensities + (1 - alpha) * _generate_background(image, em, rng)
    if rng.bernoulli(0.12):  # glare, which is dark where light letters have been inverted
        glare = np.clip(rng.sample_noise(image.shape, rng.uniform(0.5, 2) * em) - 0.7, 0, 0.8)
        intensities = intensities * (1 - glare) + glare * rng.choice([-0.2, 1.2])
    if rng.bernoulli(0.08):  # a wire, a crack or a fold
        endpoints = [(rng.randrange(image.shape[1]), row) for row in (0, len(image))]
        intensities = np.array(intensities, np.float32)
        cv2.line(
            intensities, endpoints[0], endpoints[1], (rng.uniform(-0.2, 1),), rng.randint(1, 2)
        )
    return simulate_camera(intensities, em, rng)


def _keep_plain(image: Floats, _em: float, _rng: Rng) -> tuple[Floats, Floats]:
    """Like every style, return the alpha mask and the intensities of the styled glyphs."""
    return image, image


def _add_outline(image: Floats, em: float, rng: Rng) -> tuple[Floats, Floats]:
    alpha = augmentation.add_outline(image, rng.uniform(0.015, 0.04) * em)
    return alpha, image + (alpha - image) * rng.uniform(-0.8, 0.7)


def _make_hollow(image: Floats, em: float, rng: Rng) -> tuple[Floats, Floats]:
    alpha = augmentation.add_outline(image, rng.uniform(0.012, 0.035) * em)
    return alpha, alpha - image * rng.uniform(0.5, 1.6)


def _extrude_glyphs(image: Floats, em: float, rng: Rng) -> tuple[Floats, Floats]:
    """Extruded glyphs, or glyphs with a drop shadow."""
    x, y = rng.gauss(0, 0.05 * em), rng.gauss(0, 0.05 * em)
    alpha = np.max(
        [
            augmentation.translate_image(image, x * fraction, y * fraction)
            for fraction in (0, 0.5, 1)
        ],
        axis=0,
    )
    return alpha, image + (alpha - image) * rng.uniform(-0.7, 1.2)


def _bevel_glyphs(image: Floats, em: float, rng: Rng) -> tuple[Floats, Floats]:
    """Embossed or engraved glyphs, with directional lighting on the stroke edges."""
    relief = augmentation.blur_image(image, rng.uniform(0.015, 0.04) * em)
    slope = augmentation.translate_image(relief, rng.gauss(0, 1), rng.gauss(0, 1)) - relief
    return image, image * rng.uniform(0.4, 1) + slope * rng.uniform(0.4, 0.9) / (slope.max() + 0.1)


_STYLE_WEIGHTS: dict[Callable[[Floats, float, Rng], tuple[Floats, Floats]], int] = {
    _keep_plain: 54,
    _add_outline: 11,
    _make_hollow: 14,
    _extrude_glyphs: 13,
    _bevel_glyphs: 8,
}


def _generate_background(image: Floats, em: float, rng: Rng) -> Floats:
    background = np.zeros_like(image)
    for _ in range(rng.choice([0, 1, 1, 2])):
        texture = rng.sample_noise(image.shape, rng.log_uniform(0.06, 2) * em)
        texture = np.tanh(texture * rng.log_uniform(0.5, 5) - rng.uniform(0, 2))
        background += (texture + 1) * rng.uniform(0.03, 0.2)
    if rng.bernoulli(0.12):  # an image behind the text, or a reflection
        background += (
            render_distractor((len(image), image.shape[1]), {}, rng) * rng.uniform(-0.4, 0.5) / 255
        )
    if rng.bernoulli(0.3):  # the border of the sign, and its surroundings
        rows, columns = (
            np.flatnonzero((image > _MIN_SOLID_INTENSITY).any(axis=axis)) for axis in (1, 0)
        )
        top, left, bottom, right = (round(rng.log_uniform(0.1, 2) * em) for _ in range(4))
        inside = np.s_[
            max(rows.min(initial=len(image)) - top, 0) : rows.max(initial=0) + bottom,
            max(columns.min(initial=image.shape[1]) - left, 0) : columns.max(initial=0) + right,
        ]
        surroundings = np.full_like(image, rng.uniform(-0.2, 1))
        surroundings[inside] = background[inside]
        return surroundings
    return background
