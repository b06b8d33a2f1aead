"""What a page has besides its body: running heads, borders, stamped numbers and watermarks."""

from ocr_plugins.results import Role
from ocr_plugins.training.synthesis.documents import figures
from ocr_plugins.training.synthesis.documents.composer import (
    Composer,
    format_color,
    format_fonts,
    format_placement,
    format_string,
)
from ocr_plugins.training.synthesis.documents.ground_truth import Box
from ocr_plugins.training.synthesis.documents.style import sample_color


def draw_running_head(composer: Composer, role: Role, left: float, right: float, y: float) -> str:
    """Return a page header or footer of up to three parts, with its top at `y`."""
    rng, style = composer.rng, composer.style
    scale, width = rng.uniform(0.7, 1), right - left
    typeface = rng.choice([style.secondary, style.italic, style.bold])
    layouts = ["n..", ".n.", "..n", "t.n", "n.t", "nt.", ".tn", "t.t", ".t.", "t..", "..t", "tnt"]
    layout = rng.choice(layouts + [".n.", "..n"] * 3 * (role == "page_footer"))
    markup = ""
    if rng.bernoulli(0.3):
        rule_y = (y + style.size * (1.4 if role == "page_header" else -0.5)) * 1j
        markup = figures.format_line(left + rule_y, right + rule_y, figures.sample_stroke(composer))
    for content, alignment in zip(layout, ("start", "center", "end"), strict=True):
        if content != ".":
            words = [str(round(rng.log_uniform(1, 500)))]
            if content == "t":
                words = composer.sample_label(width / style.size * rng.uniform(0.12, 0.4), typeface)
            text = composer.add_block(role, words, typeface, scale)
            markup += format_placement(
                left, y, f"#box(width:{width:.1f}pt,align({alignment})[{text}])"
            )
    return markup


def draw_border(composer: Composer, box: Box) -> str:
    """Return a ruled or ornamental frame along `box`."""
    rng, (left, top, right, bottom) = composer.rng, box
    if rng.bernoulli(0.4):
        stroke = f"stroke:{figures.sample_stroke(composer)}"
        return figures.format_rectangle(left, top, right - left, bottom - top, stroke)
    corners = [left + top * 1j, right + top * 1j, right + bottom * 1j, left + bottom * 1j]
    seed = rng.random()
    return "".join(
        figures.draw_ornament_row(composer, corners[index - 1], corners[index], seed)
        for index in range(4)
    )


def draw_watermark(composer: Composer, width: float, height: float) -> str:
    """Return large translucent text across the page. It is not in the ground truth."""
    rng, style = composer.rng, composer.style
    words = composer.sample_label(rng.uniform(4, 9), style.display)
    text = " ".join(words).upper() if style.display.language == "eng" else " ".join(words)
    size = width * rng.uniform(0.6, 1) / max(composer.estimate_width(words, style.display), 3)
    color = rng.choice([style.foreground, sample_color(rng, 40, 160)])
    fill = format_color(color, rng.uniform(0.08, 0.3))
    label = f"text(font:{format_fonts(style.display)},size:{size:.1f}pt,fill:{fill},{format_string(text)})"
    degrees = -rng.uniform(15, 55)
    offset = height * rng.uniform(-0.15, 0.15)
    return f"#place(center+horizon,dy:{offset:.0f}pt,rotate({degrees:.0f}deg,{label}))"


def draw_margin_number(composer: Composer, x: float, y: float) -> str:
    """Return a number that is stamped sideways in the margin, centered on (`x`, `y`)."""
    rng = composer.rng
    typeface = rng.choice([composer.style.monospaced, composer.style.bold])
    number = str(rng.randrange(10**5, 10 ** rng.randint(6, 10)))
    text = composer.add_block("page_footer", [number], typeface, rng.uniform(0.9, 1.6))
    label = f"#rotate({rng.choice([90, -90])}deg,box(width:200pt,height:20pt,align(center+horizon)[{text}]))"
    return format_placement(x - 100, y - 10, label)
