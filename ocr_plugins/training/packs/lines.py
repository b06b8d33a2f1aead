"""Labeled strips, and their randomized normalization and augmentation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Pixels
from ocr_plugins.imaging.strip_geometry import MIDDLE_ROW, STRIP_ROWS
from ocr_plugins.recognition.line_normalization import (
    FAINT_FOREGROUND_THRESHOLD,
    MARGIN_FRACTION,
    MAX_GAP_COLUMNS,
    SIDE_MARGIN_COLUMNS,
    Margins,
    crop_to_foreground,
    select_row_range,
)
from ocr_plugins.training.synthesis import augmentation
from ocr_plugins.training.synthesis.rng import Rng

_RAW_PROBABILITY = 0.35
# Vertical margins as fractions of the foreground height, with their sampling weights.
LATIN_MARGIN_WEIGHTS = {MARGIN_FRACTION: 7, 0.33: 2, 0.06: 1}
DEFAULT_MARGIN_WEIGHTS = {MARGIN_FRACTION: 4, 0.11: 4, 0.06: 2, 0.3: 1}
_MARGIN_STANDARD_DEVIATION = 0.03
_SIDE_MARGIN_RANGE_PIXELS = (3, 10)
_MAX_GAPS_PIXELS = (
    18,
    *[MAX_GAP_COLUMNS] * 3,
    40,
)  # the pipeline shortens gaps; Tesseract does not


class Cropping(NamedTuple):
    """Line normalization parameters. The defaults are those of the first recognition pass."""

    top_margin: float = MARGIN_FRACTION  # fractions of the foreground height
    bottom_margin: float = MARGIN_FRACTION
    left_margin: int = SIDE_MARGIN_COLUMNS  # pixels
    right_margin: int = SIDE_MARGIN_COLUMNS
    max_gap: int = MAX_GAP_COLUMNS
    use_raw: bool = False

    @classmethod
    def sample(cls, margin_weights: Mapping[float, int], rng: Rng) -> Cropping:
        """Sample parameters with vertical margins near one key of `margin_weights`."""
        margin = rng.choose_weighted(margin_weights)
        top, bottom = (max(rng.gauss(margin, _MARGIN_STANDARD_DEVIATION), 0) for _ in range(2))
        left, right = (rng.randint(*_SIDE_MARGIN_RANGE_PIXELS) for _ in range(2))
        max_gap = rng.choice(_MAX_GAPS_PIXELS)
        return cls(top, bottom, left, right, max_gap, rng.bernoulli(_RAW_PROBABILITY))


@dataclass(frozen=True, eq=False)
class LabeledStrip:
    """A strip with its text. Both images are uint8 (`STRIP_ROWS`, columns), dark on white."""

    text: str
    cleaned: Pixels
    raw: Pixels


def crop_line(line: LabeledStrip, cropping: Cropping) -> Pixels:
    """Crop the cleaned or raw image of `line` to the cleaned foreground, as `cropping` says."""
    foreground = line.cleaned < FAINT_FOREGROUND_THRESHOLD
    top, bottom = select_row_range(np.flatnonzero(foreground.any(axis=1)).tolist())
    above, below = (round((bottom - top) * margin) for margin in cropping[:2])
    margins = Margins(above, below, cropping.left_margin, cropping.right_margin, cropping.max_gap)
    pixels = line.raw if cropping.use_raw else line.cleaned
    return crop_to_foreground(pixels, foreground, (top, bottom), margins)[0]


def augment_line(line: LabeledStrip, rng: Rng) -> LabeledStrip:
    """Apply random shear, rotation, elastic distortion, stroke width and resolution to `line`."""
    foreground = 1 - np.dstack([line.cleaned, line.raw]) / np.float32(255)
    width = foreground.shape[1]
    shear, slope = rng.gauss(0, 0.08), rng.gauss(0, 1.5) / width
    matrix = np.array([[1, shear, -shear * MIDDLE_ROW], [slope, 1, -slope * width / 2]])
    foreground = cv2.warpAffine(foreground, matrix, (width, STRIP_ROWS))
    foreground = augmentation.distort_elastically(
        foreground, rng, rng.uniform(0, 0.9), rng.uniform(7, 20)
    )
    if rng.bernoulli(0.6):  # thicker or thinner strokes, with rough edges
        blurred = augmentation.blur_image(foreground, rng.uniform(0.5, 1.1))
        noise = rng.sample_noise(foreground.shape, rng.uniform(1.5, 5))[..., None] * rng.uniform(
            0, 0.12
        )
        edge = (
            blurred
            + noise * augmentation.compute_stroke_neighborhood(blurred)
            - rng.uniform(0.3, 0.58)
        )
        foreground = edge * rng.uniform(1.7, 4) + 0.5
    if rng.bernoulli(0.25):
        foreground = augmentation.simulate_low_resolution(
            np.clip(foreground, 0, 1), rng.uniform(0.4, 0.8)
        )
    cleaned, raw = cv2.split((255 - 255 * np.clip(foreground, 0, 1)).astype(np.uint8))
    return LabeledStrip(line.text, cleaned, raw)
