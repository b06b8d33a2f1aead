"""Joining, ligatures and spelling variants of the Arabic script."""

import re
from collections.abc import Mapping

from ocr_plugins.training.synthesis.rng import Rng

_MARKS = "\u064b-\u065f\u0670"
WORD_PATTERN = f"[\u0620-\u064a\u0671-\u06d3{_MARKS}]+"
_NON_JOINING = "ءآأإاٲٳدڈذرڑزژوؤۄۆۍےۓةۃ"  # never joined to the following letter
_DUAL_JOINING = "بتثجحخسشصضطظعغفقكمنهي"
_JOIN = re.compile(f"(?<=[{_DUAL_JOINING}])(?=[آ-ي])")
_KASHIDA_PROBABILITY = 0.08  # for each join
# Most print stacks an initial lam on these letters; few free fonts do by default.
_STACKED_LIGATURES = dict(zip("جحخم", "\ufcc9\ufcca\ufccb\ufccc", strict=True))
_INITIAL_LAM = re.compile(f"(?<![{_DUAL_JOINING}لئ])ل([جحخم])(?=[آ-ي])")
_STACKING_PROBABILITY = 0.6
_INFORMAL_SPELLING = str.maketrans("أإآة", "اااه")
_MIN_DISTINCT_WORD_RATIO = 5  # an informal spelling this much more frequent is a word itself


def split_subwords(word: str) -> list[str]:
    """Split `word` into its connected letter groups, in logical order."""
    return re.findall(f"[^{_NON_JOINING}]*[{_NON_JOINING}][{_MARKS}]*|.+", word)


def vary_forms(word: str, rng: Rng) -> str:
    """Add the stacked ligatures and kashidas of printed Naskh to `word` at random."""
    if rng.bernoulli(_STACKING_PROBABILITY):
        word = _INITIAL_LAM.sub(lambda match: _STACKED_LIGATURES[match[1]] + "\u200d", word)
    return _JOIN.sub(lambda _: "ـ" * rng.bernoulli(_KASHIDA_PROBABILITY) * rng.randint(1, 2), word)


def find_informal_spellings(frequencies: Mapping[str, float]) -> set[str]:
    """Return the spellings of words in `frequencies` without the hamza or dots that print has."""
    return {
        informal
        for word, frequency in frequencies.items()
        if (informal := word.translate(_INFORMAL_SPELLING)) != word
        and frequencies.get(informal, 0) < _MIN_DISTINCT_WORD_RATIO * frequency
    }
