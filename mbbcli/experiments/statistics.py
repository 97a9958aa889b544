"""Intervals and tests for errors measured on splits (Nadeau and Bengio 2003; Demšar 2006)."""

import numpy as np
from numpy.typing import ArrayLike

from mbbcli.engine.arrays import Floats

LEVEL = 0.95
DIGITS = 12  # means that agree this far are equal, whatever the order of their sums


def standard_error(values: ArrayLike, overlap: float) -> float:
    """Of the mean of J values: √((1/J + overlap) s²).

    `overlap` is test rows / training rows for splits of one table, and 0 for independent values.
    """
    values = np.asarray(values, float)
    return round(float(np.sqrt((1 / len(values) + overlap) * values.var(ddof=1))), DIGITS)


def half_width(values: Floats, overlap: float) -> float:
    """Of Student's interval for the mean."""
    from scipy.special import stdtrit

    return float(stdtrit(len(values) - 1, (1 + LEVEL) / 2)) * standard_error(values, overlap)


def paired_p_value(differences: Floats, overlap: float, test_rows: int) -> float:
    """Student's two-sided test that the mean difference between two errors is 0."""
    from scipy.special import stdtr

    mean = round(abs(float(differences.mean())), DIGITS)
    if not mean:
        return 1.0
    # Counts can agree by chance. A difference of k rows then still has a deviation of √k rows.
    spread = standard_error(differences, overlap) or (mean / test_rows) ** 0.5
    return float(2 * stdtr(len(differences) - 1, -mean / spread))


def holm(p_values: ArrayLike) -> Floats:
    """Adjusted p-values: (m − i + 1) times the i-th smallest of m, kept in order."""
    p = np.asarray(p_values, float)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return adjusted.clip(max=1)


def ranks(errors: ArrayLike) -> Floats:
    """1 for the least error. Equal errors share the mean of their ranks."""
    _, place, counts = np.unique(errors, return_inverse=True, return_counts=True)
    shared: Floats = np.cumsum(counts) - (counts - 1) / 2
    return shared[place]


def friedman(rank_table: Floats) -> tuple[float, float]:
    """Friedman's χ², corrected for ties, and its p-value, from ranks (data sets, methods)."""
    from scipy.special import chdtrc

    methods = rank_table.shape[1]
    centred = rank_table - (methods + 1) / 2
    if not centred.any():
        return 0.0, 1.0
    statistic = float((methods - 1) * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum())
    return statistic, float(chdtrc(methods - 1, statistic))
