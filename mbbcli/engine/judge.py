"""Measuring a model against the estimator, which needs no held-out labels."""

from math import sqrt

import numpy as np

from mbbcli.engine.models import MODELS, Model
from mbbcli.engine.posteriors.base import regret, sharpened
from mbbcli.engine.sample import Sample
from mbbcli.engine.settings import Settings

LEAST_POINTS, MOST_POINTS = 600, 20_000


class Judge:
    def __init__(self, sample: Sample, settings: Settings) -> None:
        estimator, count = sample.estimator(settings.estimator), len(sample.x)
        points = min(max(count, LEAST_POINTS), MOST_POINTS)
        self._points = sample.scatter.like_new_rows(points, sample.rng("judge"))
        self._posteriors = sharpened(estimator.posteriors(self._points), 1.3)
        rows, self._left_out = estimator.left_out
        self._rows = sample.x[rows]

        # A shortfall within the estimator's own uncertainty is not worth a larger model.
        error = np.mean(self._left_out.argmax(axis=1) != sample.y[rows])
        standard_errors, least = MODELS[settings.model].tolerance
        uncertainty = standard_errors * sqrt(error * (1 - error) / count)
        self.tolerance = max(uncertainty, least, estimator.noise)

    def regret(self, model: Model) -> float:
        """How much more often than the estimator it would err on the rows to come."""
        return regret(self._posteriors, model.predict(self._points))

    def prefers(self, first: Model, second: Model) -> bool:
        """The real rows have a say too, in case the made-up points are unlike them."""

        def both(model: Model) -> float:
            return self.regret(model) + regret(self._left_out, model.predict(self._rows))

        return both(first) < both(second)
