"""Labeled feature vectors of the words that the variants produce on training pages."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz, process
from rapidfuzz.distance import Levenshtein

from ocr_plugins.imaging.arrays import Floats
from ocr_plugins.intermediates import Hypothesis, LineSegment
from ocr_plugins.options import Options
from ocr_plugins.recognition.languages import choose_packs
from ocr_plugins.recognition.lattice import Candidate, list_candidates
from ocr_plugins.recognition.recognizer import SegmentRecognizer, list_segments
from ocr_plugins.recognition.rescoring import compute_span
from ocr_plugins.recognition.unicode_normalization import normalize_word
from ocr_plugins.recognition.variants import Hypotheses, HypothesisGenerator, Variant
from ocr_plugins.recognition.word_features import FeatureExtractor
from ocr_plugins.recognition.word_model import GAINS, compute_quality
from ocr_plugins.scripts import LATIN_LABELS, UNKNOWN, get_script
from ocr_plugins.stages import Run
from ocr_plugins.training.rescoring.pages import LabeledPage
from ocr_plugins.training.synthesis.rng import Rng

_MAX_RETRIED_SEGMENT_COUNT = 7  # on each page; the others contribute only their first pass
_MAX_TRANSCRIBED_RETRIED_SEGMENT_COUNT = 12
_RETRY_CONFIDENCE = 88  # the span of an image variant covers the words below this
_SUBSET_SIZES = (1, 1, 2, 3, 4)  # of the variants that join the first pass in one lattice
_MISROUTED_SEGMENT_COUNT = 2  # on each page; the router errs too rarely to supply enough examples
_MISROUTED_LEAD_RANGE = (0.5, 20)  # log-odds
_MIN_OVERLAP_FRACTION = 0.5
# Spellings that are identical or nearly so in print.
_EQUIVALENTS = str.maketrans("‘’“”–—−", "''\"\"---", "\u200b\u200c\u200d")


class RecognizedPage(NamedTuple):
    """A training page with the hypotheses of each segment, as recognized under `options`."""

    page: LabeledPage
    options: Options
    segments: list[Hypotheses]


def recognize_page(page: LabeledPage, options: Options, rng: Rng) -> RecognizedPage:
    """Run the first pass on `page`, and every variant on a sample of its segments."""
    recognizer = SegmentRecognizer(options, list_segments(page.routing.lines))
    first_pass = recognizer.recognize_all(
        list(choose_packs(page.routing.lines, recognizer).items())
    )
    generator = HypothesisGenerator(first_pass, recognizer)
    segments = [{Variant.FIRST: first} for first in first_pass]

    def sample_priority(hypotheses: Hypotheses) -> float:
        """Prefer the segments that inference is likely to retry."""
        first = hypotheses[Variant.FIRST]
        weight = 105 - first.confidence + 30 * bool(first.segment.run.rival)
        return rng.expovariate(weight)

    count = _MAX_RETRIED_SEGMENT_COUNT if page.words else _MAX_TRANSCRIBED_RETRIED_SEGMENT_COUNT
    for hypotheses in sorted(segments, key=sample_priority)[:count]:
        first, words = hypotheses[Variant.FIRST], list_candidates(hypotheses)
        span = first.segment.run.start, first.segment.run.stop
        if words:
            low = [i for i, item in enumerate(words) if item.word.confidence < _RETRY_CONFIDENCE]
            span = compute_span(words, low or [rng.randrange(len(words))])
        for variant, run in generator.list_variants(first).items():
            hypotheses[variant] = generator.recognize_variant(first, variant, run, span)
    return RecognizedPage(page, options, segments)


def generate_examples(recognized: RecognizedPage, rng: Rng) -> Iterator[tuple[Floats, Floats]]:
    """Yield the features and targets of random lattices. An unknown target is NaN."""
    page, options, segments = recognized
    first_pass = [hypotheses[Variant.FIRST] for hypotheses in segments]
    all_segments = list_segments(page.routing.lines)
    recognizer = SegmentRecognizer(options, all_segments)
    generator = HypothesisGenerator(first_pass, recognizer)
    extractor = FeatureExtractor(first_pass, all_segments, page.routing.document, recognizer)
    labeler = WordLabeler(page)
    for first, hypotheses in zip(first_pass, segments, strict=True):
        variants, retries = generator.list_variants(first), list(hypotheses)[1:]
        if first.pack and (candidates := list_candidates(hypotheses)):
            targets = _compute_targets(candidates, labeler)
            sizes = [size for size in _SUBSET_SIZES if size <= len(retries)]
            for subset in ([], *(rng.sample(retries, size) for size in sizes)):
                used = [Variant.FIRST, *subset]
                if indices := [i for i, item in enumerate(candidates) if item.variant in used]:
                    lattice, selected = [candidates[index] for index in indices], targets[indices]
                    selected[:, GAINS][:, used] = np.nan
                    yield extractor.compute_features(first, lattice, variants), selected
        if (
            page.words
            and Variant.LATIN in hypotheses
            and first.segment.run.script not in LATIN_LABELS
        ):
            # The same segment as if its script had no pack.
            unread = replace(first, pack=None, words=())
            yield _create_unread_example(unread, hypotheses[Variant.LATIN], extractor, labeler)
    latin = [first for first in first_pass if first.segment.run.script in LATIN_LABELS]
    for first in rng.sample(latin, min(len(latin), _MISROUTED_SEGMENT_COUNT)) if page.words else ():
        # A Latin or non-text segment as if the router had assigned it to a script without a pack.
        line, run = first.segment
        lead = rng.log_uniform(*_MISROUTED_LEAD_RANGE)
        unread = Hypothesis(
            LineSegment(line, Run(run.start, run.stop, UNKNOWN, (), lead=lead)), None, ()
        )
        others = [other for other in first_pass if other is not first]
        misrouted = [unread.segment, *(other.segment for other in others)]
        extractor = FeatureExtractor(others, misrouted, page.routing.document, recognizer)
        retry = replace(first, segment=LineSegment(line, replace(run, script="Latn", lead=0)))
        yield _create_unread_example(unread, retry, extractor, labeler)


def _create_unread_example(
    unread: Hypothesis, latin: Hypothesis, extractor: FeatureExtractor, labeler: WordLabeler
) -> tuple[Floats, Floats]:
    """Return the features and targets of the lattice of `unread` and its `latin` variant."""
    lattice = list_candidates({Variant.FIRST: unread, Variant.LATIN: latin})
    targets = _compute_targets(lattice, labeler)
    targets[:, GAINS] = np.nan
    return extractor.compute_features(unread, lattice, {}), targets


def _compute_targets(candidates: Sequence[Candidate], labeler: WordLabeler) -> Floats:
    """Return (candidates, outputs). A gain is NaN where its variant has no word."""
    labels = np.array(list(map(labeler.label_word, candidates)))
    qualities = compute_quality(labels)
    starts, stops = np.array([(item.start, item.stop) for item in candidates]).T
    overlaps = (np.minimum.outer(stops, stops) - np.maximum.outer(starts, starts)).clip(0)
    is_variant = np.equal.outer([item.variant for item in candidates], list(Variant))
    with np.errstate(invalid="ignore"):
        variant_qualities = (overlaps * qualities) @ is_variant / (overlaps @ is_variant)
    return np.hstack([labels, (variant_qualities - qualities[:, None]).clip(0)], dtype=np.float32)


def normalize_label(text: str) -> str:
    """Return the word `text` in the form in which it is compared with the ground truth."""
    return unicodedata.normalize("NFC", normalize_word(text).translate(_EQUIVALENTS))


class WordLabeler:
    """Compares recognized words with the ground truth of `page`."""

    def __init__(self, page: LabeledPage) -> None:
        self._words = page.words
        self._tokens = {_strip_punctuation(token) for token in page.transcription.split()}

    def label_word(self, candidate: Candidate) -> tuple[float, float, float]:
        """Return whether `candidate` is correct, its character accuracy, and whether it is text."""
        word, (line, run) = candidate.word, candidate.hypothesis.segment
        if self._words is None:
            if not (text := _strip_punctuation(word.text)):
                return np.nan, np.nan, np.nan
            match = process.extractOne(text, self._tokens, scorer=Levenshtein.normalized_similarity)
            return (
                text in self._tokens,
                match[1] if match else 0,
                1 if text in self._tokens else np.nan,
            )
        columns = np.flatnonzero(line.strip.inked[word.left : word.right]) + word.left
        left, right = (columns[0], columns[-1] + 1) if len(columns) else (word.left, word.right)
        truth = [
            other
            for other in self._words[line]
            if min(right, other.right) - max(left, other.left)
            > _MIN_OVERLAP_FRACTION * min(right - left, other.right - other.left)
        ]
        if not candidate.hypothesis.pack:
            needs_pack = any(other.script not in LATIN_LABELS for other in truth)
            return needs_pack, needs_pack, bool(truth)
        text, labels = normalize_label(word.text), [normalize_label(other.text) for other in truth]
        if not truth:
            return 0, 0, 0
        if all(get_script(other.script).uses_spaces for other in truth) and (
            get_script(run.script).uses_spaces
        ):
            return labels == [text], Levenshtein.normalized_similarity(text, " ".join(labels)), 1
        # Without spaces, a recognized word is any part of the line.
        label = "".join(labels)
        return (
            text in label,
            fuzz.partial_ratio(text, label) / 100 * min(len(label) / max(len(text), 1), 1),
            1,
        )


def _strip_punctuation(token: str) -> str:
    """Return the letters and digits of `token`; transcribers space punctuation inconsistently."""
    return "".join(c for c in normalize_label(token) if unicodedata.category(c)[0] in "LMN")
