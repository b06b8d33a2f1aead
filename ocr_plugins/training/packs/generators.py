"""Generators of synthetic training lines: they choose text, fonts, typography and degradation."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz

from ocr_plugins.imaging.line_metrics import measure_body
from ocr_plugins.tesseract.engines import recognize_line
from ocr_plugins.training.packs import degradation, latin_text
from ocr_plugins.training.packs.degradation import Degradation
from ocr_plugins.training.packs.latin_patterns import expand_pattern
from ocr_plugins.training.packs.latin_text import LatinCorpus, TextProfile
from ocr_plugins.training.packs.lines import LabeledStrip
from ocr_plugins.training.packs.recipes import NASTALIQ_FAMILIES
from ocr_plugins.training.packs.rendering import Capture, draw_distractor, render_strip
from ocr_plugins.training.packs.script_text import ScriptCorpus
from ocr_plugins.training.packs.sign_effects import simulate_sign
from ocr_plugins.training.packs.typefaces import Typeface, TypefaceSampler
from ocr_plugins.training.packs.typesetting import (
    EM_PIXELS,
    FontFinder,
    Typography,
    create_font_finder,
    typeset_line,
)
from ocr_plugins.training.synthesis import augmentation
from ocr_plugins.training.synthesis.fonts import FontFile
from ocr_plugins.training.synthesis.rng import Rng

LATIN_SPECIMEN = "Quick brown fox 0123456789 JUMPY"
_MIN_SPECIMEN_SIMILARITY = 60  # percent; below it, a font maps letters to other glyphs
_MIN_CAPITALS_ONLY_X_HEIGHT = 0.9  # the height of x, relative to that of d
_DISTRACTOR_PROBABILITY, _SEGMENT_DISPLAY_PROBABILITY = 0.01, 0.01
_LATIN_LEADING_EMS = (1.05, 1.5)
_BODY_FAMILY_PROBABILITY = 0.75  # outside signs

# Families that resemble Arial, Times, Calibri, Verdana and other common fonts; some are repeated.
_COMMON_FAMILIES = """liberation,liberation,liberation,liberation,nimbus,nimbus,nimbus,tex,tex,\
freesans,freeserif,freeserif,dejavu,dejavu,carlito,carlito,caladea,open,source,roboto,pt,lato,c059,\
p052,urw,cmu serif,hind,mukta,gelasio,stix,crimson,eb,linux,noto sans,noto serif,gillius,jost,libre,\
old,charis,assistant,inter,latin""".split(",")
_MONOSPACED_FAMILIES = """anonymous,b612,cmu typewriter,courier,courier,dotgothic16,freemono,\
gnutypewriter,hack,hack,inconsolata,jetbrains,lekton,nanumgothiccoding,noto mono,ocr,ocr,ocra,share,\
space,special,terminus,terminus,tlwg typewriter,vt323,motoyalmaru,vl,ibm,doto""".split(",")
_TYPEWRITER_FAMILIES = (
    "courier,courier,cmu typewriter,freemono,gnutypewriter,special,tlwg typewriter".split(",")
)
_FAMILY_GROUPS: tuple[list[str], ...] = (
    _COMMON_FAMILIES,
    _MONOSPACED_FAMILIES,
    _TYPEWRITER_FAMILIES,
    [],
)
_SEGMENT_DISPLAY_PATTERNS = "N D D -D ##:## ##:##:## #### ######.# ##-##".split()


class _LatinKind(NamedTuple):
    weight: int
    degradation: Degradation
    family_weights: tuple[int, int, int, int]  # common, monospaced, typewriter, any
    profile: TextProfile
    unusual_width_probability: float = 0.12


_SIGN_TEXT = TextProfile(0.2, 3, kind_weights=(25, 58, 4), case_weights=(28, 47, 25))
_CODE_TEXT = TextProfile(0.4, 6, kind_weights=(15, 10, 62), case_weights=(90, 7, 3))
_LATIN_KINDS = (
    _LatinKind(34, degradation.simulate_clean_scan, (7, 1, 0, 2), TextProfile(0.2, 8, 2.5, 0.45)),
    _LatinKind(16, degradation.simulate_clean_scan, (7, 3, 0, 1), TextProfile(1, 4, 1)),
    _LatinKind(12, degradation.simulate_clean_scan, (5, 6, 1, 0), _CODE_TEXT),
    _LatinKind(8, degradation.simulate_letterpress, (6, 2, 0, 1), TextProfile(0.2, 7, 1, 0.3)),
    _LatinKind(7, degradation.simulate_typewriter, (0, 1, 5, 0), TextProfile(0.15, 6, 0.3, 0.4)),
    _LatinKind(34, degradation.simulate_low_resolution, (8, 0, 0, 1), TextProfile(0.6, 5, 0.3)),
    _LatinKind(14, degradation.simulate_screen, (7, 2, 0, 2), TextProfile(0.4, 6, 1.5, 0.3)),
    _LatinKind(5, degradation.simulate_screen, (3, 8, 1, 0), _CODE_TEXT),
    _LatinKind(7, degradation.simulate_screen, (3, 0, 0, 7), _SIGN_TEXT),
    _LatinKind(20, degradation.simulate_fax, (7, 2, 1, 1), TextProfile(0.4, 6)),
    _LatinKind(12, degradation.simulate_receipt_printer, (2, 8, 0, 1), TextProfile(0.8, 4), 0.5),
    _LatinKind(6, degradation.simulate_camera, (8, 1, 0, 1), TextProfile(0.15, 6, 0.7, 0.3)),
    _LatinKind(11, degradation.simulate_distant_page, (8, 0, 0, 2), TextProfile(0.1, 6, 0.1, 0.5)),
    _LatinKind(66, simulate_sign, (2, 0, 0, 8), _SIGN_TEXT, 0.35),
)


@dataclass(frozen=True)
class LatinGenerator:
    """Generates lines for the Latin pack."""

    corpus: LatinCorpus
    typefaces: TypefaceSampler
    special_typefaces: TypefaceSampler  # symbols and segment displays

    def generate_line(self, rng: Rng) -> LabeledStrip | None:
        """Generate one line; return None if no font covers its text."""
        kind = rng.choices(_LATIN_KINDS, [kind.weight for kind in _LATIN_KINDS])[0]
        capture = Capture(kind.degradation, _LATIN_LEADING_EMS)
        if rng.bernoulli(_DISTRACTOR_PROBABILITY):
            return render_strip(draw_distractor(rng), "", capture, rng)
        if rng.bernoulli(_SEGMENT_DISPLAY_PROBABILITY):
            text = expand_pattern(rng.choice(_SEGMENT_DISPLAY_PATTERNS), str, rng)
            typeface = self.special_typefaces.sample_typeface(rng, text, ["dseg7"])
        else:
            text = self.corpus.sample_text(kind.profile, rng)
            families = rng.choices(_FAMILY_GROUPS, kind.family_weights)[0]
            letters = re.findall("[A-Za-zÀ-ÖØ-öø-əḀ-ỹ]", text)
            typeface = self.typefaces.sample_typeface(rng, letters, families)
        if not typeface:
            return None
        text = text if typeface.has_lowercase else text.upper()
        label = latin_text.convert_to_label(text)
        fallbacks = (self.typefaces, self.special_typefaces)
        find_font = _create_fallback_finder(typeface, fallbacks, rng)
        if rng.bernoulli(0.1):  # bold or italic words within the line
            other = self.typefaces.sample_typeface(rng, text, [typeface.family])
            if other and other.has_lowercase:
                finders = (find_font, find_font, create_font_finder(other))
                find_font = lambda part: rng.choice(finders)(part)  # noqa: E731
        line = typeset_line(text, find_font, _sample_latin_typography(text, kind, rng), rng)
        if not line or not latin_text.CHARACTERS.issuperset(label):
            return None
        return render_strip(line, label, capture, rng)


@dataclass(frozen=True)
class ScriptGenerator:
    """Generates lines for a pack of an Indian script or Arabic."""

    corpus: ScriptCorpus
    typefaces: TypefaceSampler
    latin_typefaces: TypefaceSampler

    def generate_line(self, rng: Rng) -> LabeledStrip | None:
        """Generate one line; return None if no font covers its text."""
        recipe = self.corpus.recipe
        model = rng.choose_weighted(recipe.degradations)
        is_sign = model is simulate_sign
        is_metal_type = model in (degradation.simulate_letterpress, degradation.simulate_worn_type)
        capture = Capture(model, recipe.leading_ems, 1 if is_metal_type else 1.3)
        if rng.bernoulli(_DISTRACTOR_PROBABILITY / 2):
            return render_strip(draw_distractor(rng), "", capture, rng)
        text = self.corpus.sample_text(3 if is_sign else None, rng)
        use_body_family = not is_sign and rng.bernoulli(_BODY_FAMILY_PROBABILITY)
        use_body_family |= "urd" in recipe.languages and rng.bernoulli(0.6)
        letters = re.findall("[\u0620-\u065f\u0670-\u06d3\u0900-\u0963\u0970-\u0dff]", text)
        families = recipe.body_families.split(",") * use_body_family
        typeface = self.typefaces.sample_typeface(rng, letters, families)
        if not typeface or not text or not self.corpus.characters.issuperset(text):
            return None
        find_font = _create_fallback_finder(typeface, (self.latin_typefaces, self.typefaces), rng)
        typography = self._sample_typography(typeface, is_sign, is_metal_type, rng)
        if not (line := typeset_line(text, find_font, typography, rng)):
            return None
        if (is_metal_type or is_sign) and rng.bernoulli(0.25):
            line = line._replace(image=augmentation.simulate_broad_nib(line.image, rng))
        elif rng.bernoulli(0.15):
            line = line._replace(
                image=augmentation.vary_stroke_contrast(line.image, rng, 0.6 * EM_PIXELS)
            )
        elif "ara" in recipe.languages and rng.bernoulli(0.4):  # counters fill in on newsprint
            line = line._replace(
                image=augmentation.close_gaps(line.image, rng.uniform(0.05, 0.14) * EM_PIXELS)
            )
        return render_strip(line, text, capture, rng)

    def _sample_typography(
        self, typeface: Typeface, is_sign: bool, is_metal_type: bool, rng: Rng
    ) -> Typography:
        recipe = self.corpus.recipe
        typography = Typography(
            stretch=rng.log_uniform(0.6, 1.35) if is_sign else rng.log_uniform(0.78, 1.22),
            shear=rng.uniform(0.1, 0.3) if rng.bernoulli(0.08) else rng.gauss(0, 0.025),
            emboldening=(rng.triangular(-0.014, 0.022, 0), rng.triangular(-0.014, 0.018, 0)),
            tracking=rng.choice([0, 0, 0, rng.uniform(-0.03, 0.06)]),
            tracking_jitter=rng.uniform(0, 0.14) * rng.bernoulli(0.6 if is_metal_type else 0.05),
            glyph_jitter=rng.uniform(0, 0.06) * rng.bernoulli(0.7),
            space_scale=rng.choice([1, rng.uniform(0.65, 1.3), rng.uniform(1, 2.5)]),
            # Stylistic sets hold traditional and regional letter forms.
            features={tag: rng.bernoulli(0.25) for tag in ("ss01", "ss02", "ss03", "ss04", "hist")},
            language=rng.choice(recipe.shaping_languages or (None,)),
            use_naskh_variants="ara" in recipe.languages,
        )
        if typeface.family not in NASTALIQ_FAMILIES:
            return typography
        space_width = rng.choice([rng.uniform(-0.04, 0.08), rng.uniform(0, 0.25)])
        return replace(
            typography,
            stretch=rng.log_uniform(0.72, 1.12),
            tracking_jitter=0,
            glyph_jitter=typography.glyph_jitter * 0.7,
            space_width=space_width,
            ligature_gap=rng.uniform(-0.06, 0.03) if rng.bernoulli(0.65) else None,
        )


def select_typefaces(
    typefaces: Iterable[Typeface], specimen: str, pack_path: Path, body_height_ems: float | None
) -> Iterator[Typeface]:
    """Yield the `typefaces` in which the pack at `pack_path` can approximately read `specimen`.

    They are scaled to `body_height_ems` unless that is None. No stock pack reads Nastaliq, so its
    families are not checked.
    """
    for typeface in typefaces:
        if not typeface.characters.issuperset(specimen.replace(" ", "")):
            continue
        if not (line := typeset_line(specimen, create_font_finder(typeface), Typography(), Rng(0))):
            continue
        center, height = measure_body(line.image)
        cropped = line.image[max(round(center - 1.2 * height), 0) : round(center + 1.2 * height)]
        words = recognize_line((255 - 255 * cropped).astype(np.uint8), pack_path, {})
        similarity = fuzz.ratio(" ".join(word.text for word in words).lower(), specimen.lower())
        if similarity < _MIN_SPECIMEN_SIMILARITY and typeface.family not in NASTALIQ_FAMILIES:
            continue
        if body_height_ems:
            yield replace(typeface, size=body_height_ems * EM_PIXELS / height)
        else:
            x_height, d_height = (_measure_height(letter, typeface) for letter in "xd")
            yield replace(typeface, has_lowercase=x_height < _MIN_CAPITALS_ONLY_X_HEIGHT * d_height)


def _measure_height(letter: str, typeface: Typeface) -> int:
    line = typeset_line(letter, create_font_finder(typeface), Typography(), Rng(0))
    return int(line.image.any(axis=1).sum()) if line else 0


def _create_fallback_finder(
    typeface: Typeface, fallbacks: Sequence[TypefaceSampler], rng: Rng
) -> FontFinder:
    """Return a finder that uses `typeface`, and one of `fallbacks` for what that lacks."""
    chosen = [typeface]

    def find_font(text: str) -> tuple[FontFile, float] | None:
        for candidate in chosen:
            if font := candidate.find_font(text):
                return font, candidate.size
            if len(text) > 1 and not text.isascii():
                return None  # the caller retries with shorter parts
        for sampler in fallbacks:
            fallback = sampler.sample_typeface(rng, text, _COMMON_FAMILIES)
            if fallback and fallback.has_lowercase and (font := fallback.find_font(text)):
                chosen.append(fallback)
                return font, fallback.size
        return None

    return find_font


def _sample_latin_typography(text: str, kind: _LatinKind, rng: Rng) -> Typography:
    is_unusual_width = rng.bernoulli(kind.unusual_width_probability)
    tracking = rng.uniform(-0.06, -0.01) if rng.bernoulli(0.05) else 0
    if rng.bernoulli(0.12 if text.isupper() else 0.04):
        # Widely spaced digits are separate numbers.
        tracking = rng.uniform(0.04, 0.75 if text.replace(" ", "").isalpha() else 0.16)
    is_sign = kind.degradation is simulate_sign
    return Typography(
        stretch=rng.log_uniform(0.6, 1.5) if is_unusual_width else rng.log_uniform(0.9, 1.1),
        shear=rng.gauss(0.05, 0.12) if rng.bernoulli(0.2 if is_sign else 0.05) else 0,
        emboldening=(rng.triangular(-0.006, 0.014, 0), rng.triangular(-0.006, 0.01, 0)),
        tracking=tracking,
        glyph_jitter=rng.uniform(0, 0.05) * rng.bernoulli(0.4 if is_sign else 0.1),
        space_scale=rng.choice([1, 1, rng.uniform(0.75, 1.8)]),
        features={
            "kern": rng.bernoulli(0.8),
            "liga": not tracking and rng.bernoulli(0.7),
            "calt": False,  # programming ligatures hide the characters
            "onum": rng.bernoulli(0.04),
            "pnum": rng.bernoulli(0.1),
            "zero": rng.bernoulli(0.05),
        },
    )
