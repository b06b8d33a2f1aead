"""The cell grid of a table block, for the formats that write tables."""

from bisect import bisect_left
from typing import NamedTuple

from ocr_plugins.results import Block


class TableCell(NamedTuple):
    """A cell at its first grid position."""

    text: str
    row_span: int = 1
    column_span: int = 1


type CellGrid = list[list[TableCell | None]]


def build_cell_grid(block: Block) -> CellGrid:
    """Return the rows of the table `block`, with `None` at positions that a spanning cell covers.

    The grid has the shape of `block.cells`, so spans count only rows and columns in which some
    cell starts.
    """
    grid: CellGrid = [[TableCell(" ".join(text.split())) for text in row] for row in block.cells]
    words = [
        (row, word)
        for row, line in enumerate(block.lines)
        for word in line.words
        if word.column is not None
    ]
    columns = sorted({word.column or 0 for _, word in words})
    rows = sorted({word.row or 0 for _, word in words})
    for row, word in words:
        first_row, first_column = word.row or 0, word.column or 0
        column = bisect_left(columns, first_column)
        row_span = bisect_left(rows, first_row + word.row_span) - bisect_left(rows, first_row)
        column_span = bisect_left(columns, first_column + word.column_span) - column
        covered = [
            (other_row, other_column)
            for other_row in range(row, min(row + row_span, len(grid)))
            for other_column in range(column, column + column_span)
        ][1:]
        # A span over another cell's text is ignored, so that no text is lost.
        if (cell := grid[row][column]) and all(grid[r][c] == TableCell("") for r, c in covered):
            grid[row][column] = TableCell(cell.text, row_span, column_span)
            for other_row, other_column in covered:
                grid[other_row][other_column] = None
    return grid
