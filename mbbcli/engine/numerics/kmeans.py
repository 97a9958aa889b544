"""k-means, which places the first prototypes and the cells of the local estimator."""

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, squared_norms, sums_by
from mbbcli.engine.numerics.distances import nearest

LLOYD_STEPS = 3


def kmeans(x: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Up to `count` centres; fewer if x has fewer distinct rows."""
    centres = spread_rows(x, count, rng)
    for _ in range(LLOYD_STEPS):
        cells = nearest(x, centres)
        sizes = np.bincount(cells, minlength=len(centres)).astype(x.dtype)
        centres = sums_by(cells, x, len(centres))[sizes > 0] / sizes[sizes > 0, None]
    return centres


def spread_rows(x: Floats, count: int, rng: np.random.Generator) -> Floats:
    """k-means++: draw rows one by one, by their squared distance from those drawn before."""
    drawn = [int(rng.integers(len(x)))]
    distances = np.full(len(x), np.inf)
    for share in rng.random(min(count, len(x)) - 1):
        np.minimum(distances, squared_norms(x - x[drawn[-1]]), out=distances)
        cumulative = distances.cumsum()
        if cumulative[-1] == 0:
            break
        drawn.append(int(cumulative.searchsorted(share * cumulative[-1], "right")))
    return x[drawn]
