"""Page fragments: columns of paragraphs, tables and forms."""

from itertools import islice

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import Floats, Pixels
from ocr_plugins.scripts import DIGITS, PUNCTUATION
from ocr_plugins.training.synthesis.augmentation import blur_image, translate_image
from ocr_plugins.training.synthesis.distractors import render_distractor
from ocr_plugins.training.synthesis.photos import Scene
from ocr_plugins.training.synthesis.scenes.canvas import (
    TextCanvas,
    render_scaled_line,
    render_single_glyph,
)
from ocr_plugins.training.synthesis.scenes.renderer import SceneRenderer, blend_color

# Body heights at the input of the text detector.
_DEFAULT_HEIGHT_RANGE_PIXELS = (4.5, 16)
_FULL_HEIGHT_RANGE_PIXELS = (2, 40)
_CANVAS_PADDING_PIXELS = 32  # so that a skewed canvas still covers the corners of the scene
_TABLE_PROBABILITY = 0.42
_FORM_PROBABILITY = 0.25  # given that the page is not a table
_SINGLE_CHARACTER_COLUMN_PROBABILITY = 0.35
_DROP_CAP_PROBABILITY = 0.15
_DROP_CAP_LINE_COUNT = 3
_CACHED_DIGIT_HEIGHT_PIXELS = 29
_MIN_LIGHT_BACKGROUND_LEVEL = 150  # below it, a darker tone of the background is illegible
_MIN_JUSTIFIED_WIDTH_FRACTION = 0.75  # a shorter line is not stretched to the column width
_SHORT_CELL_CANDIDATE_COUNT = 5  # additional words, of which a cell takes the narrowest
_TEXT_CLEARANCE_KERNEL_SIZE = (21, 21)  # no distractor is drawn within this window around text


def render_page(
    renderer: SceneRenderer, height_range: tuple[float, float] = _DEFAULT_HEIGHT_RANGE_PIXELS
) -> Scene:
    """Render a page fragment without camera effects; 75% have a body height in `height_range`."""
    rng, size = renderer.rng, renderer.size
    height = rng.log_uniform(*(height_range if rng.bernoulli(0.75) else _FULL_HEIGHT_RANGE_PIXELS))
    canvas = TextCanvas(size + _CANVAS_PADDING_PIXELS, size + _CANVAS_PADDING_PIXELS)
    left = rng.uniform(-40, 10) if rng.bernoulli(0.65) else rng.uniform(10, 150)
    if rng.bernoulli(_TABLE_PROBABILITY):
        _add_table(renderer, canvas, left, height)
    elif rng.bernoulli(_FORM_PROBABILITY):
        _add_form(renderer, canvas, left, height)
    else:
        while left < size:
            width = height * rng.log_uniform(12, 60)
            _add_column(renderer, canvas, left, min(width, size + 60), height)
            left += width + height * rng.log_uniform(1.3, 6)
    scene = renderer.create_background(renderer.assets.backgrounds if rng.bernoulli(0.15) else [])
    if rng.bernoulli(0.25):
        background = rng.sample_color()
    else:
        background = 255 - rng.sample_color() * 0.15 - rng.uniform(0, 50)
    if rng.bernoulli(0.35) or background.mean() < _MIN_LIGHT_BACKGROUND_LEVEL:
        color = renderer.sample_contrasting_color(background)
    else:
        color = background * rng.uniform(0, 0.4)
    skew = rng.gauss(0, 1.5) if rng.bernoulli(0.75) else rng.uniform(-45, 45)
    matrix = renderer.sample_homography(
        canvas, (size / 2, size / 2), skew, rng.choice([0, 0, 0.08])
    )
    blend_color(
        scene, renderer.warp_layer(np.full_like(canvas.foreground, 255), matrix), background
    )
    _add_artifacts(renderer, scene, canvas, matrix, color)
    renderer.composite_text(scene, canvas, matrix, color, background, degrade=rng.bernoulli(0.4))
    return scene


def _add_column(
    renderer: SceneRenderer, canvas: TextCanvas, left: float, width: float, height: float
) -> None:
    rng, rows = renderer.rng, len(canvas.foreground)
    y = rng.uniform(0, 20) if rng.bernoulli(0.75) else rng.uniform(0, rows * 0.7)
    while y < rows:
        # Some paragraphs are footnotes or headings.
        body_height = height * (rng.uniform(0.7, 2.2) if rng.bernoulli(0.2) else 1)
        generator = renderer.create_line_generator(latin_probability=0.2)
        pitch, is_justified = body_height * rng.log_uniform(1.5, 3), rng.bernoulli(0.6)
        line_count = rng.choice([1, 2, 5, 10, 30])
        cap_indent = 0.0
        if line_count > _DROP_CAP_LINE_COUNT and rng.bernoulli(_DROP_CAP_PROBABILITY):
            cap_height = (_DROP_CAP_LINE_COUNT - 1) * pitch + body_height
            glyph = render_single_glyph(
                renderer.create_line_generator(latin_probability=1), cap_height
            )
            canvas.add_line(glyph, len(glyph) / 2, left, y + cap_height / 2, cap_height)
            cap_indent = glyph.shape[1] + body_height * rng.uniform(0.3, 1)
        for line_index in range(line_count):
            width_fraction = rng.uniform(0.03, 1) if line_index == line_count - 1 else 1
            indent = 3 * body_height * (line_index == 0 and rng.bernoulli(0.4))
            indent = cap_indent if cap_indent and line_index < _DROP_CAP_LINE_COUNT else indent
            line_width = max(width * width_fraction - indent, body_height)
            image, center_row = render_scaled_line(generator, line_width, body_height)
            if is_justified and image.shape[1] > _MIN_JUSTIFIED_WIDTH_FRACTION * line_width:
                image = cv2.resize(image, (round(line_width), len(image)))
            canvas.add_line(image, center_row, left + indent, y + body_height / 2, body_height)
            if rng.bernoulli(0.04):  # underline
                row = round(y + body_height * rng.uniform(1.05, 1.3))
                cv2.line(
                    canvas.ruling_lines, (round(left), row), (round(left + line_width), row), 255
                )
            y += pitch
            if y > rows:
                break
        y += rng.choice([0, pitch * 0.5, pitch, rng.uniform(0, 120)])


def _add_table(renderer: SceneRenderer, canvas: TextCanvas, left: float, height: float) -> None:
    rng, (rows, columns) = renderer.rng, canvas.foreground.shape
    pitch, top = height * rng.log_uniform(1.55, 3.5), rng.uniform(0, 40)
    has_row_borders, has_column_borders = rng.bernoulli(0.6), rng.bernoulli(0.5)
    fill_probability = rng.uniform(0.4, 1.3)
    while left < columns:
        generator = renderer.create_line_generator(latin_probability=0.3, digit_probability=0.5)
        width, alignment = height * rng.log_uniform(3, 20), rng.choice([0, 0.5, 1])
        margin = height * rng.uniform(0.3 if has_column_borders else 0.7, 1)
        word_counts = [rng.choice([1, 1, 3])]
        word_counts += [1] * _SHORT_CELL_CANDIDATE_COUNT * rng.bernoulli(0.3)
        is_single_character = rng.bernoulli(_SINGLE_CHARACTER_COLUMN_PROBABILITY)
        glyphs = _sample_single_characters(renderer, height) if is_single_character else []
        for y in np.arange(top, rows, pitch).tolist():
            if rng.bernoulli(fill_probability):
                if glyphs:
                    image = rng.choice(glyphs)
                    center_row = len(image) / 2
                else:
                    candidates = [
                        render_scaled_line(generator, width, height, max_word_count=count)
                        for count in word_counts
                    ]
                    image, center_row = min(candidates, key=lambda candidate: candidate[0].shape[1])
                x = left + margin + alignment * (width - image.shape[1])
                canvas.add_line(image, center_row, x, y + pitch / 2, height)
            if has_row_borders:
                canvas.ruling_lines[int(y), max(int(left), 0) :] = 255
        if has_column_borders and left > 0:
            canvas.ruling_lines[int(top) :, int(left)] = 255
        left += width + 2 * margin


def _add_form(renderer: SceneRenderer, canvas: TextCanvas, left: float, height: float) -> None:
    """Add sparse, indented lines as in forms and source code, with underlined fields."""
    rng, (rows, columns) = renderer.rng, canvas.foreground.shape
    label_generator = renderer.create_line_generator(latin_probability=0.8)
    value_generator = renderer.create_line_generator(latin_probability=0.5, digit_probability=0.4)
    glyphs, y = _sample_single_characters(renderer, height), rng.uniform(5, 60)
    while y < rows:
        x = left + height * rng.choice([0, 0, 2, 4, rng.uniform(0, 30)])
        for generator in ((label_generator, value_generator) * 2)[: rng.choice([1, 1, 2, 4])]:
            image, center_row = render_scaled_line(
                generator, columns, height, max_word_count=rng.randint(1, 3)
            )
            if rng.bernoulli(0.2):
                image = rng.choice(glyphs)
                center_row = len(image) / 2
            canvas.add_line(image, center_row, x, y, height)
            end = x + image.shape[1] + height * rng.log_uniform(2.5, 12)
            if generator is value_generator and rng.bernoulli(0.6):
                row = round(y + height * rng.uniform(0.45, 1))
                cv2.line(canvas.ruling_lines, (round(x - height), row), (round(end), row), 255)
            x = end
        y += height * rng.choice([1.8, 2.2, rng.log_uniform(2, 12)])


def _sample_single_characters(renderer: SceneRenderer, height: float) -> list[Pixels]:
    """Return images of dashes and of single digits or punctuation marks, for body `height`."""
    rng = renderer.rng
    label = rng.choose_weighted({DIGITS: 4, PUNCTUATION: 1})
    words = rng.choice(rng.choice(list(renderer.assets.words[label].values())))
    scale = height / _CACHED_DIGIT_HEIGHT_PIXELS
    glyphs = (
        word.foreground
        for word in words
        if word.foreground.shape[1] < _CACHED_DIGIT_HEIGHT_PIXELS < 1.5 * len(word.foreground)
    )
    dash = np.full((3, rng.randint(10, 45)), 255, np.uint8)
    return [
        cv2.resize(
            image,
            np.ceil(np.array(image.shape[::-1]) * scale).astype(int).tolist(),
            interpolation=cv2.INTER_AREA,
        )
        for image in (*islice(glyphs, 10), *[dash] * rng.choice([1, 1, 4]))
    ]


def _add_artifacts(
    renderer: SceneRenderer, scene: Scene, canvas: TextCanvas, matrix: Floats, color: Floats
) -> None:
    """Randomly add show-through, stains, shaded bands, distractors and dust to `scene`."""
    rng, shape = renderer.rng, scene.foreground.shape
    if rng.bernoulli(0.25):  # mirrored show-through from the reverse side
        mirrored = renderer.warp_layer(canvas.foreground[:, ::-1], matrix)
        layer = translate_image(mirrored, 0, rng.uniform(-20, 20))
        blend_color(scene, blur_image(layer, rng.uniform(0.6, 1.6)) * rng.uniform(0.08, 0.4), color)
    elif rng.bernoulli(0.5):  # show-through from the next sheet, below the end of the text
        end_row = rng.randint(len(canvas.foreground) // 2, len(canvas.foreground) * 4 // 5)
        layer = renderer.warp_layer(canvas.remove_text_below(end_row), matrix)
        blend_color(scene, blur_image(layer, rng.uniform(0.4, 1.5)) * rng.uniform(0.1, 0.25), color)
    if rng.bernoulli(0.3):
        stain = rng.sample_noise(shape, rng.log_uniform(2, 80)) * rng.uniform(0.03, 0.2)
        blend_color(scene, np.clip(stain, 0, 0.45), color)
    if rng.bernoulli(0.15):
        band = np.zeros(shape, np.float32)
        top = rng.randrange(shape[0])
        band[top : top + rng.randint(10, 80), rng.randrange(100) :] = rng.uniform(0.15, 0.5)
        blend_color(scene, band, rng.sample_color())
    if rng.bernoulli(0.35):
        distractor = render_distractor(shape, renderer.assets.words, rng)
        text_layer = renderer.warp_layer(canvas.foreground, matrix)
        is_near_text = cv2.blur(text_layer, _TEXT_CLEARANCE_KERNEL_SIZE) > 0.01
        blend_color(scene, (distractor * ~is_near_text) / np.float32(255), color)
    if rng.bernoulli(0.25):
        dust = rng.sample_noise(shape, rng.log_uniform(1.5, 6)) > rng.uniform(2.2, 3.2)
        blend_color(scene, dust * np.float32(rng.uniform(0.5, 1)), color)
