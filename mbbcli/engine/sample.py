"""A training set, and the estimators fitted to it."""

from copy import copy
from functools import cached_property
from time import perf_counter
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np

from mbbcli.engine.arrays import Floats, Ints, squared_distances, squared_norms
from mbbcli.engine.posteriors import ESTIMATORS, Estimator
from mbbcli.engine.posteriors.base import Projected

NOISE = 0.45  # the default deviation, as a share of the rows' spacing
PLENTY = 20_000  # past so many, rows cover the space themselves, and noise only blurs


class Texture(NamedTuple):
    spacing: float  # the usual distance, per feature, from a row to the nearest different one
    twins: float  # the share of rows that another row repeats


class Sample:
    """Standardised rows x (n, d) with labels y (n,) in 0…classes − 1. A class may have no rows."""

    def __init__(self, x: Floats, y: Ints, classes: int, seed: int) -> None:
        self.x: Floats = np.ascontiguousarray(x, np.float32)
        self.y = np.asarray(y, np.intp)
        self.classes = classes
        self.seed = seed
        self.counts = np.bincount(self.y, minlength=classes)
        self.estimator_seconds: dict[str, float] = {}
        self._estimators: dict[str, Estimator] = {}
        self._by_class = np.argsort(self.y.astype(np.min_scalar_type(classes)), kind="stable")
        self._firsts = np.cumsum(self.counts) - self.counts

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that no fit depends on what ran before it."""
        return np.random.default_rng([self.seed, crc32(purpose.encode())])

    def estimator(self, name: str) -> Estimator:
        """The named estimator: fitted on first use, then shared by every fit on these rows."""
        if name not in self._estimators:
            began = perf_counter()
            self._estimators[name] = ESTIMATORS[name](self.x, self.y, self.classes, self.rng(name))
            self.estimator_seconds[name] = perf_counter() - began
        return self._estimators[name]

    def focused(self, name: str) -> Self:
        """The same rows along the directions that matter to the named estimator."""
        estimator = self.estimator(name)
        if estimator.directions is None:
            return self
        focused = copy(self)
        focused.x = self.x @ estimator.directions
        focused._estimators = {name: Projected(estimator, estimator.directions)}
        focused.__dict__.pop("texture", None)
        return focused

    def subset(self, rows: Ints) -> Self:
        return type(self)(self.x[rows], self.y[rows], self.classes, self.seed)

    def rows_of(self, label: int) -> Ints:
        return self._by_class[self._firsts[label] :][: self.counts[label]]

    @cached_property
    def texture(self) -> Texture:
        x = self.x[some(len(self.x), 4000, self.rng("texture"))]
        distances = squared_distances(x[:128], x)
        same = distances < 1e-5 * (1 + squared_norms(x[:128]))[:, None]  # but for rounding
        distances[same] = np.inf
        usual = np.sort(distances.min(axis=1))[len(distances) // 2]
        spacing = float(np.sqrt(usual / x.shape[1])) if np.isfinite(usual) else 1.0
        spacing *= min(PLENTY / len(self.x), 1) ** 0.5
        return Texture(spacing, float(np.mean(same.sum(axis=1) > 1)))

    def draw(self, count: int, rng: np.random.Generator) -> Ints:
        """Rows, with replacement. Half give each class the same chance, to reach rare ones."""
        rows = rng.integers(len(self.x), size=count)
        present = np.flatnonzero(self.counts)
        labels = present[rng.integers(len(present), size=count // 2)]
        rows[1::2] = self._by_class[self._firsts[labels] + rng.integers(self.counts[labels])]
        return rows

    def near(self, rows: Ints, rng: np.random.Generator, noise: float | None = None) -> Floats:
        """The rows plus Gaussian noise, whose deviation varies from 0 to twice the usual one.

        A third also slide towards another row, since noise seldom crosses a gap between classes.
        """
        usual = NOISE * self.texture.spacing if noise is None else noise
        points = self._noisy(rows, usual * (2.4 * rng.random(len(rows)) - 0.4).clip(0), rng)
        sliding = points[::3]
        others = self.x.take(rng.integers(len(self.x), size=len(sliding)), axis=0)
        sliding += 0.5 * rng.random((len(sliding), 1), np.float32) * (others - sliding)
        return points

    def like_new_rows(self, count: int, rng: np.random.Generator) -> Floats:
        """Points about as far from the training rows as new rows will be, twins included."""
        deviations = 0.8 * self.texture.spacing * (rng.random(count) >= self.texture.twins)
        return self._noisy(rng.integers(len(self.x), size=count), deviations, rng)

    def _noisy(self, rows: Ints, deviations: Floats, rng: np.random.Generator) -> Floats:
        points = rng.standard_normal((len(rows), self.x.shape[1]), np.float32)
        points *= deviations.astype(np.float32)[:, None]
        points += self.x.take(rows, axis=0)
        return points


def some(count: int, most: int, rng: np.random.Generator) -> Ints:
    """At most `most` of the numbers below `count`, in random order."""
    return rng.choice(count, min(count, most), replace=False)
