"""Training text for the packs of the Indian scripts and Arabic."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ocr_plugins.scripts import SCRIPTS
from ocr_plugins.training.packs import arabic
from ocr_plugins.training.packs.recipes import Recipe
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.synthesis.text import (
    WordSampler,
    extract_word_list,
    load_corpus_words,
    load_word_frequencies,
)

_SYMBOLS = "!\"#$%&'()*+,-./:;<=>?@[]_‘’“”–—•₹°×÷"
_CHILLUS = dict(zip("ണനരലളക", "ൺൻർൽൾൿ", strict=True))
# Applied in order, after NFC. They give each printed form one label.
_NORMALIZATIONS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        ("[\u200b\u200e\u200f\ufeff\u00adـ]", ""),
        ("…", "..."),
        ("[|৷]", "।"),
        ("। ?।", "॥"),
        ("(?<=[अ-ौ]):(?=[अ-ह])", "ः"),
        ("र्\u200d", "ऱ्"),
        ("ত্\u200d", "ৎ"),
        *((f"{letter}്\u200d", chillu) for letter, chillu in _CHILLUS.items()),
        ("ൻ്റ", "ന്റ"),
        ("(?<!র)\u200d|\u200d(?!্)", ""),  # only Bangla ra with ya-phala needs a joiner
        ("(?<![్್])\u200c|\u200c(?![క-హಕ-ಹ])", ""),  # keeps a visible virama inside a word
    )
]
# Around a word: # is a number, T a sentence terminator, @ a symbol and L a Latin word.
_TEMPLATE_WEIGHTS = {"{}": 130, "{},": 9, "{}T": 7, "{} T": 4, "#": 5, "{}-": 3} | dict.fromkeys(
    [
        *"({}) “{}” \"{}\" ‘{}’ '{}' [{}] {}: {}; {}! {}? {}— —{} {}... {}* {}. {}:- {},— {}?”".split(),
        *"(#) (#) #. #. #) #% #/# #-# #,# #.# #:# #-{} #{} ₹# @# [#] #.#.# {}/{} {}-{} {}-{}".split(),
        *("{} -", "{} –", "{} :", "{} ;", "{} !", "{} ?", "{} ,", "{} @", "( {} )", "“ {}", "{} ”"),
    ],
    1,
)
_LATIN_TEMPLATES = ("L", "L", "L L", "(L)", "(L L)", "L,", "L.", "L-#")
_LATIN_PROBABILITY, _BULLET_PROBABILITY, _WESTERN_DIGIT_PROBABILITY = 0.07, 0.02, 0.45
_SOURCE_WEIGHTS = {"prose": 42, "frequent": 18, "listed": 31, "syllables": 5, "numbers": 4}
_MAX_WORD_COUNT, _MAX_LINE_LENGTH = 7, 42  # the latter in code points
_MAX_LISTED_WORDS, _MAX_DAWG_WORDS = 120_000, 150_000
_LATIN_WORD_COUNT = 20_000


def normalize_label(text: str) -> str:
    """Return `text` in the form that the packs output: NFC, atomic chillus, few joiners."""
    text = unicodedata.normalize("NFC", text)
    for pattern, replacement in _NORMALIZATIONS:
        text = pattern.sub(replacement, text)
    return " ".join(unicodedata.normalize("NFC", text).split())


def list_characters(recipe: Recipe) -> frozenset[str]:
    """List the code points that the pack of `recipe` outputs."""
    classes = recipe.consonants + recipe.vowels + recipe.vowel_signs + recipe.modifiers
    native = _expand_class(classes) + recipe.virama + recipe.nukta + recipe.digits
    other = string.digits + _SYMBOLS + recipe.extra_characters + " "
    if recipe.script != "Arab":
        other += "।॥"
    if "ara" not in recipe.languages:  # Tesseract infers a pack's direction from its letters
        other += string.ascii_letters
    return frozenset(native + other)


def _expand_class(contents: str) -> str:
    """Expand the `contents` of a character class to the assigned NFC code points that it has."""
    matches = re.findall(f"[{contents}]", "".join(map(chr, range(0x600, 0xE00))))
    return "".join(
        c for c in matches if unicodedata.name(c, "") and unicodedata.is_normalized("NFC", c)
    )


def _build_word_pattern(recipe: Recipe) -> str:
    """Build a regular expression of well-formed words; word lists contain malformed ones."""
    modifiers = f"[{recipe.modifiers}]{{0,2}}" if recipe.modifiers else ""
    if not recipe.virama:
        return f"(?:[{recipe.consonants}]{modifiers})+"
    consonant = f"[{recipe.consonants}]" + f"{recipe.nukta}?" * bool(recipe.nukta)
    ending = f"(?:\u200d?{recipe.virama}\u200c?|[{recipe.vowel_signs}]?{modifiers})"
    return f"(?:{consonant}{ending}|[{recipe.vowels}]{modifiers}|[ऽઽಽ])+"


@dataclass(frozen=True)
class Language:
    """The text of one language."""

    listed_words: Sequence[str]
    prose: Sequence[str]  # word by word
    frequent_words: WordSampler | None


@dataclass(frozen=True)
class ScriptCorpus:
    """Samples the text of the lines of one pack."""

    recipe: Recipe
    characters: frozenset[str]
    languages: Mapping[str, Language]
    clusters: Sequence[str]  # every consonant cluster of the word lists, once
    vowel_signs: str
    latin_words: Sequence[str]

    @classmethod
    def load(
        cls, recipe: Recipe, packs: Mapping[str, Path], prose_directory: Path | None
    ) -> ScriptCorpus:
        """Load the word lists of the stock `packs`, and PACK.txt files in `prose_directory`."""
        characters = list_characters(recipe)
        languages = {
            name: _load_language(recipe, name, packs[name], prose_directory)
            for name in recipe.languages
            if name in packs
        }
        consonant = f"[{recipe.consonants}]"
        cluster = f"(?:{consonant}{recipe.virama}){{0,3}}{consonant}"
        words = " ".join(word for language in languages.values() for word in language.listed_words)
        counts = Counter(re.findall(cluster if recipe.virama else consonant, words))
        clusters = [text for text, count in counts.items() if count > 1]
        clusters += _expand_class(recipe.consonants + recipe.vowels) * (1 + len(clusters) // 150)
        vowel_signs = _expand_class(recipe.vowel_signs) if recipe.vowel_signs else ""
        latin_words = [*load_word_frequencies("en", "[a-z]+")][:_LATIN_WORD_COUNT] * (
            "a" in characters
        )
        return cls(recipe, characters, languages, clusters, vowel_signs, latin_words)

    def list_dawg_words(self) -> list[str]:
        """List the words of the DAWG: all frequent ones, then the shortest listed ones."""
        languages = self.languages.values()
        frequent = [w for language in languages if (s := language.frequent_words) for w in s.words]
        listed = sorted((word for language in languages for word in language.listed_words), key=len)
        return [*dict.fromkeys(frequent + listed)][:_MAX_DAWG_WORDS]

    def sample_text(self, max_word_count: int | None, rng: Rng) -> str:
        """Sample the normalized text of one line, of at most `max_word_count` words if given."""
        weights = {name: self.recipe.languages[name] for name in self.languages}
        language = self.languages[rng.choose_weighted(weights)]
        count = rng.randint(1, max_word_count or _MAX_WORD_COUNT)
        source = rng.choose_weighted(_SOURCE_WEIGHTS)
        if source == "prose" and language.prose:
            start = rng.randrange(len(language.prose))
            words = list(language.prose[start : start + count + (max_word_count is None)])
        else:
            words = [self._sample_token(source, language, rng) for _ in range(count)]
        if self.latin_words and rng.bernoulli(_LATIN_PROBABILITY):
            words.insert(
                rng.randint(0, len(words)), self._expand(rng.choice(_LATIN_TEMPLATES), rng)
            )
        if rng.bernoulli(_BULLET_PROBABILITY):
            words.insert(0, rng.choice("•••*-–"))
        while len(words) > 1 and len(" ".join(words)) > _MAX_LINE_LENGTH:
            words.pop()
        text = " ".join(words)
        for variant in self.recipe.variants:
            if rng.bernoulli(variant.line_probability):
                for substitution in variant.substitutions:
                    text = _substitute_randomly(text, *substitution, rng)
        return normalize_label(text)

    def _sample_token(self, source: str, language: Language, rng: Rng) -> str:
        """Sample a word or number from `source`, with its punctuation."""
        if source == "numbers":
            templates = [template for template in _TEMPLATE_WEIGHTS if "#" in template]
            template = rng.choice(
                [*templates, "#", "#", "#", "॥ # ॥" if self.recipe.virama else "#"]
            )
        else:
            template = rng.choose_weighted(_TEMPLATE_WEIGHTS)
        return re.sub(
            "{}", lambda _: self._sample_word(source, language, rng), self._expand(template, rng)
        )

    def _sample_word(self, source: str, language: Language, rng: Rng) -> str:
        if source == "syllables":
            if rng.bernoulli(0.03) and (
                symbols := self.recipe.extra_characters.strip("\u200c\u200d")
            ):
                return rng.choice(symbols)
            return "".join(self._sample_syllable(rng) for _ in range(rng.randint(1, 4)))
        if source == "frequent" and language.frequent_words:
            return language.frequent_words.sample_word(rng)
        # A list has each word once, whereas most words of running text are short.
        return min(rng.choices(language.listed_words, k=rng.choice([1, 1, 1, 4, 20])), key=len)

    def _sample_syllable(self, rng: Rng) -> str:
        cluster = rng.choice(self.clusters)
        takes_sign = self.vowel_signs and re.match(f"[{self.recipe.consonants}]", cluster)
        return cluster + (rng.choice(self.vowel_signs) if takes_sign and rng.bernoulli(0.7) else "")

    def _expand(self, template: str, rng: Rng) -> str:
        digits = string.digits if rng.bernoulli(_WESTERN_DIGIT_PROBABILITY) else self.recipe.digits

        def expand_symbol(match: re.Match[str]) -> str:
            if match[0] == "#":
                return "".join(rng.choices(digits, k=rng.choice([1, 1, 2, 2, 3, 4])))
            if match[0] == "L":
                word = min(rng.choices(self.latin_words, k=2), key=len)
                return rng.choice([word, word, word.title(), word.upper(), word[:1].upper()])
            return rng.choice(self.recipe.terminators if match[0] == "T" else _SYMBOLS)

        text = re.sub("[#LT@]", expand_symbol, template)
        if self.recipe.script == "Arab" and "#" not in template:
            text = text.translate(str.maketrans(",;?", "،؛؟"))
        return text


def _load_language(
    recipe: Recipe, name: str, pack_path: Path, prose_directory: Path | None
) -> Language:
    characters, word_pattern = list_characters(recipe), _build_word_pattern(recipe)
    is_word = re.compile(word_pattern).fullmatch
    listed = extract_word_list(
        pack_path, (*SCRIPTS[recipe.script].unicode_name_prefixes, "ZERO WIDTH")
    )
    listed = Rng(0).sample(listed, min(len(listed), _MAX_LISTED_WORDS))
    listed = [word for word in normalize_label(" ".join(listed)).split() if is_word(word)]
    prose = normalize_label(" ".join(load_corpus_words(prose_directory, name))).split()
    prose = [word for word in prose if characters.issuperset(word)]
    counts = Counter(filter(is_word, (word.strip(_SYMBOLS + "।॥۔،؟؛") for word in prose)))
    shares = {word: count / counts.total() for word, count in counts.most_common()}
    if recipe.wordfreq_language and name == next(iter(recipe.languages)):
        shares |= load_word_frequencies(recipe.wordfreq_language, word_pattern)
    informal = arabic.find_informal_spellings(shares) if name == "ara" else set()
    shares = {normalize_label(word): f for word, f in shares.items() if word not in informal}
    return Language(listed, prose, WordSampler(shares) if shares else None)


def _substitute_randomly(
    text: str, pattern: str, replacements: str, probability: float, rng: Rng
) -> str:
    def replace_match(match: re.Match[str]) -> str:
        if not rng.bernoulli(probability):
            return match[0]
        return match.expand(rng.choice(replacements.split("|")))

    return re.sub(pattern, replace_match, text)
