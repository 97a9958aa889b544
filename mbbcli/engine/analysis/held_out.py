"""Posteriors at rows that the estimator has not seen: from all other rows, and from fewer."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mbbcli.engine.folds.folding import Folding
from mbbcli.engine.numerics.arrays import Floats, Ints
from mbbcli.engine.posteriors.estimate import Estimate, Posteriors, Priors
from mbbcli.engine.rows import ALWAYS_TRAINS, Rows, fitting_folds, stratified_folds

Estimator = Callable[[Rows], Estimate]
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


class HeldOut(NamedTuple):
    """The posteriors at `rows.held`, each from the rows of other folds."""

    posteriors: Floats
    size: int  # the mean count of those rows
    members: tuple[Floats, ...] = ()  # the same by each member of the stack alone


def held_out(folding: Folding, estimator: Estimator, rng: np.random.Generator) -> HeldOut:
    """By cross-validation or, under time order, by rolling origins."""
    rows = folding.rows
    if not len(rows.held):
        return HeldOut(np.empty((0, rows.classes), np.float32), len(rows))
    if folding.times is not None:
        forecast = learned(folding, np.ones(len(rows), bool), estimator, rng)
        return HeldOut(forecast.posteriors(rows.take(rows.held)), forecast.size)
    estimate, folds = estimator(rows), rows.folds[rows.held]
    size = len(rows) - round(np.bincount(folds)[folds].mean())
    return HeldOut(estimate.held_out, size, estimate.members)


def parts(folding: Folding, rng: np.random.Generator) -> Ints:
    """Each row's eighth, with whole units. `parts % 2` are halves, and `parts % 4` quarters."""
    rows, firsts = folding.rows, np.unique(folding.units, return_index=True)[1]
    strata = (rows.labels * (rows.folds.max() + 2) + rows.folds + 1)[firsts]
    return stratified_folds(strata, rng, PARTS, least_rows=1)[folding.units]


def learned(
    folding: Folding, learns: NDArray[np.bool_], estimator: Estimator, rng: np.random.Generator
) -> Learned:
    """From the rows that `learns` marks."""
    rows, times = folding.rows, folding.times

    def posteriors(places: Ints) -> Posteriors:
        if not len(places):
            return Priors(np.full(rows.classes, 1 / rows.classes))
        own = rows.take(places)
        if times is not None:
            own = replace(own, folds=fitting_folds(own.labels, rng, times=times[places]))
        if own.folds.min() == own.folds.max():
            own = replace(own, folds=fitting_folds(own.labels, rng))
        return estimator(own).posteriors

    sources = {ALWAYS_TRAINS: learns}
    if times is not None and len(rows.held):
        periods = np.unique(rows.folds[rows.held]).tolist()
        sources = {each: learns & (times < times[rows.folds == each].min()) for each in periods}
    by_fold = {fold: posteriors(np.flatnonzero(marks)) for fold, marks in sources.items()}
    size = round(np.mean([marks.sum() for marks in sources.values()]))
    return Learned(np.flatnonzero(~learns), size, by_fold)


def unseen_posteriors(rows: Rows, halves: list[Learned], asked: Ints) -> Floats:
    """At the `asked` rows, each from the half that lacks it."""
    posteriors = np.empty((len(asked), rows.classes), np.float32)
    for half in halves:
        own = np.isin(asked, half.unseen)
        posteriors[own] = half.posteriors(rows.take(asked[own]))
    return posteriors
