"""Metrics: linear maps after which Euclidean distance suits the data.

A metric is a matrix (d, r) or, where the features are too many for one, a factor for each (d,).
"""

import numpy as np

from mbbcli.engine.numerics.arrays import Floats
from mbbcli.engine.parts import Part

MOST_MATRIX_FEATURES = 256
ROWS_A_FEATURE = 10  # with fewer, a learned matrix fits the labels' noise


def can_learn_matrix(x: Floats) -> bool:
    """Whether these rows are enough to fit a whole matrix to their labels."""
    rows, features = x.shape
    return bool(features <= MOST_MATRIX_FEATURES and rows >= ROWS_A_FEATURE * features)


def mapped(x: Floats, metric: Floats) -> Floats:
    return x * metric if metric.ndim == 1 else x @ metric


class LinearMap(Part):
    matrix: Floats

    def __call__(self, x: Floats) -> Floats:
        return mapped(x, self.matrix)


def unit_spread(metric: Floats, x: Floats) -> Floats:
    """The metric, scaled so that the variances of the mapped features sum to 1."""
    spread = float(np.sqrt(mapped(x, metric).var(axis=0).sum()))
    return (metric / (spread or 1)).astype(x.dtype)


def scatter_power(vectors: Floats, power: float, floor: float = 0) -> Floats:
    """(S + floor)^power, where S is the vectors' mean outer product, of mean eigenvalue 1."""
    values, axes = np.linalg.eigh(vectors.T @ vectors)
    values = values.clip(1e-30)
    matrix: Floats = (axes * (values / values.mean() + floor) ** power) @ axes.T
    return matrix


def whitening(x: Floats) -> Floats:
    """Shrink the directions in which the rows vary most; gently, as classes differ there too."""
    rows, features = x.shape
    if features > MOST_MATRIX_FEATURES:
        return unit_spread(np.ones(features), x)
    return unit_spread(scatter_power(x - x.mean(axis=0), -0.5, 3 + 6 * features / rows), x)
