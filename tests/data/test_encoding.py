import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import StandardScaler

from mbbcli.data.dataset import Dataset, frame_of
from mbbcli.data.splits import stratified_halves, twin_share, without_duplicates
from mbbcli.engine.embedding import standard_embedding
from mbbcli.errors import MbbError
from mbbcli.model.encoding import Encoder

HALF_STEP = 0.501 / 1024  # scores are rounded


def normal(rows, columns=3):
    return np.random.default_rng(0).normal(size=(rows, columns))


def embedded(train, x):
    """As the paper's classifier sees x."""
    encoder = Encoder.fit(train)
    data = Dataset(frame_of(train), np.zeros(len(train), np.intp), ("a",))
    return standard_embedding(encoder.rows(data))(encoder.transform(x))


def encoded(x):
    return embedded(x, x)


@pytest.mark.parametrize("rows", [40, 500, 50_000])
def test_ordinary_numbers_get_standard_scores(rows):
    x = normal(rows) * [1, 50, 0.01] + [0, -7, 3]
    scores = Encoder.fit(x).transform(x)
    assert scores.dtype == np.float32
    assert scores.flags.c_contiguous
    np.testing.assert_allclose(scores, StandardScaler().fit_transform(x), atol=HALF_STEP)


@pytest.mark.parametrize(
    ("factor", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e9), (1e250, 0), (1e-250, 0)]
)
def test_units_change_nothing(factor, shift):
    x = np.exp(2 * normal(200))
    np.testing.assert_allclose(encoded(x * factor + shift), encoded(x), atol=2 * HALF_STEP)


@pytest.mark.parametrize("rows", [20, 100, 5000])
def test_a_wild_cell_does_not_flatten_its_column(rows):
    x = normal(rows)
    x[3, 0] = 1e12
    assert np.delete(encoded(x)[:, 0], 3).std() > 0.6


def test_heavy_tails_are_left_nearly_alone():
    x = np.exp(normal(5000))
    assert np.mean(encoded(x) == encoded(x).max(axis=0)) < 0.003


@pytest.mark.parametrize("rows", [1000, 100_000])
@pytest.mark.parametrize("values", [[1], [1, 1, 1], [3, 4, 5, 6]])
def test_a_sparse_column_keeps_its_rare_values(rows, values):
    x = np.zeros((rows, 1))
    x[: len(values), 0] = values
    assert len(np.unique(encoded(x))) == len(set(values)) + 1


@pytest.mark.skipif(np.finfo(np.longdouble).nmant <= 52, reason="longdouble is a float64 here")
def test_vast_whole_numbers_keep_their_last_digits():
    spread = np.arange(200) % 10
    table = pd.DataFrame({"serial": 10**18 + spread, "x": normal(200)[:, 0]})
    scores = Encoder.fit(table).transform(table)[:, 0]
    np.testing.assert_allclose(scores - scores[0], spread / spread.std(), atol=2 * HALF_STEP)


def test_constant_columns_are_left_out():
    x = normal(50)
    x[:, 1] = 0.1
    assert encoded(x).shape == (50, 2)
    assert not encoded(np.full((5, 3), 7.0)).any()


def test_a_gap_stays_a_gap_until_it_gets_the_training_median_and_a_flag():
    train, later = np.array([[1.0], [2], [3], [4], [np.nan], [6]]), np.array([[np.nan], [3], [100]])
    assert np.isnan(Encoder.fit(train).transform(later)[:, 0]).tolist() == [True, False, False]
    scores, flags = embedded(train, later).T
    assert (scores[0], flags.tolist()) == (scores[1], [1, 0, 0])


@pytest.mark.parametrize(
    "bulk", [np.exp(3 * normal(500, 1)), np.r_[normal(200, 1), [[9999.0]] * 300]]
)
def test_a_long_tail_or_a_far_code_leaves_the_other_values_apart(bulk):
    assert len(np.unique(Encoder.fit(bulk).transform(bulk))) > 0.9 * len(np.unique(bulk))


def test_a_blank_is_a_category_and_a_new_category_is_none_of_them():
    table = pd.DataFrame({"colour": [*"rrrgb", None], "size": [1, 2, 3, 4, 5, 6]})
    encoder = Encoder.fit(table)
    np.testing.assert_array_equal(
        encoded(table)[:, 1:], pd.get_dummies(table["colour"], dummy_na=True)
    )
    later = embedded(table, pd.DataFrame({"size": [1, 1], "colour": ["x", None]}))
    assert later[:, 1:].tolist() == [[0, 0, 0, 0], [0, 0, 0, 1]]
    with pytest.raises(MbbError, match="'colour'"):
        encoder.transform(table[["size"]])


@given(
    st.lists(st.sampled_from([0, 1, -1e300, 1e300, 1e-300, 2.5, np.nan]), min_size=1, max_size=30)
)
def test_scores_are_always_finite(values):
    later = np.array([[np.nan], [1e300], [-1e300], [0]])
    assert np.isfinite(embedded(np.array(values, float)[:, None], later)).all()


def test_a_plain_array_is_not_copied():
    x = normal(10)
    rows = Dataset.of_array(x, np.zeros(10, np.intp), ("a",))
    assert np.shares_memory(rows.features.to_numpy(), x)


@given(st.lists(st.integers(0, 4), min_size=1, max_size=40), st.integers(0, 99))
def test_half_of_each_class_trains(labels, seed):
    ids = np.arange(len(labels), dtype=float)[:, None]
    train, test = stratified_halves(Dataset.of_array(ids, np.array(labels), tuple("abcde")), seed)
    counts = [labels.count(label) for label in range(5)]
    assert list(train.class_counts()) == [min(n, max(n // 2, 1)) for n in counts]
    rows = [int(row) for half in (train, test) for row in half.features["x1"]]
    assert sorted(rows) == list(range(len(labels)))
    assert [*train.labels, *test.labels] == [labels[row] for row in rows]


def test_twins_and_duplicates():
    table = pd.DataFrame({"x": [1, 1, 1, 2], "t": list("aaab")})
    rows = Dataset(table, np.array([0, 0, 1, 1]), ("no", "yes"))
    assert list(without_duplicates(rows).labels) == [0, 1, 1]
    other = Dataset(
        pd.DataFrame({"x": [1.0, 2.0], "t": list("aa")}), np.array([0, 1]), rows.classes
    )
    assert twin_share(rows, other) == 0.5
