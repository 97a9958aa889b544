import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier

from mbbcli.data.mixtures import random_mixture
from mbbcli.engine.arrays import one_hot
from mbbcli.engine.cholesky import inverse_cholesky
from mbbcli.engine.posteriors.densities import ClassDensities
from mbbcli.engine.posteriors.kernel import blend_weights
from mbbcli.engine.posteriors.local import ExactRidge, LocalRidge
from mbbcli.engine.posteriors.smooth import SmoothRidge
from mbbcli.engine.sample import Sample


@pytest.fixture
def rows(blobs):
    return blobs.x.astype(np.float64) / 2, one_hot(blobs.y, 3).astype(np.float64)


@given(st.integers(1, 220))
def test_inverse_cholesky(size):
    a = np.random.default_rng(size).normal(size=(size, size))
    matrix = a @ a.T + np.eye(size)
    identity = inverse_cholesky(matrix) @ np.linalg.cholesky(matrix)
    np.testing.assert_allclose(identity, np.eye(size), atol=1e-9)


def test_smooth_leave_one_out_equals_refitting(rows):
    z, targets = rows
    ridge = SmoothRidge(z, targets, width=1.0)
    whole = Ridge(ridge.ridge).fit(ridge.features, targets)
    np.testing.assert_allclose(ridge(z), whole.predict(ridge.features), atol=1e-7)
    for row in range(0, len(z), 15):
        rest = np.arange(len(z)) != row
        refit = Ridge(ridge.ridge).fit(ridge.features[rest], targets[rest])
        residual = targets[row] - refit.predict(ridge.features[[row]])[0]
        np.testing.assert_allclose(ridge.left_out_residuals[row], residual, atol=1e-7)


def test_smooth_gradients_follow_finite_differences(rows):
    z, targets = rows
    ridge = SmoothRidge(z, targets[:, :1], width=2.0)  # at this width the factor is 1
    slopes = np.hstack([(ridge(z + step) - ridge(z - step)) / 2e-5 for step in 1e-5 * np.eye(4)])
    np.testing.assert_allclose(ridge.gradients(z), slopes, atol=1e-6)


def test_exact_leave_one_out_equals_refitting(rows):
    z, targets = rows
    ridge = ExactRidge(z, targets, 0.05)
    kernel = 1 + np.exp(-np.sqrt((cdist(z, z, "sqeuclidean") + 1e-4) / 8))
    for row in range(0, len(z), 15):
        rest = np.arange(len(z)) != row
        refit = KernelRidge(0.05, kernel="precomputed").fit(kernel[rest][:, rest], targets[rest])
        residual = targets[row] - refit.predict(kernel[[row]][:, rest])[0]
        np.testing.assert_allclose(ridge.left_out_residuals[row], residual, atol=1e-7)


def test_cells_leave_no_seams():
    rng = np.random.default_rng(0)
    z, probes = (rng.uniform(-1, 1, (n, 2)).astype(np.float32) for n in (3000, 2000))
    ridge = LocalRidge(z, np.sin(4 * z), rng)
    assert np.abs(ridge(probes) - np.sin(4 * probes)).max() < 0.15
    assert np.abs(ridge.left_out_residuals).mean() < 0.01


def test_a_cell_of_thousands_of_equal_rows_gives_their_mean():
    rng = np.random.default_rng(0)
    z = rng.integers(2, size=(6000, 1)).astype(np.float32)
    targets = (rng.random((6000, 1)) < 0.2 + 0.5 * z).astype(np.float32)
    estimates = LocalRidge(z, targets, rng)(np.array([[0], [1]], np.float32))
    np.testing.assert_allclose(estimates, [[0.2], [0.7]], atol=0.05)


def test_neighbours_are_scikit_learns(blobs):
    probes = np.random.default_rng(1).normal(size=(100, 4)).astype(np.float32)
    estimator = blobs.estimator("neighbours")
    expected = KNeighborsClassifier(12).fit(blobs.x, blobs.y)
    np.testing.assert_allclose(estimator.posteriors(probes), expected.predict_proba(probes), 1e-6)
    rows, left_out = estimator.left_out
    np.testing.assert_allclose(left_out, expected.predict_proba(None)[rows], 1e-6)


def test_blend_weights_are_constrained_least_squares():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(5000, 2))
    residuals = np.array([shared + size * rng.normal(size=shared.shape) for size in (1, 1.5, 30)])
    rows = np.vstack([residuals.reshape(3, -1).T, np.full(3, 1e5)])
    expected, _ = nnls(rows, np.r_[np.zeros(10_000), 1e5])
    np.testing.assert_allclose(blend_weights(residuals), expected, atol=0.01)


def test_class_densities_recover_a_mixtures_posteriors():
    mixture, rng = random_mixture(3, 3, 3, 30_000, seed=1), np.random.default_rng(0)
    x, y = mixture.draw(30_000, rng)
    densities = ClassDensities(x, y, 3, np.ones(3), rng)
    assert np.abs(densities(x[:2000]) - mixture.posteriors(x[:2000])).mean() < 0.01


@pytest.mark.parametrize("rotate", [False, True])
def test_the_kernel_finds_the_few_directions_that_matter(halves, rotate):
    mixture = random_mixture(20, 2, 2, 2000, seed=3, rotate=rotate)
    sample, x, y = halves(mixture.draw, 2000)
    estimator = sample.estimator("kernel")
    assert estimator.directions.shape[1] <= 4
    assert np.mean(estimator.predict(x) != y) < mixture.bayes_error() + 0.025


def test_left_out_rows_are_not_flattered_by_pure_noise():
    def error(seed):
        rng = np.random.default_rng(seed)
        sample = Sample(rng.normal(size=(500, 30)), rng.integers(2, size=500), 2, seed)
        rows, posteriors = sample.estimator("kernel").left_out
        return np.mean(posteriors.argmax(axis=1) != sample.y[rows])

    assert np.mean([error(seed) for seed in range(20)]) > 0.47
