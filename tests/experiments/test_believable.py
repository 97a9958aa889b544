"""Groups, time order and rare classes, through `compare` and `report`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mbbcli.data.sources import open_source

FOREST, LOGISTIC = ("--method", "forest"), ("--method", "logistic")


def save(name, x, labels, **first):
    frame = pd.DataFrame(first | {f"x{k}": column for k, column in enumerate(x.T)})
    frame.assign(kind=np.where(labels, "bad", "good")).to_csv(name, index=False)


def visits(name, seed=0):
    """80 patients of five like rows each, whose labels are coin flips."""
    rng, patient = np.random.default_rng(seed), np.repeat(np.arange(80), 5)
    x = rng.normal(size=(80, 4))[patient] + rng.normal(0, 0.05, (400, 4))
    save(name, x, rng.integers(2, size=80)[patient], patient_id=patient + 100 * seed)


def days(name):
    """A random walk whose labels are coin flips that last ten days."""
    rng = np.random.default_rng(0)
    x, labels = rng.normal(size=(600, 6)).cumsum(axis=0), np.repeat(rng.permutation(60) % 2, 10)
    save(name, x, labels, date=pd.date_range("2020-01-01", periods=600))


def loans(name, rows=800, seed=0):
    """One in twenty is bad, and none is likelier bad than good."""
    rng = np.random.default_rng(seed)
    labels = np.arange(rows) % 20 == 0
    save(name, rng.uniform(size=(rows, 1)) * np.where(labels, 0.3, 1)[:, None], labels)


def test_patients_are_not_recognised_and_the_interval_counts_them(as_json):
    visits("t.csv")
    command = ("compare", "t.csv", *FOREST, "--splits", 1)
    (honest,) = as_json(*command)["results"]
    (flattered,) = as_json(*command, "--drop", "patient_id", "--independent")["results"]
    assert flattered["error"] < 0.15 < 0.35 < honest["error"]
    wilson = stats.binomtest(round(honest["error"] * 40), 40).proportion_ci(method="wilson")
    assert honest["interval"] == pytest.approx(wilson, abs=0.013)


def test_a_given_test_table_is_judged_by_its_groups(as_json):
    visits("t.csv"), visits("new.csv", seed=1)
    command = ("compare", "t.csv", "--test", "new.csv", *FOREST, *LOGISTIC, "--splits", 1)
    widths = [
        np.ptp(as_json(*command, "--against", "forest", *more)["results"][1]["difference_interval"])
        for more in ([], ["--drop", "patient_id"])
    ]
    assert 1.5 < widths[0] / widths[1] < 3  # near √5


def test_a_series_is_tested_on_later_days_in_any_order_of_rows(errors):
    days("t.csv")
    pd.read_csv("t.csv").sample(frac=1, random_state=0).to_csv("mixed.csv", index=False)
    found = errors("compare", "t.csv", "mixed.csv", *FOREST, "--time", "date", "--splits", 5)
    assert found["t", "forest"] == found["mixed", "forest"]
    assert np.mean(found["t", "forest"]) > 0.35


def test_a_series_is_split_in_blocks_and_a_note_says_so(mbb, table):
    days("t.csv")
    table("sorted.csv", rows=600).sort_values(["kind", "a"]).to_csv("sorted.csv", index=False)

    def warns(*args):
        return "as in a series" in " ".join(
            mbb("compare", *args, *LOGISTIC, "--splits", 1).stdout.split()
        )

    assert warns("t.csv")
    assert not warns("t.csv", "--time", "date")
    assert not warns("t.csv", "--independent")
    assert not warns("sorted.csv")


def test_other_origins_are_other_trials(errors):
    days("t.csv")
    command = ("compare", "t.csv", *LOGISTIC, "--time", "date", "--splits")
    errors(*command, 3, "--out", "out")
    assert errors(*command, 2, "--out", "out") == errors(*command, 2) == errors("report", "out")


def test_few_times_give_few_splits(mbb, table):
    frame = table("t.csv", rows=80)
    frame.insert(0, "year", 2020 + np.arange(80) // 20)
    frame.to_csv("t.csv", index=False)
    done = mbb("compare", "t.csv", *LOGISTIC, "--time", "year")
    assert (done.exit_code, "allow only 2 splits" in done.stderr) == (0, True)
    assert "interval, 2 splits" in done.stdout


def test_a_winner_that_misses_every_bad_loan_is_marked_and_balance_mends_it(mbb, as_json):
    loans("t.csv")
    command = ("compare", "t.csv", *LOGISTIC, "--splits", 3)
    text = mbb(*command).stdout
    assert "!\n! no better than the majority rule" in text
    assert "--balance" in text
    assert "--balance" not in mbb(*command, "--format", "latex").stdout
    for result in as_json(*command, "--method", "mbb", "--balance")["results"]:
        assert (result["metric"], result["beats_majority"]) == ("balanced-error", True)
        assert result["score"] < 0.25  # the least possible is 0.15


def test_stored_metrics_agree_with_scikit_learn_and_reporting_them_trains_nothing(as_json):
    loans("t.csv")
    command = ("compare", "t.csv", *LOGISTIC, "--splits", 1, "--cost", "bad=12", "--out", "out")
    assert as_json(*command)["results"][0]["metric"] == "cost"
    train, test = open_source("t.csv").split(0)
    Path("t.csv").unlink()
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(train.features, train.labels)
    proba, costs = model.predict_proba(test.features), np.array([12, 1])
    predicted = (proba * costs).argmax(axis=1)
    expected = {
        "error": metrics.zero_one_loss(test.labels, predicted),
        "balanced-error": 1 - metrics.balanced_accuracy_score(test.labels, predicted),
        "cost": np.mean(costs[test.labels] * (predicted != test.labels)),
        "auc": metrics.roc_auc_score(test.labels, proba[:, 1]),
        "log-loss": metrics.log_loss(test.labels, proba),
    }
    for metric, value in expected.items():
        (result,) = as_json("report", "out", "--metric", metric)["results"]
        assert result["score"] == pytest.approx(value, rel=1e-3)
    recalls = metrics.recall_score(test.labels, predicted, average=None)
    assert result["class_errors"] == pytest.approx({"bad": 1 - recalls[0], "good": 1 - recalls[1]})


def test_the_highest_auc_wins_and_a_method_without_probabilities_has_none(mbb, as_json):
    loans("t.csv")
    command = ("compare", "t.csv", "--method", "majority", *LOGISTIC, "--metric", "auc")
    command += ("--method", "toy_estimators:Guess", "--splits", 4, "--out", "out")
    assert [one["verdict"] for one in as_json(*command)["results"]] == ["worse", "best", None]
    assert "the AUC needs probabilities" in mbb("report", "out").stdout


def test_the_jackknife_gives_hanley_and_mcneils_interval_for_an_auc(as_json, table):
    table("t.csv"), table("new.csv", rows=600, seed=1)
    command = ("compare", "t.csv", "--test", "new.csv", *LOGISTIC, "--metric", "auc", "--splits", 1)
    (result,) = as_json(*command)["results"]
    a, n = result["score"], 300
    variance = (a * (1 - a) + (n - 1) * (a / (2 - a) + 2 * a**2 / (1 + a) - 2 * a**2)) / n**2
    assert np.ptp(result["score_interval"]) == pytest.approx(2 * 1.96 * variance**0.5, rel=0.3)
