"""From a model's scores to posteriors, in a way that keeps the classes' order."""

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, softmax
from mbbcli.engine.parts import Part
from mbbcli.engine.posteriors.power import best_power

QUANTILES = (0.01, 0.03, 0.07, 0.13, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97)
LEAST_RISE = 1e-3  # from knot to knot, so that unequal scores never get equal posteriors
SUREST = 20  # log-odds
MOST_KNOTS = len(QUANTILES) + 4
LAST_KNOT = 1000  # times the last gap that was seen; log-odds rise by 1 more on the way there


class Calibration(Part):
    """ln(p_best / p_j) as a rising, piecewise-linear function of the gap g_best − g_j."""

    gaps: Floats
    log_odds: Floats

    def __call__(self, scores: Floats) -> Floats:
        scores = np.asfortranarray(scores)
        gaps = scores.max(axis=1, keepdims=True) - scores
        return softmax(-np.interp(gaps.T, self.gaps, self.log_odds).T)


def fitted_temperature(scores: Floats, posteriors: Floats, weights: Floats) -> Calibration:
    """One slope, which is enough for scores that were trained as log-odds."""
    slope = best_power(scores, posteriors * weights[:, None])
    return Calibration(*np.array([[0, SUREST / slope], [0, SUREST]], np.float32))


def fitted_calibration(scores: Floats, posteriors: Floats, weights: Floats) -> Calibration:
    """Histogram calibration: at each size of gap, the odds by the posteriors (n, C)."""
    rows, best = np.arange(len(scores)), scores.argmax(axis=1)
    gaps = scores[rows, best, None].astype(np.float64) - scores
    gaps[rows, best] = np.inf
    is_rival = gaps < 1e15  # the best class, and one without prototypes, are none
    if not is_rival.any():
        return Calibration(*np.array([[0, 1], [0, SUREST]], np.float32))
    edges = np.unique(np.r_[np.quantile(gaps.min(axis=1), QUANTILES), np.median(gaps[is_rival])])
    bins = edges.searchsorted(gaps[is_rival])

    def sums(values: Floats) -> Floats:
        cells = np.broadcast_to(values * weights[:, None], gaps.shape)[is_rival]
        return np.bincount(bins, cells).astype(np.float64)[np.bincount(bins) > 0]

    knots = sums(np.where(is_rival, gaps, 0)) / sums(np.ones(1))
    log_odds = _rising_log_odds(sums(posteriors[rows, best, None]), sums(posteriors))
    knots, log_odds = np.r_[0, knots[knots > 0]], np.r_[0, log_odds[knots > 0]]
    rising = log_odds.clip(0) + LEAST_RISE * np.arange(len(knots))
    curve = np.r_[knots, LAST_KNOT * knots[-1] + 1], np.r_[rising, rising[-1] + 1]
    return Calibration(*np.array(curve, np.float32))


def _rising_log_odds(wins: Floats, losses: Floats) -> Floats:
    """Isotonic regression: at bin i, the max over j ≤ i of the min over k ≥ i, pooling j to k."""
    won, lost = (np.triu(np.tile(each, (len(each), 1))).cumsum(axis=1) for each in (wins, losses))
    pooled = np.log((won + 1e-9) / (lost + 1e-9))
    least = np.minimum.accumulate(pooled[:, ::-1], axis=1)[:, ::-1]
    rising: Floats = least.max(axis=0, where=np.tri(len(wins), dtype=bool).T, initial=-np.inf)
    return rising
