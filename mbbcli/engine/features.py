"""The features from which a small model chooses. Each takes a few bytes to describe."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mbbcli.engine.categories import FEW_CATEGORIES, class_shares, codes_of
from mbbcli.engine.embedding import (
    Embedding,
    GapFlags,
    Matches,
    fenced_scores,
    gappy_columns,
    matches,
    pieces,
)
from mbbcli.engine.numerics.arrays import Floats, Ints, narrowed
from mbbcli.engine.numerics.columns import median_and_bulk, some_rows
from mbbcli.engine.parts import Part
from mbbcli.engine.rows import Rows

FARTHEST = 4.0  # that a squashed number can be
KNOT_STEP = 2.0**-12  # so that a knot fits 16 bits
SHARE_STEP = 2.0**-5  # and a share 8
GAIN = 2.0  # brings a Gaussian column's spread to about 1
FULL_RELEVANCE = 0.5  # where thresholds make less of the estimate, there are fewer ramps
LEAST_SHARED = 6  # categories, from which a column's class shares are features too


class Curves(Part):
    """Numbers as v = asinh((x − centre) · scale), with a gap at 0, and ramps in v.

    The features are 2 v of the first `plain` columns, and then each ramp, from −½ to ½.
    """

    columns: Ints
    centres: Floats
    scales: Floats
    plain: int
    sources: Ints  # each ramp's place among the columns
    knots: Ints  # (ramps, 2) where it starts and ends, in steps

    def __call__(self, x: Floats) -> Floats:
        v = np.arcsinh((x.take(self.columns, axis=1) - self.centres) * self.scales)
        np.copyto(v, 0, where=np.isnan(v))
        v.clip(-FARTHEST, FARTHEST, out=v)
        starts, ends = (KNOT_STEP * self.knots.T).astype(x.dtype)
        ramps = v.take(self.sources, axis=1)
        ramps -= (starts + ends) / 2
        ramps /= ends - starts
        return np.hstack([GAIN * v[:, : self.plain], ramps.clip(-0.5, 0.5, out=ramps)])


class Shares(Part):
    """One number for each category of a column, in steps. The last is for a new category."""

    column: Ints  # (1,)
    values: NDArray[np.int8]

    def __call__(self, x: Floats) -> Floats:
        codes = np.fmin(x.take(self.column, axis=1), len(self.values) - 1)
        shares: Floats = self.values.take(codes.astype(np.intp)) * x.dtype.type(SHARE_STEP)
        return shares


class FeaturePool(NamedTuple):
    """Candidates, in the order of their embedding."""

    curves: Curves
    gaps: GapFlags
    matches: Matches
    shares: tuple[Shares, ...]

    @classmethod
    def of(cls, rows: Rows, relevance: Floats | None) -> Self:
        """The more relevant columns (d,) get more ramps. With no relevance, all get as many."""
        many = np.flatnonzero(rows.levels > LEAST_SHARED).tolist()
        shares = tuple(each for column in many for each in _shares(rows, column))
        gaps = GapFlags(narrowed(gappy_columns(rows)))
        return cls(_curves(rows, relevance), gaps, matches(rows, FEW_CATEGORIES), shares)

    @property
    def embedding(self) -> Embedding:
        marks = [block for block in (self.gaps, self.matches) if len(block.columns)]
        return Embedding((self.curves, *marks, *self.shares))

    @property
    def prices(self) -> Floats:
        """About how many bytes describe each feature."""
        of_shares = [len(each.values) for each in self.shares]
        return np.concatenate([np.repeat([9.0, 6, 1, 2], self._counts), of_shares])

    def keeping(self, places: Ints) -> Self:
        """Only the features at these places, in their old order."""
        marks = np.isin(np.arange(len(self.prices)), places)
        plain, ramps, gaps, matched, shared = np.split(marks, np.cumsum(self._counts))
        old, first = self.curves, np.flatnonzero(plain)
        used = np.r_[first, np.setdiff1d(old.sources[ramps], first)].astype(np.intp)
        moved = np.zeros(len(old.columns), np.intp)
        moved[used] = np.arange(len(used))
        columns, centres, scales = old.columns[used], old.centres[used], old.scales[used]
        sources = narrowed(moved[old.sources[ramps]])
        return type(self)(
            Curves(columns, centres, scales, len(first), sources, old.knots[ramps]),
            GapFlags(self.gaps.columns[gaps]),
            Matches(self.matches.columns[matched], self.matches.codes[matched]),
            tuple(each for each, is_kept in zip(self.shares, shared, strict=True) if is_kept),
        )

    @property
    def _counts(self) -> list[int]:
        others = self.curves.sources, self.gaps.columns, self.matches.columns
        return [self.curves.plain, *map(len, others)]


def _curves(rows: Rows, relevance: Floats | None) -> Curves:
    scores = fenced_scores(rows)
    knees = 2 * median_and_bulk(scores(some_rows(rows.x)))[1]
    reaches = np.maximum(scores.high - scores.median, scores.median - scores.low)
    scales = 1 / np.maximum(knees, reaches / np.sinh(FARTHEST)).astype(np.float32)
    fineness = 1 if relevance is None else min(relevance.sum() / FULL_RELEVANCE, 1)
    ramps = pieces(rows, relevance, fineness)
    is_known = np.isin(ramps.columns, scores.columns)
    sources = np.searchsorted(scores.columns, ramps.columns[is_known])
    ends = np.array([ramps.starts, ramps.starts + 1 / ramps.slopes])[:, is_known]
    squashed = np.arcsinh((ends - scores.median[sources]) * scales[sources])
    knots = np.rint(squashed.clip(-FARTHEST, FARTHEST) / KNOT_STEP).astype(np.int16).T
    rises = knots[:, 1] > knots[:, 0]
    columns, sources = narrowed(scores.columns), narrowed(sources[rises])
    return Curves(columns, scores.median, scales, len(scales), sources, knots[rises])


def _shares(rows: Rows, column: int) -> list[Shares]:
    codes = codes_of(rows, column)
    shares = class_shares(codes, int(rows.levels[column]), rows.labels, rows.classes)
    shares = (shares - shares[codes].mean(axis=0)) / (2 * shares[codes].std(axis=0).clip(1e-6))
    values = np.rint(shares.T / SHARE_STEP).clip(-127, 127).astype(np.int8)
    return [Shares(narrowed(np.array([column])), each.copy()) for each in values]
