"""Running a batch from paths to outputs, with an outcome for every input."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

from ocr_plugins.batch.destinations import (
    Destination,
    DirectoryDestination,
    FileDestination,
    StdoutDestination,
)
from ocr_plugins.batch.inputs import (
    INPUT_SUFFIXES,
    STANDARD_OUTPUT,
    Input,
    find_inputs,
)
from ocr_plugins.batch.jobs import InputStatistics, Job
from ocr_plugins.batch.output_directory import CommittedOutputs, Provenance, open_output_directory
from ocr_plugins.batch.scheduling import PageSelection, is_fatal_error
from ocr_plugins.batch.settings import RunSettings
from ocr_plugins.errors import InputError, OcrError, OptionError, OutputError
from ocr_plugins.files import PortableSignature, get_portable_signature
from ocr_plugins.formats.writer import OutputOpener
from ocr_plugins.options import Options
from ocr_plugins.tesseract.missing import has_missing_pack


@dataclass(frozen=True)
class Outcome:
    """The result of processing one input."""

    path: Path
    pages: int = 0
    statistics: InputStatistics = field(default_factory=InputStatistics)
    outputs: CommittedOutputs = field(default_factory=CommittedOutputs)
    error: OcrError | None = None


@dataclass(frozen=True)
class Target:
    """The output location: `path` is a directory, one file, or `None` for standard output."""

    path: Path | None
    resume: bool = False
    overwrite: bool = False

    def __post_init__(self) -> None:
        if self.path == STANDARD_OUTPUT:
            object.__setattr__(self, "path", None)


class Batch(ExitStack):
    """A context manager that locks the output directory. `inputs` are those still to process."""

    def __init__(self, job: Job, paths: Sequence[Path], options: Options, target: Target) -> None:
        super().__init__()
        self._job, self._paths, self._options, self._target = job, paths, options, target
        self.inputs, self.skipped = find_inputs(paths, target.path, job.input_suffixes), 0
        if not self.inputs:
            raise InputError(f"there are no {job.input_description} in {paths[0]}")

    def __enter__(self) -> Self:
        self._destination = self._open_destination()
        return self

    def run(self, scheduler: str | None) -> Generator[Outcome]:
        """Yield an outcome for each input, using the Dask `scheduler` if given. Raise a fatal error."""
        signatures = [get_portable_signature(item.path) for item in self.inputs]
        with self._job.map_inputs(self.inputs, self._options, scheduler) as results:
            for item, signature, (selection, pages) in zip(
                self.inputs, signatures, results, strict=True
            ):
                try:
                    yield self._write(item, signature, selection, pages)
                except OcrError as error:
                    if is_fatal_error(error):
                        raise
                    yield Outcome(item.path, error=error)

    def _open_destination(self) -> Destination:
        job, path = self._job, self._target.path
        run_settings = RunSettings(job.get_settings(), self._options)
        settings = self.inputs, run_settings, self._target.overwrite
        if path and not _is_file_target(path, job):
            directory = self.enter_context(open_output_directory(path, *settings))
            named = set(self._paths)
            candidates = [
                item
                for item in self.inputs
                if item.path in named
                or not job.skips_own_outputs
                or not directory.is_own_output(item.path)
            ]
            self.inputs = [
                item
                for item in candidates
                if not (self._target.resume and directory.has_finished(item))
            ]
            self.skipped = len(candidates) - len(self.inputs)
            return DirectoryDestination(directory)
        if self._target.resume:
            raise OptionError(
                "`--resume` needs the directory of the earlier run; name it with `-o`"
            )
        if len(job.suffixes) > 1 or (len(self.inputs) > 1 and (path or job.separator is None)):
            raise OptionError("there is more than one output; name a directory with `-o`")
        if path is None:
            return StdoutDestination(job.separator or b"")
        if path.suffix.lower() != Path(f"name{job.suffixes[0]}").suffix:
            raise OptionError(f"the result is a {job.suffixes[0]} file, and cannot be {path}")
        return FileDestination(path, partial(open_output_directory, path.parent, *settings))

    def _write(
        self,
        item: Input,
        signature: PortableSignature | None,
        selection: PageSelection,
        pages: Iterator[Any],
    ) -> Outcome:
        job, statistics = self._job, InputStatistics()
        if not selection.numbers:
            next(pages)  # raises the reason why there are no pages
        is_directory = isinstance(self._destination, DirectoryDestination)
        if job.writes_file_per_page and len(selection.numbers) > 1 and not is_directory:
            raise OptionError(
                f"{item.path} has several pages; select one with `--pages`, or give `-o` a directory"
            )

        def write(open_output: OutputOpener) -> Provenance:
            nonlocal statistics
            statistics = job.write(str(item.path), selection, pages, open_output)
            is_partial = len(selection.numbers) < selection.total and not job.writes_file_per_page
            is_complete = not has_missing_pack(statistics.unread)
            return Provenance(
                item,
                signature if is_complete else None,
                selection.numbers if is_partial else None,
                statistics.used_packs,
            )

        try:
            outputs = self._destination.receive(item, write)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise OutputError(f"cannot write its result: {error}") from error
        return Outcome(item.path, len(selection.numbers), statistics, outputs)


def _is_file_target(path: Path, job: Job) -> bool:
    return path.suffix.lower() in {*INPUT_SUFFIXES, *job.suffixes} and not path.is_dir()
