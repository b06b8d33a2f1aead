"""Page templates."""

from collections.abc import Callable
from dataclasses import replace

from ocr_plugins.training.layout.labels import LabeledPage
from ocr_plugins.training.layout.schematic import forms, prose
from ocr_plugins.training.layout.schematic.articles import (
    Flow,
    add_article_page,
    add_captioned,
    add_margin_line,
    add_section,
    split_columns,
)
from ocr_plugins.training.layout.schematic.canvas import CENTER, LEFT, Area, Canvas
from ocr_plugins.training.layout.schematic.contents import add_contents
from ocr_plugins.training.layout.schematic.newspapers import compose_newspaper
from ocr_plugins.training.layout.schematic.tables import add_table
from ocr_plugins.training.synthesis.rng import Rng

type Template = Callable[[Canvas], None]


def compose_page(rng: Rng, template_weights: dict[Template, float] | None = None) -> LabeledPage:
    """Return a random page of a template in `template_weights`, by default of any template."""
    while True:
        template = rng.choose_weighted(template_weights or _TEMPLATE_WEIGHTS)
        canvas = Canvas(rng, 0.5 if template is _compose_receipt else 0.07)
        template(canvas)
        if page := canvas.finish_page():
            return page


def _compose_report(canvas: Canvas) -> None:
    add_article_page(
        canvas, Area(0, 0, canvas.rng.uniform(24, 56), canvas.rng.uniform(20, 68)), 1, 0.75
    )


def _compose_columns(canvas: Canvas) -> None:
    rng = canvas.rng
    count = rng.choose_weighted({2: 6, 3: 4, 4: 1, 5: 0.4})
    width = count * rng.uniform(12, 32 if count < 4 else 18)
    add_article_page(canvas, Area(0, 0, width, rng.uniform(20, 75)), count, 0.6)


def _compose_excerpt(canvas: Canvas) -> None:
    rng, count = canvas.rng, canvas.rng.choice((1, 1, 2, 2, 3))
    add_article_page(
        canvas, Area(0, 0, count * rng.uniform(10, 30), rng.uniform(2, 22)), count, 0.05
    )


def _compose_aside(canvas: Canvas) -> None:
    rng, count = canvas.rng, canvas.rng.choice((2, 3, 3, 3, 4))
    area = Area(0, 0, count * rng.uniform(17, 28), rng.uniform(14, 40))
    add_section(Flow(canvas, 0.05), area, count, plain_weight=0.3)


def _compose_spread(canvas: Canvas) -> None:
    rng, flow = canvas.rng, Flow(canvas, 0.15)
    width, height, gap = rng.uniform(14, 32), rng.uniform(7, 45), rng.uniform(3, 12)
    has_header, footer_offset = rng.bernoulli(0.5), rng.uniform(1.2, 5)
    if rng.bernoulli(0.6):
        canvas.add_texture(
            Area(width + gap / 2 - 0.5, -4, width + gap / 2 + 0.5, height + 6),
            rng.uniform(0.3, 1),
            rng.choice((2, 4)),
        )
    for left in (0, width + gap):
        area = Area(left, 0, left + width, height)
        if has_header:
            add_margin_line(canvas, area.inset(0, 0, -3), "page_header")
        flow.fill_column(area)
        if not has_header:
            canvas.begin_block("page_footer")
            canvas.add_line(
                canvas.text.sample_number("{d}{e}"),
                area.inset(0, 0, height + footer_offset),
                canvas.body,
                CENTER,
            )


def _compose_tables(canvas: Canvas) -> None:
    rng = canvas.rng
    area, flow = Area(0, 0, rng.log_uniform(25, 110), 80), Flow(canvas)
    if rng.bernoulli(0.35):
        add_table(canvas, area, rng.choice((5, 5, 10, 25, 60)))
        return
    if area.width > 40 and rng.bernoulli(0.2):
        _add_table_beside_prose(canvas, area)
        return
    for kind in (
        rng.choice(("heading", "heading", "verse", "fields", "paragraph")),
        rng.choice(("", "", "verse", "paragraph")),
    ):
        if kind and rng.bernoulli(0.7):
            area = area._replace(
                top=flow.add_element(kind, area._replace(bottom=area.top + 8.1))
                + rng.uniform(0.1, 2)
            )
    layout = rng.choose_weighted(
        {"alone": 6, "stacked": 2, "beside prose": 2.5 * (area.width > 45), "above columns": 1}
    )
    if layout == "beside prose":
        _add_table_beside_prose(canvas, area)
        return
    for _ in range(2 if layout == "stacked" else 1):
        bottom = (
            add_table(canvas, area, 20)
            if rng.bernoulli(0.5)
            else add_captioned(canvas, area, "table", 20)
        )
        area = area._replace(top=bottom + rng.uniform(1.5, 4))
    if layout == "above columns" or rng.bernoulli(0.3):
        add_section(
            flow,
            area._replace(bottom=area.top + rng.uniform(2, 14)),
            1 + (layout == "above columns" and area.width > 30),
        )


def _add_table_beside_prose(canvas: Canvas, area: Area) -> None:
    rng, is_tall = canvas.rng, canvas.rng.bernoulli(0.3)
    flow, offset = Flow(canvas, 0.6 if is_tall else 0.1), rng.uniform(0, 6) * rng.bernoulli(0.65)
    flow.style = replace(flow.style, font=canvas.body._replace(pitch=rng.log_uniform(1.1, 2.4)))
    table_index, height = rng.randrange(2), rng.uniform(15, 55) if is_tall else rng.uniform(4, 20)
    for index, column in enumerate(split_columns(canvas, area, 2)):
        if index == table_index:
            add_table(canvas, column, 45 if is_tall else 14)
        else:
            if index and rng.bernoulli(0.5):  # the text runs around a narrow table
                left = canvas.measure_block_right() + rng.uniform(1, 4)
                column = column._replace(left=min(left, column.left))
            flow.fill_column(
                column._replace(top=area.top + offset, bottom=area.top + offset + height)
            )


def _compose_receipt(canvas: Canvas) -> None:
    rng, font = canvas.rng, canvas.body
    area, has_rulings = Area(0, 0, rng.uniform(18, 30), 90), rng.bernoulli(0.6)
    for kind in (
        "title",
        "center",
        "fields",
        "fields",
        "items",
        "table",
        "items",
        "items",
        "table",
        "center",
    ):
        if not rng.bernoulli(0.15 if kind == "table" else 0.75):
            continue
        canvas.begin_block(*(("heading", "paragraph") if kind == "title" else ("paragraph",)))
        if kind == "title":
            bottom = prose.add_short_lines(
                canvas, area, prose.vary_font(canvas, 1, 1.8, 0.6), 1, CENTER
            )
        elif kind == "center":
            bottom = prose.add_short_lines(canvas, area, font, rng.randint(1, 6), CENTER)
        elif kind == "fields":
            bottom = forms.add_fields(canvas, area, rng.randint(1, 5), font, 2)
        elif kind == "items":
            bottom = forms.add_priced_items(canvas, area, rng.randint(1, 9))
        else:
            bottom = add_table(canvas, area._replace(bottom=area.top + 10), 4)
        area = area._replace(top=bottom + rng.uniform(0.3, 1.6))
        if has_rulings and rng.bernoulli(0.7):
            y = (bottom + area.top) / 2
            canvas.add_texture(
                Area(area.left, y, area.right, y), rng.uniform(0.7, 1), rng.choice((1, 4))
            )


def _compose_form(canvas: Canvas) -> None:
    rng, flow = canvas.rng, Flow(canvas)
    area = Area(0, 0, rng.uniform(30, 65), rng.uniform(15, 65))
    is_letter = rng.bernoulli(0.35)
    is_boxed = not is_letter and rng.bernoulli(0.3)  # its sections form a grid of one column
    weights = {
        "fields": 1.5 if is_letter else 7,
        "answers": 1.5,
        "options": 1.2 * (not is_letter),
        "addresses": 2.5 * is_letter,
        "heading": 1.2,
        "verse": 1,
        "paragraph": 1.2,
        "table": 0.8,
        "items": 0.5,
    }
    while area.height > 3:
        kind = rng.choose_weighted(weights)
        part = area.inset(
            area.width * rng.uniform(0, 0.45) * rng.bernoulli(0.2),
            area.width * rng.uniform(0, 0.2) * rng.bernoulli(0.3),
        )
        if kind == "fields":
            canvas.begin_block("paragraph")
            bottom = forms.add_fields(canvas, part, rng.randint(1, 10), canvas.body)
        elif kind == "answers":
            bottom = forms.add_answers(canvas, area)
        elif kind == "options":
            bottom = forms.add_options(canvas, part)
        elif kind == "addresses":
            bottom = forms.add_addresses(canvas, area)
        elif kind == "items":
            bottom = forms.add_priced_items(canvas, part, rng.randint(2, 5))
        elif kind == "table":
            bottom = add_table(canvas, area, 7)
        else:
            bottom = flow.add_element(kind, part._replace(bottom=part.top + 8.1))
        gap = rng.uniform(0.8, 3)
        if is_boxed or rng.bernoulli(0.12):
            frame_bottom = bottom + (gap - 0.3 if is_boxed else 0.3)
            canvas.add_frame(Area(area.left - 0.7, area.top - 0.3, area.right + 0.7, frame_bottom))
        area = area._replace(top=bottom + gap)


def _compose_special(canvas: Canvas) -> None:
    rng, area = canvas.rng, Area(0, 0, canvas.rng.uniform(28, 65), canvas.rng.uniform(15, 55))
    kind = rng.choose_weighted({"cards": 4, "contents": 7, "log": 1.5, "figures": 3, "panels": 2.5})
    if rng.bernoulli(0.5):
        area = area._replace(
            top=prose.add_heading(
                canvas, area, prose.vary_font(canvas, 1.1, 2.2, 0.6), rng.choice((LEFT, CENTER))
            )
            + rng.uniform(0.5, 3)
        )
    if kind == "cards":
        forms.add_cards(canvas, area)
    elif kind == "contents":
        add_contents(canvas, area)
    elif kind == "panels":
        heading_font, style = (
            prose.vary_font(canvas, 1, 1.5, 0.85),
            replace(prose.sample_prose_style(canvas), indent=0),
        )
        count, alignment = (
            rng.randint(2, max(int(area.width / 15), 2)),
            rng.choice((LEFT, LEFT, CENTER)),
        )
        for _ in range(rng.randint(1, 3)):
            bottoms = []
            for column in split_columns(canvas, area._replace(bottom=area.top + 12), count):
                top = prose.add_heading(canvas, column, heading_font, alignment) + 0.4
                canvas.begin_block("paragraph")
                bottoms.append(
                    prose.add_paragraph(
                        canvas,
                        column._replace(top=top),
                        replace(style, alignment=alignment),
                        rng.randint(1, 5),
                    )
                )
            area = area._replace(top=max(bottoms) + rng.uniform(2, 6))
    elif kind == "log":
        prose.add_log(canvas, area)
    else:
        for column in split_columns(canvas, area, rng.randint(1, 1 + int(area.width / 28))):
            add_captioned(canvas, column._replace(bottom=column.top + 26), "figure")


def _compose_sign(canvas: Canvas) -> None:
    rng, area = canvas.rng, Area(0, 0, canvas.rng.uniform(10, 35), 60)
    alignment, scatter = rng.choice((LEFT, CENTER, CENTER)), rng.choice((0, 0, 15))
    if rng.bernoulli(0.5):
        canvas.add_texture(Area(-5, -5, 50, 50), rng.uniform(0, 0.5), rng.choice((1, 2, 4, 4)))
    for _ in range(rng.randint(1, 6)):
        canvas.begin_block("paragraph", "heading")
        shift, font = rng.uniform(0, scatter), prose.vary_font(canvas, 0.7, 2.5, 0.4)
        bottom = prose.add_short_lines(
            canvas, area.inset(shift, -shift), font, rng.choice((1, 1, 2, 3)), alignment
        )
        area = area._replace(top=bottom + rng.log_uniform(0.2, 5))


_TEMPLATE_WEIGHTS: dict[Template, float] = {
    _compose_report: 20,
    _compose_columns: 15,
    _compose_excerpt: 18,
    _compose_spread: 2,
    _compose_aside: 9,
    compose_newspaper: 10,
    _compose_tables: 26,
    _compose_receipt: 10,
    _compose_form: 16,
    _compose_special: 11,
    _compose_sign: 4,
}
