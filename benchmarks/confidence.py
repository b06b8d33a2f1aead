"""The calibration of word confidences and page accuracies, and the Tesseract calls for each line.

A word is correct if the page's ground truth has it, ignoring case and punctuation.
"""

from collections.abc import Iterator
from statistics import fmean
from unittest.mock import patch

from evaluation_sets import Sample, create_parser, load_samples

from ocr_plugins import Page, Reader
from ocr_plugins.evaluation.metrics import count_words
from ocr_plugins.recognition import requests

THRESHOLDS = (0, 50, 80, 90, 95)
DEFAULT_SETS = ("typeset", "scans", "everyday", "indic", "scenes")


def label_words(page: Page, ground_truth: str) -> Iterator[tuple[float, bool]]:
    """Yield the confidence and correctness of each word of `page` that has a letter or digit."""
    remaining = count_words(ground_truth)
    for word in sorted(page.words, key=lambda word: -word.confidence):
        for text in count_words(word.text):
            yield word.confidence, remaining[text] > 0
            remaining[text] -= 1


def evaluate_samples(reader: Reader, samples: list[Sample]) -> list[str]:
    """Return the cells of the table row for `samples`."""
    words, page_errors, line_count, call_count = list[tuple[float, bool]](), [], 0, 0
    for sample in samples:
        routed = next(reader.route(sample.path))
        with patch.object(requests, "recognize_line", wraps=requests.recognize_line) as spy:
            page = routed.read()
        line_count, call_count = line_count + len(routed.routing.lines), call_count + spy.call_count
        labeled = list(label_words(page, sample.load_ground_truth()))
        words += labeled
        if labeled and page.estimated_accuracy is not None:
            accuracy = 100 * fmean(is_correct for _, is_correct in labeled)
            page_errors.append(abs(page.estimated_accuracy - accuracy))
    cells = []
    for threshold in THRESHOLDS:
        kept = [is_correct for confidence, is_correct in words if confidence >= threshold]
        cells.append(f"{len(kept) / len(words):.0%}, {kept.count(False) / max(len(kept), 1):.1%}")
    return [*cells, f"{fmean(page_errors):.1f}", f"{call_count / line_count:.2f}"]


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=DEFAULT_SETS)
    arguments, reader = parser.parse_args(), Reader(skip_missing=True, jobs=1)
    columns = [f"From {threshold}: kept, wrong" for threshold in THRESHOLDS]
    print("| Set |", " | ".join(columns), "| Page accuracy error | Calls for each line |")
    for name in arguments.sets:
        cells = evaluate_samples(reader, load_samples(arguments.data_directory / name))
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
