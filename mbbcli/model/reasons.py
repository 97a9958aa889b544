"""How much each column moves a rule's answer."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, Ints, best_other, in_blocks
from mbbcli.engine.numerics.columns import some_rows
from mbbcli.engine.posteriors.estimate import Posteriors
from mbbcli.engine.scoring import decided
from mbbcli.engine.training.trained import Trained
from mbbcli.model.usage import feature_columns
from mbbcli.threads import one_thread, shared_map

ODDS_FLOOR = 1e-30  # under both probabilities, so that log-odds stay finite
STATE_CELLS = 1 << 19
EFFECT_ROWS = 64


class Reasons(NamedTuple):
    """For each row, log_odds = ln(p of the prediction / p of the runner-up) = base + Σ parts."""

    predictions: Ints
    runners_up: Ints
    log_odds: Floats
    base: Floats  # the mean of those log-odds over the background
    contributions: Floats  # (n, d)


def reasons(rule: Posteriors, costs: Floats, background: Floats, x: Floats) -> Reasons:
    """Shapley values against the background, by sampled orders (Štrumbelj and Kononenko, 2014).

    A walk starts at a background row, and takes the row's cells one at a time. Each column is
    credited with the change that it makes. Each order is walked backwards too, so effects of one
    column or of two are exact. All rows get the same walks, and so depend on no other row.
    """
    used, owners = np.unique(feature_columns(rule, x.shape[1]), return_inverse=True)
    features_of, posteriors_of = _in_two(rule)
    background = background.repeat(2, axis=0)
    orders = _orders(len(background), len(used))
    turns = orders.argsort(axis=1)[:, owners].T  # (features, walks)
    moves = [np.nonzero(turns == step) for step in range(len(used))]
    starts = features_of(background).T

    def explained(x: Floats) -> Reasons:
        posteriors, rows = rule(x.astype(np.float64)), np.arange(len(x))
        first = decided(posteriors, costs)
        second = best_other(posteriors * (costs / costs.max()), first)
        ends = _log_odds(posteriors[rows, first], posteriors[rows, second])
        before = _log_odds(at_start[:, first], at_start[:, second])  # (walks, n)
        base, parts = before.mean(axis=0), np.zeros((x.shape[1], len(x)))
        own, state = features_of(x).T, starts[:, :, None].repeat(len(x), axis=2)
        for step, (features, walks) in enumerate(moves):
            after = ends
            if step < len(moves) - 1:
                state[features, walks] = own[features]
                p = posteriors_of(state.reshape(len(state), -1).T).reshape(len(orders), len(x), -1)
                after = _log_odds(p[:, rows, first], p[:, rows, second])
            np.add.at(parts, used[orders[:, step]], (after - before) / len(orders))
            before = after
        return Reasons(first, second, ends, base, parts.T)

    size = max(STATE_CELLS // (len(orders) * (len(starts) + len(costs) + 32)), 1)
    with one_thread():
        at_start = rule(background.astype(np.float64))
        blocks = shared_map(explained, np.split(x, range(size, len(x), size)))
        return Reasons(*map(np.concatenate, zip(*blocks, strict=True)))


def mean_effects(rule: Posteriors, costs: Floats, background: Floats) -> Floats:
    """(d,): the mean size of each column's contribution to rows like the training rows."""
    rows = some_rows(background, EFFECT_ROWS)
    effects: Floats = np.abs(reasons(rule, costs, background, rows).contributions).mean(axis=0)
    return effects


def effect_curves(rule: Posteriors, background: Floats, column: int, values: Floats) -> Floats:
    """(values, C): how each value moves the log-odds of each class against the rest.

    This is the partial dependence (Friedman, 2001), less its mean over the column's own values.
    """
    tried = np.r_[values, background[:, column]]
    x = np.tile(background.astype(np.float64), (len(tried), 1))
    x[:, column] = tried.repeat(len(background))
    with one_thread():
        p = in_blocks(rule, x, x.shape[1])
    # 1 − p would lose every digit where p is nearly 1.
    is_best = np.arange(p.shape[1]) == p.argmax(axis=1)[:, None]
    rest = np.where(is_best, p.sum(axis=1, where=~is_best, keepdims=True), 1 - p)
    curves = _log_odds(p, rest).reshape(len(tried), len(background), -1).mean(axis=1)
    centred: Floats = curves[: len(values)] - curves[len(values) :].mean(axis=0)
    return centred


def _orders(walks: int, steps: int) -> Ints:
    """(walks, steps): random orders in all their rotations, each followed by its reverse."""
    pairs, rng = np.arange(walks) // 2, np.random.default_rng(0)
    drawn = rng.random((walks, steps)).argsort(axis=1)[pairs // max(steps, 1)]
    orders = np.array([np.roll(order, pair) for order, pair in zip(drawn, pairs, strict=True)])
    orders[1::2] = orders[1::2, ::-1]
    return orders


def _log_odds(p: Floats, q: Floats) -> Floats:
    logs: Floats = np.log(p.clip(ODDS_FLOOR) / q.clip(ODDS_FLOOR))
    return logs


def _in_two(rule: Posteriors) -> tuple[Callable[[Floats], Floats], Posteriors]:
    """The rule as features of one column each, and the rest. A walk then embeds no row anew."""
    if not isinstance(rule, Trained):
        return np.asarray, rule
    directions = rule.embedding.directions
    projection: Any = np.asarray if directions is None else lambda x: x @ directions
    return replace(rule.embedding, directions=None), replace(rule, embedding=projection)
