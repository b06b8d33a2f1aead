"""Choosing among several packs of a script, for the page and for each paragraph."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ocr_plugins.errors import DamagedPackError
from ocr_plugins.imaging.strip_geometry import BODY_ROWS
from ocr_plugins.intermediates import Hypothesis, LineSegment
from ocr_plugins.recognition.language_model import compute_language_scores, select_candidate_packs
from ocr_plugins.recognition.paragraphs import group_adjacent_lines
from ocr_plugins.recognition.recognizer import SegmentRecognizer, list_segments
from ocr_plugins.scripts import LOW_PRIOR_PACKS
from ocr_plugins.stages import RoutedLine
from ocr_plugins.tesseract.engines import compute_mean_confidence

PackAssignment = dict[LineSegment, str | None]
_SAMPLE_COLUMNS = 100 * BODY_ROWS  # enough text to identify its language
_MIN_PARAGRAPH_COLUMNS = 45 * BODY_ROWS  # for a paragraph to get a language of its own
# Below this, a pack outputs its own language regardless of the image.
_HALLUCINATION_CONFIDENCE = 50
_POOLED_SAMPLE_COUNT = 2  # the most confident ones; several garbled samples would outvote them
_LOG_LIKELIHOOD_PER_CONFIDENCE_POINT = 3
_CURRENT_PACK_BONUS = 15  # log-likelihood
_LOW_PRIOR_PENALTY = 30  # log-likelihood


def choose_page_packs(
    segments: Sequence[LineSegment], recognizer: SegmentRecognizer
) -> PackAssignment:
    """Return the pack for each of `segments`, chosen on a sample of each script's text."""
    assignment: PackAssignment = {
        segment: next(iter(segment.run.packs), None) for segment in segments
    }
    for packs, group in _group_by_packs(segments).items():
        sample = _recognize_segments(_select_sample(group), packs[0], recognizer)
        candidates = select_candidate_packs(
            _join_text(sample), _compute_confidence(sample), packs, is_first_pass=True
        )
        assignment |= dict.fromkeys(
            group, _choose_best_pack(group, packs[0], candidates, recognizer)
        )
    return assignment


def choose_packs(lines: Sequence[RoutedLine], recognizer: SegmentRecognizer) -> PackAssignment:
    """Return the pack for each segment of `lines`: the page's, unless its paragraph differs."""
    assignment = choose_page_packs(list_segments(lines), recognizer)
    # all at once, since most paragraphs are too short to parallelize
    recognizer.recognize_all(list(assignment.items()))
    for paragraph in group_adjacent_lines(lines):
        for packs, group in _group_by_packs(list_segments(paragraph)).items():
            if (pack := assignment[group[0]]) and sum(
                segment.run.width for segment in group
            ) > _MIN_PARAGRAPH_COLUMNS:
                hypotheses = _recognize_segments(group, pack, recognizer)
                candidates = select_candidate_packs(
                    _join_text(hypotheses),
                    _compute_confidence(hypotheses),
                    packs,
                    is_first_pass=False,
                )
                assignment |= dict.fromkeys(
                    group, _choose_best_pack(group, pack, candidates, recognizer)
                )
    return assignment


def _choose_best_pack(
    segments: list[LineSegment],
    current: str,
    candidates: Sequence[str],
    recognizer: SegmentRecognizer,
) -> str:
    """Recognize a sample with each pack, and score the pooled text, since each favors its language."""
    hypotheses = {}
    for pack in dict.fromkeys([current, *candidates]):
        try:
            hypotheses[pack] = _recognize_segments(_select_sample(segments), pack, recognizer)
        except DamagedPackError:
            if pack == candidates[0]:  # only the most probable candidate is required
                raise
    min_confidence = min(_compute_confidence(hypotheses[current]), _HALLUCINATION_CONFIDENCE)
    hypotheses = {
        pack: sample
        for pack, sample in hypotheses.items()
        if _compute_confidence(sample) >= min_confidence
    }
    if len(hypotheses) == 1:
        return current
    samples = sorted(hypotheses.values(), key=_compute_confidence)[-_POOLED_SAMPLE_COUNT:]
    scores = compute_language_scores(" ".join(map(_join_text, samples)), list(hypotheses))
    scores[current] += _CURRENT_PACK_BONUS
    for pack, sample in hypotheses.items():
        scores[pack] -= _LOW_PRIOR_PENALTY * (pack in LOW_PRIOR_PACKS)
        # Packs differ in calibration, so identical text gets identical confidence.
        agrees = _join_text(sample) == _join_text(hypotheses[current])
        scores[pack] += _LOG_LIKELIHOOD_PER_CONFIDENCE_POINT * _compute_confidence(
            hypotheses[current] if agrees else sample
        )
    return max(scores, key=scores.__getitem__)


def _group_by_packs(segments: Sequence[LineSegment]) -> dict[tuple[str, ...], list[LineSegment]]:
    """Group the `segments` that have several packs by those packs."""
    groups = defaultdict(list)
    for segment in segments:
        if len(segment.run.packs) > 1:
            groups[segment.run.packs].append(segment)
    return groups


def _select_sample(segments: list[LineSegment]) -> list[LineSegment]:
    widest = sorted(segments, key=lambda segment: -segment.run.width)
    last_index = np.searchsorted(
        np.cumsum([segment.run.width for segment in widest]), _SAMPLE_COLUMNS
    )
    return widest[: int(last_index) + 1]


def _recognize_segments(
    segments: Sequence[LineSegment], pack: str, recognizer: SegmentRecognizer
) -> list[Hypothesis]:
    return recognizer.recognize_all([(segment, pack) for segment in segments])


def _join_text(hypotheses: Sequence[Hypothesis]) -> str:
    return " ".join(hypothesis.text for hypothesis in hypotheses if hypothesis.words)


def _compute_confidence(hypotheses: Sequence[Hypothesis]) -> float:
    return compute_mean_confidence([word for hypothesis in hypotheses for word in hypothesis.words])
