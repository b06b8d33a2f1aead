"""Fine-tuning a pack on a user's images and their transcriptions."""

import logging
import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ocr_plugins.errors import InputError, MissingPackError, OptionError
from ocr_plugins.imaging.arrays import Floats
from ocr_plugins.recognition.language_model import compute_language_scores
from ocr_plugins.scripts import SCRIPTS
from ocr_plugins.tesseract.packs import PACK_SUFFIX, format_install_hint
from ocr_plugins.training.loop import TrainingSchedule
from ocr_plugins.training.packs.ctc import (
    add_missing_characters,
    compute_ctc_loss,
    fit_without_denormals,
)
from ocr_plugins.training.packs.evaluation import compute_error_rate, write_temporary_pack
from ocr_plugins.training.packs.lines import (
    DEFAULT_MARGIN_WEIGHTS,
    Cropping,
    LabeledStrip,
    augment_line,
    crop_line,
)
from ocr_plugins.training.packs.network import preprocess_line
from ocr_plugins.training.packs.traineddata import Pack
from ocr_plugins.training.packs.transcriptions import (
    TranscribedImage,
    find_transcriptions,
    load_transcribed_images,
)
from ocr_plugins.training.soap import Soap
from ocr_plugins.training.synthesis.rng import Rng

log = logging.getLogger(__name__)

_RELATIVE_LEARNING_RATE = 0.012  # times the standard deviation of each layer's weights
_DROPOUT = 0.2
_BATCH_COLUMNS = 1800  # more would not fit the CPU cache with the stock backbone
_STRETCH_RANGE = (0.85, 1.15)
_MIN_STEPS_PER_CODE = 1.8  # CTC needs a step for each code, and a blank between equal codes
_WIDTH_RATIO = 1.2  # between batch widths; with few shapes, torch reuses its kernels
_MAX_EPOCHS = 40  # more would only overfit
# The forward multiplications that one core trains on in about 90 seconds. It is the budget for up
# to five full pages of lines, and grows in proportion beyond that.
_MULTIPLICATION_BUDGET, _BUDGET_LINE_COUNT = 4e11, 300
# A few pages lack the rare letters and ligatures. Interpolating towards the initial weights by this
# fraction restores those and keeps most of the gain.
_INITIAL_WEIGHT_FRACTION = 0.25
_MIN_STEP_COUNT = 40
_SHUFFLE_BUFFER_LINES = 200  # augmented and bucketed by width together
_MAX_QUOTED_CHARACTERS = 60

_Example = tuple[Floats, list[int]]  # a network input and its target codes


@dataclass(frozen=True)
class FineTuningResult:
    """A fine-tuned pack, with its character error rates on the held-out lines."""

    pack_bytes: bytes
    added_characters: str
    training_line_count: int
    held_out_line_count: int
    initial_error_rate: float
    final_error_rate: float


def fine_tune_pack(
    directory: Path,
    initial_pack: str | None,
    packs: Mapping[str, Path],
    held_out_fraction: float,
    effort: float,
    seed: int,
) -> FineTuningResult:
    """Fine-tune a pack on the transcribed images in `directory`.

    Args:
        directory: Contains images, each with NAME.gt.txt or NAME.txt.
        initial_pack: A path, or a key of `packs`. If None, the transcriptions' language decides.
        packs: The installed packs by name.
        held_out_fraction: The fraction of the lines that is used only for evaluation.
        effort: Multiplies the number of steps.
        seed: Seeds the split and the augmentation.
    """
    if not 0 < held_out_fraction < 1:
        raise OptionError(f"`--held-out` must be between 0 and 1, got {held_out_fraction}")
    if not effort > 0:
        raise OptionError(f"`--effort` must be greater than 0, got {effort}")
    texts = find_transcriptions(directory)
    path = _resolve_pack(initial_pack or _select_pack(texts.values(), packs), packs)
    log.info("starting from %s", path)
    pack = Pack.load(path)
    lines = [line for image in load_transcribed_images(texts) for line in _label_lines(image, path)]
    if len(lines) < 2:
        raise InputError(
            f"fewer than two lines in {directory} align with their transcriptions; check that "
            "the transcriptions belong to the images, and name the right pack with `--from`"
        )
    Rng(seed).shuffle(lines)
    held_out_count = min(max(round(held_out_fraction * len(lines)), 1), len(lines) - 1)
    held_out, training = lines[:held_out_count], lines[held_out_count:]
    added = pack.unicharset.find_missing(line.text for line in training)
    pack = add_missing_characters(pack, added)
    # The initial weights would suppress a new character.
    initial_fraction = 0 if added else _INITIAL_WEIGHT_FRACTION
    step_count = _compute_step_count(pack, training, effort)
    _train(
        pack,
        training,
        TrainingSchedule(path.stem, step_count, seed, initial_weight_fraction=initial_fraction),
    )
    with write_temporary_pack(pack) as tuned_path:
        error_rates = (compute_error_rate(held_out, file) for file in (path, tuned_path))
        return FineTuningResult(
            tuned_path.read_bytes(), "".join(added), len(training), held_out_count, *error_rates
        )


def _train(pack: Pack, lines: Sequence[LabeledStrip], schedule: TrainingSchedule) -> None:
    def generate_losses(rng: Rng) -> Iterator[Tensor]:
        for batch in _generate_batches(pack, lines, rng):
            images = torch.from_numpy(np.stack([image for image, _ in batch]))
            codes = torch.tensor([code for _, target in batch for code in target])
            lengths = torch.tensor([len(target) for _, target in batch])
            yield compute_ctc_loss(pack.network, images, codes, lengths, _DROPOUT)

    optimizer = Soap(pack.network.parameters(), _RELATIVE_LEARNING_RATE)
    fit_without_denormals(pack.network, optimizer, generate_losses, schedule)


def _generate_batches(
    pack: Pack, lines: Sequence[LabeledStrip], rng: Rng
) -> Iterator[Sequence[_Example]]:
    """Yield endless batches. Padding would be read as marks, so a batch has one width."""
    while True:
        epoch = rng.sample(lines, len(lines)) * max(_SHUFFLE_BUFFER_LINES // len(lines), 1)
        for buffer in batched(epoch, _SHUFFLE_BUFFER_LINES, strict=False):
            buckets = defaultdict(list)
            for line in buffer:
                image, codes = _create_example(pack, augment_line(line, rng), rng)
                buckets[image.shape[1]].append((image, codes))
            batches = [
                batch
                for width, examples in buckets.items()
                for batch in batched(examples, math.ceil(_BATCH_COLUMNS / width), strict=False)
            ]
            yield from rng.sample(batches, len(batches))


def _create_example(pack: Pack, line: LabeledStrip, rng: Rng) -> _Example:
    pixels = crop_line(line, Cropping.sample(DEFAULT_MARGIN_WEIGHTS, rng))
    codes, height = pack.unicharset.encode_text(line.text), pack.network.height
    width = pixels.shape[1] * height / len(pixels) * rng.uniform(*_STRETCH_RANGE)
    min_width = (len(codes) + 1) * _MIN_STEPS_PER_CODE * pack.network.stride
    exponent = round(math.log(max(width, min_width), _WIDTH_RATIO))
    return preprocess_line(pixels, height, round(_WIDTH_RATIO**exponent)), codes


def _select_pack(texts: Iterable[str], packs: Mapping[str, Path]) -> str:
    """Select among `packs` by the most frequent script of `texts`, then by their language."""
    text = " ".join(texts)
    names = Counter(unicodedata.name(letter, "") for letter in text if letter.isalpha())

    def count_letters(code: str) -> int:
        prefixes = SCRIPTS[code].unicode_name_prefixes
        return sum(count for name, count in names.items() if name.startswith(prefixes))

    counts = {code: count_letters(code) for code in SCRIPTS}
    if names and not any(counts.values()):
        raise OptionError("the transcriptions' script is unknown; name a pack with `--from`")
    # Several scripts can tie, since Chinese and Japanese share characters.
    candidates = [
        p for code in SCRIPTS if counts[code] == max(counts.values()) for p in SCRIPTS[code].packs
    ]
    installed = [pack for pack in candidates if pack in packs] or candidates[:1]
    if not names or len(installed) == 1:  # digits and symbols have no language
        return installed[0]
    # The language model gives 0 to the best language, and to those that it does not know.
    best = [pack for pack, score in compute_language_scores(text, installed).items() if score == 0]
    return min(best, key=lambda pack: len(Pack.load(packs[pack]).unicharset.find_missing({*text})))


def _resolve_pack(name_or_path: str, packs: Mapping[str, Path]) -> Path:
    if name_or_path.endswith(PACK_SUFFIX):
        if not Path(name_or_path).is_file():
            raise InputError(f"the pack {name_or_path} does not exist")
        return Path(name_or_path)
    if name_or_path not in packs:
        hint = format_install_hint([name_or_path])
        raise MissingPackError(f"the pack {name_or_path} is not installed; {hint}")
    return packs[name_or_path]


def _label_lines(image: TranscribedImage, pack_path: Path) -> list[LabeledStrip]:
    """Label the lines of `image`, and log the lines and transcription rows that do not align."""
    lines = image.label_lines(pack_path)
    aligned_words = {word for line in lines for word in line.text.split()}
    unaligned_rows = [
        row
        for row in image.text.splitlines()
        if 2 * sum(word not in aligned_words for word in row.split()) > len(row.split())
    ]
    if unaligned_rows or len(lines) < len(image.lines):
        message = "%s: %d of %d lines align with the transcription"
        log.warning(message, image.path, len(lines), len(image.lines))
    for row in unaligned_rows:
        log.warning("%s: no line matches %r", image.path, row[:_MAX_QUOTED_CHARACTERS])
    return lines


def _compute_step_count(pack: Pack, lines: Sequence[LabeledStrip], effort: float) -> int:
    shapes = [crop_line(line, Cropping()).shape for line in lines]
    epoch_columns = sum(width * pack.network.height / height for height, width in shapes)
    budget = _MULTIPLICATION_BUDGET * max(len(lines) / _BUDGET_LINE_COUNT, 1)
    columns = min(_MAX_EPOCHS * epoch_columns, budget / pack.network.multiplications_per_column)
    return round(effort * max(columns / _BATCH_COLUMNS, _MIN_STEP_COUNT)) or 1
