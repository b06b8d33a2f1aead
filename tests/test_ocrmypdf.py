"""The OCRmyPDF integration."""

import os
import subprocess
import sys

import ocrmypdf
import pikepdf
import pypdfium2
import pytest
from PIL import Image
from rendering import BILL, ELEVEN, ENGLISH, compute_error_rate, draw_table, render_page

import ocr_plugins

LINES = [ENGLISH[0], ELEVEN["Beng"][1], ELEVEN["Mlym"][1], ENGLISH[1]]


def create_input_pdf(directory, first, *rest):
    first.save(directory / "in.pdf", resolution=200, quality=95, save_all=True, append_images=rest)
    return directory / "in.pdf"


def run_ocrmypdf(*arguments, env=None):
    return subprocess.run(
        [sys.executable, "-m", "ocrmypdf", *map(str, arguments)],
        capture_output=True,
        text=True,
        check=False,
        env=env,
    )


def extract_page_texts(path):
    return [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path)]


@pytest.mark.parametrize("workers", ["--use-threads", "--no-use-threads"])
def test_auto_with_deskew_rotation_sidecar_and_jobs(tmp_path, workers):
    page = render_page(*LINES)
    skewed = page.rotate(3, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    source = create_input_pdf(tmp_path, skewed, page.rotate(90, expand=True), page.rotate(180))
    process = run_ocrmypdf(
        "-l",
        "auto",
        "--deskew",
        "--rotate-pages",
        "--jobs",
        2,
        workers,
        "--sidecar",
        tmp_path / "out.txt",
        source,
        tmp_path / "out.pdf",
    )
    assert process.returncode == 0, process.stderr
    for text in (
        *extract_page_texts(tmp_path / "out.pdf"),
        *(tmp_path / "out.txt").read_text().split("\f"),
    ):
        assert compute_error_rate(text, *LINES) < 0.04
    assert [round(page.angle) for page in ocr_plugins.read(tmp_path / "out.pdf").pages] == [0, 0, 0]


@pytest.mark.parametrize("renderer", ["auto", "fpdf2"])
def test_python_api(tmp_path, renderer):
    ocrmypdf.ocr(
        create_input_pdf(tmp_path, render_page(*ENGLISH)),
        tmp_path / "out.pdf",
        language="auto",
        pdf_renderer=renderer,
        progress_bar=False,
    )
    assert compute_error_rate(extract_page_texts(tmp_path / "out.pdf")[0], *ENGLISH) < 0.01


def test_clean_option_works_with_tesseract_engine(tmp_path):
    source = create_input_pdf(
        tmp_path, render_page(*ENGLISH, ink=(200, 60, 60), paper=(40, 140, 60))
    )
    ocrmypdf.ocr(source, tmp_path / "api.pdf", ocr_plugins_clean=True, progress_bar=False)
    assert run_ocrmypdf("--ocr-plugins-clean", source, tmp_path / "cli.pdf").returncode == 0
    for name in ("api.pdf", "cli.pdf"):
        assert compute_error_rate(extract_page_texts(tmp_path / name)[0], *ENGLISH) < 0.02
        assert "ocr-plugins" not in pypdfium2.PdfDocument(tmp_path / name).get_metadata_value(
            "Creator"
        )


def test_unused_plugin_imports_only_its_hook_module(tmp_path):
    script = (
        "import ocrmypdf, sys; ocrmypdf.ocr(*sys.argv[1:]); "
        "print(sorted(m for m in sys.modules if m.startswith(('ocr_plugins.', 'numba', 'onnx'))))"
    )
    process = subprocess.run(
        [
            sys.executable,
            "-c",
            script,
            create_input_pdf(tmp_path, render_page(*ENGLISH)),
            tmp_path / "out.pdf",
        ],
        capture_output=True,
        text=True,
        check=True,
    )
    assert process.stdout.strip() == "['ocr_plugins.hooks', 'ocr_plugins.hooks.ocrmypdf']"


def test_missing_pack_is_logged_once_and_job_continues(tmp_path, only_packs, monkeypatch, caplog):
    directories = [only_packs("eng")]
    monkeypatch.setattr("ocr_plugins.tesseract.packs.get_pack_directories", lambda _: directories)
    page = render_page(ENGLISH[0], ELEVEN["Taml"][1])  # a script without a bundled pack
    ocrmypdf.ocr(
        create_input_pdf(tmp_path, page, page),
        tmp_path / "out.pdf",
        language="auto",
        jobs=1,
        progress_bar=False,
    )
    assert [text.strip() for text in extract_page_texts(tmp_path / "out.pdf")] == [ENGLISH[0]] * 2
    assert caplog.text.count("packs install tam") == 1


def test_auto_rejects_unsupported_options(tmp_path):
    with pytest.raises(ocrmypdf.BadArgsError, match="-l auto"):
        ocrmypdf.ocr(
            create_input_pdf(tmp_path, render_page("A")),
            tmp_path / "out.pdf",
            language="auto",
            tesseract_pagesegmode=5,
        )


def test_hindi_and_hebrew_text_is_preserved_by_ghostscript(tmp_path):
    lines = [ELEVEN["Deva"][1], "הילדים הולכים לבית הספר בכל בוקר"]
    ocrmypdf.ocr(
        create_input_pdf(tmp_path, render_page(*lines)),
        tmp_path / "out.pdf",
        language="auto",
        output_type="pdfa",
        pdfa_image_compression="jpeg",
        progress_bar=False,
    )
    assert compute_error_rate(extract_page_texts(tmp_path / "out.pdf")[0], *lines) < 0.05


@pytest.fixture(scope="module")
def install_ocrmypdf(tmp_path_factory):
    """Return a function that installs an OCRmyPDF `release` and returns the environment to run it."""
    directory = tmp_path_factory.mktemp("hosts")

    def install_packages(name, *packages):
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"]
        subprocess.run([*pip, directory / name, *packages], check=True)
        return str(directory / name)

    dependencies = install_packages(
        "needs", "coloredlogs", "humanfriendly", "deprecation", "reportlab", "tqdm"
    )
    return lambda release, *extra_packages: (
        os.environ
        | {
            "PYTHONPATH": os.pathsep.join(
                [install_packages(release, f"ocrmypdf=={release}", *extra_packages), dependencies]
            )
        }
    )


@pytest.mark.parametrize(
    ("release", "extra_packages"),
    [("15.4.4", ["pikepdf<10", "deprecated", "wrapt"]), ("16.12.0", [])],
)
def test_unsupported_ocrmypdf_version_rejects_only_auto(
    install_ocrmypdf, release, extra_packages, tmp_path
):
    env, files = (
        install_ocrmypdf(release, *extra_packages),
        (create_input_pdf(tmp_path, render_page(*ENGLISH)), tmp_path / "out.pdf"),
    )
    rejected = run_ocrmypdf("-l", "auto", *files, env=env)
    assert rejected.returncode == 1
    assert f"need OCRmyPDF 17.4 or later, and this is {release}" in " ".join(
        rejected.stderr.split()
    )
    process = run_ocrmypdf("--output-type", "pdf", *files, env=env)
    assert process.returncode == 0, process.stderr
    assert compute_error_rate(extract_page_texts(files[1])[0], *ENGLISH) < 0.02


def test_minimum_supported_ocrmypdf_version(install_ocrmypdf, tmp_path):
    files = create_input_pdf(tmp_path, render_page(*LINES)), tmp_path / "out.pdf"
    process = run_ocrmypdf("-l", "auto", "--deskew", *files, env=install_ocrmypdf("17.4.0"))
    assert process.returncode == 0, process.stderr
    assert compute_error_rate(extract_page_texts(files[1])[0], *LINES) < 0.04
    with pikepdf.open(files[1]) as pdf:
        assert pdf.Root.Lang == "en"


def test_psm_6_outputs_table_rows(tmp_path):
    draw_table(page := Image.new("RGB", (920, 320), "white"), BILL, 60)
    ocrmypdf.ocr(
        create_input_pdf(tmp_path, page),
        tmp_path / "out.pdf",
        language="auto",
        tesseract_pagesegmode=6,
        sidecar=tmp_path / "out.txt",
        progress_bar=False,
    )
    assert (tmp_path / "out.txt").read_text().splitlines() == [" ".join(row) for row in BILL]


@pytest.mark.parametrize(
    "options",
    [
        {"output_type": "pdf", "optimize": 0, "use_threads": False},
        {"output_type": "pdfa-1", "fast_web_view": 0},
    ],
)
def test_auto_sets_the_main_language_of_the_document(tmp_path, options):
    input_path = create_input_pdf(tmp_path, render_page("Preface"), render_page(ELEVEN["Deva"][1]))
    output_path = tmp_path / "out.pdf"
    status = ocrmypdf.ocr(input_path, output_path, language="auto", progress_bar=False, **options)
    assert status == 0
    with pikepdf.open(output_path) as pdf:
        assert pdf.Root.Lang == "hi"
        assert pdf.is_linearized == ("fast_web_view" in options)


def test_auto_keeps_the_language_of_the_input(tmp_path):
    input_path = create_input_pdf(tmp_path, render_page("Preface"))
    with pikepdf.open(input_path, allow_overwriting_input=True) as pdf:
        pdf.Root.Lang = "en-IN"
        pdf.save()
    ocrmypdf.ocr(input_path, tmp_path / "out.pdf", language="auto", progress_bar=False)
    with pikepdf.open(tmp_path / "out.pdf") as pdf:
        assert pdf.Root.Lang == "en-IN"


@pytest.mark.parametrize("language", ["auto+hin", ["hin", "auto"]])
def test_auto_with_another_language_is_rejected(tmp_path, language):
    with pytest.raises(ocrmypdf.BadArgsError, match="cannot be combined with hin"):
        ocrmypdf.ocr(
            create_input_pdf(tmp_path, render_page("A")), tmp_path / "out.pdf", language=language
        )
