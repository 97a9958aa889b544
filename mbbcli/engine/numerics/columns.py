"""Robust summaries of each column of an array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mbbcli.engine.numerics.arrays import Floats, Ints

# Rows that show a column's shape, and rows that show its tails and a table's fine detail.
SMALL_SAMPLE, LARGE_SAMPLE = 2000, 20_000
WILD = 100  # times as far out as all the values nearer in


def some_rows(x: NDArray[Any], most: int = SMALL_SAMPLE) -> NDArray[Any]:
    """A fixed random subset: every k-th row could miss a class of a table that alternates."""
    if len(x) <= most:
        return x
    return x[np.sort(np.random.default_rng(0).choice(len(x), most, replace=False))]


def median_and_fences(x: Floats) -> tuple[Floats, Floats, Floats]:
    """Each column's median, and its 1–99% range widened by that range on each side.

    The 1% is at least one value, so that a small table survives a wild cell too. It is counted
    among the values off the median, so that a sparse column keeps the range of its non-zeros.
    Wild values, such as a code for "missing", count as gaps however many they are.
    """
    sample = some_rows(x, LARGE_SAMPLE).astype(np.promote_types(x.dtype, float))
    ordered = np.sort(sample, axis=0)  # NaN last
    for column in _with_wide_gaps(ordered):
        tame = _without_wild(ordered[:, column])
        ordered[: len(tame), column], ordered[len(tame) :, column] = tame, np.nan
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


def _with_wide_gaps(ordered: Floats) -> Ints:
    """The few sorted columns that could hold wild values, which spares the others the search."""
    gaps = np.diff(ordered, axis=0)
    widest = gaps.max(axis=0, where=gaps > 0, initial=0)
    narrowest = gaps.min(axis=0, where=gaps > 0, initial=np.inf)
    span = gaps.sum(axis=0, where=gaps > 0)
    return np.flatnonzero((widest > span / 4) & (widest / WILD > narrowest / 2))


def _without_wild(ordered: Floats) -> Floats:
    """A sorted column without the values that a wide gap parts from its bulk.

    A fence makes all values beyond it alike. So, but for one code on each side, they must be few.
    """
    values, counts = np.unique(ordered[~np.isnan(ordered)], return_counts=True)
    # By their cells a common code would be the middle, and by their values a sparse column's tail.
    weights = np.sqrt(counts).cumsum()
    offsets = values - values[np.searchsorted(weights, weights[-1] / 2)]
    distances = np.unique(np.abs(offsets))[1:]
    for reach in distances[:-1][distances[1:] / WILD > distances[:-1]]:
        sides = counts[offsets < -reach], counts[offsets > reach]
        merged = sum(side.sum() - side.max(initial=0) for side in sides)
        if merged <= (counts.sum() - counts.max()) / 8:
            tame = np.abs(offsets) <= reach
            return np.repeat(values[tame], counts[tame])
    return ordered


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
