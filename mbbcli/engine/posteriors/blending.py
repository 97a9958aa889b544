"""The weighted sum of several estimates that fits the held-out labels best."""

from collections.abc import Sequence

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, Ints, one_hot
from mbbcli.engine.posteriors.estimate import Blend, Estimate
from mbbcli.engine.rows import Rows, each_fold

LEAST_WEIGHT = 0.05  # a member that earns less is not worth its time
LEANING = 40  # with few rows, the weights lean to being equal


def blend_weights(held_out: Floats, labels: Ints) -> Floats:
    """The weights, summing to 1, of least squared error for posteriors (members, n, C)."""
    return _best_weights(_error_products(held_out, labels), len(labels))


def _error_products(held_out: Floats, labels: Ints) -> Floats:
    """(members, members): the squared error of a blend is the quadratic form of its weights."""
    targets = one_hot(labels, held_out.shape[2])
    errors = (held_out - targets).reshape(len(held_out), -1).astype(np.float64)
    return errors @ errors.T


def _best_weights(products: Floats, rows: int) -> Floats:
    """Dropping the weakest member until all earn their place also keeps the weights positive.

    So no call to scipy's non-negative solver is needed.
    """
    kept = np.arange(len(products))
    products = products / max(products.diagonal().min(), 1e-9) + LEANING / rows * np.eye(len(kept))
    while True:
        shares = np.linalg.solve(products[kept[:, None], kept], np.ones(len(kept)))
        shares /= shares.sum()
        if shares.min() >= LEAST_WEIGHT:
            return np.bincount(kept, shares, len(products)).astype(np.float32)
        kept = np.delete(kept, shares.argmin())


def blended(estimates: Sequence[Estimate], rows: Rows) -> Estimate:
    """The best weighted sum of the estimates.

    A fold's own rows get the weights that the other folds choose, or they would look too good.
    """
    if len(estimates) == 1:
        return estimates[0]
    opinions, labels = np.array([each.held_out for each in estimates]), rows.labels[rows.held]
    folds = [np.flatnonzero(fold) for fold in each_fold(rows.folds[rows.held])]
    products = np.array([_error_products(opinions[:, fold], labels[fold]) for fold in folds])
    weights, held_out = _best_weights(products.sum(axis=0), len(labels)), np.empty_like(opinions[0])
    for fold, of_others in zip(folds, products.sum(axis=0) - products, strict=True):
        others = len(labels) - len(fold)
        own = _best_weights(of_others, others) if others else weights
        held_out[fold] = np.einsum("m,mnc->nc", own, opinions[:, fold])
    kept = [estimate for estimate, weight in zip(estimates, weights, strict=True) if weight]
    weights = weights[weights > 0]
    quick = Blend(weights, tuple(each.quick or each.posteriors for each in kept))
    blend = Blend(weights, tuple(each.posteriors for each in kept))
    owed = [w * e.relevance for w, e in zip(weights, kept, strict=True) if e.relevance is not None]
    relevance = sum(owed, np.zeros(len(rows.levels)))
    is_shareable = all(each.shareable for each in kept)
    return Estimate(blend, held_out, quick, is_shareable, relevance=relevance)
