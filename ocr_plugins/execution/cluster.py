"""An executor on a Dask cluster, which detects the loss of its scheduler or of all workers."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any

from ocr_plugins.errors import ClusterError, OptionError
from ocr_plugins.execution.worker_logs import (
    dispatch_record,
    get_log_levels,
    get_process_identity,
    run_with_log_capture,
)

_WORKER_TIMEOUT_SECONDS = 20  # a nanny needs a few seconds to restart a worker
_POLL_INTERVAL_SECONDS = 1
_MIN_SLOT_COUNT = 4  # for a cluster whose workers have not started yet
_TASKS_PER_SLOT = 2  # so that each worker has its next task queued


class ClusterExecutor(ThreadPoolExecutor):
    """Each thread waits for one task on the cluster at `address`.

    `slot_count` is the number of tasks that the workers run at once.
    """

    def __init__(self, address: str) -> None:
        try:
            distributed: Any = import_module("distributed")
        except ImportError as error:
            raise OptionError(
                "`--scheduler` needs Dask; install ocr-plugins with the extra `dask`"
            ) from error
        try:
            self._client = distributed.Client(
                address, set_as_default=False, timeout=_WORKER_TIMEOUT_SECONDS
            )
        except (OSError, ValueError) as error:
            raise OptionError(f"no Dask scheduler responds at {address}: {error}") from error
        self._address, self._poll_lock = address, threading.Lock()
        self._last_poll_time, self._empty_poll_count = 0.0, 0
        self.slot_count = max(sum(self._client.nthreads().values()), _MIN_SLOT_COUNT)
        super().__init__(_TASKS_PER_SLOT * self.slot_count)

    def submit(
        self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any
    ) -> Future[Any]:
        """Submit `function`. The future raises `ClusterError` if the scheduler or last worker is lost."""
        return super().submit(self._run_with_logs, partial(function, *arguments, **keywords))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Stop immediately, abandoning running tasks."""
        super().shutdown(False, cancel_futures=True)
        with suppress(OSError):
            self._client.close(timeout=_POLL_INTERVAL_SECONDS)

    def _run_with_logs(self, task: Callable[[], Any]) -> Any:
        """Run `task` on the cluster, and pass its log records to this process's handlers."""
        error, result, records = self._run(
            partial(run_with_log_capture, get_process_identity(), get_log_levels(), task)
        )
        for record in records:
            dispatch_record(record)
        if error:
            raise error
        return result

    def _run(self, function: Callable[[], Any]) -> Any:
        try:
            task = self._client.submit(function, pure=False)
            while True:
                try:
                    return task.result(_POLL_INTERVAL_SECONDS)
                except TimeoutError:
                    self._check_workers()
        except Exception as error:
            if self._client.status == "running":
                raise
            raise ClusterError(f"the Dask scheduler at {self._address} is gone") from error

    def _check_workers(self) -> None:
        with self._poll_lock:
            if (
                time.monotonic() - self._last_poll_time > _POLL_INTERVAL_SECONDS
            ):  # one thread polls for all
                self._last_poll_time = time.monotonic()
                self._empty_poll_count = (
                    0 if self._client.nthreads() else self._empty_poll_count + 1
                )
            if self._empty_poll_count * _POLL_INTERVAL_SECONDS > _WORKER_TIMEOUT_SECONDS:
                raise ClusterError(f"the Dask scheduler at {self._address} has no worker left")
