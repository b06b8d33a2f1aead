"""A replay buffer on the training device, which lets training run faster than rendering."""

from collections.abc import Iterator

import torch
from torch import Tensor

from ocr_plugins.training.workers import Sample

_CAPACITY_BYTES = {"cpu": 1 << 30, "cuda": 16 << 30}


def replay_batches(
    stream: Iterator[tuple[Sample, bool]], batch_size: int, reuse_count: float, device: torch.device
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield random batches of `batch_size` of the latest samples in `stream`, on `device`.

    `stream` is as from `stream_batches`. Batches that are ready are always taken, and more are
    awaited so that a sample is used at most `reuse_count` times on average.
    """
    buffers: list[Tensor] = []
    received_count = used_count = 0
    while True:
        used_count += batch_size
        # The second bound keeps a fast producer from starving the training step.
        min_count, max_count = max(used_count / reuse_count, batch_size), used_count
        is_ready = used_count % (8 * batch_size) == 0
        while received_count < min_count or (is_ready and received_count < max_count):
            arrays, is_ready = next(stream)
            tensors = [torch.from_numpy(array).to(device) for array in arrays]
            if not buffers:
                capacity = _CAPACITY_BYTES[device.type] // sum(t[0].nbytes for t in tensors)
                buffers = [tensor.new_empty(capacity, *tensor.shape[1:]) for tensor in tensors]
            indices = torch.arange(len(tensors[0]), device=device) + received_count
            for buffer, tensor in zip(buffers, tensors, strict=True):
                buffer[indices % len(buffer)] = tensor
            received_count += len(indices)
        indices = torch.randint(min(received_count, len(buffers[0])), (batch_size,), device=device)
        yield buffers[0][indices], buffers[1][indices]
