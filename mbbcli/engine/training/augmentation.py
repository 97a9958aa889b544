"""Augmentation: points that look like rows, at which to ask the estimator."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mbbcli.engine.numerics.arrays import BLOCK_CELLS, Floats, Ints
from mbbcli.engine.numerics.columns import distinct_counts, some_rows
from mbbcli.engine.posteriors.estimate import Posteriors
from mbbcli.engine.rows import Rows
from mbbcli.threads import shared_map

SWAPS = 0.15  # the usual chance that a cell is swapped for another row's
JITTER = 0.08  # the usual deviation, as a share of a column's interquartile range
LEAST_JITTERED_VALUES = 12  # between the values of a column with fewer, no row ever falls


class Points(NamedTuple):
    x: Floats  # (m, d), like `Rows.x`
    labels: Ints  # (m,) of the row that each was made from
    weights: Floats  # (m,) under which they stand for new rows
    posteriors: Floats  # (m, C)

    def joined(self, more: "Points") -> "Points":
        columns: Any = map(np.concatenate, zip(self, more, strict=True))
        return Points(*columns)

    def first(self, count: int) -> "Points":
        columns: Any = (each[:count] for each in self)
        return Points(*columns)


def jitters(rows: Rows, noise: float | None) -> Floats:
    """The usual deviation of the noise on each column (d,); `noise` gives it in standard scores."""
    sample = np.sort(some_rows(rows.x, 2000), axis=0)
    known = (~np.isnan(sample)).sum(axis=0)
    low, high = (sample[share * known // 4, np.arange(len(known))] for share in (1, 3))
    deviations = JITTER * np.nan_to_num(high - low) if noise is None else noise
    is_measured = (rows.levels == 0) & (distinct_counts(sample) >= LEAST_JITTERED_VALUES)
    return np.where(is_measured, deviations, 0).astype(np.float32)


def points_like(
    rows: Rows,
    f: Posteriors,
    count: int,
    noise: float | None,
    rng: np.random.Generator,
    strength: float = 1.0,
) -> Points:
    """Rows with some cells swapped for another row's, and some noise on their measurements.

    Categories stay whole, and gaps stay gaps. Each point has its own strength of both changes, from
    none to twice the usual. With a noise of 0 the points are the rows themselves.
    """
    drawn, weights = rows.draw(count, rng)
    deviations = jitters(rows, noise)

    def changed(block: tuple[Ints, np.random.Generator]) -> Floats:
        some, rng = block
        x = rows.x.take(some, axis=0)
        chances, sizes = 2 * strength * rng.random((2, len(x), 1), np.float32)
        donors = rows.x.take(rng.integers(len(rows), size=len(x)), axis=0)
        x = np.where(rng.random(x.shape, np.float32) < SWAPS * chances, donors, x)
        x += rng.standard_normal(x.shape, np.float32) * sizes * deviations
        return x

    blocks = np.array_split(drawn, 1 + count * rows.x.shape[1] // BLOCK_CELLS)
    streams = zip(blocks, rng.spawn(len(blocks)), strict=True)
    x = rows.x[drawn] if noise == 0 else np.concatenate(list(shared_map(changed, streams)))
    return Points(x, rows.labels[drawn], weights.astype(np.float32), f(x))


def supply(
    rows: Rows, f: Posteriors, noise: float | None, rng: np.random.Generator
) -> Callable[[int], Points]:
    """Gives so many points. f is asked once at each, however many models learn there."""
    points: Points | None = None

    def so_many(count: int) -> Points:
        nonlocal points
        if points is None:
            points = points_like(rows, f, count, noise, rng)
        elif count > len(points.x):
            points = points.joined(points_like(rows, f, count - len(points.x), noise, rng))
        return points.first(count)

    return so_many
