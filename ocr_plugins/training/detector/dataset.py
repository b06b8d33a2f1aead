"""Training samples for the text detector: scenes and their target maps."""

import math
from collections.abc import Iterator
from enum import IntEnum

import cv2
import numpy as np
import torch
from torch import Tensor

from ocr_plugins.imaging.arrays import Floats
from ocr_plugins.segmentation.detection.decoding import REFERENCE_HEIGHT_PIXELS
from ocr_plugins.training.loop import generate_batches
from ocr_plugins.training.synthesis.documents.crops import (
    label_page,
    render_random_page,
    sample_page_crop,
)
from ocr_plugins.training.synthesis.documents.generator import DocumentGenerator, load_generator
from ocr_plugins.training.synthesis.photos import GroundTruthLine, Scene
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.synthesis.scenes.camera import (
    render_camera_scene,
    render_thumbnail_mosaic,
)
from ocr_plugins.training.synthesis.scenes.renderer import SceneAssets, SceneRenderer
from ocr_plugins.training.workers import Sample


class TargetChannel(IntEnum):
    """The channels of a target map, which has half the resolution of its scene."""

    CORE = 0  # coverage by the band around a centerline
    WEIGHT = 1  # 0 where the loss ignores the prediction, else 1
    SMALL_TEXT = 2  # 1 where a pass at a higher resolution is required
    LOG_HEIGHT = 3  # log(body height / UNIT_HEIGHT)
    COS = 4  # of twice the line's angle
    SIN = 5
    POLARITY = 6  # 1 for light text


# Body heights between MIN and MAX are positive, those beyond the IGNORED bounds are negative, and
# the loss ignores those in between.
_MIN_IGNORED_HEIGHT_PIXELS = 3
_MIN_HEIGHT_PIXELS = 4.2
_MAX_HEIGHT_PIXELS = 46
_MAX_IGNORED_HEIGHT_PIXELS = 62
_MAX_SMALL_TEXT_HEIGHT_PIXELS = 6.5
# Distances from the centerline.
_CORE_RADIUS_BODY_HEIGHTS = 0.27
_REGRESSION_RADIUS_BODY_HEIGHTS = 0.4
_IGNORED_RADIUS_BODY_HEIGHTS = 0.8
_MIN_CORE_LENGTH_BODY_HEIGHTS = 0.7
_TYPESET_PROBABILITY = 0.42
_CROPS_PER_PAGE = 20
_NASTALIQ_PAGE_PROBABILITY = 0.06  # besides its usual frequency; its sloping words are hardest
_MOSAIC_PROBABILITY = 0.12
_CURVATURE_PROBABILITY = 0.15
_SUBPIXEL_BITS = 4  # fixed-point precision of OpenCV's polygon vertices
_MAX_COORDINATE_PIXELS = 4000


def generate_detector_batches(
    assets: SceneAssets, rng: Rng, batch_size: int = 16
) -> Iterator[Sample]:
    """Yield batches of painted scenes and crops of typeset pages from `assets`, indefinitely.

    Images are uint8 RGB (`batch_size`, 256, 256, 3). Targets are float16
    (`batch_size`, 7, 128, 128), indexed by `TargetChannel`.
    """
    renderer, directory = SceneRenderer(assets, rng), assets.document_directory
    crops = (
        _generate_page_crops(load_generator(directory), renderer.size, rng) if directory else None
    )

    def create_sample() -> Sample:
        if crops and rng.bernoulli(_TYPESET_PROBABILITY):
            scene = next(crops)
            return scene.pixels, _build_target(scene).astype(np.float16)
        is_mosaic = rng.bernoulli(_MOSAIC_PROBABILITY)
        scene = render_thumbnail_mosaic(renderer) if is_mosaic else render_camera_scene(renderer)
        pixels, target = scene.pixels, _build_target(scene)
        if rng.bernoulli(_CURVATURE_PROBABILITY):
            pixels, target = _apply_curvature(pixels, target, rng)
        return pixels, target.astype(np.float16)

    return generate_batches(create_sample, batch_size)


def _generate_page_crops(generator: DocumentGenerator, size: int, rng: Rng) -> Iterator[Scene]:
    while True:
        is_urdu = "urd" in generator.resources.fonts and rng.bernoulli(_NASTALIQ_PAGE_PROBABILITY)
        labels = label_page(render_random_page(generator, rng, language="urd" if is_urdu else None))
        yield from (sample_page_crop(labels, size, rng) for _ in range(_CROPS_PER_PAGE))


def _build_target(scene: Scene) -> Floats:
    """Return the float32 target (channels, size / 2, size / 2) of the square `scene`."""
    size = len(scene.foreground)
    core = np.zeros((size, size), np.uint8)
    target = np.zeros((len(TargetChannel), size // 2, size // 2), np.float32)
    target[TargetChannel.WEIGHT] = scene.ignore_mask[::2, ::2] == 0

    def fill_band(
        channel: int, line: GroundTruthLine, radius_body_heights: float, value: float
    ) -> None:
        polygon = _compute_band_polygon(line, radius_body_heights * line.height, 0.5)
        cv2.fillConvexPoly(target[channel], polygon, value, shift=_SUBPIXEL_BITS)

    for line in scene.lines:
        if line.height < _MAX_SMALL_TEXT_HEIGHT_PIXELS:
            fill_band(TargetChannel.SMALL_TEXT, line, 1, 1)
        if _MIN_HEIGHT_PIXELS < line.height <= _MAX_HEIGHT_PIXELS:
            # OpenCV fills half a pixel beyond the edge of a polygon.
            polygon = _compute_band_polygon(line, _CORE_RADIUS_BODY_HEIGHTS * line.height - 0.5, 1)
            cv2.fillConvexPoly(core, polygon, 255, shift=_SUBPIXEL_BITS)
            angle = 2 * math.atan2(*(line.end - line.start)[::-1])
            values = (
                math.log(line.height / REFERENCE_HEIGHT_PIXELS),
                math.cos(angle),
                math.sin(angle),
                line.is_light,
            )
            for channel, value in enumerate(values, TargetChannel.LOG_HEIGHT):
                fill_band(channel, line, _REGRESSION_RADIUS_BODY_HEIGHTS, float(value))
        elif _MIN_IGNORED_HEIGHT_PIXELS < line.height < _MAX_IGNORED_HEIGHT_PIXELS:
            fill_band(TargetChannel.WEIGHT, line, _IGNORED_RADIUS_BODY_HEIGHTS, 0)
    target[TargetChannel.CORE] = (
        cv2.resize(core, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) / 255
    )
    return target


def _compute_band_polygon(line: GroundTruthLine, radius: float, scale: float) -> Floats:
    """Return the band within `radius` pixels of `line`, times `scale`, as fixed-point (4, 2)."""
    # Complex numbers are several times as fast as arrays of two elements.
    start, end = complex(*line.start.tolist()), complex(*line.end.tolist())
    length = abs(end - start) + 1e-6
    normal = (end - start) * 1j * radius / length
    # A line of one narrow character is extended, so that its core has a usable area.
    extension = (end - start) * max(
        _MIN_CORE_LENGTH_BODY_HEIGHTS / 2 * line.height / length - 0.5, 0
    )
    start, end = start - extension, end + extension
    corners = (start - normal, end - normal, end + normal, start + normal)
    limit, unit = _MAX_COORDINATE_PIXELS, 2**_SUBPIXEL_BITS
    values = (min(max(v, -limit), limit) for corner in corners for v in (corner.real, corner.imag))
    return np.array([round((v * scale - 0.5) * unit) for v in values], np.int32).reshape(4, 2)


def _apply_curvature(pixels: Floats, target: Floats, rng: Rng) -> Sample:
    """Displace `pixels` and `target` vertically by a sine wave, like the page of an open book."""
    x, y = np.meshgrid(*[np.arange(len(pixels), dtype=np.float32)] * 2)
    y += rng.uniform(3, 14) * np.sin(x / rng.uniform(50, 120) + rng.uniform(0, 6))
    target_maps = x[::2, ::2] / 2, y[::2, ::2] / 2
    warped_target = np.stack(
        [cv2.remap(channel, *target_maps, cv2.INTER_LINEAR) for channel in target]
    )
    return cv2.remap(pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), warped_target


def augment_detector_batch(pixels: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Randomly rotate, invert, fade and recolor replayed samples, which must be in random order.

    The arguments are as from `generate_detector_batches`, and `targets` is modified in place.
    """

    def sample_uniform(channel_count: int = 1) -> Tensor:
        return torch.rand(len(pixels), 1, 1, channel_count, device=pixels.device)

    images, group_size = pixels.float(), len(pixels) // 16
    for quarter_turns in (1, 2, 3):
        group = slice((quarter_turns - 1) * group_size, quarter_turns * group_size)
        images[group] = images[group].rot90(quarter_turns, (1, 2))
        targets[group] = targets[group].rot90(quarter_turns, (2, 3))
        targets[group, TargetChannel.COS : TargetChannel.SIN + 1] *= (-1) ** quarter_turns
    is_inverted, polarity = sample_uniform() < 0.22, targets[:, TargetChannel.POLARITY]
    images = torch.where(is_inverted, 255 - images, images)
    polarity[:] = torch.where(is_inverted[..., 0], 1 - polarity, polarity)
    gain = torch.where(sample_uniform() < 0.4, 0.35 + 0.65 * sample_uniform(), 1)
    offset = 255 * (1 - gain) * (0.85 * sample_uniform() + 0.15 * sample_uniform(3))
    images = torch.where(sample_uniform() < 0.3, images.flip(3), images) * gain + offset
    return images.round().to(torch.uint8), targets
