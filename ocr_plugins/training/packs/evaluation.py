"""Evaluating a pack with Tesseract itself."""

import tempfile
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from ocr_plugins.tesseract.engines import recognize_line
from ocr_plugins.tesseract.packs import PACK_SUFFIX
from ocr_plugins.training.packs.lines import Cropping, LabeledStrip, crop_line
from ocr_plugins.training.packs.traineddata import Pack


def recognize_lines(lines: Sequence[LabeledStrip], pack_path: Path) -> list[str]:
    """Return the NFC text that the pack at `pack_path` outputs for each of `lines`."""
    results = (recognize_line(crop_line(line, Cropping()), pack_path, {}) for line in lines)
    return [
        unicodedata.normalize("NFC", " ".join(word.text for word in words)) for words in results
    ]


def compute_error_rate(lines: Sequence[LabeledStrip], pack_path: Path) -> float:
    """Return the character error rate of the pack at `pack_path` on `lines`."""
    labels = [line.text for line in lines]
    distances = map(Levenshtein.distance, recognize_lines(lines, pack_path), labels, strict=True)
    return sum(distances) / sum(map(len, labels))


@contextmanager
def write_temporary_pack(pack: Pack) -> Iterator[Path]:
    """Write `pack` to a temporary file and yield its path."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, f"fine_tuned{PACK_SUFFIX}")
        path.write_bytes(pack.to_bytes())
        yield path
