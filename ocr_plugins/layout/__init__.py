"""Layout analysis: dewarping, blocks, tables and reading order."""

from ocr_plugins.layout.analysis import analyze_layout
from ocr_plugins.layout.dewarping import Dewarper, compute_page_angle
from ocr_plugins.layout.perspective import PageRectifier

__all__ = ["Dewarper", "PageRectifier", "analyze_layout", "compute_page_angle"]
