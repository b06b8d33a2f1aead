"""The twelve shape features of a region (Saric, equations 7 to 16)."""

import numpy as np

from ocr_plugins.execution.jit import jit_compile
from ocr_plugins.imaging.arrays import Floats, Ints, Pixels
from ocr_plugins.segmentation.er.tree import AREA, BOTTOM, LEFT, RIGHT, START, TOP, Tree

FEATURE_NAMES = (
    "aspect_ratio",
    "occupy_rate",
    "compactness",
    "solidity",
    "convex_occupy_rate",
    "skeleton_to_perimeter",
    "mean_stroke_ratio",
    "max_stroke_ratio",
    "stroke_variance",
    "filled_ratio",
    "inflections",
    "euler_number",
)
_OUTSIDE = 0
_FOREGROUND = 1
_WITHIN_HULL = 2
_MIN_BITMAP_SIDE_PIXELS = 24  # large regions are downsampled to 1 to 2 times this shorter side
_MIN_CONCAVITY_FRACTION = 0.04  # of the region's area; smaller ones are edge noise


def compute_features(tree: Tree, regions: Ints) -> Floats:
    """Return float32 (region count, 12), ordered as `FEATURE_NAMES`, for the node indices `regions`."""
    features = np.empty((len(regions), len(FEATURE_NAMES)), np.float32)
    _fill_features(tree.nodes[regions], tree.pixels, features)
    return features


@jit_compile
def _fill_features(regions: Ints, pixels: Ints, features: Floats) -> None:
    for index in range(len(regions)):
        region, row = regions[index], features[index]
        bitmap = _draw_bitmap(region, pixels)
        height, width = bitmap.shape[0] - 2, bitmap.shape[1] - 2
        area, perimeter, skeleton_length, mean_stroke, max_stroke, variance = _measure_strokes(
            bitmap
        )
        hull_area = _mark_hull(bitmap)
        hole_count, hole_area, concavity_count = _count_holes_and_concavities(bitmap, area)
        row[0] = (region[RIGHT] - region[LEFT]) / (region[BOTTOM] - region[TOP])
        row[1] = area / (height * width)
        row[2] = area / perimeter**2
        row[3] = area / hull_area
        row[4] = hull_area / (height * width)
        row[5] = skeleton_length / perimeter
        row[6] = mean_stroke / max(height, width)
        row[7] = max_stroke / max(height, width)
        row[8] = variance / mean_stroke
        row[9] = hole_area / area
        row[10] = 2 * concavity_count  # each concavity has two inflection points
        row[11] = 1 - hole_count


@jit_compile
def _draw_bitmap(region: Ints, pixels: Ints) -> Pixels:
    """Return `region` as a uint8 bitmap with a one-pixel border, downsampled by a power of two."""
    width, height = region[RIGHT] - region[LEFT], region[BOTTOM] - region[TOP]
    shift = 0
    while min(width, height) >> shift >= 2 * _MIN_BITMAP_SIDE_PIXELS:
        shift += 1
    bitmap = np.zeros((((height - 1) >> shift) + 3, ((width - 1) >> shift) + 3), np.uint8)
    for index in range(region[START], region[START] + region[AREA]):
        x, y = pixels[index, 0] - region[LEFT], pixels[index, 1] - region[TOP]
        bitmap[(y >> shift) + 1, (x >> shift) + 1] = _FOREGROUND
    return bitmap


@jit_compile
def _measure_strokes(bitmap: Pixels) -> tuple[int, int, int, float, float, float]:
    """Return area, perimeter, skeleton length, and the mean, maximum and variance of stroke width.

    The skeleton is the ridge of the 3-4 chamfer distance transform of `bitmap`.
    """
    rows, columns = bitmap.shape
    distance = np.zeros((rows, columns), np.int32)
    for y in range(1, rows - 1):
        for x in range(1, columns - 1):
            if bitmap[y, x]:
                straight, diagonal = (
                    min(distance[y - 1, x], distance[y, x - 1]),
                    min(distance[y - 1, x - 1], distance[y - 1, x + 1]),
                )
                distance[y, x] = min(straight + 3, diagonal + 4)
    for y in range(rows - 2, 0, -1):
        for x in range(columns - 2, 0, -1):
            if bitmap[y, x]:
                straight, diagonal = (
                    min(distance[y + 1, x], distance[y, x + 1]),
                    min(distance[y + 1, x - 1], distance[y + 1, x + 1]),
                )
                distance[y, x] = min(distance[y, x], straight + 3, diagonal + 4)
    area = perimeter = skeleton_length = 0
    total = squares = max_stroke = 0.0
    for y in range(1, rows - 1):
        for x in range(1, columns - 1):
            current = distance[y, x]
            if current:
                area += 1
                perimeter += current == 3
                above, left = distance[y - 1, x], distance[y, x - 1]
                below, right = distance[y + 1, x], distance[y, x + 1]
                # A ridge that is two pixels wide counts only its first pixel.
                if current >= max(above, left, below, right) and current > min(above, left):
                    is_odd_width = current > max(above, below) or current > max(left, right)
                    stroke = 2 * current / 3 - is_odd_width
                    skeleton_length += 1
                    total, squares, max_stroke = (
                        total + stroke,
                        squares + stroke**2,
                        max(max_stroke, stroke),
                    )
    mean = total / skeleton_length
    return (
        area,
        perimeter,
        skeleton_length,
        mean,
        max_stroke,
        max(squares / skeleton_length - mean**2, 0.0),
    )


@jit_compile
def _mark_hull(bitmap: Pixels) -> int:
    """Mark the background of `bitmap` that lies inside its convex hull, and return the hull's area."""
    rows, columns = bitmap.shape
    edges = np.zeros((2, rows), np.int32)  # each row's left and right inset
    for y in range(1, rows - 1):
        while not bitmap[y, edges[0, y]]:
            edges[0, y] += 1
        while not bitmap[y, columns - 1 - edges[1, y]]:
            edges[1, y] += 1
    corners = np.zeros(rows, np.int32)
    for side in range(2):
        edge, count = edges[side], 0
        for y in range(1, rows - 1):
            while count > 1:
                first, last = corners[count - 2], corners[count - 1]
                if (edge[last] - edge[first]) * (y - first) < (edge[y] - edge[first]) * (
                    last - first
                ):
                    break
                count -= 1
            corners[count] = y
            count += 1
        for corner in range(count - 1):
            first, last = corners[corner], corners[corner + 1]
            for y in range(first + 1, last):
                edge[y] = edge[first] - (edge[first] - edge[last]) * (y - first) // (last - first)
    area = 0
    for y in range(1, rows - 1):
        for x in range(edges[0, y], columns - edges[1, y]):
            area += 1
            if not bitmap[y, x]:
                bitmap[y, x] = _WITHIN_HULL
    return area


@jit_compile
def _count_holes_and_concavities(bitmap: Pixels, area: int) -> tuple[int, int, int]:
    """Return the hole count, the hole area and the concavity count, after `_mark_hull`."""
    width, cells = bitmap.shape[1], bitmap.ravel()
    queue = np.zeros(len(cells), np.int32)
    hole_count = hole_area = concavity_count = 0
    for seed in range(len(cells)):
        if cells[seed] != _WITHIN_HULL:
            continue
        queue[0], cells[seed] = seed, _FOREGROUND
        head, size, is_enclosed = 0, 1, True
        while head < size:
            for step in (1, -1, width, -width):
                neighbor = queue[head] + step
                is_enclosed &= cells[neighbor] != _OUTSIDE
                if cells[neighbor] == _WITHIN_HULL:
                    queue[size], cells[neighbor] = neighbor, _FOREGROUND
                    size += 1
            head += 1
        hole_count += is_enclosed
        hole_area += is_enclosed * size
        concavity_count += not is_enclosed and size > _MIN_CONCAVITY_FRACTION * area
    return hole_count, hole_area, concavity_count
