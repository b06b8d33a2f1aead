"""Decoding of files, PIL images and arrays into upright 8-bit pages, one page at a time."""

from ocr_plugins.loading.pages import Pages, Source, load_pages
from ocr_plugins.loading.snapshots import create_snapshot

__all__ = ["Pages", "Source", "create_snapshot", "load_pages"]
