"""The destinations of a command's results: a directory, one file, or standard output."""

import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import BinaryIO, Protocol, cast

from ocr_plugins.batch.inputs import Input
from ocr_plugins.batch.output_directory import CommittedOutputs, OutputDirectory, Provenance
from ocr_plugins.files import AtomicFile
from ocr_plugins.formats.writer import OutputOpener, create_single_file_opener

type OutputWriter = Callable[[OutputOpener], Provenance]  # writes all the outputs of one input
_MAX_BUFFER_BYTES = 1 << 24  # larger outputs go to a temporary file


class Destination(Protocol):
    def receive(self, item: Input, write: OutputWriter) -> CommittedOutputs:
        """Call `write` to create the outputs of `item`. If it raises, none of them appears."""


class DirectoryDestination:
    """Outputs are named after their inputs."""

    def __init__(self, directory: OutputDirectory) -> None:
        self._directory = directory

    def receive(self, item: Input, write: OutputWriter) -> CommittedOutputs:
        temporary_files: dict[str, AtomicFile] = {}
        with ExitStack() as stack:

            def open_output(suffix: str) -> BinaryIO:
                previous = next(reversed(temporary_files.values()), None)
                temporary_files[suffix] = temporary_file = stack.enter_context(
                    self._directory.create_temporary_file(item, suffix)
                )
                if previous and previous.path.suffix == temporary_file.path.suffix:
                    previous.sync()  # the previous page is complete; limit the open files
                return temporary_file.file

            return self._directory.commit(write(open_output), temporary_files)


class FileDestination:
    """One named file. Its directory is locked only briefly, so that other runs can write there."""

    def __init__(
        self, path: Path, directory: Callable[[], AbstractContextManager[OutputDirectory]]
    ) -> None:
        self._path, self._directory = path, directory

    def receive(self, item: Input, write: OutputWriter) -> CommittedOutputs:
        with self._directory() as directory:
            directory.check_replaceable(self._path.name)
        with AtomicFile(self._path) as temporary_file:
            provenance = write(create_single_file_opener(temporary_file.file))
            with self._directory() as directory:
                directory.check_replaceable(self._path.name)
                return CommittedOutputs(
                    directory.commit_as(provenance, {self._path.name: temporary_file})
                )


class StdoutDestination:
    """Standard output, with `separator` between the results of two inputs."""

    def __init__(self, separator: bytes) -> None:
        self._separator, self._next_prefix = separator, b""

    def receive(self, item: Input, write: OutputWriter) -> CommittedOutputs:
        with tempfile.SpooledTemporaryFile(_MAX_BUFFER_BYTES) as buffer:
            write(create_single_file_opener(cast(BinaryIO, buffer)))
            buffer.seek(0)
            sys.stdout.buffer.write(self._next_prefix)
            shutil.copyfileobj(buffer, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        self._next_prefix = self._separator
        return CommittedOutputs()
