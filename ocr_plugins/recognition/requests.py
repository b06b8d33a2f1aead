"""Recognition requests: one script run, one pack and one Tesseract call each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ocr_plugins.execution.timeouts import check_timeout
from ocr_plugins.imaging.arrays import Ints, Pixels
from ocr_plugins.imaging.rectification import rotate_vertical_characters
from ocr_plugins.intermediates import LineSegment
from ocr_plugins.recognition.line_normalization import LineNormalization, normalize_line
from ocr_plugins.recognition.punctuation import (
    correct_dandas,
    correct_punctuation,
    recognize_placeholder,
)
from ocr_plugins.recognition.word_boundaries import (
    join_digit_groups,
    remove_false_spaces,
    snap_to_gaps,
)
from ocr_plugins.scripts import get_script
from ocr_plugins.tesseract.character_filter import CharacterFilter
from ocr_plugins.tesseract.engines import RawWord, recognize_line
from ocr_plugins.tesseract.packs import is_bundled

_SUBSCRIPT_SCRIPTS = ("Knda", "Telu")
_DANDA_SCRIPTS = ("Deva", "Beng", "Guru", "Orya")


class RecognitionRequest(NamedTuple):
    """Everything that determines Tesseract's input. It is also the key of the result cache."""

    segment: LineSegment
    pack_path: Path
    normalization: LineNormalization


def run_requests(
    requests: Sequence[RecognitionRequest], variables: Mapping[str, str]
) -> Iterator[list[RawWord]]:
    """Yield the words of each of `requests` under Tesseract's `variables`, in strip columns.

    Each step runs for all requests before the next, which keeps its code in the CPU cache.
    """
    normalized, results = list(map(_normalize_request, requests)), []
    for request, (pixels, _) in zip(requests, normalized, strict=True):
        check_timeout()
        results.append(recognize_line(pixels, request.pack_path, variables))
    for words, (_, columns) in zip(results, normalized, strict=True):
        last_column = len(columns) - 1
        yield [
            word._replace(
                left=int(columns[min(word.left, last_column)]),
                right=int(columns[min(max(word.right - 1, 0), last_column)]) + 1,
            )
            for word in words
        ]


def _normalize_request(request: RecognitionRequest) -> tuple[Pixels, Ints]:
    (line, run), strip = request.segment, request.segment.line.strip
    if line.vertical and not request.pack_path.stem.endswith("_vert"):
        strip = replace(strip, pixels=rotate_vertical_characters(strip.pixels), grey=None)
    return normalize_line(strip, run, request.normalization)


def correct_words(
    words: list[RawWord], request: RecognitionRequest, allowed: CharacterFilter | None = None
) -> tuple[RawWord, ...]:
    """Correct the boundaries and punctuation of `words` from the pixels of `request`'s strip.

    Corrections that need a character outside `allowed` are skipped.
    """
    (line, run), strip = request.segment, request.segment.line.strip
    words = join_digit_groups(snap_to_gaps(words, strip, run), strip)
    if run.script in _SUBSCRIPT_SCRIPTS:
        words = remove_false_spaces(words, strip)
    if not allowed and run.script in _DANDA_SCRIPTS:
        words = list(correct_dandas(words, strip))
    if not allowed and not line.vertical:
        words = recognize_placeholder(words, strip.mask, run.start, run.stop) or words
    stock_pack = None if is_bundled(request.pack_path) else request.pack_path.stem
    corrected = correct_punctuation(
        words, strip.mask, stock_pack, get_script(run.script).right_to_left
    )
    if not allowed:
        return tuple(corrected)
    return tuple(
        word._replace(text=allowed.select_text(word.text, original.text))
        for word, original in zip(corrected, words, strict=True)
    )
