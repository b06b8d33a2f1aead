"""Training a pack on generated and real lines, which worker processes prepare concurrently."""

import logging
import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
    wait,
)
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from ocr_plugins.imaging.arrays import Pixels
from ocr_plugins.training.loop import TrainingSchedule
from ocr_plugins.training.packs.ctc import compute_ctc_loss, fit_without_denormals
from ocr_plugins.training.packs.example_pool import MAX_CODE_COUNT, ExampleChunk, ExamplePool
from ocr_plugins.training.packs.lines import Cropping, LabeledStrip, augment_line, crop_line
from ocr_plugins.training.packs.network import preprocess_line
from ocr_plugins.training.packs.traineddata import Pack
from ocr_plugins.training.packs.unicharset import Unicharset
from ocr_plugins.training.soap import Soap
from ocr_plugins.training.synthesis.rng import Rng

log = logging.getLogger(__name__)

_POOL_BATCHES = 1500  # the pool's capacity
_BATCH_COLUMNS_PER_CHUNK_LINE = 400  # a chunk has about as many columns as a batch
_MAX_STRETCH = 1.16
_MIN_STEPS_PER_CODE = 1.45  # CTC needs a step for each code, and a blank between equal codes
_MAX_WIDTH = 1600  # columns
_MIN_REUSE = 3  # the workers pause at this many uses of each line, and leave the CPU to training
_MAX_REUSE = 40  # training waits for the workers rather than see each line more often
# A set of n real lines supplies a fraction of the examples that is proportional to the root of n.
_REAL_FRACTION_SCALE, _MAX_REAL_FRACTION = 0.003, 0.2
_WEIGHT_DECAY = 0.03
_EIGENBASIS_INTERVAL_STEPS = {"cpu": 80, "cuda": 250}  # an update is slow, relative to a GPU step


@dataclass(frozen=True)
class LineSource:
    """The training lines of one pack."""

    generate_line: Callable[[Rng], LabeledStrip | None]
    real_line_sets: Sequence[Sequence[LabeledStrip]]
    margin_weights: Mapping[float, int]
    stretch_range: tuple[float, float]  # of the widths at which recognition presents lines
    distortion_pixels: float


@dataclass(frozen=True)
class TrainerConfig:
    """The hardware and the optimizer settings of a run."""

    device: str
    worker_count: int
    batch_columns: int
    learning_rate: float
    is_rate_relative: bool = False  # to the standard deviation of each layer's weights


@dataclass(frozen=True)
class _ChunkBuilder:
    source: LineSource
    unicharset: Unicharset
    height: int
    stride: int

    def build_chunk(self, line_count: int, seed: int) -> ExampleChunk:
        """Build at least `line_count` examples."""
        rng, real_sets = Rng(seed), self.source.real_line_sets
        fractions = [
            min(_REAL_FRACTION_SCALE * math.sqrt(len(lines)), _MAX_REAL_FRACTION)
            for lines in real_sets
        ]
        examples: list[tuple[Pixels, list[int]]] = []
        while len(examples) < line_count:
            lines = rng.choices([*real_sets, None], [*fractions, 1 - sum(fractions)])[0]
            line = augment_line(rng.choice(lines), rng) if lines else self.source.generate_line(rng)
            if line and len(codes := self.unicharset.encode_text(line.text)) <= MAX_CODE_COUNT:
                examples += ((image, codes) for image in self._preprocess(line, len(codes), rng))
        return ExampleChunk.create(examples)

    def _preprocess(self, line: LabeledStrip, code_count: int, rng: Rng) -> Iterator[Pixels]:
        """Yield one or two network inputs for `line`, as uint8; rendering costs more than this."""
        cropping = Cropping.sample(self.source.margin_weights, rng)
        for use_raw in (False, True) if rng.bernoulli(0.5) else (cropping.use_raw,):
            pixels = crop_line(line, cropping._replace(use_raw=use_raw))
            width = pixels.shape[1] * self.height / len(pixels)
            width *= rng.log_uniform(*self.source.stretch_range)
            width = max(width, (code_count + 2) * _MIN_STEPS_PER_CODE * self.stride)
            if width <= _MAX_WIDTH:
                normalized = preprocess_line(pixels, self.height, round(width))
                yield np.rint(127.5 * (normalized + 1)).astype(np.uint8)


_worker_builder: _ChunkBuilder


def _initialize_worker(builder: _ChunkBuilder) -> None:
    global _worker_builder
    _worker_builder = builder
    cv2.setNumThreads(1)


def _build_chunk(line_count: int, seed: int) -> ExampleChunk:
    return _worker_builder.build_chunk(line_count, seed)


def train_pack(
    pack: Pack, source: LineSource, config: TrainerConfig, schedule: TrainingSchedule
) -> None:
    """Train the network of `pack` in place. Its unicharset must cover every line of `source`."""
    network, device = pack.network, torch.device(config.device)
    builder = _ChunkBuilder(source, pack.unicharset, network.height, network.stride)
    executor_type = ProcessPoolExecutor if config.worker_count > 1 else ThreadPoolExecutor
    with (
        executor_type(
            config.worker_count, initializer=_initialize_worker, initargs=(builder,)
        ) as executor,
        warnings.catch_warnings(),
    ):
        # The weights keep Tesseract's layout, so cuDNN has to copy them.
        warnings.filterwarnings("ignore", "RNN module weights are not part")
        network.to(device)
        pool = ExamplePool(_POOL_BATCHES * config.batch_columns, network.height, device)

        def generate_losses(rng: Rng) -> Iterator[Tensor]:
            for _ in _refill_pool(pool, executor, config, rng):
                batch = pool.sample_batch(
                    config.batch_columns, _MAX_STRETCH, source.distortion_pixels, rng
                )
                yield compute_ctc_loss(network, *batch, dropout=0)

        optimizer = Soap(
            network.parameters(),
            config.learning_rate,
            _WEIGHT_DECAY,
            config.is_rate_relative,
            _EIGENBASIS_INTERVAL_STEPS[device.type],
        )
        if device.type == "cuda":
            torch.set_float32_matmul_precision("high")
        fit_without_denormals(network, optimizer, generate_losses, schedule)
        executor.shutdown(cancel_futures=True)
    network.cpu()
    log.info("%s: trained on %d distinct examples", schedule.name, pool.line_count)


def _refill_pool(
    pool: ExamplePool, executor: Executor, config: TrainerConfig, rng: Rng
) -> Iterator[None]:
    """Before each step, move finished chunks into `pool` and submit new ones to `executor`."""
    line_count = math.ceil(config.batch_columns / _BATCH_COLUMNS_PER_CHUNK_LINE)
    pending: set[Future[ExampleChunk]] = set()
    consumed_columns = 0
    while True:
        consumed_columns += config.batch_columns
        needs_lines = consumed_columns > _MIN_REUSE * pool.column_count
        while needs_lines and len(pending) < 2 * config.worker_count:
            pending.add(executor.submit(_build_chunk, line_count, rng.getrandbits(64)))
        is_starved = consumed_columns > _MAX_REUSE * pool.column_count
        finished, pending = wait(pending, None if is_starved else 0, FIRST_COMPLETED)
        if finished:
            pool.add_chunks([future.result() for future in finished])
        yield
