"""Labels that look wrong, and classes that overlap."""

from typing import NamedTuple

import numpy as np

from mbbcli.engine.analysis.answers import Answers
from mbbcli.engine.numerics.arrays import Floats, Ints, best_other

SURELY_WRONG = 0.9  # the probability from which a suspect is counted apart
TINY = np.finfo(np.float32).tiny


class Suspects(NamedTuple):
    rows: Ints
    suggested: Ints
    probabilities: Floats  # of each suggested label, as against the given one


def suspects(labels: Ints, posteriors: Floats) -> Suspects:
    """The rows for which held-out posteriors (n, C) make another label likelier, surest first.

    Where most rows of a class would be sure suspects, as of a rare one, a row's odds are divided by
    their median.
    """
    each, suggested = np.arange(len(labels)), best_other(posteriors, labels)
    # Of many classes, a label can be surely wrong though the right one is in doubt.
    own, rival = (posteriors[each, which].astype(float) + TINY for which in (labels, suggested))
    odds = rival / own
    for label in np.unique(labels):
        if (usual := np.median(odds[labels == label])) > SURELY_WRONG / (1 - SURELY_WRONG):
            odds[labels == label] /= usual
    against, rows = odds / (1 + odds), np.flatnonzero(odds > 1)
    rows = rows[np.argsort(-against[rows], kind="stable")]
    return Suspects(rows, suggested[rows], against[rows])


def confusion(answers: Answers, posteriors: Floats) -> Floats:
    """(C, C): the part of the error that comes of taking the first class for the second."""
    classes = len(answers.costs)
    cells = answers.labels * classes + answers.predicted(posteriors)
    parts = np.bincount(cells, answers.losses(posteriors), classes**2) / len(cells)
    return parts.reshape(classes, classes)


def overlaps(confusion: Floats) -> list[tuple[int, int]]:
    """The pairs of classes that are ever confused, by their part of the error."""
    both_ways = np.triu(confusion + confusion.T)
    pairs = np.argwhere(both_ways)
    order = np.argsort(-both_ways[tuple(pairs.T)], kind="stable")
    return [(first, second) for first, second in pairs[order].tolist()]
