"""A pack's network as a torch module, and Tesseract's preprocessing of its input."""

import copy
import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ocr_plugins.imaging.arrays import Floats, Pixels
from ocr_plugins.training.packs.layers import Layer

# The layer sequences of Tesseract's published packs, of tesstrain and of the bundled packs.
_SUPPORTED_ARCHITECTURE = re.compile(
    "Series Input ((Series Convolve )?Tanh (Maxpool )?|Reconfig Series Convolve (Tanh|Relu) )+"
    "(XYTranspose SummLSTM )?((RTLReversed )?LSTM )+Softmax"
)
# Tesseract's int8 activations saturate at 1.
_ACTIVATIONS = {"Tanh": torch.tanh, "Relu": lambda sums: functional.hardtanh(sums, 0, 1)}
_TORCH_GATE_ORDER = (1, 2, 0, 3)  # Tesseract's order is cell, input, forget, output
_NEW_OUTPUT_PENALTY_LOGITS = 3.0  # against the output whose weights initialize a new one
# Leptonica's `pixScale` uses area averaging below the first scale, and sharpens below the second.
_MAX_AVERAGING_SCALE, _MAX_SHARPENING_SCALE = 0.7, 1.4
_SHARPENING_AFTER_AVERAGING, _SHARPENING = (3, 0.2), (5, 0.4)  # window size, amount


class Convolution(NamedTuple):
    """The geometry of one backbone layer. Each pair is (x, y)."""

    stride: tuple[int, ...] = (1, 1)  # space-to-depth block size, applied first
    radius: tuple[int, ...] = (0, 0)  # of the kernel
    activation: str = "Relu"
    pool_size: tuple[int, ...] = (1, 1)

    def __call__(self, images: Tensor, weights: Tensor) -> Tensor:
        """Apply `weights` (outputs, inputs + 1) to `images` (batch, rows, columns, channels)."""
        images = _space_to_depth(images, *self.stride)
        (batch_size, row_count, column_count, depth), (x, y) = images.shape, self.radius
        if x or y:  # Tesseract pads with uniform noise
            padded = images.new_empty(batch_size, row_count + 2 * y, column_count + 2 * x, depth)
            for border in (
                padded[:, :y],
                padded[:, y + row_count :],
                padded[:, :, :x],
                padded[:, :, x + column_count :],
            ):
                border.uniform_(-1, 1)
            padded[:, y : y + row_count, x : x + column_count] = images
            images = padded
        kernels = weights[:, :-1].reshape(-1, 2 * x + 1, 2 * y + 1, depth).permute(0, 3, 2, 1)
        sums = functional.conv2d(images.permute(0, 3, 1, 2), kernels, weights[:, -1])
        if self.pool_size != (1, 1):  # pooling commutes with the monotonic activation
            sums = functional.max_pool2d(sums, self.pool_size[::-1])
        return _ACTIVATIONS[self.activation](sums.permute(0, 2, 3, 1))


class LineNetwork(nn.Module):
    """Convolutions, an optional vertical LSTM, horizontal LSTMs and a linear output layer.

    Each parameter is one of Tesseract's matrices, or the four stacked gate matrices of an LSTM.
    """

    def __init__(self, root: Layer, blank_code: int) -> None:
        super().__init__()
        layers = list(root.walk())
        architecture = " ".join(layer.kind for layer in layers)
        if not _SUPPORTED_ARCHITECTURE.fullmatch(architecture):
            raise NotImplementedError(f"its network has the unsupported layers {architecture}")
        _, height, _, depth, _ = layers[1].sizes
        self.height: int = height
        if depth != 1 or not height:
            raise NotImplementedError("its network does not take gray lines of a fixed height")
        self.root, self.blank_code = root, blank_code
        self.convolutions = list(_parse_convolutions(layers))
        self.stride = math.prod(layer.stride[0] * layer.pool_size[0] for layer in self.convolutions)
        reversed_layers = [layer.layers[0] for layer in layers if layer.kind == "RTLReversed"]
        self._is_reversed = [
            any(layer is other for other in reversed_layers)
            for layer in layers
            if layer.kind == "LSTM"
        ]
        self.weights = nn.ParameterList(
            torch.tensor(np.stack(layer.matrices), dtype=torch.float32)
            for layer in layers
            if layer.matrices
        )
        self._backbone_length = len(self.weights) - len(self._is_reversed) - 1

    def forward(self, lines: Tensor, dropout: float = 0) -> Tensor:
        """Map `lines` (batch, height, columns) to logits (columns // stride, batch, outputs).

        `dropout` is the dropout probability after each horizontal LSTM.
        """
        *lstm_weights, (output_weights,) = list(self.weights)[self._backbone_length :]
        steps = self._extract_features(lines)
        for gates, is_reversed in zip(lstm_weights, self._is_reversed, strict=True):
            steps = (
                _run_lstm(steps.flip(0), gates).flip(0) if is_reversed else _run_lstm(steps, gates)
            )
            steps = functional.dropout(steps, dropout)
        return functional.linear(steps, output_weights[:, :-1], output_weights[:, -1])

    def _extract_features(self, lines: Tensor) -> Tensor:
        """Run the backbone on `lines`, giving (columns // stride, batch, features)."""
        images = lines[..., None]
        for convolution, (weights,) in zip(self.convolutions, self.weights, strict=False):
            images = convolution(images, weights)
        columns = images.permute(1, 2, 0, 3)
        if self._backbone_length == len(self.convolutions):
            return columns[0]
        summaries = _run_lstm(columns.flatten(1, 2), self.weights[self._backbone_length - 1])[-1]
        return summaries.view(*columns.shape[1:3], -1)

    @property
    def multiplications_per_column(self) -> float:
        """The cost of the forward pass for each input column, without the output layer."""
        positions, position_counts = float(self.height), []
        for layer in self.convolutions:
            position_counts.append(positions := positions / math.prod(layer.stride))
            positions /= math.prod(layer.pool_size)
        position_counts += [positions] * (self._backbone_length - len(position_counts))
        position_counts += [1 / self.stride] * len(self._is_reversed)
        pairs = zip(position_counts, self.weights, strict=False)
        return sum(count * int(weights.numel()) for count, weights in pairs)

    def add_outputs(self, source_codes: Sequence[int | None]) -> None:
        """Add outputs, each initialized from one of `source_codes`, or the mean for None."""
        existing = self.weights[-1].detach()[0]
        rows = [existing.mean(0) if code is None else existing[code] for code in source_codes]
        outputs = torch.stack([*existing, *rows])
        outputs[len(existing) :, -1] -= _NEW_OUTPUT_PENALTY_LOGITS
        self.weights[-1] = nn.Parameter(outputs[None])

    def export_layers(self) -> Layer:
        """Return a copy of the layer tree with the current weights."""
        root = copy.deepcopy(self.root)
        weighted = [layer for layer in root.walk() if layer.matrices]
        for layer, weights in zip(weighted, self.weights, strict=True):
            stored, current = np.stack(layer.matrices), weights.detach().cpu().numpy()
            # Adding the float32 rounding error back keeps an untrained pack byte-identical.
            error = stored - stored.astype(np.float32) if stored.shape == current.shape else 0
            layer.matrices = list(current + error)
        root.output_count = weighted[-1].output_count = len(weighted[-1].matrices[0])
        return root


def preprocess_line(line: Pixels, height: int, width: int) -> Floats:
    """Resize `line` (uint8, dark on light) and normalize its contrast as Tesseract does.

    Returns float32 (`height`, `width`), with the foreground at -1 and the background at 1.
    """
    scale = height / len(line)
    if scale < _MAX_AVERAGING_SCALE:
        scaled = cv2.resize(line, (width, height), interpolation=cv2.INTER_AREA)
    else:
        # Leptonica aligns the centers of the first pixels; `cv2.resize` aligns their edges.
        matrix = np.array([[width / line.shape[1], 0, 0], [0, scale, 0]])
        scaled = cv2.warpAffine(line, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    if scale < _MAX_SHARPENING_SCALE and scale != 1:
        size, amount = _SHARPENING_AFTER_AVERAGING if scale < _MAX_AVERAGING_SCALE else _SHARPENING
        scaled = cv2.addWeighted(scaled, 1 + amount, cv2.blur(scaled, (size, size)), -amount, 0)
    middle_row = scaled[height // 2].astype(np.int16)
    black = _estimate_black_level(middle_row)
    white = 255 - _estimate_black_level(255 - middle_row)
    gain = np.float32(2 / max(white - black, 2))
    return np.asarray(np.clip((scaled - np.float32(black)) * gain - 1, -1, 1))


def _estimate_black_level(row: Pixels) -> float:
    """Return the first quartile of the local minima of `row`."""
    left, center, right = row[:-2], row[1:-1], row[2:]
    is_minimum = (center <= left) & (center <= right) & ((center < left) | (center < right))
    minima = np.sort(center[is_minimum])
    return float(minima[len(minima) // 4]) if len(minima) else 0.0


def _parse_convolutions(layers: Sequence[Layer]) -> Iterator[Convolution]:
    sizes: dict[str, tuple[int, ...]] = {}
    for layer, following in pairwise(layers):
        sizes[layer.kind] = layer.sizes
        if layer.kind in _ACTIVATIONS:
            pool_size = following.sizes if following.kind == "Maxpool" else (1, 1)
            yield Convolution(
                sizes.pop("Reconfig", (1, 1)), sizes.pop("Convolve", (0, 0)), layer.kind, pool_size
            )


def _space_to_depth(images: Tensor, x: int, y: int) -> Tensor:
    """Tesseract's `Reconfig`: stack each `x` by `y` block into channels, in column-major order."""
    batch_size, row_count, column_count, depth = images.shape
    cropped = images[:, : row_count // y * y, : column_count // x * x]
    blocks = cropped.reshape(batch_size, row_count // y, y, column_count // x, x, depth)
    return blocks.permute(0, 1, 3, 4, 2, 5).flatten(3)


def _run_lstm(steps: Tensor, gates: Tensor) -> Tensor:
    """Run an LSTM over `steps` (time, batch, features).

    `gates` is (4, units, features + units + 1): input weights, recurrent weights and the bias.
    """
    matrices, input_count = gates.unbind(), steps.shape[2]
    stacked = torch.cat([matrices[gate] for gate in _TORCH_GATE_ORDER])
    bias = stacked[:, -1]
    weights = [stacked[:, :input_count], stacked[:, input_count:-1], bias, torch.zeros_like(bias)]
    if steps.is_cuda:  # cuDNN's LSTM would run in float16, in which small gradients underflow
        steps = steps.float()
    initial_state = steps.new_zeros(1, steps.shape[1], gates.shape[1])
    with torch.autocast("cuda", enabled=False):
        outputs, _, _ = torch.lstm(
            steps,
            (initial_state, initial_state),
            [weight.contiguous() for weight in weights],
            has_biases=True,
            num_layers=1,
            dropout=0.0,
            train=torch.is_grad_enabled(),
            bidirectional=False,
            batch_first=False,
        )
    return outputs
