"""What every model offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from copy import copy
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mbbcli.engine.arrays import Floats, Ints, in_blocks

if TYPE_CHECKING:
    from mbbcli.engine.sample import Sample
    from mbbcli.engine.settings import Settings

Arrays = Mapping[str, NDArray[Any]]


class Pass(NamedTuple):
    """Class scores g(x), with the maps that carry a gradient in them backwards."""

    scores: Floats  # (n, C)
    pullback: Callable[[Floats], Floats]  # ∂L/∂g (n, C) → ∂L/∂Λ, flat like the parameters
    input_pullback: Callable[[Floats], Floats]  # ∂L/∂g (n, C) → ∂L/∂x (n, d)


class Tolerance(NamedTuple):
    """How far a model may fall short of the estimator before a larger one is tried."""

    standard_errors: float  # of the estimator's own error
    least: float


class Model(ABC):
    """A classifier as a value: training makes new ones and changes none.

    Its arrays are views of one flat vector Λ, which is all that an optimizer sees.
    """

    name: ClassVar[str]
    tolerance: ClassVar[Tolerance]
    least_rounds: ClassVar[int] = 0  # of MBB, however few the rows
    # A network starts from random weights, and its scores are the inputs of its output units.
    is_network: ClassVar[bool] = False
    features: int
    classes: int
    width: int  # numbers that a pass holds for each row

    def __init__(self, *parts: Floats) -> None:
        self.parameters = flattened(*parts)
        ends = np.cumsum([part.size for part in parts]).tolist()
        self._layout = [
            (slice(end - part.size, end), part.shape) for part, end in zip(parts, ends, strict=True)
        ]

    @classmethod
    @abstractmethod
    def sizes(cls, sample: Sample, settings: Settings) -> list[Settings]:
        """The settings with the model's size filled in, for each size worth a try, from small."""

    @classmethod
    @abstractmethod
    def start(cls, sample: Sample, settings: Settings, rng: np.random.Generator) -> Self:
        """The model that training starts from, for one of the `sizes`."""

    @abstractmethod
    def forward(self, x: Floats) -> Pass: ...

    @abstractmethod
    def step_size(self, band_width: float) -> float:
        """A change in each parameter that moves the boundary by a fair part of the band."""

    @abstractmethod
    def lifted(self, directions: Floats) -> Self:
        """The model that treats x as this one treats x @ directions."""

    @abstractmethod
    def arrays(self) -> Arrays:
        """All that a saved model needs."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """The inverse of `arrays`. Raises ValueError if they do not fit together."""

    def parts(self) -> list[Floats]:
        return [self.parameters[place].reshape(shape) for place, shape in self._layout]

    def with_parameters(self, parameters: Floats) -> Self:
        moved = copy(self)
        moved.parameters = parameters
        return moved

    def scores(self, x: Floats) -> Floats:
        return in_blocks(lambda block: self.forward(block).scores, x, self.width)

    def predict(self, x: Floats) -> Ints:
        return in_blocks(lambda block: self.forward(block).scores.argmax(axis=1), x, self.width)


def flattened(*parts: NDArray[Any]) -> Floats:
    return np.concatenate([part.ravel() for part in parts])
