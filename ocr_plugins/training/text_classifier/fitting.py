"""Fitting of the text classifier, an ensemble of two multilayer perceptrons."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPClassifier

from ocr_plugins.imaging.arrays import Floats
from ocr_plugins.routing.text_classifier import TEXT_SCORE_THRESHOLD, TextClassifier
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.synthesis.scenes.renderer import SceneAssets
from ocr_plugins.training.text_classifier.dataset import (
    generate_examples,
    generate_real_word_examples,
)
from ocr_plugins.training.workers import map_in_processes

log = logging.getLogger(__name__)
# The larger network rejects more kinds of non-text. The smaller one generalizes better to legible
# lines whose features lie outside the training distribution.
_HIDDEN_UNIT_COUNTS = (16, 4)
_L2_PENALTY = 0.3
_MAX_EPOCH_COUNT = 500
_REAL_WORDS_PER_SCENE = 0.25
_FOLD_COUNT = 5  # one fold is held out, for the logged error counts


def collect_examples(
    assets: SceneAssets,
    word_paths: Sequence[Path],
    scene_count: int,
    rng: Rng,
    process_count: int = 1,
) -> Floats:
    """Return the examples of `scene_count` scenes and of a sample of the images `word_paths`."""
    word_count = min(len(word_paths), round(_REAL_WORDS_PER_SCENE * scene_count))
    sources: list[Path | int] = [rng.getrandbits(64) for _ in range(scene_count)]
    sources += rng.sample(word_paths, word_count)
    rng.shuffle(sources)

    def list_examples(source: Path | int) -> list[Floats]:
        if isinstance(source, Path):
            return list(generate_real_word_examples(source))
        return list(generate_examples(assets, Rng(source)))

    groups = map_in_processes(list_examples, sources, process_count)
    return np.array([example for group in groups for example in group])


def fit_ensemble(examples: Floats) -> TextClassifier:
    """Fit to `examples` (n, features + 2), as from `generate_examples`; the first fold is held out."""
    features, labels, repeat_counts = examples[:, :-2], examples[:, -2], examples[:, -1].astype(int)
    mean, std = features.mean(axis=0), features.std(axis=0) + np.finfo(np.float32).eps
    is_held_out = np.arange(len(examples)) < len(examples) // _FOLD_COUNT
    indices = np.repeat(np.arange(len(examples)), repeat_counts * ~is_held_out)
    networks = [
        MLPClassifier(
            (unit_count,), "tanh", alpha=_L2_PENALTY, max_iter=_MAX_EPOCH_COUNT, random_state=0
        ).fit(((features - mean) / std)[indices], labels[indices])
        for unit_count in _HIDDEN_UNIT_COUNTS
    ]
    # Merge the networks into one that averages their logits and includes the standardization.
    hidden_weights = np.hstack([network.coefs_[0] for network in networks])
    hidden_biases = np.concatenate([network.intercepts_[0] for network in networks])
    classifier = TextClassifier(
        hidden_weights / std[:, None],
        hidden_biases - mean / std @ hidden_weights,
        np.concatenate([network.coefs_[1][:, 0] for network in networks]) / len(networks),
        np.mean([network.intercepts_[1] for network in networks], axis=0),
    )
    predicted, expected = (
        classifier.predict_probabilities(features[is_held_out]) > TEXT_SCORE_THRESHOLD,
        labels[is_held_out] > 0,
    )
    log.info(
        "text classifier: %d held-out strips, %d false negatives, %d false positives",
        len(predicted),
        (expected & ~predicted).sum(),
        (predicted & ~expected).sum(),
    )
    return classifier
