"""Learning which features, or mixtures of them, the posteriors depend on.

A quick regression shows along which directions f changes: the average gradient outer product
(AGOP) of recursive feature machines (Radhakrishnan et al., 2024). Stretching those makes the next
regression better, and so on, for as long as rows that took no part in it agree.
"""

from typing import NamedTuple

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, Ints, one_hot, squared_norms
from mbbcli.engine.numerics.intervals import SURE
from mbbcli.engine.posteriors.contrasts import first_metrics
from mbbcli.engine.posteriors.metrics import (
    MOST_MATRIX_FEATURES,
    can_learn_matrix,
    mapped,
    scatter_power,
    unit_spread,
)
from mbbcli.engine.posteriors.smooth import SmoothRidge, smooth_ridge

LEAST_PILOT_ROWS, MOST_PILOT_ROWS = 80, 4000
MOST_PASSES = 6
PILOT_WIDTH = 1.3
STRETCH = 0.6  # the power of the gradients' mean square that makes the next metric
KEPT_VARIANCE = 0.995


class Pilot(NamedTuple):
    metric: Floats
    regression: SmoothRidge
    losses: Floats  # the squared error of each held-out row

    @property
    def loss(self) -> float:
        return float(self.losses.sum())


def learned_metric(x: Floats, labels: Ints, classes: int, rival: Floats) -> Floats | None:
    """A metric that surely suits the shuffled rows better than the rival does, or None."""
    x, labels = x[:MOST_PILOT_ROWS], labels[:MOST_PILOT_ROWS]
    if len(x) < LEAST_PILOT_ROWS or x.shape[1] == 1:
        return None
    learning, targets = len(x) * 3 // 4, one_hot(labels, classes)

    def regress(z: Floats) -> SmoothRidge:
        return smooth_ridge(z, labels[: len(z)], classes, None, PILOT_WIDTH, least_landmarks=1)[0]

    def pilot(metric: Floats) -> Pilot:
        z = mapped(x, metric)
        regression = regress(z[:learning])
        losses = squared_norms(regression(z[learning:]) - targets[learning:])
        return Pilot(metric, regression, losses)

    def best_pilot(metrics: list[Floats]) -> Pilot:
        pilots = [pilot(unit_spread(metric, x)) for metric in metrics]
        return min(pilots, key=lambda pilot: pilot.loss)

    baseline = best_pilot([rival])
    latest = best_pilot(first_metrics(x[:learning], targets[:learning]))
    best = min(baseline, latest, key=lambda pilot: pilot.loss)
    hopeful = latest.loss < 1.1 * baseline.loss
    for _ in range(MOST_PASSES if hopeful else 0):
        latest = best_pilot(_next_metrics(latest.metric, latest.regression, x))
        if latest.loss > 0.99 * best.loss:
            break
        best = latest

    gains = baseline.losses - best.losses
    if gains.sum() <= SURE * gains.std() * len(gains) ** 0.5:
        return None
    # The choice is made, so the held-out rows may now help.
    metrics = _next_metrics(best.metric, regress(mapped(x, best.metric)), x)
    of_its_kind = next(metric for metric in metrics if metric.ndim == best.metric.ndim)
    return unit_spread(main_part(of_its_kind), x)


def _next_metrics(metric: Floats, regression: SmoothRidge, x: Floats) -> list[Floats]:
    """From the mean outer product of ∇f: its diagonal, and the whole of it."""
    gradients = mapped(regression.gradients(mapped(x[:600], metric)), metric.T)
    gradients /= np.abs(gradients).max() or 1
    diagonal = (squared_norms(gradients.T) + 1e-12) ** STRETCH
    if not can_learn_matrix(x):
        return [diagonal]
    return [diagonal, scatter_power(gradients, STRETCH)]


def main_part(metric: Floats) -> Floats:
    """The metric without the directions that it all but ignores."""
    if metric.ndim == 2:
        axes, lengths, _ = np.linalg.svd(metric, full_matrices=False)
        stretched: Floats = axes * lengths
        return stretched[:, : _rank(lengths)]
    order = np.argsort(-metric)
    kept = order[: _rank(metric[order])]
    if len(kept) > MOST_MATRIX_FEATURES:
        return metric
    return np.where(np.arange(len(metric))[:, None] == kept, metric[kept], 0)


def _rank(lengths: Floats) -> int:
    variances = np.cumsum(lengths**2)
    return 1 + int(variances.searchsorted(KEPT_VARIANCE * variances[-1]))
