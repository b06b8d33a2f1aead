"""Running the `tesseract` executable on our cleaned images, with our choice of packs."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from PIL import Image
from pytesseract import pytesseract as stock

from ocr_plugins.integrations.config import Config
from ocr_plugins.integrations.stored_pixels import transform_image_to_stored
from ocr_plugins.loading import Source, load_pages
from ocr_plugins.options import Options
from ocr_plugins.pipeline import Pipeline
from ocr_plugins.recognition import PackCounts, build_identification
from ocr_plugins.stages import PageImage
from ocr_plugins.tesseract.missing import warn_unread_scripts
from ocr_plugins.tesseract.packs import (
    PACK_SUFFIX,
    find_installed_packs,
    get_system_directory,
    get_tesseract_executable,
)
from ocr_plugins.tesseract.stock_executable import find_stock_executable

# In the tessdata directory.
_SUPPORT_FILES = ("configs", "tessconfigs", "pdf.ttf", f"osd{PACK_SUFFIX}")
_NON_CONFIG_EXTENSIONS = {"box", "osd", "tsv", "xml"}  # selected by a variable or mode instead
_BOXLESS_EXTENSIONS = {"txt", "pdf"}  # outputs without boxes to draw on the caller's image


def read_with_executable(
    sources: Sequence[Source],
    extensions: Sequence[str],
    options: Options,
    config: Config,
    nice: int,
) -> list[bytes]:
    """Return an output for each of `extensions`, for all pages of `sources`, at priority `nice`."""
    if not (executable := find_stock_executable(get_tesseract_executable())):
        raise stock.TesseractNotFoundError
    with prepare_executable_input(sources, extensions, options) as (input_path, arguments):
        output_base = str(Path(input_path).with_name("out"))
        command = ["nice", "-n", str(nice)] if nice and sys.platform != "win32" else []
        command += [executable.path, input_path, output_base, *arguments, *config.other_arguments]
        command += [
            extension for extension in extensions if extension not in _NON_CONFIG_EXTENSIONS
        ]
        process = subprocess.Popen(command, **stock.subprocess_args(env=config.environment))
        with stock.timeout_manager(process, options.timeout) as error_output:
            if process.returncode:
                raise stock.TesseractError(process.returncode, stock.get_errors(error_output))
        return [Path(f"{output_base}.{extension}").read_bytes() for extension in extensions]


@contextmanager
def prepare_executable_input(
    sources: Sequence[Source], extensions: Sequence[str], options: Options
) -> Iterator[tuple[str, list[str]]]:
    """Yield a temporary input file with the pages of `sources`, and the arguments for their packs.

    The pages are cleaned, unless one of the output `extensions` requires the original pixels.
    """
    with tempfile.TemporaryDirectory() as name:
        directory, files, counts = Path(name), list[Path](), PackCounts()
        for source in sources:
            for page_image, page_counts in _prepare_images(
                source, extensions, replace(options, timeout=0)
            ):
                files.append(directory / f"{len(files)}.png")
                oriented = (
                    page_image
                    if {*extensions} <= _BOXLESS_EXTENSIONS
                    else transform_image_to_stored(page_image, source)
                )
                oriented.save(files[-1], dpi=page_image.info["dpi"], compress_level=1)
                counts += page_counts
        lang = options.lang
        if lang == "auto":
            warn_unread_scripts({script for script, pack in counts if pack is None})
            lang = build_identification(
                PackCounts({key: count for key, count in counts.items() if key[1]})
            ).lang
        listing = directory / "pages.txt"
        listing.write_bytes(b"\n".join(map(os.fsencode, files)))
        arguments = ["-l", lang]
        if not options.tessdata_dir:
            arguments += _prepare_tessdata_arguments(lang, directory / "packs")
        # For a list, Tesseract prints each file name to standard error.
        yield str(files[0] if len(files) == 1 else listing), arguments


def _prepare_images(
    source: Source, extensions: Sequence[str], options: Options
) -> Iterator[tuple[Image.Image, PackCounts]]:
    """Yield the image of each page of `source` for the executable, with the packs that it needs."""
    if "osd" in extensions:  # OSD identifies scripts by exact outlines, which cleaning smooths
        yield from ((_get_raw_image(image), PackCounts()) for image in load_pages(source, options))
        return
    for page in Pipeline(options).route(source):
        # Tesseract's PDF shows its input image, and a blank cleaned page would leave nothing to
        # try.
        should_clean = page.routing.lines and "pdf" not in extensions
        counts = page.tally() if options.lang == "auto" else PackCounts()
        yield page.clean() if should_clean else _get_raw_image(page.image), counts


def _get_raw_image(image: PageImage) -> Image.Image:
    pixels = image.pixels if image.original is None else image.original
    page_image = Image.fromarray(pixels).resize(image.input_size)
    page_image.info["dpi"] = image.dpi
    return page_image


def _prepare_tessdata_arguments(lang: str, scratch: Path) -> list[str]:
    """Return the arguments that select the packs of `lang`, copying them to `scratch` if necessary.

    The executable searches only one directory.
    """
    installed = find_installed_packs() | find_installed_packs(stock=True)
    system = get_system_directory()
    if system is None:
        return []
    default_directory = Path(os.environ.get("TESSDATA_PREFIX") or system)
    packs = {pack + PACK_SUFFIX: installed[pack] for pack in lang.split("+") if pack in installed}
    if (default_directory / _SUPPORT_FILES[0]).exists() and all(
        default_directory / name == path for name, path in packs.items()
    ):
        return []
    for name, path in ({name: system / name for name in _SUPPORT_FILES} | packs).items():
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        if path.exists():
            (shutil.copytree if path.is_dir() else shutil.copy)(path, scratch / name)
    return ["--tessdata-dir", str(scratch)]
