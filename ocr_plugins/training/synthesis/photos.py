"""Real training photos: text-free backgrounds, and scenes with character-level annotations."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from ocr_plugins.batch.inputs import find_inputs
from ocr_plugins.errors import InputError
from ocr_plugins.imaging.arrays import Floats, Mask, Pixels
from ocr_plugins.imaging.line_metrics import measure_body
from ocr_plugins.loading import load_pages
from ocr_plugins.options import Options
from ocr_plugins.training.synthesis.rng import Rng

BODY_HEIGHT_RANGE_PIXELS = (5, 48)  # that the text detector must detect
_MASK_SUFFIX = ".mask.png"
_MAX_PHOTO_SIDE_PIXELS = 1400
_NEIGHBORHOOD_KERNEL = np.ones((9, 9), np.uint8)
_NEIGHBORHOOD_THRESHOLD = 40  # foreground intensity, of 255
_LINE_CROP_PROBABILITY = 0.65  # that a crop of an annotated photo is centered near a line
# Stronger magnification yields only blur.
_MAX_CROP_SCALE = 2.2
_MAX_LINE_CROP_SCALE = 2
_MIN_ALIAS_FREE_SCALE = 0.8
_MAX_SUPERSAMPLING_FACTOR = 3
_BOX_FIELDS = slice(5, 9)  # in a record of ICDAR's chars.txt, after the color and the center
# A character joins a line if its gap and its height are below these multiples of the line height.
_MAX_GAP_LINE_HEIGHTS = 1.2
_MAX_CHARACTER_LINE_HEIGHTS = 2.2
_MIN_SLOPE_FIT_ASPECT_RATIO = 2.5  # in a shorter line, letter shapes dominate the fitted slope


@dataclass(frozen=True)
class GroundTruthLine:
    """The annotated position of a text line, in pixels."""

    start: Floats  # (x, y) of each end of the centerline
    end: Floats
    height: float  # body height
    is_light: bool  # the text is lighter than its background

    def apply_transform(self, matrix: Floats) -> GroundTruthLine:
        """Return the line transformed by the (3, 3) homography `matrix`."""
        middle = (self.start + self.end) / 2
        points = np.array(
            [[self.start, self.end, middle, middle + np.array([0, self.height])]], np.float64
        )
        start, end, middle, below = cv2.perspectiveTransform(points, matrix)[0]
        (dx, dy), (x, y) = end - start, below - middle
        height = abs(dx * y - dy * x) / (math.hypot(dx, dy) + 1e-6)
        return GroundTruthLine(start, end, height, self.is_light)


@dataclass
class Scene:
    """An image with its text annotations."""

    pixels: Floats  # RGB (height, width, 3) in [0, 255]
    foreground: Pixels  # uint8 (height, width), 255 on text
    ignore_mask: Pixels  # uint8 (height, width), 255 where any prediction is acceptable
    lines: list[GroundTruthLine] = field(default_factory=list)

    def compute_text_neighborhood(self) -> Mask:
        """Return a bool (height, width) mask of the pixels on or near text or ignored regions."""
        occupied = np.maximum(self.foreground, self.ignore_mask)
        return cv2.dilate(occupied, _NEIGHBORHOOD_KERNEL) > _NEIGHBORHOOD_THRESHOLD


def load_photos(directory: Path) -> list[Scene]:
    """Load every image in `directory`.

    `NAME.mask.png` and `NAME.chars.txt`, in ICDAR 2013 format, annotate the image `NAME`.

    Raises:
        InputError: `directory` contains no image, or an image cannot be decoded.
    """
    paths = (item.path for item in find_inputs([directory], None))
    if not (
        photos := [_load_photo(path) for path in paths if not path.name.endswith(_MASK_SUFFIX)]
    ):
        raise InputError(f"the directory {directory} contains no images")
    return photos


def sample_crop(
    photo: Scene, size: int, rng: Rng, height_range: tuple[float, float] = BODY_HEIGHT_RANGE_PIXELS
) -> Scene:
    """Return a randomly scaled and rotated crop of `photo`, `size` pixels square.

    Most crops of an annotated photo contain a line, scaled to a body height in `height_range`.
    """
    rows, columns = photo.foreground.shape
    center = np.array([rng.uniform(0, columns), rng.uniform(0, rows)])
    scale = rng.log_uniform(size / max(rows, columns), _MAX_CROP_SCALE)
    if photo.lines and rng.bernoulli(_LINE_CROP_PROBABILITY):
        line = rng.choice(photo.lines)
        scale = min(rng.log_uniform(*height_range) / line.height, _MAX_LINE_CROP_SCALE)
        center = line.start + (line.end - line.start) * rng.random()
        center = center + np.array([rng.uniform(-0.4, 0.4), rng.uniform(-0.4, 0.4)]) * size / scale
    matrix = np.eye(3)
    matrix[:2] = cv2.getRotationMatrix2D((0, 0), rng.gauss(0, 6), scale)
    matrix[0] *= rng.log_uniform(0.75, 1.33)
    if not photo.lines:  # a photo without text may be rotated and mirrored freely
        matrix[:2, :2] = np.rot90(matrix[:2, :2], rng.randrange(4)) * [[1], [rng.choice([-1, 1])]]
    matrix[:2, 2] = size / 2 - matrix[:2, :2] @ center
    # Supersampling prevents aliasing of small text.
    factor = min(math.ceil(_MIN_ALIAS_FREE_SCALE / scale), _MAX_SUPERSAMPLING_FACTOR)
    supersampling_matrix = matrix[:2] * factor + [[0, 0, (factor - 1) / 2]] * 2
    border = cv2.BORDER_REPLICATE if photo.lines else cv2.BORDER_REFLECT
    pixels = cv2.warpAffine(
        photo.pixels, supersampling_matrix, (size * factor,) * 2, borderMode=border
    )
    return Scene(
        cv2.resize(pixels, (size, size), interpolation=cv2.INTER_AREA).astype(np.float32),
        cv2.warpAffine(photo.foreground, matrix[:2], (size, size)),
        cv2.warpAffine(photo.ignore_mask, matrix[:2], (size, size)),
        [line.apply_transform(matrix) for line in photo.lines],
    )


def _load_photo(path: Path) -> Scene:
    pixels = _load_rgb_image(path)
    foreground, ignore_mask = np.zeros((2, *pixels.shape[:2]), np.uint8)
    lines: list[GroundTruthLine] = []
    if (annotation_path := path.with_suffix(".chars.txt")).exists():
        foreground[_load_rgb_image(path.with_suffix(_MASK_SUFFIX)).min(2) < 255] = 255
        boxes = []
        for record in filter(str.strip, annotation_path.read_text("latin-1").splitlines()):
            left, top, right, bottom = map(int, record.split()[_BOX_FIELDS])
            if record.startswith("#"):
                ignore_mask[top : bottom + 1, left : right + 1] = 255
            else:
                boxes.append((left, top, right + 1, bottom + 1))
        lines = [_fit_line(pixels, foreground > 0, group) for group in _group_boxes(boxes)]
    scale = min(_MAX_PHOTO_SIDE_PIXELS / max(foreground.shape), 1)
    pixels, foreground, ignore_mask = (
        cv2.resize(array, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for array in (pixels, foreground, ignore_mask)
    )
    matrix = np.diag([scale, scale, 1.0])
    return Scene(pixels, foreground, ignore_mask, [line.apply_transform(matrix) for line in lines])


def _load_rgb_image(path: Path) -> Pixels:
    try:
        pixels = next(load_pages(path, Options())).pixels
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


def _group_boxes(boxes: list[tuple[int, int, int, int]]) -> list[Floats]:
    """Group character `boxes` (left, top, right, bottom), given in reading order, into lines."""
    groups: list[list[tuple[int, int, int, int]]] = []
    for left, top, right, bottom in boxes:
        recent = np.array(groups[-1][-3:]) if groups else np.zeros((1, 4))
        line_top, line_bottom = recent[:, 1].min(), recent[:, 3].max()
        height = max(line_bottom - line_top, bottom - top)
        if (
            recent[-1, 0] <= left < recent[-1, 2] + _MAX_GAP_LINE_HEIGHTS * height
            and line_top < bottom
            and top < line_bottom
            and bottom - top < _MAX_CHARACTER_LINE_HEIGHTS * (line_bottom - line_top)
        ):
            groups[-1].append((left, top, right, bottom))
        else:
            groups.append([(left, top, right, bottom)])
    return [np.array(group) for group in groups]


def _fit_line(pixels: Pixels, foreground: Mask, boxes: Floats) -> GroundTruthLine:
    """Estimate centerline, body height and polarity from the `foreground` inside `boxes` (n, 4)."""
    (left, top), (right, bottom) = boxes[:, :2].min(0), boxes[:, 2:].max(0)
    line_mask = np.zeros((bottom - top, right - left), bool)
    for x0, y0, x1, y1 in boxes:
        line_mask[y0 - top : y1 - top, x0 - left : x1 - left] = foreground[y0:y1, x0:x1]
    y, x = np.nonzero(line_mask)
    is_long = right - left > _MIN_SLOPE_FIT_ASPECT_RATIO * (bottom - top)
    slope = np.polyfit(x, y, 1)[0] if is_long else 0.0
    deskewed_y = y - slope * x
    min_y = math.floor(deskewed_y.min())
    center_row, height = measure_body(np.bincount((deskewed_y - min_y).astype(int))[:, None])
    gray = pixels[top:bottom, left:right].mean(2)
    start = np.array([left, top + min_y + center_row])
    end = start + np.array([1, slope]) * (right - left)
    return GroundTruthLine(start, end, height, bool(gray[line_mask].mean() > gray.mean()))
