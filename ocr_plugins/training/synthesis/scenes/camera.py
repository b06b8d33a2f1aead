"""Finished scenes as uint8 camera images, at full size and as thumbnails."""

import cv2
import numpy as np

from ocr_plugins.training.synthesis.augmentation import simulate_camera
from ocr_plugins.training.synthesis.photos import Scene, sample_crop
from ocr_plugins.training.synthesis.scenes.pages import render_page
from ocr_plugins.training.synthesis.scenes.renderer import SceneRenderer
from ocr_plugins.training.synthesis.scenes.signs import render_street

# The remaining scenes are streets.
_PHOTO_PROBABILITY = 0.17
_PAGE_PROBABILITY = 0.42
# The blur limit grows with the smallest body height, so that all text stays legible.
_BASE_BLUR_SIGMA_PIXELS = 0.3
_BODY_HEIGHT_TO_BLUR_RATIO = 14
_MAX_BLUR_SIGMA_PIXELS = 1.8
_DEFAULT_BODY_HEIGHT_PIXELS = 20  # for a scene without text
_THUMBNAIL_SCALE_RANGE = (0.15, 0.5)


def render_camera_scene(renderer: SceneRenderer) -> Scene:
    """Render an annotated photo, a page or a street, with simulated lighting, blur and noise."""
    rng, photos = renderer.rng, renderer.assets.annotated_photos
    selector = rng.random()
    if selector < _PHOTO_PROBABILITY and photos:
        scene = sample_crop(rng.choice(photos), renderer.size, rng)
    elif selector < _PHOTO_PROBABILITY + _PAGE_PROBABILITY:
        scene = render_page(renderer)
    else:
        scene = render_street(renderer)
    min_height = min((line.height for line in scene.lines), default=_DEFAULT_BODY_HEIGHT_PIXELS)
    max_sigma = min(
        _BASE_BLUR_SIGMA_PIXELS + min_height / _BODY_HEIGHT_TO_BLUR_RATIO, _MAX_BLUR_SIGMA_PIXELS
    )
    scene.pixels = simulate_camera(scene.pixels, rng, max_sigma)
    return scene


def render_thumbnail_mosaic(renderer: SceneRenderer) -> Scene:
    """Render four downscaled pages and photos, in which paragraphs and columns resemble glyphs."""
    rng, size, half_size = renderer.rng, renderer.size, renderer.size // 2
    mosaic = renderer.create_background([])
    mosaic.pixels[:] = rng.sample_color()
    photos = renderer.assets.annotated_photos + renderer.assets.backgrounds
    for corner in ((0, 0), (half_size, 0), (0, half_size), (half_size, half_size)):
        side = round(rng.log_uniform(*_THUMBNAIL_SCALE_RANGE) * size)
        left, top = (start + rng.randint(0, half_size - side) for start in corner)
        is_page = rng.bernoulli(0.6) or not photos
        scene = render_page(renderer) if is_page else sample_crop(rng.choice(photos), size, rng)
        if left + top < half_size:
            mosaic.pixels[:] = scene.pixels[0, 0]
        for target, source in (
            (mosaic.pixels, scene.pixels),
            (mosaic.ignore_mask, scene.ignore_mask),
        ):
            thumbnail = cv2.resize(source, (side, side), interpolation=cv2.INTER_AREA)
            target[top : top + side, left : left + side] = thumbnail
        matrix = np.array([[side / size, 0, left], [0, side / size, top], [0, 0, 1]])
        mosaic.lines += [line.apply_transform(matrix) for line in scene.lines]
    mosaic.pixels = np.clip(mosaic.pixels, 0, 255).astype(np.uint8)
    return mosaic
