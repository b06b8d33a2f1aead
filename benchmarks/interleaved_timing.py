"""CPU time against Tesseract given the languages, interleaved by page to equalize system load."""

import argparse
import sys
import time
from functools import partial
from pathlib import Path

from evaluation_sets import load_samples
from timing import measure_time, run_command

from ocr_plugins.execution.process_pool import configure_dedicated_process


def main() -> None:
    configure_dedicated_process()  # as in a CLI worker; must precede the import of numpy
    from ocr_plugins import Reader

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set_directory", type=Path, help="directory of one evaluation set")
    parser.add_argument("--groups", nargs="+", help="time only these groups of the set")
    parser.add_argument("--tesseract", default="tesseract", help="the baseline's executable")
    arguments = parser.parse_args()
    reader, baseline_seconds = Reader(jobs=1), 0.0
    for sample in load_samples(arguments.set_directory, arguments.groups):
        reader.read(sample.path)
        command = (arguments.tesseract, sample.path, "-", "-l", sample.languages)
        baseline_seconds += measure_time(partial(run_command, *command)).cpu_seconds
    # This process corresponds to a worker, so the import time of the CLI's parent process is added.
    import_cli = partial(run_command, sys.executable, "-c", "import ocr_plugins.cli.batches")
    seconds = measure_time(import_cli).cpu_seconds + time.process_time()
    print(
        f"{seconds:.1f} CPU s against {baseline_seconds:.1f}, "
        f"speedup {baseline_seconds / seconds:.2f}x"
    )


if __name__ == "__main__":
    main()
