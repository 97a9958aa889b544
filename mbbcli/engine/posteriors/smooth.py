"""Ridge regression on Nyström features of a Gaussian kernel, for the broad shape of f."""

from functools import reduce
from itertools import chain

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, Ints, decay, in_blocks, one_hot
from mbbcli.engine.numerics.cholesky import inverse_cholesky
from mbbcli.engine.numerics.distances import squared_distances
from mbbcli.engine.parts import Part
from mbbcli.engine.rows import ALWAYS_TRAINS, each_fold
from mbbcli.threads import shared_map

LEAST_LANDMARKS, MOST_LANDMARKS = 64, 256
NUGGET = 1e-5  # keeps the landmarks' kernel invertible
RIDGES = np.logspace(-4, 2, 13, dtype=np.float32)
BLOCK_ROWS = 4096


class SmoothRidge(Part):
    landmarks: Floats  # (m, r)
    width: float
    coefficients: Floats  # (m, C)
    intercept: Floats

    def __call__(self, z: Floats) -> Floats:
        def estimates(block: Floats) -> Floats:
            return gaussian(block, self.landmarks, self.width) @ self.coefficients

        found: Floats = in_blocks(estimates, z, len(self.landmarks)) + self.intercept
        return found

    def gradients(self, z: Floats, outputs: int = 8) -> Floats:
        """∇f at each row, up to a factor, for the largest classes: (outputs · n, r)."""
        kernel = gaussian(z, self.landmarks, self.width)
        largest = np.argsort(-(kernel @ self.coefficients).var(axis=0))[:outputs]
        return np.concatenate(
            [
                kernel @ (column[:, None] * self.landmarks) - (kernel @ column)[:, None] * z
                for column in self.coefficients.T[largest]
            ]
        )


def gaussian(z: Floats, landmarks: Floats, width: float) -> Floats:
    """exp(−‖z − landmark‖² / width): (n, r), (m, r) → (n, m)."""
    return decay(squared_distances(z, landmarks.astype(z.dtype, copy=False)), 1 / width)


def smooth_ridge(
    z: Floats,
    labels: Ints,
    classes: int,
    folds: Ints | None,
    width: float,
    least_landmarks: int = LEAST_LANDMARKS,
) -> tuple[SmoothRidge, Floats]:
    """The regression of one-hot labels on shuffled rows z, and its estimates at the held rows.

    A fold's own regression needs no further pass: its rows' sums are taken from the totals.
    """
    landmarks = z[: min(max(int(2.5 * len(z) ** 0.5), least_landmarks), MOST_LANDMARKS)].copy()
    among = gaussian(landmarks.astype(np.float64), landmarks, width)
    to_features = inverse_cholesky(among + NUGGET * np.eye(len(among))).astype(z.dtype).T
    priors = (np.bincount(labels, minlength=classes) / len(labels)).astype(z.dtype)
    first = gaussian(z[:BLOCK_ROWS], landmarks, width)
    centre = first.mean(axis=0)

    def features(rows: Ints) -> Floats:
        kernel = first[rows] if rows[-1] < len(first) else gaussian(z[rows], landmarks, width)
        found: Floats = (kernel - centre) @ to_features
        return found

    def sums(rows: Ints, block: Floats) -> Floats:
        """Fᵀ (F, t) of some rows' features F and centred targets t."""
        return np.hstack([block.T @ block, block.T @ (one_hot(labels[rows], classes) - priors)])

    folds = np.full(len(z), ALWAYS_TRAINS) if folds is None else folds
    held = [np.flatnonzero(fold) for fold in each_fold(folds)]
    held_features = [in_blocks(features, rows, len(landmarks)) for rows in held]
    held_sums = [sums(rows, block) for rows, block in zip(held, held_features, strict=True)]
    rest = np.flatnonzero(folds == ALWAYS_TRAINS)
    blocks = (rest[start : start + BLOCK_ROWS] for start in range(0, len(rest), BLOCK_ROWS))
    other_sums = shared_map(lambda rows: sums(rows, features(rows)), blocks)
    totals = reduce(np.add, chain(held_sums, other_sums))

    variance = len(z) * (1 - float(priors @ priors))
    weights, ridge = _best_ridge(totals, variance, len(z))
    coefficients = to_features @ weights
    regression = SmoothRidge(landmarks, width, coefficients, priors - centre @ coefficients)

    places = np.cumsum(folds != ALWAYS_TRAINS) - 1
    held_out = np.empty((places[-1] + 1, classes), z.dtype)
    for rows, block, own in zip(held, held_features, held_sums, strict=True):
        gram, moments = np.hsplit(totals - own, [len(landmarks)])
        gram.flat[:: len(gram) + 1] += ridge
        held_out[places[rows]] = block @ np.linalg.solve(gram, moments) + priors
    return regression, held_out


def _best_ridge(sums: Floats, variance: float, rows: int) -> tuple[Floats, float]:
    """The weights and ridge α of least generalised cross-validation error, from one `eigh`."""
    values, axes = np.linalg.eigh(sums[:, : len(sums)])
    values, moments = values.clip(0)[:, None], axes.T @ sums[:, len(sums) :]
    explained = (moments**2).sum(axis=1) @ ((values + 2 * RIDGES) / (values + RIDGES) ** 2)
    unexplained = np.maximum(variance - explained, 1e-4 * rows)
    # Counting each degree of freedom a little over keeps tiny tables from interpolating.
    freedom = 1 + 1.2 * (values / (values + RIDGES)).sum(axis=0)
    ridge = float(RIDGES[np.argmin(unexplained / (1 - freedom / rows).clip(1e-3) ** 2)])
    return axes @ (moments / (values + ridge)), ridge
