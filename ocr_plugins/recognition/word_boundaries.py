"""The exact column bounds of words. The LSTM locates a space roughly, and the nearest gap exactly."""

import re
from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import find_true_runs
from ocr_plugins.imaging.strip_geometry import BODY_ROWS
from ocr_plugins.imaging.word_spacing import (
    CERTAIN_SPACE_COLUMNS,
    MAX_FALSE_SPACE_RATIO,
    compute_median_space,
)
from ocr_plugins.scripts import get_script
from ocr_plugins.stages import Run, Strip
from ocr_plugins.tesseract.engines import RawWord, merge_words

_MAX_SPACE_ERROR_COLUMNS = BODY_ROWS // 2  # of the LSTM's position for a space
_SPLIT_NUMBER = re.compile(r"\W*\d{1,3}(,\d{3})*, \d{3}(,\d{3})*\.\d+\W*")
_MAX_SEPARATOR_DISTANCE_RATIO = 1.15  # about 1 without a space, and 1.3 to 1.5 with one


def snap_to_gaps(words: Sequence[RawWord], strip: Strip, run: Run) -> list[RawWord]:
    """Return `words` with bounds that partition the columns of `run` at the gaps of `strip`."""
    if len(words) <= 1:
        return [word._replace(left=run.start, right=run.stop) for word in words]
    step = -1 if get_script(run.script).right_to_left else 1
    blank = (~strip.inked).view(np.uint8)[None]
    foreground_distance = cv2.distanceTransform(blank, cv2.DIST_L1, cv2.DIST_MASK_3).ravel()
    cuts = [run.start]
    for before, after in pairwise(words[::step]):
        low, high = before.right, after.left
        # Tesseract's boxes overlap; the wider one, at times the whole line, is wrong
        if low > high:
            low = high = high if before.right - before.left > after.right - after.left else low
        # every word has some foreground
        first_foreground = cuts[-1] + int(strip.inked[cuts[-1] :].argmax())
        low = min(max(low - _MAX_SPACE_ERROR_COLUMNS, first_foreground + 1), run.stop - 1)
        near = foreground_distance[low : min(max(high, low) + _MAX_SPACE_ERROR_COLUMNS, run.stop)]
        cuts.append(low + int(near.argmax() if near.any() else len(near) // 2))
    spans = [(start, max(stop, start + 1)) for start, stop in pairwise([*cuts, run.stop])]
    located = zip(words[::step], spans, strict=False)
    return [word._replace(left=start, right=stop) for word, (start, stop) in located][::step]


def remove_false_spaces(words: Sequence[RawWord], strip: Strip) -> list[RawWord]:
    """Merge the `words` that a pack split above a protruding subscript, as in Kannada."""
    gaps = find_true_runs(~strip.inked).tolist()
    spaces = [_measure_gap_before(word, gaps) for word in words[1:]]
    min_space = min(CERTAIN_SPACE_COLUMNS, MAX_FALSE_SPACE_RATIO * compute_median_space(spaces))
    merged = list(words[:1])
    for word, space in zip(words[1:], spaces, strict=True):
        merged.append(merge_words(merged.pop(), word) if space < min_space else word)
    return merged


def join_digit_groups(words: Sequence[RawWord], strip: Strip) -> list[RawWord]:
    """Join `words` that were split at a thousands separator, as happens in monospaced fonts.

    In `strip`, the digits around such a comma are as far apart as those around the decimal point.
    """
    result = list(words[:1])
    for word in words[1:]:
        previous = result[-1]
        if _SPLIT_NUMBER.fullmatch(f"{previous.text} {word.text}"):
            before, after = (
                find_true_runs(strip.inked[part.left : part.right]) + part.left
                for part in (previous, word)
            )
            if (len(before), len(after)) == (len(previous.text), len(word.text)):
                point_index = word.text.index(".")
                comma_distance = after[0].mean() - before[-2].mean()
                point_distance = after[point_index + 1].mean() - after[point_index - 1].mean()
                if comma_distance < _MAX_SEPARATOR_DISTANCE_RATIO * point_distance:
                    word = merge_words(result.pop(), word)
        result.append(word)
    return result


def measure_spaces(words: Sequence[RawWord], strip: Strip) -> list[int]:
    """Return the width in columns of each nonzero gap of `strip` between two of `words`."""
    gaps = find_true_runs(~strip.inked).tolist()
    return [width for word in words[1:] if (width := _measure_gap_before(word, gaps))]


def _measure_gap_before(word: RawWord, gaps: Sequence[Sequence[int]]) -> int:
    """Return the width of the one of `gaps` in which `word` starts; 0 if it starts on foreground."""
    return next((stop - start for start, stop in gaps if start <= word.left < stop), 0)
