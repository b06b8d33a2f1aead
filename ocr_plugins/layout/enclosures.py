"""The regions that ruling lines enclose, such as frames and the cells of a grid."""

from typing import NamedTuple

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Floats, Ints, Pixels
from ocr_plugins.layout.measurement import HORIZONTAL_RULING, VERTICAL_RULING

_REDUCTION = 2  # of the map; it also closes small gaps between ruling lines


class Enclosures(NamedTuple):
    """Each field has one value for each point; all are 0 for a point that nothing encloses.

    Attributes:
        regions: The label of the region around the point.
        grids: The label of the connected ruling lines around that region.
        region_counts: The number of regions of that grid that contain any point.
    """

    regions: Ints
    grids: Ints
    region_counts: Ints


def find_enclosures(graphics: Pixels, points: Floats) -> Enclosures:
    """Locate the (points, 2) x and y `points` in `graphics`, the map of `MeasuredWords`."""
    rulings = cv2.dilate(
        graphics & (HORIZONTAL_RULING | VERTICAL_RULING), np.ones((3, 3), np.uint8)
    )
    rulings = np.pad(rulings[::_REDUCTION, ::_REDUCTION] > 0, 1).view(np.uint8)
    # The padding is one region, which gets label 1; ruling lines get 0.
    count, region_map = cv2.connectedComponents(1 - rulings, connectivity=4)
    columns, rows = (
        (points // _REDUCTION + 1).astype(int).clip(0, np.subtract(rulings.shape[::-1], 1)).T
    )
    regions = np.where(region_map[rows, columns] > 1, region_map[rows, columns], 0)
    if not regions.any():
        return Enclosures(regions, regions, regions)
    # The pixel above the first one of a region lies on its outer boundary.
    is_top = (region_map[1:] > 1) & (region_map[:-1] == 0)
    labels, offsets = np.unique(region_map[1:][is_top], return_index=True)
    region_grids = np.zeros(count, int)
    region_grids[labels] = cv2.connectedComponents(rulings)[1][:-1][is_top][offsets]
    counts = np.bincount(region_grids[np.unique(regions)])
    counts[0] = 0
    return Enclosures(regions, region_grids[regions], counts[region_grids[regions]])
