"""Street scenes: signs and lettering over a photo or a texture."""

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Floats
from ocr_plugins.training.synthesis.augmentation import add_outline, blur_image, translate_image
from ocr_plugins.training.synthesis.distractors import render_distractor
from ocr_plugins.training.synthesis.photos import Scene
from ocr_plugins.training.synthesis.scenes.canvas import (
    TextCanvas,
    render_scaled_line,
    render_single_glyph,
)
from ocr_plugins.training.synthesis.scenes.renderer import SceneRenderer, blend_color

_DEFAULT_HEIGHT_RANGE_PIXELS = (6, 44)
_FULL_HEIGHT_RANGE_PIXELS = (3, 120)  # exceeds the range of the text detector
_MAX_MULTILINE_HEIGHT_PIXELS = 45  # above this body height, a second line does not fit
_MAX_BACKGROUND_STD_LEVELS = 35  # text on a stronger texture is placed on a signboard
_SINGLE_GLYPH_PROBABILITY = 0.06  # per line
_MIN_OUTLINED_HEIGHT_PIXELS = 9
# These apply to signs without an outline.
_SHADOW_PROBABILITY = 0.17
_GLOW_PROBABILITY = 0.06


def render_street(renderer: SceneRenderer) -> Scene:
    """Render up to five signs among distractors, without camera effects."""
    rng, assets = renderer.rng, renderer.assets
    photos = rng.choices([assets.backgrounds, assets.annotated_photos, []], weights=[5, 2, 3])[0]
    scene = renderer.create_background(photos)
    for _ in range(rng.choice([0, 1, 1, 2, 3])):
        distractor = render_distractor(scene.foreground.shape, assets.words, rng)
        opacity = (distractor * ~scene.compute_text_neighborhood()) / np.float32(255)
        blend_color(scene, opacity, rng.sample_color())
    for _ in range(rng.choice([0, 1, 2, 3, 3, 4, 5])):
        _add_sign(renderer, scene)
    return scene


def _render_sign_text(renderer: SceneRenderer, height: float) -> TextCanvas:
    rng = renderer.rng
    lines, y = [], height * rng.log_uniform(0.05, 1.5)
    generator = renderer.create_line_generator(latin_probability=0.5, digit_probability=0.14)
    stretch = rng.log_uniform(0.42, 1.6)
    for _ in range(rng.choice([1, 1, 2, 3, 4]) if height < _MAX_MULTILINE_HEIGHT_PIXELS else 1):
        if rng.bernoulli(0.4):
            generator = renderer.create_line_generator(latin_probability=0.55)
        body_height = height * (rng.log_uniform(0.5, 1.3) if rng.bernoulli(0.4) else 1)
        width, word_count = max(300, 5 * body_height), rng.choice([1, 1, 2, 3, 4])
        image, center_row = render_scaled_line(generator, width, body_height, stretch, word_count)
        if rng.bernoulli(_SINGLE_GLYPH_PROBABILITY):
            glyph_generator = renderer.create_line_generator(
                latin_probability=0.7, digit_probability=0.3
            )
            image = render_single_glyph(glyph_generator, body_height)
            center_row = len(image) / 2
        lines.append((image, center_row, y + body_height * 0.7, body_height))
        y += body_height * rng.log_uniform(1.3, 2.1)
    margin, alignment = height * rng.log_uniform(0.1, 3), rng.choice([0, 0.5, 0.5])
    max_width = max(image.shape[1] for image, *_ in lines)
    canvas = TextCanvas(round(y + height * rng.random()) + 1, round(max_width + 2 * margin) + 1)
    for image, center_row, y, body_height in lines:
        left = margin + alignment * (max_width - image.shape[1])
        canvas.add_line(image, center_row, left, y, body_height)
    return canvas


def _add_sign(renderer: SceneRenderer, scene: Scene) -> None:
    """Add a sign at a random position of `scene`, unless it would overlap existing text."""
    rng, size = renderer.rng, renderer.size
    height_range = (
        _DEFAULT_HEIGHT_RANGE_PIXELS if rng.bernoulli(0.85) else _FULL_HEIGHT_RANGE_PIXELS
    )
    height = rng.log_uniform(*height_range)
    canvas = _render_sign_text(renderer, height)
    angle = rng.gauss(0, 5) if rng.bernoulli(0.75) else rng.uniform(-45, 45)
    center = (rng.uniform(0.15, 0.85) * size, rng.uniform(0.05, 0.95) * size)
    matrix = renderer.sample_homography(canvas, center, angle, perspective_std=0.1)
    coverage = renderer.warp_layer(np.full_like(canvas.foreground, 255), matrix)
    sign_mask = coverage > 0.5
    if not sign_mask.any() or scene.compute_text_neighborhood()[sign_mask].any():
        return
    mean, deviations = cv2.meanStdDev(scene.pixels, mask=sign_mask.view(np.uint8))
    background, background_std = mean.ravel().astype(np.float32), float(deviations.mean())
    if background_std > _MAX_BACKGROUND_STD_LEVELS or rng.bernoulli(0.4):
        board_color, opacity = rng.sample_color(), min(rng.uniform(0.75, 1.3), 1)
        background, background_std = background + (board_color - background) * opacity, 0
        blend_color(scene, coverage * opacity, board_color)
    color = renderer.sample_contrasting_color(background, background_std)
    if rng.bernoulli(0.2):  # border
        cv2.rectangle(
            canvas.ruling_lines, (0, 0), canvas.foreground.shape[::-1], 255, rng.randint(2, 5)
        )
    foreground = renderer.warp_layer(canvas.foreground, matrix)
    if height > _MIN_OUTLINED_HEIGHT_PIXELS and rng.bernoulli(0.2):
        # The polarity of outlined text is relative to its outline.
        background = renderer.sample_contrasting_color(color, background_std=40)
        blend_color(scene, add_outline(foreground, height * rng.log_uniform(0.02, 0.1)), background)
    elif (selector := rng.random()) < _SHADOW_PROBABILITY:
        _add_shadow(renderer, scene, foreground, height)
    elif selector < _SHADOW_PROBABILITY + _GLOW_PROBABILITY:
        blend_color(scene, blur_image(foreground, sigma=min(height * 0.25, 6)), color)
    renderer.composite_text(scene, canvas, matrix, color, background, degrade=rng.bernoulli(0.1))


def _add_shadow(renderer: SceneRenderer, scene: Scene, foreground: Floats, height: float) -> None:
    rng = renderer.rng
    shifted = translate_image(
        foreground, rng.gauss(0, 0.06) * height, rng.gauss(0.03, 0.05) * height
    )
    shadow = blur_image(shifted, rng.uniform(0, 1.5)) * rng.uniform(0.4, 1)
    blend_color(scene, shadow, rng.sample_color() * 0.3)
