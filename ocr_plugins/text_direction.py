"""Converting right-to-left text from logical to visual order."""

import unicodedata

from bidi import get_display

_BRACKET_MIRRORS = str.maketrans("()[]{}<>«»", ")(][}{><»«")


def to_visual_order(text: str) -> str:
    """Return the characters of `text` from left to right, without mirroring the brackets.

    PDFs and Tesseract's networks store text in this order, and their readers only reverse it.
    """
    if not any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text):
        return text
    return str(get_display(text, base_dir="R")).translate(_BRACKET_MIRRORS)
