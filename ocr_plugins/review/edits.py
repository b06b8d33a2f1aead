"""The edits that the browser requests, and the error for one that is based on outdated text."""

import msgspec

from ocr_plugins.errors import OcrError

type CellTexts = dict[str, str]  # by column index; the key is "" outside a table


class ConflictError(OcrError):
    """The stored page differs from the one that an edit is based on."""


class SetText(msgspec.Struct, tag="set"):
    """Replace the text of a line, if it is one of `expected`. `accepted=None` keeps that flag."""

    line_id: str
    expected: list[CellTexts]
    cells: CellTexts
    accepted: bool | None = None


class DeleteLine(msgspec.Struct, tag="delete"):
    """Delete a line, if its text is one of `expected`."""

    line_id: str
    expected: list[CellTexts]


class AddLine(msgspec.Struct, tag="add"):
    """Add an empty line with `box`: left, top, right and bottom."""

    box: tuple[int, int, int, int]


class Undo(msgspec.Struct, tag="undo"):
    """Revert the edit `edit_id`. Reverting an `Undo` repeats the edit."""

    edit_id: str


type LineEdit = SetText | DeleteLine | AddLine


def parse_edit(data: bytes) -> LineEdit | Undo:
    """Parse the JSON `data`. Raise `msgspec.DecodeError` if it is not an edit."""
    edit: LineEdit | Undo = msgspec.json.decode(data, type=SetText | DeleteLine | AddLine | Undo)
    return edit
