"""Telling copied rows from rows that agree by chance, as discrete features make them do."""

from typing import Any

import numpy as np
import pandas as pd

from mbbcli.data.dataset import Dataset, row_hashes
from mbbcli.data.splits import without_duplicates

CHANCE_TWINS = 0.02  # if chance gives this share of the rows a twin, repeats are data
MOST_PASTES = 5  # rows repeated more often than this, on average, were hardly copied by hand
LEAST_KINDS = 30  # fewer counts than this may have a common factor by accident


def without_copies(rows: Dataset) -> Dataset:
    """One of each repeated row; but where repeats are to be expected, their counts are data."""
    distinct = without_duplicates(rows)
    if len(distinct) == len(rows):
        return rows
    if len(rows) <= MOST_PASTES * len(distinct) and _chance_twins(distinct.features) < CHANCE_TWINS:
        return distinct
    # Even so, counts that are all even mean that the whole table was pasted twice.
    groups = pd.Series(rows.labels).groupby([row_hashes(rows.features), rows.labels])
    pastes = np.gcd.reduce(groups.size().to_numpy()) if len(distinct) >= LEAST_KINDS else 1
    return rows.take(np.flatnonzero(groups.cumcount() < groups.transform("size") // pastes))


def _chance_twins(features: pd.DataFrame) -> float:
    """The share of rows that chance would give a twin, judged by rows that are no copies.

    These either have equal features but unlike labels, or differ in the most varied column
    alone, where they might just as well have agreed.
    """
    clashes = pd.Series(row_hashes(features)).duplicated().mean()
    agreements = features.apply(lambda column: _others_alike(column) / len(column))
    most_varied = agreements.idxmin()
    but_for_it = pd.Series(row_hashes(features.assign(**{str(most_varied): 0})))
    return float(max(clashes, _others_alike(but_for_it) * agreements.min()))


def _others_alike(values: "pd.Series[Any]") -> float:
    """How many other rows have a row's value, on average."""
    counts = values.value_counts(dropna=False)
    return float((counts * (counts - 1)).sum() / len(values))
