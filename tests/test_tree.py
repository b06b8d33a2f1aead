"""The component tree, its subpaths and the region features."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from ocr_plugins.segmentation.er.features import FEATURE_NAMES, compute_features
from ocr_plugins.segmentation.er.subpaths import find_subpaths
from ocr_plugins.segmentation.er.tree import AREA, LEFT, LEVEL, PARENT, START, build_tree


def get_node_pixels(tree, node):
    return frozenset(map(tuple, tree.pixels[node[START] :][: node[AREA]].tolist()))


@given(
    arrays(
        np.uint8,
        array_shapes(min_dims=2, max_dims=2, max_side=14),
        elements=st.integers(0, 7),
        fill=st.nothing(),
    ),
    st.integers(1, 8),
)
def test_nodes_match_connected_components_at_every_threshold(levels, level_count):
    tree = build_tree(levels, level_count)
    for threshold in range(level_count):
        label_count, labels = cv2.connectedComponents(
            (levels <= threshold).view(np.uint8), connectivity=4
        )
        expected = {
            frozenset(map(tuple, np.argwhere(label == labels.T).tolist()))
            for label in range(1, label_count)
        }
        active_nodes = [
            node
            for node in tree.nodes
            if node[LEVEL] <= threshold
            and (node[PARENT] < 0 or tree.nodes[node[PARENT], LEVEL] > threshold)
        ]
        assert len(active_nodes) == len(expected)
        assert {get_node_pixels(tree, node) for node in active_nodes} == expected
    for node in tree.nodes:
        points = np.array(list(get_node_pixels(tree, node)))
        assert node[LEFT:].tolist() == [*points.min(axis=0), *(points.max(axis=0) + 1)]


def test_subpath_length_counts_threshold_steps():
    levels = np.full((30, 30), 60, np.uint8)
    levels[10:20, 10:20] = 0
    tree = build_tree(levels, 64)
    subpaths = find_subpaths(tree, 0.5, 4, 1)
    glyph = subpaths.select(tree.nodes[subpaths.middle_nodes, AREA] == 100)
    assert glyph.lengths.tolist() == [59]  # at step 60 the region merges with the background
    samples, subpath_indices = glyph.sample_nodes(3)
    assert (len(samples), len(set(samples)), set(subpath_indices)) == (19, 1, {0})


def test_high_variation_splits_path_and_short_subpaths_are_dropped():
    levels = np.full((40, 40), 30, np.uint8)
    levels[5:35, 5:35], levels[12:28, 12:28], levels[18:22, 18:22] = 13, 10, 0
    tree = build_tree(levels, 30)
    assert tree.nodes[find_subpaths(tree, 0.5, 4, 1).middle_nodes, AREA].tolist() == [16, 900]


def test_path_continues_through_largest_child():
    levels = np.full((12, 40), 20, np.uint8)
    levels[1:11, 1:31], levels[1:11, 32:34], levels[5, 31] = 0, 0, 6
    tree = build_tree(levels, 20)
    subpaths = find_subpaths(tree, 0.5, 4, 1)
    assert sorted(subpaths.lengths.tolist()) == [5, 20]


def compute_mask_features(mask):
    tree = build_tree(np.pad(1 - mask.astype(np.uint8), 1, constant_values=1), 1)
    return dict(zip(FEATURE_NAMES, compute_features(tree, np.array([0]))[0], strict=True))


def test_features_of_bar():
    assert compute_mask_features(np.ones((40, 5))) == pytest.approx(
        {
            "aspect_ratio": 5 / 40,
            "occupy_rate": 1,
            "compactness": 200 / 86**2,
            "solidity": 1,
            "convex_occupy_rate": 1,
            # The skeleton has 36 pixels of stroke width 5, and six more in branches to three
            # corners.
            "skeleton_to_perimeter": 42 / 86,
            "mean_stroke_ratio": (36 * 5 + 3 * 4 + 3 * 2) / 42 / 40,
            "max_stroke_ratio": 5 / 40,
            "stroke_variance": np.var([5] * 36 + [4] * 3 + [2] * 3) / (198 / 42),
            "filled_ratio": 0,
            "inflections": 0,
            "euler_number": 1,
        },
        abs=1e-5,
    )


def test_features_of_frame_with_two_holes():
    mask = np.ones((35, 20))
    mask[5:15, 5:15] = mask[20:30, 5:15] = 0
    features = compute_mask_features(mask)
    assert (features["euler_number"], features["inflections"]) == (-1, 0)
    assert [
        features[name] for name in ("filled_ratio", "occupy_rate", "solidity")
    ] == pytest.approx([200 / 500, 5 / 7, 5 / 7])


def test_features_of_concave_shapes():
    l_shape = np.ones((40, 40))
    l_shape[:-4, 4:] = 0
    features = compute_mask_features(l_shape)
    assert features["convex_occupy_rate"] == pytest.approx(1 - 36 * 36 / 2 / 1600, abs=0.02)
    assert features["solidity"] == pytest.approx(304 / 952, abs=0.01)
    assert features["inflections"] == 2
    h_shape = np.ones((30, 20))
    h_shape[:13, 4:16] = h_shape[17:, 4:16] = 0
    assert compute_mask_features(h_shape)["inflections"] == 4


def test_stroke_variance_of_two_stroke_widths():
    mask = np.zeros((9, 60))
    mask[:, :30], mask[3:6] = 1, 1
    features = compute_mask_features(mask)
    assert features["max_stroke_ratio"] == pytest.approx(9 / 60)
    assert features["stroke_variance"] == pytest.approx(
        1.5, abs=0.3
    )  # 9 and 3 in nearly equal parts
