"""Aligning recognized lines with the substrings of a page's transcription."""

import unicodedata
from collections.abc import Sequence

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

# The edit distance allowed for each character after the first few. Short hypotheses must be nearly
# exact, since they resemble some substring of any page.
_MAX_EDITS_PER_CHARACTER, _EXACT_CHARACTER_COUNT = 0.5, 3
# The coarse search finds a substring as long as the hypothesis, which may lack many characters.
# Each end may then move by this many characters plus this fraction of the hypothesis length.
_SEARCH_RADIUS_CHARACTERS, _SEARCH_RADIUS_FRACTION = 6, 0.3
# The cost, in edits, of a line boundary at a space or inside a word instead of at a line break.
_SPACE_BOUNDARY_COST, _WORD_SPLIT_COST = 0.6, 2.5
_MASK_CHARACTER = "\0"  # replaces the characters that are already aligned
_HYPHEN = "-"


def align_lines(hypotheses: Sequence[str], text: str) -> list[str | None]:
    """Return the substring of `text` that matches each of `hypotheses`, or None if none does.

    `text` may be wrapped anywhere and be in any order. The substrings do not overlap.
    """
    text = "\n".join(" ".join(line.split()) for line in text.splitlines() if line.strip())
    unaligned = text.replace("\n", " ")
    labels: list[str | None] = [None] * len(hypotheses)
    # Long hypotheses align most reliably, so they go first.
    for index in sorted(range(len(hypotheses)), key=lambda index: -len(hypotheses[index])):
        hypothesis = hypotheses[index]
        start, stop = _find_span(hypothesis, text, unaligned)
        line = unaligned[start:stop].strip() + _HYPHEN * _is_hyphenated(hypothesis, text, stop)
        max_distance = _MAX_EDITS_PER_CHARACTER * max(
            min(len(line), len(hypothesis)) - _EXACT_CHARACTER_COUNT, 0
        )
        if (
            line
            and _MASK_CHARACTER not in line
            and Levenshtein.distance(hypothesis, line) <= max_distance
        ):
            labels[index] = line
            unaligned = unaligned[:start] + _MASK_CHARACTER * (stop - start) + unaligned[stop:]
    return labels


def _find_span(hypothesis: str, text: str, unaligned: str) -> tuple[int, int]:
    """Find the span of `hypothesis` in `unaligned`: `text` on one line, with aligned spans masked."""
    coarse = fuzz.partial_ratio_alignment(hypothesis, unaligned)
    if not coarse or not hypothesis:
        return 0, 0
    radius = round(_SEARCH_RADIUS_CHARACTERS + _SEARCH_RADIUS_FRACTION * len(hypothesis))

    def list_nearby_offsets(offset: int) -> range:
        return range(max(offset - radius, 0), min(offset + radius, len(text)) + 1)

    def compute_cost(start: int, stop: int) -> float:
        is_hyphenated = _is_hyphenated(hypothesis, text, stop)
        line = unaligned[start:stop] + _HYPHEN * is_hyphenated
        boundary_cost = _compute_boundary_cost(text, start) + _compute_boundary_cost(
            text, stop, is_hyphenated
        )
        return (
            Levenshtein.distance(hypothesis, line)
            + boundary_cost
            + len(text) * line.count(_MASK_CHARACTER)
        )

    spans = (
        (start, stop)
        for start in list_nearby_offsets(coarse.dest_start)
        for stop in list_nearby_offsets(coarse.dest_end)
    )
    return min(spans, key=lambda pair: compute_cost(*pair))


def _is_hyphenated(hypothesis: str, text: str, stop: int) -> bool:
    """Whether `hypothesis` hyphenates a word at `stop` that is joined in `text`."""
    return hypothesis.endswith(_HYPHEN) and _splits_word(text, stop) and text[stop - 1] != _HYPHEN


def _compute_boundary_cost(text: str, offset: int, is_hyphenated: bool = False) -> float:
    context = text[max(offset - 1, 0) : offset + 1]
    if offset in (0, len(text)) or "\n" in context:
        return 0
    if unicodedata.category(text[offset]).startswith("M"):  # a combining mark stays with its base
        return len(text)
    return (
        _WORD_SPLIT_COST
        if _splits_word(text, offset) and not is_hyphenated
        else _SPACE_BOUNDARY_COST
    )


def _splits_word(text: str, offset: int) -> bool:
    return 0 < offset < len(text) and not {text[offset - 1], text[offset]} & {" ", "\n"}
