"""Non-maximum suppression over the detections of all scales, and merging of collinear lines."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ocr_plugins.execution.jit import jit_compile
from ocr_plugins.imaging.arrays import Points
from ocr_plugins.segmentation.binarization.component_selection import MARGIN_BODY_HEIGHTS
from ocr_plugins.segmentation.detection.decoding import Detection
from ocr_plugins.segmentation.detection.occupancy import OccupancyMap

_MAX_OVERLAP_FRACTION = 0.22  # of a detection's band, with the bands of higher-ranked lines
_ACCURATE_HEIGHT_RANGE_PIXELS = (7.5, 34)  # the middle of the detector's range
# Added to the score for each unit of the log of the height's excess, and of the aspect ratio.
_HEIGHT_PENALTY_WEIGHT = -0.5
_LENGTH_BONUS_WEIGHT = 0.12
_MIN_EXTENSION_SCORE = 0.8  # of a suppressed detection that extends the line that suppressed it
_MAX_LOG_HEIGHT_RATIO = 0.3  # between parts of one line; doubled for a single glyph
_MAX_GLYPH_LENGTH_BODY_HEIGHTS = 1.3
_MAX_OFFSET_BODY_HEIGHTS = 0.25  # between the centerlines of parts of one line
# Parts within this gap share glyphs, so they are merged at a larger offset.
_MAX_CONTACT_GAP_BODY_HEIGHTS = 0.3
_MAX_CONTACT_OFFSET_BODY_HEIGHTS = 0.6
_MIN_EXTENSION_BODY_HEIGHTS = 0.8  # a smaller extension lies within the strip's margin


def suppress_non_maxima(candidates: Sequence[Detection]) -> list[Detection]:
    """Return the best-ranked of overlapping `candidates`, extended over the collinear ones."""
    ranked = sorted(candidates, key=compute_rank, reverse=True)
    occupancy, kept = OccupancyMap([line.track for line in ranked]), list[Detection]()
    for line in ranked:
        cells, band = occupancy.get_band(line.track)
        labels = cells[band]  # 1 + the index in `kept`, or 0
        if np.count_nonzero(labels) <= _MAX_OVERLAP_FRACTION * len(labels):
            kept.append(line)
            cells[band] = len(kept)
        elif line.score >= _MIN_EXTENSION_SCORE and not labels.all():
            index = int(np.bincount(labels)[1:].argmax())
            if _is_extension(kept[index], line):
                kept[index] = _extend_line(kept[index], line)
                cells[band] = np.where(labels, labels, index + 1)
    return kept


def merge_collinear(detections: Sequence[Detection]) -> list[Detection]:
    """Return `detections`, with those merged whose strips would contain each other's glyphs."""
    lines = sorted(detections, key=lambda line: -line.track.length)
    ends = np.array([line.track.ends for line in lines])
    for index in reversed(range(len(lines))):
        max_distance = MARGIN_BODY_HEIGHTS * lines[index].track.height
        for longer in _find_near_segments(ends[:index], ends[index], max_distance):
            if _is_collinear(lines[longer], lines[index]):
                lines[longer] = _extend_line(lines[longer], lines.pop(index))
                ends[longer] = lines[longer].track.ends
                break
    return lines


def compute_rank(line: Detection) -> float:
    """Return the score of `line`, raised for its length and lowered outside the accurate heights."""
    accurate_height = min(
        max(line.detector_height, _ACCURATE_HEIGHT_RANGE_PIXELS[0]),
        _ACCURATE_HEIGHT_RANGE_PIXELS[1],
    )
    height_penalty = _HEIGHT_PENALTY_WEIGHT * abs(math.log(line.detector_height / accurate_height))
    length_bonus = _LENGTH_BONUS_WEIGHT * math.log(line.track.length / line.track.height)
    return line.score + height_penalty + length_bonus


def _is_collinear(line: Detection, part: Detection) -> bool:
    """Return whether `part` has the polarity, body height and centerline of `line`."""
    along, across = line.track.from_page(*part.track.spine.T)
    gap = max(along.min() - line.track.length, -along.max()) / line.track.height
    is_glyph = part.track.length < _MAX_GLYPH_LENGTH_BODY_HEIGHTS * part.track.height
    in_contact = gap < _MAX_CONTACT_GAP_BODY_HEIGHTS
    max_offset = _MAX_CONTACT_OFFSET_BODY_HEIGHTS if in_contact else _MAX_OFFSET_BODY_HEIGHTS
    log_height_ratio = abs(math.log(line.track.height / part.track.height))
    is_similar = log_height_ratio < _MAX_LOG_HEIGHT_RATIO * (1 + is_glyph)
    return bool(is_similar and line.is_light == part.is_light and np.abs(across).max() < max_offset)


def _is_extension(line: Detection, other: Detection) -> bool:
    """Return whether `other`, which overlaps `line`, continues it beyond its strip's margin."""
    along, across = line.track.from_page(*other.track.spine.T)
    excess = max(-along.min(), along.max() - line.track.length) / line.track.height
    is_aligned = np.abs(across).max() < _MAX_OFFSET_BODY_HEIGHTS
    return bool(excess > _MIN_EXTENSION_BODY_HEIGHTS and is_aligned and _is_collinear(line, other))


def _extend_line(line: Detection, part: Detection) -> Detection:
    along = [*line.track.from_page(*part.track.spine.T)[0], 0, line.track.length]
    return replace(line, track=line.track.between(min(along), max(along)))


@jit_compile
def _find_near_segments(segments: Points, other: Points, max_distance: float) -> list[int]:
    """Return the indices of the (count, 2) `segments` within `max_distance` of the parallel `other`."""
    indices = []
    for index in range(len(segments)):
        origin, chord = segments[index, 0], segments[index, 1] - segments[index, 0]
        squared_length = chord.real**2 + chord.imag**2
        # The ends of `other` in the segment's frame, multiplied by the segment's length.
        first, last = (other[0] - origin) * np.conj(chord), (other[1] - origin) * np.conj(chord)
        gap = max(min(first.real, last.real) - squared_length, -max(first.real, last.real), 0)
        if gap**2 + min(first.imag**2, last.imag**2) < max_distance**2 * squared_length:
            indices.append(index)
    return indices
