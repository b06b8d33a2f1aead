"""The job of `ocr-plugins convert`: writing stored results in other formats."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import repeat
from typing import Any

from ocr_plugins.batch.inputs import STANDARD_INPUT, Input
from ocr_plugins.batch.jobs import InputStatistics, ReadJob
from ocr_plugins.batch.scheduling import Inputs, PageSelection, select_pages
from ocr_plugins.batch.stored_results import StoredResult, load_result
from ocr_plugins.errors import InputError
from ocr_plugins.formats import PdfImage
from ocr_plugins.formats.json import parse_result
from ocr_plugins.formats.writer import OutputOpener
from ocr_plugins.options import Options, parse_page_ranges
from ocr_plugins.results import omit_roles


@dataclass(frozen=True)
class ConvertJob(ReadJob):
    """Its inputs are JSON results, which need no recognition and no workers."""

    input_suffixes = frozenset((".json",))
    input_description = "JSON results"
    skips_own_outputs = False

    def get_settings(self) -> dict[str, object]:
        return super().get_settings() | {"command": "convert"}

    @contextmanager
    def map_inputs(
        self, inputs: Sequence[Input], options: Options, scheduler: str | None
    ) -> Iterator[Inputs[Any]]:
        yield (self._load_input(item, options) for item in inputs)

    def write(
        self, name: str, selection: PageSelection, pages: Iterator[Any], open_output: OutputOpener
    ) -> InputStatistics:
        result, selected_pages = next(pages)
        images: Iterator[PdfImage | None] = repeat(None)
        if "pdf" in self.formats:
            original_pdf = select_pages(result.find_source(), Options()).original_pdf
            selection = selection._replace(original_pdf=original_pdf)
            if not original_pdf:
                images = map(PdfImage.from_page_image, result.load_images(*selected_pages))
        pairs = zip(selected_pages, images, strict=False)
        statistics = super().write(result.source_name, selection, pairs, open_output)
        return InputStatistics(statistics.scripts)  # conversion depends on no pack

    def _load_input(self, item: Input, options: Options) -> tuple[PageSelection, Iterator[Any]]:
        try:
            if item.path == STANDARD_INPUT:
                result = StoredResult(item.path, *parse_result(sys.stdin.buffer.read()))
            else:
                result = load_result(item.path)
            ranges = parse_page_ranges(options.pages)
            pages = [
                omit_roles(page, options.skip_roles)
                for page in result.document.pages
                if any(first <= page.number <= last for first, last in ranges)
            ]
            if not pages:
                raise InputError(f"pages={options.pages!r} selects none of the stored pages")
        except InputError as error:
            return PageSelection(), _raise_on_iteration(error)
        numbers = tuple(page.number for page in pages)
        return PageSelection(len(result.document.pages), numbers), iter([(result, pages)])


def _raise_on_iteration(error: InputError) -> Iterator[Any]:
    yield from ()
    raise error
