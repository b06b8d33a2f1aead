"""The script classifier: label probabilities along a strip."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from ocr_plugins.errors import OptionError
from ocr_plugins.execution.inference import MODEL_DIRECTORY, Network, load_network
from ocr_plugins.execution.threads import parallel_map
from ocr_plugins.imaging.arrays import Floats, Mask, Pixels
from ocr_plugins.imaging.line_metrics import LINE_EXTENT_BODY_HEIGHTS, measure_body
from ocr_plugins.imaging.strip_geometry import BODY_ROWS
from ocr_plugins.scripts import NOT_TEXT
from ocr_plugins.stages import Strip

INPUT_ROWS = 32
STEP_COLUMNS = 8  # input columns for each output step
# A measured body height outside this range is not that of a text line.
_MIN_BODY_ROWS = 0.6 * BODY_ROWS
_MAX_BODY_ROWS = 1.4 * BODY_ROWS
_MIN_STEP_COVERAGE = 0.2
_EPSILON = 1e-6


@dataclass(frozen=True, eq=False)
class StripPosteriors:
    """The script classifier's output for one strip."""

    strip: Strip
    labels: Sequence[str]
    probabilities: Floats  # (steps, labels); the steps divide the strip's width evenly
    vertical: bool = False  # the probabilities are for the characters rotated upright
    # of the lines with similar height and angle; NaN if there are too few
    reference_contrast: float = math.nan

    @cached_property
    def step_coverage(self) -> Floats:
        """The fraction of each step's columns that contain foreground."""
        columns = self.strip.inked.astype(np.float32)[None]
        return cv2.resize(
            columns, (len(self.probabilities), 1), interpolation=cv2.INTER_AREA
        ).ravel()

    @property
    def has_foreground(self) -> Mask:
        """Whether each step has enough foreground for its probabilities to count."""
        return self.step_coverage > _MIN_STEP_COVERAGE

    @cached_property
    def label_totals(self) -> Floats:
        """Each label's probability summed over the steps, weighted by `step_coverage`."""
        return np.asarray(self.step_coverage @ self.probabilities)

    @property
    def relative_contrast(self) -> float:
        """The strip's median contrast over `reference_contrast`; NaN if either is unknown."""
        return self.strip.median_strength / self.reference_contrast

    def get_fraction(self, label: str) -> float:
        """Return the fraction of the strip's foreground that has `label`, from 0 to 1."""
        return self._fractions[self.labels.index(label)]

    @cached_property
    def _fractions(self) -> list[float]:
        return list((self.label_totals / (self.label_totals.sum() + _EPSILON)).tolist())


def load_script_classifier(model: Path | None) -> Network:
    """Load the classifier at `model`, or the bundled one. Raise `OptionError` for another model type."""
    network = load_network(model or MODEL_DIRECTORY / "scripts.onnx")
    if NOT_TEXT not in network.labels:
        raise OptionError(f"{model} is not a script classifier; `ocr-plugins train` creates one")
    return network


def classify_strip(strip: Strip, network: Network) -> StripPosteriors:
    """Run `network` on one `strip`."""
    return classify_strips([strip], network, jobs=1)[0]


def classify_strips(
    strips: Sequence[Strip], network: Network, jobs: int | None
) -> list[StripPosteriors]:
    """Run `network` on `strips` with up to `jobs` threads.

    Each step runs for all strips before the next, which keeps the weights in the CPU cache.
    """
    inputs = [prepare_input(strip.pixels)[None, :, :, None] for strip in strips]
    return [
        StripPosteriors(strip, network.labels, softmax(logits[0].T))
        for strip, logits in zip(strips, parallel_map(network, inputs, jobs), strict=True)
    ]


def prepare_input(pixels: Pixels) -> Pixels:
    """Center and scale the body of a uint8 dark-on-white strip for the network.

    Returns uint8 (`INPUT_ROWS`, a multiple of `STEP_COLUMNS`), with foreground 255.
    """
    foreground = ~pixels
    center, height = measure_body(foreground)
    height = min(max(height, _MIN_BODY_ROWS), _MAX_BODY_ROWS)
    scale = INPUT_ROWS / (2 * LINE_EXTENT_BODY_HEIGHTS * height)
    top, rows = (
        round(center - LINE_EXTENT_BODY_HEIGHTS * height),
        round(2 * LINE_EXTENT_BODY_HEIGHTS * height),
    )
    band = cv2.copyMakeBorder(foreground, rows, rows, 0, 0, cv2.BORDER_CONSTANT)[
        top + rows : top + 2 * rows
    ]
    return cv2.resize(
        band, (max(round(foreground.shape[1] * scale / STEP_COLUMNS), 1) * STEP_COLUMNS, INPUT_ROWS)
    )


def softmax(logits: Floats) -> Floats:
    """Convert `logits` to probabilities along the last axis."""
    exponentials = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(exponentials / exponentials.sum(axis=-1, keepdims=True))
