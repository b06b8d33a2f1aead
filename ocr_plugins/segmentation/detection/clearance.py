"""The free space around each line, which limits the foreground that its strip may claim."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ocr_plugins.imaging.line_metrics import MIN_DROP_CAP_HEIGHT_RATIO
from ocr_plugins.segmentation.detection.decoding import MAX_CLEARANCE_BODY_HEIGHTS, Detection
from ocr_plugins.segmentation.detection.occupancy import BAND_RADIUS_BODY_HEIGHTS, OccupancyMap

_LENGTH_FRACTIONS = np.array([0, 0.1, 0.3, 0.5, 0.7, 0.9, 1])  # the ends, and five probe positions
_VERTICAL_PROBES_BODY_HEIGHTS = np.arange(0.8, 2.6, 0.1)  # from the centerline
_END_PROBES_BODY_HEIGHTS = np.arange(0.05, 0.95, 0.1)  # beyond each end
_VERTICAL_OFFSETS = np.outer([-1, 1], _VERTICAL_PROBES_BODY_HEIGHTS)[..., None]
_END_OFFSETS = (
    BAND_RADIUS_BODY_HEIGHTS * np.array([-1, 0, 1])
    - 1j * np.outer([-1, 1], _END_PROBES_BODY_HEIGHTS)[..., None]
)


def measure_clearances(lines: Sequence[Detection]) -> list[Detection]:
    """Return `lines` with `vertical_clearance` and `end_clearance` measured against each other."""
    if not lines:
        return []
    occupancy = OccupancyMap(tracks := [line.track for line in lines])
    for track in sorted(tracks, key=lambda track: -track.height):
        occupancy.fill_band(track, math.ceil(track.height))
    axes = np.array([track.axes(_LENGTH_FRACTIONS * track.length) for track in tracks])
    # Probe arrays are (line, side, distance, sample).
    centers, normals = axes[:, :, None, None, 1:-1].swapaxes(0, 1)
    is_occupied = occupancy.get_values(centers + _VERTICAL_OFFSETS * normals).any(axis=-1)
    distances = (_VERTICAL_PROBES_BODY_HEIGHTS + BAND_RADIUS_BODY_HEIGHTS) / 2
    vertical = np.where(is_occupied, distances, MAX_CLEARANCE_BODY_HEIGHTS).min(axis=-1)

    centers, normals = axes[:, :, [0, -1], None, None].swapaxes(0, 1)
    heights = occupancy.get_values(centers + _END_OFFSETS * normals)
    is_smaller = ((heights > 0) & (MIN_DROP_CAP_HEIGHT_RATIO * heights < np.abs(normals))).any(-1)
    ends = np.where(is_smaller, _END_PROBES_BODY_HEIGHTS / 2, MAX_CLEARANCE_BODY_HEIGHTS).min(-1)
    return [
        replace(line, vertical_clearance=tuple(above_below), end_clearance=tuple(before_after))
        for line, above_below, before_after in zip(
            lines, vertical.tolist(), ends.tolist(), strict=True
        )
    ]
