"""Estimating the Bayes error, the least that any classifier could reach."""

from math import hypot, sqrt
from typing import NamedTuple

import numpy as np

from mbbcli.engine.analysis.dependence import Folding
from mbbcli.engine.analysis.held_out import HeldOut
from mbbcli.engine.analysis.losses import Answers
from mbbcli.engine.embedding import standard_embedding
from mbbcli.engine.numerics.arrays import Floats, Ints, in_blocks, some
from mbbcli.engine.numerics.distances import squared_distances

# Chosen on the tuning tables of benchmarks/bayes_error.py.
EXCESS_PER_REGRET = 2.0
MOST_EXCESS = 0.3  # as a share of the error that was reached
DOUBT_BELOW, DOUBT_ABOVE = 1.5, 0.6  # in the excess, as multiples of it


class BayesError(NamedTuple):
    """Under costs, each error is a mean cost."""

    estimate: float
    interval: tuple[float, float]
    held_out_error: float  # of the stack
    majority_error: float
    still_falling: bool  # whether half the rows surely do worse than all


def estimate_bayes_error(
    answers: Answers, from_all: HeldOut, from_half: Floats, counts: Ints
) -> BayesError:
    """The error on held-out rows, less the excess that more rows would remove.

    The excess is in proportion to the regret of learning from half of the rows. `counts` (C,) are
    the classes' rows.
    """
    at_stake = counts * answers.costs / counts.sum()
    majority = float(at_stake.sum() - at_stake.max())
    if not len(answers.labels):
        return BayesError(majority, (0.0, majority), majority, majority, False)
    posteriors = from_all.posteriors
    counted = float(answers.losses(posteriors).mean())
    reached = min(counted, majority)
    low, high = answers.interval(posteriors, reached)
    excess = EXCESS_PER_REGRET * answers.regret(posteriors, from_half)
    # Where nothing has been learned yet, the regret is mere noise.
    learned = max(majority - high, 0)
    estimate = reached - min(excess, MOST_EXCESS * reached, learned)
    estimate = min([estimate, *(float(answers.losses(each).mean()) for each in from_all.members)])

    low = estimate - hypot(reached - low, DOUBT_BELOW * excess)
    high = estimate + hypot(high - reached, DOUBT_ABOVE * (reached - estimate))
    guessing = (1 - 1 / len(counts)) * float(at_stake.sum())
    interval = max(low, 0.0), max(min(high, guessing), estimate)
    return BayesError(estimate, interval, counted, majority, answers.beats(posteriors, from_half))


def neighbour_bounds(folding: Folding, rng: np.random.Generator) -> tuple[float, float]:
    """Cover and Hart's bounds from the nearest-neighbour error. They hold for endless rows."""
    few = some(len(folding.rows), 50_000, rng)
    rows, units = folding.rows.take(few), folding.units[few]
    points = standard_embedding(rows)(rows.x)

    def nearest_of_another_unit(asked: Ints) -> Ints:
        distances = squared_distances(points[asked], points)
        distances[units[asked, None] == units] = np.inf
        nearest: Ints = distances.argmin(axis=1)
        return nearest

    asked = np.arange(min(len(rows), 5000))
    neighbours = in_blocks(nearest_of_another_unit, asked, len(rows))
    worst = 1 - 1 / rows.classes
    error = min(float(np.mean(rows.labels[neighbours] != rows.labels[asked])), worst)
    return worst * (1 - sqrt(1 - error / worst)), error
