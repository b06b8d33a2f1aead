"""Synthetic strips: typeset, degraded, then rectified and binarized by the pipeline's code."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Floats
from ocr_plugins.imaging.geometry import Track
from ocr_plugins.imaging.line_metrics import measure_body
from ocr_plugins.imaging.rectification import ImagePyramid
from ocr_plugins.segmentation.binarization.component_selection import MARGIN_BODY_HEIGHTS
from ocr_plugins.segmentation.binarization.foreground import extract_foreground
from ocr_plugins.training.packs.degradation import Degradation
from ocr_plugins.training.packs.lines import LabeledStrip
from ocr_plugins.training.packs.sign_effects import simulate_sign
from ocr_plugins.training.packs.typesetting import EM_PIXELS, TypesetLine
from ocr_plugins.training.synthesis.distractors import render_distractor
from ocr_plugins.training.synthesis.rng import Rng

_MIN_BODY_HEIGHT_EMS = 0.45  # a lone dash is rectified at the scale of lowercase letters
_NEIGHBOR_PROBABILITY = 0.3  # of lines above and below
_SMALL_NEIGHBOR_PROBABILITY, _SMALL_NEIGHBOR_SCALES = 0.5, (0.35, 0.8)  # on signs
_SMALL_NEIGHBOR_LEADING_SCALE = 0.85
_UNDERLINE_PROBABILITY, _DASHED_LINE_PROBABILITY, _STRIKETHROUGH_PROBABILITY = 0.08, 0.02, 0.012
_SCRIBBLE_PROBABILITY, _CELL_BORDER_PROBABILITY = 0.06, 0.06
_LOGO_PROBABILITY, _SIGN_LOGO_PROBABILITY = 0.01, 0.2
_LOGO_PADDING_EMS = 2.4  # the largest logo plus the largest gap
# The text detector's errors, relative to the body height.
_HEIGHT_ERROR_RANGE, _CENTER_ERROR_DEVIATION = (0.86, 1.16), 0.04
_STRIP_RADIUS_BODY_HEIGHTS = 2


class Capture(NamedTuple):
    """The conditions under which a typeset line becomes a strip."""

    degradation: Degradation
    leading_ems: Sequence[float]  # the range of distances to neighboring lines
    resolution_scale: float = 1  # above 1 for scripts that need more pixels per em than Latin


def render_strip(line: TypesetLine, label: str, capture: Capture, rng: Rng) -> LabeledStrip:
    """Add distractors to `line`, degrade it as `capture` says, and cut its strip."""
    is_sign = capture.degradation is simulate_sign
    center, height = measure_body(line.image)
    height = max(height, _MIN_BODY_HEIGHT_EMS * EM_PIXELS) * rng.log_uniform(*_HEIGHT_ERROR_RANGE)
    if len(label) > 2 and rng.bernoulli(_SIGN_LOGO_PROBABILITY if is_sign else _LOGO_PROBABILITY):
        line = _add_logo(line, rng)
    left, right = _find_horizontal_extent(line.image)
    image = _add_non_text_marks(line, len(label), rng)
    radius = float(_STRIP_RADIUS_BODY_HEIGHTS)
    if rng.bernoulli(_NEIGHBOR_PROBABILITY):
        leading, scale = rng.uniform(*capture.leading_ems) * EM_PIXELS, 1.0
        if is_sign and rng.bernoulli(_SMALL_NEIGHBOR_PROBABILITY):
            scale = rng.uniform(*_SMALL_NEIGHBOR_SCALES)
            leading *= (1 + scale) / 2 * _SMALL_NEIGHBOR_LEADING_SCALE
        else:
            radius = min(leading / 2 / height, radius)
        for offset in (-leading, leading):
            neighbor = np.roll(line.image, rng.randrange(image.shape[1]), axis=1)
            matrix = np.array([[scale, 0, 0], [0, scale, (1 - scale) * center + offset]])
            image = np.maximum(image, cv2.warpAffine(neighbor, matrix, image.shape[::-1]))
    gray = capture.degradation(image, EM_PIXELS / capture.resolution_scale, rng)
    x_scale, y_scale = gray.shape[1] / image.shape[1], len(gray) / len(image)
    offsets = np.array([rng.gauss(0, _CENTER_ERROR_DEVIATION * height * y_scale) for _ in range(3)])
    origin, length = (left * x_scale, center * y_scale), (right + 1 - left) * x_scale
    track = Track(origin, 0, length, offsets, np.full(3, height * y_scale))
    strip = ImagePyramid(gray).rectify_line(track.extended(MARGIN_BODY_HEIGHTS * track.height))
    cleaned, foreground = extract_foreground(strip, False, (radius, radius))
    return LabeledStrip(label, cleaned, foreground.raw)


def draw_distractor(rng: Rng) -> TypesetLine:
    """Draw a non-text shape that resembles a short line; its label is the empty string."""
    shape = (round(rng.uniform(0.6, 1.4) * EM_PIXELS), round(rng.uniform(1.5, 6) * EM_PIXELS))
    image = np.pad(render_distractor(shape, {}, rng), EM_PIXELS) / np.float32(255)
    return TypesetLine(image, len(image) - EM_PIXELS)


def _find_horizontal_extent(image: Floats) -> tuple[int, int]:
    columns = np.flatnonzero(image.any(axis=0))
    return (int(columns[0]), int(columns[-1])) if len(columns) else (0, 1)


def _add_logo(line: TypesetLine, rng: Rng) -> TypesetLine:
    """Add an unlabeled blob, such as a logo, an arrow or a stain, at one end of `line`."""
    size = round(rng.uniform(0.6, 1.5) * EM_PIXELS)
    texture = rng.sample_noise((size, size), rng.uniform(0.15, 0.5) * size) > rng.uniform(-1, 0.5)
    points = np.array([[rng.randrange(size) for _ in "xy"] for _ in range(rng.choice([4, 6, 30]))])
    hull = cv2.fillConvexPoly(np.zeros((size, size), np.uint8), cv2.convexHull(points), (1,))
    first, last = _find_horizontal_extent(line.image)
    gap = round(rng.log_uniform(0.08, 0.8) * EM_PIXELS)
    padding = round(_LOGO_PADDING_EMS * EM_PIXELS)
    image = np.pad(line.image, ((0, 0), (padding, padding)))
    left = padding + rng.choice([first - gap - size, last + gap])
    top = round(line.baseline_row - rng.uniform(0.2, 0.6) * EM_PIXELS - size / 2)
    image[top : top + size, left : left + size] = hull * texture
    return line._replace(image=image)


def _add_non_text_marks(line: TypesetLine, label_length: int, rng: Rng) -> Floats:
    """Return the image of `line` with occasional ruling lines, pen strokes and cell borders."""
    image, baseline, em = line.image.copy(), line.baseline_row, EM_PIXELS
    left, right = _find_horizontal_extent(image)
    thickness = max(round(rng.uniform(0.03, 0.08) * em), 1)
    if rng.bernoulli(_UNDERLINE_PROBABILITY):
        row = round(baseline + rng.uniform(0.02, 0.3) * em)
        image[row : row + thickness, slice(left, right) if rng.bernoulli(0.4) else slice(None)] = 1
    elif rng.bernoulli(_DASHED_LINE_PROBABILITY):
        row = round(baseline + rng.choice([-0.95, 0.3]) * em + rng.gauss(0, 0.05 * em))
        is_dash = np.arange(image.shape[1]) % (rng.uniform(0.3, 0.6) * em) > 0.15 * em
        image[row : row + thickness, is_dash] = 1
    elif label_length > 3 and rng.bernoulli(_STRIKETHROUGH_PROBABILITY):
        row = round(baseline - rng.uniform(0.22, 0.38) * em)
        image[row : row + min(thickness, 2), left : rng.choice([right, (left + right) // 2])] = 1
    if rng.bernoulli(_SCRIBBLE_PROBABILITY):  # or fragments of neighboring lines
        for _ in range(rng.randint(1, 3)):
            start = np.array([rng.uniform(left, right), baseline + rng.choice([-1, 0.3]) * em])
            steps = [[rng.gauss(0, 0.15 * em) for _ in "xy"] for _ in range(3)]
            path = (start + np.cumsum(steps, 0)).astype(np.int32)
            cv2.polylines(image, [path], False, (1,), thickness)
    if rng.bernoulli(_CELL_BORDER_PROBABILITY):
        gap = rng.uniform(0.15, 0.6) * em
        column = max(round(rng.choice([left - gap, right + gap])), 0)
        top, bottom = (round(baseline + sign * rng.uniform(0.5, 1.1) * em) for sign in (-1.7, 1))
        image[max(top, 0) : bottom, column : column + thickness] = 1
    return image
