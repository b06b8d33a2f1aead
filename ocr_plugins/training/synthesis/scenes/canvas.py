"""The flat text layer of a scene, before it is warped and colored."""

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Pixels, find_true_runs
from ocr_plugins.training.synthesis.distractors import paste_foreground
from ocr_plugins.training.synthesis.lines import UNLIMITED_WORD_COUNT, LineGenerator
from ocr_plugins.training.synthesis.photos import GroundTruthLine

_CACHED_BODY_HEIGHT_PIXELS = 25  # typical of a word in the word cache
# Bilinear downscaling aliases. Below these scales, apply `pyrDown` first, then also `INTER_AREA`.
_PYRAMID_MAX_SCALE = 0.55
_AREA_INTERPOLATION_MAX_SCALE = 0.25


class TextCanvas:
    """Text and ruling lines as uint8 (`rows`, `columns`), 255 on foreground, with annotations."""

    def __init__(self, rows: int, columns: int) -> None:
        self.foreground = np.zeros((rows, columns), np.uint8)
        self.ruling_lines = np.zeros_like(self.foreground)
        self.lines: list[GroundTruthLine] = []

    def add_line(
        self, image: Pixels, center_row: float, left: float, y: float, height: float
    ) -> None:
        """Paste `image` at `left` with its `center_row` at `y`, and record its body `height`."""
        top = round(y - center_row)
        paste_foreground(self.foreground, image, round(left), top)
        ends = [max(round(left), 0), min(round(left) + image.shape[1], self.foreground.shape[1])]
        if ends[1] > ends[0] + 1 and 0 < y < len(self.foreground):
            start, end = (np.array([x, top + center_row]) for x in ends)
            self.lines.append(GroundTruthLine(start, end, height, False))

    def remove_text_below(self, row: int) -> Pixels:
        """Erase the text below the first blank row from `row` on; return it as a separate layer."""
        blank_offsets = np.flatnonzero(~self.foreground[row:].any(axis=1))
        row += blank_offsets[0] if len(blank_offsets) else 0
        removed = self.foreground.copy()
        removed[:row] = self.foreground[row:] = 0
        self.lines = [line for line in self.lines if line.start[1] < row]
        return removed


def render_scaled_line(
    generator: LineGenerator,
    width: float,
    height: float,
    stretch: float = 1,
    max_word_count: int = UNLIMITED_WORD_COUNT,
) -> tuple[Pixels, float]:
    """Render a line of body `height`, at most `width` wide, stretched horizontally by `stretch`.

    Returns:
        The 2-D uint8 image, 255 on text, and the row of its centerline.
    """
    line = generator.generate_line(
        width * _CACHED_BODY_HEIGHT_PIXELS / height / stretch, max_word_count
    )
    scale = height / line.height
    columns = max(2, round(min(line.foreground.shape[1] * scale * stretch, width)))
    rows = round(len(line.foreground) * scale)
    source = cv2.pyrDown(line.foreground) if scale < _PYRAMID_MAX_SCALE else line.foreground
    interpolation = cv2.INTER_AREA if scale < _AREA_INTERPOLATION_MAX_SCALE else cv2.INTER_LINEAR
    image = cv2.resize(source, (columns, rows), interpolation=interpolation)
    return image, line.center_row * rows / len(line.foreground)


def render_single_glyph(generator: LineGenerator, height: float) -> Pixels:
    """Return the first glyph of a word as 2-D uint8, 255 on text, at most `height` pixels high."""
    foreground = generator.generate_line(1, max_word_count=1).foreground
    start, stop = find_true_runs(foreground.any(axis=0))[0]
    _, top, width, rows = cv2.boundingRect(glyph := foreground[:, start:stop])
    scale = height / max(rows, _CACHED_BODY_HEIGHT_PIXELS / 2)
    size = max(round(width * scale), 1), max(round(rows * scale), 1)
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return cv2.resize(glyph[top : top + rows], size, interpolation=interpolation)
