"""From rows to the vectors that a model sees."""

from collections.abc import Callable

import numpy as np

from mbbcli.engine.categories import FEW_CATEGORIES, codes_of
from mbbcli.engine.numerics.arrays import Floats, Ints, in_blocks, narrowed
from mbbcli.engine.numerics.columns import median_and_bulk, some_rows
from mbbcli.engine.parts import Part
from mbbcli.engine.rows import Rows

# Scores are rounded to this part of a deviation. A change of unit then leaves them as they were
# to the last bit, and training, which magnifies any difference, takes the same course.
STEPS = 1024

MOST_ONE_HOT = 1000  # categories of a column
SPAN = 2.0  # the distance that its ramps put between the two ends of a column
MOST_PIECES, ALL_PIECES = 16, 128  # of one column, and of a table


class Scores(Part):
    """Numbers within their fences, and a gap at the median."""

    columns: Ints
    median: Floats
    low: Floats
    high: Floats

    def __call__(self, x: Floats) -> Floats:
        scores = np.maximum(x.take(self.columns, axis=1), self.low)
        np.minimum(scores, self.high, out=scores)
        np.copyto(scores, self.median, where=np.isnan(scores))
        scores *= STEPS
        rounded: Floats = np.rint(scores, out=scores) / STEPS
        return rounded


class ShortTails(Part):
    """asinh about each median: almost linear for a Gaussian, and a logarithm for a heavy tail."""

    scores: Scores
    knee: Floats

    def __call__(self, x: Floats) -> Floats:
        shortened: Floats = np.arcsinh((self.scores(x) - self.scores.median) / self.knee)
        shortened *= np.sqrt(self.knee)
        return shortened


class Pieces(Part):
    """Ramps between neighbouring knots of a column (Gorishniy et al., 2022).

    A threshold is then one weight. A gap lies halfway up every ramp.
    """

    columns: Ints
    starts: Floats
    slopes: Floats
    heights: Floats

    def __call__(self, x: Floats) -> Floats:
        ramps = x.take(self.columns, axis=1)
        ramps -= self.starts
        ramps *= self.slopes
        np.copyto(ramps, 0.5, where=np.isnan(ramps))
        ramps.clip(0, 1, out=ramps)
        ramps *= self.heights
        return ramps


class Columns(Part):
    """Some columns as they are."""

    columns: Ints

    def __call__(self, x: Floats) -> Floats:
        return x.take(self.columns, axis=1)


class GapFlags(Part):
    columns: Ints

    def __call__(self, x: Floats) -> Floats:
        flags: Floats = np.isnan(x.take(self.columns, axis=1)).astype(x.dtype)
        return flags


class Matches(Part):
    """Whether a column holds a certain category."""

    columns: Ints
    codes: Ints

    def __call__(self, x: Floats) -> Floats:
        marks: Floats = (x.take(self.columns, axis=1) == self.codes.astype(x.dtype)).astype(x.dtype)
        return marks


class Lookup(Part):
    """A vector for each category of a column. The last is for a new category."""

    column: int
    vectors: Floats

    def __call__(self, x: Floats) -> Floats:
        codes = np.fmin(x[:, self.column], len(self.vectors) - 1)
        return self.vectors.take(codes.astype(np.intp), axis=0)


Block = Callable[[Floats], Floats]


class Embedding(Part):
    """Blocks of features side by side, and then their projection onto some directions, if any."""

    blocks: tuple[Block, ...]
    directions: Floats | None = None  # (features, r)

    def __call__(self, x: Floats) -> Floats:
        """(n, d) → (n, features), or (n, r)."""
        return in_blocks(self._embedded, x, 2 * x.shape[1])

    def _embedded(self, x: Floats) -> Floats:
        vectors = np.concatenate([block(x) for block in self.blocks], axis=1, dtype=x.dtype)
        return vectors if self.directions is None else vectors @ self.directions


def standard_embedding(rows: Rows) -> Embedding:
    """The paper's standardised features, with gap flags and a one-hot column for each category."""
    marks = GapFlags(gappy_columns(rows)), matches(rows, MOST_ONE_HOT)
    return Embedding((fenced_scores(rows), *(block for block in marks if len(block.columns))))


def short_tailed_embedding(rows: Rows) -> Embedding:
    """Heavy tails are shortened, since they would decide every distance."""
    return Embedding((_short_tails(rows), *_marks(rows)))


def threshold_embedding(rows: Rows) -> Embedding:
    """The same with piecewise-linear ramps."""
    return Embedding((_short_tails(rows), *_marks(rows), pieces(rows)))


def fenced_scores(rows: Rows) -> Scores:
    median, low, high = (each[rows.numbers].astype(np.float32) for each in rows.fences)
    varied = high > low
    if not varied.any() and not any(map(np.any, (rows.levels, np.isnan(rows.x)))):
        varied[0] = True  # one column of zeros lets a model answer with the majority
    return Scores(rows.numbers[varied], median[varied], low[varied], high[varied])


def _short_tails(rows: Rows) -> ShortTails:
    scores = fenced_scores(rows)
    return ShortTails(scores, 2 * median_and_bulk(scores(some_rows(rows.x)))[1])


def gappy_columns(rows: Rows) -> Ints:
    return np.flatnonzero(np.isnan(rows.x.min(axis=0)) & (rows.levels == 0))


def matches(rows: Rows, most: int) -> Matches:
    """A one-hot feature for each of a column's `most` commonest categories."""
    pairs = [
        (column, code)
        for column in np.flatnonzero(rows.levels).tolist()
        for code in sorted(_by_count(rows, column)[:most].tolist())
    ]
    return Matches(*map(narrowed, np.array(pairs, np.intp).reshape(-1, 2).T))


def _by_count(rows: Rows, column: int) -> Ints:
    """The categories that occur, commonest first; at least one, so that no embedding is empty."""
    counts = np.bincount(codes_of(rows, column), minlength=rows.levels[column] + 1)[:-1]
    return np.argsort(-counts, kind="stable")[: max(np.count_nonzero(counts), 1)]


def _marks(rows: Rows) -> list[Block]:
    """Gap flags, and a one-hot feature for each of a column's commonest categories.

    The others get random directions among those features, which keep them about as far apart.
    """
    gaps, most = gappy_columns(rows), FEW_CATEGORIES
    blocks: list[Block] = [GapFlags(gaps)] if len(gaps) else []
    for column in np.flatnonzero(rows.levels).tolist():
        common, others = np.split(_by_count(rows, column), [most])
        vectors = np.zeros((rows.levels[column] + 1, len(common)), np.float32)
        vectors[np.sort(common), np.arange(len(common))] = 1
        if len(others):
            vectors[others] = np.random.default_rng(0).normal(0, most**-0.5, (len(others), most))
        blocks.append(Lookup(column, vectors))
    return blocks


def pieces(rows: Rows, relevance: Floats | None = None, fineness: float = 1) -> Pieces:
    """Knots at quantiles. `fineness` is a factor on their count."""
    shares = np.ones(len(rows.numbers)) if relevance is None else relevance[rows.numbers] ** 0.5
    counts = (ALL_PIECES * shares / (shares.sum() or 1)).clip(max=MOST_PIECES)
    counts = (fineness * counts).round().astype(int)
    sample = some_rows(rows.x, 4000)
    columns: list[int] = []
    starts: list[float] = []
    ends: list[float] = []
    for column, count in zip(rows.numbers[counts > 1], counts[counts > 1], strict=True):
        values = np.sort(sample[:, column])
        values = values[~np.isnan(values)]
        places = np.linspace(0, len(values) - 1, count + 1 if len(values) else 0)
        if len(knots := np.unique(values[places.astype(int)])) > 2:
            columns += [column] * (len(knots) - 1)
            starts += knots[:-1].tolist()
            ends += knots[1:].tolist()
    first, last = np.array([starts, ends], np.float32)
    owners = np.array(columns, np.intp)
    heights = SPAN / np.sqrt(np.bincount(owners)[owners], dtype=np.float32)
    return Pieces(owners, first, 1 / (last - first).clip(1e-9), heights)
