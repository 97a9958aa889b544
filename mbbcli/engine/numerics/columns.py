"""Robust summaries of each column of an array."""

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, Ints

QUANTILE_ROWS = 20_000


def some_rows(x: Floats, most: int = QUANTILE_ROWS) -> Floats:
    """A fixed random subset: every k-th row could miss a class of a table that alternates."""
    if len(x) <= most:
        return x
    return x[np.sort(np.random.default_rng(0).choice(len(x), most, replace=False))]


def median_and_fences(x: Floats) -> tuple[Floats, Floats, Floats]:
    """Each column's median, and its 1–99% range widened by that range on each side.

    The 1% is at least one value, so that a small table survives a wild cell too. It is counted
    among the values off the median, so that a sparse column keeps the range of its non-zeros.
    """
    ordered = np.sort(some_rows(x).astype(np.float64), axis=0)  # NaN sorts last
    columns = np.arange(x.shape[1])
    last = np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0)
    median = ordered[last // 2, columns] / 2 + ordered[(last + 1) // 2, columns] / 2
    off_median = ((ordered < median) | (ordered > median)).sum(axis=0)
    trimmed = np.minimum(1 + off_median // 100, last // 2)
    bottom, top = ordered[trimmed, columns], ordered[last - trimmed, columns]
    low, high = bottom - (top - bottom), top + (top - bottom)

    # Where trimming left no range, the few odd values are all that the column has to say.
    for column in np.flatnonzero(~(top > bottom)):
        low[column], high[column] = np.fmin.reduce(x[:, column]), np.fmax.reduce(x[:, column])
    low, high = np.nan_to_num(low), np.nan_to_num(high)
    return np.where(np.isnan(median), low, median), low, high


def median_and_bulk(x: Floats) -> tuple[Floats, Floats]:
    """Each standardised column's median, and the spread of the bulk of its values.

    The spread is 1 for a Gaussian, and far less if a tail or a few non-zeros make the deviation.
    """
    median = np.sort(x, axis=0)[len(x) // 2]
    return median, np.pi / 2 * np.abs(x - median).mean(axis=0).clip(1e-2) ** 2


def distinct_counts(x: Floats) -> Ints:
    """How many values each column has, gaps aside."""
    counts: Ints = 1 + (np.diff(np.sort(x, axis=0), axis=0) > 0).sum(axis=0)
    return counts
