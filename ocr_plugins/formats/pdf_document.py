"""Document-level edits of a PDF: selecting pages, and removing signatures."""

from collections.abc import Iterator, Sequence

import pikepdf
from pikepdf import Array, Dictionary, Name

ObjectIds = set[tuple[int, int]]

# These describe all pages at once, and may contain the text of the removed ones.
_WHOLE_DOCUMENT_KEYS = ("/StructTreeRoot", "/MarkInfo", "/Threads")
_APPEND_ONLY_SIGNATURE_FLAG = 2


def keep_pages(pdf: pikepdf.Pdf, numbers: Sequence[int]) -> None:
    """Reduce `pdf` to the pages `numbers` (1-based, ascending), with their bookmarks and links."""
    kept_indices = {number - 1 for number in numbers}
    removed_indices = [index for index in range(len(pdf.pages)) if index not in kept_indices]
    removed_pages = [pdf.pages[index].obj for index in removed_indices]
    removed_ids = {page.objgen for page in removed_pages}
    if "/Outlines" in pdf.Root:
        with pdf.open_outline() as outline:
            outline.root[:] = list(_filter_bookmarks(pdf, outline.root, removed_ids))
    _renumber_labels(pdf, numbers)
    for index in reversed(removed_indices):
        del pdf.pages[index]
    for page in removed_pages:  # whatever still refers to a page must not retain its content
        for key in list(page.keys()):
            del page[key]
    annotation_ids = ObjectIds()
    for page in (page.obj for page in pdf.pages if "/Annots" in page.obj):
        page.Annots = [
            annotation
            for annotation in _list_dictionaries(page, "/Annots")
            if not _targets_page(pdf, annotation.get("/Dest", annotation.get("/A")), removed_ids)
        ]
        annotation_ids |= {annotation.objgen for annotation in _list_dictionaries(page, "/Annots")}
    if isinstance(form := pdf.Root.get("/AcroForm"), Dictionary):
        form.Fields = _filter_fields(_list_dictionaries(form, "/Fields"), annotation_ids)
        _delete_keys(form, "/XFA", "/CO")
    if _targets_page(pdf, pdf.Root.get("/OpenAction"), removed_ids):
        del pdf.Root.OpenAction
    _delete_keys(pdf.Root, *_WHOLE_DOCUMENT_KEYS)
    pdf.remove_unreferenced_resources()


def remove_signatures(pdf: pikepdf.Pdf) -> bool:
    """Remove the signatures, which any rewrite invalidates. Return whether a field was signed."""
    _delete_keys(pdf.Root, "/Perms")  # certification and usage rights
    if not isinstance(form := pdf.Root.get("/AcroForm"), Dictionary):
        return False
    fields, seen_ids, is_signed = _list_dictionaries(form, "/Fields"), ObjectIds(), False
    for field in fields:  # grows by the descendants
        if not field.is_indirect or field.objgen not in seen_ids:
            seen_ids.add(field.objgen)
            fields.extend(_list_dictionaries(field, "/Kids"))
        if isinstance(value := field.get("/V"), Dictionary) and "/ByteRange" in value:
            del field.V
            is_signed = True
    if is_signed:
        form.SigFlags = int(form.get("/SigFlags", 0)) & ~_APPEND_ONLY_SIGNATURE_FLAG
    return is_signed


def _filter_bookmarks(
    pdf: pikepdf.Pdf, items: Sequence[pikepdf.OutlineItem], removed_ids: ObjectIds
) -> Iterator[pikepdf.OutlineItem]:
    """Yield `items`, with each one that targets a removed page replaced by its children."""
    for item in items:
        item.children[:] = list(_filter_bookmarks(pdf, item.children, removed_ids))
        target = item.action if item.destination is None else item.destination
        yield from item.children if _targets_page(pdf, target, removed_ids) else [item]


def _targets_page(pdf: pikepdf.Pdf, target: object, page_ids: ObjectIds) -> bool:
    """Return whether `target`, an action or a destination of any kind, is one of `page_ids`."""
    if isinstance(target, Dictionary):
        target = target.get("/D") if target.get("/S") == Name.GoTo else None
    if isinstance(target, Name):
        target = pdf.Root.get("/Dests", Dictionary()).get(target)
    elif isinstance(target, pikepdf.String):
        tree = pdf.Root.get("/Names", Dictionary()).get("/Dests")
        target = None if tree is None else pikepdf.NameTree(tree).get(str(target))
    if isinstance(target, Dictionary):
        target = target.get("/D")
    page = target[0] if isinstance(target, Array) and len(target) else None
    return isinstance(page, Dictionary) and page.objgen in page_ids


def _filter_fields(fields: Sequence[Dictionary], widget_ids: ObjectIds) -> list[Dictionary]:
    """Return those of the form `fields` that have a widget among `widget_ids`."""
    for field in fields:
        if "/Kids" in field:
            field.Kids = _filter_fields(_list_dictionaries(field, "/Kids"), widget_ids)
    return [field for field in fields if field.objgen in widget_ids or len(field.get("/Kids", []))]


def _renumber_labels(pdf: pikepdf.Pdf, numbers: Sequence[int]) -> None:
    """Make the page labels of the pages `numbers` valid for a document of only those pages."""
    if "/PageLabels" in pdf.Root:
        labels = [Dictionary(P=pdf.pages[number - 1].label) for number in numbers]
        pdf.Root.PageLabels = Dictionary(Nums=[part for pair in enumerate(labels) for part in pair])


def _list_dictionaries(parent: pikepdf.Object, key: str) -> list[Dictionary]:
    items = parent.get(key)
    return (
        [item for item in items if isinstance(item, Dictionary)] if isinstance(items, Array) else []
    )


def _delete_keys(dictionary: pikepdf.Object, *keys: str) -> None:
    for key in dictionary.keys() & {*keys}:
        del dictionary[key]
