"""The default fit on made-up tables with gaps, categories, tails or a rare class."""

import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.tree import DecisionTreeClassifier

from mbbcli.errors import MbbError
from mbbcli.threads import on_threads


def flipped(labels, share, rng):
    return labels ^ (rng.random(len(labels)) < share)


def thresholds_among_noise(rows, rng):
    x = rng.random((rows, 25))
    return x, flipped((x[:, 3] < 0.35) & (x[:, 9] > 0.4) | (x[:, 20] < 0.1), 0.02, rng)


def a_telling_gap(rows, rng):
    x = rng.integers(5, size=(rows, 4)).astype(float)
    x[rng.random(rows) < 0.25, 2] = np.nan
    return x, np.isnan(x[:, 2])


def a_telling_blank(rows, rng):
    plan = pd.Series(rng.choice(["basic", "gold", None], rows, p=[0.65, 0.05, 0.3]))
    return pd.DataFrame({"age": rng.normal(size=rows), "plan": plan}), flipped(
        plan.isna(), 0.02, rng
    )


def heavy_tails(rows, rng):
    x = rng.lognormal(0, 3, (rows, 4))
    return x, x[:, 1] > 0.2


def many_categories(rows, rng):
    shop = rng.integers(120, size=rows)
    table = pd.DataFrame({"spent": rng.normal(size=rows), "shop": shop.astype(str)})
    return table, flipped(shop % 2 == 0, 0.05, rng)


def a_checkerboard_among_noise(rows, rng):
    x = rng.random((rows, 8))
    return x, flipped(np.floor(4 * x[:, :2]).sum(axis=1) % 2 == 0, 0.05, rng)


@pytest.mark.parametrize(
    ("draw", "rows"),
    [
        (thresholds_among_noise, 2000),
        (a_telling_gap, 1000),
        (a_telling_blank, 1000),
        (heavy_tails, 1500),
        (many_categories, 2000),
        (a_checkerboard_among_noise, 12_000),
    ],
)
def test_auto_comes_within_a_point_of_a_tree_and_of_boosting(fitted, draw, rows):
    rng = np.random.default_rng(0)
    (x, y), (test_x, test_y) = draw(rows, rng), draw(5000, rng)
    ours = np.mean(fitted(x, y).predict(test_x) != test_y)
    both = pd.get_dummies(pd.concat(map(pd.DataFrame, (x, test_x))), dummy_na=True).to_numpy(float)
    peers = (
        DecisionTreeClassifier(min_samples_leaf=5, random_state=0),
        HistGradientBoostingClassifier(random_state=0),
    )
    assert (
        ours < min(1 - each.fit(both[:rows], y).score(both[rows:], test_y) for each in peers) + 0.01
    )


def a_far_rare_class(rows, rng):
    y = np.arange(rows) % 500 == 0
    return rng.normal(size=(rows, 5)) + np.outer(y, [0, 8, 0, 0, 0]), y


def a_rare_class_at_an_edge(rows, rng):
    x = rng.random((rows, 5))
    return x, x[:, 2] < 0.002


@pytest.mark.parametrize("draw", [a_far_rare_class, a_rare_class_at_an_edge])
def test_auto_finds_a_rare_class(fitted, draw):
    rng = np.random.default_rng(0)
    (x, y), (test_x, test_y) = draw(12_000, rng), draw(30_000, rng)
    predicted = fitted(x, y).predict(test_x)
    assert predicted[test_y].mean() >= 0.8
    assert predicted[~test_y].mean() < 0.0005


def test_prototypes_are_as_sure_as_they_are_right_on_heavy_tails(fitted):
    rng = np.random.default_rng(0)
    (x, y), (test_x, test_y) = heavy_tails(1500, rng), heavy_tails(5000, rng)
    shares = fitted(x, y, model="prototypes").probabilities(test_x)
    assert shares.max(axis=1).mean() == pytest.approx(
        np.mean(shares.argmax(axis=1) == test_y), abs=0.03
    )


def test_auto_keeps_the_smallest_model_that_follows_the_estimate(fitted):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1000)
    assert fitted(rng.normal(size=(1000, 3)) + y[:, None], y).size < 2000
    assert fitted(*a_checkerboard_among_noise(3000, rng)).size > 2000


@pytest.mark.parametrize("model", ["plug-in", "mlp"])
def test_a_large_table_gives_the_same_model_on_any_number_of_threads(
    fitted, monkeypatch, capfd, model
):
    monkeypatch.setattr(
        "mbbcli.engine.folds.splitters.PLENTY", 20_000
    )  # one fold, on LightGBM's own threads
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30_000, 4))
    truth = (x[:, 0] > 0.5) ^ (np.hypot(x[:, 1], x[:, 2]) < 1)
    y, options = flipped(truth, 0.1, rng), {"hidden": 8, "rounds": 2} if model == "mlp" else {}
    alone = fitted(x, y, model=model, **options)
    with on_threads(2):
        shared = fitted(x, y, model=model, **options)
    assert capfd.readouterr().out == ""
    np.testing.assert_array_equal(alone.probabilities(x[:3000]), shared.probabilities(x[:3000]))
    assert np.mean(alone.predict(x) != truth) < (0.02 if model == "plug-in" else 0.1)


def test_without_openmp_the_error_names_both_remedies(fitted, blob_table, monkeypatch, tmp_path):
    (tmp_path / "lightgbm.py").write_text("raise OSError('libgomp.so.1: no such file')")
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(MbbError, match=r"install lib(g)?omp.*--estimator kernel"):
        fitted(*blob_table)
    assert fitted(*blob_table, estimator="kernel").trained
