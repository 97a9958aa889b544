"""Stacking (Wolpert, 1992): members are weighted, and calibrated, on held-out rows."""

from collections.abc import Sequence
from math import log

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, Ints, one_hot, softmax
from mbbcli.engine.parts import Part
from mbbcli.engine.posteriors.estimate import Blend, Chain, Estimate, Member, Posteriors
from mbbcli.engine.posteriors.neighbours import neighbours
from mbbcli.engine.rows import ENOUGH_HELD_OUT, Rows, each_fold

LEAST_WEIGHT = 0.1  # a member that earns less is not worth its time
LEANING = 10  # with few rows, the weights lean to being equal
RACE_ROWS = 10_000
LEAST_GAIN, MOST_GAIN = (
    0.001,
    0.01,
)  # the share of the loss that a member must remove to get all rows
WIDEST_POWER = 30.0
POWER_PRIOR = 0.1  # the weight of (ln power)², or rows without an error would ask for certainty
MOST_CELLS = 200_000  # of the posteriors that one power is fitted to


class Power(Part):
    """Probabilities ∝ f^power. Least squares shrinks posteriors; a power above 1 undoes that."""

    power: float
    floor: float  # no class is ruled out

    def __call__(self, posteriors: Floats) -> Floats:
        return softmax(self.power * np.log(np.maximum(posteriors, self.floor)))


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
    chances = (RACE_ROWS / len(rows) + 200 / rows.counts.clip(1))[rows.labels]
    chances[rows.held] = np.maximum(chances[rows.held], ENOUGH_HELD_OUT / len(rows.held))
    return np.flatnonzero(rng.random(len(rows)) < chances)


def _winners(
    members: Sequence[Member], sample: Rows, growth: float, rng: np.random.Generator
) -> list[Member]:
    """The members worth `growth` times the rows: by forward selection, each must lower the loss.

    The more rows it would cost, the more it must gain.
    """
    entrants, estimates = _fitted(members, sample, rng)
    labels, keeps = sample.labels[sample.held], 1 - min(LEAST_GAIN * growth / 3, MOST_GAIN)
    targets = one_hot(labels, sample.classes)

    def loss(team: list[int]) -> float:
        held_out = np.array([estimates[place].held_out for place in team])
        return float(
            np.sum((np.tensordot(blend_weights(held_out, labels), held_out, 1) - targets) ** 2)
        )

    team: list[int] = []
    least = float(np.sum((targets - targets.mean(axis=0)) ** 2))
    while losses := {p: loss([*team, p]) for p in range(len(entrants)) if p not in team}:
        best = min(losses, key=losses.__getitem__)
        if losses[best] >= keeps * least:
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


def blend_weights(held_out: Floats, labels: Ints) -> Floats:
    """The weights, summing to 1, of least squared error for posteriors (members, n, C).

    Dropping the weakest member until all earn their place also keeps the weights positive.
    """
    targets = one_hot(labels, held_out.shape[2])
    residuals = (held_out - targets).reshape(len(held_out), -1).astype(np.float64)
    products = residuals @ residuals.T
    products /= max(products.diagonal().min(), 1e-9)
    products += LEANING / len(labels) * np.eye(len(products))
    kept = np.arange(len(products))
    while True:
        shares = np.linalg.lstsq(products[np.ix_(kept, kept)], np.ones(len(kept)))[0]
        shares /= shares.sum()
        if shares.min() >= LEAST_WEIGHT:
            return np.bincount(kept, shares, len(products)).astype(np.float32)
        kept = np.delete(kept, shares.argmin())


def blended(estimates: Sequence[Estimate], rows: Rows) -> Estimate:
    """The best weighted sum of the estimates.

    A fold's own rows get the weights that the other folds choose, or they would look too good.
    """
    if len(estimates) == 1:
        return estimates[0]
    opinions, labels = np.array([each.held_out for each in estimates]), rows.labels[rows.held]
    weights = blend_weights(opinions, labels)
    held_out = np.tensordot(weights, opinions, 1)
    for fold in each_fold(rows.folds[rows.held]):
        if not fold.all():
            of_others = blend_weights(opinions[:, ~fold], labels[~fold])
            held_out[fold] = np.tensordot(of_others, opinions[:, fold], 1)
    kept = [estimate for estimate, weight in zip(estimates, weights, strict=True) if weight]
    weights = weights[weights > 0]
    quick = Blend(weights, tuple(each.quick or each.posteriors for each in kept))
    return Estimate(Blend(weights, tuple(each.posteriors for each in kept)), held_out, quick=quick)


def calibrated(estimate: Estimate, rows: Rows) -> Estimate:
    """The estimate under the power that brings its held-out posteriors nearest to the labels."""
    power = best_power(estimate.held_out, rows.labels[rows.held], 1 / (len(rows) * rows.classes))

    def then_power(posteriors: Posteriors) -> Posteriors:
        return Chain((posteriors, power))

    return estimate._replace(
        posteriors=then_power(estimate.posteriors),
        held_out=power(estimate.held_out),
        quick=estimate.quick and then_power(estimate.quick),
    )


def best_power(posteriors: Floats, labels: Ints, floor: float) -> Power:
    """The power of least squared error.

    Thirteen trials find it closely. Importing scipy's search takes longer than a small fit.
    """
    step = 1 + posteriors.size // MOST_CELLS
    posteriors = np.asfortranarray(posteriors[::step])
    targets = one_hot(labels[::step], posteriors.shape[1])

    def loss(power: float) -> float:
        return (
            float(np.sum((Power(power, floor)(posteriors) - targets) ** 2))
            + POWER_PRIOR * log(power) ** 2
        )

    losses, reach = {1.0: loss(1.0)}, WIDEST_POWER**0.5
    for _ in range(6):
        best = min(losses, key=losses.__getitem__)
        losses |= {power: loss(power) for power in (best * reach, best / reach)}
        reach **= 0.5
    return Power(min(losses, key=losses.__getitem__), floor)
