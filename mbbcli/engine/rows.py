"""Training rows as the engine takes them: with their gaps, category codes, labels and folds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mbbcli.engine.numerics.arrays import Floats, Ints
from mbbcli.engine.numerics.columns import distinct_counts, median_and_fences, some_rows

ALWAYS_TRAINS = -1
MEASURED_VALUES = 20  # a column with fewer holds counts or grades


@dataclass(frozen=True, eq=False)
class Rows:
    x: Floats  # (n, d) float32: standard scores and category codes; NaN is a gap or a new category
    levels: Ints  # (d,) a column's count of categories, and 0 for a column of numbers
    labels: Ints  # (n,) in 0…classes − 1; a class may have no rows
    classes: int
    folds: Ints  # (n,) the fold in which a row is held out, or ALWAYS_TRAINS
    units: Ints  # (n,) rows with the same number depend on each other, and stay together
    times: Floats | None = None  # (n,) with these, a fold is predicted from earlier rows alone

    @classmethod
    def unfolded(cls, x: Floats, levels: Ints, labels: Ints, classes: int) -> Self:
        """Independent rows, of which none is held out yet."""
        labels = np.asarray(labels, np.intp)
        return cls(x, levels, labels, classes, np.full(len(x), ALWAYS_TRAINS), np.arange(len(x)))

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.labels, minlength=self.classes)

    @cached_property
    def held(self) -> Ints:
        """The rows that some fold holds out."""
        return np.flatnonzero(self.folds != ALWAYS_TRAINS)

    @cached_property
    def numbers(self) -> Ints:
        """The columns of numbers."""
        return np.flatnonzero(self.levels == 0)

    @property
    def is_measured(self) -> NDArray[np.bool_]:
        """Which columns hold numbers of many values."""
        return np.where(self.levels, False, distinct_counts(some_rows(self.x)) >= MEASURED_VALUES)

    @cached_property
    def fences(self) -> tuple[Floats, ...]:
        """Each column's median, and the two bounds past which its values count as wild."""
        return median_and_fences(self.x)

    def take(self, rows: Ints) -> Self:
        return replace(
            self,
            x=self.x.take(rows, axis=0),
            labels=self.labels[rows],
            folds=self.folds[rows],
            units=self.units[rows],
            times=None if self.times is None else self.times[rows],
        )

    def before(self, fold: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The rows from which a fold may be forecast: earlier ones, of other units."""
        assert self.times is not None
        is_earlier: NDArray[np.bool_] = self.times < self.times[fold].min()
        return is_earlier & ~np.isin(self.units, self.units[fold])

    def of_class(self, label: int) -> Ints:
        return self._by_class[self._firsts[label] :][: self.counts[label]]

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """Rows, with replacement. Half give each class the same chance, to reach rare ones.

        With them come the weights, of mean 1, under which they stand for rows drawn evenly.
        """
        rows = rng.integers(len(self), size=count)
        present = np.flatnonzero(self.counts)
        labels = present[rng.integers(len(present), size=count // 2)]
        rows[1::2] = self._by_class[self._firsts[labels] + rng.integers(self.counts[labels])]
        return rows, 2 / (1 + len(self) / (len(present) * self.counts[self.labels[rows]]))

    @cached_property
    def _by_class(self) -> Ints:
        return np.argsort(self.labels.astype(np.min_scalar_type(self.classes)), kind="stable")

    @cached_property
    def _firsts(self) -> Ints:
        return np.cumsum(self.counts) - self.counts


def each_fold(folds: Ints) -> list[NDArray[np.bool_]]:
    """For each fold that has rows, which rows it holds out."""
    sizes = np.bincount(folds[folds != ALWAYS_TRAINS])
    return [folds == fold for fold in np.flatnonzero(sizes)]
