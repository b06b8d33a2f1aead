"""Time and peak memory of each stage and interface, with a baseline where one exists."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytesseract
from evaluation_sets import create_parser, load_samples
from PIL import Image
from timing import ELEVEN_LANGUAGES, OCR_PLUGINS_EXECUTABLE, Timing, measure_time, run_command

from ocr_plugins import Document, PageImage, Reader
from ocr_plugins import pytesseract as dropin
from ocr_plugins.execution.process_pool import SINGLE_THREAD_ENVIRONMENT
from ocr_plugins.formats import WRITERS, PdfImage, render
from ocr_plugins.loading import load_pages
from ocr_plugins.plugins import Hooks
from ocr_plugins.segmentation import paper

_A0_SIZE_PIXELS = (9933, 14_043)  # at 300 dpi
# The lower bound of the startup time: the imports, and loading one cached numba function.
_IMPORTS_SCRIPT = """import cv2, cyclopts, numba, numpy, onnxruntime, PIL.Image, pluggy, tesserocr
from ocr_plugins.segmentation.er.tree import paint
paint(numpy.zeros((1, 1), 'u1'), numpy.zeros((0, 8), 'i4'), numpy.zeros((0, 2), 'i4'), 0, 0)"""
# A child inherits its parent's peak RSS, so the measured command is started by a small process.
_RESOURCE_USAGE_SCRIPT = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f'{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss // 1024} MB')"""

run_cli = partial(run_command, OCR_PLUGINS_EXECUTABLE)
run_tesseract = partial(run_command, "tesseract")
run_imports = partial(run_command, sys.executable, "-c", _IMPORTS_SCRIPT)


class SpeedBenchmarks:
    """Each `measure_` method is one benchmark, and yields the lines of its report."""

    def __init__(self, data_directory: Path, temporary_directory: Path) -> None:
        self.data_directory, self.temporary_directory = data_directory, temporary_directory
        self.scans = load_samples(data_directory / "scans")
        self.word_path = data_directory / "awkward/button.png"
        self.page_path = data_directory / "rendered/tri-kan-scan.png"
        self.english_page_path = data_directory / "scans/eng-multicol_05.jpg"
        photo = Image.open(data_directory / "rendered/tri-ben-photo.jpg").resize((4000, 3000))
        self.photo_path = self._save_image(photo, "photo.jpg")
        self.inputs = {"word": self.word_path, "page": self.page_path, "photo": self.photo_path}
        Reader().read(self.page_path)  # warm-up

    def measure_stages(self) -> Iterator[str]:
        reader, hooks = Reader(jobs=1), Hooks((), ())
        for name, path in self.inputs.items():
            routed_page = next(reader.route(path))
            image, document = routed_page.image, Document((routed_page.read(),))
            stages = {
                "load": lambda path=path: next(load_pages(path, reader.options)),
                "preprocess": partial(hooks.preprocess, image=image, options=reader.options),
                "route": partial(
                    hooks.route, segmentation=routed_page.segmentation, options=reader.options
                ),
                "recognize": routed_page.read,
                "clean": routed_page.clean,
                **{format: partial(render, document, format) for format in WRITERS},
                "PDF image": partial(PdfImage.from_page_image, image),
            }
            yield f"{name}, CPU ms: " + ", ".join(
                f"{stage} {1000 * measure_time(function, 3).cpu_seconds:.1f}"
                for stage, function in stages.items()
            )

    def measure_interfaces(self) -> Iterator[str]:
        for name, path in self.inputs.items():
            pdf_path = self._save_image(Image.open(path).convert("RGB"), "page.pdf", resolution=300)
            ocrmypdf = {"OCRmyPDF": partial(self._run_ocrmypdf, "auto", pdf_path)}
            yield _report_wall_times(name, _create_interface_calls(path) | ocrmypdf)

    def measure_warm_reader(self) -> Iterator[str]:
        pages = [(Image.open(scan.path).copy(), scan.languages) for scan in self.scans[1::5]]
        timing = measure_time(
            lambda: [Reader(skip_missing=True).read(image) for image, _ in pages], 2
        )
        baseline = measure_time(
            lambda: [pytesseract.image_to_string(image, languages) for image, languages in pages]
        )
        yield _format_comparison(f"{len(pages)} scans after warm-up", timing, baseline, wall=True)

    def measure_crops(self) -> Iterator[str]:
        boxes = [
            (sample.path, word.box)
            for sample in load_samples(self.data_directory / "scenes")
            for word in sample.load_word_annotations()
        ]
        crops = [Image.open(path).crop(box) for path, box in boxes[::2][:200]]
        crops = [crop.resize((max(crop.width * 40 // crop.height, 1), 40)) for crop in crops]
        timing, baseline = (
            measure_time(
                lambda api=api: [api.image_to_string(crop, config="--psm 7") for crop in crops]
            )
            for api in (dropin, pytesseract)
        )
        yield _format_comparison(f"{len(crops)} crops through the drop-in", timing, baseline)

    def measure_paper_method(self) -> Iterator[str]:
        images = [
            cv2.imread(str(sample.path), cv2.IMREAD_GRAYSCALE)
            for sample in load_samples(self.data_directory / "scenes")
        ]
        paper.segment_page(PageImage(images[0]))  # warm-up
        timing = measure_time(lambda: [paper.segment_page(PageImage(image)) for image in images])
        mser = measure_time(lambda: [cv2.MSER_create().detectRegions(image) for image in images])
        yield _format_comparison("the paper's segmentation against MSER", timing, mser)
        pixel_count = sum(image.size for image in images)
        yield f"CPU ms per megapixel: {1e9 * timing.cpu_seconds / pixel_count:.0f}"

    def measure_identify(self) -> Iterator[str]:
        paths = [scan.path for scan in self.scans]
        timing = measure_time(partial(run_cli, "identify", *paths, "--jobs", 1))
        baseline = measure_time(
            lambda: [run_tesseract(path, "-", "--psm", 0, check=False) for path in paths]
        )
        yield _format_comparison("identify against OSD on the scans", timing, baseline)

    def measure_ocrmypdf(self) -> Iterator[str]:
        pdf_path = self._create_pdf(9)
        timing, baseline = (
            measure_time(partial(self._run_ocrmypdf, languages, pdf_path))
            for languages in ("auto", ELEVEN_LANGUAGES)
        )
        yield _format_comparison("OCRmyPDF on nine mixed-script pages", timing, baseline)

    def measure_parallel_speedup(self) -> Iterator[str]:
        paths = [scan.path for scan in self.scans]
        parallel, serial = (
            measure_time(partial(run_cli, "read", *paths, "--jobs", job_count))
            for job_count in (2, 1)
        )
        yield _format_comparison("scans on two cores against one", parallel, serial, wall=True)

    def measure_startup(self) -> Iterator[str]:
        timing = measure_time(partial(run_cli, "read", self.word_path), 7)
        yield _format_comparison(
            "one word against the imports", timing, measure_time(run_imports, 7)
        )

    def measure_english_page(self) -> Iterator[str]:
        total, imports, baseline = (
            measure_time(function, 3).wall_seconds
            for function in (
                partial(run_cli, "read", self.english_page_path),
                run_imports,
                partial(run_tesseract, self.english_page_path, "-"),
            )
        )
        yield (
            f"one page, wall: {imports:.2f} s of imports + {total - imports:.2f} s "
            f"against {baseline:.2f} s"
        )

    def measure_large_pages(self) -> Iterator[str]:
        page = Image.open(self.english_page_path).convert("L")
        tile = np.asarray(page.resize((1000, page.height * 1000 // page.width)))
        screenshot = Image.fromarray(np.resize(tile, (30_000, 1000)))
        width, height = _A0_SIZE_PIXELS
        sheet = Image.new("L", _A0_SIZE_PIXELS, 255)
        for offset in ((300, 300), (width // 2, height // 2), (1000, height - page.height)):
            sheet.paste(page, offset)
        for path in (
            self._save_image(screenshot, "screenshot.png"),
            self._save_image(sheet, "a0.png", compress_level=1),
        ):
            baseline = measure_time(partial(run_tesseract, path, "-")).cpu_seconds
            usage = _report_resource_usage(path, "--jobs", 1)
            yield f"{path.name}: {usage}; Tesseract {baseline:.1f} s"

    def measure_long_pdf(self) -> Iterator[str]:
        yield _report_wall_times("100 pages", _create_interface_calls(self._create_pdf(100)))

    def measure_worst_cases(self) -> Iterator[str]:
        y, x = np.mgrid[:3000, :4000]
        page = np.asarray(Image.open(self.page_path).convert("L"))
        images = {
            "text": np.tile(page, (4, 3))[:3000, :4000],
            "noise": np.random.default_rng(0).integers(0, 256, x.shape),
            "halftone": (np.sin(x) * np.sin(y) < x / 4000) * 255,
            "checkerboard": (x // 8 + y // 8) % 2 * 255,
            "gradient": (x + y) * 255 // 7000,
        }
        for name, pixels in images.items():
            image = Image.fromarray(pixels.astype(np.uint8))
            path = self._save_image(image, f"{name}.png", compress_level=1)
            yield (
                f"{name}: {_report_resource_usage(path)}; "
                f"with --method paper: {_report_resource_usage(path, '--method', 'paper')}"
            )

    def measure_input_scaling(self) -> Iterator[str]:
        yield f"12-megapixel photo: {_report_resource_usage(self.photo_path)}"
        path = self._save_image(Image.open(self.photo_path).resize((12_000, 9_000)), "large.jpg")
        yield f"108-megapixel photo: {_report_resource_usage(path)}"
        page = Image.open(self.page_path)
        for row_count, column_count in ((1, 1), (5, 2)):
            pixels = np.tile(np.asarray(page.convert("L")), (row_count, column_count))
            path = self._save_image(Image.fromarray(pixels), "tiled.png", compress_level=1)
            yield f"a page tiled {row_count * column_count} times: {_report_resource_usage(path)}"
        paths = self.data_directory.glob("rendered/world-*.png")
        yield f"32 languages: {_report_resource_usage(*paths)}"
        crop = page.crop((0, 0, 1700, 260))
        for page_count in (100, 1000):
            directory = self.temporary_directory / f"pages-{page_count}"
            directory.mkdir()
            for index in range(page_count):
                crop.save(directory / f"{index}.png", compress_level=1)
            yield f"{page_count} short pages as files: {_report_resource_usage(directory)}"
        gray_crop = crop.convert("L")
        for page_count in (50, 500):
            path = self._save_image(
                gray_crop, "long.pdf", save_all=True, append_images=[gray_crop] * (page_count - 1)
            )
            yield f"{page_count} short pages as one PDF: {_report_resource_usage(path)}"

    def _save_image(self, image: Image.Image, file_name: str, **options: object) -> Path:
        """Save `image` as the temporary file `file_name` with Pillow's `options`; return its path."""
        path = self.temporary_directory / file_name
        image.save(path, **options)
        return path

    def _create_pdf(self, page_count: int) -> Path:
        """Return the path of a new 200 dpi PDF of `page_count` pages, each in three scripts."""
        paths = sorted(self.data_directory.glob("rendered/tri-*-scan.png"))
        images = [Image.open(path).convert("L") for path in paths]
        first, *remaining = (images[index % len(images)] for index in range(page_count))
        return self._save_image(
            first, f"{page_count}.pdf", resolution=200, save_all=True, append_images=remaining
        )

    def _run_ocrmypdf(self, languages: str, input_path: Path) -> None:
        output_path = self.temporary_directory / "output.pdf"
        run_command(sys.executable, "-m", "ocrmypdf", "-l", languages, input_path, output_path)


def _create_interface_calls(path: Path) -> dict[str, Callable[[], object]]:
    """Return a function for each interface that reads `path` through it."""
    return {
        "CLI": partial(run_cli, "read", path),
        "Reader": partial(Reader().read, path),
        "drop-in": partial(dropin.image_to_string, path),
    }


def _report_wall_times(title: str, functions: dict[str, Callable[[], object]]) -> str:
    return f"{title}, wall s: " + ", ".join(
        f"{name} {measure_time(function).wall_seconds:.2f}" for name, function in functions.items()
    )


def _format_comparison(title: str, timing: Timing, baseline: Timing, wall: bool = False) -> str:
    """Format `timing` against `baseline`: wall time if `wall` is true, otherwise CPU time."""
    seconds, baseline_seconds = (
        value.wall_seconds if wall else value.cpu_seconds for value in (timing, baseline)
    )
    return (
        f"{title}, {'wall' if wall else 'CPU'}: {seconds:.2f} s against {baseline_seconds:.2f} s, "
        f"speedup {baseline_seconds / seconds:.2f}x"
    )


def _report_resource_usage(*arguments: object) -> str:
    """Return the CPU time of `ocr-plugins read` with `arguments`, and its largest process's peak RSS."""
    command = (OCR_PLUGINS_EXECUTABLE, "read", *arguments)
    return run_command(sys.executable, "-c", _RESOURCE_USAGE_SCRIPT, *command).strip()


def main() -> None:
    if (
        not SINGLE_THREAD_ENVIRONMENT.items() <= os.environ.items()
    ):  # numpy reads these variables at import
        os.execve(
            sys.executable, [sys.executable, *sys.argv], os.environ | SINGLE_THREAD_ENVIRONMENT
        )
    names = [
        name.removeprefix("measure_")
        for name in vars(SpeedBenchmarks)
        if name.startswith("measure_")
    ]
    parser = create_parser(__doc__)
    parser.add_argument("--benchmarks", nargs="+", choices=names, default=names)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        benchmarks = SpeedBenchmarks(arguments.data_directory, Path(temporary_directory))
        for name in arguments.benchmarks:
            for line in getattr(benchmarks, f"measure_{name}")():
                print(line, flush=True)


if __name__ == "__main__":
    main()
