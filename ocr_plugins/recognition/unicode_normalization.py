"""Normalizing homoglyphs and decomposed forms to the code points that people type and search for."""

import re
import unicodedata

from ocr_plugins.recognition.indic_normalization import normalize_indic_word

_HAN, _GREEK = "\u4e00-\u9fff", "\u0370-\u03ff\u1f00-\u1fff"
# In Chinese these marks are as wide as a character, and the packs write the narrow ones.
_HALF_WIDTH_PUNCTUATION = re.compile(f"(?<=[{_HAN}])[,;:?!)]|[,;:?!(](?=[{_HAN}])")
_FULL_WIDTH_OFFSET = 0xFEE0
_DASH, _CURRENCY = "[\u2010-\u2014\u2212]", "[$\u00a2-\u00a5\u20a0-\u20c0]"
# A dash is a sign where no operand precedes it. After a number or a word it is a range or a pause.
_LEADING_MINUS = (
    rf"(^{_CURRENCY}?|[(\[{{=<>≤≥≈/;]|(?<=\d)[eE]|(?<=[\d%]){_DASH}){_DASH}(?={_CURRENCY}?[.,]?\d)"
)
# Ledgers print the sign after an amount. Without two decimals it is an open range, as in "1990–".
_TRAILING_MINUS = rf"^({_CURRENCY}?[\d.,']*\d[.,]\d\d){_DASH}$"
_SUBSTITUTIONS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        ("[\u200e\u200f]", ""),  # Tesseract's direction marks
        (_LEADING_MINUS, r"\1-"),
        (_TRAILING_MINUS, r"\1-"),
        (f"(?<=[{_GREEK}])\u00b5|\u00b5(?=[{_GREEK}])", "\u03bc"),  # micro sign for mu
        ("\u0e4d([\u0e48-\u0e4b]?)\u0e32", "\\1\u0e33"),  # Thai am
        ("\u0ecd([\u0ec8-\u0ecb]?)\u0eb2", "\\1\u0eb3"),  # Lao am
        (r"\u200c(?=[.,;:!?)]*$)", ""),  # a word-final non-joiner
        ("(?<=[ಅ-ೌ])೦(?![೦-೯])", "ಂ"),  # a zero for the Kannada anusvara
        ("(?<=[అ-ౌ])౦(?![౦-౯])", "ం"),  # and for the Telugu one
        ("\u0e40\u0e40", "\u0e41"),  # Thai ae
        ("\u0ec0\u0ec0", "\u0ec1"),  # Lao ae
        ("(?<=[\u0561-\u0587]):", "\u0589"),  # Armenian full stop
    )
]


def normalize_word(word: str) -> str:
    """Return `word` with standard code points, in NFC."""
    if word.isascii():
        return word
    for pattern, replacement in _SUBSTITUTIONS:
        word = pattern.sub(replacement, word)
    word = _HALF_WIDTH_PUNCTUATION.sub(lambda mark: chr(ord(mark[0]) + _FULL_WIDTH_OFFSET), word)
    return unicodedata.normalize("NFC", normalize_indic_word(word))
