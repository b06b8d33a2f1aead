"""The SOAP optimizer: Adam in the eigenbasis of the gradient covariance (Vyas et al., 2024)."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

_FIRST_MOMENT_DECAY = 0.9
_SECOND_MOMENT_DECAY = 0.99
_EIGENBASIS_UPDATE_INTERVAL_STEPS = 80  # eigenvectors are expensive to compute and change slowly
_DEFAULT_WEIGHT_DECAY = 0.005  # without it, LSTM weights grow until the gradients explode
_EPSILON = 1e-12


class Soap(torch.optim.Optimizer):
    """SOAP with decoupled weight decay.

    Args:
        parameters: A 3-D parameter is treated as a batch of matrices; any other is flattened to
            one matrix with a row per output.
        learning_rate: The step size.
        weight_decay: The decay per step, as a multiple of `learning_rate`.
        relative: Whether to scale each parameter's step by its initial standard deviation, which
            varies tenfold between the layers of a pack and between packs.
        eigenbasis_interval: The number of steps between updates of the eigenvectors.
    """

    def __init__(
        self,
        parameters: Iterable[nn.Parameter],
        learning_rate: float,
        weight_decay: float = _DEFAULT_WEIGHT_DECAY,
        relative: bool = True,
        eigenbasis_interval: int = _EIGENBASIS_UPDATE_INTERVAL_STEPS,
    ) -> None:
        self._eigenbasis_interval = eigenbasis_interval
        groups = [
            {"params": [parameter], "step_scale": parameter.std().item() if relative else 1}
            for parameter in parameters
        ]
        super().__init__(groups, {"lr": learning_rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        """Update every parameter from its gradient."""
        for group in self.param_groups:
            (weights,) = group["params"]
            gradient = (
                weights.grad if weights.ndim == 3 else weights.grad.reshape(1, len(weights), -1)
            )
            state = self.state[weights] = self.state[weights] or _create_state(gradient)
            update = _compute_update(gradient, state, self._eigenbasis_interval)
            weights.mul_(1 - group["weight_decay"] * group["lr"])
            weights.sub_(update.reshape(weights.shape), alpha=group["lr"] * group["step_scale"])


def _create_state(gradient: Tensor) -> dict[str, Tensor]:
    """Return the initial state for a `gradient` of shape (matrices, rows, columns).

    The keys are stored in checkpoints. `mean` and `squares` are Adam's moments, `rows` and
    `columns` the two eigenbases, and `rows moments` and `columns moments` their covariances.
    """
    state = {"step": torch.zeros(())}
    state |= {name: torch.zeros_like(gradient) for name in ("mean", "squares")}
    for axis, size in (("rows", gradient.shape[1]), ("columns", gradient.shape[2])):
        state[f"{axis} moments"] = gradient.new_zeros(len(gradient), size, size)
        state[axis] = torch.eye(size, device=gradient.device).repeat(len(gradient), 1, 1)
    return state


def _compute_update(gradient: Tensor, state: dict[str, Tensor], eigenbasis_interval: int) -> Tensor:
    """Advance `state` by one step and return the preconditioned `gradient`."""
    step = int(state["step"].add_(1))
    row_basis, column_basis = state["rows"], state["columns"]
    projected = row_basis.mT @ gradient @ column_basis
    state["mean"].lerp_(projected, 1 - _FIRST_MOMENT_DECAY)
    state["squares"].lerp_(projected.square(), 1 - _SECOND_MOMENT_DECAY)
    first_moment = state["mean"] / (1 - _FIRST_MOMENT_DECAY**step)
    second_moment = state["squares"] / (1 - _SECOND_MOMENT_DECAY**step)
    update = row_basis @ (first_moment / (second_moment.sqrt() + _EPSILON)) @ column_basis.mT
    state["rows moments"].baddbmm_(gradient, gradient.mT, beta=_SECOND_MOMENT_DECAY)
    state["columns moments"].baddbmm_(gradient.mT, gradient, beta=_SECOND_MOMENT_DECAY)
    if step % eigenbasis_interval == 0 or step.bit_count() == 1:
        _update_eigenbases(state)
    return update


def _update_eigenbases(state: dict[str, Tensor]) -> None:
    """Recompute both eigenbases in `state`, and rotate Adam's moments into them."""
    rotations = []
    for axis in ("rows", "columns"):
        eigenvectors = torch.linalg.eigh(state[f"{axis} moments"].double()).eigenvectors.float()
        rotations.append(state[axis].mT @ eigenvectors)
        state[axis] = eigenvectors
    left, right = rotations
    state["mean"] = left.mT @ state["mean"] @ right
    state["squares"] = left.mT.square() @ state["squares"] @ right.square()
