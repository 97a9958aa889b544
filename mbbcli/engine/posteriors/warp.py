"""Taming heavy tails, which would otherwise decide every distance."""

import numpy as np

from mbbcli.engine.arrays import Floats


class TailWarp:
    """asinh about each feature's median: almost linear for a Gaussian, a logarithm for a tail."""

    def __init__(self, x: Floats) -> None:
        x = x[:2000]
        self._median = np.sort(x, axis=0)[len(x) // 2]
        # Of a standardised feature: 0.8 if it is Gaussian, and the less the heavier its tail.
        typical = np.abs(x - self._median).mean(axis=0).clip(1e-2)
        self._knee = 3 * typical**2
        self._height = np.sqrt(self._knee)

    def __call__(self, x: Floats) -> Floats:
        warped: Floats = np.arcsinh((x - self._median) / self._knee) * self._height
        return warped

    def slopes(self, x: Floats) -> Floats:
        """Of each feature, the slope of the line that is nearest to the warp."""
        slopes: Floats = (self(x) * x).sum(axis=0) / (x * x).sum(axis=0).clip(1e-6)
        return slopes
