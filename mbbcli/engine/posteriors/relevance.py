"""Learning which features, or mixtures of them, the posteriors depend on.

A quick regression shows along which directions f changes. Stretching those makes the next
regression better, and so on, for as long as rows that took no part in it agree.
"""

from typing import NamedTuple

import numpy as np

from mbbcli.engine.arrays import Floats, squared_norms
from mbbcli.engine.metrics import MOST_MATRIX_FEATURES, mapped, scatter_power, unit_spread
from mbbcli.engine.posteriors.smooth import SmoothRidge

LEAST_ROWS = 40
MOST_ROWS = 6000
MOST_PASSES = 6
WIDTH = 2.0
POWER = 0.6
SURE = 2.0  # standard errors by which the learned metric must beat the rival
KEPT_VARIANCE = 0.995


class Pilot(NamedTuple):
    metric: Floats
    regression: SmoothRidge
    losses: Floats  # squared error of each held-out row

    @property
    def loss(self) -> float:
        return float(self.losses.sum())


def learned_metric(x: Floats, targets: Floats, rival: Floats) -> Floats | None:
    """A metric that surely suits the shuffled rows better than the rival does, or None."""
    x, targets = x[:MOST_ROWS], targets[:MOST_ROWS]
    if len(x) < LEAST_ROWS or x.shape[1] == 1:
        return None
    best = baseline = _pilot(x, targets, rival)
    latest = _pilot(x, targets, unit_spread(np.ones(x.shape[1]), x))
    for _ in range(MOST_PASSES):
        pilots = [_pilot(x, targets, metric) for metric in _next_metrics(latest, x)]
        latest = min(pilots, key=lambda pilot: pilot.loss)
        if latest.loss > 0.99 * best.loss:
            break
        best = latest
    gains = baseline.losses - best.losses
    if gains.sum() <= SURE * gains.std() * len(gains) ** 0.5:
        return None
    # The choice is made, so the held-out rows may now help.
    on_all_rows = _regression(mapped(x, best.metric), targets)
    metrics = _next_metrics(best._replace(regression=on_all_rows), x)
    return unit_spread(_main_part(metrics[best.metric.ndim - 1]), x)


def _regression(z: Floats, targets: Floats) -> SmoothRidge:
    return SmoothRidge(z, targets, max(48, int(2.5 * len(z) ** 0.5)), WIDTH)


def _pilot(x: Floats, targets: Floats, metric: Floats) -> Pilot:
    z, learning = mapped(x, metric), len(x) * 3 // 4
    regression = _regression(z[:learning], targets[:learning])
    return Pilot(metric, regression, squared_norms(regression(z[learning:]) - targets[learning:]))


def _next_metrics(pilot: Pilot, x: Floats) -> list[Floats]:
    """From the mean outer product of ∇f: its diagonal, and the whole of it."""
    x = x[:600]
    gradients = mapped(pilot.regression.gradients(mapped(x, pilot.metric), 8), pilot.metric.T)
    gradients /= np.abs(gradients).max() or 1
    metrics = [(squared_norms(gradients.T) + 1e-12) ** POWER]
    if x.shape[1] <= MOST_MATRIX_FEATURES:
        metrics.append(scatter_power(gradients, POWER))
    return [unit_spread(metric, x) for metric in metrics]


def _main_part(metric: Floats) -> Floats:
    """The metric without the directions that it all but ignores."""
    if metric.ndim == 2:
        axes, lengths, _ = np.linalg.svd(metric)
        return (axes * lengths)[:, : _rank(lengths)]
    order = np.argsort(-metric)
    kept = order[: _rank(metric[order])]
    if len(kept) > MOST_MATRIX_FEATURES:
        return metric
    return (np.arange(len(metric))[:, None] == kept) * metric[kept]


def _rank(lengths: Floats) -> int:
    variances = np.cumsum(lengths**2)
    return 1 + int(variances.searchsorted(KEPT_VARIANCE * variances[-1]))
