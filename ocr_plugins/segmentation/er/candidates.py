"""Scored character candidates from a lightness image (Saric, section 2.1)."""

from dataclasses import dataclass

import cv2
import numpy as np

from ocr_plugins.imaging.arrays import WHITE, Floats, Ints, Mask, Pixels
from ocr_plugins.segmentation.er.classifier import CharacterClassifier
from ocr_plugins.segmentation.er.features import FEATURE_NAMES, compute_features
from ocr_plugins.segmentation.er.settings import Settings
from ocr_plugins.segmentation.er.subpaths import Subpaths, find_subpaths
from ocr_plugins.segmentation.er.tree import AREA, LEFT, START, Tree, build_tree

# The columns of `Candidates.properties`.
X0, Y0, X1, Y1, CENTER_X, CENTER_Y, PIXEL_COUNT, STROKE_WIDTH, INTENSITY = range(9)
_SAMPLED_PIXELS = 64  # evenly spaced samples estimate a region's centroid and intensity


@dataclass(frozen=True, eq=False)
class Candidates:
    """The subpaths of one polarity that pass the prefilter, each represented by its middle node."""

    tree: Tree
    subpaths: Subpaths
    features: Floats
    properties: Floats

    @property
    def regions(self) -> Ints:
        """A row of `Tree.nodes` for each candidate."""
        return self.tree.nodes[self.subpaths.middle_nodes]

    def predict_probabilities(self, classifier: CharacterClassifier, settings: Settings) -> Floats:
        """Return each subpath's mean `classifier` probability over its sampled regions (equation 6)."""
        samples, subpath_indices = self.subpaths.sample_nodes(settings.sample_every)
        unique_nodes, inverse = np.unique(samples, return_inverse=True)
        scores = classifier.predict_probabilities(compute_features(self.tree, unique_nodes))[
            inverse
        ]
        return np.bincount(subpath_indices, scores) / np.bincount(subpath_indices)


def split_polarities(pixels: Pixels) -> tuple[Pixels, Pixels]:
    """Return the CIE lightness of uint8 gray or RGB `pixels`, and its negative, as uint8."""
    lightness = (
        pixels
        if pixels.ndim == 2
        else cv2.extractChannel(cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab), 0)
    )
    return lightness, WHITE - lightness


def find_candidates(
    lightness: Pixels, settings: Settings, background_intensity: int = WHITE
) -> Candidates:
    """Find the candidates that are darker than their surroundings.

    Args:
        lightness: uint8 (rows, columns).
        settings: The subpath and prefilter parameters.
        background_intensity: Lighter pixels belong to no region and are skipped.
    """
    tree = build_tree(lightness // settings.step, background_intensity // settings.step + 1)
    subpaths = find_subpaths(tree, settings.variation, settings.min_length, settings.min_area)
    subpaths = subpaths.select(
        _filter_by_size(tree.nodes[subpaths.middle_nodes], lightness.size, settings)
    )
    features = compute_features(tree, subpaths.middle_nodes)
    has_few_holes = 1 - features[:, FEATURE_NAMES.index("euler_number")] <= settings.max_holes
    subpaths, features = subpaths.select(has_few_holes), features[has_few_holes]

    regions = tree.nodes[subpaths.middle_nodes]
    sizes = regions[:, LEFT + 2 :] - regions[:, LEFT : LEFT + 2]
    stroke_widths = features[:, FEATURE_NAMES.index("mean_stroke_ratio")] * sizes.max(axis=1)
    sample_fractions = (np.arange(_SAMPLED_PIXELS) + 0.5) / _SAMPLED_PIXELS
    x, y = tree.pixels[
        regions[:, [START]] + (regions[:, [AREA]] * sample_fractions).astype(int)
    ].transpose(2, 0, 1)
    properties = (
        regions[:, LEFT:],
        x.mean(axis=1),
        y.mean(axis=1),
        regions[:, AREA],
        stroke_widths,
        lightness[y, x].mean(axis=1),
    )
    return Candidates(tree, subpaths, features, np.column_stack(properties))


def _filter_by_size(regions: Ints, page_area: int, settings: Settings) -> Mask:
    width, height = (regions[:, LEFT + 2 :] - regions[:, LEFT : LEFT + 2]).T
    min_aspect, max_aspect = settings.aspect_range
    has_valid_size = (height >= settings.min_height) & (
        width * height <= settings.max_page_fraction * page_area
    )
    return np.asarray(
        has_valid_size & (width >= min_aspect * height) & (width <= max_aspect * height)
    )
