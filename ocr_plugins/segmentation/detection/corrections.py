"""Corrections of the detector's systematic errors, from the other lines of the page."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from ocr_plugins.imaging.arrays import Floats, Points
from ocr_plugins.imaging.geometry import Track
from ocr_plugins.imaging.line_metrics import LINE_EXTENT_BODY_HEIGHTS
from ocr_plugins.segmentation.detection.decoding import HIGH_SCORE, Detection
from ocr_plugins.segmentation.detection.suppression import compute_rank

_MIN_RESOLVED_HEIGHT_PIXELS = 7.5  # in the detector's input
_MAX_SMALLER_HEIGHT_RATIO = 0.6
_MAX_COVERED_OFFSET_BODY_HEIGHTS = 0.65
_MAX_COVERED_LENGTH_BODY_HEIGHTS = 8  # of smaller text under a true line
# What a line with this score and length covers is the texture of its own letters.
_CERTAIN_SCORE, _CERTAIN_LENGTH_BODY_HEIGHTS = 0.93, 15
_REFERENCE_LENGTHS_BODY_HEIGHTS = (6, 2.5)  # the first that enough lines exceed
_MIN_REFERENCE_COUNT = 3
_SHORT_LENGTHS_BODY_HEIGHTS = (1.3, 2, 5)
_MAX_ANGLE_ERRORS_RADIANS = (math.pi, 0.3, 0.05)  # of the detector, at those lengths
_MAX_SIDEWAYS_LENGTH_BODY_HEIGHTS = 3.5  # of digits in a grid that were detected as a column


def remove_oversized(candidates: Sequence[Detection]) -> list[Detection]:
    """Return `candidates` without those over smaller text, such as a paragraph at a coarse scale."""
    centers, heights, lengths = _measure_lines(candidates)
    ranks = np.array([compute_rank(line) for line in candidates])
    is_reliable = np.array(
        [
            c.score > HIGH_SCORE and c.detector_height > _MIN_RESOLVED_HEIGHT_PIXELS
            for c in candidates
        ]
    )

    def is_oversized(line: Detection) -> bool:
        track = line.track
        is_smaller = heights < _MAX_SMALLER_HEIGHT_RATIO * track.height
        is_smaller &= is_reliable | (ranks > compute_rank(line))
        is_long = track.length > _CERTAIN_LENGTH_BODY_HEIGHTS * track.height
        if not is_smaller.any() or (is_long and line.score > _CERTAIN_SCORE):
            return False
        along, across = track.from_page(centers.real, centers.imag)
        is_covered = is_smaller & (along > 0) & (along < track.length)
        is_covered &= np.abs(across) < _MAX_COVERED_OFFSET_BODY_HEIGHTS
        return bool((lengths / heights) @ is_covered >= _MAX_COVERED_LENGTH_BODY_HEIGHTS)

    return [line for line in candidates if not is_oversized(line)]


def remove_diacritics(lines: Sequence[Detection]) -> list[Detection]:
    """Return `lines` without the vowel signs and accents that a fine scale detected separately."""
    centers, heights, lengths = _measure_lines(lines)
    is_diacritic = np.zeros(len(lines), bool)
    for track in (line.track for line in lines if line.score > HIGH_SCORE):
        is_small = (heights < _MAX_SMALLER_HEIGHT_RATIO * track.height) & (lengths < track.height)
        if is_small.any():
            along, across = track.from_page(centers.real, centers.imag)
            is_near = np.abs(across) < LINE_EXTENT_BODY_HEIGHTS
            is_diacritic |= is_small & is_near & (along > 0) & (along < track.length)
    return list(compress(lines, ~is_diacritic))


def align_short_lines(lines: Sequence[Detection]) -> Iterator[Detection]:
    """Yield `lines`, the short ones with the angle of the nearest long one if the error allows it."""
    tracks = [line.track for line in lines]
    centers, heights, lengths = _measure_lines(lines)
    aspect_ratios = lengths / heights
    masks = (aspect_ratios > length for length in _REFERENCE_LENGTHS_BODY_HEIGHTS)
    is_long = next((mask for mask in masks if mask.sum() >= _MIN_REFERENCE_COUNT), False)
    axes = np.array([track.direction**2 for track in tracks])  # equal for opposite directions
    is_dominant = (axes * np.conj(axes @ lengths)).real > 0
    for line, track, aspect_ratio, axis in zip(lines, tracks, aspect_ratios, axes, strict=True):
        # A rotated label, as in a chart, is a reference only for lines of about its direction.
        is_reference = is_long & (is_dominant | ((axes / axis).real > 0))
        if aspect_ratio < _SHORT_LENGTHS_BODY_HEIGHTS[-1] and is_reference.any():
            distances = np.where(is_reference, abs(centers - track.middle), np.inf)
            reference = tracks[int(distances.argmin())]
            limit = np.interp(aspect_ratio, _SHORT_LENGTHS_BODY_HEIGHTS, _MAX_ANGLE_ERRORS_RADIANS)
            if (error := abs(math.remainder(track.angle - reference.angle, math.pi))) <= limit:
                start = track.middle - track.length / 2 * reference.direction
                origin, offsets = (start.real, start.imag), 0 * track.offsets
                track = Track(origin, reference.angle, track.length, offsets, track.heights)
            elif (
                error > math.pi / 4
                and aspect_ratio < _MAX_SIDEWAYS_LENGTH_BODY_HEIGHTS
                and line.score < HIGH_SCORE
            ):
                continue  # its height is wrong too, so it is left to the residual candidates
        yield replace(line, track=track)


def _measure_lines(lines: Sequence[Detection]) -> tuple[Points, Floats, Floats]:
    """Return the centers, body heights and lengths of `lines`, each (line count,), in pixels."""
    heights, lengths = np.reshape(
        [(line.track.height, line.track.length) for line in lines], (-1, 2)
    ).T
    return np.array([line.track.middle for line in lines], complex), heights, lengths
