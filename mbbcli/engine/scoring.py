"""Deciding under costs, the majority rule, and how good predictions are.

Labels index the classes, and a measure that is undefined is None. Test rows may have classes that
training lacked. Those come last, and have no probabilities.
"""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from mbbcli.engine.numerics.arrays import Floats, Ints, one_hot, squared_norms

Metric = Literal["error", "balanced-error", "cost", "auc", "log-loss"]
METRICS: tuple[Metric, ...] = get_args(Metric)
TITLES: dict[Metric, str] = {
    "error": "test error",
    "balanced-error": "balanced error",
    "cost": "cost of a row",
    "auc": "AUC",
    "log-loss": "log loss",
}

LEAST_PROBABILITY = 1e-15  # so that one sure mistake does not make the log loss infinite
LEAST_COST = 1e-12  # beside the greatest, so that float32 can still divide by it


def relative_costs(costs: Floats, counts: Ints) -> Floats:
    """The costs (C,) without their unit: missing a training row then costs 1 on average."""
    ratios = (costs / costs.max()).clip(LEAST_COST)
    relative: Floats = (ratios * counts.sum() / (ratios @ counts)).astype(np.float32)
    return relative


def decided(posteriors: Floats, costs: Floats) -> Ints:
    """For each row, the class whose miss would be expected to cost most."""
    predicted: Ints = (posteriors * (costs / costs.max())).argmax(axis=-1)
    return predicted


def majority_cost(counts: Ints, costs: Floats) -> float:
    """The mean cost of a row under the best rule that always names one class."""
    stakes = costs * counts / counts.sum()
    return float(np.delete(stakes, stakes.argmax()).sum())


def measured(
    labels: Ints, predicted: Ints, probabilities: Floats | None, weights: Floats | None
) -> dict[Metric, float | None]:
    return {
        "error": error(labels, predicted),
        "balanced-error": balanced_error(labels, predicted),
        "cost": cost(labels, predicted, weights),
        "auc": None if probabilities is None else auc(labels, probabilities),
        "log-loss": None if probabilities is None else log_loss(labels, probabilities),
    }


def error(labels: Ints, predicted: Ints) -> float:
    return float(np.mean(labels != predicted))


def class_errors(labels: Ints, predicted: Ints, classes: int = 0) -> list[float | None]:
    """For each class, the share of its rows that were missed."""
    return _shares(labels, labels != predicted, classes)


def precisions(labels: Ints, predicted: Ints, classes: int = 0) -> list[float | None]:
    """For each class, the share of the rows given its label that truly have it."""
    return _shares(predicted, labels == predicted, classes)


def balanced_error(labels: Ints, predicted: Ints) -> float:
    """The mean error of the classes that have rows."""
    return float(np.mean([each for each in class_errors(labels, predicted) if each is not None]))


def cost(labels: Ints, predicted: Ints, weights: Floats | None) -> float:
    """The mean cost of a row. Missing one costs its class's weight, or 1 if it has none."""
    return float(np.mean((labels != predicted) * row_costs(labels, weights)))


def row_costs(labels: Ints, weights: Floats | None) -> Floats:
    """(rows,): what missing each row would cost."""
    known = np.append([] if weights is None else weights, 1.0)
    costs: Floats = known[labels.clip(max=len(known) - 1)]
    return costs


def auc(labels: Ints, probabilities: Floats) -> float | None:
    """The area under the ROC curve: the mean, over classes, of one class against the rest."""
    present = np.unique(labels)
    areas = [
        _ordered_pairs(probabilities[labels == k, k], probabilities[labels != k, k])
        for k in present[present < probabilities.shape[1]]
        if len(present) > 1
    ]
    if probabilities.shape[1] == len(present) == len(areas) == 2:
        return areas[1]  # the two agree but for rounding in 1 − p
    return float(np.mean(areas)) if areas else None


def log_loss(labels: Ints, probabilities: Floats) -> float:
    """The mean of −ln P(the true class)."""
    known = np.flatnonzero(labels < probabilities.shape[1])
    truth = np.zeros(len(labels))
    truth[known] = probabilities[known, labels[known]]
    return float(np.mean(0 - np.log(truth.clip(LEAST_PROBABILITY, 1))))


def _ordered_pairs(higher: Floats, lower: Floats) -> float:
    """The share of pairs in which `higher` is above `lower`, a tie counting as half."""
    lower = np.sort(lower)
    below = np.searchsorted(lower, higher, "left") + np.searchsorted(lower, higher, "right")
    return float(below.mean() / (2 * len(lower)))


def _shares(keys: Ints, hits: ArrayLike, classes: int) -> list[float | None]:
    totals = np.bincount(keys, minlength=classes).tolist()
    counts = np.bincount(keys, hits, minlength=classes).tolist()
    return [count / total if total else None for count, total in zip(counts, totals, strict=True)]


def regrets(posteriors: Floats, predicted: Ints) -> Floats:
    """max f − f of the predicted class: each prediction's chance of an avoidable error."""
    lost: Floats = posteriors.max(axis=1) - posteriors[np.arange(len(predicted)), predicted]
    return lost


def brier_scores(posteriors: Floats, labels: Ints) -> Floats:
    """Each row's squared distance from its one-hot label."""
    return squared_norms(posteriors - one_hot(labels, posteriors.shape[1]))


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
