"""Exact ridge regression with a Laplace kernel, cell by cell, for the fine detail of f."""

from math import ceil

import numpy as np

from mbbcli.engine.arrays import Floats, Ints, in_blocks, row_dots, squared_distances
from mbbcli.engine.cholesky import inverse_cholesky
from mbbcli.engine.kmeans import kmeans
from mbbcli.engine.nearest import nearest, nearest_other

MOST_CELL_ROWS = 1000
OWN_ROWS = 280  # of an average cell
OVERLAP = 2.4  # a cell learns from this many times its own rows, so that no seam shows
LEAST_TESTED_ROWS = 600
LEAST_RIDGE = 1e-3
SAME_ROW = 1e-5  # squared distances below this are rounding


def laplace(distances: Floats) -> Floats:
    """exp(−√(D / 8)) of squared distances D, in place."""
    distances += 1e-4  # rounds the tip, where the root would magnify rounding errors
    np.sqrt(distances, out=distances)
    distances *= -(8**-0.5)
    return np.exp(distances, out=distances)


class ExactRidge:
    """Kernel ridge regression on all its rows. A constant in the kernel is the intercept."""

    def __init__(self, z: Floats, targets: Floats, ridge: float) -> None:
        self._z = z
        kernel = laplace(squared_distances(z, z))
        kernel += 1
        kernel.flat[:: len(z) + 1] += ridge
        try:
            root = inverse_cholesky(kernel)
        except np.linalg.LinAlgError:  # many copies of far-out rows: float32 needs more ridge
            root = inverse_cholesky(kernel + 0.1 * np.eye(len(z), dtype=z.dtype))
        self._coefficients = root.T @ (root @ targets)
        self.left_out_residuals = self._coefficients / np.einsum("ij,ij->j", root, root)[:, None]

    def __call__(self, z: Floats) -> Floats:
        def estimates(block: Floats) -> Floats:
            return laplace(squared_distances(block, self._z)) @ self._coefficients

        found: Floats = in_blocks(estimates, z, len(self._z)) + self._coefficients.sum(axis=0)
        return found


class LocalRidge:
    """One exact regression for each k-means cell, so the cost grows as n, not as n³."""

    def __init__(self, z: Floats, targets: Floats, rng: np.random.Generator) -> None:
        count = 1 if len(z) <= MOST_CELL_ROWS else ceil(len(z) / OWN_ROWS)
        self._centres = kmeans(z, count, rng) if count > 1 else z[:1]
        self._mean: Floats = targets.mean(axis=0)
        centred, ridge = targets - self._mean, noise_ridge(z, targets)
        distances = squared_distances(self._centres, z)
        owners = distances.argmin(axis=0)
        distances -= distances.min(axis=0)

        self._cells = []
        self.left_out_residuals = np.empty_like(centred)
        for cell, beyond_edge in enumerate(distances):
            own = np.flatnonzero(owners == cell)
            rows = _cell_rows(own, beyond_edge)
            regression = ExactRidge(z[rows], centred[rows], ridge)
            learned, spare = own[: len(rows)], own[len(rows) :]
            self.left_out_residuals[learned] = regression.left_out_residuals[: len(learned)]
            self.left_out_residuals[spare] = centred[spare] - regression(z[spare])
            self._cells.append(regression)

    def __call__(self, z: Floats) -> Floats:
        if len(self._cells) == 1:
            return self._cells[0](z) + self._mean
        owners = nearest(z, self._centres)
        estimates = np.empty((len(z), len(self._mean)), z.dtype)
        for cell in np.flatnonzero(np.bincount(owners)):
            rows = np.flatnonzero(owners == cell)
            estimates[rows] = self._cells[cell](z[rows]) + self._mean
        return estimates


def _cell_rows(own: Ints, beyond_edge: Floats) -> Ints:
    """The cell's own rows, then those that lie least far beyond its edge."""
    order = beyond_edge.copy()
    order[own] = np.inf
    size = min(max(int(OVERLAP * len(own)), OWN_ROWS), MOST_CELL_ROWS, len(order))
    borrowed = max(size - len(own), 0)
    return np.concatenate([own[:size], np.argpartition(order, borrowed)[:borrowed]])


def noise_ridge(z: Floats, targets: Floats) -> float:
    """The kernel's fall to the nearest row, times how often that row's label differs."""
    distances = squared_distances(z[:200], z)
    distances[distances < SAME_ROW] = np.inf
    neighbours = distances.argmin(axis=1)
    disagreement = ((targets[:200] - targets[neighbours]) ** 2).sum(axis=1).mean() / 2
    by_chance = max(targets.var(axis=0).sum(), 1e-9)
    fall = 1 - laplace(distances.min(axis=1)).mean()
    return max(float(fall * disagreement / by_chance), LEAST_RIDGE)


def has_detail(z: Floats, residuals: Floats) -> bool:
    """Whether a smooth fit errs alike at neighbouring rows, which a local one could put right."""
    if len(z) < LEAST_TESTED_ROWS:  # too few to tell, and cheap to try
        return True
    neighbours = nearest_other(z, 2000)
    agreements = row_dots(residuals[: len(neighbours)], residuals[neighbours])
    return bool(agreements.sum() > 1.5 * np.linalg.norm(agreements))
