"""Non-text shapes that resemble text: ruling lines, grids, pictograms, signatures and speckle.

Sizes are in pixels, and cover the text sizes with which each shape can be confused.
"""

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Pixels
from ocr_plugins.scripts import NOT_TEXT
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.synthesis.words import WordCache

_PICTOGRAM_PROBABILITY = 0.25
# The remaining strokes are arcs.
_LINE_CUMULATIVE_PROBABILITY = 0.4
_RECTANGLE_CUMULATIVE_PROBABILITY = 0.65
_ARROW_CUMULATIVE_PROBABILITY = 0.8


def render_distractor(shape: tuple[int, int], words: WordCache, rng: Rng) -> Pixels:
    """Render one random kind of distractor as uint8 `shape`, 255 on foreground.

    Pictograms come from `words[NOT_TEXT]`, and are omitted if that label is absent.
    """
    canvas = np.zeros(shape, np.uint8)
    if rng.bernoulli(_PICTOGRAM_PROBABILITY) and NOT_TEXT in words:
        _draw_pictograms(canvas, words, rng)
    else:
        kinds = [
            _draw_strokes,
            _draw_strokes,
            _draw_grid,
            _draw_grid,
            _draw_speckle,
            _draw_scribble,
        ]
        rng.choice(kinds)(canvas, rng)
    return canvas


def paste_foreground(canvas: Pixels, foreground: Pixels, left: int, top: int) -> None:
    """Merge `foreground` into `canvas` in place at (`left`, `top`), clipped to the canvas.

    Both are 2-D uint8 with 255 on foreground, and are merged by their maximum.
    """
    foreground = foreground[max(-top, 0) :, max(-left, 0) :]
    window = canvas[max(top, 0) :, max(left, 0) :][: foreground.shape[0], : foreground.shape[1]]
    np.maximum(window, foreground[: window.shape[0], : window.shape[1]], out=window)


def _sample_point(canvas: Pixels, rng: Rng) -> tuple[int, int]:
    return rng.randrange(canvas.shape[1]), rng.randrange(canvas.shape[0])


def _draw_pictograms(canvas: Pixels, words: WordCache, rng: Rng) -> None:
    for _ in range(rng.randint(1, 5)):
        pictogram = rng.choice(rng.choice(rng.choice(list(words[NOT_TEXT].values()))))
        side = round(rng.log_uniform(14, min(canvas.shape) * 0.8))
        x, y = _sample_point(canvas, rng)
        resized = cv2.resize(pictogram.foreground, (side, side))
        paste_foreground(canvas, resized, x - side // 2, y - side // 2)


def _draw_strokes(canvas: Pixels, rng: Rng) -> None:
    for _ in range(rng.randint(1, 8)):
        (x, y), end = _sample_point(canvas, rng), _sample_point(canvas, rng)
        width, selector = round(rng.log_uniform(1, 7)), rng.random()
        if selector < _LINE_CUMULATIVE_PROBABILITY:
            end = rng.choice([end, (x, end[1]), (end[0], y)])
            cv2.line(canvas, (x, y), end, 255, width, cv2.LINE_AA)
        elif selector < _RECTANGLE_CUMULATIVE_PROBABILITY:
            cv2.rectangle(canvas, (x, y), end, 255, width)
        elif selector < _ARROW_CUMULATIVE_PROBABILITY:
            cv2.arrowedLine(canvas, (x, y), (end[0], y), 255, width * 2, tipLength=0.3)
        else:
            axes = (rng.randint(5, 90), rng.randint(5, 90))
            cv2.ellipse(canvas, (x, y), axes, 0, 0, rng.uniform(90, 500), 255, width, cv2.LINE_AA)


def _draw_grid(canvas: Pixels, rng: Rng) -> None:
    """Draw a repeated cell, like windows, bricks, railings, bar codes or halftone dots."""
    width, height = (round(rng.log_uniform(2, 45)) for _ in range(2))
    cell = np.zeros((height + rng.randint(1, 14), width + rng.randint(1, 14)), np.uint8)
    thickness = rng.choice([cv2.FILLED, cv2.FILLED, 1, 2])
    if rng.bernoulli(0.6):
        cv2.rectangle(cell, (0, 0), (width - 1, height - 1), 255, thickness)
    else:
        cv2.circle(cell, (width // 2, height // 2), min(width, height) // 2, 255, thickness)
    rows, columns = (
        rng.randint(1, side // cell.shape[axis] + 1) for axis, side in enumerate(canvas.shape)
    )
    cell = np.pad(cell, ((0, rng.choice([0, height])), (0, rng.choice([0, width, 2 * width]))))
    tiles = np.tile(cell, (rows, columns + 3))
    x, y = _sample_point(canvas, rng)
    paste_foreground(canvas, tiles, x - tiles.shape[1] // 2, y - tiles.shape[0] // 2)


def _draw_scribble(canvas: Pixels, rng: Rng) -> None:
    """Draw a smooth random curve, like a signature."""
    size, point_count = rng.log_uniform(8, 30), rng.randint(3, 14)
    points = np.array(
        [(rng.gauss(0.4, 0.7) * size, rng.gauss(0, 0.6) * size) for _ in range(point_count)]
    )
    points[:, 0] = np.cumsum(points[:, 0]) - points[:, 0].sum() / 2
    curve = cv2.resize(points, (2, 10 * point_count), interpolation=cv2.INTER_CUBIC)
    curve = curve + _sample_point(canvas, rng)
    cv2.polylines(canvas, [curve.astype(np.int32)], False, (255,), rng.randint(1, 3), cv2.LINE_AA)


def _draw_speckle(canvas: Pixels, rng: Rng) -> None:
    noise = rng.sample_noise(canvas.shape, rng.log_uniform(1, 7))
    canvas[noise > rng.uniform(0.6, 2.4)] = 255
