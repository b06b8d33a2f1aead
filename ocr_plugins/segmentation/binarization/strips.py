"""Creating the strip of each detected line."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ocr_plugins.execution.threads import parallel_map_batches
from ocr_plugins.imaging.arrays import FOREGROUND_THRESHOLD, Mask, Pixels, find_true_runs
from ocr_plugins.imaging.geometry import Track
from ocr_plugins.imaging.rectification import ImagePyramid
from ocr_plugins.imaging.strip_geometry import BODY_ROWS
from ocr_plugins.segmentation.binarization.component_selection import MARGIN_BODY_HEIGHTS
from ocr_plugins.segmentation.binarization.foreground import ForegroundModel, extract_foreground
from ocr_plugins.segmentation.binarization.non_text_marks import (
    LeaderDetector,
    find_comb_gaps,
    is_solid_box,
)
from ocr_plugins.segmentation.detection.decoding import Detection
from ocr_plugins.stages import Strip

_LEADER_CONTEXT_BODY_HEIGHTS = 5  # searched on either side of a line's end


def create_strips(
    detections: Sequence[Detection], pyramid: ImagePyramid, jobs: int | None
) -> list[Strip]:
    """Return the rectified and cleaned strip of each of `detections` that has any foreground.

    `jobs` is the maximum thread count, or `None` for all cores.
    """

    def process_batch(lines: Sequence[Detection]) -> list[Strip]:
        tracks = [line.track.extended(MARGIN_BODY_HEIGHTS * line.track.height) for line in lines]
        rectified_lines = list(map(pyramid.rectify_line, tracks))
        extracted = [
            extract_foreground(rectified, line.is_light, line.vertical_clearance)
            for rectified, line in zip(rectified_lines, lines, strict=True)
        ]
        return list(
            map(
                partial(_create_strip, pyramid),
                lines,
                tracks,
                rectified_lines,
                extracted,
                strict=True,
            )
        )

    strips = parallel_map_batches(process_batch, detections, jobs)
    return [strip for strip in strips if strip.inked.any()]


def _create_strip(
    pyramid: ImagePyramid,
    detection: Detection,
    track: Track,
    rectified: Pixels,
    result: tuple[Pixels, ForegroundModel],
) -> Strip:
    (pixels, model), is_light = result, detection.is_light
    if is_solid_box(pixels < FOREGROUND_THRESHOLD):
        pixels, model = extract_foreground(
            rectified, is_light := not is_light, detection.vertical_clearance
        )
    mask = pixels < FOREGROUND_THRESHOLD
    strip = Strip(
        track,
        pixels,
        detection.score,
        None if model.has_highlight else partial(model.render, pyramid.select_level(1)[0], track),
        None if is_light else model.relative_contrast,
        model.raw,
        find_comb_gaps(mask, model.ruling_columns),
    )
    excluded = (leader_detector := LeaderDetector(mask)).find_leader_columns()
    before, after = (
        max(round((MARGIN_BODY_HEIGHTS - clearance) * BODY_ROWS), 0)
        for clearance in detection.end_clearance
    )
    excluded[:before] = excluded[len(excluded) - after :] = True
    for side in leader_detector.find_open_ends():
        excluded |= _find_leader_at_end(track, side, len(excluded), is_light, pyramid)
    if not excluded.any():
        return strip
    return strip.within(find_true_runs(~excluded).tolist())


def _find_leader_at_end(
    track: Track, side: int, columns: int, is_light: bool, pyramid: ImagePyramid
) -> Mask:
    """Return a bool (`columns`,) mask of a dot leader that continues beyond the end `side`.

    A detection includes only the first dots of a leader, which resemble a period or an ellipsis.
    """
    end, context = track.length * (side > 0), _LEADER_CONTEXT_BODY_HEIGHTS * track.height
    context_track = track.between(end - context, end + context)
    leader_columns = LeaderDetector(
        extract_foreground(pyramid.rectify_line(context_track), is_light)[0] < FOREGROUND_THRESHOLD
    ).find_leader_columns()
    along = (np.arange(columns) + 0.5) * track.length / columns - (end - context)
    return np.asarray(
        np.interp(
            along / context_track.length * len(leader_columns) - 0.5,
            range(len(leader_columns)),
            leader_columns,
            0,
            0,
        )
        > 0
    )
