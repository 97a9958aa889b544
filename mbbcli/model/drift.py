"""How far a column's values have shifted since training."""

from statistics import NormalDist

import numpy as np

from mbbcli.engine.numerics.arrays import Ints

LEAST_ROWS = 100
NOTABLE = 0.05  # half the usual bound, which a skewed column times 1.5 can stay below
FALSE_ALARMS = 1e-3  # of a whole table


def stability_index(trained: Ints, seen: Ints) -> float:
    """PSI = Σ (q − p) ln(q / p) over the bins' shares. Each bin gets a little, so none is empty."""
    floor = 0.5 / min(trained.sum(), seen.sum())
    p, q = (counts / counts.sum() + floor for counts in (trained, seen))
    return float((q - p) @ np.log(q / p))


def differ_clearly(trained: Ints, seen: Ints, columns: int) -> bool:
    """By Pearson's χ² test of two samples, as one of so many columns."""
    table = np.array([trained, seen], float)[:, trained + seen > 0]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    # With Yates's correction, or a row or two in a rare bin would pass for a shift.
    square = np.sum((np.abs(table - expected) - 0.5).clip(0) ** 2 / expected.clip(0.5))
    # Wilson and Hilferty's quantile, which spares `predict` the import of scipy.
    freedom, z = max(table.shape[1] - 1, 1), -NormalDist().inv_cdf(FALSE_ALARMS / columns)
    variance = 2 / (9 * freedom)
    return bool(square > freedom * (1 - variance + z * variance**0.5) ** 3)
