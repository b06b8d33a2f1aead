"""Loading one page of a JSON result, and replacing it atomically."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from filelock import FileLock

from ocr_plugins.batch.stored_results import StoredResult
from ocr_plugins.errors import InputError, OutputError
from ocr_plugins.files import AtomicFile, cache_by_file_signature
from ocr_plugins.formats import render
from ocr_plugins.formats.json import FORMAT_VERSION, parse_result
from ocr_plugins.results import Document, Page
from ocr_plugins.review.result_index import (
    SplitResult,
    load_split_result,
    split_result,
    summarize_page,
)

_LOCK_NAME = ".ocr-plugins-review.lock"  # `read` holds the directory's own lock for a whole run
_load_cached_result = cache_by_file_signature(max_entry_count=4)(load_split_result)


def load_page(path: Path, page_number: int) -> tuple[StoredResult, Page]:
    """Return the result at `path` with only the page `page_number`, and that page."""
    result = _load_cached_result(path)
    page = _parse_page(result, _find_page_index(result, page_number))
    return StoredResult(path, result.source_name, Document((page,))), page


def update_page(path: Path, page_number: int, update: Callable[[Page], Page]) -> tuple[Page, Page]:
    """Apply `update` to page `page_number` of the result at `path`. Return the old and new page.

    A lock serializes the updates of all threads and servers. The file is synced on return.
    """
    try:
        with FileLock(path.with_name(_LOCK_NAME)):
            result = load_split_result(path)  # a signature can miss a write within one clock tick
            index = _find_page_index(result, page_number)
            old_page = _parse_page(result, index)
            if (new_page := update(old_page)) != old_page:
                pages = list(result.serialized_pages)
                pages[index] = serialize_page(new_page)
                result = replace(
                    result, format_version=FORMAT_VERSION, serialized_pages=tuple(pages)
                )
                with AtomicFile(path) as output:
                    output.file.write(result.serialize())
                    shutil.copymode(path, output.sync())
                    output.commit()
            return old_page, new_page
    except OSError as error:
        raise OutputError(f"cannot save {path}: {error.strerror}") from error


def serialize_page(page: Page) -> bytes:
    """Return `page` as it stands in a JSON result."""
    return split_result(render(Document((page,)), "json")).serialized_pages[0]


def update_estimated_accuracy(page: Page) -> Page:
    """Return `page` with the mean confidence as its estimate. Accepted words count as correct."""
    confidences = [
        100 if line.accepted else word.confidence for line in page.lines for word in line.words
    ]
    return replace(page, estimated_accuracy=round(fmean(confidences), 1) if confidences else None)


def _find_page_index(result: SplitResult, page_number: int) -> int:
    pages = result.serialized_pages
    # Search from the index that the page has if no earlier page is omitted.
    for index in sorted(range(len(pages)), key=lambda index: abs(index + 1 - page_number)):
        if summarize_page(pages[index]).number == page_number:
            return index
    raise InputError(f"the result has no page {page_number}; reload the page list")


def _parse_page(result: SplitResult, index: int) -> Page:
    single_page = replace(result, serialized_pages=(result.serialized_pages[index],))
    return parse_result(single_page.serialize())[1].pages[0]
