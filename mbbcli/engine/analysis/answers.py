"""What predictions cost, and how surely that is known. Without costs, a loss is an error."""

from typing import NamedTuple, Self

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, Ints, normalised
from mbbcli.engine.numerics.intervals import SURE, wilson_interval
from mbbcli.engine.rows import Rows
from mbbcli.engine.scoring import brier_scores, decided, effective_rows, regrets

LEVEL = 0.9


class Answers(NamedTuple):
    """The labels of held-out rows, against which posteriors (n, C) at those rows are marked."""

    labels: Ints  # (n,)
    units: Ints  # (n,) rows with different numbers count as independent
    costs: Floats  # (C,) of missing a row of each class

    @classmethod
    def of(cls, rows: Rows, costs: Floats) -> Self:
        return cls(rows.labels, rows.units, costs).take(rows.held)

    @property
    def stakes(self) -> Floats:
        """What missing each row would cost."""
        return self.costs[self.labels]

    def take(self, rows: Ints) -> Self:
        return self._replace(labels=self.labels[rows], units=self.units[rows])

    def predicted(self, posteriors: Floats) -> Ints:
        return decided(posteriors, self.costs)

    def losses(self, posteriors: Floats) -> Floats:
        losses: Floats = self.stakes * (self.predicted(posteriors) != self.labels)
        return losses

    def expected(self, posteriors: Floats) -> float:
        """The mean loss with half a miss added (Jeffreys), or few rows would promise perfection."""
        losses = self.losses(posteriors)
        count = effective_rows(losses, self.stakes, self.units)
        return float(count * losses.mean() + self.stakes.mean() / 2) / (count + 1)

    def regret(self, posteriors: Floats, other: Floats) -> float:
        """How much more the `other` posteriors' predictions cost, if the first are right."""
        return float(regrets(posteriors * self.costs, self.predicted(other)).mean())

    def improvements(self, posteriors: Floats, other: Floats) -> Floats:
        """How much lower each row's squared error (Brier's score) is than under the `other`."""
        ours, theirs = (normalised(each * self.costs) for each in (posteriors, other))
        return self.stakes * (brier_scores(theirs, self.labels) - brier_scores(ours, self.labels))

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
