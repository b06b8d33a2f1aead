"""`ocr-plugins explain`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ocr_plugins.cli.arguments import DEFAULT_READ_ARGUMENTS, ReadArguments
from ocr_plugins.options import parse_page_ranges


def explain(
    image: Path,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o", show_default=False)] = Path(),
    overwrite: bool = False,
    read_arguments: ReadArguments = DEFAULT_READ_ARGUMENTS,
) -> int:
    """Draw every stage of reading one page, side by side.

    Args:
        image: An image or a PDF; `--pages` selects the page.
        output: The PNG to write, or its directory; by default `./NAME.explained.png`.
        overwrite: Replace a file that ocr-plugins did not write, or that has changed since.
    """
    from ocr_plugins.batch.runner import Batch, Target
    from ocr_plugins.cli.batches import report_outcome
    from ocr_plugins.cli.panels import ExplainJob

    first_page = min(first for first, _ in parse_page_ranges(read_arguments.pages))
    options = replace(read_arguments.to_options(), pages=str(first_page))
    with Batch(ExplainJob(), [image], options, Target(output, overwrite=overwrite)) as batch:
        outcomes = list(batch.run(None))
    for outcome in outcomes:
        report_outcome(outcome, set(), verbose=False)
        for path in outcome.outputs.paths:
            print(path)
    return max((outcome.error.exit_status for outcome in outcomes if outcome.error), default=0)
