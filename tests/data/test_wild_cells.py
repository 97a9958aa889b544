"""Huge codes for "missing" cost a column nothing, and real tails are not taken for them."""

import numpy as np
import pytest

from mbbcli.engine.numerics.columns import median_and_fences
from mbbcli.model.scaling import fitted_scaling
from mbbcli.sklearn import MBBClassifier

CODES = [[-3.4e38], [9_999_999_999], [-3.4e38, 9_999_999_999], [77_777, 99_999]]


def measured(rows, seed=0):
    return (50 + 10 * np.random.default_rng(seed).normal(size=(rows, 1))).round(1)


def with_codes(bulk, codes, count):
    return np.r_[np.resize(codes, (count, 1)), bulk]


@pytest.mark.parametrize("codes", CODES, ids=str)
@pytest.mark.parametrize("bulk", [measured(285), 1.0 * (measured(285) > 50)], ids=["real", "0, 1"])
def test_the_bulk_sets_the_scale_and_the_codes_lie_outside_the_fences(bulk, codes):
    x = with_codes(bulk, codes, 15)
    scaling = fitted_scaling(x)
    assert scaling.deviation == pytest.approx(bulk.std(), rel=0.05)
    assert scaling.mean == pytest.approx(bulk.mean(), abs=0.05 * bulk.std())
    for values in (x, scaling(x)):
        _, low, high = median_and_fences(values)
        assert list(np.flatnonzero((values < low) | (values > high))) == list(range(15))


def test_a_code_may_fill_most_of_a_column():
    bulk = measured(100)
    scaling = fitted_scaling(with_codes(bulk, [-3.4e38], 200))
    assert np.corrcoef(scaling(bulk).ravel(), bulk.ravel())[0, 1] > 0.9999


@pytest.mark.parametrize(
    "values",
    [
        np.exp(3 * np.random.default_rng(0).normal(size=2000)),
        np.r_[np.zeros(1800), np.exp(measured(200).ravel() / 5)],
        np.r_[measured(1400).ravel() / 1e6, measured(600).ravel()],
        np.repeat([0.3, 0.1 + 0.2, 1, 2, 3], [900, 500, 200, 200, 200]),
    ],
    ids=["heavy tail", "sparse", "two scales", "rounding noise"],
)
def test_real_values_stay_within_the_fences(values):
    _, low, high = median_and_fences(values[:, None])
    assert ((values < low) | (values > high)).mean() <= 0.01


@pytest.mark.parametrize("codes", CODES[:3], ids=str)
def test_a_model_finds_the_threshold_beside_the_codes(codes):
    x, later = measured(300), measured(2000, seed=1)
    fitted = MBBClassifier().fit(with_codes(x[15:], codes, 15), x[:, 0] > 50)
    assert fitted.score(later, later[:, 0] > 50) > 0.97


def test_a_large_offset_costs_no_precision():
    steps = 128 * np.arange(100.0)[:, None]  # as close as floats lie at 1e18
    scores = fitted_scaling(1e18 + steps)(1e18 + steps)
    np.testing.assert_allclose(np.diff(scores, axis=0), 128 / steps.std(), atol=2e-3)
