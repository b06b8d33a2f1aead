"""Identifying the language of recognized text, to choose among the packs of one script."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from ocr_plugins.execution.threads import create_fork_safe_lock
from ocr_plugins.scripts import RARE_LANGUAGE_PACKS, get_language_tag

# These identify the most common case without loading the language model.
_ENGLISH_STOP_WORDS = frozenset(
    "the of and to that with for this from by which are be or has have it not".split()
)
_MIN_ENGLISH_STOP_WORD_FRACTION = 0.1  # English prose has about 0.25
_MAX_EXHAUSTIVE_PACK_COUNT = 6  # this many packs can all be tried
_LOW_TEXT_CONFIDENCE = 85
_GARBLED_TEXT_CONFIDENCE = 70  # below this, the text is no evidence of its language
_MIN_LETTER_COUNT = 25
_MIN_LETTER_COUNT_FOR_FEW_PACKS = 3
# Log-likelihood behind the best language, at which the current pack is challenged.
_CURRENT_PACK_MARGIN = 20
# The same for a candidate; it is wide because the wrong pack garbles the text.
_CANDIDATE_MARGIN = 120
_RARE_LANGUAGE_PENALTY = 30  # log-likelihood
_load_lock = create_fork_safe_lock()


def select_candidate_packs(
    text: str, confidence: float, packs: Sequence[str], is_first_pass: bool
) -> list[str]:
    """Return the `packs` to try on `text`, most probable first.

    `confidence` is Tesseract's for `text`. If `is_first_pass`, the wrong pack may have produced
    it.
    """
    # `eng` reads other Latin languages well enough to identify them; other default packs may not.
    has_few_packs, is_latin = len(packs) <= _MAX_EXHAUSTIVE_PACK_COUNT, "eng" in packs
    custom_packs = [pack for pack in packs if is_first_pass and not get_language_tag(pack)]
    # Names, headings and codes are no evidence of a language, and `eng` reads their accents.
    words = [
        word.lower()
        for word in text.split()
        if (word[0].islower() if is_latin else word[0].isalpha())
    ]
    if sum(map(len, words)) < (
        _MIN_LETTER_COUNT_FOR_FEW_PACKS if has_few_packs and not is_latin else _MIN_LETTER_COUNT
    ):
        return custom_packs
    if is_latin and sum(
        word in _ENGLISH_STOP_WORDS for word in words
    ) > _MIN_ENGLISH_STOP_WORD_FRACTION * len(words):
        return ["eng", *custom_packs]
    scores = compute_language_scores(" ".join(words), packs)
    ranked = sorted(packs, key=lambda pack: -scores[pack])
    if is_first_pass and has_few_packs and not is_latin:
        return [
            p
            for p in ranked
            if scores[p] > -_CANDIDATE_MARGIN or confidence < _GARBLED_TEXT_CONFIDENCE
        ]
    is_decisive = scores[packs[0]] < -_CURRENT_PACK_MARGIN or ranked[0] == packs[0]
    candidates = [ranked[0]] if is_decisive else []
    if is_first_pass and (has_few_packs or confidence < _LOW_TEXT_CONFIDENCE):
        # Only recognition separates a historical pack from its language's, or one that the model
        # lacks.
        tag = get_language_tag(ranked[0])
        tied_packs = (pack for pack in packs if scores[pack] == 0)
        candidates += [
            pack
            for pack in tied_packs
            if has_few_packs or not is_latin or get_language_tag(pack) == tag
        ]
    return [*candidates, *custom_packs]


def compute_language_scores(text: str, packs: Sequence[str]) -> dict[str, float]:
    """Return the log-likelihood of `text` for each of `packs`, minus the best; 0 for unknown languages."""
    with _load_lock:
        identifier = _load_language_model()
    by_tag = dict(identifier.rank(text))
    known = {
        pack: by_tag[tag] - _RARE_LANGUAGE_PENALTY * (pack in RARE_LANGUAGE_PACKS)
        for pack in packs
        if (tag := get_language_tag(pack)) in by_tag
    }
    return {pack: known[pack] - max(known.values()) if pack in known else 0.0 for pack in packs}


@cache
def _load_language_model() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
