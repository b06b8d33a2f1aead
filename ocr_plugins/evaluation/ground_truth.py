"""The ground-truth text file beside an image."""

import json
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from ocr_plugins.errors import InputError


def find_ground_truth(image_path: Path, suffixes: Sequence[str] = (".gt.txt",)) -> Path | None:
    """Return the text file of `image_path` that has the first possible of `suffixes`, if any."""
    # tesstrain's images may be called NAME.bin.png or NAME.nrm.png.
    stem = image_path.stem
    names = (image_path.name, stem, stem.removesuffix(".bin").removesuffix(".nrm"))
    paths = (image_path.with_name(name + suffix) for suffix in suffixes for name in names)
    return next(filter(Path.is_file, paths), None)


def load_ground_truth(path: Path) -> str:
    """Return the text of the UTF-8 or UTF-16 file `path` in NFC. Raise `InputError` otherwise."""
    data = path.read_bytes()
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is neither UTF-8 nor UTF-16; save it as one of them") from error
    return unicodedata.normalize("NFC", text).strip()
