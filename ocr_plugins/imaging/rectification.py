"""Rectifying a text line: resampling the page along its track to a strip of fixed height."""

import math
from itertools import pairwise

import cv2
import numpy as np

from ocr_plugins.execution.jit import jit_compile
from ocr_plugins.imaging.arrays import (
    FOREGROUND_THRESHOLD,
    WHITE,
    Floats,
    Ints,
    Pixels,
    find_true_runs,
)
from ocr_plugins.imaging.geometry import Track, to_xy_pairs
from ocr_plugins.imaging.strip_geometry import BODY_ROWS, MAX_STRIP_COLUMNS, STRIP_ROWS

_ROW_OFFSETS_BODY_HEIGHTS = (
    np.arange(STRIP_ROWS, dtype=np.float32) + 0.5 - STRIP_ROWS / 2
) / BODY_ROWS
# Multiplies a column's center and normal.
_ROW_BASIS = np.vander(_ROW_OFFSETS_BODY_HEIGHTS, 2, increasing=True).astype(np.float32)
_TOP_ROW_OFFSET_BODY_HEIGHTS = float(_ROW_OFFSETS_BODY_HEIGHTS[0])
_MIN_LEVEL_SIDE_PIXELS = 8
_MAX_LEVEL_UPSCALE = 1.2  # a pyramid level may be enlarged by this factor
_MIN_ROW_DENSITY_RATIO = 0.12  # to the densest row, within a vertical line's characters
_PITCH_RATIOS = np.arange(0.95, 1.45, 0.04)  # of a character's pitch to its width
_PITCH_PRIOR_COSTS = 0.3 * (_PITCH_RATIOS - 1.1) ** 2  # most text has no letter spacing
_MIN_PITCH_COLUMNS = 0.8 * BODY_ROWS
_MAX_DASH_CELL_FRACTION = 0.25  # its thickness
_MAX_MARK_CELL_FRACTION = 0.45  # the extent of a comma, a period or a bracket
_CUT_KERNEL = np.array([[0.1, 0.8, 0.1]])  # the neighbors favor the middle of a gap
_MAX_PITCH_ERROR_COLUMNS = 2
_PITCH_ERROR_COST = 0.02  # for each squared column; a cut through solid foreground costs 1
_MIN_CUBIC_SCALE = 1.3  # below this, linear interpolation is as accurate and faster


class ImagePyramid:
    """A uint8 gray or RGB page at successively halved sizes, for fast downscaling without aliasing."""

    def __init__(self, pixels: Pixels) -> None:
        self._levels = [pixels]
        while min(pixels.shape[:2]) >= 2 * _MIN_LEVEL_SIDE_PIXELS:
            even_sized = pixels[: pixels.shape[0] // 2 * 2, : pixels.shape[1] // 2 * 2]
            pixels = cv2.resize(even_sized, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            self._levels.append(pixels)
        page = self._levels[0]
        border = np.concatenate([page[0], page[-1], page[:, 0], page[:, -1]])
        # The assumed color outside the page, since text may touch the page's edges.
        self.border_color: list[float] = np.broadcast_to(np.median(border, axis=0), 3).tolist()

    def select_level(self, scale: float) -> tuple[Pixels, float]:
        """Return the smallest level with enough resolution for `scale`, and that level's scale."""
        level = min(
            max(math.floor(math.log2(_MAX_LEVEL_UPSCALE / scale)), 0), len(self._levels) - 1
        )
        return self._levels[level], 0.5**level

    def rectify_line(self, track: Track) -> Pixels:
        """Return the page along `track` as uint8 (`STRIP_ROWS`, columns[, 3]), without cleaning."""
        scale = BODY_ROWS / track.height
        columns = min(max(round(track.length * scale), 1), MAX_STRIP_COLUMNS)
        pixels, level_scale = self.select_level(scale)
        flags = cv2.INTER_CUBIC if scale > _MIN_CUBIC_SCALE else cv2.INTER_LINEAR
        step, pixel_center = track.length / columns, 0.5 + 0.5j  # OpenCV's origin is a pixel center
        if not track.is_straight:
            centers, normals = track.axes((np.arange(columns) + 0.5) * step)
            axes = np.array([centers * level_scale - pixel_center, normals * level_scale])
            x, y = (_ROW_BASIS @ part.astype(np.float32) for part in (axes.real, axes.imag))
            return cv2.remap(pixels, x, y, flags, borderValue=self.border_color)
        # For a straight track, `warpAffine` takes half the time of `remap`.
        along, normal = (side * track.direction * level_scale for side in (step, 1j * track.height))
        first = (
            track.centres[0] * level_scale
            + along / 2
            + normal * _TOP_ROW_OFFSET_BODY_HEIGHTS
            - pixel_center
        )
        matrix = to_xy_pairs(np.array([along, normal / BODY_ROWS, first])).T
        size, flags = (columns, STRIP_ROWS), flags | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(pixels, matrix, size, flags=flags, borderValue=self.border_color)


def rotate_vertical_characters(pixels: Pixels) -> Pixels:
    """Rotate each character in a strip of vertical Chinese or Japanese to upright, in position.

    `pixels` and the result are uint8 (`STRIP_ROWS`, columns), dark on white.
    """
    foreground, rotated = pixels < FOREGROUND_THRESHOLD, np.full_like(pixels, WHITE)
    if not (row_profile := foreground.sum(axis=1)).any():
        return rotated
    # Ruby and noise beside the characters lie outside the run of dense rows.
    runs = find_true_runs(row_profile > _MIN_ROW_DENSITY_RATIO * row_profile.max())
    top, bottom = max(runs.tolist(), key=lambda run: row_profile[slice(*run)].sum())
    size = bottom - top
    darkness = (WHITE - pixels[top:bottom]).mean(axis=0, dtype=np.float32) / WHITE
    cut_costs = cv2.filter2D(darkness[None], -1, _CUT_KERNEL)[0]
    paths = [
        _find_cuts(cut_costs, max(r * size, _MIN_PITCH_COLUMNS)) for r in _PITCH_RATIOS.tolist()
    ]
    _, cuts = paths[np.argmin(_PITCH_PRIOR_COSTS + [cost for cost, _ in paths])]
    for start, stop in pairwise(cuts):
        padding = max((stop - start - size) // 2, 1)  # makes the cell square
        cell = np.s_[max(top - padding, 0) : bottom + padding, max(start, 0) : max(stop, 0)]
        if foreground[cell].any():
            rotated[cell] = _rotate_character(pixels[cell])
    return rotated


def _rotate_character(cell: Pixels) -> Pixels:
    """Return the horizontal form of the character in the non-blank uint8 `cell`, at the same size."""
    box = cv2.boundingRect((cell < FOREGROUND_THRESHOLD).view(np.uint8))
    left, top, width, height = np.divide(box, cell.shape[::-1] * 2)
    # The vertical forms of the long vowel mark and of brackets are the horizontal ones, rotated.
    is_dash = height < _MAX_DASH_CELL_FRACTION and width > 1 / 2
    is_bracket = height > 1 / 2 and (
        left + width < _MAX_MARK_CELL_FRACTION or left > 1 - _MAX_MARK_CELL_FRACTION
    )
    if is_dash or is_bracket:
        return cell
    upright = cv2.resize(np.rot90(cell, -1), cell.shape[::-1])
    # A comma or period moves from the top right of its square to the bottom left.
    if (
        max(width, height) < _MAX_MARK_CELL_FRACTION
        and max(left + width / 2, top + height / 2) < _MAX_MARK_CELL_FRACTION
    ):
        shift = np.multiply(cell.shape, (1 - 2 * left - width, 2 * top + height - 1))
        return np.roll(upright, np.rint(shift).astype(int), (0, 1))
    return upright


def _find_cuts(cut_costs: Floats, pitch: float) -> tuple[float, list[int]]:
    """Return the minimum mean cost of cuts about `pitch` columns apart, and those columns.

    `cut_costs` has the cost of a cut at each column. The outer cuts lie beyond its ends.
    """
    margin = round(pitch) + _MAX_PITCH_ERROR_COLUMNS
    costs = np.pad(cut_costs, margin)
    _accumulate_costs(costs, predecessors := np.full(len(costs), -1), pitch, margin)
    cuts = [len(costs) - margin + int(costs[-margin:].argmin())]
    while predecessors[cuts[-1]] >= 0:
        cuts.append(int(predecessors[cuts[-1]]))
    return costs[cuts[0]] / len(cuts), [x - margin for x in reversed(cuts)]


@jit_compile
def _accumulate_costs(costs: Floats, predecessors: Ints, pitch: float, max_step: int) -> None:
    """Add to each of `costs` that of the best path of cuts before it, and fill `predecessors`."""
    for x in range(max_step, len(costs)):
        min_cost = np.inf
        for step in range(max_step - 2 * _MAX_PITCH_ERROR_COLUMNS, max_step + 1):
            cost = costs[x - step] + _PITCH_ERROR_COST * (step - pitch) ** 2
            if cost < min_cost:
                min_cost, predecessors[x] = cost, x - step
        costs[x] += min_cost
