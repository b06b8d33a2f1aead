"""The characters that a pack can output, and the network output codes of each."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ocr_plugins.text_direction import to_visual_order
from ocr_plugins.training.packs.binary import BinaryReader, encode_numbers

_GLYPH_METRICS = "0,255,0,255,0,0,0,0,0,0"  # unconstrained; only the legacy engine uses them
# Every unicharset starts with the space and two markers that are never output.
_SPECIAL_ENTRIES = (
    "NULL 0 Common 0",
    f"Joined 7 {_GLYPH_METRICS} Latin 1 0 1 Joined",
    f"|Broken|0|1 f {_GLYPH_METRICS} Common 2 10 2 |Broken|0|1",
)
BLANK_CODE = 1  # the CTC blank of a unicharset made by `Unicharset.create`
# Property bits by Unicode category: 1 letter, 2 lowercase, 4 uppercase, 8 digit, 16 punctuation.
_PROPERTY_BITS = {"Ll": 3, "Lu": 5, "L": 1, "M": 1, "Nd": 8, "P": 16}
# Unicode's bidirectional classes, in the order of Tesseract's enumeration.
_BIDI_CLASSES = (
    "L R EN ES ET AN CS B S WS ON LRE LRO AL RLE RLO PDF NSM BN FSI LRI RLI PDI"
).split()


@dataclass(frozen=True)
class Unicharset:
    """Tesseract's unicharset and recoder. A character (unichar) may be several code points."""

    entries: tuple[str, ...]  # the unicharset's line for each character
    codes: tuple[tuple[int, ...], ...]  # the recoder's output codes for each character

    @classmethod
    def create(cls, characters: Iterable[str]) -> Unicharset:
        """Create a unicharset with the space and one output code for each of `characters`."""
        empty = cls(_SPECIAL_ENTRIES, ((0,), (BLANK_CODE,), (BLANK_CODE,)))
        return empty.add_characters(sorted({*characters} - {" "}))

    @classmethod
    def from_bytes(cls, unicharset: bytes, recoder: bytes) -> Unicharset:
        """Parse the `unicharset` and `recoder` components of a pack."""
        count, *entries = unicharset.decode().split("\n")
        reader = BinaryReader(recoder)
        codes = []
        for _ in range(*reader.read_numbers("I")):
            reader.read_numbers("b")
            codes.append(tuple(reader.read_array("i4").tolist()))
        if not len(entries) >= int(count) == len(codes):
            raise ValueError(f"the unicharset has {count} entries, the recoder {len(codes)}")
        return cls(tuple(entries[: len(codes)]), tuple(codes))

    def to_bytes(self) -> tuple[bytes, bytes]:
        """Serialize the unicharset and recoder components."""
        recoder = [encode_numbers(f"bI{len(code)}i", True, len(code), *code) for code in self.codes]
        return (
            "\n".join([str(len(self.entries)), *self.entries, ""]).encode(),
            b"".join([encode_numbers("I", len(self.codes)), *recoder]),
        )

    @cached_property
    def characters(self) -> dict[str, tuple[int, ...]]:
        """The output codes of each character."""
        first = len(_SPECIAL_ENTRIES)
        texts = [entry.partition(" ")[0] for entry in self.entries[first:]]
        return {" ": self.codes[0]} | dict(zip(texts, self.codes[first:], strict=True))

    @property
    def output_count(self) -> int:
        """The number of network outputs that the codes need."""
        return max(map(max, self.codes)) + 1

    def encode_text(self, text: str) -> list[int]:
        """Return the codes of `text` in display order. An unknown character raises `KeyError`."""
        return [code for character in self._tokenize(text) for code in self.characters[character]]

    def find_missing(self, texts: Iterable[str]) -> list[str]:
        """Return the code points that must be added before `texts` can be encoded."""
        tokens = {token for text in texts for token in self._tokenize(text)}
        return sorted(tokens - {*self.characters})

    def add_characters(self, characters: Iterable[str]) -> Unicharset:
        """Return a copy with a new output code for each code point in `characters`."""
        entries, codes = list(self.entries), list(self.codes)
        for code, character in enumerate(characters, self.output_count):
            entries.append(_format_entry(character, len(entries)))
            codes.append((code,))
        return Unicharset(tuple(entries), tuple(codes))

    def _tokenize(self, text: str) -> list[str]:
        """Split `text`, in display order, minimizing first unknown tokens and then all tokens."""
        text = to_visual_order(text)
        best = [(0, 0, 0)]  # per prefix: unknown count, token count, start of the last token
        for stop in range(1, len(text) + 1):
            best.append(
                min(
                    (best[start][0] + (not known), best[start][1] + 1, start)
                    for start in range(max(stop - self._max_character_length, 0), stop)
                    if (known := text[start:stop] in self.characters) or start == stop - 1
                )
            )
        tokens, stop = [], len(text)
        while stop:
            tokens.append(text[best[stop][2] : stop])
            stop = best[stop][2]
        # Format and control characters have no glyph, so unknown ones are dropped.
        return [
            token
            for token in reversed(tokens)
            if token in self.characters or unicodedata.category(token) not in ("Cf", "Cc")
        ]

    @cached_property
    def _max_character_length(self) -> int:
        return max(map(len, self.characters))


def _format_entry(character: str, index: int) -> str:
    """Format the unicharset line of `character`, which is its own other case and mirror image."""
    category = unicodedata.category(character)
    properties = _PROPERTY_BITS.get(category, _PROPERTY_BITS.get(category[0], 0))
    name = unicodedata.name(character, "Common") if category[0] in "LM" else "Common"
    script = name.split()[0].title()
    direction = _BIDI_CLASSES.index(unicodedata.bidirectional(character) or "L")
    fields = (character, f"{properties:x}", _GLYPH_METRICS, script, index, direction, index)
    return " ".join(map(str, (*fields, character)))
