"""Objectives that compare the scores with each row's target. A round is an epoch."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from functools import partial
from math import ceil
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from mbbcli.engine.arrays import (
    Floats,
    best_other,
    log_softmax,
    one_hot,
    pair_signs,
    row_dots,
    sigmoid,
    softmax,
    some,
    squared_norms,
)
from mbbcli.engine.models import Model, Pass
from mbbcli.engine.objectives.base import Batch, Descent, Objective
from mbbcli.engine.sample import Sample

if TYPE_CHECKING:
    from mbbcli.engine.settings import Settings

MCE_WIDTH = 0.1


class RowObjective(Objective):
    default_batch_size: ClassVar[int] = 256
    least_updates: ClassVar[int] = 100

    def __init__(
        self, sample: Sample, settings: Settings, model: Model, rng: np.random.Generator
    ) -> None:
        super().__init__(sample, settings, model, rng)
        self.is_network = model.is_network
        rows = len(sample.x)
        batch_size = settings.batch_size or self.default_batch_size
        visits = max(self.least_updates * min(batch_size, rows), min(15 * rows, 3000 * batch_size))
        if settings.epochs:
            visits = settings.epochs * rows
        self._epoch_rows = min(rows, visits)
        self.rounds, self.updates = ceil(visits / rows), ceil(self._epoch_rows / batch_size)

    @abstractmethod
    def loss(self, forward: Pass, targets: Floats) -> tuple[float, Floats]:
        """The mean loss of the rows, and its gradient in their scores."""

    def round(self, model: Model) -> Iterator[Batch]:
        x, y, penalty_gradient = self.sample.x, self.sample.y, self.penalty_gradient(model)
        for rows in np.array_split(some(len(x), self._epoch_rows, self.rng), self.updates):
            loss = partial(self.loss, targets=one_hot(y[rows], self.sample.classes))
            yield Batch(x.take(rows, 0), loss, penalty_gradient)

    def penalty_gradient(self, model: Model) -> Floats | float:
        return 0.0


def cross_entropy(forward: Pass, targets: Floats) -> tuple[float, Floats]:
    """The mean of −Σ t ln softmax(g), and its gradient in g."""
    logs, count = log_softmax(forward.scores), len(targets)
    return -float(row_dots(targets, logs).sum()) / count, (np.exp(logs) - targets) / count


class CrossEntropy(RowObjective):
    """Cross-entropy, with an L2 penalty of 0.5/n on a network."""

    descents = {"adam": Descent(0.02, 0.9), "sgd": Descent(0.1, 0.9)}  # noqa: RUF012
    least_updates = 250

    def loss(self, forward: Pass, targets: Floats) -> tuple[float, Floats]:
        return cross_entropy(forward, targets)

    def penalty_gradient(self, model: Model) -> Floats | float:
        return 0.5 * model.parameters / len(self.sample.x) if self.is_network else 0.0


class SquaredError(RowObjective):
    """E = ½ Σ (o − t)². Its defaults make textbook backpropagation."""

    descents = {"sgd": Descent(0.1, 0.0), "adam": Descent(0.005, 0.9)}  # noqa: RUF012
    slows_down = False
    default_batch_size = 1
    least_updates = 20_000

    def loss(self, forward: Pass, targets: Floats) -> tuple[float, Floats]:
        if self.is_network:
            outputs = sigmoid(forward.scores)
            errors = outputs - targets
            deltas = errors * outputs * (1 - outputs)  # δ = (o − t) f′(u)
        else:  # distances mean something only beside each other
            outputs = softmax(forward.scores)
            errors = outputs - targets
            deltas = outputs * (errors - row_dots(errors, outputs)[:, None])
        return 0.5 * float(np.vdot(errors, errors)) / len(targets), deltas / len(targets)


class Mce(RowObjective):
    """Minimum classification error: a sigmoid of (g_y* − g_y) / ν, with ν held fixed."""

    descents = {"sgd": Descent(1.0, 0.8), "adam": Descent(0.03, 0.8)}  # noqa: RUF012

    def __init__(
        self, sample: Sample, settings: Settings, model: Model, rng: np.random.Generator
    ) -> None:
        super().__init__(sample, settings, model, rng)
        if model.is_network:  # it is already trained, and its weights act together
            self.descents = {"adam": Descent(0.001, 0.8), "sgd": Descent(0.02, 0.8)}

    def loss(self, forward: Pass, targets: Floats) -> tuple[float, Floats]:
        labels = targets.argmax(axis=1)
        signs = pair_signs(best_other(forward.scores, labels), labels, targets.shape[1])
        scales = MCE_WIDTH * np.sqrt(squared_norms(forward.input_pullback(signs))).clip(1e-6)
        losses = sigmoid(row_dots(forward.scores, signs) / scales)
        slopes = losses * (1 - losses) / (scales * len(targets))
        return float(losses.sum()) / len(targets), slopes[:, None] * signs

    def warm_up(self, network: Model) -> Objective:
        return CrossEntropy(self.sample, self.settings.for_warm_up(), network, self.rng)
