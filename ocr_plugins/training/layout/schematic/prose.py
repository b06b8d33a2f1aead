"""Paragraphs, headings, lists and other running text. Each `add_` function returns the y below its text."""

from dataclasses import dataclass
from itertools import islice

from ocr_plugins.training.layout.schematic.canvas import (
    CENTER,
    JUSTIFY,
    LEFT,
    RIGHT,
    Area,
    Canvas,
    Font,
)

_LIST_MARKERS = ("•", "•", "•", "-", "*", "e", "", "{n}.", "{n}.", "{n})", "({a})", "{a}.", "[{n}]")
_FORMULA_SYMBOLS = ("x", "f(x)", "2", "dt", "Q(h)", "n", "1", "(t,w)", "Na+", "log", "pH")


@dataclass(frozen=True)
class ProseStyle:
    """The conventions that the paragraphs of one page share."""

    font: Font
    alignment: float
    indent: float
    spacing: float
    max_line_count: int
    hyphenation_probability: float


def sample_prose_style(canvas: Canvas, font: Font | None = None) -> ProseStyle:
    """Return conventions for `font`, by default the body font."""
    rng, font = canvas.rng, font or canvas.body
    indent = rng.uniform(0.8, 3) * rng.bernoulli(0.45)
    spacing = (
        0 if rng.bernoulli(0.7 if indent else 0.02) else rng.uniform(0.3, 1.2) * font.line_height
    )
    alignment = rng.choose_weighted({JUSTIFY: 10, LEFT: 10, CENTER: 0.4, RIGHT: 0.2})
    return ProseStyle(
        font, alignment, indent, spacing, rng.choice((4, 8, 12, 20, 30)), rng.choice((0, 0.3))
    )


def vary_font(
    canvas: Canvas, min_size: float, max_size: float, bold_probability: float = 0
) -> Font:
    """Return a font with a size between `min_size` and `max_size`, possibly of another family or color."""
    rng, body = canvas.rng, canvas.body
    font = body._replace(
        size=rng.log_uniform(min_size, max_size), is_bold=rng.bernoulli(bold_probability)
    )
    if rng.bernoulli(0.5):
        font = font._replace(pitch=rng.uniform(1.1, 1.4))
    if rng.bernoulli(0.4):
        font = font._replace(
            width_scale=body.width_scale * rng.uniform(0.85, 1.2), log_stroke=rng.gauss(0, 0.08)
        )
    return font._replace(log_contrast=-rng.uniform(0, 0.7) * rng.bernoulli(0.15))


def add_paragraph(
    canvas: Canvas,
    area: Area,
    style: ProseStyle,
    line_count: int,
    prefix: tuple[str, ...] = (),
    is_continued: bool = False,
) -> float:
    """Add up to `line_count` lines to the current block, starting with the tokens `prefix`.

    A paragraph that `is_continued` began in the previous column. One that exceeds `area` is cut off.
    """
    rng, font = canvas.rng, style.font
    prose, pending = canvas.text.sample_prose(not is_continued), list(prefix)
    fitting_count = min(line_count, max(int(area.height / font.line_height), 1))
    insets = [
        (style.indent * (index == 0 and not is_continued), 0.0) for index in range(fitting_count)
    ]
    if fitting_count > 3 and not is_continued and not prefix and rng.bernoulli(0.07):
        # The capital's box may extend over the line below it.
        depth, overshoot = rng.randint(2, 4), rng.choice((1, 1, rng.uniform(1, 1.45)))
        capital = font._replace(size=depth * font.line_height * 1.15 * overshoot, pitch=0.87)
        end = canvas.add_line(
            [rng.choice("ATWSH")], area, capital, LEFT, canvas.get_baseline(area.top, font)
        )
        insets[:depth] = [(end - area.left + 0.2, 0)] * depth
    elif (
        fitting_count > 5 and area.width > 18 and rng.bernoulli(0.04)
    ):  # text flows around a figure
        start, width = rng.randrange(fitting_count - 4), area.width * rng.uniform(0.25, 0.5)
        stop, is_left = rng.randint(start + 3, fitting_count), rng.bernoulli(0.5)
        insets[start:stop] = [(width * is_left, width * (not is_left))] * (stop - start)
        left = area.left if is_left else area.right - width + 1
        canvas.add_texture(
            Area(
                left,
                area.top + start * font.line_height,
                left + width - 1,
                area.top + stop * font.line_height,
            ),
            rng.random(),
        )
    # In typed text, lines often break early and after a clause.
    is_typed = style.alignment != JUSTIFY and rng.bernoulli(0.25)
    for index, inset in enumerate(insets):
        line_area, is_last = area.inset(*inset, index * font.line_height), index == line_count - 1
        pending += islice(prose, max(int(area.width / font.size / 1.5) + 2 - len(pending), 0))
        min_fraction = 0.1 if is_last else 0.75 if is_typed else 1
        tokens = canvas.take_line(pending, line_area.width * rng.uniform(min_fraction, 1), font)
        if is_last:
            tokens[-1] = tokens[-1].rstrip(".,") + rng.choice("........::") * rng.bernoulli(0.9)
        elif is_typed and rng.bernoulli(0.5):
            tokens[-1] = tokens[-1].rstrip(".,") + rng.choice("..,")
            if pending and tokens[-1].endswith("."):
                pending[0] = pending[0].capitalize()
        elif rng.bernoulli(style.hyphenation_probability):
            tokens[-1] = tokens[-1][:-1] + "-"
        alignment = LEFT if is_last and style.alignment == JUSTIFY else style.alignment
        if (
            rng.bernoulli(0.1 if index == 0 else 0.015) and len(tokens) > 3
        ):  # emphasis or a run-in heading
            count = rng.randint(1, 3)
            end = canvas.add_line(tokens[:count], line_area, font._replace(is_bold=True))
            tokens, line_area = (
                tokens[count:],
                line_area._replace(left=end + canvas.get_space_width(font)),
            )
            alignment = min(alignment, LEFT)
        canvas.add_line(tokens, line_area, font, alignment)
    return area.top + fitting_count * font.line_height


def add_heading(canvas: Canvas, area: Area, font: Font, alignment: float) -> float:
    """Add a heading block, which may be numbered, wrapped or underlined."""
    rng = canvas.rng
    canvas.begin_block("heading")
    case = (
        canvas.text.sample_case()
        if font.is_bold or font.size > 1.12
        else rng.choice(("upper", "title"))
    )
    tokens = canvas.text.sample_phrase(rng.choice((1, 1, 2, 2, 3, 3, 4, 5, 6, 8, 11)), case)
    tokens[-1] += rng.choice("?:::.") * rng.bernoulli(0.22)
    if rng.bernoulli(0.3):
        number = canvas.text.sample_number(
            rng.choice(("{d}", "{d}.", "{d}.{e}", "{d}.{e}.", "{d}.{e}.{f}", "B.", "IV."))
        )
        if alignment == LEFT and area.width > 10 * font.size and rng.bernoulli(0.5):
            area = area._replace(
                left=canvas.add_line(number, area, font) + font.size * rng.uniform(0.5, 2)
            )
        else:
            tokens = [*number, *tokens]
    elif rng.bernoulli(0.08):
        tokens = [tokens[0], *canvas.text.sample_number("{d}")]
    bottom = canvas.add_lines(
        canvas.wrap_tokens(tokens, area.width, font)[:3], area, font, alignment
    )
    if rng.bernoulli(0.1):
        canvas.add_horizontal_ruling(area.left, area.right, bottom + 0.1)
    return bottom


def add_list(canvas: Canvas, area: Area, style: ProseStyle, role: str = "list_item") -> float:
    """Add a block of `role` for each item of a list with hanging or inline markers."""
    rng, font = canvas.rng, style.font
    marker = rng.choice(("{n}", "{n}", "{n}.", "*") if role == "footnote" else _LIST_MARKERS)
    area = area.inset(
        min(rng.uniform(0, 3) * rng.bernoulli(0.6) * (role != "footnote"), area.width / 6)
    )
    spacing, max_line_count = (
        rng.uniform(0.1, 1) * rng.bernoulli(0.55),
        rng.choice((1, 1, 2, 3, 4, 6)),
    )
    first, gap, is_hanging = (
        rng.choice((1, 1, 1, 8, 23)),
        rng.log_uniform(0.3, 2),
        rng.bernoulli(0.8),
    )
    marker_font = (
        font._replace(size=font.size * 0.65, pitch=font.pitch) if marker == "{n}" else font
    )
    item_style = ProseStyle(
        font, min(style.alignment, LEFT), 0, 0, 0, style.hyphenation_probability
    )
    for number in range(first, first + rng.randint(1 if role == "footnote" else 2, 9)):
        if area.height < font.line_height:
            break
        canvas.begin_block(role)
        token = marker.format(n=number, a="abcdefghi"[number - first])
        item = area.inset(2 * (number > first and area.width > 15 and rng.bernoulli(0.08)))
        line_count = rng.randint(1, max_line_count)
        if not token:  # the bullet was not recognized
            canvas.add_texture(
                Area(item.left, item.top + 0.45, item.left + 0.3, item.top + 0.75), 1
            )
            item = item.inset(0.4 + gap)
        elif is_hanging:
            end = canvas.add_line(
                [token], item, marker_font, LEFT, canvas.get_baseline(item.top, font)
            )
            item = item._replace(left=end + gap)
        bottom = add_paragraph(
            canvas, item, item_style, line_count, (token,) if token and not is_hanging else ()
        )
        area = area._replace(top=bottom + spacing)
    return area.top


def add_references(canvas: Canvas, area: Area, font: Font) -> float:
    """Add unnumbered entries with a hanging indent."""
    rng = canvas.rng
    indent, spacing = rng.uniform(1, 3), rng.uniform(0, 1) * rng.bernoulli(0.6)
    style = ProseStyle(font, rng.choice((LEFT, JUSTIFY)), -indent, 0, 0, 0.1)
    for _ in range(rng.randint(3, 12)):
        if area.height > font.line_height:
            canvas.begin_block("paragraph", "list_item")
            prefix = (*canvas.text.sample_phrase(2, "title"), "A.,", "(2004).")
            area = area._replace(
                top=add_paragraph(canvas, area.inset(indent), style, rng.randint(1, 4), prefix)
                + spacing
            )
    return area.top


def add_short_lines(
    canvas: Canvas, area: Area, font: Font, line_count: int, alignment: float = LEFT
) -> float:
    """Add unwrapped lines to the current block, as of an address, a verse or a sign."""
    rng, case = canvas.rng, canvas.rng.choice(("title", "sentence", "sentence", "upper", "lower"))
    max_word_count, number_probability = rng.choice((2, 3, 4, 6, 9)), rng.choice((0, 0.4))
    lines = []
    for _ in range(line_count):
        tokens = canvas.text.sample_phrase(rng.randint(max_word_count // 2, max_word_count), case)
        if rng.bernoulli(number_probability):
            tokens.insert(rng.choice((0, len(tokens))), canvas.text.sample_number()[0])
        tokens[-1] += "," * rng.bernoulli(0.15)
        lines.append(canvas.take_line(tokens, area.width, font))
    return canvas.add_lines(lines, area, font, alignment)


def add_caption(canvas: Canvas, area: Area) -> float:
    """Add the caption of a figure or table."""
    rng, font = canvas.rng, vary_font(canvas, 0.75, 1.12, 0.45)
    canvas.begin_block("caption")
    number = canvas.text.sample_number(
        rng.choice(("{d}.", "{d}:", "{d}.{e}", "{d}.{e}.", "{d}", "{d}{e}."))
    )
    prefix = (
        rng.choice(("Figure", "Table", "Fig.", "FIGURE", "TABLE", "Table:", "Diagram", "Cuadro")),
        *number,
    ) * rng.bernoulli(0.85)
    style = ProseStyle(font, rng.choice((LEFT, LEFT, CENTER, JUSTIFY)), 0, 0, 0, 0)
    return add_paragraph(canvas, area, style, rng.choice((1, 1, 1, 2, 2, 3, 5)), prefix)


def add_note(canvas: Canvas, area: Area) -> float:
    """Add the source line or notes under a figure or table."""
    canvas.begin_block("caption", "footnote", "paragraph")
    style = ProseStyle(vary_font(canvas, 0.7, 1), LEFT, 0, 0, 0, 0)
    return add_paragraph(
        canvas,
        area,
        style,
        canvas.rng.choice((1, 1, 2, 3)),
        ("Source:",) * canvas.rng.bernoulli(0.6),
    )


def add_formula(canvas: Canvas, area: Area) -> float:
    """Add a displayed equation, with its number. Its terms are symbols or quantities with units."""
    rng, font = canvas.rng, vary_font(canvas, 0.9, 1.35)
    canvas.begin_block("paragraph")
    area, x = area.inset(0, 0, 0.6), area.left + area.width * rng.uniform(0.05, 0.35)
    has_units, fraction_probability = rng.bernoulli(0.35), rng.choice((0.1, 0.3, 0.9))
    for index in range(rng.randint(3, 9)):
        is_fraction = index % 2 == 0 and rng.bernoulli(fraction_probability)
        terms = [
            [rng.choice("==+-x×")]
            if index % 2
            else [
                *canvas.text.sample_number(),
                *canvas.text.sample_phrase(rng.randint(0, 2), "lower"),
            ]
            if has_units
            else rng.choices(_FORMULA_SYMBOLS, k=rng.randint(1, 3))
            for _ in range(1 + is_fraction)
        ]
        size = 1 if has_units else rng.choice((1, 1, 1, 0.7, 1.6))
        term_font = font._replace(size=font.size * size, pitch=font.pitch / size)
        end = x + max(canvas.measure_width(term, term_font) for term in terms)
        if end > area.right - 3:
            break
        for term, offset in zip(
            terms, (-0.7 * font.size, 0.7 * font.size) if is_fraction else (0,), strict=True
        ):
            canvas.add_line(term, Area(x, area.top + offset, end, 0), term_font, CENTER)
        if is_fraction and end - x > 2.5:
            canvas.add_horizontal_ruling(x, end, area.top + font.line_height / 2)
        x = end + rng.uniform(0.2, 0.8)
    if rng.bernoulli(0.6):
        canvas.begin_cell(columns=(1, 2))
        canvas.add_line(canvas.text.sample_number("({d}.{e})"), area, font, RIGHT)
    return area.top + font.line_height + 0.6


def add_log(canvas: Canvas, area: Area) -> float:
    """Add lines of a log or listing, whose tokens align because they follow one pattern."""
    rng = canvas.rng
    font = canvas.body._replace(is_monospaced=rng.bernoulli(0.7))
    canvas.begin_block("paragraph")
    pattern = [
        rng.choice(("{d}{e}{f}", "{d}{e}:{f}{d}", "{d}:", "2026-0{d}-1{e}"))
        if rng.bernoulli(0.3)
        else canvas.text.sample_word()
        for _ in range(rng.randint(5, 15))
    ]
    count = min(rng.randint(3, 25), max(int(area.height / font.line_height), 1))
    lines = [
        canvas.take_line(canvas.text.sample_number(" ".join(pattern)), area.width, font)
        for _ in range(count)
    ]
    return canvas.add_lines(lines, area, font)
