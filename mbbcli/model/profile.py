"""What a model remembers of its training rows: a few aggregates, as unrounded standard scores."""

from dataclasses import replace
from math import ceil
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbbcli.engine.models.prototypes import Prototypes
from mbbcli.engine.numerics.arrays import Floats, Ints, in_blocks
from mbbcli.engine.numerics.columns import some_rows
from mbbcli.engine.parts import Arrays
from mbbcli.engine.posteriors.estimate import Posteriors
from mbbcli.engine.training.trained import Trained
from mbbcli.model.encoding import Encoder
from mbbcli.model.usage import feature_columns

LEAST_AGGREGATED = 5  # behind any aggregate
BINS = 11  # of a column; the last is for gaps
SAMPLE_ROWS, SAMPLE_CELLS = (500, 5000), 100_000
ALL_DESCRIBED = 100  # columns, past which those that the model ignores are not described
TYPICAL_CELLS = 3000  # or as many as the model has parameters
GAP = float(np.finfo(np.float32).max)  # stands for NaN in a file, which holds finite numbers only


class Profile(NamedTuple):
    background: Floats  # (up to 128, d) made-up rows, whose columns hold the training quantiles
    counts: NDArray[np.uint16]  # (d, BINS) of sampled rows in each bin; zeros if not described
    wins: Ints  # (K,) how many training rows each prototype wins
    typical: Floats  # (K, c) their typical values, if they are enough
    typical_columns: Ints  # (c,)

    @classmethod
    def of(cls, features: pd.DataFrame, encoder: Encoder, rule: Posteriors) -> Self:
        scores, levels = encoder.unrounded().transform, encoder.levels
        width = len(levels)
        used = np.unique(feature_columns(rule, width))
        kept = used if width > ALL_DESCRIBED else np.arange(width)
        size = int(np.clip(SAMPLE_CELLS // max(len(kept), 1), *SAMPLE_ROWS))
        rows = scores(features.iloc[some_rows(np.arange(len(features)), size)])
        x = rows[:, kept]
        # Explaining takes time in proportion to the columns times the made-up rows.
        halvings = 7 if width <= 8 else 5 if len(used) <= 20 else 4 if len(used) <= 48 else 3
        made_up = _made_up_rows(x, levels[kept], halvings)
        background = np.zeros((len(made_up), width), np.float32)
        counts = np.zeros((width, BINS), np.uint16)
        background[:, kept] = made_up
        for column, cells in zip(kept, x.T, strict=True):
            counts[column] = binned(cells, background[:, column], levels[column])
        if not (isinstance(rule, Trained) and isinstance(rule.model, Prototypes)):
            return cls(background, counts, used[:0], np.zeros((0, 0), np.float32), used[:0])
        winners = _winners(rule, encoder.transform(features))
        rows = rows if len(rows) == len(features) else scores(features)
        return cls(background, counts, *_typical(rows, levels, used, winners, rule.model))

    def arrays(self) -> Arrays:
        return {f"profile.{name}": np.nan_to_num(a, nan=GAP) for name, a in self._asdict().items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self | None:
        if not any(name.startswith("profile.") for name in arrays):
            return None
        own: Any = (arrays[f"profile.{name}"] for name in cls._fields)
        return cls(*(np.where(a == GAP, np.nan, a) if a.dtype.kind == "f" else a for a in own))


def binned(cells: Floats, quantiles: Floats, levels: int) -> Ints:
    """The counts between quantiles or, of categories, in the commonest ones and in the rest."""
    known = np.sort(quantiles[~np.isnan(quantiles)])
    if not levels:
        edges = known[np.linspace(0, len(known) - 1, BINS - 2).astype(int)] if len(known) else known
        # Just above each quantile, so that a value's last digit cannot move a tie to another bin.
        bins = (edges + 1e-6 * (1 + np.abs(edges))).searchsorted(cells)
        return np.bincount(np.where(np.isnan(cells), BINS - 1, bins), minlength=BINS)
    sizes = np.bincount(known.astype(int), minlength=levels)[: levels - 1]
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    bins = np.r_[ranks.clip(max=BINS - 2), BINS - 1, BINS - 2]  # then a blank, and any other
    return np.bincount(bins[np.fmin(cells, levels).astype(int)], minlength=BINS)


def _made_up_rows(x: Floats, levels: Ints, halvings: int) -> Floats:
    """A row for each of some equal groups of like rows.

    Groups' means would spread too little. So in each column they are only ranked, and each gets
    the quantile of its rank. That keeps every column's distribution, and roughly their dependence.
    """
    z = np.nan_to_num(np.where(levels, x, x.clip(-3, 3)), nan=3).astype(np.float32)
    z /= z.std(axis=0).clip(1e-6)
    count = 2 ** int(np.clip(np.log2(len(z) / LEAST_AGGREGATED), 0, halvings))
    groups = np.resize(z, (1, ceil(len(z) / count) * count, z.shape[1]))  # a few rows count twice
    while len(groups) < count:
        groups = _halves(groups)
    ranks = groups.mean(axis=1).argsort(axis=0).argsort(axis=0)
    below, above = _neighbours(np.sort(x, axis=0), (ranks + 0.5) / len(groups), len(x))
    return np.where(levels, below, (below + above) / 2)


def _halves(groups: Floats) -> Floats:
    """(g, n, d) → (2g, n / 2, d), across the direction of most spread, found by power iteration."""
    centred = groups - groups.mean(axis=1, keepdims=True)
    along = centred.sum(axis=2, keepdims=True)
    for _ in range(4):
        along = centred @ (centred.mT @ along)
        along /= np.abs(along).max(axis=1, keepdims=True).clip(1e-30)
    ordered: Floats = groups[np.arange(len(groups))[:, None], along[..., 0].argsort(axis=1)]
    return ordered.reshape(2 * len(groups), groups.shape[1] // 2, groups.shape[2])


def _neighbours(ordered: Floats, shares: Floats, count: Any) -> tuple[Floats, Floats]:
    """The two values around each quantile. Their mean is no single row's own."""
    first = np.clip(shares * count - 0.5, 0, np.maximum(count - 2, 0)).astype(int)
    below, above = (np.take_along_axis(ordered, place, axis=0) for place in (first, first + 1))
    return below, above


def _winners(rule: Trained, x: Floats) -> Ints:
    """The prototype that scores best at each row."""
    model: Any = rule.unpacked
    rivals = replace(model, teams=np.ones(len(model.centres), np.intp))  # each a class of its own
    return in_blocks(lambda block: rivals.scores(rule.embedding(block)).argmax(axis=1), x, 256)


def _typical(
    rows: Floats, levels: Ints, used: Ints, winners: Ints, model: Prototypes
) -> tuple[Ints, Floats, Ints]:
    count = len(model.centres)
    wins = np.bincount(winners, minlength=count)
    typical = np.zeros((count, len(used)), np.float32)
    for place, won in enumerate(np.split(np.argsort(winners), wins.cumsum()[:-1])):
        if len(won) >= LEAST_AGGREGATED:
            x = rows[won[:: 1 + len(won) // SAMPLE_ROWS[1]]]
            typical[place] = _typical_row(x[:, used], levels[used])
    # Of too many columns, those stay in which the prototypes differ most.
    spreads = np.nan_to_num(typical).clip(-3, 3).std(axis=0)
    most = max(TYPICAL_CELLS, model.size) // count
    kept = np.sort(np.argsort(-spreads, kind="stable")[:most])
    return wins, typical[:, kept], used[kept]


def _typical_row(x: Floats, levels: Ints) -> Floats:
    """Each column's median or commonest category. It is a gap only if most cells are."""
    present = len(x) - np.isnan(x).sum(axis=0)
    below, above = _neighbours(np.sort(x, axis=0), np.full((1, len(levels)), 0.5), present)
    row = np.where(2 * present < len(x), np.nan, (below + above)[0] / 2)
    for column in np.flatnonzero(levels):
        counts = np.bincount(np.fmin(x[:, column], levels[column]).astype(int))
        unnamed = counts[levels[column] - 1 :]  # blanks, and pooled categories
        if counts[: levels[column] - 1].any():
            unnamed *= 2 * unnamed > len(x)
        row[column] = counts.argmax() if counts.argmax() < levels[column] else np.nan
    return row
