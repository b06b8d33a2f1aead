"""Ground truth for each word, and the training targets that follow from it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocr_plugins.imaging.arrays import Ints
from ocr_plugins.layout.graph import PhraseGraph
from ocr_plugins.layout.measurement import MeasuredWords
from ocr_plugins.layout.relations import Attribute, Relation
from ocr_plugins.results import ROLES

UNKNOWN = -1
LABEL_DTYPE = np.dtype(
    [
        ("block", "i2"),  # index in reading order
        ("roles", "i2"),  # one bit for each of `ROLES` that the word may have
        ("is_region", "i1"),  # whether `block` may consist of several true blocks
        ("line_y", "f4"),  # of the true baseline, in any frame with the unit of the boxes
        ("rows", "i2", 2),  # start and stop of its cell
        ("columns", "i2", 2),  # the same; outside tables, of its field
        ("attributes", "i1", len(Attribute)),
    ]
)
_MAX_BASELINE_OFFSET_EMS = 0.4  # within one line


@dataclass(frozen=True, eq=False)
class LabeledPage:
    """`labels` has a `LABEL_DTYPE` record for each of `words`; its integers may be `UNKNOWN`."""

    words: MeasuredWords
    labels: NDArray[Any]

    def select(self, indices: Ints) -> LabeledPage:
        """Return the page with only the words at `indices`, which may repeat."""
        words, texts = self.words, [self.words.texts[index] for index in indices.tolist()]
        words = replace(
            words, boxes=words.boxes[indices], texts=texts, styles=words.styles[indices]
        )
        return LabeledPage(words, self.labels[indices])


class Targets(NamedTuple):
    """int8 counterparts of the fields of `Predictions`: 0, 1 or `UNKNOWN`; `roles` marks all valid ones."""

    relations: Ints
    roles: Ints
    attributes: Ints


def encode_roles(*roles: str) -> int:
    """Return the value of the label `roles` that permits these `roles`."""
    return sum(1 << ROLES.index(role) for role in roles)


def create_unknown_labels(count: int) -> NDArray[Any]:
    """Return labels for `count` words that contribute nothing to the loss."""
    return np.full(count, UNKNOWN, LABEL_DTYPE)


def compute_targets(graph: PhraseGraph, labels: NDArray[Any]) -> Targets:
    """Derive the targets for `graph` from the `labels` of its words."""
    first, second = labels[graph.edge_words.T]
    sizes = (graph.boxes[:, 3] - graph.boxes[:, 1])[graph.edges].min(axis=1)
    is_known = (first["block"] >= 0) & (second["block"] >= 0)
    same_block = is_known & (first["block"] == second["block"])
    same_line = np.abs(first["line_y"] - second["line_y"]) < _MAX_BASELINE_OFFSET_EMS * sizes
    has_cells = same_block & (first["columns"][:, 0] >= 0)
    in_table = has_cells & (first["roles"] == encode_roles("table"))
    same_row, same_column = (
        (first[axis][:, 0] < second[axis][:, 1]) & (second[axis][:, 0] < first[axis][:, 1])
        for axis in ("rows", "columns")
    )
    relations = np.empty((len(graph.edges), len(Relation)), np.int8)
    for relation, values, mask in (
        (
            Relation.BLOCK,
            same_block,
            is_known & ~(same_block & (first["is_region"] > 0) & graph.is_vertical),
        ),
        (Relation.LINE, same_block & same_line, same_block | is_known & graph.is_vertical),
        (Relation.CELL, same_row & same_column, in_table | has_cells & ~graph.is_vertical),
        (Relation.ROW, same_row, in_table),
        (Relation.COLUMN, same_column, in_table),
    ):
        relations[:, relation] = np.where(mask, values, UNKNOWN)
    nodes = labels[graph.end_words[:, 0]]
    roles = (nodes["roles"][:, None] >> np.arange(len(ROLES)) & 1).astype(np.int8)
    return Targets(relations, roles, nodes["attributes"])
