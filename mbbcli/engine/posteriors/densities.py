"""Posteriors by Bayes' rule, from a mixture of Gaussians fitted to each class."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mbbcli.engine.embedding import Embedding, fenced_scores
from mbbcli.engine.numerics.arrays import (
    Floats,
    in_blocks,
    one_hot,
    side_by_side,
    softmax,
    sum_of_blocks,
)
from mbbcli.engine.numerics.columns import some_rows
from mbbcli.engine.numerics.distances import nearest
from mbbcli.engine.numerics.kmeans import kmeans
from mbbcli.engine.parts import Part
from mbbcli.engine.posteriors.blending import blended
from mbbcli.engine.posteriors.estimate import Chain, Estimate, bagged
from mbbcli.engine.posteriors.metrics import mapped
from mbbcli.engine.posteriors.sides import Side, sides_of
from mbbcli.engine.rows import ALWAYS_TRAINS, Rows, each_fold

MOST_FEATURES = 64  # a covariance has d² numbers
COUNTS = (1, 2, 3, 4, 6, 8, 12, 16)
STARTS = 2  # at the chosen count, since one in about twenty ends in a poor local optimum
AMPLE_ROWS = 50  # for each entry of a class's covariance
SEARCH_ROWS = 8000
LEAST_CLUMP = 5  # rows
LEAST_VARIANCE = 1e-3
LEAST_MEASURED = 2 / 3  # of the columns; the other members see to the rest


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


class ClassDensities(Part):
    """Bayes' rule over all classes' Gaussians. Sharp where classes are clumps, and only there."""

    maps: Floats
    constants: Floats
    owners: Floats  # (k, C) one-hot

    def __call__(self, x: Floats) -> Floats:
        gaussians = Gaussians(self.maps, self.constants)

        def posteriors(block: Floats) -> Floats:
            return softmax(gaussians.log_terms(side_by_side(block, 1))) @ self.owners

        return in_blocks(posteriors, x, gaussians.width)


def class_densities(rows: Rows, rng: np.random.Generator) -> Estimate | None:
    """The member for tables of measurements. Categories, gaps and counts have no density."""
    is_measured = rows.is_measured & ~np.isnan(some_rows(rows.x)).any(axis=0)
    if is_measured.mean() < LEAST_MEASURED or is_measured.sum() > MOST_FEATURES:
        return None
    scores, sides = fenced_scores(rows), sides_of(rows)
    used = np.flatnonzero(is_measured[scores.columns])  # these features come first in a metric
    whole = Embedding((scores,), np.eye(len(scores.columns), dtype=np.float32)[:, used])
    metrics = [(np.diag(s.metric) if s.metric.ndim == 1 else s.metric)[used] for s in sides]
    estimates = [_in_spaces(rows, sides, [(whole, metric) for metric in metrics], rng)]

    # Unless rows are ample, the few directions that matter get a turn too: they need fewer numbers.
    is_ample = len(rows) >= AMPLE_ROWS * rows.classes * len(used) ** 2
    if not is_ample and min(metric.shape[1] for metric in metrics) <= len(used) / 2:
        factors = map(np.linalg.qr, metrics)
        spaces = [(Embedding((scores,), whole.directions @ q), r) for q, r in factors]
        estimates.append(_in_spaces(rows, sides, spaces, rng))
    return blended(estimates, rows)._replace(shareable=True, relevance=np.zeros(len(rows.levels)))


def _in_spaces(
    rows: Rows, sides: list[Side], spaces: list[tuple[Embedding, Floats]], rng: np.random.Generator
) -> Estimate:
    """Each side has features for its Gaussians, and a metric in which to look for clumps."""
    counts: dict[int, Sequence[int]] = dict.fromkeys(range(rows.classes), COUNTS)

    def densities(fold: NDArray[np.bool_], rng: np.random.Generator) -> Chain:
        """Only the first fold searches for each class's count of Gaussians."""
        holds = [side.folds[fold.argmax()] != ALWAYS_TRAINS for side in sides]
        embedding, metric = spaces[holds.index(True)]
        present, mixtures = np.unique(rows.labels[~fold]), []
        for label in present.tolist():
            own = rows.of_class(label)
            own = rng.permutation(own[~fold[own]])
            mixtures.append(best_mixture(embedding(rows.x[own]), counts[label], metric, rng))
            counts[label] = [len(mixtures[-1].maps)] * STARTS
        maps, constants = (np.concatenate(part) for part in zip(*mixtures, strict=True))
        owners = one_hot(np.repeat(present, [len(each.maps) for each in mixtures]), rows.classes)
        return Chain((embedding, ClassDensities(maps, constants, owners)))

    folds = each_fold(rows.folds)
    return bagged(list(map(densities, folds, rng.spawn(len(folds)))), rows)


def best_mixture(
    x: Floats, counts: Sequence[int], metric: Floats, rng: np.random.Generator
) -> Gaussians:
    """More Gaussians for as long as they pay for their parameters. Weights count rows.

    The rows are shuffled. The search for clumps starts from k-means under the metric.
    """
    points = side_by_side(x, 1)
    searched, z = points[:SEARCH_ROWS], mapped(x[:SEARCH_ROWS], metric)
    # Akaike's price, lowered where further rows will pay for the parameters.
    parameters = (x.shape[1] + 1) * (x.shape[1] + 2) / 2
    price = (0.9 + 0.65 * len(searched) / len(x)) * parameters
    # Overlapping clumps part slowly, and only many rows repay the wait.
    search_steps = 60 if len(x) > SEARCH_ROWS else 35
    mixtures, merits = [], []
    for count in counts:
        mixture = fitted(moments(searched, one_hot(nearest(z, kmeans(z, count, rng)), count)))
        mixtures.append(refined(mixture, searched, search_steps if count > 1 else 0))
        merits.append(log_likelihood(mixtures[-1], searched) - price * count)
        if len(merits) - np.argmax(merits) > 2 or price * count > len(searched):
            break
    mixture = mixtures[np.argmax(merits)]
    if len(x) > SEARCH_ROWS:  # a part of the rows comes near, for a part of the time
        mixture = refined(refined(mixture, points[: max(len(x) // 8, SEARCH_ROWS)], 8), points, 2)
    # The mean of a clump of a few rows would give them away.
    sizes = softmax(mixture.log_terms(searched)).sum(axis=0)
    kept = sizes >= min(LEAST_CLUMP, sizes.max())
    return Gaussians(mixture.maps[kept], mixture.constants[kept])


def refined(mixture: Gaussians, points: Floats, steps: int) -> Gaussians:
    """Steps of expectation–maximisation."""

    def block_moments(block: Floats) -> Floats:
        return moments(block, softmax(mixture.log_terms(block)))

    for _ in range(steps):
        mixture = fitted(sum_of_blocks(block_moments, points, mixture.width))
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
