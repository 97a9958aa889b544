"""Distances and nearest-neighbour searches, a block of rows at a time."""

import numpy as np

from mbbcli.engine.numerics.arrays import (
    Floats,
    Ints,
    at_least,
    in_blocks,
    side_by_side,
    squared_norms,
)


def squared_distances(a: Floats, b: Floats) -> Floats:
    """‖a − b‖² of every pair of rows, as one matrix product: (n, d), (m, d) → (n, m)."""
    left = side_by_side(a, squared_norms(a), 1)
    right = side_by_side(-2 * b, 1, squared_norms(b))
    return at_least(left @ right.T, 0)


def nearest(x: Floats, centres: Floats) -> Ints:
    """The index of each row's nearest centre."""
    planes = _planes(centres)
    return in_blocks(lambda rows: (side_by_side(rows, 1) @ planes).argmax(axis=1), x, len(centres))


def nearest_other(x: Floats, count: int) -> Ints:
    """For each of the first `count` rows, the index of the nearest other row."""
    planes = _planes(x)

    def search(rows: Ints) -> Ints:
        closeness = side_by_side(x[rows], 1) @ planes
        closeness[np.arange(len(rows)), rows] = -np.inf
        found: Ints = closeness.argmax(axis=1)
        return found

    return in_blocks(search, np.arange(min(count, len(x))), len(x))


def nearest_few(
    x: Floats, points: Floats, count: int, own: Ints | None = None
) -> tuple[Ints, Floats]:
    """Each row's `count` + 1 nearest points and their squared distances, with its `own` first."""
    distances = squared_distances(x, points)
    distances[distances < 3e-6 * x.shape[1]] = 0  # mere rounding
    if own is not None:
        distances[np.arange(len(x)), own] = -1
    count = min(count, len(points) - 1)
    near = np.argpartition(distances, count, axis=1)[:, : count + 1]
    near = np.take_along_axis(near, np.take_along_axis(distances, near, 1).argsort(axis=1), 1)
    return near, np.take_along_axis(distances, near, 1)


def _planes(centres: Floats) -> Floats:
    """(x, 1) times these is −½‖x − centre‖², but for a term that all centres share."""
    return side_by_side(centres, -0.5 * squared_norms(centres)).T
