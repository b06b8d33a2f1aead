"""The component tree of dark extremal regions (ERs), by Nistér and Stewénius's flooding."""

from typing import Any, NamedTuple

import numpy as np

from ocr_plugins.execution.jit import jit_compile
from ocr_plugins.imaging.arrays import Ints, Pixels

# The columns of `Tree.nodes`. RIGHT and BOTTOM are one past the region; a root's PARENT is -1.
LEVEL, PARENT, START, AREA, LEFT, TOP, RIGHT, BOTTOM = range(8)
_VISITED_LEVEL = 255
_to_int64: Any = np.int64  # one integer type throughout, so that numba compiles each helper once


class Tree(NamedTuple):
    """A component tree. A node is a 4-connected region of the pixels at or below its level."""

    nodes: Ints
    pixels: Ints  # (count, 2) as x and y; a node owns the AREA rows from its START
    ceiling: int


def build_tree(levels: Pixels, ceiling: int) -> Tree:
    """Build the tree of the uint8 (rows, columns) `levels`.

    Pixels at or above `ceiling`, which must be below 255, belong to no region and are skipped.
    """
    padded = np.full((levels.shape[0] + 2, levels.shape[1] + 2), _VISITED_LEVEL, np.uint8)
    padded[1:-1, 1:-1] = levels
    nodes = np.empty((levels.size + 1, 8), np.int32)
    pixels = np.empty((levels.size, 2), np.int32)
    boundary = np.empty(levels.size, np.int32)
    stack_bases = np.zeros(ceiling + 1, np.int64)
    node_count, pixel_count = _flood_levels(
        padded.ravel(), padded.shape[1], nodes, pixels, boundary, stack_bases, stack_bases.copy()
    )
    return Tree(nodes[:node_count], pixels[:pixel_count], ceiling)


@jit_compile
def _flood_levels(
    levels: Pixels, width: int, nodes: Ints, pixels: Ints, boundary: Ints, bases: Ints, tops: Ints
) -> tuple[int, int]:
    """Fill `nodes` and `pixels` from the flattened `levels`, and return the count of each."""
    # `boundary` is the boundary heap: one stack of pixels for each level, from `bases` to `tops`.
    ceiling = len(bases) - 1
    for level in levels:
        if level < ceiling:
            bases[level + 1] += 1
    for level in range(ceiling):
        bases[level + 1] += bases[level]
        tops[level] = bases[level]

    node_count = pixel_count = 0
    for seed in range(len(levels)):
        if levels[seed] >= ceiling:
            continue
        current, level = seed, _to_int64(levels[seed])
        levels[seed] = _VISITED_LEVEL
        node = _initialize_node(nodes, node_count, level, -1, pixel_count)
        node_count += 1
        while level < ceiling:
            descended = False
            for neighbor in (current + 1, current - 1, current + width, current - width):
                neighbor_level = _to_int64(levels[neighbor])
                if neighbor_level >= ceiling:
                    continue
                levels[neighbor] = _VISITED_LEVEL
                if neighbor_level < level:  # descend into a darker region first
                    boundary[tops[level]] = current
                    tops[level] += 1
                    current, level, descended = neighbor, neighbor_level, True
                    node = _initialize_node(nodes, node_count, level, node, pixel_count)
                    node_count += 1
                    break
                boundary[tops[neighbor_level]] = neighbor
                tops[neighbor_level] += 1
            if descended:
                continue

            y = current // width - 1
            x = current - (y + 1) * width - 1
            pixels[pixel_count, 0], pixels[pixel_count, 1] = x, y
            pixel_count += 1
            _expand_node_box(nodes, node, x, y, x + 1, y + 1)

            while level < ceiling and tops[level] == bases[level]:
                level += 1
            if level > nodes[node, LEVEL]:  # the region is complete; merge it into its parent
                nodes[node, AREA] = pixel_count - nodes[node, START]
                if level == ceiling:
                    break
                parent = _to_int64(nodes[node, PARENT])
                if parent < 0 or nodes[parent, LEVEL] > level:
                    parent = _initialize_node(
                        nodes, node_count, level, parent, _to_int64(nodes[node, START])
                    )
                    node_count += 1
                    nodes[node, PARENT] = parent
                _expand_node_box(
                    nodes,
                    parent,
                    nodes[node, LEFT],
                    nodes[node, TOP],
                    nodes[node, RIGHT],
                    nodes[node, BOTTOM],
                )
                node = parent
            tops[level] -= 1
            current = boundary[tops[level]]
    return node_count, pixel_count


@jit_compile
def _initialize_node(nodes: Ints, node: int, level: int, parent: int, start: int) -> int:
    nodes[node, LEVEL], nodes[node, PARENT], nodes[node, START] = level, parent, start
    nodes[node, LEFT] = nodes[node, TOP] = 2**31 - 1
    nodes[node, RIGHT] = nodes[node, BOTTOM] = 0
    return node


@jit_compile
def _expand_node_box(nodes: Ints, node: int, left: int, top: int, right: int, bottom: int) -> None:
    nodes[node, LEFT], nodes[node, TOP] = min(nodes[node, LEFT], left), min(nodes[node, TOP], top)
    nodes[node, RIGHT] = max(nodes[node, RIGHT], right)
    nodes[node, BOTTOM] = max(nodes[node, BOTTOM], bottom)


@jit_compile
def draw_nodes(canvas: Pixels, regions: Ints, pixels: Ints, left: int, top: int) -> None:
    """Set the pixels of `regions`, rows of `Tree.nodes`, to 255 on the uint8 `canvas`.

    `pixels` is `Tree.pixels`, and (`left`, `top`) is the canvas origin in the tree's
    coordinates.
    """
    for region in range(len(regions)):
        for index in range(regions[region, START], regions[region, START] + regions[region, AREA]):
            x, y = pixels[index, 0] - left, pixels[index, 1] - top
            if 0 <= x < canvas.shape[1] and 0 <= y < canvas.shape[0]:
                canvas[y, x] = 255
