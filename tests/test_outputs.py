"""Commands never overwrite files that they did not write, including in concurrent runs."""

import io
import json
import os
import subprocess

import pytest
from filelock import FileLock
from PIL import Image
from rendering import COMMAND, ENGLISH, render_page, run_command

import ocr_plugins
from ocr_plugins.batch.inputs import Input
from ocr_plugins.batch.jobs import ReadJob
from ocr_plugins.batch.journal import JOURNAL_NAME as JOURNAL
from ocr_plugins.batch.output_directory import Provenance, open_output_directory
from ocr_plugins.batch.settings import RunSettings

EXPECTED_TEXT = ENGLISH[0] + "\n"


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    render_page(ENGLISH[0]).save("a.png")
    return tmp_path


@pytest.fixture
def two_pages(working_directory):
    render_page(ENGLISH[0]).save("two.tif", save_all=True, append_images=[render_page(ENGLISH[1])])


def create_settings():
    return RunSettings(ReadJob(("txt",)).get_settings(), ocr_plugins.Options())


def list_visible_names(directory):
    return {path.name for path in directory.glob("[!.]*")}


def test_user_files_are_preserved_without_overwrite(working_directory):
    for suffix in ("txt", "json", "xml"):
        (working_directory / f"a.{suffix}").write_text("mine")
    for _ in range(2):
        process = run_command("read", ".", "-o", ".", "-f", "txt,json,alto")
        assert (process.returncode, "the result is in a.png.txt" in process.stderr) == (0, True)
    assert list_visible_names(working_directory) == {"a.png"} | {
        f"{stem}.{suffix}" for stem in ("a", "a.png") for suffix in ("txt", "json", "xml")
    }
    assert {(working_directory / name).read_text() for name in ("a.txt", "a.json", "a.xml")} == {
        "mine"
    }
    assert (working_directory / "a.png.txt").read_text() == EXPECTED_TEXT
    run_command("read", ".", "-o", ".", "--overwrite")
    assert (working_directory / "a.txt").read_text() == EXPECTED_TEXT


def test_edited_output_counts_as_finished_and_is_preserved(working_directory):
    run_command("read", "a.png", "-o", "out")
    (working_directory / "out/a.txt").write_text("corrected")
    assert run_command("read", "a.png", "-o", "out", "--resume").returncode == 0
    assert list_visible_names(working_directory / "out") == {"a.txt"}
    run_command("read", "a.png", "-o", "out")
    assert (working_directory / "out/a.txt").read_text() == "corrected"
    assert (working_directory / "out/a.png.txt").read_text() == EXPECTED_TEXT


def test_file_created_during_run_is_preserved(working_directory):
    item = Input(
        working_directory / "a.png", (working_directory / "a.png").relative_to(working_directory)
    )
    with (
        open_output_directory(
            working_directory, [item], create_settings(), overwrite=False
        ) as directory,
        directory.create_temporary_file(item, ".txt") as temporary_file,
    ):
        temporary_file.file.write(b"ours")
        (working_directory / "a.txt").write_text("mine")
        assert directory.commit(Provenance(item, None), {".txt": temporary_file}).paths == [
            working_directory / "a.png.txt"
        ]
    assert (working_directory / "a.txt").read_text() == "mine"


def test_different_page_selections_do_not_overwrite_each_other(working_directory, two_pages):
    for page in (1, 2):
        for name in ("clean", "read"):
            assert run_command(name, "two.tif", "--pages", page, "-o", "out").returncode == 0
    for page, name in ((1, "two.txt"), (2, "two.tif.txt")):
        assert (working_directory / "out" / name).read_text() == ENGLISH[page - 1] + "\n"
        assert ocr_plugins.read(f"out/two-000{page}.png").text == ENGLISH[page - 1] + "\n"


def test_explain_preserves_existing_files(working_directory, two_pages):
    (working_directory / "two.explained.png").write_text("mine")
    first, second = (
        run_command("explain", "two.tif", "--pages", page).stdout.strip() for page in (1, 2)
    )
    assert (working_directory / first).read_bytes() != (working_directory / second).read_bytes()
    process = run_command("explain", "two.tif", "-o", "two.explained.png")
    assert (process.returncode, "--overwrite" in process.stderr) == (1, True)
    assert (working_directory / "two.explained.png").read_text() == "mine"


def test_report_overwrites_only_a_report(working_directory):
    (working_directory / "notes.jsonl").write_text('{"mine": 1}\n')
    assert run_command("read", "a.png", "--report", "notes.jsonl").returncode == 2
    assert (working_directory / "notes.jsonl").read_text() == '{"mine": 1}\n'
    assert [run_command("read", "a.png", "--report", "r.jsonl").returncode for _ in range(2)] == [
        0,
        0,
    ]


def test_output_to_single_file_or_stdout(working_directory, two_pages):
    assert run_command("clean", "a.png", "-o", "one.png").returncode == 0
    piped = run_command("clean", "a.png", "-o", "-", text=False).stdout
    assert piped == (working_directory / "one.png").read_bytes()
    assert ocr_plugins.read(Image.open(io.BytesIO(piped))).text == EXPECTED_TEXT
    run_command("read", "a.png", "-o", "one.json")
    assert json.loads((working_directory / "one.json").read_text())["file"] == "a.png"
    assert run_command("clean", "two.tif", "-o", "one.png").returncode == 2
    assert run_command("clean", "a.png", "-o", "a.png", "--overwrite").returncode == 1
    assert list_visible_names(working_directory) == {"a.png", "two.tif", "one.png", "one.json"}


def test_second_run_waits_for_lock(working_directory):
    (working_directory / "out").mkdir()
    with FileLock(working_directory / "out/.ocr-plugins.lock"):
        second = subprocess.Popen([COMMAND, "read", "a.png", "-o", "out"], stderr=subprocess.PIPE)
        assert b"another run" in second.stderr.readline()
        assert not list_visible_names(working_directory / "out")
    second.communicate()
    assert (second.returncode, (working_directory / "out/a.txt").read_text()) == (0, EXPECTED_TEXT)


def test_concurrent_runs_keep_both_outputs(working_directory):
    render_page(ENGLISH[1]).save("a.jpg")
    runs = [subprocess.Popen([COMMAND, "read", name, "-o", "out"]) for name in ("a.png", "a.jpg")]
    assert [run.wait() for run in runs] == [0, 0]
    assert {path.read_text() for path in working_directory.glob("out/*.txt")} == {
        EXPECTED_TEXT,
        ENGLISH[1] + "\n",
    }


def test_first_release_journal_resumes(working_directory):
    (working_directory / "out").mkdir()
    (working_directory / "out/a.txt").write_text("as the first release read it")
    input_stat, output_stat = ((working_directory / name).stat() for name in ("a.png", "out/a.txt"))
    (working_directory / "out" / JOURNAL).write_text(
        f'\n{{"input": "../a.png", "stamp": [{input_stat.st_size}, {input_stat.st_mtime_ns}], "settings": '
        f'"6825c57742b63732", "outputs": {{"a.txt": [{output_stat.st_size}, {output_stat.st_mtime_ns}]}}}}'
    )
    run_command("read", "a.png", "-o", "out", "--resume")
    assert (working_directory / "out/a.txt").read_text() == "as the first release read it"
    run_command("read", "a.png", "-o", "out")
    assert (
        list_visible_names(working_directory / "out"),
        (working_directory / "out/a.txt").read_text(),
    ) == ({"a.txt"}, EXPECTED_TEXT)


def test_input_on_another_drive(working_directory, monkeypatch):
    def raise_mount_error(path, start):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    item = Input(
        working_directory / "a.png", (working_directory / "a.png").relative_to(working_directory)
    )
    monkeypatch.setattr(os.path, "relpath", raise_mount_error)
    with (
        open_output_directory(
            working_directory / "out", [item], create_settings(), False
        ) as directory,
        directory.create_temporary_file(item, ".txt") as temporary_file,
    ):
        directory.commit(
            Provenance(item, (item.path.stat().st_size, item.path.stat().st_mtime_ns)),
            {".txt": temporary_file},
        )
        assert directory.has_finished(item)


def test_read_writes_nothing_to_home_directory(working_directory, two_pages):
    (working_directory / "home").mkdir()
    environment = {"HOME": str(working_directory / "home"), "PATH": os.environ["PATH"]}
    for source in ("a.png", "two.tif"):  # in the main process, then in workers
        assert run_command("read", source, env=environment).stdout.startswith(EXPECTED_TEXT)
    assert not list((working_directory / "home").iterdir())
