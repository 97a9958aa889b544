"""From class scores to probabilities, by one temperature, which keeps the classes' order."""

from collections.abc import Callable

import numpy as np

from mbbcli.engine.arrays import Floats, in_blocks, one_hot, softmax
from mbbcli.engine.fitting import Fit
from mbbcli.engine.models import Model
from mbbcli.engine.posteriors.base import sharpened
from mbbcli.engine.sample import Sample
from mbbcli.engine.settings import Settings

MOST_ROWS = 2000


def temperature(fit: Fit, sample: Sample, settings: Settings) -> float:
    """The T at which softmax(g / T) is nearest to the estimator's leave-one-out posteriors.

    The rows' own labels would flatter a model that has learned them by heart.
    """
    left_out = sample.estimator(settings.estimator).left_out
    rows, posteriors = left_out.rows[:MOST_ROWS], left_out.posteriors[:MOST_ROWS]
    targets = calibrated(np.asfortranarray(posteriors), one_hot(sample.y[rows], sample.classes))
    scores = np.asfortranarray(fit.model.scores(sample.x[rows]))
    second, first = np.sort(scores, axis=1)[:, -2:].T
    usual_gap = float(np.mean(first - second)) or 1.0
    return _least_squares(lambda t: softmax(scores / t), targets, usual_gap / 3, reach=30)


def calibrated(posteriors: Floats, labels: Floats) -> Floats:
    """The posteriors, sharpened by the power that brings them nearest to the one-hot labels."""
    power = _least_squares(lambda power: sharpened(posteriors, power), labels, 1.0, reach=4)
    return sharpened(posteriors, power)


def _least_squares(
    estimate: Callable[[float], Floats], targets: Floats, guess: float, reach: float
) -> float:
    """The argument, within a factor `reach` of the guess, whose estimate fits the targets best."""
    for _ in range(4):
        trials = [guess * reach**step for step in (0, -2 / 3, 2 / 3)]
        guess = min(trials, key=lambda trial: float(np.sum((estimate(trial) - targets) ** 2)))
        reach **= 0.45
    return guess


def probabilities(model: Model, x: Floats, temperature: float) -> Floats:
    """(n, C) in float64, so that a row's values do not depend on the rows beside it."""
    exact = model.with_parameters(model.parameters.astype(np.float64))
    shares = in_blocks(
        lambda rows: softmax(exact.forward(rows.astype(np.float64)).scores / temperature),
        x,
        model.width,
    )
    # Where two scores tie within rounding, the largest share goes to the class that is predicted.
    rows, predicted = np.arange(len(x)), model.predict(x)
    tied = rows[shares.argmax(axis=1) != predicted]
    shares[tied, predicted[tied]] = np.nextafter(shares[tied].max(axis=1), 1)
    return shares
