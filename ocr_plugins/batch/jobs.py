"""The jobs of the commands: the work on each page, and the writing of an input's outputs."""

import io
import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from typing import Any

from ocr_plugins.batch.inputs import INPUT_SUFFIXES, STANDARD_INPUT, Input
from ocr_plugins.batch.scheduling import Inputs, PageSelection, map_inputs, select_pages
from ocr_plugins.errors import OcrError
from ocr_plugins.formats import WRITERS, PdfImage, create_writer
from ocr_plugins.formats.writer import OutputOpener
from ocr_plugins.loading import Source, create_snapshot
from ocr_plugins.options import Options
from ocr_plugins.pipeline import Pipeline, RoutedPage
from ocr_plugins.recognition import PackCounts, build_identification
from ocr_plugins.results import Page
from ocr_plugins.tesseract.missing import find_unread_scripts

_PNG_COMPRESSION_LEVEL = 2  # higher levels are much slower, and gain little on a mostly white page


@dataclass
class InputStatistics:
    """One input's contribution to the batch summary."""

    scripts: Counter[str] = field(default_factory=Counter)  # page count of each
    unread: set[str] = field(default_factory=set)  # scripts that no installed pack reads
    used_packs: set[str] = field(default_factory=set)  # names of the packs that recognized text
    estimated_accuracies: dict[int, float | None] = field(default_factory=dict)  # by page number


class Job:
    """Each output holds all selected pages of an input, unless `writes_file_per_page` is set."""

    writes_file_per_page = False
    input_suffixes = INPUT_SUFFIXES  # of the files that it takes from a directory
    input_description = "images or PDFs"
    skips_own_outputs = True  # of an earlier run into the same directory

    @property
    def separator(self) -> bytes | None:
        """The bytes between two inputs' results on standard output; `None` if the format has none."""
        return None

    @property
    def suffixes(self) -> tuple[str, ...]:
        """The suffixes of the outputs."""
        raise NotImplementedError

    def get_settings(self) -> dict[str, object]:
        """Return the `command` and its arguments. The journal hashes these keys and values."""
        raise NotImplementedError

    def map_inputs(
        self, inputs: Sequence[Input], options: Options, scheduler: str | None
    ) -> AbstractContextManager[Inputs[Any]]:
        """Run `process_page` on the pages of `inputs`, as `scheduling.map_inputs` does."""
        sources: list[Source] = [
            sys.stdin.buffer if item.path == STANDARD_INPUT else item.path for item in inputs
        ]
        inline = False
        if len(sources) == 1 and not scheduler:  # a single page skips the worker start-up
            with suppress(OcrError):
                sources[0] = create_snapshot(sources[0], options.max_pixels, file_may_change=False)
                inline = len(select_pages(sources[0], options).numbers) == 1
        return map_inputs(self.process_page, sources, Pipeline(options), scheduler, inline)

    def process_page(self, page: RoutedPage) -> Any:
        """Process `page` in a worker, and return a picklable result."""
        raise NotImplementedError

    def write(
        self, name: str, selection: PageSelection, pages: Iterator[Any], open_output: OutputOpener
    ) -> InputStatistics:
        """Write the outputs of the input `name` from `pages`, the results of `process_page`."""
        raise NotImplementedError


@dataclass(frozen=True)
class ReadJob(Job):
    """`ocr-plugins read`."""

    formats: Sequence[str]

    @property
    def suffixes(self) -> tuple[str, ...]:
        return tuple(WRITERS[format].suffix for format in self.formats)

    @property
    def separator(self) -> bytes | None:
        return WRITERS[self.formats[0]].separator

    def get_settings(self) -> dict[str, object]:
        return {"command": "read", "formats": tuple(self.formats)}

    def process_page(self, page: RoutedPage) -> tuple[Page, PdfImage | None]:
        needs_image = "pdf" in self.formats and not page.image.is_pdf_page
        return page.read(), PdfImage.from_page_image(page.image) if needs_image else None

    def write(
        self, name: str, selection: PageSelection, pages: Iterator[Any], open_output: OutputOpener
    ) -> InputStatistics:
        statistics = InputStatistics()
        writers = [
            create_writer(format, open_output, name, selection.original_pdf)
            for format in self.formats
        ]
        for page, image in pages:
            statistics.scripts.update({word.script for word in page.words})
            statistics.unread |= find_unread_scripts(page.words)
            statistics.estimated_accuracies[page.number] = page.estimated_accuracy
            statistics.used_packs |= {
                word.lang for word in page.words if word.lang and word.source == "ocr"
            }
            for writer in writers:
                writer.add(page, image)
        for writer in writers:
            writer.finish()
        return statistics


@dataclass(frozen=True)
class CleanJob(Job):
    """`ocr-plugins clean`."""

    mask: bool
    straighten: bool
    writes_file_per_page = True
    suffixes = (".png",)

    def get_settings(self) -> dict[str, object]:
        return {"command": "clean", "mask": self.mask, "straighten": self.straighten}

    def process_page(self, page: RoutedPage) -> tuple[bytes, set[str]]:
        cleaned, png = page.clean(self.mask, self.straighten), io.BytesIO()
        cleaned.save(png, "PNG", dpi=cleaned.info["dpi"], compress_level=_PNG_COMPRESSION_LEVEL)
        return png.getvalue(), {run.script for line in page.routing.lines for run in line.runs}

    def write(
        self, name: str, selection: PageSelection, pages: Iterator[Any], open_output: OutputOpener
    ) -> InputStatistics:
        statistics = InputStatistics()
        for number, (png, scripts) in zip(selection.numbers, pages, strict=True):
            open_output(f"-{number:04}.png" if selection.total > 1 else ".png").write(png)
            statistics.scripts.update(scripts)
        return statistics


@dataclass(frozen=True)
class IdentifyJob(Job):
    """`ocr-plugins identify`."""

    as_json: bool
    with_name: bool
    suffixes = (".jsonl",)
    separator = b""

    def get_settings(self) -> dict[str, object]:
        return {"command": "identify", "json": self.as_json, "with_name": self.with_name}

    def process_page(self, page: RoutedPage) -> PackCounts:
        return page.tally()

    def write(
        self, name: str, selection: PageSelection, pages: Iterator[Any], open_output: OutputOpener
    ) -> InputStatistics:
        statistics, total = InputStatistics(), PackCounts()
        for counts in pages:
            total += counts
            statistics.scripts.update({script for script, _ in counts})
            statistics.unread |= {script for script, pack in counts if pack is None}
            statistics.used_packs |= {pack for _, pack in counts if pack}
        identification = build_identification(total)
        line = f"{identification.lang}\t{name}" if self.with_name else identification.lang
        if self.as_json:
            line = json.dumps({"file": name, **vars(identification)}, ensure_ascii=False)
        open_output(".jsonl").write(f"{line}\n".encode(errors="backslashreplace"))
        return statistics
