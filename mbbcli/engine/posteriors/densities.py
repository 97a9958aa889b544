"""Posteriors by Bayes' rule, from a mixture of Gaussians fitted to each class."""

from typing import NamedTuple

import numpy as np

from mbbcli.engine.arrays import Floats, Ints, in_blocks, one_hot, side_by_side, softmax
from mbbcli.engine.kmeans import kmeans
from mbbcli.engine.metrics import mapped
from mbbcli.engine.nearest import nearest

MOST_FEATURES = 64  # a covariance has d² numbers
COUNTS = (1, 2, 3, 4, 6, 8, 12, 16)
SEARCH_ROWS = 8000
LEAST_VARIANCE = 1e-3


class Gaussians(NamedTuple):
    """k weighted Gaussians, each as the affine map (x, 1) ↦ R(x − μ) that makes it standard."""

    maps: Floats  # (k, d, d + 1)
    constants: Floats  # ln(weight · det R) (k, 1)

    def log_terms(self, points: Floats) -> Floats:
        """ln(weight · density) of points (x, 1), up to a constant: (n, d + 1) → (n, k)."""
        standard = self.maps @ points.T
        terms: Floats = self.constants - 0.5 * np.einsum("kdn,kdn->kn", standard, standard)
        return terms.T

    @property
    def width(self) -> int:
        return self.maps[:, 0].size


class ClassDensities:
    """Sharp where classes are made of clumps, and only there."""

    def __init__(
        self, x: Floats, y: Ints, classes: int, metric: Floats, rng: np.random.Generator
    ) -> None:
        """The rows are shuffled. The search for clumps starts from k-means under the metric."""
        labels = np.flatnonzero(np.bincount(y))
        mixtures = [best_mixture(x[y == label], metric, rng) for label in labels]
        self._gaussians = Gaussians(*(np.concatenate(part) for part in zip(*mixtures, strict=True)))
        self._owners = one_hot(np.repeat(labels, [len(each.maps) for each in mixtures]), classes)

    def __call__(self, x: Floats) -> Floats:
        def posteriors(block: Floats) -> Floats:
            return softmax(self._gaussians.log_terms(side_by_side(block, 1))) @ self._owners

        return in_blocks(posteriors, x, self._gaussians.width)


def best_mixture(x: Floats, metric: Floats, rng: np.random.Generator) -> Gaussians:
    """More Gaussians for as long as they pay for their parameters. Weights count rows."""
    points = side_by_side(x, 1)
    searched, z = points[:SEARCH_ROWS], mapped(x[:SEARCH_ROWS], metric)
    # Akaike's price, lowered where further rows will pay for the parameters.
    parameters = (x.shape[1] + 1) * (x.shape[1] + 2) / 2
    price = (0.9 + 0.65 * len(searched) / len(x)) * parameters
    # Overlapping clumps part slowly, and only many rows repay the wait.
    search_steps, last_steps = (60, 10) if len(x) > SEARCH_ROWS else (35, 0)
    mixtures, merits = [], []
    for count in COUNTS:
        mixture = fitted(moments(searched, one_hot(nearest(z, kmeans(z, count, rng)), count)))
        mixtures.append(refined(mixture, searched, search_steps if count > 1 else 0))
        merits.append(log_likelihood(mixtures[-1], searched) - price * count)
        if len(merits) - np.argmax(merits) > 2 or price * count > len(searched):
            break
    return refined(mixtures[np.argmax(merits)], points, last_steps)


def refined(mixture: Gaussians, points: Floats, steps: int) -> Gaussians:
    """Steps of expectation–maximisation."""

    def block_moments(block: Floats) -> Floats:
        return moments(block, softmax(mixture.log_terms(block)))[None]

    for _ in range(steps):
        mixture = fitted(in_blocks(block_moments, points, mixture.width).sum(axis=0))
    return mixture


def moments(points: Floats, shares: Floats) -> Floats:
    """Σ share · (x, 1)ᵀ(x, 1) of each Gaussian: (n, d + 1), (n, k) → (k, d + 1, d + 1)."""
    return (shares.T[:, None] * np.ascontiguousarray(points.T)) @ points


def fitted(moments: Floats) -> Gaussians:
    """Each covariance starts from a few imagined rows, so that a small clump cannot collapse."""
    sizes = moments[:, -1:, -1:].astype(np.float64) + 1e-6
    means = moments[:, :-1, -1:] / sizes
    scatters = moments[:, :-1, :-1] - sizes * means * means.mT
    features = means.shape[1]
    pooled, imagined = scatters.sum(axis=0) / sizes.sum(), 2 * features
    covariances = (scatters + imagined * pooled) / (sizes + imagined)
    roots = np.linalg.inv(np.linalg.cholesky(covariances + LEAST_VARIANCE * np.eye(features)))
    maps = np.concatenate([roots, -roots @ means], axis=2)
    constants = np.log(sizes[:, 0]) + np.log(np.einsum("kdd->kd", roots)).sum(axis=1, keepdims=True)
    return Gaussians(maps.astype(moments.dtype), constants.astype(moments.dtype))


def log_likelihood(mixture: Gaussians, points: Floats) -> float:
    return float(np.logaddexp.reduce(mixture.log_terms(points), axis=1).sum(dtype=np.float64))
