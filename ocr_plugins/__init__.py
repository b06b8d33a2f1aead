"""Preprocessing and automatic language selection for Tesseract.

Public names are imported on first use, so that importing the package is fast.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ocr_plugins.errors import (
        ClusterError,
        DamagedPackError,
        InputError,
        LimitError,
        MissingPackError,
        OcrError,
        OptionError,
        OutputError,
        PageTimeoutError,
        PluginError,
    )
    from ocr_plugins.hookspecs import hookimpl
    from ocr_plugins.imaging.geometry import Track
    from ocr_plugins.options import Options
    from ocr_plugins.pipeline import RoutedPage
    from ocr_plugins.reader import Reader, clean, identify, read
    from ocr_plugins.results import Block, Box, Document, Identification, Line, Page, Word
    from ocr_plugins.segmentation.boxes import cut_strips
    from ocr_plugins.stages import PageImage, RoutedLine, Routing, Run, Segmentation, Strip

# onnxruntime reads this once, as it loads. Without it, it stores a device id and sends telemetry.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.3.0"
__all__ = [
    "Block", "Box", "ClusterError", "DamagedPackError", "Document", "Identification", "InputError",
    "LimitError", "Line", "MissingPackError", "OcrError", "OptionError", "Options", "OutputError",
    "Page", "PageImage", "PageTimeoutError", "PluginError", "Reader", "RoutedLine", "RoutedPage",
    "Routing", "Run", "Segmentation", "Strip", "Track", "Word", "clean", "cut_strips", "hookimpl",
    "identify", "read",
]  # fmt: skip
_MODULES_BY_IMPORT_COST = (
    "errors options results hookspecs stages reader segmentation.boxes".split()
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module in _MODULES_BY_IMPORT_COST:
            if value := getattr(import_module(f"{__name__}.{module}"), name, None):
                return value
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
