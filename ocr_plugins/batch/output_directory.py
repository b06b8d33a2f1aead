"""An output directory, in which a result never replaces another result or a user's file."""

import filecmp
import hashlib
import json
import logging
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path

from filelock import FileLock, Timeout

from ocr_plugins.batch.inputs import STANDARD_INPUT, Input
from ocr_plugins.batch.journal import Entry, Journal, fold_case
from ocr_plugins.batch.settings import RunSettings
from ocr_plugins.errors import OutputError
from ocr_plugins.files import AtomicFile, PortableSignature, commit_all, get_portable_signature

log = logging.getLogger("ocr_plugins")
_LOCK_NAME = ".ocr-plugins.lock"
# Quotes within JSON strings are escaped, so recognized text cannot match.
_CORRECTION_MARKER = re.compile(r'"(accepted|edited)"\s*:\s*true|"source"\s*:\s*"correction"')


@dataclass(frozen=True)
class Provenance:
    """What a set of outputs was created from."""

    item: Input
    signature: (
        PortableSignature | None
    )  # from before the input was read; `None` if it should be read again
    pages: tuple[int, ...] | None = None  # the pages in each output, if not all
    used_packs: Collection[str] = ()  # names of the packs that recognized its text


@dataclass(frozen=True)
class CommittedOutputs:
    """The output `paths`, and for those with a fallback name, the file that has the preferred one."""

    paths: Sequence[Path] = ()
    conflicts: Mapping[Path, Path] = field(default_factory=dict)


@contextmanager
def open_output_directory(
    path: Path, inputs: Sequence[Input], settings: RunSettings, overwrite: bool
) -> Iterator[OutputDirectory]:
    """Lock the directory `path` for this run, waiting for any other run to release it.

    `inputs` are never replaced. With `overwrite`, other files that we did not write may be,
    except for proofread JSON results.
    """
    lock = FileLock(path / _LOCK_NAME)
    try:
        path.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            log.warning("another run is writing into %s; waiting for it to end", path)
            lock.acquire()
    except OSError as error:
        raise OutputError(f"cannot write into {path}: {error.strerror}") from error
    try:
        yield OutputDirectory(path, inputs, settings, overwrite)
    finally:
        lock.release()


class OutputDirectory:
    """A locked output directory, from `open_output_directory`."""

    def __init__(
        self, path: Path, inputs: Sequence[Input], settings: RunSettings, overwrite: bool
    ) -> None:
        self._path, self._settings, self._overwrite = path, settings, overwrite
        self._journal = Journal(path)
        user_inputs = [item for item in inputs if not self.is_own_output(item.path)]
        self._inputs = {fold_case(os.path.realpath(item.path)) for item in user_inputs}
        self._stems = Counter(fold_case(item.stem) for item in user_inputs)

    def is_own_output(self, path: Path) -> bool:
        """Return whether `path` is an unmodified output of an earlier run."""
        return self._journal.find_origin(self._get_journal_key(path)) is not None

    def has_finished(self, item: Input) -> bool:
        """Return whether the outputs of `item` exist and are current. A user-corrected one counts."""
        key, settings = self._get_journal_key(item.path), self._settings
        fingerprints = (settings.fingerprint, *settings.legacy_fingerprints)
        entry = next(
            filter(None, (self._journal.get_latest_entry(key, value) for value in fingerprints)),
            None,
        )
        if not entry or not entry.signature or entry.signature != get_portable_signature(item.path):
            return False
        if not settings.has_same_packs(entry):
            log.debug("%r is outdated: a pack or word list has changed", str(item.path))
            return False
        for name, written in entry.outputs.items():
            current = get_portable_signature(self._path / name)
            corrected = current and not self._journal.find_origin(name) and not self._overwrite
            if current != written and not (corrected or self._has_corrections(name)):
                return False
        return True

    def create_temporary_file(self, item: Input, suffix: str) -> AtomicFile:
        """Return a hidden file for the output of `item` with `suffix`."""
        name = f"{item.stem}{suffix}"
        return AtomicFile(self._path / name, hashlib.sha256(os.fsencode(name)).hexdigest())

    def commit(
        self, provenance: Provenance, temporary_files: Mapping[str, AtomicFile]
    ) -> CommittedOutputs:
        """Rename each of `temporary_files` to the first free name of `NAME`, `NAME.EXT`,
        `NAME.EXT-N`.

        Each name gets the suffix that is the file's key. The names are chosen only now, since
        files may have appeared or changed during recognition.
        """
        full_name, stem = provenance.item.relative, provenance.item.stem
        preferred_bases = [stem, full_name] if self._stems[fold_case(stem)] <= 1 else [full_name]
        named, conflicts = {}, {}
        for suffix, temporary_file in temporary_files.items():
            names = (
                f"{base}{suffix}"
                for base in chain(preferred_bases, (f"{full_name}-{n}" for n in count(2)))
            )
            name = next(
                name for name in names if self._is_free(name, provenance, temporary_file.sync())
            )
            named[name] = temporary_file
            if name != (preferred_name := f"{preferred_bases[0]}{suffix}"):
                conflicts[self._path / name] = self._path / preferred_name
        return CommittedOutputs(self.commit_as(provenance, named), conflicts)

    def commit_as(
        self, provenance: Provenance, temporary_files: Mapping[str, AtomicFile]
    ) -> list[Path]:
        """Rename each of `temporary_files` to its key, and record them in the journal."""
        signatures = {
            name: get_portable_signature(temporary_file.sync())
            for name, temporary_file in temporary_files.items()
        }
        # The journal is written first: an entry without its files only repeats the work.
        self._journal.add(
            Entry(
                self._get_journal_key(provenance.item.path),
                provenance.signature,
                self._settings.fingerprint,
                signatures,
                provenance.pages,
                self._settings.get_pack_versions(provenance.used_packs),
            )
        )
        commit_all(
            {self._path / name: temporary_file for name, temporary_file in temporary_files.items()}
        )
        return [self._path / name for name in temporary_files]

    def check_replaceable(self, name: str) -> None:
        """Raise `OutputError` if writing the user-named file `name` would lose data."""
        path = self._path / name
        if self._is_input(path):
            raise OutputError(f"the result would replace its input, {path}; give `-o` another name")
        if self._has_corrections(name):
            raise OutputError(f"{path} has corrections or accepted lines; give `-o` another name")
        if os.path.lexists(path) and not (self._overwrite or self._journal.find_origin(name)):
            raise OutputError(
                f"{path} was not written by ocr-plugins, or has changed; `--overwrite` replaces it"
            )

    def _is_free(self, name: str, provenance: Provenance, temporary_file: Path) -> bool:
        path = self._path / name
        if not os.path.lexists(path):
            return not self._is_input(path)
        if self._has_corrections(name):
            return False
        if origin := self._journal.find_origin(name):
            loses_pages = provenance.pages and not (
                origin.pages and {*origin.pages} <= {*provenance.pages}
            )
            is_same_input = origin.input == self._get_journal_key(provenance.item.path)
            return is_same_input and (self._overwrite or not loses_pages)
        if self._is_input(path) or path.is_dir():
            return False
        # Copying a directory changes the modification times of our files, but not their contents.
        is_copy = (
            bool(self._journal.list_entries(name))
            and path.is_file()
            and filecmp.cmp(path, temporary_file, False)
        )
        return self._overwrite or is_copy

    def _has_corrections(self, name: str) -> bool:
        """Return whether the file `name` is a proofread JSON result, which is never replaced."""
        path, origin = self._path / name, self._journal.find_origin(name)
        if origin and origin.settings == self._settings.fingerprint:
            return False  # an unmodified output of the same command, such as a converted copy
        if path.suffix.lower() != ".json" or not path.is_file():
            return False
        data = path.read_bytes()
        return bool(_CORRECTION_MARKER.search(data.decode(json.detect_encoding(data), "replace")))

    def _is_input(self, path: Path) -> bool:
        return fold_case(os.path.realpath(path)) in self._inputs

    def _get_journal_key(self, path: Path) -> str:
        if path == STANDARD_INPUT:
            return str(path)
        try:
            return os.path.relpath(path, self._path)
        except ValueError:  # on Windows, there is no relative path between drives
            return os.path.abspath(path)
