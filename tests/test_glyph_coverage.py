"""Every glyph of a document is recognized, and non-text marks produce no text."""

import numpy as np
import pytest
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont, ImageOps
from rendering import BILL, ENGLISH, FONTS, compute_error_rate, draw_line, draw_table, render_page

from ocr_plugins import Reader, Track, clean, pytesseract, read
from ocr_plugins.recognition.punctuation import correct_punctuation
from ocr_plugins.segmentation.binarization.foreground import extract_foreground
from ocr_plugins.segmentation.detection.decoding import Detection
from ocr_plugins.segmentation.detection.suppression import suppress_non_maxima
from ocr_plugins.tesseract.engines import RawWord


def render_in_font(*lines, font_name="noto/NotoSans-Regular", size=30):
    font, page = (
        ImageFont.truetype(FONTS.parent / f"{font_name}.ttf", size),
        Image.new("RGB", (size * 34, size * (2 * len(lines) + 1)), "white"),
    )
    for row, line in enumerate(lines):
        ImageDraw.Draw(page).text((size, size * (2 * row + 2)), line, "black", font, "ls")
    return page


@pytest.mark.parametrize("scale", [1, 0.5])
def test_columns_of_isolated_digits_and_dashes(scale):
    rows = [["Region", "Sales", "Lost", "Total"]]
    rows += [
        [name, "23,000", lost, "2,372,158"]
        for name, lost in zip("North South East West Coast Hills".split(), "0-17-4", strict=True)
    ]
    draw_table(page := Image.new("RGB", (1000, 420), "white"), rows, 60, (40, 300, 560, 760))
    assert read(ImageOps.scale(page, scale)).pages[0].blocks[0].cells == rows


@pytest.mark.parametrize("font_name", ["dejavu/DejaVuSansMono", "noto/NotoSans-Regular"])
def test_isolated_braces(font_name):
    code = [
        "function total(rows) {",
        "  return rows.length;",
        "}",
        "function first(rows) {",
        "  return rows.first;",
        "}",
    ]
    assert (
        read(ImageOps.invert(render_in_font(*code, font_name=font_name, size=20))).text.split()
        == " ".join(code).split()
    )


@pytest.mark.parametrize("size", [14, 18, 24])
def test_underscores_survive_retries(size):
    lines = ["total = sum_rows(rows)", "z.lind_71@example.org"]
    assert read(render_in_font(*lines, size=size)).text.count("_") == 2


def test_drop_cap_joins_its_word():
    page = Image.new("RGB", (1000, 260), "white")
    draw_line(page, (30, 150), "M", 150)
    for row, line in enumerate(
        lines := ["orning trains leave from the north platform", *ENGLISH[1:]]
    ):
        draw_line(page, (175 if row < 3 else 40, 64 + 43 * row), line, 28)
    assert read(page).text.split() == ("M" + " ".join(lines)).split()


def test_distant_large_letter_is_not_a_drop_cap():
    page = Image.new("RGB", (1200, 200), "white")
    draw_line(page, (30, 120), "M", 90)
    draw_line(page, (500, 100), "morning trains leave from the north platform", 28)
    assert read(page, layout="rows").text.split()[:2] == ["M", "morning"]


@pytest.mark.parametrize(
    "size", [(700, 14_000), (6000, 4500)], ids=["long screenshot", "large sheet"]
)
def test_small_text_on_large_page(size):
    page, baselines = Image.new("L", size, 255), range(200, size[1], size[1] // 4)
    for y, line in zip(baselines, ENGLISH, strict=True):
        draw_line(page, (size[0] // 7, y), line, 15)
    assert compute_error_rate(read(page).text, *ENGLISH) < 0.01


def test_very_large_and_very_small_font_sizes():
    draw_line(page := Image.new("L", (1200, 1600), 255), (350, 1000), "R", 700)
    assert read(page).text == "R\n"
    draw_line(page := Image.new("L", (900, 600), 255), (100, 300), ENGLISH[0], 8)
    assert compute_error_rate(read(page).text, ENGLISH[0]) < 0.1


def test_trailing_periods_are_kept():
    lines = ["She wrote it herself.", "Ask one of the staff,", "or watch it on TV."]
    assert (
        read(render_in_font(*lines, font_name="noto/NotoSerif-Italic")).text.splitlines() == lines
    )


def test_markup_is_not_classified_as_unknown_script():
    lines = ["Put it between <b>and</b> in the text.", "A new part starts with <p> as usual."]
    assert read(render_in_font(*lines)).text.splitlines() == lines


def test_polarity_change_within_line():
    page = render_page(ENGLISH[0], ENGLISH[1])
    boxes = draw_line(Image.new("L", page.size), (32, 64), ENGLISH[0])
    box = (round(boxes[2][0]) - 5, 32, round(boxes[4][2]) + 5, 76)
    page.paste(ImageOps.colorize(page.crop(box).convert("L"), "white", "royalblue"), box)
    assert read(page).text.splitlines() == ENGLISH[:2]


def test_shadow_is_not_treated_as_highlight():
    page = np.asarray(render_page(*ENGLISH, ink="#606060").convert("L"), float)
    y, x = np.indices(page.shape)
    shadow = np.clip((x - 2 * y) / 60 + 1, 0, 1)
    assert read((page * (0.8 - 0.45 * shadow)).astype(np.uint8)).text.splitlines() == ENGLISH


def test_dot_leaders_are_removed_and_ellipsis_is_kept():
    entries = {"First steps": "3", "The long way round": "27", "Maps": "114"}
    page = Image.new("RGB", (900, 320), "white")
    for row, (title, number) in enumerate(entries.items()):
        start = draw_line(page, (40, 60 + 56 * row), title)[-1][2] + 10
        for x in range(int(start), 770, 10):
            draw_line(page, (x, 60 + 56 * row), ".")
        draw_line(page, (785, 60 + 56 * row), number)
    draw_line(page, (40, 290), "And so on...")
    assert (
        read(page).text.split()
        == "First steps 3 The long way round 27 Maps 114 And so on...".split()
    )


@pytest.mark.parametrize("value", ["BRADFORD", "50718264"])
def test_comb_field_is_one_word(value):
    page = Image.new("RGB", (800, 140), "white")
    draw_line(page, (30, 82), "Entry", 26)
    for index, character in enumerate(value.ljust(11)):
        ImageDraw.Draw(page).rectangle(
            (200 + 42 * index, 48, 242 + 42 * index, 94), outline="black", width=2
        )
        draw_line(page, (212 + 42 * index, 82), f"{character}", 28) if character.strip() else None
    assert read(page).text == f"Entry {value}\n"


def test_dashed_ruling_line_is_not_a_minus_sign():
    page = Image.new("RGB", (900, 260), "white")
    draw_table(page, [["Paint brush", "18.75"], [], ["Total", "18.75"]], 70, (40, 700), 50)
    for x in range(40, 800, 18):
        ImageDraw.Draw(page).line((x, 110, x + 10, 110), "black", 2)
    assert read(page).text.split() == "Paint brush 18.75 Total 18.75".split()


def test_show_through_from_next_sheet_is_removed():
    page = render_page(*ENGLISH * 2, "", "", "")
    show_through = render_page(
        *[""] * 8,
        "Other words from the sheet that lies",
        "beneath this one show through",
        "",
        ink="#d4d4d4",
    )
    page.paste(
        show_through.filter(ImageFilter.GaussianBlur(1)).crop((0, 530, *show_through.size)),
        (0, 530),
    )
    assert read(page).text.split() == " ".join(ENGLISH * 2).split()
    assert np.asarray(clean(page))[530:].min() == 255


def test_mirrored_show_through_is_removed_and_gray_text_is_kept():
    page = render_page(*ENGLISH, *ENGLISH, "", "", "").convert("L")
    draw_line(page, (32, 700), "Printed on the mainland", fill=110)
    verso = ImageOps.mirror(render_page(*[""] * 8, *ENGLISH[:2], "", ink="#808080").convert("L"))
    page = ImageChops.darker(page, verso.filter(ImageFilter.GaussianBlur(0.8)))
    assert read(page).text.split() == " ".join([*ENGLISH * 2, "Printed on the mainland"]).split()
    assert np.asarray(clean(page))[535:660].min() == 255


@pytest.mark.parametrize("height", [14, 24, 40])
@pytest.mark.parametrize("psm", [7, 10])
def test_cropped_cell_is_not_rotated(height, psm):
    cells, actual = [*"0123456789", "-5", "4.5", "-", "A"], []
    for text in cells:
        cell = Image.new("L", (height * 2, height), 255)
        draw_line(cell, (height * 0.4, round(height * 0.76)), text, round(height * 0.72))
        actual.append(pytesseract.image_to_string(cell, config=f"--psm {psm}").strip())
    assert actual == cells


def test_three_dots_in_cell_are_an_ellipsis():
    rows = [["Region", "Sales", "Lost", "Total"]]
    rows += [[name, "23,000", "...", "2,372"] for name in ("North", "South", "Coast")]
    draw_table(page := Image.new("RGB", (1000, 260), "white"), rows, 60, (40, 300, 560, 760))
    assert read(page).pages[0].blocks[0].cells == rows


def test_row_of_dashes_without_label():
    rows = [["274", "529"], ["120", "254"], ["-", "-"], ["387", "789"], ["915", "382"]]
    draw_table(page := Image.new("RGB", (700, 260), "white"), rows, 60, (200, 450), 32)
    assert read(page).pages[0].blocks[0].cells == rows


@pytest.mark.parametrize("angle", [-91.5, -88.5, 88.5, 91.5])
def test_rotated_number_in_margin(angle):
    page = ImageOps.expand(render_page(*ENGLISH * 3), (0, 0, 160, 0), "white")
    stamp = render_page("82573104").rotate(
        angle, Image.Resampling.BICUBIC, expand=True, fillcolor="white"
    )
    page.paste(stamp, (page.width - 140, 400))
    assert "82573104" in read(page).text.split()


def test_light_colored_link_is_not_show_through():
    page = render_page(*ENGLISH * 2, "")
    draw_line(page, (32, 580), link := "https://www.example.org/trains/winter", fill="#8fb4e8")
    assert read(page).text.split() == " ".join([*ENGLISH * 2, link]).split()


def test_light_text_filling_dark_box():
    page, font = (
        Image.new("RGB", (640, 480), "#b0b0a8"),
        ImageFont.truetype(FONTS / "NotoSans-Bold.ttf", 190),
    )
    left, top, right, bottom = ImageDraw.Draw(page).textbbox((110, 110), "BUS", font)
    ImageDraw.Draw(page).rectangle((left - 18, top - 18, right + 18, bottom + 18), "navy")
    ImageDraw.Draw(page).text((110, 110), "BUS", "#b0b0a8", font)
    assert read(page).text == "BUS\n"
    assert np.asarray(clean(page))[top - 9, (left + right) // 2] == 255


def test_footer_on_gradient_background():
    draw_table(page := Image.new("RGB", (920, 900), "white"), BILL * 2, 60)
    intensities = np.interp(range(70), [0, 35, 70], [140, 225, 140]).astype(np.uint8)
    page.paste(Image.fromarray(np.tile(intensities[:, None], 880)), (20, 800))
    draw_line(page, (40, 845), ENGLISH[0], 26)
    assert read(page).text.splitlines()[-1] == ENGLISH[0]


@pytest.mark.parametrize(
    ("fill", "outline", "background"),
    [
        ("red", "white", "deepskyblue"),
        ("crimson", "navy", "gold"),
        ("yellow", "black", "lightblue"),
        ("orange", "navy", "white"),
        ("white", "black", "grey"),
        ("black", "white", "green"),
    ],
)
def test_outlined_text_is_binarized_to_its_fill(fill, outline, background):
    font = ImageFont.truetype(FONTS / "NotoSans-Bold.ttf", 70)
    sign, expected_mask = Image.new("RGB", (700, 240), background), Image.new("1", (700, 240))
    ImageDraw.Draw(sign).text(
        (60, 60), "FRESH JUICE", fill, font, stroke_width=4, stroke_fill=outline
    )
    ImageDraw.Draw(expected_mask).text((60, 60), "FRESH JUICE", 1, font)
    assert read(sign).text.strip() == "FRESH JUICE"
    cleaned = clean(sign)
    foreground, expected_mask = np.asarray(cleaned.convert("L")) < 128, np.asarray(expected_mask)
    assert (foreground & expected_mask).sum() > 0.75 * (foreground | expected_mask).sum()


@pytest.mark.parametrize(("printed", "expected"), [("-9", "-9"), (".9", ".9")])
def test_minus_and_period_are_distinguished_by_vertical_position(printed, expected):
    [page] = Reader(layout="line").route(render_in_font(printed).crop((15, 20, 90, 80)))
    mask = page.routing.lines[0].strip.mask
    [word] = correct_punctuation([RawWord(".9", 0, mask.shape[1], 90)], mask, None, False)
    assert word.text == expected


def test_raw_strip_excludes_shadows_by_color():
    sign, expected_mask = Image.new("RGB", (300, 64), (90, 140, 170)), Image.new("1", (300, 64))
    for image, foreground in ((sign, (240, 170, 90)), (expected_mask, 1)):
        draw_line(image, (25, 43), "Harbour View", 32, foreground)
    shadows = 35 * np.sin(np.arange(300) / 2.5)[:, None]
    pixels = (np.asarray(sign) + shadows).clip(0, 255).astype(np.uint8)
    foreground, expected_mask = (
        extract_foreground(pixels, is_light=True)[1].raw < 128,
        np.asarray(expected_mask),
    )
    assert (foreground & expected_mask).sum() > 0.8 * (foreground | expected_mask).sum()


@pytest.mark.parametrize(("center_y", "expected_length"), [(50, 120), (54, 100)])
def test_detection_extends_over_collinear_detection(center_y, expected_length):
    best = Detection(Track.level(0, 100, 50, 10), 0.95, False, 12)
    longer = Detection(Track.level(40, 120, center_y, 11), 0.85, False, 12)
    [line] = suppress_non_maxima([best, longer])
    assert line.track.length == pytest.approx(expected_length)


@pytest.mark.parametrize("intensity", [190, 210])
@pytest.mark.parametrize("font_name", ["noto/NotoSans-Regular", "dejavu/DejaVuSansMono"])
def test_faint_decimal_point_is_restored_and_space_is_kept(font_name, intensity):
    lines = ["Garden twine 136.00", "Paid in cash at 17:45", "Card 4012 8888 1881", "Change 2.78"]
    without_points = [line.replace(".", "\u2008").replace(":", "\u2008") for line in lines]
    page = Image.blend(
        render_in_font(*without_points, font_name=font_name),
        render_in_font(*lines, font_name=font_name),
        1 - intensity / 255,
    )
    assert read(page).text.split() == " ".join(lines).split()


@pytest.mark.parametrize("noise_sigma", [8, 16])
def test_noise_inserts_no_point_between_numbers(noise_sigma):
    rng = np.random.default_rng(noise_sigma)
    lines = [" ".join(["Total", *map(str, rng.integers(100, 999, 5))]) for _ in range(8)]
    page = 60 + 0.65 * np.asarray(render_in_font(*lines).convert("L"))
    noisy = rng.normal(page, noise_sigma).clip(0, 255).astype(np.uint8)
    assert read(noisy).text.splitlines() == lines
