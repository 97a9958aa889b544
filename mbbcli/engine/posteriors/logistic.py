"""Logistic regression on piecewise-linear features: the member for effects that simply add up."""

from typing import Any

import numpy as np

from mbbcli.engine.categories import FEW_CATEGORIES, codes_of
from mbbcli.engine.embedding import Embedding, Lookup, threshold_embedding
from mbbcli.engine.numerics.arrays import Floats, log_softmax, one_hot, softmax
from mbbcli.engine.parts import Part
from mbbcli.engine.posteriors.estimate import MOST_SCORED_CLASSES, Chain, Estimate, bagged
from mbbcli.engine.rows import Rows, each_fold
from mbbcli.threads import one_thread

RIDGE = 8.0  # the weight of ½‖w‖² beside the summed loss
SOLVER = {"maxiter": 25, "maxcor": 5, "ftol": 1e-4}


class Logistic(Part):
    weights: Floats  # (features, C)
    intercept: Floats

    def __call__(self, x: Floats) -> Floats:
        return softmax(x @ self.weights + self.intercept)


def logistic_regression(rows: Rows, rng: np.random.Generator) -> Estimate | None:
    """All folds' regressions are solved as one problem, and their weights are then averaged."""
    from scipy.optimize import minimize

    if rows.classes > MOST_SCORED_CLASSES:
        return None
    many = np.flatnonzero(rows.levels > FEW_CATEGORIES).tolist()
    blocks = [b for b in threshold_embedding(rows).blocks if getattr(b, "column", -1) not in many]
    x, marks, folds = Embedding(tuple(blocks))(rows.x), _one_hot(rows, many), each_fold(rows.folds)
    centre, dense = x.mean(axis=0), x.shape[1]
    # In these units the loss curves about equally in every weight, so a few steps are enough.
    squares = np.r_[len(x) * x.var(axis=0), marks.sum(axis=0)]
    units = (np.r_[0.1 * squares + RIDGE, 0.1 * len(x)] ** -0.5).astype(np.float32)
    shape = rows.classes, len(folds), len(units)
    learns, targets = ~np.array(folds), one_hot(rows.labels, rows.classes).T[:, None]
    priors = np.log((targets * learns).sum(axis=2, keepdims=True) + 0.1)
    x -= centre

    def loss(flat: Floats) -> tuple[float, Floats]:
        both = flat.astype(np.float32).reshape(shape) * units
        weights = both[..., :-1].reshape(-1, len(squares))
        scores = weights[:, :dense] @ x.T
        if many:
            scores += (marks @ weights[:, dense:].T).T
        scores = scores.reshape(*shape[:2], -1) + both[..., -1:] + priors
        logs = log_softmax(scores.reshape(rows.classes, -1).T).T.reshape(scores.shape)
        errors = ((np.exp(logs) - targets) * learns).reshape(-1, len(x))
        of_marks = [(marks.T @ errors.T).T] if many else []
        d_weights = np.hstack([errors @ x, *of_marks]) + RIDGE * weights
        gradient = np.column_stack([d_weights, errors.sum(axis=1)]) * units
        value = RIDGE / 2 * np.vdot(weights, weights) - (logs * targets * learns).sum(dtype=float)
        return float(value), gradient.ravel().astype(np.float64)

    with one_thread():
        found = minimize(
            loss, np.zeros(np.prod(shape)), jac=True, method="L-BFGS-B", options=SOLVER
        )  # type: ignore[call-overload]
    solved = found.x.astype(np.float32).reshape(shape) * units
    solved[..., -1:] += priors

    def regression(both: Floats) -> Chain:
        """A many-valued column looks up its effect on the scores, which passes on as it is."""
        weights, *effects = np.split(both.T, np.cumsum([dense, *(rows.levels[many] + 1)]))[:-1]
        passed = np.tile(np.eye(rows.classes, dtype=np.float32), (len(many), 1))
        last = Logistic(np.vstack([weights, passed]), both[:, -1] - centre @ weights)
        return Chain((Embedding((*blocks, *map(Lookup, many, effects))), last))

    by_fold = [regression(solved[:, place]) for place in range(len(folds))]
    mean, held_out = regression(solved.mean(axis=1)), bagged(by_fold, rows).held_out
    evenly = np.full(len(rows.levels), 1 / len(rows.levels))
    return Estimate(mean, held_out, shareable=True, relevance=evenly)


def _one_hot(rows: Rows, columns: list[int]) -> Any:
    """A sparse matrix with a feature for each category of these columns."""
    from scipy.sparse import csr_array

    firsts = np.cumsum([0, *(rows.levels[columns] + 1)])
    codes = np.array([codes_of(rows, column) for column in columns], int).reshape(-1, len(rows))
    places, starts = (codes.T + firsts[:-1]).ravel(), len(columns) * np.arange(len(rows) + 1)
    return csr_array((np.ones(len(places), np.float32), places, starts), (len(rows), firsts[-1]))
