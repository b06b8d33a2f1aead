"""Language-independent properties of a word's text."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ocr_plugins.imaging.arrays import Floats

# The columns of `compute_text_features`. Those from `FIRST_FLAG` on lie between 0 and 1.
LENGTH, ASCENT_EMS, DESCENT_EMS, DIRECTION, FIRST_FLAG = range(5)
IS_SYMBOL, DIGIT_FRACTION = FIRST_FLAG, FIRST_FLAG + 1
ASCENDER_EMS, X_HEIGHT_EMS, DESCENDER_EMS = 0.72, 0.5, 0.21
_UNCASED_ASCENT_EMS, _UNCASED_DESCENT_EMS = 0.8, 0.1

_X_HEIGHT_ONLY = re.compile(r"[acegmnopqrsuvwxyz.,:;-]+")
_DESCENDER = re.compile(r"[gjpqy(){}\[\]]")
_FLAG_PATTERNS = tuple(
    re.compile(pattern)
    for pattern in (
        r"[.!?।॥۔。؟][\"'”’)]?$",  # end of a sentence
        r"[,;،、，]$",
        r"[:：]$",
        r"\w-$",  # hyphenation
        r"^\(?(\d{1,2}|[^\W\d]|[ivx]{2,4})[.)]$|^\[\d+\]$",  # enumerator
        r"^\d{1,2}(\.\d{1,2})+\.?$",  # section number or decimal
        r"^[(\[]",
        r"[%$€£₹]",
        r"^\d{1,3}$",
        r"[=+<>×÷]",
        r"(?i)^(fig(ur[ae])?|tab(le|la|elle|leau)?|abb|chart|diagram|exhibit|source)\b",
    )
)


def compute_text_features(texts: Sequence[str]) -> Floats:
    """Return a float32 row for each of `texts`, of which there is at least one."""
    return np.array([_compute_row(text) for text in texts], np.float32)


@lru_cache(maxsize=1 << 14)
def _compute_row(text: str) -> tuple[float, ...]:
    letters = [character for character in text if character.isalpha()]
    digit_count = sum(map(str.isdigit, text))
    upper_count, lower_count = sum(map(str.isupper, letters)), sum(map(str.islower, letters))
    is_uncased = not text or len(letters) > upper_count + lower_count
    if is_uncased:
        ascent, descent = _UNCASED_ASCENT_EMS, _UNCASED_DESCENT_EMS
    else:
        ascent = X_HEIGHT_EMS if _X_HEIGHT_ONLY.fullmatch(text) else ASCENDER_EMS
        descent = DESCENDER_EMS * bool(_DESCENDER.search(text))
    direction = sum(
        -1 if unicodedata.bidirectional(letter) in ("R", "AL") else 1 for letter in letters
    )
    return (
        len(text),
        ascent,
        descent,
        direction,
        bool(text) and not letters and not digit_count,
        digit_count / max(len(text), 1),
        is_uncased,
        upper_count > 1 and not lower_count,
        bool(letters) and letters[0].isupper(),
        *(bool(pattern.search(text)) for pattern in _FLAG_PATTERNS),
    )
