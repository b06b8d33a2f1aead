"""The PDF decoder. pdfium renders the pages, and pikepdf reads the objects that pdfium hides."""

import logging
import math
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import BinaryIO

import numpy as np
import pikepdf
import pypdfium2
from pypdfium2 import raw

from ocr_plugins.errors import InputError
from ocr_plugins.execution.threads import create_fork_safe_lock
from ocr_plugins.imaging.arrays import Pixels
from ocr_plugins.loading.limits import MAX_SIDE_PIXELS
from ocr_plugins.loading.pdf_resolution import (
    find_images,
    find_xobjects,
    has_visible_annotations,
    select_dpi,
)
from ocr_plugins.loading.pdf_text import extract_text_layer
from ocr_plugins.loading.pixels import create_page_image
from ocr_plugins.stages import PageImage

logger = logging.getLogger(__name__)

_POINTS_PER_INCH = 72
_ROUNDING_GUARD_FACTOR = 1 - 1e-6  # pypdfium2 rounds the bitmap size up
_MAX_UNDECODABLE_AREA_FRACTION = 0.01  # a damaged logo does not fail the page
# Both libraries cache parsed objects until the file is closed, and opening is linear in the page
# count. Reopening a fixed number of times bounds memory and keeps the total time linear.
_MAX_REOPEN_COUNT = 50
_XFA_PLACEHOLDER_TEXT = "If this message is not eventually replaced"
pdfium_lock = create_fork_safe_lock()  # pdfium is not thread-safe


class PdfDecoder:
    """Renders the pages of the PDF `file`, with their visible text if `extracts_text` is set.

    Raises `InputError` if its pages are encrypted, or if it is a dynamic XFA form.
    """

    def __init__(self, file: BinaryIO, extracts_text: bool) -> None:
        self._extracts_text = extracts_text
        self._file, self._resources, self._rendered_count = file, ExitStack(), 0
        self._open_document()

    def __len__(self) -> int:
        return self._page_count

    def load_page(self, number: int, max_pixels: int) -> PageImage:
        """Render page `number` (1-based), at a lower resolution if it would exceed `max_pixels`."""
        with pdfium_lock:
            if self._rendered_count > self._page_count / _MAX_REOPEN_COUNT:
                self._open_document()
            self._rendered_count += 1
            structure = self._structure.pages[number - 1]
            with closing(self._document[number - 1]) as page:
                units_per_inch = _POINTS_PER_INCH / float(structure.obj.get("/UserUnit", 1))
                scale = select_dpi(page, structure, units_per_inch) / units_per_inch
                scale = min(scale, _compute_max_scale(page, max_pixels))
                dpi = round(scale * units_per_inch, 2)
                logger.debug("page %d: rendering at %g dpi", number, dpi)
                render = partial(_render_page, page, scale)
                pixels, text_layer = render(), None
                is_blank = np.ptp(pixels) == 0
                if _has_undecodable_images(page) or (is_blank and _has_corrupt_stream(structure)):
                    raise InputError(
                        f"page {number} is damaged; save the file again, or exclude it with `--pages`"
                    )
                if self._extracts_text:
                    has_annotations = has_visible_annotations(structure)
                    text_layer = extract_text_layer(page, pixels, render, has_annotations)
        return replace(create_page_image(pixels, (dpi, dpi), number), text_layer=text_layer)

    def close(self) -> None:
        """Close the document in both libraries."""
        with pdfium_lock:
            self._resources.close()

    def _open_document(self) -> None:
        self.close()
        with pdfium_lock, ExitStack() as stack:
            self._document = stack.enter_context(closing(_open_with_pdfium(self._file)))
            self._structure = stack.enter_context(_open_with_pikepdf(self._file))
            _initialize_forms(self._document)
            if _is_dynamic_xfa(self._document, self._structure):
                raise InputError(
                    "the PDF is a dynamic XFA form, whose content is not stored in its pages; "
                    "open it in Adobe Acrobat Reader and print it to a new PDF"
                )
            self._page_count, self._rendered_count = len(self._document), 0
            self._resources = stack.pop_all()


def _render_page(page: pypdfium2.PdfPage, scale: float) -> Pixels:
    """Return `page` as uint8 RGB, at `scale` pixels for each unit."""
    with closing(page.render(scale * _ROUNDING_GUARD_FACTOR, rev_byteorder=True)) as bitmap:
        return np.array(bitmap.to_numpy())


def _open_with_pdfium(file: BinaryIO) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(file)
    except pypdfium2.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            raise InputError(
                "the PDF is encrypted; remove its password, for example with `qpdf --decrypt`"
            ) from error
        if error.err_code == raw.FPDF_ERR_SECURITY:
            raise InputError(
                "the PDF is encrypted with a certificate or DRM; save an unencrypted copy"
            ) from error
        raise


def _open_with_pikepdf(file: BinaryIO) -> pikepdf.Pdf:
    """Open `file`, which pdfium has opened without a password."""
    file.seek(0)
    try:
        return pikepdf.open(file)
    except pikepdf.PasswordError:
        # The pages use the Identity crypt filter, so the key is never applied to what we read.
        logger.debug("only the attachments are encrypted; opening with a placeholder key")
        file.seek(0)
        return pikepdf.open(file, password="00" * 32, hex_password=True)


def _initialize_forms(document: pypdfium2.PdfDocument) -> None:
    """Enable rendering of form fields, without pypdfium2's advice to rebuild it for XFA."""

    def is_relevant(record: logging.LogRecord) -> bool:
        return "XFA support" not in record.getMessage()

    library_logger = logging.getLogger(pypdfium2.PdfDocument.__module__)
    library_logger.addFilter(is_relevant)
    try:
        document.init_forms()
    finally:
        library_logger.removeFilter(is_relevant)


def _is_dynamic_xfa(document: pypdfium2.PdfDocument, structure: pikepdf.Pdf) -> bool:
    """Return whether the content exists only as XFA. A static XFA form has it in the pages too."""
    form_type = document.get_formtype()
    if form_type != raw.FORMTYPE_XFA_FOREGROUND:
        return bool(form_type == raw.FORMTYPE_XFA_FULL)  # the catalog sets /NeedsRendering
    for page_index, page_structure in enumerate(structure.pages):
        with closing(document[page_index]) as page, closing(page.get_textpage()) as text_page:
            if _XFA_PLACEHOLDER_TEXT in " ".join(text_page.get_text_range().split()):
                continue
            if raw.FPDFPage_CountObjects(page) or has_visible_annotations(page_structure):
                return False
    return True


def _compute_max_scale(page: pypdfium2.PdfPage, max_pixels: int) -> float:
    """Return the most pixels per unit at which `page` fits `max_pixels` and `MAX_SIDE_PIXELS`."""
    width, height = page.get_size()
    area_scale = math.sqrt(max_pixels / (width * height))
    return float(min(area_scale, MAX_SIDE_PIXELS / max(width, height)))


def _has_undecodable_images(page: pypdfium2.PdfPage) -> bool:
    """Detect the images that pdfium silently omits from `page` because it cannot decode them."""
    area_fractions = (
        placed.area_fraction
        for placed in find_images(page)
        if not placed.image.get_metadata().bits_per_pixel
    )
    return sum(area_fractions) > _MAX_UNDECODABLE_AREA_FRACTION


def _has_corrupt_stream(structure: pikepdf.Page) -> bool:
    """Return whether a content stream or Flate XObject of the page `structure` fails to decode."""
    contents = structure.obj.get("/Contents", pikepdf.Array())
    streams = [*(contents if isinstance(contents, pikepdf.Array) else [contents])]
    streams += [item for item in find_xobjects(structure) if item.get("/Filter") == "/FlateDecode"]
    try:
        for stream in streams:
            stream.read_bytes()
    except pikepdf.PdfError, pikepdf.DataDecodingError:
        return True
    return False
