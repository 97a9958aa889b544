"""Estimating the Bayes error, the least that any classifier could reach."""

from math import hypot, sqrt
from typing import NamedTuple

import numpy as np

from mbbcli.engine.analysis.answers import Answers
from mbbcli.engine.embedding import standard_embedding
from mbbcli.engine.numerics.arrays import Floats, Ints, in_blocks, some
from mbbcli.engine.numerics.distances import squared_distances
from mbbcli.engine.posteriors.estimate import Estimate
from mbbcli.engine.rows import Rows
from mbbcli.engine.scoring import majority_cost

# Chosen on the tuning tables of benchmarks/bayes_error.py, and on other seeds of its mixtures.
MOST_REGRETS = 3  # that the excess may come to
MOST_EXCESS = 0.25  # as a share of the error that was reached
DOUBT_PER_REGRET = 2.5
STRAY_ERRORS = 3  # so few may all lie on the very boundary, where more rows would mend them


class BayesError(NamedTuple):
    """Under costs, each error is a mean cost."""

    estimate: float
    interval: tuple[float, float]
    held_out_error: float  # of the stack
    majority_error: float
    still_falling: bool  # whether half the rows surely do worse than all


def estimate_bayes_error(
    answers: Answers, from_all: Estimate, from_half: Floats, counts: Ints
) -> BayesError:
    """The error on held-out rows, less the excess that more rows would remove.

    The excess is judged by how the predictions change from half of the rows to all. `counts` (C,)
    are the classes' rows.
    """
    at_stake = counts * answers.costs / counts.sum()
    majority = majority_cost(counts, answers.costs)
    if not len(answers.labels):
        return BayesError(majority, (0.0, majority), majority, majority, False)
    posteriors = from_all.held_out
    counted = float(answers.losses(posteriors).mean())
    reached = min(counted, majority)
    low, high = answers.interval(posteriors, reached)

    regret = answers.regret(posteriors, from_half)
    # A fall that is steep beside the regret ends soon, and a gentle one goes on.
    fall = float(answers.improvements(posteriors, from_half).mean())
    excess = float(np.clip(MOST_REGRETS * regret - fall, regret, MOST_REGRETS * regret))
    # Until something is surely learned, both are mere noise. The halves must show it, since no
    # label that tests them had a part in their stopping or calibration.
    with_half = float(answers.losses(from_half).mean())
    surely_learned = majority - answers.interval(from_half, with_half)[1]
    excess = min(excess, MOST_EXCESS * reached, max(surely_learned, 0))
    by_members = [float(answers.losses(each.held_out).mean()) for each in from_all.members]
    estimate = min([reached - excess, *by_members])

    strays = STRAY_ERRORS * float(answers.stakes.mean()) / len(posteriors)
    low = estimate - hypot(reached - low, DOUBT_PER_REGRET * regret) - strays
    high = estimate + hypot(high - reached, reached - estimate)
    if surely_learned <= 0:
        high = max(high, answers.interval(from_half, max(with_half - regret, 0))[1])
    guessing = (1 - 1 / len(counts)) * float(at_stake.sum())
    high = min(high, guessing, majority + answers.doubt_in_naming(int(at_stake.argmax())))
    interval = max(low, 0.0), max(high, estimate)
    return BayesError(estimate, interval, counted, majority, answers.beats(posteriors, from_half))


def neighbour_bounds(rows: Rows, rng: np.random.Generator) -> tuple[float, float]:
    """Cover and Hart's bounds from the nearest-neighbour error. They hold for endless rows."""
    rows = rows.take(some(len(rows), 50_000, rng))
    units = rows.units if rows.times is None else rows.folds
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
