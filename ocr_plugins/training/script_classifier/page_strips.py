"""Labeled strips from the lines of typeset pages, rectified and binarized as in inference."""

import math
import unicodedata
from collections.abc import Iterator

import numpy as np

from ocr_plugins.imaging.arrays import FOREGROUND_THRESHOLD, Ints
from ocr_plugins.imaging.geometry import Track
from ocr_plugins.imaging.rectification import ImagePyramid, rotate_vertical_characters
from ocr_plugins.routing.script_classifier import prepare_input
from ocr_plugins.scripts import DIGITS, HAN_SCRIPTS, LABELS, PUNCTUATION, UPSIDE_DOWN
from ocr_plugins.segmentation.binarization.foreground import extract_foreground
from ocr_plugins.training.script_classifier.rendering import (
    UPSIDE_DOWN_PROBABILITY,
    rotate_upside_down,
)
from ocr_plugins.training.synthesis.documents.crops import project_words, render_random_page
from ocr_plugins.training.synthesis.documents.generator import DocumentGenerator
from ocr_plugins.training.synthesis.documents.ground_truth import Line, Word
from ocr_plugins.training.synthesis.documents.resources import LANGUAGE_SCRIPTS, LANGUAGE_WEIGHTS
from ocr_plugins.training.synthesis.lines import IGNORE_INDEX
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.workers import Sample

_STRIPS_PER_PAGE = 100
_MIN_BODY_HEIGHT_PIXELS = 5.5
_MAX_LENGTH_BODY_HEIGHTS = 16  # a little more than a training window
_MARGIN_BODY_HEIGHTS = 0.5
_PUNCTUATION_BODY_HEIGHTS = 0.6  # the unlabeled ends of a word that has punctuation
_LANGUAGE_WEIGHT_EXPONENT = 0.6  # flattens the distribution: every script needs many examples
_VERTICAL_PAGE_PROBABILITY = 0.35  # in a language that can be written vertically


def generate_page_strips(generator: DocumentGenerator, rng: Rng) -> Iterator[Sample]:
    """Yield network inputs, uint8 (32, width), with labels along their width, indefinitely."""
    languages = {
        name: LANGUAGE_WEIGHTS[name] ** _LANGUAGE_WEIGHT_EXPONENT
        for name in generator.resources.fonts
    }
    while True:
        language, kind = rng.choose_weighted(languages), None
        if LANGUAGE_SCRIPTS[language].code in HAN_SCRIPTS and rng.bernoulli(
            _VERTICAL_PAGE_PROBABILITY
        ):
            kind = "vertical"
        elif language == "eng" and rng.bernoulli(0.25):
            kind = "digits"
        page = render_random_page(generator, rng, kind, language)
        pyramid = ImagePyramid(page.pixels)
        lines = [line for line in page.truth.lines if line.body_height > _MIN_BODY_HEIGHT_PIXELS]
        weights = [len(line.text) ** 0.5 for line in lines]
        for line in (
            rng.choices(lines, weights, k=min(3 * len(lines), _STRIPS_PER_PAGE)) if lines else ()
        ):
            yield extract_line_strip(pyramid, line, rng)


def extract_line_strip(pyramid: ImagePyramid, line: Line, rng: Rng) -> Sample:
    """Return the network input and the labels of a random part of `line`, in the page's `pyramid`."""
    (knots, words), height = project_words(line), line.body_height
    length = min(knots[-1], _MAX_LENGTH_BODY_HEIGHTS * height)
    start = rng.uniform(0, knots[-1] - length)
    first, last = (
        complex(*(np.interp(position, knots, values) for values in line.centerline.T))
        for position in (start, start + length)
    )
    angle, margin = (
        math.atan2((last - first).imag, (last - first).real),
        _MARGIN_BODY_HEIGHTS * height,
    )
    offsets = np.full(2, rng.gauss(0, 0.03) * height)
    heights = np.full(2, height * rng.log_uniform(0.92, 1.08))
    track = Track((first.real, first.imag), angle, length, offsets, heights).extended(margin)
    clearance = rng.uniform(0.85, 1.3)
    pixels = extract_foreground(pyramid.rectify_line(track), line.is_light, (clearance, clearance))[
        0
    ]

    positions = np.linspace(start - margin, start + length + margin, pixels.shape[1])
    labels: Ints = np.full(len(positions), IGNORE_INDEX)
    for word, (left, right) in zip(line.words, words, strict=True):
        inset = (
            _PUNCTUATION_BODY_HEIGHTS * height * (word.script != DIGITS and _has_punctuation(word))
        )
        labels[(positions > left + inset) & (positions < right - inset)] = _get_label(word)
    if not (pixels < FOREGROUND_THRESHOLD).any():
        labels[:] = IGNORE_INDEX
    if line.is_vertical and rng.bernoulli(0.7):
        pixels = rotate_vertical_characters(pixels)
    elif line.is_vertical:  # its characters lie on their sides, whichever way the strip runs
        labels[labels != IGNORE_INDEX] = LABELS.index(UPSIDE_DOWN)
    elif line.script in HAN_SCRIPTS and rng.bernoulli(0.08):
        # What `detect_vertical_text` makes of a horizontal line on a page that lies on its side.
        pixels = rotate_vertical_characters(pixels)
        labels[labels != IGNORE_INDEX] = LABELS.index(UPSIDE_DOWN)
    if rng.bernoulli(UPSIDE_DOWN_PROBABILITY):
        pixels, labels = rotate_upside_down(pixels, labels)
    return prepare_input(np.ascontiguousarray(pixels)), labels


def _has_punctuation(word: Word) -> bool:
    return any(unicodedata.category(character)[0] in "PS" for character in word.text)


def _get_label(word: Word) -> int:
    if word.is_reversed:
        return IGNORE_INDEX
    digits = [character for character in word.text if character.isdigit()]
    if word.script != DIGITS:
        return IGNORE_INDEX if digits else LABELS.index(word.script)
    if not all(digit.isascii() for digit in digits):
        return IGNORE_INDEX
    return LABELS.index(DIGITS if digits else PUNCTUATION)
