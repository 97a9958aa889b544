"""Learning from some of the rows, to be asked about the others."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mbbcli.engine.folds.splitters import dealt, fitting_folds
from mbbcli.engine.numerics.arrays import Floats, Ints
from mbbcli.engine.posteriors.estimate import Estimate, Posteriors, Priors
from mbbcli.engine.posteriors.stacking import restacked
from mbbcli.engine.rows import ALWAYS_TRAINS, Rows

PARTS = 8


class Learned(NamedTuple):
    """What was learned from some of the rows, to be asked about the others."""

    unseen: Ints
    size: int  # the rows that it learned from; under time order, their mean count
    by_fold: dict[int, Posteriors]  # under time order each period has its own; else just −1 has

    def posteriors(self, rows: Rows) -> Floats:
        posteriors = np.empty((len(rows), rows.classes), np.float32)
        folds = np.where(np.isin(rows.folds, list(self.by_fold)), rows.folds, min(self.by_fold))
        for fold in np.unique(folds).tolist():
            posteriors[folds == fold] = self.by_fold[fold](rows.x[folds == fold])
        return posteriors


def parts(rows: Rows, rng: np.random.Generator) -> Ints:
    """Each row's eighth, with whole units. `parts % 2` are halves, and `parts % 4` quarters."""
    return dealt(rows.units, rows.labels * (rows.folds.max() + 2) + rows.folds + 1, PARTS, rng)


def learned(
    rows: Rows, learns: NDArray[np.bool_], from_all: Estimate, rng: np.random.Generator
) -> Learned:
    """From the rows that `learns` marks, by the members that learned from all."""

    def posteriors(places: Ints) -> Posteriors:
        if not len(places):
            return Priors(np.full(rows.classes, 1 / rows.classes))
        own = rows.take(places)
        own = replace(own, folds=fitting_folds(own, rng), times=None)
        return restacked(from_all, own, rng).posteriors

    sources = {fold: learns & known for fold, known in _known_by_fold(rows).items()}
    by_fold = {fold: posteriors(np.flatnonzero(marks)) for fold, marks in sources.items()}
    size = round(np.mean([marks.sum() for marks in sources.values()]))
    return Learned(np.flatnonzero(~learns), size, by_fold)


def mean_learning_rows(rows: Rows) -> int:
    """How many rows a held-out one is predicted from."""
    if rows.times is not None:
        return int(np.mean([known.sum() for known in _known_by_fold(rows).values()]).round())
    folds = rows.folds[rows.held]
    return len(rows) - int(np.bincount(folds)[folds].mean().round())


def _known_by_fold(rows: Rows) -> dict[int, NDArray[np.bool_]]:
    if rows.times is None:
        return {ALWAYS_TRAINS: np.ones(len(rows), bool)}
    periods = np.unique(rows.folds[rows.held]).tolist()
    return {period: rows.before(rows.folds == period) for period in periods}


def unseen_posteriors(rows: Rows, halves: list[Learned], asked: Ints) -> Floats:
    """At the `asked` rows, each from the half that lacks it."""
    posteriors = np.empty((len(asked), rows.classes), np.float32)
    for half in halves:
        own = np.isin(asked, half.unseen)
        posteriors[own] = half.posteriors(rows.take(asked[own]))
    return posteriors
