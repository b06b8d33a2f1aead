"""Batch runs: output directories, resuming, process pools and clusters."""

import json
import multiprocessing
import operator
import os
import pty
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pikepdf
import pytest
from distributed import Client, LocalCluster
from PIL import Image, ImageOps, ImageSequence, TiffImagePlugin
from rendering import COMMAND, ENGLISH, HINDI, KANNADA, render_page, run_command

from ocr_plugins import (
    ClusterError,
    InputError,
    OcrError,
    PageTimeoutError,
    Reader,
    Segmentation,
    hookimpl,
)
from ocr_plugins.batch.scheduling import create_process_pool
from ocr_plugins.execution import process_pool
from ocr_plugins.tesseract.packs import find_installed_packs, get_tesseract_executable


@pytest.fixture
def input_directory(tmp_path):
    (tmp_path / "in/box").mkdir(parents=True)
    for name, line in zip(("a.png", "a.jpg", "box/b.png"), ENGLISH, strict=False):
        render_page(line).save(tmp_path / "in" / name)
    render_page(ENGLISH[0]).save(
        tmp_path / "in/box/c.tif", save_all=True, append_images=[render_page(ENGLISH[3])]
    )
    (tmp_path / "in/notes.doc").write_text("not an image")
    return tmp_path / "in"


@pytest.fixture
def large_input_directory(tmp_path):
    (tmp_path / "in").mkdir()
    for number in range(24):
        render_page(f"Sheet {100 + number}", *ENGLISH).save(tmp_path / f"in/{number:02}.png")
    return tmp_path / "in"


def read_files(directory):
    """Return the contents of the non-hidden files under `directory`, by relative path."""
    return {
        str(path.relative_to(directory)): path.read_bytes()
        for path in directory.rglob("[!.]*")
        if path.is_file()
    }


def start_command(*arguments, expected_path):
    """Start the command with `arguments`, and return its process once `expected_path` exists."""
    # A shell's background job ignores SIGINT, and child processes inherit that.
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    process = subprocess.Popen(
        [COMMAND, *arguments], stderr=subprocess.PIPE, text=True, preexec_fn=restore_sigint
    )
    while not expected_path.exists():
        assert process.poll() is None
        time.sleep(0.01)
    return process


def test_directory_tree_is_mirrored_without_name_collisions(input_directory, tmp_path):
    process = run_command("read", input_directory, "-o", tmp_path / "out")
    assert (process.returncode, process.stdout) == (0, "")
    assert "4 files, 5 pages, 0 failed" in process.stderr
    expected = {
        "a.png.txt": ENGLISH[0],
        "a.jpg.txt": ENGLISH[1],
        "box/b.txt": ENGLISH[2],
        "box/c.txt": f"{ENGLISH[0]}\n\f{ENGLISH[3]}",
    }
    assert read_files(tmp_path / "out") == {
        name: text.encode() + b"\n" for name, text in expected.items()
    }


def test_later_run_does_not_overwrite_output_of_other_input(input_directory, tmp_path):
    for name in ("a.png", "a.jpg", "a.png"):
        run_command("read", input_directory / name, "-o", tmp_path / "out")
    assert read_files(tmp_path / "out") == {
        "a.txt": ENGLISH[0].encode() + b"\n",
        "a.jpg.txt": ENGLISH[1].encode() + b"\n",
    }


def test_in_place_clean_preserves_inputs_and_is_idempotent(input_directory):
    before = read_files(input_directory)
    run_command("clean", "a.jpg", "-o", ".", cwd=input_directory)
    for _ in range(2):
        assert run_command("clean", ".", "-o", ".", cwd=input_directory).returncode == 0
        after = read_files(input_directory)
        assert before.items() <= after.items()
        assert after.keys() - before.keys() == {
            "a.jpg.png",
            "a.png.png",
            "box/b.png.png",
            "box/c-0001.png",
            "box/c-0002.png",
        }


def test_unusual_file_names(tmp_path):
    names = [os.fsdecode(b"caf\xe9"), "new\nline", "n" * 251]
    for name in names:
        render_page(ENGLISH[0]).save(tmp_path / f"{name}.png")
    assert run_command("read", tmp_path, "-o", tmp_path / "out").returncode == 0
    assert read_files(tmp_path / "out").keys() == {f"{name}.txt" for name in names}


def test_invalid_file_fails_only_itself(input_directory, tmp_path):
    (input_directory / "empty.png").touch()
    (input_directory / "cut.jpg").write_bytes((input_directory / "a.jpg").read_bytes()[:2000])
    (input_directory / "gone.png").symlink_to("nowhere")
    process = run_command(
        "read", input_directory, "-o", tmp_path / "out", "--report", tmp_path / "report.jsonl"
    )
    assert process.returncode == 1
    assert "Traceback" not in process.stderr
    assert len(read_files(tmp_path / "out")) == 4
    *files, summary = map(json.loads, (tmp_path / "report.jsonl").read_text().splitlines())
    failed = [os.path.basename(file["file"]) for file in files if file["error"]]
    assert failed == ["cut.jpg", "empty.png", "gone.png"]
    assert all(name in process.stderr for name in failed)
    assert summary == {
        "summary": {
            "files": 7,
            "pages": 5,
            "skipped": 0,
            "failed": 3,
            "scripts": {"Latn": 5},
            "missing_packs": [],
        }
    }
    assert "Traceback" in run_command("read", input_directory / "cut.jpg", "--verbose").stderr


def test_resume_processes_only_changed_inputs(input_directory, tmp_path):
    def resume(*arguments):
        return run_command(
            "read", input_directory, "-o", tmp_path / "out", "--resume", *arguments
        ).stderr

    resume()
    assert "0 files, 0 pages, 0 failed, 4 already done" in resume("--jobs", "1")
    render_page("Changed since").save(input_directory / "box/b.png")
    (tmp_path / "out/a.png.txt").unlink()
    assert "2 already done" in resume()
    assert (tmp_path / "out/box/b.txt").read_text() == "Changed since\n"
    assert "0 already done" in resume("--lang", "eng")


@pytest.mark.parametrize(
    ("signal_number", "expected_status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)]
)
def test_interrupted_run_resumes_without_loss(
    large_input_directory, tmp_path, signal_number, expected_status
):
    process = start_command(
        "read",
        large_input_directory,
        "-o",
        tmp_path / "out",
        "--jobs",
        "1",
        expected_path=tmp_path / "out/02.txt",
    )
    process.send_signal(signal_number)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == expected_status
    finished = read_files(tmp_path / "out")
    assert len(finished) < 24
    assert (
        f"{len(finished)} already done"
        in run_command("read", large_input_directory, "-o", tmp_path / "out", "--resume").stderr
    )
    assert [text.split()[1] for _, text in sorted(read_files(tmp_path / "out").items())] == [
        b"%d" % n for n in range(100, 124)
    ]
    assert not list((tmp_path / "out").glob("*.partial"))


def test_failed_write_preserves_previous_output(mixed_file, tmp_path):
    arguments = ("read", mixed_file, "-o", tmp_path / "out", "-f", "json", "-l", "eng+hin")
    run_command(*arguments)
    before = read_files(tmp_path / "out")
    process = run_command(
        *arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
    )
    assert (process.returncode, "cannot write" in process.stderr) == (1, True)
    assert read_files(tmp_path / "out") == before
    assert not list((tmp_path / "out").glob("*.partial"))


def test_progress_is_shown_on_terminal(input_directory, tmp_path):
    master_fd, slave_fd = pty.openpty()
    process = subprocess.Popen(
        [COMMAND, "read", input_directory, "-o", tmp_path / "out"],
        stderr=slave_fd,
        env=os.environ | {"TERM": "xterm"},
    )
    os.close(slave_fd)
    output = b""
    # A full terminal buffer would block the command. EIO marks the end of its output.
    with open(master_fd, "rb", buffering=0) as terminal, suppress(OSError):
        while chunk := terminal.read(1 << 16):
            output += chunk
    assert process.wait() == 0
    assert b"pages/s" in output


def test_worker_crash_or_timeout_fails_one_task(monkeypatch):
    monkeypatch.setattr(process_pool, "_TIMEOUT_GRACE_SECONDS", 0)
    with process_pool.ProcessPool(1, timeout=2) as pool:
        crashed, timed_out, succeeded = (
            pool.submit(signal.raise_signal, signal.SIGSEGV),
            pool.submit(time.sleep, 60),
            pool.submit(abs, -3),
        )
        with pytest.raises(OcrError, match="Segmentation fault"):
            crashed.result()
        with pytest.raises(PageTimeoutError):
            timed_out.result()
        assert succeeded.result() == 3


def test_read_many_is_lazy_and_ordered(input_directory):
    consumed = []

    def generate_sources():
        for source in [
            input_directory / "box/c.tif",
            b"words",
            Image.open(input_directory / "a.jpg"),
        ] * 100:
            consumed.append(source)
            yield source

    results = Reader(jobs=2).read_many(generate_sources())
    assert next(results) == Reader().read(input_directory / "box/c.tif")
    assert isinstance(next(results), InputError)
    assert next(results).text == ENGLISH[1] + "\n"
    assert len(consumed) < 40
    results.close()


def test_results_are_independent_of_thread_count_and_order(mixed):
    pages = [mixed, render_page(*ENGLISH), mixed.rotate(180)]
    expected = [Reader(jobs=1).read(page) for page in pages]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(Reader(jobs=3).read, pages[::-1] * 4)) == expected[::-1] * 4


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_read_works_in_forked_daemon_process(mixed):
    reader, context = Reader(), multiprocessing.get_context("fork")
    expected, results = reader.read(mixed), context.Queue()
    context.Process(
        target=lambda: results.put([reader.read(mixed), *reader.read_many([mixed])]), daemon=True
    ).start()
    assert results.get(timeout=120) == [expected] * 2


def test_cluster_outputs_are_unchanged_after_worker_loss(large_input_directory, tmp_path):
    run_command("read", large_input_directory, "-o", tmp_path / "local", "-f", "json")
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        worker_pid = next(iter(client.run(os.getpid).values()))
        arguments = (
            "read",
            large_input_directory,
            "-o",
            tmp_path / "remote",
            "-f",
            "json",
            "--scheduler",
            cluster.scheduler_address,
        )
        process = start_command(*arguments, expected_path=tmp_path / "remote/01.json")
        os.kill(worker_pid, signal.SIGKILL)
        assert process.wait(180) == 0
    assert read_files(tmp_path / "remote") == read_files(tmp_path / "local")


def iterate_tiff_frames(pages, directory):
    pages[0].save(directory / "all.tif", save_all=True, append_images=pages[1:])
    return ImageSequence.Iterator(Image.open(directory / "all.tif"))


def yield_reused_array(pages, _):
    array = np.array(pages[0])
    for page in pages:
        array[:] = page
        yield array


def yield_reused_path(pages, directory):
    for page in pages:
        page.save(directory / "scratch.png")
        yield directory / "scratch.png"


@pytest.mark.parametrize(
    "generate_sources", [iterate_tiff_frames, yield_reused_array, yield_reused_path]
)
def test_read_many_snapshots_each_source(generate_sources, tmp_path):
    pages = [ImageOps.pad(render_page(line), (900, 120), color="white") for line in ENGLISH]
    results = Reader(jobs=1).read_many(generate_sources(pages, tmp_path))
    assert [document.text for document in results] == [line + "\n" for line in ENGLISH]


@pytest.mark.parametrize("format", ["TIFF", "PDF"])
def test_multipage_file_is_not_reopened_per_page(format, tmp_path, monkeypatch):
    class EmptySegmenter:
        @hookimpl
        def preprocess(self, image):
            return Segmentation(image, [])

    blank, open_calls = Image.new("L", (20, 20), 255), []
    blank.save(tmp_path / "long", format, save_all=True, append_images=[blank] * 399)
    for module, name in ((TiffImagePlugin.TiffImageFile, "__init__"), (pikepdf, "open")):
        original = getattr(module, name)
        monkeypatch.setattr(
            module,
            name,
            lambda *args, original=original, **kwargs: (
                open_calls.append(1) or original(*args, **kwargs)
            ),
        )
    [document] = Reader(jobs=1, plugins=[EmptySegmenter()]).read_many([tmp_path / "long"])
    assert len(document.pages) == 400
    assert 0 < len(open_calls) < 60


def test_corrupt_pack_fails_only_files_that_need_it(only_packs, tmp_path):
    directory = only_packs("eng", "hin")
    for pack in ("kan", "mar", "san"):
        (directory / f"{pack}.traineddata").write_bytes(
            find_installed_packs()["hin"].read_bytes()[:9000]
        )
    for name, line in (("1", KANNADA), ("2", ENGLISH[0]), ("3", HINDI)):
        render_page(line).save(tmp_path / f"{name}.png")
    process = run_command("read", tmp_path, "-o", tmp_path / "out", "--tessdata-dir", directory)
    assert (process.returncode, "kan.traineddata is damaged" in process.stderr) == (1, True)
    assert read_files(tmp_path / "out").keys() == {"2.txt", "3.txt"}


@pytest.mark.parametrize(
    ("killed_role", "expected_message"), [("worker", "no worker left"), ("scheduler", "is gone")]
)
def test_cluster_failure_raises_with_cause(
    killed_role, expected_message, large_input_directory, monkeypatch
):
    monkeypatch.setattr("ocr_plugins.execution.cluster._WORKER_TIMEOUT_SECONDS", 2)
    dask, address = Path(COMMAND).with_name("dask"), large_input_directory / ".address"
    common_arguments = ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", address]
    processes = {
        "scheduler": subprocess.Popen(
            [
                dask,
                "scheduler",
                "--port",
                "0",
                "--dashboard-address",
                "127.0.0.1:0",
                *common_arguments,
            ]
        ),
        "worker": subprocess.Popen(
            [dask, "worker", "--no-nanny", "--nthreads", "1", *common_arguments]
        ),
    }
    try:
        with Client(scheduler_file=address) as client:
            client.wait_for_workers(1)
            results = Reader().read_many(
                sorted(large_input_directory.glob("*.png")), client.scheduler.address
            )
        assert next(results).text.startswith("Sheet 100")
        processes[killed_role].kill()
        with pytest.raises(ClusterError, match=expected_message):
            list(results)
    finally:
        for process in processes.values():
            process.kill()
            process.wait()


def test_multipage_input_gives_same_result_in_workers(tmp_path, monkeypatch):
    first, *rest = (render_page(line).convert("L") for line in ENGLISH * 3)
    first.save(path := tmp_path / "long.tif", save_all=True, append_images=rest)
    expected, worker_starts, worker_class = Reader(jobs=1).read(path), [], process_pool._Worker
    monkeypatch.setattr(
        process_pool,
        "_Worker",
        lambda *arguments: worker_starts.append(1) or worker_class(*arguments),
    )
    with path.open("rb") as file:
        assert Reader(jobs=2).read(file) == expected
    assert len(worker_starts) == 2
    monkeypatch.setattr(sys, "executable", "/usr/bin/uwsgi")
    assert Reader(jobs=2).read(path) == expected
    assert len(worker_starts) == 2


def test_workers_inherit_tesseract_cmd(monkeypatch):
    monkeypatch.setattr("pytesseract.pytesseract.tesseract_cmd", "/opt/ocr/tesseract")
    with create_process_pool(1, 0) as pool:
        assert pool.submit(operator.call, get_tesseract_executable).result() == "/opt/ocr/tesseract"
