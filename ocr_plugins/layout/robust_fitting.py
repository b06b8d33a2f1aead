"""Least squares that tolerates outliers."""

import numpy as np

from ocr_plugins.imaging.arrays import Floats

_REWEIGHTING_ITERATIONS = 5
_RIDGE_PENALTY = 1e-4


def fit_robustly(terms: Floats, values: Floats, noise: float) -> Floats:
    """Solve `terms @ x = values` by least squares with Cauchy weights at the scale `noise`."""
    weights = np.ones(len(values))
    for _ in range(_REWEIGHTING_ITERATIONS):
        weighted = terms.T * weights
        fitted = np.linalg.solve(
            weighted @ terms + _RIDGE_PENALTY * np.eye(len(weighted)), weighted @ values
        )
        weights = 1 / (1 + ((values - terms @ fitted) / noise) ** 2)
    return np.asarray(fitted)


def compute_cauchy_loss(residuals: Floats, noise: float) -> float:
    """Return the loss that `fit_robustly` minimizes, for `residuals` at the scale `noise`."""
    return float(np.log1p((residuals / noise) ** 2).sum())
