"""Numbers in any unit to standard scores: fill, clip, centre and scale."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from mbbcli.engine.arrays import Floats, Ints

QUANTILE_ROWS = 20_000
BLOCK_CELLS = 1 << 16  # a block stays in the processor's cache
# Scores are rounded to this part of a deviation. A change of unit then leaves them as they were
# to the last bit, and training, which magnifies any difference, takes the same course.
STEPS = 1024


@dataclass(frozen=True, eq=False)
class Scaling:
    """`kept` are the columns that vary; the other arrays have an entry for each of those."""

    kept: Ints
    median: Floats
    low: Floats
    high: Floats
    mean: Floats
    deviation: Floats

    @classmethod
    def fit(cls, x: Floats) -> Self:
        median, low, high = _median_and_fences(x)
        # With nothing that varies, one column of zeros lets a model answer with the majority.
        kept = np.flatnonzero(high > low) if (high > low).any() else np.zeros(1, np.intp)
        median, low, high = median[kept], low[kept], high[kept]

        # Measured from the median in spans, no unit overflows and no offset cancels digits.
        span = np.where(high > low, high - low, 1.0)
        sums, squares = np.zeros((2, len(kept)))
        for _, block in cls(kept, median, low, high, median, span)._blocks(x):
            sums += np.einsum("ij->j", block)
            squares += np.einsum("ij,ij->j", block, block)
        mean = sums / len(x)
        deviation = np.sqrt(squares / len(x) - mean**2)
        deviation[deviation == 0] = 1.0
        return cls(kept, median, low, high, median + span * mean, span * deviation)

    def transform(self, x: Floats) -> Floats:
        scores = np.empty((len(x), len(self.kept)), np.float32)
        for rows, block in self._blocks(x):
            block *= STEPS
            scores[rows] = np.rint(block, out=block) / STEPS
        return scores

    def _blocks(self, x: Floats) -> Iterator[tuple[slice, Floats]]:
        """Standard scores in float64, a few rows at a time."""
        columns = slice(None) if len(self.kept) == x.shape[1] else self.kept
        step = max(16, BLOCK_CELLS // x.shape[1])
        for start in range(0, len(x), step):
            rows = slice(start, start + step)
            block = np.maximum(x[rows, columns], self.low)
            np.minimum(block, self.high, out=block)
            np.copyto(block, self.median, where=np.isnan(block))
            block -= self.mean
            block /= self.deviation
            yield rows, block


def _median_and_fences(x: Floats) -> tuple[Floats, Floats, Floats]:
    """Each column's median, and its 1–99% range widened by that range on each side.

    The 1% is at least one value, so that a small table survives a wild cell too. It is counted
    among the values off the median, so that a sparse column keeps the range of its non-zeros.
    """
    ordered = np.sort(_some_rows(x).astype(np.float64), axis=0)  # NaN sorts last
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


def _some_rows(x: Floats) -> Floats:
    """A fixed random subset: every k-th row could miss a class of a table that alternates."""
    if len(x) <= QUANTILE_ROWS:
        return x
    return x[np.sort(np.random.default_rng(0).choice(len(x), QUANTILE_ROWS, replace=False))]
