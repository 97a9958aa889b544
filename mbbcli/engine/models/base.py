"""What every model offers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

from mbbcli.engine.numerics.arrays import Floats, Ints, in_blocks, row_dots, softmax
from mbbcli.engine.parts import Part

Gradient = list[Floats]  # an array for each of a model's parameters


class Pass(NamedTuple):
    """Class scores g(x), with the maps that carry a gradient in them backwards."""

    scores: Floats  # (n, C)
    pullback: Callable[[Floats], Gradient]  # ∂L/∂g (n, C) → ∂L/∂Λ
    input_pullback: Callable[[Floats], Floats]  # ∂L/∂g (n, C) → ∂L/∂x (n, d)


class Model(Part):
    """A classifier as a value: training makes new ones and changes none.

    A new kind of model defines `forward`. The class with the largest score is its prediction.
    """

    parameters: tuple[Floats, ...]  # Λ, which is all that an optimizer sees

    def forward(self, x: Floats) -> Pass:
        raise NotImplementedError

    def outputs(self, scores: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The scores as outputs o between 0 and 1, and the pullback from ∂L/∂o to ∂L/∂g."""
        o = softmax(scores)
        return o, lambda d_o: o * (d_o - row_dots(d_o, o)[:, None])

    def paces(self) -> list[float]:
        """For each array of parameters, a change that moves the boundary a fair way."""
        return [1.0] * len(self.parameters)

    def at(self, progress: float) -> Self:
        """The model as it is trained at this share of a run. At 1 it is as it predicts."""
        return self

    def as_points(self) -> tuple[Floats, Ints] | None:
        """Points and their classes, if the model just names the class of the nearest."""
        return None

    @property
    def size(self) -> int:
        return sum(array.size for array in self.parameters)

    def with_parameters(self, parameters: Sequence[Floats]) -> Self:
        return replace(self, parameters=tuple(parameters))

    def scores(self, x: Floats) -> Floats:
        width = max(len(array) for array in self.parameters)
        return in_blocks(lambda block: self.forward(block).scores, x, width)
