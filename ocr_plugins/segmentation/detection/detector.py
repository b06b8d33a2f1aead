"""Running the line detector network at the scales that the text of a page needs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ocr_plugins.execution.inference import MODEL_DIRECTORY, load_network
from ocr_plugins.execution.timeouts import check_timeout
from ocr_plugins.imaging.arrays import Floats, Pixels, find_true_runs
from ocr_plugins.imaging.rectification import ImagePyramid
from ocr_plugins.segmentation.detection.decoding import (
    HIGH_SCORE,
    Detection,
    DetectorMaps,
    decode_detections,
)

type Window = tuple[float, float, float, float]  # left, top, right, bottom on the page
OUTPUT_CHANNEL_COUNT = 9  # four centerline subcells, small text, and the other four `DetectorMaps`
_SMALL_TEXT_CHANNEL = 4
# Below probability 0.5, since a missed line costs more than another pass.
_SMALL_TEXT_LOGIT_THRESHOLD = -0.5
_SMALL_TEXT_CONTEXT_CELLS = (13, 21)  # rows and columns
_MIN_RESOLVED_HEIGHT_PIXELS = 9  # a taller line needs no finer pass
_LINE_HALF_WIDTH_BODY_HEIGHTS = 0.8
_MIN_WINDOW_GAP_CELLS = 25  # nearer windows are merged, since each pass pays for padding
_FINE_SCALE_STEP = 2
_STRIDE_PIXELS = 4
_INPUT_MULTIPLE_PIXELS = 32  # the network halves its input five times
# The text of an A4 page is just within the network's range at this area.
_FIRST_PASS_PIXELS = 500_000
_MIN_FIRST_SCALE = 0.2  # the smallest print on a large sheet still activates the small text channel
_COARSE_SCALE_STEP = 2.7  # smaller than the network's range of text heights
_MIN_PASS_ROWS = 36  # one line of the greatest height that the network detects
_UPSCALE_BELOW_ROWS = 28  # a shorter image is doubled for the first pass
_MAX_SCALE = 2.1
# Doubling a large page is expensive, and text that needs it is illegible.
_MAX_LARGE_PAGE_SCALE = 1.4
_LARGE_PAGE_PIXELS = 4 * _FIRST_PASS_PIXELS
_MIN_SCALE_GAIN = 1.4  # over the previous pass
_LEVEL_OVERSAMPLING = 1.2  # a pass is resized from a pyramid level with this much more resolution
_PADDING_PIXELS = 16  # so that text may touch the image's edges
_TILE_PIXELS = 1280
_TILE_OVERLAP_PIXELS = 64


@dataclass(frozen=True, eq=False)
class DetectorPass:
    """The detector's (channels, rows, columns) `outputs` for a part of the page at one `scale`.

    `corner` is the page position of their origin.
    """

    outputs: Floats
    scale: tuple[float, float]
    corner: tuple[float, float]

    @cached_property
    def detections(self) -> list[Detection]:
        """The decoded lines, in page coordinates."""
        rows, columns = self.outputs.shape[1:]
        logits = (
            self.outputs[:_SMALL_TEXT_CHANNEL].reshape(2, 2, rows, columns).transpose(2, 0, 3, 1)
        )
        maps = DetectorMaps(
            logits.reshape(2 * rows, 2 * columns), *self.outputs[_SMALL_TEXT_CHANNEL + 1 :]
        )
        return decode_detections(maps, self.scale, self.corner)

    def find_small_text_windows(self) -> Iterator[Window]:
        """Yield the page windows whose text may be too small for this pass."""
        is_small = (self.outputs[_SMALL_TEXT_CHANNEL] > _SMALL_TEXT_LOGIT_THRESHOLD).view(np.uint8)
        is_small = cv2.morphologyEx(is_small, cv2.MORPH_OPEN, np.ones((2, 2)))
        # Dot-matrix glyphs and the texture of letterpress also activate the small text channel.
        for line in self.detections if is_small.any() else ():
            if line.score > HIGH_SCORE and line.detector_height > _MIN_RESOLVED_HEIGHT_PIXELS:
                outline = (
                    (line.track.outline(_LINE_HALF_WIDTH_BODY_HEIGHTS) - self.corner)
                    * self.scale
                    / _STRIDE_PIXELS
                )
                cv2.fillPoly(is_small, [outline.astype(np.int32)], (0,))
        context = cv2.dilate(is_small, np.ones(_SMALL_TEXT_CONTEXT_CELLS, np.uint8))
        for rows in _find_row_bands(context):
            for columns in _find_row_bands(context[rows].T):
                corners = np.array([[columns.start, rows.start], [columns.stop, rows.stop]])
                yield tuple((corners * _STRIDE_PIXELS / self.scale + self.corner).ravel())


def detect_lines(pyramid: ImagePyramid) -> list[Detection]:
    """Return the detections of all passes over the page `pyramid`; they overlap."""
    return [line for detector_pass in _run_passes(pyramid) for line in detector_pass.detections]


def _run_passes(pyramid: ImagePyramid) -> Iterator[DetectorPass]:
    """Yield passes over the page at half a megapixel and coarser, then finer ones over small text."""
    rows, columns = pyramid.select_level(1)[0].shape[:2]
    page_window = (0.0, 0.0, float(columns), float(rows))
    area_scale = max(math.sqrt(_FIRST_PASS_PIXELS / (rows * columns)), _MIN_FIRST_SCALE)
    first_scale = min(area_scale, 2 if rows < _UPSCALE_BELOW_ROWS else 1)
    yield (detector_pass := _run_pass(pyramid, page_window, first_scale))

    scale = first_scale
    while min(rows, columns) * scale > _MIN_PASS_ROWS:
        scale /= _COARSE_SCALE_STEP
        yield _run_pass(pyramid, page_window, scale)

    max_scale = _MAX_SCALE if rows * columns < _LARGE_PAGE_PIXELS else _MAX_LARGE_PAGE_SCALE
    yield from _run_fine_passes(pyramid, detector_pass, first_scale, max_scale)


def _run_fine_passes(
    pyramid: ImagePyramid, detector_pass: DetectorPass, scale: float, max_scale: float
) -> Iterator[DetectorPass]:
    for window in (
        detector_pass.find_small_text_windows() if scale * _MIN_SCALE_GAIN < max_scale else ()
    ):
        finer_scale = min(scale * _FINE_SCALE_STEP, max_scale)
        yield (finer_pass := _run_pass(pyramid, window, finer_scale))
        yield from _run_fine_passes(pyramid, finer_pass, finer_scale, max_scale)


def _find_row_bands(mask: Pixels) -> list[slice]:
    """Return the runs of rows in which `mask` is nonzero, merged across short gaps."""
    spans = find_true_runs(mask.any(axis=1))
    is_separate = spans[1:, 0] - spans[:-1, 1] >= _MIN_WINDOW_GAP_CELLS
    starts, stops = (
        [*spans[:1, 0], *spans[1:, 0][is_separate]],
        [*spans[:-1, 1][is_separate], *spans[-1:, 1]],
    )
    return list(map(slice, starts, stops, strict=True))


def _run_pass(pyramid: ImagePyramid, window: Window, scale: float) -> DetectorPass:
    pixels, level_scale = pyramid.select_level(scale * _LEVEL_OVERSAMPLING)
    left, top, right, bottom = (max(round(edge * level_scale), 0) for edge in window)
    left, top = min(left, pixels.shape[1] - 1), min(top, pixels.shape[0] - 1)
    crop = pixels[top : max(bottom, top + 1), left : max(right, left + 1)]
    rows, columns = (max(round(side * scale / level_scale), 1) for side in crop.shape[:2])
    resized = cv2.resize(crop, (columns, rows))
    bottom_padding, right_padding = (
        _PADDING_PIXELS + -(side + 2 * _PADDING_PIXELS) % _INPUT_MULTIPLE_PIXELS
        for side in (rows, columns)
    )
    padded = cv2.copyMakeBorder(
        resized,
        _PADDING_PIXELS,
        bottom_padding,
        _PADDING_PIXELS,
        right_padding,
        cv2.BORDER_CONSTANT,
        value=pyramid.border_color,
    )
    scale_x, scale_y = columns / crop.shape[1] * level_scale, rows / crop.shape[0] * level_scale
    corner = (
        left / level_scale - _PADDING_PIXELS / scale_x,
        top / level_scale - _PADDING_PIXELS / scale_y,
    )
    return DetectorPass(_run_network(padded), (scale_x, scale_y), corner)


def _run_network(pixels: Pixels) -> Floats:
    """Return the outputs for the uint8 `pixels`, computed in tiles to bound the memory."""
    network = load_network(MODEL_DIRECTORY / "textmap.onnx")
    rows, columns = pixels.shape[:2]
    outputs, tile_cells = (
        np.empty(
            (OUTPUT_CHANNEL_COUNT, rows // _STRIDE_PIXELS, columns // _STRIDE_PIXELS), np.float32
        ),
        _TILE_PIXELS // _STRIDE_PIXELS,
    )
    for top in range(0, rows, _TILE_PIXELS):
        for left in range(0, columns, _TILE_PIXELS):
            check_timeout()
            top_overlap, left_overlap = (
                min(top, _TILE_OVERLAP_PIXELS),
                min(left, _TILE_OVERLAP_PIXELS),
            )
            tile = pixels[
                top - top_overlap : top + _TILE_PIXELS + _TILE_OVERLAP_PIXELS,
                left - left_overlap : left + _TILE_PIXELS + _TILE_OVERLAP_PIXELS,
            ]
            if tile.ndim == 2:
                tile = cv2.cvtColor(tile, cv2.COLOR_GRAY2RGB)
            tile_outputs = network(tile[None])[
                0, :, top_overlap // _STRIDE_PIXELS :, left_overlap // _STRIDE_PIXELS :
            ]
            outputs[:, top // _STRIDE_PIXELS :, left // _STRIDE_PIXELS :][
                :, :tile_cells, :tile_cells
            ] = tile_outputs[:, :tile_cells, :tile_cells]
    return outputs
