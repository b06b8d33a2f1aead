"""Real word images for the script classifier, from one directory per script."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ocr_plugins.batch.inputs import find_inputs
from ocr_plugins.errors import InputError, OptionError
from ocr_plugins.execution.inference import Network
from ocr_plugins.imaging.arrays import Ints
from ocr_plugins.loading import load_pages
from ocr_plugins.options import Options
from ocr_plugins.routing.script_classifier import classify_strip
from ocr_plugins.scripts import DIGITS, LABELS, PUNCTUATION, SCRIPTS
from ocr_plugins.segmentation import default_method
from ocr_plugins.stages import Strip
from ocr_plugins.training.synthesis.lines import IGNORE_INDEX

log = logging.getLogger(__name__)
# The directory names of SIW-13 and CVSI that are not a script's name, code or pack.
_DIRECTORY_ALIASES = (
    "english:Latn roman:Latn hindi:Deva punjabi:Guru gujrathi:Gujr gujarathi:Gujr urdu:Arab "
    "cambodian:Khmr chinese:Hans russian:Cyrl mongolian:Mong telegu:Telu"
)
_SCRIPT_CODES_BY_NAME = dict(alias.split(":") for alias in _DIRECTORY_ALIASES.split()) | {
    name.lower(): code
    for code, script in SCRIPTS.items()
    for name in (code, script.name, script.script_pack, *script.packs)
}
_MIN_SYMBOL_PROBABILITY = 0.9  # above it, a predicted digit or punctuation label is kept


def find_script_directories(directory: Path) -> Iterator[tuple[str, Path]]:
    """Yield the ISO 15924 code and the path of each subdirectory of `directory`.

    Raises:
        OptionError: The name of a subdirectory does not identify a script.
    """
    for subdirectory in sorted(path for path in directory.glob("[!.]*") if path.is_dir()):
        script = _SCRIPT_CODES_BY_NAME.get(subdirectory.name.lower(), subdirectory.name)
        if not re.fullmatch("[A-Z][a-z]{3}", script):
            raise OptionError(
                f"the name of the directory {subdirectory} is not a known script; "
                "rename it to an ISO 15924 code"
            )
        yield script, subdirectory


def extract_strips(directory: Path) -> Iterator[Strip]:
    """Yield the result of `extract_image_strips` for each image in `directory`."""
    for item in find_inputs([directory], None):
        yield from extract_image_strips(item.path)


def extract_image_strips(path: Path) -> Sequence[Strip]:
    """Segment the image at `path` as one line. An unreadable file gives a warning and no strip."""
    options = Options(layout="line", jobs=1)
    try:
        return default_method.segment_page(next(load_pages(path, options)), options).strips
    except InputError as error:
        log.warning("skipping %s: %s", path, error)
        return []


def compute_step_labels(strip: Strip, script: str, labels: Sequence[str], network: Network) -> Ints:
    """Return the index of `script` in `labels` for each output step of `strip`.

    Blank steps get `IGNORE_INDEX`. Steps that `network` confidently classifies as digits or
    punctuation keep that label.
    """
    posteriors = classify_strip(strip, network)
    predicted = posteriors.probabilities.argmax(axis=1)
    is_symbol = np.isin(predicted, [LABELS.index(DIGITS), LABELS.index(PUNCTUATION)])
    is_symbol &= posteriors.probabilities.max(axis=1) > _MIN_SYMBOL_PROBABILITY
    step_labels = np.where(is_symbol, predicted, labels.index(script))
    return np.where(posteriors.has_foreground, step_labels, IGNORE_INDEX)
