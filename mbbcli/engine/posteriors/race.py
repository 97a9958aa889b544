"""Which members get all the rows. They race on a sample, and only those that gain go on."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from mbbcli.engine.folds.splitters import ENOUGH_HELD_OUT
from mbbcli.engine.posteriors.blending import blend_weights
from mbbcli.engine.posteriors.estimate import Estimate, Member
from mbbcli.engine.posteriors.power import calibrated
from mbbcli.engine.rows import ALWAYS_TRAINS, Rows
from mbbcli.engine.scoring import brier_scores
from mbbcli.threads import shared_map

# The heat has one fold, and learns from a quarter of the rows, within these bounds.
LEAST_HEAT_ROWS, MOST_HEAT_ROWS = 1500, 12_000
USUAL_COLUMNS = 50  # with more, a member takes long enough to be worth racing on fewer rows
RARE_ROWS = 100  # of each class, which a heat keeps if there are so many
# The share of the loss that a further member must remove, for each row and class that it would
# then be fitted to; and the most that is asked.
GAIN_A_CELL, MOST_GAIN = 4e-8, 0.08
FIRST_GAIN = 1e-3  # that is asked of the first member


def raced(
    members: Sequence[Member], rows: Rows, rng: np.random.Generator
) -> dict[Member, Estimate]:
    """The members that are worth their time, and their calibrated estimates."""
    if (
        len(members) == 1
        or len(rows) * np.clip(rows.x.shape[1] / USUAL_COLUMNS, 1, 6) < 2 * LEAST_HEAT_ROWS
    ):
        return _fitted(members, rows, rng)
    heat = _heat(rows, rng)
    early = _fitted(members, heat, rng, shared_map)  # with one fold, no member fills two threads
    winners = _winners(early, heat, min(GAIN_A_CELL * len(rows) * rows.classes, MOST_GAIN))
    return _fitted(winners, rows, rng)


def _heat(rows: Rows, rng: np.random.Generator) -> Rows:
    """Some rows of the first folds to judge by, and some of the others to learn from."""
    is_judge = (rows.folds == 0) | ((rows.folds == 1) & (rows.times is None))
    is_judge &= is_judge.mean() < 1 / 2 or rows.folds == 0
    learning = np.clip(len(rows) / 4, LEAST_HEAT_ROWS, MOST_HEAT_ROWS) / (~is_judge).sum()
    chances = np.where(is_judge, ENOUGH_HELD_OUT / is_judge.sum(), learning)
    chances += (min(RARE_ROWS, LEAST_HEAT_ROWS / rows.classes) / rows.counts.clip(1))[rows.labels]
    drawn = np.flatnonzero(rng.random(len(rows)) < chances)
    return replace(rows.take(drawn), folds=np.where(is_judge[drawn], 0, ALWAYS_TRAINS))


def _winners(entrants: dict[Member, Estimate], heat: Rows, least_gain: float) -> list[Member]:
    """By forward selection: each further member must lower the blend's loss by this share."""
    labels = heat.labels[heat.held]

    def loss(team: list[Member]) -> float:
        held_out = np.array([entrants[member].held_out for member in team])
        blend = np.tensordot(blend_weights(held_out, labels), held_out, 1)
        return float(brier_scores(blend, labels).mean())

    team: list[Member] = []
    least = 1 - float(np.sum((np.bincount(labels) / len(labels)) ** 2))
    while losses := {member: loss([*team, member]) for member in entrants if member not in team}:
        best = min(losses, key=losses.__getitem__)
        if losses[best] >= (1 - (least_gain if team else FIRST_GAIN)) * least:
            break
        team, least = [*team, best], losses[best]
    # Where nobody found anything, more rows may be what it takes.
    return [member for member in entrants if member in team or not team]


def _fitted(
    members: Sequence[Member],
    rows: Rows,
    rng: np.random.Generator,
    each: Callable[..., Iterable[Estimate | None]] = map,
) -> dict[Member, Estimate]:
    """The members that apply to these rows, and their calibrated estimates."""
    estimates = each(lambda member, own: member(rows, own), members, rng.spawn(len(members)))
    found = zip(members, estimates, strict=True)
    return {member: calibrated(estimate, rows) for member, estimate in found if estimate}
