"""The directory of fonts, text and photos from which pages are generated.

Typst reads no WOFF files and selects fonts by family name, so each font is copied as an sfnt file
with a family name of its own.
"""

import json
import re
import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import wordfreq
from fontTools.ttLib import TTFont
from PIL import Image

from ocr_plugins.batch.inputs import find_inputs
from ocr_plugins.errors import OptionError
from ocr_plugins.scripts import PAPER_SCRIPTS, SCRIPTS, Script
from ocr_plugins.training.synthesis.documents.seven_segment import write_seven_segment_font
from ocr_plugins.training.synthesis.fonts import FontFile
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.synthesis.text import (
    WordSampler,
    extract_word_list,
    load_corpus_words,
    load_word_frequencies,
)

type Split = Literal["train", "validation"]
type Variant = Literal["regular", "bold", "italic"]

# The relative frequency of each language as the main language of a page.
LANGUAGE_WEIGHTS = (
    {"eng": 30.0, "jpn": 4, "urd": 4, "hin": 3.5, "ara": 2, "chi_sim": 1.5, "chi_tra": 1.5}
    | dict.fromkeys("kan tam tel ben guj pan ori mal".split(), 2.5)
    | dict.fromkeys("deu fra spa mar rus kor heb tha ell".split(), 1.0)
    | dict.fromkeys("nep san fas vie pol tur ukr lao khm mya bod sin amh kat hye".split(), 0.4)
)
LANGUAGE_SCRIPTS = {pack: script for script in SCRIPTS.values() for pack in script.packs}
SYMBOLS = "•◦▪■□●○◆►–—‘’“”«»†‡§°±×€£¥₹©…、。「」（）・،۔।॥"
SEVEN_SEGMENT_FONTS: dict[Split, list[str]] = {
    "train": [f"Segments{index}" for index in range(12)],
    "validation": [f"Segments{index}" for index in range(12, 15)],
}
NASTALIQ_FAMILIES = ("noto nastaliq", "gulzar")  # too few to hold one out
_ASCII = "".join(map(chr, range(0x20, 0x7F)))
_SHAPED_SCRIPTS = {*PAPER_SCRIPTS[1:], "Khmr", "Mymr", "Tibt", "Sinh"}
SENTENCE_ENDS = {"Deva": "।", "Jpan": "。", "Hans": "。", "Hant": "。", "Tibt": "།", "Thai": ""}
_COMMAS = {"Arab": "،", "Jpan": "、", "Hans": "、", "Hant": "、", "Tibt": "", "Thai": ""}
_GENERATED_WORD_COUNT, _MAX_PROSE_WORD_COUNT = 20_000, 50_000
_MIN_LETTER_COVERAGE = 0.98  # fraction of the letters of a language's text that a font must have
_FONTS_PER_VARIANT: dict[Variant, int] = {"regular": 2, "bold": 1, "italic": 1}  # in one family
_VALIDATION_FAMILY_PERIOD = 6  # one font family in this many is held out
_MAX_PHOTO_SIDE_PIXELS = 480
_ITALIC_NAME = re.compile(r"ital|obli|slant|[a-z]It\b", re.I)
_BOLD_NAME = re.compile(r"bold|black|heavy|-[6-9]00-", re.I)
_PLAIN_NAME = re.compile(r"-regular|-400-|^[^-]*$", re.I)


@dataclass(frozen=True)
class Font:
    """A prepared font file, which Typst selects by `name`.

    `advances` maps each language that it covers to the mean advance of a character, in ems.
    """

    name: str
    family: str
    variant: Variant
    is_monospaced: bool
    characters: str
    advances: dict[str, float]

    @cached_property
    def character_set(self) -> frozenset[str]:
        return frozenset(self.characters)

    @property
    def split(self) -> Split:
        is_held_out = zlib.crc32(self.family.encode()) % _VALIDATION_FAMILY_PERIOD == 0
        return "validation" if is_held_out and self.family not in NASTALIQ_FAMILIES else "train"


class Resources:
    """The contents of a `directory` from `prepare_resources`, with the fonts of one `split`.

    A language that has no font in `split` is left out.
    """

    def __init__(self, directory: Path, split: Split) -> None:
        self.directory, self.split = directory, split
        self.fonts: dict[str, list[Font]] = {}
        for fields in json.loads((directory / "fonts.json").read_text("utf-8")):
            if (font := Font(**fields)).split == split:
                for language in font.advances:
                    self.fonts.setdefault(language, []).append(font)
        if "eng" not in self.fonts:
            raise OptionError(f"{directory} has no font with Latin letters in the {split} split")
        self.photos = sorted((directory / "photos").glob("*.jpg"))
        self._words: dict[str, list[str]] = {}

    def get_words(self, language: str) -> list[str]:
        """Return the running text of `language`, as words."""
        if language not in self._words:
            path = self.directory / "text" / f"{language}.txt"
            self._words[language] = path.read_text("utf-8").split()
        return self._words[language]


def prepare_resources(
    output_directory: Path,
    font_files: Sequence[FontFile],
    prose_directory: Path | None,
    photo_directory: Path | None,
    packs: Mapping[str, Path],
) -> None:
    """Fill `output_directory` for the languages of `packs`, which maps names to traineddata files.

    A language's text is `PACK.txt` in `prose_directory`, else words drawn by their frequency in
    wordfreq, else words of its pack's DAWG. `fonts.json` is written last.
    """
    rng = Rng("document resources")
    for name in ("fonts", "text", "photos"):
        (output_directory / name).mkdir(parents=True, exist_ok=True)
    letter_counts: dict[str, Counter[str]] = {}
    code_points = set[str]().union(*(file.characters for file in font_files))
    letter_names = {unicodedata.name(c, "").partition(" ")[0] for c in code_points if c.isalpha()}
    for language in LANGUAGE_WEIGHTS:
        prefixes = LANGUAGE_SCRIPTS[language].unicode_name_prefixes
        if language not in packs or not any(name.startswith(prefixes) for name in letter_names):
            continue
        words = load_corpus_words(prose_directory, language)[:_MAX_PROSE_WORD_COUNT]
        text = " ".join(words or _generate_text(language, packs[language], rng))
        (output_directory / "text" / f"{language}.txt").write_text(text, "utf-8")
        letter_counts[language] = Counter(text)
    for index, item in enumerate(find_inputs([photo_directory], None) if photo_directory else ()):
        with Image.open(item.path) as photo:
            photo.thumbnail((_MAX_PHOTO_SIDE_PIXELS,) * 2)
            photo.convert("RGB").save(output_directory / "photos" / f"{index}.jpg")
    for name in (name for names in SEVEN_SEGMENT_FONTS.values() for name in names):
        write_seven_segment_font(output_directory / "fonts" / f"{name}.ttf", rng)

    languages_by_file = defaultdict(list)
    for language, counts in letter_counts.items():
        for file in _select_files(font_files, LANGUAGE_SCRIPTS[language], counts):
            languages_by_file[file].append(language)
    fonts = [
        _copy_font(
            file,
            output_directory / "fonts" / f"F{index:04}.otf",
            {language: letter_counts[language] for language in languages},
        )
        for index, (file, languages) in enumerate(languages_by_file.items())
    ]
    index_text = json.dumps([asdict(font) for font in fonts], ensure_ascii=False)
    (output_directory / "fonts.json").write_text(index_text, "utf-8")


def _generate_text(language: str, pack: Path, rng: Rng) -> Iterator[str]:
    script = LANGUAGE_SCRIPTS[language]
    code = script.language_codes[language].removesuffix("-Hans")
    if code in wordfreq.available_languages():
        pattern = r"[^\W\d_]+" if script.code == "Latn" else r"[^\W\d_a-z]+"
        distribution = WordSampler(load_word_frequencies(code, pattern))
    else:  # a DAWG lists each word once, but short words are the frequent ones
        words = extract_word_list(pack, script.unicode_name_prefixes)
        length_counts = Counter(map(len, words))
        distribution = WordSampler(
            {word: 1 / length_counts[len(word)] / len(word) for word in words}
        )
    starts_sentence = True
    for _ in range(_GENERATED_WORD_COUNT):
        word = distribution.sample_word(rng)
        if starts_sentence and script.code != "Geor":
            word = word.capitalize()
        starts_sentence = rng.bernoulli(0.07)
        if starts_sentence:
            word += SENTENCE_ENDS.get(script.code, ".")
        elif rng.bernoulli(0.07):
            word += _COMMAS.get(script.code, ",")
        yield word


def _get_variant(file: FontFile) -> Variant:
    if _ITALIC_NAME.search(file.path.stem):
        return "italic"
    return "bold" if _BOLD_NAME.search(file.path.stem) else "regular"


def _select_files(
    files: Sequence[FontFile], script: Script, counts: Counter[str]
) -> Iterator[FontFile]:
    """Yield a few files of each family that has the letters in `counts`."""
    letters = {c: count for c, count in counts.items() if c.isalpha()}
    if script.code != "Latn":
        letters = {c: count for c, count in letters.items() if not c.isascii()}
    commonest, total = max(letters, key=letters.__getitem__), sum(letters.values())
    groups = defaultdict(list)
    for file in files:
        if commonest in file.characters and (file.has_gsub or script.code not in _SHAPED_SCRIPTS):
            missing = sum(count for c, count in letters.items() if c not in file.characters)
            if 1 - missing / total >= _MIN_LETTER_COVERAGE:
                groups[file.family, _get_variant(file)].append(file)
    for (_, variant), members in groups.items():
        members.sort(key=lambda file: zlib.crc32(file.path.name.encode()))
        plain = min(members, key=lambda file: not _PLAIN_NAME.search(file.path.stem))
        others = [file for file in members if file is not plain]
        yield from [plain, *others][: _FONTS_PER_VARIANT[variant]]


def _copy_font(file: FontFile, path: Path, counts_by_language: Mapping[str, Counter[str]]) -> Font:
    with TTFont(file.path, fontNumber=0, recalcBBoxes=False, recalcTimestamp=False) as font:
        font["name"].names = []
        for name_id in (1, 4, 6):  # family, full and PostScript name
            font["name"].setName(path.stem, name_id, 3, 1, 0x409)
        font.flavor = None
        font.save(path, reorderTables=None)
        glyph_names, metrics = font.getBestCmap(), font["hmtx"]
        units_per_em = font["head"].unitsPerEm
        characters = file.characters & set(_ASCII + SYMBOLS).union(*counts_by_language.values())
        widths = {c: metrics[glyph_names[ord(c)]][0] / units_per_em for c in characters}
    advances = {
        language: round(
            sum(widths.get(c, 0.5) * count for c, count in counts.items() if c != " ")
            / (counts.total() - counts[" "]),
            3,
        )
        for language, counts in counts_by_language.items()
    }
    is_monospaced = "i" in widths and widths["i"] == widths.get("m")
    sorted_characters = "".join(sorted(characters))
    return Font(
        path.stem, file.family, _get_variant(file), is_monospaced, sorted_characters, advances
    )
