"""The `ocr-plugins` command. Subcommands import lazily, so that `--help` is fast."""

import logging
import os
import sys

from cyclopts import App, CycloptsError, Parameter

from ocr_plugins import __version__
from ocr_plugins.cli import (
    clean,
    convert,
    evaluate,
    explain,
    identify,
    packs,
    plugins,
    read,
    review,
    train,
)
from ocr_plugins.cli.messages import print_message
from ocr_plugins.errors import ClusterError, OcrError, OptionError
from ocr_plugins.execution.process_pool import configure_dedicated_process
from ocr_plugins.execution.timeouts import has_abandoned_threads

INTERRUPTED_EXIT_STATUS = 130

app = App(
    name="ocr-plugins",
    help="Read photos, signs and pages that mix scripts with Tesseract, with no language given.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)
for command in (
    read.read,
    clean.clean,
    identify.identify,
    review.review,
    convert.convert,
    evaluate.evaluate,
    explain.explain,
    packs.app,
    plugins.plugins,
    train.app,
):
    app.command(command)


def main() -> int:
    """Run the command line, and return its exit status."""
    configure_dedicated_process()
    logging.basicConfig(format="ocr-plugins: %(message)s")
    status = _run_app()
    if has_abandoned_threads():  # Python would wait for a timed-out page at exit
        sys.stdout.flush()
        os._exit(status)
    return status


def _run_app() -> int:
    try:
        return int(app(exit_on_error=False) or 0)
    except CycloptsError:
        return OptionError.exit_status
    except ClusterError as error:
        print_message(f"{error}; `--resume` continues from here")
        return error.exit_status
    except OcrError as error:
        print_message(str(error))
        return error.exit_status
    except KeyboardInterrupt:
        print_message("interrupted; in an output directory, `--resume` continues from here")
        return INTERRUPTED_EXIT_STATUS
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        print_message(str(error))
        return 1
