"""Selection of the resolution at which a PDF page is rendered."""

import logging
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import pikepdf
import pypdfium2
from pypdfium2 import raw

logger = logging.getLogger(__name__)

_DEFAULT_DPI, _MAX_DPI = 300, 600
_MIN_SCAN_AREA_FRACTION = 0.5
_HIDDEN_ANNOTATION_FLAGS = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
type _Size = tuple[int, int]


class PlacedImage(NamedTuple):
    """An image object, its transform from the unit square to the page, and the area it covers."""

    image: pypdfium2.PdfImage
    matrix: pypdfium2.PdfMatrix
    area_fraction: float


def select_dpi(page: pypdfium2.PdfPage, structure: pikepdf.Page, units_per_inch: float) -> float:
    """Return the rendering resolution of `page`, whose object in pikepdf is `structure`.

    A scan, meaning images that cover most of the page, is rendered at its own resolution, up to
    600 dpi. All other content is rendered at its own resolution or finer, up to 300 dpi; vector
    content and annotations count as 300 dpi.
    """
    mask_sizes = _find_mask_sizes(structure)
    layers = [
        (units_per_inch * _compute_pixels_per_unit(placed, mask_sizes), placed.area_fraction)
        for placed in find_images(page)
    ]
    layers.sort(reverse=True)
    covered_fraction = 0.0
    for scan_dpi, area_fraction in layers:
        covered_fraction += area_fraction
        if covered_fraction > _MIN_SCAN_AREA_FRACTION:
            has_overlay = _has_vector_content(page) or has_visible_annotations(structure)
            overlay_dpi = _DEFAULT_DPI if has_overlay else min(layers[0][0], _DEFAULT_DPI)
            logger.debug("scan at %.1f dpi; other content needs %.1f dpi", scan_dpi, overlay_dpi)
            return min(max(scan_dpi, overlay_dpi), _MAX_DPI)
    return _DEFAULT_DPI


def find_images(page: pypdfium2.PdfPage) -> Iterator[PlacedImage]:
    """Yield the images that intersect `page`, including those nested in Form XObjects."""
    page_left, page_bottom, page_right, page_top = page.get_bbox()
    for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        matrix, form = image.get_matrix(), image.container
        while form is not None:
            matrix, form = matrix.multiply(form.get_matrix()), form.container
        left, bottom, right, top = matrix.on_rect(0, 0, 1, 1)
        width = min(right, page_right) - max(left, page_left)
        height = min(top, page_top) - max(bottom, page_bottom)
        if width > 0 and height > 0 and matrix.a * matrix.d != matrix.b * matrix.c:
            yield PlacedImage(image, matrix, width * height / math.prod(page.get_size()))


def find_xobjects(structure: pikepdf.Page) -> Iterator[Any]:
    """Yield each XObject stream in the resources of `structure` and its Form XObjects, once."""
    owners: list[Any] = [structure.obj]
    visited_ids = set[tuple[int, int]]()
    while owners:
        resources = owners.pop().get("/Resources")
        xobjects = resources.get("/XObject") if isinstance(resources, pikepdf.Dictionary) else None
        for _, stream in xobjects.items() if isinstance(xobjects, pikepdf.Dictionary) else ():
            if isinstance(stream, pikepdf.Stream) and stream.objgen not in visited_ids:
                visited_ids.add(stream.objgen)
                owners.append(stream)
                yield stream


def has_visible_annotations(structure: pikepdf.Page) -> bool:
    """Return whether the page `structure` has a form field or an annotation that may show text."""
    annotations: Any = structure.obj.get("/Annots")
    return isinstance(annotations, pikepdf.Array) and any(
        isinstance(annotation, pikepdf.Dictionary)
        and annotation.get("/Subtype") not in ("/Link", "/Popup")
        and not (
            isinstance(flags := annotation.get("/F"), int) and flags & _HIDDEN_ANNOTATION_FLAGS
        )
        for annotation in annotations
    )


def _has_vector_content(page: pypdfium2.PdfPage) -> bool:
    """Return whether `page` has paths or visible text. An OCR text layer is invisible."""
    return any(
        page_object.type == raw.FPDF_PAGEOBJ_PATH
        or raw.FPDFTextObj_GetTextRenderMode(page_object) != raw.FPDF_TEXTRENDERMODE_INVISIBLE
        for page_object in page.get_objects([raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_TEXT])
    )


def _find_mask_sizes(structure: pikepdf.Page) -> dict[_Size, list[_Size]]:
    """Map each image size to the sizes of its masks, in pixels. pdfium does not expose masks."""
    mask_sizes: dict[_Size, list[_Size]] = {}
    for stream in find_xobjects(structure):
        for mask in (stream.get("/Mask"), stream.get("/SMask")):
            if isinstance(mask, pikepdf.Stream):
                mask_sizes.setdefault(_get_size(stream), []).append(_get_size(mask))
    return mask_sizes


def _get_size(stream: Any) -> _Size:
    return int(stream.get("/Width", 0)), int(stream.get("/Height", 0))


def _compute_pixels_per_unit(placed: PlacedImage, mask_sizes: dict[_Size, list[_Size]]) -> float:
    """Return the pixel density of `placed` or its mask along the finer axis, per page unit."""
    size, matrix = placed.image.get_px_size(), placed.matrix
    width_units, height_units = math.hypot(matrix.a, matrix.b), math.hypot(matrix.c, matrix.d)
    sizes: list[_Size] = [size, *mask_sizes.get(size, ())]
    return max(max(width / width_units, height / height_units) for width, height in sizes)
