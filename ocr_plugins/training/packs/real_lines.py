"""Loading the real lines and words that the bundled packs are trained on."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import batched
from pathlib import Path

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import WHITE, Pixels
from ocr_plugins.imaging.line_metrics import measure_body
from ocr_plugins.imaging.strip_geometry import BODY_ROWS, MIDDLE_ROW, STRIP_ROWS
from ocr_plugins.training.packs.latin_text import CHARACTERS
from ocr_plugins.training.packs.lines import LabeledStrip
from ocr_plugins.training.packs.recipes import Recipe
from ocr_plugins.training.packs.script_text import list_characters, normalize_label
from ocr_plugins.training.packs.transcriptions import (
    find_transcriptions,
    load_single_line,
    load_transcribed_images,
)
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.word_index import load_word_index

_WORDS_PER_LINE = 4
_WORD_GAP_RANGE_PIXELS = (6, 18)
_WORD_BODY_ROWS = 0.95 * BODY_ROWS  # a word has fewer ascenders and descenders than a line


def load_sign_words(directory: Path) -> list[LabeledStrip]:
    """Load the images whose `file` and Latin `text` are listed in `directory`/index.tsv."""
    rows = [
        (path, text) for path, text in load_word_index(directory) if CHARACTERS.issuperset(text)
    ]
    return [line for path, text in rows if (line := load_single_line(path, text))]


def load_real_lines(directory: Path, recipe: Recipe, pack_path: Path) -> list[LabeledStrip]:
    """Load the lines in `directory` that are in the script of `recipe`.

    If index.tsv has `file` and `text` columns, the images are scanned words. Otherwise they are
    pages or lines with transcriptions, which are aligned with the pack at `pack_path`.
    """
    has_script = re.compile(f"[{recipe.consonants}]").search
    if words := load_word_index(directory):
        lines = list(_compose_lines([(path, text) for path, text in words if has_script(text)]))
    else:
        texts = {p: text for p, text in find_transcriptions(directory).items() if has_script(text)}
        images = load_transcribed_images(texts)
        lines = [line for image in images for line in image.label_lines(pack_path)]
    return normalize_lines(lines, recipe)


def normalize_lines(lines: list[LabeledStrip], recipe: Recipe) -> list[LabeledStrip]:
    """Normalize the labels of `lines`, and drop those with characters that `recipe` lacks."""
    characters = list_characters(recipe)
    # Transcribers type a visarga as a colon.
    labels = (normalize_label(re.sub("(?<=[अ-ौ]):", "ः", line.text)) for line in lines)
    pairs = zip(lines, labels, strict=True)
    return [replace(line, text=label) for line, label in pairs if characters.issuperset(label)]


def _compose_lines(words: list[tuple[Path, str]]) -> Iterator[LabeledStrip]:
    """Join consecutive `words`, each an image path and its text, into strips."""
    rng = Rng(0)
    # Transcriptions of words do not distinguish dashes and quotation marks.
    plain_words = [(path, text) for path, text in words if not re.search("[-\"'‘’“”]", text)]
    for group in batched(plain_words, _WORDS_PER_LINE, strict=False):
        gap = np.full((STRIP_ROWS, rng.randint(*_WORD_GAP_RANGE_PIXELS)), WHITE, np.uint8)
        strip = np.hstack([gap, *(part for path, _ in group for part in (_load_word(path), gap))])
        yield LabeledStrip(" ".join(text for _, text in group), strip, strip)


def _load_word(path: Path) -> Pixels:
    """Load a scanned word as a strip: uint8 (`STRIP_ROWS`, columns), dark on white."""
    gray = np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE))
    black, white = np.percentile(gray, (4, 75))
    darkness = (white - gray) / max(white - black, 1)
    foreground = np.clip(1.6 * darkness - 0.3, 0, 1).astype(np.float32)
    center, height = measure_body(foreground)
    scale = _WORD_BODY_ROWS / height
    foreground = cv2.resize(foreground, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    columns = np.flatnonzero(foreground.max(axis=0) >= foreground.max() / 2)
    matrix = np.array([[1, 0, -columns[0]], [0, 1, round(MIDDLE_ROW - center * scale)]], float)
    strip = cv2.warpAffine(foreground, matrix, (int(columns[-1] - columns[0]) + 1, STRIP_ROWS))
    return np.asarray(WHITE - WHITE * strip, np.uint8)
