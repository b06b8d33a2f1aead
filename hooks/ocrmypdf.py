"""The OCRmyPDF plugin. It is loaded on every run, so it imports nothing until it is selected.

Releases of OCRmyPDF with different hooks load it too. There it only rejects its own options.
"""

from __future__ import annotations  # pluggy < 1.7 evaluates the annotations of hooks

import argparse
from collections.abc import Callable, Generator, Sequence
from typing import TYPE_CHECKING, Any

from ocrmypdf import BadArgsError, __version__, hookimpl
from packaging.version import Version

if TYPE_CHECKING:
    from pathlib import Path

    from ocrmypdf import OcrEngine, OcrOptions, PageContext, PdfContext
    from PIL import Image

_MIN_OCRMYPDF_VERSION = Version("17.4")
_IS_SUPPORTED = Version(__version__) >= _MIN_OCRMYPDF_VERSION


def _hookimpl_if_supported(**settings: bool) -> Callable[[Any], Any]:
    return hookimpl(**settings) if _IS_SUPPORTED else lambda function: function  # type: ignore[call-overload]


if _IS_SUPPORTED:
    from pydantic import BaseModel

    class PluginOptions(BaseModel):
        """Holds the defaults, which calls through `ocrmypdf.ocr` do not take from argparse."""

        clean: bool = False

    @hookimpl
    def register_options() -> dict[str, type[BaseModel]]:
        """Makes `options.ocr_plugins`."""
        return {"ocr_plugins": PluginOptions}


@hookimpl
def add_options(parser: argparse.ArgumentParser) -> None:
    """Add `--ocr-plugins-clean` to `parser`."""
    group = parser.add_argument_group("ocr-plugins", "`-l auto` chooses the language word by word.")
    group.add_argument(
        "--ocr-plugins-clean",
        action="store_true",
        help="Give the OCR engine the text alone, dark on white. The output still shows the original.",
    )


@hookimpl
def check_options(options: OcrOptions) -> None:
    """Reject the `options` that `-l auto` cannot honor, and select the renderer."""
    if not _IS_SUPPORTED:
        if "auto" in (options.languages or ()) or getattr(options, "ocr_plugins_clean", False):
            raise BadArgsError(
                f"`-l auto` and `--ocr-plugins-clean` need OCRmyPDF {_MIN_OCRMYPDF_VERSION} or "
                f"later, and this is {__version__}; upgrade it, or name the languages"
            )
        return
    if not _is_auto(options):
        return
    if other_languages := [language for language in options.languages if language != "auto"]:
        raise BadArgsError(
            f"`-l auto` cannot be combined with {'+'.join(other_languages)}: pass `auto` alone to "
            "use every installed pack, or list all the languages without `auto`"
        )
    from ocr_plugins.options import LAYOUT_BY_PSM

    tesseract = options.tesseract
    if (
        tesseract.config
        or tesseract.thresholding
        or tesseract.oem in (0, 2)
        or tesseract.pagesegmode not in (None, *LAYOUT_BY_PSM)
    ):
        raise BadArgsError(
            "`-l auto` finds the lines and thresholds itself, and reads with the LSTM; "
            "omit the `--tesseract-*` options that set these, or name the languages"
        )
    if options.pdf_renderer == "auto":
        options.pdf_renderer = "sandwich"  # the default renderer damages Indic words


@_hookimpl_if_supported(tryfirst=True)
def get_ocr_engine(options: OcrOptions | None) -> OcrEngine | None:
    """Return our engine if `options` has `-l auto`, or else defer to the next plugin."""
    if options is None or not _is_auto(options):
        return None
    from ocr_plugins.integrations.ocrmypdf import AutoEngine

    return AutoEngine()


@_hookimpl_if_supported(wrapper=True)
def filter_ocr_image(
    page: PageContext, image: Image.Image
) -> Generator[None, Image.Image | None, Image.Image | None]:
    """Clean `image` after the other filters, so that the built-in downsampler still runs."""
    filtered = yield
    if not page.options.ocr_plugins.clean or _is_auto(page.options):
        return filtered
    from ocr_plugins.integrations.ocrmypdf import clean

    return clean(filtered or image)


@_hookimpl_if_supported(wrapper=True)
def optimize_pdf(
    context: PdfContext,
) -> Generator[None, tuple[Path, Sequence[str]] | None, tuple[Path, Sequence[str]] | None]:
    """Set `/Lang` for `-l auto`. No earlier hook runs after all pages for every output type."""
    result = yield
    if result is None or not _is_auto(context.options):
        return result
    from ocr_plugins.integrations.ocrmypdf import set_document_language

    pdf_path, messages = result
    return set_document_language(pdf_path, context.work_folder), messages


def _is_auto(options: OcrOptions) -> bool:
    return "auto" in options.languages and options.ocr_engine in ("auto", "tesseract")
