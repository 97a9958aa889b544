"""The classic estimator: class shares among the ⌊√n⌋ nearest training rows."""

from math import isqrt

import numpy as np

from mbbcli.engine.arrays import Floats, Ints, in_blocks, one_hot, squared_distances
from mbbcli.engine.posteriors.base import Estimator, LeftOut

MOST_ROWS = 20_000
LEFT_OUT_ROWS = 1_000


class Neighbours(Estimator):
    def __init__(self, x: Floats, y: Ints, classes: int, rng: np.random.Generator) -> None:
        rows = rng.permutation(len(x))[:MOST_ROWS]
        self._x, self._targets = x[rows], one_hot(y[rows], classes)
        self._count = isqrt(len(rows))
        self.noise = 0.25 / self._count**0.5  # half the standard error of a share
        # A row is its own nearest neighbour: take one more, and withdraw its vote.
        votes = self._votes(self._x[:LEFT_OUT_ROWS], min(self._count + 1, len(rows)))
        others = (votes - self._targets[:LEFT_OUT_ROWS]).clip(0)
        self.left_out = LeftOut(rows[:LEFT_OUT_ROWS], _shares(others))

    def posteriors(self, x: Floats) -> Floats:
        return _shares(self._votes(x, self._count))

    def _votes(self, x: Floats, count: int) -> Floats:
        """Each class's rows among the nearest. Rows tied with the last all vote."""

        def votes(block: Floats) -> Floats:
            distances = squared_distances(block, self._x)
            reach = np.partition(distances, count - 1)[:, count - 1, None]
            return (distances <= reach).astype(np.float32) @ self._targets

        return in_blocks(votes, x, len(self._x))


def _shares(votes: Floats) -> Floats:
    shares: Floats = votes / votes.sum(axis=1, keepdims=True).clip(1)
    return shares
