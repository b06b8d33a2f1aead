"""`ocr-plugins convert`."""

from pathlib import Path

from ocr_plugins.cli.arguments import BatchArguments, Formats, Output, ReadArguments, select_formats


def convert(
    results: list[Path],
    /,
    *,
    output: Output = None,
    format: Formats = (),
    pages: str | None = None,
    skip_roles: tuple[str, ...] = (),
    overwrite: bool = False,
) -> int:
    """Write stored or corrected JSON results in another format.

    Args:
        results: JSON files from `read -f json`, or directories of them.
        pages: The pages to write, as in `1-3,7,10-`.
        skip_roles: Roles of blocks to omit, as in `header,footer`.
        overwrite: Replace files that ocr-plugins did not write, or that have changed since.
    """
    from ocr_plugins.batch.conversion import ConvertJob
    from ocr_plugins.cli.batches import run_batch

    job = ConvertJob(select_formats(format, output))
    arguments = ReadArguments(pages=pages, skip_roles=skip_roles)
    return run_batch(job, results, output, arguments, BatchArguments(overwrite=overwrite))
