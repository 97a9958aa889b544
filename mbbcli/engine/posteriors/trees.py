"""Gradient-boosted trees, by LightGBM: the member for thresholds, gaps and categories."""

from collections.abc import Sequence
from functools import partial
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mbbcli.engine.categories import FEW_CATEGORIES, class_shares, codes_of
from mbbcli.engine.embedding import Block, Columns, Embedding, Lookup
from mbbcli.engine.numerics.arrays import Floats, Ints, some
from mbbcli.engine.numerics.columns import LARGE_SAMPLE
from mbbcli.engine.posteriors.booster import Trees, lightgbm
from mbbcli.engine.posteriors.estimate import MOST_SCORED_CLASSES, Chain, Estimate, bagged, in_turns
from mbbcli.engine.rows import Rows, each_fold
from mbbcli.threads import job_count, shared_map

MOST_ROUNDS = 1000
RATE, HIGHEST_RATE = 0.085, 0.3  # the first is for one model; a mean of k has 1/√k of its noise
# Spans of training, in rounds times the rate.
SLOW_SPAN = 12  # a loss that falls for longer shows little noise, so the rate then rises
PATIENCE, LEAST_GAIN = 2.2, 1e-4  # so long a span must remove this share of the first loss
TREE_SHARE = 0.6  # of the columns, that each tree sees
LEAST_COLUMNS, MOST_COLUMNS = 8, 100  # of a tree
CAUTIOUS_ROWS = 200_000  # past these, noise in a tree falls as 1/√n, so the rate and shares rise
# Folds split categories into two sets, or one from the rest, in turns: unlike trees average better.
ONE_HOT_LIMITS = (4, 128)
THREAD_ROWS = 10_000  # on fewer, a further thread within one tree only waits
CLEAR_LOG_ODDS = 4.5  # 99 to 1
ALL_BINS = 64_000  # of a wide table, since each leaf keeps a histogram of them all
# A column with more categories becomes class shares: for ordinary trees, and for randomised ones.
MOST_SPLIT_CATEGORIES, FEWEST_SHARED = 255, 5
SHARE_PARTS = 8
SCARCE_ROWS = 12  # for each class and column
MANY_CLASSES = 30  # each needs a tree a round; past these the rate rises, and one set must do
PARAMETERS = {
    # In LightGBM's source these two are also the least rows of a split's side and of a category.
    "min_data_per_group": 10,
    "cat_smooth": 5,
    "min_data_in_leaf": 3,
    "lambda_l2": 0.1,
    "min_data_in_bin": 1,
    "bin_construct_sample_cnt": 2 * LARGE_SAMPLE,
    "feature_pre_filter": False,
    "enable_bundle": False,  # the search for bundles takes most of a wide table's time
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


def invites_chance_splits(rows: Rows) -> bool:
    """Whether rows are scarce or categories many. Only then do randomised trees repay the time."""
    is_scarce = len(rows) < SCARCE_ROWS * rows.classes * len(rows.levels)
    has_many = bool(rows.levels.max() > FEW_CATEGORIES + 1)
    return (is_scarce or has_many) and rows.classes <= MANY_CLASSES


def boosted_trees(
    rows: Rows, rng: np.random.Generator, randomised: bool = False
) -> Estimate | None:
    """A model for each fold, all stopped together on their held-out loss, and then averaged.

    `randomised` trees try one random threshold in each column, which gives smoother posteriors.
    """
    # Few rows bear few trees, which would never get to see most columns.
    is_too_wide = len(rows.levels) > MOST_COLUMNS * len(rows)
    if rows.classes > MOST_SCORED_CLASSES or is_too_wide:
        return None
    lgb, folds = lightgbm(), each_fold(rows.folds)
    as_shares = rows.levels > (FEWEST_SHARED if randomised else MOST_SPLIT_CATEGORIES)
    boldness = sqrt(max(len(rows) / CAUTIOUS_ROWS, 1))
    haste = max(rows.classes / MANY_CLASSES, 1)
    rate = min(RATE * boldness * sqrt(haste * len(folds)), HIGHEST_RATE)
    task = {"objective": "multiclass", "num_class": rows.classes}
    parameters = {
        **({"objective": "binary"} if rows.classes == 2 else task),
        "num_leaves": int(np.clip(sqrt(len(rows)) / (1 if randomised else 3), 6, 127)),
        "learning_rate": rate,
        "extra_trees": randomised,
        "num_threads": max(min(job_count() // len(folds), len(rows) // THREAD_ROWS), 1),
        **PARAMETERS,
    }
    categories = np.flatnonzero(rows.levels[~as_shares]).tolist()

    def started(fold: NDArray[np.bool_], limit: int, rng: np.random.Generator) -> tuple[Any, Block]:
        lightgbm()  # quietens this thread
        learns = rows.take(np.flatnonzero(~fold))
        view, x = with_class_shares(learns, as_shares, rng)
        columns = x.shape[1]
        seen = np.clip(TREE_SHARE * boldness * columns, LEAST_COLUMNS, MOST_COLUMNS)
        bins = min(int(np.clip(len(rows) // 20, 63, 255)), max(ALL_BINS // columns, 15))
        own = parameters | {
            "feature_fraction": min(float(seen) / columns, 1),
            "max_bin": bins,
            "max_cat_to_onehot": limit,
            "seed": int(rng.integers(2**31)),
        }
        table = partial(lgb.Dataset, categorical_feature=categories, params=own)
        sample = _binning_sample(learns, bins, rng)
        binning = None if sample is None else table(x[sample], learns.labels[sample])
        training = table(x, learns.labels, binning)
        booster = lgb.Booster(own, training)
        booster.add_valid(table(view(rows.x[fold]), rows.labels[fold], training), "held out")
        return booster, view

    limits = np.resize(ONE_HOT_LIMITS, len(folds)).tolist()
    boosters, views = zip(*shared_map(started, folds, limits, rng.spawn(len(folds))), strict=True)
    kept = _boost(boosters, rate)
    trees = list(shared_map(Trees.of, boosters, kept))
    pairs = zip(boosters, kept, strict=True)
    gains = np.sum([each.feature_importance("gain", rounds) for each, rounds in pairs], axis=0)
    relevance = np.zeros(len(as_shares))
    relevance[~as_shares] = gains[: (~as_shares).sum()]
    whole = [Chain(pair) for pair in zip(views, trees, strict=True)]
    hasty = [
        Chain((v, partial(t, clear=CLEAR_LOG_ODDS))) for v, t in zip(views, trees, strict=True)
    ]
    quick = partial(in_turns, hasty)
    return bagged(whole, rows)._replace(
        relevance=relevance / (gains.sum() or 1), quick=quick, shareable=True
    )


def _binning_sample(rows: Rows, bins: int, rng: np.random.Generator) -> Ints | None:
    """Where a class would fill less than a few bins, rows that favour it, so that it gets more."""
    if rows.counts.min() * bins > 4 * len(rows):
        return None
    count = min(len(rows), LARGE_SAMPLE)
    return np.concatenate([some(len(rows), count, rng), rows.draw(count, rng)[0]])


def with_class_shares(
    rows: Rows, as_shares: NDArray[np.bool_], rng: np.random.Generator
) -> tuple[Block, Floats]:
    """A view that turns some columns of categories into class shares, and the rows in that view.

    A row's own label would give itself away, so its shares come from other parts of the rows.
    """
    plain = Columns(np.flatnonzero(~as_shares))
    if not as_shares.any():
        return plain, rows.x
    parts = each_fold(rng.permutation(rows.units.max() + 1)[rows.units] % SHARE_PARTS)
    lookups, features = [], [plain(rows.x)]
    for column in np.flatnonzero(as_shares).tolist():
        codes, levels = codes_of(rows, column), int(rows.levels[column])
        lookups.append(Lookup(column, class_shares(codes, levels, rows.labels, rows.classes)))
        features.append(lookups[-1](rows.x))
        for part in parts:
            of_others = class_shares(codes[~part], levels, rows.labels[~part], rows.classes)
            features[-1][part] = of_others[codes[part]]
    return Embedding((plain, *lookups)), np.hstack(features)


def _boost(boosters: Sequence[Any], first_rate: float) -> list[int]:
    """Add trees until the held-out loss stops falling, and give each fold's rounds to keep.

    The other folds choose them, if there are any, or a fold's held-out rows would look too good.
    """

    def grow(booster: Any, rate: float, rounds: int) -> list[float]:
        lightgbm()  # quietens this thread
        if rate > first_rate:
            booster.reset_parameter({"learning_rate": rate})
        losses = []
        for _ in range(rounds):
            booster.update()
            losses.append(booster.eval_valid()[0][2])
        return losses

    by_fold, patience = np.empty((0, len(boosters))), round(PATIENCE / first_rate)
    while (done := len(by_fold)) < MOST_ROUNDS:
        rate = min(first_rate * max(done * first_rate / SLOW_SPAN, 1), HIGHEST_RATE)
        # Until the patience could run out, the folds need not wait for each other.
        rounds = min(_rounds_left(by_fold.sum(axis=1), patience), MOST_ROUNDS - done)
        if not rounds:
            break
        more = shared_map(partial(grow, rate=rate, rounds=rounds), boosters)
        by_fold = np.vstack([by_fold, np.transpose(list(more))])
    of_others = by_fold.sum(axis=1, keepdims=True) - by_fold * (len(boosters) > 1)
    return [int(best) + 1 for best in of_others.argmin(axis=0)]


def _rounds_left(losses: Floats, patience: int) -> int:
    """What remains of the patience since the loss first came within `LEAST_GAIN` of its least."""
    if not len(losses):
        return patience + 1
    first_as_good = np.argmax(losses < losses.min() + LEAST_GAIN * losses[0])
    return max(int(first_as_good) + 1 + patience - len(losses), 0)
