"""Shaping and rasterizing one line with HarfBuzz, with randomized typography.

Each glyph outline gets its own transform, which multiplies the few fonts that some scripts have.
Lengths are in ems unless a name says otherwise.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np
import uharfbuzz as hb

from ocr_plugins.imaging.arrays import Floats
from ocr_plugins.text_direction import to_visual_order
from ocr_plugins.training.packs import arabic
from ocr_plugins.training.packs.typefaces import Typeface, load_harfbuzz_face
from ocr_plugins.training.synthesis.fonts import FontFile
from ocr_plugins.training.synthesis.rng import Rng

EM_PIXELS = 36  # before a degradation model downscales the line
SUPERSCRIPTS, SUBSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿᵃᵇᶜᵈʰʳˢᵗ", "₀₁₂₃₄₅₆₇₈₉"
_UNITS_PER_EM = 1000
_CANVAS_HEIGHT, _BASELINE, _INDENT = 3.0, 1.85, 1.0
_SPACE_WIDTH_RANGE = (0.22, 0.62)
_TAB_PROBABILITY = 0.05  # that a space is up to one em wider
_MIRRORED = str.maketrans("()[]{}<>«»", ")(][}{><»«")
_COMPLEX_SCRIPT = re.compile("[\u0600-\u0dff\u200c\u200d]")
_DOTTED_CIRCLE = 0x25CC  # HarfBuzz inserts it into an invalid syllable


@dataclass(frozen=True)
class Typography:
    """How one line is set."""

    stretch: float = 1
    shear: float = 0  # columns for each row
    emboldening: tuple[float, float] = (0, 0)  # of vertical and of horizontal strokes
    tracking: float = 0  # added before each spacing glyph
    tracking_jitter: float = 0  # maximum of a further random gap
    glyph_jitter: float = 0  # standard deviation of each glyph's relative size and shear
    space_scale: float = 1
    space_width: float | None = None  # replaces the font's; Nastaliq has almost no word gaps
    ligature_gap: float | None = None  # if set, Arabic subwords are set one by one, this far apart
    features: Mapping[str, bool] = field(default_factory=dict)  # OpenType
    language: str | None = None  # BCP 47, which selects localized forms
    use_naskh_variants: bool = False


class TypesetLine(NamedTuple):
    """A rasterized line."""

    image: Floats  # float32 (rows, columns); background 0, foreground 1
    baseline_row: float


class _Run(NamedTuple):
    text: str
    font: FontFile
    size: float
    rise: float = 0
    gap_before: float = 0
    is_right_to_left: bool = False


FontFinder = Callable[
    [str], tuple[FontFile, float] | None
]  # text to a font that has it, and its size


def typeset_line(
    text: str, find_font: FontFinder, typography: Typography, rng: Rng
) -> TypesetLine | None:
    """Rasterize `text` at `EM_PIXELS`; return None if a glyph is missing or a syllable invalid."""
    rasterizer, fonts = hb.RasterDraw(), dict[FontFile, hb.Font]()
    pen = _INDENT
    for run in _split_runs(text, find_font, typography, rng):
        if run is None:
            return None
        if run.font not in fonts:
            fonts[run.font] = _create_font(run.font, typography, rng)
        font = fonts[run.font]
        if run.text == " ":
            pen += _sample_space_width(font, typography, rng)
        elif (stop := _draw_run(rasterizer, font, run, pen, typography, rng)) is None:
            return None
        else:
            pen = stop
    width = max(round((pen * typography.stretch + _INDENT) * EM_PIXELS), EM_PIXELS)
    height = round(_CANVAS_HEIGHT * EM_PIXELS)
    rasterizer.extents = hb.RasterExtents(0, 0, width, height, 0)
    pixels = np.frombuffer(rasterizer.render().buffer, np.uint8).reshape(height, -1)
    return TypesetLine(pixels[:, :width] / np.float32(255), _BASELINE * EM_PIXELS)


def create_font_finder(typeface: Typeface) -> FontFinder:
    """Return a finder that uses only `typeface`."""
    return lambda text: (font, typeface.size) if (font := typeface.find_font(text)) else None


def _split_runs(
    text: str, find_font: FontFinder, typography: Typography, rng: Rng
) -> Iterator[_Run | None]:
    """Yield the runs of `text` from left to right, and None for one that no font covers."""
    if (display := to_visual_order(text)) != text:
        display = display.translate(_MIRRORED)
    for index, part in enumerate(re.split(f"({arabic.WORD_PATTERN})", display)):
        if index % 2:
            yield from _split_arabic_word(part[::-1], find_font, typography, rng)
        else:
            yield from _split_left_to_right(part, find_font, rng)


def _split_arabic_word(
    word: str, find_font: FontFinder, typography: Typography, rng: Rng
) -> Iterator[_Run | None]:
    if typography.use_naskh_variants and find_font(variant := arabic.vary_forms(word, rng)):
        word = variant
    if not (found := find_font(word)):
        yield None
    elif typography.ligature_gap is None:
        yield _Run(word, *found, is_right_to_left=True)
    else:
        for subword in reversed(arabic.split_subwords(word)):
            size, rise = found[1] * rng.gauss(1, 0.04), rng.gauss(0, 0.025)
            gap = rng.gauss(typography.ligature_gap, 0.025)
            yield _Run(subword, found[0], size, rise, gap, is_right_to_left=True)


def _split_left_to_right(text: str, find_font: FontFinder, rng: Rng) -> Iterator[_Run | None]:
    script_size, script_rise = rng.uniform(0.56, 0.72), rng.uniform(0.3, 0.44)

    def classify(character: str) -> str:
        if character in SUPERSCRIPTS + SUBSCRIPTS:
            return "superscript" if character in SUPERSCRIPTS else "subscript"
        if _COMPLEX_SCRIPT.match(character):
            return "complex"
        return "space" if character == " " else "simple"

    for kind, characters in groupby(text, classify):
        part = "".join(characters)
        size, rise = 1.0, 0.0
        if kind.endswith("script"):  # typesetters scale ordinary glyphs
            part, size = unicodedata.normalize("NFKC", part), script_size
            rise = script_rise if kind == "superscript" else -0.45 * script_rise
        # Joiners need no glyph. Where one font has the whole part, its kerning applies.
        if found := find_font(re.sub("[\u200c\u200d]", "", part)):
            yield _Run(part, found[0], found[1] * size, rise)
            continue
        for token in re.findall(r"[\u0900-\u0963\u0970-\u0dff\u200c\u200d]+|.", part):
            found = find_font(re.sub("[\u200c\u200d]", "", token))
            yield _Run(token, found[0], found[1] * size, rise) if found else None


def _create_font(face: FontFile, typography: Typography, rng: Rng) -> hb.Font:
    font = hb.Font(load_harfbuzz_face(face.path))
    font.scale = (_UNITS_PER_EM, _UNITS_PER_EM)
    font.synthetic_bold = (*typography.emboldening, True)
    if font.face.has_var_data:
        font.set_variations({"wght": rng.triangular(300, 750, 400)})
    return font


def _sample_space_width(font: hb.Font, typography: Typography, rng: Rng) -> float:
    if typography.space_width is not None:
        return typography.space_width + rng.gauss(0, 0.025)
    advance = font.get_glyph_h_advance(font.get_nominal_glyph(ord(" ")) or 0) / _UNITS_PER_EM
    width = min(max(advance, _SPACE_WIDTH_RANGE[0]), _SPACE_WIDTH_RANGE[1]) * typography.space_scale
    width += 1.5 * max(typography.tracking, 0) + 1.5 * typography.tracking_jitter
    return float(width + (rng.random() if rng.bernoulli(_TAB_PROBABILITY) else 0))


def _draw_run(
    rasterizer: hb.RasterDraw,
    font: hb.Font,
    run: _Run,
    pen: float,
    typography: Typography,
    rng: Rng,
) -> float | None:
    """Add the outlines of `run` at x = `pen`; return the new pen position, or None on failure."""
    buffer = hb.Buffer()
    buffer.add_str(run.text)
    buffer.direction = "rtl" if run.is_right_to_left else "ltr"
    if typography.language:
        buffer.language = typography.language
    buffer.guess_segment_properties()
    hb.shape(font, buffer, dict(typography.features))
    invalid_glyphs = (0, font.get_nominal_glyph(_DOTTED_CIRCLE))
    unit, jitter = run.size / _UNITS_PER_EM, typography.glyph_jitter
    pen += run.gap_before
    for info, position in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
        if info.codepoint in invalid_glyphs:
            return None
        if position.x_advance and not run.is_right_to_left:
            pen += typography.tracking + typography.tracking_jitter * rng.random()
        x, y = pen + position.x_offset * unit, run.rise + position.y_offset * unit
        x_scale = y_scale = 1.0
        shear = typography.shear
        if jitter:
            x_scale, y_scale = rng.gauss(1, jitter), rng.gauss(1, jitter)
            shear += rng.gauss(0, jitter / 2)
            offset_deviation = jitter * (0.15 if position.x_advance else 0.4)  # marks move more
            x, y = rng.gauss(x, offset_deviation), rng.gauss(y, offset_deviation)
        scale = unit * EM_PIXELS
        rasterizer.transform = (
            scale * x_scale * typography.stretch,
            0,
            scale * shear,
            -scale * y_scale,
            (x * typography.stretch + y * typography.shear) * EM_PIXELS,
            (_BASELINE - y) * EM_PIXELS,
        )
        rasterizer.draw_glyph(font, info.codepoint)
        pen += position.x_advance * unit * x_scale
    return pen
