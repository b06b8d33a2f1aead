"""`ocr-plugins evaluate`."""

from json import dumps
from pathlib import Path
from typing import Any

from ocr_plugins.cli.arguments import DEFAULT_READ_ARGUMENTS, ReadArguments
from ocr_plugins.cli.messages import escape_control_characters, print_message
from ocr_plugins.errors import InputError, MissingPackError, OcrError

CONFUSION_COUNT = 20


def evaluate(
    inputs: list[Path],
    /,
    *,
    json: bool = False,
    read_arguments: ReadArguments = DEFAULT_READ_ARGUMENTS,
) -> int:
    """Print the character and word error rates on images that have a `NAME.gt.txt`.

    Args:
        inputs: Images, PDFs or directories of them.
        json: Print one JSON object instead of tables.
    """
    from ocr_plugins.evaluation.error_counts import ErrorCounts, count_errors
    from ocr_plugins.reader import Reader

    ground_truths, exit_status = _load_ground_truths(inputs)
    results = Reader(**vars(read_arguments.to_options())).read_many(list(ground_truths))
    total, files = ErrorCounts(), {}
    for (path, expected), result in zip(ground_truths.items(), results, strict=True):
        if isinstance(result, OcrError):
            print_message(f"{path}: {result}")
            exit_status = exit_status or result.exit_status
            if not isinstance(result, MissingPackError) or not result.partial:
                continue
            result = result.partial
        total.add(counts := count_errors(expected, result.text))
        files[str(path)] = counts.compute_rates()
    report = {
        "files": files,
        "scripts": {code: total.compute_rates(code) for code, _ in total.characters.most_common()},
        "total": total.compute_rates(),
        "confusions": [
            {"expected": expected, "actual": actual, "count": count}
            for (expected, actual), count in total.confusions.most_common(CONFUSION_COUNT)
        ],
    }
    if files:
        print(dumps(report) if json else _format_report(report))
    return exit_status


def _load_ground_truths(paths: list[Path]) -> tuple[dict[Path, str], int]:
    """Return the ground truth of each input under `paths`, and the exit status so far."""
    from ocr_plugins.batch.inputs import find_inputs
    from ocr_plugins.evaluation.ground_truth import find_ground_truth, load_ground_truth

    ground_truths, exit_status = {}, 0
    for item in find_inputs(paths, None):
        try:
            if not item.path.exists():
                raise InputError("there is no such file or directory")
            if text_path := find_ground_truth(item.path):
                ground_truths[item.path] = load_ground_truth(text_path)
            else:
                print_message(f"{item.path}: skipped, since there is no {item.path.stem}.gt.txt")
        except (InputError, OSError) as error:
            print_message(f"{item.path}: {error}")
            exit_status = InputError.exit_status
    if not ground_truths:
        raise InputError("no input has its ground truth in NAME.gt.txt")
    return ground_truths, exit_status


def _format_report(report: dict[str, Any]) -> str:
    lines = []
    for title, rows in (
        ("File", report["files"]),
        ("Script", report["scripts"] | {"all": report["total"]}),
    ):
        lines.append(f"{'CER %':>7} {'WER %':>7} {'Characters':>10} {'Words':>7}  {title}")
        for name, rates in rows.items():
            figures = "{cer:7.2f} {wer:7.2f} {characters:10} {words:7}".format_map(rates)
            lines.append(f"{figures}  {escape_control_characters(name)}")
        lines.append("")
    lines.append(f"{'Count':>7}  Expected -> recognized")
    lines += [
        "{count:7}  {expected!r} -> {actual!r}".format_map(row) for row in report["confusions"]
    ]
    return "\n".join(lines)
