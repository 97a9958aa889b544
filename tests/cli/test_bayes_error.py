import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.neighbors import NearestNeighbors

from mbbcli.data.copies import without_copies
from mbbcli.data.dataset import Dataset
from mbbcli.data.encoding import Encoder


@pytest.fixture
def findings(mbb):
    def of(table):
        result = mbb("bayes-error", "-", "--format", "json", input=table.to_csv(index=False))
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


@pytest.mark.parametrize("features", [1, 8])
def test_a_table_pasted_twice_gives_the_same_estimate(findings, features):
    table = gaussians(400, features=features).round(2)
    assert findings(pd.concat([table, table])) == findings(table)


def test_some_copied_rows_change_nothing(findings):
    table = gaussians(400)
    assert findings(pd.concat([table, table[:150], table[:20]])) == findings(table)


@pytest.mark.parametrize(("features", "noise"), [(2, 0.2), (2, 0), (9, 0)])
def test_repeats_of_discrete_rows_are_data(features, noise):
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(600, features))
    y = (x[:, 0] + x[:, 1] + (rng.random(600) < noise)) % 2
    assert len(without_copies(Dataset.of_array(x, y, ("a", "b")))) == 600


def test_discrete_rows_with_noisy_labels(findings):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(2, size=(2000, 2)), columns=["a", "b"])
    flipped = rng.random(2000) < 0.2
    found = findings(table.assign(y=table.a ^ table.b ^ flipped))
    assert found["estimate"] == pytest.approx(flipped.mean(), abs=0.005)


@pytest.mark.parametrize("rows", [4, 20, 300])
def test_no_estimate_exceeds_the_majority_error(findings, rows):
    found = findings(gaussians(rows, gap=0))
    assert 0.3 < found["estimate"] <= 0.5
    assert found["interval"][0] <= found["estimate"] <= found["interval"][1] <= 0.5
    assert found["too_few"] == (rows < 50)


def test_it_says_what_the_number_means(mbb):
    text = " ".join(mbb("bayes-error", "gmm300").stdout.split())
    assert "Bayes error, exact 0.1204" in text
    assert "even the best possible classifier would get about" in text
    few = mbb("bayes-error", "-", input=gaussians(12).to_csv(index=False))
    assert "too few to tell" in few.stdout
