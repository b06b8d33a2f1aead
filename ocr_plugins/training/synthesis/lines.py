"""Assembly of rendered words into lines with a script label for every column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ocr_plugins.imaging.arrays import Ints, Pixels
from ocr_plugins.imaging.line_metrics import measure_body
from ocr_plugins.scripts import (
    DIGITS,
    HAN_SCRIPTS,
    LABELS,
    PAPER_SCRIPTS,
    PUNCTUATION,
    SCRIPTS,
    UNKNOWN,
)
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.synthesis.words import EM_PIXELS, FontWords, RenderedWord, WordCache

IGNORE_INDEX = -100  # the default `ignore_index` of torch's losses
# A column label is `index into LABELS + LETTER_CLASS_STRIDE * letter class`; class 0 is unknown.
LETTER_CLASS_STRIDE = 256
LETTER_CLASS_COUNT = 512  # a letter class is a code point modulo this; few scripts collide
UNLIMITED_WORD_COUNT = 99  # more than fit into any line
_LINE_HEIGHT_PIXELS = round(2.4 * EM_PIXELS)
_BASELINE_ROW = round(1.5 * EM_PIXELS)
_MIN_BODY_HEIGHT_PIXELS = 0.3 * EM_PIXELS  # bounds the magnification of a line of dashes
_TOKEN_GAP_PIXELS = 3  # between a word and its punctuation
# Sampling weights. Common scripts and frequently confused scripts are oversampled.
_SCRIPT_WEIGHTS = dict.fromkeys(PAPER_SCRIPTS, 1.0) | {
    "Latn": 2.5,
    "Beng": 3.5,  # otherwise unusual fonts are classified as Devanagari, which has 3x the fonts
    "Deva": 1.2,
    "Telu": 3.5,  # has no real training words
    "Knda": 1.7,
    "Arab": 1.7,  # has the most variation between fonts
    UNKNOWN: 0.5,
}
_SCRIPT_WEIGHTS |= dict.fromkeys(HAN_SCRIPTS, 1.5)
_DEFAULT_SCRIPT_WEIGHT = 0.35
# These differ from other scripts in only a few letters, so their letters are labeled too.
_LABELS_WITH_LETTER_CLASSES = {*PAPER_SCRIPTS, "Cyrl", "Grek", DIGITS}
# Most Urdu is printed in Nastaliq, for which few free fonts exist.
_FAMILY_WEIGHTS = {"noto nastaliq": 5, "gulzar": 4}
_LATIN_SECONDARY_PROBABILITY = 0.7  # that the secondary script of a paragraph is Latin
# Each paragraph samples one value from each of these tuples.
_SECONDARY_WORD_PROBABILITIES = (0, 0.15, 0.3, 0.4)
_NUMBER_PROBABILITIES = (0, 0.04, 0.04, 0.25)
_SPACE_RANGE_EMS = (0.18, 0.5)
_WIDE_SPACING_PROBABILITY = 0.3  # per line
_MAX_SPACING_FACTOR = 1.8
_UNSPACED_SCRIPT_SPACE_PROBABILITY = 0.15  # of a space after a word of Thai or Chinese
_NUMBER_PREFIX_PROBABILITY = 0.08
_TRAILING_PUNCTUATION_PROBABILITY = 0.13
_LEADING_PUNCTUATION_PROBABILITY = 0.03
_BOLD_CANDIDATE_COUNT = 5  # fonts, of which the one with the densest foreground is used


@dataclass(frozen=True)
class LabeledLine:
    """A line image with a label for each column."""

    foreground: Pixels  # uint8 (rows, width), 255 on text
    labels: Ints  # (width,); IGNORE_INDEX between words
    center_row: float
    height: float  # body height in pixels


class LineGenerator:
    """Generates the lines of one paragraph, with one font per script.

    Args:
        words: The rendered words to sample from.
        rng: The random number generator.
        script: The primary script; sampled if None.
        mixed: Whether numbers and words of a secondary script may occur.
        bold: Whether to prefer heavy fonts.
    """

    def __init__(
        self,
        words: WordCache,
        rng: Rng,
        script: str | None = None,
        mixed: bool = True,
        bold: bool = False,
    ) -> None:
        self._words, self._rng, self._bold = words, rng, bold
        self._script = script or _sample_script(words, rng)
        self._secondary_script = (
            "Latn" if rng.bernoulli(_LATIN_SECONDARY_PROBABILITY) else _sample_script(words, rng)
        )
        self._secondary_probability = rng.choice(_SECONDARY_WORD_PROBABILITIES) if mixed else 0
        self._number_probability = rng.choice(_NUMBER_PROBABILITIES) if mixed else 0
        self._font_words: dict[str, FontWords] = {}
        self._space_width = rng.log_uniform(*_SPACE_RANGE_EMS) * EM_PIXELS

    def generate_line(
        self, width: float, max_word_count: int = UNLIMITED_WORD_COUNT
    ) -> LabeledLine:
        """Append words until about `width` pixels are filled or `max_word_count` is reached."""
        rng, x = self._rng, 0
        is_wide = rng.bernoulli(_WIDE_SPACING_PROBABILITY)
        space_width = self._space_width * (rng.uniform(1, _MAX_SPACING_FACTOR) if is_wide else 1)
        placements: list[tuple[int, str, RenderedWord]] = []
        for _ in range(max_word_count):
            labels = self._sample_token_labels()
            tokens = [rng.choice(self._get_font_words(label)) for label in labels]
            if placements and x + sum(token.foreground.shape[1] for token in tokens) / 2 > width:
                break
            for label, token in zip(labels, tokens, strict=True):
                placements.append((x, label, token))
                x += token.foreground.shape[1] + _TOKEN_GAP_PIXELS
            uses_spaces = labels[0] not in SCRIPTS or SCRIPTS[labels[0]].uses_spaces
            if uses_spaces or rng.bernoulli(_UNSPACED_SCRIPT_SPACE_PROBABILITY):
                x += round(space_width * rng.uniform(0.8, 1.2)) - _TOKEN_GAP_PIXELS
        return _compose_line(placements)

    def _sample_token_labels(self) -> list[str]:
        """Return the labels of the tokens of one word: letters, digits and punctuation."""
        rng = self._rng
        is_secondary = rng.bernoulli(self._secondary_probability)
        labels = [self._secondary_script if is_secondary else self._script]
        if rng.bernoulli(self._number_probability):
            labels = [DIGITS, *labels] if rng.bernoulli(_NUMBER_PREFIX_PROBABILITY) else [DIGITS]
        if rng.bernoulli(_TRAILING_PUNCTUATION_PROBABILITY):
            labels.append(PUNCTUATION)
        if rng.bernoulli(_LEADING_PUNCTUATION_PROBABILITY):
            labels.insert(0, PUNCTUATION)
        return labels

    def _get_font_words(self, label: str) -> FontWords:
        """Return the words of the paragraph's font for `label`, which is sampled on first use."""
        if label not in self._font_words:
            families, count = self._words[label], _BOLD_CANDIDATE_COUNT if self._bold else 1
            weights = [_FAMILY_WEIGHTS.get(family, 1) for family in families]
            candidate_families = self._rng.choices(list(families.values()), weights, k=count)
            self._font_words[label] = max(
                (self._rng.choice(family) for family in candidate_families),
                key=lambda words: words[0].foreground.mean() + words[-1].foreground.mean(),
            )
        return self._font_words[label]


def _sample_script(words: WordCache, rng: Rng) -> str:
    scripts = [label for label in (*SCRIPTS, UNKNOWN, DIGITS) if label in words]
    weights = [_SCRIPT_WEIGHTS.get(script, _DEFAULT_SCRIPT_WEIGHT) for script in scripts]
    return rng.choices(scripts, weights)[0]


def _compose_line(placements: Sequence[tuple[int, str, RenderedWord]]) -> LabeledLine:
    """Paste `placements`, each (left column, label, word), onto a common baseline."""
    width = placements[-1][0] + placements[-1][2].foreground.shape[1]
    foreground = np.zeros((_LINE_HEIGHT_PIXELS, width), np.uint8)
    labels = np.full(width, IGNORE_INDEX)
    for x, label, word in placements:
        top = min(max(_BASELINE_ROW + word.top, 0), _LINE_HEIGHT_PIXELS - 1)
        visible = word.foreground[: _LINE_HEIGHT_PIXELS - top]
        foreground[top : top + len(visible), x : x + visible.shape[1]] = visible
        letter_classes = (
            word.code_points % LETTER_CLASS_COUNT * (label in _LABELS_WITH_LETTER_CLASSES)
        )
        labels[x : x + visible.shape[1]] = (
            LABELS.index(label) + LETTER_CLASS_STRIDE * letter_classes
        )
    center_row, height = measure_body(foreground)
    return LabeledLine(foreground, labels, center_row, max(height, _MIN_BODY_HEIGHT_PIXELS))
