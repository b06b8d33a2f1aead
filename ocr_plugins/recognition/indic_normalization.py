"""Converting visually equivalent sequences in the Indian scripts to their standard encoding.

The Unicode blocks from Devanagari to Malayalam share one layout, so a character class is given
as offsets within a block.
"""

import re

_BLOCKS = range(0x0900, 0x0D80, 0x80)
_INDIC = re.compile("[\u0900-\u0d7f]")
_JOINER, _NON_JOINER = "\u200d", "\u200c"


def _format_class(first: int, last: int) -> str:
    """Return a character class of the offsets `first` to `last` in every block."""
    return f"[{''.join(f'{chr(block + first)}-{chr(block + last)}' for block in _BLOCKS)}]"


_CONSONANT, _NUKTA = _format_class(0x15, 0x39), "[\u093c\u09bc\u0a3c\u0abc\u0b3c\u0cbc]"
_VOWEL_SIGN, _VIRAMA = _format_class(0x3E, 0x4C), _format_class(0x4D, 0x4D)
_NASAL_SIGN = _format_class(0x01, 0x02)
# Printed to the left of their consonant, and encoded after it.
_PREBASE_SIGN = "[\u093f\u09bf\u09c7\u09c8\u0a3f\u0abf\u0b47\u0bc6-\u0bc8\u0d46-\u0d48]"
# Tamil prints its virama, which therefore ends a syllable.
_CONJUNCT = f"{_CONSONANT}{_NUKTA}?(?:(?!\u0bcd){_VIRAMA}{_CONSONANT}{_NUKTA}?)*"
_REORDERINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (f"({_VOWEL_SIGN})({_NUKTA})", r"\2\1"),
        (f"({_NASAL_SIGN})({_VOWEL_SIGN})", r"\2\1"),
        # A prebase sign with no consonant before it belongs to the next syllable.
        (
            f"(?<!{_CONSONANT})(?<!{_NUKTA})(?<![\u09dc-\u09df\u0b5c-\u0b5f\u09f0\u09f1\u0a72\u0b71])"
            f"(?<!{_PREBASE_SIGN})({_PREBASE_SIGN})({_CONJUNCT})\\1?",
            r"\2\1",
        ),
        (f"(?<=\u0bcd){_NON_JOINER}(?!\u0bb7)", ""),  # in Tamil it only prevents the ligature kssa
    )
]
_REPEATED_SIGN = re.compile(f"({_VOWEL_SIGN}|{_NASAL_SIGN}|{_NUKTA}|{_VIRAMA}){_NON_JOINER}?\\1+")
# Each character, followed by the sequence that renders like it and that Unicode discourages.
_ATOMIC_FORMS = {
    entry[1:]: entry[0]
    for entry in (
        *"आअा ओअो औअौ ऑअॉ ओआे औआै ऑआॅ ऐएे ऍएॅ ोाे ौाै ॉाॅ ोेा ौैा আঅা".split(),
        *"ਆਅਾ ਐਅੈ ਔਅੌ ਇੲਿ ਈੲੀ ਏੲੇ ਉੳੁ ਊੳੂ ਓੳੋ આઅા એઅે ઐઅૈ ઓઅો ઔઅૌ ોાે ૌાૈ".split(),
        *"ଆଅା ଐଏୗ ଔଓୗ ഈഇൗ ഊഉൗ ഐഎെ ഓഒാ ഔഒൗ ൈെെ".split(),
        *(entry + _JOINER for entry in "ൺണ് ൻന് ർര് ർറ് ൽല് ൾള് ൿക് ৎত্".split()),
    )
}
_COMPOSITE = re.compile("|".join(_ATOMIC_FORMS))


def normalize_indic_word(word: str) -> str:
    """Return `word` with its marks in logical order, and with atomic vowels and chillus."""
    if not _INDIC.search(word):
        return word
    for pattern, replacement in _REORDERINGS:
        word = pattern.sub(replacement, word)
    return _REPEATED_SIGN.sub(r"\1", _COMPOSITE.sub(lambda match: _ATOMIC_FORMS[match[0]], word))
