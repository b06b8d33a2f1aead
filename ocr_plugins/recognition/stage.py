"""Recognizing the runs of one page: a first pass, rescoring, and the character lists."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ocr_plugins.execution.threads import parallel_map
from ocr_plugins.intermediates import Hypothesis
from ocr_plugins.options import Options
from ocr_plugins.recognition.homoglyphs import resolve_homoglyphs
from ocr_plugins.recognition.languages import choose_packs
from ocr_plugins.recognition.recognizer import SegmentRecognizer, list_segments
from ocr_plugins.recognition.rescoring import Rescorer, ScoredSegment
from ocr_plugins.recognition.unicode_normalization import normalize_word
from ocr_plugins.stages import RoutedLine
from ocr_plugins.tesseract.character_filter import CharacterFilter

log = logging.getLogger(__name__)
_MIN_ONLY_LINE_SCORE = 0.95


def recognize_lines(
    lines: Sequence[RoutedLine], document_score: float, options: Options
) -> dict[RoutedLine, list[Hypothesis]]:
    """Return the accepted hypotheses of each of a page's `lines`, left to right.

    `document_score` is `Routing.document`, and `options` selects the packs and variables. A word's
    confidence is the probability that it is right, in percent.
    """
    segments = list_segments(lines)
    recognizer = SegmentRecognizer(options, segments)
    packs = choose_packs(lines, recognizer)
    first_pass = list(resolve_homoglyphs(recognizer.recognize_all(list(packs.items())), recognizer))
    rescorer = Rescorer(first_pass, segments, document_score, recognizer)

    def rescore(first: Hypothesis) -> ScoredSegment:
        # The script of a Latin word that `resolve_homoglyphs` split off is final.
        return rescorer.rescore(first, first.segment in packs or first.segment.run.script != "Latn")

    scored = parallel_map(rescore, first_pass, options.jobs)
    candidates = [hypothesis for segment in scored for hypothesis in segment.hypotheses]
    hypotheses = [hypothesis for segment in scored for hypothesis in segment.accepted]
    if not any(segment.has_text for segment in scored):
        # A poor result for the only text is better than none. Punctuation alone is a pattern.
        hypotheses = [item for item in candidates if item.segment.line.score > _MIN_ONLY_LINE_SCORE]
    log.debug(
        "packs %s; %d of %d segments accepted",
        sorted({pack for pack in packs.values() if pack}),
        len(hypotheses),
        len(candidates),
    )
    if recognizer.has_character_lists:
        constrained = recognizer.apply_character_lists(hypotheses, candidates)
        hypotheses = list(_score_constrained(constrained, candidates, rescorer.rescore))
    allowed = CharacterFilter(options.variables)
    by_line: dict[RoutedLine, list[Hypothesis]] = {line: [] for line in lines}
    for hypothesis in hypotheses:
        by_line[hypothesis.segment.line].append(_normalize_hypothesis(hypothesis, allowed))
    return by_line


def _score_constrained(
    constrained: Sequence[Hypothesis],
    unconstrained: Sequence[Hypothesis],
    rescore: Callable[[Hypothesis, bool], ScoredSegment],
) -> Iterator[Hypothesis]:
    """Yield `constrained` with probabilities; a word that is also in `unconstrained` keeps that one."""
    known = {(h.segment.line, w.text): w.confidence for h in unconstrained for w in h.words}
    for hypothesis in (item for first in constrained for item in rescore(first, False).hypotheses):
        line = hypothesis.segment.line
        words = (
            word._replace(confidence=known.get((line, word.text), word.confidence))
            for word in hypothesis.words
        )
        yield replace(hypothesis, words=tuple(words))


def _normalize_hypothesis(hypothesis: Hypothesis, allowed: CharacterFilter) -> Hypothesis:
    """Normalize each word of `hypothesis`, unless that needs a character outside `allowed`."""
    words = tuple(
        word._replace(text=allowed.select_text(normalize_word(word.text), word.text))
        for word in hypothesis.words
    )
    return replace(hypothesis, words=words)
