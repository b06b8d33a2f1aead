"""The recognition stage: reading routed lines with Tesseract."""

from ocr_plugins.recognition.identification import PackCounts, build_identification, count_packs
from ocr_plugins.recognition.stage import recognize_lines

__all__ = ["PackCounts", "build_identification", "count_packs", "recognize_lines"]
