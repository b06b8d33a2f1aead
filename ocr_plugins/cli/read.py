"""`ocr-plugins read`."""

from ocr_plugins.cli.arguments import (
    DEFAULT_BATCH_ARGUMENTS,
    DEFAULT_READ_ARGUMENTS,
    BatchArguments,
    Formats,
    Inputs,
    Output,
    ReadArguments,
    select_formats,
)


def read(
    inputs: Inputs,
    /,
    *,
    output: Output = None,
    format: Formats = (),
    read_arguments: ReadArguments = DEFAULT_READ_ARGUMENTS,
    batch_arguments: BatchArguments = DEFAULT_BATCH_ARGUMENTS,
) -> int:
    """Read the text."""
    from ocr_plugins.batch.jobs import ReadJob
    from ocr_plugins.cli.batches import run_batch

    formats = select_formats(format, output)
    return run_batch(ReadJob(formats), inputs, output, read_arguments, batch_arguments)
