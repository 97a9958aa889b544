"""Metrics that are learned from labels, yet never from those of the rows that they help predict.

A metric for each fold would cost five searches and five regressions. So the folds form two sides,
and each side's metric is learned from the rows outside it.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from mbbcli.engine.embedding import short_tailed_embedding
from mbbcli.engine.numerics.arrays import Floats, Ints
from mbbcli.engine.posteriors.metric_learning import MOST_PILOT_ROWS, learned_metric
from mbbcli.engine.posteriors.metrics import whitening
from mbbcli.engine.rows import ALWAYS_TRAINS, Rows


class Side(NamedTuple):
    folds: Ints  # of all rows; those outside the side always train
    metric: Floats  # in the short-tailed embedding
    is_learned: bool  # or else it knows no label


_known: WeakKeyDictionary[Rows, list[Side]] = WeakKeyDictionary()  # two members ask


def sides_of(rows: Rows) -> list[Side]:
    if rows not in _known:
        _known[rows] = _searched(rows)
    return _known[rows]


def _searched(rows: Rows) -> list[Side]:
    embedding, rng = short_tailed_embedding(rows), np.random.default_rng(0)
    # A unit's rows stay together, so that the search's own test rows are new to it too.
    order = np.argsort(rng.permutation(rows.units.max() + 1)[rows.units], kind="stable")
    plain = whitening(embedding(rows.x[order[:MOST_PILOT_ROWS]]))
    is_held = rows.folds != ALWAYS_TRAINS
    halves = [is_held & (rows.folds % 2 == half) for half in (0, 1)]
    sides = []
    for side in [is_held] if (~is_held).sum() >= MOST_PILOT_ROWS else filter(np.any, halves):
        others = order[~side[order]][:MOST_PILOT_ROWS]
        x, labels = embedding(rows.x[others]), rows.labels[others]
        learned = learned_metric(x, labels, rows.classes, plain)
        folds = np.where(side, rows.folds, ALWAYS_TRAINS)
        sides.append(Side(folds, plain if learned is None else learned, learned is not None))
    return sides if any(side.is_learned for side in sides) else [Side(rows.folds, plain, False)]
