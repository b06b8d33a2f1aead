"""Checking a text layer against the pixels. Legacy fonts map their glyphs to the wrong characters."""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import LCSseq

from ocr_plugins.imaging.arrays import Floats
from ocr_plugins.intermediates import Hypothesis
from ocr_plugins.layer_content import LayerLine, LayerWord, TextLayer
from ocr_plugins.scripts import DIGITS, HAN_SCRIPTS, detect_script

log = logging.getLogger(__name__)

# Recognizes the text in each (4, 2) page quadrilateral.
type SampleRecognizer = Callable[[Sequence[Floats]], list[list[Hypothesis]]]
type FontKey = tuple[int, str]  # a font may map one script correctly and another wrongly

_SAMPLES_PER_FONT = 2
_MAX_SAMPLE_CHARACTERS = 32
_SAMPLE_PADDING_EMS = 0.15
# Recognized characters that the layer lacks, weighted by confidence. A few are recognition errors.
_MAX_MISMATCH_COUNT = 2.5
_MAX_MISMATCH_FRACTION = 0.05  # in addition
_MAX_MALFORMED_WORD_FRACTION = 0.05
_MAX_SINGLE_CHARACTER_LINE_FRACTION = 0.5  # of Han text; with more, it is written vertically
_INVALID_CATEGORIES = frozenset(("Cc", "Cn", "Co", "Cs"))


class ValidatedLayer(NamedTuple):
    """The `lines` whose words agree with the pixels, and what recognition found in the samples."""

    lines: list[LayerLine]
    is_complete: bool  # no word was rejected
    samples: list[Hypothesis]


def validate_layer(layer: TextLayer, recognize: SampleRecognizer) -> ValidatedLayer:
    """Return the words of `layer` that are well-formed and in a font that passes on a sample."""
    phrases_by_font = defaultdict[FontKey, list[LayerLine]](list)
    for line in layer.lines:
        for key, words in groupby(line.words, _get_font_key):
            phrases_by_font[key].append(line._replace(words=list(words)))
    pending = {
        key: _select_samples(phrases)
        for key, phrases in phrases_by_font.items()
        if _is_plausible(key[1], phrases)
    }
    totals, results = defaultdict[FontKey, Floats](lambda: np.zeros(2)), list[Hypothesis]()
    while samples := {key: sample for key, rest in pending.items() if (sample := next(rest, None))}:
        quads = [compute_quad(line, _SAMPLE_PADDING_EMS) for line in samples.values()]
        for (key, line), hypotheses in zip(samples.items(), recognize(quads), strict=True):
            totals[key] += _count_mismatches(line, hypotheses)
            results += hypotheses
            if totals[key][0] == 0 < totals[key][1]:  # an exact match needs no further sample
                del pending[key]
    valid_fonts = {
        key
        for key, (mismatch_count, character_count) in totals.items()
        if mismatch_count <= _MAX_MISMATCH_COUNT + _MAX_MISMATCH_FRACTION * character_count
    }
    log.debug("text layer: %d of %d fonts are valid", len(valid_fonts), len(phrases_by_font))
    lines = [
        line._replace(words=list(words))
        for line in layer.lines
        for is_valid, words in groupby(
            line.words, lambda word: _get_font_key(word) in valid_fonts and _is_well_formed(word)
        )
        if is_valid
    ]
    word_counts = {sum(len(line.words) for line in each) for each in (lines, layer.lines)}
    return ValidatedLayer(lines, len(word_counts) == 1, results)


def compute_quad(line: LayerLine, padding_ems: float) -> Floats:
    """Return the (4, 2) page corners of `line`, clockwise from its top left, with padding."""
    boxes, padding = np.array([word.box for word in line.words]), padding_ems * line.font_size
    left, top = boxes[:, :2].min(axis=0) - padding
    right, bottom = boxes[:, 2:].max(axis=0) + padding
    corners = np.array([left + 1j * top, right + 1j * top, right + 1j * bottom, left + 1j * bottom])
    corners *= line.direction
    return np.column_stack([corners.real, corners.imag])


def _get_font_key(word: LayerWord) -> FontKey:
    # Legacy fonts map letters to ASCII digits and symbols too, so those count as Latin.
    script = detect_script(word.text)
    return word.font_id, "Latn" if script == DIGITS else script


def _is_well_formed(word: LayerWord) -> bool:
    """Return false for unmapped glyphs, and for a vowel sign that is stored in visual order."""
    categories = [unicodedata.category(character) for character in word.text]
    return not (
        "\ufffd" in word.text or _INVALID_CATEGORIES & {*categories} or categories[0][0] == "M"
    )


def _is_plausible(script: str, phrases: Sequence[LayerLine]) -> bool:
    words = [word for line in phrases for word in line.words]
    # A single unmapped glyph is a bullet or a symbol, which says nothing about the letters.
    malformed_count = sum(len(word.text) > 1 and not _is_well_formed(word) for word in words)
    single_count = sum(len(line.words) == len(line.words[0].text) == 1 for line in phrases)
    is_vertical = (
        script in HAN_SCRIPTS and single_count > _MAX_SINGLE_CHARACTER_LINE_FRACTION * len(phrases)
    )
    return malformed_count <= _MAX_MALFORMED_WORD_FRACTION * len(words) and not is_vertical


def _select_samples(phrases: Sequence[LayerLine]) -> Iterator[LayerLine]:
    """Yield the beginnings of the longest `phrases`."""
    by_length = sorted(phrases, key=lambda line: -sum(len(word.text) for word in line.words))
    for line in by_length[:_SAMPLES_PER_FONT]:
        lengths = np.cumsum([len(word.text) for word in line.words])
        yield line._replace(
            words=line.words[: np.searchsorted(lengths, _MAX_SAMPLE_CHARACTERS) + 1]
        )


def _count_mismatches(line: LayerLine, hypotheses: Sequence[Hypothesis]) -> tuple[float, int]:
    """Return the weighted count of recognized characters that `line` lacks, and of all of them."""
    layer_texts = [_fold_text(word.text) for word in line.words]
    mismatch_count, character_count = 0.0, 0
    for hypothesis in hypotheses:
        run = hypothesis.segment.run
        if hypothesis.pack is None:  # without its pack, only the script can be compared
            if all(detect_script(text) in ("Latn", DIGITS) for text in layer_texts):
                mismatch_count += (
                    len("".join(layer_texts))
                    * run.width
                    / hypothesis.segment.line.strip.pixels.shape[1]
                )
            continue
        text = _fold_text(hypothesis.text)
        # The words of `line` are in visual order, which is reversed in right-to-left text.
        match_count = max(LCSseq.similarity(text, "".join(layer_texts[::step])) for step in (1, -1))
        mismatch_count += (len(text) - match_count) * hypothesis.confidence / 100
        character_count += len(text)
    return mismatch_count, character_count


def _fold_text(text: str) -> str:
    """Return the letters, marks and digits of `text`, without case or compatibility forms."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(character for character in folded if unicodedata.category(character)[0] in "LMN")
