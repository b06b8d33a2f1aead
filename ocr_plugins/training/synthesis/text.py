"""Text sampling: words from the packs' word DAWGs, numbers and punctuation."""

import re
import subprocess
import sys
import tempfile
import unicodedata
from collections.abc import Mapping
from functools import cache
from itertools import accumulate, islice
from pathlib import Path

import wordfreq

from ocr_plugins.scripts import DIGITS, NOT_TEXT, PUNCTUATION, SCRIPTS, UNKNOWN
from ocr_plugins.training.synthesis.rng import Rng

_UNKNOWN_SCRIPT_NAMES = (
    *("OL CHIKI", "MEETEI MAYEK") * 3,
    *("SYRIAC", "THAANA", "CANADIAN", "NKO", "JAVANESE", "LIMBU", "LEPCHA", "MONGOLIAN", "YI"),
)
_NUMBER_PATTERNS = (
    "# ## ## ### #### #### 19## 20## ##.## #.# #,### ##,### ##/##/#### ##-##-#### ##:## "
    "##% #.#% $##.## £## (##) (#) #. ##. #) ###-#### ###### ####-## -#.# ##### [##] +## ##,###.##"
).split()
_PUNCTUATION_MARKS = [*",,,,,,......;:!?--–—()()[]{}{}<>+#@\"'‘’“”/&*=•।।।॥،۔。、", "...", "......"]
_CASED_SCRIPTS = ("Latn", "Cyrl", "Grek", "Armn")
_CASE_WEIGHTS = (5, 2, 3)  # lowercase, title case, uppercase
_PICTOGRAM_CODE_POINTS = (*range(0x2600, 0x2775), *range(0x2B00, 0x2B50), *range(0x1F300, 0x1F6FF))
_MAX_LANGUAGES_PER_SCRIPT = 11
# A word list contains each word once, whereas running text consists mostly of short words. Each
# word is therefore the shortest of a number of candidates, chosen from this tuple.
_CANDIDATE_COUNTS = (1, 1, 3, 12, 60)
_NATIVE_NUMBER_PROBABILITY = 0.04  # that a word is replaced by a number in the script's digits
_MAX_WORD_CHARACTERS = 15
_MAX_FREQUENCY_RANK = 100_000  # rarer words are often misspelled
_FREQUENCY_EXPONENT = 0.85  # below 1, so that rare words are oversampled


class WordSampler:
    """Samples the words of a language in approximate proportion to their corpus `frequencies`.

    A recognizer resolves ambiguous glyphs with the prior that it learned, so it must be realistic.
    """

    def __init__(self, frequencies: Mapping[str, float]) -> None:
        self.words = list(frequencies)
        self._cumulative_weights = list(
            accumulate(frequency**_FREQUENCY_EXPONENT for frequency in frequencies.values())
        )

    def sample_word(self, rng: Rng) -> str:
        """Return one lowercase word."""
        return rng.choices(self.words, cum_weights=self._cumulative_weights)[0]


def load_word_frequencies(language: str, pattern: str) -> dict[str, float]:
    """Return wordfreq's relative frequencies of the words of `language` that match `pattern`."""
    frequencies = wordfreq.get_frequency_dict(language)
    words = islice(filter(re.compile(pattern).fullmatch, frequencies), _MAX_FREQUENCY_RANK)
    return {word: frequencies[word] for word in words}


def load_corpus_words(directory: Path | None, pack_name: str) -> list[str]:
    """Return the NFC words of `directory`/`pack_name`.txt, or [] if that file does not exist."""
    if not directory or not (path := directory / f"{pack_name}.txt").exists():
        return []
    return unicodedata.normalize("NFC", path.read_text("utf-8-sig")).split()


def sample_texts(label: str, pack_paths: dict[str, Path], count: int, rng: Rng) -> list[str]:
    """Return `count` strings of the class `label`; those of `NOT_TEXT` are pictograms.

    The result is empty for a script that has no word list among `pack_paths`.
    """
    if label == DIGITS:
        return [
            _sample_number(rng.choice(_NUMBER_PATTERNS), "0123456789", rng) for _ in range(count)
        ]
    if label == PUNCTUATION:
        return rng.choices(_PUNCTUATION_MARKS, k=count)
    if label == NOT_TEXT:
        return [chr(code_point) for code_point in rng.choices(_PICTOGRAM_CODE_POINTS, k=count)]
    if label == UNKNOWN:
        names = rng.choices(_UNKNOWN_SCRIPT_NAMES, k=count)
        alphabets = [_find_characters(name, "Lo") for name in names]
        return ["".join(rng.choices(letters, k=rng.randint(2, 8))) for letters in alphabets]
    return _sample_words(label, pack_paths, count, rng)


def _sample_words(script_code: str, pack_paths: dict[str, Path], count: int, rng: Rng) -> list[str]:
    script = SCRIPTS[script_code]
    word_lists = [
        extract_word_list(pack_paths[pack_name], script.unicode_name_prefixes)
        for pack_name in script.packs[:_MAX_LANGUAGES_PER_SCRIPT]
        if pack_name in pack_paths
    ]
    word_lists = [words for words in word_lists if words]
    if not word_lists:
        return []
    digits = _find_characters(script.unicode_name_prefixes[0], "Nd")[-10:]
    words = []
    for _ in range(count):
        word_list = word_lists[0] if rng.bernoulli(0.5) else rng.choice(word_lists)
        word = min(rng.choices(word_list, k=rng.choice(_CANDIDATE_COUNTS)), key=len)
        if script_code in _CASED_SCRIPTS:
            word = rng.choices([word.lower(), word.title(), word.upper()], _CASE_WEIGHTS)[0]
        if digits and rng.bernoulli(_NATIVE_NUMBER_PROBABILITY):
            word = _sample_number("#" * rng.randint(1, 4), digits, rng)
        words.append(word)
    return words


def _sample_number(pattern: str, digits: str, rng: Rng) -> str:
    """Replace each `#` in `pattern` with one of `digits`."""
    return "".join(rng.choice(digits) if character == "#" else character for character in pattern)


@cache
def _find_characters(name_prefix: str, category: str) -> str:
    """Return the BMP characters of a Unicode `category` whose names start with `name_prefix`."""
    return "".join(
        character
        for character in map(chr, range(min(sys.maxunicode, 0xFFFF)))
        if unicodedata.category(character) == category
        and unicodedata.name(character, "").startswith(name_prefix)
    )


def extract_word_list(pack_path: Path, name_prefixes: tuple[str, ...]) -> list[str]:
    """Return the words in the word DAWG of `pack_path` that are written in one script.

    The Unicode name of every letter must start with one of `name_prefixes`.
    """
    with tempfile.TemporaryDirectory() as directory:
        stem = Path(directory, "pack")
        for command in (
            ["combine_tessdata", "-u", str(pack_path), f"{stem}."],
            ["dawg2wordlist", f"{stem}.lstm-unicharset", f"{stem}.lstm-word-dawg", str(stem)],
        ):
            subprocess.run(command, check=True, capture_output=True)
        words = stem.read_text("utf-8").split()
    letters = {
        character
        for character in set("".join(words))
        if unicodedata.name(character, "").startswith(name_prefixes) and not character.isdigit()
    }
    letters.add("\N{ZERO WIDTH NON-JOINER}")  # follows a final consonant in Telugu and Kannada
    return [
        word
        for word in words
        if letters.issuperset(word) and word[0].isalpha() and len(word) <= _MAX_WORD_CHARACTERS
    ]
