"""Pseudo-text with the word lengths, punctuation and glyph extents of real text."""

import random
from collections.abc import Iterator
from functools import cache, lru_cache

from ocr_plugins.training.synthesis.rng import Rng

_LETTERS = "eeeeeeeeeeetttttttttaaaaaaaaoooooooiiiiiiinnnnnnnssssssrrrrrrhhhhhllllddddcccuuummmffppggwwyybvkx"
_WORD_LENGTHS = (1, 2, 2, 2, 2, 3, 3, 3, 3, 3, 4, 4, 4, 4, 5, 5, 5, 6, 6, 7, 7, 8, 8, 9, 10, 11, 13)
_CHARACTER_WIDTHS_EMS = {
    **dict.fromkeys("ijlI.,:;'|!", 0.27),
    **dict.fromkeys("ftr()[]-/*•", 0.35),
    **dict.fromkeys("mwMW%—@", 0.82),
    **dict.fromkeys("ABCDEFGHKLNOPQRSTUVXYZ", 0.67),
}
_SYMBOL_EXTENTS_EMS = {
    "-": (0.33, -0.23),
    "—": (0.32, -0.24),
    "•": (0.5, -0.2),
    ":": (0.5, 0),
    "*": (0.72, -0.35),
    "=": (0.45, -0.2),
}
NUMBER_FORMATS = (
    "{d}", "{d}{e}", "{d}{e}", "{d}{e}{f}", "{d}.{e}", "{d}{e}.{f}", "0.{d}{e}{f}", "{d}{e}.{f}{d}",
    "{d},{e}{f}{d}", "{d}{e},{f}{d}{e}.{f}{d}", "${d}{e}.{f}0", "{d}{e}%", "{d}.{e}%", "-{d}.{e}{f}",
    "({d}{e}.{f})", "20{d}{e}", "{d}{e}/0{f}/20{d}{e}", "{d}{e}{f}{d}{e}{f}{d}", "{d}{e} {f}{d}{e}",
    "{d}{e} ({f}.{d})", "{d}.{e} ± {f}.{d}", "{d}{e}-{f}{d}", "AB{d}{e}{f}{d}", "{d}{e}:{f}{d}", "{d}{e} kg",
)  # fmt: skip


@cache
def _create_lexicon() -> list[str]:
    rng = random.Random(0)
    return ["".join(rng.choices(_LETTERS, k=rng.choice(_WORD_LENGTHS))) for _ in range(2000)]


@lru_cache(maxsize=1 << 16)
def measure_token(token: str) -> tuple[float, float, float]:
    """Return the width, ascent and descent of `token` in a typical proportional font, in ems."""
    width = sum(_CHARACTER_WIDTHS_EMS.get(character, 0.51) for character in token)
    if token in _SYMBOL_EXTENTS_EMS:
        return width, *_SYMBOL_EXTENTS_EMS[token]
    if not token.strip("."):  # a leader
        return width, 0.12, 0
    ascent = 0.72 if token.strip("acegmnopqrsuvwxyzt.,:;-") else 0.63 if "t" in token else 0.49
    descent = 0.21 if any(letter in token for letter in "gjpqy()[]") else 0.12 * ("," in token)
    return width, ascent, descent


class TextSampler:
    """Samples tokens for one page; its language may have longer words than English."""

    def __init__(self, rng: Rng) -> None:
        self._rng, self._lexicon = rng, _create_lexicon()
        self._compound_probability = rng.choice((0, 0, 0, 0.15, 0.6))
        self._number_probability = rng.choice((0, 0.01, 0.02, 0.06))
        self._punctuation_probability = rng.choice((0.02, *[0.06] * 6, 0.11))

    def sample_word(self) -> str:
        """Return a lowercase word."""
        word = self._rng.choice(self._lexicon)
        if self._rng.random() < self._compound_probability:
            word += self._rng.choice(self._lexicon)[:6]
        return word

    def sample_prose(self, starts_sentence: bool = True) -> Iterator[str]:
        """Yield the tokens of endless sentences."""
        while True:
            token, draw = self.sample_word(), self._rng.random()
            if draw < self._number_probability:
                token = self.sample_number()[0]
            elif starts_sentence or draw > 0.94:
                token = token.capitalize()
            draw = self._rng.random() / self._punctuation_probability
            starts_sentence = draw < 1
            yield token + ("." if starts_sentence else "," if draw < 2 else "")

    def sample_phrase(self, word_count: int, case: str = "sentence") -> list[str]:
        """Return `word_count` tokens in "sentence", "title", "upper" or "lower" `case`."""
        phrase = " ".join(self.sample_word() for _ in range(word_count))
        convert = {
            "sentence": str.capitalize,
            "title": str.title,
            "upper": str.upper,
            "lower": str.lower,
        }
        return convert[case](phrase).split()

    def sample_number(self, pattern: str | None = None) -> list[str]:
        """Return the tokens of a number in `pattern`, by default any of `NUMBER_FORMATS`."""
        d, e, f = list(str(self._rng.randrange(100, 1000)))
        return (pattern or self._rng.choice(NUMBER_FORMATS)).format(d=d, e=e, f=f).split()

    def sample_case(self) -> str:
        """Return a value for the parameter `case` of `sample_phrase`."""
        return self._rng.choice(("sentence", "sentence", "title", "title", "upper"))
