"""`convert`, `evaluate`, `--skip-roles` and `-f csv` through the command line."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pikepdf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from rapidfuzz.distance import Levenshtein
from rendering import draw_table, extract_with_pdfium, render_page

from ocr_plugins import OptionError, Options, read
from ocr_plugins.cli import app
from ocr_plugins.cli.panels import draw_layout
from ocr_plugins.evaluation.error_counts import count_errors
from ocr_plugins.formats import from_json, render

TABLE = [["Item", "Count", "Amount"], ["Twine", "12", "-23.40"], ["Nails", "7", "5.10"]]


def run_command(arguments):
    return app(arguments.split(), exit_on_error=False)


@pytest.fixture(scope="module")
def results_template(tmp_path_factory):
    directory = tmp_path_factory.mktemp("results")
    (directory / "scans").mkdir()
    render_page("The morning train is late").save(directory / "scans/a.png")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        assert run_command("read scans -o out -f json") == 0
    return directory


@pytest.fixture(autouse=True)
def results_directory(results_template, tmp_path, monkeypatch):
    shutil.copytree(results_template, tmp_path / "work")
    monkeypatch.chdir(tmp_path / "work")


def edit_word(old, new):
    path = Path("out/a.json")
    path.write_text(path.read_text().replace(f'"text": "{old}"', f'"text": "{new}"'))


def write_tables(count):
    draw_table(image := Image.new("RGB", (920, 320), "white"), TABLE, 60)
    document = read(image)
    pages = tuple(replace(document.pages[0], number=index + 1) for index in range(count))
    Path("tables.json").write_bytes(render(replace(document, pages=pages), "json"))
    return pages[0]


def test_edited_word_changes_every_format(monkeypatch):
    edit_word("morning", "evening")
    monkeypatch.chdir("out")  # the journal still locates the image
    assert run_command("convert a.json -o new -f txt,md,hocr,json,pdf") == 0
    for suffix in ("txt", "md", "hocr", "json"):
        text = Path(f"new/a.{suffix}").read_text()
        assert "evening" in text
        assert "morning" not in text
    assert Path("new/a.txt").read_text() == "The evening train is late\n"
    assert json.loads(Path("new/a.json").read_text())["file"] == "scans/a.png"
    assert "evening" in extract_with_pdfium(Path("new/a.pdf").read_bytes())
    with pikepdf.open("new/a.pdf") as pdf:
        [image] = pdf.pages[0].Resources.XObject.values()
        assert (image.Width, image.Height) == Image.open("../scans/a.png").size


def test_directory_is_converted_in_place():
    assert run_command("convert out -o out -f txt") == 0
    assert Path("out/a.txt").read_text() == "The morning train is late\n"


@pytest.mark.parametrize("cause", ["missing", "changed"])
def test_pdf_needs_the_original_image(cause, capsys):
    Path("scans/a.png").unlink()
    if cause == "changed":
        render_page("The morning train is gone").save("scans/a.png")
    assert run_command("convert out/a.json -o a.pdf") == 1
    assert cause in capsys.readouterr().err
    assert not Path("a.pdf").exists()
    assert run_command("convert out/a.json -o a.txt") == 0


def test_invalid_json_fails_only_that_input(capsys):
    Path("out/b.json").write_text("[1]")
    assert run_command("convert out -o new") == 1
    assert "b.json: this is not JSON that ocr-plugins wrote" in capsys.readouterr().err
    assert [path.name for path in Path("new").glob("*.txt")] == ["a.txt"]


def test_csv_writes_a_file_for_each_table_or_one_to_standard_output(capsysbinary):
    expected = b"Item,Count,Amount\r\nTwine,12,-23.40\r\nNails,7,5.10\r\n"
    write_tables(2)
    assert run_command("convert tables.json -f csv,txt -o new") == 0
    files = {path.name: path.read_bytes() for path in Path("new").glob("*.csv")}
    assert files == {"tables-table-1.csv": expected, "tables-table-2.csv": expected}
    assert run_command("convert tables.json -f csv") == 1
    assert capsysbinary.readouterr().out == b""
    assert run_command("convert tables.json -f csv --pages 2") == 0
    assert capsysbinary.readouterr().out == expected


def test_layout_panel_outlines_each_cell():
    page = write_tables(1)
    panel = draw_layout(page, Image.new("RGB", (page.width, page.height), "white"))
    box = next(word.box for word in page.words if word.text == "12")
    outline, inside = (panel.getpixel((box.left + offset, box.top + 5)) for offset in (0, 4))
    assert sum(outline) < 400 < sum(inside)


def test_skip_roles_omits_only_those_blocks(capsysbinary):
    document = from_json(Path("out/a.json").read_bytes())
    [page], [block] = document.pages, document.pages[0].blocks
    blocks = tuple(replace(block, role=role) for role in ("page_header", "caption", "page_footer"))
    Path("b.json").write_bytes(
        render(replace(document, pages=(replace(page, blocks=blocks),)), "json")
    )
    assert run_command("convert b.json -f json --skip-roles header,footer") == 0
    [result] = from_json(capsysbinary.readouterr().out).pages
    assert [block.role for block in result.blocks] == ["caption"]
    assert read("scans/a.png", skip_roles=[block.role]).text == ""
    with pytest.raises(OptionError, match="skip_roles must list roles"):
        Options(skip_roles="heder")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_evaluate_reports_rates_and_confusions(encoding, capsys):
    Path("scans/a.gt.txt").write_text("The morning\r\ntrain is lake\r\n", encoding)
    assert run_command("evaluate scans --json --jobs 1") == 0
    report = json.loads(capsys.readouterr().out)
    expected = {"characters": 25, "cer": 4.0, "words": 5, "wer": 20.0}
    assert (
        report["total"] == report["files"]["scans/a.png"] == report["scripts"]["Latn"] == expected
    )
    assert report["confusions"] == [{"expected": "k", "actual": "t", "count": 1}]


def test_errors_count_for_the_script_of_their_word():
    counts = count_errors("modern कमल 12", "modem कमल 13")
    assert counts.character_errors == {"Latn": 2, "Zyyy": 1}
    assert counts.compute_rates("Deva")["cer"] == 0
    assert counts.confusions == {("rn", "m"): 1, ("2", "3"): 1}


@given(*[st.text("ab क1 ").map(lambda text: " ".join(text.split()))] * 2)
def test_errors_by_script_add_up_to_the_edit_distance(expected, actual):
    counts = count_errors(expected, actual)
    assert counts.characters.total() == len(expected)
    assert counts.character_errors.total() == Levenshtein.distance(expected, actual)
