"""Typesetting and rendering of random pages."""

import zlib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal, cast

import numpy as np
import pypdfium2
import typst
from numpy.typing import NDArray

from ocr_plugins.errors import OptionError
from ocr_plugins.scripts import HAN_SCRIPTS
from ocr_plugins.training.synthesis.documents.composer import Composer, format_color, format_fonts
from ocr_plugins.training.synthesis.documents.extraction import extract_blocks, format_index_color
from ocr_plugins.training.synthesis.documents.glyphs import read_glyphs
from ocr_plugins.training.synthesis.documents.ground_truth import PageTruth, RenderedPage
from ocr_plugins.training.synthesis.documents.pages import PAGE_KINDS, draw_page
from ocr_plugins.training.synthesis.documents.prose import get_paragraph_gap
from ocr_plugins.training.synthesis.documents.resources import (
    LANGUAGE_SCRIPTS,
    LANGUAGE_WEIGHTS,
    Resources,
    Split,
)
from ocr_plugins.training.synthesis.documents.style import Color, Style, sample_style
from ocr_plugins.training.synthesis.rng import Rng

POINTS_PER_INCH = 72
_VALIDATION_TEMPLATE_PERIOD = 5  # one template in this many is held out
_WATERMARK_PROBABILITY = 0.05
_TRANSPARENT = "#00000000"
_WITH_GRAPHICS = '#let c(hex)=rgb(hex)\n#let photo(..arguments)=image(..arguments,fit:"cover")\n'
_WITHOUT_GRAPHICS = f'#let c(hex)=rgb("{_TRANSPARENT}")\n#let photo(path,..size)=block(..size)\n'


@dataclass(frozen=True)
class TypesetPage:
    """A page that has its `truth`, in points, but no pixels yet.

    `word_colors` has the color of each word of `markup`, or `None` if the word is hidden.
    """

    truth: PageTruth
    style: Style
    markup: str
    word_colors: tuple[Color | None, ...]


def get_template_split(kind: str, style: Style) -> Split:
    """Return the split of a template: a page `kind` with a heading style and a table style."""
    checksum = zlib.crc32(f"{kind} {style.heading_style} {style.table_style}".encode())
    return "validation" if checksum % _VALIDATION_TEMPLATE_PERIOD == 0 else "train"


class DocumentGenerator:
    """Generates pages from a `directory` of `prepare_resources`. Use one in each process.

    The two values of `split` share no font family and no template.
    """

    def __init__(self, directory: Path, split: Split = "train") -> None:
        self.resources = Resources(directory, split)
        fonts = typst.Fonts(False, False, [directory / "fonts"])
        self._compiler = typst.Compiler(root=directory, font_paths=fonts, ignore_system_fonts=True)

    def typeset_page(
        self,
        rng: Rng,
        kind: str | None = None,
        language: str | None = None,
        has_watermark: bool | None = None,
    ) -> TypesetPage:
        """Return a page of a `kind` of `PAGE_KINDS` in `language`, which is the name of a pack.

        An argument that is `None` is drawn from `rng`. Raises `OptionError` if the resources have
        no font for `language`, or for vertical text if that is the `kind`.
        """
        kind, language = self._sample_kind_and_language(rng, kind, language)
        page_kind, script = PAGE_KINDS[kind], LANGUAGE_SCRIPTS[language]
        while True:
            style = sample_style(self.resources, language, page_kind.is_colorful, rng)
            if get_template_split(kind, style) == self.resources.split:
                break
        style = replace(style, size=style.size * rng.uniform(*page_kind.text_scale))
        if style.has_ruby:
            style = replace(style, extra_leading=max(style.extra_leading, 0.6))
        if kind == "receipt" and language == "eng" and rng.bernoulli(0.7):
            style = replace(style, body=style.monospaced, secondary=style.monospaced)
        width, height = rng.choice(page_kind.sizes)
        width *= 2 if kind == "spread" else 1
        if has_watermark is None:
            has_watermark = rng.bernoulli(_WATERMARK_PROBABILITY)
        composer = Composer(self.resources, rng, style, (0, 0, width, height))
        markup = _format_settings(composer) + draw_page(composer, kind, has_watermark)

        words = composer.record.words
        fills = [format_index_color(index) for index in range(len(words))]
        svg = self._compile(markup, fills, _WITHOUT_GRAPHICS, "svg")
        blocks, visible = extract_blocks(composer.record, read_glyphs(svg))
        is_right_to_left = script.right_to_left or kind == "vertical"
        truth = PageTruth((width, height), blocks, kind, language, is_right_to_left)
        colors = tuple(word.color if i in visible else None for i, word in enumerate(words))
        return TypesetPage(truth, style, markup, colors)

    def render_page(
        self, page: TypesetPage, dpi: float, with_text_mask: bool = False
    ) -> RenderedPage:
        """Return the clean image of `page` at `dpi`, with its truth in pixels."""
        fills = [f"#{bytes(color).hex()}" if color else _TRANSPARENT for color in page.word_colors]
        pixels = _rasterize(self._compile(page.markup, fills, _WITH_GRAPHICS, "pdf"), dpi)
        text_mask = None
        if with_text_mask:
            fills = ["#000000" if color else _TRANSPARENT for color in page.word_colors]
            pdf = self._compile(page.markup, fills, _WITHOUT_GRAPHICS, "pdf")
            text_mask = ~_rasterize(pdf, dpi)[..., 1]
        size = pixels.shape[1], pixels.shape[0]
        scale = np.divide(size, page.truth.size)
        return RenderedPage(pixels, page.truth.map_points(lambda p: p * scale, size), text_mask)

    def _sample_kind_and_language(
        self, rng: Rng, kind: str | None, language: str | None
    ) -> tuple[str, str]:
        languages = {
            name: weight
            for name, weight in LANGUAGE_WEIGHTS.items()
            if name in self.resources.fonts and language in (None, name)
        }
        vertical_languages = {
            name: weight
            for name, weight in languages.items()
            if LANGUAGE_SCRIPTS[name].code in HAN_SCRIPTS
        }
        kind = kind or rng.choose_weighted(
            {
                name: page_kind.weight
                for name, page_kind in PAGE_KINDS.items()
                if name != "vertical" or vertical_languages
            }
        )
        if not (candidates := vertical_languages if kind == "vertical" else languages):
            raise OptionError(
                f"the {self.resources.split} split of {self.resources.directory} has no font "
                f"for kind={kind!r} and language={language!r}"
            )
        return kind, rng.choose_weighted(candidates)

    def _compile(
        self, markup: str, fills: list[str], graphics: str, output_format: Literal["svg", "pdf"]
    ) -> bytes:
        """Compile `markup` with a fill color for each word and the definitions in `graphics`."""
        fill_array = "".join(f'"{fill}",' for fill in fills)
        source = f"#let fills=({fill_array})\n#let w(i,s)=text(fill:rgb(fills.at(i)),s)\n"
        output = self._compiler.compile(
            (source + graphics + markup).encode(), format=output_format, pdf_tags=False
        )
        return cast(bytes, output)


@cache
def load_generator(directory: Path) -> DocumentGenerator:
    """Return this process's generator of training pages for the resources in `directory`."""
    return DocumentGenerator(directory)


def _format_settings(composer: Composer) -> str:
    style, (_, _, width, height) = composer.style, composer.clip
    hyphenate, ligatures = ("true", "false") if style.is_hyphenated else ("false", "true")
    language_code = composer.script.language_codes[style.body.language][:2]
    return (
        f"#set page(width:{width}pt,height:{height}pt,margin:0pt,"
        f"fill:{format_color(style.background)})\n"
        f"#set text(font:{format_fonts(style.body)},size:{style.size:.2f}pt,fallback:false,"
        f'fill:{format_color(style.foreground)},lang:"{language_code}",overhang:false,'
        f"spacing:{style.word_spacing:.0%},"
        f"dir:{'rtl' if composer.script.right_to_left else 'ltr'},top-edge:0.75em,"
        f"bottom-edge:-0.25em,hyphenate:{hyphenate},ligatures:{ligatures},cjk-latin-spacing:none)\n"
        f"#set par(justify:{str(style.is_justified).lower()},"
        f"leading:{composer.line_pitch / style.size - 1:.3f}em,"
        f"spacing:{get_paragraph_gap(composer):.2f}pt,"
        f"first-line-indent:{style.indent:.2f}em)\n"
    )


def _rasterize(pdf: bytes, dpi: float) -> NDArray[np.uint8]:
    """Return the first page of `pdf` as RGB, (rows, columns, 3)."""
    with pypdfium2.PdfDocument(pdf) as document:
        bitmap = document[0].render(dpi / POINTS_PER_INCH, rev_byteorder=True)
        return np.array(bitmap.to_numpy()[..., :3])
