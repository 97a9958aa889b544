"""A trained model as a rule that classifies rows."""

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from mbbcli.engine.embedding import Embedding
from mbbcli.engine.features import Curves
from mbbcli.engine.models.base import Model
from mbbcli.engine.numerics.arrays import Floats, Ints, in_blocks, normalised
from mbbcli.engine.parts import Part, byte_count
from mbbcli.engine.posteriors.estimate import Posteriors, Priors
from mbbcli.engine.training.calibration import MOST_KNOTS, Calibration

SCALING_BYTES = 12  # of a column of numbers: its mean, its deviation and its step


class Trained(Part):
    """A model with all that it needs to give posteriors at rows."""

    embedding: Embedding
    model: Model
    calibration: Calibration
    costs: Floats  # (C,), or (1,) if equal; the model's scores follow the posteriors times these
    steps: Floats | None = None  # with these, each array of parameters holds 8-bit multiples of one

    def __call__(self, x: Floats) -> Floats:
        return normalised(self.calibration(self.scores(x)) / self.costs)

    def in_eight_bits(self) -> Self:
        arrays = self.model.parameters
        steps = np.array([np.abs(each).max(initial=1e-9) / 127 for each in arrays], np.float32)
        codes = [np.rint(a / step).astype(np.int8) for a, step in zip(arrays, steps, strict=True)]
        return replace(self, model=self.model.with_parameters(codes), steps=steps)

    @cached_property
    def unpacked(self) -> Model:
        """The model with its parameters as plain numbers."""
        if self.steps is None:
            return self.model
        pairs = zip(self.model.parameters, self.steps, strict=True)
        return self.model.with_parameters([step * codes for codes, step in pairs])

    @property
    def size(self) -> int:
        """The count of learned numbers."""
        directions = self.embedding.directions
        return self.model.size + (0 if directions is None else directions.size)

    def prototypes(self) -> tuple[Floats, Ints] | None:
        """Plain prototypes as points among the standardised features, and their classes."""
        points, directions = self.unpacked.as_points(), self.embedding.directions
        if points is None or directions is None:
            return points
        return points[0] @ directions.T, points[1]

    def scores(self, x: Floats) -> Floats:
        return in_blocks(lambda block: self.unpacked.scores(self.embedding(block)), x, 256)


def absorbs_scaling(rule: Posteriors) -> bool:
    """Whether the rule's own centres and scales can apply to raw numbers just as well."""
    return isinstance(rule, Trained) and isinstance(rule.embedding.blocks[0], Curves)


def bytes_to_predict(rule: Posteriors, numbers: int) -> int:
    """Of every constant between a raw row with so many columns of numbers and its posteriors."""
    is_scaled = not (absorbs_scaling(rule) or isinstance(rule, Priors))
    return byte_count(rule) + is_scaled * SCALING_BYTES * numbers


def bytes_beside_parameters(
    embedding: Embedding, costs: Floats, numbers: int, is_compact: bool
) -> int:
    """At most so many bytes go to all but the model itself."""
    knots, scaling = (2, 0) if is_compact else (MOST_KNOTS, SCALING_BYTES * numbers)
    return byte_count((embedding, compact_costs(costs))) + 8 * knots + scaling


def compact_costs(costs: Floats) -> Floats:
    return costs if np.ptp(costs) else costs[:1]
