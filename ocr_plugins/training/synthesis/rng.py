"""The seeded random number generator used by all synthesis code."""

import math
import random
from collections.abc import Mapping

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Floats

# Noise is cropped from one precomputed field, which is much faster than sampling it per call.
_MAX_NOISE_CROP_PIXELS = 1024
_NOISE_FIELD = np.random.default_rng(0).standard_normal(
    (2 * _MAX_NOISE_CROP_PIXELS,) * 2, np.float32
)
_GRAY_PROBABILITY = 0.4
# Beta distribution parameter; below 1 it favors saturated colors, as real paints do.
_CHANNEL_BETA_SHAPE = 0.7


class Rng(random.Random):
    """`random.Random` with the additional distributions that rendering needs."""

    def bernoulli(self, probability: float) -> bool:
        """Return True with the given `probability`."""
        return self.random() < probability

    def choose_weighted[Choice](self, weights: Mapping[Choice, float]) -> Choice:
        """Return a key of `weights`, with probability proportional to its value."""
        return self.choices([*weights], [*weights.values()])[0]

    def log_uniform(self, low: float, high: float) -> float:
        """Return a value in [`low`, `high`] whose logarithm is uniformly distributed."""
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def sample_color(self) -> Floats:
        """Return an RGB color as float32 (3,) in [0, 255]. Grays are oversampled."""
        if self.bernoulli(_GRAY_PROBABILITY):
            return np.full(3, self.choice([0, 255, self.uniform(0, 255)]), np.float32)
        return np.array(
            [self.betavariate(_CHANNEL_BETA_SHAPE, _CHANNEL_BETA_SHAPE) * 255 for _ in range(3)],
            np.float32,
        )

    def sample_noise(self, shape: tuple[int, ...], cell_size: float = 1) -> Floats:
        """Return float32 Gaussian noise of `shape[:2]`, correlated over `cell_size` pixels."""
        rows, columns = (
            min(math.ceil(side / cell_size) + 1, _MAX_NOISE_CROP_PIXELS) for side in shape[:2]
        )
        top, left = self.randrange(_MAX_NOISE_CROP_PIXELS), self.randrange(_MAX_NOISE_CROP_PIXELS)
        cells = _NOISE_FIELD[top : top + rows, left : left + columns]
        return cv2.resize(cells, (shape[1], shape[0]))
