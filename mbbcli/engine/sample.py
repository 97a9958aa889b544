"""A training set, and the estimators fitted to it."""

from copy import copy
from functools import cached_property
from time import perf_counter
from typing import Self
from zlib import crc32

import numpy as np

from mbbcli.engine.arrays import Floats, Ints, squared_distances, squared_norms
from mbbcli.engine.posteriors import ESTIMATORS, Estimator
from mbbcli.engine.posteriors.base import Projected

NOISE = 0.55  # the default deviation, as a share of the spacing of the rows


class Sample:
    """Standardised rows x (n, d) with labels y (n,) in 0…classes − 1. A class may have no rows."""

    def __init__(self, x: Floats, y: Ints, classes: int, seed: int) -> None:
        self.x = np.ascontiguousarray(x, np.float32)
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
        focused.__dict__.pop("spacing", None)
        return focused

    def rows_of(self, label: int) -> Ints:
        return self._by_class[self._firsts[label] :][: self.counts[label]]

    @cached_property
    def spacing(self) -> float:
        """The usual distance, per feature, from a row to the nearest different one."""
        x = self.x[some(len(self.x), 4000, self.rng("spacing"))]
        distances = squared_distances(x[:100], x)
        rounding = 1e-5 * (1 + squared_norms(x[:100]))
        distances[distances < rounding[:, None]] = np.inf
        usual = np.sort(distances.min(axis=1))[len(distances) // 2]
        return float(np.sqrt(usual / x.shape[1])) if np.isfinite(usual) else 1.0

    def draw(self, count: int, rng: np.random.Generator) -> Ints:
        """Rows, with replacement. Half give each class the same chance, to reach rare ones."""
        rows = rng.integers(len(self.x), size=count)
        present = np.flatnonzero(self.counts)
        labels = present[rng.integers(len(present), size=count // 2)]
        rows[1::2] = self._by_class[self._firsts[labels] + rng.integers(self.counts[labels])]
        return rows

    def near(self, rows: Ints, rng: np.random.Generator, noise: float | None = None) -> Floats:
        """The rows plus Gaussian noise, of a deviation from 0 to twice the usual one."""
        usual = NOISE * self.spacing if noise is None else noise
        deviations = usual * np.maximum(2.4 * rng.random((len(rows), 1), np.float32) - 0.4, 0)
        points = rng.standard_normal((len(rows), self.x.shape[1]), np.float32)
        points *= deviations
        points += self.x.take(rows, axis=0)
        return points


def some(count: int, most: int, rng: np.random.Generator) -> Ints:
    """At most `most` of the numbers below `count`, in random order."""
    return rng.choice(count, min(count, most), replace=False)
