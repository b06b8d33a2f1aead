"""The text classifier: a small MLP over `text_features` that decides which strips are text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np

from ocr_plugins.execution.inference import MODEL_DIRECTORY, ArrayModel
from ocr_plugins.imaging.arrays import Floats, Pixels
from ocr_plugins.imaging.strip_geometry import BODY_ROWS
from ocr_plugins.routing.script_classifier import StripPosteriors
from ocr_plugins.routing.text_features import compute_text_features

TEXT_SCORE_THRESHOLD = 0.5  # a strip above this score is kept
_HIGH_TEXT_SCORE = 0.99
# The document score rises from 0 to 1 over this much high-score text.
_DOCUMENT_TEXT_RANGE_COLUMNS = (150 * BODY_ROWS, 400 * BODY_ROWS)
_DOCUMENT_UNIFORMITY_RANGE = (0.55, 0.75)  # or over this range of the page's uniform fraction
_MAX_UNIFORM_DEVIATION = 10  # intensity levels
_SAMPLES_PER_SIDE = 64


@dataclass(frozen=True, eq=False)
class TextClassifier(ArrayModel):
    """One hidden layer, with the feature scaling folded in."""

    hidden: Floats  # (features, units)
    hidden_bias: Floats
    output: Floats  # (units,)
    output_bias: Floats

    def predict_probabilities(self, features: Floats) -> Floats:
        """Return the text probability for each row of `features`."""
        logits = np.tanh(features @ self.hidden + self.hidden_bias) @ self.output + self.output_bias
        return np.asarray((1 + np.tanh(logits / 2)) / 2)


@cache
def load_text_classifier(path: Path = MODEL_DIRECTORY / "sifter.npz") -> TextClassifier:
    """Load the classifier at `path`, by default the bundled one."""
    return TextClassifier.load(path)


def compute_text_scores(lines: Sequence[StripPosteriors], page: Pixels) -> Floats:
    """Return the text probability of each of `lines`, which are all strips of the uint8 `page`."""
    return (
        load_text_classifier().predict_probabilities(compute_text_features(lines, page))
        if lines
        else np.zeros(0)
    )


def compute_document_score(lines: Sequence[StripPosteriors], scores: Floats, page: Pixels) -> float:
    """Return from 0 for a scene to 1 for a document, given the text `scores` of `lines` on `page`."""
    text_columns = sum(
        line.strip.pixels.shape[1] for line in compress(lines, scores > _HIGH_TEXT_SCORE)
    )
    samples = np.atleast_3d(
        page[:: len(page) // _SAMPLES_PER_SIDE + 1, :: page.shape[1] // _SAMPLES_PER_SIDE + 1]
    )
    is_uniform = (
        np.abs(samples - np.median(samples, axis=(0, 1))).max(axis=2) < _MAX_UNIFORM_DEVIATION
    )
    return float(
        max(
            np.interp(text_columns, _DOCUMENT_TEXT_RANGE_COLUMNS, (0, 1)),
            np.interp(is_uniform.mean(), _DOCUMENT_UNIFORMITY_RANGE, (0, 1)),
        )
    )
