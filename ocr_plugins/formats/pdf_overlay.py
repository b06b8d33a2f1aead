"""Searchable PDF from a PDF: the original document, with a text layer where it lacks valid text."""

import io
import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from math import isclose
from pathlib import Path
from typing import BinaryIO

import pikepdf
import pypdfium2

from ocr_plugins.errors import InputError, OutputError
from ocr_plugins.formats.pdf import PdfWriter
from ocr_plugins.formats.pdf_content import add_text_layer, suppress_text
from ocr_plugins.formats.pdf_document import keep_pages, remove_signatures
from ocr_plugins.formats.pdf_existing_text import extract_characters, plan_text_changes
from ocr_plugins.formats.pdf_image import PdfImage
from ocr_plugins.formats.pdf_text import FONT, POINTS_PER_INCH, create_text_layer
from ocr_plugins.formats.writer import Writer
from ocr_plugins.loading.pdf import pdfium_lock
from ocr_plugins.results import Page, Word

SIGNED_ORIGINAL_NAME = "signed-original.pdf"
_SIZE_TOLERANCE = 0.01  # relative, between the aspect ratios of a result and of its page
_SIZE_TOLERANCE_PIXELS = 2
log = logging.getLogger("ocr_plugins")


class PdfOverlayWriter(Writer):
    """Writes `original`, a PDF's path or bytes, with those of its pages that are added."""

    suffix = PdfWriter.suffix

    def __init__(self, file: BinaryIO, name: str, original: Path | bytes) -> None:
        super().__init__(file, name)
        self._original, self._numbers, self._is_changed = original, list[int](), False
        with _translate_errors():
            self._pdf = pikepdf.open(
                io.BytesIO(original) if isinstance(original, bytes) else original
            )
        self._font_source = pikepdf.open(_create_blank_page())  # open until the output is saved

    def add(self, page: Page, image: PdfImage | None = None) -> None:
        if not max(self._numbers[-1:], default=0) < page.number <= len(self._pdf.pages):
            raise InputError(
                f"page {page.number} is out of order, or beyond the original's last page"
            )
        self._numbers.append(page.number)
        if any(word.text and word.source != "text_layer" for word in page.words):
            with _translate_errors():
                self._update_text(page, self._pdf.pages[page.number - 1])

    def finish(self) -> None:
        with _translate_errors(), self._pdf as pdf, self._font_source:
            is_complete = len(self._numbers) == len(pdf.pages)
            if is_complete and not self._is_changed:
                with self._open_original() as original:
                    shutil.copyfileobj(original, self._file)
                return
            if remove_signatures(pdf):
                self._report_removed_signatures(is_complete)
            if not is_complete:
                keep_pages(pdf, self._numbers)
            pdf.save(
                self._file,
                compress_streams=False,  # so that no existing stream is decoded
                fix_metadata_version=False,
                encryption=pdf.is_encrypted,
                deterministic_id=not pdf.is_encrypted,
            )

    @cached_property
    def _font(self) -> pikepdf.Object:
        return self._pdf.copy_foreign(self._font_source.pages[0].Resources.Font[FONT])

    def _update_text(self, page: Page, target: pikepdf.Page) -> None:
        """Suppress the invalid text of `target`, and add the words of `page` that it then lacks."""
        # Opened for each page, because pdfium caches every image until the document is closed.
        with (
            pdfium_lock,
            closing(pypdfium2.PdfDocument(self._original)) as document,
            closing(document[page.number - 1]) as pdfium_page,
        ):
            width, height = pdfium_page.get_size()
            if not isclose(
                page.width * height / width,
                page.height,
                rel_tol=_SIZE_TOLERANCE,
                abs_tol=_SIZE_TOLERANCE_PIXELS * max(height / width, 1),
            ):
                raise InputError(f"page {page.number} does not have the shape of the original's")
            origin, direction = _get_display_frame(pdfium_page)

            def to_pixels(x: float, y: float) -> complex:
                point = (complex(x, y) - origin) / direction
                return complex(
                    point.real / width * page.width, (1 - point.imag / height) * page.height
                )

            characters = extract_characters(pdfium_page, to_pixels)
        words = _exclude_annotation_text(page.words, target, to_pixels)
        added_words, invalid_groups = plan_text_changes(words, characters)
        if invalid_groups:
            log.info("page %d: replacing text that disagrees with the pixels", page.number)
            suppress_text(self._pdf, target, invalid_groups)
        # At this resolution, the layer's points are the page's units, whatever its `/UserUnit`.
        dpi = POINTS_PER_INCH * page.width / width, POINTS_PER_INCH * page.height / height
        if layer := create_text_layer(replace(page, dpi=dpi), added_words):
            cos, sin = direction.real, direction.imag
            matrix = f"{cos:g} {sin:g} {-sin:g} {cos:g} {origin.real:.3f} {origin.imag:.3f}"
            add_text_layer(self._pdf, target, f"{matrix} cm\n{layer}", self._font)
        self._is_changed |= bool(layer or invalid_groups)

    def _open_original(self) -> BinaryIO:
        original = self._original
        return io.BytesIO(original) if isinstance(original, bytes) else original.open("rb")

    def _report_removed_signatures(self, attaches_original: bool) -> None:
        """Warn, and attach the signed original unless it has pages that the output must not."""
        message = "%s is digitally signed, and a modified PDF cannot be"
        if attaches_original:
            with self._open_original() as original:
                self._pdf.attachments[SIGNED_ORIGINAL_NAME] = original.read()
            message += f"; the output has the original attached as {SIGNED_ORIGINAL_NAME}"
        log.warning(message, repr(self.name) if self.name else "the input")


def _get_display_frame(page: pypdfium2.PdfPage) -> tuple[complex, complex]:
    """Return the displayed bottom left corner and rightward direction of `page`, in user space."""
    left, bottom, right, top = page.get_bbox()
    corners = (left, bottom), (right, bottom), (right, top), (left, top)
    quarter_turns = page.get_rotation() // 90
    return complex(*corners[quarter_turns]), (1 + 0j, 1j, -1 + 0j, -1j)[quarter_turns]


def _exclude_annotation_text(
    words: tuple[Word, ...], page: pikepdf.Page, to_pixels: Callable[[float, float], complex]
) -> list[Word]:
    """Omit the `words` in filled fields and text annotations, which hold their own editable text."""
    remaining = list(words)
    for annotation in page.obj.get("/Annots", pikepdf.Array()).as_list():
        if not isinstance(annotation, pikepdf.Dictionary) or "/Rect" not in annotation:
            continue
        value = annotation.get("/V", annotation.get("/Parent", pikepdf.Dictionary()).get("/V"))
        is_filled = isinstance(value, pikepdf.String) and bool(bytes(value))
        if is_filled or annotation.get("/Subtype") == "/FreeText":
            x0, y0, x1, y1 = map(float, annotation.Rect.as_list())
            first, second = to_pixels(x0, y0), to_pixels(x1, y1)
            left, right = sorted((first.real, second.real))
            top, bottom = sorted((first.imag, second.imag))
            remaining = [
                word
                for word in remaining
                if not left < (word.box.left + word.box.right) / 2 < right
                or not top < (word.box.top + word.box.bottom) / 2 < bottom
            ]
    return remaining


def _create_blank_page() -> BinaryIO:
    """Return a PDF whose only page has the text layer's font."""
    writer = PdfWriter(file := io.BytesIO(), "")
    writer.add(Page(1, 1, 1, (1, 1), 0, ()))
    writer.finish()
    return file


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except pikepdf.PasswordError as error:
        raise OutputError(
            "the PDF has password-protected parts, such as attachments, which a PDF output would "
            "lose; remove the password, for example with `qpdf --decrypt`"
        ) from error
    except (pikepdf.PdfError, pypdfium2.PdfiumError) as error:
        raise InputError(f"the original is damaged or not a PDF ({error})") from error
