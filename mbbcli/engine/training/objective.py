"""What every objective offers, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import ClassVar, NamedTuple

import numpy as np

from mbbcli.engine.models.base import Gradient, Model, Pass
from mbbcli.engine.numerics.arrays import Floats, Ints, one_hot, some


class Examples(NamedTuple):
    """What a model learns from: training rows, or points like them at which f is known."""

    x: Floats  # (m, d) as the model sees them
    labels: Ints  # (m,) of the rows, or of the row that each point was made from
    costs: Floats  # (C,) of missing each class
    rows: int  # in the training set
    # (m, C) weighted by the costs; in row order, or `take` copies them all for each batch
    posteriors: Floats | None = None

    def targets(self, some: Ints) -> Floats:
        """The posteriors of some examples or, without any, their one-hot labels."""
        if self.posteriors is None:
            return one_hot(self.labels[some], len(self.costs))
        return np.asfortranarray(self.posteriors.take(some, axis=0))

    def typical(self, most: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """Some examples of each class and their labels: those where it is likeliest, if any."""
        likeliest = self.labels if self.posteriors is None else self.posteriors.argmax(axis=1)
        places = []
        for label in range(len(self.costs)):
            own = self.labels == label
            agreed = np.flatnonzero(own & (likeliest == label))
            found = agreed if len(agreed) else np.flatnonzero(own)[:1]
            places.append(found[some(len(found), most, rng)])
        chosen = np.concatenate(places)
        return self.x[chosen], self.labels[chosen]


class Schedule(NamedTuple):
    """How long to train. None leaves a value to the objective."""

    effort: float = 1  # a factor on the objective's own defaults
    epochs: int | None = None
    batch_size: int | None = None
    rounds: int | None = None
    anchors: int | None = None
    beta: float | None = None
    away: float = 0  # the share of MBB's loss that is kept away from the boundary


class Batch(NamedTuple):
    """The material of one update."""

    x: Floats
    loss: Callable[[Pass], tuple[float, Floats]]  # the loss at x, and its gradient in the scores
    penalty: Gradient | None = None

    def gradient(self, model: Model) -> Gradient:
        forward = model.forward(self.x)
        gradient = forward.pullback(self.loss(forward)[1])
        if self.penalty is None:
            return gradient
        return [
            of_loss + of_penalty for of_loss, of_penalty in zip(gradient, self.penalty, strict=True)
        ]


class Objective(ABC):
    """What training minimises, as rounds of batches."""

    takes: ClassVar[tuple[str, ...]] = ("epochs", "batch_size")  # the settings that concern it
    follows_estimate: ClassVar[bool] = False  # its examples are points with posteriors, not rows
    moves_boundary: ClassVar[bool] = False  # a random start must first be trained to have one
    rounds: int
    updates: int  # in each round

    def __init__(self, examples: Examples, schedule: Schedule, rng: np.random.Generator) -> None:
        self.examples, self.schedule, self.rng = examples, schedule, rng

    @abstractmethod
    def round(self, model: Model) -> Iterator[Batch]:
        """The batches of a round that starts from this model."""
