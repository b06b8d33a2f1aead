"""Generating hypotheses for a segment while they are expected to help, and selecting their words."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress, groupby
from typing import NamedTuple

import numpy as np

from ocr_plugins.imaging.arrays import Floats
from ocr_plugins.imaging.strip_geometry import BODY_ROWS
from ocr_plugins.intermediates import Hypothesis, LineSegment
from ocr_plugins.recognition.homoglyphs import is_false_number
from ocr_plugins.recognition.lattice import Candidate, find_best_path, list_candidates
from ocr_plugins.recognition.recognizer import SegmentRecognizer
from ocr_plugins.recognition.variants import IMAGE_VARIANTS, HypothesisGenerator, Variant
from ocr_plugins.recognition.word_features import FeatureExtractor
from ocr_plugins.recognition.word_model import (
    CORRECT,
    GAINS,
    IS_TEXT,
    SIMILARITY,
    compute_quality,
    load_word_model,
)
from ocr_plugins.scripts import LATIN_LABELS, get_script
from ocr_plugins.stages import Run

# The expected gain, in words, that justifies a Tesseract call, whose time grows with its width.
_MIN_GAIN_WORDS_PER_CALL = 0.025
_MIN_GAIN_WORDS_PER_COLUMN = 0.004 / BODY_ROWS
_MAX_HYPOTHESIS_COUNT = 5
_MIN_SPAN_GAIN_FRACTION = 0.3  # of the largest gain, for a word to be recognized again
_FIRST_PASS_BONUS = 0.01  # resolves ties
_MIN_DOCUMENT_SCORE = 0.5
# On a document a word is kept if it may be text; in a scene, only if it is also legible.
_MIN_TEXT_PROBABILITY = 0.3
_MIN_SCENE_QUALITY = 0.45
# A small crop of old print counts as a scene, so certain text is kept if half its characters are right.
_CERTAIN_TEXT_PROBABILITY = 0.98
_MIN_CERTAIN_SIMILARITY = 0.5
# Noise in a script that is rare on the page, or that demands a pack, costs more than other errors.
_MIN_MINORITY_QUALITY = 0.5
# The router takes a row of these symbols for letters, and the packs drop or misread some of them.
_REPEATED_SYMBOL = re.compile(r"\*.*\*|([#<>=])\1{3}")
_RIVAL_VARIANTS = (Variant.RIVAL, Variant.SECOND_RIVAL)
_ROUTER_TEMPERATURE = 3  # its log-odds are sums over correlated steps
_FALLBACK_VARIANTS = (Variant.MAIN_SCRIPT, Variant.LATIN)


class ScoredSegment(NamedTuple):
    """The best words of a segment, as hypotheses from left to right, one for each script run.

    Their confidences are probabilities in percent.
    """

    hypotheses: list[Hypothesis]
    accepted: list[Hypothesis]  # without the words at either end that are not text
    has_text: bool  # it has a legible letter or digit, or an unread run


class Rescorer:
    """Rescores the segments of a page. The arguments are those of `FeatureExtractor`."""

    def __init__(
        self,
        first_pass: Sequence[Hypothesis],
        segments: Sequence[LineSegment],
        document_score: float,
        recognizer: SegmentRecognizer,
    ) -> None:
        self._generator = HypothesisGenerator(first_pass, recognizer)
        self._extractor = FeatureExtractor(first_pass, segments, document_score, recognizer)
        self._document_score, self._model = document_score, load_word_model()
        self._is_document = document_score >= _MIN_DOCUMENT_SCORE

    def rescore(self, first: Hypothesis, may_retry: bool = True) -> ScoredSegment:
        """Return the best words for the segment of `first`; its own words unless `may_retry`."""
        run, hypotheses = first.segment.run, {Variant.FIRST: first}
        variants = self._generator.list_variants(first)
        remaining = dict(variants) if may_retry else {}
        if not first.pack and not (remaining and math.isfinite(run.lead)):
            return ScoredSegment([first], [first], True)  # nothing can contradict the router
        # Without a word to score, the model cannot choose among the variants.
        variant = None if first.words else next(iter(remaining), None)
        span = run.start, run.stop
        while True:
            if variant:
                hypotheses[variant] = self._generator.recognize_variant(
                    first, variant, remaining.pop(variant), span
                )
            if not (candidates := list_candidates(hypotheses)):
                return ScoredSegment([first], [], False)
            features = self._extractor.compute_features(first, candidates, variants)
            outputs = self._model.predict_outputs(features)
            scores = self._compute_scores(candidates, outputs)
            path = find_best_path(candidates, scores)
            words, outputs = [candidates[index] for index in path], outputs[path]
            if min(scores[index] for index in path) < 0 and (
                variant := next(filter(remaining.__contains__, _FALLBACK_VARIANTS), None)
            ):
                continue
            gains = outputs[:, GAINS]
            totals = gains.sum(axis=0)
            for rival in remaining.keys() & _RIVAL_VARIANTS:
                totals[rival] = max(totals[rival], _estimate_gain(run, remaining[rival], outputs))
            variant = max(remaining, key=totals.__getitem__, default=None)
            if not (variant and first.pack) or len(hypotheses) >= _MAX_HYPOTHESIS_COUNT:
                break
            is_selected = gains[:, variant] >= _MIN_SPAN_GAIN_FRACTION * gains[:, variant].max()
            span = compute_span(words, np.flatnonzero(is_selected).tolist())
            width = span[1] - span[0] if variant in IMAGE_VARIANTS else run.width
            if totals[variant] < _MIN_GAIN_WORDS_PER_CALL + _MIN_GAIN_WORDS_PER_COLUMN * width:
                break
        return self._build_result(first, words, outputs)

    def _compute_scores(self, candidates: Sequence[Candidate], outputs: Floats) -> list[float]:
        """Return each candidate's score for the path search; negative if it should not be chosen."""
        scores: list[float] = compute_quality(outputs).tolist()
        first_words = [candidate for candidate in candidates if candidate.variant == Variant.FIRST]
        has_symbols = any(_REPEATED_SYMBOL.search(candidate.word.text) for candidate in candidates)
        for index, candidate in enumerate(candidates):
            pack, run = candidate.hypothesis.pack, candidate.hypothesis.segment.run
            # Any noise component resembles one letter of some alphabet.
            is_letter = len(candidate.hypothesis.text) == 1 and get_script(run.script).uses_spaces
            if (scores[index] < _MIN_MINORITY_QUALITY or is_letter or has_symbols) and (
                not pack or self._extractor.is_minority_script(run)
            ):
                scores[index] -= 1
            elif not pack:
                scores[index] = 1
            elif candidate.variant == Variant.FIRST:
                scores[index] += _FIRST_PASS_BONUS
            elif any(
                candidate.overlaps(word) and not self._may_replace(candidate, word)
                for word in first_words
            ):
                scores[index] = -1
        return scores

    def _may_replace(self, candidate: Candidate, first: Candidate) -> bool:
        """Return whether `candidate` may replace the word `first` of the first pass."""
        text, first_text = candidate.word.text, first.word.text
        if first.hypothesis.segment.run.script not in LATIN_LABELS:
            return not is_false_number(text, first_text)
        has_letters = any(map(str.isalpha, text))
        is_latin = candidate.hypothesis.segment.run.script in LATIN_LABELS
        if text.isascii() and not (has_letters or is_latin):
            return False  # the Latin pack reads digits and symbols best
        is_digits = _is_number(first_text) and not any(map(str.isalpha, first_text))
        becomes_letters = has_letters and not _is_number(text)
        return not (self._is_document and is_digits and becomes_letters)

    def _build_result(
        self, first: Hypothesis, words: Sequence[Candidate], outputs: Floats
    ) -> ScoredSegment:
        qualities = compute_quality(outputs)
        margins = self._document_score * (outputs[:, IS_TEXT] - _MIN_TEXT_PROBABILITY) + (
            1 - self._document_score
        ) * (qualities - _MIN_SCENE_QUALITY)
        is_certain = outputs[:, IS_TEXT] >= _CERTAIN_TEXT_PROBABILITY
        margins[is_certain & (outputs[:, SIMILARITY] >= _MIN_CERTAIN_SIMILARITY)] = 0
        texts = [candidate.word.text for candidate in words]
        is_probable = [
            margin >= 0 if text else probability > _MIN_MINORITY_QUALITY
            for text, margin, probability in zip(texts, margins, outputs[:, CORRECT], strict=True)
        ]
        is_legible = is_probable & (qualities >= _MIN_SCENE_QUALITY)
        kept = [
            index
            for index, text in enumerate(texts)
            if is_probable[index] or (self._is_document and _is_number(text))
        ]
        scored = [
            candidate._replace(word=candidate.word._replace(confidence=100 * probability))
            for candidate, probability in zip(words, outputs[:, CORRECT].tolist(), strict=True)
        ]
        return ScoredSegment(
            list(_group_by_script(first, scored)),
            list(_group_by_script(first, scored[kept[0] : kept[-1] + 1] if kept else [])),
            any(not text or any(map(str.isalnum, text)) for text in compress(texts, is_legible)),
        )


def _estimate_gain(run: Run, rival: Run, outputs: Floats) -> float:
    """Return the gain from the router's `rival` of `run`, whose best words have `outputs`.

    Misrouted runs are too rare on the training pages for the model to predict this.
    """
    log_odds = float(np.nan_to_num(rival.lead - run.lead)) / _ROUTER_TEMPERATURE
    return (1 + math.tanh(log_odds / 2)) / 2 * float((1 - compute_quality(outputs)).sum())


def compute_span(words: Sequence[Candidate], indices: Sequence[int]) -> tuple[int, int]:
    """Return the strip columns of the `words` at the sorted `indices`, with one word of context."""
    selected = words[max(indices[0] - 1, 0) : indices[-1] + 2]
    return min(item.word.left for item in selected), max(item.word.right for item in selected)


def _group_by_script(first: Hypothesis, words: Sequence[Candidate]) -> Iterator[Hypothesis]:
    """Yield a hypothesis for each script run of `words`. The script of `first` keeps its pack."""

    def get_source(candidate: Candidate) -> Hypothesis:
        is_same_script = candidate.hypothesis.segment.run.script == first.segment.run.script
        return (
            first if candidate.variant in IMAGE_VARIANTS or is_same_script else candidate.hypothesis
        )

    groups = [
        (source, [item.word for item in group]) for source, group in groupby(words, get_source)
    ]
    for source, group in groups:
        run = source.segment.run
        if len(groups) > 1:
            run = replace(run, start=group[0].left, stop=group[-1].right)
        step = -1 if get_script(run.script).right_to_left else 1
        segment = source.segment._replace(run=run)
        yield Hypothesis(segment, source.pack, tuple(group[::step]) if source.pack else ())


def _is_number(text: str) -> bool:
    """Return whether `text` has more digits than letters, as an amount with a unit does."""
    return sum(map(str.isdecimal, text)) > sum(map(str.isalpha, text))
