"""A network's start for MBB: cross-entropy against the estimator's posteriors."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from mbbcli.engine.arrays import Floats, Ints
from mbbcli.engine.models import Model
from mbbcli.engine.objectives.labels import CrossEntropy
from mbbcli.engine.posteriors.base import sharpened
from mbbcli.engine.sample import Sample

if TYPE_CHECKING:
    from mbbcli.engine.settings import Settings

EPOCHS = 6
POINTS = 8000
MOST_CELLS = 20_000_000


class Imitation(CrossEntropy):
    """Points around the rows take the place of the rows, and f(x) that of the labels."""

    def __init__(
        self, sample: Sample, settings: Settings, model: Model, rng: np.random.Generator
    ) -> None:
        super().__init__(sample, settings, model, rng)
        by_rows = np.clip(len(sample.x) / 1000, 1, 30) ** 0.5
        by_units = np.clip(model.width / 64, 1, 4) ** 1.5
        count = min(
            int(POINTS * by_rows * by_units), MOST_CELLS // (model.features + model.classes)
        )
        self._points = sample.near(sample.draw(count, rng), rng, settings.noise)
        self._targets = sharpened(sample.estimator(settings.estimator).posteriors(self._points))
        self.plan(count, self.default_batch_size, EPOCHS)

    def epoch(self) -> Ints:
        return self.rng.permutation(len(self._points))

    def examples(self, rows: Ints) -> tuple[Floats, Floats]:
        return self._points.take(rows, 0), np.asfortranarray(self._targets.take(rows, 0))

    def penalty_gradient(self, model: Model) -> float:
        return 0.0
