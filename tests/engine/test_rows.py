"""Folds, draws, and the points that are made from rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mbbcli.engine.folds.splitters import cross_validation_folds, fitting_folds
from mbbcli.engine.rows import Rows
from mbbcli.engine.training.augmentation import Augmenter

seeds = st.integers(0, 2**32 - 1)


def labelled(labels):
    return Rows.unfolded(np.zeros((len(labels), 1)), np.zeros(1, int), labels, 3)


def test_folds_are_even_and_hold_out_the_smallest_classes_too():
    y = np.repeat([0, 1, 2], [50, 12, 2])
    folds = cross_validation_folds(labelled(y), np.random.default_rng(0))
    assert np.bincount(folds[y == 0]).tolist() == [10] * 5
    assert set(np.bincount(folds[y == 1])) == {2, 3}
    assert len(set(folds[y == 2]) - {-1}) == 2


@given(seeds, st.integers(10, 30_000), st.integers(2, 200))
def test_no_fold_parts_a_group_or_a_time(seed, rows, count):
    rng = np.random.default_rng(seed)
    labels, units = rng.integers(3, size=rows), np.r_[0, 1, rng.integers(count, size=rows - 2)]
    for tie in {"units": units}, {"times": 1.0 * units}:
        folds = fitting_folds(replace(labelled(labels), **tie), rng)
        assert pd.Series(folds).groupby(units).nunique().max() == 1
        assert folds.min() < folds.max()  # some rows are held out, and have others to learn from


@pytest.mark.parametrize(
    ("rows", "held"),
    [(9, 0), (300, 300), (12_000, 7200), (20_000, 8000), (320_000, 20_000), (640_000, 20_000)],
)
def test_a_large_table_holds_out_only_what_it_takes(rows, held):
    assert (
        np.sum(fitting_folds(labelled(np.arange(rows) % 2), np.random.default_rng(0)) >= 0) == held
    )


def test_a_draw_reaches_a_rare_class_and_its_weights_undo_that(rows_of):
    rows = rows_of(np.zeros((1000, 1)), np.arange(1000) < 10)
    drawn, weights = rows.draw(40_000, np.random.default_rng(0))
    assert rows.labels[drawn].mean() == pytest.approx(0.255, abs=0.01)
    assert np.mean(weights * rows.labels[drawn]) == pytest.approx(0.01, abs=0.001)


@pytest.fixture
def mixed(rows_of):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "size": np.where(rng.random(400) < 0.2, np.nan, rng.normal(size=400)),
            "rooms": rng.integers(5, size=400),
            "town": rng.choice([f"t{k}" for k in range(30)], 400),
        }
    )
    return rows_of(table, np.arange(400) % 2)


def test_points_look_like_rows(mixed):
    x = Augmenter(mixed, None).points(np.copy, mixed, 1, 4000, np.random.default_rng(0)).x
    assert np.isnan(x[:, 0]).mean() == pytest.approx(np.isnan(mixed.x[:, 0]).mean(), abs=0.03)
    assert len(np.unique(x[:, 0])) > 2000
    assert [set(x[:, column]) == set(mixed.x[:, column]) for column in (1, 2)] == [True, True]


def test_without_noise_the_points_are_the_rows(mixed):
    x = Augmenter(mixed, 0).points(np.copy, mixed, 1, 1000, np.random.default_rng(0)).x
    assert {row.tobytes() for row in x} <= {row.tobytes() for row in mixed.x}


@pytest.mark.parametrize("grouped", [False, True])
def test_points_have_new_values_only_where_new_rows_would(rows_of, grouped):
    """New pupils are of the same schools, unless whole schools are held out."""
    rng = np.random.default_rng(0)
    school = rng.integers(100, size=2000)
    x = np.column_stack([rng.uniform(1000, 9999, 100)[school], rng.normal(size=2000)])
    rows = rows_of(x, school % 2)
    rows = replace(rows, units=school) if grouped else rows
    points = Augmenter(rows, None).points(lambda x: x, rows, 1, 500, rng)
    of_schools, of_pupils = (np.isin(points.x[:, k], rows.x[:, k]).mean() for k in (0, 1))
    assert of_schools == pytest.approx(0 if grouped else 1, abs=0.05)
    assert of_pupils < 0.05
