"""Estimating the Bayes error, the least that any classifier could reach."""

from collections.abc import Callable
from math import hypot, sqrt
from typing import NamedTuple

import numpy as np

from mbbcli.engine.embedding import standard_embedding
from mbbcli.engine.numerics.arrays import some
from mbbcli.engine.numerics.distances import nearest_other
from mbbcli.engine.numerics.intervals import wilson_interval
from mbbcli.engine.posteriors.estimate import Estimate, regrets
from mbbcli.engine.rows import Rows

LEVEL = 0.9
MOST_EXCESS = 0.3  # as a share of the counted error


class BayesError(NamedTuple):
    estimate: float
    interval: tuple[float, float]
    held_out_error: float  # of the best classifier that was found
    majority_error: float


def estimate_bayes_error(
    rows: Rows, estimator: Callable[[Rows], Estimate], rng: np.random.Generator
) -> BayesError:
    """The error on held-out rows, less the part that more rows would remove.

    Doubling the rows halves that excess, roughly. So it equals what a classifier loses
    when it learns from half of them.
    """
    labels, from_all = rows.labels[rows.held], estimator(rows).held_out
    in_half = rng.permutation(len(rows)) % 2 == 0
    unseen = ~in_half[rows.held]
    from_half = estimator(rows.take(np.flatnonzero(in_half))).posteriors(rows.x[rows.held[unseen]])
    counted = float(np.mean(from_all.argmax(axis=1) != labels))
    majority = float(1 - rows.counts.max() / len(rows))
    reached = min(counted, majority)
    excess = min(
        float(regrets(from_all[unseen], from_half.argmax(axis=1)).mean()), MOST_EXCESS * reached
    )
    estimate = reached - excess

    # The count has a sampling error, and the excess may be wrong by about its own size.
    low, high = wilson_interval(reached * len(labels), len(labels), LEVEL)
    low, high = (hypot(side, 1.15 * excess) for side in (reached - low, high - reached))
    interval = max(estimate - low, 0.0), min(estimate + high, 1 - 1 / rows.classes)
    return BayesError(estimate, (interval[0], max(interval[1], estimate)), counted, majority)


def neighbour_bounds(rows: Rows, rng: np.random.Generator) -> tuple[float, float]:
    """Cover and Hart's bounds from the nearest-neighbour error. They hold for endless rows."""
    few = rows.take(some(len(rows), 50_000, rng))
    labels, neighbours = few.labels, nearest_other(standard_embedding(few)(few.x), 10_000)
    worst = 1 - 1 / rows.classes
    error = min(float(np.mean(labels[neighbours] != labels[: len(neighbours)])), worst)
    return worst * (1 - sqrt(1 - error / worst)), error
