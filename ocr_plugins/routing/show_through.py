"""Show-through: text with much lower contrast than similar lines is probably on the reverse side."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ocr_plugins.execution.inference import Network
from ocr_plugins.imaging.line_metrics import match_height_and_angle
from ocr_plugins.routing.script_classifier import StripPosteriors, classify_strip
from ocr_plugins.scripts import NOT_TEXT
from ocr_plugins.stages import Strip

log = logging.getLogger(__name__)

_MIN_PEER_COUNT = 5  # similar lines, to estimate a reference contrast
_REFERENCE_QUANTILE = 0.75  # up to half of the similar lines may be show-through
_DISCOUNT_CONTRAST_RATIOS = (0.5, 0.7)
_DISCOUNT_LOGITS = (5, 0)  # added to a step's non-text logit at those ratios
_MAX_FAINT_CONTRAST_RATIO = 0.8
_MIN_MIRRORED_STEPS = 6  # about two words must score higher when mirrored
_MIN_MIRRORED_FRACTION = 0.1  # of all faint text
_SHOW_THROUGH_MARGIN = 1.35  # foreground has this many times the contrast of show-through
_MIN_FRONT_SIDE_FRACTION = 0.3  # of a line that scores lower when mirrored, to exempt it
_CONTRAST_RATIOS = (0.45, 0.8)
_CLEANED_INTENSITIES = (128, 35)  # that binarization gives to those ratios
_MIN_BODY_HEIGHT_PIXELS = 12  # the dots of smaller text never reach full contrast
# Covers the edges and hairlines around solid foreground.
_EDGE_KERNEL = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))


def assign_reference_contrasts(lines: Sequence[StripPosteriors]) -> list[StripPosteriors]:
    """Return `lines` with `reference_contrast` set from the lines of similar height and angle."""
    strips = [line.strip for line in lines]
    contrasts, heights, angles = (
        np.array([(s.median_strength, s.track.height, s.track.angle) for s in strips])
        .reshape(-1, 3)
        .T
    )
    dark_indices = np.argsort(contrasts)[: np.count_nonzero(~np.isnan(contrasts))]
    result = list(lines)
    for index in dark_indices:
        peers = dark_indices[
            match_height_and_angle(
                heights[index], angles[index], heights[dark_indices], angles[dark_indices]
            )
        ]
        if len(peers) >= _MIN_PEER_COUNT:
            result[index] = replace(
                lines[index],
                reference_contrast=contrasts[peers[int(len(peers) * _REFERENCE_QUANTILE)]],
            )
    return result


def remove_show_through(
    lines: Sequence[StripPosteriors], network: Network
) -> list[StripPosteriors]:
    """Erase faint foreground from `lines` if the faint lines score higher when mirrored.

    A faint line that clearly scores higher unmirrored, such as a red heading, is kept.
    """
    faint = (
        line
        for line in lines
        if line.relative_contrast < _MAX_FAINT_CONTRAST_RATIO and not line.vertical
    )
    gains = {line: _compute_mirror_gain(line, network) for line in faint}
    steps = {line: line.step_coverage.sum() for line in gains}
    mirrored = sum(gains[line] * steps[line] for line in gains)
    if mirrored < max(_MIN_MIRRORED_STEPS, _MIN_MIRRORED_FRACTION * sum(steps.values())):
        return list(lines)
    weights = [max(gains[line], 0) * steps[line] for line in gains]
    show_through_ratio = np.average([line.relative_contrast for line in gains], weights=weights)
    min_ratio = min(_SHOW_THROUGH_MARGIN * float(show_through_ratio), _MAX_FAINT_CONTRAST_RATIO)

    log.debug("show-through: erasing below %.2f of the reference contrast", min_ratio)

    def erase_from_line(line: StripPosteriors) -> StripPosteriors:
        uses_own_contrast = gains.get(line, 0) < -_MIN_FRONT_SIDE_FRACTION or math.isnan(
            line.reference_contrast
        )
        reference_contrast = (
            line.strip.median_strength if uses_own_contrast else line.reference_contrast
        )
        strip = _erase_faint_foreground(line.strip, reference_contrast, min_ratio)
        posteriors = (
            line if line.vertical or strip is line.strip else classify_strip(strip, network)
        )
        return replace(line, strip=strip, probabilities=posteriors.probabilities)

    return assign_reference_contrasts(
        [line for line in map(erase_from_line, lines) if line.strip.inked.any()]
    )


def _compute_mirror_gain(line: StripPosteriors, network: Network) -> float:
    """Return the change of the line's text fraction when it is mirrored, from -1 to 1."""
    mirrored = classify_strip(
        replace(line.strip, pixels=line.strip.pixels[:, ::-1].copy()), network
    )
    before, after = (posteriors.get_fraction(NOT_TEXT) for posteriors in (line, mirrored))
    return before - after


def _erase_faint_foreground(strip: Strip, reference_contrast: float, min_ratio: float) -> Strip:
    """Erase pixels that are not near foreground whose contrast exceeds `min_ratio * reference_contrast`."""
    if strip.strength is None or strip.track.height < _MIN_BODY_HEIGHT_PIXELS:
        return strip
    max_intensity = np.interp(min_ratio, _CONTRAST_RATIOS, _CLEANED_INTENSITIES)
    solid = (strip.pixels < max_intensity) & (strip.strength > min_ratio * reference_contrast)
    return strip.without(cv2.dilate(solid.view(np.uint8), _EDGE_KERNEL) == 0)


def discount_show_through(line: StripPosteriors) -> StripPosteriors:
    """Return `line` with a higher non-text probability at each low-contrast step."""
    contrast, steps = line.strip.strength, len(line.probabilities)
    if (
        contrast is None
        or not contrast.min() < _DISCOUNT_CONTRAST_RATIOS[1] * line.reference_contrast
    ):
        return line
    ratios = (
        contrast[(2 * np.arange(steps) + 1) * len(contrast) // (2 * steps)]
        / line.reference_contrast
    )
    odds = line.probabilities.copy()
    odds[:, line.labels.index(NOT_TEXT)] *= np.exp(
        np.interp(ratios, _DISCOUNT_CONTRAST_RATIOS, _DISCOUNT_LOGITS)
    )
    return replace(line, probabilities=odds / odds.sum(axis=1, keepdims=True))
