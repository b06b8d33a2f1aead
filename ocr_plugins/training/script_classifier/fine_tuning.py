"""Fine-tuning of the script classifier on user images, with one directory per script."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import torch

from ocr_plugins.errors import InputError, OptionError
from ocr_plugins.execution.inference import MODEL_DIRECTORY, Network
from ocr_plugins.routing.script_classifier import classify_strip, prepare_input
from ocr_plugins.scripts import DIGITS, LABELS, NOT_TEXT, PUNCTUATION, UPSIDE_DOWN
from ocr_plugins.stages import Strip
from ocr_plugins.training.export import export_onnx
from ocr_plugins.training.loop import (
    TrainingSchedule,
    fit_image_network,
    generate_batches,
    load_weights,
)
from ocr_plugins.training.script_classifier.dataset import BATCH_SIZE, sample_window
from ocr_plugins.training.script_classifier.loss import compute_strip_loss
from ocr_plugins.training.script_classifier.network import StripNetwork
from ocr_plugins.training.script_classifier.real_words import (
    compute_step_labels,
    extract_strips,
    find_script_directories,
)
from ocr_plugins.training.script_classifier.rendering import (
    render_non_text_strip,
    rotate_upside_down,
    simulate_segmentation,
)
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.synthesis.scenes.renderer import SceneAssets
from ocr_plugins.training.workers import Sample

_LEARNING_RATE = 5e-4  # a sixth of the initial training's, which limits forgetting
_CALIBRATION_BATCH_COUNT = 8
_REPLAY_PROBABILITY = 0.07  # of a non-text strip, and again of an upside-down strip
_WIDTH_SCALE_RANGE = (0.8, 1.25)
Example = tuple[Strip, str]  # a strip and its script code
ConfusionMatrix = Counter[tuple[str, str]]  # counts by (expected, predicted) script


def fine_tune_classifier(
    directory: Path, step_count: int, held_out_fraction: float, seed: int
) -> tuple[bytes, str]:
    """Fine-tune the bundled classifier; return the ONNX model and an accuracy report.

    Args:
        directory: Contains one subdirectory of word or line images per script.
        step_count: The number of training batches.
        held_out_fraction: The fraction of each script's images used only for the report.
        seed: Seeds the split, the augmentation and the weights of new classes.
    """
    if not 0 < held_out_fraction < 1:
        raise OptionError(f"`--held-out` must be between 0 and 1, got {held_out_fraction}")
    rng = Rng(seed)
    torch.manual_seed(seed)
    training, held_out = _split_examples(directory, held_out_fraction, rng)
    labels = list(dict.fromkeys([*LABELS, *(script for _, script in training)]))
    network, bundled = (
        _load_pretrained_network(len(labels)),
        Network(MODEL_DIRECTORY / "scripts.onnx"),
    )
    create_batches = partial(_generate_fine_tuning_batches, training, labels, bundled)
    schedule = TrainingSchedule("scripts", step_count, seed)
    fit_image_network(network, create_batches, compute_strip_loss, _LEARNING_RATE, schedule)
    calibration_batches = islice(create_batches(rng), _CALIBRATION_BATCH_COUNT)
    model = export_onnx(network, [pixels for pixels, _ in calibration_batches], labels)
    with tempfile.TemporaryDirectory() as temporary_directory:
        (path := Path(temporary_directory, "tuned.onnx")).write_bytes(model)
        before = _compute_confusion_matrix(held_out, bundled)
        after = _compute_confusion_matrix(held_out, Network(path))
    return model, _format_report(before, after)


def _split_examples(
    directory: Path, held_out_fraction: float, rng: Rng
) -> tuple[list[Example], list[Example]]:
    """Return training and held-out examples, with at least one of each per script."""
    training, held_out = [], []
    for script, subdirectory in find_script_directories(directory):
        examples = [(strip, script) for strip in extract_strips(subdirectory)]
        if len(examples) < 2:
            raise InputError(
                f"{subdirectory} must contain at least 2 images with text, got {len(examples)}"
            )
        rng.shuffle(examples)
        held_out_count = min(max(round(held_out_fraction * len(examples)), 1), len(examples) - 1)
        held_out += examples[:held_out_count]
        training += examples[held_out_count:]
    if not training:
        raise InputError(f"{directory} must contain one subdirectory of images per script")
    return training, held_out


def _load_pretrained_network(label_count: int) -> StripNetwork:
    """Load the bundled weights, and extend the output layer to `label_count` classes."""
    network = StripNetwork(len(LABELS))
    load_weights(network, MODEL_DIRECTORY / "scripts.npz")
    pretrained_head, network.scores = network.scores, StripNetwork(label_count).scores
    with torch.no_grad():
        for new, old in zip(network.scores.parameters(), pretrained_head.parameters(), strict=True):
            new[: len(old)] = old
    return network


def _generate_fine_tuning_batches(
    examples: list[Example], labels: list[str], bundled: Network, rng: Rng
) -> Iterator[Sample]:
    """Yield batches of `examples`, with non-text and upside-down strips to retain those classes."""
    samples = [
        (prepare_input(strip.pixels), compute_step_labels(strip, script, labels, bundled))
        for strip, script in examples
    ]

    def create_sample() -> Sample:
        pixels, step_labels = rng.choice(samples)
        if rng.bernoulli(_REPLAY_PROBABILITY):
            foreground, step_labels = render_non_text_strip(SceneAssets({}, [], []), rng)
            pixels = simulate_segmentation(foreground, rng)
        elif rng.bernoulli(_REPLAY_PROBABILITY):
            pixels, step_labels = rotate_upside_down(pixels, step_labels)
        width = max(round(pixels.shape[1] * rng.log_uniform(*_WIDTH_SCALE_RANGE)), 1)
        return sample_window(cv2.resize(pixels, (width, len(pixels))), step_labels, rng)

    return generate_batches(create_sample, BATCH_SIZE)


def _compute_confusion_matrix(examples: list[Example], network: Network) -> ConfusionMatrix:
    script_indices = [
        index
        for index, label in enumerate(network.labels)
        if label not in (DIGITS, PUNCTUATION, NOT_TEXT, UPSIDE_DOWN)
    ]
    scripts = [network.labels[index] for index in script_indices]
    return Counter(
        (expected, scripts[classify_strip(strip, network).label_totals[script_indices].argmax()])
        for strip, expected in examples
    )


def _compute_accuracy(matrix: ConfusionMatrix) -> float:
    correct_count = sum(
        count for (expected, predicted), count in matrix.items() if expected == predicted
    )
    return correct_count / matrix.total()


def _format_report(before: ConfusionMatrix, after: ConfusionMatrix) -> str:
    row_labels = sorted({expected for expected, _ in after})
    column_labels = [*row_labels, *sorted({predicted for _, predicted in after} - {*row_labels})]
    rows: list[list[object]] = [
        ["", *column_labels],
        *(
            [expected, *(after[expected, predicted] for predicted in column_labels)]
            for expected in row_labels
        ),
    ]
    return "\n".join(
        [
            f"Held-out accuracy: {_compute_accuracy(after):.1%} of {after.total()} images "
            f"(bundled model: {_compute_accuracy(before):.1%})",
            "Confusion matrix, one row per true script:",
            *("".join(f"{cell:>6}" for cell in row) for row in rows),
        ]
    )
