"""Recognition for `ocr-plugins-tesseract`: from its input to Tesseract's output files."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from PIL import UnidentifiedImageError

from ocr_plugins.batch.scheduling import select_pages
from ocr_plugins.errors import InputError, OutputError
from ocr_plugins.integrations.config import parse_arguments
from ocr_plugins.integrations.dropin import parse_image_list, read_with_pipeline
from ocr_plugins.integrations.executable import prepare_executable_input
from ocr_plugins.integrations.tesseract_arguments import (
    EXTENSION_BY_CONFIG,
    CommandLine,
    is_enabled,
)
from ocr_plugins.loading import Source, create_snapshot
from ocr_plugins.options import Options


def recognize_input(
    command_line: CommandLine,
    variables: Mapping[str, str],
    jobs: int | None,
    run_stock_executable: Callable[[Sequence[str]], int],
) -> int:
    """Write the outputs that `command_line` requests, and return the exit status.

    Args:
        command_line: The arguments, including an image and an output base.
        variables: Those of `-c` and of the config files.
        jobs: The number of cores to use; `None` for all.
        run_stock_executable: Called with the arguments of a request that only Tesseract can serve.
    """
    image, output_base = str(command_line.image), str(command_line.output_base)
    config = parse_arguments(
        replace(command_line, variables=dict(variables)).format_options("--loglevel")
    )
    options = replace(config.create_options(), jobs=jobs)
    extensions = [
        extension
        for name, extension in EXTENSION_BY_CONFIG.items()
        if is_enabled(variables.get(f"tessedit_create_{name}", ""))
    ] or ["txt"]
    is_stdout = output_base in ("-", "stdout")
    paths = [] if is_stdout else [Path(f"{output_base}.{extension}") for extension in extensions]
    sources = _list_sources(image, options)
    _check_output_paths(paths, [image, *sources])
    if config.needs_tesseract:
        with prepare_executable_input(sources, extensions, options) as (input_path, arguments):
            arguments += [*command_line.format_options("-l"), *command_line.config_names]
            return run_stock_executable([input_path, output_base, *arguments])
    outputs = read_with_pipeline(sources, extensions, options, config)
    if is_stdout:
        sys.stdout.buffer.writelines(outputs)
        sys.stdout.buffer.flush()
    for path, output in zip(paths, outputs, strict=False):
        path.write_bytes(output)
    return 0


def _list_sources(image: str, options: Options) -> Sequence[Source]:
    """Return the input `image` or, if it is text in no image format, the files that it lists."""
    name = image
    try:
        source = sys.stdin.buffer if image in ("-", "stdin") else image
        snapshot = create_snapshot(source, options.max_pixels, file_may_change=False)
        try:
            select_pages(snapshot, options)
        except InputError as error:
            if not isinstance(error.__cause__, UnidentifiedImageError):
                raise
            content = snapshot if isinstance(snapshot, bytes) else Path(image).read_bytes()
            if b"\0" in content or not (names := parse_image_list(content)):
                raise
            for name in names:
                select_pages(name, options)
            return names
    except InputError as error:
        raise InputError(f"cannot read input file {name}: {error}") from error
    return [snapshot if isinstance(snapshot, bytes) else image]


def _check_output_paths(paths: Sequence[Path], sources: Sequence[Source]) -> None:
    """Raise `OutputError` if one of `paths` has no directory, or is one of `sources`."""
    input_paths = [Path(source) for source in sources if isinstance(source, str)]
    for path in paths:
        if not path.parent.is_dir():
            raise OutputError(f"cannot create {path}: its directory does not exist")
        if path.exists() and any(map(path.samefile, filter(Path.exists, input_paths))):
            raise OutputError(f"{path} is an input; choose another output base")
