"""Typst markup for text, and the record of which word belongs to which block and cell.

Every word is a call of `w` with its index, and every other color is a call of `c`. The generator
defines these two functions, so one markup gives the image, the text mask and the geometry.
"""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ocr_plugins.results import Role
from ocr_plugins.scripts import DIGITS, Script
from ocr_plugins.training.synthesis.documents.ground_truth import Box
from ocr_plugins.training.synthesis.documents.resources import (
    LANGUAGE_SCRIPTS,
    SENTENCE_ENDS,
    Resources,
)
from ocr_plugins.training.synthesis.documents.style import Color, Style, Typeface, is_light
from ocr_plugins.training.synthesis.rng import Rng

# `#` is a digit, `1` a digit other than zero and `A` a capital letter.
NUMBER_PATTERNS = {
    "digit": ["#"],
    "integer": ["1", "1#", "1##", "1###"],
    "thousands": ["1##", "1,###", "1#,###", "1##,###", "1,###,###"],
    "decimal": ["#.##", "1#.##", "1##.##", "-#.##"],
    "fraction": ["0.###", "-0.###", "(0.###)"],
    "tenths": ["#.#", "1#.#", "-#.#"],
    "percent": ["1#%", "#.#%", "1#.#%"],
    "money": ["$1#.##", "$1,###.##", "(1,###)", "1##.00"],
    "date": ["##/##/20##", "20##-##-##", "##.##.19##"],
    "year": ["19##", "200#", "201#"],
    "identifier": ["AA-####", "AAA#######", "A#A##", "###-###-####"],
}
_MAX_WORD_LENGTH = 22


class Fragment(NamedTuple):
    """Typst `markup` and an estimate of its `height`."""

    markup: str
    height: float


class CellPosition(NamedTuple):
    row: int
    column: int
    row_span: int = 1
    column_span: int = 1
    is_header: bool = False


class WordRecord(NamedTuple):
    text: str
    script: str
    color: Color
    is_reversed: bool


@dataclass(frozen=True)
class SpanRecord:
    """Consecutive words that Typst breaks into lines. Lines outside of `clip` are hidden."""

    block_index: int
    word_indices: range
    size: float
    script: str
    is_light: bool
    is_vertical: bool
    cell: CellPosition | None
    clip: Box


@dataclass
class PageRecord:
    """The text of a page in reading order. `roles` has an item for each block."""

    roles: list[Role] = field(default_factory=list)
    spans: list[SpanRecord] = field(default_factory=list)
    words: list[WordRecord] = field(default_factory=list)


def format_color(color: Color, alpha: float = 1) -> str:
    """Return the Typst expression for a `color` of anything but a word of the ground truth."""
    return f'c("#{bytes([*color, round(255 * alpha)]).hex()}")'


def format_string(text: str) -> str:
    """Return `text` as a Typst string literal."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def format_fonts(typeface: Typeface) -> str:
    """Return the Typst array of the font families of `typeface`."""
    return f'("{typeface.font.name}","{typeface.fallback.name}")'


def format_placement(x: float, y: float, markup: str) -> str:
    """Return `markup` placed with its top left corner at (`x`, `y`) of its container."""
    return f"#place(top+left,dx:{x:.2f}pt,dy:{y:.2f}pt)[{markup}]"


@dataclass(frozen=True)
class Composer:
    """Samples text and adds it to `record`. Components must add their text in reading order."""

    resources: Resources
    rng: Rng
    style: Style
    clip: Box
    record: PageRecord = field(default_factory=PageRecord)

    @property
    def script(self) -> Script:
        return LANGUAGE_SCRIPTS[self.style.body.language]

    @property
    def line_pitch(self) -> float:
        """The distance between the baselines of body text."""
        return self.style.size * (self.style.body.min_line_pitch + self.style.extra_leading)

    def with_style(self, **changes: Any) -> Composer:
        """Return a composer for the same page, with those fields of `style` changed."""
        return replace(self, style=replace(self.style, **changes))

    def with_background(self, background: Color) -> Composer:
        """Return a composer for the same page, whose text contrasts with `background`."""
        return replace(self, style=self.style.with_background(background))

    def sample_words(self, count: int, typeface: Typeface | None = None) -> list[str]:
        """Return `count` consecutive words of running text that `typeface` can render."""
        typeface = typeface or self.style.body
        corpus = self.resources.get_words(typeface.language)
        start = self.rng.randrange(len(corpus))
        words: list[str] = []
        for offset in range(len(corpus)):
            word = corpus[(start + offset) % len(corpus)]
            if len(word) <= _MAX_WORD_LENGTH and typeface.has_characters(word):
                words.append(word)
            if len(words) >= count:
                break
        return words

    def sample_text(self, width_ems: float, typeface: Typeface | None = None) -> list[str]:
        """Return running text that is about `width_ems` long, and at least one word."""
        typeface = typeface or self.style.body
        words = self.sample_words(math.ceil(width_ems / typeface.advance / 2) + 1, typeface)
        for count, word in enumerate(words):
            width_ems -= self.estimate_width([word], typeface)
            if width_ems < 0:
                return words[:count] or [min(words, key=len)]
        return words

    def sample_sentences(self, width_ems: float) -> list[str]:
        """Return body text like `sample_text`, most often from a capital to a period."""
        typeface = self.style.body
        if self.rng.bernoulli(0.1):
            return self.sample_text(width_ems)
        words = self.sample_text(width_ems)
        first = words[0][0].upper() + words[0][1:]
        words[0] = (
            first if self.script.code != "Geor" and typeface.has_characters(first) else words[0]
        )
        period = SENTENCE_ENDS.get(self.script.code, ".")
        if unicodedata.category(words[-1][-1])[0] in "LM" and typeface.has_characters(period):
            words[-1] += period
        return words

    def sample_label(self, width_ems: float, typeface: Typeface | None = None) -> list[str]:
        """Return text like `sample_text`, with a capital and without punctuation round words."""
        words = [
            "".join(c for c in word if not unicodedata.category(c).startswith("P") or c == "་")
            for word in self.sample_text(width_ems, typeface)
        ]
        first, *others = [word for word in words if word] or [self.sample_number("integer")]
        capitalized = first[0].upper() + first[1:]
        is_covered = (typeface or self.style.body).has_characters(capitalized)
        return [capitalized if is_covered else first, *others]

    def sample_number(self, kind: str | None = None) -> str:
        """Return a number of that `kind` of `NUMBER_PATTERNS`, or of any kind."""
        rng = self.rng
        pattern = rng.choice(NUMBER_PATTERNS[kind or rng.choice(list(NUMBER_PATTERNS))])
        alphabets = {"#": "0123456789", "1": "123456789", "A": "ABCDEFGHJKLMNPRSTUVWXYZ"}
        prefix = pattern[:2] if kind == "year" else ""
        return prefix + "".join(rng.choice(alphabets.get(c, c)) for c in pattern[len(prefix) :])

    def estimate_width(self, words: Sequence[str], typeface: Typeface | None = None) -> float:
        """Return the approximate length of `words` on one line, in ems."""
        typeface = typeface or self.style.body
        space = 0.28 if LANGUAGE_SCRIPTS[typeface.language].uses_spaces else 0
        return sum(len(word) * typeface.advance + space for word in words)

    def start_block(self, role: Role) -> None:
        """Start a block, to which the following spans belong."""
        self.record.roles.append(role)

    def add_word(
        self, text: str, typeface: Typeface, color: Color | None = None, is_reversed: bool = False
    ) -> str:
        """Record a word and return its markup. A newline in `text` breaks the line.

        If `is_reversed`, it has the background's color, and the caller paints behind it.
        """
        script = LANGUAGE_SCRIPTS[typeface.language]
        letters = [c for c in text if c.isalpha()]
        code = "Latn" if all(c.isascii() for c in letters) else script.code
        words = self.record.words
        color = self.style.background if is_reversed else color or self.style.foreground
        words.append(
            WordRecord(text.replace("\n", ""), code if letters else DIGITS, color, is_reversed)
        )
        call = f"w({len(words) - 1},{format_string(text)})"
        # A box prevents a line break inside the word. Only hyphenation may split one.
        is_breakable = not script.uses_spaces or any(c in "-/–—" for c in text[:-1])
        return f"#box({call})" if is_breakable else f"#{call}"

    def end_span(
        self,
        first_index: int,
        markup: str,
        typeface: Typeface,
        size: float,
        cell: CellPosition | None = None,
        is_vertical: bool = False,
    ) -> str:
        """Record the words from `first_index` as a span, and return `markup` in its font."""
        record = self.record
        record.spans.append(
            SpanRecord(
                len(record.roles) - 1,
                range(first_index, len(record.words)),
                size,
                LANGUAGE_SCRIPTS[typeface.language].code,
                not is_light(self.style.background),
                is_vertical,
                cell,
                self.clip,
            )
        )
        return f"#text(font:{format_fonts(typeface)},size:{size:.2f}pt)[{markup}]"

    def add_span(
        self,
        words: Sequence[str],
        typeface: Typeface | None = None,
        scale: float = 1,
        color: Color | None = None,
        cell: CellPosition | None = None,
    ) -> str:
        """Add `words` to the current block at `scale` times the body size, and return markup.

        A word that is a newline forces a line break.
        """
        typeface, first_index = typeface or self.style.body, len(self.record.words)
        separator = " " if LANGUAGE_SCRIPTS[typeface.language].uses_spaces else ""
        markup = separator.join(
            "#linebreak()" if word == "\n" else self.add_word(word, typeface, color)
            for word in words
        )
        return self.end_span(first_index, markup, typeface, scale * self.style.size, cell)

    def add_block(
        self,
        role: Role,
        words: Sequence[str],
        typeface: Typeface | None = None,
        scale: float = 1,
        color: Color | None = None,
    ) -> str:
        """Add a block of one span; see `add_span`."""
        self.start_block(role)
        return self.add_span(words, typeface, scale, color)

    def estimate_height(
        self, words: Sequence[str], width: float, typeface: Typeface | None = None, scale: float = 1
    ) -> float:
        """Return the approximate height of `words` in a column of `width`."""
        length = self.estimate_width(words, typeface) * self.style.size * scale
        return math.ceil(length / width) * self.line_pitch * scale
