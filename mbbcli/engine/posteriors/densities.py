"""Posteriors by Bayes' rule, from a mixture of Gaussians fitted to each class."""

from typing import NamedTuple

import numpy as np

from mbbcli.engine.arrays import Floats, Ints, in_blocks, one_hot, softmax
from mbbcli.engine.kmeans import kmeans
from mbbcli.engine.metrics import mapped
from mbbcli.engine.nearest import nearest

MOST_FEATURES = 64  # a covariance has d² numbers
COUNTS = (1, 2, 3, 4, 6, 8, 12, 16)
SEARCH_ROWS = 8000
EM_STEPS = 35
PENALTY = 0.85
LEAST_VARIANCE = 1e-3


class Gaussians(NamedTuple):
    """k weighted Gaussians, each as the affine map x ↦ Rx − Rμ that makes it standard."""

    roots: Floats  # R (k, d, d)
    shifts: Floats  # Rμ (k, d, 1)
    constants: Floats  # ln(weight · det R) (k, 1)

    def log_terms(self, x: Floats) -> Floats:
        """ln(weight · density), up to a constant: (n, d) → (n, k)."""
        standard = self.roots @ x.T
        standard -= self.shifts
        terms: Floats = self.constants - 0.5 * np.einsum("kdn,kdn->kn", standard, standard)
        return terms.T


class ClassDensities:
    """Fitted to shuffled rows. It is sharp where classes are made of clumps, and only there."""

    def __init__(
        self, x: Floats, y: Ints, classes: int, metric: Floats, rng: np.random.Generator
    ) -> None:
        """The search for clumps starts from k-means under the metric."""
        labels = np.flatnonzero(np.bincount(y))
        mixtures = [best_mixture(x[y == label], metric, rng) for label in labels]
        self._gaussians = Gaussians(*(np.concatenate(part) for part in zip(*mixtures, strict=True)))
        self._owners = one_hot(np.repeat(labels, [len(m.roots) for m in mixtures]), classes)

    def __call__(self, x: Floats) -> Floats:
        def posteriors(block: Floats) -> Floats:
            return softmax(self._gaussians.log_terms(block)) @ self._owners

        return in_blocks(posteriors, x, self._gaussians.shifts.size)


def best_mixture(x: Floats, metric: Floats, rng: np.random.Generator) -> Gaussians:
    """More Gaussians for as long as they pay for their parameters. Weights count rows."""
    some, features = x[:SEARCH_ROWS], x.shape[1]
    z = mapped(some, metric)
    cost = (PENALTY + 0.7 * len(some) / len(x)) * (features + 1) * (features + 2) / 2
    candidates: list[tuple[float, Gaussians]] = []
    for count in COUNTS:
        cells = nearest(z, kmeans(z, count, rng))
        mixture = maximised(some, one_hot(cells, count))
        for _ in range(EM_STEPS if count > 1 else 0):
            mixture = em_step(some, mixture)
        candidates.append((log_likelihood(some, mixture) - cost * count, mixture))
        merits = [merit for merit, _ in candidates]
        if len(merits) - np.argmax(merits) > 2 or cost * count > len(some):
            break
    _, best = candidates[np.argmax(merits)]
    for _ in range(3 if len(x) > len(some) else 0):
        best = em_step(x, best)
    return best


def em_step(x: Floats, mixture: Gaussians) -> Gaussians:
    width = mixture.shifts.size
    return maximised(x, in_blocks(lambda block: softmax(mixture.log_terms(block)), x, width))


def maximised(x: Floats, shares: Floats) -> Gaussians:
    """The Gaussians of rows that belong to each by these shares (n, k).

    Each covariance starts from a few imagined rows, so that a small clump cannot collapse.
    """
    features, sizes = x.shape[1], shares.sum(axis=0, dtype=np.float64) + 1e-6
    means = shares.T @ x / sizes[:, None]
    squares = np.array([(x.T * share) @ x for share in shares.T])
    scatters = squares - sizes[:, None, None] * means[:, :, None] * means[:, None, :]
    pooled = scatters.sum(axis=0) / len(x)
    imagined = 2 * features
    covariances = (scatters + imagined * pooled) / (sizes + imagined)[:, None, None]
    roots = np.linalg.inv(np.linalg.cholesky(covariances + LEAST_VARIANCE * np.eye(features)))
    constants = np.log(sizes) + np.log(np.einsum("kdd->kd", roots)).sum(axis=1)
    parts = roots, roots @ means[:, :, None], constants[:, None]
    return Gaussians(*(part.astype(x.dtype) for part in parts))


def log_likelihood(x: Floats, mixture: Gaussians) -> float:
    return float(np.logaddexp.reduce(mixture.log_terms(x), axis=1).sum(dtype=np.float64))
