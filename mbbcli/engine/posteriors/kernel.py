"""The default estimator: a blend of kernel ridge regressions of the one-hot labels."""

from typing import NamedTuple

import numpy as np

from mbbcli.engine.arrays import Floats, Ints, in_blocks, one_hot
from mbbcli.engine.metrics import mapped, whitening
from mbbcli.engine.posteriors.base import Estimator, LeftOut, regret
from mbbcli.engine.posteriors.local import LocalRidge
from mbbcli.engine.posteriors.relevance import learned_metric
from mbbcli.engine.posteriors.smooth import SmoothRidge

MOST_ROWS = 30_000
WIDTHS = (4.0, 0.6)
LEAST_WEIGHT = 0.1
TAIL = (3.0, 2.0)


class Member(NamedTuple):
    metric: Floats
    regression: SmoothRidge | LocalRidge


class TailWarp:
    """asinh about each feature's median: almost linear for a Gaussian, a logarithm for a tail."""

    def __init__(self, x: Floats) -> None:
        x = x[:2000]
        self._median = np.sort(x, axis=0)[len(x) // 2]
        typical = np.abs(x - self._median).mean(axis=0).clip(1e-2)  # 0.8 for a Gaussian
        self._knee = TAIL[0] * typical ** TAIL[1]
        self._height = np.sqrt(self._knee)

    def __call__(self, x: Floats) -> Floats:
        warped: Floats = np.arcsinh((x - self._median) / self._knee) * self._height
        return warped


class Kernel(Estimator):
    def __init__(self, x: Floats, y: Ints, classes: int, rng: np.random.Generator) -> None:
        rows = rng.permutation(len(x))[:MOST_ROWS]
        x, y = x[rows], y[rows]
        targets = np.ascontiguousarray(one_hot(y, classes))
        self._warp = TailWarp(x)
        warped = self._warp(x)

        whitened = whitening(warped, y)
        learned = learned_metric(warped, targets, whitened)
        metric = whitened if learned is None else learned
        z, landmarks = mapped(warped, metric), max(64, int(2.5 * len(x) ** 0.5))
        members = [Member(metric, SmoothRidge(z, targets, landmarks, width)) for width in WIDTHS]
        members.append(Member(metric, LocalRidge(z, targets, rng)))
        if learned is not None:  # a smooth pilot can miss features that only matter close up
            members.append(Member(whitened, LocalRidge(mapped(warped, whitened), targets, rng)))

        residuals = np.array([member.regression.left_out_residuals for member in members])
        self.weights = weights = blend_weights(residuals)
        self._blend = [(w, m) for w, m in zip(weights.tolist(), members, strict=True) if w > 0]
        self.left_out = LeftOut(rows, targets - np.tensordot(weights, residuals, 1))
        if learned is not None and learned.ndim == 2 and learned.shape[1] < x.shape[1]:
            self.directions = self._directions(x[:2000], learned)

    def posteriors(self, x: Floats) -> Floats:
        def blended(block: Floats) -> Floats:
            warped = self._warp(block)
            parts = [
                w * regression(mapped(warped, metric)) for w, (metric, regression) in self._blend
            ]
            return sum(parts[1:], parts[0])

        return in_blocks(blended, x, 32)

    def _directions(self, x: Floats, metric: Floats) -> Floats | None:
        """The metric's span before the warp, if rows lose nothing when projected onto it."""
        slopes = (self._warp(x) * x).sum(axis=0) / (x * x).sum(axis=0).clip(1e-6)
        directions: Floats = np.linalg.qr(slopes[:, None] * metric).Q
        loss = regret(self.posteriors(x), self.predict(x @ directions @ directions.T))
        return directions if loss < 0.002 else None


def blend_weights(residuals: Floats) -> Floats:
    """The weights, summing to 1, whose blend of residuals (members, n, C) is the smallest.

    A member that earns little is dropped, which also saves its time at every anchor.
    """
    flat = residuals.reshape(len(residuals), -1).astype(np.float64)
    products = flat @ flat.T
    products /= products.diagonal().min() or 1
    products += 3 / residuals.shape[1] * np.eye(len(flat))  # few rows: lean to equal weights
    kept = np.arange(len(flat))
    while True:
        shares = np.linalg.solve(products[np.ix_(kept, kept)], np.ones(len(kept)))
        shares /= shares.sum()
        if shares.min() >= LEAST_WEIGHT:
            return np.bincount(kept, shares, len(flat)).astype(residuals.dtype)
        kept = np.delete(kept, shares.argmin())
