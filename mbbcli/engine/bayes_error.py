"""Estimating the Bayes error, the least that any classifier could reach."""

from math import hypot, sqrt
from typing import NamedTuple

import numpy as np

from mbbcli.engine.arrays import Floats, Ints, one_hot, some
from mbbcli.engine.calibration import calibrated
from mbbcli.engine.cross_validation import stratified_folds
from mbbcli.engine.intervals import wilson_interval
from mbbcli.engine.nearest import nearest_other
from mbbcli.engine.posteriors.base import regret
from mbbcli.engine.posteriors.densities import MOST_FEATURES, ClassDensities
from mbbcli.engine.posteriors.kernel import blend_weights
from mbbcli.engine.sample import Sample

LEVEL = 0.9
FOLDS = 5
ENOUGH_HELD_OUT = 15_000  # further folds would narrow the interval little
MOST_HELD_OUT = 50_000
MOST_EXCESS = 0.3  # as a share of the counted error


class BayesError(NamedTuple):
    estimate: float
    interval: tuple[float, float]
    held_out_error: float  # of the best classifier that was found
    majority_error: float


def estimate_bayes_error(sample: Sample) -> BayesError:
    """The error on held-out rows, less the part that more rows would remove.

    Doubling the rows halves that excess, roughly. So it equals what a classifier loses
    when it learns from half of them.
    """
    labels, from_all, from_half = _held_out_posteriors(sample)
    counted = float(np.mean(from_all.argmax(axis=1) != labels))
    majority = float(1 - sample.counts.max() / len(sample.y))
    reached = min(counted, majority)
    excess = min(regret(from_all, from_half.argmax(axis=1)), MOST_EXCESS * reached)
    estimate = reached - excess

    # The count has a sampling error, and the excess may be wrong by about its own size.
    low, high = wilson_interval(reached * len(labels), len(labels), LEVEL)
    low, high = (hypot(side, 1.15 * excess) for side in (reached - low, high - reached))
    interval = max(estimate - low, 0.0), min(estimate + high, 1 - 1 / sample.classes)
    return BayesError(estimate, (interval[0], max(interval[1], estimate)), counted, majority)


def neighbour_bounds(sample: Sample) -> tuple[float, float]:
    """Cover and Hart's bounds from the nearest-neighbour error. They hold for endless rows."""
    rows = some(len(sample.y), 50_000, sample.rng("bounds"))
    labels, neighbours = sample.y[rows], nearest_other(sample.x[rows], 10_000)
    worst = 1 - 1 / sample.classes
    error = min(float(np.mean(labels[neighbours] != labels[: len(neighbours)])), worst)
    return worst * (1 - sqrt(1 - error / worst)), error


def _held_out_posteriors(sample: Sample) -> tuple[Ints, Floats, Floats]:
    """The labels of held-out rows, and their posteriors from all the other rows and from half."""
    rng = sample.rng("bayes error")
    folds = stratified_folds(sample, FOLDS, 1, rng)
    labels: list[Ints] = []
    from_all, from_half = [], []
    for fold in range(folds.max() + 1):
        rest = rng.permutation(np.flatnonzero(folds != fold))
        held_out = rng.permutation(np.flatnonzero(folds == fold))[:MOST_HELD_OUT]
        x = sample.x[held_out]
        labels.append(sample.y[held_out])
        from_all.append(_two_opinions(sample.subset(rest), x))
        from_half.append(_two_opinions(sample.subset(rest[::2]), x))
        if sum(map(len, labels)) >= ENOUGH_HELD_OUT:
            break
    y = np.concatenate(labels)
    targets = one_hot(y, sample.classes)
    return y, _blended(from_all, targets), _blended(from_half, targets)


def _two_opinions(sample: Sample, x: Floats) -> Floats:
    """The posteriors at x by the kernel estimator and by class densities: (2, n, C)."""
    kernel = sample.estimator("kernel")
    posteriors, focused = kernel.posteriors(x), sample.focused("kernel")
    features = focused.x.shape[1]
    if features > MOST_FEATURES:
        return np.array([posteriors, posteriors])
    rows = kernel.left_out.rows
    metric = np.ones(features, np.float32)
    densities = ClassDensities(
        focused.x[rows], sample.y[rows], sample.classes, metric, sample.rng("densities")
    )
    return np.array(
        [posteriors, densities(x if kernel.directions is None else x @ kernel.directions)]
    )


def _blended(folds: list[Floats], targets: Floats) -> Floats:
    opinions = np.array([calibrated(each, targets) for each in np.concatenate(folds, axis=1)])
    return calibrated(np.tensordot(blend_weights(opinions - targets), opinions, 1), targets)
