"""Recognition decisions between routing and assembly, mostly with a mocked Tesseract."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from rendering import FONTS, render_page

from ocr_plugins import Options, RoutedLine, Run, Strip, Track, read
from ocr_plugins.intermediates import LineSegment
from ocr_plugins.recognition import recognize_lines
from ocr_plugins.recognition.languages import choose_page_packs
from ocr_plugins.recognition.line_normalization import LineNormalization, normalize_line
from ocr_plugins.recognition.punctuation import correct_dandas, correct_punctuation
from ocr_plugins.recognition.recognizer import SegmentRecognizer
from ocr_plugins.recognition.word_boundaries import remove_false_spaces
from ocr_plugins.routing import vertical
from ocr_plugins.routing.pack_selection import PackSelector
from ocr_plugins.routing.runs import find_runs
from ocr_plugins.routing.script_classifier import StripPosteriors
from ocr_plugins.routing.show_through import assign_reference_contrasts, discount_show_through
from ocr_plugins.scripts import DIGITS, LABELS, NOT_TEXT, SCRIPTS, resolve_script
from ocr_plugins.tesseract.engines import RawWord

SCENE_DOCUMENT_SCORE = 0.0


def create_strip(*column_ranges, **kwargs):
    """Return a strip with a black rectangle at each (start, stop) of `column_ranges`."""
    pixels = np.full((64, column_ranges[-1][1] + 20), 255, np.uint8)
    for start, stop in column_ranges:
        pixels[21:43, start:stop] = 0
    return Strip(Track.level(0, pixels.shape[1], 32, 22), pixels, **kwargs)


def create_posteriors(strip, *labels):
    """Return posteriors for `strip` in which each of `labels` dominates ten consecutive steps."""
    probabilities = np.full((10 * len(labels), len(LABELS)), 0.001)
    for index, label in enumerate(labels):
        probabilities[10 * index : 10 * index + 10, LABELS.index(label)] = 1
    return StripPosteriors(strip, LABELS, probabilities / probabilities.sum(axis=1, keepdims=True))


@pytest.fixture
def mock_tesseract(monkeypatch):
    """Return a function that replaces Tesseract with `recognize(pixels, pack) -> (text, confidence)`."""

    def install_mock(recognize):
        def recognize_line(pixels, pack, _):
            text, confidence = recognize(pixels, pack.stem)
            return [RawWord(text, 0, pixels.shape[1], confidence)]

        monkeypatch.setattr("ocr_plugins.recognition.requests.recognize_line", recognize_line)

    return install_mock


def recognize_strip(strip, score=1.0, alternative=None):
    line = RoutedLine(strip, [Run(0, strip.pixels.shape[1], "Latn", ("eng",), alternative)], score)
    return [
        (hypothesis.text, hypothesis.pack)
        for hypothesis in recognize_lines([line], SCENE_DOCUMENT_SCORE, Options())[line]
    ]


def test_script_runs_split_at_word_gaps():
    line = create_posteriors(create_strip((20, 95), (110, 190), (205, 280)), "Deva", "Latn", "Deva")
    [runs] = find_runs([line], PackSelector(Options(), LABELS))
    assert [run.script for run in runs] == ["Deva", "Latn", "Deva"]
    assert 95 <= runs[1].start <= 110 and 190 <= runs[1].stop <= 205


def test_outlier_step_does_not_split_run_and_non_text_is_excluded():
    line = create_posteriors(create_strip((20, 190), (210, 280)), "Deva", "Deva", NOT_TEXT)
    line.probabilities[8] = np.eye(len(LABELS))[LABELS.index("Beng")]
    [[run]] = find_runs([line], PackSelector(Options(), LABELS))
    assert (run.script, run.start, 190 <= run.stop <= 210) == ("Deva", 0, True)


def test_low_contrast_line_is_discounted_as_show_through():
    lines = [
        create_posteriors(create_strip((20, 80), strength=np.full(100, contrast)), "Latn")
        for contrast in [0.9] * 5 + [0.3]
    ]
    non_text_fractions = [
        line.get_fraction(NOT_TEXT)
        for line in map(discount_show_through, assign_reference_contrasts(lines))
    ]
    assert max(non_text_fractions[:5]) < 0.01 < 0.1 < non_text_fractions[5]


@pytest.mark.parametrize(("confidence", "expected"), [(40, ("other", "ell")), (85, ("own", "eng"))])
def test_low_confidence_run_is_retried_with_alternative_script(
    mock_tesseract, confidence, expected
):
    mock_tesseract(lambda _, pack: ("own", confidence) if pack == "eng" else ("other", 90))
    assert recognize_strip(create_strip((20, 80)), alternative=Run(0, 100, "Grek", ("ell",))) == [
        expected
    ]


@pytest.mark.usefixtures("mock_word_model")
def test_low_confidence_run_is_retried_in_grayscale_and_with_tight_margins(mock_tesseract):
    strip = create_strip((20, 80))
    mock_tesseract(lambda pixels, _: ("grey", 80) if pixels.min() == 90 else ("clean", 50))
    assert recognize_strip(create_strip((20, 80), grey=np.maximum(strip.pixels, 90))) == [
        ("grey", "eng")
    ]
    mock_tesseract(lambda pixels, _: ("tight", 80) if len(pixels) < 28 else ("roomy", 50))
    assert recognize_strip(strip) == [("tight", "eng")]


@pytest.mark.parametrize(("score", "is_kept"), [(0.55, False), (0.999, True)])
def test_low_confidence_word_is_rejected_only_if_text_score_is_low(mock_tesseract, score, is_kept):
    mock_tesseract(lambda *_: ("poor", 30))
    assert bool(recognize_strip(create_strip((20, 80)), score)) == is_kept


def test_output_is_unicode_normalized(mock_tesseract):
    mock_tesseract(lambda *_: ("\u200eδικαίω\u00b5α", 90))
    assert read(render_page("example")).text == "δικαίω\u03bcα\n"


def render_mask(text, font_name):
    image = Image.new("L", (260, 64))
    ImageDraw.Draw(image).text(
        (20, 43), text, 255, ImageFont.truetype(FONTS / f"Noto{font_name}.ttf", 34), "ls"
    )
    return np.asarray(image) > 127


@pytest.mark.parametrize(
    ("printed", "pack", "recognized", "expected"),
    [
        ("نعم،", "ara", "نعم»", "نعم،"),
        ("قال،", "ara", "قالء", "قال،"),
        ("«نعم»", "ara", "«نعم»", "«نعم»"),
        ("جزء", "ara", "جزء", "جزء"),
        ("ماء", "ara", "ماء", "ماء"),
        ("عِبء", "ara", "عِبء", "عِبء"),
        ("Sheet 117", "eng", "117.", "117"),
        ("himself.", "eng", "himself.", "himself."),
        ("TV.", "eng", "TV.", "TV."),
        ("herself.", "eng", "herself", "herself."),
        ("staff,", "eng", "staff", "staff,"),
        ("staff", "eng", "staff", "staff"),
    ],
)
def test_punctuation_is_corrected_only_if_mask_supports_it(printed, pack, recognized, expected):
    mask = render_mask(printed, "NaskhArabic-Regular" if pack == "ara" else "Serif-Italic")
    [word] = correct_punctuation([RawWord(recognized, 0, 260, 90)], mask, pack, pack == "ara")
    assert word.text == expected


def test_arabic_commas_are_recognized():
    lines = ["يذهب الأطفال إلى المدرسة، في كل صباح", "ثم يعودون إلى البيت، في المساء"]
    assert read(render_page(*lines), lang="ara").text.count("،") == 2


@pytest.mark.parametrize(("text", "expected_pack"), [("அ", "eng"), ("அது", "tam")])
def test_single_letter_does_not_validate_minority_script(mock_tesseract, text, expected_pack):
    mock_tesseract(lambda pixels, name: (text, 91) if name == "tam" else ("word", 70))
    body_text = RoutedLine(create_strip((20, 980)), [Run(0, 1000, "Latn", ("eng",))])
    short_line = RoutedLine(create_strip((20, 50)), [Run(0, 70, "Taml", ("tam",))])
    [hypothesis] = recognize_lines([body_text, short_line], 1.0, Options())[short_line]
    assert hypothesis.pack == expected_pack


def test_roman_numeral_in_russian_is_one_word(mock_tesseract):
    mock_tesseract(lambda pixels, name: ("ХУШ", 93) if name == "rus" else ("X VIII", 93))
    line = RoutedLine(create_strip((20, 100)), [Run(0, 120, "Cyrl", ("rus",))])
    assert [hypothesis.text for hypothesis in recognize_lines([line], 1.0, Options())[line]] == [
        "XVIII"
    ]


def test_false_space_at_subscript_is_removed():
    strip = create_strip((10, 60), (62, 100), (115, 160), (175, 220))
    words = [
        RawWord(*word, 90)
        for word in (("ಸಿದ್ಧ", 0, 61), ("ಪಡಿ", 61, 107), ("ಈ", 107, 167), ("ಆ", 167, 240))
    ]
    assert [word[:3] for word in remove_false_spaces(words, strip)] == [
        ("ಸಿದ್ಧಪಡಿ", 0, 107),
        ("ಈ", 107, 167),
        ("ಆ", 167, 240),
    ]


def test_digits_keep_latin_pack_despite_higher_alternative_confidence(monkeypatch):
    results = {"eng": ("[0,1]", 60), "guj": ("10.11", 90)}
    monkeypatch.setattr(
        "ocr_plugins.recognition.requests.recognize_line",
        lambda pixels, pack, _: [RawWord(results[pack.stem][0], 0, 90, results[pack.stem][1])],
    )
    run = Run(0, 120, "Zyyy", ("eng",), Run(0, 120, "Gujr", ("guj",), None, -7))
    line = RoutedLine(create_strip((10, 100)), [run], 1.0)
    assert [hypothesis.text for hypothesis in recognize_lines([line], 1.0, Options())[line]] == [
        "[0,1]"
    ]


@pytest.mark.parametrize(("confidence", "expected_pack"), [(30, "eng"), (80, "ces")])
def test_low_confidence_pack_does_not_determine_language(mock_tesseract, confidence, expected_pack):
    results = {
        "eng": ("prilis zlutoucky kun upel dabelske ody nad rekou", 40),
        "ces": ("příliš žluťoučký kůň úpěl ďábelské ódy nad řekou", confidence),
    }
    mock_tesseract(lambda _, pack: results["ces" if pack == "ces" else "eng"])
    segment = LineSegment(
        RoutedLine(create_strip((10, 400)), []), Run(0, 420, "Latn", ("eng", "ces"))
    )
    recognizer = SegmentRecognizer(Options(), [segment])
    recognizer._installed["ces"] = Path("ces.traineddata")
    assert choose_page_packs([segment], recognizer) == {segment: expected_pack}


@pytest.mark.parametrize(("simplified_weight", "expected_pack"), [(3, "chi_sim"), (1.1, "chi_tra")])
def test_recognition_resolves_ambiguous_chinese_script(
    simplified_weight, expected_pack, mock_tesseract, tmp_path
):
    for pack in ("chi_sim", "chi_tra"):
        (tmp_path / f"{pack}.traineddata").touch()
    mock_tesseract(lambda _, pack: ("这个国家", 80) if pack == "chi_sim" else ("這個國家", 95))
    options, line = (
        Options(tessdata_dir=tmp_path),
        create_posteriors(create_strip((10, 400)), "Hant"),
    )
    line.probabilities[:, LABELS.index("Hans")] = simplified_weight
    [runs] = find_runs([line], PackSelector(options, LABELS))
    [[hypothesis]] = recognize_lines([RoutedLine(line.strip, runs)], 1.0, options).values()
    assert hypothesis.pack == expected_pack
    script = resolve_script(hypothesis.segment.run.script, hypothesis.text, hypothesis.pack)
    assert SCRIPTS[script].packs == (expected_pack,)


@pytest.mark.parametrize(("original_label", "is_vertical"), [("Zyyy", False), (NOT_TEXT, True)])
def test_rotated_number_is_not_vertical_japanese(original_label, is_vertical, monkeypatch):
    horizontal = create_strip((10, 150))
    rotated = Strip(replace(horizontal.track, angle=np.pi / 2), horizontal.pixels)
    upright = create_posteriors(rotated, "Jpan", "Jpan", "Jpan", NOT_TEXT)
    posteriors = iter([upright, create_posteriors(rotated, NOT_TEXT)])
    monkeypatch.setattr(vertical, "classify_strip", lambda *_: next(posteriors))
    [line] = vertical.detect_vertical_text([create_posteriors(rotated, original_label)], None)
    assert line.vertical == is_vertical


@pytest.mark.parametrize(("pack", "is_whole_run"), [("urd", True), ("heb", False)])
@pytest.mark.usefixtures("mock_word_model")
def test_low_confidence_urdu_is_retried_as_whole_run(pack, is_whole_run, monkeypatch):
    widths = []

    def recognize_line(pixels, *_):
        widths.append(pixels.shape[1])
        third = pixels.shape[1] // 3
        return [RawWord("x", (2 - n) * third, (3 - n) * third, 95 if n else 50) for n in range(3)]

    monkeypatch.setattr("ocr_plugins.recognition.requests.recognize_line", recognize_line)
    run = Run(0, 340, "Arab" if pack == "urd" else "Hebr", (pack,))
    recognize_lines(
        [RoutedLine(create_strip((10, 100), (120, 210), (230, 320)), [run])], 1.0, Options()
    )
    assert (widths[1] == widths[0]) == is_whole_run


@pytest.mark.parametrize("pack", ["urd", "fas"])
def test_comma_is_corrected_for_urdu_and_persian_packs(pack):
    mask = render_mask("قال،", "NaskhArabic-Regular")
    assert correct_punctuation([RawWord("قال,", 0, 260, 90)], mask, pack, True)[0].text == "قال،"


@pytest.mark.parametrize(("gap", "expected"), [(4, ["घर", "में", "है।"]), (16, ["घर", "में", "है", "।"])])
def test_danda_is_split_from_word_at_wide_gap(gap, expected):
    strip = create_strip((10, 60), (68, 100), (108, 130), (130 + gap, 133 + gap))
    words = [RawWord(*word, 90) for word in (("घर", 0, 64), ("में", 64, 104), ("है।", 104, 160))]
    assert [word.text for word in correct_dandas(words, strip)] == expected


@pytest.mark.parametrize(("rows", "expected"), [(slice(23, 42), "।"), (slice(18, 48), "|")])
def test_bar_of_body_height_is_a_danda(rows, expected):
    strip = create_strip((10, 60))
    strip.pixels[rows, 70:73] = 0
    words = [RawWord("घर", 0, 65, 90), RawWord("|", 65, 80, 90)]
    assert [word.text for word in correct_dandas(words, strip)] == ["घर", expected]


def test_fast_normalization_compresses_letter_spacing_except_for_digits():
    strip = create_strip(*((x, x + 3) for x in range(20, 400, 20)))

    def compute_aspect_ratio(script, fast):
        rows, columns = normalize_line(
            strip, Run(0, 400, script, ("eng",)), LineNormalization(fast=fast)
        )[0].shape
        return columns / rows

    assert compute_aspect_ratio("Latn", True) == pytest.approx(
        0.75 * compute_aspect_ratio("Latn", False), rel=0.02
    )
    assert compute_aspect_ratio(DIGITS, True) == pytest.approx(
        compute_aspect_ratio(DIGITS, False), rel=0.02
    )


@pytest.mark.parametrize(("text", "trimmed"), [("40,888", False), ("40888", True)])
@pytest.mark.usefixtures("mock_word_model")
def test_number_with_comma_is_not_trimmed_on_retry(monkeypatch, text, trimmed):
    normalizations = []

    def record_normalization(strip, run, normalization):
        normalizations.append(normalization)
        return normalize_line(strip, run, normalization)

    monkeypatch.setattr("ocr_plugins.recognition.requests.normalize_line", record_normalization)
    monkeypatch.setattr(
        "ocr_plugins.recognition.requests.recognize_line", lambda *_: [RawWord(text, 0, 60, 50)]
    )
    recognize_strip(create_strip((20, 80)))
    assert (
        len(normalizations) > 1
        and any(normalization.trimmed for normalization in normalizations) == trimmed
    )
