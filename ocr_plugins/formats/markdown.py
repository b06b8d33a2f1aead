"""Markdown with GitHub's tables. A thematic break separates pages."""

import html
import re
from collections.abc import Container, Sequence
from statistics import median

from ocr_plugins.formats.reflow import find_compounds, reflow_lines
from ocr_plugins.formats.tables import CellGrid, TableCell, build_cell_grid
from ocr_plugins.formats.writer import Writer
from ocr_plugins.results import Block, Line, Page

_HEADING_SIZE_RATIOS = (1.6, 1.15)  # to the page's median text size, for levels 1 and 2
_BULLET = re.compile(r"[-*+•·∙◦○●▪■□▫‣⁃–—►▸▶➢➤»]\s+|[•◦●▪■‣►▸▶➢➤]")
_LIST_NUMBER = re.compile(r"([0-9]{1,9})([.)])\s+")
# Characters that can start inline markup, in the contexts where they do.
_INLINE_MARKUP = re.compile(
    r"""\\(?=[!-/:-@\[-`{-~]|$)
    | \](?=[(:]) | \[(?=\^)
    | <(?=[a-zA-Z/!?]|\S+@)
    | &(?=\#?\w+;)
    | \$(?=\S(?:[^$]*\S)?\$(?!\d))""",
    re.VERBOSE,
)
# Delimiters that need a partner. One between spaces, or `_` inside a word, is literal.
_PAIRED_DELIMITERS = (
    re.compile("`"),
    re.compile(r"(?<=\S)\*|\*(?=\S)"),
    re.compile(r"(?<=\S)~|~(?=\S)"),
    re.compile(r"(?<![^\W_])_|_(?![^\W_])"),
)
_BLOCK_MARKUP = re.compile(r"^(?=#{1,6}(\s|$)|>|[-+*_](\s|$)|[-=:|][-=:|\s]*$)")


class MarkdownWriter(Writer):
    suffix = ".md"
    separator = b"\n---\n\n"

    def format_page(self, page: Page) -> str:
        compounds, body_size = find_compounds(page), _measure_text_size(page.lines)
        parts, previous_marker = list[str](), ""
        for block in (block for block in page.blocks if block.text):
            marker = ""
            if block.is_table:
                text = _format_table(build_cell_grid(block), block.header_row_count)
            elif block.role == "heading":
                text = _format_heading(block, compounds, body_size)
            elif block.role == "list_item":
                marker, text = _format_list_item(block, compounds)
            else:
                text = _escape_paragraph(reflow_lines(block.lines, compounds))
            parts += [_get_separator(previous_marker, marker)] * bool(parts) + [f"{text}\n"]
            previous_marker = marker
        return self.separator.decode() * (self.pages_written > 0) + "".join(parts)


def _measure_text_size(lines: Sequence[Line]) -> float:
    """Return the median size of `lines` in pixels, weighted by their word counts."""
    return median([line.size or line.box.height for line in lines for _ in line.words] or [0])


def _get_separator(previous_marker: str, marker: str) -> str:
    """Return what goes between two blocks with these list markers, empty for other blocks."""
    previous, current = (_LIST_NUMBER.match(text) for text in (previous_marker, marker))
    if previous and current and previous[2] == current[2]:
        # A renderer numbers a list consecutively, so a jump needs a new list.
        return "" if int(current[1]) == int(previous[1]) + 1 else "\n<!-- -->\n\n"
    return "" if marker and marker == previous_marker else "\n"


def _format_heading(block: Block, compounds: Container[str], body_size: float) -> str:
    size = _measure_text_size(block.lines)
    level = 1 + sum(size < ratio * body_size for ratio in _HEADING_SIZE_RATIOS)
    text = _escape_inline(" ".join(reflow_lines(block.lines, compounds)))
    return "#" * level + " " + re.sub(r"(?<!\S)(?=#+$)", r"\\", text)


def _format_list_item(block: Block, compounds: Container[str]) -> tuple[str, str]:
    """Return the Markdown marker of `block`, and its text with that marker."""
    first, *rest = reflow_lines(block.lines, compounds)
    marker = "- "
    if number := _LIST_NUMBER.match(first):
        marker, first = number[0], first[number.end() :]
    elif (bullet := _BULLET.match(first)) and first[bullet.end() :]:
        first = first[bullet.end() :].lstrip()
    return marker, marker + _escape_paragraph([first, *rest]).replace(
        "\n", "\n" + " " * len(marker)
    )


def _format_table(grid: CellGrid, header_row_count: int) -> str:
    cells = [[cell for cell in row if cell] for row in grid]
    if header_row_count > 1 or any(None in row for row in grid):
        rows = (
            "".join(_format_html_cell(cell, index < header_row_count) for cell in row)
            for index, row in enumerate(cells)
        )
        return "<table>\n" + "".join(f"<tr>{row}</tr>\n" for row in rows) + "</table>"
    header, *body = (
        [_escape_inline(cell.text).replace("|", r"\|") for cell in row] for row in cells
    )
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))


def _format_html_cell(cell: TableCell, is_header: bool) -> str:
    tag = "th" if is_header else "td"
    spans = {"rowspan": cell.row_span, "colspan": cell.column_span}
    attributes = "".join(f' {name}="{span}"' for name, span in spans.items() if span > 1)
    return f"<{tag}{attributes}>{html.escape(cell.text, quote=False)}</{tag}>"


def _escape_paragraph(lines: Sequence[str]) -> str:
    """Return `lines` as one paragraph, in which no line starts another kind of block."""
    escaped = []
    for index, line in enumerate(_escape_inline("\n".join(lines)).split("\n")):
        # Only a list that starts at 1 can interrupt a paragraph.
        list_start = r"^(0*1)(?=[.)]\s)" if index else r"^([0-9]{1,9})(?=[.)](\s|$))"
        escaped.append(re.sub(list_start, r"\1\\", _BLOCK_MARKUP.sub(r"\\", line)))
    return "\n".join(escaped)


def _escape_inline(text: str) -> str:
    """Return `text` with a backslash before each character that would start inline markup."""
    positions = {match.start() for match in _INLINE_MARKUP.finditer(text)}
    positions |= {match.start() for match in re.finditer(r"\\\n", text)}  # a hard line break
    for delimiter in _PAIRED_DELIMITERS:
        if len(matches := list(delimiter.finditer(text))) > 1:
            positions |= {match.start() for match in matches}
    return "".join("\\" * (index in positions) + character for index, character in enumerate(text))
