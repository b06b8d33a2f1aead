"""Ruby is removed from Japanese lines, and other small text is not."""

from dataclasses import replace

import numpy as np
import pytest

from ocr_plugins import Strip, Track
from ocr_plugins.routing.ruby import remove_ruby
from ocr_plugins.routing.script_classifier import StripPosteriors
from ocr_plugins.scripts import DIGITS, HAN_SCRIPTS

LABELS = (*HAN_SCRIPTS, "Latn", DIGITS)


def create_line(track, script):
    """Return a line of `script` with a solid body in rows 21 to 42, and a mark in rows 8 to 15."""
    pixels = np.full((64, 200), 255, np.uint8)
    pixels[21:43] = pixels[8:16, 40:80] = 0
    probabilities = np.tile(np.array(LABELS) == script, (10, 1)).astype(np.float32)
    return StripPosteriors(Strip(track, pixels), LABELS, probabilities)


@pytest.mark.parametrize(
    ("base_script", "script", "y", "height", "is_ruby"),
    [
        ("Jpan", "Jpan", 82, 10, True),
        ("Jpan", "Jpan", 118, 10, False),
        ("Jpan", "Jpan", 70, 10, False),
        ("Jpan", "Jpan", 78, 20, False),
        ("Jpan", "Latn", 82, 10, False),
        ("Hans", "Hans", 82, 10, False),
    ],
    ids=["ruby", "below", "with leading", "same size", "Latin", "Chinese"],
)
def test_only_small_japanese_directly_above_a_line_is_ruby(base_script, script, y, height, is_ruby):
    base = create_line(Track.level(0, 300, 100, 20), base_script)
    small = create_line(Track.level(50, 90, y, height), script)
    assert [line is None for line in remove_ruby([base, small])] == [False, is_ruby]


@pytest.mark.parametrize(("x", "is_ruby"), [(118, True), (82, False)])
def test_ruby_of_a_column_is_on_its_right(x, is_ruby):
    base = create_line(Track((100, 0), np.pi / 2, 300, np.zeros(2), np.full(2, 20.0)), "Jpan")
    small = create_line(Track((x, 50), np.pi / 2, 40, np.zeros(2), np.full(2, 10.0)), "Jpan")
    assert (remove_ruby([base, small])[1] is None) == is_ruby


@pytest.mark.parametrize(("script", "expected_top_row"), [("Jpan", 21), ("Latn", 8)])
def test_marks_above_the_body_are_erased_only_in_japanese(script, expected_top_row):
    [line] = remove_ruby([create_line(Track.level(0, 300, 100, 20), script)])
    assert line.strip.mask.any(axis=1).argmax() == expected_top_row


@pytest.mark.parametrize(("score", "is_ruby"), [(0.6, True), (0.95, False)])
def test_height_of_an_uncertain_detection_is_ignored(score, is_ruby):
    base = create_line(Track.level(0, 300, 100, 20), "Jpan")
    short = create_line(Track.level(50, 110, 80, 18), "Jpan")
    short = replace(short, strip=replace(short.strip, score=score))
    assert (remove_ruby([base, short])[1] is None) == is_ruby
