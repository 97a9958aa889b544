"""Training and test rows, and the repeated rows that blur the line between them."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbbcli.data.dataset import Dataset, row_hashes
from mbbcli.engine.numerics.arrays import Floats, Ints

HALF = 0.5


def stratified_halves(rows: Dataset, seed: int, share: float = HALF) -> tuple[Dataset, Dataset]:
    """Of every class a random share (rounded down, at least one row) trains; the rest tests."""
    shuffled = np.random.default_rng(seed).permutation(len(rows))
    labels = rows.labels[shuffled]
    rank_in_class = pd.Series(labels).groupby(labels).cumcount().to_numpy()
    trains = rank_in_class < _part(rows.class_counts(), share)[labels]
    return rows.take(shuffled[trains]), rows.take(shuffled[~trains])


def split_by_group(rows: Dataset, seed: int, share: float = HALF) -> tuple[Dataset, Dataset]:
    """A random share of the groups trains, each with all its rows; the rest tests."""
    trains = _in_training_group(rows, seed, share)
    return rows.take(np.flatnonzero(trains)), rows.take(np.flatnonzero(~trains))


def rolling_origins(times: Floats, count: int, share: float = HALF) -> Floats:
    """Up to `count` times that cut the rows after the first `share` into about equal periods.

    Rows of one time stay together, so few distinct times give fewer origins.
    """
    ordered = np.sort(times)
    first = _part(np.array(len(times)), share)
    origins = ordered[first + (len(times) - first) * np.arange(count) // count]
    second_time = ordered[ordered > ordered[0]][:1]  # no origin may leave training empty
    return np.unique(np.maximum(origins, second_time)) if len(second_time) else second_time


def split_by_time(
    rows: Dataset, origin: float, end: float, seed: int, share: float = HALF
) -> tuple[Dataset, Dataset]:
    """The rows before `origin` train, and those from it until `end` test.

    A group with rows on both sides keeps those of one side, drawn at random.
    """
    assert rows.times is not None
    trains, tests = rows.times < origin, (origin <= rows.times) & (rows.times < end)
    if rows.groups is not None:
        on_both_sides = np.intersect1d(rows.groups[trains], rows.groups[tests])
        torn = np.flatnonzero(np.isin(rows.groups, on_both_sides))
        if len(torn):
            stays = _in_training_group(rows.take(torn), seed, share)
            trains[torn[~stays]], tests[torn[stays]] = False, False
    order = np.argsort(rows.times, kind="stable")
    return rows.take(order[trains[order]]), rows.take(order[tests[order]])


def _in_training_group(rows: Dataset, seed: int, share: float) -> NDArray[np.bool_]:
    """For each row. Groups are lined up by their rarest class, and taken at even steps."""
    assert rows.groups is not None
    rng = np.random.default_rng(seed)
    group_of_row = np.unique(rows.groups, return_inverse=True)[1]
    rarity = rows.class_counts().argsort(kind="stable").argsort()[rows.labels]
    rarest = pd.Series(rarity).groupby(group_of_row).min().to_numpy()
    count = len(rarest)
    line = np.lexsort((rng.random(count), rarest))
    steps = (np.arange(count + 1) * _part(np.array(count), share) + rng.integers(count)) // count
    return np.isin(group_of_row, line[np.diff(steps) > 0])


def _part(counts: Ints, share: float) -> Ints:
    """Rounded down but to at least 1. Rounding comes first, as 0.29 × 100 is 28.999… in binary."""
    part: Ints = np.maximum((counts * share).round(6).astype(int), 1)
    return part


def twin_share(train: Dataset, test: Dataset) -> float:
    """The share of test rows whose features are exactly those of some training row."""
    return float(np.isin(row_hashes(test.features), row_hashes(train.features)).mean())


def without_duplicates(rows: Dataset) -> Dataset:
    """The first of each set of rows that agree in features and label."""
    keys = pd.DataFrame({"features": row_hashes(rows.features), "label": rows.labels})
    return rows.take(np.flatnonzero(~keys.duplicated()))
