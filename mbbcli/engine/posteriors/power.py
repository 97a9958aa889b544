"""Calibrating an estimate on its held-out rows, by one power."""

from math import log

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, Ints, one_hot, softmax
from mbbcli.engine.parts import Part
from mbbcli.engine.posteriors.estimate import Chain, Estimate, Posteriors
from mbbcli.engine.rows import Rows

WIDEST_POWER = 30.0
POWER_PRIOR = 0.1  # the weight of (ln power)², or rows without an error would ask for certainty
MOST_CELLS = 200_000  # of the posteriors that one power is fitted to


class Power(Part):
    """Probabilities ∝ f^power. Least squares shrinks posteriors; a power above 1 undoes that."""

    power: float
    floor: float  # no class is ruled out

    def __call__(self, posteriors: Floats) -> Floats:
        return softmax(self.power * np.log(np.maximum(posteriors, self.floor)))


def calibrated(estimate: Estimate, rows: Rows) -> Estimate:
    """The estimate under the power that brings its held-out posteriors nearest to the labels."""
    power = best_power(estimate.held_out, rows.labels[rows.held], 1 / (len(rows) * rows.classes))

    def then_power(posteriors: Posteriors) -> Posteriors:
        return Chain((posteriors, power))

    return estimate._replace(
        posteriors=then_power(estimate.posteriors),
        held_out=power(estimate.held_out),
        quick=estimate.quick and then_power(estimate.quick),
    )


def best_power(posteriors: Floats, labels: Ints, floor: float) -> Power:
    """The power of least squared error.

    Thirteen trials find it closely. Importing scipy's search takes longer than a small fit.
    """
    step = 1 + posteriors.size // MOST_CELLS
    posteriors = np.asfortranarray(posteriors[::step])
    targets = one_hot(labels[::step], posteriors.shape[1])

    def loss(power: float) -> float:
        errors = Power(power, floor)(posteriors) - targets
        return float(np.sum(errors**2)) + POWER_PRIOR * log(power) ** 2

    losses, reach = {1.0: loss(1.0)}, WIDEST_POWER**0.5
    for _ in range(6):
        best = min(losses, key=losses.__getitem__)
        losses |= {power: loss(power) for power in (best * reach, best / reach)}
        reach **= 0.5
    return Power(min(losses, key=losses.__getitem__), floor)
