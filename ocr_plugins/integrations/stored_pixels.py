"""Mapping from the upright page back to the stored orientation of a PIL image.

Callers of pytesseract draw boxes on the image that they passed, to which the EXIF orientation has
not been applied.
"""

import math
from dataclasses import replace

from PIL import Image

from ocr_plugins.loading import Source
from ocr_plugins.loading.images import TRANSPOSED_ORIENTATIONS, get_exif_orientation
from ocr_plugins.results import Box, Line, Page

# The inverse of an EXIF orientation is these flips, followed by a transposition where it has one.
_HORIZONTAL_FLIP_ORIENTATIONS, _VERTICAL_FLIP_ORIENTATIONS = (2, 3, 6, 7), (3, 4, 7, 8)


def transform_image_to_stored(upright: Image.Image, source: Source) -> Image.Image:
    """Transform `upright`, an image of the upright page, to the stored orientation of `source`."""
    orientation = _get_orientation(source)
    for operation, orientations in (
        (Image.Transpose.FLIP_LEFT_RIGHT, _HORIZONTAL_FLIP_ORIENTATIONS),
        (Image.Transpose.FLIP_TOP_BOTTOM, _VERTICAL_FLIP_ORIENTATIONS),
        (Image.Transpose.TRANSPOSE, TRANSPOSED_ORIENTATIONS),
    ):
        if orientation in orientations:
            upright = upright.transpose(operation)
    return upright


def transform_page_to_stored(page: Page, source: Source) -> Page:
    """Transform the boxes, angles, size and dpi of `page` to the stored orientation of `source`."""
    if (orientation := _get_orientation(source)) == 1:
        return page
    axis_step = -1 if orientation in TRANSPOSED_ORIENTATIONS else 1

    def transform_point(x: float, y: float) -> tuple[float, ...]:
        x = page.width - x if orientation in _HORIZONTAL_FLIP_ORIENTATIONS else x
        y = page.height - y if orientation in _VERTICAL_FLIP_ORIENTATIONS else y
        return (x, y)[::axis_step]

    def transform_box(box: Box) -> Box:
        xs, ys = zip(transform_point(*box[:2]), transform_point(*box[2:]), strict=True)
        return Box(*map(int, (min(xs), min(ys), max(xs), max(ys))))

    def transform_angle(degrees: float) -> float:
        radians = math.radians(degrees)
        start_x, start_y = transform_point(0, 0)
        end_x, end_y = transform_point(math.cos(radians), math.sin(radians))
        return round(math.degrees(math.atan2(end_y - start_y, end_x - start_x)), 2)

    def transform_line(line: Line) -> Line:
        words = tuple(replace(word, box=transform_box(word.box)) for word in line.words)
        box, angle = transform_box(line.box), transform_angle(line.angle)
        return replace(line, box=box, angle=angle, words=words, baseline=None)

    blocks = tuple(
        replace(block, box=transform_box(block.box), lines=tuple(map(transform_line, block.lines)))
        for block in page.blocks
    )
    width, height = (page.width, page.height)[::axis_step]
    horizontal_dpi, vertical_dpi = page.dpi[::axis_step]
    dpi = horizontal_dpi, vertical_dpi
    angle = transform_angle(page.angle)
    return replace(page, width=width, height=height, dpi=dpi, angle=angle, blocks=blocks)


def _get_orientation(source: Source) -> int:
    return get_exif_orientation(source) if isinstance(source, Image.Image) else 1
