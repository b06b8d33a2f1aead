"""The cleaned image: the foreground of the routed runs, and nothing else."""

from collections.abc import Callable, Sequence

import cv2
from PIL import Image

from ocr_plugins.assembly.straightened_image import (
    STRAIGHTENED_DPI,
    PointMapping,
    render_straightened_page,
)
from ocr_plugins.imaging.arrays import FOREGROUND_THRESHOLD, WHITE
from ocr_plugins.imaging.geometry import Track
from ocr_plugins.stages import PageImage, Routing, Segmentation

type MappingFactory = Callable[[Sequence[Track]], PointMapping]


def render_cleaned_image(
    image: PageImage, routing: Routing, mask: bool, fit_mapping: MappingFactory | None
) -> Image.Image:
    """Return the text of `routing` as a gray image, dark on white.

    Args:
        image: The page that was segmented.
        routing: Its text lines.
        mask: Whether to threshold the result to black and white.
        fit_mapping: Returns the rectification for a page's lines. With `None`, the result keeps
            the input's coordinates; otherwise it is straightened, scaled and cropped.
    """
    strips = [
        line.strip.within((run.start, run.stop) for run in line.runs)
        for line in routing.likely_lines
    ]
    dpi = image.dpi
    if fit_mapping and strips:
        page = render_straightened_page(strips, fit_mapping([strip.track for strip in strips]))
        dpi = STRAIGHTENED_DPI, STRAIGHTENED_DPI
        if sum(line.vertical for line in routing.likely_lines) > len(strips) / 2:
            page = cv2.rotate(page, cv2.ROTATE_90_CLOCKWISE)  # its columns were made horizontal
    else:
        page = Segmentation(image, strips).cleaned
        if image.input_size != image.size:
            page = cv2.resize(page, image.input_size, interpolation=cv2.INTER_AREA)
    if mask:
        page = cv2.threshold(page, FOREGROUND_THRESHOLD - 1, WHITE, cv2.THRESH_BINARY)[1]
    cleaned = Image.fromarray(page)
    cleaned.info["dpi"] = dpi
    return cleaned
