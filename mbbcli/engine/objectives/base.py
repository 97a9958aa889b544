"""What every objective offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mbbcli.engine.arrays import Floats
from mbbcli.engine.models import Model, Pass
from mbbcli.engine.sample import Sample

if TYPE_CHECKING:
    from mbbcli.engine.settings import Settings


class Batch(NamedTuple):
    """The material of one update."""

    x: Floats
    loss: Callable[[Pass], tuple[float, Floats]]  # the loss at x, and its gradient in the scores
    penalty_gradient: Floats | float = 0.0
    steer: Callable[[Floats], Floats] = np.asarray  # what the optimizer gets for the gradient
    step_size: float = 1.0  # the unit of the rate


class Descent(NamedTuple):
    rate: float
    momentum: float


class Objective(ABC):
    rounds: int
    updates: int  # in each round
    descents: Mapping[str, Descent]  # defaults for each optimizer; the first is the default one
    slows_down = True

    def __init__(
        self, sample: Sample, settings: Settings, model: Model, rng: np.random.Generator
    ) -> None:
        self.sample, self.settings, self.rng = sample, settings, rng

    @abstractmethod
    def round(self, model: Model) -> Iterator[Batch]:
        """The batches of a round that starts from this model."""

    def warm_up(self, network: Model) -> Objective | None:
        """What to train a random network on first, if this objective needs a boundary to move."""
        return None
