"""Step 1 of an MBB round: find points on the model's boundary, and ask the estimator there."""

from typing import NamedTuple

import numpy as np

from mbbcli.engine.arrays import Floats, best_other, pair_signs, row_dots, squared_norms
from mbbcli.engine.models import Pass

BAND_QUANTILE = 0.3
LOG_ODDS_SLOPE = 3.0
LOG_ODDS_LIMIT = 1.5  # past this, U flattens and its gradient fades


class Anchors(NamedTuple):
    """The near-boundary set S_NB, projected onto the boundary."""

    points: Floats  # a (m, d)
    signs: Floats  # (m, C): +1 at class i and −1 at class j, the two that meet at a
    slopes: Floats  # ν (m,)
    weights: Floats  # W (m,)
    band_width: float  # σ


def find_anchors(x: Floats, forward: Pass, most: int) -> Anchors | None:
    """Anchors for the first points of x that lie near the boundary; None if there is none."""
    first = forward.scores.argmax(axis=1)
    signs = pair_signs(first, best_other(forward.scores, first), forward.scores.shape[1])
    normals = forward.input_pullback(signs)  # v = ∇ₓ(g_i − g_j)
    slopes = np.sqrt(squared_norms(normals))
    usable = np.flatnonzero(slopes > 1e-6)
    distances = row_dots(forward.scores, signs)[usable] / slopes[usable]  # r
    width = band_width(distances)
    if not 0 < width < 1e6:
        return None
    near = np.flatnonzero(distances < 3 * width)[:most]
    distances, near = distances[near], usable[near]
    points = x[near] - (distances / slopes[near])[:, None] * normals[near]  # a = x − r v / ν
    return Anchors(points, signs[near], slopes[near], band_weights(distances, width), width)


def band_width(distances: Floats) -> float:
    """σ: the 0.3 quantile of the points' distances r to the boundary."""
    if not len(distances):
        return 0.0
    rank = int(BAND_QUANTILE * len(distances))
    return float(np.partition(distances, rank)[rank])


def band_weights(distances: Floats, width: float) -> Floats:
    """W = exp(−r² / 2σ²), scaled to sum to 1."""
    weights = np.exp(-0.5 * (distances / width) ** 2)
    shares: Floats = weights / weights.sum()
    return shares


def log_odds(posteriors: Floats, signs: Floats) -> Floats:
    """z₀ ∝ f_i − f_j: the log-odds of i against j, to first order."""
    return (LOG_ODDS_SLOPE * row_dots(posteriors, signs)).clip(-LOG_ODDS_LIMIT, LOG_ODDS_LIMIT)


def entropy(p: Floats) -> Floats:
    """Boundary-ness H = −Σ P log₂ P, the paper's equation 1, of posteriors p and 1 − p."""
    p = p.clip(1e-7, 1 - 1e-7)
    return -p * np.log2(p) - (1 - p) * np.log2(1 - p)
