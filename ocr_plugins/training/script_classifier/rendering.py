"""Synthetic strips that resemble the output of segmentation, with a label for each column.

A `foreground` is float32 (height, width) in [0, 1], with 1 on text. Lengths are in pixels, or in
body heights where they multiply one.
"""

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Floats, Ints, Pixels
from ocr_plugins.imaging.line_metrics import LINE_EXTENT_BODY_HEIGHTS, measure_body
from ocr_plugins.imaging.strip_geometry import BODY_ROWS, STRIP_ROWS
from ocr_plugins.routing.script_classifier import INPUT_ROWS
from ocr_plugins.scripts import LABELS, NOT_TEXT, UPSIDE_DOWN
from ocr_plugins.segmentation.binarization.foreground import extract_foreground
from ocr_plugins.training.packs import degradation
from ocr_plugins.training.packs.degradation import Degradation
from ocr_plugins.training.packs.sign_effects import simulate_sign
from ocr_plugins.training.synthesis import augmentation
from ocr_plugins.training.synthesis.distractors import render_distractor
from ocr_plugins.training.synthesis.lines import IGNORE_INDEX, UNLIMITED_WORD_COUNT, LineGenerator
from ocr_plugins.training.synthesis.photos import sample_crop
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.synthesis.scenes.renderer import SceneAssets
from ocr_plugins.training.workers import Sample

SAMPLE_WIDTH_PIXELS = 192  # about three words
UPSIDE_DOWN_PROBABILITY = 0.1
_SUPERSAMPLING_FACTOR = 2  # strips are augmented at this multiple of the network's resolution
_MIRROR_PROBABILITY = 0.03
_DEGRADATION_WEIGHTS: dict[Degradation, int] = {
    simulate_sign: 45,
    degradation.simulate_camera: 12,
    degradation.simulate_distant_page: 8,
    degradation.simulate_letterpress: 4,
    degradation.simulate_fax: 7,
    degradation.simulate_receipt_printer: 4,
    degradation.simulate_low_resolution: 4,
}
_MIN_LEGIBLE_CORRELATION = 0.4  # between a binarized strip and its original foreground
_EM_BODY_HEIGHTS = 1.6
# The remaining strips keep the style of their font.
_LETTERPRESS_CUMULATIVE_PROBABILITY = 0.3
_BOLD_CUMULATIVE_PROBABILITY = 0.42
_STROKE_CONTRAST_CUMULATIVE_PROBABILITY = 0.6
_OUTLINE_CUMULATIVE_PROBABILITY = 0.65
_SHADOW_CUMULATIVE_PROBABILITY = 0.68


def rotate_upside_down(image: Floats, labels: Ints) -> Sample:
    """Rotate the 2-D `image` by 180 degrees, and relabel its labeled columns `UPSIDE_DOWN`."""
    return image[::-1, ::-1], _relabel_columns(labels, UPSIDE_DOWN)[::-1]


def _relabel_columns(labels: Ints, label: str) -> Ints:
    return np.where(labels == IGNORE_INDEX, IGNORE_INDEX, LABELS.index(label))


def render_text_strip(assets: SceneAssets, rng: Rng) -> tuple[Floats, Ints]:
    """Return the supersampled foreground of a text line from `assets`, and its column labels."""
    rows, columns = INPUT_ROWS * _SUPERSAMPLING_FACTOR, SAMPLE_WIDTH_PIXELS * _SUPERSAMPLING_FACTOR
    height = rows / (2 * LINE_EXTENT_BODY_HEIGHTS)
    generator = LineGenerator(assets.words, rng, bold=rng.bernoulli(0.5))
    stretch = rng.log_uniform(0.85, 1.2) if rng.bernoulli(0.6) else rng.log_uniform(0.45, 2)
    line = generator.generate_line(
        columns / stretch, rng.choice([1, 1, 2] + [UNLIMITED_WORD_COUNT] * 3)
    )
    line_width = line.foreground.shape[1]
    y_scale = height / line.height * rng.log_uniform(0.85, 1.15)
    x_scale, shear = y_scale * stretch, rng.gauss(0, 0.2) * rng.bernoulli(0.3)
    free_width = columns - line_width * x_scale
    left = rng.choice(
        [rng.uniform(0, 16), free_width * rng.random(), free_width - rng.uniform(0, 16)]
    )
    slope = rng.gauss(0, 0.012)
    top = (
        rows / 2 + rng.gauss(0, 0.05 * height) - y_scale * line.center_row - slope * line_width / 2
    )
    matrix = np.array([[x_scale, shear, left - shear * line.center_row], [slope, y_scale, top]])
    foreground = cv2.warpAffine(line.foreground, matrix, (columns, rows)) / np.float32(255)
    source_columns = np.floor((np.arange(columns) - left) / x_scale).astype(int)
    is_inside = (source_columns >= 0) & (source_columns < len(line.labels))
    labels = np.append(line.labels, IGNORE_INDEX)[np.where(is_inside, source_columns, -1)]

    foreground = _add_cropping_artifacts(foreground, height, rng)
    if rng.bernoulli(0.5):
        foreground = augmentation.distort_elastically(
            foreground, rng, rng.uniform(0.4, 1.8), rng.uniform(9, 24)
        )
    foreground = _apply_random_style(foreground, height, rng)
    if (
        rng.bernoulli(_MIRROR_PROBABILITY)
        and np.count_nonzero(labels != IGNORE_INDEX) > columns // 3
    ):
        show_through = augmentation.blur_image(foreground[:, ::-1], rng.uniform(1, 2.5))
        return show_through, _relabel_columns(labels, NOT_TEXT)[::-1]
    if rng.bernoulli(UPSIDE_DOWN_PROBABILITY):
        return rotate_upside_down(foreground, labels)
    return foreground, labels


def _add_cropping_artifacts(foreground: Floats, height: float, rng: Rng) -> Floats:
    """Randomly add an adjacent line, clipping and ruling lines; may modify `foreground`."""
    rows, columns = foreground.shape
    if rng.bernoulli(0.15):
        adjacent_line = np.roll(foreground, rng.randrange(columns), axis=1)
        offset = rng.choice([-1, 1]) * height * rng.uniform(1.3, 1.9)
        foreground = np.maximum(foreground, augmentation.translate_image(adjacent_line, 0, offset))
    if rng.bernoulli(0.08):  # a tight crop that clips the vowel signs
        foreground[: round(rows / 2 - height * rng.uniform(0.45, 0.7))] = 0
        foreground[round(rows / 2 + height * rng.uniform(0.5, 0.9)) :] = 0
    if rng.bernoulli(0.04):
        underline_row = round(rows / 2 + height * rng.uniform(0.5, 0.9))
        foreground[underline_row : underline_row + rng.randint(1, 4)] = 1
    if rng.bernoulli(0.06):  # the edge of a sign, which resembles the Devanagari headline
        start, end = ((x, round(rows / 2 - height * rng.uniform(0.7, 1.2))) for x in (0, columns))
        edge = cv2.line(0 * foreground, start, end, (rng.uniform(0.5, 1),), rng.randint(1, 6))
        foreground = np.maximum(foreground, edge)
    return foreground


def _apply_random_style(foreground: Floats, height: float, rng: Rng) -> Floats:
    selector = rng.random()
    if selector < _LETTERPRESS_CUMULATIVE_PROBABILITY:
        return augmentation.simulate_letterpress(foreground, rng, height)
    if selector < _BOLD_CUMULATIVE_PROBABILITY:
        return cv2.dilate(foreground, np.ones((rng.randint(1, 3), rng.randint(2, 5)), np.uint8))
    if selector < _STROKE_CONTRAST_CUMULATIVE_PROBABILITY:
        return augmentation.vary_stroke_contrast(foreground, rng, height)
    if selector < _OUTLINE_CUMULATIVE_PROBABILITY:
        outlined = augmentation.add_outline(foreground, rng.uniform(0.8, 1.5))
        return outlined - foreground * rng.uniform(0.5, 1)
    if selector < _SHADOW_CUMULATIVE_PROBABILITY:
        shadow = augmentation.translate_image(foreground, rng.gauss(0, 2), rng.gauss(0, 2))
        return np.maximum(foreground, shadow * rng.random())
    return foreground


def render_non_text_strip(assets: SceneAssets, rng: Rng) -> tuple[Floats, Ints]:
    """Return the supersampled foreground of a distractor or photo, and its column labels."""
    rows, columns = INPUT_ROWS * _SUPERSAMPLING_FACTOR, SAMPLE_WIDTH_PIXELS * _SUPERSAMPLING_FACTOR
    foreground: Floats = render_distractor((rows, columns), assets.words, rng) / np.float32(255)
    photos = assets.backgrounds + assets.annotated_photos
    if photos and rng.bernoulli(0.6):
        scene = sample_crop(rng.choice(photos), columns // 2, rng)
        top = rng.randrange((columns - rows) // 2)
        band = slice(top, top + rows // 2)
        if not (scene.foreground | scene.ignore_mask)[band].any():
            gray = cv2.resize(scene.pixels[band, :, 1], (columns, rows)) * rng.choice([-1, 1])
            low, high = np.quantile(gray[::4, ::4], [rng.uniform(0.4, 0.8), 0.97])
            foreground = np.clip((gray - low) / (high - low + 1), 0, 1).astype(np.float32)
    if rng.bernoulli(0.5):
        foreground[:, round(rng.log_uniform(30, columns)) :] = 0
    if rng.bernoulli(0.7):
        center_row, height = measure_body(foreground)
        scale = min(rows / (2 * LINE_EXTENT_BODY_HEIGHTS) / height, 2)
        matrix = np.array([[scale, 0, 0], [0, scale, rows / 2 - scale * center_row]])
        foreground = cv2.warpAffine(foreground, matrix, (columns, rows))
    labels = np.where(foreground.max(axis=0) > 0.3, LABELS.index(NOT_TEXT), IGNORE_INDEX)
    return foreground, labels


def _resize_to_strip(foreground: Floats) -> Floats:
    rows = round(2 * LINE_EXTENT_BODY_HEIGHTS * BODY_ROWS)
    foreground = cv2.resize(foreground, (foreground.shape[1] * rows // len(foreground), rows))
    return np.pad(foreground, (((STRIP_ROWS - rows) // 2,) * 2, (0, 0)))


def degrade_and_binarize(foreground: Floats, rng: Rng) -> Pixels | None:
    """Simulate a sign, fax or other degradation of `foreground`, then run the real binarization.

    Returns:
        The uint8 strip (STRIP_ROWS, width), dark on white, or None if it is illegible.
    """
    degrade = rng.choose_weighted(_DEGRADATION_WEIGHTS)
    foreground = _resize_to_strip(foreground).clip(0, 1).astype(np.float32)
    gray = degrade(foreground, _EM_BODY_HEIGHTS * BODY_ROWS, rng)
    gray = cv2.resize(gray, foreground.shape[::-1], interpolation=cv2.INTER_CUBIC)
    strip = extract_foreground(gray, False)[0]
    correlation = cv2.compareHist((~strip).astype(np.float32), foreground, cv2.HISTCMP_CORREL)
    return strip if correlation > _MIN_LEGIBLE_CORRELATION else None


def simulate_segmentation(foreground: Floats, rng: Rng) -> Pixels:
    """Approximate segmentation of `foreground` by downsampling, noise and contrast stretching.

    Returns:
        The uint8 network input (ROWS, SAMPLE_WIDTH_PIXELS), 255 on text.
    """
    size = (SAMPLE_WIDTH_PIXELS, INPUT_ROWS)
    image = cv2.resize(np.ascontiguousarray(foreground), size, interpolation=cv2.INTER_AREA)
    if rng.bernoulli(0.3):
        scale = rng.uniform(0.42, 0.9)
        downscaled = cv2.resize(
            augmentation.blur_image(image, 0.3 / scale), None, fx=scale, fy=scale
        )
        image = cv2.resize(downscaled, size, interpolation=cv2.INTER_CUBIC)
    elif rng.bernoulli(0.3):
        image = augmentation.blur_image(image, rng.uniform(0.3, 1))
    image = image / (image.max() + 0.05)
    if rng.bernoulli(0.3):
        noise = rng.sample_noise(image.shape, rng.log_uniform(2, 40))
        image = image * np.clip(0.85 + 0.15 * noise, 0.3, 1)
    if rng.bernoulli(0.5):
        noise = rng.sample_noise(image.shape, rng.log_uniform(1, 10)) * rng.log_uniform(0.02, 0.15)
        image = image + (noise * (cv2.blur(image, (3, 3)) > 0.05) if rng.bernoulli(0.6) else noise)
    if rng.bernoulli(0.1):
        speckle = rng.sample_noise(image.shape, rng.uniform(1, 2.5)) > rng.uniform(2, 3)
        image = np.maximum(image, speckle)
    black_level = rng.uniform(0, 0.2)
    stretched = (image - black_level) * rng.uniform(1, 1.5) / (1 - black_level)
    return np.asarray(np.clip(stretched, 0, 1) * 255, np.uint8)
