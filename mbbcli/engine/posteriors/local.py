"""Exact ridge regression with a Laplace kernel, cell by cell, for the fine detail of f."""

from math import ceil

import numpy as np

from mbbcli.engine.numerics.arrays import (
    Floats,
    Ints,
    decay,
    in_blocks,
    one_hot,
    row_dots,
    squared_norms,
)
from mbbcli.engine.numerics.cholesky import inverse_cholesky
from mbbcli.engine.numerics.distances import nearest, nearest_other, squared_distances
from mbbcli.engine.numerics.kmeans import kmeans
from mbbcli.engine.parts import Part
from mbbcli.engine.rows import ALWAYS_TRAINS, each_fold
from mbbcli.threads import shared_map

MOST_CELL_ROWS = 600
OWN_ROWS = 280  # of an average cell
OVERLAP = 1.8  # a cell learns from this many times its own rows, so that no seam shows
NEAR_CELLS = 16  # from which it borrows those rows
MOST_CELLS = 40  # that one k-means places
LEAST_TESTED_ROWS = 600
DEAR_ROWS, DEAR_DETAIL = 1_000_000, 0.05  # at so many rows, the least correlation of residuals
LEAST_RIDGE = 1e-3
SAME_ROW = 1e-5  # squared distances below this are rounding


def laplace(distances: Floats) -> Floats:
    """exp(−√(D / 8)) of squared distances D, in place."""
    distances += 1e-4  # rounds the tip, where the root would magnify rounding errors
    return decay(np.sqrt(distances, out=distances), 8**-0.5)


class CellRidge(Part):
    """The regression of one cell, for the classes that it holds."""

    rows: Ints
    classes: Ints
    coefficients: Floats  # (rows, classes)
    intercept: Floats

    def __call__(self, z: Floats, training: Floats) -> Floats:
        own = training.take(self.rows, axis=0)

        def estimates(block: Floats) -> Floats:
            return laplace(squared_distances(block, own)) @ self.coefficients

        found: Floats = in_blocks(estimates, z, len(own)) + self.intercept
        return found


class LocalRidge(Part):
    """A regression for each k-means cell, so that the cost grows as n, not as n³."""

    z: Floats  # the training rows
    classes: int
    centres: Floats
    cells: tuple[CellRidge, ...]

    def __call__(self, z: Floats) -> Floats:
        estimates = np.zeros((len(z), self.classes), z.dtype)

        def fill(pair: tuple[CellRidge, Ints]) -> None:
            cell, rows = pair
            estimates[rows[:, None], cell.classes] = cell(z[rows], self.z)

        pairs = zip(self.cells, members(nearest(z, self.centres), len(self.cells)), strict=True)
        list(shared_map(fill, (pair for pair in pairs if len(pair[1]))))
        return estimates


def members(owners: Ints, count: int) -> list[Ints]:
    """The rows that each of so many cells owns."""
    ends = np.cumsum(np.bincount(owners, minlength=count))
    return np.split(np.argsort(owners, kind="stable"), ends[:-1])


def exact_ridge(
    z: Floats, targets: Floats, priors: Floats, ridge: float, folds: Ints
) -> tuple[Floats, Floats]:
    """Kernel ridge regression: its coefficients, and its estimate at each row without its fold.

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
    return coefficients, held_out


def local_ridge(
    z: Floats, labels: Ints, classes: int, folds: Ints, rng: np.random.Generator
) -> tuple[LocalRidge, Floats]:
    """The regression of one-hot labels on shuffled rows z, and its estimates at the held rows."""
    priors = (np.bincount(labels, minlength=classes) / len(labels)).astype(z.dtype)
    ridge, centres = noise_ridge(z, labels, priors), _centres(z, rng)
    owners = nearest(z, centres)
    owned, to_owner = members(owners, len(centres)), squared_norms(z - centres[owners])
    is_held = folds != ALWAYS_TRAINS
    places, held_out = np.cumsum(is_held) - 1, np.zeros((is_held.sum(), classes), z.dtype)

    def fitted(place: int) -> CellRidge:
        """On the cell's own rows, then on those that lie least far beyond its edge."""
        own, centre = owned[place], centres[place]
        around = np.argsort(squared_norms(centres - centre))[:NEAR_CELLS].tolist()
        others = np.concatenate([own[:0], *(owned[each] for each in around if each != place)])
        beyond_edge = (
            squared_distances(z.take(others, axis=0), centre[None])[:, 0] - to_owner[others]
        )
        size = min(max(int(OVERLAP * len(own)), OWN_ROWS), MOST_CELL_ROWS)
        rows = np.concatenate([own, others[np.argsort(beyond_edge)]])[:size]

        present, codes = np.unique(labels[rows], return_inverse=True)
        targets = one_hot(codes, len(present))
        coefficients, estimates = exact_ridge(z[rows], targets, priors[present], ridge, folds[rows])
        cell = CellRidge(rows, present, coefficients, priors[present] + coefficients.sum(axis=0))
        estimates = np.concatenate([estimates[: len(own)], cell(z[own[size:]], z)])
        held_out[places[own[is_held[own]], None], present] = estimates[is_held[own]]
        return cell

    return LocalRidge(z, classes, centres, tuple(shared_map(fitted, range(len(centres))))), held_out


def _centres(z: Floats, rng: np.random.Generator) -> Floats:
    """By k-means. Its cost grows as rows × cells, so many cells are placed region by region."""
    count = 1 if len(z) <= MOST_CELL_ROWS else ceil(len(z) / OWN_ROWS)
    if count <= MOST_CELLS:
        return kmeans(z, count, rng)
    regions = kmeans(z[: MOST_CELLS * OWN_ROWS], ceil(2 * count / MOST_CELLS), rng)
    parts = (z[rows] for rows in members(nearest(z, regions), len(regions)) if len(rows))
    return np.concatenate([kmeans(part, ceil(len(part) / OWN_ROWS), rng) for part in parts])


def noise_ridge(z: Floats, labels: Ints, priors: Floats) -> float:
    """The kernel's fall to the nearest row, times how often that row's label differs."""
    distances = squared_distances(z[:200], z[: MOST_CELLS * OWN_ROWS])
    distances[distances < SAME_ROW] = np.inf
    disagreement = np.mean(labels[:200] != labels[distances.argmin(axis=1)])
    by_chance = max(1 - float(priors @ priors), 1e-9)
    fall = 1 - laplace(distances.min(axis=1)).mean()
    return max(float(fall * disagreement / by_chance), LEAST_RIDGE)


def has_detail(z: Floats, residuals: Floats, rows: int) -> bool:
    """Whether a smooth fit errs alike at neighbouring rows, which a local one could put right.

    z is a sample of so many rows. The more a local fit would cost, the more it must promise.
    """
    if len(z) < LEAST_TESTED_ROWS:  # too few to tell, and cheap to try
        return True
    neighbours = nearest_other(z, max(2000, rows // 100))
    own = residuals[: len(neighbours)]
    agreements = row_dots(own, residuals[neighbours])
    worthwhile = DEAR_DETAIL * min(rows / DEAR_ROWS, 1) * np.vdot(own, own)
    return bool(agreements.sum() > worthwhile + 1.5 * np.linalg.norm(agreements))
