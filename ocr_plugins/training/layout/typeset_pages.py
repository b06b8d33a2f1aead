"""Labeled words from the pages of the typesetting generator."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ocr_plugins.assembly import stack_quads
from ocr_plugins.imaging.arrays import Floats, Ints
from ocr_plugins.layout.analysis import measure_angles, measure_quads
from ocr_plugins.layout.measurement import MeasuredWords, measure_words
from ocr_plugins.layout.relations import Attribute
from ocr_plugins.options import Options
from ocr_plugins.pipeline import Pipeline
from ocr_plugins.training.layout.labels import (
    UNKNOWN,
    LabeledPage,
    create_unknown_labels,
    encode_roles,
)
from ocr_plugins.training.synthesis.documents.augmentation import augment_page
from ocr_plugins.training.synthesis.documents.generator import POINTS_PER_INCH, DocumentGenerator
from ocr_plugins.training.synthesis.documents.ground_truth import (
    Block,
    Line,
    PageTruth,
    RenderedPage,
    Word,
    compute_box,
)
from ocr_plugins.training.synthesis.rng import Rng

_MEASURED_EM_PIXELS, _RECOGNIZED_EM_PIXELS = (13, 24), (17, 28)  # ranges of rendered font sizes
_MAX_SLOPE = 0.3  # of a line that is not rotated


def generate_typeset_page(generator: DocumentGenerator, rng: Rng) -> LabeledPage | None:
    """Return the true words of a new page, or `None` if it has no horizontal text."""
    page = _render_page(generator, rng, _MEASURED_EM_PIXELS)
    if page.truth.kind == "vertical":
        page = _rotate_page(page)
    words, labels = _label_truth(page.truth)
    if not words:
        return None
    boxes = np.array([word.box for word in words])
    return _create_page(
        measure_words(boxes, [word.text for word in words], page.pixels), labels, boxes
    )


def generate_recognized_page(generator: DocumentGenerator, rng: Rng) -> LabeledPage | None:
    """Return what the pipeline reads on a new degraded page, labeled by the true words under it."""
    clean = _render_page(generator, rng, _RECOGNIZED_EM_PIXELS)
    true_words, true_labels = _label_truth(clean.truth)
    if not true_words:
        return None
    page = augment_page(clean, rng)
    [routed] = Pipeline(Options(jobs=1, skip_missing=True)).route(page.pixels)
    located = routed.recognize_words()
    quads = stack_quads(located)
    indices = np.flatnonzero(routed.flattening.is_aligned(measure_angles(quads)))
    if not len(indices):
        return None
    moved = dict(zip(clean.truth.words, page.truth.words, strict=True))
    owners = np.full(page.pixels.shape[:2], UNKNOWN, np.int32)
    for index, word in enumerate(true_words):
        cv2.fillConvexPoly(owners, np.rint(moved[word].quad).astype(np.int32), (index,))
    windows = (located[index].word.box for index in indices)
    matches = np.array(
        [_find_majority(owners[top:bottom, left:right]) for left, top, right, bottom in windows]
    )
    labels = np.append(true_labels, create_unknown_labels(1))[matches]
    texts = [located[index].word.text for index in indices]
    words = measure_quads(
        quads[indices], texts, routed.segmentation.image.pixels, routed.flattening
    )
    return _create_page(words, labels, np.array([word.box for word in true_words]))


def _render_page(
    generator: DocumentGenerator, rng: Rng, em_pixels: tuple[int, int]
) -> RenderedPage:
    page = generator.typeset_page(rng)
    return generator.render_page(page, POINTS_PER_INCH * rng.uniform(*em_pixels) / page.style.size)


def _find_majority(owners: Ints) -> int:
    """Return the most frequent word index in `owners`, or `UNKNOWN` if there is none."""
    return int(np.bincount(owners[owners >= 0]).argmax()) if (owners >= 0).any() else UNKNOWN


def _create_page(words: MeasuredWords, labels: NDArray[Any], true_boxes: Floats) -> LabeledPage:
    """Mirror right-to-left `words`, and scale `labels` from the frame of the (words, 4) `true_boxes`."""
    labels["line_y"] *= np.ptp(words.boxes[:, ::2]) / np.ptp(true_boxes[:, ::2])
    return LabeledPage(words.mirror() if words.is_right_to_left else words, labels)


def _label_truth(truth: PageTruth) -> tuple[list[Word], NDArray[Any]]:
    """Return the words of the horizontal lines of `truth`, and their labels."""
    words: list[Word] = []
    labels, block_index, previous_role = [create_unknown_labels(0)], -1, ""
    for block in truth.blocks:
        if lines := list(filter(_is_horizontal, block.lines)):
            block_index += not block.role == previous_role == "figure_text"  # a figure is one block
            previous_role = block.role
        cell_labels = _label_cells(block, truth.is_right_to_left)
        for line in lines:
            label = cell_labels.get(line, create_unknown_labels(1)).copy()
            label["block"], label["roles"], label["is_region"] = (
                block_index,
                encode_roles(block.role),
                0,
            )
            label["line_y"] = line.centerline[:, 1].mean()
            words += line.words
            labels.append(label.repeat(len(line.words)))
    return words, np.concatenate(labels)


def _is_horizontal(line: Line) -> bool:
    run, rise = line.centerline[-1] - line.centerline[0]
    return bool(abs(rise) < _MAX_SLOPE * run)


def _rotate_page(page: RenderedPage) -> RenderedPage:
    """Rotate counterclockwise, so that vertical text runs to the right."""
    width, height = page.truth.size
    truth = page.truth.map_points(
        lambda points: points[:, ::-1] * (1, -1) + (0, width), (height, width)
    )
    return RenderedPage(np.rot90(page.pixels).copy(), truth)


def _label_cells(block: Block, is_right_to_left: bool) -> dict[Line, NDArray[Any]]:
    """Return a label for each line of the cells of `block`."""
    if not block.cells:
        return {}
    boxes = np.array([_compute_text_box(cell.lines) for cell in block.cells])
    if is_right_to_left:
        boxes[:, ::2] = -boxes[:, 2::-2]
    starts = np.array([(cell.column, cell.row) for cell in block.cells])
    stops = starts + [(cell.column_span, cell.row_span) for cell in block.cells]
    labels: dict[Line, NDArray[Any]] = {}
    for cell, box, start, stop in zip(block.cells, boxes, starts, stops, strict=True):
        label = create_unknown_labels(1)
        label["columns"], label["rows"] = np.column_stack([start, stop])
        attributes = label["attributes"][0]
        attributes[Attribute.TABLE_HEADER] = cell.is_header
        attributes[[Attribute.SPANS_COLUMNS, Attribute.SPANS_ROWS]] = stop - start > 1
        for axis, attribute in enumerate(
            (Attribute.CENTERED_IN_COLUMNS, Attribute.CENTERED_IN_ROWS)
        ):
            if stop[axis] - start[axis] > 1:
                covered = boxes[(starts[:, axis] >= start[axis]) & (stops[:, axis] <= stop[axis])]
                before, after = (
                    box[axis] - covered[:, axis].min(),
                    covered[:, axis + 2].max() - box[axis + 2],
                )
                attributes[attribute] = 3 * before > after
        labels |= dict.fromkeys(cell.lines, label)
    return labels


def _compute_text_box(lines: Sequence[Line]) -> tuple[float, float, float, float]:
    return compute_box(np.array([word.quad for line in lines for word in line.words]))
