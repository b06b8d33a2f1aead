"""Training text for the Latin pack: prose, names, amounts, dates, form fields, formulas, code."""

import re
import string
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ocr_plugins.training.packs import latin_patterns as patterns
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.synthesis.text import (
    WordSampler,
    extract_word_list,
    load_corpus_words,
    load_word_frequencies,
)

_EUROPEAN = "àáâãäåæçèéêëìíîïðñòóôõöøùúûüýþÿœāăąćĉċčďđēėęěĝğġģĥħīįĵķĺļľłńņňōőŕřśŝşšșţťțūŭůűųŵŷźżžə"
_VIETNAMESE = "ĩũơư" + "".join(map(chr, range(0x1EA1, 0x1EFA, 2)))
_IAST = "ḍḥḷḹṁṃṅṇṛṝṣṭ"
_ACCENTED = _EUROPEAN + _VIETNAMESE + _IAST
_LOWERCASE = f"[a-z{_ACCENTED}ßı]"
_SYMBOLS = string.punctuation + "’‘“”„—–€£¥¢₹™®©°§¶«»¿¡±×÷≤≥•·†‡½¼¾µ→"
_ALPHANUMERIC = string.ascii_letters + string.digits
CHARACTERS = frozenset(
    f" {_ALPHANUMERIC}{_ACCENTED}{_ACCENTED.upper()}ßıİ{_SYMBOLS}{patterns.GREEK}"
    f"{patterns.OPERATORS}{patterns.BULLETS}{patterns.CHECK_BOXES}⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻₀₁₂₃₄₅₆₇₈₉√∞∑∫∂′″‰"
)
# Printed forms that are labeled as plain characters.
_LABEL_TABLE = str.maketrans("−ⁿᵃᵇᶜᵈʰʳˢᵗ", "-nabcdhrst")
_DASH_AS_MINUS = re.compile(r"(?<![^ (\[=])–(?=[.$€£₹]?\d)")
_LEADER = re.compile(r"( ?\.){6,}")

_NAME_PACKS = "fra deu spa por ita dan swe pol ces hun tur lav lit slk ron isl mlt epo aze cym"
_FOREIGN_PROSE_PACKS = ("deu", "fra", "spa")
# wordfreq codes of further languages, whose words are sampled by frequency.
_SAMPLED_LANGUAGES = "vi vi vi vi vi nl it pt pt pl sv tr id cs ro hu da fi lt lv sk sh is ca"
_SAMPLED_WORD_COUNT, _SAMPLED_VOCABULARY_SIZE = 8000, 20_000
_DAWG_WORD_COUNTS = {"en": 50_000, "vi": 3000} | dict.fromkeys("nl de fr es it pt".split(), 8000)
_CASES: tuple[Callable[[str], str], ...] = (str, str.upper, string.capwords)
_RARE_KIND_WEIGHTS = {"names": 9, "random": 4, "formula": 9, "iast": 3}
_LONE_SYMBOL_PROBABILITY, _BULLET_PROBABILITY = 0.12, 0.03
_FOOTNOTE_PROBABILITY, _CHECK_BOX_PROBABILITY, _LEADER_PROBABILITY = 0.012, 0.012, 0.01
_NUMBER_FRACTIONS = (0.15, 0.5, 1)  # of the words in a form line, a mixed row and a numeric row


class TextProfile(NamedTuple):
    """The distribution of the text on one kind of line."""

    table_probability: float  # that it comes from a form or a table
    max_word_count: int
    rare_scale: float = 0.12  # for accents and symbols, which poor print cannot show reliably
    foreign_probability: float = 0.05  # that prose is not English
    kind_weights: tuple[int, int, int] = (56, 22, 9)  # prose, single words, code
    case_weights: tuple[int, int, int] = (68, 24, 8)  # unchanged, uppercase, title case


def convert_to_label(text: str) -> str:
    """Return the label of the printed `text`: ASCII minus signs, and no dot leaders."""
    text = _LEADER.sub("", _DASH_AS_MINUS.sub("-", text))
    return " ".join(text.translate(_LABEL_TABLE).split())


def list_dawg_words() -> list[str]:
    """List the most frequent words of the common Latin languages, in each case."""
    pattern = f"{_LOWERCASE}{{2,}}('s|'t|'re|'ll|'ve)?|[ai]"
    return [
        apply_case(word)
        for language, count in _DAWG_WORD_COUNTS.items()
        for word in [*load_word_frequencies(language, pattern)][:count]
        for apply_case in _CASES
    ]


@dataclass(frozen=True)
class LatinCorpus:
    """Samples the text of Latin lines."""

    words: Sequence[str]
    accented_words: Sequence[Sequence[str]]  # for each accented letter, words that contain it
    prose: Sequence[str]  # word by word
    foreign_prose: Sequence[str]
    frequent_words: WordSampler

    @classmethod
    def load(cls, packs: Mapping[str, Path], prose_directory: Path | None) -> LatinCorpus:
        """Load the word lists of the stock `packs`, and PACK.txt files in `prose_directory`."""
        rng = Rng(0)
        words = [word for word in extract_word_list(packs["eng"], ("LATIN",)) if word.isascii()]
        english = load_corpus_words(prose_directory, "eng")
        foreign = [
            w for name in _FOREIGN_PROSE_PACKS for w in load_corpus_words(prose_directory, name)
        ]
        for language in _SAMPLED_LANGUAGES.split():
            sampler = WordSampler(load_word_frequencies(language, f"{_LOWERCASE}+"))
            foreign += [
                rng.choices(_CASES, (12, 0, 1))[0](sampler.sample_word(rng))
                + rng.choices(["", ",", "."], (20, 1, 1))[0]
                for _ in range(_SAMPLED_WORD_COUNT)
            ]
        names = [*load_word_frequencies("vi", f"{_LOWERCASE}+")]
        for name in filter(packs.__contains__, _NAME_PACKS.split()):
            listed = extract_word_list(packs[name], ("LATIN",))
            names += map(str.lower, rng.sample(listed, min(len(listed), _SAMPLED_VOCABULARY_SIZE)))
        names = [name for name in names if not name.isascii() and CHARACTERS.issuperset(name)]
        accented = [[name for name in names if letter in name] for letter in _ACCENTED + "ßı"]
        frequent = WordSampler(load_word_frequencies("en", f"{_LOWERCASE}+"))
        return cls(words, [*filter(None, accented)], english or words, foreign, frequent)

    def sample_text(self, profile: TextProfile, rng: Rng) -> str:
        """Sample the printed text of one line from the distribution `profile`."""
        count = 1 if rng.bernoulli(0.15) else rng.randint(1, profile.max_word_count)
        if count == 1 and rng.bernoulli(_LONE_SYMBOL_PROBABILITY):
            return rng.choice(patterns.LONE_SYMBOLS)
        kind = "table"
        if not rng.bernoulli(profile.table_probability):
            weights = dict(zip(("prose", "words", "code"), profile.kind_weights, strict=True))
            rare = {name: w * profile.rare_scale for name, w in _RARE_KIND_WEIGHTS.items()}
            kind = rng.choose_weighted(weights | rare)
            if kind == "prose" and rng.bernoulli(profile.foreign_probability):
                kind = "foreign"
        words = self._sample_words(kind, count, rng)
        if kind != "formula":
            words = rng.choices(_CASES, profile.case_weights)[0](" ".join(words)).split()
        # Uppercase turns the micro sign into a Greek capital, which is not in the character set.
        words = [w for w in " ".join(words).split() if CHARACTERS.issuperset(convert_to_label(w))]
        return " ".join(_add_markers(words or ["0"], min(profile.rare_scale + 0.3, 1.5), rng))

    def _sample_words(self, kind: str, count: int, rng: Rng) -> list[str]:
        if kind in ("prose", "foreign"):
            source = self.prose if kind == "prose" else self.foreign_prose
            return list(source[(start := rng.randrange(len(source))) : start + count])
        if kind == "table":
            number_fraction = rng.choice(_NUMBER_FRACTIONS)
            return [self._sample_cell(number_fraction, rng) for _ in range(min(count, 5))]
        if kind in ("code", "formula"):
            table = patterns.CODE if kind == "code" else patterns.FORMULAS
            items = [self._expand_pattern(rng.choice(table), rng) for _ in range(count // 4 + 1)]
            context = self._sample_words("prose", rng.choice([0, 0, 1, 2]), rng)
            return [*context[:1], *items, *context[1:]]
        if kind == "random":
            alphabet = rng.choice([_ALPHANUMERIC + _SYMBOLS, _ALPHANUMERIC])
            return ["".join(rng.choices(alphabet, k=rng.randint(1, 6))) for _ in range(count)]
        sample = {"names": self._sample_name, "iast": _sample_iast}.get(kind, self._sample_word)
        return [
            rng.choose_weighted(patterns.WORD_TEMPLATES).format(sample(rng)) for _ in range(count)
        ]

    def _sample_name(self, rng: Rng) -> str:
        is_accented = rng.bernoulli(0.7)
        word = (
            rng.choice(rng.choice(self.accented_words)) if is_accented else self._sample_word(rng)
        )
        return word.title() if rng.bernoulli(0.6) else word

    def _sample_word(self, rng: Rng) -> str:
        """Sample a word by frequency, or from the word list with a bias towards short words."""
        if rng.bernoulli(0.55):
            return self.frequent_words.sample_word(rng)
        word = min(rng.choices(self.words, k=rng.choice([1, 1, 3])), key=len).lower()
        return f"{word}-{rng.choice(self.prose)}" if rng.bernoulli(0.03) else word

    def _sample_cell(self, number_probability: float, rng: Rng) -> str:
        if rng.bernoulli(number_probability):
            table = patterns.EXACT_STRINGS if rng.bernoulli(0.35) else patterns.NUMBERS
            return self._expand_pattern(rng.choice(table), rng)
        word = self._expand_pattern(rng.choose_weighted(patterns.LABELS), rng)
        word = word[0].upper() + word[1:] if rng.bernoulli(0.6) else word
        return rng.choose_weighted(patterns.LABEL_TEMPLATES).format(word)

    def _expand_pattern(self, pattern: str, rng: Rng) -> str:
        return patterns.expand_pattern(pattern, self._sample_word, rng)


def _sample_iast(rng: Rng) -> str:
    """Sample a word of Sanskrit syllables in IAST."""
    syllables = (
        rng.choice(patterns.IAST_ONSETS) + rng.choice(patterns.IAST_VOWELS)
        for _ in range(rng.randint(1, 4))
    )
    word = "".join(syllables) + rng.choice([*"ḥḥṃṃṁmnt", "", "", "", "", ""])
    return unicodedata.normalize("NFC", word.title() if rng.bernoulli(0.25) else word)


def _add_markers(words: list[str], scale: float, rng: Rng) -> list[str]:
    """Add bullets, check boxes, footnote marks and leaders; `scale` multiplies the rare ones."""
    marked = [rng.choice("••••-–—*·>»o" + patterns.BULLETS)] * rng.bernoulli(_BULLET_PROBABILITY)
    is_checklist = rng.bernoulli(_CHECK_BOX_PROBABILITY * scale)
    for index, word in enumerate(words):
        if is_checklist and (index == 0 or rng.bernoulli(0.4)):
            marked.append(rng.choice("☐☐" + patterns.CHECK_BOXES))
        has_footnote = rng.bernoulli(_FOOTNOTE_PROBABILITY * scale * (1 + 2 * word[-1].isdigit()))
        footnote = patterns.expand_pattern(rng.choice([*"SSSSSSᵃᵇᶜ", "SS", "SS"]), str, rng)
        marked.append(word + footnote * has_footnote)
    if len(words) <= 3 and words[0][-1].isalpha() and rng.bernoulli(_LEADER_PROBABILITY):
        marked.insert(marked.index(words[0]) + 1 if words[0] in marked else 0, "." * 9)
    return marked
