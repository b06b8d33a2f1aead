"""Page timeouts.

A thread cannot be stopped from outside. The work therefore runs on its own thread, the caller
stops waiting at the timeout, and the abandoned thread ends at its next `check_timeout`.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, replace

from ocr_plugins.errors import PageTimeoutError

_THREAD_NAME = "ocr-plugins page"
# One event for each enclosing `TimeLimit.run`.
_abandoned: ContextVar[tuple[threading.Event, ...]] = ContextVar("abandoned", default=())


@dataclass(frozen=True)
class TimeLimit:
    """A budget of `seconds`, of which `spent` are used. 0 seconds is no limit."""

    seconds: float
    spent: float = 0

    def run[Result](self, function: Callable[[], Result]) -> tuple[Result, TimeLimit]:
        """Return the result of `function` and the remaining budget, or raise `PageTimeoutError`."""
        if not self.seconds:
            return function(), self
        future: Future[Result] = Future()
        abandoned, start = threading.Event(), time.monotonic()

        def run_in_thread() -> None:
            _abandoned.set((*_abandoned.get(), abandoned))
            try:
                future.set_result(function())
            except BaseException as error:
                future.set_exception(error)

        thread = threading.Thread(
            target=copy_context().run, args=(run_in_thread,), name=_THREAD_NAME
        )
        try:
            thread.start()
            wait([future], max(self.seconds - self.spent, 0))
        finally:
            abandoned.set()  # also on Ctrl-C
        spent = self.spent + time.monotonic() - start
        if spent > self.seconds or not future.done():
            raise PageTimeoutError(self.seconds)
        thread.join()
        return future.result(), replace(self, spent=spent)


def check_timeout() -> None:
    """Raise `PageTimeoutError` if the caller of this thread's work has stopped waiting."""
    if any(event.is_set() for event in _abandoned.get()):
        raise PageTimeoutError(0)


def has_abandoned_threads(timeout: float = 0) -> bool:
    """Return whether timed-out work is still running, after waiting `timeout` seconds for it."""
    threads = [thread for thread in threading.enumerate() if thread.name == _THREAD_NAME]
    for thread in threads:
        thread.join(timeout)
    return any(thread.is_alive() for thread in threads)
