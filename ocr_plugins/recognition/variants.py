"""The table of variants: each way in which a segment can be recognized again."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum

from ocr_plugins.errors import DamagedPackError
from ocr_plugins.intermediates import Hypothesis
from ocr_plugins.recognition.line_normalization import LineNormalization
from ocr_plugins.recognition.recognizer import SegmentRecognizer
from ocr_plugins.scripts import LATIN_LABELS, NASTALIQ_PACK
from ocr_plugins.stages import Run


class Variant(IntEnum):
    """The values index the rescoring model's inputs and outputs."""

    FIRST = 0
    RAW = 1
    WIDE = 2
    TIGHT = 3
    INNER_LEVEL = 4
    OUTER_LEVEL = 5
    RIVAL = 6
    SECOND_RIVAL = 7
    MAIN_SCRIPT = 8
    LATIN = 9


# The variants that keep the pack and change the image.
IMAGE_VARIANTS = {
    Variant.RAW: LineNormalization(use_raw=True),
    Variant.WIDE: LineNormalization(wide=True, trimmed=True),
    Variant.TIGHT: LineNormalization(tight=True),
    Variant.INNER_LEVEL: LineNormalization(level=64),
    Variant.OUTER_LEVEL: LineNormalization(level=184),
}
_LOW_MARK = re.compile(r"_|\d,\d")
type Hypotheses = dict[Variant, Hypothesis]  # of one segment


class HypothesisGenerator:
    """Recognizes variants with `recognizer`, on a page whose first pass gave `first_pass`."""

    def __init__(self, first_pass: Sequence[Hypothesis], recognizer: SegmentRecognizer) -> None:
        self._recognizer, pack_widths = recognizer, Counter[tuple[str, str]]()
        for hypothesis in first_pass:
            if hypothesis.pack and not hypothesis.segment.line.vertical:
                run = hypothesis.segment.run
                pack_widths[run.script, hypothesis.pack] += run.width
        # The pack that read the most of each script.
        self._page_packs = dict(key for key, _ in reversed(pack_widths.most_common()))
        scripts = (script for (script, _), _ in pack_widths.most_common())
        self._main_script = next((script for script in scripts if script not in LATIN_LABELS), None)

    def list_variants(self, first: Hypothesis) -> dict[Variant, Run]:
        """Return the distinct variants of `first`, each as a run with its script and one pack."""
        (line, run), variants = first.segment, {}
        if first.pack:
            own_run = replace(run, packs=(first.pack.removesuffix("_vert"),))
            variants = dict.fromkeys(IMAGE_VARIANTS, own_run)
            is_nastaliq = first.pack == NASTALIQ_PACK  # whose slanted words must keep their shape
            if is_nastaliq or not self._recognizer.is_bundled(first.pack):  # not trained on it
                del variants[Variant.WIDE]
            if is_nastaliq:
                del variants[Variant.TIGHT]
            if line.strip.grey is None:
                del variants[Variant.RAW]
        alternatives = {
            Variant.RIVAL: run.rival,
            Variant.SECOND_RIVAL: run.rival and run.rival.rival,
        }
        if first.pack and (script := self._main_script):
            # A script that the router did not propose has unknown log-odds.
            alternatives[Variant.MAIN_SCRIPT] = Run(0, 0, script, (self._page_packs[script],))
        if latin_pack := self._recognizer.latin_pack:
            is_latin = run.script in LATIN_LABELS
            pack = latin_pack if is_latin else self._page_packs.get("Latn", latin_pack)
            latin = Run(0, 0, run.script if is_latin else "Latn", (pack,), lead=0)
            alternatives = {Variant.LATIN: latin} | alternatives
        used_packs = {first.pack}
        for variant, other in alternatives.items():
            if other and other.packs and used_packs.isdisjoint(other.packs):
                pack = self._page_packs.get(other.script, "")
                pack = pack if pack in other.packs else other.packs[0]
                variants[variant] = replace(other, start=run.start, stop=run.stop, packs=(pack,))
                used_packs.add(pack)
        return variants

    def recognize_variant(
        self, first: Hypothesis, variant: Variant, run: Run, span: tuple[int, int]
    ) -> Hypothesis:
        """Recognize a `variant` and `run` from `list_variants(first)`.

        An image variant covers only the strip columns `span`, except in Nastaliq, whose words
        overlap. A damaged pack gives no words, since the first pass did not need it.
        """
        normalization, [pack] = IMAGE_VARIANTS.get(variant), run.packs
        if normalization and (run.script == "Deva" or _LOW_MARK.search(first.text)):
            normalization = normalization._replace(trimmed=False)  # it would cut marks off
        if normalization and pack != NASTALIQ_PACK:
            run = replace(run, start=span[0], stop=span[1])
        segment = first.segment._replace(run=run)
        try:
            return self._recognizer.recognize(segment, pack, normalization)
        except DamagedPackError:
            return Hypothesis(segment, pack, ())
