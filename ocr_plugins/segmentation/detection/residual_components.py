"""Residual components: extremal regions in the foreground that no detected line covers."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from ocr_plugins.execution.timeouts import check_timeout
from ocr_plugins.imaging.arrays import WHITE, Floats, Ints, Mask, Pixels, Points, to_gray
from ocr_plugins.imaging.rectification import ImagePyramid
from ocr_plugins.segmentation.detection.decoding import HIGH_SCORE, Detection
from ocr_plugins.segmentation.detection.occupancy import OccupancyMap
from ocr_plugins.segmentation.er.candidates import find_candidates
from ocr_plugins.segmentation.er.classifier import load_character_classifier
from ocr_plugins.segmentation.er.settings import PAPER_SETTINGS
from ocr_plugins.segmentation.er.tree import AREA, LEFT

# A dash or a 6-pixel digit is a candidate too, and a flattened background needs fewer thresholds.
_SETTINGS = replace(
    PAPER_SETTINGS,
    step=16,
    min_length=2,
    sample_every=2,
    min_area=3,
    min_height=1,
    max_page_fraction=1,
    aspect_range=(0.04, 25),
)
_SEARCH_BODY_HEIGHT_PIXELS = 11  # a page with much larger text is searched at a smaller scale
_MIN_LINE_COUNT = 10  # to estimate the page's body height
_DEFAULT_BODY_HEIGHT_PIXELS = 16
_BACKGROUND_BODY_HEIGHT_PIXELS = 4  # the scale at which the background is estimated
_BACKGROUND_WINDOW_PIXELS = 15  # of the median filter
_MIN_CONTRAST = 32  # intensity levels from the background
_MAX_BACKGROUND_DEVIATION = 10  # intensity levels
_MIN_UNIFORM_FRACTION = 0.45  # of the pixels around a component
_MIN_UNIFORM_PAGE_FRACTION = 0.8  # an image with few lines and less uniform background is a scene
_REFERENCE_CONTRAST_QUANTILE = 0.8
_MIN_CONTRAST_RATIO = 0.45  # to the reference contrast; fainter components are show-through
_SAMPLING_STRIDE = 3
_MAX_SIZE_BODY_HEIGHTS = 10  # the size of a drop cap
_BAND_PIXELS = 16_000_000  # searched at once, which bounds the memory
_COVERED_HALF_WIDTH_BODY_HEIGHTS = 1.0
_COVERED_OVERHANG_BODY_HEIGHTS = 0.4  # beyond each end of a line
# Of its height; a low-score line does not cover smaller components.
_MIN_COVERED_SIZE_FRACTION = 0.3
_MIN_REGION_AREA_FRACTION = 0.2  # of the component that the region represents


def find_residual_components(
    pyramid: ImagePyramid, lines: Sequence[Detection]
) -> Iterator[tuple[bool, Floats, Floats]]:
    """Yield batches of the components on uniform background that `lines` do not cover.

    A batch has its polarity, true for light; (count, 4) boxes of each component's most
    character-like region, in page pixels; and those regions' (count,) SVM probabilities.
    """
    heights = [line.track.height for line in lines if line.score > HIGH_SCORE]
    is_document = len(heights) >= _MIN_LINE_COUNT
    body_height = float(np.median(heights)) if is_document else _DEFAULT_BODY_HEIGHT_PIXELS
    small, small_scale = pyramid.select_level(_BACKGROUND_BODY_HEIGHT_PIXELS / body_height)
    background, uniformity = _estimate_page_background(to_gray(small))
    is_page_color = np.abs(background - np.median(background)) < 2 * _MAX_BACKGROUND_DEVIATION
    if not is_document and is_page_color.mean() < _MIN_UNIFORM_PAGE_FRACTION:
        return
    pixels, scale = pyramid.select_level(_SEARCH_BODY_HEIGHT_PIXELS / body_height)
    is_covered, to_small = _create_coverage_test(lines), small_scale / scale
    overlap = round(_MAX_SIZE_BODY_HEIGHTS * body_height * scale)
    max_size = overlap if heights else max(overlap, max(pixels.shape) / 2)
    band_rows = max(_BAND_PIXELS // pixels.shape[1], 1)
    for band_top in range(0, len(pixels), band_rows):
        gray = to_gray(pixels[(top := max(band_top - overlap, 0)) : band_top + band_rows + overlap])
        first = min(int(top * to_small), len(background) - 1)
        band = cv2.resize(
            background[first : int((top + len(gray)) * to_small) + 1], gray.shape[::-1]
        )
        for is_light in (False, True):
            check_timeout()
            contrast = cv2.subtract(gray, band) if is_light else cv2.subtract(band, gray)
            if (sample := contrast[::_SAMPLING_STRIDE, ::_SAMPLING_STRIDE]).max() <= _MIN_CONTRAST:
                continue
            reference = np.quantile(sample[sample > _MIN_CONTRAST], _REFERENCE_CONTRAST_QUANTILE)
            # Of consecutive blank rows, which are half of a page, one separates the components.
            has_foreground = contrast.max(axis=1) > _MIN_CONTRAST
            rows = np.flatnonzero(has_foreground | np.roll(has_foreground, 1))
            foreground = ((contrast := contrast[rows]) > _MIN_CONTRAST).view(np.uint8)
            _, labels, stats, _ = cv2.connectedComponentsWithStats(foreground)
            corners = np.column_stack([stats[:, 0], rows[stats[:, 1].astype(int)] + top])
            centers, sizes = corners + stats[:, 2:4] / 2, stats[:, 2:4].max(axis=1)
            # A large component has no background at its center, so its corner is tested too.
            probes = (np.stack([centers, corners]) * to_small).astype(int)
            x, y = np.minimum(probes, np.array(uniformity.shape[::-1]) - 1).T
            is_candidate = (
                (stats[:, cv2.CC_STAT_AREA] >= _SETTINGS.min_area)
                & (sizes < max_size)
                & (centers[:, 1] // band_rows == band_top // band_rows)
                & (uniformity[y, x].max(axis=1) > _MIN_UNIFORM_FRACTION)
                & ~is_covered(centers @ (1, 1j) / scale, sizes / scale)
            )
            indices = np.flatnonzero(is_candidate[1:]) + 1
            indices, boxes, probabilities = _find_best_regions(
                contrast, labels, stats, indices, _MIN_CONTRAST_RATIO * reference
            )
            yield is_light, (boxes + np.tile(corners[indices], 2)) / scale, probabilities


def _estimate_page_background(gray: Pixels) -> tuple[Pixels, Floats]:
    """Return the uint8 background of `gray`, and the local fraction of pixels that are near it."""
    # A small median kernel on a subsample is a hundred times faster than a large one.
    sample = gray[::_SAMPLING_STRIDE, ::_SAMPLING_STRIDE]
    median = cv2.medianBlur(sample, _BACKGROUND_WINDOW_PIXELS // _SAMPLING_STRIDE)
    background = cv2.resize(median, gray.shape[::-1])
    is_uniform = cv2.absdiff(gray, background) < _MAX_BACKGROUND_DEVIATION
    return background, cv2.blur(is_uniform.astype(np.float32), (_BACKGROUND_WINDOW_PIXELS,) * 2)


def _create_coverage_test(lines: Sequence[Detection]) -> Callable[[Points, Floats], Mask]:
    """Return a function of component centers and sizes that is true where `lines` cover them."""
    min_sizes = {
        line.track.extended(_COVERED_OVERHANG_BODY_HEIGHTS * line.track.height): (
            1 if line.score > HIGH_SCORE else _MIN_COVERED_SIZE_FRACTION * line.track.height
        )
        for line in lines
    }
    occupancy = OccupancyMap(list(min_sizes), _COVERED_HALF_WIDTH_BODY_HEIGHTS)
    for track in sorted(min_sizes, key=min_sizes.__getitem__, reverse=True):
        occupancy.fill_band(track, math.ceil(min_sizes[track]))
    return lambda centers, sizes: (
        ((values := occupancy.get_values(centers)) > 0) & (sizes >= values)
    )


def _find_best_regions(
    contrast: Pixels, labels: Ints, stats: Ints, components: Ints, min_contrast: float
) -> tuple[Ints, Ints, Floats]:
    """Return the `components` that have a subpath, each with its best region's box and probability.

    The boxes are relative to each component's box. All components are scored in one mosaic
    image.
    """
    starts = np.cumsum(np.append(0, stats[components, cv2.CC_STAT_WIDTH] + 1))
    mosaic = np.zeros(
        (stats[components, cv2.CC_STAT_HEIGHT].max(initial=1), starts[-1] + 1), np.uint8
    )
    for component, start, (left, top, width, height, _) in zip(
        components, starts, stats[components].tolist(), strict=False
    ):
        box = np.s_[top : top + height, left : left + width]
        if (foreground := contrast[box] * (labels[box] == component)).max() > min_contrast:
            mosaic[:height, start : start + width] = cv2.convertScaleAbs(
                foreground, alpha=WHITE / int(foreground.max())
            )
    candidates = find_candidates(~mosaic, _SETTINGS, background_intensity=WHITE - _MIN_CONTRAST)
    probabilities, regions = (
        candidates.predict_probabilities(load_character_classifier(), _SETTINGS),
        candidates.regions,
    )
    component_indices = np.searchsorted(starts, regions[:, LEFT], "right") - 1
    # Half of a 3 scores as high as all of it, so the area fraction counts too.
    area_fractions = regions[:, AREA] / stats[components[component_indices], cv2.CC_STAT_AREA]
    eligible = np.flatnonzero(area_fractions >= _MIN_REGION_AREA_FRACTION)
    ranked = eligible[np.argsort(-(probabilities + area_fractions)[eligible], kind="stable")]
    best = ranked[np.unique(component_indices[ranked], return_index=True)[1]]
    boxes = regions[best, LEFT:] - np.outer(starts[component_indices[best]], [1, 0, 1, 0])
    return components[component_indices[best]], boxes, probabilities[best]
