"""Scenes cut from typeset pages, at the scales at which the detector sees a page."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Floats, Mask
from ocr_plugins.training.synthesis.documents.augmentation import augment_page
from ocr_plugins.training.synthesis.documents.generator import DocumentGenerator
from ocr_plugins.training.synthesis.documents.ground_truth import Coordinates, Line, RenderedPage
from ocr_plugins.training.synthesis.photos import GroundTruthLine, Scene
from ocr_plugins.training.synthesis.rng import Rng

# A narrower gap between two words is inside a detected line, and a wider one is between two lines.
# In between, either is correct.
_MAX_JOINED_GAP_BODY_HEIGHTS, _MIN_SPLIT_GAP_BODY_HEIGHTS = 1.7, 3.2
_MAX_CHORD_ERROR_BODY_HEIGHTS = 0.04  # between a curved line and its straight pieces
_DPI_RANGE = (72, 180)
_MAX_MAGNIFICATION = 2.1  # as in the detector's closest pass
# The probabilities of ranges for the body height in pixels of the line that a crop is taken round.
_HEIGHT_RANGE_WEIGHTS = {(4.2, 8): 5, (8, 18): 3.2, (18, 48): 1.6, (0.5, 4.2): 1.4, (48, 170): 0.5}
_ISOLATED_PROBABILITY = 0.12  # that a crop shows one line or block on a plain background


@dataclass(frozen=True)
class PageLabels:
    """The lines of a `page` as straight pieces.

    `pieces` is (count, 2, 2), the two ends of each; `heights`, `is_light` and `is_ignored` are
    (count,). An ignored piece is a gap that may or may not belong to a line.
    """

    page: RenderedPage
    pieces: Coordinates
    heights: Floats
    is_light: Floats
    is_ignored: Floats


def render_random_page(
    generator: DocumentGenerator,
    rng: Rng,
    kind: str | None = None,
    language: str | None = None,
    with_text_mask: bool = False,
) -> RenderedPage:
    """Return an augmented page at a random resolution; see `DocumentGenerator.typeset_page`."""
    page = generator.typeset_page(rng, kind, language)
    rendered = generator.render_page(page, rng.log_uniform(*_DPI_RANGE), with_text_mask)
    return augment_page(rendered, rng)


def project_words(line: Line) -> tuple[Floats, Floats]:
    """Return the positions along `line`'s chord of its centerline's points and of its words.

    The second array is (word_count, 2), the start and end of each word.
    """
    centerline = line.centerline
    chord = centerline[-1] - centerline[0]
    direction = chord / max(math.hypot(*chord), 1e-6)
    corners = (np.array([word.quad for word in line.words]) - centerline[0]) @ direction
    return (centerline - centerline[0]) @ direction, np.stack([corners.min(1), corners.max(1)], 1)


def _split_line(line: Line) -> Iterator[tuple[Coordinates, bool, bool]]:
    """Yield the two ends of each straight piece of `line`, whether it is light and if it is ignored."""
    (knots, words), centerline, height = project_words(line), line.centerline, line.body_height
    order = np.argsort(words[:, 0])
    words = words[order].clip(0, knots[-1])
    is_light = np.array([word.is_reversed for word in line.words])[order] ^ line.is_light
    ends = np.maximum.accumulate(words[:, 1])
    gaps = (words[1:, 0] - ends[:-1]) / height
    breaks = np.flatnonzero((gaps > _MAX_JOINED_GAP_BODY_HEIGHTS) | (is_light[1:] != is_light[:-1]))
    intervals = [
        (words[first, 0], ends[last], is_light[first], False)
        for first, last in zip([0, *breaks + 1], [*breaks, -1], strict=True)
    ]
    intervals += [
        (ends[i], words[i + 1, 0], False, True)
        for i in breaks
        if gaps[i] < _MIN_SPLIT_GAP_BODY_HEIGHTS and is_light[i] == is_light[i + 1]
    ]
    for start, stop, is_light_piece, is_ignored in intervals:
        inner = knots[(knots > start + height) & (knots < stop - height)]
        points = [np.interp([start, *inner, stop], knots, values) for values in centerline.T]
        curve: Floats = np.ascontiguousarray(np.transpose(points), np.float32)
        if len(inner):
            curve = cv2.approxPolyDP(curve, _MAX_CHORD_ERROR_BODY_HEIGHTS * height, False)[:, 0]
        for pair in pairwise(curve):
            yield np.array(pair, float), is_light_piece, is_ignored


def label_page(page: RenderedPage) -> PageLabels:
    """Return the pieces of the lines of `page`, which are split at wide gaps and changes of polarity."""
    rows = [
        (*ends.ravel(), height, *flags)
        for line in page.truth.lines
        for height in [line.body_height]
        for ends, *flags in _split_line(line)
    ]
    table = np.array(rows, float).reshape(-1, 7)
    return PageLabels(page, table[:, :4].reshape(-1, 2, 2), *table[:, 4:].T)


def sample_page_crop(labels: PageLabels, size: int, rng: Rng) -> Scene:
    """Return a scene of `size` by `size` pixels round a random line, at a random scale."""
    truth = labels.page.truth
    page_size = np.array(truth.size)
    center, window = page_size * [rng.random(), rng.random()], np.array([[0, 0], page_size])
    scale = rng.log_uniform(0.3, 1)
    if truth.blocks:
        # Choosing by block gives headings and lone numbers a chance against body text.
        block = rng.choices(truth.blocks, [len(block.lines) ** 0.5 for block in truth.blocks])[0]
        line = rng.choice(block.lines)
        height = rng.log_uniform(*rng.choose_weighted(_HEIGHT_RANGE_WEIGHTS))
        max_scale = rng.uniform(1, _MAX_MAGNIFICATION)
        if height > max_scale * line.body_height and rng.bernoulli(0.5):  # prefer a headline
            block = max(truth.blocks, key=lambda block: block.lines[0].body_height)
            line = rng.choice(block.lines)
            max_scale *= 2
        scale = min(height / line.body_height, max_scale)
        if rng.bernoulli(0.85):
            offset = np.array([rng.uniform(-0.4, 0.4), rng.uniform(-0.4, 0.4)]) * size / scale
            center = line.centerline[rng.randrange(len(line.centerline))] + offset
        # Little of the crop lies beyond the page, unless the page is smaller than the crop.
        inset = np.minimum(0.3 * size / scale, page_size / 2)
        center = center.clip(inset, page_size - inset)
        if rng.bernoulli(_ISOLATED_PROBABILITY):
            margin = line.body_height * rng.uniform(0, 0.5)
            box = np.reshape(rng.choice([line.box, line.box, block.box]), (2, 2))
            window = (box + np.array([[-margin], [margin]])).clip(0, page_size)
            center = center.clip(window[0], window[1])
    return crop_page(labels, center, scale, size, window)


def crop_page(
    labels: PageLabels, center: Coordinates, scale: float, size: int, window: Coordinates
) -> Scene:
    """Return the square of `size` pixels round `center` of the page, magnified by `scale`.

    What lies outside `window`, its top left and bottom right corner, becomes one plain color. The
    scene's `foreground` is the page's text mask, or zero if the page has none.
    """
    page, radius = labels.page, size / scale / 2
    start = np.floor(np.maximum(center - radius, window[0])).astype(int)
    start = np.minimum(start, np.array(page.truth.size, int) - 1)
    stop = np.maximum(np.ceil(np.minimum(center + radius, window[1])).astype(int), start + 1)
    scaled_size = np.rint((stop - start) * scale).astype(int).clip(1, size)
    corner = np.rint((start - center + radius) * scale).astype(int).clip(0, size - scaled_size)
    source = np.s_[start[1] : stop[1], start[0] : stop[0]]
    target = np.s_[corner[1] : corner[1] + scaled_size[1], corner[0] : corner[0] + scaled_size[0]]
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    part = cv2.resize(page.pixels[source], scaled_size.tolist(), interpolation=interpolation)
    pixels = np.empty((size, size, 3), np.uint8)
    pixels[:] = np.median(np.concatenate([part[0], part[-1], part[:, 0], part[:, -1]]), axis=0)
    pixels[target] = part
    foreground, ignore_mask = np.zeros((2, size, size), np.uint8)
    if page.text_mask is not None:
        mask = page.text_mask[source]
        foreground[target] = cv2.resize(mask, scaled_size.tolist(), interpolation=interpolation)

    pieces = (labels.pieces - start) * scaled_size / (stop - start) + corner
    heights, low, high = labels.heights * scale, corner, corner + scaled_size
    reach = heights[:, None] / 2
    is_near = ((pieces.max(1) + reach > low) & (pieces.min(1) - reach < high)).all(1)
    clipped, is_inside = _clip_segments(pieces, low, high)
    lines = []
    for index in np.flatnonzero(is_near):
        height, (first, last) = float(heights[index]), clipped[index]
        if not is_inside[index]:  # only its ascenders or descenders may show
            _fill_band(ignore_mask, pieces[index], 0.6 * height)
        elif labels.is_ignored[index]:
            _fill_band(ignore_mask, pieces[index], 0.35 * height)
        else:
            lines.append(GroundTruthLine(first, last, height, bool(labels.is_light[index])))
    return Scene(pixels, foreground, ignore_mask, lines)


def _clip_segments(ends: Coordinates, low: Floats, high: Floats) -> tuple[Coordinates, Mask]:
    """Clip segments, (count, 2, 2), to the box from `low` to `high`; return which meet it too."""
    starts, steps = ends[:, 0], ends[:, 1] - ends[:, 0] + 1e-9
    bounds = np.sort([(low - starts) / steps, (high - starts) / steps], axis=0)
    fractions = np.stack([bounds[0].max(1), bounds[1].min(1)], 1).clip(0, 1)
    return starts[:, None] + fractions[..., None] * steps[:, None], fractions[:, 0] < fractions[
        :, 1
    ]


def _fill_band(mask: Floats, ends: Coordinates, radius: float) -> None:
    x, y = ends[1] - ends[0]
    normal = np.array([-y, x]) * radius / (math.hypot(x, y) + 1e-6)
    corners = np.concatenate([ends - normal, ends[::-1] + normal])
    cv2.fillConvexPoly(mask, np.rint(corners - 0.5).astype(np.int32), (255,))
