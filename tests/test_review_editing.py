"""Edits, re-reading and training lines of `review`, without a server."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from rendering import ENGLISH, URDU
from review_results import create_line, create_page, write_result

from ocr_plugins.batch.stored_results import load_result
from ocr_plugins.errors import InputError
from ocr_plugins.formats import from_json, render
from ocr_plugins.formats.tables import build_cell_grid
from ocr_plugins.results import Block, Box, Document, Word
from ocr_plugins.review.editing import apply_edit, get_cell_texts, index_lines
from ocr_plugins.review.edits import AddLine, ConflictError, DeleteLine, SetText
from ocr_plugins.review.line_geometry import compute_crop, extract_crop
from ocr_plugins.review.rereading import is_proofread, merge_rereading
from ocr_plugins.review.training_lines import write_training_lines
from ocr_plugins.review.word_alignment import normalize_text
from ocr_plugins.stages import PageImage

TABLE = [["Item", "Count", "Amount"], ["Garden twine", "", "23.40"], ["Nails", "7", "5.10"]]
_, PAGE = create_page(ENGLISH, table=TABLE)
TABLE_START = len(ENGLISH)


def find_line(page, index):
    """Return the ID and the cell texts of line `index`."""
    line_id, (block_index, _) = list(index_lines(page).items())[index]
    return line_id, get_cell_texts(page.blocks[block_index], page.lines[index])


def set_text(page, index, text, cell="", accepted=None):
    line_id, cells = find_line(page, index)
    return apply_edit(page, SetText(line_id, [cells], cells | {cell: text}, accepted))


def delete_line(page, index):
    line_id, cells = find_line(page, index)
    return apply_edit(page, DeleteLine(line_id, [cells]))


def create_single_line_page(line):
    return replace(PAGE, blocks=(Block(line.box, (line,)),))


def test_edit_replaces_only_the_changed_word():
    old_words = PAGE.lines[0].words
    words = set_text(PAGE, 0, ENGLISH[0].replace("morning", "evening")).lines[0].words
    assert words[1] == replace(old_words[1], text="evening", confidence=100, source="correction")
    assert words[:1] + words[2:] == old_words[:1] + old_words[2:]


@given(
    st.lists(st.sampled_from([*ENGLISH[0].split(), " ", " ", "\n", "घर", "گھر", "7", "e\u0301"]))
)
def test_typed_text_survives_storage_and_protects_the_line(fragments):
    text = "".join(fragments)
    page = set_text(PAGE, 0, text)
    line = from_json(render(Document((page,)), "json")).pages[0].lines[0]
    assert line.text == normalize_text(text)
    assert is_proofread(line) == (line.text != ENGLISH[0])
    assert all(word.box.width > 0 and word.box.height > 0 for word in line.words)


@pytest.mark.parametrize(("text", "script", "step"), [(ENGLISH[0], "Latn", 1), (URDU, "Arab", -1)])
@pytest.mark.parametrize("index", [0, 3, 99])
def test_inserted_words_are_positioned_in_reading_order(text, script, step, index):
    tokens = text.split()
    tokens[index:index] = [tokens[1] + tokens[2], tokens[2] + tokens[1]]
    words = set_text(create_page([text], script)[1], 0, " ".join(tokens)).lines[0].words
    assert [word.text for word in words] == tokens
    lefts = [word.box.left for word in words][::step]
    assert lefts == sorted(set(lefts))


def test_word_deletion_protects_the_line():
    assert is_proofread(set_text(PAGE, 0, ENGLISH[0].replace("morning ", "")).lines[0])


def test_corrected_word_gets_the_script_of_its_letters():
    words = set_text(PAGE, 0, ENGLISH[0].replace("The morning", "सुबह 42")).lines[0].words
    assert [(word.script, word.lang) for word in words[:2]] == [("Deva", "hin"), ("Zyyy", "eng")]


def test_text_without_spaces_keeps_its_other_words():
    words = [
        Word(text, Box(60 * index, 0, 60 * index + 60, 30), 50, "Jpan", "jpn")
        for index, text in enumerate(["東京", "の", "天気"])
    ]
    line = set_text(create_single_line_page(create_line(words, "")), 0, "京都の天気").lines[0]
    assert (line.text, line.words[0].text, line.words[1:]) == ("京都の天気", "京都", (*words[1:],))


def test_table_rows_keep_their_cells():
    page = set_text(PAGE, TABLE_START + 1, "1 2", cell="1")
    page = set_text(page, TABLE_START + 2, "", cell="0")
    page = set_text(page, TABLE_START, "Total amount", cell="2")
    assert page.blocks[1].cells == [
        ["Item", "Count", "Total amount"],
        ["Garden twine", "1 2", "23.40"],
        ["", "7", "5.10"],
    ]
    assert {word.row for word in page.lines[TABLE_START + 1].words} == {1}


def test_adding_and_deleting_a_row_updates_rows_spans_and_headers():
    first, *others = PAGE.blocks[1].lines
    first = replace(
        first, words=tuple(replace(w, row_span=1 + (w.column == 1)) for w in first.words)
    )
    page = replace(
        PAGE, blocks=(replace(PAGE.blocks[1], lines=(first, *others), header_row_count=2),)
    )
    box = (40, first.box.bottom + 1, 700, first.box.bottom + 9)
    added = set_text(apply_edit(page, AddLine(box)), 1, "9.99", cell="2")
    table = added.blocks[0]
    assert (table.cells[1], table.header_row_count) == (["", "", "9.99"], 3)
    assert [{word.row for word in line.words} for line in table.lines] == [{0}, {1}, {2}, {3}]
    assert build_cell_grid(table)[0][1].row_span == 3
    assert delete_line(added, 1).blocks == page.blocks


def test_line_can_be_added_to_an_empty_page():
    page = set_text(apply_edit(replace(PAGE, blocks=()), AddLine((5, 5, 90, 30))), 0, "New text")
    assert page.text == "New text"
    assert delete_line(page, 0).blocks == ()


@pytest.mark.parametrize(
    "box", [(5, 5, 5, 30), (-1, 5, 50, 30), (5, 5, 5000, 30), PAGE.lines[0].box]
)
def test_invalid_box_is_rejected(box):
    with pytest.raises(InputError, match="box"):
        apply_edit(PAGE, AddLine(box))


def test_edit_of_outdated_text_conflicts():
    line_id, cells = find_line(PAGE, 0)
    edit = SetText(line_id, [cells], {"": "First tab"})
    page = apply_edit(PAGE, edit)
    assert apply_edit(page, edit) == page
    for stale_edit in (
        SetText(line_id, [cells], {"": "Second tab"}),
        SetText(line_id, [cells], cells, accepted=True),
        DeleteLine(line_id, [cells]),
    ):
        with pytest.raises(ConflictError, match="changed"):
            apply_edit(page, stale_edit)
    with pytest.raises(ConflictError, match="deleted"):
        apply_edit(delete_line(PAGE, 0), edit)


def test_rereading_changes_only_lines_that_are_not_proofread():
    page = set_text(set_text(PAGE, 0, ENGLISH[0], accepted=True), 1, ENGLISH[1] + " Edited")
    page = delete_line(page, 2)
    new_lines = [
        create_line([replace(w, text=w.text.upper(), row=None, column=None) for w in line.words])
        for line in PAGE.lines
    ]
    new_page = replace(PAGE, blocks=(Block(PAGE.blocks[0].box, tuple(new_lines)),))
    merged = merge_rereading(page, new_page, {"Latn"})
    assert merged.blocks[0].text.splitlines() == [
        ENGLISH[0],
        ENGLISH[1] + " Edited",
        ENGLISH[3].upper(),
    ]
    assert merged.blocks[1].cells == [[text.upper() for text in row] for row in TABLE]
    assert merge_rereading(page, new_page, {"Deva"}) == page


def test_rereading_adds_a_word_that_was_missed():
    line = PAGE.lines[0]
    page = create_single_line_page(create_line(line.words[:2] + line.words[3:]))
    assert merge_rereading(page, PAGE, {"Latn"}).text == ENGLISH[0]


def test_training_lines_are_the_accepted_script_runs_and_cells(tmp_path):
    image, page = create_page(ENGLISH, table=TABLE)
    page = set_text(page, 0, ENGLISH[0].replace("morning train", "सुबह 8"), accepted=True)
    page = set_text(page, 1, "corrected but not accepted")
    page = set_text(page, TABLE_START + 1, "", cell="1", accepted=True)
    result = load_result(write_result(tmp_path / "a.json", image, page))
    write_training_lines(result, page, tmp_path, training_sets := {})
    assert {
        script: [path.read_text() for path in sorted(item.directory.glob("*.gt.txt"))]
        for script, item in training_sets.items()
    } == {
        "Latn": ["The", "leaves from the north platform", "Garden twine", "23.40"],
        "Deva": ["सुबह 8"],
    }


@pytest.mark.parametrize("angle", [90, 180, -90])
def test_crop_of_a_rotated_line_is_upright(angle):
    image = Image.new("L", (200, 120), "white")
    image.paste(0, (50, 40, 100, 60))
    image.paste(128, (100, 40, 150, 60))
    rotated = image.rotate(-angle, expand=True)
    box = Box(*rotated.point(lambda value: 255 - value).getbbox())
    pixels = extract_crop(PageImage(np.array(rotated)), rotated.size, compute_crop([box], angle))
    assert pixels.shape[1] > 3 * pixels.shape[0]
    assert (pixels[13, 25], pixels[13, 80], pixels[0, 50]) == (0, 128, 255)
