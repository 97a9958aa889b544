"""Stacking (Wolpert, 1992): members are weighted, and calibrated, on held-out rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from mbbcli.engine.folds.splitters import FOLDS, fitting_folds
from mbbcli.engine.posteriors.blending import blended
from mbbcli.engine.posteriors.estimate import Estimate, Member
from mbbcli.engine.posteriors.neighbours import neighbours
from mbbcli.engine.posteriors.power import calibrated
from mbbcli.engine.posteriors.race import raced
from mbbcli.engine.rows import ALWAYS_TRAINS, Rows, each_fold


def stack(members: Sequence[Member], rows: Rows, rng: np.random.Generator) -> Estimate:
    """One calibrated estimate from several members."""
    if not len(rows.held):  # nothing can be weighed, so the labels are taken at their word
        return neighbours(rows, rng, count=1)
    if rows.times is not None:
        members = [partial(forecasting, member) for member in members]
    estimates = raced(members, rows, rng)
    return combined(estimates, rows)._replace(
        directions=next((e.directions for e in estimates if e.directions is not None), None),
        members=tuple(estimates),
    )


def combined(estimates: Sequence[Estimate], rows: Rows) -> Estimate:
    return calibrated(blended(estimates, rows), rows) if len(estimates) > 1 else estimates[0]


def forecasting(member: Member, rows: Rows, rng: np.random.Generator) -> Estimate | None:
    """The member as it learns from all rows, but judged on periods later than all that it knew."""
    timeless = replace(rows, folds=fitting_folds(rows, rng), times=None)
    if not (estimate := member(timeless, rng)):
        return None
    held_out = np.full((len(rows.held), rows.classes), 1 / rows.classes, np.float32)
    for fold in each_fold(rows.folds):
        earlier = rows.before(fold)
        known = replace(timeless, folds=np.where(fold, 0, ALWAYS_TRAINS))
        if earlier.sum() >= 2 * FOLDS and (
            forecast := member(known.take(np.flatnonzero(earlier | fold)), rng)
        ):
            held_out[fold[rows.held]] = forecast.held_out
    return estimate._replace(held_out=held_out)
