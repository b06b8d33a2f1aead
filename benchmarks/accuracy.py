"""Accuracy and CPU time of ocr-plugins and of the baseline engines."""

import argparse
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

from engines import Engine, create_engines, get_output_path
from evaluation_sets import Sample, create_parser, load_samples
from structure_metrics import compute_structure_metrics
from timing import measure_time

from ocr_plugins.evaluation.metrics import (
    TextPairs,
    compute_cer,
    compute_line_recall,
    compute_number_f1,
    compute_token_error_rate,
    compute_word_f1,
    count_words,
)

_DEFAULT_SETS = (
    "everyday reports reports-2 books scans indic indic-pages rendered typeset lines scenes signs "
    "awkward structure"
).split()
_MARKDOWN_SETS = ("structure", "structure-pdf")
_UPPERCASE_GROUP = "receipts"  # its ground truth is uppercase, so predictions are uppercased
_CER_THRESHOLD_PERCENT = 5
_MIN_FULL_PAGE_WORD_COUNT = 50
_MIN_RECALL_RATIO = 0.97  # of our word recall to Tesseract's; a page below it is a regression


def run_engine(
    engine: Engine, samples: list[Sample], output_directory: Path, extension: str
) -> float:
    """Run `engine` on `samples` and return its CPU seconds.

    Their previous `extension` files in `output_directory` are deleted, so none is scored by mistake.
    """
    output_directory.mkdir(parents=True, exist_ok=True)
    for sample in samples:
        get_output_path(sample, output_directory, extension).unlink(missing_ok=True)
    return measure_time(partial(engine, samples, output_directory, extension)).cpu_seconds


def load_predictions(
    samples: list[Sample], output_directory: Path, extension: str
) -> dict[Sample, str]:
    """Return the `extension` file in `output_directory` of each of `samples`; "" if it is missing."""
    paths = {sample: get_output_path(sample, output_directory, extension) for sample in samples}
    return {
        sample: path.read_text("utf-8") if path.exists() else "" for sample, path in paths.items()
    }


def format_text_metrics(pairs: TextPairs) -> str:
    return (
        f"CER {compute_cer(pairs):6.2f}  word F1 {compute_word_f1(pairs):5.1f}  "
        f"number F1 {compute_number_f1(pairs):5.1f}  line recall {compute_line_recall(pairs):5.1f}  "
        f"token errors {compute_token_error_rate(pairs):6.2f}"
    )


def print_text_metrics(predictions: dict[Sample, str]) -> None:
    """Print the metrics of `predictions` for each group, for all `-photo` groups, and overall."""
    pairs_by_group, photo_pairs, all_pairs = defaultdict(list), [], []
    for sample, text in predictions.items():
        pair = (
            sample.load_ground_truth(),
            text.upper() if sample.group == _UPPERCASE_GROUP else text,
        )
        pairs_by_group[sample.group].append(pair)
        all_pairs.append(pair)
        if sample.group.endswith("-photo"):
            photo_pairs.append(pair)
    rows = {**pairs_by_group, "*-photo": photo_pairs} if len(pairs_by_group) > 1 else {}
    for group, pairs in (rows | {"all": all_pairs}).items():
        if pairs:
            print(f"  {group:<24} {format_text_metrics(pairs)}")
    passed_count = sum(compute_cer([pair]) <= _CER_THRESHOLD_PERCENT for pair in all_pairs)
    print(f"  CER <= {_CER_THRESHOLD_PERCENT}% on {passed_count} of {len(all_pairs)} files")


def print_structure_metrics(predictions: dict[Sample, str]) -> None:
    """Print the structure metrics of the Markdown `predictions`."""
    metrics = compute_structure_metrics(
        [(sample.load_ground_truth("md"), text) for sample, text in predictions.items()]
    )
    print(
        f"  order {metrics.order_similarity:.1f}, table F1 {metrics.table_f1:.1f}, "
        f"heading F1 {metrics.heading_f1:.1f}, false tables {metrics.false_table_count}"
    )


def print_regressions(predictions: dict[Sample, str], baseline: dict[Sample, str]) -> None:
    """Print the full pages on which `predictions` have a lower word recall than `baseline`."""
    page_count, names = 0, []
    for sample, text in predictions.items():
        expected = count_words(sample.load_ground_truth())
        if expected.total() >= _MIN_FULL_PAGE_WORD_COUNT and sample.group != "cjk":
            page_count += 1
            baseline_count = (count_words(baseline[sample]) & expected).total()
            if (count_words(text) & expected).total() < _MIN_RECALL_RATIO * baseline_count:
                names.append(sample.path.name)
    print(
        f"  word recall below {_MIN_RECALL_RATIO:.0%} of Tesseract's on {len(names)} of "
        f"{page_count} full pages: {' '.join(names) or 'none'}"
    )


def parse_arguments() -> argparse.Namespace:
    """Return the validated arguments, with `engines` mapping names to engines or, to score only, None."""
    parser = create_parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=_DEFAULT_SETS)
    parser.add_argument("--groups", nargs="+", help="evaluate only these groups of the sets")
    parser.add_argument(
        "--engines",
        nargs="+",
        default=["default", "tesseract"],
        help=f"any of {', '.join(create_engines('tesseract', 'python'))}",
    )
    parser.add_argument(
        "--output-directory", type=Path, help="keep outputs in its subdirectories ENGINE/SET"
    )
    parser.add_argument(
        "--score-only",
        action="store_true",
        help="score existing outputs; --engines may name any subdirectory of --output-directory",
    )
    parser.add_argument("--tesseract", default="tesseract", help="the baselines' executable")
    parser.add_argument("--rapidocr-python", help="an interpreter with RapidOCR installed")
    arguments = parser.parse_args()
    if arguments.score_only:
        if not arguments.output_directory:
            parser.error("--score-only requires --output-directory")
        arguments.engines = dict.fromkeys(arguments.engines)
        return arguments
    available = create_engines(arguments.tesseract, arguments.rapidocr_python)
    for name in arguments.engines:
        if name == "rapidocr" and name not in available:
            parser.error("--engines rapidocr requires --rapidocr-python")
        if name not in available:
            parser.error(f"--engines must be among {', '.join(available)}, got {name!r}")
    arguments.engines = {name: available[name] for name in arguments.engines}
    return arguments


def evaluate_set(
    set_name: str, samples: list[Sample], engines: dict[str, Engine | None], output_root: Path
) -> None:
    """Print the metrics of each of `engines` on `samples`, with outputs in `output_root`/ENGINE/SET."""
    extension = "md" if set_name in _MARKDOWN_SETS else "txt"
    print_metrics = print_structure_metrics if extension == "md" else print_text_metrics
    predictions = {}
    for engine_name, engine in engines.items():
        output_directory = output_root / engine_name / set_name
        title = f"{set_name}, {engine_name}"
        if engine:
            title += f", {run_engine(engine, samples, output_directory, extension):.1f} CPU s"
        elif not any(output_directory.glob(f"*.{extension}")):
            print(f"{title}: skipped, no *.{extension} file in {output_directory}")
            continue
        predictions[engine_name] = load_predictions(samples, output_directory, extension)
        empty_count = sum(not text.strip() for text in predictions[engine_name].values())
        print(f"{title}: {empty_count} of {len(samples)} outputs are missing or empty")
        print_metrics(predictions[engine_name])
    if extension == "txt" and predictions.keys() >= {"default", "tesseract"}:
        print_regressions(predictions["default"], predictions["tesseract"])


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as temporary_directory:
        output_root = arguments.output_directory or Path(temporary_directory)
        for set_name in arguments.sets:
            if samples := load_samples(arguments.data_directory / set_name, arguments.groups):
                evaluate_set(set_name, samples, arguments.engines, output_root)
                print(flush=True)


if __name__ == "__main__":
    main()
