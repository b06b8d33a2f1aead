"""`ocr-plugins identify`."""

from ocr_plugins.batch.inputs import STANDARD_OUTPUT
from ocr_plugins.cli.arguments import (
    DEFAULT_BATCH_ARGUMENTS,
    DEFAULT_READ_ARGUMENTS,
    BatchArguments,
    Inputs,
    Output,
    ReadArguments,
)


def identify(
    inputs: Inputs,
    /,
    *,
    output: Output = None,
    json: bool = False,
    read_arguments: ReadArguments = DEFAULT_READ_ARGUMENTS,
    batch_arguments: BatchArguments = DEFAULT_BATCH_ARGUMENTS,
) -> int:
    """Print the packs that the text needs, ready for `tesseract -l`.

    Args:
        json: Print the file, the packs and each script's fraction of the text.
    """
    from ocr_plugins.batch.jobs import IdentifyJob
    from ocr_plugins.cli.batches import run_batch

    with_name = output in (None, STANDARD_OUTPUT) and (len(inputs) > 1 or inputs[0].is_dir())
    return run_batch(IdentifyJob(json, with_name), inputs, output, read_arguments, batch_arguments)
