"""Logistic regression on piecewise-linear features: the member for effects that simply add up."""

import numpy as np

from mbbcli.engine.embedding import threshold_embedding
from mbbcli.engine.numerics.arrays import Floats, log_softmax, one_hot, softmax, some
from mbbcli.engine.parts import Part
from mbbcli.engine.posteriors.estimate import Chain, Estimate, bagged
from mbbcli.engine.rows import Rows, each_fold
from mbbcli.threads import one_thread

RIDGE = 8.0  # the weight of ½‖w‖² beside the summed loss
STEPS = 25
MOST_CELLS = 20_000_000  # further rows no longer move a linear model
MOST_CLASSES = 100  # each step scores every class at every row


class Logistic(Part):
    weights: Floats  # (features, C)
    intercept: Floats

    def __call__(self, x: Floats) -> Floats:
        return softmax(x @ self.weights + self.intercept)


def logistic_regression(rows: Rows, rng: np.random.Generator) -> Estimate | None:
    """All folds' regressions are solved as one problem, and their weights are then averaged."""
    from scipy.optimize import minimize

    if rows.classes > MOST_CLASSES:
        return None
    embedding = threshold_embedding(rows)
    features = embedding(rows.x[:1]).shape[1]
    used = some(len(rows), MOST_CELLS // (features + rows.classes), rng)
    x, labels, folds = embedding(rows.x[used]), rows.labels[used], each_fold(rows.folds)
    centre = x.mean(axis=0)
    # In these units the loss curves about equally in every weight, so a few steps are enough.
    units = np.r_[(0.1 * len(x) * x.var(axis=0) + RIDGE) ** -0.5, (0.1 * len(x)) ** -0.5].astype(
        np.float32
    )
    shape = rows.classes, len(folds), features + 1
    learns, targets = ~np.array(folds)[:, used], one_hot(labels, rows.classes).T[:, None]
    priors = np.log(rows.counts + 0.1, dtype=np.float32)[:, None, None]
    x -= centre

    def loss(flat: Floats) -> tuple[float, Floats]:
        both = flat.astype(np.float32).reshape(shape) * units
        weights, intercepts = both[..., :-1], both[..., -1:] + priors
        scores = (weights.reshape(-1, features) @ x.T).reshape(*shape[:2], -1) + intercepts
        logs = log_softmax(scores.reshape(rows.classes, -1).T).T.reshape(scores.shape)
        errors = (np.exp(logs) - targets) * learns
        d_weights = (errors.reshape(-1, len(x)) @ x).reshape(weights.shape) + RIDGE * weights
        gradient = np.concatenate([d_weights, errors.sum(axis=2, keepdims=True)], axis=2) * units
        value = RIDGE / 2 * np.vdot(weights, weights) - (logs * targets * learns).sum(dtype=float)
        return float(value), gradient.ravel().astype(np.float64)

    options = {"maxiter": STEPS, "maxcor": 5, "ftol": 1e-4}
    with one_thread():
        found = minimize(
            loss, np.zeros(np.prod(shape)), jac=True, method="L-BFGS-B", options=options
        )  # type: ignore[call-overload]
    solved = found.x.astype(np.float32).reshape(shape) * units

    def regression(both: Floats) -> Chain:
        weights = both[:, :-1].T
        return Chain(
            (embedding, Logistic(weights, both[:, -1] + priors.ravel() - centre @ weights))
        )

    by_fold = [regression(solved[:, place]) for place in range(len(folds))]
    return Estimate(regression(solved.mean(axis=1)), bagged(by_fold, rows).held_out)
