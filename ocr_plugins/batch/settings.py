"""Everything besides the input that a batch's outputs depend on, as the journal stores it."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ocr_plugins.batch.journal import Entry
from ocr_plugins.files import compute_checksum, get_file_signature, get_portable_signature
from ocr_plugins.options import Options
from ocr_plugins.scripts import SCRIPTS
from ocr_plugins.tesseract.engines import get_word_list_paths
from ocr_plugins.tesseract.packs import find_installed_packs, is_default_pack

FINGERPRINT_DIGIT_COUNT = 16
# Options that do not affect a finished output, with the values that legacy fingerprints give them.
EXECUTION_OPTIONS = {"max_pixels": 0, "timeout": 0, "jobs": None}
# Stored instead of a checksum for stock and bundled packs, so that an upgrade invalidates nothing.
DEFAULT_PACK_VERSION = "default"
# Releases 0.1.0 and 0.2.0 hashed this text. It is stored data, and must not follow any renaming.
LEGACY_TEMPLATE = "('0.1.0', {job}, Options({options}), {model_stamp})"
LEGACY_JOB_TEMPLATES = {
    "read": "Read(formats={formats!a})",
    "clean": "Clean(mask={mask}, straighten={straighten})",
    "identify": "Identify(as_json={json}, with_name={with_name})",
}
LEGACY_OPTION_NAMES = """lang method router model tessdata_dir stock_packs pack skip_missing layout
variables pages max_pixels timeout jobs disable""".split()


class RunSettings:
    """The settings of one run, and the state of its packs and other files when it started.

    Args:
        job_settings: The result of `Job.get_settings`.
        options: The options of the run.

    Attributes:
        fingerprint: Identifies the settings, and the contents of the model and the word lists.
            Options at their defaults are omitted, so adding an option does not change it.
        legacy_fingerprints: What releases 0.2.0 and 0.1.0 stored for the same settings.
    """

    def __init__(self, job_settings: Mapping[str, object], options: Options) -> None:
        defaults = vars(type(options)())
        changed_options = {
            name: value
            for name, value in vars(options).items()
            if value != defaults[name] and name not in EXECUTION_OPTIONS
        }
        self._file_paths = get_word_list_paths(options.variables)
        self._file_paths += [options.model] if options.model else []
        checksums = list(map(compute_checksum, self._file_paths))
        self.fingerprint = _hash_text(
            json.dumps([job_settings, changed_options, checksums], sort_keys=True, default=str)
        )
        self.legacy_fingerprints = [
            _compute_legacy_fingerprint(job_settings, options, changed_options, disable)
            for disable in (options.disable, list(options.disable))  # 0.1.0 kept a given list
        ]
        self._pack_paths = find_installed_packs(options.tessdata_dir, options.stock_packs)
        self._pack_signatures = {
            name: get_file_signature(path) for name, path in self._pack_paths.items()
        }
        self._named_packs = {*options.lang.split("+"), *options.pack.values()} - {"auto"}
        self._selectable_packs = set(self._named_packs)
        if options.lang == "auto":
            for script in SCRIPTS.values():
                self._selectable_packs |= {*script.packs, script.script_pack}
                self._selectable_packs.add(f"script/{script.script_pack}")

    def get_pack_versions(self, used_packs: Iterable[str]) -> dict[str, str | None]:
        """Return the version of each pack that is in `used_packs` or named in the options."""
        return {name: self._get_version(name) for name in sorted({*used_packs, *self._named_packs})}

    def has_same_packs(self, entry: Entry) -> bool:
        """Return whether the outputs of `entry` were made with the packs that are installed now.

        A legacy entry lists no packs. It is outdated if a word list or a selectable custom pack was
        modified after its outputs.
        """
        if entry.pack_versions is not None:
            return all(
                version is not None and version == self._get_version(name)
                for name, version in entry.pack_versions.items()
            )
        output_time_ns = min(
            (written[1] for written in entry.outputs.values() if written), default=0
        )

        def is_newer(path: Path) -> bool:
            return (get_portable_signature(path) or (0, 0))[1] > output_time_ns

        pack_paths = (
            self._pack_paths[name] for name in self._selectable_packs & {*self._pack_paths}
        )
        return not any(map(is_newer, self._file_paths)) and all(
            map(is_default_pack, filter(is_newer, pack_paths))
        )

    def _get_version(self, pack_name: str) -> str | None:
        """Return `None` if the pack is not installed, or was replaced after the run started."""
        path = self._pack_paths.get(pack_name)
        if path is None or get_file_signature(path) != self._pack_signatures[pack_name]:
            return None
        return DEFAULT_PACK_VERSION if is_default_pack(path) else compute_checksum(path)


def _compute_legacy_fingerprint(
    job_settings: Mapping[str, object],
    options: Options,
    changed_options: Mapping[str, object],
    disable: Sequence[str],
) -> str:
    job_template = LEGACY_JOB_TEMPLATES.get(str(job_settings["command"]), "")
    values = vars(options) | EXECUTION_OPTIONS | {"disable": disable}
    option_texts = (
        f"{name}={values[name]!a}"
        for name in dict.fromkeys([*LEGACY_OPTION_NAMES, *changed_options])
        if name != "stock_packs" or options.stock_packs  # 0.2.0 added it, and named it only if set
    )
    return _hash_text(
        LEGACY_TEMPLATE.format(
            job=job_template.format_map(job_settings),
            options=", ".join(option_texts),
            model_stamp=options.model and list(get_portable_signature(options.model) or ()),
        )
    )


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:FINGERPRINT_DIGIT_COUNT]
