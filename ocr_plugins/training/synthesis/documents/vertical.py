"""Chinese and Japanese set in vertical lines that run from right to left, in tiers."""

import unicodedata

from ocr_plugins.training.synthesis.documents.composer import (
    Composer,
    format_color,
    format_fonts,
    format_placement,
    format_string,
)
from ocr_plugins.training.synthesis.documents.figures import (
    draw_photo,
    format_line,
    format_rectangle,
)
from ocr_plugins.training.synthesis.documents.prose import sample_ruby
from ocr_plugins.training.synthesis.documents.style import Typeface


def _format_column(x: float, y: float, size: float, tracking: float, markup: str) -> str:
    """Return characters that `markup` separates by line breaks, each on a square of `size`."""
    settings = (
        f"#set par(leading:{tracking:.2f}pt,justify:false,first-line-indent:0pt);"
        '#set text(top-edge:0.88em,bottom-edge:-0.12em,features:("vert",));'
    )
    return format_placement(x, y, f"#block(width:{size * 1.5:.1f}pt)[{settings}{markup}]")


def _add_column(
    composer: Composer, x: float, y: float, height: float, typeface: Typeface, size: float
) -> str:
    """Add a vertical line of at most `height`, whose top left corner is (`x`, `y`)."""
    tracking = size * 0.25 * min(composer.style.extra_leading, 0.3)
    capacity = max(int(height / (size + tracking)), 1)
    first_index, parts, annotations, offset = len(composer.record.words), [], "", 0
    for word in composer.sample_words(capacity, typeface):
        word = "".join(c for c in word if unicodedata.east_asian_width(c) in "WF")
        if not (word := word[: capacity - offset]):
            continue
        parts.append(composer.add_word("\n".join(word), typeface))
        if ruby := sample_ruby(composer, word):
            annotation = (
                f"#text(font:{format_fonts(typeface)},size:{size / 2:.1f}pt,"
                f"fill:{format_color(composer.style.foreground)},{format_string('\n'.join(ruby))})"
            )
            top = y + offset * (size + tracking)
            annotations += _format_column(x + 1.03 * size, top, size / 2, 0, annotation)
        offset += len(word)
    markup = composer.end_span(
        first_index, "#linebreak()".join(parts), typeface, size, is_vertical=True
    )
    return _format_column(x, y, size, tracking, markup) + annotations


def _add_heading(composer: Composer, right: float, top: float, height: float, size: float) -> str:
    rng, markup = composer.rng, ""
    if rng.bernoulli(0.25):
        fill = rng.choice([composer.style.foreground, composer.style.accent])
        options = f"fill:{format_color(fill)}"
        markup = format_rectangle(right - 1.4 * size, top, 1.4 * size, height, options)
        composer = composer.with_background(fill)
    composer = composer.with_style(has_ruby=False)
    composer.start_block("heading")
    length = (height - size / 2) * rng.uniform(0.55, 1)
    x, y = right - 1.2 * size, top + size / 4
    return markup + _add_column(composer, x, y, length, composer.style.display, size)


def draw_vertical_text(composer: Composer, width: float, height: float) -> str:
    """Return placed markup that fills a region of that size with vertical text."""
    rng, style, size = composer.rng, composer.style, composer.style.size
    pitch = size * (rng.uniform(1.65, 2.1) if style.has_ruby else rng.uniform(1.25, 2))
    tier_count = max(min(rng.choice([1, 1, 2, 2, 3, 4, 6]), int(height / size / 12)), 1)
    gap = size * rng.uniform(1.3, 3)
    tier_height = (height - gap * (tier_count - 1)) / tier_count
    markup, has_rules = "", rng.bernoulli(0.5)
    if rng.bernoulli(0.6):
        title_size = min(size * rng.log_uniform(1.5, 5), width / 6, height / 5)
        markup += _add_heading(composer, width, 0, height, title_size)
        width -= 1.5 * title_size + size
    for tier in range(tier_count):
        top, right, left = tier * (tier_height + gap), width - size / 2, 0.0
        if tier and has_rules:
            y = (top - gap / 2) * 1j
            markup += format_line(y, width + y, f"0.5pt+{format_color(style.foreground)}")
        if tier_count > 1 and rng.bernoulli(0.25):
            left = width * rng.uniform(0.2, 0.5)
            markup += format_placement(0, top, draw_photo(composer, left - size, tier_height))
        while right - pitch > left:
            if rng.bernoulli(0.12) and right - left > 6 * pitch:
                heading_size = size * rng.uniform(1.2, 1.9)
                markup += _add_heading(composer, right, top, tier_height, heading_size)
                right -= 1.4 * heading_size + pitch / 2
            composer.start_block("paragraph")
            line_count = min(rng.randint(2, 10), int((right - left) / pitch))
            for index in range(line_count):
                indent = size if index == 0 else 0
                fraction = rng.uniform(0.2, 1) if index == line_count - 1 else 1
                length = (tier_height - indent) * fraction
                markup += _add_column(
                    composer, right - size, top + indent, length, style.body, size
                )
                right -= pitch
    return markup
