"""A page image as a PDF image object, at the smallest lossless bit depth."""

import io
import zlib
from typing import NamedTuple

import numpy as np
from PIL import Image

from ocr_plugins.imaging.arrays import WHITE
from ocr_plugins.loading.images import get_exif_orientation
from ocr_plugins.loading.limits import override_pillow_limit
from ocr_plugins.stages import PageImage

_COMPRESSION_LEVEL = 3  # of zlib's 9; more takes twice as long, and saves a few percent


class PdfImage(NamedTuple):
    """A compressed image object, ready to be written."""

    entries: str
    data: bytes
    orientation: int = 1  # as in EXIF

    @classmethod
    def from_page_image(cls, image: PageImage) -> PdfImage:
        """Keep the data of a JPEG `image`; compress any other losslessly as RGB, gray or bilevel."""
        if image.jpeg:
            with override_pillow_limit(), Image.open(io.BytesIO(data := image.jpeg())) as jpeg:
                entries = _format_entries(
                    jpeg.size, "Gray" if jpeg.mode == "L" else "RGB", 8, "DCT"
                )
                return cls(entries, data, get_exif_orientation(jpeg))
        pixels = image.pixels if image.original is None else image.original
        size, color_space, bits = (pixels.shape[1], pixels.shape[0]), "Gray", 8
        if pixels.ndim == 3 and (pixels[..., 1:] != pixels[..., :-1]).any():
            color_space = "RGB"
        elif pixels.ndim == 3:
            pixels = pixels[..., 0]
        if color_space == "Gray" and ((pixels == 0) | (pixels == WHITE)).all():
            pixels, bits = np.packbits(pixels, axis=1), 1
        return cls(
            _format_entries(size, color_space, bits, "Flate"),
            zlib.compress(pixels.tobytes(), _COMPRESSION_LEVEL),
        )


def _format_entries(size: tuple[int, int], color_space: str, bits: int, compression: str) -> str:
    return (
        f"/Type /XObject /Subtype /Image /Width {size[0]} /Height {size[1]} "
        f"/BitsPerComponent {bits} /ColorSpace /Device{color_space} /Filter /{compression}Decode"
    )
