"""Permutation importance (Breiman, 2001), on rows that the estimator has not seen."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mbbcli.engine.folds.copies import joined
from mbbcli.engine.numerics.arrays import Floats, Ints, normalised
from mbbcli.engine.numerics.columns import some_rows
from mbbcli.engine.rows import Rows

ALIKE = 0.9  # the correlation from which columns stand in for each other
MOST_BUNDLES = 64
KEPT_SHARE, FINALISTS = 1 / 4, 6
ROUND_ROWS, ROUND_CELLS = 10_000, 8_000_000  # that the estimators are asked about in a round

# Rows that an estimator has not seen, and its posteriors at such rows.
Examiner = tuple[Rows, Callable[[Rows], Floats]]


class Importance(NamedTuple):
    columns: list[int]  # several, where they stand in for each other
    importance: float  # the fall in the probability of a row's label when they are shuffled


def importances(
    rows: Rows, examiners: Sequence[Examiner], costs: Floats, rng: np.random.Generator
) -> list[Importance]:
    """Strongest first. By successive halving, the strong get more rows than the weak.

    While the columns are too many to try singly, they are tried in bundles.
    """
    sets = stand_ins(rows, rng)
    found = np.zeros(sets.max() + 1)
    racing = rng.permutation(len(found))
    budget = min(ROUND_ROWS, ROUND_CELLS // len(sets)) // len(examiners)
    while True:
        bundles = np.array_split(racing, min(len(racing), MOST_BUNDLES))
        marks = np.array([np.isin(sets, bundle) for bundle in bundles])
        falls = np.mean([_falls(*each, rows, marks, costs, budget, rng) for each in examiners], 0)
        for bundle, fall in zip(bundles, falls.clip(0), strict=True):
            found[bundle] = fall / len(bundle)
        if len(racing) <= 2 * FINALISTS:
            break
        strongest = np.argsort(-falls)[: max(int(KEPT_SHARE * len(bundles)), FINALISTS)]
        racing = rng.permutation(np.concatenate([bundles[each] for each in strongest]))
    order = np.argsort(-found, kind="stable")
    return [Importance(np.flatnonzero(sets == each).tolist(), float(found[each])) for each in order]


def _falls(
    unseen: Rows,
    posteriors: Callable[[Rows], Floats],
    donors: Rows,
    marks: NDArray[np.bool_],
    costs: Floats,
    budget: int,
    rng: np.random.Generator,
) -> Floats:
    """For each line of `marks` (m, d), the fall when those cells come from other rows."""
    drawn, weights = unseen.draw(max(budget // (len(marks) + 1), 16), rng)
    asked = unseen.take(np.tile(drawn, len(marks) + 1))
    versions = asked.x.reshape(len(marks) + 1, len(drawn), -1)
    others = donors.x[rng.integers(len(donors), size=len(drawn))]
    np.copyto(versions[1:], others, where=marks[:, None])
    of_label = normalised(posteriors(asked) * costs)[np.arange(len(asked)), asked.labels]
    of_label = of_label.reshape(len(versions), -1)
    weights = weights * costs[unseen.labels[drawn]]
    falls: Floats = (of_label[0] - of_label[1:]) @ weights / weights.sum()
    return falls


def stand_ins(rows: Rows, rng: np.random.Generator) -> Ints:
    """A number for each column, which those share that could take each other's place.

    Either they put the rows in the same order, or they part them into the same few kinds.
    """
    x = some_rows(rows.x, 1000)
    ranks, kinds, noise = np.zeros(x.T.shape), np.zeros(x.T.shape), rng.normal(size=len(x))
    for column, cells in enumerate(x.T):
        _, places, counts = np.unique(cells, return_inverse=True, return_counts=True)
        if not rows.levels[column]:
            ranks[column] = (np.cumsum(counts) - counts / 2)[places]
        if len(counts) <= len(x) / 3:  # a random score for each kind, which ignores its name
            kinds[column] = (np.bincount(places, noise) / counts)[places]
    return joined(x.shape[1], *np.vstack([_correlated(ranks), _correlated(kinds)]).T)


def _correlated(series: Floats) -> Ints:
    """(pairs, 2): the lines of `series` (d, n) that are alike."""
    centred = series - series.mean(axis=1, keepdims=True)
    unit = (centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-6)).astype(np.float32)

    def pairs(own: Ints) -> Ints:
        first, second = np.nonzero(np.abs(unit[own] @ unit.T) >= ALIKE)
        return np.column_stack([own[first], second])

    return np.vstack(
        [pairs(own) for own in np.array_split(np.arange(len(unit)), 1 + len(unit) // 1000)]
    )
