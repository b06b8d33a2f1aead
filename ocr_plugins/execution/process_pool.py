"""Local executors with the interface of `concurrent.futures`."""

import ctypes
import gc
import logging
import os
import pickle
import platform
import signal
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from ocr_plugins.errors import OcrError, PageTimeoutError
from ocr_plugins.execution.timeouts import has_abandoned_threads
from ocr_plugins.execution.worker_logs import (
    ForwardingHandler,
    dispatch_record,
    get_log_levels,
    set_log_levels,
)

SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
_TIMEOUT_GRACE_SECONDS = 10  # for a worker to start, or to time out by itself
_ABANDONED_WAIT_SECONDS = 0.5  # a worker whose timed-out page runs longer is replaced
_GC_THRESHOLD_OBJECTS = 100_000  # numba's imports create many objects and no garbage
# M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_TOP_PAD in bytes. By default, glibc unmaps every large
# array, and the page faults take a twelfth of our time.
_MALLOC_OPTIONS = {-1: 256 << 20, -3: 32 << 20, -2: 16 << 20}
_WORKER_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[1:]; "
    "from ocr_plugins.execution.process_pool import serve; serve()"
)


class InlineExecutor(Executor):
    """Runs tasks in the calling thread, which saves the process start-up for a single page."""

    def submit(
        self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any
    ) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future.set_result(function(*arguments, **keywords))
        except Exception as error:
            future.set_exception(error)
        return future


class ProcessPool(ThreadPoolExecutor):
    """Each thread has its own subprocess, so that a crash or a hang fails only one task.

    Unlike `multiprocessing`, plain subprocesses can be started from a daemon process.

    Args:
        worker_count: The maximum number of processes.
        timeout: Seconds for each task, or 0 for no limit.
        environment: Variables to add to the workers' environment.
    """

    def __init__(
        self, worker_count: int, timeout: float, environment: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(worker_count)
        self._environment = dict(environment or {})
        self._timeout, self._closed = timeout, False
        self._workers: dict[int, _Worker] = {}

    def submit(
        self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any
    ) -> Future[Any]:
        """Submit `function`. A first argument that the worker has just received is not sent again."""
        return super().submit(self._run, partial(function, **keywords), *arguments)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Stop immediately, killing running tasks."""
        self._closed = True
        for worker in list(self._workers.values()):
            worker.process.kill()
        super().shutdown(wait, cancel_futures=True)
        for worker in self._workers.values():
            worker.terminate()

    def _run(self, function: Callable[..., Any], first: Any, *rest: Any) -> Any:
        thread = threading.get_ident()
        if thread not in self._workers or self._workers[thread].process.poll() is not None:
            self._workers[thread] = _Worker(self._environment)
        worker = self._workers[thread]
        if self._closed:
            worker.process.kill()
        watchdog = threading.Timer(self._timeout + _TIMEOUT_GRACE_SECONDS, worker.process.kill)
        watchdog.daemon = True
        if self._timeout:
            watchdog.start()
        try:
            error, result = worker.run_task(function, first, rest)
        except OSError, EOFError, pickle.UnpicklingError:
            status = worker.terminate()
            if watchdog.finished.is_set():
                raise PageTimeoutError(self._timeout) from None
            cause = signal.strsignal(-status) if status < 0 else f"status {status}"
            raise OcrError(f"the worker died while reading it ({cause})") from None
        finally:
            watchdog.cancel()
        if error:
            raise error
        return result


class _Worker:
    """A process that runs `serve`."""

    def __init__(self, environment: dict[str, str]) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-c", _WORKER_PROGRAM, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment,
            start_new_session=True,  # Ctrl-C is for the parent to handle
        )
        self._first = object()

    def run_task(
        self, function: Callable[..., Any], first: Any, rest: Any
    ) -> tuple[Exception | None, Any]:
        assert self.process.stdin and self.process.stdout
        new_first = [] if first is self._first else [first]
        self.process.stdin.write(pickle.dumps((function, new_first, rest, get_log_levels())))
        self.process.stdin.flush()
        self._first = first
        while isinstance(message := pickle.load(self.process.stdout), logging.LogRecord):
            dispatch_record(message)
        error, result, is_stuck = message
        if is_stuck:
            self.terminate()
        return error, result

    def terminate(self) -> int:
        with suppress(OSError), self.process:
            self.process.kill()
        return self.process.wait()


def configure_dedicated_process() -> None:
    """Tune the process-wide settings, in a process that runs nothing but this package."""
    # The libraries' thread pools cost more than they gain; `--jobs` is spent on lines or pages.
    os.environ.update(SINGLE_THREAD_ENVIRONMENT | dict(os.environ))
    warnings.filterwarnings("ignore", module="PIL")
    gc.set_threshold(_GC_THRESHOLD_OBJECTS)
    if platform.libc_ver()[0] == "glibc":
        for option, size in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, size)


def serve() -> None:
    """Run the tasks that arrive on standard input, until it closes."""
    configure_dedicated_process()
    output_pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # keep library output out of the result stream
    write_lock = threading.RLock()

    def send_message(message: object) -> None:
        data = pickle.dumps(message)
        with write_lock:
            output_pipe.write(data)
            output_pipe.flush()

    # Records are sent as they are logged, so those before a crash or a timeout are not lost.
    logging.root.addHandler(ForwardingHandler(send_message))
    first: list[Any] = []
    with suppress(EOFError, BrokenPipeError):
        while True:
            function, new_first, rest, log_levels = pickle.load(sys.stdin.buffer)
            set_log_levels(log_levels)
            first = new_first or first
            future = InlineExecutor().submit(function, *first, *rest)
            error = future.exception()
            result = None if error else future.result()
            send_message((error, result, has_abandoned_threads(_ABANDONED_WAIT_SECONDS)))
    os._exit(0)
