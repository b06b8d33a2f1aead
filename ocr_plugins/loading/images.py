"""Decoders for raster image files and PIL images."""

import io
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any, BinaryIO

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, ImageOps, JpegImagePlugin, TiffImagePlugin
from PIL.ExifTags import Base as Tag

from ocr_plugins.loading.limits import check_size, override_avif_limit, override_pillow_limit
from ocr_plugins.loading.pixels import (
    convert_to_page_pixels,
    convert_to_pixels,
    create_page_image,
    has_high_bit_depth,
)
from ocr_plugins.loading.tiff import (
    Tags,
    find_page_frames,
    get_tagged_dpi,
    interpret_samples,
    is_planar,
    requires_opencv,
    split_planes,
)
from ocr_plugins.stages import PageImage

logger = logging.getLogger(__name__)

TRANSPOSED_ORIENTATIONS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height
_PILLOW_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "JPEG2000", "AVIF", "PPM")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"hevm", b"hevs")
_GENERIC_HEIF_BRANDS = (b"mif1", b"msf1")  # AVIF files have these too
_DEFAULT_DPI = 300.0
_PILLOW_FALLBACK_DPI = 72  # reported for a JPEG whose EXIF has no resolution
_MIN_DPI, _MAX_DPI = 30, 5000  # a value outside this range is a placeholder or an aspect ratio
_MAX_DPI_RATIO = 5  # the coarsest fax mode has a pixel aspect ratio of 4


class ImageDecoder:
    """Decodes the current frame of `image` as the only page.

    `is_unmodified` is true if we opened the image, so that its pixels are those of its file.
    """

    def __init__(self, image: Image.Image, is_unmodified: bool = False) -> None:
        self._image, self._is_unmodified = image, is_unmodified

    def __len__(self) -> int:
        return 1

    def load_page(self, number: int, max_pixels: int) -> PageImage:
        """Return the upright image as page `number`. Raises `LimitError` above `max_pixels`."""
        check_size(self._image.size, max_pixels)
        if self._is_unmodified and self._image.format == "AVIF":
            override_avif_limit(self._image, max_pixels)
        get_jpeg = self._create_jpeg_getter()
        image = reduce_bit_depth(self._image)
        dpi = _validate_dpi(_get_stored_dpi(image))
        _check_resampled_size(image.size, dpi, max_pixels)
        if (orientation := get_exif_orientation(image)) != 1:
            logger.debug("page %d: applying EXIF orientation %d", number, orientation)
            image = ImageOps.exif_transpose(image)
        # PDF output embeds the JPEG itself, so it needs no RGB copy of a page that is read as gray.
        pixels = (
            convert_to_page_pixels(image)
            if get_jpeg and image.mode == "RGB"
            else convert_to_pixels(image)
        )
        page = create_page_image(pixels, _orient_dpi(dpi, orientation), number)
        return replace(page, jpeg=get_jpeg, original=None) if get_jpeg else page

    def _create_jpeg_getter(self) -> Callable[[], bytes] | None:
        image = self._image
        if not isinstance(image, JpegImagePlugin.JpegImageFile) or image.mode == "CMYK":
            return None
        file_data = b""
        if file := image.fp:  # None once Pillow has decoded the pixels
            file.seek(0)
            file_data = file.read()
        if self._is_unmodified:
            return partial(bytes, file_data)
        return partial(_encode_jpeg, image, file_data)


class TiffDecoder:
    """Decodes the pages of the TIFF `file`. Previews and masks have no page number."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._frames = file, find_page_frames(file)

    def __len__(self) -> int:
        return len(self._frames)

    def load_page(self, number: int, max_pixels: int) -> PageImage:
        """Return the upright page `number` (1-based). Raises `LimitError` above `max_pixels`."""
        frame_index, tags = self._frames[number - 1]
        if Tag.ImageWidth not in tags or Tag.ImageLength not in tags:
            raise ValueError(f"page {number} has no dimensions")
        dpi = _validate_dpi(get_tagged_dpi(tags))
        _check_resampled_size((tags[Tag.ImageWidth], tags[Tag.ImageLength]), dpi, max_pixels)
        if requires_opencv(tags):
            samples = _decode_samples(self._file, frame_index, tags)
            pixels = convert_to_pixels(interpret_samples(samples, tags))
            return create_page_image(pixels, _orient_dpi(dpi, tags.get(Tag.Orientation, 1)), number)
        self._image.seek(frame_index)
        orientation = get_exif_orientation(
            self._image
        )  # which Pillow applies and deletes on decoding
        return create_page_image(
            convert_to_pixels(self._image), _orient_dpi(dpi, orientation), number
        )

    @cached_property
    def _image(self) -> Image.Image:
        self._file.seek(0)
        return TiffImagePlugin.TiffImageFile(self._file)


def open_image_decoder(file: BinaryIO, header: bytes) -> ImageDecoder | TiffDecoder:
    """Select the decoder for `file` from `header`, its first bytes, without decoding pixels.

    Only TIFF has pages: further frames of other formats are previews, depth maps or animation.
    Raises Pillow's `UnidentifiedImageError` if the format is not supported.
    """
    if header.startswith(tuple(TiffImagePlugin.PREFIXES)):
        return TiffDecoder(file)
    file.seek(0)
    if _is_heif(header):
        import pillow_heif  # its wheels are GPLv2, so no other format loads it

        image = pillow_heif.HeifImageFile(file)  # type: ignore[no-untyped-call]
        return ImageDecoder(image, is_unmodified=True)
    return ImageDecoder(Image.open(file, formats=_PILLOW_FORMATS), is_unmodified=True)


def get_exif_orientation(image: Image.Image) -> int:
    """Return the EXIF orientation of `image`: 1 if upright, 2 to 8 if mirrored or rotated."""
    return int(image.getexif().get(Tag.Orientation, 1))


def reduce_bit_depth(image: Image.Image) -> Image.Image:
    """Return an 8-bit copy of `image` with its metadata, or `image` if it has 8 bits or fewer.

    Pillow truncates 16-bit color to the high byte, so OpenCV decodes it if Pillow has not yet.
    """
    if isinstance(image, ImageFile.ImageFile) and image.fp and _has_undecoded_deep_color(image):
        samples = _decode_samples(image.fp, image.tell(), getattr(image, "tag_v2", {}))
        reduced = Image.fromarray(convert_to_pixels(samples))
    elif has_high_bit_depth(image):
        reduced = Image.fromarray(convert_to_pixels(image))
    else:
        return image
    reduced.info = {key: value for key, value in image.info.items() if key != "transparency"}
    return reduced


def _has_undecoded_deep_color(image: ImageFile.ImageFile) -> bool:
    """Return whether `image` is still encoded, and has color samples of more than 8 bits."""
    if not image.tile or image.mode not in ("RGB", "RGBA"):
        return False
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return requires_opencv(image.tag_v2)
    match image.format, image.tile[0].codec_name, image.tile[0].args:
        case "PNG", _, str(raw_mode):
            return raw_mode.endswith(";16B")
        case "PPM", "ppm", (_, int(max_value)):
            return max_value > 255
    return False


def _decode_samples(file: IO[bytes], frame_index: int, tags: Tags) -> NDArray[Any]:
    """Decode a frame with the TIFF `tags` (empty for other formats), as `_decode_with_opencv` does."""
    if is_planar(tags):  # OpenCV would treat the planes as interleaved
        return np.dstack([_decode_with_opencv(plane, 0) for plane in split_planes(file, tags)])
    return _decode_with_opencv(file, frame_index)


def _decode_with_opencv(file: IO[bytes], frame_index: int) -> NDArray[Any]:
    """Decode one frame of `file` to gray, RGB or RGBA samples of the stored dtype.

    As in Pillow, the orientation is applied for TIFF only.
    """
    logger.debug("decoding frame %d with OpenCV to keep its bit depth", frame_index)
    file.seek(0)
    is_on_disk = isinstance(file, io.BufferedReader) and isinstance(file.raw, io.FileIO)
    data = np.memmap(file, mode="r") if is_on_disk else np.frombuffer(file.read(), np.uint8)
    frame_range = frame_index, frame_index + 1
    is_decoded, frames = cv2.imdecodemulti(data, cv2.IMREAD_UNCHANGED, range=frame_range)
    if not is_decoded:
        raise ValueError(f"cannot decode frame {frame_index}")
    samples: NDArray[Any] = frames[0]
    return samples if samples.ndim == 2 else samples[..., [2, 1, 0, 3][: samples.shape[2]]]


def _is_heif(header: bytes) -> bool:
    """Return whether `header` starts with the `ftyp` box of a HEIF file other than AVIF."""
    box = header[: int.from_bytes(header[:4])]
    is_generic = box[8:12] in _GENERIC_HEIF_BRANDS and b"avif" not in box and b"avis" not in box
    return box[4:8] == b"ftyp" and (box[8:12] in _HEIF_BRANDS or is_generic)


def _encode_jpeg(image: JpegImagePlugin.JpegImageFile, file_data: bytes) -> bytes:
    """Return the file of `image` or, if its pixels were modified, a JPEG of the same quality.

    `file_data` is the content of that file, or empty if it must be read from `image.filename`.
    """
    with suppress(OSError), override_pillow_limit():
        file_data = file_data or Path(image.filename or "").read_bytes()  # type: ignore[arg-type]
        stored = Image.open(io.BytesIO(file_data))
        if stored.size == image.size and stored.tobytes() == image.tobytes():
            return file_data
    image.save(
        buffer := io.BytesIO(),
        "JPEG",
        qtables=image.quantization,
        subsampling=JpegImagePlugin.get_sampling(image),
        exif=image.getexif(),
    )
    return buffer.getvalue()


def _get_stored_dpi(image: Image.Image) -> tuple[float, float]:
    """Return the (horizontal, vertical) dpi in the metadata of `image`; 0 if missing."""
    horizontal, vertical = map(float, image.info.get("dpi", (0, 0)))
    if "exif" in image.info and not image.info.get("jfif_unit"):
        # Without a JFIF density, Pillow reports XResolution for both axes, or else its fallback.
        exif = image.getexif()
        if horizontal == vertical and horizontal in (
            _PILLOW_FALLBACK_DPI,
            exif.get(Tag.XResolution),
        ):
            return get_tagged_dpi(exif)
    return horizontal, vertical


def _validate_dpi(dpi: tuple[float, float]) -> tuple[float, float]:
    """Return `dpi` rounded to 0.1 if it is plausible, else the default."""
    if all(_MIN_DPI <= value <= _MAX_DPI for value in dpi) and max(dpi) < _MAX_DPI_RATIO * min(dpi):
        return round(dpi[0], 1), round(dpi[1], 1)
    logger.debug("resolution %g x %g dpi is missing or implausible; using %g", *dpi, _DEFAULT_DPI)
    return _DEFAULT_DPI, _DEFAULT_DPI


def _orient_dpi(dpi: tuple[float, float], orientation: int) -> tuple[float, float]:
    return dpi[::-1] if orientation in TRANSPOSED_ORIENTATIONS else dpi


def _check_resampled_size(size: tuple[int, int], dpi: tuple[float, float], max_pixels: int) -> None:
    """Check the size that an image of `size` and `dpi` has after resampling to square pixels."""
    check_size((size[0] * (max(dpi) / dpi[0]), size[1] * (max(dpi) / dpi[1])), max_pixels)
