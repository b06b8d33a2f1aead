"""Finding packs, which are Tesseract's traineddata files."""

import os
import re
import struct
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path

from platformdirs import user_data_path

from ocr_plugins.errors import OptionError
from ocr_plugins.files import cache_by_file_signature, compute_checksum
from ocr_plugins.scripts import HAN_SCRIPTS, PAPER_SCRIPTS, SCRIPTS
from ocr_plugins.tesseract.stock_executable import find_stock_executable

PACK_SUFFIX = ".traineddata"
EXECUTABLE_ENVIRONMENT_VARIABLE = "_OCR_PLUGINS_TESSERACT"
DOWNLOAD_URL = "https://raw.githubusercontent.com/tesseract-ocr/tessdata_fast/4.1.0"
_BUNDLED_DIRECTORY = Path(__file__).parents[1] / "models"
# The stock packs that each bundled file replaces. Those of `eng` have their words in its DAWG.
_REPLACED_PACKS = {
    "eng": ("eng", "deu", "fra", "ita", "nld", "por", "spa"),
} | {name: (name,) for name in "hin san kan tel ben ara urd".split()}
_BUNDLED_PATHS = {
    name: _BUNDLED_DIRECTORY / (stem + PACK_SUFFIX)
    for stem, names in _REPLACED_PACKS.items()
    for name in names
}
_LATIN_LETTER_DISCOUNT = 4  # packs for other scripts include Latin letters too
_LSTM_UNICHARSET_INDEX = 21  # in a pack's table of contents


def get_user_directory() -> Path:
    """Return the directory into which `packs install` downloads."""
    return user_data_path("ocr-plugins", appauthor=False) / "tessdata"


def get_pack_directories(tessdata_dir: Path | None) -> list[Path]:
    """Return the directories to search in order: `tessdata_dir` alone, if it is given."""
    if tessdata_dir:
        if not Path(tessdata_dir).is_dir():
            raise OptionError(f"the pack directory {tessdata_dir} does not exist")
        return [Path(tessdata_dir)]
    directories = (os.environ.get("TESSDATA_PREFIX"), get_user_directory(), get_system_directory())
    return [Path(directory) for directory in directories if directory]


def get_system_directory() -> Path | None:
    """Return the built-in tessdata directory of the `tesseract` executable, if there is one."""
    executable = find_stock_executable(get_tesseract_executable())
    return executable.tessdata_directory if executable else None


def get_tesseract_executable() -> str:
    """Return the executable that pytesseract's `tesseract_cmd`, or a worker's parent, names."""
    default = os.environ.get(EXECUTABLE_ENVIRONMENT_VARIABLE, "tesseract")
    return str(getattr(sys.modules.get("pytesseract.pytesseract"), "tesseract_cmd", default))


def find_installed_packs(tessdata_dir: Path | None = None, stock: bool = False) -> dict[str, Path]:
    """Return each pack's path, from the first directory that has it.

    The bundled packs replace stock or absent ones, unless `stock` is set or `tessdata_dir` is given.
    """
    packs: dict[str, Path] = {}
    for directory in reversed(get_pack_directories(tessdata_dir)):
        for prefix in ("", "script/"):
            if os.access(directory / prefix, os.R_OK):
                packs |= _index_directory(directory, prefix, tuple(os.listdir(directory / prefix)))
    return packs if stock or tessdata_dir else packs | _select_bundled_packs(packs)


@cache
def is_bundled(pack: Path) -> bool:
    """Return whether the file `pack` is bundled with ocr-plugins."""
    return pack.parent == _BUNDLED_DIRECTORY


def is_default_pack(path: Path) -> bool:
    """Return whether `path` is a bundled pack or an unmodified stock pack."""
    return is_bundled(path) or _is_stock(path)


def format_install_hint(packs: Sequence[str]) -> str:
    """Return the remedy for an error message about the missing `packs`."""
    return f"install it with `ocr-plugins packs install {' '.join(packs)}`"


@cache_by_file_signature(max_entry_count=512)
def get_pack_scripts(path: Path) -> tuple[str, ...]:
    """Return the scripts of the pack at `path`. A custom pack is identified by its unicharset."""
    known = [
        code for code, script in SCRIPTS.items() if path.stem in (*script.packs, script.script_pack)
    ]
    if not known:
        names = Counter(
            re.findall(r"^\S+ \S+ \S+ ([A-Z]\w+) ", _read_unicharset(path), re.MULTILINE)
        )
        names["Latin"] //= _LATIN_LETTER_DISCOUNT
        del names["Common"]
        main = names.most_common(1)[0][0] if names else "none"
        known = [
            code
            for code, script in SCRIPTS.items()
            if script.script_pack in (main, f"{main}S", f"{main}T")
        ]
    # A pack for one Han script reads much of the others.
    return HAN_SCRIPTS if {*known} & {*HAN_SCRIPTS} else tuple(known)


def _select_bundled_packs(packs: Mapping[str, Path]) -> dict[str, Path]:
    """Return the bundled packs that replace the stock ones among `packs`, or fill in for absent ones.

    Any other build of a pack is the user's choice, and so is a script pack without language packs.
    No pack is added to such a script, since it would compete with the user's.
    """
    names = [name for name in _BUNDLED_PATHS if name in packs and _is_stock(packs[name])]
    for script in map(SCRIPTS.__getitem__, PAPER_SCRIPTS):
        present = [packs[name] for name in script.packs if name in packs]
        has_script_pack = script.script_pack in packs or f"script/{script.script_pack}" in packs
        absent = [name for name in script.packs if name in _BUNDLED_PATHS and name not in packs]
        if script.code == "Latn":
            names += ["eng"] * (not present and not has_script_pack)
        elif script.packs[0] in _BUNDLED_PATHS and (
            all(map(_is_stock, present)) if present else not has_script_pack
        ):
            names += absent
    return {name: _BUNDLED_PATHS[name] for name in names}


@cache_by_file_signature(max_entry_count=512)
def _is_stock(path: Path) -> bool:
    row = f"{compute_checksum(path)}  {path.name}"
    return row in files(__package__).joinpath("checksums.txt").read_text()


def _read_unicharset(path: Path) -> str:
    """Return the unicharset text. A pack starts with its part count (int32) and offsets (int64)."""
    pack = path.read_bytes()
    with suppress(struct.error):
        start, stop = struct.unpack_from(f"<i{_LSTM_UNICHARSET_INDEX + 2}q", pack)[-2:]
        return pack[max(start, 0) : max(stop, 0)].decode(errors="replace")
    return ""


@cache
def _index_directory(directory: Path, prefix: str, names: tuple[str, ...]) -> dict[str, Path]:
    return {
        prefix + name.removesuffix(PACK_SUFFIX): directory / prefix / name
        for name in names
        if name.endswith(PACK_SUFFIX)
    }
