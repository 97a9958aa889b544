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
    makers = {each if rows.times is None else partial(forecasting, each): each for each in members}
    found = raced(list(makers), rows, rng) if len(rows.held) else {}
    if not found:  # nothing can be weighed, so the labels are taken at their word
        return neighbours(rows, rng, count=1)
    estimates = [estimate._replace(maker=makers[each]) for each, estimate in found.items()]
    return combined(estimates, rows)._replace(
        directions=next((e.directions for e in estimates if e.directions is not None), None),
        members=tuple(estimates),
    )


def restacked(estimate: Estimate, rows: Rows, rng: np.random.Generator) -> Estimate:
    """By the same members, from other rows. Too few for a race would waste time on its losers."""
    return stack([each.maker for each in estimate.members if each.maker], rows, rng)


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
