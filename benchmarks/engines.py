"""The OCR engines that `accuracy.py` compares, each run as a subprocess."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from evaluation_sets import Sample
from timing import ELEVEN_LANGUAGES, OCR_PLUGINS_EXECUTABLE, run_command

from ocr_plugins.scripts import SCRIPTS

# Called with (samples, output_directory, extension); writes NAME.EXTENSION for each sample.
type Engine = Callable[[list[Sample], Path, str], None]

# Tesseract's page segmentation mode for the sets and groups that are not full pages.
_PSM_BY_SET = {"signs": 11, "lines": 7, "indic": 6}
_PSM_BY_GROUP = {"urdu-lines": 7}
_DEFAULT_PSM = 3


def get_output_path(sample: Sample, output_directory: Path, extension: str) -> Path:
    """Return the path in `output_directory` of the output for `sample` with `extension`."""
    return output_directory / f"{sample.path.stem}.{extension}"


def _run_ocr_plugins(
    subcommand: str, samples: list[Sample], output_directory: Path, *options: str
) -> None:
    paths = [sample.path for sample in samples]
    options = ("-o", str(output_directory), "--jobs", "1", "--overwrite", *options)
    run_command(OCR_PLUGINS_EXECUTABLE, subcommand, *paths, *options, check=False)


def _create_reader_engine(*options: str) -> Engine:
    return lambda samples, output_directory, extension: _run_ocr_plugins(
        "read", samples, output_directory, "-f", extension, *options
    )


def _detect_language(executable: str, sample: Sample) -> str:
    """Return the default pack of the script that the OSD of `executable` detects in `sample`."""
    report = run_command(executable, sample.path, "-", "--psm", 0, check=False)
    match = re.search(r"Script: (\w+)", report)
    name = {"Han": "HanS", "Korean": "Hangul"}.get(match[1], match[1]) if match else ""
    return next(
        (script.packs[0] for script in SCRIPTS.values() if script.script_pack == name), "eng"
    )


def _run_tesseract(
    samples: list[Sample],
    output_directory: Path,
    extension: str,
    *,
    executable: str,
    get_languages: Callable[[Sample], str] = lambda sample: sample.languages,
    options: tuple[str, ...] = (),
    clean_options: tuple[str, ...] | None = None,
) -> None:
    """Write plain text, which is scored as Markdown if `extension` is `md`.

    With `clean_options`, `executable` reads the output of `ocr-plugins clean` with those options.
    """
    if clean_options is not None:
        _run_ocr_plugins("clean", samples, output_directory, *clean_options)
    for sample in samples:
        psm = _PSM_BY_GROUP.get(
            sample.group, _PSM_BY_SET.get(sample.path.parent.name, _DEFAULT_PSM)
        )
        if clean_options is not None:
            sample = replace(sample, path=get_output_path(sample, output_directory, "png"))
        arguments = ("-l", get_languages(sample), "--psm", psm, *options)
        if text := run_command(executable, sample.path, "-", *arguments, check=False):
            get_output_path(sample, output_directory, extension).write_text(text, "utf-8")


def create_engines(tesseract_executable: str, rapidocr_python: str | None) -> dict[str, Engine]:
    """Return the engines by name.

    The baselines run `tesseract_executable`. `rapidocr` is included if `rapidocr_python`, an
    interpreter with RapidOCR installed, is not None.
    """
    tesseract = partial(_run_tesseract, executable=tesseract_executable)
    engines: dict[str, Engine] = {
        "default": _create_reader_engine(),
        "paper": _create_reader_engine("--method", "paper"),
        "block": _create_reader_engine("--router", "block"),
        "clean": partial(tesseract, clean_options=()),
        "straighten": partial(tesseract, clean_options=("--straighten",)),
        "tesseract": tesseract,
        "sauvola": partial(tesseract, options=("-c", "thresholding_method=2")),
        "osd": partial(tesseract, get_languages=partial(_detect_language, tesseract_executable)),
        "multilingual": partial(tesseract, get_languages=lambda sample: ELEVEN_LANGUAGES),
    }

    def run_rapidocr(samples: list[Sample], output_directory: Path, extension: str) -> None:
        script_path = Path(__file__).with_name("run_rapidocr.py")
        paths = [sample.path for sample in samples]
        run_command(rapidocr_python, script_path, output_directory, extension, *paths, check=False)

    return engines | ({"rapidocr": run_rapidocr} if rapidocr_python else {})
