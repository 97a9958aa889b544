from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import nnls
from scipy.spatial.distance import cdist
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from mbbcli.data.catalog.mixtures import random_mixture
from mbbcli.engine.fit import estimated
from mbbcli.engine.folds.splitters import in_folds
from mbbcli.engine.numerics.arrays import one_hot, softmax
from mbbcli.engine.numerics.cholesky import inverse_cholesky
from mbbcli.engine.posteriors import race
from mbbcli.engine.posteriors.blending import blend_weights
from mbbcli.engine.posteriors.borrowed import borrowed
from mbbcli.engine.posteriors.densities import class_densities
from mbbcli.engine.posteriors.estimate import Estimate
from mbbcli.engine.posteriors.local import exact_ridge, has_detail, local_ridge
from mbbcli.engine.posteriors.neighbours import neighbours
from mbbcli.engine.posteriors.power import best_power
from mbbcli.engine.posteriors.smooth import smooth_ridge
from mbbcli.engine.posteriors.stacking import stack
from mbbcli.engine.rows import each_fold
from mbbcli.engine.settings import ESTIMATORS, Settings
from mbbcli.model.preparation import Prepared

A_USERS_OWN = partial(borrowed, LogisticRegression)
PINNED = {
    "smooth.RIDGES": np.array([0.3]),
    "kernel.blended": lambda members, rows: members[0]._replace(
        held_out=np.mean([members[place].held_out for place in (0, 1, -1)], axis=0)
    ),
    "kernel.has_detail": lambda *_: True,
    "local.noise_ridge": lambda *_: 0.05,
    "trees.MOST_ROUNDS": 8,
    "logistic.SOLVER": {"maxiter": 300, "ftol": 1e-12},
    "densities.COUNTS": (2,),
    "densities.blended": lambda members, rows: members[0],
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@given(st.integers(1, 220))
def test_inverse_cholesky(size):
    a = np.random.default_rng(size).normal(size=(size, size))
    matrix = a @ a.T + np.eye(size)
    identity = inverse_cholesky(matrix) @ np.linalg.cholesky(matrix)
    np.testing.assert_allclose(identity, np.eye(size), atol=1e-9)


def test_a_smooth_fold_equals_refitting(blobs, monkeypatch):
    monkeypatch.setattr("mbbcli.engine.posteriors.smooth.RIDGES", np.array([0.3]))
    z, targets = blobs.x.astype(np.float64) / 2, one_hot(blobs.labels, 3) - 1 / 3
    folds = np.where(blobs.folds == 4, -1, blobs.folds)
    ridge, held_out = smooth_ridge(z, blobs.labels, 3, folds, 1.0)
    features = (
        Nystroem(gamma=1, n_components=len(ridge.landmarks)).fit(ridge.landmarks).transform(z)
    )
    features -= features.mean(axis=0)
    np.testing.assert_allclose(
        ridge(z) - 1 / 3, Ridge(0.3).fit(features, targets).predict(features), atol=1e-3
    )
    for fold in each_fold(folds):
        refit = Ridge(0.3, fit_intercept=False).fit(features[~fold], targets[~fold])
        expected = refit.predict(features[fold]) + 1 / 3
        np.testing.assert_allclose(held_out[fold[folds >= 0]], expected, atol=1e-3)


def test_smooth_gradients_follow_finite_differences(blobs):
    z = blobs.x.astype(np.float64) / 2
    ridge, _ = smooth_ridge(z, blobs.labels % 2, 2, None, 2.0)  # at this width the factor is 1
    slopes = np.c_[*((ridge(z + step) - ridge(z - step))[:, 0] / 2e-5 for step in 1e-5 * np.eye(4))]
    np.testing.assert_allclose(np.abs(ridge.gradients(z, 1)), np.abs(slopes), atol=1e-6)


def test_an_exact_fold_equals_refitting(blobs):
    z, targets = blobs.x.astype(np.float64) / 2, one_hot(blobs.labels, 3).astype(np.float64)
    _, held_out = exact_ridge(z, targets, np.zeros(3), 0.05, blobs.folds)
    kernel = 1 + np.exp(-np.sqrt((cdist(z, z, "sqeuclidean") + 1e-4) / 8))
    for fold in each_fold(blobs.folds):
        refit = KernelRidge(0.05, kernel="precomputed").fit(kernel[~fold][:, ~fold], targets[~fold])
        np.testing.assert_allclose(held_out[fold], refit.predict(kernel[fold][:, ~fold]), atol=1e-7)


@pytest.mark.parametrize("most_cells", [40, 8], ids=["at once", "by region"])
def test_cells_leave_no_seams(rng, monkeypatch, most_cells):
    monkeypatch.setattr("mbbcli.engine.posteriors.local.MOST_CELLS", most_cells)
    z, probes = (rng.uniform(-1, 1, (n, 2)).astype(np.float32) for n in (4000, 2000))
    labels = (np.sin(4 * z).prod(axis=1) > 0).astype(int)
    ridge, held_out = local_ridge(z, labels, 2, np.arange(4000) % 5, rng)
    truth = np.sin(4 * probes).prod(axis=1)
    clear = np.abs(truth) > 0.2
    assert np.abs(ridge(probes)[clear, 1] - (truth[clear] > 0)).max() < 0.15
    assert np.mean(held_out.argmax(axis=1) != labels) < 0.04


def test_a_cell_of_thousands_of_equal_rows_gives_their_mean(rng):
    z = rng.integers(2, size=(6000, 1)).astype(np.float32)
    labels = (rng.random(6000) < 0.2 + 0.5 * z[:, 0]).astype(int)
    ridge, _ = local_ridge(z, labels, 2, np.arange(6000) % 5, rng)
    np.testing.assert_allclose(ridge(np.array([[0], [1]], np.float32))[:, 1], [0.2, 0.7], atol=0.05)


@pytest.mark.parametrize(("count", "voters"), [(None, 12), (3, 3)])
def test_neighbours_are_scikit_learns(blobs, rng, count, voters):
    probes = (rng.integers(-2000, 2000, size=(100, 4)) / 1024).astype(np.float32)
    estimate, peer = neighbours(blobs, rng, count), KNeighborsClassifier(voters)
    x = np.rint(blobs.x * 1024) / 1024
    expected = cross_val_predict(
        peer, x, blobs.labels, cv=PredefinedSplit(blobs.folds), method="predict_proba"
    )
    np.testing.assert_allclose(estimate.held_out, expected, 1e-6)
    np.testing.assert_allclose(
        estimate.posteriors(probes), peer.fit(x, blobs.labels).predict_proba(probes), 1e-6
    )


def test_blend_weights_are_constrained_least_squares(rng):
    labels, shared = rng.integers(2, size=5000), rng.normal(size=(5000, 2))
    residuals = np.array([shared + size * rng.normal(size=shared.shape) for size in (1, 1.5, 30)])
    rows = np.vstack([residuals.reshape(3, -1).T, np.full(3, 1e5)])
    expected, _ = nnls(rows, np.r_[np.zeros(10_000), 1e5])
    found = blend_weights(residuals + one_hot(labels, 2), labels)
    np.testing.assert_allclose(found, expected, atol=0.01)


@pytest.mark.parametrize("power", [0.5, 1, 2.5])
def test_calibration_undoes_a_power(rng, power):
    logits = rng.normal(0, 1.5, (20_000, 3))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    assert best_power(logits / power, one_hot(labels, 3)) == pytest.approx(power, rel=0.1)


def test_noise_features_cost_the_class_densities_little(rows_of, rng):
    mixture = random_mixture(20, 3, 2, 3000, seed=1)
    x, y = mixture.draw(3000, rng)
    rows = rows_of(x, y)
    missed = np.abs(class_densities(rows, rng).held_out - mixture.posteriors(x[rows.held]))
    assert missed.mean() < 0.025


@pytest.mark.parametrize(("rows", "worth_it"), [(20_000, True), (1_000_000, False)])
def test_faint_detail_is_worth_a_local_fit_only_while_that_is_cheap(rows, worth_it):
    """Rows come in close pairs, of which 4% share their residual and the others cancel out."""
    pairs, z = 10_000, np.arange(20_000) // 2 + np.arange(20_000) % 2 / 10
    same = np.where(np.arange(pairs) % 50 < 2, 1, (-1) ** np.arange(pairs))
    residuals = np.column_stack([np.ones(pairs), same]).reshape(-1, 1)
    assert has_detail(z[:, None], residuals, rows) == worth_it


def test_class_densities_recover_a_mixtures_posteriors(rows_of, rng):
    mixture = random_mixture(3, 3, 3, 30_000, seed=1)
    x, y = mixture.draw(30_000, rng)
    rows = rows_of(x, y)
    estimate = class_densities(rows, rng)
    assert np.abs(estimate.posteriors(rows.x[:2000]) - mixture.posteriors(x[:2000])).mean() < 0.01
    assert np.abs(estimate.held_out - mixture.posteriors(x[rows.held])).mean() < 0.01


@pytest.mark.parametrize("rotate", [False, True])
def test_the_kernel_finds_the_few_directions_that_matter(dataset, rng, rotate):
    mixture = random_mixture(20, 2, 2, 2000, seed=3, rotate=rotate)
    (x, y), (test_x, test_y) = mixture.draw(2000, rng), mixture.draw(4000, rng)
    encoder, _, rows = Prepared.of(dataset(x, y), 0)
    estimate = estimated(rows, Settings(estimator="kernel"), 0)
    assert estimate.directions.shape[1] <= 4
    predicted = estimate.posteriors(encoder.transform(test_x)).argmax(axis=1)
    assert np.mean(predicted != test_y) < mixture.bayes_error() + 0.025


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_held_out_rows_are_not_flattered_by_pure_noise(rows_of, estimator):
    def error(seed):
        rng = np.random.default_rng(seed)
        rows = rows_of(rng.normal(size=(500, 30)), rng.integers(2, size=500), seed)
        return np.mean(
            estimated(rows, Settings(estimator=estimator), seed).held_out.argmax(axis=1)
            != rows.labels
        )

    assert np.mean([error(seed) for seed in range(20)]) > 0.47


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_row_learns_nothing_from_its_own_fold(rows_of, rng, estimator):
    groups = np.repeat(np.arange(300), 4)
    x, labels = rng.normal(size=(300, 4))[groups], rng.integers(2, size=300)[groups]
    loose = rows_of(x + 0.01 * rng.normal(size=x.shape), labels)
    grouped = in_folds(replace(loose, units=groups), rng)
    options = {"neighbours": 3} if estimator == "neighbours" else {}
    errors = [
        np.mean(
            estimated(rows, Settings(estimator=estimator, **options), 0).held_out.argmax(axis=1)
            != labels
        )
        for rows in (loose, grouped)
    ]
    assert errors[0] < 0.42 < errors[1]


def test_only_a_member_that_earns_weight_on_a_sample_gets_all_rows(rows_of, rng, monkeypatch):
    monkeypatch.setattr(race, "MOST_HEAT_ROWS", 2000)
    x = rng.normal(size=(40_000, 2))
    rows, seen = rows_of(x, x[:, 0] > 0), {0: [], 1: []}

    def by_column(column):
        def member(rows, rng):
            seen[column].append(len(rows))
            return Estimate(None, softmax(np.outer(rows.x[rows.held, column], [-9, 9])))

        return member

    stack([by_column(0), by_column(1)], rows, rng)
    assert seen[0][-1] == len(rows) > 5 * seen[1][-1]


@settings(max_examples=4)
@given(st.integers(0, 999), st.integers(0, 4))
@pytest.mark.parametrize("member", [*ESTIMATORS["stack"].members, neighbours, A_USERS_OWN])
def test_no_held_out_label_reaches_what_predicts_its_row(rows_of, member, seed, fold):
    """The folds share a few numbers, such as the rounds and the class sizes. These are fixed."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(500, 5))).add_prefix("x")
    table["town"] = rng.integers(60, size=500).astype(str)
    rows = rows_of(table, table.x0 + table.x1 * table.x2 + 0.3 * rng.normal(size=500) > 0)
    own = rows.folds == fold
    changed = replace(rows, labels=rows.labels.copy())
    changed.labels[own] = rng.permutation(rows.labels[own])
    with pytest.MonkeyPatch.context() as patch:
        for name, value in PINNED.items():
            patch.setattr(f"mbbcli.engine.posteriors.{name}", value)
        before, after = (
            member(each, np.random.default_rng(0)).held_out for each in (rows, changed)
        )
    np.testing.assert_allclose(after[own], before[own], atol=0.01)
    assert np.abs(after[~own] - before[~own]).max() > 0.05


@pytest.mark.parametrize(
    ("count", "categories", "sets"), [(3000, 0, 1), (400, 0, 2), (2000, 50, 2)]
)
def test_randomised_trees_are_for_scarce_rows_or_many_categories(
    rows_of, rng, monkeypatch, count, categories, sets
):
    """The heat of the first table has scarce rows, though the table itself has not."""
    entered = []
    monkeypatch.setattr("mbbcli.engine.fit.stack", lambda members, *_: entered.extend(members))
    table = pd.DataFrame(rng.normal(size=(count, 80))).add_prefix("x")
    table["town"] = rng.integers(categories + 1, size=count).astype(str)
    estimated(rows_of(table, table.x0 > 0), Settings(), 0)
    assert sum("boosted_trees" in repr(member) for member in entered) == sets
