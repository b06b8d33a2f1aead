"""Building the results: the `Page` with its word boxes, and the cleaned image."""

from ocr_plugins.assembly.cleaned_image import render_cleaned_image
from ocr_plugins.assembly.page import build_page, collect_words
from ocr_plugins.assembly.word_boxes import LocatedWord, stack_quads

__all__ = ["LocatedWord", "build_page", "collect_words", "render_cleaned_image", "stack_quads"]
