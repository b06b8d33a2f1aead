"""The index of the JSON results under review, with a summary of each page.

This module imports no imaging library and builds no `Page`, so that a large directory opens fast.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import msgspec

from ocr_plugins.batch.inputs import Input, find_inputs
from ocr_plugins.errors import InputError
from ocr_plugins.files import cache_by_file_signature

_ID_LENGTH = 16  # hexadecimal digits
_MAX_CACHED_FILE_COUNT = 100_000


class _StoredWord(msgspec.Struct, gc=False):
    confidence: float


class _StoredLine(msgspec.Struct, gc=False):
    words: list[_StoredWord]
    accepted: bool = False


class _StoredBlock(msgspec.Struct, gc=False):
    lines: list[_StoredLine]


class _StoredPage(msgspec.Struct):
    number: int
    blocks: list[_StoredBlock]
    estimated_accuracy: float | None = None


class _StoredDocument[PageType](msgspec.Struct):
    format_version: int
    pages: list[PageType]
    file: str = ""


_DOCUMENT_DECODER = msgspec.json.Decoder(_StoredDocument[_StoredPage])


@dataclass(frozen=True)
class PageSummary:
    """`accuracy` is a percentage, or `None` for a page without words."""

    number: int
    accuracy: float | None
    line_count: int
    accepted_count: int


@dataclass(frozen=True)
class SplitResult:
    """A JSON result with each page still serialized, so that an edit parses and writes only one."""

    format_version: int
    source_name: str
    serialized_pages: tuple[bytes, ...]

    def serialize(self) -> bytes:
        """Return the contents of the JSON file."""
        header = {"format_version": self.format_version, "file": self.source_name}
        opening = json.dumps(header, ensure_ascii=False)[:-1].encode(errors="backslashreplace")
        return b"".join([opening, b', "pages": [', b", ".join(self.serialized_pages), b"]}\n"])


class ResultIndex:
    """The results at `path`, which is a directory or one JSON file."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        self._path = path.resolve()
        self.directory = self._path if self._path.is_dir() else self._path.parent
        self.id = compute_path_id(self.directory)
        self.paths: dict[str, Path] = {}  # by file ID

    def check_not_empty(self) -> None:
        """Raise `InputError` if there is no valid result."""
        errors: list[str] = []
        if not any(self._iterate_results(errors)):
            cause = errors[0] if errors else "create them with `ocr-plugins read -f json`"
            raise InputError(f"there are no JSON results in {self._path}; {cause}")

    def scan(self) -> dict[str, Any]:
        """Find the results again. Return their page summaries, and the errors of other JSON files."""
        paths, files, errors = {}, [], list[str]()
        for item, summaries in self._iterate_results(errors):
            paths[file_id := compute_path_id(item.relative)] = item.path
            name = os.path.splitext(item.relative)[0]
            files.append({"id": file_id, "name": name, "pages": list(map(vars, summaries))})
        self.paths = paths
        return {"files": files, "errors": errors}

    def get_path(self, file_id: str) -> Path:
        """Return the path of the result `file_id`. No other file can be requested."""
        if file_id not in self.paths:
            raise InputError("this result is no longer in the directory; reload the page")
        return self.paths[file_id]

    def _iterate_results(self, errors: list[str]) -> Iterator[tuple[Input, list[PageSummary]]]:
        """Yield each result with its summaries. Append the errors of other files to `errors`."""
        for item in find_inputs([self._path], None, {".json"}):
            try:
                if item.path.is_symlink():
                    raise InputError("it is a symbolic link; review its target instead")
                yield item, load_summaries(item.path)
            except InputError as error:
                errors.append(f"{item.relative}: {error}")


def compute_path_id(path: Path) -> str:
    """Return a stable, URL-safe identifier for `path`."""
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:_ID_LENGTH]


def load_split_result(path: Path) -> SplitResult:
    """Load the JSON result at `path`. Raise `InputError` if it is unreadable or invalid."""
    with _translate_errors():
        return split_result(path.read_bytes())


def split_result(data: bytes) -> SplitResult:
    """Return the JSON result `data`, split into pages."""
    try:
        document = msgspec.json.decode(data, type=_StoredDocument[msgspec.Raw])
        pages = tuple(map(bytes, document.pages))
        return SplitResult(document.format_version, document.file, pages)
    except ValueError, msgspec.DecodeError:
        # Only the slower parser accepts a byte order mark, UTF-16 or an undecodable file name.
        stored = json.loads(data)
        pages = tuple(json.dumps(page, ensure_ascii=False).encode() for page in stored["pages"])
        return SplitResult(stored["format_version"], stored.get("file", ""), pages)


@cache_by_file_signature(_MAX_CACHED_FILE_COUNT)
def load_summaries(path: Path) -> list[PageSummary]:
    """Return the summaries of the pages in the result at `path`, or raise `InputError`."""
    with _translate_errors():
        data = path.read_bytes()
        try:
            return list(map(_create_summary, _DOCUMENT_DECODER.decode(data).pages))
        except ValueError, msgspec.DecodeError:
            return list(map(summarize_page, split_result(data).serialized_pages))


def summarize_page(serialized_page: bytes) -> PageSummary:
    """Return the summary of a page in JSON. Raise `InputError` if it is invalid."""
    with _translate_errors():
        return _create_summary(msgspec.json.decode(serialized_page, type=_StoredPage))


def _create_summary(page: _StoredPage) -> PageSummary:
    lines = [line for block in page.blocks for line in block.lines]
    accuracy = page.estimated_accuracy
    if accuracy is None:  # JSON formats 1 and 2
        confidences = [word.confidence for line in lines for word in line.words]
        accuracy = fmean(confidences) if confidences else None
    return PageSummary(page.number, accuracy, len(lines), sum(line.accepted for line in lines))


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, msgspec.DecodeError) as error:
        raise InputError(f"this is not JSON that ocr-plugins wrote ({error!r})") from error
