import numpy as np
import pandas as pd
from hypothesis import assume, given
from hypothesis import strategies as st

from mbbcli.data import splits
from mbbcli.data.dataset import Dataset

seeds = st.integers(0, 10_000)
shares = st.floats(0.01, 0.99)
codes = st.lists(st.integers(0, 12), min_size=2, max_size=80).filter(lambda own: len(set(own)) > 1)


def numbered(count, labels=None, **columns):
    labels = np.arange(count) % 3 if labels is None else labels
    columns = {name: np.array(values) for name, values in columns.items()}
    return Dataset(pd.DataFrame({"row": range(count)}), labels, ("a", "b", "c"), **columns)


def numbers(*parts):
    return sorted(row for part in parts for row in part.features["row"])


def test_the_papers_splits_are_those_of_the_release():
    train, _ = splits.stratified_halves(numbered(14), seed=5)
    assert train.features["row"].tolist() == [9, 3, 10, 1, 2, 11]


def test_a_share_is_of_each_class_and_as_typed():
    train, _ = splits.stratified_halves(numbered(300), 0, share=0.29)
    assert train.class_counts().tolist() == [29, 29, 29]


@given(codes, seeds, shares)
def test_no_group_is_on_both_sides_and_no_row_is_lost(groups, seed, share):
    train, test = splits.split_by_group(numbered(len(groups), groups=groups), seed, share)
    assert set(train.groups).isdisjoint(test.groups)
    assert numbers(train, test) == list(range(len(groups)))
    assert abs(len(set(train.groups)) - share * len(set(groups))) <= 1
    assert min(len(train), len(test)) > 0


@given(seeds)
def test_a_rare_class_of_two_groups_is_on_both_sides(seed):
    groups = np.arange(200) // 4
    labels = np.where(np.isin(np.arange(200), [3, 150]), 2, groups % 2)
    sides = splits.split_by_group(numbered(200, labels, groups=groups), seed)
    assert [side.class_counts()[2] for side in sides] == [1, 1]


@given(codes, st.integers(1, 12), shares)
def test_training_precedes_testing_and_each_later_row_is_tested_once(times, count, share):
    rows = numbered(len(times), times=np.array(times, float))
    origins = splits.rolling_origins(rows.times, count, share)
    ends = [*origins[1:], np.inf]
    made = [splits.split_by_time(rows, *period, 0) for period in zip(origins, ends, strict=True)]
    assert 0 < len(made) <= count
    for train, test in made:
        assert train.times.max() < test.times.min()
        assert len(train) == sum(rows.times < test.times.min())
    assert numbers(made[0][0], *(test for _, test in made)) == list(range(len(times)))


@given(codes, seeds)
def test_groups_and_times_are_both_kept_apart(groups, seed):
    times = np.random.default_rng(seed).integers(6, size=len(groups)).astype(float)
    assume(times.min() < 3 <= times.max())
    rows = numbered(len(groups), groups=groups, times=times)
    train, test = splits.split_by_time(rows, 3, np.inf, seed)
    assert set(train.groups).isdisjoint(test.groups)
    assert train.times.max() < 3 <= test.times.min(initial=3)
    assert {*train.groups, *test.groups} == set(groups)
