"""Correcting punctuation that the packs misread, from the connected components of the strip.

A `mask` is the strip's bool foreground, and word bounds are its columns.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Ints, Mask, find_true_runs
from ocr_plugins.imaging.strip_geometry import BODY_ROWS, MIDDLE_ROW
from ocr_plugins.imaging.word_spacing import MIN_DANDA_SPACE_RATIO, compute_median_space
from ocr_plugins.recognition.word_boundaries import measure_spaces
from ocr_plugins.scripts import SCRIPTS
from ocr_plugins.stages import Strip
from ocr_plugins.tesseract.engines import RawWord

# From the end of a word; an italic letter may overhang its period.
_PERIOD_SEARCH_COLUMNS = 0.5 * BODY_ROWS
_MIN_PERIOD_TOP_ROW = MIDDLE_ROW - 2
_OVERHANGING_LETTERS = "fFPTVWY"
_DOT_SIZE_RANGE_PIXELS = (3, 7)
_MIN_COMMA_HEIGHT_RATIO = 1.35  # to its width
_MAX_ARABIC_COMMA_ASPECT_RATIO = 0.8  # a hamza and » are wider
_MIN_DASH_ASPECT_RATIO = 1.7
_MAX_DASH_ROWS = 0.4 * BODY_ROWS
_MIN_DASH_FILL_FRACTION = 0.65
_DASH_CONFIDENCE = 90
_MAX_SIGN_GAP_DIGIT_WIDTHS = 0.6  # a wider gap is a space
_AMOUNT = re.compile(r"[\d.,]*\d[.,]\d\d")
_DASHES = ("-", "–", "—")
_ELLIPSIS = "..."
# A capital with its lowercase shape, alone or before letters without ascenders.
_CAPITAL_BY_SIZE = re.compile(r"([COSVWXZ][aceimnorsuvwxz]*)\W*")
_MIN_LETTER_ROWS = 0.45 * BODY_ROWS
_MIN_MINUS_ELEVATION_ROWS = 0.17 * BODY_ROWS
_TALL_LETTER_PERCENTILE = 75
_MAX_LOWERCASE_HEIGHT_FRACTION = 0.86  # of the tall letters' height
_MAX_DOT_OFFSET_BODY_HEIGHTS = 0.7  # from the middle row
_DANDA = "।"
_DANDA_HOMOGLYPHS = ("|", "॥")
# A danda runs from the headline to the baseline; a bar exceeds both.
_MAX_DANDA_ROWS = 1.15 * BODY_ROWS


def correct_punctuation(
    words: Sequence[RawWord], mask: Mask, stock_pack: str | None, right_to_left: bool
) -> list[RawWord]:
    """Correct the `words` of one run. `stock_pack` names the pack, unless it is a bundled one."""
    if not words:
        return []
    if stock_pack in SCRIPTS["Arab"].packs:
        return [_restore_arabic_comma(word, mask) for word in words]
    if right_to_left:
        return list(words)
    words = [*words[:-1], _remove_false_period(words[-1], mask)]
    words[-1] = _restore_trailing_minus(words[-1], mask)
    words = [_correct_minus(word, mask) for word in words]
    return [_correct_case(_restore_kerned_period(word, mask), mask) for word in words]


def recognize_placeholder(
    words: Sequence[RawWord], mask: Mask, start: int, stop: int
) -> list[RawWord]:
    """Return a dash or an ellipsis if that is all of columns `start` to `stop`, or else no word.

    Tables use these for "none", and the packs misread them without surrounding letters.
    """
    foreground = mask[:, start:stop]
    rows = np.flatnonzero(foreground.any(axis=1))
    if (
        not 0 < len(rows) < _MAX_DASH_ROWS
        or abs(rows.mean() - MIDDLE_ROW) > BODY_ROWS * _MAX_DOT_OFFSET_BODY_HEIGHTS
    ):
        return []
    _, _, widths, heights, areas = _find_components(foreground).T
    is_solid = (areas > _MIN_DASH_FILL_FRACTION * widths * heights).all()
    are_dots = (widths < _MIN_DASH_ASPECT_RATIO * heights) & (heights < _DOT_SIZE_RANGE_PIXELS[1])
    if len(widths) == len(_ELLIPSIS) and is_solid and are_dots.all():
        return [RawWord(_ELLIPSIS, start, stop, _DASH_CONFIDENCE)]
    is_bar = len(widths) == 1 and is_solid and widths[0] > _MIN_DASH_ASPECT_RATIO * heights[0]
    is_read = len(words) == 1 and words[0].text in _DASHES
    if is_bar and not is_read and abs(rows.mean() - MIDDLE_ROW) <= _MAX_DASH_ROWS:
        return [RawWord(_DASHES[0], start, stop, _DASH_CONFIDENCE)]
    return []


def correct_dandas(words: Sequence[RawWord], strip: Strip) -> Iterator[RawWord]:
    """Yield `words` with a bar corrected to a danda, and a spaced danda split from its word."""
    space = compute_median_space(measure_spaces(words, strip), default=np.inf)
    for word in words:
        if word.text in _DANDA_HOMOGLYPHS:
            heights = _find_components(strip.mask[:, word.left : word.right])[:, cv2.CC_STAT_HEIGHT]
            if len(heights) == 1 and heights[0] < _MAX_DANDA_ROWS:
                word = word._replace(text=_DANDA)
        elif word.text[1:].endswith(_DANDA):
            runs = (find_true_runs(strip.inked[word.left : word.right]) + word.left).tolist()
            for (_, start), (stop, _) in pairwise(runs[-2:]):
                if stop - start > MIN_DANDA_SPACE_RATIO * space:
                    yield word._replace(text=word.text[:-1], right=(start + stop) // 2)
                    word = word._replace(text=_DANDA, left=(start + stop) // 2)
        yield word


def _remove_false_period(word: RawWord, mask: Mask) -> RawWord:
    """Remove a final period or comma of `word` where `mask` has only a letter."""
    if len(word.text) == 1 or word.text[-1] not in ".,":
        return word
    foreground = mask[:, word.left : word.right]
    left, top, width, _, _ = _find_components(foreground).T
    end = (left + width).max(initial=0)
    is_separate = (
        (top >= _MIN_PERIOD_TOP_ROW) & (left + width > end - _PERIOD_SEARCH_COLUMNS)
    ).any()
    touches = not foreground[:MIDDLE_ROW, max(end - 2, 0) : end].any()
    return word if is_separate or touches else word._replace(text=word.text[:-1])


def _restore_kerned_period(word: RawWord, mask: Mask) -> RawWord:
    """Append a period or comma that the pack missed under the overhang of `word`'s last letter."""
    if word.text[-1] not in _OVERHANGING_LETTERS:
        return word
    foreground = mask[:, word.left : word.right]
    end = np.flatnonzero(foreground.any(axis=0)).max(initial=0)
    for left, top, width, height, _ in _find_components(foreground).tolist():
        is_on_baseline = (
            top > MIDDLE_ROW
            and _DOT_SIZE_RANGE_PIXELS[0] <= min(width, height) <= _DOT_SIZE_RANGE_PIXELS[1]
        )
        is_last = not foreground[MIDDLE_ROW:, left + width :].any()
        if is_on_baseline and is_last and left + width <= end + _DOT_SIZE_RANGE_PIXELS[0]:
            return word._replace(
                text=word.text + ("," if height > _MIN_COMMA_HEIGHT_RATIO * width else ".")
            )
    return word


def _correct_minus(word: RawWord, mask: Mask) -> RawWord:
    """Replace a leading decimal point of `word` by a minus if it is well above the baseline."""
    if word.text[0] != "." or not word.text[1:2].isdigit():
        return word
    components = _find_components(mask[:, word.left : word.right])
    bottoms = [top + height for _, top, _, height, _ in components]
    is_raised = (
        len(bottoms) > 1
        and bottoms[1] - bottoms[0] > _MIN_MINUS_ELEVATION_ROWS
        and components[0][2] > components[0][3]
    )
    return word._replace(text="-" + word.text[1:]) if is_raised else word


def _restore_trailing_minus(word: RawWord, mask: Mask) -> RawWord:
    """Append "-" to an amount `word` whose last component in the boolean `mask` is a minus sign."""
    if not _AMOUNT.fullmatch(word.text):
        return word
    components = _find_components(mask[:, word.left : word.right]).tolist()
    if len(components) < 2:
        return word
    (digit_left, digit_top, digit_width, digit_height, _), sign = components[-2:]
    left, top, width, height, area = sign
    is_minus = (
        _MIN_DASH_ASPECT_RATIO * height < width < digit_height
        and area > _MIN_DASH_FILL_FRACTION * width * height
        and 0 <= left - digit_left - digit_width < _MAX_SIGN_GAP_DIGIT_WIDTHS * digit_width
        and digit_height / 3 < top + height / 2 - digit_top < digit_height * 3 / 4
    )
    return word._replace(text=word.text + "-") if is_minus else word


def _correct_case(word: RawWord, mask: Mask) -> RawWord:
    """Lowercase `word` if its initial, which differs from its capital only in height, is short."""
    if not (letters := _CAPITAL_BY_SIZE.fullmatch(word.text)):
        return word
    _, tops, _, heights, _ = _find_components(mask[:, word.left : word.right]).T
    tops, heights = (values[heights > _MIN_LETTER_ROWS] for values in (tops, heights))
    if len(tops) != len(letters[1]):
        return word
    if len(tops) > 1:
        is_small = tops[0] >= tops[1:].max()
    else:
        others = _find_components(mask)[:, cv2.CC_STAT_HEIGHT]
        is_small = heights[0] < _MAX_LOWERCASE_HEIGHT_FRACTION * np.percentile(
            others[others > _MIN_LETTER_ROWS], _TALL_LETTER_PERCENTILE
        )
    return word._replace(text=word.text.lower()) if is_small else word


def _restore_arabic_comma(word: RawWord, mask: Mask) -> RawWord:
    """Restore the Arabic comma, for which the stock packs output a hamza, a guillemet or a comma."""
    if word.text[-1] not in "ء»," or not len(
        components := _find_components(mask[:, word.left : word.right])
    ):
        return word
    (left, _, width, height, _), *others = components
    is_doubled = any(
        other[0] < left + 1.5 * width and abs(other[3] - height) <= 1 for other in others
    )
    return (
        word._replace(text=word.text[:-1] + "،")
        if width < _MAX_ARABIC_COMMA_ASPECT_RATIO * height and not is_doubled
        else word
    )


def _find_components(mask: Mask) -> Ints:
    """Return (count, 5): left, top, width, height and area of each component, left to right."""
    stats = np.asarray(cv2.connectedComponentsWithStats(mask.astype(np.uint8))[2][1:])
    return stats[np.argsort(stats[:, 0], kind="stable")]
