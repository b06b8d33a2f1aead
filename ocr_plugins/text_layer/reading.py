"""Reading a page that has a text layer: validate it, then recognize whatever it does not cover."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ocr_plugins.imaging.arrays import Floats
from ocr_plugins.intermediates import Hypothesis
from ocr_plugins.options import Options
from ocr_plugins.plugins import Hooks
from ocr_plugins.recognition import recognize_lines
from ocr_plugins.segmentation.boxes import cut_strips
from ocr_plugins.stages import PageImage, RoutedLine
from ocr_plugins.text_layer.hypotheses import create_hypotheses, erase_lines
from ocr_plugins.text_layer.validation import validate_layer


def read_text_layer(
    image: PageImage, hooks: Hooks, options: Options
) -> dict[RoutedLine, list[Hypothesis]] | None:
    """Return the hypotheses of all lines of `image`, from its text layer wherever that is valid.

    Returns `None` if the whole page must be recognized instead: when no part of the layer is
    valid, or when a plugin of `hooks` resizes the image.
    """
    if not (layer := image.text_layer):
        return None
    validated = validate_layer(layer, lambda quads: _recognize_quads(quads, image, hooks, options))
    if not validated.lines:
        return None
    hypotheses = create_hypotheses(validated)
    if layer.has_graphics or not validated.is_complete:
        pixels = erase_lines(image.pixels, layer.background, validated.lines)
        segmentation = hooks.preprocess(replace(image, pixels=pixels), options)
        if segmentation.image.size != image.size:
            return None
        routing = hooks.route(segmentation, options)
        hypotheses |= recognize_lines(routing.lines, routing.document, options)
    return hypotheses


def _recognize_quads(
    quads: Sequence[Floats], image: PageImage, hooks: Hooks, options: Options
) -> list[list[Hypothesis]]:
    """Return the hypotheses for each of the (4, 2) `quads`, without any character list."""
    results: list[list[Hypothesis]] = [[] for _ in quads]
    options = replace(options, variables={})
    routing = hooks.route(cut_strips(image, quads), options)
    centers = np.mean(quads, axis=1) @ (1, 1j)
    for line, hypotheses in recognize_lines(routing.lines, 1.0, options).items():
        results[np.abs(centers - line.strip.track.middle).argmin()] += hypotheses
    return results
