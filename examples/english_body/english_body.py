"""An example plugin: it wraps `preprocess` and replaces `route`."""

from collections.abc import Generator
from dataclasses import replace

from ocr_plugins import PageImage, RoutedLine, Routing, Run, Segmentation, hookimpl

MARGIN_FRACTION = 0.1  # of the page height


@hookimpl(wrapper=True)
def preprocess(image: PageImage) -> Generator[None, Segmentation, Segmentation]:
    """Remove the header and footer strips from the other plugins' segmentation of `image`."""
    segmentation = yield
    height = image.size[1]
    body = [
        strip
        for strip in segmentation.strips
        if MARGIN_FRACTION < strip.track.spine[:, 1].mean() / height < 1 - MARGIN_FRACTION
    ]
    return replace(segmentation, strips=body)


@hookimpl
def route(segmentation: Segmentation) -> Routing:
    """Route every strip of `segmentation` as one upright run of English."""
    return Routing(
        [
            RoutedLine(strip, [Run(0, strip.pixels.shape[1], "Latn", ("eng",))])
            for strip in segmentation.strips
        ]
    )
