"""Tables with spans and header rows, and grids of single digits."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from ocr_plugins.training.synthesis.documents.composer import (
    NUMBER_PATTERNS,
    CellPosition,
    Composer,
    Fragment,
    format_color,
)
from ocr_plugins.training.synthesis.documents.prose import compose_caption, format_block
from ocr_plugins.training.synthesis.documents.style import Color, mix_colors, sample_tint
from ocr_plugins.training.synthesis.rng import Rng

_NUMBER_WIDTHS_EMS = {
    kind: 0.58 * max(map(len, patterns)) for kind, patterns in NUMBER_PATTERNS.items()
}
_MAX_COLUMN_COUNT = 16


def _sample_columns(width_ems: float, padding_ems: float, rng: Rng) -> list[tuple[str, float]]:
    """Return the kind of content and the text width in ems of each column."""
    text_fraction = rng.choice([0, 0, 0.25, 0.5, 1])
    main_kind = rng.choice(list(NUMBER_PATTERNS))
    max_count = rng.choice([2, 3, 3, 4, 4, 5, 6, 7, 9, _MAX_COLUMN_COUNT])
    columns = [("integer", 2.4)] if rng.bernoulli(0.15) else []
    if rng.bernoulli(0.9):
        columns.append(("text", min(rng.uniform(5, 16), 0.4 * width_ems)))
    while len(columns) < max_count:
        kind = main_kind if rng.bernoulli(0.6) else rng.choice(list(NUMBER_PATTERNS))
        column = (kind, max(_NUMBER_WIDTHS_EMS[kind], rng.uniform(2, 5)))
        if rng.bernoulli(text_fraction):
            column = ("text", min(rng.uniform(5, 20), 0.4 * width_ems))
        used_ems = sum(ems + padding_ems for _, ems in [*columns, column])
        if used_ems > width_ems and len(columns) >= 2:
            break
        columns.append(column)
    return columns


def _sample_positions(
    row_count: int, column_count: int, header_count: int, rng: Rng
) -> Iterator[CellPosition]:
    """Yield cells that tile the table, row by row."""
    if header_count == 2:
        cuts = [1, *(c for c in range(2, column_count) if rng.bernoulli(0.35)), column_count]
        groups = [(0, 1), *pairwise(cuts)]
        for start, stop in groups:
            yield CellPosition(0, start, 2 if stop - start == 1 else 1, stop - start, True)
        for start, stop in groups:
            if stop - start > 1:
                yield from (CellPosition(1, c, is_header=True) for c in range(start, stop))
    elif header_count:
        yield from (CellPosition(0, c, is_header=True) for c in range(column_count))
    section_probability = 0.18 if rng.bernoulli(0.12) else 0
    row_span_probability = 0.6 if not section_probability and rng.bernoulli(0.2) else 0
    column_span_probability = 0.08 if rng.bernoulli(0.12) else 0
    next_free_row = 0  # in the first column
    for row in range(header_count, row_count):
        if rng.bernoulli(section_probability):
            yield CellPosition(row, 0, 1, column_count)
            continue
        if row >= next_free_row:
            span = rng.randint(2, 4) if rng.bernoulli(row_span_probability) else 1
            next_free_row = min(row + span, row_count)
            yield CellPosition(row, 0, next_free_row - row)
        column = 1
        while column < column_count:
            span = 2 if column + 1 < column_count and rng.bernoulli(column_span_probability) else 1
            yield CellPosition(row, column, 1, span)
            column += span


def _format_rules(
    composer: Composer, table_style: str, header_count: int, row_count: int
) -> tuple[str, str]:
    """Return the `stroke` argument of a Typst table, and its further ruling lines."""
    rng, style = composer.rng, composer.style
    color = mix_colors(style.foreground, style.background, rng.choice([0, 0, 0.4, 0.7]))
    stroke = f"{rng.log_uniform(0.3, 1.2):.2f}pt+{format_color(color)}"
    if table_style == "grid":
        return stroke, ""
    if table_style == "horizontal":
        return f"(y:{stroke},x:none)", ""
    if table_style == "shaded":
        return f"1.2pt+{format_color(style.background)}", ""
    rows = {0, header_count, row_count}
    if table_style in ("borderless", "striped"):
        rows = {header_count} if header_count and rng.bernoulli(0.35) else set()
    rules = "".join(f"table.hline(y:{row},stroke:{stroke})," for row in sorted(rows))
    return f"(x:{stroke},y:none)" if table_style == "vertical" else "none", rules


def _sample_cell_words(
    composer: Composer, position: CellPosition, kind: str, width_ems: float, max_line_count: float
) -> list[str]:
    rng, style = composer.rng, composer.style
    if position.is_header:
        if kind != "text" and position.column_span == 1 and rng.bernoulli(0.2):
            return [composer.sample_number("year")]
        return composer.sample_label(width_ems * rng.choice([0.7, 0.9, 0.9, 1.8]), style.bold)
    if kind == "text" or position.column_span > 2:
        length_ems = min(width_ems, 30) * rng.uniform(0.35, max_line_count)
        return composer.sample_label(length_ems, style.secondary)
    return (
        [rng.choice(["-", "-", "–", "—", "..."])]
        if rng.bernoulli(0.04)
        else [composer.sample_number(kind)]
    )


def compose_bare_table(composer: Composer, width: float, max_height: float) -> Fragment:
    """Return a table without a caption, in the page's table style."""
    rng, style = composer.rng, composer.style
    scale, table_style = rng.uniform(0.78, 1), style.table_style
    size, inset_ems = scale * style.size, rng.uniform(0.25, 0.8)
    columns = _sample_columns(width / size, 2 * inset_ems, rng)
    leading_ems = style.secondary.min_line_pitch - 1 + min(style.extra_leading, 0.2)
    vertical_inset = size * (leading_ems / 2 + rng.log_uniform(0.06, 0.6))
    max_line_count = rng.choice([0.95, 0.95, 0.95, 1.8, 4])
    row_height = size * (1 + leading_ems) * max(0.8 * max_line_count, 1) + 2 * vertical_inset
    header_count = rng.choice([0, 1, 1, 1, 1, 1, 2 if len(columns) > 2 else 1])
    row_count = min(round(rng.log_uniform(3, 40)), int(max_height / row_height))
    row_count = max(row_count, header_count + 2)
    natural_ems = sum(ems + 2 * inset_ems for _, ems in columns)
    stretch = width / size / natural_ems
    if rng.bernoulli(0.35):
        stretch = min(stretch, rng.uniform(1, 1.4))
    widths_ems = [(ems + 2 * inset_ems) * stretch for _, ems in columns]

    tint = sample_tint(style, rng)
    header_fill = rng.choice([None, None, tint, style.accent])
    if table_style in ("striped", "shaded"):
        header_fill = rng.choice([tint, style.accent, style.accent])
    header_typeface = style.bold if rng.bernoulli(0.7) else style.secondary
    number_alignment = rng.choice(["end", "end", "center", "center", "start"])
    header_alignment = rng.choice([None, "center"])
    vertical_alignment = rng.choice(["top", "horizon"])
    empty_probability = rng.choice([0, 0, 0, 0.05, 0.3, 0.7 if table_style == "grid" else 0])
    has_empty_corner, has_bold_stub = rng.bernoulli(0.25), rng.bernoulli(0.15)

    def get_fill(position: CellPosition) -> Color | None:
        if position.is_header:
            return header_fill
        is_stripe = table_style == "striped" and position.row % 2 == 0
        return tint if is_stripe or table_style == "shaded" else None

    composer.start_block("table")
    cells = []
    for position in _sample_positions(row_count, len(columns), header_count, rng):
        row, column, row_span, column_span, is_header = position
        kind, fill = columns[column][0], get_fill(position)
        width_ems = sum(widths_ems[column : column + column_span]) - 2 * inset_ems
        words = _sample_cell_words(composer, position, kind, width_ems, max_line_count)
        is_empty = not is_header and column > 0 and rng.bernoulli(empty_probability)
        is_empty |= is_header and has_empty_corner and column == 0
        is_bold = column == 0 and (has_bold_stub or column_span > 1)
        typeface = header_typeface if is_header or is_bold else style.secondary
        words = [word for word in words if typeface.has_characters(word)]
        cell_composer = composer.with_background(fill) if fill else composer
        text = "" if is_empty else cell_composer.add_span(words, typeface, scale, cell=position)
        alignment = "start" if kind == "text" else number_alignment
        if is_header:
            alignment = "center" if column_span > 1 else header_alignment or alignment
        cells.append(
            f"table.cell(x:{column},y:{row},rowspan:{row_span},colspan:{column_span},"
            f"align:{alignment}+{vertical_alignment},"
            f"fill:{format_color(fill) if fill else 'none'})[{text}]"
        )
    stroke, rules = _format_rules(composer, table_style, header_count, row_count)
    markup = (
        f"#set par(leading:{leading_ems * size:.2f}pt);#align({rng.choice(['center', 'start'])},"
        f"table(columns:{_format_lengths([ems * size for ems in widths_ems])},stroke:{stroke},"
        f"inset:(x:{inset_ems * size:.1f}pt,y:{vertical_inset:.1f}pt),{rules}{','.join(cells)}))"
    )
    gap = style.size * rng.uniform(0.6, 1.6)
    return Fragment(format_block(markup, gap, gap, "breakable:false"), row_count * row_height + gap)


def compose_table(composer: Composer, width: float, max_height: float) -> Fragment:
    """Return a table, often with a caption above or below it and at times with a source note."""
    rng = composer.rng
    caption_position = rng.choice(["above", "above", "below", None, None])
    parts = [compose_caption(composer, width, "Table")] if caption_position == "above" else []
    parts.append(compose_bare_table(composer, width, max_height - 4 * composer.line_pitch))
    if caption_position == "below":
        parts.append(compose_caption(composer, width, "Table"))
    elif rng.bernoulli(0.25):
        words = composer.sample_label(rng.uniform(10, 60))
        note = composer.add_block("footnote", words, scale=0.78)
        parts.append(Fragment(format_block(note, 0, 0), composer.line_pitch))
    gap = composer.line_pitch * rng.uniform(0.7, 1.6)
    markup = format_block("".join(part.markup for part in parts), gap, gap, "breakable:false")
    return Fragment(markup, sum(part.height for part in parts) + gap)


def compose_digit_grid(composer: Composer, width: float, max_height: float) -> Fragment:
    """Return a table of one or two characters in each cell, as in a calendar or a score sheet."""
    rng, style = composer.rng, composer.style
    scale, max_value = rng.uniform(0.9, 1.7), rng.choice([1, 6, 9, 9, 9, 31, 99])
    size = scale * style.size
    row_height = size * rng.uniform(1.15, 2.6)
    cell_width = max(row_height * rng.uniform(0.8, 1.8), size * (1.2 + 0.9 * (max_value > 9)))
    stub_width = rng.uniform(5, 9) * size if rng.bernoulli(0.4) and width > 20 * size else 0
    column_count = max(min(rng.randint(3, 20), int((width - stub_width) / cell_width)), 2)
    row_count = max(min(rng.randint(2, 14), int(max_height / row_height)), 2)
    widths = [stub_width] * bool(stub_width) + [cell_width] * column_count
    empty_probability, has_header = rng.choice([0, 0, 0.15, 0.6]), rng.bernoulli(0.4)
    letters = "ABCDEFHKLMNPRSTXY" if rng.bernoulli(0.12) else ""
    composer.start_block("table")
    cells = []
    for row in range(row_count):
        for column in range(len(widths)):
            position = CellPosition(row, column, is_header=has_header and row == 0)
            words = [rng.choice(letters) if letters else str(rng.randint(0, max_value))]
            if stub_width and column == 0:
                words = composer.sample_label(0.7 * stub_width / size, style.secondary)
            elif position.is_header:
                words = [str(column + (not stub_width))]
            elif rng.bernoulli(empty_probability):
                words = []
            cells.append(f"[{composer.add_span(words, style.secondary, scale, cell=position)}]")
    table_style = rng.choice(["grid", "grid", "borderless", style.table_style])
    stroke, rules = _format_rules(composer, table_style, int(has_header), row_count)
    markup = (
        f"#table(columns:{_format_lengths(widths)},rows:{row_height:.1f}pt,inset:0pt,"
        f"align:center+horizon,stroke:{stroke},{rules}{','.join(cells)})"
    )
    gap = 1.5 * composer.line_pitch
    return Fragment(format_block(markup, gap, gap, "breakable:false"), row_count * row_height + gap)


def _format_lengths(lengths: Sequence[float]) -> str:
    return "(" + "".join(f"{length:.1f}pt," for length in lengths) + ")"
