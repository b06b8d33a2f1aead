"""Validated text layer lines as recognition results, and the page that remains without them."""

import cmath
import math
from collections.abc import Mapping, Sequence
from itertools import groupby, pairwise

import numpy as np

from ocr_plugins.imaging.arrays import WHITE, Pixels, to_gray
from ocr_plugins.imaging.geometry import Track, compute_bounding_box
from ocr_plugins.imaging.strip_geometry import BODY_ROWS, MAX_STRIP_COLUMNS, MIDDLE_ROW, STRIP_ROWS
from ocr_plugins.intermediates import Hypothesis, LineSegment
from ocr_plugins.layer_content import LayerLine
from ocr_plugins.scripts import DIGITS, HAN_SCRIPTS, detect_script, get_default_pack, get_script
from ocr_plugins.stages import RoutedLine, Run, Strip
from ocr_plugins.tesseract.engines import RawWord
from ocr_plugins.text_layer.validation import ValidatedLayer, compute_quad

_BODY_HEIGHT_EMS = 0.66
_CENTER_HEIGHT_EMS = 0.29  # above the baseline
_ERASURE_PADDING_EMS = 0.08  # covers antialiasing
_LAYER_CONFIDENCE = 100


def create_hypotheses(layer: ValidatedLayer) -> dict[RoutedLine, list[Hypothesis]]:
    """Return the lines of `layer` as `recognize_lines` would. A strip shows its glyphs' boxes."""
    packs = {sample.segment.run.script: sample.pack for sample in layer.samples if sample.pack}
    return dict(_create_line(line, packs) for line in layer.lines)


def erase_lines(pixels: Pixels, background: Pixels, lines: Sequence[LayerLine]) -> Pixels:
    """Return the uint8 page `pixels` with the RGB `background` in the place of `lines`."""
    pixels = pixels.copy()
    for line in lines:
        x, y = compute_quad(line, _ERASURE_PADDING_EMS).T
        box = compute_bounding_box(x, y, pixels.shape[1], pixels.shape[0])
        window = np.s_[box.top : box.bottom, box.left : box.right]
        pixels[window] = background[window] if pixels.ndim == 3 else to_gray(background[window])
    return pixels


def _create_line(line: LayerLine, packs: Mapping[str, str]) -> tuple[RoutedLine, list[Hypothesis]]:
    body_height = _BODY_HEIGHT_EMS * line.font_size
    center = line.baseline - _CENTER_HEIGHT_EMS * line.font_size
    boxes = [word.box for word in line.words]
    start = boxes[0][0] - body_height / 2
    length = max(box[2] for box in boxes) + body_height / 2 - start
    row_scale = BODY_ROWS / body_height
    column_count = min(math.ceil(length * row_scale), MAX_STRIP_COLUMNS)
    column_scale = column_count / length
    pixels = np.full((STRIP_ROWS, column_count), WHITE, np.uint8)
    for left, top, right, bottom in (box for word in line.words for box in word.glyph_boxes):
        first_row, last_row = (
            max(round((y - center) * row_scale) + MIDDLE_ROW, 0) for y in (top, bottom)
        )
        first_column, last_column = (round((x - start) * column_scale) for x in (left, right))
        pixels[
            first_row : max(last_row, first_row + 1),
            first_column : max(last_column, first_column + 1),
        ] = 0
    origin = complex(start, center) * line.direction
    track = Track(
        (origin.real, origin.imag),
        cmath.phase(line.direction),
        length,
        np.zeros(2),
        np.full(2, body_height),
    )
    gap_centers = ((previous[2] + box[0]) / 2 for previous, box in pairwise(boxes))
    cuts = [
        0,
        *(min(round((x - start) * column_scale), column_count - 1) for x in gap_centers),
        column_count,
    ]
    words = [
        RawWord(word.text, left, max(right, left + 1), _LAYER_CONFIDENCE)
        for word, (left, right) in zip(line.words, pairwise(cuts), strict=True)
    ]
    groups = [
        (script, [word for _, word in group])
        for script, group in groupby(
            zip(_assign_scripts(words, packs), words, strict=True), lambda pair: pair[0]
        )
    ]
    runs = [
        Run(
            group[0].left,
            group[-1].right,
            script,
            (packs.get(script) or get_default_pack(script) or "eng",),
        )
        for script, group in groups
    ]
    routed = RoutedLine(Strip(track, pixels), runs)
    return routed, [
        Hypothesis(
            LineSegment(routed, run),
            run.packs[0],
            tuple(group[:: -1 if get_script(run.script).right_to_left else 1]),
            "text_layer",
        )
        for run, (_, group) in zip(runs, groups, strict=True)
    ]


def _assign_scripts(words: Sequence[RawWord], packs: Mapping[str, str]) -> list[str]:
    """Return a script for each of `words`. One without letters takes that of the word before it."""
    scripts = [detect_script(word.text) for word in words]
    current = next((script for script in scripts if script != DIGITS), DIGITS)
    # Han characters belong to whichever of their scripts the router found in the samples.
    han_script = next((script for script in packs if script in HAN_SCRIPTS), None)
    assigned = []
    for script in scripts:
        current = current if script == DIGITS else script
        assigned.append(han_script if han_script and current in HAN_SCRIPTS else current)
    return assigned
