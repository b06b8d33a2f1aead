"""Labeled feature vectors of the strips that segmentation finds in training scenes.

An example is a float vector: the features, then 1 for text or 0, then its repeat count.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import FOREGROUND_THRESHOLD, WHITE, Floats, Pixels
from ocr_plugins.loading import load_pages
from ocr_plugins.options import Options
from ocr_plugins.routing.script_classifier import classify_strip, load_script_classifier
from ocr_plugins.routing.show_through import assign_reference_contrasts, discount_show_through
from ocr_plugins.routing.text_features import compute_text_features
from ocr_plugins.segmentation import default_method
from ocr_plugins.stages import PageImage, Strip
from ocr_plugins.training.synthesis.photos import Scene
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.synthesis.scenes.renderer import SceneAssets
from ocr_plugins.training.text_classifier.scenes import (
    DOCUMENT_SCENE_TYPES,
    SCENE_TYPE_WEIGHTS,
    render_scene,
)

# In a document, erasing a real digit is far worse than keeping noise, so its text is oversampled.
_DOCUMENT_TEXT_REPEAT_COUNT = 2
# Short and long strips of each class are limited separately, so that dense pages do not dominate.
_MAX_STRIPS_PER_GROUP = 20
_SHORT_STRIP_BODY_HEIGHTS = 4  # with its margins
# The fraction of a strip's foreground that lies on true text; strips in between are ignored.
_MIN_TEXT_OVERLAP_FRACTION = 0.5
_MAX_NON_TEXT_OVERLAP_FRACTION = 0.15
_MIN_LEGIBLE_HEIGHT_PIXELS = 4.5
_MAX_BODY_HEIGHT_RATIO = 2.2  # between a text strip and its ground-truth line
_TOLERANCE_KERNEL = np.ones((3, 3), np.uint8)
_OPTIONS = Options(jobs=1)


def generate_examples(assets: SceneAssets, rng: Rng) -> Iterator[Floats]:
    """Render one scene from `assets`, and yield the examples of its strips."""
    scene_type = rng.choose_weighted(SCENE_TYPE_WEIGHTS)
    scene = render_scene(scene_type, assets, rng)
    strips, features = _extract_features(scene.pixels.clip(0, WHITE).astype(np.uint8))
    text_mask = cv2.dilate(scene.foreground, _TOLERANCE_KERNEL) > FOREGROUND_THRESHOLD // 2
    labels = [_label_strip(strip, replace(scene, foreground=text_mask)) for strip in strips]
    is_short = [
        strip.track.length < _SHORT_STRIP_BODY_HEIGHTS * strip.track.height for strip in strips
    ]
    for is_text, is_short_group in product((False, True), repeat=2):
        rows = [
            row
            for row, label, short in zip(features, labels, is_short, strict=True)
            if label is is_text and short == is_short_group
        ]
        is_document_text = is_text and scene_type in DOCUMENT_SCENE_TYPES
        for row in rng.sample(rows, min(len(rows), _MAX_STRIPS_PER_GROUP)):
            yield np.append(row, [is_text, _DOCUMENT_TEXT_REPEAT_COUNT if is_document_text else 1])


def generate_real_word_examples(path: Path) -> Iterator[Floats]:
    """Yield the largest strip of the word image `path` as text; other strips have no label."""
    strips, features = _extract_features(next(load_pages(path, _OPTIONS)).pixels)
    if strips:
        largest_index = np.argmax([strip.inked.sum() * strip.track.height**2 for strip in strips])
        yield np.append(features[largest_index], [True, 1])


def _extract_features(pixels: Pixels) -> tuple[Sequence[Strip], Floats]:
    """Segment the uint8 image `pixels`; return its strips and their features (strips, features)."""
    strips, network = (
        default_method.segment_page(PageImage(pixels), _OPTIONS).strips,
        load_script_classifier(None),
    )
    posteriors = assign_reference_contrasts([classify_strip(strip, network) for strip in strips])
    lines = list(map(discount_show_through, posteriors))
    return strips, compute_text_features(lines, pixels) if lines else np.zeros(0)


def _label_strip(strip: Strip, scene: Scene) -> bool | None:
    """Return whether `strip` is text, or None if ambiguous. `scene.foreground` must be bool."""
    rows, columns = np.nonzero(strip.mask)
    x, y = strip.to_page(columns + 0.5, rows + 0.5)
    height, width = scene.foreground.shape
    indices = y.clip(0, height - 1).astype(int), x.clip(0, width - 1).astype(int)
    overlap = scene.foreground[indices].mean()
    if (
        scene.ignore_mask[indices].any()
        or _MAX_NON_TEXT_OVERLAP_FRACTION < overlap < _MIN_TEXT_OVERLAP_FRACTION
    ):
        return None
    if overlap <= _MAX_NON_TEXT_OVERLAP_FRACTION or not scene.lines:
        return False
    center = strip.track.spine.mean(axis=0)
    starts = np.array([line.start for line in scene.lines])
    directions = np.array([line.end for line in scene.lines]) - starts
    projections = (((center - starts) * directions).sum(axis=1) / (directions**2).sum(axis=1)).clip(
        0, 1
    )
    nearest = scene.lines[
        np.hypot(*(starts + projections[:, None] * directions - center).T).argmin()
    ]
    if nearest.height < _MIN_LEGIBLE_HEIGHT_PIXELS:
        return None
    return bool(
        1 / _MAX_BODY_HEIGHT_RATIO < strip.track.height / nearest.height < _MAX_BODY_HEIGHT_RATIO
    )
