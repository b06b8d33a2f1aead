"""Routed training pages with their ground truth. They do not depend on any pack's weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ocr_plugins.evaluation.ground_truth import load_ground_truth
from ocr_plugins.imaging.arrays import Pixels
from ocr_plugins.loading import load_pages
from ocr_plugins.options import Options
from ocr_plugins.pipeline import Pipeline
from ocr_plugins.recognition.recognizer import LOW_CONFIDENCE, SegmentRecognizer, list_segments
from ocr_plugins.stages import RoutedLine, Routing, Strip
from ocr_plugins.training.rescoring.images import (
    create_document_crop,
    create_scene,
    render_clean_page,
)
from ocr_plugins.training.synthesis.augmentation import simulate_camera
from ocr_plugins.training.synthesis.documents.generator import DocumentGenerator
from ocr_plugins.training.synthesis.documents.ground_truth import Word
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.word_index import RealWord

_OPTIONS = Options(jobs=1, timeout=0)
_MAX_WORD_OFFSET_BODY_HEIGHTS = 0.75  # of a word's center from a strip's centerline
_WORD_EXTENT_RANGE_BODY_HEIGHTS = (0.08, 3.5)  # across a strip that contains the word
_MAX_PHOTO_SIDE_PIXELS = 900
_SMALL_PHOTO_SIDE_RANGE_PIXELS = (110, 320)
_MAX_BLUR_SIGMA_PIXELS = 1.0
_MIN_LEGIBLE_LENGTH = 3


class StripWord(NamedTuple):
    """A ground-truth word with its bounds in strip columns."""

    text: str
    script: str
    left: float
    right: float


@dataclass(frozen=True, eq=False)
class LabeledPage:
    """A routed page with either the `words` of each line or a `transcription` without positions."""

    routing: Routing
    words: dict[RoutedLine, list[StripWord]] | None = None
    transcription: str = ""


def generate_pages(
    generator: DocumentGenerator, photos: Sequence[Pixels], real_words: Sequence[RealWord], rng: Rng
) -> Iterator[LabeledPage]:
    """Yield a document crop and a scene from one typeset page.

    The scene has one of the uint8 RGB `photos` as its background, and some of `real_words`.
    """
    page = render_clean_page(generator, rng)
    crop = create_document_crop(page, rng)
    yield _label_image(crop.pixels, crop.truth.words)
    if photos:
        yield _label_image(*create_scene(page, rng.choice(photos), real_words, rng))


def has_legible_text(photo: Pixels) -> bool:
    """Return whether the first pass reads a dictionary word in the uint8 RGB `photo`."""
    segments = list_segments(_route_image(photo).lines)
    tasks = [(segment, "eng") for segment in segments]
    return any(
        word.is_in_dictionary
        and len(word.text) >= _MIN_LEGIBLE_LENGTH
        and word.confidence > LOW_CONFIDENCE
        for hypothesis in SegmentRecognizer(_OPTIONS, segments).recognize_all(tasks)
        for word in hypothesis.words
    )


def load_annotated_photo(path: Path, rng: Rng) -> Iterator[LabeledPage]:
    """Yield the photo at `path`, and a small degraded copy.

    Each row of its `.words.tsv` has left, top, right, bottom, script and text.
    """
    pixels, words = next(load_pages(path, _OPTIONS)).pixels, []
    for row in path.with_suffix(".words.tsv").read_text("utf-8-sig").splitlines():
        *box, script, text = row.split("\t")
        words.append(Word(text, script, np.array(box, float)[[[0, 1], [2, 1], [2, 3], [0, 3]]]))
    for side in (_MAX_PHOTO_SIDE_PIXELS, rng.log_uniform(*_SMALL_PHOTO_SIDE_RANGE_PIXELS)):
        scale = min(side / max(pixels.shape), 1)
        image = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        if side < _MAX_PHOTO_SIDE_PIXELS:
            image = simulate_camera(image.astype(np.float32), rng, _MAX_BLUR_SIGMA_PIXELS)
        yield _label_image(image, [replace(word, quad=word.quad * scale) for word in words])


def load_transcribed_page(path: Path) -> LabeledPage:
    """Return the page at `path` with the text of its `.gt.txt`."""
    transcription = load_ground_truth(path.with_suffix(".gt.txt"))
    return LabeledPage(_route_image(path), transcription=transcription)


def _route_image(source: Path | Pixels) -> Routing:
    """Route the first page of `source`, and drop the references to its pixels."""
    routing = next(Pipeline(_OPTIONS).route(source)).routing
    lines = [replace(line, strip=replace(line.strip, detail=None)) for line in routing.lines]
    return replace(routing, lines=lines)


def _label_image(pixels: Pixels, words: Sequence[Word]) -> LabeledPage:
    routing = _route_image(pixels)
    return LabeledPage(routing, {line: locate_words(line.strip, words) for line in routing.lines})


def locate_words(strip: Strip, words: Sequence[Word]) -> list[StripWord]:
    """Return those of a page's `words` that lie on `strip`, in the order given."""
    quads, track = np.array([word.quad for word in words]).reshape(-1, 4, 2), strip.track
    along, across = track.from_page(quads[..., 0], quads[..., 1])
    columns, extents = along * strip.pixels.shape[1] / track.length, np.ptp(across, axis=1)
    is_on_strip = (
        (np.abs(across.mean(axis=1)) < _MAX_WORD_OFFSET_BODY_HEIGHTS)
        & (extents > _WORD_EXTENT_RANGE_BODY_HEIGHTS[0])
        & (extents < _WORD_EXTENT_RANGE_BODY_HEIGHTS[1])
        & (along.max(axis=1) > 0)
        & (along.min(axis=1) < track.length)
    )
    return [
        StripWord(
            words[index].text, words[index].script, columns[index].min(), columns[index].max()
        )
        for index in np.flatnonzero(is_on_strip).tolist()
    ]
