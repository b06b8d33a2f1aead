"""Forwarding the log records of worker processes to the parent's `logging` handlers."""

import logging
import os
import socket
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from logging.handlers import QueueHandler
from queue import SimpleQueue
from typing import Any, NamedTuple

PACKAGE_LOGGER_NAME = "ocr_plugins"
_task_handler: ContextVar[logging.Handler | None] = ContextVar("task_handler", default=None)


class TaskOutcome(NamedTuple):
    """The exception or the return value of a task, and the records that it logged."""

    error: Exception | None
    result: Any
    records: list[logging.LogRecord]


class ForwardingHandler(QueueHandler):
    """Passes each record to `send_record`, with its arguments and traceback merged into the message."""

    def __init__(self, send_record: Callable[[logging.LogRecord], None]) -> None:
        super().__init__(SimpleQueue())
        self._send_record = send_record

    def enqueue(self, record: logging.LogRecord) -> None:
        self._send_record(record)


def get_log_levels() -> dict[str, int]:
    """Return the effective level of each logger of this process, by name; the root's name is ""."""
    loggers = logging.root.manager.loggerDict.copy()
    names = [name for name, logger in loggers.items() if getattr(logger, "level", logging.NOTSET)]
    return {
        name: logging.getLogger(name).getEffectiveLevel()
        for name in ("", PACKAGE_LOGGER_NAME, *names)
    }


def set_log_levels(levels: Mapping[str, int]) -> None:
    """Apply `levels`, the result of `get_log_levels` in the parent, to a dedicated worker process."""
    for name, level in levels.items():
        logging.getLogger(name).setLevel(level)


def dispatch_record(record: logging.LogRecord) -> None:
    """Handle a worker's `record` as if this process had logged it, subject to the levels here."""
    logger = logging.getLogger(record.name)
    if logger.isEnabledFor(record.levelno):
        logger.handle(record)


def get_process_identity() -> tuple[str, int]:
    """Return the host name and the process ID."""
    return socket.gethostname(), os.getpid()


def run_with_log_capture(
    parent_identity: tuple[str, int], levels: Mapping[str, int], task: Callable[[], Any]
) -> TaskOutcome:
    """Run `task` in a cluster worker, and collect the records that are logged in its context.

    Other tasks and clients share the worker, so only this package's loggers are changed, and only
    towards more detail. The parent discards the excess.

    Args:
        parent_identity: The parent's `get_process_identity()`. Nothing is collected in the parent
            process itself, where the records reach the handlers directly.
        levels: The parent's `get_log_levels()`.
        task: The function to call.
    """
    records: list[logging.LogRecord] = []
    handler = ForwardingHandler(records.append)
    handler.addFilter(lambda _: _task_handler.get() is handler)
    if parent_identity != get_process_identity():
        for name, level in levels.items():
            if name.partition(".")[0] == PACKAGE_LOGGER_NAME:
                logger = logging.getLogger(name)
                logger.setLevel(max(min(level, logger.getEffectiveLevel()), 1))  # 0 would inherit
        logging.root.addHandler(handler)
    token = _task_handler.set(handler)
    try:
        return TaskOutcome(None, task(), records)
    except Exception as error:
        return TaskOutcome(error, None, records)
    finally:
        _task_handler.reset(token)
        logging.root.removeHandler(handler)
