"""What every estimator offers."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from mbbcli.engine.arrays import Floats, Ints


class LeftOut(NamedTuple):
    """Some training rows, each with the posteriors that the other rows give it."""

    rows: Ints
    posteriors: Floats


class Estimator(ABC):
    """Class posteriors at any point. It guides training and is no part of the saved classifier."""

    left_out: LeftOut
    noise = 0.0  # the regret that even the Bayes classifier would show against it, if that is large
    # Orthonormal columns (d, r), if it found that the posteriors vary along these alone.
    directions: Floats | None = None

    @abstractmethod
    def posteriors(self, x: Floats) -> Floats:
        """f(x): (n, d) → (n, C). Values may stray a little outside [0, 1]."""

    def predict(self, x: Floats) -> Ints:
        """The plug-in rule: the class of the largest posterior."""
        labels: Ints = self.posteriors(x).argmax(axis=1)
        return labels


class Projected(Estimator):
    """An estimator seen from the coordinates along its own directions."""

    def __init__(self, whole: Estimator, directions: Floats) -> None:
        self._whole, self._lift = whole, directions.T
        self.left_out, self.noise = whole.left_out, whole.noise

    def posteriors(self, x: Floats) -> Floats:
        return self._whole.posteriors(x @ self._lift)


def sharpened(posteriors: Floats, power: float) -> Floats:
    """Probabilities ∝ f^power. Least squares shrinks posteriors; a power above 1 undoes that."""
    weights = posteriors.clip(1e-3) ** power
    shares: Floats = weights / weights.sum(axis=1, keepdims=True)
    return shares


def regret(posteriors: Floats, predicted: Ints) -> float:
    """How much more often than the plug-in rule these predictions err, if f is right."""
    chosen = posteriors[np.arange(len(predicted)), predicted]
    return float(np.mean(posteriors.max(axis=1) - chosen))
