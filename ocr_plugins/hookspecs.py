"""The two hooks. Plugins are called in order, until one returns the hook's result type."""

from __future__ import annotations  # pluggy < 1.7 evaluates the annotations of hooks

from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from PIL.Image import Image

    from ocr_plugins.imaging.arrays import Pixels
    from ocr_plugins.options import Options
    from ocr_plugins.stages import PageImage, Routing, Segmentation

hookspec = pluggy.HookspecMarker("ocr_plugins")
hookimpl = pluggy.HookimplMarker("ocr_plugins")


@hookspec(firstresult=True)
def preprocess(image: PageImage, options: Options) -> Segmentation | Pixels | Image | None:
    """Enhance the image of one page, or find the text lines on it.

    Args:
        image: The upright page. Its `pixels` are gray or RGB, and must not be modified.
        options: The reader's options.

    Returns:
        An array or PIL image of the same area, at any size, which the remaining plugins receive;
            boxes and PDFs still refer to the input. Or a `Segmentation`, which is final;
            `cut_strips` creates one from boxes, and a page without text has no strips. Or
            `None`, to defer to the next plugin.

    It may be called from several threads at once, and may raise `OcrError` to fail only this
    input.
    """


@hookspec(firstresult=True)
def route(segmentation: Segmentation, options: Options) -> Routing | None:
    """Decide which strips are text, their orientation, and the packs for each run of words.

    Args:
        segmentation: The result of `preprocess`.
        options: The reader's options.

    Returns:
        The text lines in any order, or `None` to defer to the next plugin. A run whose pack is
            not installed has no packs, and the reader reports it.

    It may be called from several threads at once, and may raise `OcrError` to fail only this
    input.
    """
