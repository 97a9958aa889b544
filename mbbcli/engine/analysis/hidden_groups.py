"""A column that may name subjects: it has many values, and each nearly decides the label."""

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, Ints
from mbbcli.engine.numerics.columns import distinct_counts
from mbbcli.engine.rows import Rows

LEAST_VALUES = 10
SOME_ROWS = 4000  # in which a column of numbers is searched
MOST_DISAGREEMENT = 0.3  # of two rows with one value, as a share of that of any two rows


def hidden_group(rows: Rows, rng: np.random.Generator) -> tuple[int, Ints] | None:
    """The column that most looks so, and a number for each row's value in it."""
    # One row of each unit, since copies agree in every column.
    shuffled = rng.permutation(np.unique(rows.units, return_index=True)[1])
    sample, labels = rows.x[shuffled[:SOME_ROWS]], rows.labels[shuffled]
    counts = distinct_counts(sample)
    recurs = (counts >= LEAST_VALUES) & ((rows.levels > 0) | (2 * counts <= len(sample)))
    chance = 1 - np.sum((np.bincount(labels) / len(labels)) ** 2)
    found = {}
    for column in np.flatnonzero(recurs).tolist():
        own = shuffled if rows.levels[column] else shuffled[:SOME_ROWS]
        own = own[np.argsort(rows.x[own, column], kind="stable")]
        own = own[~np.isnan(rows.x[own, column])]
        values, known = rows.x[own, column], rows.labels[own]
        within = (np.diff(known) != 0)[np.diff(values) == 0]
        if 3 * len(within) < len(own) or len(own) - len(within) < LEAST_VALUES:
            continue
        if rows.levels[column] or not _is_measurement(values, known, rng):
            found[column] = (within.sum() + 1) / len(within)
    if not found or min(found.values()) > MOST_DISAGREEMENT * chance:
        return None
    column = min(found, key=found.__getitem__)
    return column, np.unique(rows.x[:, column], return_inverse=True, equal_nan=False)[1]


def _is_measurement(ordered: Floats, labels: Ints, rng: np.random.Generator) -> bool:
    """Whether rows of neighbouring values agree clearly more than those of any two values."""
    firsts = ordered.searchsorted(ordered[ordered < ordered[-1]], "right")
    neighbours = rng.integers(firsts, ordered.searchsorted(ordered[firsts], "right"))
    others = rng.permutation(len(labels))
    far_apart = (labels != labels[others])[ordered != ordered[others]]
    return bool(np.mean(labels[: len(neighbours)] != labels[neighbours]) < 2 / 3 * far_apart.mean())
