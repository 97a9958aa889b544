"""What predictions cost, and how surely that is known. Without costs, a loss is an error."""

from typing import NamedTuple, Self

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, Ints, normalised, one_hot, squared_norms
from mbbcli.engine.numerics.intervals import wilson_interval
from mbbcli.engine.posteriors.estimate import regrets

LEVEL = 0.9
SURE = 2  # standard errors


class Answers(NamedTuple):
    """The labels of held-out rows, against which posteriors (n, C) at those rows are marked."""

    labels: Ints  # (n,)
    units: Ints  # (n,) rows with different numbers count as independent
    costs: Floats  # (C,) of missing a row of each class

    @property
    def stakes(self) -> Floats:
        """What missing each row would cost."""
        return self.costs[self.labels]

    def take(self, rows: Ints) -> Self:
        return self._replace(labels=self.labels[rows], units=self.units[rows])

    def predicted(self, posteriors: Floats) -> Ints:
        predicted: Ints = (posteriors * self.costs).argmax(axis=1)
        return predicted

    def losses(self, posteriors: Floats) -> Floats:
        losses: Floats = self.stakes * (self.predicted(posteriors) != self.labels)
        return losses

    def regret(self, posteriors: Floats, other: Floats) -> float:
        """How much more the `other` posteriors' predictions cost, if the first are right."""
        return float(regrets(posteriors * self.costs, self.predicted(other)).mean())

    def improvements(self, posteriors: Floats, other: Floats) -> Floats:
        """How much lower each row's squared error (Brier's score) is than under the `other`."""
        targets = one_hot(self.labels, len(self.costs))
        ours, theirs = (normalised(each * self.costs) - targets for each in (posteriors, other))
        return self.stakes * (squared_norms(theirs) - squared_norms(ours))

    def beats(self, posteriors: Floats, other: Floats) -> bool:
        """Whether the improvement is sure."""
        units = np.unique(self.units, return_inverse=True)[1]
        by_unit = np.bincount(units, self.improvements(posteriors, other))
        return bool(by_unit.mean() > SURE * by_unit.std() / len(by_unit) ** 0.5)

    def doubt_in_naming(self, label: int) -> float:
        """How much more than on these rows it may cost to name one class always."""
        losses = self.stakes * (self.labels != label)
        return SURE * float(losses.std() / len(np.unique(self.units)) ** 0.5)

    def interval(self, posteriors: Floats, centre: float) -> tuple[float, float]:
        """Wilson's interval around a mean loss, for as many rows as the units are worth."""
        scale = float(self.stakes.mean())
        count = effective_rows(self.losses(posteriors), self.stakes, self.units)
        low, high = wilson_interval(min(centre / scale, 1) * count, count, LEVEL)
        return low * scale, high * scale


def effective_rows(losses: Floats, costs: Floats, units: Ints) -> float:
    """How many independent rows of equal cost would fix the mean loss as well (Kish, 1965).

    One unit that is missed whole is imagined too, so that with no error the units are counted.
    """
    units = np.unique(units, return_inverse=True)[1]
    lost, at_stake = np.bincount(units, losses), np.bincount(units, costs)
    share = lost.sum() / at_stake.sum()
    squares = np.sum((lost - share * at_stake) ** 2) + np.mean(at_stake**2)
    count = (share * (1 - share) + 1 / len(lost)) * at_stake.sum() ** 2 / squares
    return float(min(count, len(units)))
