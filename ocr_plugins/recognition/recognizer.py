"""Resolving the pack file for each segment of a page, and caching the results."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from ocr_plugins.errors import MissingPackError
from ocr_plugins.execution.threads import get_core_count, parallel_map
from ocr_plugins.imaging.strip_geometry import BODY_ROWS
from ocr_plugins.intermediates import Hypothesis, LineSegment
from ocr_plugins.options import Options
from ocr_plugins.recognition.line_normalization import DEFAULT_NORMALIZATION, LineNormalization
from ocr_plugins.recognition.requests import RecognitionRequest, correct_words, run_requests
from ocr_plugins.scripts import DIGITS, NASTALIQ_PACK
from ocr_plugins.stages import RoutedLine
from ocr_plugins.tesseract.character_filter import CharacterFilter
from ocr_plugins.tesseract.engines import RawWord, compute_mean_confidence
from ocr_plugins.tesseract.packs import (
    find_installed_packs,
    format_install_hint,
    is_bundled,
)

LOW_CONFIDENCE = 75  # below this, about every second word has an error
_MAX_SPARSE_PAGE_COLUMNS = 300 * BODY_ROWS
# Its bundled file is faster than the stock one, but less accurate outside Hindi.
_DISTILLED_PACK = "hin"
_BATCHES_PER_CORE = 2
_CHARACTER_LISTS = "tessedit_char_"


def list_segments(lines: Iterable[RoutedLine]) -> list[LineSegment]:
    """Return every run of `lines` as a segment, in order."""
    return [LineSegment(line, run) for line in lines for run in line.runs]


def is_sparse(segments: Iterable[LineSegment]) -> bool:
    """Return whether `segments` hold so little text that retries are cheap."""
    return sum(segment.run.width for segment in segments) < _MAX_SPARSE_PAGE_COLUMNS


class SegmentRecognizer:
    """Recognizes the `segments` of one page under `options`. Each distinct request runs once."""

    def __init__(self, options: Options, segments: Iterable[LineSegment]) -> None:
        self.jobs, self._variables = options.jobs, options.variables
        self._installed = find_installed_packs(options.tessdata_dir, options.stock_packs)
        self._default_files = dict(self._installed)
        self._allowed = CharacterFilter(options.variables)
        # Under a whitelist Tesseract's confidence means nothing, so all choices are made without it.
        self._unconstrained_variables = {
            name: value
            for name, value in options.variables.items()
            if not name.startswith(_CHARACTER_LISTS)
        }
        self.has_character_lists = self._unconstrained_variables != self._variables
        if self.has_character_lists:
            # For a letter that is ruled out the bundled `eng` writes its homoglyph, as 0 for O.
            self._installed |= find_installed_packs(options.tessdata_dir, stock=True)
        # For isolated Latin words, unless the user has named the packs and left it out.
        named = options.pack.get("Latn", "eng")
        allowed = options.lang == "auto" or named in options.lang.split("+")
        self.latin_pack = named if allowed and named in self._installed else None
        self.is_sparse = is_sparse(segments)
        if self.is_sparse and self.is_bundled(_DISTILLED_PACK):
            stock = find_installed_packs(stock=True)
            self._installed[_DISTILLED_PACK] = (self._installed | stock)[_DISTILLED_PACK]
        self._cache: dict[RecognitionRequest, tuple[RawWord, ...]] = {}

    def recognize(
        self, segment: LineSegment, pack: str | None, normalization: LineNormalization | None = None
    ) -> Hypothesis:
        """Recognize `segment` with `pack`. The default `normalization` is that of the first pass.

        Raises:
            MissingPackError: If `pack` is not installed or is damaged.
        """
        if pack is None:
            return Hypothesis(segment, pack, ())
        request = self._create_request(segment, pack, normalization)
        if request not in self._cache:
            self._run_batch([request])
        return Hypothesis(
            segment, self._select_directional_pack(segment, pack), self._cache[request]
        )

    def is_bundled(self, pack: str) -> bool:
        """Return whether a bundled pack replaces the stock pack named `pack`."""
        return pack in self._installed and is_bundled(self._installed[pack])

    def recognize_all(self, tasks: Sequence[tuple[LineSegment, str | None]]) -> list[Hypothesis]:
        """Recognize each (segment, pack) of `tasks`, in parallel."""
        requests = [self._create_request(segment, pack) for segment, pack in tasks if pack]
        requests = [request for request in requests if request not in self._cache]
        widest_first = sorted(requests, key=lambda request: -request.segment.run.width)
        count = min(_BATCHES_PER_CORE * get_core_count(self.jobs), len(requests))
        parallel_map(self._run_batch, [widest_first[n::count] for n in range(count)], self.jobs)
        return [self.recognize(*task) for task in tasks]

    def apply_character_lists(
        self, hypotheses: list[Hypothesis], candidates: list[Hypothesis]
    ) -> list[Hypothesis]:
        """Recognize the lines of `hypotheses` again under the whitelist or blacklist.

        `candidates` also holds the rejected runs. Those on an accepted line are recognized too,
        because a sequence of symbols has a low confidence when it is read alone.
        """

        def recognize_constrained(hypothesis: Hypothesis) -> Hypothesis:
            if not hypothesis.pack:
                return hypothesis
            # A bundled pack is more accurate, but replaces an excluded letter with its homoglyph.
            is_allowed = self._measure_allowed_confidence(hypothesis.segment, hypothesis.pack) > 0
            files = self._default_files if is_allowed else self._installed
            request = RecognitionRequest(
                hypothesis.segment, files[hypothesis.pack], DEFAULT_NORMALIZATION
            )
            [words] = run_requests([request], self._variables)
            return replace(hypothesis, words=correct_words(words, request, self._allowed))

        accepted_lines = {hypothesis.segment.line for hypothesis in hypotheses}
        selected = (
            hypothesis for hypothesis in candidates if hypothesis.segment.line in accepted_lines
        )
        return parallel_map(
            recognize_constrained, list(self._merge_hypotheses(selected)), self.jobs
        )

    def _measure_allowed_confidence(self, segment: LineSegment, pack: str) -> float:
        """Return the confidence of `pack`'s default file on `segment`, or 0 if its text is excluded."""
        if pack not in self._default_files:
            return 0
        [words] = run_requests(
            [RecognitionRequest(segment, self._default_files[pack], DEFAULT_NORMALIZATION)],
            self._unconstrained_variables,
        )
        is_allowed = all(self._allowed.allows_text(word.text) for word in words)
        return compute_mean_confidence(words) if is_allowed else 0

    def _select_constrained_pack(self, hypothesis: Hypothesis) -> str | None:
        """Return the Latin pack if only it finds allowed text, as where Japanese く was read for <."""
        is_latin = (
            self.latin_pack
            and hypothesis.segment.run.script not in ("Latn", DIGITS)
            and not (
                hypothesis.words and self._allowed.allows_text(hypothesis.text.replace(" ", ""))
            )
            and self._measure_allowed_confidence(hypothesis.segment, self.latin_pack)
            > LOW_CONFIDENCE
        )
        return self.latin_pack if is_latin else hypothesis.pack

    def _merge_hypotheses(self, hypotheses: Iterable[Hypothesis]) -> Iterator[Hypothesis]:
        """Yield one empty hypothesis for each sequence of `hypotheses` with the same line and pack.

        The router may split a code in mid-word, and Tesseract needs the context on both sides.
        """
        for (line, pack), group in groupby(
            hypotheses,
            key=lambda hypothesis: (
                hypothesis.segment.line,
                self._select_constrained_pack(hypothesis),
            ),
        ):
            runs = [hypothesis.segment.run for hypothesis in group]
            main_run = max(runs, key=lambda run: (run.script == "Latn", run.script != DIGITS))
            start, stop = min(run.start for run in runs), max(run.stop for run in runs)
            yield Hypothesis(LineSegment(line, replace(main_run, start=start, stop=stop)), pack, ())

    def _select_directional_pack(self, segment: LineSegment, pack: str) -> str:
        return (
            f"{pack}_vert" if segment.line.vertical and f"{pack}_vert" in self._installed else pack
        )

    def _create_request(
        self, segment: LineSegment, pack: str, normalization: LineNormalization | None = None
    ) -> RecognitionRequest:
        if pack not in self._installed:
            raise MissingPackError(
                f"the pack {pack} is not installed; {format_install_hint([pack])}"
            )
        pack = self._select_directional_pack(segment, pack)
        pack_path = self._installed[pack]
        is_fast = (
            not (normalization or self.is_sparse)
            and is_bundled(pack_path)
            and pack_path.stem == "eng"
        )
        is_tall = pack == NASTALIQ_PACK
        return RecognitionRequest(
            segment,
            pack_path,
            (normalization or DEFAULT_NORMALIZATION)._replace(fast=is_fast, tall=is_tall),
        )

    def _run_batch(self, requests: Sequence[RecognitionRequest]) -> None:
        for request, words in zip(
            requests, run_requests(requests, self._unconstrained_variables), strict=True
        ):
            self._cache[request] = correct_words(words, request)
