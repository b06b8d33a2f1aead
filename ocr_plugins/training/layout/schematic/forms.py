"""Text that is read across although it is no table, and side-by-side text that is not.

Each `add_` function returns the y below its text.
"""

from itertools import pairwise

from ocr_plugins.training.layout.schematic.canvas import CENTER, LEFT, RIGHT, Area, Canvas, Font
from ocr_plugins.training.layout.schematic.prose import (
    ProseStyle,
    add_paragraph,
    add_short_lines,
    vary_font,
)


def add_fields(
    canvas: Canvas, area: Area, row_count: int, font: Font, max_pair_count: int = 3
) -> float:
    """Add rows of up to `max_pair_count` labels with their values to the current block."""
    rng, text = canvas.rng, canvas.text
    pair_count = min(rng.choice((1, 1, 2, 2, 2, 3)), max_pair_count, max(int(area.width / 18), 1))
    case, colon = text.sample_case(), rng.choice(("attached", "attached", "aligned", ""))
    placement = rng.choice(("tab", "tab", "inline", "right"))
    tab, is_irregular = rng.uniform(0.3, 0.6), rng.bernoulli(0.5)
    label_font = font._replace(is_bold=rng.bernoulli(0.3))
    value_font = (
        vary_font(canvas, 0.9, 1.25)._replace(is_monospaced=rng.bernoulli(0.4))
        if rng.bernoulli(0.3)
        else font
    )
    offset_range = 0.3 * (value_font is not font)  # typed into a printed form
    label_alignment = RIGHT if placement == "tab" and rng.bernoulli(0.15) else LEFT
    spacing = rng.uniform(0, 1.8) * rng.bernoulli(0.65) * (max_pair_count > 1)
    underlines, has_frames = rng.bernoulli(0.6) and spacing > 0, rng.bernoulli(0.1) and spacing > 0
    empty_probability, number_probability = (
        rng.choice((0, 0, 0.1, 0.4)),
        rng.choice((0.2, 0.5, 0.9)),
    )
    gap_probability = rng.choice((0, 0, 0.15))  # of a missing field, and of a missing label
    for _ in range(row_count):
        if area.height < font.line_height:
            break
        count = rng.randint(1, pair_count) if is_irregular else pair_count
        cuts = [
            (index + rng.uniform(-0.25, 0.25) * is_irregular * (0 < index < count)) / count
            for index in range(count + 1)
        ]
        baseline = canvas.get_baseline(area.top, font)
        for index, (start, stop) in enumerate(pairwise(cuts)):
            field = area.inset(start * area.width, (1 - stop) * area.width + 1.5 * (stop < 1))
            if rng.bernoulli(gap_probability):
                continue
            label_area = field.inset(0, field.width * (1 - tab) + 0.8)
            label = canvas.take_line(
                text.sample_phrase(rng.randint(1, 4), case), label_area.width, label_font
            )
            label[-1] += ":" * (colon == "attached")
            canvas.begin_cell(columns=(2 * index, 2 * index + 1))
            end = canvas.add_line(
                [] if rng.bernoulli(gap_probability) else label,
                label_area,
                label_font,
                label_alignment,
            )
            left = (
                end + rng.uniform(0.4, 2)
                if placement == "inline"
                else max(label_area.right + 0.8, end + 0.4)
            )
            if underlines:
                canvas.add_horizontal_ruling(left - 0.3, field.right, baseline + 0.3)
            if has_frames:
                canvas.add_frame(
                    Area(
                        field.left - 0.5,
                        area.top - spacing / 2,
                        field.right + 1,
                        area.top + font.line_height + spacing / 2,
                    )
                )
            if rng.bernoulli(empty_probability) or left > field.right - 2:
                continue
            value = (
                text.sample_number()
                if rng.bernoulli(number_probability)
                else text.sample_phrase(rng.randint(1, 6), text.sample_case())
            )
            value = canvas.take_line(
                [":"] * (colon == "aligned") + value, field.right - left, value_font
            )
            top = (
                baseline - canvas.get_baseline(0, value_font) - rng.uniform(-0.4, 1) * offset_range
            )
            canvas.begin_cell(columns=(2 * index + 1, 2 * index + 2))
            canvas.add_line(
                value,
                Area(left, top, field.right, 0),
                value_font,
                RIGHT if placement == "right" else LEFT,
                baseline,
            )
        area = area.inset(
            0,
            0,
            font.line_height
            + spacing * (rng.uniform(0.5, 1.5) if is_irregular and not has_frames else 1),
        )
    return area.top


def add_answers(canvas: Canvas, area: Area) -> float:
    """Add a block for each of several labels, with a wrapped answer beside or below it."""
    rng, font = canvas.rng, canvas.body
    is_below, has_rulings, tab = (
        rng.bernoulli(0.35),
        rng.bernoulli(0.6),
        area.width * rng.uniform(0.2, 0.45),
    )
    label_font, case = (
        vary_font(canvas, 0.7, 1, 0.3) if is_below else font,
        canvas.text.sample_case(),
    )
    style = ProseStyle(font, LEFT, 0, 0, 0, 0)
    for _ in range(rng.randint(2, 5)):
        canvas.begin_block("paragraph")
        label = canvas.take_line(
            canvas.text.sample_phrase(rng.randint(1, 4), case), tab - 1, label_font
        )
        canvas.add_line([*label[:-1], label[-1] + ":" * rng.bernoulli(0.6)], area, label_font)
        canvas.begin_cell(columns=(1, 2))
        answer = area.inset(1.5, 0, 1.2 * font.line_height) if is_below else area.inset(tab)
        bottom = add_paragraph(
            canvas, answer._replace(bottom=answer.top + 12), style, rng.randint(1, 4)
        )
        area = area._replace(top=bottom + rng.uniform(0.5, 2.5))
        if has_rulings and is_below:
            canvas.add_horizontal_ruling(area.left - 0.5, area.right, area.top - 0.2)
    return area.top


def add_options(canvas: Canvas, area: Area) -> float:
    """Add a block of rows with check boxes or blanks, each before a short label."""
    rng, font = canvas.rng, canvas.body
    canvas.begin_block("paragraph")
    count, spacing, case = (
        rng.randint(2, max(int(area.width / 11), 2)),
        rng.uniform(0, 1),
        canvas.text.sample_case(),
    )
    for _ in range(rng.randint(1, 5)):
        for index in range(count):
            field = area.inset(area.width * index / count, area.width * (1 - (index + 1) / count))
            if index and rng.bernoulli(0.15):
                continue
            canvas.begin_cell(columns=(index, index + 1))
            canvas.add_texture(
                Area(field.left, field.top + 0.2, field.left + 0.8, field.top + 1), 0.6
            )
            tokens = ["X"] * rng.bernoulli(0.15) + canvas.text.sample_phrase(
                rng.randint(1, 3), case
            )
            canvas.add_line(canvas.take_line(tokens, field.width - 3, font), field.inset(1.5), font)
        area = area.inset(0, 0, font.line_height + spacing)
    return area.top


def add_priced_items(canvas: Canvas, area: Area, row_count: int) -> float:
    """Add a block of items with amounts, as on a receipt."""
    rng, text, font = canvas.rng, canvas.text, canvas.body
    canvas.begin_block("paragraph")
    case = text.sample_case()
    takes_two_lines = rng.bernoulli(0.5)
    number_count = rng.randint(2, 4) if takes_two_lines else 1
    number_gap = rng.uniform(1, 3) * rng.bernoulli(0.4)
    spacing, indent = (
        rng.uniform(0, 0.8) * rng.bernoulli(0.4),
        rng.uniform(0, area.width / 3) * rng.bernoulli(0.3),
    )
    suffix, alignment = (
        rng.choice(("", "", "", " S", " SR")),
        RIGHT if indent and rng.bernoulli(0.5) else LEFT,
    )
    if rng.bernoulli(0.4):
        area = area._replace(top=_add_item_titles(canvas, area, number_count, takes_two_lines))
    detail_probability = rng.choice((0, 0, 0.6))
    for _ in range(row_count):
        if area.height < font.line_height:
            break
        item = area.inset(indent, 0 if takes_two_lines else 5.5)
        if number_gap and not indent:
            canvas.begin_cell(columns=(9, 10))
            end = canvas.add_line(
                text.sample_number("{d}"),
                item,
                font,
            )
            item = item._replace(left=end + number_gap)
        canvas.begin_cell()
        tokens = canvas.take_line(text.sample_phrase(rng.randint(1, 7), case), item.width, font)
        canvas.add_line(tokens, item, font._replace(is_bold=rng.bernoulli(0.1)), alignment)
        area = area.inset(0, 0, font.line_height * takes_two_lines)
        for index in range(number_count * (not rng.bernoulli(0.08))):
            canvas.begin_cell(columns=(index + 1, index + 2))
            patterns = ("{d}.{e}0", "{d}{e}.{f}0", "{d} x" if index else "RM {d}.{e}0")
            tokens = text.sample_number(rng.choice(patterns) + suffix * (index == 0))
            canvas.add_line(
                tokens, area.inset(0, index * area.width / (number_count + 0.3)), font, RIGHT
            )
        if rng.bernoulli(detail_probability):  # a product code or a modifier
            area = area.inset(0, 0, font.line_height)
            canvas.begin_cell()
            tokens = rng.choice((text.sample_number(), text.sample_phrase(rng.randint(1, 4), case)))
            canvas.add_line(
                canvas.take_line(tokens, item.width, font), item._replace(top=area.top), font
            )
        area = area.inset(0, 0, font.line_height + spacing)
    return area.top


def _add_item_titles(canvas: Canvas, area: Area, number_count: int, takes_two_lines: bool) -> float:
    rng, font, case = canvas.rng, canvas.body, canvas.text.sample_case()
    canvas.begin_cell()
    canvas.add_line(canvas.text.sample_phrase(1, case), area, font)
    area = area.inset(0, 0, font.line_height * (takes_two_lines and rng.bernoulli(0.7)))
    for index in range(number_count):
        canvas.begin_cell(columns=(index + 1, index + 2))
        title = canvas.text.sample_phrase(1, case)[0][:6]
        canvas.add_line(
            [title], area.inset(0, index * area.width / (number_count + 0.3)), font, RIGHT
        )
    bottom = area.top + font.line_height
    if rng.bernoulli(0.7):
        canvas.add_horizontal_ruling(area.left, area.right, bottom + 0.25)
    return bottom + rng.uniform(0.4, 1)


def add_addresses(canvas: Canvas, area: Area) -> float:
    """Add two or three short blocks side by side, which are read one after another."""
    rng, font, bottom = canvas.rng, canvas.body, area.top
    count, has_labels = rng.choice((2, 2, 2, 3)), rng.bernoulli(0.6)
    label_font = font._replace(is_bold=rng.bernoulli(0.6))
    for index in range(count):
        column = area.inset(area.width * index / count, area.width * (1 - (index + 1) / count) + 2)
        alignment = RIGHT if index == count - 1 and rng.bernoulli(0.25) else LEFT
        canvas.begin_block("paragraph")
        if has_labels:
            label = canvas.text.sample_phrase(rng.randint(1, 2))
            column = column._replace(
                top=canvas.add_lines(
                    [[*label[:-1], label[-1] + ":"]], column, label_font, alignment
                )
            )
        if index and not has_labels and rng.bernoulli(0.3):
            bottom = max(bottom, add_fields(canvas, column, rng.randint(2, 5), font, 1))
            continue
        text = canvas.text
        lines = [text.sample_phrase(rng.randint(2, 3), "title") for _ in range(rng.randint(3, 5))]
        for line in lines[1:]:
            line[rng.choice((0, -1))] = text.sample_number(
                rng.choice(("{d}{e}", "{d}{e}{f}{d}{e}", line[0], line[0] + ","))
            )[0]
        bottom = max(
            bottom,
            canvas.add_lines(
                [canvas.take_line(line, column.width, font) for line in lines],
                column,
                font,
                alignment,
            ),
        )
    return bottom


def add_cards(canvas: Canvas, area: Area) -> float:
    """Add a grid of records with the same labels, which are read one after another by rows."""
    rng, text, font = canvas.rng, canvas.text, canvas.body
    count = min(rng.randint(2, 4), max(int(area.width / 13), 2))
    has_frames, gap, padding = (
        rng.bernoulli(0.8),
        rng.uniform(0, 1.5) * rng.bernoulli(0.8),
        rng.uniform(0.4, 1.2),
    )
    labels = [
        text.sample_phrase(rng.randint(1, 2)) * rng.bernoulli(0.5 if index == 0 else 0.9)
        for index in range(rng.randint(3, 7))
    ]
    patterns = [rng.choice((None, None, "{d}{e}", "ABC{d}{e}{f}{d}{e}{f}{d}")) for _ in labels]
    is_free_text, has_photo, is_tabbed = rng.bernoulli(0.2), rng.bernoulli(0.3), rng.bernoulli(0.3)
    width, height = (
        area.width / count,
        len(labels) * font.line_height + 2 * padding + 1.2 * (not has_frames),
    )
    for _ in range(rng.randint(1, 7)):
        for index in range(count):
            card = Area(
                area.left + index * width,
                area.top,
                area.left + (index + 1) * width - gap,
                area.top + height,
            )
            canvas.begin_block("paragraph")
            if has_frames:
                canvas.add_frame(card)
            inner = card.inset(padding, padding + 4 * has_photo, padding)
            if has_photo:
                canvas.add_frame(
                    Area(
                        inner.right + 0.5,
                        inner.top + 1,
                        card.right - padding,
                        card.bottom - padding,
                    )
                )
            if is_free_text:
                add_short_lines(canvas, inner, font, len(labels), rng.choice((LEFT, LEFT, CENTER)))
                continue
            for label, pattern in zip(labels, patterns, strict=True):
                value = (
                    text.sample_number(pattern)
                    if pattern
                    else text.sample_phrase(rng.randint(1, 2), "title")
                )
                canvas.begin_cell()
                tokens = [*label[:-1], label[-1] + ":"] if label else []
                if is_tabbed and tokens:
                    end = canvas.add_line(
                        canvas.take_line(tokens, inner.width / 2, font), inner, font
                    )
                    canvas.begin_cell(columns=(1, 2))
                    canvas.add_line(
                        value[:1],
                        inner._replace(left=max(end + 0.4, inner.left + inner.width / 2)),
                        font,
                    )
                else:
                    canvas.add_line(
                        canvas.take_line(tokens + value, inner.width, font), inner, font
                    )
                inner = inner.inset(0, 0, font.line_height)
        area = area.inset(0, 0, height + gap)
        if area.height < height:
            break
    return area.top
