"""Expanding the paths that a user names to input files."""

import os
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

STANDARD_INPUT = STANDARD_OUTPUT = Path("-")
INPUT_SUFFIXES = frozenset(
    ".png .jpg .jpeg .jpe .jfif .mpo .tif .tiff .webp .bmp .gif .jp2 .j2k .jpx .heic .heif .avif "
    ".pbm .pgm .ppm .pnm .pdf".split()
)


@dataclass(frozen=True)
class Input:
    """An input file."""

    path: Path
    relative: Path  # its path under the output directory

    @property
    def stem(self) -> Path:
        """`relative` without its suffix."""
        return self.relative.with_name(self.relative.stem)

    def is_file(self, path: Path) -> bool:
        """Return whether `path` resolves to this input."""
        return os.path.realpath(path) == os.path.realpath(self.path)


def find_inputs(
    paths: Sequence[Path], output: Path | None, suffixes: Container[str] = INPUT_SUFFIXES
) -> list[Input]:
    """Return the files in `paths` and those with one of `suffixes` under its directories, each once.

    The directory `output` is skipped.
    """
    directory_count = sum(os.path.isdir(path) for path in paths)
    unique_inputs: dict[Path, Input] = {}
    for path in paths:
        if path == STANDARD_INPUT:
            inputs = [Input(path, Path("stdin"))]
        elif os.path.isdir(path):
            prefix = path.resolve().name if directory_count > 1 else ""
            inputs = [
                Input(file, prefix / file.relative_to(path))
                for file in _walk_directory(path, output, suffixes)
            ]
        else:
            inputs = [Input(path, Path(path.name))]
        for item in inputs:
            unique_inputs.setdefault(item.path.absolute(), item)
    return list(unique_inputs.values())


def _walk_directory(
    directory: Path, output: Path | None, suffixes: Container[str]
) -> Iterator[Path]:
    try:
        entries = sorted(os.scandir(directory), key=lambda entry: entry.name)
    except OSError:
        yield directory  # it then fails as an input, with the cause
        return
    for entry in entries:
        path = Path(entry.path)
        if entry.name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            if output is None or path.resolve() != output.resolve():
                yield from _walk_directory(path, output, suffixes)
        elif path.suffix.lower() in suffixes and (entry.is_file() or entry.is_symlink()):
            yield path
