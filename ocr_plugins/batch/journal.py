"""The journal: a record, in an output directory, of each file written there and of its source."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ocr_plugins.files import PortableSignature, get_portable_signature

JOURNAL_NAME = ".ocr-plugins-journal.jsonl"


@dataclass(frozen=True)
class Entry:
    """One line of the journal: the outputs of one input."""

    input: str  # relative to the directory, so that both can be moved together
    signature: PortableSignature | None  # the input's; `None` if it should be read again
    settings: str  # `RunSettings.fingerprint`, or one of its `legacy_fingerprints`
    outputs: Mapping[str, PortableSignature | None]  # by name within the directory
    pages: tuple[int, ...] | None = None  # the pages in the outputs, if not all
    pack_versions: Mapping[str, str | None] | None = None  # by pack name; `None` if legacy


class Journal:
    """The journal of `directory`. The caller must hold the directory's lock."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._latest: dict[tuple[str, str], Entry] = {}
        self._writes: dict[str, list[tuple[PortableSignature | None, Entry]]] = {}
        with suppress(FileNotFoundError), (directory / JOURNAL_NAME).open("rb") as journal:
            for line in journal:
                with suppress(ValueError):  # a line truncated by a power failure
                    self._index_entry(_parse_entry(line))

    def get_latest_entry(self, input: str, settings: str) -> Entry | None:
        """Return the last entry for `input` with the fingerprint `settings`."""
        return self._latest.get((input, settings))

    def find_origin(self, name: str) -> Entry | None:
        """Return the entry that wrote the file `name`, unless it is foreign or has changed since."""
        current = get_portable_signature(self._directory / name)
        writes = reversed(self._writes.get(fold_case(name), []))
        return next((entry for written, entry in writes if written == current), None)

    def list_entries(self, name: str) -> list[Entry]:
        """Return the entries that have an output called `name`, newest first."""
        return [entry for _, entry in reversed(self._writes.get(fold_case(name), []))]

    def add(self, entry: Entry) -> None:
        """Append `entry`, and fsync the journal."""
        with (self._directory / JOURNAL_NAME).open("a") as journal:
            journal.write("\n" + json.dumps(_serialize_entry(entry)))
            journal.flush()
            os.fsync(journal.fileno())
        self._index_entry(entry)

    def _index_entry(self, entry: Entry) -> None:
        self._latest[entry.input, entry.settings] = entry
        for name, written in entry.outputs.items():
            self._writes.setdefault(fold_case(name), []).append((written, entry))


def fold_case(name: str | Path) -> str:
    """Return `name` case-folded, since many file systems ignore case."""
    return str(name).casefold()


def _serialize_entry(entry: Entry) -> dict[str, object]:
    """Return the JSON object for `entry`. Its keys are stored data, independent of field names."""
    return {
        "input": entry.input,
        "stamp": entry.signature,
        "settings": entry.settings,
        "outputs": entry.outputs,
        "pages": entry.pages,
        "pack_versions": entry.pack_versions,
    }


def _parse_entry(line: bytes) -> Entry:
    stored = json.loads(line)
    return Entry(
        stored["input"],
        stored["stamp"] and tuple(stored["stamp"]),
        stored["settings"],
        {name: written and tuple(written) for name, written in stored["outputs"].items()},
        stored.get("pages") and tuple(stored["pages"]),
        stored.get("pack_versions"),
    )
