from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mbbcli.engine.analysis.subsets import learned, parts
from mbbcli.engine.folds import copies
from mbbcli.engine.folds.folding import folding_of
from mbbcli.engine.posteriors.estimate import Estimate, Priors
from mbbcli.engine.posteriors.stacking import forecasting


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def folding(rows_of):
    def of(x, y, groups=None, times=None, independent=False):
        x = x if isinstance(x, pd.DataFrame) else np.asarray(x, float).reshape(len(y), -1)
        rng = np.random.default_rng(1)
        found = folding_of(rows_of(x, y), groups, times, rng, independent)
        folded = SimpleNamespace(**found._asdict(), rows=found.applied(rows_of(x, y), rng))
        return folded if found.given or found.found else None

    return of


def torn(sets, folds):
    """The share of sets that lie in more than one fold."""
    return (pd.Series(folds).groupby(np.asarray(sets)).nunique() > 1).mean()


def flipped(labels, share, rng):
    return np.asarray(labels, int) ^ (rng.random(len(labels)) < share)


ORIGINALS = {
    "measured": lambda rng: rng.normal(size=(500, 6)),
    "rounded": lambda rng: rng.normal(size=(500, 2)).round(2),
    "bits": lambda rng: rng.integers(2, size=(500, 12)),
    "gaps": lambda rng: np.where(rng.random((500, 8)) < 0.3, np.nan, rng.normal(size=(500, 8))),
}
REPEATS = {
    "pasted": np.r_[:500, :500],
    "pasted but one": np.r_[:500, :499],
    "a part": np.r_[:500, :200, :20],
    "resampled": np.random.default_rng(0).integers(500, size=1500),
}


@pytest.mark.parametrize("repeats", REPEATS)
@pytest.mark.parametrize("kind", ORIGINALS)
def test_copies_share_a_fold(folding, rng, kind, repeats):
    x, y, of = ORIGINALS[kind](rng), rng.integers(2, size=500), REPEATS[repeats]
    found = folding(x[of], y[of])
    assert torn(of, found.rows.folds) == 0
    assert found.units.max() > 300
    assert not found.series
    assert folding(x[of], y[of], independent=True) is None


@pytest.mark.parametrize(("columns", "noise", "size"), [(4, 0.01, 5), (20, 0.3, 5), (4, 0.03, 20)])
def test_near_copies_share_a_fold_in_any_order(folding, rng, columns, noise, size):
    of = rng.permutation(1500) // size
    x = rng.normal(size=(1500, columns))[of] + noise * rng.normal(size=(1500, columns))
    found = folding(x, rng.integers(2, size=1500)[of])
    assert torn(of, found.rows.folds) < 0.02
    assert found.units.max() > 0.8 * of.max()


def test_copies_are_found_across_the_cells_of_a_large_table(folding, rng, monkeypatch):
    monkeypatch.setattr(copies, "CELL_ROWS", 200)
    x = np.c_[rng.normal(size=(2000, 4)), rng.random((2000, 3)) < 0.1]
    of = rng.permutation(4000) // 2
    near = x[of] + np.r_[[1e-3] * 4, 0, 0, 0] * rng.normal(size=(4000, 7))
    assert torn(of, folding(near, rng.integers(2, size=2000)[of]).rows.folds) < 0.02


@pytest.mark.parametrize("spelling", ["bits", "rare bits", "one-hot", "words"])
@pytest.mark.parametrize(("bits", "rows"), [(3, 400), (6, 300), (9, 600), (12, 3000)])
def test_in_parity_the_counts_are_the_data(folding, rng, bits, rows, spelling):
    x = (rng.random((rows, bits)) < (0.2 if spelling == "rare bits" else 0.5)).astype(int)
    words = pd.DataFrame(np.where(x, "yes", "no")).add_prefix("x")
    table = {"one-hot": np.c_[x, 1 - x], "words": words}.get(spelling, x)
    assert folding(table, x.sum(axis=1) % 2) is None


@pytest.mark.parametrize("columns", [1, 2, 8])
@pytest.mark.parametrize("digits", [0, 1, 6])
def test_independent_rows_keep_their_folds_however_they_are_sorted(folding, rng, columns, digits):
    x = rng.normal(size=(1000, columns)).round(digits)
    for y in (flipped(x[:, 0] > 0, 0.2, rng), (5 * x[:, 0] // 1 % 2).astype(int)):
        for order in (np.arange(1000), np.argsort(y), np.lexsort(x.T[::-1])):
            assert folding(x[order], y[order]) is None


def test_a_column_that_decides_the_label_is_no_set_of_copies_and_no_series(folding, rng):
    codes = np.sort(rng.integers(200, size=2000))
    y, names = rng.integers(2, size=200)[codes], rng.permutation(200)[codes].astype(str)
    assert folding(codes, y) is None
    assert folding(pd.DataFrame({"code": names}), y) is None
    assert folding(pd.DataFrame({"code": names, "noise": rng.normal(size=2000)}), y) is None


def test_many_tight_classes_in_a_row_are_neither(folding, rng):
    y = np.arange(800) // 20
    assert folding(30 * rng.normal(size=(40, 5))[y] + rng.normal(size=(800, 5)), y) is None


def series(rng):
    return rng.normal(size=(1000, 4)).cumsum(axis=0), np.repeat(rng.permutation(50) % 2, 20)


def test_a_series_is_held_out_in_blocks(folding, rng):
    x, y = series(rng)
    found, shuffled = folding(x, y), rng.permutation(1000)
    assert found.series
    assert np.count_nonzero(np.diff(found.rows.folds)) == 4
    assert folding(x[shuffled], y[shuffled]) is None


def test_a_series_pasted_twice_keeps_both_blocks_and_copies(folding, rng):
    x, y = series(rng)
    found = folding(np.r_[x, x], np.r_[y, y])
    assert found.series
    np.testing.assert_array_equal(*found.rows.folds.reshape(2, -1))


def test_groups_that_share_copies_go_together(folding, rng):
    of = np.r_[:600, :300]
    found = folding(rng.normal(size=(600, 5))[of], rng.integers(2, size=600)[of], np.r_[:900] // 3)
    assert torn(of, found.rows.folds) == 0
    assert found.units.max() + 1 == 200


@pytest.mark.parametrize("early", [1, 30, 170, 199])
def test_two_times_are_enough_however_the_rows_fall(folding, rng, early):
    times = 1.0 * (np.arange(200) >= early)
    found = folding(rng.normal(size=200), np.arange(200) % 2, times=times)
    np.testing.assert_array_equal(found.rows.held, np.flatnonzero(times))


def test_a_class_of_two_groups_is_held_out_too(folding, rng):
    groups = np.arange(400) // 10
    assert len(folding(rng.normal(size=400), 1 * (groups < 2), groups).rows.held) == 400


@given(st.integers(0, 999), st.integers(2, 60))
def test_no_group_is_on_both_sides(rows_of, seed, count):
    rng = np.random.default_rng(seed)
    groups = rng.integers(count, size=120)
    rows = rows_of(rng.normal(size=(120, 3)), rng.integers(3, size=120))
    rows = folding_of(rows, groups, None, rng).applied(rows, rng)
    assert len(rows.held)
    assert torn(groups, rows.folds) == torn(groups, parts(rows, rng)) == 0


@given(st.integers(0, 999), st.integers(2, 200), st.booleans())
def test_no_row_is_predicted_from_a_later_one_or_its_own_group(rows_of, seed, moments, grouped):
    rng = np.random.default_rng(seed)
    times = rng.integers(moments, size=150).astype(float)
    groups = rng.integers(60, size=150) if grouped else np.arange(150)
    rows = rows_of(np.zeros((150, 1)), rng.integers(2, size=150))
    rows.x[:, 0] = np.arange(150)
    asked = []

    def spy(training):
        def posteriors(x):
            trained, tested = training.x[:, 0].astype(int), x[:, 0].astype(int)
            assert times[trained].max() < times[tested].min()
            assert not set(groups[trained]) & set(groups[tested])
            asked.extend(tested)
            return Priors(np.array([0.5, 0.5]))(x)

        return Estimate(posteriors, None)

    def member(rows, rng):
        if (rows.folds >= 0).all():  # the fit to all rows, which is asked about none of them
            return Estimate(None, None)
        return Estimate(
            None, spy(rows.take(np.flatnonzero(rows.folds))).posteriors(rows.x[rows.held])
        )

    rows = folding_of(rows, groups if grouped else None, times, rng).applied(rows, rng)
    forecasting(member, rows, rng)
    assert sorted(asked) == rows.held.tolist() != []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mbbcli.engine.analysis.subsets.restacked", lambda _, own, rng: spy(own))
        learned(rows, parts(rows, rng) % 2 == 0, None, rng).posteriors(rows.take(rows.held))


@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, 29)), max_size=40))
def test_linked_things_are_scipys_components(pairs):
    left, right = np.array(pairs, int).reshape(-1, 2).T
    links = coo_array((np.ones(len(left)), (left, right)), shape=(30, 30))
    expected = connected_components(links, directed=False)[1]
    np.testing.assert_array_equal(copies.joined(30, left, right), expected)
