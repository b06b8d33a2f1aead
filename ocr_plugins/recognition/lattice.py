"""The word lattice of one segment: all words of its hypotheses, and the best path through them."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ocr_plugins.intermediates import Hypothesis
from ocr_plugins.recognition.variants import Hypotheses, Variant
from ocr_plugins.scripts import get_script
from ocr_plugins.tesseract.engines import RawWord


class Candidate(NamedTuple):
    """A word of one hypothesis.

    `start` and `stop` count the strip's foreground columns before each of its bounds, so they are
    equal for all bounds within one gap.
    """

    word: RawWord
    variant: Variant
    hypothesis: Hypothesis
    start: int
    stop: int

    def overlaps(self, other: Candidate) -> bool:
        """Return whether at least half of the narrower of this word and `other` is shared."""
        shared = min(self.stop, other.stop) - max(self.start, other.start)
        return shared > 0 and 2 * shared >= min(self.stop - self.start, other.stop - other.start)


def list_candidates(hypotheses: Hypotheses) -> list[Candidate]:
    """Return the words of `hypotheses`, each from left to right. An unread run is one empty word."""
    inked = hypotheses[Variant.FIRST].segment.line.strip.inked
    counts, candidates = np.append(0, inked.cumsum()), []
    for variant, hypothesis in hypotheses.items():
        run = hypothesis.segment.run
        words = hypothesis.words if hypothesis.pack else (RawWord("", run.start, run.stop, 0),)
        words = words[:: -1 if get_script(run.script).right_to_left else 1]
        edges = [run.start, *(word.left for word in words[1:]), run.stop]
        bounds = list(accumulate(counts.take(edges, mode="clip").tolist(), max))
        candidates += [
            Candidate(word, variant, hypothesis, *bounds[index : index + 2])
            for index, word in enumerate(words)
        ]
    return candidates


def find_best_path(candidates: Sequence[Candidate], scores: Sequence[float]) -> list[int]:
    """Return the indices of adjacent `candidates` that span the segment, from left to right.

    The path maximizes the sum of `scores`, each weighted by its word's foreground width.
    """
    # A word without foreground would be a loop, so it forms one edge with its neighbor.
    edges: list[list[int]] = []
    for index, candidate in enumerate(candidates):
        first = candidates[edges[-1][0]] if edges else None
        if (
            first
            and first.variant == candidate.variant
            and candidate.start in (first.start, candidate.stop)
        ):
            edges[-1].append(index)
        else:
            edges.append([index])
    origin = min((candidate.start for candidate in candidates), default=0)
    best: dict[int, tuple[float, list[int]]] = {}
    for edge in sorted(edges, key=lambda edge: candidates[edge[0]].start):
        start, stop = candidates[edge[0]].start, candidates[edge[-1]].stop
        if start == origin or start in best:
            total, path = (0.0, []) if start == origin else best[start]
            total += (stop - start) * max(scores[index] for index in edge)
            if stop not in best or total > best[stop][0]:
                best[stop] = total, path + edge
    return best[max(best)][1] if best else []
