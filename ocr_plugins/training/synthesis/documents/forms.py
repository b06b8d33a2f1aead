"""Components of forms, letters, record cards, receipts and instrument displays."""

from dataclasses import replace

from ocr_plugins.training.synthesis.documents import seven_segment
from ocr_plugins.training.synthesis.documents.composer import Composer, Fragment, format_color
from ocr_plugins.training.synthesis.documents.figures import draw_photo, sample_stroke
from ocr_plugins.training.synthesis.documents.prose import format_block, join_lines
from ocr_plugins.training.synthesis.documents.resources import SEVEN_SEGMENT_FONTS, Font
from ocr_plugins.training.synthesis.documents.style import Typeface, sample_color, sample_tint


def _format_grid(cells: list[str], column_count: int, options: str) -> str:
    contents = ",".join(f"[{cell}]" for cell in cells)
    return f"#grid(columns:(1fr,)*{column_count},{options},{contents})"


def _sample_value(composer: Composer, width_ems: float, typeface: Typeface) -> list[str]:
    if composer.rng.bernoulli(0.4):
        return [composer.sample_number()]
    return composer.sample_label(width_ems * composer.rng.uniform(0.3, 0.9), typeface)


def _add_field(composer: Composer, width_ems: float, design: str, value_typeface: Typeface) -> str:
    """Add a label and its value as one span. `design` says how the value is framed."""
    rng, style = composer.rng, composer.style
    first_index = len(composer.record.words)
    label_words = composer.sample_label(min(0.35 * width_ems, rng.uniform(4, 12)))
    label_words[-1] += ":" * (design != "box")
    label = " ".join(composer.add_word(word, style.body) for word in label_words)
    words = _sample_value(composer, min(0.5 * width_ems, 20), value_typeface)
    if design in ("line", "box") and rng.bernoulli(0.3):
        words = []
    value = " ".join(composer.add_word(word, value_typeface) for word in words)
    value = f'#text(font:("{value_typeface.font.name}","{value_typeface.fallback.name}"))[{value}]'
    stroke = f"0.6pt+{format_color(style.foreground)}"
    frames = {"line": f"stroke:(bottom:{stroke})", "box": f"stroke:{stroke},outset:(y:0.25em)"}
    if design in frames:
        markup = f"{label} #box(width:1fr,inset:(x:0.5em),{frames[design]})[{value}#hide[0]]"
    elif design == "tab":
        markup = f"#box(width:42%)[{label}]{value}"
    else:
        markup = f"{label}{'#h(1fr)' if design == 'justified' else ' '}{value}"
    return composer.end_span(first_index, markup, style.body, style.size)


def compose_fields(composer: Composer, width: float, max_height: float) -> Fragment:
    """Return rows of labelled fields, which are read row by row."""
    rng, style = composer.rng, composer.style
    design = rng.choice(["line", "line", "box", "tab", "plain", "justified"])
    column_count = max(min(rng.choice([1, 1, 2, 2, 3]), int(width / style.size / 17)), 1)
    column_count = 1 if design == "justified" else column_count
    gap = composer.line_pitch - style.size + style.size * rng.uniform(0.6 * (design == "box"), 1.3)
    row_count = max(min(rng.randint(2, 7), int(max_height / (style.size + gap))), 1)
    typeface = rng.choice([style.body, style.bold, style.monospaced, style.secondary])
    cells = []
    for _ in range(row_count * column_count):
        composer.start_block("paragraph")
        cells.append(_add_field(composer, width / column_count / style.size - 2, design, typeface))
    grid = _format_grid(cells, column_count, f"column-gutter:2em,row-gutter:{gap:.1f}pt")
    spacing = gap + 0.6 * style.size
    return Fragment(format_block(grid, spacing, spacing), row_count * (style.size + gap) + spacing)


def compose_check_boxes(composer: Composer, width: float, _max_height: float) -> Fragment:
    """Return a question and its options, each after a box or circle that may be marked."""
    rng, style = composer.rng, composer.style
    color, side_ems = format_color(style.foreground), rng.uniform(0.65, 1.1)
    column_count = max(min(rng.choice([1, 2, 3, 4]), int(width / style.size / 10)), 1)
    question = composer.add_block("paragraph", composer.sample_label(rng.uniform(8, 30)))
    cross = (
        "place(line(end:(100%,100%),stroke:S))+place(line(start:(0%,100%),end:(100%,0%),stroke:S))"
    )
    tick = (
        "place(curve(stroke:S,curve.move((15%,50%)),curve.line((40%,85%)),curve.line((100%,0%))))"
    )
    mark = rng.choice([cross, tick, f"rect(width:100%,height:100%,fill:{color})"])
    frame = f"width:{side_ems:.2f}em,height:{side_ems:.2f}em,stroke:0.6pt+{color},baseline:0.1em"
    frame += ",radius:50%" * rng.bernoulli(0.2)
    cells = []
    for _ in range(rng.randint(2, 6)):
        content = mark.replace(":S", f":0.9pt+{color}") if rng.bernoulli(0.35) else "none"
        words = composer.sample_label(
            rng.uniform(2, min(width / column_count / style.size - 3, 20))
        )
        cells.append(f"#box({frame},{content})#h(0.5em){composer.add_block('list_item', words)}")
    gap = composer.line_pitch - 0.6 * style.size
    grid = _format_grid(cells, column_count, f"row-gutter:{gap:.1f}pt")
    markup = format_block(question, 2 * gap, gap) + format_block(grid, gap, 2 * gap)
    return Fragment(markup, (len(cells) / column_count + 2) * (style.size + gap))


def compose_addresses(composer: Composer, width: float, _max_height: float) -> Fragment:
    """Return up to three short blocks side by side, each of which is read to its end."""
    rng, style = composer.rng, composer.style
    column_count = max(min(rng.choice([1, 2, 2, 2, 3]), int(width / style.size / 14)), 1)
    width_ems, has_labels = min(width / column_count / style.size - 2, 20), rng.bernoulli(0.5)
    cells = []
    for column in range(column_count):
        composer.start_block("paragraph")
        markup = ""
        if has_labels:
            markup = composer.add_span(composer.sample_label(7, style.bold), style.bold) + "\\ "
        lines = [
            [composer.sample_number("integer")] * rng.bernoulli(0.3)
            + _sample_value(composer, width_ems - 2, style.body)
            for _ in range(rng.randint(2, 6))
        ]
        alignment = "end" if column == column_count - 1 and rng.bernoulli(0.35) else "start"
        cells.append(f"#align({alignment})[{markup}{composer.add_span(join_lines(lines))}]")
    gap = composer.line_pitch * rng.uniform(1, 2.2)
    grid = _format_grid(cells, column_count, "column-gutter:2em")
    return Fragment(format_block(grid, gap, gap, "breakable:false"), 5 * composer.line_pitch + gap)


def compose_cards(composer: Composer, width: float, max_height: float) -> Fragment:
    """Return a grid of records with the same fields, each of which is read to its end."""
    rng, style = composer.rng, composer.style
    column_count = max(min(rng.randint(2, 4), int(width / style.size / 14)), 1)
    card_width, field_count = width / column_count, rng.randint(2, 6)
    card_height = (field_count + 2.5) * composer.line_pitch
    row_count = max(min(rng.randint(2, 12), int(max_height / card_height)), 1)
    photo_width = 0.22 * card_width if rng.bernoulli(0.5) else 0
    width_ems = (card_width - photo_width) / style.size - 3
    labels = [composer.sample_label(0.35 * width_ems) for _ in range(field_count)]
    has_number, has_photos, is_framed = rng.bernoulli(0.6), rng.bernoulli(0.4), rng.bernoulli(0.8)
    stroke = f"{rng.uniform(0.4, 1):.1f}pt+{format_color(style.foreground)}"
    fill = format_color(sample_tint(style, rng)) if rng.bernoulli(0.25) else "none"
    cells = []
    for index in range(row_count * column_count):
        composer.start_block("paragraph")
        first_index = len(composer.record.words)
        if has_number:
            title = composer.add_word(str(index + 1), style.bold) + "#h(1fr)"
            title += composer.add_word(composer.sample_number("identifier"), style.bold)
        else:
            words = composer.sample_label(0.7 * width_ems, style.bold)
            title = " ".join(composer.add_word(word, style.bold) for word in words)
        title = composer.end_span(first_index, title, style.bold, style.size)
        lines = [
            [*label[:-1], label[-1] + ":", *_sample_value(composer, 0.55 * width_ems, style.body)]
            for label in labels
        ]
        photo_height = min(1.25 * photo_width, field_count * composer.line_pitch)
        photo = f"#rect(width:100%,height:{photo_height:.1f}pt,stroke:{stroke})"
        if has_photos and photo_width:
            photo = draw_photo(composer, photo_width, photo_height)
        cells.append(
            f"{title}#block(above:{composer.line_pitch - 0.7 * style.size:.1f}pt,"
            f"grid(columns:(1fr,{photo_width:.1f}pt),[{composer.add_span(join_lines(lines))}],"
            f"[{photo if photo_width else ''}]))"
        )
    options = f"inset:0.5em,fill:{fill},stroke:{stroke if is_framed else 'none'},"
    options += f"gutter:{rng.choice([0, 3, 8]) if is_framed else 10}pt"
    grid = _format_grid(cells, column_count, options)
    return Fragment(format_block(grid, style.size, style.size), row_count * card_height)


def compose_centered_lines(composer: Composer, width: float, _max_height: float) -> Fragment:
    """Return a few centered lines, as at the top and bottom of a receipt or certificate."""
    rng, width_ems = composer.rng, min(width / composer.style.size, 35)
    lines = [
        _sample_value(composer, width_ems, composer.style.body) for _ in range(rng.randint(1, 5))
    ]
    markup = f"#align(center)[{composer.add_block('paragraph', join_lines(lines))}]"
    gap = composer.line_pitch * rng.uniform(0.6, 1.5)
    return Fragment(format_block(markup, gap, gap), len(lines) * composer.line_pitch + gap)


def compose_buttons(composer: Composer, width: float, _max_height: float) -> Fragment:
    """Return a row of short labels on filled or outlined shapes, as in a user interface."""
    rng, style = composer.rng, composer.style
    count = max(min(rng.randint(2, 6), int(width / style.size / 9)), 1)
    radius, buttons = rng.choice([0, 3, 10]), []
    for _ in range(count):
        fill = rng.choice([style.background, style.accent, sample_tint(style, rng)])
        words = composer.sample_label(rng.uniform(3, 7), style.secondary)
        text = composer.with_background(fill).add_block("paragraph", words, style.secondary)
        stroke = sample_stroke(composer) if rng.bernoulli(0.3) else "none"
        options = f"fill:{format_color(fill)},stroke:{stroke},radius:{radius}pt,inset:0.55em"
        buttons.append(f"#box({options})[{text}]")
    return Fragment(format_block("#h(1em)".join(buttons), style.size, style.size), 3 * style.size)


def compose_display(composer: Composer, width: float, _max_height: float) -> Fragment:
    """Return a panel of seven-segment digits, as on a meter or clock."""
    rng = composer.rng
    name = rng.choice(SEVEN_SEGMENT_FONTS[composer.resources.split])
    font = Font(name, name, "regular", True, seven_segment.CHARACTERS, {"eng": 0.6})
    pattern = rng.choice(
        ["##:##", "###.#", "##.##", "######", "-##.#", "###", "##:##:##", "#####.#"]
    )
    text = "".join(str(rng.randrange(10)) if c == "#" else c for c in pattern)
    size = min(composer.style.size * rng.log_uniform(1.6, 7), width / (0.7 * len(text) + 1))
    background, color = sample_color(rng, min_luma=140), sample_color(rng, max_luma=50)
    if rng.bernoulli(0.5):
        background, color = sample_color(rng, max_luma=45), sample_color(rng, min_luma=110)
    panel = replace(composer, style=replace(composer.style, background=background))
    digits = panel.add_block(
        "figure_text", [text], Typeface("eng", font, font), size / composer.style.size, color
    )
    options = f"fill:{format_color(background)},inset:{size * rng.uniform(0.15, 0.5):.1f}pt"
    markup = f"#align({rng.choice(['start', 'center'])},box({options},radius:3pt)[{digits}])"
    return Fragment(format_block(markup, 8, 8), 1.7 * size + 8)
