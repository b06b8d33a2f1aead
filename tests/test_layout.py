"""Layout analysis: tables, columns, reading order and dewarping."""

import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from PIL import Image, ImageDraw, ImageFont
from rendering import (
    BILL,
    ENGLISH,
    HINDI,
    compute_error_rate,
    draw_line,
    draw_table,
    extract_with_pdfium,
    extract_with_pdftotext,
    render_page,
    run_command,
)

from ocr_plugins import Block, Box, Document, Line, Page, Track, Word, pytesseract, read
from ocr_plugins.assembly.page import compute_logical_order
from ocr_plugins.formats import from_json, render
from ocr_plugins.layout import Dewarper

LEFT_COLUMN, RIGHT_COLUMN = ENGLISH * 2, [line.replace("the", "our") for line in ENGLISH] * 2
JAPANESE_FONT = "/usr/share/fonts/opentype/ipaexfont-gothic/ipaexg.ttf"
MONOSPACE_FONT = "/usr/share/fonts/truetype/dejavu/DejaVuSansMono.ttf"
HEBREW = ["הילדים הולכים לבית הספר בכל בוקר", "המורה קוראת להם סיפור חדש על הים"]


def draw_paragraph(page, lines, x, top):
    draw_table(page, [[line] for line in lines], top, [x], 42)


@pytest.fixture(scope="module")
def invoice():
    draw_table(page := Image.new("RGB", (920, 320), "white"), BILL, 60)
    return page


def test_borderless_table_has_row_and_column_indices(invoice):
    document = read(invoice)
    [block] = document.pages[0].blocks
    assert (block.is_table, block.cells) == (True, BILL)
    assert block.text.splitlines() == [" ".join(row) for row in BILL]
    assert [(word.row, word.column) for word in document.words if word.text == "152.00"] == [(3, 2)]
    assert from_json(render(document, "json")) == document
    assert json.loads(render(document, "json"))["pages"][0]["blocks"][0]["is_table"]
    assert render(document, "md").decode().splitlines()[:3] == [
        "| Item | Count | Amount |",
        "| --- | --- | --- |",
        "| Garden twine | 12 | 23.40 |",
    ]


@pytest.mark.parametrize("angle", [-3, 1, 90])
def test_rotated_table_keeps_its_cells(invoice, angle):
    rotated = invoice.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    assert read(rotated).pages[0].blocks[0].cells == BILL


def test_ruled_table_keeps_multiline_cells():
    page, cells = Image.new("RGB", (1300, 640), "white"), []
    for row, (site, count) in enumerate([("Harbour", "14"), ("Meadow", "207"), ("Quarry", "36")]):
        draw_table(page, [[site, count]], 140 + 190 * row, (40, 260))
        draw_paragraph(page, ENGLISH, 420, 75 + 190 * row)
        cells.append([site, count, " ".join(ENGLISH)])
    for y in range(32, 640, 190):
        ImageDraw.Draw(page).line((20, y, 1280, y), "black", 2)
    assert read(page).pages[0].blocks[0].cells == cells


def test_cells_beside_multiline_cell_share_its_row_at_any_vertical_offset():
    page = Image.new("RGB", (1500, 460), "white")
    draw_table(page, [["Site", "Fault", "Count", "Notes"]], 45, (40, 230, 480, 640))
    for row, count in enumerate(["46", "34"]):
        top = 100 + 168 * row
        draw_paragraph(page, ENGLISH, 640, top)
        draw_table(page, [["xix. Burst"]], top + 22, [230])
        draw_table(page, [["pipe", count]], top + 63, (290, 480))
    draw_line(page, (40, 240), "Harbour", 26)  # spans both rows
    for left, y in ((20, 64), (210, 230), (20, 400)):  # the last two touch the baseline
        ImageDraw.Draw(page).line((left, y, 1480, y), "gray", 2)
    notes = " ".join(ENGLISH)
    [block] = read(page).pages[0].blocks
    assert [row[1:] for row in block.cells[1:]] == [
        ["xix. Burst pipe", "46", notes],
        ["xix. Burst pipe", "34", notes],
    ]


def test_last_table_column_is_not_a_list_marker_of_adjacent_text():
    page = Image.new("RGB", (1400, 480), "white")
    draw_table(page, BILL * 2, 40, (40, 380, 520), 44)
    draw_table(page, [[line] for line in ENGLISH], 128, [650], 62)
    assert read(page).text.split() == " ".join([*np.ravel(BILL * 2), *ENGLISH]).split()


def test_table_and_text_columns_on_one_page():
    page = Image.new("RGB", (1500, 820), "white")
    draw_table(page, BILL, 60, (40, 800, 1200))
    draw_paragraph(page, LEFT_COLUMN, 40, 460)
    draw_paragraph(page, RIGHT_COLUMN, 760, 460)
    [result] = read(page).pages
    assert result.text.split() == " ".join([*np.ravel(BILL), *LEFT_COLUMN, *RIGHT_COLUMN]).split()
    assert [block.is_table for block in result.blocks] == [True, False, False]


@pytest.mark.parametrize("ruled", [True, False])
def test_wrapped_cell_is_one_cell(ruled):
    page = Image.new("RGB", (920, 460), "white")
    rows = [
        BILL[0],
        ["Wood screws of brass", "40", "152.00"],
        BILL[1],
        ["Paint for the inner", "3", "18.75"],
    ]
    for row, continuation, top in zip(
        rows, ("", "in a small box", "", "side of doors"), (50, 120, 250, 320), strict=True
    ):
        draw_table(page, [row, [continuation]], top, pitch=36)
        if ruled:
            ImageDraw.Draw(page).line((30, top - 40, 890, top - 40), "black", 2)
    document = read(page)
    assert document.text.splitlines()[1:] == [
        "Wood screws of brass in a small box 40 152.00",
        "Garden twine 12 23.40",
        "Paint for the inner side of doors 3 18.75",
    ]
    assert "in a small box" in extract_with_pdfium(render(document, "pdf"))


def test_body_text_wraps_around_caption():
    page, short_lines = (
        Image.new("RGB", (1400, 620), "white"),
        ["and reaches the coast a little"] * 4,
    )
    draw_paragraph(page, [*LEFT_COLUMN[:4], *short_lines, *LEFT_COLUMN[4:]], 40, 60)
    draw_paragraph(page, [*RIGHT_COLUMN[:4], *[""] * 4, *RIGHT_COLUMN[4:]], 720, 60)
    draw_paragraph(page, short_lines, 920, 228)
    draw_paragraph(page, ["A view from the", "harbour at night"], 570, 275)
    expected = [
        *LEFT_COLUMN[:4],
        *short_lines,
        *LEFT_COLUMN[4:],
        *RIGHT_COLUMN[:4],
        *short_lines,
        *RIGHT_COLUMN[4:],
        "A view from the harbour at night",
    ]
    assert read(page).text.split() == " ".join(expected).split()


def test_headings_precede_their_multicolumn_sections():
    page = Image.new("RGB", (2150, 700), "white")
    draw_line(page, (940, 60), "Summer trains", 36)
    draw_line(page, (40, 420), "Winter trains", 36)
    for top in (130, 490):
        for x, lines in ((40, LEFT_COLUMN), (740, RIGHT_COLUMN), (1440, LEFT_COLUMN)):
            draw_paragraph(page, lines[:4], x, top)
    section = [*LEFT_COLUMN[:4], *RIGHT_COLUMN[:4], *LEFT_COLUMN[:4]]
    assert (
        read(page).text.split()
        == " ".join(["Summer trains", *section, "Winter trains", *section]).split()
    )


def test_hebrew_columns_are_ordered_right_to_left():
    page = Image.new("RGB", (1100, 300), "white")
    draw_paragraph(page, [HEBREW[0]] * 5, 600, 60)
    draw_paragraph(page, [HEBREW[1]] * 5, 40, 60)
    assert compute_error_rate(read(page).text, *[HEBREW[0]] * 5, *[HEBREW[1]] * 5) < 0.03


def test_rows_layout_joins_columns_and_columns_layout_detects_no_table(invoice):
    page = Image.new("RGB", (1500, 260), "white")
    draw_paragraph(page, LEFT_COLUMN[:4], 40, 60)
    draw_paragraph(page, RIGHT_COLUMN[:4], 760, 60)
    expected_rows = [
        f"{left} {right}" for left, right in zip(LEFT_COLUMN[:4], RIGHT_COLUMN, strict=False)
    ]
    assert read(page, layout="rows").text.splitlines() == expected_rows
    assert pytesseract.image_to_string(page, config="--psm 6").splitlines() == expected_rows
    [columns] = read(invoice, layout="columns").pages
    assert not any(block.is_table for block in columns.blocks)
    assert columns.text.split() == " ".join(np.transpose(BILL).ravel()).split()


def test_psm_option_keeps_word_level_routing(tmp_path):
    render_page(line := "उनका Passport नंबर 4718 है", HINDI).save(tmp_path / "page.png")
    assert run_command("read", tmp_path / "page.png", "--psm", 4).stdout.startswith(line)
    assert run_command("read", tmp_path / "page.png", "--psm", 0).returncode == 2


def test_preserve_interword_spaces_aligns_columns(invoice):
    lines = pytesseract.image_to_string(
        invoice, config="-c preserve_interword_spaces=1"
    ).splitlines()
    assert [line.split() for line in lines] == [" ".join(row).split() for row in BILL]
    for column in (1, 2):
        starts = [
            line.rindex(f" {row[column]}", 0, None if column == 2 else -8)
            for line, row in zip(lines, BILL, strict=True)
        ]
        assert max(starts) - min(starts) <= 1 < min(starts) - 20


@pytest.mark.parametrize("vertical_pack", [True, False])
def test_vertical_japanese_columns_are_ordered_right_to_left(vertical_pack, only_packs):
    columns = [
        "今日は朝から雨が降っています",
        "私たちは図書館で本を読みました",
        "明日は天気がよくなるでしょう",
    ]
    font, page = ImageFont.truetype(JAPANESE_FONT, 36), Image.new("RGB", (300, 660), "white")
    for index, column in enumerate(columns):
        for row, character in enumerate(column):
            ImageDraw.Draw(page).text((200 - 70 * index, 40 + 38 * row), character, "black", font)
    [result] = read(
        page, tessdata_dir=only_packs("eng", "jpn", *["jpn_vert"] * vertical_pack)
    ).pages
    assert compute_error_rate(result.text, *columns) < 0.07
    assert {word.lang for word in result.words} == {"jpn_vert" if vertical_pack else "jpn"}
    assert abs(result.angle) < 1


def test_bracket_after_number_in_right_to_left_text():
    page = Image.new("RGB", (900, 130), "white")
    right = draw_line(page, (40, 80), "בכל בוקר")[-1][2]
    right = draw_line(page, (right + 14, 80), "(1984")[-1][2]
    draw_line(page, (right + 14, 80), "הילדים הולכים לבית הספר")
    assert read(page).text == "הילדים הולכים לבית הספר 1984) בכל בוקר\n"


@pytest.mark.parametrize("extract", [extract_with_pdftotext, extract_with_pdfium])
def test_pdf_of_skewed_page_keeps_reading_order(extract):
    page = Image.new("RGB", (1500, 360), "white")
    draw_paragraph(
        page,
        lines := [
            f"{first} {second}"
            for first, second in zip(LEFT_COLUMN[:6], LEFT_COLUMN[2:], strict=True)
        ],
        40,
        80,
    )
    document = read(page.rotate(3, Image.Resampling.BICUBIC, expand=True, fillcolor="white"))
    assert extract(render(document, "pdf")).split() == " ".join(lines).split()


@given(
    st.lists(
        st.text(st.sampled_from("\\`*_[]()<>|~&#+-=:!1.a;"), min_size=1, max_size=6),
        min_size=2,
        max_size=2,
    ),
    st.booleans(),
)
def test_markdown_escapes_recognized_text(texts, is_table):
    box = Box(0, 0, 9, 9)
    lines = tuple(
        Line(text, box, 0, (Word(text, box, 90, "Latn", "eng", row, 0),))
        for row, text in enumerate(texts)
    )
    document = Document((Page(1, 9, 9, (300, 300), 0, (Block(box, lines, is_table),)),))
    tokens = (
        MarkdownIt("commonmark")
        .enable(["table", "strikethrough"])
        .parse(render(document, "md").decode())
    )
    inline = [
        child for token in tokens for child in token.children or () if child.type != "softbreak"
    ]
    assert [(child.type, child.content) for child in inline] == [("text", text) for text in texts]


@pytest.mark.parametrize(
    ("scripts", "right_to_left", "expected_order"),
    [
        ("Latn Deva Zyyy", False, [0, 1, 2]),
        ("Arab Latn Zyyy Latn Arab", True, [4, 1, 2, 3, 0]),
        ("Arab Zyyy Latn Arab", True, [3, 2, 1, 0]),
        ("Latn Hebr Zyyy Hebr Latn", False, [0, 3, 2, 1, 4]),
    ],
)
def test_logical_order_of_bidirectional_runs(scripts, right_to_left, expected_order):
    assert compute_logical_order(scripts.split(), right_to_left) == expected_order


@pytest.mark.parametrize("seed", range(6))
def test_dewarper_estimates_no_curvature_from_short_lines(seed):
    noise = np.random.default_rng(seed).normal
    tracks = [
        Track((x, y), noise(0, 0.015), 130, noise(0, 1, 2), np.full(2, 16.0))
        for y in range(100, 400, 50)
        for x in (50, 600, 1100)
    ]
    dewarped = Dewarper(tracks).dewarp_points(np.array([[50.0, 200], [600, 200], [1230, 200]]))
    assert np.ptp(dewarped[:, 1]) < 4


def test_dewarper_removes_curvature_and_is_invertible():
    offsets = 30 * np.sin(np.linspace(0, math.pi, 12))
    tracks = [Track((50, y), 0.1, 900, offsets, np.full(12, 16.0)) for y in range(100, 600, 50)]
    dewarper = Dewarper(tracks)
    for track in tracks:
        dewarped = dewarper.dewarp_points(track.spine)
        assert np.ptp(dewarped[:, 1]) < 4
        assert dewarper.warp_points(dewarped) == pytest.approx(track.spine, abs=0.1)


def test_article_columns_precede_sidebar():
    page, sidebar = Image.new("RGB", (2100, 700), "white"), [f"{ENGLISH[0]} {ENGLISH[1]}"] * 3
    lines = [" ".join(np.roll(ENGLISH[0].split(), shift)) for shift in range(6)]  # equal widths
    for x in (40, 700):
        draw_paragraph(page, lines, x, 60)
    draw_paragraph(page, sidebar, 40, 480)
    draw_paragraph(page, lines * 2, 1360, 102)
    assert read(page).text.split() == " ".join([*lines * 4, *sidebar]).split()


def test_caption_at_bottom_left_follows_body_text():
    page, caption = (
        Image.new("RGB", (1400, 760), "white"),
        ["A view from the harbour at night,", "with the last train of the day"],
    )
    draw_paragraph(page, LEFT_COLUMN * 2, 700, 60)
    draw_paragraph(page, caption, 40, 620)
    assert read(page).text.split() == " ".join([*LEFT_COLUMN * 2, *caption]).split()


def test_dewarper_estimates_no_shear_from_ragged_lines():
    tracks = [Track.level(20, 300 + 6 * row, 40 * row, 16) for row in range(12)]
    dewarped = Dewarper(tracks).dewarp_points(np.array([[900.0, 0], [900, 440]]))
    assert np.ptp(dewarped[:, 0]) < 1


def test_lines_with_common_prefix_are_not_split():
    lines = [f"Millionaire William filled {n}111 little bills, 1100{n} in all." for n in range(16)]
    assert read(render_page(*lines)).text.split() == " ".join(lines).split()


@pytest.mark.parametrize("size", [22, 26, 34])
@pytest.mark.parametrize(
    "pattern",
    [
        "2026-03-{0}4 12:4{0}:58 INFO worker {0} finished job 51{0}9 in 1.06 ms today",
        "Step {0}: turn the handle round and wait for {0} seconds, then let go.",
    ],
    ids=["log", "list"],
)
def test_monospace_lines_are_output_once_and_in_order(pattern, size):
    lines = [pattern.format(number % 10) for number in range(18)]
    page, font = (
        Image.new("L", (46 * size, 28 * size), "white"),
        ImageFont.truetype(MONOSPACE_FONT, size),
    )
    ImageDraw.Draw(page).text((size, size), "\n".join(lines), font=font, spacing=0.4 * size)
    assert "".join(read(page).text.split()) == "".join(lines).replace(" ", "")


def test_side_by_side_addresses_are_read_one_after_the_other():
    page = Image.new("RGB", (1200, 300), "white")
    billing = ["Bill to:", "Harbour Supplies", "14 Station Road", "Kelby 40213"]
    shipping = ["Ship to:", "Meadow Farm", "207 Quarry Lane", "Fenwick 51877"]
    draw_paragraph(page, billing, 40, 60)
    draw_paragraph(page, shipping, 640, 60)
    assert read(page).text.split() == " ".join([*billing, *shipping]).split()
