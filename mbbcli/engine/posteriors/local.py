"""Exact ridge regression with a Laplace kernel, cell by cell, for the fine detail of f."""

from math import ceil

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, Ints, in_blocks, one_hot, row_dots
from mbbcli.engine.numerics.cholesky import inverse_cholesky
from mbbcli.engine.numerics.distances import nearest, nearest_other, squared_distances
from mbbcli.engine.numerics.kmeans import kmeans
from mbbcli.engine.parts import Part
from mbbcli.engine.rows import ALWAYS_TRAINS, each_fold
from mbbcli.threads import shared_map

MOST_CELL_ROWS = 1000
OWN_ROWS = 280  # of an average cell
OVERLAP = 2.4  # a cell learns from this many times its own rows, so that no seam shows
MOST_CELLS = 200  # placing them costs rows × cells; past this, the cells are divided again
LEAST_TESTED_ROWS = 600
LEAST_RIDGE = 1e-3
SAME_ROW = 1e-5  # squared distances below this are rounding


def laplace(distances: Floats) -> Floats:
    """exp(−√(D / 8)) of squared distances D, in place."""
    distances += 1e-4  # rounds the tip, where the root would magnify rounding errors
    np.sqrt(distances, out=distances)
    distances *= -(8**-0.5)
    return np.exp(distances, out=distances)


class ExactRidge(Part):
    z: Floats
    coefficients: Floats
    intercept: Floats

    def __call__(self, z: Floats) -> Floats:
        def estimates(block: Floats) -> Floats:
            return laplace(squared_distances(block, self.z)) @ self.coefficients

        found: Floats = in_blocks(estimates, z, len(self.z)) + self.intercept
        return found


class Cells(Part):
    """A regression for each k-means cell, so that the cost grows as n, not as n³."""

    centres: Floats
    regressions: tuple["ExactRidge | Cells", ...]

    def __call__(self, z: Floats) -> Floats:
        owners = nearest(z, self.centres)
        order = np.argsort(owners, kind="stable")
        cells = np.split(z[order], np.cumsum(np.bincount(owners))[:-1])
        found = np.concatenate([f(cell) for f, cell in zip(self.regressions, cells) if len(cell)])  # noqa: B905
        estimates = np.empty_like(found)
        estimates[order] = found
        return estimates


def exact_ridge(
    z: Floats, targets: Floats, priors: Floats, ridge: float, folds: Ints
) -> tuple[ExactRidge, Floats]:
    """Kernel ridge regression, and its estimate at each held row without that row's fold.

    With A = (K + αI)⁻¹ and coefficients c, leaving out the rows B gives them residuals A_BB⁻¹ c_B.
    A constant in the kernel is the intercept.
    """
    kernel = laplace(squared_distances(z, z))
    kernel += 1
    kernel.flat[:: len(z) + 1] += ridge
    try:
        root = inverse_cholesky(kernel)
    except np.linalg.LinAlgError:  # many copies of far-out rows: float32 needs more ridge
        root = inverse_cholesky(kernel + 0.1 * np.eye(len(z), dtype=z.dtype))
    coefficients = root.T @ (root @ (targets - priors))
    held_out = np.array(targets)
    for fold in each_fold(folds):
        side = root.compress(fold, axis=1)
        held_out[fold] -= np.linalg.solve(side.T @ side, coefficients[fold])
    return ExactRidge(z, coefficients, priors + coefficients.sum(axis=0)), held_out


def local_ridge(
    z: Floats, labels: Ints, classes: int, folds: Ints, rng: np.random.Generator
) -> tuple[Cells, Floats]:
    """The regression of one-hot labels on shuffled rows z, and its estimates at the held rows."""
    priors = (np.bincount(labels, minlength=classes) / len(labels)).astype(z.dtype)
    ridge = noise_ridge(z, labels, priors)
    count = 1 if len(z) <= MOST_CELL_ROWS else ceil(len(z) / OWN_ROWS)
    divides_again = count > MOST_CELLS
    if divides_again:
        count = ceil(2 * count / MOST_CELLS)
    centres = kmeans(z[: MOST_CELLS * OWN_ROWS], count, rng)
    distances = squared_distances(centres, z)
    owners = distances.argmin(axis=0)
    distances -= distances.min(axis=0)

    is_held = folds != ALWAYS_TRAINS
    places, held_out = np.cumsum(is_held) - 1, np.empty((is_held.sum(), classes), z.dtype)

    def regression_of(cell: int) -> ExactRidge | Cells:
        own = np.flatnonzero(owners == cell)
        held = own[is_held[own]]
        if divides_again and MOST_CELL_ROWS < len(own) < len(z):
            cells, held_out[places[held]] = local_ridge(
                z[own], labels[own], classes, folds[own], streams[cell]
            )
            return cells
        rows = _cell_rows(own, distances[cell])
        targets = one_hot(labels[rows], classes)
        regression, estimates = exact_ridge(z[rows], targets, priors, ridge, folds[rows])
        estimates = np.concatenate([estimates[: len(own)], regression(z[own[len(rows) :]])])
        held_out[places[held]] = estimates[is_held[own]]
        return regression

    streams = rng.spawn(len(centres) if divides_again else 0)
    return Cells(centres, tuple(shared_map(regression_of, range(len(centres))))), held_out


def _cell_rows(own: Ints, beyond_edge: Floats) -> Ints:
    """The cell's own rows, then those that lie least far beyond its edge."""
    order = beyond_edge.copy()
    order[own] = np.inf
    size = min(max(int(OVERLAP * len(own)), OWN_ROWS), MOST_CELL_ROWS, len(order))
    borrowed = max(size - len(own), 0)
    return np.concatenate([own[:size], np.argpartition(order, borrowed)[:borrowed]])


def noise_ridge(z: Floats, labels: Ints, priors: Floats) -> float:
    """The kernel's fall to the nearest row, times how often that row's label differs."""
    distances = squared_distances(z[:200], z[: MOST_CELLS * OWN_ROWS])
    distances[distances < SAME_ROW] = np.inf
    disagreement = np.mean(labels[:200] != labels[distances.argmin(axis=1)])
    by_chance = max(1 - float(priors @ priors), 1e-9)
    fall = 1 - laplace(distances.min(axis=1)).mean()
    return max(float(fall * disagreement / by_chance), LEAST_RIDGE)


def has_detail(z: Floats, residuals: Floats) -> bool:
    """Whether a smooth fit errs alike at neighbouring rows, which a local one could put right."""
    if len(z) < LEAST_TESTED_ROWS:  # too few to tell, and cheap to try
        return True
    neighbours = nearest_other(z, 2000)
    agreements = row_dots(residuals[: len(neighbours)], residuals[neighbours])
    return bool(agreements.sum() > 1.5 * np.linalg.norm(agreements))
