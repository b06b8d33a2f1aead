"""Vertical Chinese and Japanese: rotating the characters, the page's vote, and the script of kanji."""

from dataclasses import replace

import numpy as np
import pytest

from ocr_plugins import Options, Strip, Track
from ocr_plugins.imaging.rectification import rotate_vertical_characters
from ocr_plugins.routing import vertical
from ocr_plugins.routing.pack_selection import PackSelector
from ocr_plugins.routing.runs import find_runs
from ocr_plugins.routing.script_classifier import StripPosteriors
from ocr_plugins.scripts import LABELS, NOT_TEXT

SIZE = 22


def create_glyph(*boxes):
    """Return a bool square that is true in each (left, top, right, bottom) of `boxes`."""
    glyph = np.zeros((SIZE, SIZE), bool)
    for left, top, right, bottom in boxes:
        glyph[top:bottom, left:right] = True
    return glyph


CORNER = create_glyph((0, 0, 22, 4), (0, 0, 4, 22), (8, 8, 22, 22))
THREE_BARS = create_glyph((0, 0, 22, 3), (2, 9, 20, 12), (0, 19, 22, 22))
# Each special character's vertical and horizontal form.
LONG_VOWEL = create_glyph((10, 1, 13, 21)), create_glyph((1, 9, 21, 12))
COMMA = create_glyph((15, 1, 21, 7)), create_glyph((2, 13, 8, 19))


def render_strip(glyphs, pitch):
    pixels = np.full((64, 40 + pitch * len(glyphs)), 255, np.uint8)
    for index, glyph in enumerate(glyphs):
        pixels[21:43, 20 + pitch * index :][:, :SIZE][glyph] = 0
    return pixels


def create_line(step_counts, angle=0.0):
    """Return a line with `step_counts[label]` consecutive steps of each label."""
    labels = np.repeat(list(step_counts), list(step_counts.values()))
    probabilities = (labels[:, None] == np.array(LABELS)) + 0.0001
    pixels = render_strip([CORNER] * (len(labels) // 2), 24)
    track = replace(Track.level(0, pixels.shape[1], 32, SIZE), angle=angle)
    return StripPosteriors(Strip(track, pixels), LABELS, probabilities)


@pytest.mark.parametrize("pitch", [24, 28])
@pytest.mark.parametrize("has_ruby", [False, True])
@pytest.mark.parametrize("forms", [(THREE_BARS, THREE_BARS), LONG_VOWEL, COMMA])
def test_characters_get_their_horizontal_form(forms, has_ruby, pitch):
    column = render_strip([np.rot90(g) for g in [CORNER, CORNER, forms[0], CORNER, CORNER]], pitch)
    column[8:17, 22:38] = 0 if has_ruby else 255
    actual = rotate_vertical_characters(column) < 128
    expected = render_strip([CORNER, CORNER, forms[1], CORNER, CORNER], pitch) < 128
    for start in range(20, 20 + 5 * pitch, pitch):
        cell = np.s_[:, start : start + SIZE]
        expected_points, actual_points = np.argwhere(expected[cell]), np.argwhere(actual[cell])
        assert actual_points.mean(axis=0) == pytest.approx(expected_points.mean(axis=0), abs=3)
        assert actual_points.std(axis=0) == pytest.approx(expected_points.std(axis=0), abs=1)


@pytest.mark.parametrize(("clear_count", "expected"), [(0, False), (5, True)])
def test_an_ambiguous_column_follows_the_page(clear_count, expected, monkeypatch):
    lines = [create_line({NOT_TEXT: 20}, np.pi / 2) for _ in range(1 + clear_count)]
    upright = [create_line({"Jpan": 6, NOT_TEXT: 14}), *[create_line({"Jpan": 20})] * clear_count]
    results = iter(upright + lines)
    monkeypatch.setattr(vertical, "classify_strip", lambda *_: next(results))
    assert vertical.detect_vertical_text(lines, None)[0].vertical == expected


@pytest.mark.parametrize(("step_count", "expected_script"), [(10, "Jpan"), (60, "Hans")])
def test_only_a_long_line_without_kana_is_chinese_on_a_japanese_page(step_count, expected_script):
    lines = [create_line({"Hans": step_count}), *[create_line({"Jpan": 60})] * 4]
    [run] = find_runs(lines, PackSelector(Options(skip_missing=True), LABELS))[0]
    assert run.script == expected_script
