"""The command line, and pack downloads from a local HTTP server."""

import io
import json
import os
import shlex
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from rendering import ENGLISH, HINDI, ROOT, compute_error_rate, render_page, run_command

from ocr_plugins import OcrError
from ocr_plugins.scripts import SCRIPTS
from ocr_plugins.tesseract.download import download_pack, find_download


def test_read_prints_only_text(mixed_file):
    process = run_command("read", mixed_file)
    assert process.returncode == 0
    assert compute_error_rate(process.stdout, *ENGLISH[:2], HINDI) < 0.02


def test_read_from_stdin():
    render_page(ENGLISH[0]).save(png := io.BytesIO(), "PNG")
    assert (
        run_command("read", "-", input=png.getvalue(), text=False).stdout
        == ENGLISH[0].encode() + b"\n"
    )


def test_multiple_formats_in_one_run(mixed_file, tmp_path):
    assert (
        run_command(
            "read",
            mixed_file,
            "-o",
            tmp_path / "out",
            "-f",
            "txt,json,tsv",
            "-f",
            "hocr",
            "-f",
            "alto,pdf",
        ).returncode
        == 0
    )
    assert {path.suffix for path in (tmp_path / "out").glob("mixed.*")} == {
        ".txt",
        ".json",
        ".tsv",
        ".hocr",
        ".xml",
        ".pdf",
    }


def test_identify_and_clean_outputs_work_with_tesseract(mixed_file, tmp_path):
    lang = run_command("identify", mixed_file).stdout.strip()
    assert lang == "eng+hin"
    identification = json.loads(run_command("identify", mixed_file, "--json").stdout)
    assert (identification["file"], identification["lang"], list(identification["scripts"])) == (
        str(mixed_file),
        lang,
        ["Latn", "Deva"],
    )
    run_command("clean", mixed_file, "-o", tmp_path / "out")
    text = subprocess.run(
        ["tesseract", tmp_path / "out/mixed.png", "-", "-l", lang],
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    assert compute_error_rate(text, *ENGLISH[:2], HINDI) < 0.03


def test_missing_pack_exits_3_with_partial_output(mixed_file, only_packs):
    directory = only_packs("eng")
    process = run_command("read", mixed_file, "--tessdata-dir", directory)
    assert (process.returncode, process.stdout.splitlines()) == (3, ENGLISH[:2])
    assert "Devanagari text needs the pack hin" in process.stderr
    assert (
        run_command("read", mixed_file, "--tessdata-dir", directory, "--skip-missing").returncode
        == 0
    )


@pytest.mark.parametrize(
    ("arguments", "expected_status", "expected_message"),
    [
        (["--lang", "xyz"], 3, "packs install xyz"),
        (["--pack", "Deva=xyz"], 3, "xyz"),
        (["-f", "doc"], 2, "format must be one of"),
        (["--pages", "0"], 2, "pages must be given"),
        (["--model", "absent.onnx"], 2, "absent.onnx"),
        (["--method", "magic"], 4, "magic"),
        (["--timeout", "0.000001"], 1, "--timeout"),
    ],
)
def test_error_message_is_one_line(mixed_file, arguments, expected_status, expected_message):
    process = run_command("read", mixed_file, *arguments)
    [line] = process.stderr.splitlines()
    assert (process.returncode, expected_message in line) == (expected_status, True)


def test_explain_draws_each_stage_in_its_panel(tmp_path):
    page = render_page("NORTH GATE", "USE SOUTH DOOR", size=48, paper="wheat")
    page.save(tmp_path / "page.png")
    assert run_command("explain", "page.png", cwd=tmp_path).returncode == 0
    sheet = np.asarray(Image.open(tmp_path / "page.explained.png"))

    # Panels are the large connected regions that differ from the sheet's background color.
    is_content = (sheet != sheet[0, 0]).any(axis=2)
    boxes = cv2.connectedComponentsWithStats(is_content.view(np.uint8))[2][1:, :4]
    panels = [
        sheet[top : top + height, left : left + width]
        for left, top, width, height in sorted(boxes.tolist(), key=lambda box: (box[1], box[0]))
        if width > page.width / 2
    ]
    assert len(panels) == 10
    original, *paper_stages, detections, cleaned, scripts, layout, text = panels
    assert np.array_equal(original, page.resize(original.shape[1::-1]))

    expected_mask = original[..., 0] < 128
    for panel in (*paper_stages, cleaned):
        mask = panel[..., 0] < 128
        assert (mask & expected_mask).sum() > 0.6 * (mask | expected_mask).sum()
    assert (detections == (255, 0, 255)).all(axis=2).any()  # magenta line outlines
    for panel in (scripts, layout):
        assert (panel != original).any(axis=2)[expected_mask].mean() > 0.9
    assert (text[..., 0] < 128)[expected_mask].mean() > 0.1


def test_help_imports_no_numeric_library():
    script = (
        "import sys; from ocr_plugins.cli import main; sys.argv[1:] = ['read', '--help']; main(); "
        "sys.exit(bool({'numba', 'onnxruntime', 'numpy'} & {*sys.modules}))"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=False).returncode
        == 0
    )


def test_command_reference_is_up_to_date():
    generated = subprocess.run(
        [sys.executable, ROOT / "bin/cli-docs"], capture_output=True, text=True, check=True
    ).stdout
    assert generated.split() == (ROOT / "docs/commands.md").read_text().split()


class PackRequestHandler(SimpleHTTPRequestHandler):
    """Serves packs. /flaky returns 503, then a truncated body, then the file; /cut always truncates."""

    def do_GET(self):
        failure_mode, _, path = self.path[1:].partition("/")
        if failure_mode in ("flaky", "cut"):
            self.server.request_count += 1
            if (failure_mode, self.server.request_count) == ("flaky", 1):
                return self.send_error(503)
            if failure_mode == "cut" or self.server.request_count == 2:
                return self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 999\r\n\r\nthe start")
            self.path = f"/{path}"
        return super().do_GET()


@pytest.fixture
def mirror(only_packs):
    directory = only_packs("eng", "hin", "Devanagari")
    (directory / "tam.traineddata").write_bytes(b"not the pack")
    (directory / "script").mkdir()
    (directory / "Devanagari.traineddata").rename(directory / "script/Devanagari.traineddata")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(PackRequestHandler, directory=directory)
    ) as server:
        server.request_count = 0
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_installed_packs_work_without_tesseract_executable(mirror, mixed_file, tmp_path):
    run = partial(run_command, env={"HOME": str(tmp_path), "PATH": os.devnull})
    read_with_stock_packs = partial(run, "read", mixed_file, "--stock-packs")
    assert read_with_stock_packs().returncode == 3
    assert run("packs", "install", "eng", "hin", "--source", mirror).returncode == 0
    assert compute_error_rate(read_with_stock_packs().stdout, *ENGLISH[:2], HINDI) < 0.02
    listing = run("packs").stdout
    assert "installed: hin san; missing: mar nep" in listing  # `san` is bundled
    assert f"downloads into {tmp_path}" in listing


@pytest.mark.parametrize(
    ("pack", "expected_message"), [("tam", "checksum"), ("kan", "404"), ("../eng", "is named")]
)
def test_failed_download_leaves_no_file(mirror, tmp_path, pack, expected_message):
    process = run_command("packs", "install", pack, "--source", mirror, "--tessdata-dir", tmp_path)
    assert process.returncode
    assert expected_message in process.stderr
    assert not list(tmp_path.iterdir())


def test_download_retries_and_reports_truncation(mirror, tmp_path, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    assert download_pack("hin", tmp_path, f"{mirror}/flaky", False, print).stat().st_size > 999
    with pytest.raises(OcrError, match="was truncated"):
        download_pack("eng", tmp_path, f"{mirror}/cut", False, print)
    assert [path.name for path in tmp_path.iterdir()] == ["hin.traineddata"]


def test_every_listed_pack_has_download_entry(mirror, tmp_path):
    listed = [pack for script in SCRIPTS.values() for pack in (*script.packs, script.script_pack)]
    assert all(find_download(pack)[0].endswith(f"{pack}.traineddata") for pack in [*listed, "equ"])
    run_command("packs", "install", "Devanagari", "--source", mirror, "--tessdata-dir", tmp_path)
    assert "installed: Devanagari;" in run_command("packs", "--tessdata-dir", tmp_path).stdout


def test_download_does_not_overwrite_custom_pack(mirror, tmp_path):
    (tmp_path / "hin.traineddata").write_bytes(b"mine")
    install = partial(
        run_command, "packs", "install", "hin", "--source", mirror, "--tessdata-dir", tmp_path
    )
    assert "--overwrite" in install().stderr
    assert (tmp_path / "hin.traineddata").read_bytes() == b"mine"
    assert install("--overwrite").returncode == 0


def test_packs_hint_names_tessdata_directory_with_configs():
    listing = run_command("packs").stdout
    assert "TESSDATA_PREFIX" not in listing
    assert (Path(shlex.split(listing.splitlines()[-1])[1]) / "configs/hocr").exists()
