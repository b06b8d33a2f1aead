"""CSV: one file for each table."""

import csv
import io
import logging
import re
import unicodedata
from typing import Self

from ocr_plugins.formats.pdf_image import PdfImage
from ocr_plugins.formats.tables import build_cell_grid
from ocr_plugins.formats.writer import OutputOpener, Writer
from ocr_plugins.results import Block, Page

log = logging.getLogger(__name__)

_FORMULA_PREFIXES = ("=", "+", "-", "@")
_CURRENCY = "[$\u00a2-\u00a5\u20a0-\u20c0]"
# Spreadsheets read these as values: a signed number, or dashes alone for "none".
_VALUE = re.compile(rf"[-+]{_CURRENCY}?[.,]?\d[\d.,]*([eE][-+]?\d+)? ?(%|{_CURRENCY})?|-|\+")


class CsvWriter(Writer):
    suffix = ".csv"
    _open_output: OutputOpener
    _table_count = 0

    @classmethod
    def create(cls, open_output: OutputOpener, name: str) -> Self:
        writer = cls(io.BytesIO(), name)
        writer._open_output = open_output
        return writer

    def add(self, page: Page, image: PdfImage | None = None) -> None:
        for block in page.blocks:
            if block.is_table and block.text:
                self._table_count += 1
                file = self._open_output(f"-table-{self._table_count}{self.suffix}")
                file.write(_encode_table(block))

    def finish(self) -> None:
        if not self._table_count:
            log.warning("%r has no table to write as CSV", self.name)


def _encode_table(block: Block) -> bytes:
    """Return `block` in UTF-8. Excel needs a byte order mark for anything but ASCII."""
    csv.writer(buffer := io.StringIO()).writerows(
        [_escape_formula(cell.text) if cell else "" for cell in row]
        for row in build_cell_grid(block)
    )
    text = buffer.getvalue()
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def _escape_formula(text: str) -> str:
    """Prefix an apostrophe to `text` if a spreadsheet would evaluate it as a formula."""
    folded = unicodedata.normalize("NFKC", text)  # full-width operators start formulas too
    is_formula = folded.startswith(_FORMULA_PREFIXES) and not _VALUE.fullmatch(folded)
    return f"'{text}" if is_formula else text
