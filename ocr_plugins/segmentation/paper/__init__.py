"""`--method paper`: Saric's grouping and restoration over the whole image."""

from ocr_plugins.segmentation.paper.method import segment_page

__all__ = ["segment_page"]
