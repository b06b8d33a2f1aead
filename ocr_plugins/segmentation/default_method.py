"""The default method: the detector and residual ERs find lines, and ER subpaths binarize each."""

import logging
import math
from dataclasses import replace

import numpy as np

from ocr_plugins.imaging.geometry import Track
from ocr_plugins.imaging.rectification import ImagePyramid
from ocr_plugins.options import Options
from ocr_plugins.segmentation.binarization.strips import create_strips
from ocr_plugins.segmentation.detection.box_fitting import fit_line_to_box
from ocr_plugins.segmentation.detection.clearance import measure_clearances
from ocr_plugins.segmentation.detection.corrections import (
    align_short_lines,
    remove_diacritics,
    remove_oversized,
)
from ocr_plugins.segmentation.detection.decoding import Detection
from ocr_plugins.segmentation.detection.detector import detect_lines
from ocr_plugins.segmentation.detection.residuals import add_residual_lines
from ocr_plugins.segmentation.detection.suppression import merge_collinear, suppress_non_maxima
from ocr_plugins.stages import PageImage, Segmentation

log = logging.getLogger(__name__)

_MAX_WORD_CROP_ROWS = 300  # a shorter image without a confident line is a cropped word
_WORD_CROP_SCORE = 0.7  # the score of the line that such an image is assumed to be
_MIN_GLYPH_PART_HEIGHT_FRACTION = 0.2  # of the image height
_MAX_SHORT_LINE_BODY_HEIGHTS = 3  # a cropped line up to this length is assumed horizontal
_MAX_LINE_OFFSET_BODY_HEIGHTS = 0.6  # other detections this near belong to the main line


def segment_page(image: PageImage, options: Options) -> Segmentation:
    """Return the candidate lines of `image`. Of `options`, `layout` and `jobs` apply."""
    pyramid = ImagePyramid(image.pixels)
    detections = suppress_non_maxima(remove_oversized(candidates := detect_lines(pyramid)))
    detections = remove_diacritics(merge_collinear(list(align_short_lines(detections))))
    if options.layout == "line":
        detections = [replace(_fit_single_line(detections, pyramid), score=1.0)]
    elif _is_word_crop(detections, image.size[1]):
        detections = []
    else:
        detections = measure_clearances(add_residual_lines(pyramid, detections))
    # A word or letter that fills its image has no background to be detected against.
    detections = detections or [replace(_fit_single_line([], pyramid), score=_WORD_CROP_SCORE)]
    log.debug("%d candidates, %d lines", len(candidates), len(detections))
    return Segmentation(image, create_strips(detections, pyramid, options.jobs))


def _is_word_crop(detections: list[Detection], rows: int) -> bool:
    """Return whether all `detections` are glyph parts, as for letters that fill `rows` rows."""

    def is_glyph_part(line: Detection) -> bool:
        track = line.track
        is_sideways = (
            abs(track.angle) > math.pi / 4
            and track.length < _MAX_SHORT_LINE_BODY_HEIGHTS * track.height
        )
        return (
            is_sideways or line.score < _WORD_CROP_SCORE
        ) and track.height > _MIN_GLYPH_PART_HEIGHT_FRACTION * rows

    return rows < _MAX_WORD_CROP_ROWS and all(map(is_glyph_part, detections))


def _fit_single_line(detections: list[Detection], pyramid: ImagePyramid) -> Detection:
    """Return the largest of `detections` extended over the others, or else a fit to the image."""
    main = max(detections, key=lambda line: line.track.length * line.track.height, default=None)
    if main is None or main.track.length < _MAX_SHORT_LINE_BODY_HEIGHTS * main.track.height:
        rows, columns = pyramid.select_level(1)[0].shape[:2]
        return fit_line_to_box(Track.level(0, columns, rows / 2, rows), pyramid)
    along, across = main.track.from_page(
        *np.concatenate([line.track.spine for line in detections]).T
    )
    along = along[np.abs(across) < _MAX_LINE_OFFSET_BODY_HEIGHTS]
    return replace(main, track=main.track.between(along.min(), along.max()))
