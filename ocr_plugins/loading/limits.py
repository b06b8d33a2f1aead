"""Image size limits, independent of Pillow's process-wide `Image.MAX_IMAGE_PIXELS`.

Pillow has no per-call limit, and changing the global, even temporarily, would affect the caller's
other threads. Its size check is therefore wrapped: inside `override_pillow_limit` the wrapper
applies our limit, and in every other context it calls Pillow's check unchanged.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

from PIL import Image

from ocr_plugins.errors import InputError, LimitError

MAX_SIDE_PIXELS = 32_000  # `cv2.remap` uses 16-bit signed coordinates
_MAX_TILE_PIXELS = 4096**2  # Pillow also checks TIFF tiles, which may be larger than the image
_MAX_AVIF_PIXELS = 16_384**2  # the highest limit that libavif accepts
_active_max_pixels = ContextVar[float | None]("active_max_pixels", default=None)
_check_pillow_limit = Image._decompression_bomb_check


def check_size(size: Iterable[float], max_pixels: float) -> None:
    """Validate `size`, a (width, height) in pixels.

    Raises `LimitError` if it exceeds `max_pixels` or `MAX_SIDE_PIXELS`, `InputError` if it is empty.
    """
    width, height = map(math.ceil, size)
    prefix = f"the page is {width:,} x {height:,} pixels"
    if width * height > max_pixels:
        raise LimitError(f"{prefix}, more than {max_pixels:,}; increase `--max-pixels`")
    if max(width, height) > MAX_SIDE_PIXELS:
        raise LimitError(f"{prefix}, and no side may exceed {MAX_SIDE_PIXELS:,}; split the image")
    if not width * height:
        raise InputError(f"{prefix}: the image has no pixels")


@contextmanager
def override_pillow_limit(max_pixels: float = math.inf) -> Iterator[None]:
    """Make Pillow apply `max_pixels` instead of `Image.MAX_IMAGE_PIXELS`, in this context only."""
    token = _active_max_pixels.set(max_pixels)
    try:
        yield
    finally:
        _active_max_pixels.reset(token)


def override_avif_limit(image: Any, max_pixels: int) -> None:
    """Make the AVIF `image` decode under `max_pixels`: its plugin bypasses Pillow's size check."""
    if (decoder := getattr(image, "_decoder", None)) is None:  # already decoded
        return

    def get_frame(frame_index: int, *pillow_limit: int) -> Any:
        limit = [min(max(max_pixels, _MAX_TILE_PIXELS), _MAX_AVIF_PIXELS)] if pillow_limit else []
        return decoder.get_frame(frame_index, *limit)

    image._decoder = SimpleNamespace(get_frame=get_frame)


def _check_active_limit(size: tuple[int, int], *args: Any, **kwargs: Any) -> None:
    if (max_pixels := _active_max_pixels.get()) is None:
        _check_pillow_limit(size, *args, **kwargs)
    elif math.prod(size) > max(max_pixels, _MAX_TILE_PIXELS):
        check_size(size, max_pixels)


Image._decompression_bomb_check = _check_active_limit
