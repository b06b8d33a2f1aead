"""Fitting the rescoring model."""

import logging
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from ocr_plugins.imaging.arrays import Floats
from ocr_plugins.recognition.word_model import CORRECT, GAINS, WordModel

log = logging.getLogger(__name__)
_HIDDEN_UNIT_COUNTS = (96, 48)
_EPOCH_COUNT = 4
_BATCH_SIZE = 512
_MAX_LEARNING_RATE = 6e-3
_WEIGHT_DECAY = 1.5
_INPUT_NOISE_STD = 0.15  # so that the features of a page do not identify it
_GAIN_LOSS_WEIGHT = 0.5
_FOLD_COUNT = 10  # one fold of pages is held out, for the logged calibration
_LOGGED_PROBABILITIES = (0.5, 0.8, 0.95)


def fit_word_model(pages: Sequence[tuple[Floats, Floats]]) -> WordModel:
    """Fit to the (words, features) and (words, outputs) arrays of `pages`; NaN targets are ignored."""
    training = [page for index, page in enumerate(pages, 1) if index % _FOLD_COUNT]
    features, targets = map(np.concatenate, zip(*training, strict=True))
    mean, std = features.mean(axis=0), np.maximum(features.std(axis=0), 0.1)
    sizes = (features.shape[1], *_HIDDEN_UNIT_COUNTS, targets.shape[1])
    first, second, output = (nn.Linear(count, next_count) for count, next_count in pairwise(sizes))
    weights = (~np.isnan(targets)).astype(np.float32)
    weights[:, GAINS] *= _GAIN_LOSS_WEIGHT
    arrays = (features - mean) / std, np.nan_to_num(targets), weights
    _train_network(nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), output), arrays)
    matrix, bias, *rest = (
        parameter.detach().numpy().T
        for layer in (first, second, output)
        for parameter in (layer.weight, layer.bias)
    )
    model = WordModel(matrix / std[:, None], bias - mean / std @ matrix, *rest)
    if held_out := pages[_FOLD_COUNT - 1 :: _FOLD_COUNT]:
        _log_calibration(model, *map(np.concatenate, zip(*held_out, strict=True)))
    return model


def _train_network(network: nn.Module, arrays: Sequence[Floats]) -> None:
    """Minimize the cross-entropy on `arrays`: the inputs, the targets and their weights."""
    inputs, targets, weights = map(torch.from_numpy, arrays)
    batches = [
        batch
        for _ in range(_EPOCH_COUNT)
        for batch in torch.split(torch.randperm(len(inputs)), _BATCH_SIZE)
    ]
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _MAX_LEARNING_RATE, len(batches))
    for batch in batches:
        optimizer.zero_grad()
        loss = nn.functional.binary_cross_entropy_with_logits(
            network(inputs[batch] + _INPUT_NOISE_STD * torch.randn(len(batch), inputs.shape[1])),
            targets[batch],
            weights[batch],
        )
        loss.backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        schedule.step()


def _log_calibration(model: WordModel, features: Floats, targets: Floats) -> None:
    is_labeled = ~np.isnan(targets[:, CORRECT])
    predicted = model.predict_outputs(features[is_labeled])[:, CORRECT]
    expected = targets[is_labeled, CORRECT]
    log.info("rescoring: held-out Brier score %.4f", np.square(predicted - expected).mean())
    for probability in _LOGGED_PROBABILITIES:
        is_above = predicted >= probability
        wrong_count = (expected[is_above] == 0).sum()
        log.info("from %.2f: %d words, %d wrong", probability, is_above.sum(), wrong_count)
