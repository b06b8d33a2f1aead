"""Pixel-level and atom-level scores of `clean --mask`, and word errors by pipeline stage."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from evaluation_sets import Sample, create_parser, load_samples
from PIL import Image
from skimage.morphology import skeletonize

from ocr_plugins import Reader
from ocr_plugins.evaluation.metrics import count_words
from ocr_plugins.stages import Strip

_MIN_SKELETON_COVERAGE = 0.9
_MIN_DISTANCE_TOLERANCE_PIXELS = 5


def compute_precision_recall_f1(
    matched_count: int, predicted_count: int, expected_count: int
) -> np.ndarray:
    """Return float (3,) percentages for `matched_count` true positives."""
    precision = matched_count / max(predicted_count, 1)
    recall = matched_count / max(expected_count, 1)
    f1 = 2 * matched_count / max(predicted_count + expected_count, 1)
    return 100 * np.array([precision, recall, f1])


def load_character_labels(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Return the int (H, W) character labels of `sample` (0 is background) and its bool don't-care mask."""
    colors = np.asarray(Image.open(sample.get_annotation_path(".mask.png")).convert("RGB"))
    labels, ignored = np.zeros(colors.shape[:2], int), np.zeros(colors.shape[:2], bool)
    lines = sample.get_annotation_path(".chars.txt").read_text("latin-1").splitlines()
    for label, line in enumerate(filter(str.strip, lines), 1):
        *color, _, _, left, top, right, bottom = map(int, line.lstrip("#").split()[:9])
        box = np.s_[top : bottom + 1, left : right + 1]
        if line.startswith("#"):
            ignored[box] = True
        else:
            labels[box][(colors[box] == color).all(axis=2)] = label
    return np.where(ignored, 0, labels), ignored


def count_atoms(mask: np.ndarray, labels: np.ndarray) -> tuple[int, int, int]:
    """Return the matched, predicted and expected atom counts.

    `mask` is bool (H, W), True on foreground; `labels` is int (H, W), 0 on background. The
    predicted count is the matched characters plus the connected components that match none.
    """
    component_count, components, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    skeletons = np.where(skeletonize(labels > 0), labels, 0)
    character_labels = np.unique(labels[labels > 0])
    matched_count, matched_components = 0, set()
    for label in character_labels:
        left, top, width, height = cv2.boundingRect((labels == label).view(np.uint8))
        margin = max(width, height) // 2 + 8
        window = np.s_[
            max(top - margin, 0) : top + height + margin,
            max(left - margin, 0) : left + width + margin,
        ]
        character = (labels[window] == label).view(np.uint8)
        stroke_radius = cv2.distanceTransform(character, cv2.DIST_L2, 5).max()
        tolerance = max(_MIN_DISTANCE_TOLERANCE_PIXELS, stroke_radius)
        within_tolerance = cv2.distanceTransform(1 - character, cv2.DIST_L2, 5) <= tolerance
        other_skeletons = (skeletons[window] > 0) & (character == 0)
        parts = cv2.connectedComponents(character)[1]
        accepted_components, covered_pixel_count = set(), 0
        for part in range(1, parts.max() + 1):
            overlaps = np.bincount(
                components[window][(parts == part) & (skeletons[window] > 0)], minlength=2
            )
            component = overlaps[1:].argmax() + 1
            pixels = components[window] == component
            if (
                overlaps[component]
                and (pixels & within_tolerance).sum() == stats[component, cv2.CC_STAT_AREA]
                and not (pixels & other_skeletons).any()
            ):
                accepted_components.add(component)
                covered_pixel_count += overlaps[component]
        min_pixel_count = _MIN_SKELETON_COVERAGE * (skeletons[window] == label).sum()
        if accepted_components and covered_pixel_count >= min_pixel_count:
            matched_count += 1
            matched_components |= accepted_components
    unmatched_count = component_count - 1 - len(matched_components)
    return matched_count, matched_count + unmatched_count, len(character_labels)


def predict_mask(reader: Reader, sample: Sample) -> np.ndarray:
    """Return the bool (H, W) mask that `reader` predicts for `sample`, True on foreground."""
    return np.asarray(reader.clean(sample.path, mask=True)) == 0


def evaluate_character_masks(reader: Reader, set_directory: Path) -> str:
    """Return a report of the pooled pixel and atom scores of `reader` on `set_directory`."""
    pixel_counts, atom_counts = np.zeros(3, int), np.zeros(3, int)
    for sample in load_samples(set_directory):
        labels, ignored = load_character_labels(sample)
        mask = predict_mask(reader, sample) & ~ignored
        pixel_counts += ((mask & (labels > 0)).sum(), mask.sum(), (labels > 0).sum())
        atom_counts += count_atoms(mask, labels)
    return (
        f"pixel P, R, F {compute_precision_recall_f1(*pixel_counts).round(1)}; "
        f"atom P, R, F {compute_precision_recall_f1(*atom_counts).round(1)}"
    )


def evaluate_binarization(reader: Reader, set_directory: Path) -> str:
    """Return a report of the pixel scores of `reader`, averaged over the images of `set_directory`."""
    scores = []
    for sample in load_samples(set_directory):
        actual = predict_mask(reader, sample)
        ground_truth = Image.open(sample.get_annotation_path(".mask.png")).convert("L")
        expected = np.asarray(ground_truth) < 128
        scores.append(
            compute_precision_recall_f1((actual & expected).sum(), actual.sum(), expected.sum())
        )
    return f"mean pixel P, R, F {np.mean(scores, axis=0).round(1)}"


def contains_point(strips: Iterable[Strip], x: float, y: float) -> bool:
    """Return whether the outline of any of `strips` contains the pixel position (`x`, `y`)."""
    outlines = (strip.track.outline(0.7).astype(np.float32) for strip in strips)
    return any(cv2.pointPolygonTest(outline, (x, y), False) >= 0 for outline in outlines)


def attribute_word_errors(reader: Reader, set_directory: Path) -> str:
    """Return a report that counts the words of `set_directory` by the stage of `reader` that fails."""
    outcomes: Counter[str] = Counter()
    for sample in load_samples(set_directory):
        routed_page = next(reader.route(sample.path))
        page = routed_page.read()
        unmatched_words = count_words(page.text)
        for (left, top, right, bottom), _, text in sample.load_word_annotations():
            x, y = (left + right) / 2, (top + bottom) / 2
            if count_words(text) <= unmatched_words:
                unmatched_words -= count_words(text)
                outcomes["correct"] += 1
            elif not contains_point(routed_page.segmentation.strips, x, y):
                outcomes["not detected"] += 1
            elif not contains_point((line.strip for line in routed_page.routing.lines), x, y):
                outcomes["rejected by the router"] += 1
            elif not any(
                line.box.left <= x <= line.box.right and line.box.top <= y <= line.box.bottom
                for line in page.lines
            ):
                outcomes["rejected after recognition"] += 1
            else:
                outcomes["misrecognized"] += 1
    return ", ".join(f"{outcome} {count}" for outcome, count in outcomes.most_common())


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--methods", nargs="+", default=["default", "paper"])
    arguments = parser.parse_args()
    for method in arguments.methods:
        reader = Reader(method=method, skip_missing=True)
        for set_name, evaluate in (
            ("masks", evaluate_character_masks),
            ("dibco", evaluate_binarization),
            ("scenes", attribute_word_errors),
        ):
            report = evaluate(reader, arguments.data_directory / set_name)
            print(f"{method}, {set_name}: {report}", flush=True)


if __name__ == "__main__":
    main()
