"""Routing word by word, with a convolutional network that runs along each line."""

import logging
from itertools import compress

import numpy as np

from ocr_plugins import Options, RoutedLine, Routing, Segmentation, hookimpl
from ocr_plugins.routing.orientation import correct_orientation
from ocr_plugins.routing.pack_selection import PackSelector
from ocr_plugins.routing.ruby import remove_ruby
from ocr_plugins.routing.runs import find_runs
from ocr_plugins.routing.script_classifier import classify_strips, load_script_classifier
from ocr_plugins.routing.show_through import (
    assign_reference_contrasts,
    discount_show_through,
    remove_show_through,
)
from ocr_plugins.routing.text_classifier import (
    TEXT_SCORE_THRESHOLD,
    compute_document_score,
    compute_text_scores,
)
from ocr_plugins.routing.vertical import detect_vertical_text

log = logging.getLogger(__name__)


@hookimpl(trylast=True)
def route(segmentation: Segmentation, options: Options) -> Routing | None:
    """Keep the strips that are text, correct their orientation, and split them into script runs."""
    if options.router != "default":
        return None
    network = load_script_classifier(options.model)
    selector = PackSelector(options, network.labels)
    posteriors = classify_strips(segmentation.strips, network, options.jobs)
    posteriors = assign_reference_contrasts(detect_vertical_text(posteriors, network))
    posteriors = list(map(discount_show_through, remove_show_through(posteriors, network)))
    scores = compute_text_scores(posteriors, segmentation.image.pixels)
    document_score = compute_document_score(posteriors, scores, segmentation.image.pixels)
    if options.layout == "line":  # the caller states that the image is text
        scores = np.ones(len(posteriors))
    is_text = scores > TEXT_SCORE_THRESHOLD
    upright_lines = correct_orientation(list(compress(posteriors, is_text)), network, options)
    base_lines = remove_ruby(upright_lines)
    text_lines = [line for line in base_lines if line]
    text_scores = compress(scores[is_text].tolist(), base_lines)
    routed = zip(text_lines, find_runs(text_lines, selector), text_scores, strict=True)
    lines = [RoutedLine(line.strip, runs, score, line.vertical) for line, runs, score in routed]
    log.debug(
        "%d of %d strips are text; document score %.2f", len(lines), len(posteriors), document_score
    )
    return Routing(lines, document_score)
