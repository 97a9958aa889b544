"""Augmentation: points that look like rows, at which to ask the estimator."""

from collections.abc import Callable
from functools import partial
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from mbbcli.engine.embedding import short_tailed_embedding
from mbbcli.engine.folds.splitters import dealt
from mbbcli.engine.numerics.arrays import Floats, Ints, block_rows, some, squared_norms
from mbbcli.engine.numerics.columns import distinct_counts, some_rows
from mbbcli.engine.numerics.distances import nearest
from mbbcli.engine.posteriors.estimate import Estimate, Posteriors
from mbbcli.engine.rows import Rows
from mbbcli.threads import shared_map

DONORS = 32  # a near donor is the nearest of so many rows
NEAR_SHARE = 0.7  # of the points; the others take any row, which shows each column's own effect
NEAR_SWAPS, FAR_SWAPS = 0.3, 0.15  # the usual chance that a cell is swapped for the donor's
BLOCK_POINTS = 1000  # that share their donors
JITTER = 0.08  # the usual deviation, as a share of a column's interquartile range
LEAST_JITTERED_VALUES = 12  # between the values of a column with fewer, no row ever falls
EXAM_SHARES, EXAM_ROWS = 8, 600  # one row in so many is set aside for the exam, up to about so many
BY_HEART = 0.3  # the change in a row's posteriors, once it is learned from
LEAST_EXAM_POINTS, MOST_EXAM_POINTS = 750, 6000
STRENGTHS, PROBES = (0.1, 0.25, 0.7), 300  # that are tried for the exam, and points for each
LIKE_NEW_ROWS = 1.1  # a factor on the estimate's doubt, up to which points pass for new rows
TRAINING_STRENGTHS = (0.15, 0.2, 1.05)  # that go with those of the exam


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
    """The usual deviation of the noise on each column (d,); `noise` gives it in standard scores.

    Where new rows bring no new values, points must not either, or what a model misses at those very
    values would go unseen. So the noise shrinks with the share of values that no other unit has.
    """
    sample = some_rows(np.arange(len(rows)), 4000)
    order = sample[rows.x[sample].argsort(axis=0)]
    ordered = np.take_along_axis(rows.x, order, axis=0)
    is_jittered = (rows.levels == 0) & (distinct_counts(ordered) >= LEAST_JITTERED_VALUES)
    if noise is not None:
        return np.where(is_jittered, noise, 0).astype(np.float32)
    known = (~np.isnan(ordered)).sum(axis=0)
    low, high = (ordered[share * known // 4, np.arange(len(known))] for share in (1, 3))
    ties = (np.diff(ordered, axis=0) == 0) & (np.diff(rows.units[order], axis=0) != 0)
    recurring = 2 * ties.sum(axis=0) - (ties[1:] & ties[:-1]).sum(axis=0)  # rows in any tie
    novelty = np.sqrt(1 - recurring / known.clip(1))
    deviations = JITTER * novelty * np.nan_to_num(high - low)
    return np.where(is_jittered, deviations, 0).astype(np.float32)


class Augmenter:
    """Makes points from rows: some cells are swapped for another row's, and numbers get noise.

    Categories stay whole, and gaps stay gaps. Each point has its own strength of both changes, from
    none to twice the usual. With a noise of 0 the points are the rows themselves.
    """

    def __init__(self, rows: Rows, noise: float | None) -> None:
        self._rows, self._noise = rows, noise
        self._jitters, self._space = jitters(rows, noise), short_tailed_embedding(rows)
        self._block_points = min(BLOCK_POINTS, block_rows(rows.x.shape[1]))

    def points(
        self, f: Posteriors, seeds: Rows, strength: float, count: int, rng: np.random.Generator
    ) -> Points:
        """Made from some of the rows, but weighted for the classes of all."""
        drawn, weights = seeds.draw(count, rng)
        x, labels = seeds.x.take(drawn, axis=0), seeds.labels[drawn]
        weights *= (self._rows.counts / seeds.counts.clip(1))[labels]
        if self._noise != 0:
            blocks = np.array_split(x, ceil(count / self._block_points))
            change = partial(self._changed, strength=strength)
            x = np.concatenate(list(shared_map(change, blocks, rng.spawn(len(blocks)))))
        return Points(x, labels, (weights / weights.mean()).astype(np.float32), f(x))

    def strength_of_new_rows(self, estimate: Estimate) -> float:
        """How far points may stray before the estimate is more in doubt than at held-out rows.

        Near suits a kernel, which knows nothing between clusters. Far suits trees.
        """
        if not len(estimate.held_out):
            return STRENGTHS[-1]
        rng = np.random.default_rng(0)
        drawn, weights = self._rows.draw(PROBES, rng)
        x = np.vstack([self._changed(self._rows.x[drawn], rng, each) for each in STRENGTHS])
        sureness = squared_norms((estimate.quick or estimate.posteriors)(x))
        doubts = np.average(1 - sureness.reshape(len(STRENGTHS), -1), axis=1, weights=weights)
        usual = LIKE_NEW_ROWS * np.mean(1 - squared_norms(estimate.held_out))
        return float(np.interp(usual, np.maximum.accumulate(doubts), STRENGTHS))

    def _changed(self, x: Floats, rng: np.random.Generator, strength: float) -> Floats:
        donors = self._rows.x[some(len(self._rows), DONORS, rng)]
        swaps, noises, nearness = rng.random((3, len(x), 1), np.float32)
        is_near = nearness < NEAR_SHARE
        nearest_donors = nearest(self._space(x), self._space(donors))
        chosen = np.where(is_near[:, 0], nearest_donors, rng.integers(len(donors), size=len(x)))
        chances = 2 * strength * swaps * np.where(is_near, NEAR_SWAPS, FAR_SWAPS)
        x = np.where(rng.random(x.shape, np.float32) < chances, donors[chosen], x)
        # Even noise of deviation 1, which is drawn six times as fast as a Gaussian.
        noise = (rng.random(x.shape, np.float32) - 0.5) * 12**0.5
        x += noise * (2 * strength * noises) * self._jitters
        return x


def exam_and_supply(
    rows: Rows, estimate: Estimate, noise: float | None, rng: np.random.Generator
) -> tuple[Points, Callable[[int], Points]]:
    """Points to judge models by, and a function that gives so many points to train on.

    The two come from different rows, so that a large model cannot learn its exam by heart. f is
    asked once at each point, however many models learn there.
    """
    examined, taught = (rows, rows) if noise == 0 else _seeds(rows, estimate, rng)
    augmenter = Augmenter(rows, noise)
    strength = augmenter.strength_of_new_rows(estimate) if noise is None else STRENGTHS[-1]
    count = int(np.clip(len(rows), LEAST_EXAM_POINTS, MOST_EXAM_POINTS))
    exam = augmenter.points(estimate.posteriors, examined, strength, count, rng)
    bolder = float(np.interp(strength, STRENGTHS, TRAINING_STRENGTHS))
    make = partial(augmenter.points, estimate.quick or estimate.posteriors, taught, bolder)
    made: Points | None = None

    def so_many(count: int) -> Points:
        nonlocal made
        if made is None:
            made = make(count, rng)
        elif count > len(made.x):
            made = made.joined(make(count - len(made.x), rng))
        return made.first(count)

    return exam, so_many


def _seeds(rows: Rows, estimate: Estimate, rng: np.random.Generator) -> tuple[Rows, Rows]:
    """The rows that the exam's points are made from, and those for training points.

    The exam gets no row that the estimate itself knows by heart, which no model could guess.
    """
    is_aside, held = np.zeros(len(rows), bool), rows.held
    if len(held):
        shares = max(len(held) // min(len(rows) // EXAM_SHARES, EXAM_ROWS), 1)
        own = dealt(rows.units[held], rows.labels[held], shares, rng) == 0
        change = estimate.posteriors(rows.x[held[own]]) - estimate.held_out[own]
        is_aside[held[own]] = np.abs(change).max(axis=1) < BY_HEART
    aside = np.bincount(rows.labels[is_aside], minlength=rows.classes)
    is_scarce = ((aside < 2) | (2 * aside > rows.counts))[rows.labels]  # such a class serves both
    examined, taught = (rows.take(np.flatnonzero(own | is_scarce)) for own in (is_aside, ~is_aside))
    return examined, taught
