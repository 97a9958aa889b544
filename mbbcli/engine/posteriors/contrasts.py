"""First guesses at a metric, from how the classes' rows differ. No model is fitted."""

import numpy as np

from mbbcli.engine.numerics.arrays import Floats
from mbbcli.engine.posteriors.metrics import can_learn_matrix, scatter_power

BIN_EDGES = (-1.1, -0.5, 0.0, 0.5, 1.1)  # in deviations
CONTRASTED_CLASSES = 8


def first_metrics(x: Floats, targets: Floats) -> list[Floats]:
    """One for features that matter singly and, given rows enough, one for mixtures of them."""
    x = (x - x.mean(axis=0)) / x.std(axis=0).clip(1e-6)
    counts = targets.sum(axis=0)
    members = targets.T[np.argsort(-counts)[: min(CONTRASTED_CLASSES, np.count_nonzero(counts))]]
    if not can_learn_matrix(x):
        return [by_histograms(x, members)]
    return [by_histograms(x, members), by_moments(x, members)]


def by_histograms(x: Floats, members: Floats) -> Floats:
    """A factor for each feature, from the χ² of its classes' histograms beyond chance."""
    counts = members.sum(axis=1, keepdims=True)
    below = np.array([members @ (x <= edge) for edge in (-np.inf, *BIN_EDGES, np.inf)])
    observed = np.diff(below, axis=0)  # (bins, classes, features)
    expected = observed.sum(axis=1, keepdims=True) * counts / counts.sum()
    chi_square = ((observed - expected) ** 2 / expected.clip(1)).sum(axis=(0, 1))
    freedom = len(BIN_EDGES) * (len(members) - 1)
    factors: Floats = np.sqrt(1 + (chi_square - freedom - (2 * freedom) ** 0.5).clip(0))
    return factors


def by_moments(x: Floats, members: Floats) -> Floats:
    """A matrix that stretches the directions along which the classes' means or spreads differ."""
    overall = x.T @ x / len(x)
    contrasts = []
    for inside in members:
        count = float(inside.sum())
        spread, mean = (x.T * inside) @ x / count - overall, inside @ x / count
        contrasts.append(count**0.5 * np.vstack([spread, 2 * mean]))
    return scatter_power(np.concatenate(contrasts), 0.5)
