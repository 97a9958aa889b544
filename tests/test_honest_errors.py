"""Tables whose rows depend on one another: the stated error must hold, and the model stay sound."""

import json

import numpy as np
import pandas as pd
import pytest

from mbbcli.classifier import Classifier
from mbbcli.engine.scoring import log_loss
from mbbcli.sklearn import MBBClassifier

each_seed = pytest.mark.parametrize("seed", [1, 2])


def two_clouds(count, rng, share=0.5):
    """With equal shares, no rule errs less than 0.274."""
    y = (rng.random(count) < share).astype(int)
    return rng.normal(size=(count, 6)) + np.outer(y, [1.2, 0, 0, 0, 0, 0]), y


def on_fresh_rows(fitted, x, y):
    return 1 - fitted.score(x, y), log_loss(y, fitted.predict_proba(x))


def stated(fitted):
    return fitted.classifier_.outlook.expected_error


def csv(x, y, **first):
    return pd.DataFrame(first | {f"x{k}": each for k, each in enumerate(x.T)} | {"y": y}).to_csv(
        index=False
    )


def facts(mbb, command, text, *flags):
    result = mbb(command, "-", *flags, "--format", "json", input=text)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def tripled(rng, blur=0.0):
    (x, y), of = two_clouds(600, rng), rng.permutation(1800) % 600
    return x[of] + blur * rng.normal(size=(1800, 6)), y[of]


def drifting(count, memory, rng):
    z = rng.normal(size=(count, 7))
    for now in range(1, count):
        z[now] = memory * z[now - 1] + np.sqrt(1 - memory**2) * z[now]
    return z[:, :6], (z[:, 0] + 1.2 * z[:, 6] > 0).astype(int)


@each_seed
@pytest.mark.parametrize("blur", [0, 0.05])
def test_copies_spoil_neither_the_model_nor_its_promise(seed, blur):
    rng = np.random.default_rng(seed)
    fitted = MBBClassifier().fit(*tripled(rng, blur))
    error, loss = on_fresh_rows(fitted, *two_clouds(5000, rng))
    assert error < 0.30
    assert loss < 0.63
    assert stated(fitted) == pytest.approx(error, abs=0.05)


def test_independent_takes_copies_for_new_rows():
    x, y = tripled(np.random.default_rng(1))
    assert stated(MBBClassifier(independent=True, estimator="kernel").fit(x, y)) < 0.15


@each_seed
def test_an_oversampled_class_keeps_its_weight(seed):
    rng = np.random.default_rng(seed)
    x, y = two_clouds(600, rng, share=0.1)
    of = rng.permutation(np.r_[:600, rng.choice(np.flatnonzero(y), 600 - 2 * y.sum())])
    error, loss = on_fresh_rows(MBBClassifier().fit(x[of], y[of]), *two_clouds(5000, rng))
    assert error < 0.33
    assert loss < 0.63


def test_a_series_promises_no_miracle():
    rng, losses = np.random.default_rng(1), []
    for _ in range(3):
        fitted = MBBClassifier().fit(*drifting(1500, 0.99, rng))
        assert stated(fitted) > 0.15
        losses.append(on_fresh_rows(fitted, *drifting(3000, 0, rng))[1])
    assert np.mean(losses) < 0.70


def test_copies_are_looked_for_under_time_too(mbb):
    text = csv(*tripled(np.random.default_rng(1)), day=np.arange(1800))
    assert facts(mbb, "train", text, "--time", "day")["expected_error"] > 0.2


def test_interpolated_rows_get_no_error_but_advice(mbb):
    rng = np.random.default_rng(1)
    x, y = two_clouds(600, rng, share=0.1)
    rare = x[y == 1]
    near = np.linalg.norm(rare[:, None] - rare, axis=2).argsort(axis=1)
    ends = rng.integers(len(rare), size=480)
    made = rare[ends] + rng.random((480, 1)) * (
        rare[near[ends, rng.integers(1, 6, 480)]] - rare[ends]
    )
    text = csv(np.r_[x, made], np.r_[y, np.ones(480, int)])
    assert facts(mbb, "train", text, "--estimator", "kernel")["expected_error"] is None
    for command in "bayes-error", "compare":
        refused = mbb(command, "-", input=text)
        assert (refused.exit_code, "--balance" in refused.stderr) == (1, True)


@pytest.mark.parametrize("spelling", ["D{}".format, int], ids=["text", "whole numbers"])
def test_a_column_that_may_name_subjects_gets_an_error_of_its_own(mbb, spelling):
    rng = np.random.default_rng(1)
    of = rng.permutation(600) % 100
    x, y = rng.normal(size=(100, 6))[of] + rng.normal(size=(600, 6)), rng.permutation(100)[of] % 2
    found = facts(mbb, "train", csv(x, y, device=list(map(spelling, of))))
    assert found["unseen_group"]["column"] == "device"
    assert found["unseen_group"]["error"] > 0.38 > found["expected_error"]


def test_a_measurement_that_decides_the_label_is_no_such_column():
    age = np.random.default_rng(1).integers(18, 80, size=(600, 1))
    assert MBBClassifier().fit(age, age[:, 0] > 50).classifier_.outlook.unseen_group is None


def test_rows_of_tiny_classes_count_in_the_error():
    rng = np.random.default_rng(1)
    y = np.r_[np.arange(200) % 2, np.arange(2, 52)]  # a fifth of the rows are alone in their class
    x = rng.normal(size=(250, 4)) + 20 * rng.normal(size=(52, 4))[y]
    assert stated(MBBClassifier(model="plug-in").fit(x, y)) == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize("output_format", ["table", "json", "csv", "markdown", "latex"])
def test_compare_keeps_copies_on_one_side_and_says_so(mbb, output_format):
    text = csv(*tripled(np.random.default_rng(1), 0.05))
    flags = "--method", "lightgbm", "--splits", 1, "--jobs", 1, "--format", output_format
    printed = mbb("compare", "-", *flags, input=text).stdout
    assert "near-copies" in printed
    if output_format == "json":
        assert json.loads(printed)["results"][0]["error"] > 0.22


def test_compare_keeps_a_series_in_blocks(mbb):
    text = csv(*drifting(1500, 0.99, np.random.default_rng(1)))
    flags = "--method", "lightgbm", "--splits", 2, "--jobs", 1
    errors = [
        facts(mbb, "compare", text, *flags, *more)["results"][0]["error"]
        for more in ([], ["--independent"])
    ]
    assert errors[0] > 0.15 > errors[1]


@pytest.mark.parametrize("unit", [1 / 750, 1e-30, 1e9])
def test_the_unit_of_costs_changes_nothing(unit):
    x, y = two_clouds(300, np.random.default_rng(1))
    plain, scaled = (
        MBBClassifier(estimator="kernel", class_weight={0: each, 1: 3 * each}).fit(x, y)
        for each in (1, unit)
    )
    np.testing.assert_array_equal(plain.predict(x), scaled.predict(x))
    costs = [each.classifier_.outlook.expected_cost for each in (plain, scaled)]
    assert costs[1] / unit == pytest.approx(costs[0])


@pytest.mark.parametrize("seed", range(3))
def test_a_penalty_changes_neither_the_size_nor_which_model_is_kept(mbb, tmp_path, seed):
    models = []
    for beta in 0, 1e-3:
        flags = "--beta", beta, "--seed", seed, "--estimator", "kernel", "--out", tmp_path / "m"
        assert mbb("train", "german", *flags).exit_code == 0
        models.append(Classifier.load(tmp_path / "m"))
    assert models[0].trained.size == models[1].trained.size
    assert not models[1].history.returned_to_start


@pytest.mark.parametrize("seed", range(3))
def test_a_score_from_one_to_ten_is_no_such_column(seed):
    rng = np.random.default_rng(seed)
    score = rng.choice(10, 350, p=[0.58, 0.04, 0.04, 0.03, 0.04, 0.02, 0.02, 0.03, 0.02, 0.18])
    y = rng.random(350) < np.array([0.03, 0.3, 0.5, 0.7, 0.7, 1, 0.9, 0.9, 1, 0.98])[score]
    model = MBBClassifier(estimator="kernel").fit(score[:, None], y)
    assert model.classifier_.outlook.unseen_group is None
