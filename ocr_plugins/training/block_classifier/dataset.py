"""Simulated camera images of single-script text blocks, as in the protocol of Mallappa et al."""

from collections.abc import Iterator

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Ints, Pixels
from ocr_plugins.routing.block_classifier import BLOCK_SIDE_PIXELS, prepare_block_input
from ocr_plugins.scripts import PAPER_SCRIPTS
from ocr_plugins.training.synthesis.augmentation import simulate_camera, simulate_letterpress
from ocr_plugins.training.synthesis.distractors import paste_foreground
from ocr_plugins.training.synthesis.lines import LineGenerator
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.synthesis.scenes.canvas import render_scaled_line
from ocr_plugins.training.synthesis.words import WordCache
from ocr_plugins.training.workers import Sample

# Per script, as in the paper.
TRAINING_BLOCK_COUNT = 2100
TEST_BLOCK_COUNT = 900
_MARGIN_PIXELS = 20  # around a block; the perspective transform may sample from it
_CORNER_JITTER_STD_PIXELS = 4
_BODY_HEIGHT_RANGE_PIXELS = (11, 19)
_LINE_PITCH_RANGE_BODY_HEIGHTS = (2, 2.8)
_LETTERPRESS_PROBABILITY = 0.3
_MAX_BLUR_SIGMA_PIXELS = 1.1


def render_blocks(words: WordCache, blocks_per_script: int, rng: Rng) -> tuple[Pixels, Ints]:
    """Render `blocks_per_script` blocks for each of `PAPER_SCRIPTS` that is in `words`.

    Returns:
        The uint8 blocks (n, 227, 227), dark on light, and their indices (n,) in `PAPER_SCRIPTS`.
    """
    indices = [index for index, script in enumerate(PAPER_SCRIPTS) if script in words]
    labels = np.repeat(indices, blocks_per_script)
    return np.stack([_render_block(words, PAPER_SCRIPTS[label], rng) for label in labels]), labels


def generate_block_batches(
    blocks: Pixels, labels: Ints, rng: Rng, batch_size: int = 32
) -> Iterator[Sample]:
    """Yield batches of `batch_size` from `blocks` and `labels`, indefinitely.

    Each block is shifted cyclically, so that word positions cannot be memorized.
    """
    while True:
        indices = rng.choices(range(len(labels)), k=batch_size)
        shifted = (
            np.roll(
                blocks[index],
                (rng.randrange(BLOCK_SIDE_PIXELS), rng.randrange(BLOCK_SIDE_PIXELS)),
                (0, 1),
            )
            for index in indices
        )
        yield np.stack([prepare_block_input(block) for block in shifted]), labels[indices]


def _render_block(words: WordCache, script: str, rng: Rng) -> Pixels:
    page_side, height = (
        BLOCK_SIDE_PIXELS + 2 * _MARGIN_PIXELS,
        rng.log_uniform(*_BODY_HEIGHT_RANGE_PIXELS),
    )
    generator = LineGenerator(words, rng, script, mixed=False)
    pitch = height * rng.uniform(*_LINE_PITCH_RANGE_BODY_HEIGHTS)
    page = np.zeros((page_side, page_side), np.uint8)
    for y in np.arange(rng.uniform(0, pitch), page_side, pitch):
        image, center_row = render_scaled_line(generator, page_side + 6 * _MARGIN_PIXELS, height)
        paste_foreground(page, image, -rng.randrange(2 * _MARGIN_PIXELS), round(y - center_row))
    corners = np.array(
        [
            [0, 0],
            [BLOCK_SIDE_PIXELS, 0],
            [BLOCK_SIDE_PIXELS, BLOCK_SIDE_PIXELS],
            [0, BLOCK_SIDE_PIXELS],
        ],
        np.float32,
    )
    offsets = [
        [_MARGIN_PIXELS + rng.gauss(0, _CORNER_JITTER_STD_PIXELS) for _ in range(2)]
        for _ in range(4)
    ]
    matrix = cv2.getPerspectiveTransform(corners + np.array(offsets, np.float32), corners)
    foreground = cv2.warpPerspective(
        page, matrix, (BLOCK_SIDE_PIXELS, BLOCK_SIDE_PIXELS)
    ) / np.float32(255)
    if rng.bernoulli(_LETTERPRESS_PROBABILITY):
        foreground = simulate_letterpress(foreground, rng, height)
    background = rng.uniform(150, 255)
    gray = background - foreground * background * rng.uniform(0.55, 0.95)
    return simulate_camera(gray, rng, _MAX_BLUR_SIGMA_PIXELS)
