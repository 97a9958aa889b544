"""The default estimator: a blend of kernel ridge regressions of the one-hot labels."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mbbcli.engine.arrays import Floats, Ints, in_blocks, one_hot
from mbbcli.engine.metrics import mapped, whitening
from mbbcli.engine.posteriors.base import Estimator, LeftOut, regret
from mbbcli.engine.posteriors.densities import MOST_FEATURES, ClassDensities
from mbbcli.engine.posteriors.local import LocalRidge, has_detail
from mbbcli.engine.posteriors.relevance import learned_metric
from mbbcli.engine.posteriors.smooth import SmoothRidge
from mbbcli.engine.posteriors.warp import TailWarp

KERNEL_ROWS = 20_000  # further rows are spare, and go to the class densities
LEAST_SPARE_ROWS = 5_000
MOST_SPARE_CELLS = 10_000_000
WIDTHS = (4.0, 0.6)
LEAST_WEIGHT = 0.1


class Member(NamedTuple):
    posteriors: Callable[[Floats], Floats]
    residuals: Floats  # of the rows, each when it was left out
    metric: Floats | None = None


class Kernel(Estimator):
    def __init__(self, x: Floats, y: Ints, classes: int, rng: np.random.Generator) -> None:
        order = rng.permutation(len(x))
        rows, spare = order[:KERNEL_ROWS], order[KERNEL_ROWS:][: MOST_SPARE_CELLS // x.shape[1]]
        used, targets = x[rows], np.ascontiguousarray(one_hot(y[rows], classes))

        # Where distances are measured.
        self._warp = TailWarp(used)
        warped = self._warp(used)
        whitened = whitening(warped, y[rows])
        learned = learned_metric(warped, targets, whitened)
        metrics = [whitened] if learned is None else [learned, whitened]

        # The members: smooth ones, then local ones if detail remains.
        z = mapped(warped, metrics[0])
        members = [self._member(SmoothRidge(z, targets, width), metrics[0]) for width in WIDTHS]
        if len(spare) >= LEAST_SPARE_ROWS and x.shape[1] <= MOST_FEATURES:
            densities = ClassDensities(x[spare], y[spare], classes, metrics[0], rng)
            members.append(Member(densities, targets - densities(used)))
        unexplained = min((member.residuals for member in members), key=np.linalg.norm)
        for metric in metrics:  # both, since a smooth pilot misses what matters only close up
            z = mapped(warped, metric)
            if has_detail(z, unexplained):
                members.append(self._member(LocalRidge(z, targets, rng), metric))

        residuals = np.array([member.residuals for member in members])
        weights = blend_weights(residuals)
        kept = np.flatnonzero(weights)
        self._blend = [(weights[place], members[place].posteriors) for place in kept]
        self.left_out = LeftOut(rows, targets - np.tensordot(weights, residuals, 1))

        if learned is not None and all(members[place].metric is learned for place in kept):
            self.directions = self._span(used[:2000], learned)
        if self.directions is None and x.shape[1] > len(x):
            self.directions = linear_trends(used, targets)

    def posteriors(self, x: Floats) -> Floats:
        def blended(block: Floats) -> Floats:
            parts: list[Floats] = [weight * posteriors(block) for weight, posteriors in self._blend]
            return sum(parts[1:], parts[0])

        return in_blocks(blended, x, 32)

    def _member(self, ridge: SmoothRidge | LocalRidge, metric: Floats) -> Member:
        warp = self._warp
        return Member(lambda x: ridge(mapped(warp(x), metric)), ridge.left_out_residuals, metric)

    def _span(self, x: Floats, metric: Floats) -> Floats | None:
        """The metric's directions before the warp, if rows lose nothing when put onto them."""
        if metric.ndim == 1 or metric.shape[1] == x.shape[1]:
            return None
        directions: Floats = np.linalg.qr(self._warp.slopes(x)[:, None] * metric).Q
        loss = regret(self.posteriors(x), self.predict(x @ directions @ directions.T))
        return directions if loss < 0.15 / len(self.left_out.rows) ** 0.5 else None


def linear_trends(x: Floats, targets: Floats) -> Floats:
    """The directions of a linear ridge fit: all that fewer rows than features can show."""
    gram = x @ x.T + x.shape[1] * np.eye(len(x), dtype=x.dtype)
    trends = x.T @ np.linalg.solve(gram, targets - targets.mean(axis=0))
    return np.linalg.svd(trends, full_matrices=False).U[:, : max(targets.shape[1] - 1, 1)]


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
