"""The random design of a page: fonts, sizes, spacing and colors."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ocr_plugins.imaging.arrays import LUMA_WEIGHTS
from ocr_plugins.scripts import PAPER_SCRIPTS
from ocr_plugins.training.synthesis.documents.resources import (
    LANGUAGE_SCRIPTS,
    NASTALIQ_FAMILIES,
    Font,
    Resources,
)
from ocr_plugins.training.synthesis.rng import Rng

type Color = tuple[int, int, int]

WHITE: Color = (255, 255, 255)
BLACK: Color = (0, 0, 0)
HEADING_STYLES = {
    "bold": 6,
    "large": 5,
    "color": 3,
    "capitals": 2,
    "italic": 1,
    "bar": 1,
    "rule": 1,
}
TABLE_STYLES = {
    "grid": 5,
    "booktabs": 3,
    "horizontal": 2.5,
    "borderless": 2,
    "striped": 2,
    "vertical": 0.8,
    "shaded": 1,
}
_NASTALIQ_FRACTION = 0.75  # of Urdu pages
_TALL_SCRIPTS = {*PAPER_SCRIPTS[1:], "Thai", "Laoo", "Khmr", "Mymr", "Tibt", "Sinh"}
_SHAPED_ADVANCE_RATIO = 0.85  # joined and stacked letters are narrower than isolated ones
_MID_GRAY, _MIN_ACCENT_CONTRAST = 128, 70  # in gray levels


@dataclass(frozen=True)
class Typeface:
    """A `font` for `language`, and the `fallback` font for Latin letters, digits and symbols."""

    language: str
    font: Font
    fallback: Font

    @property
    def advance(self) -> float:
        """The mean advance of a character, in ems."""
        is_shaped = LANGUAGE_SCRIPTS[self.language].code in _TALL_SCRIPTS
        return self.font.advances[self.language] * (_SHAPED_ADVANCE_RATIO if is_shaped else 1)

    @property
    def min_line_pitch(self) -> float:
        """The smallest distance between baselines that printers use, in ems."""
        if self.font.family in NASTALIQ_FAMILIES:
            return 1.65
        return 1.2 if LANGUAGE_SCRIPTS[self.language].code in _TALL_SCRIPTS else 1.02

    def has_characters(self, text: str) -> bool:
        """Return whether the two fonts together have every character of `text`."""
        return self.fallback.character_set.issuperset(set(text) - self.font.character_set)


@dataclass(frozen=True)
class Style:
    """The design that the components of a page share. Spacings and the indent are in ems."""

    body: Typeface
    bold: Typeface
    italic: Typeface
    display: Typeface  # for headings
    secondary: Typeface  # for tables, captions and charts
    monospaced: Typeface
    guest: Typeface  # of a second language
    guest_fraction: float  # of the words of running text
    size: float
    word_spacing: float  # as a multiple of the font's space
    extra_leading: float
    paragraph_spacing: float
    indent: float
    is_justified: bool
    is_hyphenated: bool
    has_ruby: bool
    has_numbered_headings: bool
    heading_style: str
    heading_alignment: str
    table_style: str
    foreground: Color
    background: Color
    accent: Color

    def with_background(self, background: Color) -> Style:
        """Return this style with text colors that contrast with `background`."""
        if is_light(background) == is_light(self.background):
            contrast = abs(np.dot(np.subtract(self.accent, background), LUMA_WEIGHTS))
            accent = self.accent if contrast > _MIN_ACCENT_CONTRAST else self.foreground
            return replace(self, background=background, accent=accent)
        foreground = BLACK if is_light(background) else WHITE
        return replace(self, background=background, foreground=foreground, accent=foreground)


def is_light(color: Color) -> bool:
    """Return whether the luma of `color` is above middle gray."""
    return bool(np.dot(color, LUMA_WEIGHTS) > _MID_GRAY)


def mix_colors(first: Color, second: Color, second_fraction: float) -> Color:
    """Return the linear interpolation from `first` to `second`."""
    red, green, blue = (
        round(a + (b - a) * second_fraction) for a, b in zip(first, second, strict=True)
    )
    return red, green, blue


def sample_color(rng: Rng, min_luma: float = 0, max_luma: float = 255) -> Color:
    """Return a random color whose luma is between `min_luma` and `max_luma`."""
    while not min_luma <= (color := rng.sample_color()) @ LUMA_WEIGHTS <= max_luma:
        pass
    red, green, blue = map(int, color)
    return red, green, blue


def sample_tint(style: Style, rng: Rng) -> Color:
    """Return a background that is close enough to that of `style` to keep its text colors."""
    return mix_colors(
        style.background, rng.choice([style.accent, style.foreground]), 0.3 * rng.random()
    )


def sample_style(resources: Resources, language: str, is_colorful: bool, rng: Rng) -> Style:
    """Return a design for `language`. If `is_colorful`, the background is often not white."""
    latin_fonts = resources.fonts["eng"]

    def sample_typeface(language: str, is_display: bool = False) -> Typeface:
        fonts = resources.fonts[language]
        nastaliq = [font for font in fonts if font.family in NASTALIQ_FAMILIES]
        if language == "urd" and nastaliq and rng.bernoulli(_NASTALIQ_FRACTION):
            fonts = nastaliq
        font = _sample_font(fonts, is_display, rng)
        return Typeface(language, font, _sample_font(latin_fonts, False, rng))

    def find_variant(typeface: Typeface, variant: str) -> Typeface:
        fonts = resources.fonts[language]
        matches = (f for f in fonts if (f.family, f.variant) == (typeface.font.family, variant))
        return replace(typeface, font=next(matches, typeface.font))

    body = sample_typeface(language)
    monospaced = _sample_font(
        [font for font in latin_fonts if font.is_monospaced] or latin_fonts, False, rng
    )
    if language == "eng" and rng.bernoulli(0.06):  # a typescript
        body = replace(body, font=monospaced)
    bold = find_variant(body, "bold")
    is_latin = LANGUAGE_SCRIPTS[language].code == "Latn"
    guest_language = rng.choice(list(resources.fonts)) if is_latin or rng.bernoulli(0.2) else "eng"
    background, foreground = WHITE, rng.choice([BLACK, BLACK, sample_color(rng, max_luma=70)])
    accent = sample_color(rng, max_luma=125)
    if rng.bernoulli(0.45 if is_colorful else 0.04):
        if rng.bernoulli(0.5):
            background = sample_color(rng, min_luma=190)
        else:
            background, foreground = sample_color(rng, max_luma=90), sample_color(rng, min_luma=215)
            accent = sample_color(rng, min_luma=170)
    is_nastaliq = body.font.family in NASTALIQ_FAMILIES
    indent = rng.uniform(0.8, 3) if rng.bernoulli(0.4) else 0
    is_justified = rng.bernoulli(0.5)
    return Style(
        body=body,
        bold=bold,
        italic=find_variant(body, "italic"),
        display=bold if rng.bernoulli(0.5) else sample_typeface(language, is_display=True),
        secondary=body if rng.bernoulli(0.6) else sample_typeface(language),
        monospaced=Typeface("eng", monospaced, body.fallback),
        guest=sample_typeface(guest_language),
        guest_fraction=rng.uniform(0.03, 0.3) if rng.bernoulli(0.06 if is_latin else 0.3) else 0,
        size=rng.uniform(8, 12.5),
        word_spacing=rng.uniform(0.1, 1) if is_nastaliq else rng.triangular(0.7, 1.5, 1),
        extra_leading=rng.uniform(0.5, 1.1) if rng.bernoulli(0.1) else rng.triangular(0, 0.5, 0.17),
        paragraph_spacing=0 if indent and rng.bernoulli(0.65) else rng.uniform(0.35, 1.4),
        indent=indent,
        is_justified=is_justified,
        is_hyphenated=is_latin and rng.bernoulli(0.6 if is_justified else 0.1),
        has_ruby=language == "jpn" and rng.bernoulli(0.4),
        has_numbered_headings=rng.bernoulli(0.3),
        heading_style=rng.choose_weighted(HEADING_STYLES),
        heading_alignment="center" if rng.bernoulli(0.2) else "start",
        table_style=rng.choose_weighted(TABLE_STYLES),
        foreground=foreground,
        background=background,
        accent=accent,
    )


def _sample_font(fonts: Sequence[Font], is_display: bool, rng: Rng) -> Font:
    """Families with many variants are made for running text, and are preferred for it."""
    if is_display:
        weights = [{"bold": 3, "regular": 1, "italic": 0.3}[font.variant] for font in fonts]
    else:
        family_sizes = Counter(font.family for font in fonts)
        weights = [
            family_sizes[font.family] ** 2 * (1 if font.variant == "regular" else 0.03)
            for font in fonts
        ]
    return rng.choices(fonts, weights)[0]
