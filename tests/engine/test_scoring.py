import click
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference
from sklearn.utils.class_weight import compute_class_weight

from mbbcli.cli.costs import cost_options
from mbbcli.data.costs import Costs
from mbbcli.data.dataset import Dataset
from mbbcli.engine import scoring
from mbbcli.errors import WrongCallError


def rows_of(labels, classes):
    return Dataset.of_array(np.zeros((len(labels), 1)), np.array(labels), classes)


@given(st.integers(0, 10_000), st.integers(2, 5))
def test_metrics_agree_with_scikit_learn_despite_ties(seed, classes):
    rng = np.random.default_rng(seed)
    labels = np.append(np.arange(classes), rng.integers(classes, size=40))
    votes = rng.integers(1, 4, (len(labels), classes))
    proba = votes / votes.sum(axis=1, keepdims=True)
    predicted, weights = proba.argmax(axis=1), rng.uniform(0.5, 5, classes)
    scores = proba[:, 1] if classes == 2 else proba
    paid = reference.zero_one_loss(
        labels, predicted, normalize=False, sample_weight=weights[labels]
    )
    assert scoring.measured(labels, predicted, proba, weights) == pytest.approx(
        {
            "error": reference.zero_one_loss(labels, predicted),
            "balanced-error": 1 - reference.balanced_accuracy_score(labels, predicted),
            "cost": paid / len(labels),
            "auc": reference.roc_auc_score(labels, scores, multi_class="ovr"),
            "log-loss": reference.log_loss(labels, proba),
        }
    )
    expected = reference.precision_score(labels, predicted, average=None, zero_division=np.nan)
    found = np.array(scoring.precisions(labels, predicted, classes), float)
    np.testing.assert_allclose(found, expected)


def test_a_class_that_training_lacked_is_missed_at_a_cost_of_one():
    labels, proba = np.array([0, 1, 2, 2]), np.array([[1, 0], [0, 1], [1, 0], [1, 0.0]])
    found = scoring.measured(labels, proba.argmax(axis=1), proba, np.array([3, 5.0]))
    assert (found["cost"], found["balanced-error"]) == pytest.approx((1 / 2, 1 / 3))
    assert found["log-loss"] == pytest.approx(np.log(1e15) / 2)


def test_one_class_alone_has_no_auc():
    assert scoring.auc(np.array([1, 1]), np.full((2, 2), 0.5)) is None


def test_balance_gives_scikit_learns_weights_and_costs_multiply_them():
    rows = rows_of([0] * 7 + [1] * 4 + [2] * 3, ("a", "b", "c"))
    balanced = compute_class_weight("balanced", classes=np.arange(3), y=rows.labels)
    assert Costs().weights(rows) is None
    assert Costs(of={"b": 4}).weights(rows).tolist() == [1, 4, 1]
    assert Costs(balance=True, of={"b": 4}).weights(rows) == pytest.approx(balanced * [1, 4, 1])


def test_a_cost_for_an_unknown_label_is_refused():
    with pytest.raises(WrongCallError, match=r"'Bad'.*Did you mean 'bad'"):
        Costs(of={"Bad": 2}).weights(rows_of([0, 1], ("bad", "good")))


def typed(*words):
    command = click.command()(cost_options(lambda costs: costs))
    done = CliRunner().invoke(command, words, standalone_mode=False, catch_exceptions=False)
    return done.return_value


def test_a_label_may_hold_an_equals_sign():
    found = typed("--cost", "<=50K=2.5", "--cost", "b = 3", "--balance")
    assert found == Costs(balance=True, of={"<=50K": 2.5, "b": 3})


@pytest.mark.parametrize("text", ["a=0", "a=-1", "a=nan", "a=inf", "a=much", "a=", "a", "5", "b=3"])
def test_a_cost_must_be_one_positive_number(text):
    with pytest.raises(WrongCallError, match="--cost"):
        typed("--cost", "b=2", "--cost", text)
