"""The table of scripts and of the Tesseract packs that read them."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cache, lru_cache

# Their packs read 0 to 9 about as well as `eng`, which reads the digits of all other scripts.
_DIGIT_READING_SCRIPTS = "Latn Cyrl Gujr Guru Orya Laoo Khmr Sinh Hans Hant Jpan Kore".split()


@dataclass(frozen=True)
class Script:
    """A writing system, with the packs that read it."""

    code: str  # ISO 15924
    name: str
    script_pack: str  # Tesseract's pack for the script as a whole
    languages: str  # `pack:ISO 639 code` for each language, the default first
    unicode_prefixes: tuple[str, ...] = ()  # of its letters' Unicode names, if not `name`
    right_to_left: bool = False
    uses_spaces: bool = True  # whether spaces separate its words

    @property
    def reads_digits(self) -> bool:
        return self.code in _DIGIT_READING_SCRIPTS

    @property
    def unicode_name_prefixes(self) -> tuple[str, ...]:
        """The prefixes of its letters' Unicode names."""
        return self.unicode_prefixes or (self.name.upper(),)

    @property
    def language_codes(self) -> dict[str, str]:
        return dict(language.split(":") for language in self.languages.split())

    @property
    def packs(self) -> tuple[str, ...]:
        return tuple(self.language_codes)


_LATIN = """eng:en deu:de fra:fr spa:es ita:it por:pt nld:nl pol:pl ces:cs tur:tr vie:vi swe:sv
dan:da nor:no fin:fi hun:hu ron:ro slk:sk slv:sl hrv:hr bos:bs cat:ca ind:id msa:ms est:et lav:lv
lit:lt isl:is afr:af aze:az bre:br cym:cy epo:eo eus:eu fao:fo fil:tl fry:fy gla:gd gle:ga glg:gl
hat:ht jav:jv kmr:ku lat:la ltz:lb mlt:mt oci:oc que:qu sqi:sq srp_latn:sr swa:sw uzb:uz yor:yo
ceb:ceb cos:co enm:enm mri:mi sun:su ton:to frk:de frm:fr ita_old:it spa_old:es"""
RARE_LANGUAGE_PACKS = frozenset(
    "afr asm bre cym epo fao fry gla gle glg hat jav kmr lat ltz mlt oci que yor".split()
)
# Packs for historical type, or for a rare language that the language model confuses with a common one.
LOW_PRIOR_PACKS = frozenset("frk frm ita_old spa_old kat_old snd".split())
_CYRILLIC = "rus:ru ukr:uk bul:bg srp:sr mkd:mk bel:be kaz:kk kir:ky mon:mn tat:tt tgk:tg \
aze_cyrl:az-Cyrl uzb_cyrl:uz"

SCRIPTS = {
    script.code: script
    for script in (
        Script("Latn", "Latin", "Latin", _LATIN),
        Script("Deva", "Devanagari", "Devanagari", "hin:hi mar:mr nep:ne san:sa"),
        Script("Knda", "Kannada", "Kannada", "kan:kn"),
        Script("Taml", "Tamil", "Tamil", "tam:ta"),
        Script("Telu", "Telugu", "Telugu", "tel:te"),
        Script("Beng", "Bangla", "Bengali", "ben:bn asm:as", ("BENGALI",)),
        Script("Gujr", "Gujarati", "Gujarati", "guj:gu"),
        Script("Guru", "Gurmukhi", "Gurmukhi", "pan:pa"),
        Script("Orya", "Odia", "Oriya", "ori:or", ("ORIYA",)),
        Script(
            "Arab",
            "Arabic",
            "Arabic",
            "urd:ur ara:ar fas:fa pus:ps uig:ug snd:sd",
            right_to_left=True,
        ),
        Script("Mlym", "Malayalam", "Malayalam", "mal:ml"),
        Script("Cyrl", "Cyrillic", "Cyrillic", _CYRILLIC),
        Script("Grek", "Greek", "Greek", "ell:el grc:grc"),
        Script("Hebr", "Hebrew", "Hebrew", "heb:he yid:yi", right_to_left=True),
        Script("Thai", "Thai", "Thai", "tha:th", uses_spaces=False),
        Script("Laoo", "Lao", "Lao", "lao:lo", uses_spaces=False),
        Script("Khmr", "Khmer", "Khmer", "khm:km", uses_spaces=False),
        Script("Mymr", "Myanmar", "Myanmar", "mya:my", uses_spaces=False),
        Script("Tibt", "Tibetan", "Tibetan", "bod:bo dzo:dz", uses_spaces=False),
        Script("Sinh", "Sinhala", "Sinhala", "sin:si"),
        Script("Ethi", "Ethiopic", "Ethiopic", "amh:am tir:ti"),
        Script("Geor", "Georgian", "Georgian", "kat:ka kat_old:ka"),
        Script("Armn", "Armenian", "Armenian", "hye:hy"),
        Script(
            "Hans", "Simplified Chinese", "HanS", "chi_sim:zh-Hans", ("CJK",), uses_spaces=False
        ),
        Script(
            "Hant", "Traditional Chinese", "HanT", "chi_tra:zh-Hant", ("CJK",), uses_spaces=False
        ),
        Script(
            "Jpan", "Japanese", "Japanese", "jpn:ja", ("CJK", "HIRA", "KATA"), uses_spaces=False
        ),
        Script("Kore", "Korean", "Hangul", "kor:ko", ("HANGUL",)),
    )
}
PAPER_SCRIPTS = tuple(SCRIPTS)[: list(SCRIPTS).index("Mlym") + 1]  # Mallappa et al.'s eleven
CHINESE_SCRIPTS = ("Hans", "Hant")
HAN_SCRIPTS = (*CHINESE_SCRIPTS, "Jpan")  # which may also be written from top to bottom
NASTALIQ_PACK = "urd"  # Nastaliq words slope, so they overlap and are very tall
_LANGUAGE_TAGS = {
    pack: tag for script in SCRIPTS.values() for pack, tag in script.language_codes.items()
}

# The script classifier's other labels. All but the last are special codes of ISO 15924.
DIGITS = "Zyyy"
PUNCTUATION = "Zinh"
UNKNOWN = "Zzzz"
NOT_TEXT = "Zxxx"
UPSIDE_DOWN = "upside-down"
LATIN_LABELS = ("Latn", DIGITS)  # which the Latin pack reads
LABELS = (*SCRIPTS, DIGITS, PUNCTUATION, UNKNOWN, NOT_TEXT, UPSIDE_DOWN)


def get_script(code: str) -> Script:
    """Return the script `code`. An unknown code, such as a custom model's, has no packs."""
    return SCRIPTS.get(code) or Script(code, code, code, "")


def find_script_code(name: str) -> str | None:
    """Return the code for a `name` such as `Deva`, `deva` or `Devanagari`, or else `None`."""
    for code, script in SCRIPTS.items():
        if name.lower() in (code.lower(), script.name.lower(), script.script_pack.lower()):
            return code
    return None


def get_default_pack(code: str) -> str | None:
    """Return the pack to recommend for the script `code`."""
    return next(iter(get_script("Latn" if code == DIGITS else code).packs), None)


def get_language_tag(pack: str | None) -> str | None:
    """Return the BCP 47 tag of `pack`'s language, if it is a stock pack."""
    return _LANGUAGE_TAGS.get((pack or "").removesuffix("_vert"))


def resolve_script(routed_script: str, text: str, pack: str | None) -> str:
    """Return `routed_script`, corrected by the recognized `text` and the `pack` that read it.

    Digits that read as letters are Latin, and Chinese takes the form of its pack.
    """
    if routed_script in CHINESE_SCRIPTS and (tag := get_language_tag(pack) or "").startswith("zh-"):
        return tag.removeprefix("zh-")
    return "Latn" if routed_script == DIGITS and any(map(str.isalpha, text)) else routed_script


@lru_cache(maxsize=4096)
def detect_script(text: str) -> str:
    """Return the script of most letters of `text`, Latin in a tie, or `DIGITS` if it has none."""
    scripts = Counter(_get_letter_script(character) for character in text if character.isalpha())
    return max(scripts, key=lambda code: (scripts[code], code == "Latn"), default=DIGITS)


@cache
def _get_letter_script(letter: str) -> str:
    name = unicodedata.name(unicodedata.normalize("NFKC", letter)[0], "")
    codes = (
        code for code, script in SCRIPTS.items() if name.startswith(script.unicode_name_prefixes)
    )
    return next(codes, UNKNOWN)
