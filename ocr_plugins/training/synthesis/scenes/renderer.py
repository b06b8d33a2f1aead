"""Operations shared by pages and signs: backgrounds, colors and compositing."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import LUMA_WEIGHTS, Floats, Pixels
from ocr_plugins.scripts import DIGITS
from ocr_plugins.training.synthesis.augmentation import simulate_letterpress
from ocr_plugins.training.synthesis.lines import LineGenerator
from ocr_plugins.training.synthesis.photos import Scene, sample_crop
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.synthesis.scenes.canvas import TextCanvas
from ocr_plugins.training.synthesis.words import WordCache

_MIN_DEGRADED_HEIGHT_PIXELS = 7  # degradation makes a smaller body height illegible
_CONTRAST_RANGE_LEVELS = (25, 110)  # required gray-level difference from a flat background
_CONTRAST_PER_BACKGROUND_STD = 1.5
_MAX_CONTRAST_LEVELS = 115  # still attainable on a mid-gray background
_SINGLE_CHANNEL_CONTRAST_DIVISOR = 2.5  # a difference in one channel is less visible than in luma
_MIN_PERSPECTIVE_SIDE_PIXELS = 100  # bounds the perspective coefficients of a small canvas


@dataclass(frozen=True)
class SceneAssets:
    """The source data for scene synthesis."""

    words: WordCache
    backgrounds: list[Scene]  # photos without text
    annotated_photos: list[Scene]
    document_directory: Path | None = None  # from `prepare_resources`; without it, no typeset pages


@dataclass(frozen=True)
class SceneRenderer:
    """The assets and the random state for scenes of `size` x `size` pixels.

    Colors are RGB (3,) in [0, 255].
    """

    assets: SceneAssets
    rng: Rng
    size: int = 256

    def create_background(self, photos: list[Scene]) -> Scene:
        """Return a crop of one of `photos`, or a noise texture if `photos` is empty."""
        rng, size = self.rng, self.size
        if photos:
            return sample_crop(rng.choice(photos), size, rng)
        texture = rng.sample_noise((size, size), rng.log_uniform(1, 120)) * rng.log_uniform(1, 25)
        empty_masks = np.zeros((2, size, size), np.uint8)
        return Scene(cv2.merge([texture + level for level in rng.sample_color()]), *empty_masks)

    def create_line_generator(
        self, latin_probability: float, digit_probability: float = 0
    ) -> LineGenerator:
        """Return a generator of Latin or digits with these probabilities, else of any script."""
        weights = [latin_probability, digit_probability, 1 - latin_probability - digit_probability]
        script = self.rng.choices(["Latn", DIGITS, None], weights)[0]
        return LineGenerator(self.assets.words, self.rng, script)

    def sample_contrasting_color(self, background: Floats, background_std: float = 0) -> Floats:
        """Return a color legible on the color `background` with texture of `background_std`."""
        min_contrast = min(
            self.rng.uniform(*_CONTRAST_RANGE_LEVELS)
            + _CONTRAST_PER_BACKGROUND_STD * background_std,
            _MAX_CONTRAST_LEVELS,
        )
        while True:
            color = self.rng.sample_color()
            difference = color - background
            channel_contrast = np.abs(difference).max() / _SINGLE_CHANNEL_CONTRAST_DIVISOR
            if max(abs(difference @ LUMA_WEIGHTS), channel_contrast) > min_contrast:
                return color

    def sample_homography(
        self, canvas: TextCanvas, center: tuple[float, float], angle: float, perspective_std: float
    ) -> Floats:
        """Return the (3, 3) matrix that moves `canvas` to `center`, rotated by `angle` degrees.

        `perspective_std` is the typical relative change of scale from its center to its edge.
        """
        rng, (rows, columns) = self.rng, canvas.foreground.shape
        cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        shear = rng.gauss(0, 0.15) if rng.bernoulli(0.3) and perspective_std else 0
        side = max(rows, columns, _MIN_PERSPECTIVE_SIDE_PIXELS)
        perspective = [rng.gauss(0, perspective_std) / side * 2 for _ in range(2)]
        centering = np.array([[1, 0, -columns / 2], [0, 1, -rows / 2], [0, 0, 1]])
        projection = np.array([[1, shear, 0], [0, 1, 0], [*perspective, 1]])
        rotation = np.array([[cos, -sin, center[0]], [sin, cos, center[1]], [0, 0, 1]])
        return np.asarray(rotation @ projection @ centering)

    def warp_layer(self, layer: Pixels, matrix: Floats) -> Floats:
        """Warp the uint8 canvas `layer` by `matrix` to float32 (size, size) in [0, 1]."""
        return cv2.warpPerspective(layer, matrix, (self.size,) * 2) / np.float32(255)

    def composite_text(
        self,
        scene: Scene,
        canvas: TextCanvas,
        matrix: Floats,
        color: Floats,
        background: Floats,
        degrade: bool,
    ) -> None:
        """Blend `canvas`, warped by `matrix`, into `scene` in `color`, and add its annotations.

        The color `background` determines the polarity. `degrade` enables letterpress artifacts.
        """
        rng, opacity = self.rng, self.warp_layer(canvas.foreground, matrix)
        if degrade and canvas.lines and canvas.lines[0].height > _MIN_DEGRADED_HEIGHT_PIXELS:
            opacity = simulate_letterpress(opacity, rng, canvas.lines[0].height)
        scene.foreground = np.maximum(scene.foreground, (opacity * 255).astype(np.uint8))
        opacity = np.maximum(opacity, self.warp_layer(canvas.ruling_lines, matrix))
        if rng.bernoulli(0.25):  # uneven fading
            noise = rng.sample_noise(opacity.shape, rng.log_uniform(3, 100))
            opacity *= np.clip(0.8 + 0.2 * noise, 0.3, 1)
        blend_color(scene, opacity, color)
        is_light = bool((color - background) @ LUMA_WEIGHTS > 0)
        scene.lines += [
            replace(line.apply_transform(matrix), is_light=is_light) for line in canvas.lines
        ]


def blend_color(scene: Scene, opacity: Floats, color: Floats) -> None:
    """Alpha-blend the RGB `color` into `scene`, with `opacity` (height, width) in [0, 1]."""
    opacity = opacity.astype(np.float32, copy=False)
    layer = cv2.merge([np.full_like(opacity, level) for level in color])
    scene.pixels = cv2.blendLinear(layer, scene.pixels, opacity, 1 - opacity)
