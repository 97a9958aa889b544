"""Stacking (Wolpert, 1992): members are weighted, and calibrated, on held-out rows."""

from collections.abc import Sequence

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, Ints, normalised, one_hot
from mbbcli.engine.parts import Part
from mbbcli.engine.posteriors.estimate import Blend, Chain, Estimate, Member, Posteriors
from mbbcli.engine.posteriors.neighbours import neighbours
from mbbcli.engine.rows import ENOUGH_HELD_OUT, Rows

LEAST_WEIGHT = 0.1  # a member that earns less is not worth its time
LEANING = 10  # with few rows, the weights lean to being equal
RACE_ROWS = 16_000
WIDEST_POWER = 4.0
MOST_CELLS = 200_000  # of the posteriors that one power is fitted to


class Power(Part):
    """Probabilities ∝ f^power. Least squares shrinks posteriors; a power above 1 undoes that."""

    power: float
    floor: float  # no class is ruled out

    def __call__(self, posteriors: Floats) -> Floats:
        return normalised(np.maximum(posteriors, self.floor) ** self.power)


def stack(members: Sequence[Member], rows: Rows, rng: np.random.Generator) -> Estimate:
    """One calibrated estimate from several members."""
    if not len(rows.held):  # nothing can be weighed, so the labels are taken at their word
        return neighbours(rows, rng, count=1)
    if len(members) > 1 and len(rows) > 3 * RACE_ROWS:
        sample = rows.take(_race_rows(rows, rng))
        members = [member for member, _, _ in _weighed(members, sample, rng)]
    _, estimates, weights = zip(*_weighed(members, rows, rng), strict=True)
    if len(estimates) == 1:
        return estimates[0]  # type: ignore[no-any-return]
    return calibrated(blended(estimates, np.array(weights)), rows)


def _race_rows(rows: Rows, rng: np.random.Generator) -> Ints:
    """A sample on which to see who earns all rows. A rare class keeps its rows in it."""
    chances = (RACE_ROWS / len(rows) + 200 / rows.counts.clip(1))[rows.labels]
    chances[rows.held] = np.maximum(chances[rows.held], ENOUGH_HELD_OUT / len(rows.held))
    return np.flatnonzero(rng.random(len(rows)) < chances)


def _weighed(
    members: Sequence[Member], rows: Rows, rng: np.random.Generator
) -> list[tuple[Member, Estimate, float]]:
    """The members that earn a weight on these rows."""
    fits = [
        (member, member(rows, own))
        for member, own in zip(members, rng.spawn(len(members)), strict=True)
    ]
    found = [(member, calibrated(estimate, rows)) for member, estimate in fits if estimate]
    weights = blend_weights([estimate.held_out for _, estimate in found], rows.labels[rows.held])
    return [(*pair, weight) for pair, weight in zip(found, weights, strict=True) if weight]


def blend_weights(held_out: Sequence[Floats], labels: Ints) -> Floats:
    """The weights, summing to 1, of the blend with the least squared error.

    Dropping the weakest member until all earn their place also keeps the weights positive.
    """
    targets = one_hot(labels, held_out[0].shape[1])
    residuals = np.array([(each - targets).ravel() for each in held_out], np.float64)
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


def blended(estimates: Sequence[Estimate], weights: Floats) -> Estimate:
    """The weighted sum of estimates, with the first hint of each kind."""
    kept = [estimate for estimate, weight in zip(estimates, weights, strict=True) if weight]
    weights = weights[weights > 0]
    return Estimate(
        Blend(weights, tuple(each.posteriors for each in kept)),
        np.tensordot(weights, [each.held_out for each in kept], 1),
        next((each.directions for each in kept if each.directions is not None), None),
        next((each.relevance for each in kept if each.relevance is not None), None),
        Blend(weights, tuple(each.quick or each.posteriors for each in kept)),
    )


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

    Nine trials find it to a tenth; scipy's search takes longer to import than a small fit to run.
    """
    step = 1 + posteriors.size // MOST_CELLS
    posteriors = np.asfortranarray(posteriors[::step])
    targets = one_hot(labels[::step], posteriors.shape[1])

    def loss(power: float) -> float:
        return float(np.sum((Power(power, floor)(posteriors) - targets) ** 2))

    losses, reach = {1.0: loss(1.0)}, WIDEST_POWER**0.55
    for _ in range(4):
        best = min(losses, key=losses.__getitem__)
        losses |= {power: loss(power) for power in (best * reach, best / reach)}
        reach **= 0.5
    return Power(min(losses, key=losses.__getitem__), floor)
