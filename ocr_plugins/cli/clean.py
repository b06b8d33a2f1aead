"""`ocr-plugins clean`."""

from ocr_plugins.cli.arguments import (
    DEFAULT_BATCH_ARGUMENTS,
    DEFAULT_READ_ARGUMENTS,
    BatchArguments,
    Inputs,
    Output,
    ReadArguments,
)


def clean(
    inputs: Inputs,
    /,
    *,
    output: Output,
    mask: bool = False,
    straighten: bool = False,
    read_arguments: ReadArguments = DEFAULT_READ_ARGUMENTS,
    batch_arguments: BatchArguments = DEFAULT_BATCH_ARGUMENTS,
) -> int:
    """Write each page as a PNG of its text alone, dark on white.

    Args:
        mask: Use pure black and white.
        straighten: Remove rotation, perspective and curl, and scale the text to Tesseract's
            preferred size, instead of keeping the input's coordinates.
    """
    from ocr_plugins.batch.jobs import CleanJob
    from ocr_plugins.cli.batches import run_batch

    return run_batch(CleanJob(mask, straighten), inputs, output, read_arguments, batch_arguments)
