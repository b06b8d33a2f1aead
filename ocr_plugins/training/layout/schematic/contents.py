"""Tables of contents, which are lists and no tables."""

from ocr_plugins.layout.measurement import HORIZONTAL_RULING, OTHER_GRAPHICS
from ocr_plugins.training.layout.schematic.canvas import LEFT, RIGHT, Area, Canvas

_PAGE_NUMBER_WIDTH_EMS = 3
_NUMBERINGS = ("", "", "", "{d}.", "{d}", "{d}.{e}", "{d}.{e}.", "Chapter {d}:", "Figure {d}.{e}")


def add_contents(canvas: Canvas, area: Area) -> float:
    """Add entries with ascending page numbers at the right of `area`; return the y below them."""
    rng, text, font = canvas.rng, canvas.text, canvas.body
    leader = rng.choice(("", "", "ruling", "ruling", "dots", "text"))
    case, numbering = text.sample_case(), rng.choice(_NUMBERINGS)
    max_word_count, number_gap = rng.choice((3, 6, 9, 14)), rng.log_uniform(0.3, 2.5)
    spacing, part_spacing = rng.uniform(0, 1.6) * rng.bernoulli(0.7), rng.uniform(0, 2)
    part_probability, indent = rng.choice((0, 0.15, 0.3)), rng.uniform(0.5, 3) * rng.bernoulli(0.5)
    part_font = font._replace(is_bold=rng.bernoulli(0.5))
    has_part_pages, page_number = rng.bernoulli(0.5), rng.choice((1, 1, 1, 40, 200))
    canvas.begin_block("paragraph", "list_item")
    for _ in range(rng.randint(5, 40)):
        if area.height < font.line_height:
            break
        is_part = rng.bernoulli(part_probability)
        if is_part:
            area = area.inset(0, 0, part_spacing)
            if part_spacing > 0.5:
                canvas.begin_block("paragraph", "list_item")
        entry_font = part_font if is_part else font
        entry = area.inset(indent * (part_probability > 0 and not is_part), _PAGE_NUMBER_WIDTH_EMS)
        if numbering and not is_part:
            canvas.begin_cell(columns=(2, 3) if number_gap > 0.8 else (0, 1))
            end = canvas.add_line(text.sample_number(numbering), entry, font)
            entry = entry._replace(left=end + number_gap)
        canvas.begin_cell()
        tokens = text.sample_phrase(rng.randint(1, max_word_count), case)
        *lines, last_line = canvas.wrap_tokens(tokens, entry.width, entry_font)
        entry = entry._replace(top=canvas.add_lines(lines, entry, entry_font))
        end, baseline = (
            canvas.add_line(last_line, entry, entry_font),
            canvas.get_baseline(entry.top, font),
        )
        if has_part_pages or not is_part:
            if leader == "text" and entry.right - end > 2:
                dots = "." * int((entry.right - end) * rng.uniform(1, 1.6))
                canvas.add_line([dots], entry._replace(left=end + 0.2), font, LEFT)
            elif leader:
                bit = HORIZONTAL_RULING if leader == "ruling" else OTHER_GRAPHICS
                gap = Area(end + 0.3, baseline - 0.1, area.right - 1.5, baseline - 0.1)
                canvas.add_texture(gap, rng.choice((0.7, 1, 1)), bit)
            canvas.begin_cell(columns=(1, 2))
            page_number += rng.randint(0, 12)
            canvas.add_line([str(page_number)], entry._replace(right=area.right), font, RIGHT)
        area = area._replace(top=entry.top + font.line_height + spacing)
    return area.top
