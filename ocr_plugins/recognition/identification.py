"""Identifying the packs that a text needs. Of a dense page, little is recognized for it."""

import math
from collections import Counter

from ocr_plugins.imaging.strip_geometry import BODY_ROWS
from ocr_plugins.intermediates import LineSegment
from ocr_plugins.options import Options
from ocr_plugins.recognition.languages import choose_page_packs
from ocr_plugins.recognition.recognizer import SegmentRecognizer, is_sparse, list_segments
from ocr_plugins.recognition.rescoring import Rescorer
from ocr_plugins.recognition.stage import recognize_lines
from ocr_plugins.results import Identification
from ocr_plugins.scripts import DIGITS, LATIN_LABELS, get_default_pack, resolve_script
from ocr_plugins.stages import Routing
from ocr_plugins.tesseract.packs import find_installed_packs

PackCounts = Counter[tuple[str, str | None]]  # the text length for each script and pack
_LabeledSegment = tuple[LineSegment, str, str | None]  # with its script and pack
_FRACTION_DECIMALS = 4


def count_packs(routing: Routing, options: Options) -> PackCounts:
    """Return the text length in pixels for each (script, pack); the pack is `None` if not installed."""
    counts, installed = PackCounts(), find_installed_packs(options.tessdata_dir, stock=True)
    for (line, run), script, pack in _label_by_recognition(routing, options) or _label_by_routing(
        routing, options
    ):
        columns = line.strip.inked[run.start : run.stop].sum()
        if pack and options.lang == "auto" and pack not in installed:
            # The result is for the `tesseract` executable, which lacks the bundled packs.
            pack = next((other for other in run.packs if other in installed), pack)
        counts[script, pack] += math.ceil(columns * line.strip.track.height / BODY_ROWS)
    return counts


def _label_by_recognition(routing: Routing, options: Options) -> list[_LabeledSegment]:
    """Recognize a sparse page, where one noise component or misrouted word would change the result."""
    if not is_sparse(list_segments(routing.lines)):
        return []
    by_line = recognize_lines(routing.lines, routing.document, options)
    return [
        (
            hypothesis.segment,
            resolve_script(hypothesis.segment.run.script, hypothesis.text, hypothesis.pack),
            hypothesis.pack,
        )
        for hypotheses in by_line.values()
        for hypothesis in hypotheses
    ]


def _label_by_routing(routing: Routing, options: Options) -> list[_LabeledSegment]:
    """Label a dense page. Only the runs outside its main script and Latin are recognized."""
    segments = list_segments(routing.likely_lines or routing.lines)
    recognizer, widths = SegmentRecognizer(options, segments), Counter[str]()
    packs = choose_page_packs(segments, recognizer)
    for _, run in segments:
        widths[run.script] += run.width
    certain_scripts = {*LATIN_LABELS, *(script for script, _ in widths.most_common(1))}
    first_pass = recognizer.recognize_all(
        [task for task in packs.items() if task[0].run.script not in certain_scripts]
    )
    rescorer = Rescorer(first_pass, segments, routing.document, recognizer)
    labeled = [task for task in packs.items() if task[0].run.script in certain_scripts]
    for first in first_pass:
        labeled += [(item.segment, item.pack) for item in rescorer.rescore(first).accepted]
    return [
        (segment, resolve_script(segment.run.script, "", pack), pack) for segment, pack in labeled
    ]


def build_identification(counts: PackCounts) -> Identification:
    """Return the packs of `counts` by descending text length, and each script's fraction."""
    scripts: Counter[str] = Counter()
    packs: Counter[str] = Counter()
    for (script, pack), amount in counts.items():
        if script != DIGITS:
            scripts[script] += amount
            if pack := pack or get_default_pack(script):
                packs[pack] += amount
    # Most scripts' packs misread Western digits, so the pack for digits is added.
    packs.update({pack: 0 for script, pack in counts if script == DIGITS and pack})
    total = scripts.total()
    return Identification(
        "+".join(pack for pack, _ in packs.most_common()) or "eng",
        {
            script: round(amount / total, _FRACTION_DECIMALS)
            for script, amount in scripts.most_common()
        },
    )
