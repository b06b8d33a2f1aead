"""Preprocessing by extremal-region subpaths: guided by a line detector, or as Saric published it."""

from __future__ import annotations  # pluggy < 1.7 evaluates the annotations of hooks

from typing import TYPE_CHECKING

from ocr_plugins import hookimpl

if TYPE_CHECKING:
    from ocr_plugins import Options, PageImage, Segmentation


@hookimpl(trylast=True)
def preprocess(image: PageImage, options: Options) -> Segmentation | None:
    if options.method == "default":
        from ocr_plugins.segmentation import default_method

        return default_method.segment_page(image, options)
    if options.method == "paper":
        from ocr_plugins.segmentation import paper

        return paper.segment_page(image)
    return None
