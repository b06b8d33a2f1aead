"""What `--resume` treats as outdated, and the atomicity of an input's outputs."""

import errno
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from rendering import ROOT, render_page

from ocr_plugins import Options
from ocr_plugins.batch.jobs import ReadJob
from ocr_plugins.batch.runner import Batch, Target
from ocr_plugins.batch.settings import RunSettings
from ocr_plugins.execution.inference import MODEL_DIRECTORY, load_network
from ocr_plugins.files import AtomicFile
from ocr_plugins.tesseract.packs import find_installed_packs, get_pack_scripts

STOCK_PACKS = find_installed_packs(stock=True)
TEXT_JOB = ReadJob(("txt",))


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    render_page("Morning train").save("a.png")
    Path("packs").mkdir()


def run_batch(input_name="a.png", formats=("txt",), resume=True, **options):
    """Return the outcome of each input that was not skipped."""
    target = Target(Path("out"), resume)
    with Batch(ReadJob(formats), [Path(input_name)], Options(jobs=1, **options), target) as batch:
        return list(batch.run(None)) if batch.inputs else []


def read_outputs():
    paths = Path("out").iterdir()
    return {path.name: path.read_bytes() for path in paths if ".ocr-plugins" not in path.name}


@pytest.mark.parametrize(
    ("pack_name", "options"),
    [("own", {"lang": "own"}), ("own", {"pack": {"Latn": "own"}}), ("eng", {})],
)
def test_resume_detects_a_retrained_pack(pack_name, options):
    pack_path = Path(f"packs/{pack_name}.traineddata")
    shutil.copy(STOCK_PACKS["deu"], pack_path)
    options = options | {"tessdata_dir": "packs"}
    assert len(run_batch(**options)) == 1
    pack_path.touch()
    shutil.copy(STOCK_PACKS["hin"], "packs")
    assert run_batch(**options) == []
    shutil.copy(STOCK_PACKS["fra"], pack_path)
    assert len(run_batch(**options)) == 1
    assert run_batch(**options) == []


def test_a_pack_that_is_replaced_during_a_run_has_no_version():
    shutil.copy(STOCK_PACKS["deu"], "packs/own.traineddata")
    settings = RunSettings(TEXT_JOB.get_settings(), Options(lang="own", tessdata_dir="packs"))
    shutil.copy(STOCK_PACKS["fra"], "packs/own.traineddata")
    assert settings.get_pack_versions([]) == {"own": None}


@pytest.mark.parametrize("options", [{"model": "file"}, {"variables": {"user_words_file": "file"}}])
def test_the_fingerprint_depends_on_the_contents_of_named_files(options):
    fingerprints = []
    for contents in ("first", "second", "first"):
        Path("file").write_text(contents)
        fingerprints.append(RunSettings(TEXT_JOB.get_settings(), Options(**options)).fingerprint)
    assert fingerprints[0] == fingerprints[2] != fingerprints[1]


def test_fingerprints_ignore_class_names_and_new_options_at_their_defaults():
    @dataclass(frozen=True)
    class RenamedJob(ReadJob):
        pass

    @dataclass(frozen=True, kw_only=True)
    class ExtendedOptions(Options):
        new_option: int = 0

    def compute_fingerprints(job, options):
        settings = RunSettings(job.get_settings(), options)
        return {settings.fingerprint, *settings.legacy_fingerprints}

    expected = compute_fingerprints(TEXT_JOB, Options(lang="eng"))
    assert compute_fingerprints(RenamedJob(("txt",)), ExtendedOptions(lang="eng")) == expected
    assert not compute_fingerprints(TEXT_JOB, ExtendedOptions(lang="eng", new_option=1)) & expected


def test_a_replaced_model_is_loaded_again():
    path = Path(shutil.copy(MODEL_DIRECTORY / "blocks.onnx", "model.onnx"))
    first_network = load_network(path)
    assert load_network(path) is first_network
    shutil.copy(ROOT / "tests/fixtures/model-1.onnx", path)
    assert "Zxxx" in {*load_network(path).labels} - {*first_network.labels}


def test_the_script_of_a_replaced_pack_is_detected_again():
    path = Path("packs/own.traineddata")
    for pack_name, expected_script in (("hin", "Deva"), ("kan", "Knda")):
        shutil.copy(STOCK_PACKS[pack_name], path)
        assert get_pack_scripts(path) == (expected_script,)


def test_an_output_name_that_is_too_long_leaves_no_other_output():
    input_name = shutil.copy("a.png", "n" * 251 + ".png")
    [outcome] = run_batch(input_name, ("txt", "json"))
    assert os.strerror(errno.ENAMETOOLONG) in str(outcome.error)
    assert read_outputs() == {}


@pytest.mark.parametrize("supports_hard_links", [True, False])
@pytest.mark.parametrize("failing_suffix", [".txt", ".tsv", ".json"])
def test_a_failed_rename_restores_earlier_outputs(failing_suffix, supports_hard_links, monkeypatch):
    def commit_or_fail(file, path):
        if path.suffix == failing_suffix:
            raise OSError(errno.EIO, "I/O error")
        commit(file, path)

    def reject_link(*arguments, **keywords):
        raise PermissionError

    run_batch(formats=("txt", "json"))
    expected_outputs, commit = read_outputs(), AtomicFile.commit
    render_page("Evening train").save("a.png")
    if not supports_hard_links:
        monkeypatch.setattr(os, "link", reject_link)
    with monkeypatch.context() as patch:
        patch.setattr(AtomicFile, "commit", commit_or_fail)
        [outcome] = run_batch(formats=("txt", "tsv", "json"))
    assert "I/O error" in str(outcome.error)
    assert read_outputs() == expected_outputs
    run_batch(formats=("txt", "tsv", "json"))
    assert read_outputs().keys() == {"a.txt", "a.tsv", "a.json"}
    assert read_outputs()["a.txt"] == b"Evening train\n"
