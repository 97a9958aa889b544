"""Calibrating an estimate on its held-out rows, by one power."""

from math import log

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, log_softmax, one_hot, softmax
from mbbcli.engine.parts import Part
from mbbcli.engine.posteriors.estimate import Chain, Estimate, Posteriors
from mbbcli.engine.rows import Rows

WIDEST_POWER = 30.0
POWER_PRIOR = 0.3  # the weight of (ln power)², or rows without an error would ask for certainty
FITTED_CELLS = 200_000  # of the posteriors that one power is fitted to


class Power(Part):
    """Probabilities ∝ f^power. Least squares shrinks posteriors; a power above 1 undoes that."""

    power: float
    floor: float  # no class is ruled out

    def __call__(self, posteriors: Floats) -> Floats:
        return softmax(self.power * np.log(np.maximum(posteriors, self.floor)))


def calibrated(estimate: Estimate, rows: Rows) -> Estimate:
    """The estimate under the power that brings its held-out posteriors nearest to the labels."""
    floor, targets = 1 / (len(rows) * rows.classes), one_hot(rows.labels[rows.held], rows.classes)
    power = Power(best_power(np.log(np.maximum(estimate.held_out, floor)), targets), floor)

    def then_power(posteriors: Posteriors) -> Posteriors:
        return Chain((posteriors, power))

    return estimate._replace(
        posteriors=then_power(estimate.posteriors),
        held_out=power(estimate.held_out),
        quick=estimate.quick and then_power(estimate.quick),
    )


def best_power(logs: Floats, targets: Floats) -> float:
    """The factor on logarithms (n, C) that gives the least log loss against the targets (n, C).

    Thirteen trials find it closely. Importing scipy's search takes longer than a small fit.
    """
    step = 1 + logs.size // FITTED_CELLS
    logs, targets = np.asfortranarray(logs[::step]), np.asfortranarray(targets[::step])

    def loss(power: float) -> float:
        fit = np.einsum("nc,nc->", targets, log_softmax(power * logs))
        return POWER_PRIOR * log(power) ** 2 - float(fit)

    losses, reach = {1.0: loss(1.0)}, WIDEST_POWER**0.5
    for _ in range(6):
        best = min(losses, key=losses.__getitem__)
        losses |= {power: loss(power) for power in (best * reach, best / reach)}
        reach **= 0.5
    return min(losses, key=losses.__getitem__)
