"""The positions and outlines of glyphs, read from Typst's SVG output."""

import re
from collections import defaultdict
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from ocr_plugins.execution.jit import jit_compile
from ocr_plugins.imaging.arrays import Floats, Pixels

_SVG, _HREF = "{http://www.w3.org/2000/svg}", "{http://www.w3.org/1999/xlink}href"
_COMMAND_LETTERS, _NUMBER_CHARACTERS = b"MmlhvqcZ", b"0123456789.- "
_COMMANDS_TO_SPACES = bytes.maketrans(_COMMAND_LETTERS, b" " * len(_COMMAND_LETTERS))
_ABSOLUTE_MOVE, _MOVE, _HORIZONTAL = b"Mmh"
_ARGUMENT_COUNTS = np.zeros(256, np.int64)  # by the code of a command
_ARGUMENT_COUNTS[list(_COMMAND_LETTERS)] = 2, 2, 2, 1, 1, 4, 6, 0
_TRANSFORM = re.compile(r"(matrix|translate)\(([^)]*)\)")


class Outline(NamedTuple):
    """A glyph's bounds, area, centroid and variances, relative to its origin with y down."""

    left: float
    top: float
    right: float
    bottom: float
    area: float
    mean_x: float
    mean_y: float
    variance_x: float
    variance_y: float


class Glyph(NamedTuple):
    """A glyph in the frame of its text: the page, rotated so that `direction` points along x.

    `direction` is a unit complex number, and (`x`, `y`) is the glyph's origin in that frame.
    """

    direction: complex
    baseline: float
    x: float
    y: float
    outline: Outline


def read_glyphs(svg: bytes) -> dict[str, list[Glyph]]:
    """Return the glyphs that have an outline, by their fill color as `#rrggbb`, in paint order.

    Text may be translated and rotated, but not scaled or sheared.
    """
    root = ElementTree.fromstring(svg)
    paths = {
        f"#{symbol.get('id')}": symbol[0].get("d", "")
        for symbol in root.iter(f"{_SVG}symbol")
        if len(symbol)
    }
    outlines = {name: _measure_outline(path) for name, path in paths.items()}
    glyphs = defaultdict(list)

    def visit(group: ElementTree.Element, origin: complex, direction: complex) -> None:
        for name, arguments in _TRANSFORM.findall(group.get("transform", "")):
            values = [float(value) for value in arguments.replace(",", " ").split()]
            if name == "matrix":
                origin += direction * complex(*values[4:])
                direction *= complex(*values[:2])
            else:
                origin += direction * complex(*values)
        start = origin / direction
        for child in group:
            if child.tag == f"{_SVG}g":
                visit(child, origin, direction)
            elif outline := outlines.get(child.get(_HREF, "")):
                x, y = start.real + float(child.get("x", 0)), start.imag - float(child.get("y", 0))
                glyphs[child.get("fill", "")].append(Glyph(direction, start.imag, x, y, outline))

    visit(root, 0j, 1 + 0j)
    return glyphs


def _measure_outline(path: str) -> Outline | None:
    """Measure the SVG `path` of a glyph, which has y up. Return `None` if it has no area."""
    data = path.encode()
    commands = np.frombuffer(data.translate(None, _NUMBER_CHARACTERS), np.uint8)
    arguments = np.fromstring(data.translate(_COMMANDS_TO_SPACES), sep=" ")
    outline = Outline(*_measure_polygon(_flatten_path(commands, arguments)))
    return outline if outline.area else None


@jit_compile
def _flatten_path(commands: Pixels, arguments: Floats) -> Floats:
    """Return the edges, (count, 2) complex, of a polygon through the ends and middles of curves."""
    edges = np.empty((2 * len(commands), 2), np.complex128)
    point = first = 0j
    count = offset = 0
    for code in commands:
        size = _ARGUMENT_COUNTS[code]
        values, offset = arguments[offset : offset + size], offset + size
        if size >= 2:
            end = complex(values[-2], values[-1]) + (0 if code == _ABSOLUTE_MOVE else point)
        elif size == 1:
            end = point + values[0] * (1 if code == _HORIZONTAL else 1j)
        else:
            end = first
        if code in (_ABSOLUTE_MOVE, _MOVE):
            first = point = end
            continue
        if size > 2:
            control = complex(values[0] + values[-4], values[1] + values[-3]) / 2
            weight = 0.5 if size == 4 else 0.75
            middle = point + weight * control + (1 - weight) / 2 * (end - point)
            edges[count] = point, middle
            count, point = count + 1, middle
        edges[count] = point, end
        count, point = count + 1, end
    return edges[:count]


@jit_compile
def _measure_polygon(edges: Floats) -> list[float]:
    """Return the fields of `Outline` for the polygon's `edges`, by Green's theorem."""
    x0, y0, x1, y1 = edges[:, 0].real, -edges[:, 0].imag, edges[:, 1].real, -edges[:, 1].imag
    cross = x0 * y1 - x1 * y0
    area = cross.sum() / 2
    if area == 0:
        return [0.0] * 9
    mean_x, mean_y = ((x0 + x1) * cross).sum() / 6 / area, ((y0 + y1) * cross).sum() / 6 / area
    variance_x = ((x0 * x0 + x0 * x1 + x1 * x1) * cross).sum() / 12 / area - mean_x**2
    variance_y = ((y0 * y0 + y0 * y1 + y1 * y1) * cross).sum() / 12 / area - mean_y**2
    variance_x, variance_y = max(variance_x, 0.0), max(variance_y, 0.0)
    return [
        x0.min(),
        y0.min(),
        x0.max(),
        y0.max(),
        abs(area),
        mean_x,
        mean_y,
        variance_x,
        variance_y,
    ]
