"""Copying an input, so that it can be read later and in another process."""

import os
from pathlib import Path

import numpy as np
from PIL import Image

from ocr_plugins.loading.images import reduce_bit_depth
from ocr_plugins.loading.limits import check_size, override_pillow_limit
from ocr_plugins.loading.pages import Source, translate_decoder_errors

_MAX_COPY_BYTES = 128 << 20  # several snapshots are queued in memory at once


def create_snapshot(source: Source, max_pixels: int, file_may_change: bool) -> Source:
    """Return a picklable equivalent of `source` that the caller cannot mutate.

    A regular file is copied to memory only if `file_may_change`. Raises `InputError` if `source`
    cannot be read, or is a PIL image with more than `max_pixels`.
    """
    with translate_decoder_errors(), override_pillow_limit(max_pixels):
        if isinstance(source, str | os.PathLike):
            path = Path(source).absolute()
            # A pipe can be read only once, and only by this process.
            is_stream = path.is_fifo() or path.is_relative_to("/dev")
            if is_stream or (file_may_change and path.stat().st_size <= _MAX_COPY_BYTES):
                return path.read_bytes()
            return path
        if isinstance(source, Image.Image):
            check_size(source.size, max_pixels)
            return reduce_bit_depth(source).copy()  # a copy has neither the file nor its TIFF tags
        if isinstance(source, np.ndarray):
            return source.copy()
        if isinstance(source, bytearray | memoryview):
            return bytes(source)
        return source.read() if hasattr(source, "read") else source
