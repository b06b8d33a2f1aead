"""Conversion of PIL images and arrays to uint8 gray or RGB pixels."""

import logging
import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from ocr_plugins.errors import InputError
from ocr_plugins.imaging.arrays import WHITE, Pixels, has_color, to_gray
from ocr_plugins.loading.bit_depth import NEIGHBOR_KERNEL, convert_to_uint8
from ocr_plugins.loading.limits import check_size, override_pillow_limit
from ocr_plugins.loading.tiff import interpret_samples
from ocr_plugins.stages import PageImage

logger = logging.getLogger(__name__)

_CHUNK_ROW_COUNT = 128  # copying a large page at once takes twice the time and memory
_COLOR_SAMPLE_STRIDE_PIXELS = 7
_MIN_COLOR_DIFFERENCE_LEVELS = 8  # JPEG artifacts separate the channels of a gray pixel by less
_MIN_RESAMPLED_DPI_RATIO = 1.1  # pixels with a lower aspect ratio are treated as square
_MIN_OPAQUE_ALPHA = 64
_BACKGROUND_INTENSITIES = (WHITE, 0, WHITE // 2 + 1)  # in order of preference
_MIN_VISIBLE_CONTRAST_LEVELS = 70
_NEGLIGIBLE_OUTLINE_FRACTION = 0.01


def convert_to_pixels(image: Image.Image | NDArray[Any]) -> Pixels:
    """Convert `image` to uint8 gray (height, width) or RGB (height, width, 3), where 0 is black.

    An array is (height, width) or (height, width, 1 to 4), of any real dtype. Transparent images
    are composited on a contrasting background. Raises `InputError` for any other array.
    """
    if isinstance(image, np.ndarray):
        image = _convert_array(image)
    check_size(image.size, math.inf)
    if has_high_bit_depth(image):
        image = _convert_array(_get_gray_samples(image))
    if image.has_transparency_data:
        image = _composite_on_background(image.convert("RGBA"))
    return _copy_pixels(image, to_gray=image.mode in ("1", "L"))


def convert_to_page_pixels(image: Image.Image) -> Pixels:
    """Return `page_image(...).pixels` for the RGB `image`, with no RGB copy if the result is gray."""
    stride = _COLOR_SAMPLE_STRIDE_PIXELS
    sample_size = math.ceil(image.width / stride), math.ceil(image.height / stride)
    offset = -(stride // 2)  # Pillow samples the center of each cell
    matrix = (stride, 0, offset, 0, stride, offset)
    sample = np.asarray(image.transform(sample_size, Image.Transform.AFFINE, matrix))
    return _copy_pixels(image, to_gray=not has_color(sample, _MIN_COLOR_DIFFERENCE_LEVELS))


def create_page_image(pixels: Pixels, dpi: tuple[float, float], number: int) -> PageImage:
    """Build the page that the hooks receive: with square pixels, and gray if color is negligible.

    `pixels` is uint8 gray or RGB, `dpi` is (horizontal, vertical), and `number` is 1-based.
    """
    page = PageImage(pixels, dpi, number, original=pixels)
    stride = _COLOR_SAMPLE_STRIDE_PIXELS
    if not has_color(pixels[::stride, ::stride], _MIN_COLOR_DIFFERENCE_LEVELS):
        pixels = to_gray(pixels)
    if max(dpi) >= _MIN_RESAMPLED_DPI_RATIO * min(dpi):
        logger.debug("page %d: resampling %g x %g dpi to square pixels", number, *dpi)
        pixels = cv2.resize(pixels, None, fx=max(dpi) / dpi[0], fy=max(dpi) / dpi[1])
    return page.with_pixels(pixels)


def has_high_bit_depth(image: Image.Image) -> bool:
    """Return whether the mode of `image` has more than 8 bits per sample."""
    return image.mode.startswith(("I", "F"))


def _get_gray_samples(image: Image.Image) -> NDArray[Any]:
    """Return the samples of a high-bit-depth `image`: (height, width), or with alpha (..., 2)."""
    samples = np.asarray(image)
    if ExifTags.Base.BitsPerSample in (tags := getattr(image, "tag_v2", {})):
        return interpret_samples(samples, tags)
    if (transparent_value := image.info.get("transparency")) is not None:
        return np.dstack((samples, samples != transparent_value))
    return samples


def _copy_pixels(image: Image.Image, to_gray: bool) -> Pixels:
    """Copy the 8-bit `image` to a (height, width) array if `to_gray`, else to (height, width, 3)."""
    width, height = image.size
    pixels = np.empty((height, width) if to_gray else (height, width, 3), np.uint8)
    for top in range(0, height, _CHUNK_ROW_COUNT):
        bottom = min(top + _CHUNK_ROW_COUNT, height)
        with override_pillow_limit():
            chunk = image.crop((0, top, width, bottom))
        if image.mode in ("1", "L"):
            pixels[top:bottom] = np.asarray(chunk.convert("L"))
        else:  # Pillow stores 4 bytes per pixel, and OpenCV drops the padding byte faster
            chunk = chunk if chunk.mode == "RGB" else chunk.convert("RGB")
            padded = np.frombuffer(chunk.tobytes("raw", "RGBX"), np.uint8).reshape(-1, width, 4)
            conversion = cv2.COLOR_RGBA2GRAY if to_gray else cv2.COLOR_RGBA2RGB
            cv2.cvtColor(padded, conversion, pixels[top:bottom])
    return pixels


def _convert_array(array: NDArray[Any]) -> Image.Image:
    """Convert `array`, (height, width[, 1 to 4]), to an image of mode L, LA, RGB or RGBA."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    has_image_shape = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (2, 3, 4))
    if not has_image_shape or not array.size or array.dtype.kind not in "biuf":
        raise InputError(
            f"an array of shape {array.shape} and dtype {array.dtype} is not a gray, RGB or RGBA image"
        )
    return Image.fromarray(convert_to_uint8(array))


def _composite_on_background(image: Image.Image) -> Image.Image:
    """Composite the RGBA `image` on white, black or gray, whichever hides least of its outline."""
    transparent = (np.asarray(image.getchannel("A")) < _MIN_OPAQUE_ALPHA).view(np.uint8)
    is_outline = cv2.dilate(transparent, NEIGHBOR_KERNEL) > transparent
    outline = np.asarray(image.convert("L"))[is_outline].astype(int)

    def count_hidden_pixels(intensity: int) -> float:
        hidden_count = int((abs(outline - intensity) < _MIN_VISIBLE_CONTRAST_LEVELS).sum())
        return max(hidden_count, _NEGLIGIBLE_OUTLINE_FRACTION * len(outline))

    intensity = min(_BACKGROUND_INTENSITIES, key=count_hidden_pixels)
    logger.debug("compositing a transparent image on intensity %d", intensity)
    background = Image.new("RGB", image.size, (intensity,) * 3)
    background.paste(image, mask=image)
    return background
