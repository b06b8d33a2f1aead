"""Ruby: half-size kana above a Japanese line, or right of a column, that repeat its reading."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ocr_plugins.imaging.strip_geometry import MIDDLE_ROW
from ocr_plugins.routing.script_classifier import StripPosteriors
from ocr_plugins.scripts import DIGITS, HAN_SCRIPTS

_MIN_SCRIPT_FRACTION = 0.5
_MAX_HEIGHT_RATIO = 0.65  # to the body height of the base line
_MIN_RELIABLE_HEIGHT_SCORE = 0.8  # below this, a detection may have the height of its neighbor
# Ruby is set without leading, unlike a smaller line of text.
_OFFSET_RANGE_BODY_HEIGHTS = (-1.15, -0.5)
_GAP_ROWS = slice(MIDDLE_ROW - 18, MIDDLE_ROW - 11)  # of a strip; one separates ruby from its base


def remove_ruby(lines: Sequence[StripPosteriors]) -> list[StripPosteriors | None]:
    """Return the upright `lines` with `None` for ruby, and with ruby erased from Japanese strips."""
    result: list[StripPosteriors | None] = list(lines)
    totals = [sum(line.get_fraction(script) for line in lines) for script in HAN_SCRIPTS]
    if HAN_SCRIPTS[int(np.argmax(totals))] != "Jpan":
        return result
    centers = np.array([line.strip.track.middle for line in lines])
    heights, lengths = np.array(
        [(line.strip.track.height, line.strip.track.length) for line in lines]
    ).T
    is_uncertain = np.array([line.strip.score < _MIN_RELIABLE_HEIGHT_SCORE for line in lines])
    may_be_kana = np.array(
        [
            line.get_fraction("Latn") + line.get_fraction(DIGITS) < _MIN_SCRIPT_FRACTION
            for line in lines
        ]
    )
    is_ruby = np.zeros(len(lines), bool)
    for index, line in enumerate(lines):
        if sum(map(line.get_fraction, HAN_SCRIPTS)) > _MIN_SCRIPT_FRACTION:
            track = line.strip.track
            along, across = track.from_page(centers.real, centers.imag)
            is_above = (across > _OFFSET_RANGE_BODY_HEIGHTS[0]) & (
                across < _OFFSET_RANGE_BODY_HEIGHTS[1]
            )
            is_small = (heights < _MAX_HEIGHT_RATIO * track.height) | (
                is_uncertain & (lengths < track.length / 2)
            )
            is_ruby |= may_be_kana & is_small & is_above & (along > 0) & (along < track.length)
            result[index] = _erase_above_characters(line)
    return [
        None if is_excluded else line for line, is_excluded in zip(result, is_ruby, strict=True)
    ]


def _erase_above_characters(line: StripPosteriors) -> StripPosteriors:
    """Erase the strip above its emptiest gap row; Japanese has no diacritics outside its squares."""
    gap_row = _GAP_ROWS.start + int(line.strip.mask[_GAP_ROWS].sum(axis=1).argmin())
    is_above = np.zeros(line.strip.pixels.shape, bool)
    is_above[:gap_row] = True
    return replace(line, strip=line.strip.without(is_above))
