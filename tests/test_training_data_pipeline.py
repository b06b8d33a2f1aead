"""Rendering processes, the replay buffer and the time limit of training."""

import itertools
import os

import numpy as np
import pytest
import torch
from torch import nn

from ocr_plugins.errors import OcrError
from ocr_plugins.training import loop
from ocr_plugins.training.detector.dataset import TargetChannel, augment_detector_batch
from ocr_plugins.training.replay import replay_batches
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.workers import map_in_processes, stream_batches


def generate_matching_batches(rng):
    while True:
        values = np.array([rng.randrange(256) for _ in range(4)])
        yield np.tile(values.astype(np.uint8)[:, None], 5), -values


def test_map_in_processes_keeps_the_order_and_accepts_a_closure():
    offset = 7
    results = map_in_processes(lambda item: (item + offset, os.getpid()), range(20), 2)
    assert [value for value, _ in results] == list(range(7, 27))
    assert os.getpid() not in {pid for _, pid in results}


@pytest.mark.parametrize("process_count", [1, 2])
def test_replayed_samples_keep_their_targets(process_count):
    stream = stream_batches(generate_matching_batches, Rng(0), process_count)
    batches = list(itertools.islice(replay_batches(stream, 8, 3, torch.device("cpu")), 60))
    stream.close()
    pixels, targets = (torch.cat(parts) for parts in zip(*batches, strict=True))
    assert pixels.shape == (480, 5)
    assert (pixels.long() == -targets[:, None]).all()
    assert len(targets.unique()) > 50


def test_replay_renders_enough_samples_for_the_reuse_count():
    indices = itertools.count()
    stream = (((np.zeros((1, 2)), np.array([index])), False) for index in indices)
    for _ in itertools.islice(replay_batches(stream, 10, 5, torch.device("cpu")), 100):
        pass
    assert 200 <= next(indices) < 220


def test_exit_of_all_rendering_processes_is_an_error():
    with pytest.raises(OcrError, match="all 2 rendering processes have exited"):
        next(stream_batches(lambda _rng: iter(()), Rng(0), 2))


def test_time_limit_ends_training_with_a_decayed_learning_rate(monkeypatch):
    network, rates = nn.ParameterList([torch.zeros(1)]), []
    optimizer = torch.optim.SGD(network.parameters(), 1)
    monkeypatch.setattr(loop.time, "monotonic", lambda: len(rates) * 0.25)

    def generate_losses(_rng):
        while True:
            rates.append(optimizer.param_groups[0]["lr"])
            yield network[0].sum()

    schedule = loop.TrainingSchedule("test", 10_000, time_limit_seconds=50)
    loop.fit_network(network, optimizer, generate_losses, schedule)
    assert len(rates) == 200
    assert rates[50] == 1
    assert rates[-1] < 0.05


def test_batch_augmentation_keeps_position_angle_and_polarity_consistent():
    torch.manual_seed(0)
    pixels, targets = torch.full((32, 16, 16, 3), 255).byte(), torch.zeros(32, 7, 8, 8)
    pixels[:, 2:4, :12] = 0
    targets[:, TargetChannel.CORE, 1, :6] = targets[:, TargetChannel.COS] = 1
    pixels, targets = augment_detector_batch(pixels, targets)
    for image, target in zip(pixels[:, ::2, ::2].float().mean(3), targets, strict=True):
        core = target[TargetChannel.CORE] > 0
        is_light = image[core].mean() > image[~core].mean()
        assert image[core].std() == 0
        assert target[TargetChannel.POLARITY][core].mean() == is_light
        assert target[TargetChannel.COS][core].mean() == (1 if core.any(1).sum() == 1 else -1)
    assert 0 < targets[:, TargetChannel.POLARITY].mean() < 1
    assert (targets[:, TargetChannel.COS] < 0).any()
