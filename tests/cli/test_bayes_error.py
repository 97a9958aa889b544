import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.neighbors import NearestNeighbors

from mbbcli.engine.analysis.bayes_error import BayesError
from mbbcli.engine.analysis.learning_curve import Gain
from mbbcli.model.encoding import Encoder
from mbbcli.report.bayes_error import BayesErrorReport


@pytest.fixture
def findings(mbb):
    def of(table, *flags):
        text = table.to_csv(index=False)
        result = mbb("bayes-error", "-", "--format", "json", *flags, input=text)
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    return of


def gaussians(rows, gap=2.0, features=8, seed=0):
    """Two classes whose Bayes error is Φ(−gap / 2)."""
    y = np.arange(rows) % 2
    x = np.random.default_rng(seed).normal(size=(rows, features))
    x[:, 0] += gap * y
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def test_most_intervals_hold_the_closed_form(findings):
    found = [findings(gaussians(1000, seed=seed)) for seed in range(40)]
    low, high = np.array([each["interval"] for each in found]).T
    assert np.mean((low < norm.cdf(-1)) & (norm.cdf(-1) < high)) >= 0.8
    assert np.mean(high - low) < 0.05
    assert np.mean([each["estimate"] for each in found]) == pytest.approx(norm.cdf(-1), abs=0.01)
    assert found[0]["majority_error"] == 0.5


def test_neighbour_bounds_are_cover_and_harts(findings):
    table = gaussians(500)
    x = Encoder.fit(table.iloc[:, :-1]).transform(table.iloc[:, :-1])
    nearest = NearestNeighbors(n_neighbors=1).fit(x).kneighbors(return_distance=False)[:, 0]
    lower, upper = findings(table)["neighbour_bounds"]
    assert upper == pytest.approx(np.mean(table.y.to_numpy()[nearest] != table.y))
    assert 2 * lower * (1 - lower) == pytest.approx(upper)


def test_copies_move_neither_the_estimate_nor_the_width_of_its_interval(findings):
    table = gaussians(800)
    once, thrice = findings(table), findings(pd.concat([table] * 3))
    assert thrice["estimate"] == pytest.approx(once["estimate"], abs=0.02)
    assert np.diff(thrice["interval"]) > 0.8 * np.diff(once["interval"])


def test_on_independent_rows_the_search_for_dependence_changes_nothing(findings):
    assert findings(gaussians(500)) == findings(gaussians(500), "--independent")


def coin_flips(kind):
    """No new patient, row or day can be predicted."""
    rng = np.random.default_rng(3)
    of = np.arange(1000) // 5
    x, y = rng.normal(size=(200, 4))[of], (rng.permutation(200) % 2)[of]
    if kind == "patients":
        return pd.DataFrame(x + 0.1 * rng.normal(size=x.shape)).assign(patient_id=of, y=y)
    if kind == "near-copies":
        return pd.DataFrame(x + 0.01 * rng.normal(size=x.shape)).assign(y=y)
    if kind == "pasted but one":
        return pd.concat([pd.DataFrame(rng.integers(2, size=(1000, 15)))] * 2)[:-1]
    days = pd.DataFrame(rng.normal(size=(1000, 4)).cumsum(axis=0))
    return days.assign(y=np.repeat(rng.permutation(50) % 2, 20))


@pytest.mark.parametrize("kind", ["patients", "near-copies", "pasted but one", "days"])
def test_dependent_rows_do_not_hide_that_labels_are_coin_flips(findings, kind):
    table = coin_flips(kind).rename(
        columns=lambda name: name if isinstance(name, str) else f"x{name}"
    )
    assert findings(table)["estimate"] >= 0.35
    assert findings(table, "--independent")["estimate"] < 0.25


def test_with_times_later_rows_are_tested_in_any_order_of_the_file(findings):
    days = coin_flips("days").add_prefix("x").assign(day=range(1000)).sample(frac=1, random_state=0)
    assert findings(days, "--time", "day", "--label", "xy")["estimate"] >= 0.35


@pytest.mark.parametrize(("flag", "cost"), [("--balance", None), ("--cost=1=3", 3)])
def test_costs_give_what_the_bayes_rule_costs(findings, flag, cost):
    table = gaussians(6000, features=2)
    table = table[(table.y == 0) | (table.index < 1500)]  # a fifth of the rows are class 1
    rare, common = (0.2 * cost, 0.8) if cost else (0.5, 0.5)
    threshold = 1 + np.log(common / rare) / 2
    named_rare = (table.x0 > threshold).groupby(table.y).mean()
    least = common * named_rare[0] + rare * (1 - named_rare[1])
    found = findings(table, flag)
    assert found["estimate"] == pytest.approx(least, abs=0.01)
    assert found["majority_error"] == pytest.approx(min(rare, common))
    assert found["metric"] == ("cost" if cost else "balanced-error")


def test_a_costly_class_counts_however_few_its_rows(findings):
    table = gaussians(200, gap=0).assign(y=np.arange(200) < 2)
    assert findings(table, "--cost=True=99")["estimate"] > 0.35 * 1.98  # of all that is at stake
    assert findings(table.assign(y=np.arange(200) < 3), "--balance")["estimate"] > 0.35


def test_no_interval_reaches_far_above_the_safest_rule(findings):
    found = findings(gaussians(200, gap=0.5), "--cost", "1=1000")
    assert found["majority_error"] == 0.5
    assert found["interval"][1] < 0.6


def test_the_exact_figure_follows_the_costs(mbb, tmp_path):
    classes = "{a: {prior: 9, components: [mean: [0]]}, b: {prior: 1, components: [mean: [2]]}}"
    (tmp_path / "two.yaml").write_text(f"classes: {classes}")
    result = mbb("bayes-error", tmp_path / "two.yaml", "--balance", "--format", "json")
    assert json.loads(result.stdout)["exact"] == pytest.approx(norm.cdf(-1), abs=5e-4)


def test_it_says_so_where_the_error_is_still_falling(mbb, findings):
    x = np.random.default_rng(0).random((1500, 2))
    board = pd.DataFrame(x, columns=["a", "b"]).assign(y=(8 * x).astype(int).sum(axis=1) % 2)
    found = findings(board)
    assert found["still_falling"]
    assert found["interval"][0] < found["held_out_error"] / 3
    text = " ".join(mbb("bayes-error", "-", input=board.to_csv(index=False)).stdout.split())
    assert "the floor may be lower" in text


def test_discrete_rows_with_noisy_labels(findings):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(2, size=(2000, 2)), columns=["a", "b"])
    flipped = rng.random(2000) < 0.2
    found = findings(table.assign(y=table.a ^ table.b ^ flipped))
    assert found["estimate"] == pytest.approx(flipped.mean(), abs=0.005)


@pytest.mark.parametrize("rows", [4, 20, 300])
def test_no_estimate_exceeds_the_majority_error(findings, rows):
    found = [findings(gaussians(rows, gap=0, seed=seed)) for seed in range(6)]
    assert np.mean([each["estimate"] for each in found]) > 0.35
    for each in found:
        assert each["interval"][0] <= each["estimate"] <= each["interval"][1] <= 0.5
        assert each["too_few"] == (rows < 50)


def test_it_says_what_the_number_means(mbb):
    text = " ".join(mbb("bayes-error", "gmm300").stdout.split())
    assert "Bayes error, exact 0.1204" in text
    assert "the least error that these rows point to is about" in text
    few = mbb("bayes-error", "-", input=gaussians(12).to_csv(index=False))
    assert "too few to tell" in few.stdout


@pytest.mark.parametrize("error", [0.45, 0.65])
def test_a_classifier_that_loses_to_the_majority_rule_is_not_called_the_best(error):
    found = BayesError(0.45, (0.4, 0.5), error, majority_error=0.5, still_falling=False)
    names = (
        BayesErrorReport(500, "error", 1, found, Gain(0, (0, 0)), None, None)
        .grid("visits")
        .column(0)
    )
    assert ("best classifier found, on held-out rows" in names) == (error < 0.5)
