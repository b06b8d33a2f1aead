"""The base class and the helpers of all writers."""

import re
from collections.abc import Callable
from typing import BinaryIO, Self
from xml.etree import ElementTree

from ocr_plugins.errors import OutputError
from ocr_plugins.formats.pdf_image import PdfImage
from ocr_plugins.results import Block, Line, Page, Word

type OutputOpener = Callable[[str], BinaryIO]  # opens the output with the given suffix

_INVALID_XML_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Writer:
    """Writes a document to `file`, one page at a time. `name` is the input's file name."""

    suffix: str
    separator: bytes | None = None  # between two documents in one stream, if the format allows it

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file, self.name, self.pages_written = file, name, 0
        self.write(self.format_header())

    @classmethod
    def create(cls, open_output: OutputOpener, name: str) -> Self:
        """Return a writer for the input `name` that gets its files from `open_output`."""
        return cls(open_output(cls.suffix), name)

    def add(self, page: Page, image: PdfImage | None = None) -> None:
        """Write `page`. Only a PDF uses its `image`."""
        self.write(self.format_page(page))
        self.pages_written += 1

    def finish(self) -> None:
        """End the document. The file stays open."""
        self.write(self.format_footer())

    def write(self, text: str) -> None:
        # A file name that is not UTF-8 has lone surrogates, which this escapes as JSON does.
        self._file.write(text.encode(errors="backslashreplace"))

    def format_header(self) -> str:
        """Return the text before the first page."""
        return ""

    def format_page(self, page: Page) -> str:
        """Return `page` in this format."""
        raise NotImplementedError

    def format_footer(self) -> str:
        """Return the text after the last page."""
        return ""


def create_single_file_opener(file: BinaryIO) -> OutputOpener:
    """Return an opener that gives `file` once, and then raises `OutputError`."""
    files = iter([file])

    def open_output(suffix: str) -> BinaryIO:
        if (output := next(files, None)) is None:
            raise OutputError(
                "it has several tables, which need a file each; give `-o` a directory"
            )
        return output

    return open_output


def list_recognized_blocks(page: Page) -> list[tuple[Block, list[tuple[Line, list[Word]]]]]:
    """Return the blocks of `page` with their lines and words, omitting those without text."""
    return [
        (
            block,
            [
                (line, [word for word in line.words if word.text])
                for line in block.lines
                if line.text
            ],
        )
        for block in page.blocks
        if block.text
    ]


def serialize_xml(element: ElementTree.Element, short_empty_elements: bool = True) -> str:
    """Return `element` as indented XML, with characters that XML forbids replaced by U+FFFD."""
    ElementTree.indent(element, " ")
    text = ElementTree.tostring(element, "unicode", short_empty_elements=short_empty_elements)
    return _INVALID_XML_CHARACTERS.sub("\ufffd", text) + "\n"
