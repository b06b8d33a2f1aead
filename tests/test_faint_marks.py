"""Binarization keeps thin and faint punctuation, and does not create any from noise."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from rendering import FONTS

from ocr_plugins import PageImage, clean
from ocr_plugins.segmentation.boxes import cut_strips

FACES = ["noto/NotoSans-Regular", "noto/NotoSerif-Regular", "dejavu/DejaVuSansMono"]


def render_characters(text, face, size, characters=None):
    """Return the coverage, from 0 to 1, of those `characters` of `text`, or of all."""
    font = ImageFont.truetype(FONTS.parent / f"{face}.ttf", size)
    image = Image.new("L", (round(font.getlength(text)) + 4 * size, 3 * size))
    for index, character in enumerate(text):
        if characters is None or character in characters:
            position = (2 * size + font.getlength(text[:index]), 2 * size)
            ImageDraw.Draw(image).text(position, character, 255, font, "ls")
    return np.asarray(image) / 255


def binarize_line(coverage, noise_sigma=0):
    """Return the foreground mask of the one line in `coverage`, printed on noisy gray paper."""
    pixels = np.random.default_rng(0).normal(225 - 190 * coverage, noise_sigma)
    rows, columns = coverage.shape
    box = (rows / 3, rows / 3, columns - rows / 3, 0.8 * rows)
    return cut_strips(PageImage(pixels.clip(0, 255).astype(np.uint8)), [box]).mask


def count_components(mask):
    return cv2.connectedComponents(mask.astype(np.uint8))[0] - 1


@pytest.mark.parametrize("face", FACES)
@pytest.mark.parametrize("size", [18, 32])
@pytest.mark.parametrize("text", ["def __init__(self):", "__name__ is not __main__"])
def test_underscores_are_kept(text, size, face):
    page = (255 * (1 - render_characters(text, face, size))).astype(np.uint8)
    underscore_columns = render_characters(text, face, size, "_").max(axis=0) > 0.5
    foreground_columns = np.asarray(clean(page))[2 * size :].min(axis=0) < 128
    assert foreground_columns[underscore_columns].mean() > 0.9


@pytest.mark.parametrize("face", FACES)
def test_the_underline_of_a_short_word_is_removed(face):
    coverage = render_characters("see 10 and more", face, 32)
    columns = np.flatnonzero(render_characters("see 10 and more", face, 32, "10").any(axis=0))
    coverage[68:70, columns[0] : columns[-1]] = 1
    assert not binarize_line(coverage)[68:70].any()


@pytest.mark.parametrize("face", FACES)
@pytest.mark.parametrize("noise_sigma", [0, 3])
@pytest.mark.parametrize("text", ["Total 136.00 due", "Balance -42 units", "And then ... more"])
def test_faint_marks_are_kept(text, noise_sigma, face):
    marks = render_characters(text, face, 32, ".-")
    mask = binarize_line(render_characters(text, face, 32) - 0.72 * marks, noise_sigma)
    assert count_components(mask & (marks > 0.5)) == count_components(marks > 0.5)


@pytest.mark.parametrize("noise_sigma", [4, 10, 16])
def test_noise_creates_no_marks_between_numbers(noise_sigma):
    coverage = render_characters("412 385 927 164 573 298 741", FACES[0], 32)
    assert count_components(binarize_line(coverage, noise_sigma)) == 21
