"""The operations on one page that the server offers: viewing, editing and undoing."""

import io
import secrets
import threading
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import median, median_low
from typing import Any

from PIL import Image

from ocr_plugins.results import Block, Line, Page
from ocr_plugins.review.editing import (
    apply_edit,
    get_cell_key,
    get_cell_texts,
    index_lines,
    list_columns,
)
from ocr_plugins.review.edits import ConflictError, LineEdit, Undo
from ocr_plugins.review.line_geometry import Crop, compute_crop
from ocr_plugins.review.result_index import summarize_page
from ocr_plugins.review.storage import (
    load_page,
    serialize_page,
    update_estimated_accuracy,
    update_page,
)
from ocr_plugins.review.word_alignment import is_right_to_left
from ocr_plugins.scripts import get_language_tag

_MAX_UNDO_COUNT = 200
_MAX_IMAGE_SIDE_PIXELS = 8000
_JPEG_QUALITY = 92


class PageEditor:
    """Saves edits, and keeps the pages before and after the latest ones for `Undo`."""

    def __init__(self) -> None:
        self._history: dict[str, tuple[Path, Page, Page]] = {}
        self._history_lock = threading.Lock()

    def save_edit(self, path: Path, page_number: int, edit: LineEdit | Undo) -> dict[str, Any]:
        """Apply `edit` to the result at `path`. Return the page, and an `edit_id` if it changed."""

        def update(page: Page) -> Page:
            if isinstance(edit, Undo):
                return self._revert_edit(path, page, edit.edit_id)
            edited = apply_edit(page, edit)
            return page if edited == page else update_estimated_accuracy(edited)

        old_page, new_page = update_page(path, page_number, update)
        edit_id = None
        if new_page != old_page:
            with self._history_lock:
                self._history[edit_id := secrets.token_hex(8)] = path, old_page, new_page
                if len(self._history) > _MAX_UNDO_COUNT:
                    del self._history[next(iter(self._history))]
        return {"page": describe_page(new_page), "edit_id": edit_id}

    def _revert_edit(self, path: Path, page: Page, edit_id: str) -> Page:
        if (entry := self._history.get(edit_id)) is None:
            raise ConflictError("cannot undo: the server no longer has that edit in its history")
        edited_path, old_page, new_page = entry
        if (edited_path, new_page) != (path, page):
            raise ConflictError("cannot undo: the page was changed in another tab, or re-read")
        return old_page


def describe_page(page: Page) -> dict[str, Any]:
    """Return `page` as the browser displays it."""
    line_ids = iter(index_lines(page))
    return {
        "width": page.width,
        "height": page.height,
        "summary": vars(summarize_page(serialize_page(page))),
        "blocks": [_describe_block(block, line_ids) for block in page.blocks],
    }


def encode_page_image(path: Path, page_number: int) -> bytes:
    """Return the source image of page `page_number` in the result at `path`, as a JPEG."""
    result, page = load_page(path, page_number)
    [source] = result.load_images(page)
    image = Image.fromarray(source.pixels)
    image.thumbnail((_MAX_IMAGE_SIDE_PIXELS, _MAX_IMAGE_SIDE_PIXELS))
    image.save(buffer := io.BytesIO(), "JPEG", quality=_JPEG_QUALITY)
    return buffer.getvalue()


def _describe_block(block: Block, line_ids: Iterator[str]) -> dict[str, Any]:
    """Return `block` for display. The crops of a table's rows all have the table's width."""
    crops = [
        compute_crop([word.box for word in line.words] or [line.box], line.angle)
        for line in block.lines
    ]
    column_widths, is_reversed = [1.0], False
    if block.is_table and block.lines:
        angle = median_low(line.angle for line in block.lines)
        crops = [compute_crop([line.box], angle) for line in block.lines]
        left = min(crop.left for crop in crops)
        width = max(crop.left + crop.width for crop in crops) - left
        crops = [crop._replace(left=left, width=width) for crop in crops]
        column_widths, is_reversed = _measure_columns(block, crops[0])
    return {
        "role": block.role,
        "columns": list(map(get_cell_key, list_columns(block))),
        "column_widths": column_widths,
        "right_to_left": is_reversed,
        "lines": [
            _describe_line(block, line, next(line_ids)) | {"crop": crop._asdict()}
            for line, crop in zip(block.lines, crops, strict=True)
        ],
    }


def _measure_columns(table: Block, extent: Crop) -> tuple[list[float], bool]:
    """Return the width of each column within `extent`, and whether the first is on the right."""
    spans = []
    for column in list_columns(table):
        rows = ([word.box for word in line.words if word.column == column] for line in table.lines)
        cells = [compute_crop(boxes, extent.angle) for boxes in rows if boxes] or [extent]
        spans.append((median(c.left for c in cells), median(c.left + c.width for c in cells)))
    edges = [extent.left, extent.left + extent.width]
    if is_reversed := spans[0] > spans[-1]:
        spans, edges = [(-right, -left) for left, right in spans], [-edges[1], -edges[0]]
    gap_centers = [(before[1] + after[0]) / 2 for before, after in pairwise(spans)]
    boundaries = [edges[0], *gap_centers, edges[1]]
    return [max(stop - start, 1) for start, stop in pairwise(boundaries)], is_reversed


def _describe_line(block: Block, line: Line, line_id: str) -> dict[str, Any]:
    tags = [tag for word in line.words if word.text and (tag := get_language_tag(word.lang))]
    return {
        "id": line_id,
        "box": line.box,
        "accepted": line.accepted,
        "right_to_left": is_right_to_left(line.text or block.text),
        "language": max(tags, key=tags.count, default=""),
        "cells": get_cell_texts(block, line),
        "words": [
            {
                "text": word.text,
                "box": word.box,
                "confidence": word.confidence,
                "corrected": word.source == "correction",
                "cell": get_cell_key(word.column),
            }
            for word in line.words
        ],
    }
