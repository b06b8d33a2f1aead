"""Stored JSON results, and the source images that they were recognized from."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import isclose
from pathlib import Path

from ocr_plugins.batch.journal import JOURNAL_NAME, Journal
from ocr_plugins.errors import InputError
from ocr_plugins.files import cache_by_file_signature
from ocr_plugins.formats.json import parse_result
from ocr_plugins.loading import Pages
from ocr_plugins.options import Options
from ocr_plugins.results import Document, Page
from ocr_plugins.stages import PageImage

_PAGE_SIZE_TOLERANCE = 0.01  # relative; releases render some PDF pages at different resolutions


@dataclass(frozen=True)
class StoredResult:
    """The `document` in the JSON file at `path`. `source_name` is its input, as it was named."""

    path: Path
    source_name: str
    document: Document

    def find_source(self) -> Path:
        """Return the path of the input. Raise `InputError` if it is missing or has changed."""
        recorded_path, recorded_size = self._query_journal()
        named_path = Path(self.source_name)
        candidates = (
            recorded_path,
            named_path,
            self.path.parent / named_path,
            self.path.parent / named_path.name,
        )
        paths = [path for path in candidates if path and path.is_file()]
        if not paths:
            raise InputError(
                f"the source image {self.source_name} is missing; put it beside {self.path.name}"
            )
        for path in paths:
            if recorded_size in (None, path.stat().st_size):
                return path
        raise InputError(f"the source image {paths[0]} has changed since it was read")

    def load_images(self, *pages: Page) -> Iterator[PageImage]:
        """Yield the source image of each of `pages`. Raise `InputError` if one does not match."""
        source_path = self.find_source()
        with Pages(source_path, Options()) as source:
            for page in pages:
                image = source.load_page(page.number) if page.number <= source.page_count else None
                if not image or not _has_same_size(page, image):
                    raise InputError(
                        f"the source image {source_path} has changed since it was read"
                    )
                yield image

    def _query_journal(self) -> tuple[Path | None, int | None]:
        """Return the input's path and byte count from the nearest journal that lists `path`."""
        path = self.path.absolute()
        for directory in path.parents:
            journal = _load_journal(directory / JOURNAL_NAME)
            for entry in journal.list_entries(str(path.relative_to(directory))):
                if Path(entry.input).name == Path(self.source_name).name:
                    return directory / entry.input, entry.signature[0] if entry.signature else None
        return None, None


def load_result(path: Path) -> StoredResult:
    """Load the JSON result at `path`. Raise `InputError` if it is unreadable or invalid."""
    try:
        return StoredResult(path, *parse_result(path.read_bytes()))
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from error


@cache_by_file_signature(max_entry_count=32)
def _load_journal(path: Path) -> Journal:
    return Journal(path.parent)


def _has_same_size(page: Page, image: PageImage) -> bool:
    size = page.width, page.height
    return size == image.input_size or all(
        isclose(side / dpi, image_side / image_dpi, rel_tol=_PAGE_SIZE_TOLERANCE)
        for side, dpi, image_side, image_dpi in zip(
            size, page.dpi, image.input_size, image.dpi, strict=True
        )
    )
