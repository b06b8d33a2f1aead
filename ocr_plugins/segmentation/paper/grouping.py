"""Grouping characters into lines, and restoring those that the SVM rejected (Saric, section 2.2).

Regions are rows of `Candidates.properties`, and index arrays refer to those rows.
"""

import numpy as np

from ocr_plugins.imaging.arrays import WHITE, Floats, Ints, Mask
from ocr_plugins.segmentation.er.candidates import (
    CENTER_X,
    CENTER_Y,
    INTENSITY,
    STROKE_WIDTH,
    X0,
    X1,
    Y0,
    Y1,
)
from ocr_plugins.segmentation.er.classifier import CharacterClassifier
from ocr_plugins.segmentation.er.settings import Settings

_MAX_DUPLICATE_OVERLAP = 0.5  # the fraction of a box that higher-ranked boxes may cover


def compute_pair_features(first: Floats, second: Floats) -> Floats:
    """Return (..., 7) differences between the regions `first` and `second`, after Yin et al.

    They measure gap, width, height, top, bottom, intensity and stroke width. The inputs
    broadcast.
    """
    (width, height), (second_width, second_height) = _get_sizes(first), _get_sizes(second)
    max_height = np.maximum(height, second_height)
    differences = np.abs(first - second)
    return np.stack(
        [
            np.abs(_compute_gap(first, second)) / max_height,
            np.abs(width - second_width) / np.maximum(width, second_width),
            np.abs(height - second_height) / max_height,
            differences[..., Y0] / max_height,
            differences[..., Y1] / max_height,
            differences[..., INTENSITY] / WHITE,
            differences[..., STROKE_WIDTH]
            / np.maximum(first[..., STROKE_WIDTH], second[..., STROKE_WIDTH]),
        ],
        axis=-1,
    )


def match_pairs(first: Floats, second: Floats, classifier: CharacterClassifier) -> Mask:
    """Return whether each pair's fitted distance is small enough for neighboring characters."""
    return np.asarray(
        compute_pair_features(first, second) @ classifier.pair_weights < classifier.pair_threshold
    )


def suppress_duplicates(properties: Floats, ranked: Ints) -> Ints:
    """Return the indices of `ranked` whose boxes are mostly uncovered by earlier ones."""
    width, height = properties[:, [X1, Y1]].max(axis=0, initial=0).astype(int)
    occupancy = np.zeros((height, width), bool)
    kept = []
    for index, (left, top, right, bottom) in zip(
        ranked, properties[ranked, :4].astype(int).tolist(), strict=True
    ):
        box = occupancy[top:bottom, left:right]
        if np.count_nonzero(box) < _MAX_DUPLICATE_OVERLAP * box.size:
            box[:] = True
            kept.append(index)
    return np.array(kept, int)


def split_rows(properties: Floats, accepted: Ints, settings: Settings) -> list[Ints]:
    """Split `accepted` at abrupt changes of y (equation 17), and sort each row by x."""
    by_y = accepted[np.argsort(properties[accepted, CENTER_Y], kind="stable")]
    heights = _get_sizes(properties[by_y])[1]
    taller, shorter = np.maximum(heights[1:], heights[:-1]), np.minimum(heights[1:], heights[:-1])
    max_steps = settings.line_break * np.where(taller > 2 * shorter, taller, (taller + shorter) / 2)
    rows = np.split(by_y, np.flatnonzero(np.diff(properties[by_y, CENTER_Y]) > max_steps) + 1)
    return [row[np.argsort(properties[row, CENTER_X], kind="stable")] for row in rows]


def group_characters(
    properties: Floats, accepted: Ints, classifier: CharacterClassifier, settings: Settings
) -> list[Ints]:
    """Return the chains of matching neighbors in each row of `accepted`, without single regions."""
    lines = []
    for row in split_rows(properties, accepted, settings):
        is_linked = match_pairs(properties[row[:-1]], properties[row[1:]], classifier)
        lines += [
            chain for chain in np.split(row, np.flatnonzero(~is_linked) + 1) if len(chain) > 1
        ]
    return lines


def restore_characters(
    properties: Floats,
    lines: list[Ints],
    candidates: Ints,
    classifier: CharacterClassifier,
    settings: Settings,
) -> list[Ints]:
    """Extend each of `lines` by the `candidates` that match an adjacent character, in rank order."""
    is_used = np.zeros(len(properties), bool)
    for line in lines:
        is_used[line] = True
    restored = []
    for line in lines:
        max_distance = _get_sizes(properties[line])[1].max()
        low, high = (
            properties[line, CENTER_Y].min() - max_distance,
            properties[line, CENTER_Y].max() + max_distance,
        )
        nearby = candidates[
            (properties[candidates, CENTER_Y] > low) & (properties[candidates, CENTER_Y] < high)
        ]
        members = added = line
        while len(added):
            nearby = nearby[~is_used[nearby]]
            matching = nearby[
                _can_restore(properties[added, None], properties[nearby], classifier, settings).any(
                    axis=0
                )
            ]
            for index in matching:
                is_used[index] = not _find_overlaps(
                    properties[is_used], properties[index], settings
                ).any()
            added = matching[is_used[matching]]
            nearby = np.setdiff1d(nearby, matching, assume_unique=True)
            members = np.concatenate([members, added])
        restored.append(members)
    return restored


def _can_restore(
    character: Floats, candidate: Floats, classifier: CharacterClassifier, settings: Settings
) -> Mask:
    (width, height), second_width = _get_sizes(character), _get_sizes(candidate)[0]
    is_aligned = (
        np.abs(character[..., CENTER_Y] - candidate[..., CENTER_Y]) < settings.restore_rise * height
    )
    is_close = (
        _compute_gap(character, candidate) < settings.restore_gap * (width + second_width) / 2
    )
    return np.asarray(is_aligned & is_close & match_pairs(character, candidate, classifier))


def _find_overlaps(characters: Floats, candidate: Floats, settings: Settings) -> Mask:
    """Return, for each of `characters`, whether it contains `candidate` or overlaps it too much."""
    intersection = np.minimum(characters[:, 2:4], candidate[2:4]) - np.maximum(
        characters[:, :2], candidate[:2]
    )
    overlap = np.maximum(intersection, 0).prod(axis=1)
    (width, height), (own_width, own_height) = _get_sizes(characters), _get_sizes(candidate)
    return np.asarray(
        (overlap >= own_width * own_height) | (overlap >= settings.restore_overlap * width * height)
    )


def _get_sizes(properties: Floats) -> tuple[Floats, Floats]:
    return properties[..., X1] - properties[..., X0], properties[..., Y1] - properties[..., Y0]


def _compute_gap(first: Floats, second: Floats) -> Floats:
    return np.asarray(
        np.maximum(first[..., X0], second[..., X0]) - np.minimum(first[..., X1], second[..., X1])
    )
