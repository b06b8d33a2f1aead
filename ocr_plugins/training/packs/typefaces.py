"""The typefaces that training lines are rendered in."""

import io
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import uharfbuzz as hb
from fontTools.ttLib import TTFont

from ocr_plugins.training.synthesis.fonts import FontFile
from ocr_plugins.training.synthesis.rng import Rng

_WEB_FONT_SUFFIXES = (".woff", ".woff2")
# Sampling weights relative to a regular font, by patterns in the file name.
_STYLE_WEIGHTS = {
    "ital|obl|slant|[a-z]i$|it$": 0.2,
    "bold|700": 0.6,
    "black|heavy|900|cond|narrow|light|300": 0.4,
}
_MAX_ATTEMPTS = 50  # to sample a typeface that covers a text


@dataclass(frozen=True)
class Typeface:
    """One style of a family. Web fonts split it into a file for each Unicode range."""

    fonts: tuple[FontFile, ...]
    size: float = 1  # the scale that gives it the usual body height of its script
    has_lowercase: bool = True

    @property
    def family(self) -> str:
        return self.fonts[0].family

    @cached_property
    def characters(self) -> frozenset[str]:
        return frozenset().union(*(font.characters for font in self.fonts))

    @cached_property
    def sampling_weight(self) -> float:
        name = self.fonts[0].path.stem.lower()
        return math.prod(w for pattern, w in _STYLE_WEIGHTS.items() if re.search(pattern, name))

    def find_font(self, text: str) -> FontFile | None:
        """Return the first font that has every character of `text`."""
        return next((font for font in self.fonts if font.supports_text(text)), None)


class TypefaceSampler:
    """Samples a family first and then a style, so that large families do not dominate."""

    def __init__(self, typefaces: Iterable[Typeface]) -> None:
        self.families: dict[str, list[Typeface]] = defaultdict(list)
        for typeface in typefaces:
            self.families[typeface.family].append(typeface)

    def sample_typeface(
        self, rng: Rng, characters: Iterable[str], preferred: Sequence[str] = ()
    ) -> Typeface | None:
        """Sample a typeface with all `characters`, from the `preferred` families if possible."""
        required = set(characters)
        available = [name for name in preferred if name in self.families]
        for names in filter(None, (available, [*self.families])):
            for _ in range(_MAX_ATTEMPTS):
                members = self.families[rng.choice(names)]
                typeface = rng.choices(members, [member.sampling_weight for member in members])[0]
                if required <= typeface.characters:
                    return typeface
        return None


def group_fonts(fonts: Iterable[FontFile]) -> list[Typeface]:
    """Group web fonts named FAMILY-RANGE-WEIGHT-STYLE by style; any other font is one typeface."""
    groups = defaultdict(list)
    for font in fonts:
        is_web_font = font.path.suffix in _WEB_FONT_SUFFIXES
        style = font.path.stem.split("-")[-2:] if is_web_font else [font.path.name]
        groups[font.path.parent, *style].append(font)
    # Ranges overlap in a few characters, which the basic Latin file should supply.
    return [
        Typeface(tuple(sorted(group, key=lambda font: not font.supports_text("a1"))))
        for group in groups.values()
    ]


@cache
def load_harfbuzz_face(path: Path) -> hb.Face:
    """Load the font file at `path`. HarfBuzz does not decompress web fonts itself."""
    if path.suffix not in _WEB_FONT_SUFFIXES:
        return hb.Face(hb.Blob.from_file_path(path))
    with TTFont(path, recalcBBoxes=False, recalcTimestamp=False) as font:
        font.flavor = None
        font.save(buffer := io.BytesIO())
    return hb.Face(buffer.getvalue())
