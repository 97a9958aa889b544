"""Step 1 of an MBB round: find the points near the model's boundary, and how f leans there."""

from typing import NamedTuple

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, Ints, best_other, pair_signs, row_dots, sigmoid

BAND_REACH = 3  # band widths; past them W is below a hundredth of its peak
DAMPING = 0.5  # of the log-odds, which keeps them where U still has a slope
NEWTON_STEPS = 4


class Anchors(NamedTuple):
    """The near-boundary set S_NB. Classes i and j are the two that meet beside each anchor."""

    places: Ints  # (m,) among the points that were searched
    signs: Floats  # (m, C): +1 at class i and −1 at class j
    weights: Floats  # W (m,)
    gaps: Floats  # g_i − g_j (m,) when the anchors were found
    log_odds: Floats  # z₀ (m,) of i against j, on the boundary beside the anchor
    slope: float  # κ: how fast the log-odds rise with the gap


def find_anchors(scores: Floats, posteriors: Floats, most: int, quantile: float) -> Anchors | None:
    """The first points that lie near the boundary, from their scores and f (n, C); or None.

    Class i is the likeliest by f, and j is the model's best other class. A point on the wrong side
    has a negative gap, and counts as near however far it is: it shows where a boundary is missing.
    """
    first = posteriors.argmax(axis=1)
    second = best_other(scores, first)
    rows = np.arange(len(scores))
    gaps = scores[rows, first] - scores[rows, second]
    width = band_width(gaps, quantile)
    if not 0 < width < 1e9:
        return None
    near = np.flatnonzero(gaps < BAND_REACH * width)[:most]
    first, second, gaps = first[near], second[near], gaps[near]
    weights = band_weights(gaps, width)
    shares = pair_shares(posteriors[near, first], posteriors[near, second])
    slope = log_odds_slope(shares, gaps / width, weights) / width
    signs = pair_signs(first, second, scores.shape[1])
    return Anchors(near, signs, weights, gaps, log_odds(shares, gaps, slope), slope)


def band_width(gaps: Floats, quantile: float) -> float:
    """σ: a quantile of the size of the gaps (n,)."""
    rank = min(int(quantile * len(gaps)), len(gaps) - 1)
    return float(np.partition(np.abs(gaps), rank)[rank])


def band_weights(gaps: Floats, width: float) -> Floats:
    """W = exp(−gap² / 2σ²), scaled to sum to 1. On the wrong side it stops falling at σ."""
    weights = np.exp(-0.5 * np.maximum(gaps / width, -1) ** 2)
    shares: Floats = weights / weights.sum()
    return shares


def pair_shares(first: Floats, second: Floats) -> Floats:
    """p = f_i / (f_i + f_j): the posterior of i, given that the class is i or j."""
    return (first + 1e-6) / (first + second + 2e-6)


def log_odds_slope(shares: Floats, gaps: Floats, weights: Floats) -> float:
    """κ of the logistic regression p ≈ sigmoid(κ · gap), for gaps of about 1."""
    slope, moments = 1.0, weights * gaps
    for _ in range(NEWTON_STEPS):
        fitted = sigmoid(slope * gaps)
        step = float(moments @ (shares - fitted)) / float(
            moments @ (fitted * (1 - fitted) * gaps) + 1e-12
        )
        slope = min(max(slope + step, slope / 2), 3 * slope)
        if abs(step) < slope / 8:  # what then remains is of the order of this share's square
            break
    return slope


def log_odds(shares: Floats, gaps: Floats, slope: float) -> Floats:
    """z₀ = 4 (p − sigmoid(κ · gap)): to first order, the log-odds on the boundary beside a point.

    It is the part of the point's posterior p that its distance from the boundary does not explain.
    """
    return 4 * (shares - sigmoid(slope * gaps))


def moved_log_odds(scores: Floats, anchors: Anchors) -> Floats:
    """z = z₀ − κ · (the rise of the gap): the log-odds on the boundary as it moves, damped."""
    rises = row_dots(scores, anchors.signs) - anchors.gaps
    return DAMPING * (anchors.log_odds - anchors.slope * rises)


def entropy(p: Floats) -> Floats:
    """Boundary-ness H = −Σ P log₂ P, the paper's equation 1, of posteriors p and 1 − p."""
    p = p.clip(1e-7, 1 - 1e-7)
    return -p * np.log2(p) - (1 - p) * np.log2(1 - p)
