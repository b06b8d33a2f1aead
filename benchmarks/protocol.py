"""The evaluation protocol of Mallappa et al., on rendered blocks in held-out font families."""

import argparse
from os.path import getmtime
from pathlib import Path

import numpy as np

from ocr_plugins import Options, PageImage
from ocr_plugins.execution.inference import Network
from ocr_plugins.routing.block_classifier import prepare_block_input
from ocr_plugins.routing.script_classifier import classify_strip
from ocr_plugins.scripts import PAPER_SCRIPTS
from ocr_plugins.segmentation import default_method
from ocr_plugins.training.block_classifier.dataset import TEST_BLOCK_COUNT, render_blocks
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.synthesis.words import load_word_cache, split_font_families


def score_block_by_lines(block: np.ndarray, network: Network) -> np.ndarray:
    """Return the float (11,) scores of `network`, summed over the lines of the uint8 image `block`."""
    totals = np.zeros(len(network.labels))
    for strip in default_method.segment_page(PageImage(block), Options(jobs=1)).strips:
        totals += classify_strip(strip, network).label_totals
    return totals[[network.labels.index(script) for script in PAPER_SCRIPTS]]


def compute_accuracy(scores: np.ndarray, labels: np.ndarray, script_indices: list[int]) -> float:
    """Return the accuracy in percent, with samples and predictions restricted to `script_indices`.

    `scores` is float (N, 11) and `labels` is int (N,).
    """
    selected = np.isin(labels, script_indices)
    predictions = np.array(script_indices)[scores[selected][:, script_indices].argmax(axis=1)]
    return 100 * np.mean(predictions == labels[selected])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "model_directory",
        type=Path,
        help="output of `train shipped --hold-out-fonts --models scripts --models blocks`",
    )
    model_directory = parser.parse_args().model_directory
    words_directory = max(model_directory.glob("work-*/words"), key=getmtime)
    held_out_words = split_font_families(load_word_cache(words_directory))[1]
    blocks, labels = render_blocks(held_out_words, TEST_BLOCK_COUNT, Rng("test"))
    block_network = Network(model_directory / "blocks.onnx")
    line_network = Network(model_directory / "scripts.onnx")
    network_scores = (
        np.concatenate([block_network(prepare_block_input(block)[None]) for block in blocks]),
        np.stack([score_block_by_lines(block, line_network) for block in blocks]),
    )
    print("| Scripts | Paper's network | Default network |")
    for common_count in (1, 2, 10):
        subsets = [
            [*range(common_count), index] for index in range(common_count, len(PAPER_SCRIPTS))
        ]
        accuracies = np.array(
            [
                [compute_accuracy(scores, labels, subset) for scores in network_scores]
                for subset in subsets
            ]
        )
        names = ["+".join(PAPER_SCRIPTS[index] for index in subset) for subset in subsets]
        for name, row in zip([*names, "mean"], [*accuracies, accuracies.mean(axis=0)], strict=True):
            print(f"| {name} | {row[0]:.2f} | {row[1]:.2f} |")


if __name__ == "__main__":
    main()
