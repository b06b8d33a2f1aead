"""Candidate lines from the components that the detector missed. The text classifier judges them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ocr_plugins.execution.jit import jit_compile
from ocr_plugins.imaging.arrays import Floats, Points
from ocr_plugins.imaging.geometry import Track
from ocr_plugins.imaging.rectification import ImagePyramid
from ocr_plugins.segmentation.detection.decoding import Detection
from ocr_plugins.segmentation.detection.residual_components import find_residual_components
from ocr_plugins.segmentation.detection.suppression import merge_collinear

_MIN_REFERENCE_SCORE = 0.75  # of a line that gives its size and angle; the maximum of a candidate
_MIN_ISOLATED_PROBABILITY = 0.85  # from the SVM, for a component without a reference line
_MIN_GLYPH_PIXELS = 4  # smaller glyphs are illegible
_EDGE_PIXELS = 2  # a halved pyramid level may lack the page's last row
_GLYPH, _DASH, _DOT = range(3)
# The remaining lengths are in body heights of the reference line.
_GLYPH_HEIGHT_RANGE = (0.6, 2.1)
_MAX_GLYPH_WIDTH = 5
_MAX_MARK_HEIGHT = 0.33  # of a dash or a dot
_MIN_DASH_ASPECT_RATIO = 1.8
# After merging; a shorter candidate is noise, and a longer one a dashed line or a dot leader.
_LENGTH_RANGES = {_GLYPH: (0, np.inf), _DASH: (0.25, 2.2), _DOT: (0.5, 2.2)}
_MAX_ROW_OFFSET = 0.65
_MAX_ADJACENT_OFFSET = 1.0  # includes an underscore
_MAX_ADJACENT_GAP = 1.3
_MAX_ROW_GAP = 60
_MAX_COLUMN_OFFSETS = (12.0, 2.2, 0.0)  # for a glyph, a dash and a dot


def add_residual_lines(pyramid: ImagePyramid, lines: Sequence[Detection]) -> list[Detection]:
    """Return `lines` merged with a candidate for each uncovered component of the page `pyramid`.

    A component in the row or column of a line takes that line's body height and angle, which a
    single glyph or dash does not reveal. Any other must be a probable character.
    """
    candidates = defaultdict[int, list[Detection]](list)
    page_rows = len(pyramid.select_level(1)[0])
    for is_light, boxes, probabilities in find_residual_components(pyramid, lines):
        tracks = [
            line.track
            for line in lines
            if line.score > _MIN_REFERENCE_SCORE and line.is_light == is_light
        ]
        references = np.array([(*t.ends, t.height) for t in tracks], complex).reshape(-1, 3)
        for box, probability in zip(boxes, probabilities.tolist(), strict=True):
            left, top, right, bottom = box
            # The image's edge may have cut it from a line that is not visible.
            is_truncated = min(top, page_rows - bottom) < _EDGE_PIXELS
            index, shape, start, length = _match_reference(box, references, is_truncated)
            is_isolated_glyph = (
                probability > _MIN_ISOLATED_PROBABILITY and bottom - top > _MIN_GLYPH_PIXELS
            )
            if index >= 0:
                angle, heights = tracks[index].angle, np.full(2, tracks[index].height)
                track = Track((start.real, start.imag), angle, length, np.zeros(2), heights)
            elif is_isolated_glyph and not is_truncated:
                track = Track.level(left, right, (top + bottom) / 2, bottom - top)
            else:
                continue
            score = _MIN_REFERENCE_SCORE * (1 + probability) / 2
            candidates[shape].append(Detection(track, score, is_light, track.height))
    merged = [
        line
        for shape, (min_length, max_length) in _LENGTH_RANGES.items()
        for line in merge_collinear(candidates[shape])
        if min_length < line.track.length / line.track.height < max_length
    ]
    return merge_collinear([*lines, *merged])


@jit_compile
def _match_reference(
    box: Floats, references: Points, is_row_required: bool
) -> tuple[int, int, complex, float]:
    """Find the nearest line in whose row or column `box` has the size of a glyph, dash or dot.

    Args:
        box: Left, top, right and bottom, in page pixels.
        references: Complex (line count, 3): each line's start, end and body height.
        is_row_required: Whether to ignore the lines that share only a column with `box`.

    Returns:
        The line's index or -1, the shape, and the start and length of the box's centerline.
    """
    center, size = complex(box[0] + box[2], box[1] + box[3]) / 2, (box[2] - box[0], box[3] - box[1])
    best, min_cost = (-1, _GLYPH, center, 0.0), np.inf
    for index in range(len(references)):
        start, end, body_height = (
            references[index, 0],
            references[index, 1],
            references[index, 2].real,
        )
        direction = (end - start) / abs(end - start)
        length, thickness = size if abs(direction.real) > abs(direction.imag) else size[::-1]
        width, height = length / body_height, thickness / body_height
        if (
            _GLYPH_HEIGHT_RANGE[0] < height < _GLYPH_HEIGHT_RANGE[1]
            and max(size) > _MIN_GLYPH_PIXELS
        ):
            shape = _GLYPH
        elif height < _MAX_MARK_HEIGHT:
            shape = _DASH if width > _MIN_DASH_ASPECT_RATIO * height else _DOT
        else:
            continue
        position = (center - (start + end) / 2) / direction / body_height
        gap, offset = abs(position.real) - abs(end - start) / 2 / body_height, abs(position.imag)
        is_adjacent = (
            shape != _DOT and offset < _MAX_ADJACENT_OFFSET and 0 < gap < _MAX_ADJACENT_GAP
        )
        in_row = is_adjacent or (offset < _MAX_ROW_OFFSET and gap < _MAX_ROW_GAP)
        in_column = (
            not is_row_required and gap < _MAX_ADJACENT_GAP and offset < _MAX_COLUMN_OFFSETS[shape]
        )
        cost = max(gap, 0) + offset + (0 if in_row else _MAX_ROW_GAP)
        if (in_row or in_column) and width < _MAX_GLYPH_WIDTH and cost < min_cost:
            shift = length / 2 + (1j * position.imag * body_height if is_adjacent else 0)
            best, min_cost = (index, shape, center - shift * direction, length), cost
    return best
