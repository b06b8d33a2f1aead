"""TIFF tags: which frames are pages, and how their samples and resolution are interpreted."""

import io
import logging
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import IO, Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2

logger = logging.getLogger(__name__)

type Tags = Mapping[int, Any]
_BIGTIFF_VERSION = 43
_PREVIEW_FLAG, _MASK_FLAG = 1, 4  # NewSubfileType
_PREVIEW_SUBFILE_TYPE = 2  # SubfileType, which NewSubfileType supersedes
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _TRANSPARENCY_MASK = 0, 1, 2, 4  # PhotometricInterpretation
_UNSIGNED_INTEGER = 1  # SampleFormat
_PLANAR = 2  # PlanarConfiguration
_PLANE_TAGS = (
    *(Tag.ImageWidth, Tag.ImageLength, Tag.Orientation, Tag.Compression, Tag.Predictor),
    *(Tag.RowsPerStrip, Tag.TileWidth, Tag.TileLength),
)
_INCH = 2  # the default ResolutionUnit
_UNITS_PER_INCH = {_INCH: 1.0, 3: 2.54}


class Frame(NamedTuple):
    """The 0-based index of an image file directory, and its tags."""

    frame_index: int
    tags: Tags


def find_page_frames(file: BinaryIO) -> list[Frame]:
    """Return the frames of the TIFF `file`, except masks and, if there is any other, previews."""
    frames = [frame for frame in _iterate_frames(file) if not _is_mask(frame.tags)]
    page_frames = [frame for frame in frames if not _is_preview(frame.tags)] or frames
    logger.debug("TIFF frames that are pages: %s", [frame.frame_index for frame in page_frames])
    return page_frames


def requires_opencv(tags: Tags) -> bool:
    """Return whether Pillow would truncate or reject the samples: RGB over 8 bits, or 64-bit gray."""
    bit_depth = max(tags.get(Tag.BitsPerSample, (1,)))
    return bool(bit_depth > (8 if tags.get(Tag.PhotometricInterpretation) == _RGB else 32))


def is_planar(tags: Tags) -> bool:
    """Return whether the frame has several channels and stores each separately."""
    return bool(
        tags.get(Tag.PlanarConfiguration) == _PLANAR and tags.get(Tag.SamplesPerPixel, 1) > 1
    )


def split_planes(file: IO[bytes], tags: Tags) -> Iterator[io.BytesIO]:
    """Yield a gray TIFF for each RGB or RGBA channel of the planar frame of `file` with `tags`."""
    is_tiled = Tag.TileOffsets in tags
    offsets_tag = Tag.TileOffsets if is_tiled else Tag.StripOffsets
    sizes_tag = Tag.TileByteCounts if is_tiled else Tag.StripByteCounts
    plane_count = tags[Tag.SamplesPerPixel]
    segment_count = len(tags[offsets_tag]) // plane_count
    file.seek(0)
    byte_order = file.read(2)
    for plane_index in range(min(plane_count, 4)):
        segments = slice(plane_index * segment_count, (plane_index + 1) * segment_count)
        sizes = tags[sizes_tag][segments]
        directory = ImageFileDirectory_v2(prefix=byte_order)
        directory.update({tag: tags[tag] for tag in _PLANE_TAGS if tag in tags})
        directory[Tag.PhotometricInterpretation] = _BLACK_IS_ZERO
        directory[Tag.BitsPerSample] = tags[Tag.BitsPerSample][0]
        directory[Tag.SampleFormat] = tags.get(Tag.SampleFormat, (_UNSIGNED_INTEGER,))[0]
        directory[sizes_tag] = sizes
        directory[offsets_tag] = tuple(accumulate(sizes[:-1], initial=0))
        if is_tiled:  # `save` adds the size of the header and directory to StripOffsets only
            data_offset = directory.save(io.BytesIO())
            directory[offsets_tag] = tuple(accumulate(sizes[:-1], initial=data_offset))
        directory.save(plane := io.BytesIO())
        for offset, size in zip(tags[offsets_tag][segments], sizes, strict=True):
            file.seek(offset)
            plane.write(file.read(size))
        yield plane


def interpret_samples(samples: NDArray[Any], tags: Tags) -> NDArray[Any]:
    """Apply the signedness and polarity in `tags`, which the decoders ignore above 8 bits.

    Returns an array with the shape of `samples`, in which higher values are brighter.
    """
    sample_format = tags.get(Tag.SampleFormat, (_UNSIGNED_INTEGER,))[0]
    if samples.dtype == np.int32 and sample_format == _UNSIGNED_INTEGER:
        samples = samples.view(np.uint32)
    if tags.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO:
        logger.debug("inverting WhiteIsZero samples")
        return 1 - samples.astype(np.float64) if samples.dtype.kind == "f" else ~samples
    return samples


def get_tagged_dpi(tags: Tags) -> tuple[float, float]:
    """Return the (horizontal, vertical) dpi in TIFF or EXIF `tags`; 0 if missing or unitless."""
    scale = _UNITS_PER_INCH.get(tags.get(Tag.ResolutionUnit, _INCH), 0)
    try:
        horizontal = float(tags[Tag.XResolution])
        return scale * horizontal, scale * float(tags.get(Tag.YResolution, horizontal))
    except KeyError, TypeError, ValueError:
        return 0, 0


def _iterate_frames(file: BinaryIO) -> Iterator[Frame]:
    """Parse the directories only: Pillow's `seek` fails on a frame that it cannot decode."""
    file.seek(0)
    header = file.read(16)
    header = header if _BIGTIFF_VERSION in header[2:4] else header[:8]
    offset, visited_offsets = ImageFileDirectory_v2(header).next, set[int]()
    while offset and offset not in visited_offsets:
        tags = ImageFileDirectory_v2(header)
        file.seek(offset)
        tags.load(file)
        yield Frame(len(visited_offsets), tags)
        visited_offsets.add(offset)
        offset = tags.next


def _is_mask(tags: Tags) -> bool:
    has_flag = bool(tags.get(Tag.NewSubfileType, 0) & _MASK_FLAG)
    return has_flag or tags.get(Tag.PhotometricInterpretation) == _TRANSPARENCY_MASK


def _is_preview(tags: Tags) -> bool:
    has_flag = bool(tags.get(Tag.NewSubfileType, 0) & _PREVIEW_FLAG)
    return has_flag or tags.get(Tag.SubfileType) == _PREVIEW_SUBFILE_TYPE
