"""Whole fits, on problems whose answer is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from scipy.stats import norm

from mbbcli.data.catalog.mixtures import random_mixture
from mbbcli.engine.settings import ESTIMATORS, OBJECTIVES, RECIPES, checked_settings
from mbbcli.errors import MbbError, WrongCallError
from mbbcli.experiments.methods import METHODS
from mbbcli.experiments.methods.fitting import Split

each_model = pytest.mark.parametrize("model", RECIPES)
each_rule = pytest.mark.parametrize("model", [*RECIPES, "auto", "plug-in"])


def error(predictor, x, y):
    return np.mean(predictor.predict(x) != y)


def halves(draw, rows, test_rows=4000):
    rng = np.random.default_rng(0)
    return draw(rows, rng), *draw(test_rows, rng)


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
def test_every_pair_learns_xor(fitted, model, objective):
    def draw(rows, rng):
        corners = rng.integers(2, size=(rows, 2))
        return corners + rng.normal(0, 0.1, (rows, 2)), corners.sum(axis=1) % 2

    sample, x, y = halves(draw, 200)
    assert error(fitted(*sample, model=model, objective=objective), x, y) < 0.01


@each_model
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_mbb_finds_the_boundary_of_two_unequal_gaussians(fitted, model, estimator):
    rng = np.random.default_rng(0)
    y = (rng.random(6000) < 0.25).astype(int)
    x = np.where(y, rng.normal(1.5, 1.0, 6000), rng.normal(-0.5, 0.5, 6000))
    known = brentq(lambda t: 0.75 * norm.pdf(t, -0.5, 0.5) - 0.25 * norm.pdf(t, 1.5, 1), 0, 1.5)
    trained = fitted(x[:, None], y, model=model, estimator=estimator)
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
def test_models_grow_to_follow_intricate_boundaries(fitted, model, draw, rows):
    sample, x, y = halves(draw, rows)
    plug_in = error(fitted(*sample, model="plug-in"), x, y)
    assert plug_in < 0.1
    assert error(fitted(*sample, model=model), x, y) < plug_in + 0.02


@each_model
def test_a_separable_minority_of_one_percent_is_kept(fitted, model):
    def draw(rows, rng):
        y = (np.arange(rows) % 100 == 0).astype(int)
        return rng.normal(size=(rows, 5)) + np.outer(y, [8, 0, 0, 0, 0]), y

    sample, x, y = halves(draw, 1000)
    predicted = fitted(*sample, model=model).predict(x)
    assert predicted[y == 1].mean() > 0.9
    assert predicted[y == 0].mean() < 0.002


@each_model
def test_clashing_labels_give_each_cells_majority(fitted, model):
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(800, 2))
    y = (x.sum(axis=1) + (rng.random(800) < 0.25)) % 2
    assert error(fitted(x, y, model=model), x, x.sum(axis=1) % 2) == 0


@each_model
def test_sparse_features(fitted, model):
    """Noise on every zero would make points that are nothing like the rows."""

    def draw(rows, rng):
        x = rng.random((rows, 100)) < 0.02
        return x * 1.0, x[:, :20].any(axis=1).astype(int)

    sample, x, y = halves(draw, 1000)
    assert error(fitted(*sample, model=model), x, y) < 0.06


@each_model
def test_far_more_features_than_rows(fitted, model):
    def draw(rows, rng):
        y = np.arange(rows) % 2
        return rng.normal(size=(rows, 2000)) + np.outer(y, np.arange(2000) < 50), y

    sample, x, y = halves(draw, 60, test_rows=1000)
    assert error(fitted(*sample, model=model), x, y) < 0.1


@each_model
def test_many_rows_and_many_features(fitted, model):
    def draw(rows, rng):
        y = np.arange(rows) % 2
        return rng.normal(size=(rows, 700)) + np.outer(y, np.full(700, 0.2)), y

    sample, x, y = halves(draw, 800, test_rows=1000)
    assert error(fitted(*sample, model=model), x, y) < 0.04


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
    fitted, seed, shape, levels, model, estimator, beta
):
    rng, (rows, features, classes) = np.random.default_rng(seed), shape
    x = rng.integers(levels, size=(rows, features)) * 3 / levels
    y = rng.integers(classes, size=rows)
    trained = fitted(x, y, seed, classes=classes, model=model, estimator=estimator, beta=beta)
    shares = trained.probabilities(x)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    np.testing.assert_array_equal(shares.argmax(axis=1), trained.predict(x))
    assert set(trained.predict(x)) <= set(y)


@each_rule
def test_the_four_rows_of_xor_are_learned(fitted, model):
    x, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0]
    for seed in range(3):
        trained = fitted(x, y, seed, model=model)
        assert trained.predict(x).tolist() == y
        assert trained.outlook.expected_error is None


def test_a_harmful_run_leaves_the_model_as_it_began(fitted, blob_table):
    x, y = blob_table
    wild, start = (
        fitted(x, y, prototypes=1, **each) for each in ({"rate": 100, "rounds": 3}, {"rounds": 0})
    )
    assert wild.history.error[1] > wild.history.error[0]
    np.testing.assert_array_equal(wild.predict(x), start.predict(x))
    assert wild.history.returned_to_start
    assert not start.history.returned_to_start


def test_no_model_is_worse_than_the_majority_rule(fitted):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(600, 5)), rng.random(600) < 0.1
    trained = fitted(x, y, rounds=0)  # k-means alone would name the rare class for half the rows
    assert (trained.kind, trained.predict(x).max()) == ("majority", 0)
    assert trained.outlook.expected_error == pytest.approx(y.mean(), abs=0.01)


def test_beta_pushes_the_prototypes_away_from_other_classes(fitted, blob_table):
    x, y = blob_table

    def distance_to_rivals(beta):
        trained = fitted(x, y, beta=beta, prototypes=2, estimator="kernel")
        centres, owners = trained.trained.prototypes()
        distances = cdist(trained.encoder.transform(x), centres)
        return np.where(owners != y[:, None], distances, np.inf).min(axis=1).mean()

    assert distance_to_rivals(1e-4) > 1.05 * distance_to_rivals(0)


def test_mbb_raises_boundaryness_on_fresh_anchors(fitted):
    sample, _, _ = halves(random_mixture(2, 2, 2, 1000, seed=0).draw, 1000)
    curves = fitted(*sample, model="prototypes").history
    shortfalls = 1 - curves.boundaryness
    assert shortfalls[-1] < min(0.03, shortfalls[0] / 3)
    assert curves.loss[-1] < curves.loss[0] / 2


@each_rule
def test_costs_move_the_boundary_to_its_known_place(fitted, model):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=6000)
    x = rng.normal(2.0 * y)[:, None]
    trained = fitted(x, y, costs=np.array([1, 5]), model=model)
    axis = np.linspace(-1.5, 3.5, 5001)[:, None]
    crossings = axis[np.flatnonzero(np.diff(trained.predict(axis)))]
    assert len(crossings)
    np.testing.assert_allclose(crossings, 1 - np.log(5) / 2, atol=0.12)
    true = 1 / (1 + np.exp(2 - 2 * x[:, 0]))  # costs leave the posteriors as they are
    assert np.abs(trained.probabilities(x)[:, 1] - true).mean() < 0.03


def test_the_method_mlp_is_mlp_mbb_with_the_same_start_and_steps_but_no_band(dataset, blob_table):
    split = Split(dataset(*blob_table), dataset(*blob_table), seed=0)

    def probabilities(method, **given):
        chosen = METHODS[method].settings({"hidden": 8}).model_copy(update=given)
        return split.fit(METHODS[method], chosen).probabilities(blob_table[0])

    np.testing.assert_allclose(
        *(probabilities(m, rate=1e-12) for m in ("mlp", "mlp-mbb")), atol=1e-5
    )
    assert np.abs(probabilities("mlp") - probabilities("mlp-mbb")).max() > 1e-3


def test_divergence_is_an_error_with_its_remedy(fitted, blob_table):
    with pytest.raises(MbbError, match="lower --rate"):
        fitted(*blob_table, model="mlp", objective="cross-entropy", optimizer="sgd", rate=100)


def test_cross_validation_finds_that_one_prototype_is_too_few(dataset):
    sample, x, y = halves(checkerboard(3), 400)
    split = Split(dataset(*sample), dataset(x, y), seed=0)
    classifier = split.fit(METHODS["cv"], METHODS["cv"].settings({}))
    assert len(classifier.trained.model.owners) >= 10
    assert error(classifier, x, y) < 0.1


@pytest.mark.parametrize(
    ("values", "model"),
    [
        ({}, "auto"),
        ({"estimator": "kernel"}, "auto"),
        ({"hidden": "8", "rounds": 3}, "mlp"),
        ({"activation": "tanh"}, "mlp"),
        ({"beta": 0}, "prototypes"),
        ({"objective": "mce"}, "prototypes"),
        ({"rate": 1}, "prototypes"),
        ({"objective": "distillation"}, "auto"),
        ({"max_bytes": "2k", "objective": "mbb"}, "auto"),
    ],
)
def test_a_setting_implies_its_model(values, model):
    assert checked_settings(**values).model == model


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"beta": "-1e-5"}, "greater than or equal to 0"),
        ({"beta": "nan"}, "finite"),
        ({"beta": "inf"}, "finite"),
        ({"beta": 0, "model": "mlp"}, "beta concerns prototypes .* only"),
        ({"beta": 0, "objective": "mce"}, "beta does not concern the mce objective"),
        ({"hidden": "8", "model": "prototypes"}, "hidden concerns mlp only"),
        ({"rounds": 3, "model": "auto"}, "a model that you name"),
        ({"neighbours": 3, "estimator": "kernel"}, "the neighbours estimator only"),
        ({"objective": "math:pi"}, "is no objective"),
        ({"objective": "absent:Loss"}, "Cannot load"),
        ({"hidden": "8,0", "model": "mlp"}, "greater than or equal to 1"),
        ({"max_bytes": 2000, "model": "plug-in"}, "not the plug-in"),
        ({"max_bytes": "2 kiB"}, "valid integer"),
        ({"estimator": "sklearn.svm:SVC", "model": "plug-in"}, "never saved"),
        ({"model": "tree"}, "not one of auto, prototypes"),
    ],
)
def test_wrong_settings_are_refused_with_the_cause(values, cause):
    with pytest.raises(WrongCallError, match=cause):
        checked_settings(**values)
