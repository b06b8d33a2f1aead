"""Separating a line's foreground from everything else in its strip, where the text scale is known.

Lengths are in pixels of a strip, unless a name gives another unit.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ocr_plugins.execution.jit import jit_compile
from ocr_plugins.imaging.arrays import (
    FOREGROUND_THRESHOLD,
    LUMA_WEIGHTS,
    WHITE,
    Floats,
    Ints,
    Mask,
    Pixels,
    find_true_runs,
    has_color,
    to_gray,
)
from ocr_plugins.imaging.geometry import Track
from ocr_plugins.imaging.line_metrics import get_intensity_at_rank
from ocr_plugins.imaging.strip_geometry import BODY_ROWS, MIDDLE_ROW, warp_strip_to_page
from ocr_plugins.results import Box
from ocr_plugins.segmentation.binarization.background import (
    MAX_STROKE_PIXELS,
    MIN_RULING_CONTRAST_RATIO,
    estimate_background,
)
from ocr_plugins.segmentation.binarization.component_selection import select_line_components
from ocr_plugins.segmentation.binarization.faint_marks import adapt_contrast_to_faint_marks
from ocr_plugins.segmentation.binarization.non_text_marks import invert_highlights
from ocr_plugins.segmentation.binarization.outlines import estimate_outline_colors
from ocr_plugins.segmentation.detection.decoding import MAX_CLEARANCE_BODY_HEIGHTS
from ocr_plugins.segmentation.er.settings import PAPER_SETTINGS
from ocr_plugins.segmentation.er.subpaths import find_subpaths
from ocr_plugins.segmentation.er.tree import BOTTOM, TOP, build_tree

_BODY_SLICE = slice(MIDDLE_ROW - BODY_ROWS // 2, MIDDLE_ROW + BODY_ROWS // 2)
_DILATION_KERNEL = np.ones((3, 3), np.uint8)
_CONTRAST_KERNEL = np.ones((1, 2 * BODY_ROWS), np.uint8)

_MIN_LIGHTNESS_COMPONENT = 0.25  # of the color change along the line, to use lightness alone
_MIN_COLOR_FRACTION = 0.2  # of the lightness range; a strip with less color is gray
_BACKGROUND_ROWS = np.r_[
    _BODY_SLICE.start - 8 : _BODY_SLICE.start - 4, _BODY_SLICE.stop + 4 : _BODY_SLICE.stop + 8
]
_MAX_FOREGROUND_SAMPLE_INTENSITY = 64
_MIN_BACKGROUND_SAMPLE_INTENSITY = 200
_MIN_SAMPLE_COUNT = 10
_CHANNEL_NOISE_VARIANCE = 9  # in squared intensity levels

_REFERENCE_CONTRAST_QUANTILE = 0.75
_MIN_CONTRAST_RATIO = 0.5  # to the reference contrast
_MIN_CONTRAST = 8  # intensity levels
# Maps relative contrast to intensity, with the stroke edge at 0.4 to keep thin strokes connected.
_TONE_CURVE = np.interp(
    np.arange(WHITE + 1), [25, 102, 199], [WHITE, FOREGROUND_THRESHOLD, 0]
).astype(np.uint8)
_PAGE_STROKE_WIDTHS_PIXELS = (3, 7)
# For those widths; at page resolution, thin strokes would break.
_PAGE_CONTRAST_FACTORS = (0.77, 0.87)
_MAX_SOLID_INTENSITY = 32
_MIN_SOLID_COMPONENT_AREA = 0.006  # in squared body heights
_MIN_FAINT_COMPONENT_AREA = 0.02  # in squared body heights

_THRESHOLD_STEP = 24  # intensity levels
_BACKGROUND_LEVEL = 9  # in threshold steps
_MIN_REGION_PIXELS = 2
_MIN_STEM_ROWS = 0.6 * BODY_ROWS  # a region this tall needs a subpath of only one step
_FOREGROUND_PERCENTILE = 2  # of the intensities in the body
_BACKGROUND_PERCENTILE = 90


@dataclass(frozen=True, eq=False)
class ForegroundModel:
    """The estimates that turn page pixels into one line's cleaned image, in strip coordinates."""

    # the projection that makes the text darkest: 3 weights, or the sign of the lightness
    channel_weights: Floats
    background: Pixels
    contrast: Pixels
    mask: Pixels  # uint8, 255 on and just around the line's glyphs
    # the uncleaned strip in its most discriminant projection, with stretched contrast
    raw: Pixels
    ruling_columns: Mask  # bool (columns,), true at vertical ruling lines
    stroke_width: float  # the median, in pixels
    has_highlight: bool  # part of the line has the other polarity, which `render` would not invert

    @property
    def relative_contrast(self) -> Floats:
        """The contrast over the background intensity at each column, from 0 to 1."""
        return np.asarray(self.contrast[0] / (self.background[MIDDLE_ROW] + np.float32(1)))

    def render(self, page: Pixels, track: Track, box: Box) -> Pixels:
        """Return the cleaned line along `track` within `box` of `page`, as uint8, dark on white."""
        gray = _project_channels(
            page[box.top : box.bottom, box.left : box.right], self.channel_weights
        )
        contrast = np.broadcast_to(self.contrast, self.background.shape)
        background, contrast, mask = cv2.split(
            warp_strip_to_page(np.dstack([self.background, contrast, self.mask]), track, box, 0)
        )
        contrast_factor = np.interp(
            self.stroke_width * track.height / BODY_ROWS,
            _PAGE_STROKE_WIDTHS_PIXELS,
            _PAGE_CONTRAST_FACTORS,
        )
        normalized = np.where(
            mask >= FOREGROUND_THRESHOLD,
            _normalize_intensity(
                gray, background, cv2.convertScaleAbs(contrast, alpha=contrast_factor)
            ),
            np.uint8(WHITE),
        )
        # Noise that is too fine for the strip appears at page resolution. A real dot is solid.
        if track.height > BODY_ROWS:
            _, labels, stats, _ = cv2.connectedComponentsWithStats(
                (normalized < FOREGROUND_THRESHOLD).view(np.uint8)
            )
            component_labels, areas = (
                np.asarray(labels, np.int32),
                stats[:, cv2.CC_STAT_AREA] / track.height**2,
            )
            is_solid = (
                np.bincount(
                    component_labels[normalized < _MAX_SOLID_INTENSITY], minlength=len(areas)
                )
                > 0
            )
            normalized[
                (areas < np.where(is_solid, _MIN_SOLID_COMPONENT_AREA, _MIN_FAINT_COMPONENT_AREA))[
                    component_labels
                ]
            ] = WHITE
        return normalized


def extract_foreground(
    rectified: Pixels,
    is_light: bool,
    clearance: tuple[float, float] = (MAX_CLEARANCE_BODY_HEIGHTS, MAX_CLEARANCE_BODY_HEIGHTS),
) -> tuple[Pixels, ForegroundModel]:
    """Return the cleaned strip, uint8 dark on white, and the model that produced it.

    Args:
        rectified: The raw strip, uint8 (`STRIP_ROWS`, columns[, 3]).
        is_light: Whether the text is lighter than its background.
        clearance: Body heights from the centerline to the boundaries with the lines above and
            below.
    """
    rectified = _drop_weak_color(rectified)
    if colors := estimate_outline_colors(rectified[_BODY_SLICE], rectified[_BACKGROUND_ROWS]):
        channel_weights = colors.channel_weights
        # Clip at the darker of outline and background, so that neither becomes foreground.
        other_colors = np.array([colors.outline, colors.background], np.uint8).reshape(
            1, 2, *rectified.shape[2:]
        )
        background = _project_channels(other_colors, channel_weights).min()
        gray = np.minimum(_project_channels(rectified, channel_weights), background)
    else:
        gray = _project_channels(
            rectified, channel_weights := _estimate_channel_weights(rectified, is_light)
        )
    if (inverted := invert_highlights(gray)) is not None:
        gray = inverted
    background, ruling_contrast = estimate_background(gray)
    contrast = _estimate_contrast(cv2.subtract(background, gray))
    ruling_columns = ruling_contrast > MIN_RULING_CONTRAST_RATIO * contrast[0]
    stroke_width = _measure_stroke_width(
        normalized := _normalize_intensity(gray, background, contrast)
    )
    contrast = adapt_contrast_to_faint_marks(gray, background, normalized, contrast)
    normalized = _normalize_intensity(gray, background, contrast)

    mask = np.asarray(
        cv2.dilate(
            select_line_components(*_find_regions(normalized), normalized.shape, clearance),
            _DILATION_KERNEL,
        ),
        np.uint8,
    )
    cleaned = normalized | ~mask
    if rectified.ndim == 3 and not colors and inverted is None:
        gray = _project_channels(
            rectified,
            _fit_discriminant_weights(
                rectified[_BODY_SLICE], cleaned[_BODY_SLICE], channel_weights
            ),
        )
    has_highlight = inverted is not None
    return cleaned, ForegroundModel(
        channel_weights,
        background,
        contrast,
        mask,
        stretch_contrast(gray),
        ruling_columns,
        stroke_width,
        has_highlight,
    )


def stretch_contrast(gray: Pixels) -> Pixels:
    """Rescale the uint8 dark-on-light strip `gray` to a black foreground and a white background."""
    sample = gray[_BODY_SLICE, ::2]
    foreground, background = (
        get_intensity_at_rank(sample, sample.size * p // 100)
        for p in (_FOREGROUND_PERCENTILE, _BACKGROUND_PERCENTILE)
    )
    gain = WHITE / max(background - foreground, 1)
    return cv2.addWeighted(gray, gain, gray, 0, -foreground * gain)


def _find_regions(normalized: Pixels) -> tuple[Ints, Ints]:
    """Return the largest region of each subpath in `normalized`, and the `pixels` of their tree."""
    tree = build_tree(normalized // _THRESHOLD_STEP, _BACKGROUND_LEVEL)
    subpaths = find_subpaths(
        tree, PAPER_SETTINGS.variation, min_length=1, min_area=_MIN_REGION_PIXELS
    )
    regions = tree.nodes[subpaths.last_nodes]
    return regions[
        (subpaths.lengths > 1) | (regions[:, BOTTOM] - regions[:, TOP] > _MIN_STEM_ROWS)
    ], tree.pixels


def _measure_stroke_width(normalized: Pixels) -> float:
    """Return the median length of the horizontal foreground runs in the body of `normalized`."""
    starts, stops = find_true_runs((normalized[_BODY_SLICE][2::3] < FOREGROUND_THRESHOLD).ravel()).T
    runs = np.sort(stops - starts)
    return float(runs[len(runs) // 2]) if len(runs) else MAX_STROKE_PIXELS


def _drop_weak_color(rectified: Pixels) -> Pixels:
    """Return `rectified` as gray if it has little color, which is much faster to process."""
    if rectified.ndim == 2:
        return rectified
    darkest, lightest, *_ = cv2.minMaxLoc(gray := to_gray(rectified))
    return (
        rectified if has_color(rectified[::2], _MIN_COLOR_FRACTION * (lightest - darkest)) else gray
    )


def _estimate_channel_weights(rectified: Pixels, is_light: bool) -> Floats:
    sign = np.float32(-1 if is_light else 1)
    if rectified.ndim == 2:
        return np.array([sign])
    # Stroke edges dominate the changes along a line, so their principal axis joins the two colors.
    body = rectified[_BODY_SLICE][::2].astype(np.float32)
    changes = (body[:, 2:] - body[:, :-2]).reshape(-1, 3)
    axis = np.linalg.eigh(changes.T @ changes)[1][:, -1]
    if abs(axis @ LUMA_WEIGHTS) > _MIN_LIGHTNESS_COMPONENT:
        return np.array([sign])
    background_direction = np.median(
        rectified[_BACKGROUND_ROWS, ::4].reshape(-1, 3), axis=0
    ) - body.mean(axis=(0, 1))
    return np.asarray(
        np.copysign(1, axis @ background_direction) * axis / np.abs(axis).sum(), np.float32
    )


def _fit_discriminant_weights(
    rectified: Pixels, cleaned: Pixels, channel_weights: Floats
) -> Floats:
    """Return Fisher's discriminant between the foreground of `cleaned` and its background.

    With too few samples of either, return `channel_weights`.
    """
    sums = np.zeros((2, 4, 4))
    _add_moments(sums, rectified, cleaned, cv2.erode(cleaned, _DILATION_KERNEL))
    if (counts := sums[:, 3:, 3:]).min() < _MIN_SAMPLE_COUNT:
        return channel_weights
    means = sums[:, :3, 3:] / counts
    covariances = (sums[:, :3, :3] - counts * means * means.swapaxes(1, 2)) / (counts - 1)
    axis = np.linalg.solve(
        covariances.sum(axis=0) + _CHANNEL_NOISE_VARIANCE * np.eye(3), (means[1] - means[0])[:, 0]
    )
    return np.asarray(axis / (np.abs(axis).sum() or 1), np.float32)


@jit_compile
def _add_moments(sums: Floats, rectified: Pixels, cleaned: Pixels, eroded: Pixels) -> None:
    """Accumulate the outer products of (red, green, blue, 1) into `sums`, for each of the classes."""
    for y in range(0, len(rectified), 2):
        for x in range(rectified.shape[1]):
            if (
                cleaned[y, x] < _MAX_FOREGROUND_SAMPLE_INTENSITY
                or eroded[y, x] > _MIN_BACKGROUND_SAMPLE_INTENSITY
            ):
                class_index = int(cleaned[y, x] >= _MAX_FOREGROUND_SAMPLE_INTENSITY)
                color = (
                    1.0 * rectified[y, x, 0],
                    1.0 * rectified[y, x, 1],
                    1.0 * rectified[y, x, 2],
                    1.0,
                )
                for first in range(4):
                    for second in range(4):
                        sums[class_index, first, second] += color[first] * color[second]


def _project_channels(pixels: Pixels, channel_weights: Floats) -> Pixels:
    if len(channel_weights) == 1:
        return to_gray(pixels) if channel_weights[0] > 0 else ~to_gray(pixels)
    return cv2.transform(
        pixels,
        np.append(channel_weights, -WHITE * channel_weights[channel_weights < 0].sum())[None],
    )


def _estimate_contrast(difference: Pixels) -> Pixels:
    """Return the local foreground contrast as uint8 (1, columns), from the background `difference`."""
    column_maxima = difference[_BODY_SLICE].max(axis=0, keepdims=True)
    reference = get_intensity_at_rank(
        column_maxima, int(column_maxima.size * _REFERENCE_CONTRAST_QUANTILE)
    )
    local = cv2.blur(cv2.dilate(column_maxima, _CONTRAST_KERNEL), (BODY_ROWS, 1))
    return np.maximum(local, np.uint8(max(_MIN_CONTRAST_RATIO * reference, _MIN_CONTRAST)))


def _normalize_intensity(gray: Pixels, background: Pixels, contrast: Pixels) -> Pixels:
    """Map the background to white, the foreground to black and stroke edges to mid-gray."""
    full_contrast = contrast.repeat(len(gray) // len(contrast), axis=0)
    return cv2.LUT(
        cv2.divide(cv2.subtract(background, gray), full_contrast, scale=WHITE), _TONE_CURVE
    )
