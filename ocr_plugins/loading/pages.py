"""Opening an input of any supported type, and loading the selected pages."""

import io
import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import Any, BinaryIO, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from ocr_plugins.errors import InputError, OcrError
from ocr_plugins.loading.images import ImageDecoder, TiffDecoder, open_image_decoder
from ocr_plugins.loading.limits import override_pillow_limit
from ocr_plugins.loading.pixels import convert_to_pixels
from ocr_plugins.options import Options, parse_page_ranges
from ocr_plugins.stages import PageImage

type Source = str | os.PathLike[str] | bytes | BinaryIO | Image.Image | NDArray[Any]
_HEADER_BYTES = 1024  # PDF readers accept the signature at any offset below this


class _Decoder(Protocol):
    def __len__(self) -> int: ...
    def load_page(self, number: int, max_pixels: int) -> PageImage: ...


class Pages:
    """The open input `source`. Raises `InputError` if it cannot be opened.

    `page_count` is its page count, and `numbers` the 1-based page numbers that `options.pages` selects.
    """

    def __init__(self, source: Source, options: Options) -> None:
        self._max_pixels, self._load_lock = options.max_pixels, threading.Lock()
        with translate_decoder_errors(), ExitStack() as stack:
            with override_pillow_limit(self._max_pixels):
                self._decoder = _open_decoder(source, options, stack)
            self.is_pdf = not isinstance(self._decoder, ImageDecoder | TiffDecoder)
            self.page_count = len(self._decoder)
            self.numbers = _select_page_numbers(options.pages, self.page_count)
            self._finalizer = weakref.finalize(self, stack.pop_all().close)

    def load_page(self, number: int) -> PageImage:
        """Decode page `number` (1-based). Raises `InputError` if it is damaged or too large."""
        with self._load_lock, translate_decoder_errors(), override_pillow_limit(self._max_pixels):
            image = self._decoder.load_page(number, self._max_pixels)
        return replace(image, is_pdf_page=self.is_pdf)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # After a timeout a thread may still be in `load`. The finalizer then runs on collection.
        if not self._load_lock.locked():
            self._finalizer()


def load_pages(source: Source, options: Options) -> Iterator[PageImage]:
    """Yield the pages of `source` that `options.pages` selects, decoding one at a time."""
    with Pages(source, options) as pages:
        yield from map(pages.load_page, pages.numbers)


@contextmanager
def translate_decoder_errors() -> Iterator[None]:
    """Convert any exception from a decoder to an `InputError` that names the cause."""
    try:
        yield
    except OcrError, MemoryError:
        raise
    except Exception as error:  # decoders raise many exception types for corrupt data
        if cause := getattr(error, "strerror", None):
            raise InputError(
                f"cannot open the file: {cause.lower()}; check its path and permissions"
            ) from error
        raise InputError(
            f"the file is damaged or truncated ({error}); save or copy it again"
        ) from error


def _select_page_numbers(pages: str | None, page_count: int) -> list[int]:
    """Return the numbers from 1 to `page_count` within `pages`, a range list such as `1,3-`."""
    if not page_count:
        raise InputError("the input has no pages")
    ranges = parse_page_ranges(pages)
    numbers = [
        number
        for number in range(1, page_count + 1)
        if any(first <= number <= last for first, last in ranges)
    ]
    if not numbers:
        unit = "page" if page_count == 1 else "pages"
        raise InputError(f"`pages={pages!r}` selects no page: the input has {page_count} {unit}")
    return numbers


def _open_decoder(source: Source, options: Options, stack: ExitStack) -> _Decoder:
    """Return the decoder for `source`, and register on `stack` the resources to close."""
    if isinstance(source, np.ndarray):
        return ImageDecoder(Image.fromarray(convert_to_pixels(source)))
    if isinstance(source, Image.Image):
        return ImageDecoder(source)
    file = _open_seekable_file(source, stack)
    if not (header := file.read(_HEADER_BYTES)):
        raise InputError("the file is empty; save or copy it again")
    try:
        return open_image_decoder(file, header)
    except UnidentifiedImageError as error:
        if b"%PDF-" not in header:
            raise InputError(
                "the file is not an image or a PDF, or its header is damaged; "
                "save it as PNG, JPEG, TIFF or PDF"
            ) from error
    from ocr_plugins.loading.pdf import PdfDecoder

    extracts_text = options.text_layer == "auto" and options.layout != "line"
    return stack.enter_context(closing(PdfDecoder(file, extracts_text)))


def _open_seekable_file(source: Source, stack: ExitStack) -> BinaryIO:
    if isinstance(source, str | os.PathLike):
        file = stack.enter_context(open(source, "rb"))  # noqa: SIM115
        return file if file.seekable() else io.BytesIO(file.read())
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    if hasattr(source, "read"):
        return io.BytesIO(source.read())
    raise InputError(
        f"a source of type {type(source).__name__} is not a path, bytes, a file, a PIL image or an array"
    )
