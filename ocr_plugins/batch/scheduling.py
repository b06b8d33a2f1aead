"""Running one job on every page of many inputs, in order and with bounded prefetch."""

import logging
import secrets
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ocr_plugins.errors import (
    ClusterError,
    DamagedPackError,
    MissingPackError,
    OcrError,
    OptionError,
    PluginError,
    PluginExecutionError,
)
from ocr_plugins.execution.cluster import ClusterExecutor
from ocr_plugins.execution.process_pool import InlineExecutor, ProcessPool
from ocr_plugins.execution.threads import get_core_count
from ocr_plugins.execution.timeouts import check_timeout
from ocr_plugins.loading import Pages, Source, create_snapshot
from ocr_plugins.options import Options
from ocr_plugins.pipeline import Pipeline, RoutedPage
from ocr_plugins.tesseract.packs import EXECUTABLE_ENVIRONMENT_VARIABLE, get_tesseract_executable

_PREFETCH_TASKS_PER_WORKER = 4  # so that one slow page does not leave the other workers idle
_MIN_POOL_PAGE_COUNT = 12  # fewer pages do not repay the second that a worker takes to start
_open_input = threading.local()
log = logging.getLogger(__name__)


class PageSelection(NamedTuple):
    """An input's `total` page count and its selected page `numbers`; empty if it cannot be opened."""

    total: int = 0
    numbers: tuple[int, ...] = ()
    original_pdf: Path | bytes | None = None  # the input, if it is a PDF


type Inputs[Result] = Iterator[tuple[PageSelection, Iterator[Result]]]


@dataclass(frozen=True)
class _InputRequest:
    """Everything that a worker needs for the pages of one input."""

    job: Callable[[RoutedPage], Any]
    source: Source
    pipeline: Pipeline
    key: str = field(default_factory=secrets.token_hex)


@contextmanager
def map_inputs[Result](
    job: Callable[[RoutedPage], Result],
    sources: Iterable[Source],
    pipeline: Pipeline,
    scheduler: str | None,
    inline: bool = False,
) -> Iterator[Inputs[Result]]:
    """Yield, for each of `sources`, its page selection and the results of `job` for its pages.

    Iterating the results raises `OcrError` if the input fails. Pages run on the Dask cluster at
    `scheduler`, in the calling thread if `inline`, or else on the local cores.
    """
    executor: Executor
    worker_count = get_core_count(pipeline.options.jobs)
    if inline:
        executor = InlineExecutor()
    elif scheduler:
        executor = ClusterExecutor(scheduler)
        worker_count = executor.slot_count
    elif not _can_use_processes(pipeline):
        executor = ThreadPoolExecutor(worker_count)
    else:
        executor = create_process_pool(worker_count, pipeline.options.timeout)
    if not inline:
        pipeline = Pipeline(replace(pipeline.options, jobs=1), pipeline.plugins)
    try:
        yield _schedule_inputs(
            job, sources, pipeline, executor, _PREFETCH_TASKS_PER_WORKER * worker_count
        )
    finally:
        executor.shutdown(cancel_futures=True)


def create_process_pool(worker_count: int, timeout: float) -> ProcessPool:
    """Return a pool whose workers find packs through the same `tesseract` as this process."""
    environment = {EXECUTABLE_ENVIRONMENT_VARIABLE: get_tesseract_executable()}
    return ProcessPool(worker_count, timeout, environment)


def map_pages[Result](
    job: Callable[[RoutedPage], Result], source: Source, pipeline: Pipeline
) -> Iterator[Result]:
    """Yield the result of `job` for each selected page of `source`, in parallel if there are many."""
    options = pipeline.options
    if not isinstance(source, Image.Image | np.ndarray):
        source = create_snapshot(source, options.max_pixels, file_may_change=False)
    with Pages(source, options) as pages:
        is_serial = get_core_count(options.jobs) == 1 or not _can_use_processes(pipeline)
        if (
            is_serial
            or len(pages.numbers) < _MIN_POOL_PAGE_COUNT
            or isinstance(source, Image.Image)
        ):
            yield from (job(pipeline.route_page(pages, number)) for number in pages.numbers)
            return
    with map_inputs(job, [source], pipeline, None) as inputs:
        for _, results in inputs:
            for result in results:
                check_timeout()
                yield result


def select_pages(source: Source, options: Options) -> PageSelection:
    """Open `source` and return the pages that `options` selects. Raise `InputError` on failure."""
    with Pages(source, options) as pages:
        original_pdf = source if pages.is_pdf and isinstance(source, Path | bytes) else None
        return PageSelection(pages.page_count, tuple(pages.numbers), original_pdf)


def is_fatal_error(error: OcrError) -> bool:
    """Return whether `error` is independent of the input, so that every other input would fail too."""
    if isinstance(error, MissingPackError):  # without a partial result, an option names the pack
        return error.partial is None and not isinstance(error, DamagedPackError)
    if isinstance(error, PluginExecutionError):  # the exception may be specific to this input
        return False
    return isinstance(error, OptionError | PluginError | ClusterError)


def _can_use_processes(pipeline: Pipeline) -> bool:
    """Return false if plugin objects exist only in this process, or `sys.executable` is not Python."""
    return not pipeline.plugins and Path(sys.executable).name.lower().startswith("python")


def _schedule_inputs[Result](
    job: Callable[[RoutedPage], Result],
    sources: Iterable[Source],
    pipeline: Pipeline,
    executor: Executor,
    prefetch_count: int,
) -> Inputs[Result]:
    options, failed = pipeline.options, set[int]()
    # a generator may overwrite a file between two yields
    reuses_files = not isinstance(sources, Collection)

    def open_source(source: Source) -> tuple[Source, Future[Any]]:
        snapshot_future = InlineExecutor().submit(
            create_snapshot, source, options.max_pixels, reuses_files
        )
        if snapshot_future.exception():
            return source, snapshot_future
        return snapshot_future.result(), executor.submit(
            select_pages, snapshot_future.result(), options
        )

    def submit_tasks() -> Iterator[tuple[tuple[int, PageSelection], Future[Any]]]:
        for index, (source, selection_future) in enumerate(
            _prefetch(map(open_source, sources), prefetch_count)
        ):
            if selection_future.exception():
                yield (index, PageSelection()), selection_future
                continue
            request, selection = _InputRequest(job, source, pipeline), selection_future.result()
            for number in selection.numbers:
                if index not in failed:
                    yield (index, selection), executor.submit(_process_page, request, number)

    def collect_results(
        index: int, futures: Iterator[tuple[Any, Future[Result]]]
    ) -> Iterator[Result]:
        for _, future in futures:
            if error := future.exception():
                failed.add(index)
                if isinstance(error, OcrError):
                    raise error
                raise OcrError(f"the worker failed: {error!r}")
            yield future.result()

    for (index, selection), futures in groupby(
        _prefetch(submit_tasks(), prefetch_count), key=lambda task: task[0]
    ):
        yield selection, collect_results(index, futures)


def _prefetch[Item](items: Iterable[Item], count: int) -> Iterator[Item]:
    queue: deque[Item] = deque()
    for item in items:
        queue.append(item)
        if len(queue) > count:
            yield queue.popleft()
    yield from queue


def _process_page(request: _InputRequest, number: int) -> Any:
    """Run the job on page `number`. The input stays open, since opening is linear in its page count."""
    cache = vars(_open_input)
    source_name = str(request.source) if isinstance(request.source, Path) else "<in memory>"
    log.debug("processing page %d of %r", number, source_name)
    try:
        if request.key not in cache:
            cache.clear()
            cache[request.key] = request.pipeline, Pages(request.source, request.pipeline.options)
        pipeline, pages = cache[request.key]
        if number == pages.numbers[-1]:
            cache.clear()
        return request.job(pipeline.route_page(pages, number))
    except Exception as error:
        failure = error
        if not isinstance(error, OcrError):
            failure = OcrError(f"unexpected {error!r}; `--verbose` shows where")
        failure.add_note(traceback.format_exc())  # pickling drops the traceback
        raise failure from None
