"""Font discovery and character coverage."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fontTools.ttLib import TTFont

from ocr_plugins.errors import InputError

_FONT_SUFFIXES = {".ttf", ".otf", ".ttc", ".woff", ".woff2"}
# These fonts map letter code points to symbols, or to strokes too thin to render.
_EXCLUDED_NAME_PATTERN = re.compile(
    r"math|D050000L|StandardSymbols|Initials|Keyboard|_K\b|_I\b|Arrows|Icons|Hairline|Thin", re.I
)
# These prefixes are shared by unrelated families, so the second word is part of the family name.
_FOUNDRY_PREFIXES = ("noto", "gfs", "bpg", "ar", "tlwg", "cmu")


@dataclass(frozen=True)
class FontFile:
    """A font file and the characters in its character map."""

    path: Path
    family: str
    characters: frozenset[str]
    has_gsub: bool  # has the glyph substitution table that complex scripts require

    def supports_text(self, text: str) -> bool:
        """Return whether the font has a glyph for every character of `text`."""
        return self.characters.issuperset(text)


def find_fonts(directories: Sequence[Path]) -> Iterator[FontFile]:
    """Yield the text fonts under `directories`, sorted by path.

    Raises:
        InputError: A font file cannot be parsed.
    """
    for path in sorted(path for directory in directories for path in directory.rglob("[!.]*")):
        is_font = path.suffix.lower() in _FONT_SUFFIXES and path.is_file()
        if is_font and not _EXCLUDED_NAME_PATTERN.search(path.name):
            yield _load_font(path)


def _load_font(path: Path) -> FontFile:
    try:
        with TTFont(path, fontNumber=0, lazy=True) as font:
            characters = frozenset(map(chr, font.getBestCmap() or ()))
            family = _normalize_family_name(font["name"].getBestFamilyName())
            return FontFile(path, family, characters, "GSUB" in font)
    except Exception as error:  # fontTools raises many exception types for corrupt data
        raise InputError(f"cannot parse the font file {path} ({error}); remove it") from error


def _normalize_family_name(name: str) -> str:
    """Strip width, weight and script from `name`, so that all variants share one family."""
    words = name.lower().replace("-", " ").split()
    return " ".join(words[: 2 if words[0] in _FOUNDRY_PREFIXES else 1])
