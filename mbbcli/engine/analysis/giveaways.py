"""Columns that nearly give the label away alone, as a leak does."""

import numpy as np
from numpy.typing import NDArray

from mbbcli.engine.numerics.arrays import Floats, Ints
from mbbcli.engine.numerics.columns import SMALL_SAMPLE
from mbbcli.engine.numerics.intervals import wilson_interval
from mbbcli.engine.rows import Rows

MOST_ERROR = 0.16  # as a share of the error of guessing
LEAST_CLASS_ROWS = 5
MOST_BINS = 64


def giveaways(rows: Rows) -> list[int]:
    """The columns whose balanced error alone is a small share of a guess's, strongest first."""
    shares = error_shares(rows)
    return [column for column in np.argsort(shares).tolist() if shares[column] <= MOST_ERROR]


def error_shares(rows: Rows) -> Floats:
    """(d,): each column's leave-one-out balanced error, over that of guessing."""
    classes = np.flatnonzero(rows.counts >= LEAST_CLASS_ROWS)
    if len(classes) < 2:
        return np.ones(len(rows.levels))
    rng, most = np.random.default_rng(0), max(SMALL_SAMPLE // len(classes), 4 * LEAST_CLASS_ROWS)
    by_class = [rng.permutation(rows.of_class(label))[:most] for label in classes.tolist()]
    sizes = np.array([len(each) for each in by_class])
    x, labels = rows.x[np.concatenate(by_class)], np.repeat(np.arange(len(classes)), sizes)
    weights = 1 / (len(classes) * sizes[labels])

    def error(column: int) -> float:
        cells = x[:, column]
        if not rows.levels[column]:
            cells = _binned(cells, weights, max(min(MOST_BINS, len(x) // 8), 2 * len(classes)))
        missed = _missed(np.unique(cells, return_inverse=True)[1], labels, sizes)
        # An upper limit, or among many columns and few rows one would do well by luck.
        return wilson_interval(float(missed @ weights) * len(x), len(x), 0.8)[1]

    guessing = 1 - 1 / len(classes)
    return np.array([error(column) / guessing for column in range(x.shape[1])])


def _binned(numbers: Floats, weights: Floats, count: int) -> Floats:
    """Bins of about equal weight. Gaps stay gaps, and a value that fills a bin has its own."""
    values, places = np.unique(numbers, return_inverse=True)
    shares = np.bincount(places, weights)
    bins = np.floor((np.cumsum(shares) - shares / 2) * count)
    return np.where(np.isnan(values), np.nan, bins)[places]


def _missed(bins: Ints, labels: Ints, sizes: Ints) -> NDArray[np.bool_]:
    """Whether the other rows of a row's bin fail to point to its class."""
    counts = np.zeros((bins.max() + 1, len(sizes)))
    np.add.at(counts, (bins, labels), 1)
    shares = counts / sizes
    own = (counts[bins, labels] - 1) / sizes[labels]
    second, first = np.sort(shares, axis=1)[:, -2:].T
    missed: NDArray[np.bool_] = own <= np.where(
        shares.argmax(axis=1)[bins] == labels, second[bins], first[bins]
    )
    return missed
