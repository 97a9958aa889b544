"""From class scores to probabilities, by one temperature, which keeps the classes' order."""

from collections.abc import Callable

import numpy as np

from mbbcli.engine.arrays import Floats, in_blocks, one_hot, softmax
from mbbcli.engine.fitting import Fit
from mbbcli.engine.models import Model
from mbbcli.engine.posteriors.base import sharpened
from mbbcli.engine.sample import Sample
from mbbcli.engine.settings import Settings

POINTS = 2000


def temperature(fit: Fit, sample: Sample, settings: Settings) -> float:
    """The T at which softmax(g / T) is nearest to the estimator's calibrated posteriors.

    They are compared on points like new rows, since a model may know its own rows by heart.
    """
    estimator = sample.estimator(settings.estimator)
    rows, left_out = estimator.left_out
    power = best_power(left_out[:POINTS], one_hot(sample.y[rows[:POINTS]], sample.classes))
    focused = sample.focused(settings.estimator)
    x = focused.scatter.like_new_rows(min(max(len(rows), 500), POINTS), sample.rng("calibration"))
    x = x if estimator.directions is None else x @ estimator.directions.T
    targets = sharpened(estimator.posteriors(x), power)
    scores = np.asfortranarray(fit.model.scores(x))
    second, first = np.sort(scores, axis=1)[:, -2:].T
    usual_gap = float(np.mean(first - second)) or 1.0
    return _least_squares(lambda t: softmax(scores / t), targets, usual_gap / 3, reach=30)


def calibrated(posteriors: Floats, labels: Floats) -> Floats:
    return sharpened(posteriors, best_power(posteriors, labels))


def best_power(posteriors: Floats, labels: Floats) -> float:
    """The sharpening that brings held-out posteriors nearest to their one-hot labels."""
    by_class = np.asfortranarray(posteriors)  # sums over a few classes are far quicker so
    return _least_squares(lambda power: sharpened(by_class, power), labels, 1.0, reach=4)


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
