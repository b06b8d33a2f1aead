"""The errors of detection, recognition and dewarping, applied to labeled words."""

import math
from dataclasses import replace

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Floats, Pixels
from ocr_plugins.layout.measurement import (
    EM_PIXELS,
    HORIZONTAL_RULING,
    OTHER_GRAPHICS,
    VERTICAL_RULING,
)
from ocr_plugins.training.layout.labels import LabeledPage, create_unknown_labels, encode_roles
from ocr_plugins.training.synthesis.rng import Rng

_SPURIOUS_TEXTS = (
    "|",
    "-",
    "—",
    ".",
    "e",
    "i",
    "ee",
    "1",
    "a",
    "®",
    "Il",
    "oe",
    "0",
    "N",
    "GG",
    "_",
    "»",
    "",
)
_SPURIOUS_ROLES = ("paragraph", "figure_text", "table", "page_header", "page_footer")
_WARP_GRID_PIXELS = 16


def augment_words(page: LabeledPage, rng: Rng) -> LabeledPage:
    """Return a copy of `page` with random errors; most pages get few."""
    generator = np.random.default_rng(rng.getrandbits(64))
    severity = rng.choice((0.0, 0.1, 0.1, 0.3, 0.3, 1.0))
    page = _drop_words(page, severity * rng.uniform(0, 0.12), generator)
    page = _merge_words(page, severity * rng.uniform(0, 0.15), generator)
    page = _split_words(page, severity * rng.uniform(0, 0.06), generator)
    page = _add_spurious_words(page, severity * rng.uniform(0, 0.03), generator)
    page = _perturb_words(page, severity, rng, generator)
    return _warp_page(page, rng, generator) if rng.bernoulli(0.5) else page


def _drop_words(
    page: LabeledPage, probability: float, generator: np.random.Generator
) -> LabeledPage:
    """Drop single words and runs of words; they remain visible as graphics."""
    count = len(page.labels)
    is_dropped = generator.random(count) < probability / 2
    for start in np.flatnonzero(generator.random(count) < probability / 10):
        is_dropped[start : start + generator.integers(2, 9)] = True
    is_dropped[generator.integers(count)] = False
    graphics = page.words.graphics.copy()
    for left, top, right, bottom in page.words.boxes[is_dropped].clip(0).astype(int).tolist():
        graphics[top:bottom, left:right] |= OTHER_GRAPHICS
    page = LabeledPage(replace(page.words, graphics=graphics), page.labels)
    return page.select(np.flatnonzero(~is_dropped))


def _merge_words(
    page: LabeledPage, probability: float, generator: np.random.Generator
) -> LabeledPage:
    boxes, texts, labels = page.words.boxes.copy(), list(page.words.texts), page.labels
    gaps = boxes[1:, 0] - boxes[:-1, 2]
    is_merged = (np.abs(gaps) < 0.6 * EM_PIXELS) & (labels[1:] == labels[:-1])
    is_merged &= generator.random(len(gaps)) < probability
    for index in np.flatnonzero(is_merged)[::-1]:
        pair = boxes[index : index + 2]
        boxes[index] = [*pair[:, :2].min(axis=0), *pair[:, 2:].max(axis=0)]
        texts[index] += texts[index + 1]
    page = LabeledPage(replace(page.words, boxes=boxes, texts=texts), labels)
    return page.select(np.flatnonzero(~np.append(False, is_merged)))


def _split_words(
    page: LabeledPage, probability: float, generator: np.random.Generator
) -> LabeledPage:
    lengths = np.array([len(text) for text in page.words.texts])
    is_split = (lengths > 2) & (generator.random(len(lengths)) < probability)
    indices = np.arange(len(lengths)).repeat(1 + is_split)
    page = page.select(indices)
    boxes, texts = page.words.boxes, list(page.words.texts)
    for index in np.flatnonzero(np.diff(indices) == 0):
        text, (left, _, right, _) = texts[index], boxes[index]
        offset = generator.integers(1, len(text))
        boxes[index, 2] = left + (right - left) * (offset - 0.2) / len(text)
        boxes[index + 1, 0] = left + (right - left) * (offset + 0.2) / len(text)
        texts[index : index + 2] = text[:offset], text[offset:]
    return LabeledPage(replace(page.words, texts=texts), page.labels)


def _add_spurious_words(
    page: LabeledPage, fraction: float, generator: np.random.Generator
) -> LabeledPage:
    words = page.words
    count = generator.poisson(fraction * min(len(words.texts) + 30, 300))
    sizes = generator.lognormal(-0.1, 0.35, (count, 2)) * generator.lognormal(0, 0.6, (count, 1))
    corners = generator.random((count, 2)) * words.graphics.shape[::-1]
    boxes = np.hstack([corners, corners + EM_PIXELS * sizes])
    intersects = (boxes[:, None, :2] < words.boxes[:, 2:]) & (
        boxes[:, None, 2:] > words.boxes[:, :2]
    )
    boxes = boxes[~intersects.all(axis=2).any(axis=1)].astype(np.float32)
    styles = generator.choice(words.styles, len(boxes))
    styles[:, :2] += generator.normal(0, 0.3, (len(boxes), 2))
    words = replace(
        words,
        boxes=np.vstack([words.boxes, boxes]),
        texts=[*words.texts, *generator.choice(_SPURIOUS_TEXTS, len(boxes)).tolist()],
        styles=np.vstack([words.styles, styles]),
    )
    labels = create_unknown_labels(len(boxes))
    labels["roles"] = encode_roles(*_SPURIOUS_ROLES)
    return LabeledPage(words, np.append(page.labels, labels))


def _perturb_words(
    page: LabeledPage, severity: float, rng: Rng, generator: np.random.Generator
) -> LabeledPage:
    words, count = page.words, len(page.labels)
    jitter = generator.normal(0, rng.uniform(0.005, 0.03 + 0.04 * severity), (count, 4))
    outliers = generator.random((count, 4)) < 0.04 * severity  # a noise component joined the word
    jitter += outliers * generator.uniform(0, 0.4, (count, 4)) * (-1, -1, 1, 1)
    boxes = words.boxes + EM_PIXELS * jitter.astype(np.float32)
    boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2] + 0.5)
    styles = words.styles + generator.normal(0, (0.05, 0.08, 0.02, 0), (count, 4)) * severity
    unread_probability = 1.0 if rng.bernoulli(0.015) else 0.01 * severity
    texts = [
        ""
        if draw < unread_probability
        else rng.choice(words.texts)
        if draw > 1 - 0.04 * severity
        else text
        for text, draw in zip(words.texts, generator.random(count).tolist(), strict=True)
    ]
    return LabeledPage(replace(words, boxes=boxes, texts=texts, styles=styles), page.labels)


def _warp_page(page: LabeledPage, rng: Rng, generator: np.random.Generator) -> LabeledPage:
    """Apply the skew, shear and creases that remain after dewarping."""
    words, (rows, columns) = page.words, page.words.graphics.shape
    is_photo = rng.bernoulli(0.35)
    strength = rng.uniform(0.3, 1) if is_photo else rng.log_uniform(0.03, 0.4)
    linear = generator.normal(0, strength, (2, 2)) * ((0.05, 0.015), (0.07, 0.05))
    keystone = generator.normal(0, strength, 2) * (0.2, 0.06) / max(rows, columns, 40 * EM_PIXELS)
    frequencies = generator.normal(0, math.tau / (55 * EM_PIXELS), (2, 4))
    phases = generator.uniform(0, math.tau, 4)
    amplitudes = generator.normal(0, 0.45 * EM_PIXELS * strength**1.5, (4, 2))

    def compute_offsets(points: Floats) -> Floats:
        waves = np.sin(points @ frequencies + phases) @ amplitudes
        centered = points - (columns / 2, rows / 2)
        return np.asarray(
            centered @ linear + centered.prod(axis=-1, keepdims=True) * keystone + waves
        )

    left, top, right, bottom = words.boxes.T
    x, y = (left + right) / 2, (top + bottom) / 2
    midpoints = np.array([(left, y), (x, top), (right, y), (x, bottom)]).transpose(2, 0, 1)
    offsets = compute_offsets(midpoints)[:, range(4), (0, 1, 0, 1)]
    padding = int(np.abs(offsets).max()) + 1
    boxes = words.boxes + offsets + padding
    axes = (np.arange((side + 2 * padding) // _WARP_GRID_PIXELS + 1) for side in (columns, rows))
    grid = (np.stack(np.meshgrid(*axes), axis=-1) + 0.5) * _WARP_GRID_PIXELS - padding
    sources = grid - compute_offsets(grid - compute_offsets(grid)) - 0.5
    sources = cv2.resize(
        sources.astype(np.float32), None, fx=_WARP_GRID_PIXELS, fy=_WARP_GRID_PIXELS
    )
    graphics: Pixels = cv2.remap(words.graphics, sources, None, cv2.INTER_NEAREST)
    for _ in range(rng.randrange(8) * is_photo):  # creases
        column, row, length = (
            rng.randrange(columns),
            rng.randrange(rows),
            rng.randint(2, 12) * EM_PIXELS,
        )
        if rng.bernoulli(0.5):
            graphics[row : row + length, column : column + 2] |= VERTICAL_RULING
        else:
            graphics[row : row + 2, column : column + length] |= HORIZONTAL_RULING
    return LabeledPage(
        replace(words, boxes=boxes.astype(np.float32), graphics=graphics), page.labels
    )
