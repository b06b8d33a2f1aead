"""The outputs of the relation model."""

from dataclasses import dataclass
from enum import IntEnum

from ocr_plugins.imaging.arrays import Floats


class Relation(IntEnum):
    """What the two phrases of an edge may share. A table is one block."""

    BLOCK = 0
    LINE = 1  # a printed line of a block
    CELL = 2  # outside tables: a field, such as a label or its value
    ROW = 3
    COLUMN = 4


class Attribute(IntEnum):
    """Binary properties of a phrase."""

    TABLE_HEADER = 0
    SPANS_COLUMNS = 1
    SPANS_ROWS = 2
    CENTERED_IN_COLUMNS = 3  # of a spanning cell; otherwise the text is at the span's start
    CENTERED_IN_ROWS = 4


@dataclass(frozen=True, eq=False)
class Predictions:
    """Probabilities: (edges, `Relation`), (nodes, `ROLES`) and (nodes, `Attribute`)."""

    relations: Floats
    roles: Floats
    attributes: Floats
