"""Grouping lines by proximity, so that each paragraph can have a language of its own."""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from ocr_plugins.stages import RoutedLine

# Half of the largest line pitch within a paragraph.
_REACH_BODY_HEIGHTS = 1.5
_MASK_SIDE_PIXELS = 768


def group_adjacent_lines(lines: Sequence[RoutedLine]) -> list[list[RoutedLine]]:
    """Partition `lines` into the connected components of their vertically dilated outlines."""
    if not lines:
        return []
    tracks = [line.strip.track for line in lines]
    # A track has margins at its ends, which would bridge the gutter between two columns.
    insets = [min(track.height, track.length / 3) for track in tracks]
    outlines = [
        track.extended(-inset).outline(_REACH_BODY_HEIGHTS)
        for track, inset in zip(tracks, insets, strict=True)
    ]
    points = np.concatenate(outlines)
    origin, scale = points.min(axis=0), (_MASK_SIDE_PIXELS - 1) / np.ptp(points, axis=0).max()
    polygons = [((outline - origin) * scale).astype(np.int32) for outline in outlines]
    mask = np.zeros((_MASK_SIDE_PIXELS, _MASK_SIDE_PIXELS), np.uint8)
    for polygon in polygons:
        cv2.fillPoly(mask, [polygon], (1,))
    labels, groups = cv2.connectedComponents(mask)[1], defaultdict(list)
    for line, ((x, y), *_) in zip(lines, polygons, strict=True):
        groups[labels[y, x]].append(line)
    return list(groups.values())
