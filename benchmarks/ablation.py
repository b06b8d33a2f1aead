"""Ablation study: the scores of the default method with one step disabled at a time."""

from contextlib import nullcontext
from dataclasses import replace
from itertools import islice
from unittest.mock import patch

import numpy as np
from evaluation_sets import Sample, create_parser, load_samples
from masks import evaluate_binarization

from ocr_plugins import Reader
from ocr_plugins.evaluation.metrics import compute_word_f1
from ocr_plugins.hooks import script_cnn
from ocr_plugins.imaging.arrays import LUMA_WEIGHTS
from ocr_plugins.recognition import rescoring, variants
from ocr_plugins.segmentation import default_method
from ocr_plugins.segmentation.binarization import foreground
from ocr_plugins.segmentation.detection import decoding, detector, suppression
from ocr_plugins.segmentation.er.tree import build_tree

# The unpatched functions, which the replacements below call.
_detect_at_all_scales = detector._run_passes
_assign_margins = default_method.measure_clearances
_compute_color_projection = foreground._estimate_channel_weights
_fit_centerline = decoding._fit_polynomial
_rescore = rescoring.Rescorer.rescore


def find_connected_components(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the nodes and pixels of the component tree of uint8 (H, W) `image`, thresholded at 128."""
    tree = build_tree(image // 128, 1)
    return tree.nodes, tree.pixels


ABLATIONS = {
    "none": nullcontext(),
    "residual component detector": patch.object(
        default_method, "add_residual_lines", lambda _, lines: lines
    ),
    "multi-scale detection": patch.object(
        detector, "_run_passes", lambda pyramid: islice(_detect_at_all_scales(pyramid), 1)
    ),
    "removal of oversized detections": patch.object(default_method, "remove_oversized", list),
    "removal of detected diacritics": patch.object(default_method, "remove_diacritics", list),
    "alignment of short lines": patch.object(default_method, "align_short_lines", list),
    "extension over suppressed detections": patch.object(
        suppression, "_is_extension", lambda *_: False
    ),
    "curved centerlines": patch.object(
        decoding,
        "_fit_polynomial",
        lambda x, y, weights, degree, steps: _fit_centerline(x, y, weights, 0, steps),
    ),
    "color projection, except for outlined text": patch.multiple(
        foreground,
        _estimate_channel_weights=lambda crop, is_light: (
            _compute_color_projection(crop, is_light)
            if crop.ndim == 2
            else (1 - 2 * is_light) * LUMA_WEIGHTS
        ),
        _fit_discriminant_weights=lambda crop, cleaned, projection: projection,
    ),
    "fill color of outlined text": patch.object(
        foreground, "estimate_outline_colors", lambda *_: None
    ),
    "ER subpaths": patch.object(foreground, "_find_regions", find_connected_components),
    "faint marks": patch.object(
        foreground, "adapt_contrast_to_faint_marks", lambda *arguments: arguments[-1]
    ),
    "region selection": patch.object(
        foreground,
        "select_line_components",
        lambda regions, pixels, shape, margins: np.full(shape, 255, np.uint8),
    ),
    "margin limits between adjacent lines": patch.object(
        default_method,
        "measure_clearances",
        lambda lines: [
            replace(line, vertical_clearance=(decoding.MAX_CLEARANCE_BODY_HEIGHTS,) * 2)
            for line in _assign_margins(lines)
        ],
    ),
    "text classifier": patch.object(
        script_cnn, "compute_text_scores", lambda lines, _: np.ones(len(lines))
    ),
    "show-through removal": patch.object(script_cnn, "remove_show_through", lambda lines, _: lines),
    "low-contrast down-weighting": patch.object(
        script_cnn, "discount_show_through", lambda line: line
    ),
    "recognition retries": patch.object(
        rescoring.Rescorer, "rescore", lambda rescorer, first, _: _rescore(rescorer, first, False)
    ),
    "other ER subpath levels": patch.object(
        variants,
        "IMAGE_VARIANTS",
        {key: value for key, value in variants.IMAGE_VARIANTS.items() if not value.level},
    ),
    "word rejection": patch.multiple(rescoring, _MIN_TEXT_PROBABILITY=0, _MIN_SCENE_QUALITY=0),
}


def evaluate_word_f1(reader: Reader, samples: list[Sample]) -> float:
    """Return the word F1 of `reader` on `samples`, in percent."""
    return compute_word_f1(
        [(sample.load_ground_truth(), reader.read(sample.path).text) for sample in samples]
    )


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--steps", nargs="+", choices=ABLATIONS, default=ABLATIONS)
    arguments = parser.parse_args()
    data_directory, reader = arguments.data_directory, Reader(skip_missing=True, jobs=1)
    subsets = {
        "scenes": load_samples(data_directory / "scenes"),
        "signs": load_samples(data_directory / "signs"),
        "kan+eng": load_samples(data_directory / "scans", ["kan+eng"]),
        "small-tables": load_samples(data_directory / "everyday", ["small-tables"]),
    }
    print("| Disabled step |", " | ".join(subsets), "| dibco |")
    for step in arguments.steps:
        with ABLATIONS[step]:
            row = [f"{evaluate_word_f1(reader, samples):.1f}" for samples in subsets.values()]
            row.append(evaluate_binarization(reader, data_directory / "dibco"))
        print(f"| {step} |", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
