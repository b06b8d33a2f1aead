"""Fine-tuning packs on the accepted lines and re-reading the others, through the command line."""

import logging
import os
import re
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Literal

from ocr_plugins.batch.stored_results import load_result
from ocr_plugins.errors import InputError, OcrError
from ocr_plugins.files import AtomicFile
from ocr_plugins.results import Page
from ocr_plugins.review.rereading import merge_rereading, needs_rereading
from ocr_plugins.review.result_index import load_summaries
from ocr_plugins.review.storage import load_page, update_estimated_accuracy, update_page
from ocr_plugins.review.training_lines import TrainingSet, write_training_lines
from ocr_plugins.scripts import DIGITS, get_script
from ocr_plugins.tesseract.packs import PACK_SUFFIX, find_installed_packs

log = logging.getLogger(__name__)

MIN_LINE_COUNT = 10  # for each script; `train pack` validates on a tenth of them
PACK_DIRECTORY_NAME = "packs"
_PAGES_PER_COMMAND = 32
_PROGRESS = re.compile(r"step (\d+) of (\d+)")
_ERROR_RATES = re.compile(r"([\d.]+)% before, ([\d.]+)% after")


@dataclass(frozen=True)
class PackOutcome:
    """The fine-tuning for `script`. Error rates are percentages of held-out characters."""

    script: str
    line_count: int
    error_before: float | None = None
    error_after: float | None = None
    pack_path: str | None = None  # `None` if no pack was written
    failure: str | None = None


@dataclass
class LearningStatus:
    """What the browser shows. `fraction` is the progress of the stage that `message` names."""

    state: Literal["running", "finished", "failed", "cancelled"] = "running"
    message: str = "Starting"
    fraction: float | None = None
    packs: list[PackOutcome] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class _CancelledError(Exception):
    pass


class LearningJob:
    """Learns from the results at `paths` on a thread, and writes packs under `directory`.

    `effort` is passed to `train pack`.
    """

    def __init__(self, paths: Sequence[Path], directory: Path, effort: float) -> None:
        self.status = LearningStatus()
        self._paths, self._effort = paths, effort
        self._pack_directory = directory / PACK_DIRECTORY_NAME
        self._is_cancelled = False
        self._process: subprocess.Popen[str] | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def cancel(self) -> None:
        """Stop the job and its subprocess, and wait for them. Pages already re-read are kept."""
        self._is_cancelled = True
        if process := self._process:
            process.terminate()
        self._thread.join()

    def _run(self) -> None:
        status = self.status
        try:
            with tempfile.TemporaryDirectory(prefix="ocr-plugins-") as name:
                status.message = self._learn_and_reread(Path(name))
            status.state = "finished"
        except _CancelledError:
            status.message, status.state = "Cancelled", "cancelled"
        except Exception as error:
            if not isinstance(error, OcrError | OSError):
                log.exception("learning failed")
            status.message, status.state = str(error), "failed"

    def _learn_and_reread(self, work_directory: Path) -> str:
        """Return the final message. `work_directory` is temporary."""
        training_sets = self._collect_training_sets(work_directory)
        if all(item.line_count < MIN_LINE_COUNT for item in training_sets.values()):
            line_count = max((item.line_count for item in training_sets.values()), default=0)
            raise InputError(
                f"learning needs at least {MIN_LINE_COUNT} accepted lines in one script, got "
                f"{line_count}; three to five pages work well"
            )
        packs = {}
        for script, training_set in training_sets.items():
            self.status.packs.append(outcome := self._train_pack(script, training_set))
            if outcome.pack_path:
                packs[script] = Path(outcome.pack_path).stem
        if not packs:
            raise OcrError("no pack was written, so no page was re-read")
        page_count, line_count = self._reread_pages(packs, work_directory)
        return f"Pages re-read: {page_count}. Lines changed: {line_count}."

    def _collect_training_sets(self, work_directory: Path) -> dict[str, TrainingSet]:
        training_sets: dict[str, TrainingSet] = {}
        for index, path in enumerate(self._paths):
            self._report_progress("Collecting accepted lines", index / len(self._paths))
            with self._warn_on_error(path):
                for summary in load_summaries(path):
                    if summary.accepted_count:
                        result, page = load_page(path, summary.number)
                        write_training_lines(result, page, work_directory, training_sets)
        return training_sets

    def _train_pack(self, script: str, training_set: TrainingSet) -> PackOutcome:
        name, line_count = get_script(script).name, training_set.line_count
        if line_count < MIN_LINE_COUNT:
            return PackOutcome(name, line_count, failure=f"fewer than {MIN_LINE_COUNT} lines")
        self._report_progress(f"Preparing {line_count} {name} lines", None)
        pack_path = training_set.directory.with_name(f"reviewed_{script.lower()}{PACK_SUFFIX}")
        arguments = ["train", "pack", str(training_set.directory), "-o", str(pack_path)]
        arguments += ["--effort", str(self._effort)]
        installed = find_installed_packs()
        if bases := [
            pack for pack, _ in training_set.pack_counts.most_common() if pack in installed
        ]:
            arguments += ["--from", bases[0]]
        before = after = None
        try:
            for line in self._run_command(arguments):
                if match := _PROGRESS.search(line):
                    fraction = int(match[1]) / int(match[2])
                    self._report_progress(f"Training on {line_count} {name} lines", fraction)
                elif match := _ERROR_RATES.search(line):
                    before, after = map(float, match.groups())
        except OcrError as error:
            return PackOutcome(name, line_count, before, after, failure=str(error))
        with AtomicFile(self._pack_directory / pack_path.name) as output:
            output.file.write(pack_path.read_bytes())
            output.commit()
        return PackOutcome(name, line_count, before, after, str(output.path))

    def _reread_pages(self, packs: Mapping[str, str], work_directory: Path) -> tuple[int, int]:
        """Re-read with `packs`, by script. Return the counts of pages read and of lines changed."""
        scripts = {*packs, DIGITS} if "Latn" in packs else {*packs}
        requests = self._plan_rereading(scripts)
        total_count = sum(len(numbers) * len(sources) for numbers, sources in requests)
        page_count = changed_line_count = 0

        def merge_page(new_page: Page, page: Page) -> Page:
            merged = merge_rereading(page, new_page, scripts)
            return page if merged == page else update_estimated_accuracy(merged)

        for index, (numbers, sources) in enumerate(requests):
            message = f"Re-reading pages: {page_count} of {total_count} done"
            self._report_progress(message, page_count / total_count or None)
            output_directory = work_directory / f"reread-{index}"
            arguments = ["read", *sources, "-o", str(output_directory), "-f", "json"]
            arguments += ["--skip-missing", "--pages", ",".join(map(str, numbers))]
            arguments += [f"--pack={script}={pack}" for script, pack in packs.items()]
            try:
                list(self._run_command(arguments, TESSDATA_PREFIX=str(self._pack_directory)))
            except OcrError as error:  # the other inputs still have their results
                self.status.warnings.append(f"Re-reading failed: {error}")
            for result in map(load_result, output_directory.glob("*.json")):
                for path in sources[result.source_name]:
                    with self._warn_on_error(path):
                        for page in result.document.pages:
                            old, new = update_page(path, page.number, partial(merge_page, page))
                            pairs = zip(old.lines, new.lines, strict=True)
                            changed_line_count += sum(a.text != b.text for a, b in pairs)
                page_count += len(result.document.pages)
        return page_count, changed_line_count

    def _plan_rereading(
        self, scripts: set[str]
    ) -> list[tuple[tuple[int, ...], dict[str, list[Path]]]]:
        """Return, for each `read` command, the page numbers and the result paths by source path."""
        sources: dict[tuple[int, ...], dict[str, list[Path]]] = defaultdict(dict)
        for index, path in enumerate(self._paths):
            self._report_progress("Finding pages to re-read", index / len(self._paths))
            with self._warn_on_error(path):
                result = load_result(path)
                pages = [
                    page
                    for page in result.document.pages
                    if any(needs_rereading(line, scripts) for line in page.lines)
                ]
                for batch in batched(pages, _PAGES_PER_COMMAND, strict=False):
                    list(result.load_images(batch[0]))  # raises if the source has changed
                    numbers = tuple(page.number for page in batch)
                    source = str(result.find_source().resolve())
                    sources[numbers].setdefault(source, []).append(path)
        return [
            (numbers, dict(items))
            for numbers, paths in sources.items()
            for items in batched(paths.items(), _PAGES_PER_COMMAND // len(numbers), strict=False)
        ]

    def _run_command(self, arguments: Sequence[str], **environment: str) -> Iterator[str]:
        """Yield the output lines of `ocr-plugins` with `arguments`. Raise the last if it fails."""
        last_line = ""
        with subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", "ocr_plugins", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | environment | {"PYTHONIOENCODING": "utf-8:backslashreplace"},
            encoding="utf-8",
            errors="replace",
        ) as process:
            self._process = process
            if self._is_cancelled:
                process.terminate()
            for last_line in process.stdout or ():
                yield last_line
        if self._is_cancelled:
            raise _CancelledError
        if process.returncode < 0:
            raise OcrError(f"`{arguments[0]}` was killed by signal {-process.returncode}")
        if process.returncode:
            raise OcrError(last_line.removeprefix("ocr-plugins: ").strip())

    def _report_progress(self, message: str, fraction: float | None) -> None:
        if self._is_cancelled:
            raise _CancelledError
        self.status.message, self.status.fraction = message, fraction

    @contextmanager
    def _warn_on_error(self, path: Path) -> Iterator[None]:
        """Turn an `OcrError` about the result at `path` into a warning."""
        try:
            yield
        except OcrError as error:
            if (warning := f"{path.name} is skipped: {error}") not in self.status.warnings:
                self.status.warnings.append(warning)
