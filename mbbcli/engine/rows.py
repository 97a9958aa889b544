"""Training rows as the engine takes them: with their gaps, category codes, labels and folds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mbbcli.engine.numerics.arrays import Floats, Ints
from mbbcli.engine.numerics.columns import median_and_fences

FOLDS = 5
ALWAYS_TRAINS = -1
LEAST_CLASS_ROWS = 3  # with fewer, holding one out would leave little of the class to learn from
ENOUGH_HELD_OUT = 4000  # rows that fix an error to within 0.8 points
LEAST_HELD_SHARE = 1 / 16  # or the held-out rows could not tell what so many more have learned
PLENTY = 400_000  # from so many rows, a second fold's model no longer improves on the first's


@dataclass(frozen=True, eq=False)
class Rows:
    x: Floats  # (n, d) float32: standard scores and category codes; NaN is a gap or a new category
    levels: Ints  # (d,) a column's count of categories, and 0 for a column of numbers
    labels: Ints  # (n,) in 0…classes − 1; a class may have no rows
    classes: int
    folds: Ints  # (n,) the fold in which a row is held out, or ALWAYS_TRAINS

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

    @cached_property
    def fences(self) -> tuple[Floats, ...]:
        """Each column's median, and the two bounds past which its values count as wild."""
        return median_and_fences(self.x)

    def take(self, rows: Ints) -> Self:
        x = self.x.take(rows, axis=0)
        return replace(self, x=x, labels=self.labels[rows], folds=self.folds[rows])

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


def stratified_folds(
    labels: Ints, rng: np.random.Generator, count: int = FOLDS, least_rows: int = LEAST_CLASS_ROWS
) -> Ints:
    """Each row's fold, dealt class by class. Classes under `least_rows` always train."""
    rows = rng.permutation(np.flatnonzero(np.bincount(labels)[labels] >= least_rows))
    by_class = np.argsort(labels[rows].astype(np.min_scalar_type(labels.max())), kind="stable")
    folds = np.full(len(labels), ALWAYS_TRAINS, np.intp)
    folds[rows[by_class]] = np.arange(len(rows)) % count
    return folds


def group_folds(groups: Ints, labels: Ints, rng: np.random.Generator, count: int = FOLDS) -> Ints:
    """Folds that keep each group whole, stratified by the label of its first row."""
    _, firsts, places = np.unique(groups, return_index=True, return_inverse=True)
    return stratified_folds(labels[firsts], rng, count, least_rows=1)[places]


def time_blocks(times: NDArray[Any], count: int = FOLDS) -> Ints:
    """Runs of neighbouring times, from the latest back. Equal times share a run."""
    later = len(times) - np.searchsorted(np.sort(times), times, "right")
    blocks = later * count // len(times)
    return blocks if blocks.any() else np.sign(later)  # nearly all rows share the first time


def cross_validation_folds(
    labels: Ints,
    rng: np.random.Generator,
    groups: Ints | None = None,
    times: Floats | None = None,
    count: int = FOLDS,
) -> Ints:
    """Folds that keep groups or runs of time whole, and else share out each class."""
    if len(labels) < 2 * FOLDS:  # too few rows to spare any
        return np.full(len(labels), ALWAYS_TRAINS, np.intp)
    if groups is not None and np.ptp(groups):
        return group_folds(groups, labels, rng, count)
    if times is not None and np.ptp(times):
        return time_blocks(times, count)
    return stratified_folds(labels, rng, count)


def fitting_folds(
    labels: Ints, rng: np.random.Generator, groups: Ints | None = None, times: Floats | None = None
) -> Ints:
    """The folds of one fit. Each costs a training, so only as many are held out as it takes."""
    wanted = max(ENOUGH_HELD_OUT, LEAST_HELD_SHARE * len(labels))
    count = max(FOLDS, int(2 * len(labels) / wanted))
    folds = cross_validation_folds(labels, rng, groups, times, count)
    used = round(wanted * count / max(len(labels), 1)) if len(labels) < PLENTY else 1
    folds[folds >= used] = ALWAYS_TRAINS
    return folds
