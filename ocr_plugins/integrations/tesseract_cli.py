"""The `ocr-plugins-tesseract` executable. Queries such as `--version` import no image library."""

import logging
import os
import subprocess
import sys
from collections.abc import Sequence

from ocr_plugins import __version__
from ocr_plugins.errors import OcrError
from ocr_plugins.integrations.tesseract_arguments import (
    CommandLine,
    is_enabled,
    load_config_variables,
    parse_command_line,
)
from ocr_plugins.tesseract.packs import (
    find_installed_packs,
    get_pack_directories,
    get_tesseract_executable,
)
from ocr_plugins.tesseract.stock_executable import (
    PROBE_ENVIRONMENT_VARIABLE,
    PROBE_EXIT_STATUS,
    find_stock_executable,
)

_USAGE = """\
Usage:
  ocr-plugins-tesseract --help | --help-extra | --version | --list-langs
  ocr-plugins-tesseract IMAGE|LIST|stdin OUTPUT_BASE|stdout [options...] [configfile...]

Tesseract's command line, with image cleaning and a pack chosen for each word.

Options, which must precede any config file:
  -l LANG[+LANG]        The only packs to use. The default, auto, chooses them.
  --psm NUM, --oem NUM  The page segmentation mode and the engine mode.
  --dpi VALUE           The resolution of the image.
  --tessdata-dir PATH   The only directory to search for packs.
  --user-words PATH, --user-patterns PATH
  -c NAME=VALUE         Set a variable. May be repeated.

The config files txt, hocr, tsv, alto and pdf select the outputs."""
_INTERRUPTED_EXIT_STATUS = 130
_NO_RECOGNITION_PSMS = ("0", "2")
# With these, Tesseract reads its input itself: training finds the box file by the image's name.
_RAW_INPUT_VARIABLES = (
    "stream_filelist",
    "tessedit_ambigs_training",
    "tessedit_make_boxes_from_boxes",
    "tessedit_resegment_from_boxes",
    "tessedit_resegment_from_line_boxes",
    "tessedit_train_line_recognizer",
)
log = logging.getLogger("ocr_plugins")


def main() -> int:
    """Run the command line, and return its exit status: 0, or 1 for any failure, as in Tesseract."""
    if PROBE_ENVIRONMENT_VARIABLE in os.environ:
        return PROBE_EXIT_STATUS
    logging.basicConfig(format="%(message)s")
    try:
        return _run_command_line(sys.argv[1:])
    except KeyboardInterrupt:
        return _INTERRUPTED_EXIT_STATUS
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (OcrError, OSError) as error:
        print(f"Error, {error}", file=sys.stderr)
    return 1


def run_stock_executable(arguments: Sequence[str]) -> int:
    """Run Tesseract's executable with `arguments` and our streams, and return its exit status."""
    if not (executable := find_stock_executable(get_tesseract_executable())):
        raise OcrError(
            "this mode, variable or output requires Tesseract's own executable, "
            "and there is none on the PATH"
        )
    status = subprocess.run([executable.path, *arguments], check=False).returncode
    return status if status >= 0 else 128 - status  # a signal, as a shell reports it


def _run_command_line(arguments: Sequence[str]) -> int:
    command_line = parse_command_line(arguments)
    if command_line.queries:
        return _run_query(command_line, arguments)
    if command_line.image is None or command_line.output_base is None:
        print(_USAGE)
        return 1
    if command_line.options.get("--loglevel") in ("ERROR", "FATAL", "OFF"):
        log.setLevel(logging.ERROR)
    directories = get_pack_directories(command_line.tessdata_dir)
    variables = load_config_variables(command_line.config_names, directories)
    variables |= command_line.variables
    if command_line.options.get("--psm") in _NO_RECOGNITION_PSMS or any(
        is_enabled(variables.get(name, "")) for name in _RAW_INPUT_VARIABLES
    ):
        options = command_line.format_options(*["-l"] * (command_line.options.get("-l") == "auto"))
        return run_stock_executable(
            [command_line.image, command_line.output_base, *options, *command_line.config_names]
        )
    thread_limit = os.environ.get("OMP_THREAD_LIMIT", "")  # before the next call sets a default
    from ocr_plugins.execution.process_pool import configure_dedicated_process

    configure_dedicated_process()
    from ocr_plugins.integrations.tesseract_run import recognize_input

    jobs = int(thread_limit) or None if thread_limit.isdecimal() else None
    return recognize_input(command_line, variables, jobs, run_stock_executable)


def _run_query(command_line: CommandLine, arguments: Sequence[str]) -> int:
    match command_line.queries[0]:
        case "-h" | "--help":
            print(_USAGE)
        case "-v" | "--version":
            _print_version()
        case "--list-langs":
            _print_packs(command_line)
        case _:
            if command_line.options.get("-l") == "auto":
                arguments = [*command_line.queries, *command_line.format_options("-l")]
            return run_stock_executable(arguments)
    return 0


def _print_version() -> None:
    """Print Tesseract's version first, since callers parse the first line, and then ours."""
    if find_stock_executable(get_tesseract_executable()):
        run_stock_executable(["--version"])
    else:
        import tesserocr

        print(tesserocr.tesseract_version().rstrip())
    print(f" ocr-plugins {__version__}")


def _print_packs(command_line: CommandLine) -> None:
    """Print the packs and `auto`, since callers check their `-l` value against this list."""
    directory, names = command_line.tessdata_dir, list[str]()
    if not directory or directory.is_dir():
        names = sorted({"auto", *find_installed_packs(directory)})
        directories = get_pack_directories(directory)
        directory = next((path for path in directories[::-1] if path.is_dir()), directories[0])
    print(f'List of available languages in "{directory}/" ({len(names)}):', *names, sep="\n")
