"""Ridge regression with a Gaussian kernel on a few landmarks, for the broad shape of f."""

from functools import cached_property

import numpy as np

from mbbcli.engine.arrays import Floats, squared_distances
from mbbcli.engine.cholesky import inverse_cholesky

JITTER = 1e-5  # keeps the landmarks' kernel invertible
RIDGES = np.logspace(-4, 2, 13, dtype=np.float32)


class SmoothRidge:
    """Fits targets (n, C), with an intercept, on the Nyström features of the first rows of z."""

    def __init__(self, z: Floats, targets: Floats, width: float) -> None:
        self.landmarks, self._width = z[: max(64, int(2.5 * len(z) ** 0.5))], width
        among_landmarks = self._kernel(self.landmarks.astype(np.float64))
        jitter = JITTER * np.eye(len(self.landmarks))
        to_features = inverse_cholesky(among_landmarks + jitter).astype(z.dtype).T

        kernel = self._kernel(z)
        kernel_mean, target_mean = kernel.mean(axis=0), targets.mean(axis=0)
        kernel -= kernel_mean
        self.features, self._centred = kernel @ to_features, targets - target_mean
        values, self._axes = np.linalg.eigh(self.features.T @ self.features)
        self._values = values.clip(0)
        moments = self._axes.T @ (self.features.T @ self._centred)

        self.ridge = self._best_ridge(moments)
        self._weights = self._axes @ (moments / (self._values + self.ridge)[:, None])
        self._coefficients = to_features @ self._weights
        self._intercept = target_mean - kernel_mean @ self._coefficients

    def __call__(self, z: Floats) -> Floats:
        estimates: Floats = self._kernel(z) @ self._coefficients + self._intercept
        return estimates

    @cached_property
    def left_out_residuals(self) -> Floats:
        """residual / (1 − h), with the leverage h = 1/n + Σ (FV)² / (e + α)."""
        rotated = self.features @ self._axes
        rotated *= rotated
        leverage = 1 / len(rotated) + rotated @ (1 / (self._values + self.ridge))
        residuals: Floats = self._centred - self.features @ self._weights
        residuals /= (1 - leverage).clip(1e-4)[:, None]
        return residuals

    def gradients(self, z: Floats, outputs: int = 8) -> Floats:
        """∇f at each row, up to a factor, for the most varied outputs: (outputs · n, d)."""
        kernel = self._kernel(z)
        varied = np.argsort(-np.abs(self._centred).sum(axis=0))[:outputs]
        return np.concatenate(
            [
                kernel @ (column[:, None] * self.landmarks) - (kernel @ column)[:, None] * z
                for column in self._coefficients.T[varied]
            ]
        )

    def _kernel(self, z: Floats) -> Floats:
        """exp(−‖z − landmark‖² / width): (n, landmarks)."""
        exponents = squared_distances(z, self.landmarks.astype(z.dtype, copy=False))
        exponents *= -1 / self._width
        return np.exp(exponents, out=exponents)

    def _best_ridge(self, moments: Floats) -> float:
        """The ridge α of least generalised cross-validation error, all from one decomposition."""
        rows, values = len(self._centred), self._values[:, None]
        explained = (moments**2).sum(axis=1) @ ((values + 2 * RIDGES) / (values + RIDGES) ** 2)
        unexplained = np.maximum((self._centred**2).sum() - explained, 1e-4 * rows)
        # Counting each degree of freedom a little over keeps tiny tables from interpolating.
        freedom = 1 + 1.2 * (values / (values + RIDGES)).sum(axis=0)
        return float(RIDGES[np.argmin(unexplained / (1 - freedom / rows).clip(1e-3) ** 2)])
