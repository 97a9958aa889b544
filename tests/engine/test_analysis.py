import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix

from mbbcli.engine.analysis.answers import Answers
from mbbcli.engine.analysis.bayes_error import estimate_bayes_error
from mbbcli.engine.analysis.giveaways import giveaways
from mbbcli.engine.analysis.importance import importances, stand_ins
from mbbcli.engine.analysis.labels import confusion, overlaps, suspects
from mbbcli.engine.posteriors.estimate import Estimate, Priors
from mbbcli.engine.posteriors.logistic import logistic_regression
from mbbcli.engine.posteriors.stacking import restacked, stack
from mbbcli.engine.scoring import effective_rows
from mbbcli.model.encoding import Encoder
from mbbcli.model.preparation import Prepared


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def rows_of(dataset):
    """In no folds, which these analyses do not need."""
    return lambda x, y: Encoder.fit(x).rows(dataset(x, y))


def answers_of(labels, costs=(1, 1)):
    return Answers(labels, np.arange(len(labels)), np.array(costs, float))


@pytest.mark.parametrize("errors", [0, 7, 100])
def test_independent_rows_get_wilsons_interval(errors):
    labels = (np.arange(400) < errors).astype(int)
    interval = answers_of(labels).interval(np.tile([1.0, 0.0], (400, 1)), errors / 400)
    assert interval == pytest.approx(binomtest(errors, 400).proportion_ci(0.9, "wilson"))


@pytest.mark.parametrize("share", [0, 0.3])
def test_rows_that_stand_or_fall_together_count_once(rng, share):
    units = np.arange(1000) // 10
    losses = (rng.random(100) < share)[units].astype(float)
    assert effective_rows(losses, np.ones(1000), units) == pytest.approx(100, rel=0.05)


def test_the_estimate_is_never_above_a_member_or_the_majority(rng):
    labels = np.arange(500) % 2
    blind, seeing = rng.dirichlet([1, 1], 500), np.eye(2)[labels ^ (np.arange(500) < 50)]

    def estimate(posteriors, *members):
        found = Estimate(None, posteriors, members=tuple(Estimate(None, each) for each in members))
        return estimate_bayes_error(answers_of(labels), found, posteriors, np.array([250, 250]))

    assert estimate(blind, blind, seeing).estimate == 0.1
    assert estimate(1 - seeing).estimate == 0.5


def test_nothing_is_subtracted_for_a_gain_that_the_halves_do_not_bear_out():
    labels = np.arange(1000) % 2
    hopeful = 0.4 + 0.2 * np.eye(2)[labels ^ (np.arange(1000) < 420)]
    blind = 0.4 + 0.2 * np.eye(2)[np.arange(1000) // 2 % 2]
    counts = np.array([500, 500])
    found = estimate_bayes_error(answers_of(labels), Estimate(None, hopeful), blind, counts)
    assert found.estimate == found.held_out_error == 0.42


def test_the_confusion_is_scikit_learns_times_the_costs(rng):
    labels, posteriors, costs = rng.integers(3, size=300), rng.dirichlet([1] * 3, 300), [1, 5, 2]
    found = confusion(answers_of(labels, costs), posteriors)
    counts = confusion_matrix(labels, (posteriors * costs).argmax(axis=1)) * (1 - np.eye(3))
    np.testing.assert_allclose(found, counts * np.c_[costs] / 300)
    parts = [found[a, b] + found[b, a] for a, b in overlaps(found)]
    assert parts == sorted(parts, reverse=True)
    assert sum(parts) == pytest.approx(found.sum())


def test_a_label_that_is_surely_wrong_comes_first_though_the_right_one_is_in_doubt():
    posteriors = np.array([[0.3, 0.7, 0], [0.5, 0.5, 0], [0.01, 0.39, 0.6], [0.9, 0.1, 0]])
    found = suspects(np.zeros(4, int), posteriors)
    assert (found.rows.tolist(), found.suggested.tolist()) == ([2, 0], [2, 1])
    assert found.probabilities == pytest.approx([0.6 / 0.61, 0.7])


def test_a_row_is_judged_against_what_is_usual_for_its_class():
    rare = np.r_[np.linspace(0.01, 0.05, 19), 0.0001, np.full(1979, 0.01), 0.95]
    found = suspects((np.arange(2000) < 20).astype(int), np.c_[1 - rare, rare])
    assert found.rows[found.probabilities > 0.9].tolist() == [19, 1999]


def test_a_member_that_lost_the_race_is_not_fitted_to_subsets(dataset, rng):
    asked = []

    def blind(rows, rng):
        asked.append(len(rows))
        return Estimate(Priors(np.full(10, 0.1)), np.full((len(rows.held), 10), 0.1, np.float32))

    y = np.arange(3000) % 10
    rows = Prepared.of(dataset(rng.normal(size=(3000, 2)) + y[:, None], y), 0).rows
    restacked(stack([blind, logistic_regression], rows, rng), rows.take(np.arange(500)), rng)
    assert len(asked) == 1


@pytest.mark.parametrize("columns", [5, 600])
def test_importance_has_its_closed_form_for_a_known_rule(rows_of, rng, columns):
    """Shuffling either column of an exclusive-or changes the answer in half of the rows."""

    def rule(x):
        return ((x[:, 1] > 0) ^ (x[:, 3] > 0)).astype(int)

    rows = rows_of(rng.normal(size=(1000, columns)), np.arange(1000) % 2)
    rows = rows_of(rows.x, rule(rows.x))
    found = importances(rows, [(rows, lambda asked: np.eye(2)[rule(asked.x)])], np.ones(2), rng)
    assert sorted(each.columns for each in found[:2]) == [[1], [3]]
    assert [each.importance for each in found[:3]] == pytest.approx([0.5, 0.5, 0], abs=0.06)
    assert len(found) == columns


def test_columns_that_stand_in_for_each_other(rows_of, rng):
    size, kind = rng.normal(size=1500), rng.integers(12, size=1500)
    table = {
        "size": size,
        "volume": -np.exp(3 * size + 0.2 * rng.normal(size=1500)),
        "related": size + rng.normal(size=1500),
        "kind": kind.astype(str),
        "code": rng.permutation(12)[kind],
        "other": rng.integers(12, size=1500).astype(str),
        "constant": 1,
        "another": 2,
    }
    rows = rows_of(pd.DataFrame(table), np.arange(1500) % 2)
    assert stand_ins(rows, rng).tolist() == [0, 0, 1, 2, 2, 3, 4, 5]


@pytest.mark.parametrize("priors", [[0.5, 0.5], [0.98, 0.02], [0.6, 0.25, 0.1, 0.05]])
def test_leaks_are_named_and_merely_good_columns_are_not(rows_of, rng, priors):
    y = rng.choice(len(priors), 5000, p=priors)
    table = {
        "noisy copy": np.where(rng.random(5000) < 0.03, rng.permutation(y), y).astype(str),
        "measured afterwards": np.exp(y + 0.2 * rng.normal(size=5000)),
        "good": 2 * y + rng.normal(size=5000),
        "one name a row": np.arange(5000).astype(str),
        "filled in afterwards": np.where(y == 0, np.nan, y + rng.random(5000)),
    }
    assert sorted(giveaways(rows_of(pd.DataFrame(table), y))) == [0, 1, 4]


@pytest.mark.parametrize("rows", [10, 16, 60])
def test_no_column_gives_the_label_away_by_luck(rows_of, rng, rows):
    assert giveaways(rows_of(rng.integers(2, size=(rows, 1000)), np.arange(rows) % 2)) == []
