"""Correctly recognized text reaches the result unchanged, and character lists hold for it."""

import string

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont
from rendering import ENGLISH, FONTS

from ocr_plugins import Strip, Track, pytesseract, read
from ocr_plugins.recognition.punctuation import correct_punctuation
from ocr_plugins.recognition.unicode_normalization import normalize_word
from ocr_plugins.recognition.word_boundaries import join_digit_groups
from ocr_plugins.tesseract.character_filter import CharacterFilter
from ocr_plugins.tesseract.engines import RawWord

SANS, SERIF, ITALIC = (
    FONTS / f"Noto{style}.ttf" for style in ("Sans-Regular", "Serif-Regular", "Serif-Italic")
)
MONOSPACE, BOLD = (FONTS.parent / f"dejavu/DejaVuSans{style}.ttf" for style in ("Mono", "-Bold"))
FONT_CASES = [
    pytest.param(SANS, 24, id="sans-24"),
    pytest.param(SERIF, 40, id="serif-40"),
    pytest.param(MONOSPACE, 30, id="monospace-30"),
]


def render_lines(lines, font_path, font_size):
    font = ImageFont.truetype(font_path, font_size)
    width = round(max(map(font.getlength, lines))) + 2 * font_size
    image = Image.new("L", (width, font_size * (2 * len(lines) + 1)), 255)
    for index, line in enumerate(lines):
        ImageDraw.Draw(image).text((font_size, font_size * (2 * index + 1.7)), line, 0, font, "ls")
    return image


def render_heading(label, title, font_path, font_size):
    """Render `label` at 2.6 times `font_size`, then `title` on its baseline, above a paragraph."""
    font, label_font = (ImageFont.truetype(font_path, font_size * scale) for scale in (1, 2.6))
    paragraph = render_lines(ENGLISH[:2], font_path, font_size)
    image = Image.new("L", (paragraph.width, paragraph.height + 5 * font_size), 255)
    image.paste(paragraph, (0, 5 * font_size))
    canvas, baseline = ImageDraw.Draw(image), 4 * font_size
    canvas.text((font_size, baseline), label, 0, label_font, "ls")
    canvas.text((1.8 * font_size + label_font.getlength(label), baseline), title, 0, font, "ls")
    return image


def mock_recognized_text(monkeypatch, text):
    monkeypatch.setattr(
        "ocr_plugins.recognition.requests.recognize_line",
        lambda pixels, *_: [RawWord(text, 0, pixels.shape[1], 95)],
    )


@pytest.mark.parametrize(("font_path", "font_size"), FONT_CASES)
@pytest.mark.parametrize(
    ("label", "title"), [("7", "Introduction"), ("8", "40 ways to save"), ("B", "Results")]
)
def test_enlarged_label_is_not_a_drop_cap(label, title, font_path, font_size):
    words = read(render_heading(label, title, font_path, font_size)).text.split()
    assert words == " ".join([label, title, *ENGLISH[:2]]).split()


@pytest.mark.parametrize(("font_path", "font_size"), [*FONT_CASES, (BOLD, 30)])
def test_zeros_in_russian_stay_digits(font_path, font_size):
    lines = ["Наберите код 000 и ждите ответа", "Значение 000 означает сброс"]
    assert read(render_lines(lines, font_path, font_size)).text.splitlines() == lines


@pytest.mark.parametrize("font_path", [SANS, SERIF])
def test_russian_letters_that_resemble_zeros_stay_letters(font_path):
    lines = ["Поставщик ООО Ромашка прислал счет"]
    assert read(render_lines(lines, font_path, 30)).text.splitlines() == lines


@pytest.mark.parametrize("dash", "\u2013\u2014\u2212")
@pytest.mark.parametrize(
    "expected", ["-6,616.89", "-.5", "(-3)", "-$40", "€-40", "x=-1", "1.5e-3", "541.75-", "-४५"]
)
def test_sign_is_an_ascii_minus(expected, dash):
    assert normalize_word(expected.replace("-", dash)) == expected


@pytest.mark.parametrize(
    "text", ["10–20", "1990–", "5%–10%", "$5–$10", "1.50–2.50", "May–2020", "said—20", "–", "—Yes"]
)
def test_dash_that_is_not_a_sign_is_unchanged(text):
    assert normalize_word(text) == text


def test_range_of_negative_numbers_keeps_only_its_separator():
    assert normalize_word("–10––5") == "-10–-5"


@pytest.mark.parametrize(
    ("font_path", "font_size"), [(MONOSPACE, 24), (BOLD, 40)]
)  # these have U+2212
def test_printed_minus_is_parsed_by_float(font_path, font_size):
    lines = ["Opening balance \u2212742.85", "Closing balance \u20136104.14"]
    opening, closing = read(render_lines(lines, font_path, font_size)).text.splitlines()
    assert [float(line.split()[-1]) for line in (opening, closing)] == [-742.85, -6104.14]


@pytest.mark.parametrize(("font_path", "font_size"), FONT_CASES[:2])
def test_printed_range_keeps_its_dash(font_path, font_size):
    text = read(render_lines(["See pages 10–20 of the report"], font_path, font_size)).text
    # The English pack reads an en dash between digits as either character.
    assert text.split()[2] in ("10–20", "10-20")


@pytest.mark.parametrize("font_path", [SANS, ITALIC])
@pytest.mark.parametrize(
    "variables",
    [{"tessedit_char_whitelist": string.ascii_uppercase + " "}, {"tessedit_char_blacklist": ".,"}],
    ids=["whitelist", "blacklist"],
)
def test_correction_adds_no_excluded_period(variables, font_path):
    document = read(render_lines(["WATCH IT ON TV."], font_path, 36), variables=variables)
    assert document.text.startswith("WATCH IT ON TV")
    for text in (document.text.strip(), *(word.text for word in document.pages[0].words)):
        assert set(text) <= set(variables.get("tessedit_char_whitelist", text)) - set(".,")


@pytest.mark.parametrize(("text", "blacklist"), [("–5", "-"), ("e\u0301", "é")])
def test_normalization_adds_no_excluded_character(monkeypatch, text, blacklist):
    mock_recognized_text(monkeypatch, text)
    image = render_lines(["example"], SANS, 32)
    assert read(image, variables={"tessedit_char_blacklist": blacklist}).text == text + "\n"


def test_character_lists_are_applied_last(monkeypatch):
    mock_recognized_text(monkeypatch, "A-12")
    image = render_lines(["example"], SANS, 32)
    assert read(image, variables={"tessedit_char_whitelist": string.digits}).text == "12\n"


@pytest.mark.parametrize(("font_path", "font_size"), [(MONOSPACE, 24), (MONOSPACE, 40), (SANS, 24)])
def test_whitelisted_passport_lines_keep_their_fillers(font_path, font_size):
    lines = [
        "P<SWEERIKSSON<<ANNA<MARIA".ljust(44, "<"),
        "L898912C36SWE7418122F1214159ZE184226B<<<<<14",
    ]
    config = f"--psm 6 -c tessedit_char_whitelist={string.ascii_uppercase}{string.digits}<"
    text = pytesseract.image_to_string(render_lines(lines, font_path, font_size), config=config)
    assert text.split() == lines


@given(*[st.text("abcdé", max_size=5)] * 3)
def test_character_lists_have_tesseracts_precedence(whitelist, blacklist, unblacklist):
    allowed = CharacterFilter(
        {
            "tessedit_char_whitelist": whitelist,
            "tessedit_char_blacklist": blacklist,
            "tessedit_char_unblacklist": unblacklist,
        }
    )
    expected = set(whitelist or "abcdé") - set(blacklist) | set(unblacklist)
    assert set(allowed.remove_disallowed("abcdé")) == expected


def render_strip(text, font_path):
    image = Image.new("L", (400, 64), 255)
    ImageDraw.Draw(image).text((20, 43), text, 0, ImageFont.truetype(font_path, 30), "ls")
    return Strip(Track.level(0, 400, 32, 22), np.asarray(image))


@pytest.mark.parametrize("font_path", [SANS, SERIF, MONOSPACE, BOLD], ids=lambda path: path.stem)
@pytest.mark.parametrize("printed", ["51,973.28", "51, 973.28", "1, 100.50", "7, 400.10"])
def test_amount_is_split_only_at_a_printed_space(printed, font_path):
    first, second = printed.replace(" ", "").split(",")
    boundary = 20 + round(ImageFont.truetype(font_path, 30).getlength(first + ","))
    words = [RawWord(first + ",", 0, boundary, 50), RawWord(second, boundary, 400, 50)]
    result = join_digit_groups(words, render_strip(printed, font_path))
    assert [word.text for word in result] == printed.split()


@pytest.mark.parametrize("font_path", [SANS, SERIF, MONOSPACE], ids=lambda path: path.stem)
@pytest.mark.parametrize(
    ("printed", "expected"),
    [("541.75-", "541.75-"), ("541.75", "541.75"), ("541.75_", "541.75"), ("541.75 -", "541.75")],
)
def test_trailing_minus_is_restored_only_where_printed(printed, expected, font_path):
    mask = render_strip(printed, font_path).mask
    assert (
        correct_punctuation([RawWord("541.75", 0, 400, 5)], mask, None, False)[0].text == expected
    )
