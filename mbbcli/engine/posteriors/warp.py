"""Taming heavy tails, which would otherwise decide every distance."""

import numpy as np

from mbbcli.engine.arrays import Floats


def median_and_bulk(x: Floats) -> tuple[Floats, Floats]:
    """Each standardised feature's median, and the spread of the bulk of its values.

    The spread is 1 for a Gaussian, and far less if a tail or a few non-zeros make the deviation.
    """
    x = x[:2000]
    median = np.sort(x, axis=0)[len(x) // 2]
    return median, np.pi / 2 * np.abs(x - median).mean(axis=0).clip(1e-2) ** 2


class TailWarp:
    """asinh about each feature's median: almost linear for a Gaussian, a logarithm for a tail."""

    def __init__(self, x: Floats) -> None:
        self._median, bulk = median_and_bulk(x)
        self._knee = 2 * bulk
        self._height = np.sqrt(self._knee)

    def __call__(self, x: Floats) -> Floats:
        warped: Floats = np.arcsinh((x - self._median) / self._knee) * self._height
        return warped

    def slopes(self, x: Floats) -> Floats:
        """Of each feature, the slope of the line that is nearest to the warp."""
        slopes: Floats = (self(x) * x).sum(axis=0) / (x * x).sum(axis=0).clip(1e-6)
        return slopes
