"""Which features a small model can least do without."""

import numpy as np

from mbbcli.engine.models.base import Model
from mbbcli.engine.numerics.arrays import Floats, Ints, best_other, pair_signs, row_dots, sigmoid

MOST_SELECTED = 384  # any others follow in the order of their gain alone
SKETCH = 48  # directions, which stand for all the gradients
WEIGHTS = 16  # that a feature usually brings with it, at a byte each


def ranked_features(
    pilot: Model, x: Floats, prices: Floats, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """The features in the order of their gain for a byte, and the share of all gain that each has.

    A feature gains what the pilot's posteriors would lose, to first order, if it had to be guessed
    by linear regression from the features before it. So of two alike, one is enough.
    """
    forward = pilot.forward(x)
    first = forward.scores.argmax(axis=1)
    signs = pair_signs(first, best_other(forward.scores, first), forward.scores.shape[1])
    p = sigmoid(row_dots(forward.scores, signs))
    gradients = forward.input_pullback(signs * np.sqrt(p * (1 - p))[:, None])
    sketch = rng.standard_normal((SKETCH, len(x)), np.float32) @ gradients
    x, prices = x - x.mean(axis=0), prices + WEIGHTS
    alone = x.var(axis=0) * (sketch**2).sum(axis=0)
    kept, rest = np.split(np.argsort(-alone / prices), [MOST_SELECTED])
    covariance = (x[:, kept].T @ x[:, kept]).astype(np.float64) / len(x)
    order, gains = _forward_selection(covariance, sketch[:, kept] @ covariance, prices[kept])
    gains = np.r_[gains, alone[rest]]
    return np.r_[kept[order], rest], gains / (gains.sum() or 1)


def _forward_selection(covariance: Floats, effects: Floats, prices: Floats) -> tuple[Ints, Floats]:
    """A pivoted Cholesky factorisation, with the gain for a byte as its pivot."""
    left = covariance.diagonal().copy()
    floor = 1e-3 * left + 1e-9  # what is left of a feature below this is rounding
    factor, order, gains = np.zeros_like(covariance), [], []
    for step in range(len(left)):
        gain = np.where(left > floor, np.einsum("sd,sd->d", effects, effects) / (left + floor), -1)
        best = int((gain / prices).argmax())
        if step and gain[best] < 0:
            break
        size = max(left[best], floor[best]) ** 0.5
        factor[step] = (covariance[best] - factor[:step, best] @ factor[:step]) / size
        effects = effects - np.outer(effects[:, best] / size, factor[step])
        left -= factor[step] ** 2
        order.append(best)
        gains.append(max(gain[best], 0))
    return np.array(order), np.array(gains)
