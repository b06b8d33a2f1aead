"""Fonts of seven-segment digits, which are built here because no font package has them."""

from pathlib import Path

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

from ocr_plugins.training.synthesis.rng import Rng

type Polygon = list[tuple[float, float]]

# Segments a to f run clockwise from the top, and g is the middle one.
_SEGMENTS = dict(
    zip(
        "0123456789-",
        "abcdef bc abdeg abcdg bcfg acdfg acdefg abc abcdefg abcdfg g".split(),
        strict=True,
    )
)
_POINT_HEIGHTS = {".": (0,), ":": (200, 500)}  # in font units
CHARACTERS = "".join([*_SEGMENTS, *_POINT_HEIGHTS, " "])
_UNITS_PER_EM, _DIGIT_HEIGHT_UNITS = 1000, 700


def write_seven_segment_font(path: Path, rng: Rng) -> None:
    """Write a TrueType font with random proportions to `path`. Its family is `path.stem`."""
    width, radius = rng.uniform(280, 420), rng.uniform(25, 60)
    gap, shear = rng.uniform(4, 28), rng.choice([0, rng.uniform(0.05, 0.2)])
    top, middle = _DIGIT_HEIGHT_UNITS, _DIGIT_HEIGHT_UNITS / 2

    def create_bar(start: complex, end: complex) -> Polygon:
        direction = (end - start) / abs(end - start)
        start, end = start + gap * direction, end - gap * direction
        along, across = radius * direction, radius * direction * 1j
        corners = [start, start + along + across, end - along + across]
        corners += [end, end - along - across, start + along - across]
        return [(corner.real, corner.imag) for corner in corners]

    joints = [top * 1j, width + top * 1j, width + middle * 1j, width, 0, middle * 1j]
    bars = {name: create_bar(joints[i], joints[(i + 1) % 6]) for i, name in enumerate("abcdef")}
    bars["g"] = create_bar(joints[5], joints[2])
    shapes = {digit: [bars[name] for name in names] for digit, names in _SEGMENTS.items()}
    square = [(-radius, -radius), (-radius, radius), (radius, radius), (radius, -radius)]
    for character, heights in _POINT_HEIGHTS.items():
        shapes[character] = [[(x, y + height) for x, y in square] for height in heights]
    shapes[" "] = []

    names = {character: f"uni{ord(character):04X}" for character in shapes}
    glyphs, metrics = {".notdef": TTGlyphPen(None).glyph()}, {".notdef": (0, 0)}
    bearing = radius + rng.uniform(30, 90)
    for character, polygons in shapes.items():
        pen = TTGlyphPen(None)
        for polygon in polygons:
            first, *others = [(round(x + shear * y + bearing), round(y)) for x, y in polygon]
            pen.moveTo(first)
            for point in others:
                pen.lineTo(point)
            pen.closePath()
        glyphs[names[character]] = glyph = pen.glyph()
        glyph.recalcBounds(None)
        advance = 2 * bearing + (0 if character in _POINT_HEIGHTS else width)
        metrics[names[character]] = round(advance), glyph.xMin

    builder = FontBuilder(_UNITS_PER_EM)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({ord(character): name for character, name in names.items()})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(metrics)
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable(dict.fromkeys(("familyName", "fullName", "psName"), path.stem))
    builder.setupOS2(sTypoAscender=800, sTypoDescender=-200, sCapHeight=top)
    builder.setupPost()
    builder.save(path)
