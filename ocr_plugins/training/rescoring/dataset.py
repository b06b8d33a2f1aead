"""Collecting the examples of the rescoring model from all sources."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, filterfalse
from pathlib import Path

import numpy as np

from ocr_plugins.batch.inputs import find_inputs
from ocr_plugins.imaging.arrays import Floats, Pixels
from ocr_plugins.options import Options
from ocr_plugins.training.rescoring.examples import generate_examples, recognize_page
from ocr_plugins.training.rescoring.pages import (
    LabeledPage,
    generate_pages,
    has_legible_text,
    load_annotated_photo,
    load_transcribed_page,
)
from ocr_plugins.training.synthesis.documents.generator import DocumentGenerator
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.word_index import RealWord
from ocr_plugins.training.workers import map_in_processes

_STOCK_PACK_PROBABILITY = 0.15  # for each page, so that the model also fits packs that are not ours


@dataclass(frozen=True)
class WordSources:
    """The images on which the rescoring model is fitted."""

    generator: DocumentGenerator
    backgrounds: Sequence[Pixels]  # uint8 RGB photos, for scenes
    real_words: Sequence[RealWord]  # in Latin script, for scenes
    real_directories: Sequence[Path]  # images with a `.words.tsv` or else a `.gt.txt`


def collect_word_examples(
    sources: WordSources, page_count: int, rng: Rng, process_count: int = 1
) -> list[tuple[Floats, Floats]]:
    """Return the features and targets of each image, in random order.

    Each of `page_count` typeset pages gives a document crop and, with backgrounds, a scene.
    """
    # Real text in a background would be labeled as noise.
    backgrounds = list(filterfalse(has_legible_text, sources.backgrounds))
    inputs = find_inputs(sources.real_directories, None) if sources.real_directories else ()
    paths = [*[None] * page_count, *(item.path for item in inputs)]

    def iterate_pages(path: Path | None, rng: Rng) -> Iterator[LabeledPage]:
        if path is None:
            yield from generate_pages(sources.generator, backgrounds, sources.real_words, rng)
        elif path.with_suffix(".words.tsv").exists():
            yield from load_annotated_photo(path, rng)
        elif path.with_suffix(".gt.txt").exists():
            yield load_transcribed_page(path)

    def list_examples(task: tuple[Path | None, int]) -> list[tuple[Floats, Floats]]:
        pages, rng = [], Rng(task[1])
        for page in iterate_pages(task[0], rng):
            options = Options(jobs=1, stock_packs=rng.bernoulli(_STOCK_PACK_PROBABILITY))
            if examples := list(generate_examples(recognize_page(page, options, rng), rng)):
                features, targets = map(np.concatenate, zip(*examples, strict=True))
                pages.append((features, targets))
        return pages

    tasks = [(path, rng.getrandbits(64)) for path in paths]
    rng.shuffle(tasks)
    return list(chain.from_iterable(map_in_processes(list_examples, tasks, process_count)))
