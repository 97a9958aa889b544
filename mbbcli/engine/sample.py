"""A training set, and the estimators fitted to it."""

from copy import copy
from functools import cached_property
from time import perf_counter
from typing import Self
from zlib import crc32

import numpy as np

from mbbcli.engine.arrays import Floats, Ints
from mbbcli.engine.posteriors import ESTIMATORS, Estimator
from mbbcli.engine.posteriors.base import Projected
from mbbcli.engine.scatter import Scatter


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
        focused.__dict__.pop("scatter", None)
        return focused

    def subset(self, rows: Ints) -> Self:
        return type(self)(self.x[rows], self.y[rows], self.classes, self.seed)

    def rows_of(self, label: int) -> Ints:
        return self._by_class[self._firsts[label] :][: self.counts[label]]

    @cached_property
    def scatter(self) -> Scatter:
        return Scatter(self.x, self.rng("scatter"))

    def draw(self, count: int, rng: np.random.Generator) -> Ints:
        """Rows, with replacement. Half give each class the same chance, to reach rare ones."""
        rows = rng.integers(len(self.x), size=count)
        present = np.flatnonzero(self.counts)
        labels = present[rng.integers(len(present), size=count // 2)]
        rows[1::2] = self._by_class[self._firsts[labels] + rng.integers(self.counts[labels])]
        return rows
