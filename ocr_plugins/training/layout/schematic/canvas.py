"""The surface on which schematic pages are composed."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Pixels
from ocr_plugins.layout.measurement import (
    EM_PIXELS,
    HORIZONTAL_RULING,
    OTHER_GRAPHICS,
    VERTICAL_RULING,
    MeasuredWords,
    estimate_median_font_size,
)
from ocr_plugins.layout.relations import Attribute
from ocr_plugins.training.layout.labels import LABEL_DTYPE, UNKNOWN, LabeledPage, encode_roles
from ocr_plugins.training.layout.schematic.text import TextSampler, measure_token
from ocr_plugins.training.synthesis.rng import Rng

LEFT, CENTER, RIGHT, JUSTIFY = 0.0, 0.5, 1.0, -1.0  # alignments
_MARGIN_EMS = 3
_TO_UNCASED = str.maketrans({chr(code): "क" for code in (*range(65, 91), *range(97, 123))})


class Font(NamedTuple):
    """`pitch` is in multiples of `size`. The last three fields are offsets to the measured style."""

    size: float = 1.0
    pitch: float = 1.2
    is_bold: bool = False
    width_scale: float = 1.0
    is_monospaced: bool = False
    log_stroke: float = 0.0
    log_contrast: float = 0.0
    background: float = 0.0

    @property
    def line_height(self) -> float:
        """The distance between baselines."""
        return self.size * self.pitch


class Area(NamedTuple):
    """A rectangle that is filled from its top."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        """`right` - `left`."""
        return self.right - self.left

    @property
    def height(self) -> float:
        """`bottom` - `top`."""
        return self.bottom - self.top

    def inset(self, left: float, right: float = 0, top: float = 0) -> Area:
        """Return the area without margins of these widths."""
        return Area(self.left + left, self.top + top, self.right - right, self.bottom)


class Canvas:
    """Collects words with their labels, and graphics. Blocks are begun in reading order.

    Attributes:
        body: The font of the body text.
    """

    def __init__(self, rng: Rng, monospaced_probability: float = 0.06) -> None:
        self.rng, self.text = rng, TextSampler(rng)
        self._is_uncased = rng.bernoulli(0.35)
        pitch = rng.choice(
            (rng.uniform(1.05, 1.3), rng.uniform(1.1, 1.5), rng.log_uniform(1.2, 2.4))
        )
        self.body = Font(
            pitch=max(pitch, 1.25) if self._is_uncased else pitch,
            width_scale=rng.uniform(0.7, 1.35) if self._is_uncased else rng.uniform(0.85, 1.2),
            is_monospaced=not self._is_uncased and rng.bernoulli(monospaced_probability),
        )
        self._space_ems = rng.uniform(0.2, 0.35) if rng.bernoulli(0.75) else rng.uniform(0.15, 0.6)
        if self._is_uncased and rng.bernoulli(0.15):  # Chinese or Japanese
            self.body, self._space_ems = self.body._replace(width_scale=rng.uniform(0.9, 2)), 0.03
        self._words: list[tuple[float, ...]] = []
        self._texts: list[str] = []
        self._labels: list[tuple[Any, ...]] = []
        self._graphics: list[tuple[int, Area, float]] = []
        self._block, self._roles = -1, 0
        self.begin_cell()

    def begin_block(self, *roles: str) -> None:
        """Give the following words the next block index, and any one of `roles`."""
        is_unused = self._block >= 0 and (not self._labels or self._labels[-1][0] != self._block)
        self._block, self._roles = self._block + (not is_unused), encode_roles(*roles)
        self.begin_cell()

    def begin_cell(
        self,
        rows: tuple[int, int] = (0, 1),
        columns: tuple[int, int] = (0, 1),
        attributes: dict[Attribute, bool] | None = None,
    ) -> None:
        """Label the following words with these ranges of `rows` and `columns`, and `attributes`."""
        known = attributes or {}
        self._cell = rows, columns, tuple(known.get(attribute, UNKNOWN) for attribute in Attribute)

    def measure_width(self, tokens: Sequence[str], font: Font) -> float:
        """Return the width of `tokens` on one line."""
        widths = sum(self._get_token_width(token, font) for token in tokens)
        return widths + self.get_space_width(font) * (len(tokens) - 1)

    def get_space_width(self, font: Font) -> float:
        """Return the advance of a space in `font`."""
        return (0.6 if font.is_monospaced else self._space_ems) * font.size * font.width_scale

    def take_line(self, pending: list[str], width: float, font: Font) -> list[str]:
        """Remove and return as many leading tokens of `pending` as fit `width`; at least one."""
        space, count = self.get_space_width(font), 0
        for token in pending:
            width -= self._get_token_width(token, font) + space
            if width < -space and count:
                break
            count += 1
        line, pending[:count] = pending[:count], []
        return line

    def wrap_tokens(self, tokens: Iterable[str], width: float, font: Font) -> list[list[str]]:
        """Break `tokens` into lines of at most `width`."""
        pending, lines = list(tokens), []
        while pending:
            lines.append(self.take_line(pending, width, font))
        return lines

    def add_line(
        self,
        tokens: Sequence[str],
        area: Area,
        font: Font,
        alignment: float = LEFT,
        line_y: float | None = None,
    ) -> float:
        """Add `tokens` at the top of `area`, and return the x of their end.

        `line_y` is the baseline of the line that they belong to, if that is not their own.
        """
        space, widths = (
            self.get_space_width(font),
            [self._get_token_width(token, font) for token in tokens],
        )
        slack = area.width - sum(widths) - space * (len(tokens) - 1)
        if alignment == JUSTIFY:
            space += min(max(slack, 0) / max(len(tokens) - 1, 1), 3.5 * font.size)
        x, size = area.left + slack * max(alignment, 0), font.size
        baseline = self.get_baseline(area.top, font)
        bearing = size * (0.08 if font.is_monospaced else 0.035)
        style = (math.log(size), font.is_bold, font.log_stroke, font.log_contrast, font.background)
        label = (self._block, self._roles, 0, baseline if line_y is None else line_y, *self._cell)
        for token, width in zip(tokens, widths, strict=True):
            _, ascent, descent = measure_token(token)
            box = (
                x + bearing,
                baseline - ascent * size,
                x + width - bearing,
                baseline + descent * size,
            )
            self._words.append((*box, size, *style))
            x += width + space
        self._texts += tokens
        self._labels += [label] * len(tokens)
        return x - space

    def add_lines(
        self, lines: Iterable[Sequence[str]], area: Area, font: Font, alignment: float = LEFT
    ) -> float:
        """Add `lines` from the top of `area`, and return the y below them."""
        for line in lines:
            self.add_line(line, area, font, alignment)
            area = area.inset(0, 0, font.line_height)
        return area.top

    def get_baseline(self, top: float, font: Font) -> float:
        """Return the baseline of a line in `font` that starts at `top`."""
        return top + font.line_height / 2 + 0.27 * font.size

    def measure_block_right(self) -> float:
        """Return the x at which the words of the current block end, or 0 without any."""
        pairs = zip(self._words, self._labels, strict=True)
        return max((word[2] for word, label in pairs if label[0] == self._block), default=0)

    def add_horizontal_ruling(self, left: float, right: float, y: float) -> None:
        """Add a ruling line from `left` to `right`."""
        self._graphics.append((HORIZONTAL_RULING, Area(left, y, right, y), 1))

    def add_vertical_ruling(self, x: float, top: float, bottom: float) -> None:
        """Add a ruling line from `top` to `bottom`."""
        self._graphics.append((VERTICAL_RULING, Area(x, top, x, bottom), 1))

    def add_frame(self, area: Area) -> None:
        """Add the outline of `area`."""
        for x, y in ((area.left, area.top), (area.right, area.bottom)):
            self.add_horizontal_ruling(area.left, area.right, y)
            self.add_vertical_ruling(x, area.top, area.bottom)

    def add_texture(self, area: Area, density: float, bit: int = OTHER_GRAPHICS) -> None:
        """Set `bit` in about the fraction `density` of `area`."""
        self._graphics.append((bit, area, density))

    def finish_page(self) -> LabeledPage | None:
        """Simulate `measure_words`. Return `None` if the page has no words."""
        if not self._words:
            return None
        rng, generator = self.rng, np.random.default_rng(self.rng.getrandbits(64))
        values, texts, count = np.array(self._words, np.float32), self._texts, len(self._words)
        boxes, (sizes, log_sizes, is_bold, log_stroke, log_contrast, background) = (
            values[:, :4],
            values[:, 4:].T,
        )
        if self._is_uncased:  # vowel signs above and below some of the words
            kept = generator.random(count) < rng.choice((0, 0, 0.1))
            texts = [
                text if keep else text.translate(_TO_UNCASED)
                for text, keep in zip(texts, kept, strict=True)
            ]
            for side, sign in ((1, -1), (3, 1)):
                reach = generator.uniform(0, rng.uniform(0.05, 0.3), count) * (
                    np.array(texts) != self._texts
                )
                boxes[:, side] += sign * reach * sizes
        boxes *= 4 * EM_PIXELS  # the estimate takes whole pixels
        scale = 4 * EM_PIXELS * EM_PIXELS / estimate_median_font_size(boxes, texts)
        boxes /= 4 * EM_PIXELS
        origin = boxes[:, :2].min(axis=0) - _MARGIN_EMS * EM_PIXELS / scale
        boxes = (boxes - np.tile(origin, 2)) * scale
        styles = generator.normal(0, rng.uniform(0.5, 1.5), (count, 4)) * (
            0.06,
            rng.uniform(0.005, 0.08),
            0.004,
            0,
        )
        styles[:, 0] += (
            log_sizes * rng.uniform(0.4, 0.9) + is_bold * rng.uniform(0.12, 0.48) + log_stroke
        )
        styles[:, 1] += (log_sizes.clip(-1, 0.3) + 0.5 * is_bold) * rng.uniform(
            0, 0.55
        ) ** 2 + log_contrast
        styles[:, 2] += background
        styles[:, 3] = background < -0.5
        if rng.bernoulli(0.15):  # uneven illumination
            styles[:, 1:3] += 0.15 * np.sin(boxes[:, :2] @ generator.normal(0, 0.01, (2, 1)))
        if rng.bernoulli(0.16):  # a shadow with a sharp edge
            heights = boxes[:, :2] @ generator.normal(0, 1, 2)
            styles[heights > generator.choice(heights), 1:3] -= generator.uniform(0.1, (1.1, 0.5))
        columns, rows = (boxes[:, 2:].max(axis=0) + _MARGIN_EMS * EM_PIXELS).astype(int)
        graphics = self._draw_graphics((rows, columns), origin.tolist(), scale, generator)
        for left, top, right, bottom in np.rint(boxes).astype(int).tolist():
            graphics[top:bottom, left:right] = 0
        labels = np.array(self._labels, LABEL_DTYPE)
        labels["line_y"] *= scale
        return LabeledPage(MeasuredWords(boxes, texts, styles.astype(np.float32), graphics), labels)

    def _get_token_width(self, token: str, font: Font) -> float:
        width = (
            0.6 * len(token)
            if font.is_monospaced
            else measure_token(token)[0] * (1 + 0.07 * font.is_bold)
        )
        return width * font.size * font.width_scale

    def _draw_graphics(
        self,
        shape: tuple[int, int],
        origin: list[float],
        scale: float,
        generator: np.random.Generator,
    ) -> Pixels:
        rng, graphics = self.rng, np.zeros(shape, np.uint8)
        thickness, miss_probability = rng.choice((1, 2, 2, 3)), rng.choice((0, 0, 0, 0, 0.1, 0.4))
        # The edges in a photograph pass for short ruling lines.
        streaks = [
            (streak_bit, area, density * rng.uniform(0, 0.3))
            for bit, area, density in self._graphics
            if bit == OTHER_GRAPHICS and min(area.width, area.height) > 4 and rng.bernoulli(0.7)
            for streak_bit in (HORIZONTAL_RULING, VERTICAL_RULING)
        ]
        for bit, area, density in self._graphics + streaks:
            left, top, right, bottom = (
                max(int((side - origin[index % 2]) * scale), 0) for index, side in enumerate(area)
            )
            window = graphics[top : bottom + thickness, left : right + thickness]
            if density < 1 and window.size:
                cell = {HORIZONTAL_RULING: (2, 24), VERTICAL_RULING: (14, 2)}.get(bit, (3, 3))
                noise = (
                    generator.random((len(window) // cell[0] + 1, window.shape[1] // cell[1] + 1))
                    < density
                )
                size = window.shape[::-1]
                mask = cv2.resize(noise.view(np.uint8), size, interpolation=cv2.INTER_NEAREST)
                window |= np.asarray(mask, np.uint8) * np.uint8(bit)
            elif not rng.bernoulli(miss_probability):
                window |= bit
        if rng.bernoulli(0.4):  # scanner noise
            count = int(graphics.size * rng.log_uniform(1e-4, 3e-2))
            graphics.ravel()[generator.integers(graphics.size, size=count)] |= OTHER_GRAPHICS
        return graphics
