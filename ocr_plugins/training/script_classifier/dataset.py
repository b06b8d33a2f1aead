"""Training batches for the script classifier: synthetic text, real words and non-text strips."""

from collections.abc import Iterator, Sequence
from itertools import chain, starmap
from pathlib import Path

import cv2
import numpy as np

from ocr_plugins.batch.inputs import find_inputs
from ocr_plugins.imaging.arrays import Ints, Pixels
from ocr_plugins.imaging.geometry import compute_bounding_box
from ocr_plugins.imaging.strip_geometry import BODY_ROWS, STRIP_ROWS
from ocr_plugins.options import Options
from ocr_plugins.routing.script_classifier import (
    STEP_COLUMNS,
    load_script_classifier,
    prepare_input,
)
from ocr_plugins.scripts import LABELS, NOT_TEXT
from ocr_plugins.segmentation import default_method
from ocr_plugins.stages import PageImage
from ocr_plugins.training.loop import generate_batches
from ocr_plugins.training.script_classifier.page_strips import generate_page_strips
from ocr_plugins.training.script_classifier.real_words import (
    compute_step_labels,
    extract_image_strips,
    find_script_directories,
)
from ocr_plugins.training.script_classifier.rendering import (
    SAMPLE_WIDTH_PIXELS,
    UPSIDE_DOWN_PROBABILITY,
    degrade_and_binarize,
    render_non_text_strip,
    render_text_strip,
    rotate_upside_down,
    simulate_segmentation,
)
from ocr_plugins.training.synthesis.augmentation import distort_elastically, simulate_letterpress
from ocr_plugins.training.synthesis.documents.generator import load_generator
from ocr_plugins.training.synthesis.lines import IGNORE_INDEX
from ocr_plugins.training.synthesis.photos import sample_crop
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.synthesis.scenes.renderer import SceneAssets
from ocr_plugins.training.workers import Sample, map_in_processes

BATCH_SIZE = 64
_SOURCE_WEIGHTS = {
    "false detection": 4,
    "distractor": 7,
    "real words": 6,
    "typeset": 30,
    "synthetic": 53,
}
_SIMULATED_SEGMENTATION_PROBABILITY = 0.38  # simulation is faster than the real binarization
_MIN_LABELED_COLUMN_LEVEL = 100  # of 255; fainter columns of a false detection are ignored
_CROPS_PER_PHOTO = 3
_CROP_SIDE_PIXELS = 512


def generate_strip_batches(
    assets: SceneAssets,
    real_words: Sequence[Sequence[Sample]],
    false_detections: Sequence[Pixels],
    rng: Rng,
) -> Iterator[Sample]:
    """Yield `BATCH_SIZE` results of `sample_window` at a time, indefinitely.

    Args:
        assets: The source data of the synthetic strips.
        real_words: The result of `load_real_words`; may be empty.
        false_detections: The result of `collect_false_detections`; may be empty.
        rng: The random number generator.
    """
    directory = assets.document_directory
    page_strips = generate_page_strips(load_generator(directory), rng) if directory else None

    def create_sample() -> Sample:
        source = rng.choose_weighted(_SOURCE_WEIGHTS)
        if source == "typeset" and page_strips:
            return sample_window(*next(page_strips), rng)
        if source == "false detection" and false_detections:
            flipped = rng.choice(false_detections)[:: rng.choice([-1, 1]), :: rng.choice([-1, 1])]
            image = prepare_input(flipped)
            is_labeled = image.max(axis=0) > _MIN_LABELED_COLUMN_LEVEL
            return sample_window(
                image, np.where(is_labeled, LABELS.index(NOT_TEXT), IGNORE_INDEX), rng
            )
        if source == "real words" and real_words:
            return sample_window(*_sample_real_words(rng.choice(real_words), rng), rng)
        render_strip = render_non_text_strip if source == "distractor" else render_text_strip
        foreground, labels = render_strip(assets, rng)
        is_simulated = rng.bernoulli(_SIMULATED_SEGMENTATION_PROBABILITY)
        strip = None if is_simulated else degrade_and_binarize(foreground, rng)
        image = simulate_segmentation(foreground, rng) if strip is None else prepare_input(strip)
        return sample_window(image, labels, rng)

    return generate_batches(create_sample, BATCH_SIZE)


def load_real_words(directory: Path, process_count: int = 1) -> list[list[Sample]]:
    """Return (strip pixels, step labels) pairs for each script subdirectory of `directory`."""
    network = load_script_classifier(None)

    def load_script(script: str, subdirectory: Path) -> list[Sample]:
        def load_image(path: Path) -> list[Sample]:
            return [
                (strip.pixels, compute_step_labels(strip, script, LABELS, network))
                for strip in extract_image_strips(path)
            ]

        paths = [item.path for item in find_inputs([subdirectory], None)]
        return list(chain.from_iterable(map_in_processes(load_image, paths, process_count)))

    return list(filter(None, starmap(load_script, find_script_directories(directory))))


def _sample_real_words(words: Sequence[Sample], rng: Rng) -> Sample:
    """Concatenate one or two of `words`, augmented to prevent overfitting."""
    foregrounds, word_labels = [], []
    for pixels, step_labels in rng.choices(words, k=rng.randint(1, 2)):
        width = max(round(pixels.shape[1] * rng.log_uniform(0.7, 1.4)), 1)
        shear = rng.gauss(0, 0.12)
        matrix = np.array([[width / pixels.shape[1], shear, -shear * STRIP_ROWS / 2], [0, 1, 0]])
        foreground = cv2.warpAffine(~pixels, matrix, (width, STRIP_ROWS)) / np.float32(255)
        foreground = distort_elastically(foreground, rng, rng.uniform(0, 1.2), rng.uniform(8, 24))
        if rng.bernoulli(0.4):
            foreground = simulate_letterpress(foreground, rng, BODY_ROWS)
        foregrounds.append(foreground)
        word_labels.append(step_labels[np.arange(width) * len(step_labels) // width])
    foreground, labels = np.hstack(foregrounds), np.concatenate(word_labels)
    if rng.bernoulli(UPSIDE_DOWN_PROBABILITY):
        foreground, labels = rotate_upside_down(foreground, labels)
    return prepare_input((255 - 255 * foreground).astype(np.uint8)), labels


def collect_false_detections(assets: SceneAssets, rng: Rng, process_count: int = 1) -> list[Pixels]:
    """Return the strips that segmentation finds in text-free regions of the photos in `assets`."""
    photos, seed = assets.backgrounds + assets.annotated_photos, rng.getrandbits(64)

    def search_crop(index: int) -> list[Pixels]:
        scene = sample_crop(photos[index % len(photos)], _CROP_SIDE_PIXELS, Rng(seed + index))
        is_near_text = scene.compute_text_neighborhood()
        image, strips = PageImage(scene.pixels.astype(np.uint8)), []
        for strip in default_method.segment_page(image, Options(jobs=1)).strips:
            x, y = strip.track.outline(0.5).T
            left, top, right, bottom = compute_bounding_box(x, y, *image.size)
            if not is_near_text[top:bottom, left:right].any():
                strips.append(strip.pixels)
        return strips

    indices = range(len(photos) * _CROPS_PER_PHOTO)
    return list(chain.from_iterable(map_in_processes(search_crop, indices, process_count)))


def sample_window(image: Pixels, labels: Ints, rng: Rng) -> Sample:
    """Crop or pad `image` to `SAMPLE_WIDTH_PIXELS`, at a random offset.

    Args:
        image: A uint8 network input (32, width), 255 on text.
        labels: Labels at any resolution, evenly spaced over the width of `image`.
        rng: The random number generator.

    Returns:
        The window (32, SAMPLE_WIDTH_PIXELS, 1), and one label for each output step.
    """
    width = image.shape[1]
    padding = max(SAMPLE_WIDTH_PIXELS - width, 0)
    start = rng.randint(0, width + padding - SAMPLE_WIDTH_PIXELS)
    stop = start + SAMPLE_WIDTH_PIXELS
    indices = (np.arange(start + STEP_COLUMNS // 2, stop, STEP_COLUMNS) * len(labels)) // width
    window = cv2.copyMakeBorder(image, 0, 0, 0, padding, cv2.BORDER_CONSTANT)[:, start:stop]
    return window[..., None], np.append(labels, IGNORE_INDEX)[np.minimum(indices, len(labels))]
