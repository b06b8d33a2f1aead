"""The output formats. Each writer takes one page at a time, so that memory use is constant."""

import io
import os
from collections.abc import Iterable
from pathlib import Path

from ocr_plugins.errors import OptionError
from ocr_plugins.formats.alto import AltoWriter
from ocr_plugins.formats.csv import CsvWriter
from ocr_plugins.formats.hocr import HocrWriter
from ocr_plugins.formats.json import JsonWriter, from_json
from ocr_plugins.formats.markdown import MarkdownWriter
from ocr_plugins.formats.pdf import PdfWriter
from ocr_plugins.formats.pdf_image import PdfImage
from ocr_plugins.formats.text import TextWriter
from ocr_plugins.formats.tsv import TsvWriter
from ocr_plugins.formats.writer import OutputOpener, Writer, create_single_file_opener
from ocr_plugins.results import Document

__all__ = ["WRITERS", "PdfImage", "create_writer", "from_json", "get_writer_class", "render"]

WRITERS: dict[str, type[Writer]] = {
    "txt": TextWriter,
    "md": MarkdownWriter,
    "csv": CsvWriter,
    "json": JsonWriter,
    "tsv": TsvWriter,
    "hocr": HocrWriter,
    "alto": AltoWriter,
    "pdf": PdfWriter,
}


def get_writer_class(format: str) -> type[Writer]:
    """Return the writer for `format`. Raise `OptionError` for an unknown format."""
    if format not in WRITERS:
        raise OptionError(f"the format must be one of {', '.join(WRITERS)}, got {format!r}")
    return WRITERS[format]


def create_writer(
    format: str, open_output: OutputOpener, name: str, original: Path | bytes | None = None
) -> Writer:
    """Return a writer of `format` for the input `name`. `original` is that input, if it is a PDF."""
    if format != "pdf" or original is None:
        return get_writer_class(format).create(open_output, name)
    from ocr_plugins.formats.pdf_overlay import PdfOverlayWriter  # imports both PDF libraries

    return PdfOverlayWriter(open_output(PdfOverlayWriter.suffix), name, original)


def render(
    document: Document,
    format: str,
    name: str = "",
    page_images: Iterable[PdfImage] = (),
    original: str | os.PathLike[str] | bytes | None = None,
) -> bytes:
    """Return `document` serialized in `format`. `name` is the input's file name.

    A PDF keeps `original`, the path or bytes of the PDF that `document` was read from. Otherwise it
    shows `page_images`, one image for each page; without either it has only the text layer.
    CSV holds one table, and raises `OutputError` for a document with several.
    """
    file, images = io.BytesIO(), iter(page_images)
    original = Path(original) if isinstance(original, str | os.PathLike) else original
    writer = create_writer(format, create_single_file_opener(file), name, original)
    for page in document.pages:
        writer.add(page, next(images, None))
    writer.finish()
    return file.getvalue()
