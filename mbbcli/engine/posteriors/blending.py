"""The weighted sum of several estimates that fits the held-out labels best."""

from collections.abc import Sequence

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, Ints, one_hot
from mbbcli.engine.posteriors.estimate import Blend, Estimate
from mbbcli.engine.rows import Rows, each_fold

LEAST_WEIGHT = 0.1  # a member that earns less is not worth its time
LEANING = 10  # with few rows, the weights lean to being equal


def blend_weights(held_out: Floats, labels: Ints) -> Floats:
    """The weights, summing to 1, of least squared error for posteriors (members, n, C).

    Dropping the weakest member until all earn their place also keeps the weights positive,
    so no call to scipy's non-negative solver is needed.
    """
    targets = one_hot(labels, held_out.shape[2])
    residuals = (held_out - targets).reshape(len(held_out), -1).astype(np.float64)
    products = residuals @ residuals.T
    products /= max(products.diagonal().min(), 1e-9)
    products += LEANING / len(labels) * np.eye(len(products))
    kept = np.arange(len(products))
    while True:
        shares = np.linalg.lstsq(products[np.ix_(kept, kept)], np.ones(len(kept)))[0]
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
    weights = blend_weights(opinions, labels)
    held_out = np.tensordot(weights, opinions, 1)
    for fold in each_fold(rows.folds[rows.held]):
        if not fold.all():
            of_others = blend_weights(opinions[:, ~fold], labels[~fold])
            held_out[fold] = np.tensordot(of_others, opinions[:, fold], 1)
    kept = [estimate for estimate, weight in zip(estimates, weights, strict=True) if weight]
    weights = weights[weights > 0]
    quick = Blend(weights, tuple(each.quick or each.posteriors for each in kept))
    return Estimate(Blend(weights, tuple(each.posteriors for each in kept)), held_out, quick=quick)
