"""Dealing rows into folds. Every splitter keeps a unit whole, and follows the times if any."""

from dataclasses import replace

import numpy as np

from mbbcli.engine.numerics.arrays import Floats, Ints
from mbbcli.engine.rows import ALWAYS_TRAINS, Rows

FOLDS = 5
TESTED_PERIODS = 3  # of FOLDS, so that the first forecast has two periods to learn from
# Each fold costs a training. So all rows are held out only while that is cheap, in rows times
# classes; else enough of them to fix an error to 0.8 points, or a share of a very large table.
CHEAP_CELLS, ENOUGH_HELD_OUT, LEAST_HELD_SHARE = 24_000, 4000, 1 / 16
PLENTY = 400_000  # from so many rows, a second fold's model no longer improves on the first's


def in_folds(rows: Rows, rng: np.random.Generator) -> Rows:
    """The rows in the folds of one fit, on which its error can be stated."""
    if rows.times is not None and len(rows) >= 2 * FOLDS:
        folds = _forecast_folds(rows.times, rows.units, _wanted(rows), rng)
        if folds.max() != ALWAYS_TRAINS:
            return replace(rows, folds=folds)
    return replace(rows, folds=fitting_folds(rows, rng), times=None)


def fitting_folds(rows: Rows, rng: np.random.Generator) -> Ints:
    """As many folds of a cross-validation as it takes."""
    wanted = _wanted(rows)
    count = max(FOLDS, int(2 * len(rows) / wanted))
    folds = cross_validation_folds(rows, rng, count)
    used = round(wanted * count / len(rows)) if len(rows) < PLENTY else 1
    return np.where(folds < used, folds, ALWAYS_TRAINS)


def cross_validation_folds(rows: Rows, rng: np.random.Generator, count: int = FOLDS) -> Ints:
    """Folds that hold out every row in turn: periods, or else shares of each class."""
    if len(rows) < 2 * FOLDS or not np.ptp(rows.units):  # too few to spare any
        return np.full(len(rows), ALWAYS_TRAINS)
    if rows.times is not None:
        folds = _periods_of_units(periods(rows.times, count), rows.units, rng)
        if np.ptp(folds):
            return folds
    return dealt(rows.units, rows.labels, count, rng)


def dealt(units: Ints, strata: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Each row's share of `count`. Units are dealt in turn, by the stratum of their first row."""
    _, firsts, places = np.unique(units, return_index=True, return_inverse=True)
    line = rng.permutation(len(firsts))
    keys = strata[firsts[line]].astype(np.min_scalar_type(strata.max()))  # sorts far quicker
    shares = np.empty(len(firsts), np.intp)
    shares[line[np.argsort(keys, kind="stable")]] = np.arange(len(firsts)) % count
    return shares[places]


def periods(times: Floats, count: int = FOLDS) -> Ints:
    """Runs of time with about equally many rows, numbered from the latest back."""
    _, moments, sizes = np.unique(-times, return_inverse=True, return_counts=True)
    # A time goes by the middle of its rows, so that two times always make two periods.
    shares = count * (np.cumsum(sizes) - sizes / 2) // len(times)
    return np.unique(shares, return_inverse=True)[1][moments]


def _wanted(rows: Rows) -> float:
    return max(ENOUGH_HELD_OUT, CHEAP_CELLS / rows.classes, LEAST_HELD_SHARE * len(rows))


def _forecast_folds(times: Floats, units: Ints, wanted: float, rng: np.random.Generator) -> Ints:
    """Rolling origins: the latest periods. A unit is tested in one of them at most."""
    own = periods(times)
    is_tested = (own == _periods_of_units(own, units, rng)) & (own < min(TESTED_PERIODS, own.max()))
    is_tested &= rng.random(len(own)) * is_tested.sum() < wanted
    return np.where(is_tested, own, ALWAYS_TRAINS)


def _periods_of_units(periods: Ints, units: Ints, rng: np.random.Generator) -> Ints:
    """For each row, the period of one row of its unit, drawn at random."""
    order = rng.permutation(len(units))
    chosen = np.empty(units.max() + 1, np.intp)
    chosen[units[order]] = periods[order]
    return chosen[units]
