"""`ocr-plugins-tesseract`, compared with Tesseract's executable and driven by its usual callers."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pikepdf
import pytesseract as stock
import pytest
from PIL import Image, ImageDraw
from rendering import ENGLISH, HINDI, compute_error_rate, draw_table, render_page

from ocr_plugins.integrations.tesseract_cli import main

EXECUTABLE = Path(sys.executable).with_name("ocr-plugins-tesseract")
STOCK_EXECUTABLE = shutil.which("tesseract")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    render_page(ENGLISH[0]).save(tmp_path / "line.png", dpi=(200, 200))
    (tmp_path / "list").write_text("line.png\nline.png\n")
    (tmp_path / "bad-list").write_text("absent.png\n")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_main(monkeypatch, capfdbinary):
    """Run the entry point in this process, which saves its import time."""
    monkeypatch.setattr("ocr_plugins.execution.process_pool.configure_dedicated_process", list)

    def run(command_line, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["tesseract", *command_line.split()])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        return subprocess.CompletedProcess(command_line, main(), *capfdbinary.readouterr())

    return run


@pytest.fixture
def linked_environment(tmp_path):
    """A PATH that starts with a link and a wrapper script, both called `tesseract`."""
    directories = [tmp_path / "link", tmp_path / "wrapper"]
    link, wrapper = (directory / "tesseract" for directory in directories)
    for directory in directories:
        directory.mkdir()
    link.symlink_to(EXECUTABLE)
    wrapper.write_text(f'#!/bin/sh\nexec "{EXECUTABLE}" "$@"\n')
    wrapper.chmod(0o755)
    return os.environ | {"PATH": os.pathsep.join(map(str, [*directories, os.environ["PATH"]]))}


def run_process(*command, **keywords):
    return subprocess.run(command, capture_output=True, check=False, timeout=120, **keywords)


def pop_output_names():
    paths = sorted(Path().glob("out*"))
    for path in paths:
        path.unlink()
    return [path.name for path in paths]


@pytest.mark.parametrize(
    "command_line",
    [
        "line.png out.v1",
        "line.png out txt hocr tsv alto pdf",
        "-l eng --psm 7 line.png stdout --oem 1 --dpi 200 quiet",
        "line.png out -c tessedit_create_tsv=1 -c no_such_variable=1 no-such-config",
        "list -",
        "list - -c page_separator=|",
        "line.png - txt --psm 0",  # options after a config file are config files
        "line.png - --psm 0",
        "line.png out makebox",
        "absent.png -",
        "bad-list -",
        "line.png - -l xyz",
        "line.png - --unknown",
        "line.png - --psm",
        "line.png - -c name",
    ],
)
def test_files_stdout_and_exit_status_match_tesseract(run_main, command_line):
    expected = run_process(STOCK_EXECUTABLE, *command_line.split())
    expected_names = pop_output_names()
    actual = run_main(command_line)
    assert (actual.returncode, actual.stdout) == (expected.returncode, expected.stdout)
    assert pop_output_names() == expected_names
    assert actual.stderr or not actual.returncode


@pytest.mark.parametrize("command_line", ["", "line.png", "line.png - --psm 14", "line.png no/out"])
def test_invalid_command_line_exits_with_status_1(run_main, command_line):
    assert run_main(command_line).returncode == 1


def test_stdin_takes_an_image_or_a_list(run_main, mixed_file):
    text = run_main("stdin stdout -l auto", mixed_file.read_bytes()).stdout.decode()
    assert compute_error_rate(text, *ENGLISH[:2], HINDI) < 0.03
    assert (
        run_main("- -", "line.png\r\n\r\n".encode("utf-8-sig")).stdout.decode() == ENGLISH[0] + "\n"
    )


def test_output_never_replaces_an_input(run_main):
    Path("list.txt").write_text("line.png\n")
    assert b"list.txt is an input" in run_main("list.txt list").stderr
    assert Path("list.txt").read_text() == "line.png\n"


def test_text_only_pdf_has_no_image(run_main):
    with pikepdf.open(io.BytesIO(run_main("line.png - -c textonly_pdf=1 pdf").stdout)) as pdf:
        assert list(pdf.pages[0].Resources.keys()) == ["/Font"]


def test_config_file_variables_apply_without_tesseract(run_main, monkeypatch):
    render_page("Order number 77310").save("field.png")
    Path("numbers").write_bytes(b"# digits only\r\ntessedit_char_whitelist\t0123456789\r\n")
    monkeypatch.setenv("PATH", "")
    assert run_main("field.png - --psm single_line numbers").stdout == b"77310\n"
    assert b"requires Tesseract's own executable" in run_main("field.png - --psm 5").stderr


def test_queries_import_no_image_library_and_pass_the_links(linked_environment):
    environment = linked_environment | {"PYTHONPROFILEIMPORTTIME": "1"}
    version, listing = (
        run_process("tesseract", option, env=environment, text=True)
        for option in ("--version", "--list-langs")
    )
    assert version.stdout.startswith(run_process(STOCK_EXECUTABLE, "-v", text=True).stdout)
    assert "ocr-plugins" in version.stdout.splitlines()[-1]
    header, *packs = run_process(STOCK_EXECUTABLE, "--list-langs", text=True).stdout.splitlines()
    assert listing.stdout.startswith(header.partition("(")[0])
    assert {"auto", *packs} <= set(listing.stdout.splitlines())
    imported = {line.split()[-1] for line in (version.stderr + listing.stderr).splitlines()}
    assert "ocr_plugins" in imported
    assert imported.isdisjoint({"numpy", "PIL", "tesserocr"})


def test_link_without_tesseract_reports_the_library_version(linked_environment, tmp_path):
    environment = linked_environment | {"PATH": str(tmp_path / "link")}
    assert run_process("tesseract", "-v", env=environment).stdout.startswith(b"tesseract 5.")


def test_stock_pytesseract_reads_two_scripts(mixed, linked_environment, monkeypatch):
    monkeypatch.setenv("PATH", linked_environment["PATH"])
    monkeypatch.setattr(stock.pytesseract, "tesseract_cmd", str(EXECUTABLE))
    words = stock.image_to_data(mixed, output_type="dict")["text"]
    assert compute_error_rate(" ".join(words), *ENGLISH[:2], HINDI) < 0.03
    assert "ब" in stock.image_to_boxes(mixed)  # from Tesseract's executable, behind both links
    with pytest.raises(stock.TesseractError, match="absent"):
        stock.image_to_string(mixed, config="--tessdata-dir absent")


def test_img2table_reads_a_table_in_two_scripts(linked_environment, tmp_path):
    # img2table requires another OpenCV distribution, which would overwrite the installed one.
    packages = [
        "img2table",
        "opencv-contrib-python-headless",
        "beautifulsoup4",
        "soupsieve",
        "xlsxwriter",
    ]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--target", tmp_path / "packages", *packages], check=True)
    rows = [["Item", "Count"], ["Garden twine", "12"], ["विद्यालय की पुस्तक", "40"]]
    image = Image.new("RGB", (700, 320), "white")
    draw_table(image, rows, 85, columns=(60, 420), pitch=70)
    for top in (40, 110, 180):
        for left, right in ((40, 400), (400, 660)):
            ImageDraw.Draw(image).rectangle((left, top, right, top + 70), outline="black", width=2)
    image.save("table.png")
    script = """
import sys
sys.path.insert(0, "packages")
from img2table.document import Image
from img2table.ocr import TesseractOCR
[table] = Image("table.png").extract_tables(ocr=TesseractOCR(lang="auto"))
print([[cell.value for cell in row] for row in table.content.values()])
"""
    process = run_process(sys.executable, "-c", script, env=linked_environment, text=True)
    assert process.stdout.splitlines()[-1] == str(rows), process.stderr
