"""Data that each release stored still loads and resumes. fixtures/README.md gives its origin."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from rendering import ROOT

from ocr_plugins import Reader
from ocr_plugins.cli import app
from ocr_plugins.execution.inference import load_network
from ocr_plugins.formats import from_json, render
from ocr_plugins.tesseract.engines import recognize_line
from ocr_plugins.training.packs.traineddata import Pack

FIXTURE_DIRECTORY = ROOT / "tests/fixtures"
PACK_PATH = FIXTURE_DIRECTORY / "packs/own.traineddata"
INPUT_TIME_NS = 1_700_000_000 * 10**9
COMMON_COMMANDS = [
    "read page.png -f txt,json",
    "read page.png -f tsv -l eng+hin --pack Deva=hin -c tessedit_char_blacklist=é --pages 1 "
    "--skip-missing --disable block_cnn --model model-1.onnx --jobs 1 --timeout 200",
    "clean page.png --mask",
    "identify page.png --json",
]
CUSTOM_PACK_COMMAND = "read page.png -f md --stock-packs --layout rows -l own --tessdata-dir packs"


@pytest.fixture
def restored_fixtures(tmp_path, monkeypatch):
    """Copy the fixtures, with the modification times that Git does not store."""
    monkeypatch.chdir(shutil.copytree(FIXTURE_DIRECTORY, tmp_path / "fixtures"))
    for name in ("page.png", "model-1.onnx", "packs/own.traineddata"):
        os.utime(name, ns=(INPUT_TIME_NS, INPUT_TIME_NS))
    for journal_path in Path().glob("release-*/.ocr-plugins-journal.jsonl"):
        for entry in map(json.loads, journal_path.read_text().strip().splitlines()):
            for name, (_, time_ns) in entry["outputs"].items():
                os.utime(journal_path.parent / name, ns=(time_ns, time_ns))


def count_skipped_inputs(command_line, release):
    arguments = [*command_line.split(), "-o", f"release-{release}", "--resume"]
    assert app([*arguments, "--report", "report.jsonl"], exit_on_error=False) == 0
    return json.loads(Path("report.jsonl").read_text().splitlines()[-1])["summary"]["skipped"]


def assert_contains(actual, expected):
    """Assert that the JSON value `actual` equals `expected`, apart from additional keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_contains(actual_item, expected_item)
    else:
        assert actual == expected


@pytest.mark.parametrize("version", [1, 2])
def test_json_loads_without_loss(version):
    stored_bytes = (FIXTURE_DIRECTORY / f"release-{version}/page.json").read_bytes()
    stored, document = json.loads(stored_bytes), from_json(stored_bytes)
    assert stored["format_version"] == version
    assert_contains(json.loads(render(document, "json"))["pages"], stored["pages"])
    expected_text = (FIXTURE_DIRECTORY / f"release-{version}/page.txt").read_text("utf-8")
    assert document.text == expected_text


@pytest.mark.usefixtures("restored_fixtures")
@pytest.mark.parametrize(
    ("release", "command_line"),
    [
        *((release, line) for release in (1, 2) for line in COMMON_COMMANDS),
        (2, CUSTOM_PACK_COMMAND),
    ],
)
def test_a_released_journal_resumes(release, command_line):
    assert count_skipped_inputs(command_line, release) == 1


@pytest.mark.usefixtures("restored_fixtures")
@pytest.mark.parametrize("release", [1, 2])
def test_other_settings_replace_the_outputs_of_a_released_journal(release):
    expected_names = {*os.listdir(f"release-{release}"), ".ocr-plugins.lock"}
    command_line = f"{COMMON_COMMANDS[0]} -l eng"
    assert [count_skipped_inputs(command_line, release) for _ in range(2)] == [0, 1]
    assert {*os.listdir(f"release-{release}"), ".ocr-plugins.lock"} == expected_names
    assert count_skipped_inputs(COMMON_COMMANDS[2], release) == 1


@pytest.mark.usefixtures("restored_fixtures")
def test_a_released_journal_is_outdated_by_a_newer_pack():
    time_ns = Path("release-2/page.md").stat().st_mtime_ns + 10**9
    os.utime("packs/own.traineddata", ns=(time_ns, time_ns))
    assert [count_skipped_inputs(CUSTOM_PACK_COMMAND, 2) for _ in range(2)] == [0, 1]


def test_a_model_of_format_1_gives_its_original_logits():
    network = load_network(FIXTURE_DIRECTORY / "model-1.onnx")
    pixels = np.zeros((1, 32, 16, 1), np.uint8)
    pixels[:, :, :8] = 128
    logits = dict(zip(network.labels, network(pixels)[0].tolist(), strict=True))
    assert logits["Latn"] == pytest.approx([38.5, 0], abs=0.3)
    assert logits["Zxxx"] == pytest.approx([2, 2], abs=0.3)


def test_a_model_of_format_1_routes_a_page():
    reader = Reader(model=FIXTURE_DIRECTORY / "model-1.onnx", layout="line", jobs=1)
    assert reader.read(FIXTURE_DIRECTORY / "line.png").text == "40517\n"


def test_a_fine_tuned_pack_reads_as_before_and_loads_for_training(tmp_path):
    pixels = np.asarray(Image.open(FIXTURE_DIRECTORY / "line.png"))
    rewritten_path = tmp_path / "rewritten.traineddata"
    rewritten_path.write_bytes(Pack.load(PACK_PATH).to_bytes())
    for path in (PACK_PATH, rewritten_path):
        [word] = recognize_line(pixels, path, {})
        # What 0.2.0 reads with this pack: its tiny network learned three of the five digits.
        assert (word.text, word.confidence) == ("405", pytest.approx(74.5, abs=2))
