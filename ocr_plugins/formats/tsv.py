"""Tesseract's TSV format. Each block has one paragraph."""

from ocr_plugins.formats.writer import Writer, list_recognized_blocks
from ocr_plugins.results import Box, Page

_COLUMNS = "level page_num block_num par_num line_num word_num left top width height conf text"


class TsvWriter(Writer):
    suffix = ".tsv"

    def format_header(self) -> str:
        return _COLUMNS.replace(" ", "\t") + "\n"

    def format_page(self, page: Page) -> str:
        rows = [_format_row((page.number,), Box(0, 0, page.width, page.height))]
        for block_number, (block, lines) in enumerate(list_recognized_blocks(page), 1):
            paragraph = (page.number, block_number, 1)
            rows += [_format_row(paragraph[:2], block.box), _format_row(paragraph, block.box)]
            for line_number, (line, words) in enumerate(lines, 1):
                rows.append(_format_row((*paragraph, line_number), line.box))
                for number, word in enumerate(words, 1):
                    rows.append(
                        _format_row(
                            (*paragraph, line_number, number),
                            word.box,
                            f"{word.confidence:.6f}",
                            word.text,
                        )
                    )
        return "".join(rows)


def _format_row(indices: tuple[int, ...], box: Box, confidence: str = "-1", text: str = "") -> str:
    cells = (
        len(indices),
        *(*indices, 0, 0, 0, 0)[:5],
        box.left,
        box.top,
        box.width,
        box.height,
        confidence,
        text,
    )
    return "\t".join(map(str, cells)) + "\n"
