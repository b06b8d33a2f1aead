"""The scene types from which the text classifier's training strips are segmented."""

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import WHITE
from ocr_plugins.imaging.geometry import compute_bounding_box
from ocr_plugins.training.synthesis.augmentation import simulate_camera
from ocr_plugins.training.synthesis.distractors import render_distractor
from ocr_plugins.training.synthesis.documents.augmentation import add_dust
from ocr_plugins.training.synthesis.documents.crops import crop_page, label_page, render_random_page
from ocr_plugins.training.synthesis.documents.generator import DocumentGenerator, load_generator
from ocr_plugins.training.synthesis.photos import Scene, sample_crop
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.synthesis.scenes.canvas import TextCanvas, render_single_glyph
from ocr_plugins.training.synthesis.scenes.pages import render_page
from ocr_plugins.training.synthesis.scenes.renderer import SceneAssets, SceneRenderer, blend_color
from ocr_plugins.training.synthesis.scenes.signs import render_street

SCENE_TYPE_WEIGHTS = {
    "document": 2.5,
    "office document": 1,
    "typeset page": 3,
    "street": 2,
    "annotated photo": 2,
    "photo": 2,
    "word": 2,
    "glyph": 0.5,
    "photo crop": 1,
    "pattern": 0.5,
}
DOCUMENT_SCENE_TYPES = ("document", "office document", "typeset page")
_PAGE_SIDE_RANGE_PIXELS = (256, 560)
_STREET_SIDE_PIXELS = 320
_PHOTO_SIDE_PIXELS = 560
_OFFICE_SIDE_RANGE_PIXELS = (500, 900)
_OFFICE_HEIGHT_RANGE_PIXELS = (11, 24)  # body heights at 200 dpi
_TINTED_LINE_FRACTION_RANGE = (0, 0.2)
_TINT_OPACITY_RANGE = (0.2, 0.65)  # of the background color over a tinted line
_BAND_PITCH_RANGE_PIXELS = (30, 300)
_GLYPH_HEIGHT_FRACTION_RANGE = (0.04, 0.7)  # of the image side
_DUST_PROBABILITY = 0.3  # that a typeset page gets more dust than its augmentation gives it
_SCAN_PROBABILITY = 0.5  # that a document gets no camera effects
_MAX_BLUR_SIGMA_PIXELS = 0.9
_CROP_MARGIN_RANGE_BODY_HEIGHTS = (0.1, 1.5)
_CROP_HEIGHT_RANGE_PIXELS = (16, 200)  # for a scene without text
_HALFTONE_FREQUENCY_RANGE_RADIANS_PER_PIXEL = (0.3, 1.5)
_HALFTONE_CELL_SIZE_RANGE_PIXELS = (60, 400)  # of its light and dark regions


def render_scene(scene_type: str, assets: SceneAssets, rng: Rng) -> Scene:
    """Render a scene of `scene_type`, a key of `SCENE_TYPE_WEIGHTS`.

    A photo type falls back to a street scene if `assets` contains no such photos.
    """
    photos = assets.annotated_photos if scene_type == "annotated photo" else assets.backgrounds
    if scene_type == "typeset page" and assets.document_directory:
        return _render_typeset_page(load_generator(assets.document_directory), rng)
    if scene_type in ("document", "typeset page"):
        scene = render_page(SceneRenderer(assets, rng, rng.randint(*_PAGE_SIDE_RANGE_PIXELS)))
        if rng.bernoulli(_SCAN_PROBABILITY):
            return scene
    elif scene_type == "office document":
        renderer = SceneRenderer(assets, rng, rng.randint(*_OFFICE_SIDE_RANGE_PIXELS))
        return _add_tints(render_page(renderer, _OFFICE_HEIGHT_RANGE_PIXELS), rng)
    elif scene_type == "pattern":
        scene = _render_pattern(SceneRenderer(assets, rng, _STREET_SIDE_PIXELS))
    elif scene_type == "glyph":
        scene = _render_glyph(SceneRenderer(assets, rng, rng.randint(*_PAGE_SIDE_RANGE_PIXELS)))
        if rng.bernoulli(_SCAN_PROBABILITY):
            return _crop_to_line(scene, rng)
    elif scene_type == "word" and rng.bernoulli(_SCAN_PROBABILITY):
        scene = render_page(SceneRenderer(assets, rng, _PAGE_SIDE_RANGE_PIXELS[0]))
    elif scene_type in ("annotated photo", "photo", "photo crop") and photos:
        scene = sample_crop(rng.choice(photos), _PHOTO_SIDE_PIXELS, rng)
    else:
        scene = render_street(SceneRenderer(assets, rng, _STREET_SIDE_PIXELS))
    scene.pixels = simulate_camera(scene.pixels, rng, _MAX_BLUR_SIGMA_PIXELS)
    return _crop_to_line(scene, rng) if scene_type in ("word", "photo crop") else scene


def _render_typeset_page(generator: DocumentGenerator, rng: Rng) -> Scene:
    """Return a part of a typeset page at its own resolution."""
    page = render_random_page(generator, rng, with_text_mask=True)
    if rng.bernoulli(_DUST_PROBABILITY):
        add_dust(page.pixels, rng.uniform(*_OFFICE_HEIGHT_RANGE_PIXELS), rng)
    size = np.array(page.truth.size)
    side = min(rng.randint(*_OFFICE_SIDE_RANGE_PIXELS), int(size.max()))
    center = np.array([rng.uniform(0.3, 0.7), rng.uniform(0.25, 0.75)]) * size
    return crop_page(label_page(page), center, 1, side, np.array([[0, 0], size]))


def _add_tints(scene: Scene, rng: Rng) -> Scene:
    """Lighten some lines of `scene` and add halftone bands, as in office printouts."""
    background, (y, x) = np.median(scene.pixels, axis=(0, 1)), np.indices(scene.foreground.shape)
    tinted_count = round(len(scene.lines) * rng.uniform(*_TINTED_LINE_FRACTION_RANGE))
    for line in rng.sample(scene.lines, tinted_count):
        start, end = np.rint([line.start, line.end]).astype(int).tolist()
        band = cv2.line(np.zeros(x.shape, np.float32), start, end, (1,), round(2 * line.height) + 1)
        blend_color(scene, band * rng.uniform(*_TINT_OPACITY_RANGE), background)
    pitch, duty_cycle = rng.uniform(*_BAND_PITCH_RANGE_PIXELS), rng.uniform(0.05, 0.5)
    bands = np.zeros(x.shape, bool)
    if rng.bernoulli(0.5):
        bands = (y / pitch % 1 < duty_cycle) & ~scene.compute_text_neighborhood()
    frequency = rng.log_uniform(*_HALFTONE_FREQUENCY_RANGE_RADIANS_PER_PIXEL)
    dots = np.sin((x + y) * frequency) * np.sin((x - y) * frequency) > rng.uniform(-0.3, 0.7)
    blend_color(scene, (bands & dots) * rng.uniform(0.5, 1), WHITE - background)
    return scene


def _render_pattern(renderer: SceneRenderer) -> Scene:
    """Render a halftone screen or a distractor on a uniform background, without text."""
    scene, rng = renderer.create_background([]), renderer.rng
    scene.pixels[:] = background = rng.sample_color()
    frequency = rng.log_uniform(*_HALFTONE_FREQUENCY_RANGE_RADIANS_PER_PIXEL)
    y, x = np.indices(scene.foreground.shape) * frequency
    tone = np.tanh(rng.sample_noise(x.shape, rng.uniform(*_HALFTONE_CELL_SIZE_RANGE_PIXELS)))
    if rng.bernoulli(0.5):
        opacity = np.sin(x) * np.sin(y) > tone
    else:
        opacity = render_distractor(x.shape, renderer.assets.words, rng) / WHITE
    blend_color(scene, opacity, renderer.sample_contrasting_color(background))
    return scene


def _render_glyph(renderer: SceneRenderer) -> Scene:
    """Render one letter or digit on a uniform background."""
    scene, rng, side = renderer.create_background([]), renderer.rng, renderer.size
    scene.pixels[:] = background = rng.sample_color()
    height, canvas = rng.log_uniform(*_GLYPH_HEIGHT_FRACTION_RANGE) * side, TextCanvas(side, side)
    generator = renderer.create_line_generator(latin_probability=0.7, digit_probability=0.3)
    glyph = render_single_glyph(generator, height)
    canvas.add_line(glyph, len(glyph) / 2, (side - glyph.shape[1]) / 2, side / 2, height)
    color = renderer.sample_contrasting_color(background)
    renderer.composite_text(scene, canvas, np.eye(3), color, background, degrade=False)
    return scene


def _crop_to_line(scene: Scene, rng: Rng) -> Scene:
    """Crop the square `scene` around one of its lines, or at random if it has none."""
    side = len(scene.foreground)
    if scene.lines:
        line = rng.choice(scene.lines)
        margin = line.height * (
            rng.log_uniform(*_CROP_MARGIN_RANGE_BODY_HEIGHTS) + np.array([0, 1 / 2])
        )
        points = np.array(
            [line.start - margin, line.start + margin, line.end - margin, line.end + margin]
        )
    else:
        height = rng.log_uniform(*_CROP_HEIGHT_RANGE_PIXELS)
        points = np.array([[0, 0], [rng.uniform(height, side), height]]) + rng.uniform(0, side / 2)
    left, top, right, bottom = compute_bounding_box(points[:, 0], points[:, 1], side, side)
    translation = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]], float)
    window = np.s_[top:bottom, left:right]
    lines = [line.apply_transform(translation) for line in scene.lines]
    return Scene(scene.pixels[window], scene.foreground[window], scene.ignore_mask[window], lines)
