"""End-to-end recognition of pages and signs with the default pipeline."""

from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from hypothesis.strategies import sampled_from
from PIL import Image, ImageDraw, ImageOps
from rendering import ENGLISH, HINDI, ROOT, compute_error_rate, draw_line, render_page

from ocr_plugins import OcrError, clean, read

TEXT = "\n".join(ENGLISH) + "\n"


def test_sample_image():
    lines = read(ROOT / "examples/sample.jpg").pages[0].lines
    assert [line.words[0].lang for line in lines] == ["eng", "hin", "kan", "tam", "eng"]
    assert (lines[0].text, lines[-1].text) == ("Central Railway Station", "Platforms 1 to 12")
    for line in lines:
        assert all(word.box.width > 15 for word in line.words)
        assert all(
            word.box.right <= next_word.box.left + 3 for word, next_word in pairwise(line.words)
        )
    assert [len(line.words) for line in lines] == [3, 3, 3, 3, 4]


def test_word_boxes_are_in_input_coordinates():
    page = Image.new("RGB", (1100, 500), "white")
    boxes = draw_line(page, (140, 260), ENGLISH[0])
    assert np.abs(np.array([word.box for word in read(page).words]) - boxes).max() <= 5


@pytest.mark.parametrize("angle", [90, 180, 270, 12, -35])
def test_rotated_page_gives_same_text(angle, mixed):
    [page] = read(
        mixed.rotate(-angle, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    ).pages
    assert compute_error_rate(page.text, *ENGLISH[:2], HINDI) < 0.02
    assert abs((page.angle - angle + 180) % 360 - 180) < 1


def simulate_photo(page):
    """Return `page` as uint8 grayscale with curl, perspective, a dark border and a shadow."""
    gray = np.asarray(ImageOps.expand(page.convert("L"), 60, 255), np.float32)
    y, x = np.mgrid[: len(gray), : gray.shape[1]].astype(np.float32)
    curled = cv2.remap(gray, x, y + 14 * np.sin(x / 260), cv2.INTER_LINEAR, borderValue=255)
    homography = np.array([[1, 0.08, 50], [0.04, 1, 50], [0.00008, 0.0001, 1]])
    warped = cv2.warpPerspective(
        curled, homography, (gray.shape[1] + 120, len(gray) + 120), borderValue=70
    )
    illumination = 0.6 + 0.3 * np.tanh((np.arange(warped.shape[1]) - 450) / 40)
    return cv2.GaussianBlur(warped * illumination, (0, 0), 1).astype(np.uint8)


def test_photo_of_curled_page_in_shadow():
    assert compute_error_rate(read(simulate_photo(render_page(*ENGLISH))).text, *ENGLISH) < 0.01


def test_straighten_makes_lines_horizontal():
    dewarped = clean(simulate_photo(render_page(*ENGLISH)), straighten=True)
    foreground_rows = (np.asarray(dewarped) < 128).any(axis=1)
    assert np.count_nonzero(np.diff(foreground_rows.astype(int)) == 1) == len(ENGLISH)


def test_columns_follow_their_heading_in_order():
    page = Image.new("RGB", (1500, 520), "white")
    draw_line(page, (420, 70), "Travel notes for the summer season", 40)
    left, right = ENGLISH * 2, [line.replace("the", "our") for line in ENGLISH] * 2
    for x, column in ((40, left), (760, right)):
        for row, line in enumerate(column):
            draw_line(page, (x, 160 + 42 * row), line, 26)
    assert (
        read(page).text.split()
        == " ".join(["Travel notes for the summer season", *left, *right]).split()
    )


def test_ruled_table_is_read_row_by_row():
    rows = [
        ["Station", "Trains", "Late"],
        ["North", "120", "4"],
        ["Harbour", "86", "7"],
        ["Airport", "45", "12"],
    ]
    page = Image.new("RGB", (760, 300), "white")
    for y, row in enumerate(rows):
        for x, cell in enumerate(row):
            ImageDraw.Draw(page).rectangle(
                (30 + 230 * x, 30 + 56 * y, 260 + 230 * x, 86 + 56 * y), outline="black", width=2
            )
            draw_line(page, (45 + 230 * x, 70 + 56 * y), cell, 30)
    assert [line.split() for line in read(page).text.splitlines()] == rows


def test_period_is_output_only_where_printed():
    lines = [f"Sheet {number}{period}" for number in range(110, 118) for period in ("", ".")]
    assert read(render_page(*lines)).text.split() == " ".join(lines).split()


def test_paragraphs_are_blocks():
    assert (
        read(render_page(*ENGLISH, "", *ENGLISH[:2])).text
        == TEXT + "\n" + "\n".join(ENGLISH[:2]) + "\n"
    )


def test_faded_underlined_and_inverted_lines_on_one_page():
    page = Image.new("RGB", (900, 340), "white")
    draw = ImageDraw.Draw(page)
    draw.rectangle((0, 240, 900, 320), "navy")
    draw.line((30, 205, 760, 205), "black", 2)
    for row, (line, color) in enumerate(
        zip(ENGLISH, ("black", "#c4c4c4", "black", "white"), strict=True)
    ):
        draw_line(page, (30, (60, 130, 200, 290)[row]), line, fill=color)
    assert compute_error_rate(read(page).text, *ENGLISH) < 0.01


def test_colors_of_equal_luminance():
    assert read(render_page(*ENGLISH, ink=(230, 40, 40), paper=(20, 150, 20))).text == TEXT


@pytest.mark.parametrize(
    ("text", "size"), [("Keep this ticket until the exit", 10), ("EXIT", 600), ("A", 500)]
)
def test_text_of_any_size(text, size):
    page = Image.new("L", (size * (len(text) + 1), size * 2), 255)
    boxes = draw_line(page, (size // 2, size * 1.3), text, size)
    margin = max(size // 20, 5)
    page = page.crop(
        (boxes[0][0] - margin, boxes[0][1] - margin, boxes[-1][2] + margin, size * 1.3 + margin)
    )
    assert read(page).text == text + "\n"


def generate_patterns():
    y, x = np.mgrid[:500, :600]
    noise = np.random.default_rng(0).random(x.shape)
    yield from (0 * x + 255, noise * 255, (noise > 0.03) * 255, x * 255 / 600)
    yield from (
        (x // 12 + y // 12) % 2 * 255,
        (np.sin(x) * np.sin(y) < x / 600) * 255,
        ((y % 50 > 2) & (x % 120 > 2)) * 255,
    )


@pytest.mark.parametrize(
    "pattern",
    list(generate_patterns()),
    ids="blank noise speckle gradient checks halftone rules".split(),
)
def test_non_text_pattern_gives_no_words(pattern):
    assert read(pattern.astype(np.uint8)).words == ()


def test_clean_returns_foreground_mask_in_input_coordinates(only_packs):
    expected_mask = np.asarray(render_page(ENGLISH[0], HINDI + " ।").convert("L")) < 128
    page = render_page(ENGLISH[0], HINDI + " ।", ink="yellow", paper="darkgreen")
    mask = np.asarray(clean(page, mask=True, tessdata_dir=only_packs()))
    assert set(np.unique(mask)) == {0, 255}
    assert (
        2 * ((mask == 0) & expected_mask).sum() / ((mask == 0).sum() + expected_mask.sum()) > 0.93
    )
    # Every connected component is kept, including dots, vowel signs and the danda.
    label_count, labels = cv2.connectedComponents(expected_mask.view(np.uint8))
    assert set(labels[mask == 0]) >= set(range(1, label_count))


@pytest.mark.parametrize("shape", [(1, 1), (1, 20_000), (20_000, 1), (2, 3, 3)])
@pytest.mark.parametrize(
    "options", [{}, {"method": "paper"}, {"router": "block"}, {"layout": "line"}]
)
def test_degenerate_image_shapes(shape, options):
    assert read(np.zeros(shape, np.uint8), **options).text == ""
    assert clean(np.zeros(shape, np.uint8), **options).size == shape[1::-1]


@given(
    arrays(
        sampled_from([np.uint8, np.uint16, np.float32, np.int64, bool]),
        array_shapes(min_dims=1, max_dims=3, min_side=0, max_side=40),
    ),
    sampled_from([{}, {"method": "paper"}, {"layout": "line"}]),
)
def test_any_small_array_gives_page_or_ocr_error(array, options):
    try:
        [page] = read(array, skip_missing=True, **options).pages
    except OcrError as error:
        assert "shape" in str(error)
    else:
        assert (page.height, page.width) == array.shape[:2]


@pytest.mark.parametrize("seed", range(8))
def test_boxes_lie_inside_image(seed, mixed):
    rng = np.random.default_rng(seed)
    left, top = rng.integers(30, 90, 2).tolist()
    crop = mixed.rotate(rng.uniform(-25, 25), fillcolor="white").crop(
        (left, top, left + 400, top + 110)
    )
    [page] = read(crop, skip_missing=True).pages
    assert page.words
    for item in (*page.blocks, *page.lines, *page.words):
        assert 0 <= item.box.left < item.box.right <= 400
        assert 0 <= item.box.top < item.box.bottom <= 110


def test_narrow_word_has_its_own_box():
    page = Image.new("L", (700, 100), 255)
    boxes = draw_line(page, (30, 60), "- I thought a 1 was an I too")
    for word, (left, _, right, _) in zip(read(page).words, boxes, strict=True):
        assert left - 2 <= word.box.left < word.box.right <= right + 2


def test_text_in_corner_of_large_page_keeps_coordinates():
    page, lines = Image.new("RGB", (2400, 3000), "white"), render_page(*ENGLISH)
    page.paste(lines, (1500, 2600))
    original, translated = read(lines), read(page)
    assert translated.text == TEXT
    for word, translated_word in zip(original.words, translated.words, strict=True):
        assert translated_word.box.left == pytest.approx(word.box.left + 1500, abs=2)
        assert translated_word.box.top == pytest.approx(word.box.top + 2600, abs=2)
