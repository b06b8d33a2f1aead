"""Applying edits to a page. A line is identified by its box, which no edit changes."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ocr_plugins.errors import InputError
from ocr_plugins.results import Block, Box, Line, Page, Word
from ocr_plugins.review.edits import AddLine, CellTexts, ConflictError, DeleteLine, LineEdit
from ocr_plugins.review.line_geometry import compute_box_distance
from ocr_plugins.review.word_alignment import align_words, create_empty_word, normalize_text


def apply_edit(page: Page, edit: LineEdit) -> Page:
    """Return `page` after `edit`. Raise `ConflictError` if its line has changed or is missing."""
    if isinstance(edit, AddLine):
        return _add_line(page, Box(*edit.box))
    if (position := index_lines(page).get(edit.line_id)) is None:
        raise ConflictError("the line was deleted in another tab or program")
    block_index, line_index = position
    block = page.blocks[block_index]
    line = block.lines[line_index]
    # A repeated request finds its own text, and succeeds.
    allowed = edit.expected if isinstance(edit, DeleteLine) else [*edit.expected, edit.cells]
    if _normalize_cells(get_cell_texts(block, line)) not in map(_normalize_cells, allowed):
        raise ConflictError("the line was changed in another tab, or by re-reading")
    if isinstance(edit, DeleteLine):
        return _replace_block(page, block_index, _splice_lines(block, line_index, None))
    line = _set_cell_texts(block, line_index, _normalize_cells(edit.cells))
    line = line if edit.accepted is None else replace(line, accepted=edit.accepted)
    lines = (*block.lines[:line_index], line, *block.lines[line_index + 1 :])
    return _replace_block(page, block_index, replace(block, lines=lines))


def index_lines(page: Page) -> dict[str, tuple[int, int]]:
    """Return the block index and line index for each line ID of `page`, in reading order."""
    positions, box_counts = {}, Counter[Box]()
    for block_index, block in enumerate(page.blocks):
        for line_index, line in enumerate(block.lines):
            line_id = "-".join(map(str, (*line.box, box_counts[line.box])))
            positions[line_id] = block_index, line_index
            box_counts[line.box] += 1
    return positions


def list_columns(block: Block) -> list[int | None]:
    """Return the column indices of `block`; `[None]` if it is not a table."""
    columns = {word.column for line in block.lines for word in line.words} or {None}
    return sorted(columns, key=lambda column: -1 if column is None else column)


def get_cell_key(column: int | None) -> str:
    """Return the key of `column` in `CellTexts`."""
    return "" if column is None else str(column)


def get_cell_texts(block: Block, line: Line) -> CellTexts:
    """Return the text of `line` in each column of `block`."""
    return {get_cell_key(column): line.text_of(column) for column in list_columns(block)}


def _normalize_cells(cells: CellTexts) -> CellTexts:
    return {key: normalized for key, text in cells.items() if (normalized := normalize_text(text))}


def _set_cell_texts(block: Block, line_index: int, cells: CellTexts) -> Line:
    line, columns = block.lines[line_index], list_columns(block)
    if cells == _normalize_cells(get_cell_texts(block, line)):
        return line
    if not cells.keys() <= set(map(get_cell_key, columns)):
        raise ConflictError("the table's columns have changed")
    words, texts = [], []
    for column in columns:
        cell_words = [word for word in line.words if word.column == column]
        text, new_text = line.text_of(column), cells.get(get_cell_key(column), "")
        if new_text != normalize_text(text):
            cell_words = cell_words or [_create_empty_cell(block, line.box, line_index, column)]
            cell_words, text = align_words(cell_words, text, new_text, line.angle), new_text
        words += cell_words
        texts.append(text)
    return replace(line, text=" ".join(filter(None, texts)), words=tuple(words))


def _create_empty_cell(block: Block, line_box: Box, line_index: int, column: int | None) -> Word:
    """Return an empty word where `column` of `block` crosses the row at `line_box`."""
    if column is None:
        return create_empty_word(line_box)
    words = [word for line in block.lines for word in line.words if word.column == column]
    column_box = Box.union(word.box for word in words)
    if round(block.lines[0].angle / 90) % 2:
        box = column_box._replace(left=line_box.left, right=line_box.right)
    else:
        box = column_box._replace(top=line_box.top, bottom=line_box.bottom)
    return replace(create_empty_word(box), row=line_index, column=column)


def _add_line(page: Page, box: Box) -> Page:
    """Insert a line with `box` next to the nearest line, in that line's block."""
    if not (0 <= box.left < box.right <= page.width and 0 <= box.top < box.bottom <= page.height):
        raise InputError(f"the box {list(box)} is empty or outside the page")
    if not page.lines:
        line = Line("", box, page.angle, (create_empty_word(box),))
        return replace(page, blocks=(*page.blocks, Block(box, (line,))), edited=True)
    block_index, line_index = min(
        index_lines(page).values(),
        key=lambda pair: compute_box_distance(page.blocks[pair[0]].lines[pair[1]].box, box),
    )
    block = page.blocks[block_index]
    nearest = block.lines[line_index]
    if any(line.box == box for line in page.lines):
        raise InputError(f"a line with the box {list(box)} already exists")
    x_offset, y_offset = (sum(box[axis::2]) - sum(nearest.box[axis::2]) for axis in (0, 1))
    radians = math.radians(nearest.angle)
    line_index += y_offset * math.cos(radians) - x_offset * math.sin(radians) >= 0
    word = _create_empty_cell(block, box, line_index, list_columns(block)[0])
    line = Line("", box, nearest.angle, (word,))
    return _replace_block(page, block_index, _splice_lines(block, line_index, line))


def _splice_lines(block: Block, index: int, inserted: Line | None) -> Block:
    """Insert the line `inserted` at `index`, or if it is `None` delete the line at `index`."""
    shift = 1 if inserted else -1

    def renumber_row(word: Word) -> Word:
        if word.row is None:
            return word
        if word.row >= index:
            return replace(word, row=word.row + shift)
        return replace(word, row_span=word.row_span + shift * (word.row + word.row_span > index))

    lines = [replace(line, words=tuple(map(renumber_row, line.words))) for line in block.lines]
    lines[index : index + (not inserted)] = [inserted] if inserted else []
    return replace(
        block,
        box=Box.union(line.box for line in lines) if lines else block.box,
        lines=tuple(lines),
        header_row_count=block.header_row_count + shift * (index < block.header_row_count),
    )


def _replace_block(page: Page, index: int, block: Block) -> Page:
    """Return `page` with `block` at `index`, or without that block if it has no lines."""
    if block == page.blocks[index]:
        return page
    replacement: Sequence[Block] = [block] if block.lines else []
    blocks = (*page.blocks[:index], *replacement, *page.blocks[index + 1 :])
    return replace(page, blocks=blocks, edited=True)
