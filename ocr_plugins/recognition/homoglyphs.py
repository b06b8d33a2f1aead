"""Correcting the script of short words whose letters Latin shares with Cyrillic or Greek."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from ocr_plugins.imaging.arrays import Mask, find_true_runs
from ocr_plugins.intermediates import Hypothesis, LineSegment
from ocr_plugins.recognition.recognizer import LOW_CONFIDENCE, SegmentRecognizer
from ocr_plugins.stages import Run
from ocr_plugins.tesseract.engines import RawWord

# The Latin letters that have a homoglyph in each script.
_HOMOGLYPHS = {"Cyrl": {*"ABCEHIJKMOPSTXYaceopxy"}, "Grek": {*"ABEHIKMNOPTXYZov"}}
_ROMAN_NUMERAL = re.compile("(?=..)X{0,3}(IX|IV|V?I{0,3})")
_ROUND_DIGITS = re.compile("(?!000)[069]{3}")  # a misreading of ООО, if the glyphs are circles
_MIN_CIRCLE_ASPECT_RATIO = 0.8
_MIN_SYMMETRIC_FRACTION = 0.8  # of the foreground, under a vertical flip
_CAPITALS = re.compile(r"\W*([A-Z]+)\W*")
_MAX_WORD_LENGTH = 6  # with punctuation; the router classifies longer words correctly
_MIN_LATIN_CONFIDENCE_MARGIN = 3
_MIN_NUMERAL_CONFIDENCE = 50  # no margin applies, since any three strokes are a confident Ш


def resolve_homoglyphs(
    hypotheses: Sequence[Hypothesis], recognizer: SegmentRecognizer
) -> Iterator[Hypothesis]:
    """Yield `hypotheses`, split around words such as XIV and PDF and merged over such as роса."""
    for _, line in groupby(hypotheses, key=lambda hypothesis: hypothesis.segment.line):
        for hypothesis in _merge_false_latin(list(line), recognizer):
            yield from _split_latin_words(_correct_false_zeros(hypothesis), recognizer)


def is_false_number(text: str, first_text: str) -> bool:
    """Return whether `text` has digits where `first_text` has the Cyrillic letters ООО."""
    return "ООО" in first_text and any(map(str.isdigit, text))


def _merge_false_latin(
    line: list[Hypothesis], recognizer: SegmentRecognizer
) -> Iterator[Hypothesis]:
    """Merge the lowercase words of homoglyphs in `line` into the runs of its main script."""
    main = max(line, key=lambda hypothesis: hypothesis.segment.run.width)
    homoglyphs = _HOMOGLYPHS.get(main.segment.run.script)

    def has_main_script(hypothesis: Hypothesis) -> bool:
        letters = {*filter(str.isalpha, hypothesis.text)}
        is_false = bool(homoglyphs and letters <= homoglyphs and any(map(str.islower, letters)))
        return is_false or hypothesis.segment.run.script == main.segment.run.script

    for is_main, (first, *rest) in groupby(line, key=has_main_script):
        if homoglyphs and is_main and rest:
            start, stop = first.segment.run.start, rest[-1].segment.run.stop
            run = replace(main.segment.run, start=start, stop=stop)
            yield recognizer.recognize(LineSegment(main.segment.line, run), main.pack)
        else:
            yield from (first, *rest)


def _correct_false_zeros(hypothesis: Hypothesis) -> Hypothesis:
    """Correct a low-confidence "900" or "660" to ООО where the pixels show no 6 or 9."""
    if hypothesis.segment.run.script != "Cyrl":
        return hypothesis
    words = list(hypothesis.words)
    for index, word in enumerate(words):
        follows_digit = index and words[index - 1].text[-1].isdigit()
        if _ROUND_DIGITS.fullmatch(word.text) and not follows_digit:
            mask = hypothesis.segment.line.strip.mask[:, word.left : word.right]
            if word.confidence < LOW_CONFIDENCE and _are_circles(mask):
                words[index] = word._replace(text="ООО")
    return replace(hypothesis, words=tuple(words))


def _are_circles(mask: Mask) -> bool:
    """Return whether each glyph of the bool `mask` is wider than a digit and vertically symmetric."""
    for start, stop in find_true_runs(mask.any(axis=0)):
        glyph = mask[mask[:, start:stop].any(axis=1), start:stop]
        is_narrow = stop - start < _MIN_CIRCLE_ASPECT_RATIO * len(glyph)
        if is_narrow or glyph[::-1][glyph].mean() < _MIN_SYMMETRIC_FRACTION:
            return False
    return True


def _split_latin_words(
    hypothesis: Hypothesis, recognizer: SegmentRecognizer
) -> Iterator[Hypothesis]:
    """Yield the parts of `hypothesis`, with a Latin one for each Roman numeral or acronym."""
    (line, run), homoglyphs = hypothesis.segment, _HOMOGLYPHS.get(hypothesis.segment.run.script)
    if not (homoglyphs and (pack := recognizer.latin_pack) and hypothesis.words):
        yield hypothesis
        return

    def recognize_as_latin(word: RawWord) -> Hypothesis | None:
        if len(word.text) > _MAX_WORD_LENGTH or not word.text.isupper():
            return None
        segment = LineSegment(line, Run(word.left, word.right, "Latn", (pack,)))
        latin = recognizer.recognize(segment, pack)
        text = latin.text.replace(" ", "")  # `eng` may output spaces between wide capitals
        if not (capitals := _CAPITALS.fullmatch(text)):
            return None
        latin = replace(latin, words=(word._replace(text=text, confidence=latin.confidence),))
        if _ROMAN_NUMERAL.fullmatch(capitals[1]):
            return latin if latin.confidence > _MIN_NUMERAL_CONFIDENCE else None
        is_better = latin.confidence > word.confidence + _MIN_LATIN_CONFIDENCE_MARGIN
        return latin if is_better and not homoglyphs.issuperset(capitals[1]) else None

    for latin, group in groupby(hypothesis.words, key=recognize_as_latin):
        words = tuple(group)
        segment = LineSegment(line, replace(run, start=words[0].left, stop=words[-1].right))
        yield latin or replace(hypothesis, segment=segment, words=words)
