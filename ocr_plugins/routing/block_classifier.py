"""Routing with Mallappa et al.'s block classifier. Each line is tiled into a block of its own."""

from collections.abc import Sequence

import cv2
import numpy as np

from ocr_plugins.execution.inference import MODEL_DIRECTORY, load_network
from ocr_plugins.imaging.arrays import WHITE, Pixels
from ocr_plugins.options import Options
from ocr_plugins.routing.pack_selection import PackSelector
from ocr_plugins.routing.script_classifier import softmax
from ocr_plugins.stages import RoutedLine, Routing, Run, Strip

BLOCK_SIDE_PIXELS = 227  # as published
_STRIP_SCALE = 0.65  # to the text size that the network was trained on
_LINE_ROWS = slice(4, 37)  # of the scaled strip, at typical line spacing
_LINES_PER_BLOCK = 7
_MIN_DETECTION_SCORE = 0.8  # this network has no non-text class
_PAGE_PRIOR_EXPONENT = 0.5  # applied to each script's total on the page


def route_blocks(strips: Sequence[Strip], options: Options) -> Routing:
    """Return one run for each of `strips` with a high score. `options` selects the packs."""
    network = load_network(MODEL_DIRECTORY / "blocks.onnx")
    selector = PackSelector(options, network.labels)
    strips = [strip for strip in strips if strip.score > _MIN_DETECTION_SCORE]
    if not strips:
        return Routing([])
    probabilities = softmax(
        np.concatenate(
            [network(prepare_block_input(_tile_into_block(strip))[None]) for strip in strips]
        )
    )
    widths = np.array([strip.pixels.shape[1] for strip in strips])
    scripts = [
        network.labels[best]
        for best in (probabilities * (widths @ probabilities) ** _PAGE_PRIOR_EXPONENT).argmax(
            axis=1
        )
    ]
    runs = [
        Run(0, int(width), script, selector.get_packs(script))
        for width, script in zip(widths, scripts, strict=True)
    ]
    return Routing(
        [RoutedLine(strip, [run], strip.score) for strip, run in zip(strips, runs, strict=True)]
    )


def prepare_block_input(block: Pixels) -> Pixels:
    """Convert a uint8 dark-on-light `block` to (rows, columns, 1), foreground 255, at full contrast."""
    return cv2.normalize(~block, np.empty_like(block), 0, WHITE, cv2.NORM_MINMAX)[..., None]


def _tile_into_block(strip: Strip) -> Pixels:
    line = cv2.resize(
        strip.pixels, None, fx=_STRIP_SCALE, fy=_STRIP_SCALE, interpolation=cv2.INTER_AREA
    )[_LINE_ROWS]
    repeated = np.tile(line, _LINES_PER_BLOCK * BLOCK_SIDE_PIXELS // line.shape[1] + 1)[
        :, : _LINES_PER_BLOCK * BLOCK_SIDE_PIXELS
    ]
    return np.concatenate(np.split(repeated, _LINES_PER_BLOCK, axis=1))[:BLOCK_SIDE_PIXELS]
