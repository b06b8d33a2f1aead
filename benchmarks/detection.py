"""Line detection: Nastaliq lines found whole, and the CER of generated validation pages."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from pathlib import Path

import numpy as np
from evaluation_sets import create_parser, load_samples
from rapidfuzz.distance import Levenshtein

from ocr_plugins import Reader, Track, Word
from ocr_plugins.evaluation.metrics import compute_cer, normalize_text
from ocr_plugins.training.synthesis.documents.augmentation import augment_page
from ocr_plugins.training.synthesis.documents.generator import DocumentGenerator
from ocr_plugins.training.synthesis.documents.ground_truth import Line, RenderedPage
from ocr_plugins.training.synthesis.rng import Rng

# The arguments of `DocumentGenerator.typeset_page` for each category.
CATEGORIES = {
    "vertical Japanese": {"kind": "vertical", "language": "jpn", "has_watermark": False},
    "mixed polarity": {"language": "eng", "has_watermark": False},
    "watermark": {"language": "eng", "has_watermark": True},
    "any": {},
}
_DPI = 150
_MIN_POLARITY_LINE_COUNT = 2  # of each polarity, on a page of mixed polarity
_MAX_WORD_OFFSET_BODY_HEIGHTS = 1  # from a word's center to the centerline of its true line
_MIN_WHOLE_LINE_FRACTION = 0.8  # of the width of a line image


def generate_pages(generator: DocumentGenerator, category: str) -> Iterator[RenderedPage]:
    """Yield reproducible, randomly degraded pages of a `category` of `CATEGORIES`, indefinitely."""
    for seed in count():
        rng = Rng(f"{category} {seed}")
        page = generator.typeset_page(rng, **CATEGORIES[category])
        polarity_counts = np.bincount([line.is_light for line in page.truth.lines], minlength=2)
        if category != "mixed polarity" or polarity_counts.min() >= _MIN_POLARITY_LINE_COUNT:
            yield augment_page(generator.render_page(page, _DPI), rng)


def match_words_to_lines(words: Sequence[Word], lines: Sequence[Line]) -> list[tuple[str, str]]:
    """Return (ground truth, prediction) for each of `lines`, and last for the unmatched `words`.

    A word belongs to the nearest line, so the result is independent of the reading order.
    """
    centers = np.array([word.box for word in words]).reshape(-1, 2, 2).mean(axis=1) @ (1, 1j)
    distances = [_measure_offsets(centers, line) for line in lines]
    distances.append(np.full(len(words), _MAX_WORD_OFFSET_BODY_HEIGHTS))
    predictions = [[] for _ in distances]
    for word, line_index in zip(words, np.argmin(distances, axis=0), strict=True):
        predictions[line_index].append(word.text)
    expected = [*(line.text for line in lines), ""]
    return list(zip(expected, map(" ".join, predictions), strict=True))


def _measure_offsets(points: np.ndarray, line: Line) -> np.ndarray:
    """Return the distance of the complex `points` from the centerline of `line`, in body heights."""
    vertices = line.centerline @ (1, 1j)
    offsets, segments = points[:, None] - vertices[:-1], np.diff(vertices) + 1e-6
    return np.abs(offsets - (offsets / segments).real.clip(0, 1) * segments).min(axis=1) / max(
        line.body_height, 1
    )


def compute_line_cer(pairs: Iterable[tuple[str, str]]) -> float:
    """Return the CER in percent of (ground truth, prediction) line `pairs`, ignoring spaces."""
    pairs = [[normalize_text(text).replace(" ", "") for text in pair] for pair in pairs]
    error_count = sum(Levenshtein.distance(*pair) for pair in pairs)
    return 100 * error_count / sum(len(expected) for expected, _ in pairs)


def is_whole_line(tracks: Sequence[Track], image_width: int) -> bool:
    """Return whether `tracks` is a single line that spans most of `image_width` pixels."""
    return (
        len(tracks) == 1
        and tracks[0].length * abs(math.cos(tracks[0].angle))
        >= _MIN_WHOLE_LINE_FRACTION * image_width
    )


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("resources", type=Path, help="resource directory of the page generator")
    parser.add_argument("--pages", type=int, default=50, help="page count of each category")
    arguments = parser.parse_args()
    reader = Reader(skip_missing=True, jobs=1)

    samples = load_samples(arguments.data_directory / "indic-pages", ["urdu-lines"])
    whole_count = sum(
        is_whole_line([line.strip.track for line in page.routing.lines], page.image.size[0])
        for sample in samples
        for page in reader.route(sample.path)
    )
    print(f"Nastaliq lines detected as one line: {whole_count} of {len(samples)}")

    generator = DocumentGenerator(arguments.resources, "validation")
    print("| Generated pages | Page CER | Line CER |")
    for category in CATEGORIES:
        page_pairs, line_pairs = [], []
        for page in islice(generate_pages(generator, category), arguments.pages):
            document = reader.read(page.pixels)
            page_pairs.append((page.truth.text, document.text))
            line_pairs += match_words_to_lines(document.words, page.truth.lines)
        page_cer, line_cer = compute_cer(page_pairs), compute_line_cer(line_pairs)
        print(f"| {category} | {page_cer:.1f} | {line_cer:.1f} |", flush=True)


if __name__ == "__main__":
    main()
