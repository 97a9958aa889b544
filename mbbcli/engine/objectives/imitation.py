"""A network's start for MBB: cross-entropy against the estimator's posteriors."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mbbcli.engine.arrays import Floats, unit_rms
from mbbcli.engine.cholesky import inverse_cholesky
from mbbcli.engine.models import Model, Perceptron
from mbbcli.engine.models.base import flattened
from mbbcli.engine.objectives.base import Batch, Descent, Objective
from mbbcli.engine.objectives.labels import cross_entropy
from mbbcli.engine.posteriors.base import sharpened
from mbbcli.engine.sample import Sample

if TYPE_CHECKING:
    from mbbcli.engine.settings import Settings

BATCH_SIZE = 256
ROUNDS = 70  # for a thousand rows, two classes and 128 units
USES_OF_A_POINT = 4
MOST_CELLS = 30_000_000
MOST_WHITENED_INPUTS = 600
DAMPING = 0.05


class Imitation(Objective):
    """Points around the rows take the place of the rows, and f(x) that of the labels."""

    updates = 10

    def __init__(
        self, sample: Sample, settings: Settings, model: Model, rng: np.random.Generator
    ) -> None:
        super().__init__(sample, settings, model, rng)
        self.descents = {"sgd": Descent(0.003, 0.8)}
        # More rows and more classes make a finer boundary, and more units take longer to learn it.
        rows, classes = np.clip(len(sample.x) / 1000, 1, 100), min(sample.classes / 2, 20)
        by_task = rows**0.2 * classes**0.14
        by_units = np.clip(model.width / 128, 1, 2)
        self.rounds = round(ROUNDS * by_task * by_units)
        count = self.rounds * self.updates * BATCH_SIZE // USES_OF_A_POINT
        count = min(count, MOST_CELLS // (model.features + model.classes))
        self._points = sample.scatter.around(sample.draw(count, rng), rng, settings.noise)
        posteriors = sample.estimator(settings.estimator).posteriors(self._points)
        self._targets = sharpened(posteriors, 2.5)

    def round(self, model: Model) -> Iterator[Batch]:
        assert isinstance(model, Perceptron)
        batches = self.rng.integers(len(self._points), size=(self.updates, BATCH_SIZE))
        inputs = model.layer_inputs(self._points[batches[:2].ravel()])
        steer = partial(whitened, model=model, roots=[_whitening_root(each) for each in inputs])
        for rows in batches:
            targets = np.asfortranarray(self._targets.take(rows, 0))
            loss = partial(cross_entropy, targets=targets)
            yield Batch(self._points.take(rows, 0), loss, steer=steer)


def whitened(gradient: Floats, model: Model, roots: list[Floats | None]) -> Floats:
    """The steepest direction, of unit length, if each layer's inputs were uncorrelated.

    The units of a layer are so alike that plain descent needs thousands of steps to learn a
    checkerboard; this needs hundreds.
    """
    layers = zip(model.with_parameters(gradient).parts(), roots, strict=True)
    return flattened(*(unit_rms(g) if r is None else unit_rms(g @ r.T) @ r for g, r in layers))


def _whitening_root(inputs: Floats) -> Floats | None:
    """R with RᵀR = (the mean outer product of a 1 and a layer's inputs + damping)⁻¹."""
    if len(inputs) > MOST_WHITENED_INPUTS:
        return None
    with_bias = np.vstack([np.ones_like(inputs[0]), inputs])
    products = with_bias @ with_bias.T
    products /= products.diagonal().mean()
    return inverse_cholesky(products + DAMPING * np.eye(len(products), dtype=inputs.dtype))
