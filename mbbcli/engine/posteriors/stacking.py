"""Stacking (Wolpert, 1992): members are weighted, and calibrated, on held-out rows."""

from collections.abc import Sequence

import numpy as np

from mbbcli.engine.numerics.arrays import Ints, one_hot
from mbbcli.engine.posteriors.blending import blend_weights, blended
from mbbcli.engine.posteriors.estimate import Estimate, Member
from mbbcli.engine.posteriors.neighbours import neighbours
from mbbcli.engine.posteriors.power import calibrated
from mbbcli.engine.rows import ENOUGH_HELD_OUT, Rows

RACE_ROWS = 10_000  # a table of three times as many is worth a race
# The share of the loss that a further member must remove, for each time the race's rows that it
# would then be fitted to; and the most that is asked.
GAIN, MOST_GAIN = 0.001, 0.08
RARE_ROWS = 200  # of each class, which the race keeps if there are so many


def stack(members: Sequence[Member], rows: Rows, rng: np.random.Generator) -> Estimate:
    """One calibrated estimate from several members."""
    if not len(rows.held):  # nothing can be weighed, so the labels are taken at their word
        return neighbours(rows, rng, count=1)
    if len(members) > 1 and len(rows) > 3 * len(sample := _race_rows(rows, rng)):
        members = _winners(members, rows.take(sample), len(rows) / len(sample), rng)
    _, estimates = _fitted(members, rows, rng)
    estimate = calibrated(blended(estimates, rows), rows) if len(estimates) > 1 else estimates[0]
    return estimate._replace(
        directions=next((e.directions for e in estimates if e.directions is not None), None),
        relevance=next((e.relevance for e in estimates if e.relevance is not None), None),
        members=tuple(each.held_out for each in estimates),
    )


def _race_rows(rows: Rows, rng: np.random.Generator) -> Ints:
    """A sample on which to see who earns all rows. A rare class keeps its rows in it."""
    chances = (RACE_ROWS / len(rows) + RARE_ROWS / rows.counts.clip(1))[rows.labels]
    chances[rows.held] = np.maximum(chances[rows.held], ENOUGH_HELD_OUT / len(rows.held))
    return np.flatnonzero(rng.random(len(rows)) < chances)


def _winners(
    members: Sequence[Member], sample: Rows, growth: float, rng: np.random.Generator
) -> list[Member]:
    """The members worth `growth` times the rows: by forward selection, each must lower the loss.

    The more rows it would cost, the more it must gain.
    """
    entrants, estimates = _fitted(members, sample, rng)
    labels, keeps = sample.labels[sample.held], 1 - min(GAIN * growth, MOST_GAIN)
    targets = one_hot(labels, sample.classes)

    def loss(team: list[int]) -> float:
        held_out = np.array([estimates[place].held_out for place in team])
        blend = np.tensordot(blend_weights(held_out, labels), held_out, 1)
        return float(np.sum((blend - targets) ** 2))

    team: list[int] = []
    least = float(np.sum((targets - targets.mean(axis=0)) ** 2))
    while losses := {p: loss([*team, p]) for p in range(len(entrants)) if p not in team}:
        best = min(losses, key=losses.__getitem__)
        if losses[best] >= (keeps if team else 1 - GAIN) * least:
            break
        team, least = [*team, best], losses[best]
    # Where nobody found anything, more rows may be what it takes.
    return [entrants[place] for place in sorted(team)] or entrants


def _fitted(
    members: Sequence[Member], rows: Rows, rng: np.random.Generator
) -> tuple[list[Member], list[Estimate]]:
    """The members that apply to these rows, and their calibrated estimates."""
    streams = zip(members, rng.spawn(len(members)), strict=True)
    found = {member: estimate for member, own in streams if (estimate := member(rows, own))}
    return list(found), [calibrated(estimate, rows) for estimate in found.values()]
