"""The folds on which an error may be stated, where rows are not independent."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mbbcli.engine.folds.copies import WIDE_GAP, copy_sets, joined
from mbbcli.engine.folds.series import blocks, is_series
from mbbcli.engine.numerics.arrays import Floats, Ints
from mbbcli.engine.rows import (
    ALWAYS_TRAINS,
    FOLDS,
    LEAST_CLASS_ROWS,
    Rows,
    fitting_folds,
    time_blocks,
)

TESTED_PERIODS = 3  # of FOLDS, so that the first forecast has two periods to learn from
STRETCHES = 5  # of a period; an interval counts these, as errors come in spells
FEW_UNITS = 30  # so few are all held out in turn, whatever their labels


class Folding(NamedTuple):
    rows: Rows  # in their folds
    kept: Ints  # their places among the rows that were given
    units: Ints  # a number for each row; rows with different numbers count as independent
    reason: str = ""  # a sentence for a notice
    series: bool = False  # whether rows are predicted from their neighbours in the file
    times: Floats | None = None  # with these, a fold is predicted from earlier rows alone


def independent_folds(rows: Rows) -> Folding:
    return Folding(rows, np.arange(len(rows)), np.arange(len(rows)))


def dependent_folds(
    rows: Rows,
    groups: Ints | None,
    times: Floats | None,
    rng: np.random.Generator,
    independent: bool = False,
) -> Folding | None:
    """For rows in the file's order. None if the ordinary folds will do.

    `independent` turns off the search for copies and series.
    """
    if times is not None:
        return _by_time(rows, groups, times, rng)
    if groups is not None:
        return _by_group(rows, groups, rng, independent)
    return None if independent else _by_content(rows, rng)


def _by_group(rows: Rows, groups: Ints, rng: np.random.Generator, independent: bool) -> Folding:
    """Groups that share copies become one, unless that would join most of the table."""
    count = len(np.unique(groups))
    reason = f"Each of the {count:,} groups is held out whole."
    # Under the narrow gap, a subject's rows would pass for near-copies of each other.
    if not independent and (copies := copy_sets(rows, rng, [WIDE_GAP])) is not None:
        each = np.arange(len(rows))
        merged = joined(len(rows), np.r_[each, each], np.r_[_firsts(groups), _firsts(copies)])
        if merged.max() + 1 < count and np.bincount(merged).max() <= len(rows) / 2:
            groups = merged
            reason += (
                f" Those that share copied rows go together, which leaves {merged.max() + 1:,}."
            )
    return _by_unit(rows, groups, reason, rng)


def _by_content(rows: Rows, rng: np.random.Generator) -> Folding | None:
    """By copies, and by blocks of the file if the originals form a series."""
    firsts = originals = np.arange(len(rows))
    reasons = []
    if (copies := copy_sets(rows, rng)) is not None:
        firsts = _firsts(copies)
        originals = np.unique(firsts)
        reasons.append(
            f"{len(rows) - len(originals):,} rows are copies or near-copies of others, more than "
            "chance explains, so they are held out with their originals."
        )
    if not is_series(rows if copies is None else rows.take(originals), rng):
        return None if copies is None else _by_unit(rows, copies, reasons[0], rng)
    reasons.append(
        "Rows are predicted mainly from the rows next to them in the file, as in a series, so they "
        "are held out in blocks."
    )
    units = blocks(rows.labels[originals])[np.searchsorted(originals, firsts)]
    return _by_unit(rows, units, " ".join(reasons), rng)._replace(series=True)


def _by_unit(rows: Rows, units: Ints, reason: str, rng: np.random.Generator) -> Folding:
    """Units get their folds as rows otherwise do."""
    _, firsts, units = np.unique(units, return_index=True, return_inverse=True)
    labels = rows.labels[firsts]
    folds, scarce = fitting_folds(labels, rng), np.bincount(labels)[labels] < LEAST_CLASS_ROWS
    folds[scarce] = np.arange(scarce.sum()) % max(folds.max() + 1, 2)  # they may have many rows
    if len(firsts) < FEW_UNITS:
        folds = np.arange(len(firsts)) % FOLDS if len(firsts) > 1 else np.array([ALWAYS_TRAINS])
    return Folding(replace(rows, folds=folds[units]), np.arange(len(rows)), units, reason)


def _firsts(sets: Ints) -> Ints:
    """For each row, the first row of its set."""
    _, firsts, places = np.unique(sets, return_index=True, return_inverse=True)
    return firsts[places]


def _by_time(rows: Rows, groups: Ints | None, times: Floats, rng: np.random.Generator) -> Folding:
    """Rolling origins. The folds are the latest periods, from the last one back."""
    # A time goes by the middle of its rows, so that two times always make two periods.
    _, moments, counts = np.unique(-times, return_inverse=True, return_counts=True)
    fifths = FOLDS * (np.cumsum(counts) - counts / 2) // len(times)
    periods = np.unique(fifths, return_inverse=True)[1][moments]
    periods[periods >= min(TESTED_PERIODS, periods.max())] = ALWAYS_TRAINS
    kept, units = np.arange(len(rows)), time_blocks(times, FOLDS * STRETCHES)
    reason = "Later rows are predicted from earlier ones."
    if groups is not None:
        order = rng.permutation(len(rows))
        chosen = order[_firsts(groups[order])][np.argsort(order)]
        kept, units = np.flatnonzero(periods == periods[chosen]), groups
        if len(kept) < len(rows):
            reason += (
                f" A group keeps the rows of one period, which leaves {len(kept):,} rows, so that "
                "none is on both sides."
            )
    units = np.unique(units[kept], return_inverse=True)[1]
    return Folding(replace(rows, folds=periods).take(kept), kept, units, reason, times=times[kept])
