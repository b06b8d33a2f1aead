"""The fitted parts of Saric's method: an RBF SVM over shape features, and a pair distance."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ocr_plugins.execution.inference import MODEL_DIRECTORY, ArrayModel
from ocr_plugins.imaging.arrays import Floats

_BATCH_SIZE = 512  # regions whose kernel values fit in the CPU cache
_MAX_KERNEL_EXPONENT = 30  # avoids denormal numbers, which are slow


@dataclass(frozen=True, eq=False)
class CharacterClassifier(ArrayModel):
    """The arrays of `characters.npz`."""

    mean: Floats
    spread: Floats
    gamma: Floats
    vectors: Floats
    weights: Floats  # includes Platt scaling, as does `bias`
    bias: Floats
    pair_weights: Floats
    pair_threshold: Floats

    def predict_probabilities(self, features: Floats) -> Floats:
        """Return the character probability for each row of `features`, from `compute_features`."""
        points = (compress_features(features) - self.mean) / self.spread
        squared_norms = (self.vectors**2).sum(axis=1)
        logits = np.empty(len(points), np.float32)
        for start in range(0, len(points), _BATCH_SIZE):
            batch = points[start : start + _BATCH_SIZE]
            distances = (batch**2).sum(axis=1)[:, None] + squared_norms - 2 * batch @ self.vectors.T
            logits[start : start + _BATCH_SIZE] = (
                np.exp(-np.minimum(self.gamma * distances, _MAX_KERNEL_EXPONENT)) @ self.weights
            )
        return np.asarray(0.5 + 0.5 * np.tanh((logits + self.bias) / 2))


def compress_features(features: Floats) -> Floats:
    """Return the signed square root of `features`, which shortens their distribution's tails."""
    return np.asarray(np.sign(features) * np.sqrt(np.abs(features)))


@cache
def load_character_classifier(
    path: Path = MODEL_DIRECTORY / "characters.npz",
) -> CharacterClassifier:
    """Load the classifier at `path`, by default the bundled one."""
    return CharacterClassifier.load(path)
