"""Whether rows are predicted mainly from the rows next to them in the file."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from mbbcli.engine.embedding import short_tailed_embedding
from mbbcli.engine.numerics.arrays import BLOCK_CELLS, Floats, Ints, some
from mbbcli.engine.numerics.distances import squared_distances
from mbbcli.engine.rows import Rows
from mbbcli.threads import shared_map

BLOCKS = 10
ASKED_ROWS, TESTED_PAIRS = 512, 12_000_000
STRETCHES, STRETCH_ROWS = 200, 500  # a longer file is judged by these
VOTERS = 3
SHORTEST_SERIES = 40
MOSTLY = 0.6  # of the skill


def is_series(rows: Rows, rng: np.random.Generator) -> bool:
    """Whether nearest neighbours do far worse without the rows nearby in the file.

    They must lose most of their skill, or err twice as often. Sorting must not count. So columns
    that the file is sorted by are left out, and the loss is set against that under a shuffle within
    each class.
    """
    rows = rows.take(_stretches(len(rows), rng))
    unsorted = ~_sort_keys(rows)
    if len(rows) < SHORTEST_SERIES or not unsorted.any():
        return False
    rows = replace(rows, x=rows.x[:, unsorted], levels=rows.levels[unsorted])
    asked = some(len(rows), min(ASKED_ROWS, TESTED_PAIRS // len(rows)), rng)
    order = rng.permutation(len(rows))  # so that ties favour no place
    distances, labels = _distances(rows, asked, order), rows.labels[order]

    def agreement(places: NDArray[np.int32]) -> Floats:
        """Each asked row's share of like labels among its nearest rows from other places."""
        theirs = places[order]

        def shares(few: Ints) -> Floats:
            apart = np.abs(theirs - places[asked[few], None]) > len(rows) // (2 * BLOCKS)
            voters = _voters(np.where(apart, distances[few], np.inf))
            found: Floats = (labels[voters] == rows.labels[asked[few]]).mean(axis=0)
            return found

        return np.concatenate(list(shared_map(shares, _split(len(asked), len(rows)))))

    shuffled = np.empty(len(rows), np.int32)
    shuffled[order[np.argsort(labels, kind="stable")]] = np.argsort(rows.labels)
    with_nearby, without = agreement(shuffled), agreement(np.arange(len(rows), dtype=np.int32))
    lost = with_nearby - without
    skill = np.mean(with_nearby - rows.counts[rows.labels[asked]] / len(rows))
    telling = min(MOSTLY * skill, 1 - with_nearby.mean())
    return bool(lost.mean() > max(telling, 4 * lost.std() / len(asked) ** 0.5))


def blocks(labels: Ints) -> Ints:
    """Each row's tenth of the file. Where the file is sorted by class, its tenth of its class."""
    places = np.arange(len(labels))
    first, last = np.full(labels.max() + 1, len(labels)), np.zeros(labels.max() + 1, np.intp)
    np.minimum.at(first, labels, places)
    np.maximum.at(last, labels, places)
    spread_out = last - first > len(labels) // 2
    first[spread_out], last[spread_out] = 0, len(labels) - 1
    tenths: Ints = BLOCKS * (places - first[labels]) // (last - first + 1)[labels]
    return tenths


def _distances(rows: Rows, asked: Ints, others: Ints) -> Floats:
    """(asked, others), squared."""
    embedding = short_tailed_embedding(rows)
    points = embedding(rows.x[asked])

    def to_some(few: Ints) -> Floats:
        return squared_distances(points, embedding(rows.x[others[few]]))

    return np.hstack(list(shared_map(to_some, _split(len(others), sum(points.shape)))))


def _split(count: int, width: int) -> list[Ints]:
    """The numbers below `count`, in runs that fit the cache if each needs `width` numbers."""
    return np.array_split(np.arange(count), min(1 + count * width // BLOCK_CELLS, count))


def _voters(distances: Floats) -> Ints:
    """Each row's nearest few (VOTERS, n). So few passes are far quicker than a partition."""
    voters = []
    for _ in range(VOTERS):
        voters.append(distances.argmin(axis=1))
        distances[np.arange(len(distances)), voters[-1]] = np.inf
    return np.array(voters)


def _stretches(count: int, rng: np.random.Generator) -> Ints:
    runs = np.arange(count) // STRETCH_ROWS
    return np.flatnonzero(np.isin(runs, some(runs[-1] + 1, STRETCHES, rng)))


def _sort_keys(rows: Rows) -> NDArray[np.bool_]:
    """Which columns the file is sorted by: as a whole, or within the runs of earlier keys."""
    x, levels = np.column_stack([rows.x, rows.labels]), np.append(rows.levels, rows.classes)
    steps = np.diff(np.nan_to_num(x, nan=1e9), axis=0)
    keys, in_run = np.zeros(len(levels), bool), np.ones(len(steps), bool)
    while in_run.mean() > 1 / 2:  # within shorter runs, any column would seem sorted
        found = np.sign(steps[in_run].max(axis=0)) * steps[in_run].min(axis=0) >= 0
        runs = np.append(0, np.cumsum(~in_run))
        for column in np.flatnonzero((levels > 0) & ~found):
            # Categories have no order. It is enough that none comes back within a run.
            starts = np.append(True, ~in_run | (steps[:, column] != 0))
            visits = runs[starts] * levels[column] + x[starts, column]
            found[column] = len(np.unique(visits)) == len(visits)
        if not (found & ~keys).any():
            break
        keys |= found
        in_run = np.count_nonzero(steps[:, keys], axis=1) == 0
    return keys[:-1]
