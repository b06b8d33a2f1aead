"""Editing a PDF page's content streams, without changing how it is rendered."""

import zlib
from collections.abc import Collection
from typing import NamedTuple

import pikepdf
from pikepdf import ContentStreamInstruction, Dictionary, Name, Operator

from ocr_plugins.formats.pdf_existing_text import TextGroup, normalize_font_name
from ocr_plugins.formats.pdf_text import FONT

_INVISIBLE_RENDER_MODE = 3
_SHOW_TEXT_OPERATORS = ("Tj", "TJ", "'", '"')
# Extractors ignore an empty replacement text, so it is a space.
_BEGIN_SUPPRESSION = ContentStreamInstruction(
    [Name.Span, Dictionary(ActualText=" ")], Operator("BDC")
)
_END_SUPPRESSION = ContentStreamInstruction([], Operator("EMC"))


class _TextState(NamedTuple):
    font_name: str = ""
    render_mode: int = 0


def add_text_layer(
    pdf: pikepdf.Pdf, page: pikepdf.Page, content: str, font: pikepdf.Object
) -> None:
    """Add `content`, invisible text in `font`, to `page` of `pdf`.

    It precedes the page's content, whose final graphics state is unknown.
    """
    resources = _copy_dictionary(page.obj.get("/Resources"))
    resources.Font = fonts = _copy_dictionary(resources.get("/Font"))
    font_name = _find_unused_name(fonts, "/OcrText")
    fonts[font_name] = font
    page.obj.Resources = resources
    layer = _create_stream(pdf, f"q\n{content.replace(FONT, font_name)}Q\n".encode())
    contents = page.obj.get("/Contents", pikepdf.Array())
    streams = contents.as_list() if isinstance(contents, pikepdf.Array) else [contents]
    page.obj.Contents = pikepdf.Array([layer, *streams])


def suppress_text(pdf: pikepdf.Pdf, page: pikepdf.Page, groups: Collection[TextGroup]) -> None:
    """Delete the invisible text of `groups` from `page`, and exclude the painted from extraction.

    Streams and resources are copied, since other pages may share them.
    """
    resources = page.obj.get("/Resources", Dictionary())
    if edited := _edit_content(pdf, page, resources, groups, _TextState(), ()):
        page.obj.Contents, page.obj.Resources = edited


def _edit_content(
    pdf: pikepdf.Pdf,
    content: pikepdf.Page | pikepdf.Object,
    resources: pikepdf.Object,
    groups: Collection[TextGroup],
    state: _TextState,
    parent_forms: tuple[tuple[int, int], ...],
) -> tuple[pikepdf.Stream, Dictionary] | None:
    """Return the new stream and resources of a page or form, or `None` if it is unchanged."""
    instructions = [[instruction] for instruction in pikepdf.parse_content_stream(content)]
    xobjects, fonts = (_copy_dictionary(resources.get(key)) for key in ("/XObject", "/Font"))
    saved_states, invisible_indices, is_changed = list[_TextState](), list[int](), False
    for index, [instruction] in enumerate(instructions):
        match str(instruction.operator), list(instruction.operands):
            case "q", _:
                saved_states.append(state)
            case "Q", _ if saved_states:
                state = saved_states.pop()
            case "Tr", [int()]:
                state = state._replace(render_mode=int(instruction.operands[0]))
            case "Tf", [Name() as name, _]:
                state = state._replace(font_name=_get_font_name(fonts.get(name)))
            case operator, [*_, _] if operator in _SHOW_TEXT_OPERATORS:
                is_invisible = state.render_mode == _INVISIBLE_RENDER_MODE
                if not is_invisible:  # its position may depend on the preceding invisible text
                    invisible_indices.clear()
                if (None if is_invisible else state.font_name) in groups:
                    instructions[index] = [_BEGIN_SUPPRESSION, instruction, _END_SUPPRESSION]
                    invisible_indices += [index] * is_invisible
                    is_changed = True
            case "ET", _:
                for invisible_index in invisible_indices:
                    instructions[invisible_index] = [_clear_text(instructions[invisible_index][1])]
                invisible_indices.clear()
            case "Do", [Name() as name]:
                form = xobjects.get(name)
                if form is None or form.get("/Subtype") != Name.Form or form.objgen in parent_forms:
                    continue
                form_resources, forms = (
                    form.get("/Resources", resources),
                    (*parent_forms, form.objgen),
                )
                if edited := _edit_content(pdf, form, form_resources, groups, state, forms):
                    new_name = Name(_find_unused_name(xobjects, "/OcrForm"))
                    xobjects[new_name] = _copy_form(form, *edited)
                    instructions[index] = [ContentStreamInstruction([new_name], Operator("Do"))]
                    is_changed = True
    if not is_changed:
        return None
    flattened = [instruction for replacements in instructions for instruction in replacements]
    drawn_names = {str(item.operands[0]) for item in flattened if str(item.operator) == "Do"}
    new_resources = _copy_dictionary(resources)
    new_resources.XObject = Dictionary(
        {
            name: xobject
            for name, xobject in xobjects.items()
            # The replaced forms must not stay referenced.
            if name in drawn_names or xobject.get("/Subtype") != Name.Form
        }
    )
    return _create_stream(pdf, pikepdf.unparse_content_stream(flattened)), new_resources


def _clear_text(
    instruction: ContentStreamInstruction | pikepdf.ContentStreamInlineImage,
) -> ContentStreamInstruction:
    """Return a text-showing `instruction` with no text. It keeps its effects on the text state."""
    empty = pikepdf.Array() if str(instruction.operator) == "TJ" else pikepdf.String("")
    return ContentStreamInstruction([*list(instruction.operands)[:-1], empty], instruction.operator)


def _copy_form(
    form: pikepdf.Object, stream: pikepdf.Stream, resources: Dictionary
) -> pikepdf.Stream:
    """Return `stream` as a Form XObject with `resources` and the other entries of `form`."""
    for key in form.keys() - {"/Length", "/Filter", "/DecodeParms"}:
        stream[key] = form[key]
    stream.Resources = resources
    return stream


def _get_font_name(font: pikepdf.Object | None) -> str:
    """Return the name that pdfium reports for `font`: of a composite font, its descendant's."""
    if not isinstance(font, Dictionary):
        return ""
    name = font.get("/DescendantFonts", [font])[0].get("/BaseFont")
    return "" if name is None else normalize_font_name(bytes(name).removeprefix(b"/"))


def _copy_dictionary(dictionary: pikepdf.Object | None) -> Dictionary:
    return Dictionary(dict(dictionary.items()) if isinstance(dictionary, Dictionary) else {})


def _find_unused_name(dictionary: Dictionary, prefix: str) -> str:
    names = (f"{prefix}{number}" for number in range(len(dictionary) + 1))
    return next(name for name in names if name not in dictionary)


def _create_stream(pdf: pikepdf.Pdf, data: bytes) -> pikepdf.Stream:
    return pikepdf.Stream(pdf, zlib.compress(data), Filter=Name.FlateDecode)
