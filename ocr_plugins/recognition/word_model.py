"""The rescoring model: a small multilayer perceptron over `word_features`."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ocr_plugins.execution.inference import MODEL_DIRECTORY, ArrayModel
from ocr_plugins.imaging.arrays import Floats

# The output columns, each from 0 to 1.
CORRECT = 0  # the probability that the word is exactly right
SIMILARITY = 1  # its expected character accuracy
IS_TEXT = 2  # the probability that its foreground is text
GAINS = slice(3, None)  # for each `Variant`, the expected increase of `compute_quality` from it


@dataclass(frozen=True, eq=False)
class WordModel(ArrayModel):
    """Two hidden ReLU layers, with the feature scaling folded in."""

    first: Floats  # (features, units)
    first_bias: Floats
    second: Floats  # (units, units)
    second_bias: Floats
    output: Floats  # (units, outputs)
    output_bias: Floats

    def predict_outputs(self, features: Floats) -> Floats:
        """Return (words, outputs) for `features` of shape (words, features)."""
        hidden = np.maximum(features @ self.first + self.first_bias, 0)
        hidden = np.maximum(hidden @ self.second + self.second_bias, 0)
        return np.asarray((1 + np.tanh((hidden @ self.output + self.output_bias) / 2)) / 2)


@cache
def load_word_model(path: Path = MODEL_DIRECTORY / "rescoring.npz") -> WordModel:
    """Load the model at `path`, by default the bundled one."""
    return WordModel.load(path)


def compute_quality(outputs: Floats) -> Floats:
    """Return the objective of rescoring for each row of `outputs`, from 0 to 1.

    Character accuracy ranks the words of which none is likely to be exactly right.
    """
    return np.asarray((outputs[:, CORRECT] + outputs[:, SIMILARITY]) / 2)
