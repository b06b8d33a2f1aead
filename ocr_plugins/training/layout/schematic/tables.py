"""Tables with header rows, spanning cells and wrapped cells."""

from itertools import accumulate

from ocr_plugins.layout.measurement import HORIZONTAL_RULING, OTHER_GRAPHICS
from ocr_plugins.layout.relations import Attribute
from ocr_plugins.training.layout.schematic.canvas import CENTER, LEFT, Area, Canvas
from ocr_plugins.training.layout.schematic.prose import vary_font
from ocr_plugins.training.layout.schematic.table_cells import (
    MAX_WORD_COUNTS,
    Cell,
    sample_body,
    sample_column_kinds,
    sample_header,
)


def add_table(canvas: Canvas, area: Area, max_row_count: int = 14) -> float:
    """Add a table of up to `max_row_count` body rows at the top of `area`; return the y below it."""
    rng = canvas.rng
    font = canvas.body if rng.bernoulli(0.5) else vary_font(canvas, 0.75, 1.05)
    kinds = sample_column_kinds(canvas, area.width / font.size)
    has_prose = "prose" in kinds or "long phrase" in kinds
    rulings = rng.choose_weighted(
        {
            "grid": 4 + 2 * has_prose + 4 * (kinds.count("prose") > 1),
            "rows": 3,
            "header": 2.5,
            "columns": 0.7,
            "groups": 1.2,
            "none": 2.5,
        }
    )
    if rng.bernoulli(0.04):  # only its ruling lines make a single column a table
        kinds, rulings = [rng.choice(("phrase", "long phrase"))], "grid"
    header_count = rng.choose_weighted({0: 1.8, 1: 7, 2: 3.2 * (len(kinds) > 2)})
    if len(kinds) == 2 and rulings == "none" and kinds[0] in MAX_WORD_COUNTS:
        header_count = 1  # otherwise it is a list of labels and values
    row_count = header_count + rng.randint(
        1 if has_prose and header_count and rulings == "grid" else 2,
        min(max_row_count, 7) if "prose" in kinds else max_row_count,
    )
    is_blank = header_count > 0 and rng.bernoulli({"grid": 0.12, "none": 0}.get(rulings, 0.05))
    cells = sample_header(canvas, kinds, header_count, font) + sample_body(
        canvas, kinds, range(header_count, row_count), font, is_blank, rulings != "none"
    )
    padding = font.size * rng.log_uniform(0.2 if rulings in ("grid", "columns") else 0.4, 1.5)
    edges = _fit_columns(canvas, cells, kinds, header_count, area, padding)
    row_padding = (
        font.size
        * rng.log_uniform(0.03, 1.2)
        * (rulings in ("grid", "rows") or has_prose or rng.bernoulli(0.7))
    )
    # Only between ruling lines can a cell have several paragraphs.
    break_probability = rng.choice((0, 0.15, 0.3)) * (rulings in ("grid", "rows"))
    wrapped = [
        _wrap_cell(
            canvas,
            cell,
            edges[cell.columns[1]] - edges[cell.columns[0]] - 2 * padding,
            break_probability,
        )
        for cell in cells
    ]
    if any(
        len(lines) > 1 and cell.rows[0] >= header_count
        for cell, lines in zip(cells, wrapped, strict=True)
    ) and rng.bernoulli(0.8):
        row_padding = max(
            row_padding, font.size * rng.uniform(0.15, 0.5) * (rulings not in ("grid", "rows"))
        )
    heights = [font.line_height + 2 * row_padding] * row_count
    for cell, lines in sorted(
        zip(cells, wrapped, strict=True), key=lambda pair: pair[0].rows[1] - pair[0].rows[0]
    ):
        deficit = (
            len(lines) * cell.font.line_height + 2 * row_padding - sum(heights[slice(*cell.rows)])
        )
        heights[cell.rows[1] - 1] += max(deficit, 0)
    tops = list(accumulate(heights, initial=area.top))
    row_count = sum(top <= area.bottom for top in tops[1:])
    if row_count < max(header_count + 1, 2):
        return area.top
    canvas.begin_block("table")
    has_leaders, leader_bit = rng.bernoulli(0.06), rng.choice((HORIZONTAL_RULING, OTHER_GRAPHICS))
    body_position = rng.choice((0, 0, 0, 0.5, 0.5, 1 if rng.bernoulli(0.3) else 0))
    header_position, span_position = rng.choice((0, 0.5, 1)), rng.choice((0, 0.5))
    # A "groups" table has ruling lines after some of its rows and columns only.
    ruled_rows, ruled_columns = (
        {index for index in range(count + 1) if rulings == "groups" and rng.bernoulli(probability)}
        for count, probability in ((row_count, 0.3), (len(kinds), rng.choice((0, 0.4, 1))))
    )
    ruled_rows |= {
        cell.rows[1] for cell in cells if cell.rows[1] - cell.rows[0] > 1 and rulings == "groups"
    }
    halftone_density = rng.uniform(0.2, 1) * rng.bernoulli(0.08)
    shaded_columns = {index for index in range(len(kinds)) if rng.bernoulli(0.2)}
    for cell, lines in zip(cells, wrapped, strict=True):
        (start, stop), is_header = cell.rows, cell.rows[0] < header_count
        if start >= row_count:
            continue
        stop = min(stop, row_count)
        box = Area(edges[cell.columns[0]], tops[start], edges[cell.columns[1]], tops[stop])
        position = (
            header_position if is_header else span_position if stop - start > 1 else body_position
        )
        attributes = {
            Attribute.TABLE_HEADER: is_header,
            Attribute.SPANS_COLUMNS: cell.is_spanning,
            Attribute.SPANS_ROWS: stop - start > 1,
        }
        if cell.is_spanning:
            attributes[Attribute.CENTERED_IN_COLUMNS] = cell.alignment != LEFT
        if stop - start > 1:
            attributes[Attribute.CENTERED_IN_ROWS] = position > 0
        canvas.begin_cell((start, stop), cell.columns, attributes)
        lines = lines[: max(round((box.height - 2 * row_padding) / cell.font.line_height), 1)]
        slack = box.height - 2 * row_padding - len(lines) * cell.font.line_height
        canvas.add_lines(
            lines,
            box.inset(padding + cell.indent, padding, row_padding + slack * position),
            cell.font,
            cell.alignment or LEFT,
        )
        if rulings in ("grid", "rows") or (
            stop in (header_count, row_count, *ruled_rows) and rulings != "none"
        ):
            canvas.add_horizontal_ruling(box.left, box.right, box.bottom)
        elif is_header and cell.is_spanning and rulings != "none":
            canvas.add_horizontal_ruling(box.left + padding, box.right - padding, box.bottom)
        if has_leaders and cell.columns[0] == 0 and len(lines) == 1 and not is_header:
            left, y = (
                box.left + padding + cell.indent + canvas.measure_width(lines[0], cell.font),
                box.bottom - row_padding - 0.3,
            )
            canvas.add_texture(Area(left, y, box.right, y), 0.8, leader_bit)
        if halftone_density and (is_header or cell.columns[0] in shaded_columns):
            canvas.add_texture(box, halftone_density)
        for column in cell.columns:
            if rulings in ("grid", "columns") or column in ruled_columns:
                canvas.add_vertical_ruling(edges[column], box.top, box.bottom)
    if rulings != "none" and rng.bernoulli(0.85):
        canvas.add_horizontal_ruling(edges[0], edges[-1], area.top)
    return tops[row_count]


def _wrap_cell(
    canvas: Canvas, cell: Cell, width: float, break_probability: float
) -> list[list[str]]:
    """Return the lines of `cell`; in a long one, a paragraph ends after a token with `break_probability`."""
    rng, paragraphs = canvas.rng, list[list[str]]([[]])
    marker = rng.choice(([], [], ["•"], ["-"]))
    has_blank_lines = break_probability > 0 and rng.bernoulli(0.3)
    for token in cell.tokens:
        if len(cell.tokens) > 8 and len(paragraphs[-1]) > 1 and rng.bernoulli(break_probability):
            paragraphs.append([*marker, token.capitalize()])
        else:
            paragraphs[-1].append(token)
    lines: list[list[str]] = []
    for tokens in paragraphs:
        lines += [[]] * (has_blank_lines and bool(lines))
        lines += canvas.wrap_tokens(tokens, width - cell.indent + 0.01, cell.font)
    return lines


def _fit_columns(
    canvas: Canvas,
    cells: list[Cell],
    kinds: list[str],
    header_count: int,
    area: Area,
    padding: float,
) -> list[float]:
    """Return the x of the column edges. Shorten `cells` that cannot fit, and align the headers."""
    rng, wraps_header = canvas.rng, canvas.rng.bernoulli(0.6)
    minimums, preferred, alignments = [1.0] * len(kinds), [1.0] * len(kinds), [LEFT] * len(kinds)
    for cell in cells:
        if cell.tokens and not cell.is_spanning:
            column, is_header = cell.columns[0], cell.rows[0] < header_count
            full = canvas.measure_width(cell.tokens, cell.font) + cell.indent
            longest = canvas.measure_width([max(cell.tokens, key=len)], cell.font) + cell.indent
            minimums[column] = max(
                minimums[column],
                longest if is_header or kinds[column] in MAX_WORD_COUNTS else full,
            )
            preferred[column] = max(
                preferred[column],
                longest if is_header and wraps_header else min(full, 30),
                minimums[column],
            )
            alignments[column] = alignments[column] if is_header else cell.alignment or LEFT
    for cell in cells:
        if cell.alignment is None:
            cell.alignment = LEFT if cell.is_spanning else alignments[cell.columns[0]]
    available = area.width - 2 * padding * len(kinds)
    if sum(minimums) > available:  # drop the columns that do not fit
        count = max(
            sum(
                total <= area.width
                for total in accumulate(width + 2 * padding for width in minimums)
            ),
            min(len(kinds), 2),
        )
        cells[:] = [cell for cell in cells if cell.columns[0] < count]
        for cell in cells:
            cell.columns = cell.columns[0], min(cell.columns[1], count)
        widths = minimums[:count]
    elif sum(preferred) > available:
        fraction = (available - sum(minimums)) / (sum(preferred) - sum(minimums))
        widths = [
            low + fraction * (high - low) for low, high in zip(minimums, preferred, strict=True)
        ]
    else:
        extra = (available - sum(preferred)) * rng.choice((0, rng.random(), 1, 1))
        weights = (
            [rng.uniform(0.2, 1) ** 2 for _ in kinds] if rng.bernoulli(0.5) else [1.0] * len(kinds)
        )
        widths = [
            width + extra * weight / sum(weights)
            for width, weight in zip(preferred, weights, strict=True)
        ]
    left = area.left + max(available - sum(widths), 0) * rng.choice((LEFT, CENTER)) * (
        len(widths) == len(kinds)
    )
    return list(accumulate((width + 2 * padding for width in widths), initial=left))
