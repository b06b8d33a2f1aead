"""Deciding which lines are upside down. Scores are in steps of the script classifier."""

import logging
from collections.abc import Sequence

import numpy as np

from ocr_plugins.execution.inference import Network
from ocr_plugins.execution.threads import parallel_map
from ocr_plugins.options import Options
from ocr_plugins.routing.script_classifier import StripPosteriors, classify_strip
from ocr_plugins.scripts import NOT_TEXT, PUNCTUATION, UPSIDE_DOWN

log = logging.getLogger(__name__)

_UPRIGHT_PRIOR_STEPS = 8.0  # for a horizontal line
# A shorter cropped line is never rotated, whatever its 6s and 9s suggest.
_MIN_ROTATED_CROP_STEPS = 16
_MAX_PAGE_VOTE_STEPS = 20.0  # the maximum weight of all other lines


def correct_orientation(
    lines: Sequence[StripPosteriors], network: Network, options: Options
) -> list[StripPosteriors]:
    """Return `lines` with the upside-down ones rotated by 180 degrees and classified again."""
    angles = np.array([line.strip.track.angle for line in lines])
    directions = np.exp(1j * angles)
    votes = np.array([_compute_upright_vote(line) for line in lines])
    # Parallel lines nearly always have the same orientation.
    page_votes = votes @ directions - votes * directions
    page_votes /= np.maximum(np.abs(page_votes) / _MAX_PAGE_VOTE_STEPS, 1)
    scores = votes + (page_votes * directions.conj()).real + _UPRIGHT_PRIOR_STEPS * np.cos(angles)

    def orient_line(index: int) -> StripPosteriors:
        is_short_crop = (
            options.layout == "line" and lines[index].label_totals.sum() < _MIN_ROTATED_CROP_STEPS
        )
        if scores[index] >= 0 or lines[index].vertical or is_short_crop:
            return lines[index]
        rotated = classify_strip(lines[index].strip.turned(), network)
        prior = scores[index] - votes[index]
        return (
            rotated if (_compute_upright_vote(rotated) - votes[index]) / 2 > prior else lines[index]
        )

    log.debug("%d of %d lines are tested upside down", (scores < 0).sum(), len(lines))
    return parallel_map(orient_line, range(len(lines)), options.jobs if (scores < 0).any() else 1)


def _compute_upright_vote(line: StripPosteriors) -> float:
    neutral = line.get_fraction(NOT_TEXT) + line.get_fraction(PUNCTUATION)
    return float(line.label_totals.sum()) * (1 - neutral - 2 * line.get_fraction(UPSIDE_DOWN))
