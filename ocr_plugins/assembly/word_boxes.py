"""The page coordinates of each word, measured on its foreground."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ocr_plugins.execution.jit import jit_compile
from ocr_plugins.imaging.arrays import Floats, Mask, Points
from ocr_plugins.imaging.geometry import clip_box, to_xy_pairs
from ocr_plugins.imaging.strip_geometry import BODY_ROWS, MIDDLE_ROW
from ocr_plugins.intermediates import Hypothesis, LineSegment
from ocr_plugins.results import Word
from ocr_plugins.scripts import DIGITS, resolve_script
from ocr_plugins.stages import PageImage
from ocr_plugins.tesseract.engines import RawWord

_MAX_CONFIDENCE = 100
_FOREGROUND_OVERSHOOT_PIXELS = 0.25  # of a strip, beyond the foreground on the page
_BODY_TOP_ROW = MIDDLE_ROW - BODY_ROWS // 2


@dataclass(frozen=True)
class LocatedWord:
    """A result word, with its segment and the strip columns of its foreground.

    `quad` has the top left, top right, bottom right and bottom left corner of that foreground, as
    x + iy in the pixels of the page image.
    """

    word: Word
    segment: LineSegment
    left: int
    right: int
    quad: tuple[complex, ...]


def locate_words(hypothesis: Hypothesis, image: PageImage) -> list[LocatedWord]:
    """Return the words of `hypothesis` in logical order, with boxes in the input pixels of `image`.

    A run without a pack becomes one word with empty text.
    """
    (line, run), located = hypothesis.segment, []
    words = hypothesis.words if hypothesis.pack else [RawWord("", run.start, run.stop, 0)]
    columns = line.strip.pixels.shape[1]
    axes = line.strip.track.axes(np.arange(columns + 1) * (line.strip.track.length / columns))
    for raw in words:
        first, last, quad, sides = _compute_foreground_bounds(
            line.strip.mask, min(raw.left, columns - 1), raw.right, *axes
        )
        text = raw.text
        confidence = min(max(raw.confidence, 0), _MAX_CONFIDENCE)
        edges = (round(side * shrink) for side, shrink in zip(sides, image.shrink * 2, strict=True))
        box = clip_box(edges, *image.input_size)
        word = Word(
            text,
            box,
            round(confidence, 2),
            _determine_script(text, run.script, hypothesis.pack),
            hypothesis.pack,
            source=hypothesis.source,
        )
        located.append(LocatedWord(word, hypothesis.segment, first, last, quad))
    return located


def stack_quads(words: Sequence[LocatedWord]) -> Floats:
    """Return the `quad` of each of `words` as (words, 4, 2) x and y."""
    corners = np.array([word.quad for word in words], complex)
    return to_xy_pairs(corners.ravel()).reshape(-1, 4, 2)


def measure_line(
    segment: LineSegment, image: PageImage
) -> tuple[tuple[float, float, float, float], float]:
    """Return the baseline ends and the foreground height of `segment`, in the input's pixels."""
    strip, run = segment.line.strip, segment.run
    foreground = strip.mask[:, run.start : run.stop].view(np.uint8)
    left, top, width, height = cv2.boundingRect(foreground)
    if not width:
        left, top, width, height = 0, _BODY_TOP_ROW, run.width, BODY_ROWS
    profile = foreground[MIDDLE_ROW:].sum(axis=1, dtype=int)
    baseline = MIDDLE_ROW + 1 + np.diff(profile).argmin()  # where most strokes end
    x, y = strip.to_page(
        np.array([left, left + width, left, left]) + run.start,
        np.array([baseline, baseline, top, top + height]),
    )
    x, y = x * image.shrink[0], y * image.shrink[1]
    start_x, start_y, end_x, end_y = (round(float(value), 1) for value in (x[0], y[0], x[1], y[1]))
    return (start_x, start_y, end_x, end_y), round(math.hypot(x[3] - x[2], y[3] - y[2]), 1)


@jit_compile
def _compute_foreground_bounds(
    mask: Mask, start: int, stop: int, centers: Points, normals: Points
) -> tuple[int, int, tuple[complex, ...], tuple[float, ...]]:
    """Return the first and last foreground column in `start` to `stop`, the quad and the box.

    `centers` and `normals` are `Track.axes` at each column edge of the strip's bool `mask`.
    """
    is_blank = not mask[:, start:stop].any()
    first, last, first_row, last_row = stop, start, len(mask), 0
    left = top = np.inf
    right = bottom = -np.inf
    for column in range(start, min(stop, mask.shape[1])):
        upper, lower = (_BODY_TOP_ROW, _BODY_TOP_ROW + BODY_ROWS) if is_blank else (len(mask), 0)
        for row in range(len(mask)):
            if mask[row, column]:
                upper, lower = min(upper, row), row + 1
        for edge in range(column, column + 2 * (upper < lower)):
            first, last = min(first, edge), edge
            first_row, last_row = min(first_row, upper), max(last_row, lower)
            for row in (upper, lower):
                point = centers[edge] + normals[edge] * ((row - MIDDLE_ROW) / BODY_ROWS)
                left, top = min(left, point.real), min(top, point.imag)
                right, bottom = max(right, point.real), max(bottom, point.imag)
    inset = _FOREGROUND_OVERSHOOT_PIXELS * abs(normals[start]) / BODY_ROWS
    above, below = (first_row - MIDDLE_ROW) / BODY_ROWS, (last_row - MIDDLE_ROW) / BODY_ROWS
    head, tail = min(first, last), last
    quad = (
        centers[head] + normals[head] * above,
        centers[tail] + normals[tail] * above,
        centers[tail] + normals[tail] * below,
        centers[head] + normals[head] * below,
    )
    return first, last, quad, (left + inset, top + inset, right - inset, bottom - inset)


def _determine_script(text: str, routed_script: str, pack: str | None) -> str:
    """Return the word's script. The recognized `text` decides between letters and digits."""
    return (
        DIGITS
        if text and not any(map(str.isalpha, text))
        else resolve_script(routed_script, text, pack)
    )
