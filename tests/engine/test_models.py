import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import binomtest

from mbbcli.engine.models.prototypes import Prototypes
from mbbcli.engine.numerics.arrays import softmax
from mbbcli.engine.numerics.distances import nearest_other
from mbbcli.engine.numerics.intervals import wilson_interval
from mbbcli.engine.numerics.kmeans import kmeans
from mbbcli.engine.training.boundary import find_anchors
from mbbcli.engine.training.calibration import fitted_calibration

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.integers(1, 12), st.integers(1, 5))
def test_prototypes_name_the_class_of_the_nearest(seed, count, features):
    rng = np.random.default_rng(seed)
    centres, x = rng.normal(size=(count, features)), rng.normal(size=(300, features))
    owners = np.sort(rng.integers(4, size=count))  # some classes have none
    predicted = Prototypes((centres,), np.bincount(owners, minlength=4)).scores(x).argmax(axis=1)
    np.testing.assert_array_equal(predicted, owners[cdist(x, centres).argmin(axis=1)])


@pytest.mark.parametrize("shift", [0, 0.2, -0.3])
def test_anchors_find_the_log_odds_on_a_shifted_boundary(shift):
    x = np.linspace(-3, 3, 6000)
    truth, scores = softmax(np.c_[0 * x, 2 * x + shift]), np.c_[0 * x, 7 * x]
    anchors = find_anchors(scores, truth, most=6000, quantile=0.25)
    assert anchors.slope == pytest.approx(2 / 7, rel=0.03)
    of_second = anchors.log_odds * anchors.signs[:, 1]
    np.testing.assert_allclose(of_second[np.abs(anchors.gaps) < 0.2], shift, atol=0.01)
    assert anchors.weights.sum() == pytest.approx(1)


def test_a_model_without_a_boundary_has_no_anchors():
    assert find_anchors(np.ones((50, 2)), np.full((50, 2), 0.5), 10, 0.25) is None


@pytest.mark.parametrize("warp", [np.sinh, np.cbrt, lambda z: 100 * z])
def test_calibration_recovers_the_posteriors_from_any_scale_of_scores(warp):
    z = np.random.default_rng(0).normal(0, 2, 5000)
    truth, scores = softmax(np.c_[0 * z, z]), np.c_[0 * z, warp(z)]
    found = fitted_calibration(scores, truth, np.ones(5000))(scores)
    assert np.abs(found - truth).mean() < 0.005


@given(seeds, st.integers(2, 6), st.integers(1, 300))
def test_calibration_keeps_the_order_of_the_classes(seed, classes, count):
    scores, others, logits = np.random.default_rng(seed).normal(size=(3, count, classes))
    found = fitted_calibration(scores, softmax(logits), np.ones(count))(others)
    np.testing.assert_array_equal(found.argmax(axis=1), others.argmax(axis=1))


def test_kmeans_finds_far_clumps_and_no_more_than_there_are():
    corners = np.array([[0, 0], [0, 9], [9, 0]], np.float32)
    centres = kmeans(np.repeat(corners, 20, axis=0), 10, np.random.default_rng(0))
    assert sorted(centres.tolist()) == corners.tolist()


def test_nearest_other_rows():
    x = np.random.default_rng(0).normal(size=(3000, 3))
    np.testing.assert_array_equal(nearest_other(x, 400), cdist(x[:400], x).argsort()[:, 1])


@given(st.integers(1, 500), st.floats(0, 1))
def test_wilson_interval_is_scipys(rows, share):
    errors = round(share * rows)
    expected = binomtest(errors, rows).proportion_ci(0.9, method="wilson")
    assert wilson_interval(errors, rows, 0.9) == pytest.approx(tuple(expected), abs=1e-12)
