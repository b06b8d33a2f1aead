"""Whole pages: margins, running heads, and regions of columns filled with components."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from ocr_plugins.training.synthesis.documents import figures, forms, margins, prose, tables
from ocr_plugins.training.synthesis.documents.composer import (
    Composer,
    Fragment,
    format_color,
    format_placement,
)
from ocr_plugins.training.synthesis.documents.ground_truth import Box
from ocr_plugins.training.synthesis.documents.style import sample_tint
from ocr_plugins.training.synthesis.documents.vertical import draw_vertical_text

type Component = Callable[[Composer, float, float], Fragment]

_A4, _LETTER, _A5, _TABLOID = (595, 842), (612, 792), (420, 595), (792, 1100)
_MIN_COLUMN_EMS = 11
_CLIP_MARGIN = 12  # round a region, for glyphs that overhang its top and sides


@dataclass(frozen=True)
class PageKind:
    """The distributions from which pages of one kind are drawn.

    `weight` is the kind's relative frequency, and `components` has those of its components.
    """

    weight: float
    components: Mapping[Component, float]
    column_counts: tuple[int, ...] = (1,)
    sizes: tuple[tuple[int, int], ...] = (_A4, _LETTER)
    text_scale: tuple[float, float] = (1, 1)
    title_probability: float = 0.3
    max_title_scale: float = 2.6
    max_band_count: int = 1  # horizontal bands, each with its own columns
    sidebar_probability: float = 0
    footnote_probability: float = 0
    running_head_probability: float = 0.6
    is_colorful: bool = False


def _compose_callout(composer: Composer, width: float, max_height: float) -> Fragment:
    """Return text in a framed, tinted or reversed box."""
    rng, style = composer.rng, composer.style
    fill = rng.choice([style.background, sample_tint(style, rng), style.accent])
    inner, inset = composer.with_background(fill), style.size * rng.uniform(0.5, 1.2)
    height = min(max_height, composer.line_pitch * rng.uniform(3, 12))
    content = _compose_flow(inner, _SIDEBAR, width - 2 * inset, height, height)
    stroke = figures.sample_stroke(composer) if fill == style.background else "none"
    options = f"fill:{format_color(fill)},stroke:{stroke},inset:{inset:.1f}pt,breakable:false"
    markup = prose.format_block(content.markup, 1.2 * style.size, 1.2 * style.size, options)
    return Fragment(markup, content.height + 2 * inset + style.size)


def _compose_side_by_side(composer: Composer, width: float, max_height: float) -> Fragment:
    """Return two or three short columns inside the flow, such as text beside a figure."""
    rng, style = composer.rng, composer.style
    count = min(rng.choice([2, 2, 2, 3, 4]), int(width / style.size / (_MIN_COLUMN_EMS + 2)))
    if count < 2:
        return prose.compose_paragraph(composer, width, max_height)
    gutter = style.size * rng.uniform(1, 3)
    column_width = (width - gutter * (count - 1)) / count
    height = min(max_height, composer.line_pitch * rng.uniform(5, 18))
    parts = [
        figures.compose_figure(composer, column_width, height)
        if rng.bernoulli(0.4)
        else _compose_flow(composer, _SIDEBAR, column_width, 0.7 * height, height)
        for _ in range(count)
    ]
    cells = ",".join(f"[{part.markup}]" for part in parts)
    grid = f"#grid(columns:(1fr,)*{count},column-gutter:{gutter:.1f}pt,{cells})"
    markup = prose.format_block(grid, composer.line_pitch, composer.line_pitch, "breakable:false")
    return Fragment(markup, max(part.height for part in parts) + composer.line_pitch)


_PARAGRAPH, _HEADING, _LIST = prose.compose_paragraph, prose.compose_heading, prose.compose_list
_TABLE, _FIGURE, _DIVIDER = tables.compose_table, figures.compose_figure, figures.compose_divider
_SIDEBAR: dict[Component, float] = {_PARAGRAPH: 4, _HEADING: 2, _LIST: 1.5}
_ARTICLE: dict[Component, float] = {
    _PARAGRAPH: 12,
    _HEADING: 2.5,
    _FIGURE: 1.2,
    _LIST: 0.4,
    _DIVIDER: 0.2,
    _compose_callout: 0.4,
    prose.compose_quotation: 0.5,
}
_REPORT = _ARTICLE | {
    _PARAGRAPH: 9,
    _HEADING: 4,
    _LIST: 2,
    _TABLE: 2,
    _FIGURE: 1.8,
    _compose_side_by_side: 0.5,
    prose.compose_entries: 0.2,
    prose.compose_code: 0.1,
}
_FORM: dict[Component, float] = {
    forms.compose_fields: 6,
    forms.compose_check_boxes: 2,
    forms.compose_addresses: 1,
    tables.compose_bare_table: 1.2,
    tables.compose_digit_grid: 0.3,
    _HEADING: 2,
    _PARAGRAPH: 1.2,
    _DIVIDER: 0.7,
}
_BOOK = PageKind(
    7,
    {_PARAGRAPH: 14, _HEADING: 1, prose.compose_quotation: 1, _DIVIDER: 0.3, _FIGURE: 0.3},
    sizes=(_A5, _A5, (480, 700)),
    title_probability=0.2,
    footnote_probability=0.35,
    running_head_probability=0.85,
)
PAGE_KINDS = {
    "book": _BOOK,
    "spread": replace(_BOOK, weight=3, components=_ARTICLE, column_counts=(1, 1, 1, 2)),
    "report": PageKind(20, _REPORT, footnote_probability=0.25, sidebar_probability=0.08),
    "paper": PageKind(12, _REPORT, (2, 2, 2, 2, 3), max_band_count=2, footnote_probability=0.2),
    "magazine": PageKind(
        11,
        _ARTICLE,
        (2, 2, 3, 3, 4),
        text_scale=(0.85, 1),
        title_probability=0.65,
        max_title_scale=9,
        max_band_count=2,
        sidebar_probability=0.3,
        is_colorful=True,
    ),
    "newspaper": PageKind(
        5,
        _ARTICLE,
        (3, 4, 5, 6),
        (_TABLOID, _A4),
        (0.8, 0.95),
        title_probability=0.95,
        max_title_scale=7,
        max_band_count=3,
        sidebar_probability=0.45,
    ),
    "dictionary": PageKind(2, {prose.compose_entries: 9, _HEADING: 1}, (2, 2, 3), (_A5, _A4)),
    "contents": PageKind(1.5, {prose.compose_contents: 3, _HEADING: 1}, title_probability=0.8),
    "letter": PageKind(4, {_PARAGRAPH: 6, forms.compose_addresses: 2, _LIST: 0.7, _HEADING: 0.4}),
    "form": PageKind(6, _FORM, title_probability=0.8),
    "statement": PageKind(
        9,
        {
            _TABLE: 6,
            forms.compose_addresses: 1.5,
            forms.compose_fields: 1,
            _HEADING: 2,
            _PARAGRAPH: 1,
        },
        sizes=(_A4, _LETTER, (842, 595)),
        title_probability=0.6,
    ),
    "cards": PageKind(3, {forms.compose_cards: 6, _HEADING: 1}, text_scale=(0.75, 1)),
    "receipt": PageKind(
        3,
        {
            forms.compose_centered_lines: 2,
            forms.compose_fields: 3,
            tables.compose_bare_table: 2,
            figures.compose_barcode: 0.4,
            _DIVIDER: 2,
        },
        sizes=((230, 500), (250, 700)),
        title_probability=0.8,
        running_head_probability=0,
    ),
    "slide": PageKind(
        7,
        {
            _LIST: 4,
            _PARAGRAPH: 1.5,
            _FIGURE: 2,
            _TABLE: 1.3,
            _HEADING: 1,
            _compose_side_by_side: 3,
            _compose_callout: 0.5,
        },
        sizes=((720, 405), (720, 540)),
        text_scale=(1, 1.8),
        title_probability=0.95,
        sidebar_probability=0.15,
        is_colorful=True,
    ),
    "code": PageKind(1.5, {prose.compose_code: 5, _PARAGRAPH: 1, _HEADING: 0.5}, sizes=(_A5, _A4)),
    "screen": PageKind(
        2.5,
        _REPORT | {forms.compose_buttons: 6, forms.compose_fields: 2, forms.compose_check_boxes: 1},
        sizes=((800, 500), (300, 620)),
        sidebar_probability=0.6,
        is_colorful=True,
    ),
    "digits": PageKind(
        3.5,
        {
            tables.compose_digit_grid: 5,
            forms.compose_display: 3,
            _HEADING: 1,
            forms.compose_fields: 0.5,
        },
        sizes=(_A5, (595, 420), (400, 260)),
    ),
    "vertical": PageKind(4, {}, sizes=(_A5, _A5, _A4, (595, 420)), title_probability=0.25),
}


def _compose_flow(
    composer: Composer,
    components: Mapping[Component, float],
    width: float,
    total_height: float,
    column_height: float,
) -> Fragment:
    """Return components for columns of `width` and `column_height`, up to `total_height`."""
    markup, height, previous = "", 0.0, None
    while height < total_height or previous is _HEADING:
        component = composer.rng.choose_weighted(components)
        remaining = min(column_height - height % column_height, total_height - height)
        is_repeated = component is previous and component in (_HEADING, _DIVIDER)
        if is_repeated or (component is _HEADING and height >= total_height):
            continue
        if remaining < 7 * composer.line_pitch and _PARAGRAPH in components:
            component = _PARAGRAPH
        max_height = max(remaining, 4 * composer.line_pitch)
        if component is _PARAGRAPH:
            max_height = max(total_height - height, composer.line_pitch)
        fragment = component(composer, width, max_height)
        markup, height, previous = markup + fragment.markup, height + fragment.height, component
    return Fragment(markup, height)


def _draw_region(composer: Composer, box: Box, compose: Callable[[Composer], str]) -> str:
    """Return the markup from `compose`, placed in `box`. What overflows `box` is clipped."""
    left, top, right, bottom = box
    margin, descent = _CLIP_MARGIN, 0.3 * composer.style.size
    clip = (left - margin, top - margin, right + margin, bottom + descent)
    content = compose(replace(composer, clip=clip))
    return format_placement(
        clip[0],
        clip[1],
        f"#block(width:{clip[2] - clip[0]:.1f}pt,height:{clip[3] - clip[1]:.1f}pt,clip:true,"
        f"inset:(x:{margin}pt,top:{margin}pt,bottom:{descent:.1f}pt))[#set align(start);{content}]",
    )


def _draw_article(composer: Composer, kind: PageKind, box: Box, column_count: int) -> str:
    """Return an optional title and spanning figure or table, and columns under them."""
    rng, style = composer.rng, composer.style
    width, height = box[2] - box[0], box[3] - box[1]
    column_count = max(min(column_count, int(width / style.size / (_MIN_COLUMN_EMS + 1))), 1)
    gutter = style.size * rng.log_uniform(0.8, 3)
    column_width = (width - gutter * (column_count - 1)) / column_count

    def compose(composer: Composer) -> str:
        parts = []
        if rng.bernoulli(kind.title_probability):
            max_scale = max(min(kind.max_title_scale, height / style.size / 7), 1.5)
            parts.append(prose.compose_title(composer, width, max_scale))
        if column_count > 1 and height > 30 * style.size and rng.bernoulli(0.3):
            spanning = [c for c in (_FIGURE, _TABLE, _PARAGRAPH) if c in kind.components]
            parts += [
                c(composer, width, 0.35 * height) for c in rng.sample(spanning, bool(spanning))
            ]
        rest = max(height - sum(part.height for part in parts), 3 * composer.line_pitch)
        if not kind.components:
            text_box = (box[0], box[3] - rest + style.size * bool(parts), box[2], box[3])
            drawing = draw_vertical_text(composer, width, text_box[3] - text_box[1])
            body = format_placement(0, text_box[1] - box[1], drawing)
            return "".join(part.markup for part in parts) + body
        fill_fraction = rng.uniform(0.03, 1) if rng.bernoulli(0.2) else 1.05
        total_height = rest * column_count * fill_fraction
        flow = _compose_flow(composer, kind.components, column_width, total_height, rest)
        rules = ""
        if rng.bernoulli(0.2):
            stroke = figures.sample_stroke(composer)
            for index in range(1, column_count):
                x = index * (column_width + gutter) - gutter / 2
                rules += format_placement(x, 0, f"#line(angle:90deg,length:100%,stroke:{stroke})")
        columns = f"#columns({column_count},gutter:{gutter:.1f}pt)[{flow.markup}]"
        head = "".join(part.markup for part in parts)
        return f"{head}#block(width:100%,height:1fr,above:{composer.line_pitch:.1f}pt)[{rules}{columns}]"

    return _draw_region(composer, box, compose)


def _draw_band(composer: Composer, kind: PageKind, box: Box) -> str:
    """Return an article, at times with a sidebar or a second article beside it."""
    rng, style = composer.rng, composer.style
    left, top, right, bottom = box
    column_count = rng.choice(kind.column_counts)
    if right - left < 36 * style.size or not rng.bernoulli(kind.sidebar_probability):
        return _draw_article(composer, kind, box, column_count)
    gap, side_width = style.size * rng.uniform(1.3, 3), (right - left) * rng.uniform(0.25, 0.42)
    is_side_left = rng.bernoulli(0.35)
    cut = left + side_width if is_side_left else right - side_width
    boxes = [(left, top, cut - gap / 2, bottom), (cut + gap / 2, top, right, bottom)]
    markup = ""
    for index in (1, 0) if composer.script.right_to_left else (0, 1):
        if (index == 0) != is_side_left:
            markup += _draw_article(composer, kind, boxes[index], max(column_count - 1, 1))
            continue
        x0, y0, x1, y1 = boxes[index]
        fill = rng.choice([style.background, sample_tint(style, rng), style.accent])
        inset = 0 if fill == style.background else 0.8 * style.size
        markup += figures.format_rectangle(x0, y0, x1 - x0, y1 - y0, f"fill:{format_color(fill)}")
        side = composer.with_background(fill).with_style(size=style.size * rng.uniform(0.85, 1))
        side_kind = replace(kind, components=_SIDEBAR | {_FIGURE: 0.6}, max_title_scale=2)
        markup += _draw_article(
            side, side_kind, (x0 + inset, y0 + inset, x1 - inset, y1 - inset), 1
        )
    return markup


def _draw_leaf(composer: Composer, kind: PageKind, x: float, width: float, height: float) -> str:
    """Return one page of that size whose left edge is at `x`."""
    rng, size = composer.rng, composer.style.size
    margin = width * rng.uniform(0.04, 0.14)
    left, right = x + margin, x + width - margin * rng.uniform(0.8, 1.2)
    top, bottom = height * rng.uniform(0.025, 0.07), height * (1 - rng.uniform(0.025, 0.07))
    markup = ""
    if rng.bernoulli(0.08):
        gap = min(margin, top, height - bottom) * rng.uniform(0.55, 0.85)
        markup += margins.draw_border(composer, (left - gap, top - gap, right + gap, bottom + gap))
    if rng.bernoulli(kind.running_head_probability):
        markup += margins.draw_running_head(composer, "page_header", left, right, top)
        top += size * rng.uniform(2.2, 4.5)
    footer_y = bottom - size if rng.bernoulli(kind.running_head_probability) else None
    bottom -= size * rng.uniform(2.2, 4.5) if footer_y else 0
    notes_height = (
        height * rng.uniform(0.06, 0.16) if rng.bernoulli(kind.footnote_probability) else 0
    )

    band_weights = [rng.uniform(1, 2.5) for _ in range(rng.randint(1, kind.max_band_count))]
    body_height = bottom - notes_height - top
    for index, weight in enumerate(band_weights):
        band_bottom = top + body_height * weight / sum(band_weights)
        if index:
            top += size * 2
            if rng.bernoulli(0.5):
                y = (top - size) * 1j
                markup += figures.format_line(left + y, right + y, figures.sample_stroke(composer))
        band_kind = replace(kind, title_probability=1) if index else kind
        markup += _draw_band(composer, band_kind, (left, top, right, band_bottom))
        top = band_bottom
    if notes_height:
        markup += _draw_region(
            composer,
            (left, top + size, right, bottom),
            lambda notes: prose.compose_footnotes(notes, right - left, notes_height).markup,
        )
    if footer_y:
        markup += margins.draw_running_head(composer, "page_footer", left, right, footer_y)
    if margin > 3 * size and rng.bernoulli(0.4 if kind.components is _FORM else 0.04):
        number_x = rng.choice([x + margin / 2, x + width - 0.4 * margin])
        markup += margins.draw_margin_number(composer, number_x, height * rng.uniform(0.2, 0.85))
    return markup


def draw_page(composer: Composer, kind_name: str, has_watermark: bool) -> str:
    """Return the markup of a page of `PAGE_KINDS[kind_name]` that fills `composer.clip`."""
    kind, (_, _, width, height) = PAGE_KINDS[kind_name], composer.clip
    markup = margins.draw_watermark(composer, width, height) if has_watermark else ""
    if kind_name != "spread":
        return markup + _draw_leaf(composer, kind, 0, width, height)
    offsets = (width / 2, 0) if composer.script.right_to_left else (0, width / 2)
    return markup + "".join(_draw_leaf(composer, kind, x, width / 2, height) for x in offsets)
