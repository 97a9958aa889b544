"""Judging a model against the estimate, which needs no held-out labels."""

from math import inf
from typing import NamedTuple, Self

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, Ints, normalised, squared_norms
from mbbcli.engine.posteriors.estimate import Estimate
from mbbcli.engine.rows import Rows
from mbbcli.engine.scoring import decided, regrets
from mbbcli.engine.training.augmentation import Points

# A model passes with a regret of so many standard errors of the estimate's own error; or with
# probabilities that miss this share of what it knows or leaves in doubt; or with part of each.
REGRET, DISTANCE = 0.4, 0.07


class Marks(NamedTuple):
    """How much worse than the plug-in rule a model would do on new rows."""

    excess: float = 0.0  # in the error
    regret: float = 0.0  # in the mean cost
    shortfall: float = 0.0  # in decisions and probabilities together; up to 1 is a pass


class Exam(NamedTuple):
    points: Points  # like new rows, and made from rows that no training point was made from
    costs: Floats
    allowed_regret: float
    allowed_distance: float

    @classmethod
    def of(cls, points: Points, rows: Rows, estimate: Estimate, costs: Floats) -> Self:
        labels, variance = rows.labels[rows.held], 0.0
        if len(labels):
            losses = costs[labels] * (decided(estimate.held_out, costs) != labels)
            # One error more keeps a flawless count from promising a flawless rule.
            variance = float(losses.var()) + 1 / len(labels)
        targets, weights = normalised(points.posteriors * costs), points.weights
        doubt = np.average(1 - squared_norms(targets), weights=weights)
        known = np.average(
            squared_norms(targets - weights @ targets / weights.sum()), None, weights
        )
        least = 1 / len(rows)  # nobody can tell a smaller distance from none
        distance = DISTANCE * float(min(doubt, known)) + least
        return cls(points, costs, REGRET * (variance / len(rows)) ** 0.5 + 1e-9, distance)

    @property
    def targets(self) -> Floats:
        """The posteriors as a model learns them: weighted by the costs."""
        return normalised(self.points.posteriors * self.costs)

    def of_decisions(self, slack: float) -> Self:
        """For a model that is not trained to give probabilities."""
        return self._replace(allowed_regret=slack * self.allowed_regret, allowed_distance=inf)

    def marked(self, posteriors: Floats) -> Marks:
        """From a model's posteriors at the points."""
        truth, predicted = self.points.posteriors, decided(posteriors, self.costs)
        errors = regrets(truth, predicted) - regrets(truth, decided(truth, self.costs))
        distance = self._mean(squared_norms(normalised(posteriors * self.costs) - self.targets))
        regret = self.regret(predicted)
        shortfall = regret / self.allowed_regret + distance / self.allowed_distance
        return Marks(self._mean(errors), regret, shortfall)

    def regret(self, predicted: Ints) -> float:
        return self._mean(regrets(self.points.posteriors * self.costs, predicted))

    def _mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.points.weights))
