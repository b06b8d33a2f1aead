"""Real pages: one-page PDFs with a text layer, each beside a `NAME.layout.json`.

That file lists the page's blocks in reading order, as objects with a `role` and a `box` (left,
top, right and bottom, in points from the top left corner).
"""

import json
import re
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pypdfium2
from numpy.typing import NDArray

from ocr_plugins.imaging.arrays import Floats, Pixels
from ocr_plugins.layout.clustering import merge_boxes
from ocr_plugins.layout.measurement import EM_PIXELS, measure_words
from ocr_plugins.results import ROLES
from ocr_plugins.training.layout.labels import (
    UNKNOWN,
    LabeledPage,
    create_unknown_labels,
    encode_roles,
)

ANNOTATION_SUFFIX = ".layout.json"
# The annotations are coarser than our roles, so most permit several.
_ROLES = {
    "TEXT": ("paragraph", "list_item", "caption", "footnote"),
    "TITLE": ("heading",),
    "HEADER": ("page_header",),
    "FOOTER": ("page_footer",),
    "PAGE_NUMBER": ("page_header", "page_footer"),
    "TABLE": ("table",),
    "FIGURE": ("figure_text",),
    "LIST": ("list_item", "paragraph"),
    "IMAGE_CAPTION": ("caption",),
    "FOOTNOTE": ("footnote",),
}
_REGION_ROLES = ("LIST", "FOOTNOTE", "HEADER", "FOOTER")
_WORD = re.compile(r"[^\s\ufffe\x02]+[\ufffe\x02]?")  # PDFium writes those for a line-end hyphen
_RENDERED_HEIGHT_PIXELS = 1500
_MIN_OVERLAP_EMS = 2
_MIN_WORD_COUNT, _MIN_ANNOTATED_FRACTION = 30, 0.85


def load_annotated_page(annotation_path: Path) -> LabeledPage | None:
    """Return `None` for a page with little text, or whose annotation misses much of it."""
    pdf_path = annotation_path.with_name(annotation_path.name.replace(ANNOTATION_SUFFIX, ".pdf"))
    with pypdfium2.PdfDocument(pdf_path) as document:
        page = document[0]
        scale = _RENDERED_HEIGHT_PIXELS / page.get_height()
        boxes, texts = _extract_words(page)
        if page.get_rotation() or len(texts) < _MIN_WORD_COUNT:
            return None
        image = page.render(scale, grayscale=True).to_numpy().squeeze().copy()
    labels = _label_words(boxes, texts, json.loads(annotation_path.read_text("utf-8")))
    if np.mean(labels["block"] >= 0) < _MIN_ANNOTATED_FRACTION:
        return None
    fitted = np.array([_fit_to_foreground(box * scale, image) for box in boxes])
    words = measure_words(fitted, texts, image)
    labels["line_y"] = boxes[:, 3] * scale * np.ptp(words.boxes[:, 0]) / np.ptp(fitted[:, 0])
    return LabeledPage(words, labels)


def has_consistent_order(page: LabeledPage) -> bool:
    """Return whether no block of `page` overlaps another or comes after one below it.

    Around an inset, the annotated order often jumps upward within a column.
    """
    is_labeled = page.labels["block"] >= 0
    boxes = merge_boxes(page.words.boxes[is_labeled], page.labels["block"][is_labeled])
    overlaps = np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - np.maximum(
        boxes[:, None, :2], boxes[:, :2]
    )
    shares_column = overlaps[..., 0] > _MIN_OVERLAP_EMS * EM_PIXELS
    is_above = boxes[:, None, 1] < boxes[:, 1]
    is_wrong = shares_column & (is_above | (overlaps[..., 1] > _MIN_OVERLAP_EMS * EM_PIXELS))
    return not np.tril(is_wrong, -1).any()


def _label_words(boxes: Floats, texts: list[str], blocks: list[dict[str, Any]]) -> NDArray[Any]:
    """Label each word by the smallest of the annotated `blocks` that contains its center."""
    labels, owners = create_unknown_labels(len(texts)), np.full(len(texts), UNKNOWN)
    centers = (boxes[:, :2] + boxes[:, 2:]) / 2
    regions = np.array([block["box"] for block in blocks]).reshape(-1, 2, 2)
    for index in np.argsort(-np.diff(regions, axis=1).prod(axis=(1, 2))):
        owners[((centers >= regions[index, 0]) & (centers <= regions[index, 1])).all(axis=1)] = (
            index
        )
    for rank, index in enumerate(np.unique(owners[owners >= 0])):
        is_inside, role = owners == index, blocks[index]["role"]
        if role == "TITLE" and texts[is_inside.argmax()].startswith(("Fig", "Table")):
            role = "IMAGE_CAPTION"  # its first line is annotated as a title
        labels["block"][is_inside] = rank
        labels["roles"][is_inside] = encode_roles(*_ROLES.get(role, ROLES))
        labels["is_region"][is_inside] = role in _REGION_ROLES
        if role in ("TEXT", "TITLE"):
            labels["rows"][is_inside] = labels["columns"][is_inside] = 0, 1
    return labels


def _extract_words(page: pypdfium2.PdfPage) -> tuple[Floats, list[str]]:
    """Return the (words, 4) font boxes of the horizontal words, in points, and their texts."""
    text_page, boxes, texts = page.get_textpage(), [], []
    page_left, _, _, page_top = page.get_bbox()
    for match in _WORD.finditer(text_page.get_text_range()[: text_page.count_chars()]):
        left, bottom, _, top = text_page.get_charbox(match.start(), loose=True)
        _, last_bottom, right, _ = text_page.get_charbox(match.end() - 1, loose=True)
        if right > left and abs(last_bottom - bottom) < (top - bottom) / 2:
            boxes.append((left - page_left, page_top - top, right - page_left, page_top - bottom))
            texts.append(re.sub("[\ufffe\x02]", "-", match[0]))
    # An OCR layer fits a word and its trailing space into the word's box.
    extended = np.array(boxes).reshape(-1, 4)
    extended[:, 2] += (extended[:, 2] - extended[:, 0]) / [len(text) for text in texts]
    has_next = extended[1:, 0] > extended[:-1, 0]
    extended[:-1, 2][has_next] = np.minimum(extended[:-1, 2], extended[1:, 0])[has_next]
    return extended, texts


def _fit_to_foreground(box: Floats, image: Pixels) -> Floats:
    """Return the bounds of the connected components of the gray `image` with their center in `box`."""
    reach = 0.3 * (box[3] - box[1])
    left, top, right, bottom = np.rint(box + reach * np.array([-1, -1, 1, 1])).clip(0).astype(int)
    window = image[top:bottom, left:right]
    if not window.size:
        return box
    mask = cv2.threshold(window, 0, 1, cv2.THRESH_OTSU)[1]
    mask = mask if 2 * cv2.countNonZero(mask) < mask.size else 1 - mask
    _, _, statistics, centers = cv2.connectedComponentsWithStats(mask)
    corners, centers = np.add(statistics[1:, :2], (left, top)), np.add(centers[1:], (left, top))
    is_inside = ((centers >= box[:2]) & (centers <= box[2:])).all(axis=1)
    # The lines above and below are cut off by the window.
    is_inside &= (corners[:, 1] > top) & (corners[:, 1] + statistics[1:, 3] < bottom)
    if not is_inside.any():
        return box
    ends = corners + statistics[1:, 2:4]
    return np.array([*corners[is_inside].min(axis=0), *ends[is_inside].max(axis=0)], float)
