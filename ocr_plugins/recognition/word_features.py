"""The inputs of the rescoring model. None depends on a pack's name or on a script's identity."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import median
from unicodedata import category

import numpy as np

from ocr_plugins.imaging.arrays import FOREGROUND_THRESHOLD, WHITE, Floats, find_true_runs
from ocr_plugins.imaging.strip_geometry import BODY_ROWS, MIDDLE_ROW
from ocr_plugins.intermediates import Hypothesis, LineSegment
from ocr_plugins.recognition.lattice import Candidate
from ocr_plugins.recognition.recognizer import SegmentRecognizer
from ocr_plugins.recognition.variants import Variant
from ocr_plugins.scripts import DIGITS, LATIN_LABELS, get_script
from ocr_plugins.stages import Run
from ocr_plugins.tesseract.engines import RawWord, compute_mean_confidence

# Tesseract's confidence saturates at these values, inside and outside its dictionary.
_MAX_CONFIDENCES = (97.1, 93.4)
_MAX_LOG_ODDS = 400
_MAX_PAGE_BODY_HEIGHTS = 1000  # features saturate at this amount of text
_MAX_MINORITY_FRACTION = 0.1
_MAX_REPEAT_COUNT = 3
_MAX_GAP_COLUMNS = BODY_ROWS
_LINE_ROWS = slice(MIDDLE_ROW - 14, MIDDLE_ROW + 14)
_EPSILON = 1e-4
_CONFIDENCE_PER_CERTAINTY = 35  # of a word; for one without the certainties of its characters
_UNREAD_CERTAINTY = -0.2  # of a run without a pack
_MIN_CERTAINTY_DEFICIT = 0.003
_TEXT_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        r"^[0Oo1Il|]+$",  # any hole or post resembles these
        r"[a-z][A-Z]",
        r"\d[^\W\d]|[^\W\d]\d",
        r"\w[!-/:-@\[-`{-~]+\w",
        r"^[!-/:-@\[-`{-~‘“]",
        r"[.,]$",
        r"[!-+/:-@\[-`{-~’”-]$",
        r"^\W*\d{1,3}(,\d{2,3})*\.\d\d\W*$",
        r"(.)\1\1",
    )
]


class FeatureExtractor:
    """Computes word features on a page, from its `first_pass` and its `document_score`.

    `segments` are all of the page's; `first_pass` may cover only some of them.
    """

    def __init__(
        self,
        first_pass: Sequence[Hypothesis],
        segments: Sequence[LineSegment],
        document_score: float,
        recognizer: SegmentRecognizer,
    ) -> None:
        self._recognizer, self._document_score = recognizer, document_score
        self._widths, self._leads = defaultdict[str, float](float), defaultdict[str, float](float)
        for line, run in segments:
            self._widths[_get_script_group(run)] += line.score * run.width / BODY_ROWS
            self._leads[_get_script_group(run)] += line.score * _get_lead(run)
        words, character_widths = defaultdict[str, list[RawWord]](list), defaultdict(list)
        for hypothesis in filter(lambda hypothesis: hypothesis.words, first_pass):
            line, run = hypothesis.segment
            words[_get_script_group(run)] += hypothesis.words
            width = int(line.strip.inked[run.start : run.stop].sum())
            length = sum(len(word.text) for word in hypothesis.words)
            character_widths[_get_script_group(run)].append((width + 1) / length)
        self._confidences = {key: compute_mean_confidence(group) for key, group in words.items()}
        self._character_widths = {key: median(group) for key, group in character_widths.items()}
        self._word_counts = Counter(word.text for group in words.values() for word in group)

    def compute_features(
        self, first: Hypothesis, candidates: Sequence[Candidate], variants: Mapping[Variant, Run]
    ) -> Floats:
        """Return float32 (candidates, features) for the lattice of the segment of `first`.

        `variants` is that segment's result of `HypothesisGenerator.list_variants`.
        """
        hypotheses = {candidate.variant: candidate.hypothesis for candidate in candidates}
        confidences = {variant: other.confidence / 100 for variant, other in hypotheses.items()}
        shared = list(self._describe_segment(first, variants))
        by_variant = {
            variant: [*shared, *self._describe_hypothesis(variant, other, first, confidences)]
            for variant, other in hypotheses.items()
        }
        own_counts = Counter(word.text for word in first.words)
        rows = [
            [
                *by_variant[candidate.variant],
                *self._describe_word(candidate, own_counts),
                *_describe_certainties(candidate.word),
                *_describe_agreement(candidate, candidates if len(hypotheses) > 1 else ()),
            ]
            for candidate in candidates
        ]
        return np.hstack([rows, _describe_pixels(first.segment, candidates)], dtype=np.float32)

    def _describe_segment(
        self, first: Hypothesis, variants: Mapping[Variant, Run]
    ) -> Iterator[float]:
        line, run = first.segment
        yield self._document_score
        yield math.log((line.score + _EPSILON) / (1 - line.score + _EPSILON))
        yield math.log(min(max(line.strip.track.height, 4), 40))
        yield math.log1p(min(sum(self._widths.values()), _MAX_PAGE_BODY_HEIGHTS))
        yield math.log1p(run.width / BODY_ROWS)
        yield len(line.runs) > 1
        yield first.confidence / 100
        yield not first.pack
        yield run.script in LATIN_LABELS
        yield run.script == DIGITS
        yield _compress(_get_lead(run))
        yield min(_get_lead(run) * BODY_ROWS / max(run.width, 1), 20)
        yield self._get_page_fraction(run)
        for variant in (Variant.RIVAL, Variant.MAIN_SCRIPT):
            yield variant in variants
            yield self._get_page_fraction(variants[variant]) if variant in variants else 0
        yield _compress(_get_lead(run) - _get_lead(run.rival)) if run.rival else _compress(20)

    def _describe_hypothesis(
        self,
        variant: Variant,
        hypothesis: Hypothesis,
        first: Hypothesis,
        confidences: Mapping[Variant, float],
    ) -> Iterator[float]:
        (line, run), first_run = hypothesis.segment, first.segment.run
        script, group = get_script(run.script), _get_script_group(run)
        yield from (variant == other for other in Variant)
        yield len(confidences)
        yield confidences[variant]
        yield max((value for other, value in confidences.items() if other != variant), default=0)
        yield not hypothesis.pack
        yield self._get_page_fraction(run)
        yield _compress(_get_lead(run) - _get_lead(first_run))
        # The router's evidence for this script elsewhere on the page.
        own_lead = line.score * _get_lead(first_run) * (group == _get_script_group(first_run))
        yield _compress(self._leads.get(group, 0) - own_lead)
        yield group == "Latn"
        is_read = hypothesis.pack is not None
        yield is_read and self._recognizer.is_bundled(hypothesis.pack or "")
        yield is_read and script.right_to_left
        yield is_read and not script.uses_spaces
        yield is_read and math.log(100 - min(self._confidences.get(group, 60), 97))

    def _describe_word(self, candidate: Candidate, own_counts: Counter[str]) -> Iterator[float]:
        (text, left, right, confidence, *_), run = candidate.word, candidate.hypothesis.segment.run
        length, kinds = max(len(text), 1), Counter(map(category, text))
        yield confidence / 100
        yield from (math.log(max(limit - confidence, 0) + 0.3) for limit in _MAX_CONFIDENCES)
        yield confidence > _MAX_CONFIDENCES[1]
        yield candidate.word.is_in_dictionary
        yield math.log(length)
        yield len(text) == 1
        letter_counts = kinds["Lu"], kinds["Ll"], kinds["Lo"], kinds["Mn"] + kinds["Mc"]
        yield from (count / length for count in (*letter_counts, kinds["Nd"]))
        yield min(len(text) - sum(letter_counts) - kinds["Nd"], 4)
        yield text.isascii()
        yield from (bool(pattern.search(text)) for pattern in _TEXT_PATTERNS)
        yield min(self._word_counts[text] - own_counts[text], _MAX_REPEAT_COUNT)
        yield left <= run.start
        yield right >= run.stop
        # Too much foreground for each character indicates omitted ones.
        width = (candidate.stop - candidate.start + 1) / length
        yield bool(text) and math.log(width / BODY_ROWS)
        expected_width = self._character_widths.get(_get_script_group(run), width)
        yield bool(text) and math.log(width / expected_width)

    def is_minority_script(self, run: Run) -> bool:
        """Return whether the script of `run` is neither Latin nor frequent on the page."""
        width = max(self._widths.get(run.script, 0), run.width / BODY_ROWS)
        is_rare = width < _MAX_MINORITY_FRACTION * sum(self._widths.values())
        return is_rare and run.script not in LATIN_LABELS

    def _get_page_fraction(self, run: Run) -> float:
        """Return the logarithm of the fraction of the page's text that has the script of `run`."""
        width = self._widths.get(_get_script_group(run), 0)
        return math.log(width / (sum(self._widths.values()) + _EPSILON) + 0.01)


def _describe_certainties(word: RawWord) -> Iterator[float]:
    """Yield the logarithms of the best certainty of `word`'s characters, and of the others' deficits.

    The best one is mostly a constant offset, which depends on whether the word is in a DAWG.
    """
    default = (
        (word.confidence - 100) / _CONFIDENCE_PER_CERTAINTY if word.text else _UNREAD_CERTAINTY
    )
    *others, best = sorted(word.certainties or [default])
    deficits = [best - certainty for certainty in others] + [0, 0]
    for value in (-best, deficits[0], deficits[1], sum(deficits), sum(deficits) / len(deficits)):
        yield math.log(value + _MIN_CERTAINTY_DEFICIT)


def _describe_agreement(candidate: Candidate, candidates: Sequence[Candidate]) -> Iterator[float]:
    """Yield the count and best confidence of the variants that agree, and of those that do not."""
    agreeing, disagreeing = dict[Variant, float](), dict[Variant, float]()
    for other in candidates:
        if other.variant != candidate.variant and other.overlaps(candidate):
            group = agreeing if other.word.text == candidate.word.text else disagreeing
            confidence = other.word.confidence / 100
            group[other.variant] = min(group.get(other.variant, 1), confidence)
    for group in (agreeing, disagreeing):
        yield math.log1p(len(group))
        yield max(group.values(), default=0)
    yield max(disagreeing.values()) - candidate.word.confidence / 100 if disagreeing else 0


def _describe_pixels(segment: LineSegment, candidates: Sequence[Candidate]) -> Floats:
    """Return (candidates, 7): each word's gaps, and the density and sharpness of its foreground."""
    strip, run = segment.line.strip, segment.run
    pixels = strip.pixels[_LINE_ROWS, run.start : run.stop]
    raw = pixels if strip.grey is None else strip.grey[_LINE_ROWS, run.start : run.stop]
    masks = [
        pixels < FOREGROUND_THRESHOLD,
        pixels < FOREGROUND_THRESHOLD // 2,
        (raw < FOREGROUND_THRESHOLD) & (pixels == WHITE),  # erased by binarization
    ]
    sums = np.zeros((run.width + 1, len(masks) + 1))
    outside = strip.mask[:, run.start : run.stop].sum(axis=0) - masks[0].sum(axis=0)
    sums[1 : len(outside) + 1] = np.cumsum([*np.sum(masks, axis=1), outside], axis=1).T
    edges = np.array([(c.word.left, c.word.right) for c in candidates]).reshape(-1, 2, 1)
    lefts, rights = edges[:, 0], edges[:, 1]
    totals = np.diff(sums[(edges[..., 0] - run.start).clip(0, len(outside))], axis=1)[:, 0]
    widths = np.array([candidate.stop - candidate.start + 1 for candidate in candidates])
    starts, stops = find_true_runs(~strip.inked).T
    gaps = np.minimum(stops - starts, _MAX_GAP_COLUMNS) / _MAX_GAP_COLUMNS
    selections = [
        (starts > lefts) & (stops < rights),
        *((starts <= edge) & (edge <= stops) for edge in (lefts, rights)),
    ]
    return np.column_stack(
        [
            totals[:, 0] / widths / BODY_ROWS,
            np.minimum(totals[:, 1:] / (totals[:, :1] + 1), 1) ** 0.5,
            *((selection * gaps).max(axis=1, initial=0) for selection in selections),
        ]
    )


def _get_script_group(run: Run) -> str:
    return "Latn" if run.script in LATIN_LABELS else run.script


def _get_lead(run: Run) -> float:
    """Return the router's log-odds for `run` against Latin; 0 if a plugin gave none."""
    return run.lead if math.isfinite(run.lead) else 0


def _compress(log_odds: float) -> float:
    return math.copysign(math.log1p(min(abs(log_odds), _MAX_LOG_ODDS)), log_odds)
