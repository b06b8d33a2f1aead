"""Rescoring: the lattice search, the constraints on it, and the bundled model's decisions."""

import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageFilter
from rendering import ENGLISH, HINDI, render_page

from ocr_plugins import Options, Reader, RoutedLine, Run, Strip, Track, identify, read
from ocr_plugins.cli import app
from ocr_plugins.intermediates import Hypothesis, LineSegment
from ocr_plugins.recognition import recognize_lines, requests, rescoring
from ocr_plugins.recognition.lattice import find_best_path, list_candidates
from ocr_plugins.recognition.line_normalization import normalize_line
from ocr_plugins.recognition.paragraphs import group_adjacent_lines
from ocr_plugins.recognition.variants import IMAGE_VARIANTS, Variant
from ocr_plugins.tesseract.engines import RawWord

COLUMN_COUNT = 90
LATIN_RUN = Run(0, COLUMN_COUNT, "Latn", ("eng",))


def create_line(run=LATIN_RUN, score=0.9, left=0, center=32):
    """Return a line with foreground in columns 5 to 25, 35 to 55 and 65 to 85."""
    pixels = np.full((64, COLUMN_COUNT), 255, np.uint8)
    for start in (5, 35, 65):
        pixels[21:43, start : start + 20] = 0
    track = Track.level(left, left + COLUMN_COUNT, center, 22)
    return RoutedLine(Strip(track, pixels, grey=np.maximum(pixels, 90)), [run], score)


def select_words(*hypotheses, script="Latn"):
    """Return the best path through `hypotheses`, each a list of (text, left, right, score)."""
    line, step = create_line(), -1 if script == "Arab" else 1
    lattice = {
        Variant(index): Hypothesis(
            LineSegment(line, Run(words[0][1], words[-1][2], script, ("eng",))),
            "eng",
            tuple(RawWord(*word) for word in words[::step]),
        )
        for index, words in enumerate(hypotheses)
    }
    candidates = list_candidates(lattice)
    path = find_best_path(candidates, [candidate.word.confidence for candidate in candidates])
    return [candidates[index].word.text for index in path]


@pytest.mark.parametrize("script", ["Latn", "Arab"])
@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ([("A", 0, 30, 0.6), ("B", 30, 60, 0.8), ("C", 60, 90, 0.65)], "a B c"),
        ([("B", 27, 63, 0.85)], "a B c"),  # other bounds within the same gaps
        ([("A", 0, 30, 0.5), ("BC", 30, 90, 0.95)], "a BC"),
        ([("A", 0, 45, 0.5), ("C", 45, 90, 0.7)], "a b c"),  # no shared bound
    ],
)
def test_best_path_combines_hypotheses_at_shared_gaps(second, expected, script):
    first = [("a", 0, 30, 0.9), ("b", 30, 60, 0.4), ("c", 60, 90, 0.7)]
    assert select_words(first, second, script=script) == expected.split()


@given(st.sets(st.integers(1, COLUMN_COUNT - 1), max_size=6))
def test_best_path_of_one_hypothesis_has_all_its_words(cuts):
    bounds = pairwise([0, *sorted(cuts), COLUMN_COUNT])
    words = [(str(left), left, right, 0.5) for left, right in bounds]
    assert select_words(words) == [text for text, *_ in words]


@pytest.fixture
def mock_recognition(monkeypatch, mock_word_model):
    """Return a function that replaces Tesseract with `recognize(pixels) -> (text, confidence)`."""

    def install_mock(recognize):
        def recognize_line(pixels, *_):
            text, confidence = recognize(pixels)
            return [RawWord(text, 0, pixels.shape[1], confidence)]

        monkeypatch.setattr(requests, "recognize_line", recognize_line)

    return install_mock


def recognize_beside_label(mock_recognition, recognize, document_score):
    """Return the texts of a line that `recognize` reads, on a page with one confident word."""
    line, label = create_line(), create_line(replace(LATIN_RUN, stop=30))
    mock_recognition(lambda pixels: ("Total", 96) if pixels.shape[1] < 45 else recognize(pixels))
    return [item.text for item in recognize_lines([label, line], document_score, Options())[line]]


@pytest.mark.parametrize(
    ("text", "document_score", "is_kept"),
    [
        ("+51,973.28", 1.0, True),
        ("7", 0.8, True),
        ("250ml", 1.0, True),
        ("४५०", 1.0, True),
        ("fp", 1.0, False),
        ("+51,973.28", 0.0, False),
    ],
)
def test_improbable_number_is_kept_on_a_document(mock_recognition, text, document_score, is_kept):
    texts = recognize_beside_label(mock_recognition, lambda _: (text, 1), document_score)
    assert texts == [text] * is_kept


@pytest.mark.parametrize(
    ("retried", "document_score", "expected"), [("lO", 1, "10"), ("16", 1, "16"), ("lO", 0, "lO")]
)
def test_digits_never_become_letters_on_a_document(
    mock_recognition, retried, document_score, expected
):
    def recognize(pixels):
        return (retried, 99) if pixels.min() == 90 else ("10", 20)

    assert recognize_beside_label(mock_recognition, recognize, document_score) == [expected]


@pytest.mark.parametrize(("text_probability", "expected"), [(0.99, ["worn"]), (0.8, [])])
def test_certain_text_with_errors_is_kept_in_a_scene(mock_recognition, text_probability, expected):
    def predict_outputs(features):
        worn = [0.05, 0.7, text_probability, *[0] * len(Variant)]
        return np.where(features > 0.9, features, worn)

    rescoring.load_word_model().predict_outputs = predict_outputs  # of the mock
    assert recognize_beside_label(mock_recognition, lambda _: ("worn", 30), 0.0) == expected


def test_levels_thin_and_thicken_the_strokes():
    [line] = next(Reader().route(render_page(ENGLISH[0], size=14))).routing.lines
    inner, outer = (
        normalize_line(line.strip, line.runs[0], IMAGE_VARIANTS[variant])[0] < 128
        for variant in (Variant.INNER_LEVEL, Variant.OUTER_LEVEL)
    )
    default = normalize_line(line.strip, line.runs[0])[0] < 128
    assert 0 < inner.sum() < default.sum() < outer.sum()


def test_lines_are_grouped_by_paragraph_and_column():
    first, second, distant, beside = (
        create_line(left=left, center=center)
        for left, center in ((0, 32), (0, 80), (0, 200), (85, 32))
    )
    groups = group_adjacent_lines([first, second, distant, beside])
    assert groups == [[first, second], [distant], [beside]]


def test_clean_dense_page_needs_one_call_for_each_line(monkeypatch):
    calls, recognize_line = [], requests.recognize_line
    monkeypatch.setattr(
        requests, "recognize_line", lambda *args: calls.append(args) or recognize_line(*args)
    )
    [page] = read(render_page(*ENGLISH * 4)).pages
    assert len(calls) == len(page.lines) == 4 * len(ENGLISH)
    assert page.estimated_accuracy > 95


def test_report_has_a_lower_estimated_accuracy_for_an_illegible_page(tmp_path):
    clean = render_page(*ENGLISH, size=16)
    degraded = clean.filter(ImageFilter.GaussianBlur(2.2))
    blank = clean.point(lambda _: 255)
    clean.save(tmp_path / "pages.tif", save_all=True, append_images=[degraded, blank])
    arguments = ["read", tmp_path / "pages.tif", "--jobs", 1, "--report", tmp_path / "report.jsonl"]
    assert app(list(map(str, arguments)), exit_on_error=False) == 0
    record = json.loads((tmp_path / "report.jsonl").read_text().splitlines()[0])
    first, second, third = (record["estimated_accuracy"][number] for number in "123")
    assert (first > 90, second < 70, third) == (True, True, None)


def test_whitelist_leaves_the_confidence_of_an_unchanged_word():
    image = render_page("4718 2290")
    constrained = read(image, variables={"tessedit_char_whitelist": "0123456789 "})
    assert constrained.text == "4718 2290\n"
    assert min(word.confidence for word in constrained.words) > 80


@pytest.mark.parametrize("text", ["************7501", "Harbour"])
def test_latin_word_routed_to_a_script_without_a_pack_is_read(text):
    page = next(Reader().route(render_page(*ENGLISH, text)))
    *lines, last = sorted(page.routing.lines, key=lambda line: line.strip.track.origin[1])
    last = replace(last, runs=[Run(0, last.runs[-1].stop, "Hans", (), lead=5)])
    hypotheses = recognize_lines([*lines, last], 1.0, Options())[last]
    assert [hypothesis.pack for hypothesis in hypotheses] == ["eng"]


def test_identify_finds_one_line_of_another_script_on_a_dense_page():
    assert identify(render_page(*ENGLISH * 4, HINDI)).lang == "eng+hin"
