"""Worker processes that render training data.

They are forked, so that they share the parent's fonts, photos and word cache without copies.
"""

import mmap
import multiprocessing
import queue
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ocr_plugins.errors import OcrError
from ocr_plugins.training.synthesis.rng import Rng

type Sample = tuple[NDArray[Any], NDArray[Any]]  # pixels and targets, of one example or of a batch

_SLOT_BYTES = 16 << 20  # holds one array of a batch
_SLOTS_PER_PROCESS = 8
_LIVENESS_INTERVAL_SECONDS = 1
_forked_function: Callable[[Any], Any]  # in a worker of `map_in_processes`


def map_in_processes[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], process_count: int
) -> list[Result]:
    """Return `function` of each of `items`, in order. `function` need not be picklable."""
    if process_count == 1:
        return list(map(function, items))
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(process_count, context, _initialize_worker, (function,)) as executor:
        chunk_size = max(len(items) // (16 * process_count), 1)
        return list(executor.map(_call_forked_function, items, chunksize=chunk_size))


def _initialize_worker(function: Callable[[Any], Any]) -> None:
    global _forked_function
    _forked_function = function
    cv2.setNumThreads(0)


def _call_forked_function(item: Any) -> Any:
    return _forked_function(item)


def stream_batches(
    create_batches: Callable[[Rng], Iterator[Sample]], rng: Rng, process_count: int
) -> Generator[tuple[Sample, bool]]:
    """Yield the batches of `process_count` endless generators, each with a seed from `rng`.

    Each batch comes with whether another one is ready. Its arrays are valid until the next batch
    is requested. With a `process_count` of 1 the batches are rendered on demand in this process.
    """
    if process_count == 1:
        yield from ((batch, False) for batch in create_batches(rng))
        return
    context = multiprocessing.get_context("fork")
    free_slots, filled_slots = context.SimpleQueue(), context.Queue()
    # Shared memory, because a pipe would cost the training process a fifth of its time.
    slots = [
        [mmap.mmap(-1, _SLOT_BYTES) for _ in range(2)]
        for _ in range(_SLOTS_PER_PROCESS * process_count)
    ]

    def render_batches(seed: int) -> None:
        cv2.setNumThreads(0)
        for batch in create_batches(Rng(seed)):
            index = free_slots.get()
            for array, memory in zip(batch, slots[index], strict=True):
                np.ndarray(array.shape, array.dtype, memory)[:] = array
            filled_slots.put((index, [(array.shape, array.dtype) for array in batch]))

    for index in range(len(slots)):
        free_slots.put(index)
    processes = [
        context.Process(target=render_batches, args=(rng.getrandbits(64),), daemon=True)
        for _ in range(process_count)
    ]
    for process in processes:
        process.start()
    try:
        while True:
            try:
                index, layouts = filled_slots.get(timeout=_LIVENESS_INTERVAL_SECONDS)
            except queue.Empty:
                if any(process.is_alive() for process in processes):
                    continue
                raise OcrError(f"all {process_count} rendering processes have exited") from None
            pixels, targets = (
                np.ndarray(shape, dtype, memory)
                for (shape, dtype), memory in zip(layouts, slots[index], strict=True)
            )
            yield (pixels, targets), not filled_slots.empty()
            free_slots.put(index)
    finally:
        for process in processes:
            process.kill()
            process.join()
