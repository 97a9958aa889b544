"""Objectives that compare the scores with each example's target. A round is an epoch."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import partial
from math import ceil
from typing import ClassVar

import numpy as np

from mbbcli.engine.models.base import Model, Pass
from mbbcli.engine.numerics.arrays import (
    Floats,
    Ints,
    best_other,
    log_softmax,
    pair_signs,
    row_dots,
    sigmoid,
    some,
    squared_norms,
)
from mbbcli.engine.training.objective import Batch, Examples, Objective, Schedule

EPOCHS, MOST_UPDATES = 15, 3000
MCE_WIDTH = 0.1  # of its sigmoid, in standard deviations of a feature


class Supervised(Objective):
    """An objective that is a mean over examples. A new one defines `loss`."""

    batch_size: ClassVar[int] = 256
    least_updates: ClassVar[int] = 100

    def __init__(self, examples: Examples, schedule: Schedule, rng: np.random.Generator) -> None:
        super().__init__(examples, schedule, rng)
        count = len(examples.x)
        size = min(schedule.batch_size or self.batch_size, count)
        visits = self._visits(count, size) if schedule.epochs is None else schedule.epochs * count
        self._epoch = min(count, visits)
        self.rounds, self.updates = ceil(visits / count), ceil(self._epoch / size)

    @abstractmethod
    def loss(self, model: Model, forward: Pass, targets: Floats) -> tuple[float, Floats]:
        """The mean loss of a batch whose targets are (n, C), and its gradient in the scores."""

    def round(self, model: Model) -> Iterator[Batch]:
        for batch in np.array_split(self._drawn(), self.updates):
            loss = partial(self.loss, model, targets=self.examples.targets(batch))
            yield Batch(self.examples.x.take(batch, axis=0), loss)

    def _visits(self, count: int, size: int) -> int:
        usual: int = min(EPOCHS * count, MOST_UPDATES * size)
        return max(self.least_updates * size, usual)

    def _drawn(self) -> Ints:
        """An epoch's examples. A row is drawn as often as missing its label costs."""
        _, labels, costs, _, posteriors = self.examples
        if posteriors is not None or costs.min() == costs.max():
            return some(len(labels), self._epoch, self.rng)
        chances = costs[labels].astype(np.float64)
        return self.rng.choice(len(labels), self._epoch, p=chances / chances.sum())


class CrossEntropy(Supervised):
    """The mean of −Σ t ln softmax(g)."""

    least_updates = 250

    def loss(self, model: Model, forward: Pass, targets: Floats) -> tuple[float, Floats]:
        return cross_entropy(forward.scores, targets)


class WarmUp(CrossEntropy):
    """What gives a model its first boundary: cross-entropy against the posteriors, if any."""

    least_updates = 20

    def _visits(self, count: int, size: int) -> int:
        return round(self.schedule.effort * self.least_updates) * size


class SquaredError(Supervised):
    """E = ½ Σ (o − t)². On a perceptron, one row at a time, this is textbook backpropagation."""

    batch_size = 1
    least_updates = 20_000

    def loss(self, model: Model, forward: Pass, targets: Floats) -> tuple[float, Floats]:
        outputs, pullback = model.outputs(forward.scores)
        errors, count = outputs - targets, len(targets)
        return 0.5 * float(np.vdot(errors, errors)) / count, pullback(errors / count)


class Mce(Supervised):
    """Minimum classification error: a sigmoid of (g_y* − g_y) / ν, with the slope ν held fixed."""

    moves_boundary = True

    def loss(self, model: Model, forward: Pass, targets: Floats) -> tuple[float, Floats]:
        labels = targets.argmax(axis=1)
        signs = pair_signs(best_other(forward.scores, labels), labels, targets.shape[1])
        scales = MCE_WIDTH * np.sqrt(squared_norms(forward.input_pullback(signs))).clip(1e-6)
        losses = sigmoid(row_dots(forward.scores, signs) / scales)
        slopes = losses * (1 - losses) / (scales * len(targets))
        return float(losses.sum()) / len(targets), slopes[:, None] * signs


def cross_entropy(scores: Floats, targets: Floats) -> tuple[float, Floats]:
    """The mean of −Σ t ln softmax(g), and its gradient in the scores."""
    logs, count = log_softmax(scores), len(targets)
    return -float(np.einsum("nc,nc->", targets, logs)) / count, (np.exp(logs) - targets) / count
