"""Fitting of the parameters that Saric did not publish: SVM, feature scaling and pair distance."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from ocr_plugins.imaging.arrays import Floats, Ints, Mask
from ocr_plugins.segmentation.er.candidates import Candidates, find_candidates, split_polarities
from ocr_plugins.segmentation.er.classifier import CharacterClassifier, compress_features
from ocr_plugins.segmentation.er.settings import PAPER_SETTINGS
from ocr_plugins.segmentation.er.tree import AREA, START
from ocr_plugins.segmentation.paper.grouping import (
    compute_pair_features,
    split_rows,
    suppress_duplicates,
)
from ocr_plugins.training.synthesis.photos import sample_crop
from ocr_plugins.training.synthesis.rng import Rng
from ocr_plugins.training.synthesis.scenes.camera import render_camera_scene
from ocr_plugins.training.synthesis.scenes.renderer import SceneAssets, SceneRenderer

log = logging.getLogger(__name__)
_SCENE_SIDE_PIXELS = 400
_PHOTO_PROBABILITY = 0.4
_PHOTO_HEIGHT_RANGE_PIXELS = (14, 70)  # body heights
_FEATURE_SCALE_STDS = 2.2  # standard deviations per feature unit; matches the published gamma
_REDUCED_VECTOR_COUNT = 400  # replace the support vectors
_CHARACTER_LABEL = 1
_NON_TEXT_LABEL = 0
_AMBIGUOUS_LABEL = -1
# These limits prevent dense pages and long lines from dominating.
_MAX_REGIONS_PER_SCENE = {_CHARACTER_LABEL: 12, _NON_TEXT_LABEL: 8}
_MAX_PAIRS_PER_LINE = 6
_MIN_GLYPH_IOU = 0.6
_MIN_NON_TEXT_BACKGROUND_FRACTION = 0.8
_FOLD_COUNT = 5  # one fold is held out for Platt scaling
_MAX_NORMALIZED_PAIR_GAP = 2  # in the unit of the first pair feature

LabeledCandidates = tuple[Candidates, Ints]  # the regions of one image, and a label for each


def fit_character_classifier(
    assets: SceneAssets, scene_count: int, rng: Rng
) -> CharacterClassifier:
    """Fit the SVM to `scene_count` scenes from `assets`, and the pair distance to half as many.

    Each scene is used in both polarities.
    """
    examples = _generate_examples(assets, rng)
    features, labels = [], []
    for candidates, region_labels in islice(examples, 2 * scene_count):
        for label, max_count in _MAX_REGIONS_PER_SCENE.items():
            indices = np.flatnonzero(region_labels == label).tolist()
            sampled_indices = rng.sample(indices, min(len(indices), max_count))
            features.append(candidates.features[sampled_indices])
            labels += [label] * len(sampled_indices)
    classifier = _fit_svm(compress_features(np.concatenate(features)), np.array(labels))
    return _fit_pair_distance(classifier, islice(examples, scene_count))


def _generate_examples(assets: SceneAssets, rng: Rng) -> Iterator[LabeledCandidates]:
    renderer = SceneRenderer(assets, rng, _SCENE_SIDE_PIXELS)
    while True:
        if assets.annotated_photos and rng.bernoulli(_PHOTO_PROBABILITY):
            photo = rng.choice(assets.annotated_photos)
            scene = sample_crop(photo, _SCENE_SIDE_PIXELS, rng, _PHOTO_HEIGHT_RANGE_PIXELS)
        else:
            scene = render_camera_scene(renderer)
        for lightness in split_polarities(scene.pixels.astype(np.uint8)):
            candidates = find_candidates(lightness, PAPER_SETTINGS)
            yield (
                candidates,
                _label_regions(candidates, scene.foreground > 127, scene.ignore_mask > 0),
            )


def _label_regions(candidates: Candidates, foreground: Mask, ignore_mask: Mask) -> Ints:
    """Label each region of `candidates` by its overlap with the components of `foreground`."""
    components = np.asarray(cv2.connectedComponents(foreground.view(np.uint8))[1], np.int32)
    areas = np.bincount(components.ravel())
    labels = np.full(len(candidates.properties), _AMBIGUOUS_LABEL)
    for index, region in enumerate(candidates.regions):
        x, y = candidates.tree.pixels[region[START] :][: region[AREA]].T
        overlaps = np.bincount(components[y, x], minlength=2)
        component = overlaps[1:].argmax() + 1
        overlap = overlaps[component]
        if overlap and overlap / (region[AREA] + areas[component] - overlap) > _MIN_GLYPH_IOU:
            labels[index] = _CHARACTER_LABEL
        elif (
            overlaps[0] > _MIN_NON_TEXT_BACKGROUND_FRACTION * region[AREA]
            and not ignore_mask[y, x].any()
        ):
            labels[index] = _NON_TEXT_LABEL
    return labels


def _fit_svm(features: Floats, labels: Ints) -> CharacterClassifier:
    """Fit a calibrated RBF SVM to `features` (n, 12) and binary `labels` (n,)."""
    mean, scale = features.mean(axis=0), _FEATURE_SCALE_STDS * features.std(axis=0) + 1e-6
    points, is_training = (features - mean) / scale, np.arange(len(labels)) % _FOLD_COUNT > 0
    svm = SVC(C=PAPER_SETTINGS.penalty, gamma=PAPER_SETTINGS.gamma, cache_size=1000)
    svm.fit(points[is_training], labels[is_training])
    # A reduced set of vectors, fitted to the same decision function, is ten times faster to score.
    clustering = KMeans(min(_REDUCED_VECTOR_COUNT, len(svm.support_)), n_init=1, random_state=0)
    vectors = clustering.fit(svm.support_vectors_).cluster_centers_
    kernel = rbf_kernel(points, vectors, gamma=PAPER_SETTINGS.gamma).astype(float)
    reduced = Ridge(1e-3).fit(kernel[is_training], svm.decision_function(points[is_training]))
    decisions = reduced.predict(kernel[~is_training])[:, None]
    platt = LogisticRegression().fit(decisions, labels[~is_training])
    accuracy = platt.score(decisions, labels[~is_training])
    log.info("SVM: %d regions, held-out accuracy %.1f%%", len(labels), 100 * accuracy)
    slope = platt.coef_[0, 0]
    bias = slope * reduced.intercept_ + platt.intercept_[0]
    return CharacterClassifier(
        mean,
        scale,
        np.array(PAPER_SETTINGS.gamma),
        vectors,
        slope * reduced.coef_,
        bias,
        np.zeros(0),
        np.zeros(()),
    )


def _fit_pair_distance(
    classifier: CharacterClassifier, examples: Iterator[LabeledCandidates]
) -> CharacterClassifier:
    """Return `classifier` with a linear model of which adjacent accepted regions to separate."""
    pairs, separation_labels = [], []
    for candidates, labels in examples:
        traits, probabilities = (
            candidates.properties,
            candidates.predict_probabilities(classifier, PAPER_SETTINGS),
        )
        order = np.argsort(-probabilities)
        accepted = suppress_duplicates(
            traits, order[probabilities[order] >= PAPER_SETTINGS.probability]
        )
        for line in split_rows(traits, accepted, PAPER_SETTINGS):
            features = compute_pair_features(traits[line[:-1]], traits[line[1:]])[
                :_MAX_PAIRS_PER_LINE
            ]
            pair_labels = np.minimum(labels[line[:-1]], labels[line[1:]])[:_MAX_PAIRS_PER_LINE]
            is_labeled = pair_labels != _AMBIGUOUS_LABEL
            is_separate = (pair_labels == _NON_TEXT_LABEL) | (
                features[:, 0] > _MAX_NORMALIZED_PAIR_GAP
            )
            pairs.append(features[is_labeled])
            separation_labels.append(is_separate[is_labeled])
    model = LogisticRegression(C=10, max_iter=500)
    model.fit(np.concatenate(pairs), np.concatenate(separation_labels))
    return replace(classifier, pair_weights=model.coef_[0], pair_threshold=-model.intercept_[0])
