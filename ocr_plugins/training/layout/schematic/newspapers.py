"""Pages of newspapers and magazines: modules on a grid of columns."""

from dataclasses import replace
from typing import NamedTuple

from ocr_plugins.training.layout.schematic import prose
from ocr_plugins.training.layout.schematic.articles import Flow, add_margin_line
from ocr_plugins.training.layout.schematic.canvas import CENTER, LEFT, RIGHT, Area, Canvas

_MIN_MODULE_HEIGHT_EMS = 12


class _Module(NamedTuple):
    """The columns from `start` to before `stop`, between `top` and `bottom`."""

    start: int
    stop: int
    top: float
    bottom: float

    @property
    def column_count(self) -> int:
        return self.stop - self.start

    @property
    def height(self) -> float:
        return self.bottom - self.top


def compose_newspaper(canvas: Canvas) -> None:
    """Fill a page with articles, figures and advertisements."""
    rng = canvas.rng
    page, grid = _Module(0, rng.randint(3, 6), 0, rng.uniform(35, 95)), _Grid(canvas)
    area = grid.get_area(page)
    if rng.bernoulli(0.6):
        add_margin_line(canvas, area.inset(0, 0, -rng.uniform(2.2, 5)), "page_header")
    grid.fill_module(page, 0.75)
    if rng.bernoulli(0.35):
        add_margin_line(canvas, area._replace(top=area.bottom + rng.uniform(1, 4)), "page_footer")


class _Grid:
    def __init__(self, canvas: Canvas) -> None:
        self._canvas, self._rng, self._flow = canvas, canvas.rng, Flow(canvas, 0.12)
        self._pitch, self._gutter = self._rng.uniform(12, 19), self._rng.uniform(0.8, 1.8)
        self._has_rulings = self._rng.bernoulli(0.7)

    def get_area(self, module: _Module) -> Area:
        """Return the rectangle of `module`, without the gutter after it."""
        right = module.stop * self._pitch - self._gutter
        return Area(module.start * self._pitch, module.top, right, module.bottom)

    def fill_module(self, module: _Module, split_probability: float = 0.55) -> None:
        """Split `module` recursively, horizontally with `split_probability`, and fill the parts."""
        canvas, rng, area = self._canvas, self._rng, self.get_area(module)
        if module.height > 2.3 * _MIN_MODULE_HEIGHT_EMS and rng.bernoulli(split_probability):
            y = rng.uniform(area.top + _MIN_MODULE_HEIGHT_EMS, area.bottom - _MIN_MODULE_HEIGHT_EMS)
            gap = rng.uniform(0.5, 1.5)
            if self._has_rulings:
                canvas.add_horizontal_ruling(area.left, area.right, y)
            self.fill_module(module._replace(bottom=y - gap))
            self.fill_module(module._replace(top=y + gap))
        elif module.column_count > 1 and rng.bernoulli(0.4):
            column = rng.randint(module.start + 1, module.stop - 1)
            if self._has_rulings:
                x = column * self._pitch - self._gutter / 2
                canvas.add_vertical_ruling(x, area.top, area.bottom)
            self.fill_module(module._replace(stop=column))
            self.fill_module(module._replace(start=column))
        else:
            if rng.bernoulli(0.25 * self._has_rulings):
                canvas.add_frame(
                    Area(area.left - 0.3, area.top - 0.4, area.right + 0.3, area.bottom)
                )
            if rng.bernoulli(0.12):
                self._add_advertisement(area)
            else:
                self._add_article(module)

    def _add_article(self, module: _Module) -> None:
        """Add a headline and columns, which may run around a figure and around another module."""
        canvas, rng = self._canvas, self._rng
        tops = dict.fromkeys(range(module.start, module.stop), module.top)
        bottoms = dict.fromkeys(tops, module.bottom)
        # A headline may stand beside the first column, and a continued article has none.
        first = module.start + (module.column_count > 2 and rng.bernoulli(0.1))
        if first > module.start:
            self._flow.fill_column(self.get_area(module._replace(stop=first)))
        module = module._replace(start=first)
        if module.column_count > 1 or rng.bernoulli(0.75):
            self._add_introduction(module, tops)
        figure = nested = None
        if module.column_count > 1 and module.height > 30 and rng.bernoulli(0.25):
            nested = self._cut_corner(module, bottoms)
        if module.column_count > 1 and rng.bernoulli(0.5):
            start = rng.randint(module.start, module.stop - 1)
            columns = range(start, rng.randint(start + 1, module.stop - (start == module.start)))
            top, bottom = (
                max(tops[index] for index in columns),
                min(bottoms[index] for index in columns),
            )
            if bottom - top > _MIN_MODULE_HEIGHT_EMS:
                height, is_above = (bottom - top) * rng.uniform(0.35, 1), rng.bernoulli(0.7)
                top, bottom = (top, top + height) if is_above else (bottom - height, bottom)
                (tops if is_above else bottoms).update(
                    dict.fromkeys(columns, bottom + 1 if is_above else top - 1)
                )
                figure = self.get_area(_Module(columns.start, columns.stop, top, bottom))
        if figure and (is_caption_first := figure.bottom < tops[module.start]):
            self._add_figure(figure)
        for column in range(module.start, module.stop):
            self._flow.fill_column(
                self.get_area(_Module(column, column + 1, tops[column], bottoms[column]))
            )
        if figure and not is_caption_first:
            self._add_figure(figure)
        if nested:
            area = self.get_area(nested)
            if rng.bernoulli(0.7):
                canvas.add_frame(
                    Area(area.left - 0.4, area.top - 0.5, area.right + 0.4, area.bottom)
                )
            self.fill_module(nested)

    def _add_introduction(self, module: _Module, tops: dict[int, float]) -> None:
        """Add a headline and possibly a lead above the first columns, and lower their `tops`."""
        canvas, rng = self._canvas, self._rng
        if module.column_count > 1 and rng.bernoulli(0.2):
            module = module._replace(stop=rng.randint(module.start + 1, module.stop - 1))
        font = prose.vary_font(canvas, 1.2, 1.2 + 0.8 * module.column_count, 0.8)._replace(
            pitch=1.1
        )
        area, alignment = self.get_area(module), rng.choice((LEFT, LEFT, CENTER))
        if rng.bernoulli(0.7):  # an editor writes a headline to fit its columns
            canvas.begin_block("heading")
            lines = [
                canvas.take_line(
                    canvas.text.sample_phrase(25), area.width * rng.uniform(0.8, 1), font
                )
                for _ in range(rng.randint(1, max(min(int(area.height / font.size / 4), 3), 1)))
            ]
            top = canvas.add_lines(lines, area, font, alignment)
        else:
            top = prose.add_heading(canvas, area, font, alignment)
        tops.update(dict.fromkeys(range(module.start, module.stop), top + rng.uniform(0.2, 1.2)))
        if module.column_count > 1 and module.bottom - top > 16 and rng.bernoulli(0.35):
            lead = module._replace(
                stop=rng.randint(module.start + 2, module.stop), top=tops[module.start]
            )
            style = replace(self._flow.style, font=prose.vary_font(canvas, 1, 1.4, 0.5), indent=0)
            canvas.begin_block("paragraph")
            top = prose.add_paragraph(canvas, self.get_area(lead), style, rng.randint(1, 5))
            tops.update(dict.fromkeys(range(lead.start, lead.stop), top + rng.uniform(0.5, 2)))

    def _cut_corner(self, module: _Module, bottoms: dict[int, float]) -> _Module:
        """Return a bottom corner of `module`, and raise the `bottoms` of its columns."""
        rng = self._rng
        column = rng.randint(module.start + 1, module.stop - 1)
        corner = (
            module._replace(stop=column) if rng.bernoulli(0.5) else module._replace(start=column)
        )
        top = module.bottom - rng.uniform(0.25, 0.55) * module.height
        bottoms.update(dict.fromkeys(range(corner.start, corner.stop), top - rng.uniform(1.2, 3)))
        return corner._replace(top=top)

    def _add_figure(self, area: Area) -> None:
        """Add a photograph, most often with a caption under it or over its lower part."""
        canvas, rng = self._canvas, self._rng
        caption = area._replace(top=area.bottom - rng.uniform(1.2, 4))
        bottom = area.bottom if rng.bernoulli(0.2) else caption.top - 0.4
        canvas.add_texture(area._replace(bottom=bottom), rng.uniform(0.1, 0.9))
        if rng.bernoulli(0.6):
            canvas.add_frame(area._replace(bottom=bottom))
        if rng.bernoulli(0.65):
            canvas.begin_block("caption")
            font = prose.vary_font(canvas, 0.75, 1, 0.3)
            style = prose.ProseStyle(font, rng.choice((LEFT, LEFT, CENTER, RIGHT)), 0, 0, 0, 0)
            prose.add_paragraph(canvas, caption, style, rng.randint(1, 4))

    def _add_advertisement(self, area: Area) -> None:
        canvas, rng = self._canvas, self._rng
        canvas.add_frame(area)
        if rng.bernoulli(0.6):
            canvas.add_texture(area, rng.uniform(0.05, 0.5))
        area, alignment = area.inset(1, 1, 1), rng.choice((LEFT, CENTER))
        while area.height > 5:
            canvas.begin_block("paragraph", "heading", "figure_text")
            font = prose.vary_font(canvas, 0.8, min(area.width / 8, area.height / 3, 5), 0.5)
            line_count = min(rng.randint(1, 4), max(int(area.height / font.line_height), 1))
            bottom = prose.add_short_lines(canvas, area, font, line_count, alignment)
            area = area._replace(top=bottom + rng.log_uniform(0.5, 12))
