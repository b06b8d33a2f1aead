"""Running a batch in a terminal: progress, messages, the report and the exit status."""

import json
import logging
import os
import sys
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ocr_plugins.batch.jobs import Job, ReadJob
from ocr_plugins.batch.runner import Batch, Outcome, Target
from ocr_plugins.cli.arguments import BatchArguments, ReadArguments
from ocr_plugins.cli.messages import print_message
from ocr_plugins.errors import MissingPackError, OcrError, OptionError
from ocr_plugins.execution.worker_logs import PACKAGE_LOGGER_NAME
from ocr_plugins.scripts import DIGITS
from ocr_plugins.tesseract.missing import (
    describe_unread_script,
    has_missing_pack,
    list_missing_packs,
)


@dataclass
class Summary:
    """The last line of a batch's messages, and of its report."""

    files: int = 0
    pages: int = 0
    skipped: int = 0
    failed: int = 0
    scripts: dict[str, int] = field(default_factory=dict)
    missing_packs: list[str] = field(default_factory=list)

    def add(self, outcome: Outcome) -> None:
        """Add `outcome` to the totals."""
        self.files += 1
        self.pages += outcome.pages
        self.failed += outcome.error is not None
        self.scripts = dict((Counter(self.scripts) + outcome.statistics.scripts).most_common())
        self.missing_packs = sorted(
            {*self.missing_packs, *list_missing_packs(outcome.statistics.unread)}
        )

    def __str__(self) -> str:
        scripts = ", ".join(
            f"{code} {pages}" for code, pages in self.scripts.items() if code != DIGITS
        )
        return (
            f"{self.files} files, {self.pages} pages, {self.failed} failed, {self.skipped} already done; "
            f"pages by script: {scripts or 'none'}; missing packs: {' '.join(self.missing_packs) or 'none'}"
        )


def run_batch(
    job: Job,
    paths: Sequence[Path],
    output: Path | None,
    read_arguments: ReadArguments,
    batch_arguments: BatchArguments,
) -> int:
    """Run `job` on the inputs under `paths`, report failures, and return the exit status."""
    if batch_arguments.debug:
        logging.getLogger(PACKAGE_LOGGER_NAME).setLevel(logging.DEBUG)
    if (
        batch_arguments.report
        and not batch_arguments.overwrite
        and _is_foreign_file(batch_arguments.report)
    ):
        raise OptionError(
            f"{batch_arguments.report} is not an earlier report; `--overwrite` replaces it"
        )
    target, unread = Target(output, batch_arguments.resume, batch_arguments.overwrite), set[str]()
    with ExitStack() as stack:
        batch = stack.enter_context(Batch(job, paths, read_arguments.to_options(), target))
        if batch_arguments.report and any(
            item.is_file(batch_arguments.report) for item in batch.inputs
        ):
            raise OptionError(f"the report would replace its input, {batch_arguments.report}")
        summary, has_several_inputs = (
            Summary(skipped=batch.skipped),
            len(batch.inputs) + batch.skipped > 1,
        )
        report = stack.enter_context(open(batch_arguments.report or os.devnull, "w", buffering=1))
        outcomes = stack.enter_context(closing(batch.run(batch_arguments.scheduler)))
        # Results that go to the same terminal show the progress themselves.
        if has_several_inputs and sys.stderr.isatty() and (target.path or not sys.stdout.isatty()):
            outcomes = stack.enter_context(closing(_track_progress(outcomes, len(batch.inputs))))
        for outcome in outcomes:
            summary.add(outcome)
            print(json.dumps(_build_report_record(outcome)), file=report)
            report_outcome(outcome, outcome.statistics.unread - unread, batch_arguments.verbose)
            unread |= outcome.statistics.unread
        print(json.dumps({"summary": asdict(summary)}), file=report)
    if has_several_inputs:
        print_message(str(summary))
    if summary.failed:
        return OcrError.exit_status
    is_incomplete = (
        isinstance(job, ReadJob) and has_missing_pack(unread) and not read_arguments.skip_missing
    )
    return MissingPackError.exit_status if is_incomplete else 0


def report_outcome(outcome: Outcome, newly_unread: set[str], verbose: bool) -> None:
    """Print the error, name conflicts and `newly_unread` scripts of `outcome`."""
    if outcome.error:
        print_message(f"{outcome.path}: {outcome.error}")
        if verbose:
            print(*getattr(outcome.error, "__notes__", ()), file=sys.stderr)
    for path, existing_path in outcome.outputs.conflicts.items():
        print_message(f"{outcome.path}: {existing_path} is kept as it is; the result is in {path}")
    for script in sorted(newly_unread):
        print_message(f"{outcome.path}: {describe_unread_script(script)}")


def _is_foreign_file(report: Path) -> bool:
    if not report.is_file():
        return False
    keys = _build_report_record(Outcome(report)).keys()
    fields = (keys, keys - {"estimated_accuracy"}, {"summary"})  # 0.3.0 added that key
    try:
        with report.open("rb") as lines:
            return any(json.loads(line).keys() not in fields for line in lines)
    except ValueError, AttributeError:
        return True


def _build_report_record(outcome: Outcome) -> dict[str, object]:
    return {
        "file": str(outcome.path),
        "pages": outcome.pages,
        "scripts": dict(outcome.statistics.scripts),
        "missing_packs": list_missing_packs(outcome.statistics.unread),
        "estimated_accuracy": outcome.statistics.estimated_accuracies,
        "outputs": list(map(str, outcome.outputs.paths)),
        "error": outcome.error and str(outcome.error),
    }


def _track_progress(outcomes: Iterator[Outcome], total: int) -> Generator[Outcome]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = (
        BarColumn(),
        MofNCompleteColumn(),
        "files, {task.fields[rate]:.1f} pages/s,",
        TimeRemainingColumn(),
        "left",
    )
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as progress:
        task, pages = progress.add_task("", total=total, rate=0), 0
        for outcome in outcomes:
            pages += outcome.pages
            progress.update(task, advance=1, rate=pages / (progress.tasks[0].elapsed or 1))
            yield outcome
