"""Making up points around the training rows, at which to ask the estimator."""

import numpy as np

from mbbcli.engine.arrays import Floats, Ints, some, squared_distances, squared_norms
from mbbcli.engine.posteriors.warp import median_and_bulk

NOISE = 0.45  # the usual deviation, as a share of the rows' spacing
PLENTY = 20_000  # past so many, rows cover the space themselves, and noise only blurs


class Scatter:
    def __init__(self, x: Floats, rng: np.random.Generator) -> None:
        self._x, measured = x, x[some(len(x), 4000, rng)]
        # Noise follows a feature's bulk: on every zero of a sparse one, it would be unlike any row.
        self._bulks = median_and_bulk(measured)[1].clip(max=1)
        spacing, self._twins = spacing_and_twins(measured)
        self._spacing = spacing * min(PLENTY / len(x), 1) ** 0.5

    def around(self, rows: Ints, rng: np.random.Generator, noise: float | None) -> Floats:
        """The rows plus Gaussian noise, whose deviation varies from 0 to twice the usual one.

        A third also slide towards another row, since noise seldom crosses a gap between classes.
        """
        usual = NOISE * self._spacing if noise is None else noise
        points = self._noisy(rows, usual * (2.4 * rng.random(len(rows)) - 0.4).clip(0), rng)
        sliding = points[::3]
        others = self._x.take(rng.integers(len(self._x), size=len(sliding)), axis=0)
        sliding += 0.5 * rng.random((len(sliding), 1), np.float32) * (others - sliding)
        return points

    def like_new_rows(self, count: int, rng: np.random.Generator) -> Floats:
        """Points about as far from the training rows as new rows will be, twins included."""
        deviations = 0.8 * self._spacing * (rng.random(count) >= self._twins)
        return self._noisy(rng.integers(len(self._x), size=count), deviations, rng)

    def _noisy(self, rows: Ints, deviations: Floats, rng: np.random.Generator) -> Floats:
        points = rng.standard_normal((len(rows), self._x.shape[1]), np.float32)
        deviations = deviations.astype(np.float32)
        points *= deviations[:, None]
        points *= self._bulks
        points += self._x.take(rows, axis=0)
        # Sparse and tailed features vary in their own way instead: they take another row's value.
        donors = self._x.take(rng.integers(len(self._x), size=len(rows)), axis=0)
        chances = np.outer(deviations**2 / 2, (1 - self._bulks) ** 2).clip(max=0.5)
        np.copyto(points, donors, where=rng.random(points.shape, np.float32) < chances)
        return points


def spacing_and_twins(x: Floats, probes: int = 128) -> tuple[float, float]:
    """The usual distance, per feature, to the nearest different row; and the share repeated."""
    distances = squared_distances(x[:probes], x)
    same = distances < 1e-5 * (1 + squared_norms(x[:probes]))[:, None]  # but for rounding
    distances[same] = np.inf
    usual = np.sort(distances.min(axis=1))[len(distances) // 2]
    spacing = float(np.sqrt(usual / x.shape[1])) if np.isfinite(usual) else 1.0
    return spacing, float(np.mean(same.sum(axis=1) > 1))
