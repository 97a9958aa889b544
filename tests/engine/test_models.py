import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import binomtest

from mbbcli.engine.boundary import find_anchors
from mbbcli.engine.fitting import fit
from mbbcli.engine.intervals import wilson_interval
from mbbcli.engine.kmeans import kmeans
from mbbcli.engine.models import MODELS, Prototypes
from mbbcli.engine.nearest import nearest_other
from mbbcli.engine.settings import Settings

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.integers(1, 12), st.integers(1, 5))
def test_prototypes_name_the_class_of_the_nearest(seed, count, features):
    rng = np.random.default_rng(seed)
    centres, x = rng.normal(size=(count, features)), rng.normal(size=(300, features))
    owners = np.sort(rng.integers(4, size=count))  # some classes have none
    predicted = Prototypes(owners, 4, centres).predict(x)
    np.testing.assert_array_equal(predicted, owners[cdist(x, centres).argmin(axis=1)])


@pytest.mark.parametrize("name", MODELS)
def test_lifting_and_saving_keep_the_predictions(blobs, name):
    model = fit(blobs, Settings(model=name, objective="cross-entropy")).model
    rng = np.random.default_rng(0)
    directions, x = np.linalg.qr(rng.normal(size=(7, 4))).Q, rng.normal(size=(200, 7))
    reopened = MODELS[name].from_arrays(model.lifted(directions).arrays())
    np.testing.assert_array_equal(reopened.predict(x), model.predict(x @ directions))


@given(seeds)
def test_anchors_lie_on_a_flat_boundary(seed):
    rng = np.random.default_rng(seed)
    centres, x = rng.normal(size=(2, 3)), rng.normal(size=(200, 3))
    anchors = find_anchors(x, Prototypes(np.arange(2), 2, centres).forward(x), most=50)
    np.testing.assert_allclose(*cdist(anchors.points, centres).T)
    normal = (centres[0] - centres[1]) / np.linalg.norm(centres[0] - centres[1])
    distances = np.abs((x - centres.mean(axis=0)) @ normal)
    assert anchors.band_width == pytest.approx(np.quantile(distances, 0.3, method="higher"))
    assert anchors.weights.sum() == pytest.approx(1)


def test_a_model_without_a_boundary_has_no_anchors():
    x = np.random.default_rng(0).normal(size=(50, 2))
    assert find_anchors(x, Prototypes(np.arange(2), 2, np.ones((2, 2))).forward(x), 10) is None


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
