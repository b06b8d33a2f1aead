"""Decoding the label probabilities along each line into script runs, by the Viterbi algorithm.

Costs are negative log-probabilities, and steps are those of the script classifier.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ocr_plugins.execution.jit import jit_compile
from ocr_plugins.imaging.arrays import Floats, Ints, Mask, find_true_runs
from ocr_plugins.imaging.strip_geometry import BODY_ROWS
from ocr_plugins.imaging.word_spacing import CERTAIN_SPACE_COLUMNS
from ocr_plugins.routing.pack_selection import PackSelector
from ocr_plugins.routing.script_classifier import StripPosteriors
from ocr_plugins.scripts import (
    CHINESE_SCRIPTS,
    DIGITS,
    HAN_SCRIPTS,
    NOT_TEXT,
    PAPER_SCRIPTS,
    PUNCTUATION,
    UNKNOWN,
    UPSIDE_DOWN,
    get_script,
)
from ocr_plugins.stages import Run

_NEUTRAL_LABELS = (PUNCTUATION, UPSIDE_DOWN)  # compatible with a run in any script
_PROBABILITY_FLOOR = 0.01  # so that no single step excludes a script
_NON_TEXT_EMISSION_PROBABILITY = 0.1  # within a run of text
_MIN_JAPANESE_FRACTION = 0.4  # of the Han text on a Japanese page
# Of a Chinese label within Japanese; below 1, so that a whole Chinese sentence stays Chinese.
_KANJI_EMISSION_PROBABILITY = 0.9
_MIN_SYMBOL_COUNT = 3  # in a sequence of symbols
_SYMBOL_HEIGHT_RANGE_ROWS = (0.5 * BODY_ROWS, 1.4 * BODY_ROWS)

_SPACE_TRANSITION_COST = 0.5
_IN_WORD_TRANSITION_COST = 12.0
_MISSING_PACK_COST = 3.0  # users install the packs of the scripts that they read
_UNCOMMON_SCRIPT_COST = 2.0  # beyond the paper's eleven scripts, which had more training fonts
_SINGLE_CHARACTER_COST = 8.0  # of a non-Latin script for an image of one character
_MAX_SINGLE_CHARACTER_STEPS = 2.2
_MINORITY_CHINESE_COST = 10.0
_NON_TEXT_COST = 2.5  # of omitting part of a line
_MAX_DIGITS_EXTRA_COST = 3.0  # a Latin run within this cost of digits is labeled as digits
_MAX_ALTERNATIVE_EXTRA_COST = 8.0
_MIN_CHINESE_MAJORITY_RATIO = 1.3  # below this, the packs of both forms are tried
_MAX_SHORT_TEXT_STEPS = 40  # less text is weak evidence of its script
_SHORT_TEXT_ALTERNATIVE_COUNT = 2  # added at any cost

_PAGE_PRIOR_EXPONENT = 1.5  # applied to each script's step count on the page
_PSEUDOCOUNT_STEPS = 0.05
_MIN_PRIOR_PROBABILITY = 0.0003
_LATIN_PSEUDOCOUNT_STEPS = 1
_LATIN_PRIOR_FRACTION = 0.3  # Latin words occur in any text
_DIGITS_PRIOR_FRACTION = 0.3


def find_runs(lines: Sequence[StripPosteriors], selector: PackSelector) -> list[list[Run]]:
    """Return the runs of each of a page's `lines`, left to right, with packs from `selector`."""
    if not lines:
        return []
    states = [label for label in lines[0].labels if label not in _NEUTRAL_LABELS]
    emissions, entry_costs = (
        _build_emission_matrix(lines[0].labels, states),
        _compute_entry_costs(lines, states, selector),
    )
    # Both forms of Chinese share most characters, and a page uses one form.
    amounts = {
        code: sum(line.get_fraction(code) * line.step_coverage.sum() for line in lines)
        for code in HAN_SCRIPTS
    }
    minority, majority = sorted(CHINESE_SCRIPTS, key=amounts.__getitem__)
    # Kanji are Chinese characters, but Chinese text has no kana.
    if amounts["Jpan"] > _MIN_JAPANESE_FRACTION * sum(amounts.values()):
        chinese_indices = [lines[0].labels.index(code) for code in CHINESE_SCRIPTS]
        emissions[chinese_indices, states.index("Jpan")] = _KANJI_EMISSION_PROBABILITY
    emissions[lines[0].labels.index(minority), states.index(majority)] = 1
    entry_costs[states.index(minority)] += _MINORITY_CHINESE_COST
    is_short_text = sum(line.label_totals.sum() for line in lines) < _MAX_SHORT_TEXT_STEPS
    # The text classifier accepted each line, so a path that omits all of it is decoded again.
    text_only_costs = np.where(np.array(states) == NOT_TEXT, np.inf, entry_costs)
    line_runs = [
        _decode_line(line, emissions, entry_costs, states, selector, is_short_text)
        or _decode_line(line, emissions, text_only_costs, states, selector, is_short_text)
        for line in lines
    ]
    if amounts[majority] >= _MIN_CHINESE_MAJORITY_RATIO * amounts[
        minority
    ] or not selector.get_packs(majority):
        return line_runs
    both_packs = tuple(dict.fromkeys(selector.get_packs(majority) + selector.get_packs(minority)))
    return [
        [replace(run, packs=both_packs) if run.script == majority else run for run in runs]
        for runs in line_runs
    ]


def _build_emission_matrix(labels: Sequence[str], states: Sequence[str]) -> Floats:
    """Return (labels, states): the compatibility of each step label with each run state."""
    emissions = np.array(
        [[label in (state, *_NEUTRAL_LABELS) for state in states] for label in labels], np.float32
    )
    emissions[labels.index(DIGITS)] += [get_script(state).reads_digits for state in states]
    emissions[labels.index(PUNCTUATION), states.index(NOT_TEXT)] = 0
    emissions[labels.index(NOT_TEXT)] = [
        1 if state == NOT_TEXT else _NON_TEXT_EMISSION_PROBABILITY for state in states
    ]
    return emissions


def _compute_entry_costs(
    lines: Sequence[StripPosteriors], states: Sequence[str], selector: PackSelector
) -> Floats:
    """Return the cost of starting a run in each of `states`, higher for scripts rare on the page."""
    label_indices = [lines[0].labels.index(state) for state in states]
    totals = (
        np.sum([line.label_totals[label_indices] for line in lines], axis=0, dtype=float)
        ** _PAGE_PRIOR_EXPONENT
    )
    totals += _PSEUDOCOUNT_STEPS
    totals[states.index("Latn")] += _LATIN_PSEUDOCOUNT_STEPS + _LATIN_PRIOR_FRACTION * totals.sum()
    totals[states.index(DIGITS)] += _DIGITS_PRIOR_FRACTION * totals.sum()
    entry_costs: Floats = -np.log(totals / totals.sum() + _MIN_PRIOR_PROBABILITY)
    entry_costs += [_MISSING_PACK_COST * (not selector.get_packs(state)) for state in states]
    entry_costs += [
        _UNCOMMON_SCRIPT_COST * (state not in (*PAPER_SCRIPTS, DIGITS)) for state in states
    ]
    if sum(line.label_totals.sum() for line in lines) < _MAX_SINGLE_CHARACTER_STEPS:
        entry_costs += [
            _SINGLE_CHARACTER_COST * (state not in ("Latn", DIGITS)) for state in states
        ]
    entry_costs[states.index(NOT_TEXT)] = _NON_TEXT_COST
    return entry_costs


def _decode_line(
    line: StripPosteriors,
    emissions: Floats,
    entry_costs: Floats,
    states: Sequence[str],
    selector: PackSelector,
    is_short_text: bool,
) -> list[Run]:
    costs = (
        -np.log(line.probabilities @ emissions + _PROBABILITY_FLOOR, dtype=float)
        * line.step_coverage[:, None]
    )
    cuts, gaps, path = np.zeros((3, len(costs)), np.int64)
    _find_cuts(line.strip.inked, cuts, gaps)
    transition_costs = np.interp(
        gaps, [0, CERTAIN_SPACE_COLUMNS], [_IN_WORD_TRANSITION_COST, _SPACE_TRANSITION_COST]
    )
    _run_viterbi(costs.copy(), transition_costs, entry_costs, np.zeros(costs.shape, np.int64), path)
    is_unread = (path == states.index(NOT_TEXT)) | (path == states.index(UNKNOWN))
    _attach_symbol_sequences(path, is_unread, gaps, cuts, line.strip.mask)
    bounds = [0, *((path[1:] != path[:-1]).nonzero()[0] + 1).tolist(), len(path)]
    edges = [0, *cuts[bounds[1:-1]].tolist(), line.strip.pixels.shape[1]]
    runs = []
    for (first, last), (start, stop) in zip(pairwise(bounds), pairwise(edges), strict=True):
        if states[path[first]] != NOT_TEXT and line.strip.inked[start:stop].any():
            totals = costs[first:last].sum(axis=0) + entry_costs
            extra_costs = dict(zip(states, (totals - totals[path[first]]).tolist(), strict=True))
            runs.append(
                _create_run(start, stop, states[path[first]], extra_costs, selector, is_short_text)
            )
    return runs


def _attach_symbol_sequences(
    path: Ints, is_unread: Mask, gaps: Ints, cuts: Ints, mask: Mask
) -> None:
    """Relabel in `path` each symbol sequence, such as `<<<`, that touches a word and has its height."""
    for first, last in find_true_runs(is_unread):
        foreground = mask[:, cuts[first] : cuts[last] if last < len(path) else None]
        glyph_count = len(find_true_runs(foreground.any(axis=0)))
        if (
            glyph_count >= _MIN_SYMBOL_COUNT
            and _SYMBOL_HEIGHT_RANGE_ROWS[0]
            < foreground.any(axis=1).sum()
            < _SYMBOL_HEIGHT_RANGE_ROWS[1]
        ):
            if first and gaps[first] < CERTAIN_SPACE_COLUMNS:
                path[first:last] = path[first - 1]
            elif last < len(path) and gaps[last] < CERTAIN_SPACE_COLUMNS:
                path[first:last] = path[last]


def _create_run(
    start: int,
    stop: int,
    script: str,
    extra_costs: dict[str, float],
    selector: PackSelector,
    is_short_text: bool,
) -> Run:
    """Create a run with its alternatives. `extra_costs` is each state's cost over the chosen one."""
    if script == "Latn" and extra_costs[DIGITS] < _MAX_DIGITS_EXTRA_COST:
        script = DIGITS
    packs, margin = selector.get_packs(script), min(extra_costs["Latn"], extra_costs[DIGITS])
    needs_more_alternatives = is_short_text and script not in ("Latn", DIGITS)
    close_states = [
        state
        for state, cost in extra_costs.items()
        if needs_more_alternatives or cost < _MAX_ALTERNATIVE_EXTRA_COST
    ]
    others = [
        state
        for state in sorted(close_states, key=extra_costs.__getitem__)
        if state != NOT_TEXT and selector.get_packs(state)[:1] not in ((), packs[:1])
    ]
    alternatives = [
        state for state in others[:1] if extra_costs[state] < _MAX_ALTERNATIVE_EXTRA_COST
    ]
    # Symbol sequences such as `<<<` and `</b>` resemble the letters of unknown scripts.
    if script == UNKNOWN and selector.get_packs("Latn"):
        alternatives = alternatives or ["Latn"]
    if needs_more_alternatives:
        alternatives += [state for state in others if state not in (DIGITS, *alternatives)][
            :_SHORT_TEXT_ALTERNATIVE_COUNT
        ]
    alternative = None
    for other in reversed(alternatives):
        alternative = Run(
            start, stop, other, selector.get_packs(other), alternative, margin - extra_costs[other]
        )
    return Run(start, stop, script, packs, alternative, margin)


@jit_compile
def _find_cuts(has_foreground: Mask, cuts: Ints, gaps: Ints) -> None:
    """Fill `cuts` with the best split column near each step's start, and `gaps` with its gap width."""
    columns = len(has_foreground)
    half_step = columns / len(cuts) / 2
    for step in range(len(cuts)):
        max_width = -1
        for shift in range(math.ceil(2 * half_step)):
            before = after = min(max(int((2 * step - 1) * half_step + shift), 0), columns - 1)
            while before >= 0 and not has_foreground[before]:
                before -= 1
            while after < columns and not has_foreground[after]:
                after += 1
            if after - before > max_width:
                max_width, cuts[step] = after - before, (before + after + 1) // 2
        gaps[step] = max(max_width - 1, 0)


@jit_compile
def _run_viterbi(
    costs: Floats, transition_costs: Floats, entry_costs: Floats, backpointers: Ints, path: Ints
) -> None:
    """Fill `path` with the cheapest states for the (steps, states) `costs`, which are overwritten."""
    steps, states = costs.shape
    for state in range(states):
        costs[0, state] += entry_costs[state]
    for step in range(1, steps + 1):
        best = 0
        for state in range(states):
            if costs[step - 1, state] < costs[step - 1, best]:
                best = state
        path[step - 1] = best
        for state in range(states if step < steps else 0):
            switch_cost = costs[step - 1, best] + transition_costs[step] + entry_costs[state]
            backpointers[step, state] = best if switch_cost < costs[step - 1, state] else state
            costs[step, state] += min(switch_cost, costs[step - 1, state])
    for step in range(steps - 1, 0, -1):
        path[step - 1] = backpointers[step, path[step]]
