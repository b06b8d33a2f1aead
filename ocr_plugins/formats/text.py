"""Plain text, with a form feed between pages."""

from ocr_plugins.formats.writer import Writer
from ocr_plugins.results import Document, Page


class TextWriter(Writer):
    suffix = ".txt"
    separator = b"\f"

    def format_page(self, page: Page) -> str:
        return "\f" * (self.pages_written > 0) + Document((page,)).text
