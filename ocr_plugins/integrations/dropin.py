"""Serving one Tesseract request, with the pipeline or with the `tesseract` executable."""

import argparse
import codecs
import io
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from pytesseract import pytesseract as stock

from ocr_plugins.batch.scheduling import map_pages, select_pages
from ocr_plugins.errors import OcrError, PageTimeoutError
from ocr_plugins.execution.timeouts import TimeLimit
from ocr_plugins.formats import PdfImage, create_writer
from ocr_plugins.formats.writer import create_single_file_opener
from ocr_plugins.integrations.config import Config, Environment, parse_config
from ocr_plugins.integrations.executable import read_with_executable
from ocr_plugins.integrations.stored_pixels import transform_page_to_stored
from ocr_plugins.loading import Source, create_snapshot
from ocr_plugins.options import Options
from ocr_plugins.pipeline import Pipeline, RoutedPage
from ocr_plugins.results import Page
from ocr_plugins.tesseract.missing import find_unread_scripts, warn_unread_scripts
from ocr_plugins.tesseract.packs import find_installed_packs

FORMAT_BY_EXTENSION = {"txt": "txt", "tsv": "tsv", "hocr": "hocr", "xml": "alto", "pdf": "pdf"}
_TIMEOUT_MESSAGE = "Tesseract process timeout"  # pytesseract's message, which callers match


def requires_executable(tessdata_dir: Path | None = None) -> bool:
    """Return whether `tesseract_cmd` is set and no pack is installed to read without it."""
    return stock.tesseract_cmd != "tesseract" and not find_installed_packs(tessdata_dir, stock=True)


def run_request(
    image: Source,
    extensions: Sequence[str],
    lang: str | None,
    config: str | None,
    nice: int,
    timeout: float | None,
    env: Environment,
) -> list[bytes]:
    """Return an output for each of `extensions`. The arguments and exceptions are pytesseract's."""
    is_known_type = isinstance(image, str | os.PathLike | bytes | Image.Image | np.ndarray)
    if not is_known_type and not hasattr(image, "read"):
        raise TypeError("Unsupported image object")
    try:
        parsed = parse_config(config, env)
        if requires_executable(parsed.tessdata_dir):
            stock.get_tesseract_version()  # raises if the executable is missing
        options = parsed.create_options(lang, timeout or 0)

        def serve() -> list[bytes]:
            if nice or parsed.needs_tesseract or not FORMAT_BY_EXTENSION.keys() >= {*extensions}:
                return read_with_executable(_list_sources(image), extensions, options, parsed, nice)
            return read_with_pipeline(
                _list_sources(image), extensions, replace(options, timeout=0), parsed
            )

        return TimeLimit(options.timeout).run(serve)[0]  # for the whole call, as in pytesseract
    except PageTimeoutError:
        raise RuntimeError(_TIMEOUT_MESSAGE) from None
    except (OcrError, ValueError, argparse.ArgumentError, FileNotFoundError) as error:
        raise stock.TesseractError(1, str(error)) from error


def parse_image_list(content: bytes) -> list[str]:
    """Return the paths in `content`, a list file with one path on each line."""
    lines = content.removeprefix(codecs.BOM_UTF8).splitlines()
    return [os.fsdecode(line) for line in lines if line.strip()]


def _list_sources(image: Source) -> Sequence[Source]:
    if isinstance(image, str | Path) and Path(image).suffix == ".txt":
        return parse_image_list(Path(image).read_bytes())
    return [image]


def _get_source_name(source: Source) -> str:
    if not isinstance(source, str | os.PathLike):
        source = getattr(source, "filename", None) or getattr(source, "name", None) or ""
    return os.fsdecode(source) if isinstance(source, str | bytes | os.PathLike) else ""


def read_with_pipeline(
    sources: Sequence[Source], extensions: Sequence[str], options: Options, config: Config
) -> list[bytes]:
    """Return an output for each of `extensions`, with all pages of `sources`, from one recognition."""
    names = [_get_source_name(source) for source in sources]
    pipeline, files, original_pdf = Pipeline(options), [io.BytesIO() for _ in extensions], None
    shows_pages = "pdf" in extensions and not config.is_text_only_pdf
    if shows_pages and len(sources) == 1 and not isinstance(sources[0], Image.Image | np.ndarray):
        sources = [create_snapshot(sources[0], options.max_pixels, file_may_change=False)]
        original_pdf = select_pages(sources[0], options).original_pdf
    writers = [
        create_writer(
            FORMAT_BY_EXTENSION[extension],
            create_single_file_opener(file),
            names[0] if names else "",
            original_pdf,
        )
        for extension, file in zip(extensions, files, strict=True)
    ]
    job = partial(_read_page, needs_image=shows_pages and not original_pdf)
    pages = (
        (source, name, *result)
        for source, name in zip(sources, names, strict=True)
        for result in map_pages(job, source, pipeline)
    )
    for number, (source, name, page, pdf_image) in enumerate(pages, 1):
        page = replace(page, number=number, dpi=(config.dpi,) * 2 if config.dpi else page.dpi)
        warn_unread_scripts(find_unread_scripts(page.words))
        for extension, writer in zip(extensions, writers, strict=True):
            writer.name = name
            if extension == "pdf":
                writer.add(page, pdf_image)
            else:
                writer.add(transform_page_to_stored(page, source))
    for writer in writers:
        writer.finish()
    page_separator = os.fsencode(config.page_separator)
    return [
        file.getvalue().replace(b"\f", page_separator) if extension == "txt" else file.getvalue()
        for extension, file in zip(extensions, files, strict=True)
    ]


def _read_page(page: RoutedPage, needs_image: bool) -> tuple[Page, PdfImage | None]:
    return page.read(), PdfImage.from_page_image(page.image) if needs_image else None
