"""Model selection by cross-validation, which the paper's reference uses and MBB does without."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, Ints
from mbbcli.engine.rows import Rows, each_fold

Candidate = TypeVar("Candidate")


def cross_validated(
    candidates: Sequence[Candidate],
    predict: Callable[[Candidate, Rows, Floats], Ints],
    rows: Rows,
    costs: Floats,
) -> Candidate:
    """The candidate whose held-out errors cost least. `predict` trains one, and classifies x."""
    totals = np.zeros(len(candidates))
    for fold in each_fold(rows.folds):
        others, x, labels = rows.take(np.flatnonzero(~fold)), rows.x[fold], rows.labels[fold]
        totals += [costs[labels] @ (predict(each, others, x) != labels) for each in candidates]
    return candidates[int(totals.argmin())]
