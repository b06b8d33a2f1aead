"""Generated document crops and street signs, with the text and position of every word."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from ocr_plugins.imaging.arrays import WHITE, Floats, Mask, Pixels, to_gray
from ocr_plugins.results import Box
from ocr_plugins.training.synthesis.augmentation import simulate_camera, simulate_letterpress
from ocr_plugins.training.synthesis.documents.augmentation import augment_page
from ocr_plugins.training.synthesis.documents.generator import POINTS_PER_INCH, DocumentGenerator
from ocr_plugins.training.synthesis.documents.ground_truth import Block, RenderedPage, Word
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.word_index import RealWord

# Pages in these languages are oversampled, and the rest follow the generator's weights.
_INDIAN_LANGUAGES = "hin mar san ben guj pan ori tam tel kan mal urd".split()
_INDIAN_LANGUAGE_PROBABILITY = 0.25
_FONT_SIZE_RANGE_PIXELS = (10, 36)
_CROP_HEIGHT_RANGE_EMS = (6, 30)
_LETTERPRESS_PROBABILITY = 0.25
_MIN_LETTERPRESS_HEIGHT_PIXELS = 11
_SCENE_SIZE_PIXELS = (560, 420)
_SIGN_COUNT_RANGE = (1, 14)
_SIGN_BODY_HEIGHT_RANGE_PIXELS = (5, 30)
_MAX_SIGN_WORD_COUNT = 3
_MIN_SIGN_CONTRAST_LEVELS = 50
_MAX_BLUR_SIGMA_PIXELS = 1.3
_REAL_WORD_PROBABILITY = 0.35
_REAL_WORD_BODY_FRACTION = 0.65  # of the height of its photo
_MIN_BOARD_COVERAGE = 0.99


class _Sign(NamedTuple):
    board: Mask  # over the scene
    colors: Floats  # RGB of each pixel of `board`
    words: list[Word]


def render_clean_page(generator: DocumentGenerator, rng: Rng) -> RenderedPage:
    """Return a random page of `generator` that has text, at a random resolution."""
    languages = [name for name in _INDIAN_LANGUAGES if name in generator.resources.fonts]
    while True:
        is_indian = languages and rng.bernoulli(_INDIAN_LANGUAGE_PROBABILITY)
        page = generator.typeset_page(rng, language=rng.choice(languages) if is_indian else None)
        if page.truth.lines:
            scale = rng.log_uniform(*_FONT_SIZE_RANGE_PIXELS) / page.style.size
            return generator.render_page(page, scale * POINTS_PER_INCH)


def create_document_crop(page: RenderedPage, rng: Rng) -> RenderedPage:
    """Return a degraded horizontal band of the clean `page`, around one of its lines."""
    line = rng.choice(page.truth.lines)
    reach = rng.log_uniform(*_CROP_HEIGHT_RANGE_EMS) * line.body_height
    top, bottom = max(round(line.box[1] - reach), 0), round(line.box[3] + reach)
    lines = tuple(
        other for other in page.truth.lines if top < other.box[3] and other.box[1] < bottom
    )
    pixels = page.pixels[top:bottom]
    if line.body_height > _MIN_LETTERPRESS_HEIGHT_PIXELS and rng.bernoulli(
        _LETTERPRESS_PROBABILITY
    ):
        foreground = simulate_letterpress(
            1 - to_gray(pixels) / np.float32(WHITE), rng, line.body_height
        )
        pixels = np.dstack([(WHITE - WHITE * foreground.clip(0, 1)).astype(np.uint8)] * 3)
    truth = replace(page.truth, blocks=(Block("paragraph", lines),)).map_points(
        lambda points: points - (0, top), pixels.shape[1::-1]
    )
    return augment_page(RenderedPage(pixels, truth), rng)


def create_scene(
    page: RenderedPage, photo: Pixels, real_words: Sequence[RealWord], rng: Rng
) -> tuple[Pixels, list[Word]]:
    """Return the uint8 RGB `photo` with signs on it, and their words.

    A sign shows a phrase of `page`, or one of `real_words`.
    """
    pixels = cv2.resize(photo, _SCENE_SIZE_PIXELS).astype(np.float32)
    occupied, words = np.zeros(pixels.shape[:2], bool), []
    for _ in range(rng.randint(*_SIGN_COUNT_RANGE)):
        sign = (
            _create_real_sign(rng.choice(real_words), rng)
            if real_words and rng.bernoulli(_REAL_WORD_PROBABILITY)
            else _create_typeset_sign(page, pixels, rng)
        )
        if sign and not occupied[sign.board].any():
            occupied |= sign.board
            pixels[sign.board] = sign.colors
            words += sign.words
    return simulate_camera(pixels, rng, _MAX_BLUR_SIGMA_PIXELS), words


def _create_typeset_sign(page: RenderedPage, scene: Floats, rng: Rng) -> _Sign | None:
    """Return a phrase of `page` on a board that tints the float32 RGB `scene`."""
    line = rng.choice(page.truth.lines)
    start = rng.randrange(len(line.words))
    phrase = replace(line, words=line.words[start : start + rng.randint(1, _MAX_SIGN_WORD_COUNT)])
    box = Box(*(max(round(edge), 0) for edge in np.add(phrase.box, (-1, -1, 1, 1))))
    crop = to_gray(page.pixels[box.top : box.bottom, box.left : box.right])
    if not crop.size:
        return None
    foreground = crop if phrase.is_light else ~crop
    foreground = cv2.normalize(foreground, None, 0, 1, cv2.NORM_MINMAX, cv2.CV_32F)
    opacity, matrix = _warp_into_scene(foreground, phrase.body_height, rng)
    reach = 2 * rng.randint(3, 14) + 1
    if not (board := cv2.dilate(opacity, np.ones((reach, 2 * reach), np.uint8)) > 0).any():
        return None
    colors = scene[board] + (rng.sample_color() - scene[board]) * min(rng.uniform(0.6, 1.5), 1)
    while abs((color := rng.sample_color()).mean() - colors.mean()) < _MIN_SIGN_CONTRAST_LEVELS:
        pass
    colors += (color - colors) * opacity[board, None]
    matrix[:, 2] -= matrix[:, :2] @ (box.left, box.top)
    return _Sign(board, colors, _transform_words(phrase.words, matrix))


def _create_real_sign(word: RealWord, rng: Rng) -> _Sign:
    """Return the photo of `word`, at a random pose in a scene."""
    with Image.open(word.path) as image:
        pixels = np.asarray(image.convert("RGB"))
    height, width = pixels.shape[:2]
    with_alpha = np.dstack([pixels, np.ones((height, width))]).astype(np.float32)
    warped, matrix = _warp_into_scene(with_alpha, _REAL_WORD_BODY_FRACTION * height, rng)
    board = warped[..., 3] > _MIN_BOARD_COVERAGE
    quad = np.array([[0, 0], [width, 0], [width, height], [0, height]], float)
    return _Sign(
        board, warped[board, :3], _transform_words([Word(word.text, "Latn", quad)], matrix)
    )


def _warp_into_scene(image: Floats, body_height: float, rng: Rng) -> tuple[Floats, Floats]:
    """Return `image`, whose text has `body_height`, at a random pose, and the (2, 3) transform."""
    scale = rng.log_uniform(*_SIGN_BODY_HEIGHT_RANGE_PIXELS) / body_height
    scale = min(scale, _SCENE_SIZE_PIXELS[0] / 2 / max(image.shape))
    matrix = cv2.getRotationMatrix2D((0, 0), rng.gauss(0, 7), scale)
    matrix[:, :2] = matrix[:, :2] @ [[rng.log_uniform(0.6, 1.3), rng.gauss(0, 0.1)], [0, 1]]
    center = np.multiply(_SCENE_SIZE_PIXELS, [rng.uniform(0.15, 0.85), rng.uniform(0.08, 0.92)])
    matrix[:, 2] = center - matrix[:, :2] @ (image.shape[1] / 2, len(image) / 2)
    antialiased = cv2.GaussianBlur(image, (0, 0), 0.4 / scale)
    return cv2.warpAffine(antialiased, matrix, _SCENE_SIZE_PIXELS), matrix


def _transform_words(words: Sequence[Word], matrix: Floats) -> list[Word]:
    return [replace(word, quad=word.quad @ matrix[:, :2].T + matrix[:, 2]) for word in words]
