"""Training and test halves, and the repeated rows that blur the line between them."""

import numpy as np
import pandas as pd

from mbbcli.data.dataset import Dataset, row_hashes


def stratified_halves(rows: Dataset, seed: int) -> tuple[Dataset, Dataset]:
    """Of every class a random half (rounded down, at least one row) trains; the rest tests."""
    shuffled = np.random.default_rng(seed).permutation(len(rows))
    labels = rows.labels[shuffled]
    rank_in_class = pd.Series(labels).groupby(labels).cumcount().to_numpy()
    trains = rank_in_class < np.maximum(rows.class_counts() // 2, 1)[labels]
    return rows.take(shuffled[trains]), rows.take(shuffled[~trains])


def twin_share(train: Dataset, test: Dataset) -> float:
    """The share of test rows whose features are exactly those of some training row."""
    return float(np.isin(row_hashes(test.features), row_hashes(train.features)).mean())


def without_duplicates(rows: Dataset) -> Dataset:
    """The first of each set of rows that agree in features and label."""
    keys = pd.DataFrame({"features": row_hashes(rows.features), "label": rows.labels})
    return rows.take(np.flatnonzero(~keys.duplicated()))
