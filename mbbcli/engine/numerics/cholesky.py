"""The one factorisation that the ridge regressions need."""

import numpy as np

from mbbcli.engine.numerics.arrays import Floats


def inverse_cholesky(matrix: Floats) -> Floats:
    """L⁻¹, where matrix = L Lᵀ.

    NumPy has no triangular solver and factorises in float64 alone. Halving turns nearly all the
    work into matrix products, which is about five times as fast.
    """
    if len(matrix) <= 48:
        return np.linalg.inv(np.linalg.cholesky(matrix))
    half = len(matrix) // 2
    inverse = np.zeros_like(matrix)
    top = inverse[:half, :half] = inverse_cholesky(matrix[:half, :half])
    side = matrix[half:, :half] @ top.T
    bottom = inverse[half:, half:] = inverse_cholesky(matrix[half:, half:] - side @ side.T)
    inverse[half:, :half] = -(bottom @ side) @ top
    return inverse
