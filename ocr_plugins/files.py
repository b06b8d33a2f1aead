"""Atomic file writes, and signatures that detect changed files."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import lru_cache, wraps
from pathlib import Path
from typing import Self

type PortableSignature = tuple[int, int]  # size in bytes, modification time in nanoseconds
type FileSignature = tuple[int, ...]


def get_portable_signature(path: Path) -> PortableSignature | None:
    """Return the size and modification time of `path`, or `None` if it is missing."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def get_file_signature(path: Path) -> FileSignature | None:
    """Return a value that changes when `path` is modified or replaced; `None` if it is missing.

    Unlike a `PortableSignature` it detects a copy that preserves size and time, but it is not
    valid across machines.
    """
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def cache_by_file_signature[Result](
    max_entry_count: int,
) -> Callable[[Callable[[Path], Result]], Callable[[Path], Result]]:
    """Return a decorator that caches a function of a path until the file at that path changes.

    Args:
        max_entry_count: The number of most recently used results to keep.
    """

    def decorate(function: Callable[[Path], Result]) -> Callable[[Path], Result]:
        @lru_cache(max_entry_count)
        def call_cached(path: Path, _signature: FileSignature | None) -> Result:
            return function(path)

        @wraps(function)
        def call_with_signature(path: Path) -> Result:
            return call_cached(path, get_file_signature(path))

        return call_with_signature

    return decorate


@cache_by_file_signature(max_entry_count=512)
def compute_checksum(path: Path) -> str | None:
    """Return the hexadecimal SHA-256 of the file at `path`, or `None` if it cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


class AtomicFile:
    """A temporary file beside `path`, which `commit` renames atomically.

    A `tag` fixes the temporary name, so that a later run removes what a killed run left.
    """

    def __init__(self, path: Path, tag: str | None = None) -> None:
        self.path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        self._temporary_path = path.with_name(f".{tag or secrets.token_hex()}.partial")
        self._temporary_path.unlink(missing_ok=True)
        self.file = self._temporary_path.open("xb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.file.close()
        finally:
            self._temporary_path.unlink(missing_ok=True)

    def sync(self) -> Path:
        """Flush, fsync and close the temporary file, and return its path."""
        if not self.file.closed:
            self.file.flush()
            os.fsync(self.file.fileno())
            self.file.close()
        return self._temporary_path

    def commit(self, path: Path | None = None) -> None:
        """Rename the file to `path`, by default its own, replacing any existing file."""
        self.sync().replace(path or self.path)


def commit_all(files: Mapping[Path, AtomicFile]) -> None:
    """Rename each of `files` to its key. If one rename fails, restore every destination and raise."""
    with ExitStack() as cleanup, ExitStack() as rollback:
        for index, (path, file) in enumerate(files.items(), 1):
            backup_path = file.sync().with_suffix(".backup.partial")
            needs_backup = index < len(files) and os.path.lexists(path)
            backup_path.unlink(missing_ok=True)  # left by a killed run
            if needs_backup:
                cleanup.callback(backup_path.unlink, missing_ok=True)
                try:
                    os.link(path, backup_path, follow_symlinks=False)
                except OSError, NotImplementedError:  # FAT and some network shares lack hard links
                    shutil.copy2(path, backup_path, follow_symlinks=False)
            file.commit(path)
            if needs_backup:
                rollback.callback(backup_path.replace, path)
            elif index < len(files):
                rollback.callback(path.unlink)
        rollback.pop_all()
