"""Photos, charts and diagrams. The text of a figure is one block, which is read by rows."""

from ocr_plugins.layout.measurement import HORIZONTAL_RULING, VERTICAL_RULING
from ocr_plugins.training.layout.labels import UNKNOWN
from ocr_plugins.training.layout.schematic.canvas import CENTER, RIGHT, Area, Canvas, Font
from ocr_plugins.training.layout.schematic.prose import vary_font


def add_figure(canvas: Canvas, area: Area) -> None:
    """Fill `area` with a figure."""
    rng, font = canvas.rng, vary_font(canvas, 0.55, 1.25, 0.2)._replace(pitch=1.2)
    canvas.begin_block("figure_text")
    canvas.begin_cell(columns=(UNKNOWN, UNKNOWN))
    kind = (
        rng.choose_weighted({"photo": 3, "chart": 5, "diagram": 2})
        if min(area.width, area.height) > 8
        else "photo"
    )
    if rng.bernoulli(0.8 if kind == "photo" else 0.35):
        canvas.add_frame(area)
    if kind == "photo":
        canvas.add_texture(area, rng.uniform(0.03, 0.7))
        for bit in (HORIZONTAL_RULING, VERTICAL_RULING):
            canvas.add_texture(area, rng.uniform(0, 0.7) ** 2, bit)
        if rng.bernoulli(0.25):
            _add_scattered_labels(canvas, area, font, 0.15)
    elif kind == "diagram":
        canvas.add_texture(area, rng.uniform(0.005, 0.12))
        _add_scattered_labels(canvas, area, font, rng.uniform(0.4, 1))
    else:
        _add_chart(canvas, area.inset(0.5, 0.5, 0.5), font)


def _add_scattered_labels(canvas: Canvas, area: Area, font: Font, probability: float) -> None:
    rng, text = canvas.rng, canvas.text
    width, height, jitter = rng.uniform(7, 12), rng.uniform(3.8, 6), rng.choice((0, 1, 1))
    has_frames, number_probability = rng.bernoulli(0.4), rng.choice((0, 0.3, 0.8))
    for row in range(int(area.height / height)):
        for column in range(int(area.width / width)):
            if rng.bernoulli(probability):
                left = area.left + (column + 0.3 * jitter * rng.random()) * width
                top = area.top + (row + 0.1 + 0.35 * jitter * rng.random()) * height
                box = Area(left, top, left + 0.7 * width, top + 2 * font.line_height)
                tokens = (
                    text.sample_number()
                    if rng.bernoulli(number_probability)
                    else text.sample_phrase(rng.randint(1, 4))
                )
                canvas.add_lines(canvas.wrap_tokens(tokens, box.width, font)[:2], box, font, CENTER)
                if has_frames:
                    canvas.add_frame(box.inset(-0.3, -0.3, -0.2))


def _add_chart(canvas: Canvas, area: Area, font: Font) -> None:
    rng, text, step = canvas.rng, canvas.text, font.line_height
    if rng.bernoulli(0.3):
        title = canvas.take_line(text.sample_phrase(rng.randint(2, 7)), area.width, font)
        area = area._replace(
            top=canvas.add_lines([title], area, font._replace(is_bold=True), CENTER) + 0.5
        )
    is_horizontal, legend = (
        rng.bernoulli(0.25),
        rng.choice(("", "bottom", "bottom", "right" * (area.width > 24))),
    )
    label_width = area.width * 0.3 if is_horizontal else 3.0
    plot = Area(
        area.left + label_width,
        area.top + step,
        area.right - 8 * (legend == "right"),
        area.bottom - step * (2.6 + 1.6 * (legend == "bottom")),
    )
    row_count = max(min(rng.randint(4, 11), int(plot.height / step / 1.1)), 1)
    column_count = max(min(rng.randint(3, 14), int(plot.width / font.size / 3.2)), 1)
    tick_pattern, value_pattern = (
        rng.choice(("{d}0", "{d}0%", "0.{d}", "{d}", "{d},000", "{d}{e}", "{d}.{e}"))
        for _ in range(2)
    )
    has_grid, has_values, has_bars = (
        rng.bernoulli(0.5),
        rng.bernoulli(0.55),
        is_horizontal or rng.bernoulli(0.65),
    )
    series_count, is_stacked = rng.choice((1, 1, 2, 3)), rng.bernoulli(0.4)
    for row in range(row_count):
        y = plot.top + plot.height * (row + 0.5 * is_horizontal) / max(
            row_count - (not is_horizontal), 1
        )
        tokens = (
            text.sample_phrase(rng.randint(1, 4))
            if is_horizontal
            else text.sample_number(tick_pattern)
        )
        canvas.add_line(
            canvas.take_line(tokens, label_width, font),
            Area(area.left, y - step / 2, plot.left - 0.5, 0),
            font,
            RIGHT,
        )
        if is_horizontal:
            x, reach = plot.left, plot.height / row_count * 0.33
            for _ in range(series_count):
                length = rng.uniform(0.15, 0.9) * plot.width / series_count
                bar, x = Area(x, y - reach, x + length, y + reach), x + length
                canvas.add_frame(bar)
                if has_values and length > 2:
                    left = x + 0.4 if series_count == 1 else bar.left + length / 2 - 0.8
                    canvas.add_line(
                        text.sample_number(value_pattern), Area(left, y - step / 2, x, 0), font
                    )
        elif has_grid:
            canvas.add_horizontal_ruling(plot.left, plot.right, y)
    category_pattern = (
        tick_pattern if is_horizontal else rng.choice(("20{d}{e}", "{d}{e}", None, None))
    )
    for column in range(column_count):
        slot = Area(
            plot.left + plot.width * column / column_count,
            plot.bottom + 0.4,
            plot.left + plot.width * (column + 1) / column_count,
            0,
        )
        tokens = (
            text.sample_number(category_pattern)
            if category_pattern
            else [
                token[: int(slot.width * 1.5 / font.size)]
                for token in text.sample_phrase(rng.randint(1, 3))
            ]
        )
        canvas.add_lines(canvas.wrap_tokens(tokens, slot.width - 0.5, font)[:2], slot, font, CENTER)
        y, is_grouped = plot.bottom, has_bars and not is_stacked and slot.width > 2.5 * series_count
        for series in range(series_count * (not is_horizontal)):
            bar = (
                slot.inset(
                    slot.width * series / series_count,
                    slot.width * (1 - (series + 1) / series_count),
                )
                if is_grouped
                else slot
            )
            y = plot.bottom if is_grouped else y
            length = plot.height * rng.uniform(0.2, 0.95) / (1 if is_grouped else series_count)
            bar, y = (
                Area(bar.left + 0.15 * bar.width, y - length, bar.right - 0.15 * bar.width, y),
                y - length,
            )
            if has_bars:
                canvas.add_frame(bar)
            else:
                canvas.add_texture(Area(slot.left, y, slot.right, y + 1), 0.3)
            if has_values and length > step:
                top = y + (length - step) / 2 if is_stacked else y - step
                canvas.add_line(
                    text.sample_number(value_pattern), bar._replace(top=top), font, CENTER
                )
    if rng.bernoulli(0.7):
        canvas.add_horizontal_ruling(plot.left, plot.right, plot.bottom)
        canvas.add_vertical_ruling(plot.left, plot.top, plot.bottom)
    entry = (
        Area(plot.right + 2, plot.top + 1, area.right, 0)
        if legend == "right"
        else Area(
            plot.left + plot.width * rng.uniform(0, 0.3), area.bottom - step * 1.2, area.right, 0
        )
    )
    for _ in range(rng.randint(1, 5) * bool(legend)):
        if entry.width > 4:
            canvas.add_texture(
                Area(entry.left - 1, entry.top + 0.3, entry.left - 0.5, entry.top + 0.8), 1
            )
            end = canvas.add_line(
                canvas.take_line(text.sample_phrase(rng.randint(1, 3)), entry.width, font),
                entry,
                font,
            )
            entry = (
                entry.inset(0, 0, step * 1.3)
                if legend == "right"
                else entry._replace(left=end + 2.2)
            )
