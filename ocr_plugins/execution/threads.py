"""Thread parallelism over the lines of one page."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from itertools import batched, chain

from ocr_plugins.execution.timeouts import check_timeout

_MAX_THREAD_COUNT = 8  # more threads would wait for the GIL
_MIN_ITEMS_PER_THREAD = 2  # fewer do not repay starting a thread
_MAX_BATCH_SIZE = 32  # the pixels of more lines would not fit in the CPU cache


def get_core_count(jobs: int | None) -> int:
    """Return `jobs`, or else the number of cores that this process may use."""
    return jobs or os.process_cpu_count() or 1


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int | None
) -> list[Result]:
    """Map `function` over `items` on up to `jobs` threads, under the caller's timeout.

    The threads end with the call, so that none is lost in a fork.
    """
    context = copy_context()

    def run_in_context(item: Item) -> Result:
        item_context = context.copy()  # a context can be entered by only one thread at a time
        item_context.run(check_timeout)
        return item_context.run(function, item)

    thread_count = min(get_core_count(jobs), len(items) // _MIN_ITEMS_PER_THREAD, _MAX_THREAD_COUNT)
    if thread_count <= 1:
        return list(map(run_in_context, items))
    with ThreadPoolExecutor(thread_count) as pool:
        return list(pool.map(run_in_context, items))


def parallel_map_batches[Item, Result](
    function: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item], jobs: int | None
) -> list[Result]:
    """Like `parallel_map`, for a `function` that takes a batch of `items` and returns a list."""
    batch_size = (
        min(len(items) // (_MIN_ITEMS_PER_THREAD * get_core_count(jobs)), _MAX_BATCH_SIZE) or 1
    )
    return list(
        chain(*parallel_map(function, list(batched(items, batch_size, strict=False)), jobs))
    )


def create_fork_safe_lock() -> threading.RLock:
    """Return a lock that a fork acquires first, so that no child inherits it held by a lost thread."""
    lock = threading.RLock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )
    return lock
