"""Copies and near-copies of rows, and whether chance explains them.

A row's *twins* are the rows far closer to it than any other. Discrete or few columns give
twins by chance, and there the counts are data. So the rows are compared with made-up rows that
are as plausible, and that nobody can have copied.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mbbcli.engine.embedding import Embedding, short_tailed_embedding
from mbbcli.engine.numerics.arrays import Floats, Ints, in_blocks, some
from mbbcli.engine.numerics.distances import nearest_few
from mbbcli.engine.rows import Rows

# How many times as far as the farthest twin the next row must be. The wide gap is for tables
# of few columns, where chance often gives the narrow one.
NARROW_GAP, WIDE_GAP = 2, 8
COMMONER, MORE_TELLING = 1.25, 3  # than by chance; the made-up rows are only roughly like real ones
NEIGHBOURS = 40  # more near-copies than this are a region of the data
LARGEST_SHARE = 1 / 5  # of a class; so are more copies than this
CELL_ROWS = 4096  # twins are sought within cells of this size, so that time grows as n log n
TESTED_CELLS, TESTED_ROWS = 8, 400


class Kinds(NamedTuple):
    """The distinct rows of a table."""

    x: Floats  # (m, d)
    labels: Ints  # (m,) of each kind's first row
    counts: Ints  # (m,) its rows
    agreeing: Ints  # (m,) those of them with that label

    def take(self, kinds: Ints) -> "Kinds":
        return Kinds(self.x[kinds], self.labels[kinds], self.counts[kinds], self.agreeing[kinds])


class Probe(NamedTuple):
    """Some rows of a cell, with their nearest rows in it."""

    kinds: Kinds
    points: Floats  # the kinds, embedded
    near: Ints  # (asked, k) with each row itself first
    distances: Floats  # (asked, k) squared


class Twins(NamedTuple):
    """Of each tested row of a probe; a set of twins is tested once."""

    places: Ints  # in the probe
    next_rank: Ints  # among its nearest, of the first that is no twin
    twinned: NDArray[np.bool_]  # whether it has twins
    telling: Ints  # 1 if its twins show its label and the next row does not, −1 if the reverse
    reach: Floats  # the squared distance of its farthest twin


def copy_sets(rows: Rows, rng: np.random.Generator, gaps: Sequence[float]) -> Ints | None:
    """A number for each row, which its copies share; None if chance explains the twins."""
    _, firsts, kind_of = np.unique(_hashes(rows.x, rng), return_index=True, return_inverse=True)
    if len(firsts) < 10:  # the test could not pass
        return None
    labels = rows.labels[firsts]
    agreeing = np.bincount(kind_of[rows.labels == labels[kind_of]])
    kinds = Kinds(rows.x[firsts], labels, np.bincount(kind_of), agreeing)
    embedding = short_tailed_embedding(rows)
    cells = [cell for cell in _cells(kinds.x, rng) if len(cell) > 3]

    tested = [kinds.take(cells[each]) for each in some(len(cells), TESTED_CELLS, rng)]
    probes = [_probe(cell, embedding, TESTED_ROWS // len(tested), rng) for cell in tested]
    for gap in gaps if probes else ():
        found = [_twins_of(probe, rows, gap) for probe in probes]
        twins = Twins._make(map(np.concatenate, zip(*found, strict=True)))
        # Copies tell more about a label than neighbours do, and are more common than by chance.
        if not _beyond(twins.telling > 0, twins.telling < 0, MORE_TELLING):
            continue
        by_chance = map(partial(_made_up_twins, embedding, rows.levels, gap), probes, found)
        if _beyond(twins.twinned, np.concatenate(list(by_chance)), COMMONER):
            reach = float(np.median(twins.reach[twins.twinned]))
            pairs = [cell[_twin_pairs(embedding(kinds.x[cell]), gap, reach)] for cell in cells]
            sets = joined(len(firsts), *np.vstack(pairs).T)[kind_of]
            is_region = np.bincount(sets)[sets] > LARGEST_SHARE * rows.counts[rows.labels]
            return np.where(is_region, len(firsts) + np.arange(len(rows)), sets)
    return None


def joined(count: int, left: Ints, right: Ints) -> Ints:
    """A number for each of `count` things, which all share that are linked through pairs.

    Importing scipy's search would take longer than a whole small fit.
    """
    roots = np.arange(count)
    while (apart := roots[left] != roots[right]).any():
        left, right = roots[left[apart]], roots[right[apart]]
        np.minimum.at(roots, np.maximum(left, right), np.minimum(left, right))
        while (roots[roots] != roots).any():
            roots = roots[roots]
    return np.unique(roots, return_inverse=True)[1]


def _beyond(seen: NDArray[np.bool_], by_chance: NDArray[np.bool_], factor: float) -> bool:
    """Whether a count, less three standard errors, is over `factor` times that of chance."""
    return bool(seen.sum() - 3 * sqrt(seen.sum()) > factor * by_chance.sum())


def _probe(kinds: Kinds, embedding: Embedding, count: int, rng: np.random.Generator) -> Probe:
    points = embedding(kinds.x)
    asked = np.argsort(rng.exponential(size=len(points)) / kinds.counts)[:count]
    return Probe(kinds, points, *nearest_few(points[asked], points, NEIGHBOURS, asked))


def _twins_of(probe: Probe, rows: Rows, gap: float) -> Twins:
    kinds, points, near, distances = probe
    labels = kinds.labels[near[:, 0]]
    alike = kinds.labels[near] == labels[:, None]
    twins = np.insert(_twins(distances[:, 1:], gap), 0, True, axis=1)
    sizes = (kinds.counts[near] * twins).sum(axis=1)
    told = (kinds.agreeing[near] * (twins & alike)).sum(axis=1) > 1

    once = np.unique(np.where(twins, near, len(points)).min(axis=1), return_index=True)[1]
    once = once[sizes[once] <= LARGEST_SHARE * rows.counts[labels[once]]]
    next_rank, twinned = twins[once].sum(axis=1), sizes[once] > 1
    telling = twinned * (1 * told[once] - alike[once, next_rank])
    return Twins(once, next_rank, twinned, telling, distances[once, next_rank - 1].clip(0))


def _made_up_twins(
    embedding: Embedding, levels: Ints, gap: float, probe: Probe, twins: Twins
) -> NDArray[np.bool_]:
    """Whether a made-up row beside each tested one has twins."""
    x, points, near = probe.kinds.x, probe.points, probe.near[twins.places]
    own, each = near[:, 0], np.arange(len(near))
    # The next row, and the neighbour whose way from here has least in common with its way.
    first = near[each, twins.next_rank]
    step = np.abs(points[first] - points[own])
    common = [(np.abs(points[other] - points[own]) * step).sum(axis=1) for other in near.T]
    farther = np.arange(near.shape[1]) > twins.next_rank[:, None]
    second = near[each, np.where(farther, np.transpose(common), np.inf).argmin(axis=1)]
    made_up = _recombined(x[own], x[first], x[second], levels)
    return _twins(nearest_few(embedding(made_up), points, NEIGHBOURS)[1], gap)[:, 0]


def _recombined(x: Floats, first: Floats, second: Floats, levels: Ints) -> Floats:
    """x with the changes that lead to two of its neighbours, both at once."""
    added = np.where((levels > 0) | (first == second), first, first + second - x)
    return np.where(first == x, second, np.where((second == x) | np.isnan(added), first, added))


def _twins(distances: Floats, gap: float) -> NDArray[np.bool_]:
    """Of rising squared distances (n, k), those before the last such gap."""
    gaps = np.diff(distances, axis=1, append=0) > (gap**2 - 1) * distances
    return np.logical_or.accumulate(gaps[:, ::-1], axis=1)[:, ::-1]


def _twin_pairs(points: Floats, gap: float, reach: float) -> Ints:
    """(pairs, 2). A pair about as close as the usual twins needs no gap around it."""

    def pairs(own: Ints) -> Ints:
        near, distances = nearest_few(points[own], points, NEIGHBOURS, own)
        row, place = np.nonzero(_twins(distances[:, 1:], gap) | (distances[:, 1:] < 2 * reach))
        return np.column_stack([own[row], near[row, place + 1]])

    return np.vstack(
        [pairs(own) for own in np.array_split(np.arange(len(points)), 1 + len(points) // 256)]
    )


def _cells(x: Floats, rng: np.random.Generator) -> Iterator[Ints]:
    """The leaves of a k-d tree over distinct rows, with even cuts along random columns."""
    waiting = [np.arange(len(x))]
    while waiting:
        rows = waiting.pop()
        if len(rows) <= CELL_ROWS:
            yield rows
            continue
        sample = np.nan_to_num(x[rows[some(len(rows), 64, rng)]], nan=-1e30)
        cuts = np.sort(sample, axis=0)[len(sample) // 2]
        cuts = np.where(cuts < sample.max(axis=0), cuts, np.nextafter(cuts, -np.inf))
        above = (sample > cuts).mean(axis=0)
        column = np.argmax(np.minimum(above, 1 - above) * rng.uniform(1, 2, len(cuts)))
        high = x[rows, column] > cuts[column]
        waiting += [rows[high], rows[~high]]


def _hashes(x: Floats, rng: np.random.Generator) -> NDArray[np.uint64]:
    """A number for each row, equal for equal rows."""
    factors = rng.integers(2**64, size=x.shape[1], dtype=np.uint64)

    def hashed(block: Floats) -> NDArray[np.uint64]:
        cells = np.where(np.isnan(block), np.inf, block + 0).astype(np.float32)  # −0 + 0 is 0
        return cells.view(np.uint32).astype(np.uint64) @ factors

    return in_blocks(hashed, x, x.shape[1])
