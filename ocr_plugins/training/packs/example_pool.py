"""A ring buffer of preprocessed lines on the training device, with batched augmentation."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ocr_plugins.imaging.arrays import Ints, Pixels
from ocr_plugins.training.synthesis.rng import Rng

MAX_CODE_COUNT = 112  # of one line
_MIN_MEAN_WIDTH = 100  # columns; sizes the index of the pool
_WIDTH_RATIO = 1.12  # between batch widths; with few shapes, torch reuses its kernel plans


class ExampleChunk(NamedTuple):
    """Lines as the network takes them, concatenated."""

    columns: Tensor  # uint8 (total width, height); foreground 0, background 255
    widths: Ints
    codes: Ints  # (lines, `MAX_CODE_COUNT`), padded
    code_counts: Ints

    @classmethod
    def create(cls, examples: Sequence[tuple[Pixels, Sequence[int]]]) -> ExampleChunk:
        """Concatenate `examples`, each a uint8 image (height, width) with its target codes."""
        codes = np.zeros((len(examples), MAX_CODE_COUNT), np.int32)
        for row, (_, target) in zip(codes, examples, strict=True):
            row[: len(target)] = target
        return cls(
            torch.from_numpy(np.ascontiguousarray(np.hstack([image for image, _ in examples]).T)),
            np.array([image.shape[1] for image, _ in examples]),
            codes,
            np.array([len(target) for _, target in examples]),
        )


class ExamplePool:
    """Keeps the latest `capacity` columns of lines of one `height` on `device`."""

    def __init__(self, capacity: int, height: int, device: torch.device) -> None:
        self._columns = torch.empty((capacity, height), dtype=torch.uint8, device=device)
        line_capacity = capacity // _MIN_MEAN_WIDTH
        self._offsets, self._widths, self._code_counts = np.zeros((3, line_capacity), np.int64)
        self._codes = np.zeros((line_capacity, MAX_CODE_COUNT), np.int16)
        self._next_column = self.line_count = self.column_count = 0  # the counts are totals
        self._order = self._sorted_widths = self._cumulative_widths = np.zeros(0, np.int64)

    def add_chunks(self, chunks: Sequence[ExampleChunk]) -> None:
        """Add `chunks`, overwriting the oldest lines if the pool is full."""
        for chunk in chunks:
            fits = self._next_column + len(chunk.columns) <= len(self._columns)
            start = self._next_column if fits else 0
            stop = self._next_column = start + len(chunk.columns)
            self._columns[start:stop] = chunk.columns
            if self.column_count > start:
                self._widths[(self._offsets < stop) & (self._offsets + self._widths > start)] = 0
            rows = (self.line_count + np.arange(len(chunk.widths))) % len(self._widths)
            self._offsets[rows] = start + np.cumsum(chunk.widths) - chunk.widths
            self._widths[rows], self._code_counts[rows] = chunk.widths, chunk.code_counts
            self._codes[rows] = chunk.codes
            self.line_count += len(rows)
            self.column_count += len(chunk.columns)
        widths = self._widths[: self.line_count]
        self._order = np.argsort(widths.astype(np.int16), kind="stable")
        self._sorted_widths = widths[self._order]
        self._cumulative_widths = np.cumsum(self._sorted_widths)

    def sample_batch(
        self, column_count: int, max_stretch: float, distortion: float, rng: Rng
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Sample about `column_count` columns of lines, resized to one width and augmented.

        Each line is stretched or compressed by at most about `max_stretch`, and displaced by up to
        about `distortion` pixels. Returns the images, codes and lengths for `compute_ctc_loss`.
        """
        position = rng.randrange(int(self._cumulative_widths[-1]))
        width = self._sorted_widths[np.searchsorted(self._cumulative_widths, position, "right")]
        width = round(_WIDTH_RATIO ** round(np.log(width) / np.log(_WIDTH_RATIO)))
        limits = [int(width / max_stretch), int(width * max_stretch) + 1]
        first, last = np.searchsorted(self._sorted_widths, limits)
        generator = np.random.default_rng(rng.getrandbits(32))
        rows = self._order[generator.integers(first, last, max(column_count // width, 1))]
        device, code_counts = self._columns.device, self._code_counts[rows]
        offsets, widths = torch.from_numpy(np.stack([self._offsets[rows], self._widths[rows]])).to(
            device
        )
        codes = torch.from_numpy(self._codes[rows, : max(code_counts.max(), 1)]).to(device)
        indices = torch.minimum(torch.arange(limits[1], device=device), widths[:, None] - 1)
        images = 1 - self._columns[offsets[:, None] + indices].mT[:, None] / 255
        images = _vary_strokes(_warp_images(images, widths, width, distortion))
        return 1 - 2 * images[:, 0], codes, torch.from_numpy(code_counts)


def _warp_images(images: Tensor, widths: Tensor, width: int, distortion: float) -> Tensor:
    """Resize the first `widths` columns of `images` (batch, 1, rows, columns) to `width`.

    Adds a random shear, vertical scale, vertical shift and elastic distortion.
    """
    batch_size, _, height, padded_width = images.shape
    x = (torch.arange(width, device=images.device) + 0.5) * (widths / width)[:, None, None]
    y = torch.arange(height, device=images.device)[:, None] + (0.5 - height / 2)
    shear, scale, shift = torch.randn(3, batch_size, 1, 1, device=images.device) * distortion
    amplitudes = torch.rand(2, batch_size, 1, 1, 1, device=images.device) * distortion
    field = _generate_noise(images, 2, width, 14) * amplitudes[0]
    field += _generate_noise(images, 2, width, 6) * amplitudes[1] * 0.5
    x = x + 0.04 * shear * y + field[:, 0]
    y = y * (1 + 0.03 * scale) + 0.7 * shift + field[:, 1]
    grid = torch.stack([x * (2 / padded_width) - 1, y * (2 / height)], 3)
    # Bilinear interpolation would blur every line, which Tesseract's input is not.
    return functional.grid_sample(images, grid, "bicubic", "border", align_corners=False)


def _vary_strokes(images: Tensor) -> Tensor:
    """Vary the stroke width and edge noise of half of `images` (batch, 1, rows, columns)."""
    batch_size, _, _, width = images.shape
    blur, offset, gain, coarse, fine, enabled = torch.rand(
        6, batch_size, 1, 1, 1, device=images.device
    )
    blurred = functional.avg_pool2d(images, 3, 1, 1)
    noise = (
        _generate_noise(images, 1, width, 12) * coarse + _generate_noise(images, 1, width, 2) * fine
    )
    edges = (0.3 * (offset - 0.5) + 0.11 * noise) * (4 * blurred).clamp(0, 1)
    varied = (torch.lerp(images, blurred, blur) + edges - 0.45) * (1.1 + gain) + 0.5
    return torch.where(enabled < 0.5, varied, images).clamp(0, 1)


def _generate_noise(images: Tensor, channel_count: int, width: int, cell_size: int) -> Tensor:
    """Generate Gaussian noise (batch, `channel_count`, rows, `width`), smooth over `cell_size`."""
    batch_size, _, height, _ = images.shape
    shape = (1, batch_size * channel_count, height // cell_size + 1, width // cell_size + 2)
    # Interpolation is a product with two small matrices, which is faster than `interpolate`.
    rows, columns = (
        _create_interpolation_matrix(source, target, images.device)
        for source, target in zip(shape[2:], (height, width), strict=True)
    )
    noise = rows @ torch.randn(shape[1:], device=images.device) @ columns.T
    return noise.view(batch_size, channel_count, height, width)


@cache
def _create_interpolation_matrix(source: int, target: int, device: torch.device) -> Tensor:
    """Create the (`target`, `source`) matrix of linear interpolation."""
    distances = torch.linspace(0, source - 1, target)[:, None] - torch.arange(source)
    return (1 - distances.abs()).clamp(min=0).to(device)
