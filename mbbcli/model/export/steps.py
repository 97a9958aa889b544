"""The plain steps from a raw row to its class. A writer needs to know nothing else.

In a row, a category is its place among the known ones, −1 for any other, and NaN for a gap.
"""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Numbers(NamedTuple):
    """Constants: `values` times `unit`, so that 8-bit values stay 8-bit."""

    name: str
    values: NDArray[Any]
    unit: float = 1.0


Verb = Literal[
    "standardise",  # (v − a) · b, where a may have more digits than a float32
    "plus",
    "times",
    "round",  # to a multiple of a
    "fill",  # a gap with a
    "clip",  # to between a and b
    "ramp",  # from 0 at a to 1 at b, and level beyond them
    "is_gap",
    "is",  # whether v is the category a, where the code b stands for a gap
    "look_up",  # in a table with a row for each known category, a gap and any other
    "asinh",
    "relu",
    "sigmoid",
    "tanh",
]


class Operation:
    """What is done to each value v. An operand is one number for all, or one for each."""

    def __init__(self, verb: Verb, *operands: Numbers | float) -> None:
        self.verb, self.operands = verb, operands


@dataclass(frozen=True, eq=False)
class Features:
    """The values at some places of the row, or of earlier features, after some operations."""

    name: str
    source: "Features | None"
    places: NDArray[np.integer[Any]]
    operations: tuple[Operation, ...]

    def __len__(self) -> int:
        return len(self.places)


class Linear(NamedTuple):
    weights: Numbers  # (inputs, outputs)
    biases: Numbers | None = None

    @property
    def outputs(self) -> int:
        return int(self.weights.values.shape[1])


class Nearest(NamedTuple):
    """A class's score is the best offset − ½ e^log_width ‖v − centre‖² of its prototypes."""

    centres: Numbers  # (prototypes, inputs)
    teams: NDArray[np.integer[Any]]  # how many of them, in their order, each class has
    log_widths: Numbers | float = 0.0
    offsets: Numbers | float = 0.0


Layer = Operation | Linear | Nearest


class Scoring(NamedTuple):
    """Features side by side, and layers that end in the classes' scores. The best is predicted.

    A probability is in proportion to e^−f(best score − own score) / cost, where the line f runs
    through the points (gaps, log_odds).
    """

    features: list[Features]
    layers: list[Layer]
    gaps: Numbers
    log_odds: Numbers
    costs: Numbers


class Fixed(NamedTuple):
    """One answer for every row."""

    probabilities: Numbers
    prediction: int


class Input(NamedTuple):
    name: str
    categories: list[str] | None  # as `show` lists them; None for numbers
    codes: dict[str, float]  # of each text that stands for a known category or a gap


class Program(NamedTuple):
    title: str
    columns: list[Input]
    classes: tuple[str, ...]
    rule: Scoring | Fixed


SIGNATURE = "Exported by mbb"
