"""Which members get how many rows. They race on samples, and only those that gain go on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, Ints, some
from mbbcli.engine.posteriors.blending import blend_weights
from mbbcli.engine.posteriors.estimate import Estimate, Member
from mbbcli.engine.posteriors.power import calibrated
from mbbcli.engine.rows import ALWAYS_TRAINS, Rows, each_fold
from mbbcli.engine.scoring import brier_scores

# The first heat has one fold, and learns from a quarter of the rows, within these bounds.
LEAST_ROWS, MOST_ROWS = 1500, 12_000
COLUMNS = 50  # with more, a member takes long enough to be worth racing on fewer rows
JUDGING_ROWS = 4000
RARE_ROWS = 100  # of each class, which a heat keeps if there are so many
# The share of the loss that a further member must remove, for each row and class that it would
# then be fitted to; and the most that is asked.
GAIN, MOST_GAIN = 4e-8, 0.08
GROWTH = 8  # from the second heat to all rows
SATED = 0.01  # a member that gains a smaller share from the first heat to the second stops there


def raced(members: Sequence[Member], rows: Rows, rng: np.random.Generator) -> list[Estimate]:
    """The calibrated estimates of the members that are worth their time."""
    if len(members) == 1 or len(rows) * np.clip(rows.x.shape[1] / COLUMNS, 1, 6) < 2 * LEAST_ROWS:
        return list(_fitted(members, rows, rng).values())
    heat = _first_heat(rows, rng)
    early = _fitted(members, heat, rng)
    winners = _winners(early, heat, min(GAIN * len(rows) * rows.classes, MOST_GAIN))
    sated = _sated({member: early[member] for member in winners}, rows, rng)
    others = _fitted([member for member in winners if member not in sated], rows, rng)
    return list((sated | others).values())


def _first_heat(rows: Rows, rng: np.random.Generator) -> Rows:
    """Some rows of the first folds to judge by, and some of the others to learn from."""
    is_judge = (rows.folds == 0) | ((rows.folds == 1) & (rows.times is None))
    is_judge &= is_judge.mean() < 1 / 2 or rows.folds == 0
    learning = np.clip(len(rows) / 4, LEAST_ROWS, MOST_ROWS) / (~is_judge).sum()
    chances = np.where(is_judge, JUDGING_ROWS / is_judge.sum(), learning)
    chances += (min(RARE_ROWS, LEAST_ROWS / rows.classes) / rows.counts.clip(1))[rows.labels]
    drawn = np.flatnonzero(rng.random(len(rows)) < chances)
    return replace(rows.take(drawn), folds=np.where(is_judge[drawn], 0, ALWAYS_TRAINS))


def _winners(entrants: dict[Member, Estimate], heat: Rows, least_gain: float) -> list[Member]:
    """By forward selection: each further member must lower the blend's loss by this share."""
    labels = heat.labels[heat.held]

    def loss(team: list[Member]) -> float:
        held_out = np.array([entrants[member].held_out for member in team])
        return _loss(np.tensordot(blend_weights(held_out, labels), held_out, 1), labels)

    team: list[Member] = []
    least = 1 - float(np.sum((np.bincount(labels) / len(labels)) ** 2))
    while losses := {member: loss([*team, member]) for member in entrants if member not in team}:
        best = min(losses, key=losses.__getitem__)
        if losses[best] >= (1 - (least_gain if team else SATED / 10)) * least:
            break
        team, least = [*team, best], losses[best]
    # Where nobody found anything, more rows may be what it takes.
    return [member for member in entrants if member in team or not team]


def _sated(
    early: dict[Member, Estimate], rows: Rows, rng: np.random.Generator
) -> dict[Member, Estimate]:
    """The members that a second heat shows to need no more rows, with their estimates from it."""
    if min(len(rows) / MOST_ROWS / 4, rows.counts.min() / RARE_ROWS) < GROWTH:
        return {}
    others = np.flatnonzero(rows.folds == ALWAYS_TRAINS)
    drawn = np.sort(np.r_[rows.held, others[some(len(others), len(rows) // GROWTH, rng)]])
    judge = each_fold(rows.folds)[0]
    x, labels = rows.x[judge], rows.labels[judge]
    return {
        member: later
        for member, later in _fitted(list(early), rows.take(drawn), rng).items()
        if _loss(later.held_out[judge[rows.held]], labels)
        > (1 - SATED) * _loss(early[member].posteriors(x), labels)
    }


def _loss(posteriors: Floats, labels: Ints) -> float:
    return float(brier_scores(posteriors, labels).mean())


def _fitted(
    members: Sequence[Member], rows: Rows, rng: np.random.Generator
) -> dict[Member, Estimate]:
    """The members that apply to these rows, and their calibrated estimates."""
    streams = zip(members, rng.spawn(len(members)), strict=True)
    found = ((member, member(rows, own)) for member, own in streams)
    return {member: calibrated(estimate, rows) for member, estimate in found if estimate}
