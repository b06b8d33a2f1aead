"""Detecting vertical Chinese and Japanese: top to bottom, with upright characters."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ocr_plugins.execution.inference import Network
from ocr_plugins.imaging.rectification import rotate_vertical_characters
from ocr_plugins.imaging.strip_geometry import BODY_ROWS
from ocr_plugins.routing.script_classifier import StripPosteriors, classify_strip
from ocr_plugins.scripts import DIGITS, HAN_SCRIPTS, SCRIPTS
from ocr_plugins.stages import Strip

_MAX_TILT_RADIANS = math.radians(20)
_MIN_FOREGROUND_COLUMNS = 1.5 * BODY_ROWS  # two characters
_MIN_HAN_FRACTION = 0.6
# A margin is the Han fraction as vertical text, minus the best fraction as rotated text.
_MIN_VOTING_COLUMNS = 30 * BODY_ROWS  # less text has a proportionally smaller vote
_PAGE_VOTE_WEIGHT = 3
_MIN_PAGE_MARGIN = 0.1  # from which a line needs no evidence of its own


def detect_vertical_text(
    lines: Sequence[StripPosteriors], network: Network
) -> list[StripPosteriors]:
    """Return `lines`, with those replaced that `network` prefers to read as vertical text.

    The lines of a page rotated by 90 degrees have the same angle, but score higher as they are.
    All lines of that angle vote, since one blurred or short column is ambiguous.
    """
    candidates = {
        line: _classify_as_vertical(line.strip, network)
        for line in lines
        if abs(math.cos(line.strip.track.angle)) <= math.sin(_MAX_TILT_RADIANS)
    }
    if not any(_get_han_fraction(line) >= _MIN_HAN_FRACTION for line in candidates.values()):
        return list(lines)
    margins = {
        line: _get_han_fraction(vertical) - _measure_rotated_fraction(line, network)
        for line, vertical in candidates.items()
    }
    lengths = [line.strip.inked.sum() for line in margins]
    page_margin = np.dot(list(margins.values()), lengths) / max(sum(lengths), _MIN_VOTING_COLUMNS)

    def is_vertical(line: StripPosteriors) -> bool:
        is_evident = (
            line.strip.inked.sum() >= _MIN_FOREGROUND_COLUMNS
            and _get_han_fraction(candidates[line]) >= _MIN_HAN_FRACTION
        )
        has_support = is_evident or page_margin > _MIN_PAGE_MARGIN
        return bool(has_support and margins[line] + _PAGE_VOTE_WEIGHT * page_margin > 0)

    return [
        candidates[line] if line in candidates and is_vertical(line) else line for line in lines
    ]


def _classify_as_vertical(strip: Strip, network: Network) -> StripPosteriors:
    downward = strip if math.sin(strip.track.angle) > 0 else strip.turned()
    upright = replace(downward, pixels=rotate_vertical_characters(downward.pixels))
    return replace(classify_strip(upright, network), strip=downward, vertical=True)


def _measure_rotated_fraction(line: StripPosteriors, network: Network) -> float:
    """Return the largest fraction of `line` in one script, as horizontal text in either direction."""
    return max(
        max(_get_han_fraction(posteriors), *map(posteriors.get_fraction, SCRIPTS))
        + posteriors.get_fraction(DIGITS)
        for posteriors in (line, classify_strip(line.strip.turned(), network))
    )


def _get_han_fraction(line: StripPosteriors) -> float:
    return sum(line.get_fraction(script) for script in HAN_SCRIPTS)
