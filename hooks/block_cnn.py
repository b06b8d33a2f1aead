"""Routing with Mallappa et al.'s network, which gives one script to a whole line."""

from ocr_plugins import Options, Routing, Segmentation, hookimpl


@hookimpl(trylast=True)
def route(segmentation: Segmentation, options: Options) -> Routing | None:
    if options.router != "block":
        return None
    from ocr_plugins.routing.block_classifier import route_blocks

    return route_blocks(segmentation.strips, options)
