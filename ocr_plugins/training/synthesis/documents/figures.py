"""Photos, charts and diagrams with their labels, and graphics that are not text."""

import cmath
import math

from ocr_plugins.training.synthesis.documents.composer import (
    Composer,
    Fragment,
    format_color,
    format_placement,
)
from ocr_plugins.training.synthesis.documents.prose import compose_caption, format_block
from ocr_plugins.training.synthesis.documents.style import mix_colors, sample_color
from ocr_plugins.training.synthesis.rng import Rng

_LABEL_BOX_WIDTH = 200  # wider than any label, which is aligned inside it


def format_line(start: complex, end: complex, stroke: str) -> str:
    """Return a placed line between two points, given as x + iy."""
    return format_placement(
        0, 0, f"#line(start:{_format_point(start)},end:{_format_point(end)},stroke:{stroke})"
    )


def format_rectangle(x: float, y: float, width: float, height: float, options: str) -> str:
    """Return a placed rectangle with the Typst arguments in `options`."""
    return format_placement(x, y, f"#rect(width:{width:.1f}pt,height:{height:.1f}pt,{options})")


def _format_point(point: complex) -> str:
    return f"({point.real:.1f}pt,{point.imag:.1f}pt)"


def _format_polygon(points: list[complex], fill: str) -> str:
    return format_placement(0, 0, f"#polygon(fill:{fill},{','.join(map(_format_point, points))})")


def _add_label(
    composer: Composer, words: list[str], anchor: complex, side: str = "center", degrees: float = 0
) -> str:
    """Add figure text whose `side` (left, center or right) is at `anchor`, rotated round it."""
    style = composer.style
    text = composer.add_block("figure_text", words, style.secondary)
    offset = {"left": 0, "center": 0.5, "right": 1}[side] * _LABEL_BOX_WIDTH
    label = f"box(width:{_LABEL_BOX_WIDTH}pt,align({side})[{text}])"
    return format_placement(
        anchor.real - offset,
        anchor.imag - style.size / 2,
        f"#rotate({degrees:.0f}deg,origin:{side}+horizon,{label})",
    )


def _sample_label(composer: Composer, width: float) -> list[str]:
    return composer.sample_label(min(width / composer.style.size, 14), composer.style.secondary)


def draw_photo(composer: Composer, width: float, height: float) -> str:
    """Return a photo of that size, or a gradient if the resources have no photos."""
    rng, size = composer.rng, f"width:{width:.1f}pt,height:{height:.1f}pt"
    if not composer.resources.photos:
        colors = ",".join(format_color(sample_color(rng)) for _ in range(2))
        return f"#rect({size},fill:gradient.linear({colors}))"
    return f'#photo("/photos/{rng.choice(composer.resources.photos).name}",{size})'


def _draw_chart(composer: Composer, width: float, height: float) -> str:
    """Return a bar, line or scatter chart with tick labels, axis titles and a legend."""
    rng, style, size = composer.rng, composer.style, composer.style.size
    kind = rng.choice(["bars", "bars", "lines", "points"])
    tick_degrees = rng.choice([0, 0, 0, 0, -45, -90])
    left, top = 5.5 * size, 2.5 * size
    right, bottom = width - size, height - (6.5 if tick_degrees else 4) * size
    stroke = f"0.6pt+{format_color(style.foreground)}"
    grid_stroke = f"0.4pt+{format_color(mix_colors(style.foreground, style.background, 0.7))}"
    colors = [format_color(sample_color(rng, 30, 210)) for _ in range(rng.randint(1, 3))]
    markup = ""
    if rng.bernoulli(0.4):
        markup += _add_label(composer, _sample_label(composer, 0.7 * width), width / 2 + size * 1j)
    if rng.bernoulli(0.6):
        words = _sample_label(composer, 0.7 * (bottom - top))
        markup += _add_label(composer, words, size + (top + bottom) / 2 * 1j, degrees=-90)
    tick_count = max(min(rng.randint(4, 9), int((bottom - top) / size / 1.4)), 2)
    step, suffix = rng.choice([0.1, 0.5, 1, 1, 2, 5, 10, 20, 500]), rng.choice(["", "", "%"])
    has_grid = rng.bernoulli(0.6)
    for index in reversed(range(tick_count)):
        y = (bottom - index * (bottom - top) / (tick_count - 1)) * 1j
        label = f"{index * step:g}{suffix}"
        markup += _add_label(composer, [label], left - 0.6 * size + y, "right")
        end = right if has_grid else left - 3
        markup += format_line(left + y, end + y, grid_stroke if has_grid else stroke)
    markup += format_line(left + bottom * 1j, right + bottom * 1j, stroke)
    markup += format_line(left + top * 1j, left + bottom * 1j, stroke) * rng.bernoulli(0.7)

    min_pitch = size * (1.6 if tick_degrees else 3.2)
    count = max(min(rng.randint(3, 14), int((right - left) / min_pitch)), 2)
    pitch = (right - left) / count
    centers = [left + (index + 0.5) * pitch for index in range(count)]
    has_values = kind == "bars" and pitch / len(colors) > 2.4 * size and rng.bernoulli(0.6)
    for series, color in enumerate(colors):
        points = [x + rng.uniform(top + size, bottom - 2) * 1j for x in centers]
        for index, point in enumerate(points):
            if kind == "bars":
                bar_width = 0.7 * pitch / len(colors)
                x = point.real - 0.35 * pitch + series * bar_width
                markup += format_rectangle(
                    x, point.imag, bar_width, bottom - point.imag, f"fill:{color}"
                )
                if has_values:
                    anchor = x + bar_width / 2 + (point.imag - 0.8 * size) * 1j
                    markup += _add_label(composer, [composer.sample_number("tenths")], anchor)
                continue
            marker = f"fill:{color},radius:{series % 2 * 3}pt"
            markup += format_rectangle(point.real - 2, point.imag - 2, 4, 4, marker)
            if kind == "lines" and index:
                markup += format_line(points[index - 1], point, f"1.2pt+{color}")
    first_value, has_words = rng.choice([1, rng.randint(1990, 2020)]), rng.bernoulli(0.4)
    for index, x in enumerate(centers):
        words = [str(first_value + index)]
        if has_words:
            words = _sample_label(composer, 4 * size if tick_degrees else 0.8 * pitch)
        anchor = x + (bottom + size * (0.5 if tick_degrees else 1)) * 1j
        markup += _add_label(
            composer, words, anchor, "right" if tick_degrees else "center", tick_degrees
        )
    for series, color in enumerate(colors if rng.bernoulli(0.7) else []):
        entry_width = min((right - left) / len(colors), 12 * size)
        x, y = left + series * entry_width, height - size
        markup += format_rectangle(x, y - 0.35 * size, 0.7 * size, 0.7 * size, f"fill:{color}")
        words = _sample_label(composer, entry_width - 3 * size)
        markup += _add_label(composer, words, x + 1.1 * size + y * 1j, "left")
    return markup


def _draw_pie_chart(composer: Composer, width: float, height: float) -> str:
    rng, size = composer.rng, composer.style.size
    center, radius = (width + height * 1j) / 2, min(0.25 * width, height / 2 - 1.5 * size)
    weights = [rng.uniform(1, 4) for _ in range(rng.randint(3, 7))]
    markup, start = "", -math.pi / 2
    for weight in weights:
        sweep = math.tau * weight / sum(weights)
        arc = [center + cmath.rect(radius, start + sweep * step / 16) for step in range(17)]
        markup += _format_polygon([center, *arc], format_color(sample_color(rng, 30, 220)))
        anchor = center + cmath.rect(radius + size, start + sweep / 2)
        words = [f"{weight / sum(weights):.0%}"]
        if rng.bernoulli(0.7):
            words = _sample_label(composer, 0.25 * width - 4 * size) + words
        markup += _add_label(
            composer, words, anchor, "left" if anchor.real > center.real else "right"
        )
        start += sweep
    return markup


def _draw_diagram(composer: Composer, width: float, height: float) -> str:
    """Return labelled boxes that are joined by lines."""
    rng, style, size = composer.rng, composer.style, composer.style.size
    column_count = max(min(rng.randint(2, 5), int(width / size / 9)), 1)
    row_count = max(min(rng.randint(1, 4), int(height / size / 5)), 1)
    pitch_x, pitch_y = width / column_count, height / row_count
    box_width, box_height = 0.75 * pitch_x, min(0.7 * pitch_y, 5 * size)
    stroke, radius = f"0.8pt+{format_color(style.foreground)}", rng.choice([0, 4, 12])
    lines, boxes, previous = "", "", None
    for row in range(row_count):
        for column in range(column_count):
            if previous is not None and rng.bernoulli(0.2):
                continue
            center = (column + 0.5) * pitch_x + (row + 0.5 + rng.uniform(-0.1, 0.1)) * pitch_y * 1j
            lines += format_line(previous, center, stroke) if previous is not None else ""
            previous, fill = center, rng.choice([style.background, style.accent, sample_color(rng)])
            words = _sample_label(composer, box_width * rng.uniform(0.5, 1.4))
            text = composer.with_background(fill).add_block("figure_text", words, style.secondary)
            boxes += format_rectangle(
                center.real - box_width / 2,
                center.imag - box_height / 2,
                box_width,
                box_height,
                f"fill:{format_color(fill)},stroke:{stroke},radius:{radius}pt,inset:2pt,"
                f"align(center+horizon)[{text}]",
            )
    return lines + boxes


def compose_figure(composer: Composer, width: float, max_height: float) -> Fragment:
    """Return a photo, chart or diagram, most often with a caption."""
    rng, style = composer.rng, composer.style
    figure_width = width * (rng.uniform(0.6, 1) if width > 300 else 1)
    height = min(figure_width * rng.uniform(0.45, 0.9), max_height - 3 * composer.line_pitch)
    height = max(height, 3 * style.size)
    labeler = composer.with_style(size=style.size * rng.uniform(0.65, 0.95))
    draw = rng.choices([draw_photo, _draw_chart, _draw_pie_chart, _draw_diagram], [4, 4, 1, 1.5])[0]
    if min(figure_width / 1.4, height) < 11 * labeler.style.size:
        draw = draw_photo
    is_caption_above = rng.bernoulli(0.2)
    parts = [compose_caption(composer, width, "Figure")] if is_caption_above else []
    frame = f"0.5pt+{format_color(style.foreground)}" if rng.bernoulli(0.2) else "none"
    drawing = draw(labeler, figure_width, height)
    size = f"width:{figure_width:.1f}pt,height:{height:.1f}pt"
    parts.append(
        Fragment(f"#align(center,block({size},spacing:0pt,stroke:{frame})[{drawing}])", height)
    )
    if not is_caption_above and rng.bernoulli(0.75):
        parts.append(compose_caption(composer, width, rng.choice(["Figure", "Fig."])))
    gap = composer.line_pitch * rng.uniform(0.6, 1.5)
    markup = format_block("".join(part.markup for part in parts), gap, gap, "breakable:false")
    return Fragment(markup, sum(part.height for part in parts) + gap)


def draw_ornament_row(composer: Composer, start: complex, end: complex, seed: float) -> str:
    """Return a row of one small shape from `start` to `end`. Equal `seed`s give equal shapes."""
    rng = Rng(seed)
    radius, corner_count = rng.uniform(2, 7), rng.choice([2, 3, 4, 4, 5, 6, 8])
    inner_radius, phase = radius * rng.uniform(0.25, 1), rng.choice([0, math.pi / 2, math.pi / 4])
    corners = [
        radius * (1 + 1j)
        + cmath.rect((radius, inner_radius)[index % 2], phase + index * math.pi / corner_count)
        for index in range(2 * corner_count)
    ]
    color = format_color(rng.choice([composer.style.foreground, composer.style.accent]))
    paint = rng.choice([f"fill:{color}", f"stroke:0.7pt+{color}"])
    count = max(round(abs(end - start) / radius / rng.uniform(2, 4)), 1)
    step, origin = (end - start) / count, start - radius * (1 + 1j)
    return (
        f"#for i in range({count + 1}) {{place(top+left,"
        f"dx:{origin.real:.1f}pt+i*{step.real:.2f}pt,dy:{origin.imag:.1f}pt+i*{step.imag:.2f}pt,"
        f"polygon({paint},{','.join(map(_format_point, corners))}))}}"
    )


def compose_divider(composer: Composer, width: float, _max_height: float) -> Fragment:
    """Return a ruling line or a row of ornaments between two sections."""
    rng, height = composer.rng, composer.line_pitch
    margin = width * rng.choice([0, 0.3, 0.42])
    start, end = margin + height / 2 * 1j, width - margin + height / 2 * 1j
    drawing = format_line(start, end, sample_stroke(composer))
    if rng.bernoulli(0.4):
        drawing = draw_ornament_row(composer, start, end, rng.random())
    return Fragment(format_block(drawing, 4, 4, f"height:{height:.1f}pt,breakable:false"), height)


def compose_barcode(composer: Composer, width: float, _max_height: float) -> Fragment:
    """Return a bar code with its number."""
    rng, color = composer.rng, format_color(composer.style.foreground)
    module, height, length = rng.uniform(0.6, 1.3), rng.uniform(14, 40), min(0.8 * width, 150)
    markup, x = "", (width - length) / 2
    while x < (width + length) / 2:
        bar_width = module * rng.choice([1, 1, 2, 3])
        markup += format_rectangle(x, 0, bar_width, height, f"fill:{color}")
        x += bar_width + module * rng.choice([1, 1, 2, 3])
    anchor = width / 2 + (height + 0.8 * composer.style.size) * 1j
    markup += _add_label(composer, [str(rng.randrange(10**9, 10**12))], anchor)
    height += 1.5 * composer.style.size
    return Fragment(format_block(markup, 8, 8, f"height:{height:.1f}pt,breakable:false"), height)


def sample_stroke(composer: Composer) -> str:
    """Return a Typst stroke that is solid, dashed or dotted."""
    rng, style = composer.rng, composer.style
    color = format_color(rng.choice([style.foreground, style.accent]))
    dash = rng.choice(["solid"] * 5 + ["dashed", "dotted"])
    return f'(paint:{color},thickness:{rng.log_uniform(0.4, 1.8):.2f}pt,dash:"{dash}")'
