"""Gaussian mixtures: data whose true posteriors and Bayes error are known."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, Ints

DRAWN_CELLS = 2**17  # rows go in blocks of this many numbers, so no temporary is large
LATTICE_POINTS = 2**15
LEAST_LATTICES = 10
VARIANCE = 1.8e-4**2  # of the Bayes error, at most


@dataclass(frozen=True, eq=False)
class Mixture:
    """K Gaussians in k informative dimensions, padded with unit noise to d features."""

    classes: tuple[str, ...]
    owners: Ints  # (K,) each Gaussian's class
    weights: Floats  # (K,) each Gaussian's share of all rows
    means: Floats  # (K, k)
    factors: Floats  # (K, k, k) Cholesky factors of the covariances
    features: int
    train_rows: int
    test_rows: int
    rotation: Floats | None = None  # (d, d), mixes the noise with the informative dimensions

    @property
    def informative(self) -> int:
        return int(self.means.shape[1])

    @property
    def priors(self) -> Floats:
        return np.bincount(self.owners, self.weights).astype(float)

    def draw(self, rows: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """Shuffled rows (n, d) and their classes (n,), each class as near its prior as can be."""
        counts = np.diff(np.rint(rows * np.cumsum(self.priors)), prepend=0).astype(np.intp)
        picks = [self._pick(label, count, rng) for label, count in enumerate(counts)]
        sources = rng.permutation(np.concatenate(picks))
        x = rng.standard_normal((rows, self.features))
        for block in self._blocks(rows):
            self._shape(x[block], sources[block])
        return x, self.owners[sources]

    def posteriors(self, x: Floats) -> Floats:
        """The true P(C_j | x), (n, C)."""
        posteriors = np.empty((len(x), len(self.classes)))
        for block in self._blocks(len(x)):
            unrotated = x[block] if self.rotation is None else x[block] @ self.rotation.T
            posteriors[block] = self._posteriors(unrotated[:, : self.informative].T).T
        return posteriors

    def bayes_error(self, costs: Floats | None = None) -> float:
        """E[1 − max_j P(C_j | x)], within about 5e-4, and far closer in few dimensions.

        With the `costs` (C,) of missing each class it is the least mean cost. Costs act as priors.
        """
        if costs is None:
            return self._bayes_error
        weights = self.weights * costs[self.owners]
        return float(weights.sum()) * replace(self, weights=weights / weights.sum()).bayes_error()

    @cached_property
    def _bayes_error(self) -> float:
        # Each randomly shifted lattice gives an unbiased value, so their spread says when to stop.
        rng = np.random.default_rng(0)
        errors: list[float] = []
        while len(errors) < LEAST_LATTICES or np.var(errors, ddof=1) / len(errors) > VARIANCE:
            errors.append(self._error_on_lattice(rng))
        return float(np.mean(errors))

    def _error_on_lattice(self, rng: np.random.Generator) -> float:
        counts = np.ceil(LATTICE_POINTS * self.weights).astype(np.intp)
        parts = [
            mean[:, None] + factor @ _normal_lattice(self.informative, count, rng)
            for mean, factor, count in zip(self.means, self.factors, counts, strict=True)
        ]
        points, shares = np.hstack(parts), np.repeat(self.weights / counts, counts)
        return sum(
            float((1 - self._posteriors(points[:, block]).max(axis=0)) @ shares[block])
            for block in self._blocks(len(shares))
        )

    def _posteriors(self, columns: Floats) -> Floats:
        """(C, n) for points (k, n) in the informative dimensions."""
        log_joint = np.empty((len(self.means), columns.shape[1]))
        for row, mean, whitener in zip(log_joint, self.means, self._whiteners, strict=True):
            white = whitener @ (columns - mean[:, None])
            row[:] = -0.5 * np.einsum("kn,kn->n", white, white)
        log_volumes = np.log(np.diagonal(self.factors, axis1=1, axis2=2)).sum(axis=1)
        log_joint += (np.log(self.weights) - log_volumes)[:, None]
        joint = np.exp(log_joint - log_joint.max(axis=0))
        by_class = np.zeros((len(self.classes), columns.shape[1]))
        for owner, row in zip(self.owners, joint, strict=True):
            by_class[owner] += row
        by_class /= by_class.sum(axis=0)
        return by_class

    @cached_property
    def _whiteners(self) -> Floats:
        return np.linalg.inv(self.factors)

    def _pick(self, label: int, count: int, rng: np.random.Generator) -> Ints:
        """Which Gaussian each of a class's rows comes from."""
        members = np.flatnonzero(self.owners == label)
        return rng.choice(members, count, p=self.weights[members] / self.weights[members].sum())

    def _shape(self, x: Floats, sources: Ints) -> None:
        """Turn rows of unit noise, in place, into draws from the Gaussians `sources`."""
        informative = x[:, : self.informative]
        for source in np.unique(sources):
            rows = np.flatnonzero(sources == source)
            informative[rows] = self.means[source] + informative[rows] @ self.factors[source].T
        if self.rotation is not None:
            x[:] = x @ self.rotation

    def _blocks(self, rows: int) -> Iterator[slice]:
        size = max(1024, DRAWN_CELLS // max(self.features, len(self.means)))
        return (slice(start, start + size) for start in range(0, rows, size))


def _normal_lattice(dimensions: int, count: int, rng: np.random.Generator) -> Floats:
    """Standard normal points (k, n) that fill the first four dimensions more evenly than chance.

    Those come from a randomly shifted Kronecker lattice, through the Box-Muller transform. In
    more dimensions a lattice gains little, so the others are plain random numbers.
    """
    steps = np.sqrt([[2.0], [5.0], [3.0], [7.0]])
    uniform = (steps * np.arange(count) + rng.random((4, 1))) % 1
    radii, angles = np.sqrt(-2 * np.log1p(-uniform[::2])), 2 * np.pi * uniform[1::2]
    even = np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=1).reshape(4, count)
    return np.vstack([even[:dimensions], rng.standard_normal((max(dimensions - 4, 0), count))])
