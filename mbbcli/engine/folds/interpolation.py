"""Whether rows were made by interpolating between others, as SMOTE makes them.

Such a row lies on a straight line with two of its neighbours. So do the rows of a grid, but there
all classes do alike, whereas oversampling leaves the largest class as it was.
"""

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, some, squared_norms
from mbbcli.engine.numerics.columns import LARGE_SAMPLE
from mbbcli.engine.numerics.distances import nearest_few
from mbbcli.engine.rows import Rows

LEAST_DIMENSIONS = 3  # in a plane, some neighbours always lie nearly in line
TESTED_CLASSES, BENT_ROWS = 4, 60
LINE_ENDS = 24
# At the lower quartile of a class's rows: the most bend, and how many times less than in another.
STRAIGHT, STRAIGHTER = 0.02, 8


def is_interpolated(rows: Rows, rng: np.random.Generator) -> bool:
    columns = np.flatnonzero(rows.is_measured)
    classes = np.flatnonzero(rows.counts > BENT_ROWS)
    if len(columns) < LEAST_DIMENSIONS or len(classes) < 2:
        return False
    # The class that was left alone is a large one, and usually comes first in the file.
    earliest = classes[np.argsort([rows.of_class(label)[-1] for label in classes.tolist()])]
    _, low, high = (each[columns].astype(np.float32) for each in rows.fences)
    bends = []
    for label in {earliest[0], *earliest[1 - TESTED_CLASSES :]}:
        own = rows.of_class(label)
        x = np.nan_to_num(rows.x[own[some(len(own), LARGE_SAMPLE, rng)]][:, columns])
        bends.append(np.quantile(_least_bends(x.clip(low, high)), 1 / 4))
    return bool(min(bends) < STRAIGHT and STRAIGHTER * min(bends) < max(bends) < 1)


def _least_bends(x: Floats) -> Floats:
    """For the first rows, the least sine of the angle between the ways to two neighbours.

    It is 1 where a line would be no surprise: along an axis or two, or if all rows lie in a plane.
    """
    spreads = np.linalg.svd(x[:BENT_ROWS] - x[:BENT_ROWS].mean(axis=0), compute_uv=False)
    if spreads[LEAST_DIMENSIONS - 1] <= STRAIGHT * spreads[0]:
        return np.ones(1)
    near, _ = nearest_few(x[:BENT_ROWS], x, LINE_ENDS)
    ways = (x[near] - x[:BENT_ROWS, None]).astype(np.float64)
    lengths = np.sqrt(squared_norms(ways.reshape(-1, x.shape[1]))).reshape(near.shape)
    ways *= ((np.count_nonzero(ways, axis=2) >= LEAST_DIMENSIONS) / lengths.clip(1e-9))[..., None]
    sines = np.sqrt((1 - (ways @ ways.mT) ** 2).clip(0))
    # A neighbour lies in line with itself and with its copies.
    apart = np.abs(lengths[:, None] - lengths[..., None]) > 0.05 * lengths[..., None]
    least: Floats = np.where(apart, sines, 1).min(axis=(1, 2))
    return least
