"""Whole fits, on problems whose answer is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.stats import norm

from mbbcli.data.mixtures import random_mixture
from mbbcli.engine.calibration import probabilities, temperature
from mbbcli.engine.cross_validation import cross_validated, stratified_folds
from mbbcli.engine.diagnostics import history
from mbbcli.engine.fitting import fit
from mbbcli.engine.models import MODELS
from mbbcli.engine.objectives import OBJECTIVES
from mbbcli.engine.posteriors import ESTIMATORS
from mbbcli.engine.sample import Sample
from mbbcli.engine.settings import Settings, checked_settings
from mbbcli.errors import MbbError, WrongCallError
from mbbcli.experiments.methods import METHODS

each_model = pytest.mark.parametrize("model", MODELS)


def error(predictor, x, y):
    return np.mean(predictor.predict(x) != y)


def checkerboard(size):
    def draw(rows, rng):
        x = rng.random((rows, 2))
        return x, np.floor(size * x).sum(axis=1).astype(int) % 2

    return draw


def spirals(rows, rng):
    y, angle = rng.integers(2, size=rows), 6 * np.pi * np.sqrt(rng.random(rows))
    arm = angle * np.exp(1j * (angle + np.pi * y))
    return np.c_[arm.real, arm.imag] + rng.normal(0, 0.5, (rows, 2)), y


@each_model
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_every_pair_learns_xor(halves, model, objective):
    def draw(rows, rng):
        corners = rng.integers(2, size=(rows, 2))
        return corners + rng.normal(0, 0.1, (rows, 2)), corners.sum(axis=1) % 2

    sample, x, y = halves(draw, 200)
    assert error(fit(sample, Settings(model=model, objective=objective)).model, x, y) < 0.01


@each_model
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_mbb_finds_the_boundary_of_two_unequal_gaussians(model, estimator):
    rng = np.random.default_rng(0)
    y = (rng.random(6000) < 0.25).astype(int)
    x = np.where(y, rng.normal(1.5, 1.0, 6000), rng.normal(-0.5, 0.5, 6000))
    known = brentq(lambda t: 0.75 * norm.pdf(t, -0.5, 0.5) - 0.25 * norm.pdf(t, 1.5, 1), 0, 1.5)
    trained = fit(Sample(x[:, None], y, 2, 0), Settings(model=model, estimator=estimator)).model
    axis = np.linspace(-1.5, 3, 4501, dtype=np.float32)
    crossings = axis[np.flatnonzero(np.diff(trained.predict(axis[:, None])))]
    assert len(crossings)
    np.testing.assert_allclose(crossings, known, atol=0.08)


@each_model
@pytest.mark.parametrize(
    ("draw", "rows"),
    [(spirals, 1000), (checkerboard(4), 1000), (checkerboard(8), 2000)],
    ids=["spirals", "4x4", "8x8"],
)
def test_models_grow_to_follow_intricate_boundaries(halves, model, draw, rows):
    sample, x, y = halves(draw, rows)
    plug_in = error(sample.estimator("kernel"), x, y)
    assert plug_in < 0.1
    assert error(fit(sample, Settings(model=model)).model, x, y) < plug_in + 0.02


@each_model
def test_a_separable_minority_of_one_percent_is_kept(halves, model):
    def draw(rows, rng):
        y = (np.arange(rows) % 100 == 0).astype(int)
        return rng.normal(size=(rows, 5)) + np.outer(y, [8, 0, 0, 0, 0]), y

    sample, x, y = halves(draw, 1000)
    predicted = fit(sample, Settings(model=model)).model.predict(x)
    assert predicted[y == 1].mean() > 0.9
    assert predicted[y == 0].mean() < 0.002


@each_model
def test_clashing_labels_give_each_cells_majority(model):
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(800, 2))
    y = (x.sum(axis=1) + (rng.random(800) < 0.25)) % 2
    sample = Sample(2 * x - 1, y, 2, seed=0)
    assert error(fit(sample, Settings(model=model)).model, sample.x, x.sum(axis=1) % 2) == 0


@each_model
def test_sparse_features(halves, model):
    """Noise on every zero would make points that are nothing like the rows."""

    def draw(rows, rng):
        x = rng.random((rows, 100)) < 0.02
        return x * 1.0, x[:, :20].any(axis=1).astype(int)

    sample, x, y = halves(draw, 1000)
    assert error(fit(sample, Settings(model=model)).model, x, y) < 0.06


@each_model
def test_far_more_features_than_rows(halves, model):
    def draw(rows, rng):
        y = np.arange(rows) % 2
        return rng.normal(size=(rows, 2000)) + np.outer(y, np.arange(2000) < 50), y

    sample, x, y = halves(draw, 60, test_rows=1000)
    assert error(fit(sample, Settings(model=model)).model, x, y) < 0.1


@each_model
def test_many_rows_and_many_features(halves, model):
    def draw(rows, rng):
        y = np.arange(rows) % 2
        return rng.normal(size=(rows, 700)) + np.outer(y, np.full(700, 0.2)), y

    sample, x, y = halves(draw, 800, test_rows=1000)
    assert error(fit(sample, Settings(model=model)).model, x, y) < 0.04


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10**6),
    shape=st.tuples(st.integers(2, 130), st.integers(1, 6), st.integers(2, 5)),
    levels=st.sampled_from([1, 2, 3, 1000]),
    model=st.sampled_from(["prototypes", "scaled-prototypes"]),
    estimator=st.sampled_from(list(ESTIMATORS)),
    beta=st.sampled_from([0, 1e-5, 1e-2, 1]),
)
def test_any_small_table_and_any_beta_give_a_finite_model(
    seed, shape, levels, model, estimator, beta
):
    rng, (rows, features, classes) = np.random.default_rng(seed), shape
    x = rng.integers(levels, size=(rows, features)) * 3 / levels
    sample = Sample(x - x.mean(axis=0), rng.integers(classes, size=rows), classes, seed)
    chosen = Settings(model=model, estimator=estimator, beta=beta)
    trained = fit(sample, chosen)
    shares = probabilities(trained.model, sample.x, temperature(trained, sample, chosen))
    assert np.isfinite(trained.model.parameters).all()
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    np.testing.assert_array_equal(shares.argmax(axis=1), trained.model.predict(sample.x))
    assert sample.counts[trained.model.predict(sample.x)].all()


def test_a_harmful_run_gives_back_its_start(blobs):
    trained = fit(blobs, Settings(rate=100, rounds=3, prototypes=1))
    assert trained.model is trained.path[0]
    assert len(trained.path) > 2


def test_mbb_raises_boundaryness_on_fresh_anchors(halves):
    sample, _, _ = halves(random_mixture(2, 2, 2, 1000, seed=0).draw, 1000)
    curves = history(fit(sample, Settings()), sample, Settings())
    assert curves.boundaryness[0] < 0.9 < 0.97 < curves.boundaryness[-1]
    assert curves.loss[-1] < curves.loss[0] / 2


def test_the_method_mlp_is_the_start_of_mlp_mbb(blobs):
    alone = METHODS["mlp"].fit(blobs, METHODS["mlp"].settings({})).model
    start = fit(blobs, METHODS["mlp-mbb"].settings({})).path[0]
    np.testing.assert_array_equal(alone.parameters, start.parameters)


def test_divergence_is_an_error_with_its_remedy(blobs):
    wild = Settings(model="mlp", objective="cross-entropy", optimizer="sgd", rate=100)
    with pytest.raises(MbbError, match="lower --rate"):
        fit(blobs, wild)


def test_cross_validation_finds_that_one_prototype_is_too_few(halves):
    sample, x, y = halves(checkerboard(3), 400)
    model = cross_validated(sample, Settings(objective="mce"))
    assert len(model.owners) >= 10
    assert error(model, x, y) < 0.1


def test_folds_are_even_and_small_classes_always_train():
    y = np.repeat([0, 1, 2], [50, 12, 4])
    folds = stratified_folds(Sample(np.zeros((66, 1)), y, 3, 0), 5, 5, np.random.default_rng(0))
    assert np.bincount(folds[y == 0]).tolist() == [10] * 5
    assert set(np.bincount(folds[y == 1])) == {2, 3}
    assert set(folds[y == 2]) == {-1}


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"beta": "-1e-5"}, "greater than or equal to 0"),
        ({"beta": "nan"}, "finite"),
        ({"beta": "inf"}, "finite"),
        ({"beta": 0, "model": "mlp"}, "beta concerns prototypes only"),
        ({"beta": 0, "objective": "mce"}, "beta concerns the mbb objective only"),
        ({"hidden": "8"}, "hidden concerns the mlp model only"),
        ({"hidden": "8,0", "model": "mlp"}, "greater than or equal to 1"),
        ({"model": "tree"}, "not one of prototypes"),
    ],
)
def test_wrong_settings_are_refused_with_the_cause(values, cause):
    with pytest.raises(WrongCallError, match=cause):
        checked_settings(**values)
