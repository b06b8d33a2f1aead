"""Columns of mixed content, with titles, asides, notes, headers and footers."""

from dataclasses import replace
from itertools import accumulate

from ocr_plugins.training.layout.schematic import forms, prose
from ocr_plugins.training.layout.schematic.canvas import CENTER, LEFT, RIGHT, Area, Canvas, Font
from ocr_plugins.training.layout.schematic.figures import add_figure
from ocr_plugins.training.layout.schematic.tables import add_table

_ELEMENT_WEIGHTS = {
    "heading": 2.5, "list": 1, "table": 0.8, "figure": 1, "formula": 0.35, "references": 0.15,
    "quotation": 0.25, "verse": 0.2, "fields": 0.15, "log": 0.05,
}  # fmt: skip


class Flow:
    """Fills columns with a mixture of elements that is fixed for the page."""

    def __init__(self, canvas: Canvas, element_probability: float = 0.55) -> None:
        self.canvas, rng = canvas, canvas.rng
        self.style = prose.sample_prose_style(canvas)
        self._weights = {"paragraph": 4.0} | {
            name: weight * rng.uniform(0.3, 2.5)
            for name, weight in _ELEMENT_WEIGHTS.items()
            if rng.bernoulli(element_probability)
        }
        self._heading_fonts = [
            prose.vary_font(canvas, 1, 1.15, 0.9),
            prose.vary_font(canvas, 1.1, 1.9, 0.65),
        ]
        self._note_font = prose.vary_font(canvas, 0.68, 0.9)
        self._heading_alignment = CENTER if rng.bernoulli(0.15) else LEFT
        self._is_continued = rng.bernoulli(0.4)

    def fill_column(self, area: Area) -> float:
        """Fill `area`, and return the y below the last line."""
        rng, previous, bottom = self.canvas.rng, "", area.top
        while area.height >= self.style.font.line_height:
            kind = "paragraph" if self._is_continued else rng.choose_weighted(self._weights)
            if kind == "heading" and (area.height < 5 or (previous == kind and rng.bernoulli(0.8))):
                kind = "paragraph"
            if kind != "paragraph" and previous:
                area = area.inset(0, 0, rng.uniform(0.1, 1.2))
            bottom = self.add_element(kind, area)
            spacing = (
                self.style.spacing
                if kind == "paragraph"
                else rng.uniform(0, 1)
                if kind == "heading"
                else rng.uniform(0.5, 1.8)
            )
            area, previous = area._replace(top=bottom + spacing), kind
        return bottom

    def add_element(self, kind: str, area: Area) -> float:
        """Add an element of `kind` at the top of `area`, and return the y below it."""
        canvas, rng, style = self.canvas, self.canvas.rng, self.style
        match kind:
            case "heading":
                return prose.add_heading(
                    canvas, area, rng.choice(self._heading_fonts), self._heading_alignment
                )
            case "list":
                return prose.add_list(canvas, area, style)
            case "table" | "figure" if area.height > 9 and area.width > 15:
                return add_captioned(canvas, area, kind)
            case "formula" if area.width > 15:
                return prose.add_formula(canvas, area)
            case "references":
                return prose.add_references(canvas, area, style.font)
            case "footnotes":
                canvas.add_horizontal_ruling(area.left, area.left + area.width * 0.4, area.top)
                return prose.add_list(
                    canvas, area.inset(0, 0, 0.4), replace(style, font=self._note_font), "footnote"
                )
            case "log":
                return prose.add_log(canvas, area)
        canvas.begin_block("paragraph")
        if kind == "verse" and area.height > 8:
            return prose.add_short_lines(
                canvas,
                area.inset(rng.uniform(0, 3)),
                style.font,
                rng.randint(2, 5),
                rng.choice((LEFT, CENTER)),
            )
        if kind == "fields" and area.width > 15:
            return forms.add_fields(canvas, area, rng.randint(2, 6), style.font, 1)
        if kind == "quotation" and area.width > 15:
            area, style = (
                area.inset(2, rng.choice((0, 2))),
                replace(style, font=prose.vary_font(canvas, 0.85, 1), indent=0),
            )
        line_count = rng.randint(1, style.max_line_count)
        bottom = prose.add_paragraph(
            canvas, area, style, line_count, is_continued=self._is_continued
        )
        self._is_continued = line_count * style.font.line_height > area.height
        return bottom


def add_captioned(canvas: Canvas, area: Area, kind: str, max_row_count: int = 14) -> float:
    """Add a "table" or "figure", by `kind`, with its caption; return the y below them."""
    rng = canvas.rng
    position = rng.choose_weighted(
        {"above": 5 if kind == "table" else 2, "below": 2 if kind == "table" else 5, "": 2}
    )
    if position == "above":
        area = area._replace(
            top=prose.add_caption(canvas, area._replace(bottom=area.top + 4))
            + rng.uniform(0.2, 1.2)
        )
    area = area._replace(bottom=area.bottom - 2)
    if kind == "table":
        bottom = add_table(canvas, area, max_row_count)
    else:
        margin = area.width * rng.uniform(0, 0.2) * rng.bernoulli(0.5)
        bottom = area.top + min(rng.log_uniform(8, 40), area.height)
        add_figure(canvas, Area(area.left + margin, area.top, area.right - margin, bottom))
    for add_text, is_present in (
        (prose.add_caption, position == "below"),
        (prose.add_note, rng.bernoulli(0.25)),
    ):
        if is_present:
            bottom = add_text(
                canvas, Area(area.left, bottom + rng.uniform(0.2, 1.2), area.right, area.bottom + 2)
            )
    return bottom


def split_columns(canvas: Canvas, area: Area, count: int) -> list[Area]:
    """Divide `area` into `count` columns with gutters, and possibly ruling lines, between them."""
    rng = canvas.rng
    gutter = rng.choice((rng.uniform(0.8, 1.6), rng.uniform(1, 2.5), rng.log_uniform(1, 7)))
    weights = [rng.uniform(0.5, 1) for _ in range(count)] if rng.bernoulli(0.2) else [1.0] * count
    edges = list(
        accumulate(
            ((area.width + gutter) * weight / sum(weights) for weight in weights), initial=area.left
        )
    )
    gutter = min(gutter, area.width / count / 4)
    for x in edges[1:-1] if rng.bernoulli(0.15) else ():
        canvas.add_vertical_ruling(x - gutter / 2, area.top, area.bottom)
    return [
        area._replace(left=edges[index], right=edges[index + 1] - gutter) for index in range(count)
    ]


def add_margin_line(canvas: Canvas, area: Area, role: str) -> None:
    """Add up to three blocks of `role`, a page header or footer, at the top of `area`."""
    rng, font = canvas.rng, prose.vary_font(canvas, 0.7, 1.1, 0.2)
    alignments = sorted(rng.sample((LEFT, CENTER, RIGHT), rng.choice((1, 1, 2, 2, 3))))
    number_alignment = (
        rng.choice(alignments) if rng.bernoulli(0.8 if role == "page_footer" else 0.5) else None
    )
    for alignment in alignments:
        canvas.begin_block(role)
        tokens = canvas.text.sample_phrase(rng.randint(1, 8), canvas.text.sample_case())
        if alignment == number_alignment:
            tokens = canvas.text.sample_number(
                rng.choice(("{d}", "{d}{e}", "{d}{e}", "{d}{e}{f}", "Page {d} of {e}", "- {d} -"))
            )
        canvas.add_line(
            canvas.take_line(tokens, area.width / (2 * len(alignments) - 0.8), font),
            area,
            font,
            alignment,
        )
    if rng.bernoulli(0.3):
        canvas.add_horizontal_ruling(
            area.left,
            area.right,
            area.top + (font.line_height + 0.2 if role == "page_header" else -0.3),
        )


def add_section(flow: Flow, area: Area, column_count: int, plain_weight: float = 14) -> float:
    """Add columns of one article, and possibly an aside that is read after them.

    `plain_weight` is the frequency of sections without an aside, relative to 4.5 for those with one.
    """
    canvas, rng = flow.canvas, flow.canvas.rng
    aside, placement = (
        None,
        rng.choose_weighted({"": plain_weight, "margin": 1.2, "below": 2.5, "inset": 0.8})
        if area.height > 12
        else "",
    )
    if placement == "margin" and area.width > 32:
        width, top = (
            area.width * rng.uniform(0.2, 0.42),
            area.top + area.height * rng.uniform(0.15, 0.8),
        )
        aside, area = (
            Area(area.left, top, area.left + width - rng.uniform(1, 3), area.bottom),
            area.inset(width),
        )
        column_count = max(column_count - 1, 1)
    columns = split_columns(canvas, area, column_count)
    if placement == "below" and column_count > 2:
        count, top = (
            rng.randint(2, column_count - 1),
            area.top + area.height * rng.uniform(0.4, 0.8),
        )
        aside = Area(area.left, top + rng.uniform(1, 9), columns[count - 1].right, area.bottom)
        columns[:count] = [column._replace(bottom=top) for column in columns[:count]]
    elif placement == "inset" and column_count > 1 and columns[0].width > 15:
        return _add_columns_around_inset(flow, columns)
    elif (
        column_count > 1 and area.height > 20 and rng.bernoulli(0.2)
    ):  # a figure above some columns
        start = rng.randrange(column_count)
        stop, top = (
            rng.randint(start + 1, column_count),
            area.top + area.height * rng.uniform(0.2, 0.6),
        )
        canvas.add_texture(
            Area(columns[start].left, area.top, columns[stop - 1].right, top - 1),
            rng.uniform(0.05, 0.8),
        )
        columns[start:stop] = [column._replace(top=top) for column in columns[start:stop]]
    if column_count > 1 and rng.bernoulli(0.35):
        columns[-1] = columns[-1]._replace(
            bottom=columns[-1].top + columns[-1].height * rng.uniform(0.25, 1)
        )
    shift = rng.choice((0, 0, 0, 1.5))
    bottom, has_notes = area.top, column_count > 1 and rng.bernoulli(0.12)
    for column in columns:
        note_height = rng.uniform(2, column.height / 3) * (
            has_notes and column.height > 15 and rng.bernoulli(0.7)
        )
        bottom = max(
            bottom,
            flow.fill_column(
                Area(
                    column.left,
                    column.top + rng.uniform(0, shift),
                    column.right,
                    column.bottom - note_height,
                )
            ),
        )
        if note_height:
            bottom = max(
                bottom,
                flow.add_element(
                    "footnotes", column._replace(top=column.bottom - note_height + 0.8)
                ),
            )
    return max(bottom, _add_aside(canvas, aside)) if aside else bottom


def _add_columns_around_inset(flow: Flow, columns: list[Area]) -> float:
    canvas, rng, step = flow.canvas, flow.canvas.rng, flow.style.font.line_height
    index, line_count = rng.randrange(len(columns) - 1), max(int(columns[0].height / step), 6)
    start = rng.randint(1, line_count - 4)
    stop, depth = (
        rng.randint(start + 3, min(start + 9, line_count)),
        columns[index].width * rng.uniform(0.15, 0.45),
    )
    style = replace(flow.style, indent=0)
    for position, column in enumerate(columns):
        canvas.begin_block("paragraph")
        for first, last, is_narrow in (
            (0, start, False),
            (start, stop, True),
            (stop, line_count, False),
        ):
            part = Area(
                column.left,
                column.top + first * step,
                column.right,
                column.top + last * step + 0.01,
            )
            part = part.inset(
                depth * (is_narrow and position == index + 1),
                depth * (is_narrow and position == index),
            )
            if last > first:
                prose.add_paragraph(canvas, part, style, line_count + 1, is_continued=True)
    top, margin = columns[0].top, rng.uniform(0.8, max(0.6 * depth, 1))
    _add_aside(
        canvas,
        Area(
            columns[index].right - depth + margin,
            top + (start + rng.uniform(0.4, 1.2)) * step,
            columns[index + 1].left + depth - margin,
            top + (stop - 0.4) * step,
        ),
    )
    return top + line_count * step


def _add_aside(canvas: Canvas, area: Area) -> float:
    rng, top = canvas.rng, area.top
    if area.height > 6 and rng.bernoulli(0.35):
        font, alignment = prose.vary_font(canvas, 1, 1.4, 0.8), rng.choice((LEFT, CENTER))
        area = area._replace(top=prose.add_heading(canvas, area, font, alignment) + 0.5)
    canvas.begin_block("paragraph", "caption")
    font = canvas.body if rng.bernoulli(0.35) else prose.vary_font(canvas, 0.75, 1.4, 0.3)
    style = replace(
        prose.sample_prose_style(canvas, font), indent=0, alignment=rng.choice((LEFT, LEFT, CENTER))
    )
    bottom = prose.add_paragraph(canvas, area, style, rng.randint(2, 9))
    if rng.bernoulli(0.35):
        canvas.add_frame(Area(area.left - 0.4, top - 0.3, area.right + 0.4, bottom + 0.3))
    return bottom


def _add_title(canvas: Canvas, area: Area, font: Font) -> float:
    """Add a heading in `font`, possibly after a chapter number and before a byline."""
    rng, alignment = canvas.rng, canvas.rng.choice((LEFT, LEFT, CENTER))
    if rng.bernoulli(0.2):
        canvas.begin_block("heading")
        label = [
            *canvas.text.sample_phrase(1, canvas.text.sample_case()),
            *canvas.text.sample_number("{d}"),
        ]
        bottom = canvas.add_lines(
            [label], area, font._replace(size=max(font.size * rng.uniform(0.5, 1), 1)), alignment
        )
        area = area._replace(top=bottom + rng.uniform(0.8, 3))
    bottom = prose.add_heading(canvas, area, font, alignment)
    if rng.bernoulli(0.25):
        canvas.begin_block("paragraph")
        byline_font = prose.vary_font(canvas, 0.9, min(font.size * 0.85, 1.4), 0.25)
        return prose.add_short_lines(
            canvas,
            area._replace(top=bottom + rng.uniform(0.3, 2)),
            byline_font,
            rng.randint(1, 4),
            alignment,
        )
    return bottom


def add_article_page(
    canvas: Canvas, area: Area, column_count: int, margin_probability: float
) -> None:
    """Fill `area` with sections of `column_count` columns; `margin_probability` is that of a footer."""
    rng, flow = (
        canvas.rng,
        Flow(
            canvas,
            canvas.rng.choice(
                (0.05, 0.55, 0.55, 0.8) if column_count == 1 else (0, 0.15, 0.4, 0.7)
            ),
        ),
    )
    if rng.bernoulli(margin_probability * 0.7):
        add_margin_line(canvas, area.inset(0, 0, -rng.uniform(2.2, 5)), "page_header")
    note_height = rng.uniform(2, 8) * (area.height > 25 and rng.bernoulli(0.2))
    rest = area._replace(bottom=area.bottom - note_height)
    section_count = rng.choice((1, 1, 2, 3)) if column_count > 1 else 1
    for index in range(section_count):
        if rng.bernoulli(0.7 if index else 0.3):
            font = prose.vary_font(canvas, 1.2, 2 if rng.bernoulli(0.7) else 4, 0.6)._replace(
                pitch=rng.uniform(1, 1.3)
            )
            rest = rest._replace(
                top=_add_title(canvas, rest.inset(0, 0, rng.uniform(0, 2)), font)
                + rng.uniform(0.3, 2.5)
            )
        if column_count > 1 and rng.bernoulli(0.25):
            kind = rng.choice(("paragraph", "table", "figure", "verse"))
            rest = rest._replace(
                top=flow.add_element(kind, rest._replace(bottom=rest.top + rest.height / 2))
                + rng.uniform(0.8, 2.5)
            )
        section = rest._replace(
            bottom=rest.top
            + max(rest.height / (section_count - index), 3 * canvas.body.line_height)
        )
        rest = rest._replace(top=add_section(flow, section, column_count) + rng.uniform(1.5, 4))
        if index < section_count - 1 and rng.bernoulli(0.3):
            canvas.add_horizontal_ruling(area.left, area.right, rest.top - 0.7)
    if note_height:
        if rng.bernoulli(0.6):
            canvas.add_horizontal_ruling(
                area.left, area.left + area.width * rng.choice((0.3, 1)), rest.top - 0.4
            )
        style = prose.sample_prose_style(canvas, prose.vary_font(canvas, 0.68, 0.9))
        rest = rest._replace(
            top=prose.add_list(
                canvas, rest._replace(bottom=rest.top + note_height), style, "footnote"
            )
            + 1
        )
    if rng.bernoulli(margin_probability):
        add_margin_line(canvas, rest.inset(0, 0, rng.log_uniform(0.2, 12)), "page_footer")
