"""The contents of a table: its column kinds, and its cells with their spans."""

from dataclasses import dataclass
from itertools import islice

from ocr_plugins.training.layout.schematic.canvas import CENTER, LEFT, RIGHT, Canvas, Font
from ocr_plugins.training.layout.schematic.text import NUMBER_FORMATS

MAX_WORD_COUNTS = {"word": 1, "phrase": 4, "long phrase": 8, "prose": 40}


@dataclass
class Cell:
    """`rows` and `columns` are each a start and a stop."""

    rows: tuple[int, int]
    columns: tuple[int, int]
    tokens: list[str]
    font: Font
    alignment: float | None  # `None` for that of its column
    indent: float = 0

    @property
    def is_spanning(self) -> bool:
        """Whether it has several columns."""
        return self.columns[1] - self.columns[0] > 1


def sample_column_kinds(canvas: Canvas, width_ems: float) -> list[str]:
    """Return a key of `MAX_WORD_COUNTS` or one of `NUMBER_FORMATS` for each column."""
    rng = canvas.rng
    style = rng.choose_weighted(
        {"numeric": 5, "mixed": 4, "text": 3, "digits": 1.2, "prose": 1.2 * (width_ems > 24)}
    )
    if style == "digits":
        return [rng.choice(NUMBER_FORMATS[:5])] * rng.choice(
            (2, 3, rng.randint(3, max(int(width_ems / 2.6), 3)))
        )
    if style == "prose":
        count = rng.randint(2, min(int(width_ems / 8), 5))
        return [rng.choice(("prose", "prose", "long phrase", "word")) for _ in range(count - 1)] + [
            "prose"
        ]
    count = max(
        min(
            rng.choice((2, 2, 2, 3, 3, 4, 4, 5, 5, 6, 7, 9, 12, 16)),
            int(width_ems / (9 if style == "text" else 5)),
        ),
        2,
    )
    shared = rng.choice(NUMBER_FORMATS) if rng.bernoulli(0.5) else None
    text_probability = {"numeric": 0, "mixed": 0.45, "text": 0.9}[style]
    text_kinds = {"word": 3, "phrase": 4, "long phrase": 1.5, "prose": 4 if style == "text" else 1}
    kinds = [
        rng.choose_weighted(text_kinds)
        if rng.bernoulli(text_probability)
        else shared or rng.choice(NUMBER_FORMATS)
        for _ in range(count)
    ]
    if rng.bernoulli(0.8):
        kinds[0] = rng.choice(("word", "phrase", "phrase", "long phrase"))
    if style != "numeric" and width_ems > 35 and rng.bernoulli(0.25):
        kinds[-1] = "prose"  # remarks
    if count > 2 and rng.bernoulli(0.15):
        kinds[:2] = rng.choice(("{d}", "{d}.", "{d}{e}")), kinds[0]
    return kinds


def sample_header(canvas: Canvas, kinds: list[str], header_count: int, font: Font) -> list[Cell]:
    """Return the cells of `header_count` rows above columns of `kinds`."""
    rng, case = canvas.rng, canvas.text.sample_case()
    font = font._replace(
        is_bold=rng.bernoulli(0.55), background=rng.choice((0, 0, 0, 0, -0.15, -0.7))
    )
    is_centered, max_word_count, is_numeric = (
        rng.bernoulli(0.5),
        rng.choice((1, 1, 2, 3, 6)),
        rng.bernoulli(0.12),
    )
    cells, column = [], 0

    def add_cell(rows: tuple[int, int], columns: tuple[int, int]) -> None:
        tokens = canvas.text.sample_phrase(rng.randint(1, max_word_count), case)
        if is_numeric and columns[0] and rows[1] == header_count:
            tokens = canvas.text.sample_number("20{d}{e}")
        elif rng.bernoulli(0.1):
            tokens.append(rng.choice(("(%)", "(kg)", "(n=12)")))
        elif columns[0] == 0 and len(kinds) > 2 and rng.bernoulli(0.2):
            tokens = []
        alignment = (
            CENTER if is_centered or (columns[1] - columns[0] > 1 and rng.bernoulli(0.8)) else None
        )
        cells.append(Cell(rows, columns, tokens, font, alignment))

    while header_count and column < len(kinds):
        span = (
            min(rng.choice((1, 2, 2, 3, 4)), len(kinds) - column)
            if header_count > 1 and column
            else 1
        )
        add_cell((0, 1 if span > 1 else header_count), (column, column + span))
        for index in range(column, column + span) if span > 1 else ():
            add_cell((1, 2), (index, index + 1))
        column += span
    if header_count > 1 and not any(cell.is_spanning for cell in cells):
        cells = []
        add_cell((0, 1), (0, len(kinds)))
        for index in range(len(kinds)):
            add_cell((1, 2), (index, index + 1))
    return cells


def sample_body(
    canvas: Canvas, kinds: list[str], rows: range, font: Font, is_blank: bool, is_ruled: bool
) -> list[Cell]:
    """Return the cells of `rows`.

    If `is_blank`, most after the first column are empty, as on a worksheet. Unless `is_ruled`, only
    those of the first column may span rows.
    """
    rng, text, cells = canvas.rng, canvas.text, []
    case, number_alignment = (
        rng.choice(("sentence", "sentence", "title", "upper", "lower")),
        rng.choice((RIGHT, RIGHT, CENTER, LEFT)),
    )
    text_alignment, mixed_probability = (
        rng.choice((LEFT, LEFT, LEFT, LEFT, CENTER)),
        rng.choice((0, 0.1, 0.5)),
    )
    empty_probabilities = [
        rng.choice((0, 0, 0, 0.05, 0.2, 0.7, 0.9)) * (index > 0) for index in range(len(kinds))
    ]
    if rng.bernoulli(0.55):
        empty_probabilities = [0] * len(kinds)
    if is_blank:
        empty_probabilities[1:] = [rng.choice((0.8, 1, 1, 1))] * (len(kinds) - 1)
    section_probability = 0.2 * rng.bernoulli(0.18)
    group_probability = (
        rng.choice((0.5, 1)) * rng.bernoulli(0.25) * (len(kinds) > 2 and not section_probability)
    )
    indent, is_first_bold, is_banded = (
        rng.uniform(0, 1.5) * bool(section_probability),
        rng.bernoulli(0.15),
        rng.bernoulli(0.12),
    )
    max_prose_length = rng.choice((12, 25, MAX_WORD_COUNTS["prose"], 70, 100))
    dash_probability = rng.choice((0, 0, 0.3, 1)) * (not is_blank)
    # The cells of these columns span the rows of a group.
    grouped_columns = rng.choice(((0,), (0,), (0,), (len(kinds) - 1,), (0, len(kinds) - 1), (0, 1)))
    grouped_columns = grouped_columns if is_ruled else (0,)
    group_start, group_stop, has_levels = 0, 0, rng.bernoulli(0.15)
    prefix = rng.choice(("$", "RM", "-")) * rng.bernoulli(0.08)
    for row in rows:
        row_font = font._replace(
            background=-0.08 * (is_banded and row % 2),
            is_bold=row == rows[-1] and rng.bernoulli(0.2),
        )
        if row < rows[-1] and rng.bernoulli(section_probability):
            tokens = text.sample_phrase(rng.randint(1, 5), case)
            cells.append(
                Cell(
                    (row, row + 1),
                    (0, len(kinds)),
                    tokens,
                    font._replace(is_bold=rng.bernoulli(0.6)),
                    LEFT,
                )
            )
            continue
        has_no_values = rng.bernoulli(0.1 * dash_probability)
        if row >= group_stop:
            group_size = rng.choice((2, 2, 3, 4, 5)) if rng.bernoulli(group_probability) else 1
            group_start, group_stop = row, min(row + group_size, rows.stop)
        for column, kind in enumerate(kinds):
            if column in grouped_columns and row > group_start:
                continue
            stop = group_stop if column in grouped_columns else row + 1
            if has_no_values and kind not in MAX_WORD_COUNTS:
                tokens = ["-"]
            elif rng.bernoulli(empty_probabilities[column]):
                tokens = ["-"] * rng.bernoulli(dash_probability)
            elif kind == "prose":
                tokens = list(islice(text.sample_prose(), rng.randint(3, max_prose_length)))
                tokens = ["•"] * rng.bernoulli(0.1) + tokens
            elif kind in MAX_WORD_COUNTS:
                tokens = text.sample_phrase(rng.randint(1, MAX_WORD_COUNTS[kind]), case)
            else:
                tokens = text.sample_number(
                    rng.choice(NUMBER_FORMATS[:10]) if rng.bernoulli(mixed_probability) else kind
                )
                tokens = [prefix] * bool(prefix) + tokens
            if column == 0 and has_levels:
                indent = rng.choice((0, 1, 1, 2))
                tokens = text.sample_number("{d}.") * (indent == 2) + tokens
            alignment = text_alignment if kind in MAX_WORD_COUNTS else number_alignment
            cell_font = (
                row_font._replace(is_bold=True) if is_first_bold and column == 0 else row_font
            )
            cells.append(
                Cell(
                    (row, stop),
                    (column, column + 1),
                    tokens,
                    cell_font,
                    alignment,
                    indent * (column == 0),
                )
            )
    return cells
