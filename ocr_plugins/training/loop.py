"""The training loop shared by all networks, with checkpoints and weight averaging."""

import copy
import logging
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ocr_plugins.files import AtomicFile
from ocr_plugins.training.soap import Soap
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.workers import Sample

LossGenerator = Callable[[Rng], Iterator[Tensor]]  # yields the loss of successive batches
log = logging.getLogger(__name__)

_WARMUP_STEP_FRACTION = 0.1
_MAX_WARMUP_STEPS = 100
_DECAY_STEP_FRACTION = 0.6  # the learning rate decays linearly to zero over these final steps
_AVERAGING_STEP_FRACTION = 0.03  # time constant of the exponential moving average of the weights
_MAX_GRADIENT_NORM = 2.0  # clipping limits the effect of an outlier batch
# A diverged LSTM does not recover, so training restarts from the averaged weights.
_DIVERGENCE_GRADIENT_NORM = 1e5
_DIVERGENCE_LEARNING_RATE_FACTOR = 0.7
_MIN_LOG_COUNT = 10  # per run
_MAX_CHECKPOINT_INTERVAL_STEPS = 200
_WEIGHT_DECAY = 0.03
_OPTIMIZER_KEY_PREFIX = "optimiser/"  # stored in checkpoints


@dataclass(frozen=True)
class TrainingSchedule:
    """The length, seed and checkpoint file of a training run."""

    name: str  # appears in the log, and is part of the seed
    step_count: int
    seed: int = 0
    checkpoint_path: Path | None = None
    initial_weight_fraction: float = 0  # interpolates the result towards the initial weights
    time_limit_seconds: float | None = None  # reduces `step_count` to what fits in this time


def fit_network(
    network: nn.Module,
    optimizer: torch.optim.Optimizer,
    generate_losses: LossGenerator,
    schedule: TrainingSchedule,
) -> None:
    """Train `network` in place; it ends in evaluation mode, with its moving-average weights.

    `optimizer` takes one step per loss from `generate_losses`. An interrupted run resumes from
    `schedule.checkpoint_path`, with a new random sequence.
    """
    initial, average = copy.deepcopy(network), copy.deepcopy(network)
    step_count, completed_steps = schedule.step_count, 0
    if schedule.checkpoint_path and schedule.checkpoint_path.exists():
        completed_steps = _load_checkpoint(schedule.checkpoint_path, network, average, optimizer)
    learning_rates = [group["lr"] for group in optimizer.param_groups]
    rng = Rng(f"{schedule.seed} {schedule.name} {completed_steps}")
    torch.manual_seed(rng.getrandbits(32))
    network.train()
    recent_losses = []
    log_interval = min(math.ceil(step_count / _MIN_LOG_COUNT), _MAX_CHECKPOINT_INTERVAL_STEPS)
    steps = range(completed_steps + 1, step_count + 1)
    start_time = time.monotonic()
    for step, loss in zip(steps, generate_losses(rng), strict=False):
        if schedule.time_limit_seconds:
            time_fraction = (time.monotonic() - start_time) / schedule.time_limit_seconds
            feasible_count = completed_steps + int((step - completed_steps) / time_fraction)
            step_count = min(schedule.step_count, max(feasible_count, step + (time_fraction < 1)))
        for group, learning_rate in zip(optimizer.param_groups, learning_rates, strict=True):
            group["lr"] = learning_rate * _compute_learning_rate_factor(step, step_count)
        optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        norm = nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT_NORM, foreach=True)
        if norm < _DIVERGENCE_GRADIENT_NORM:
            optimizer.step()
        else:
            log.warning(
                "%s: gradient norm %g at step %d; restoring averaged weights, reducing learning rate",
                schedule.name,
                norm,
                step,
            )
            network.load_state_dict(average.state_dict())
            learning_rates = [rate * _DIVERGENCE_LEARNING_RATE_FACTOR for rate in learning_rates]
        _interpolate_weights(
            average, network, 1 / max(min(_AVERAGING_STEP_FRACTION * step_count, step), 1)
        )
        recent_losses.append(loss.item())
        if step % log_interval == 0 or step == step_count:
            mean_loss = np.mean(recent_losses)
            log.info("%s: step %d of %d, loss %.4f", schedule.name, step, step_count, mean_loss)
            recent_losses.clear()
            if schedule.checkpoint_path:
                _save_checkpoint(schedule.checkpoint_path, step, network, average, optimizer)
        if step == step_count:
            break
    _interpolate_weights(average, initial, schedule.initial_weight_fraction)
    network.load_state_dict(average.state_dict())
    network.eval()


def fit_image_network(
    network: nn.Module,
    create_batches: Callable[[Rng], Iterator[Sample | tuple[Tensor, Tensor]]],
    compute_loss: Callable[[Tensor, Tensor], Tensor],
    learning_rate: float,
    schedule: TrainingSchedule,
) -> None:
    """Train a convolutional network with SOAP.

    Args:
        network: Trained in place by `fit_network`, on the device that holds it.
        create_batches: Yields uint8 images (batch, height, width, channels) with their targets.
        compute_loss: Maps the network's outputs and the targets to a scalar.
        learning_rate: The peak learning rate.
        schedule: The length, seed and checkpoint file of the run.
    """

    def generate_losses(rng: Rng) -> Iterator[Tensor]:
        for pixels, targets in create_batches(rng):
            with create_autocast_context(device.type):
                outputs = network(normalize_pixels(torch.as_tensor(pixels, device=device)))
            yield compute_loss(outputs.float(), torch.as_tensor(targets, device=device))

    device = next(network.parameters()).device
    network.to(memory_format=torch.channels_last)
    optimizer = Soap(network.parameters(), learning_rate, _WEIGHT_DECAY, relative=False)
    fit_network(network, optimizer, generate_losses, schedule)


def create_autocast_context(device_type: str = "cpu") -> torch.autocast:
    """Return a bfloat16 autocast context; on a CPU it is enabled only with native support."""
    is_supported = device_type != "cpu" or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device_type, torch.bfloat16, enabled=is_supported)


def generate_batches(create_sample: Callable[[], Sample], batch_size: int) -> Iterator[Sample]:
    """Yield batches of `batch_size` new samples from `create_sample`, indefinitely."""
    while True:
        inputs, targets = zip(*(create_sample() for _ in range(batch_size)), strict=True)
        yield np.stack(inputs), np.stack(targets)


def normalize_pixels(pixels: Tensor) -> Tensor:
    """Convert `pixels` from uint8 NHWC to float32 NCHW in [0, 1]."""
    return pixels.permute(0, 3, 1, 2).float() / 255


def save_weights(network: nn.Module, path: Path) -> None:
    """Write the state dict of `network` to the `.npz` file `path`."""
    _save_tensors(path, network.state_dict())


def load_weights(network: nn.Module, path: Path, prefix: str = "") -> None:
    """Load `network` from the `.npz` file `path`, in which its keys start with `prefix`."""
    with np.load(path) as arrays:
        network.load_state_dict(
            {name: torch.from_numpy(arrays[prefix + name]) for name in network.state_dict()}
        )


def _compute_learning_rate_factor(step: int, step_count: int) -> float:
    """Return the trapezoidal schedule's factor in (0, 1] at the 1-based `step`."""
    warmup = step / min(_WARMUP_STEP_FRACTION * step_count, _MAX_WARMUP_STEPS)
    return min(warmup, 1, (step_count + 1 - step) / (_DECAY_STEP_FRACTION * step_count))


def _interpolate_weights(network: nn.Module, target: nn.Module, fraction: float) -> None:
    """Move the floating-point state of `network` towards `target` by `fraction`, in place."""
    for weights, target_weights in zip(
        network.state_dict().values(), target.state_dict().values(), strict=True
    ):
        if weights.is_floating_point():
            weights.lerp_(target_weights, fraction)


def _save_checkpoint(
    path: Path, step: int, network: nn.Module, average: nn.Module, optimizer: torch.optim.Optimizer
) -> None:
    state = {
        f"{_OPTIMIZER_KEY_PREFIX}{parameter_index}/{name}": value
        for parameter_index, values in optimizer.state_dict()["state"].items()
        for name, value in values.items()
    }
    weights = network.state_dict(prefix="network/") | average.state_dict(prefix="average/")
    _save_tensors(path, {"step": torch.tensor(step), **weights, **state})


def _load_checkpoint(
    path: Path, network: nn.Module, average: nn.Module, optimizer: torch.optim.Optimizer
) -> int:
    """Restore `network`, `average` and `optimizer`; return the number of completed steps."""
    load_weights(network, path, "network/")
    load_weights(average, path, "average/")
    state = optimizer.state_dict()
    with np.load(path) as arrays:
        for key in (key for key in arrays if key.startswith(_OPTIMIZER_KEY_PREFIX)):
            _, parameter_index, name = key.split("/")
            state["state"].setdefault(int(parameter_index), {})[name] = torch.from_numpy(
                arrays[key]
            )
        optimizer.load_state_dict(state)
        return int(arrays["step"])


def _save_tensors(path: Path, tensors: dict[str, Tensor]) -> None:
    with AtomicFile(path) as temporary:
        arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
        np.savez(temporary.file, allow_pickle=False, **arrays)
        temporary.commit()
