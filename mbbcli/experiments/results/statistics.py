"""Intervals and tests for errors measured on splits (Nadeau and Bengio 2003; Demšar 2006).

They rest on scipy.special, as importing scipy.stats takes longer than a small study's trials.
"""

from math import sqrt

import numpy as np
from numpy.typing import ArrayLike

from mbbcli.engine.numerics.arrays import Floats

LEVEL = 0.95
DIGITS = 12  # means that agree this far are equal, whatever the order of their sums


def standard_error(values: ArrayLike, overlap: float) -> float:
    """Of the mean of J values: √((1/J + overlap) s²).

    `overlap` is test rows / training rows for splits of one table, and 0 for independent values.
    """
    values = np.asarray(values, float)
    return round(float(np.sqrt((1 / len(values) + overlap) * values.var(ddof=1))), DIGITS)


def paired_standard_error(differences: Floats, overlap: float, test_units: int) -> float:
    """Counts can agree by chance. A difference of k rows then still has a deviation of √k rows."""
    mean = abs(float(differences.mean()))
    return standard_error(differences, overlap) or sqrt(round(mean, DIGITS) / test_units)


def half_width(standard_error: float, values: int) -> float:
    """Of Student's interval for the mean of so many values."""
    from scipy.special import stdtrit

    return float(stdtrit(values - 1, (1 + LEVEL) / 2)) * standard_error


def paired_p_value(differences: Floats, overlap: float, test_units: int) -> float:
    """Student's two-sided test that the mean difference between two errors is 0."""
    from scipy.special import stdtr

    mean = round(abs(float(differences.mean())), DIGITS)
    if not mean:
        return 1.0
    spread = paired_standard_error(differences, overlap, test_units)
    return float(2 * stdtr(len(differences) - 1, -mean / spread))


def holm(p_values: ArrayLike, tests: int) -> Floats:
    """Adjusted p-values of some of m `tests`: m − i + 1 times the i-th smallest, kept in order."""
    p = np.asarray(p_values, float)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * (tests - np.arange(len(p))))
    return adjusted.clip(max=1)


def pseudo_values(whole: float, rests: ArrayLike) -> Floats:
    """Tukey's jackknife, from a measure on all rows and with each of B blocks left out.

    The B values have the mean `whole`, and may be treated as independent measurements.
    """
    rests = np.asarray(rests, float)
    values: Floats = whole + (len(rests) - 1) * (rests.mean() - rests)
    return values


def friedman(rank_table: Floats) -> tuple[float, float]:
    """Friedman's χ², corrected for ties, and its p-value, from ranks (data sets, methods)."""
    from scipy.special import chdtrc

    methods = rank_table.shape[1]
    centred = rank_table - (methods + 1) / 2
    if not centred.any():
        return 0.0, 1.0
    statistic = float((methods - 1) * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum())
    return statistic, float(chdtrc(methods - 1, statistic))
