"""Writing trained models without overwriting or corrupting existing files."""

from pathlib import Path

from ocr_plugins.errors import OutputError
from ocr_plugins.files import AtomicFile


def check_output_path(path: Path, overwrite: bool) -> None:
    """Raise `OutputError` if `path` is a directory, or if it exists and `overwrite` is false."""
    if path.is_dir():
        raise OutputError(f"the output path {path} is a directory; expected a file path")
    if path.exists() and not overwrite:
        raise OutputError(f"{path} exists; pass `--overwrite` to replace it")


def write_atomically(path: Path, data: bytes) -> None:
    """Write `data` to a temporary file and rename it to `path`."""
    with AtomicFile(path) as temporary:
        temporary.file.write(data)
        temporary.commit()
