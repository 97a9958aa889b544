"""Which rows depend on one another. All folds and splits follow from this one finding."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mbbcli.engine.folds.copies import NARROW_GAP, WIDE_GAP, copy_sets, joined
from mbbcli.engine.folds.interpolation import is_interpolated
from mbbcli.engine.folds.series import blocks, is_series
from mbbcli.engine.folds.splitters import in_folds
from mbbcli.engine.numerics.arrays import Floats, Ints
from mbbcli.engine.rows import Rows


class Folding(NamedTuple):
    units: Ints  # a number for each row; rows with different numbers count as independent
    times: Floats | None = None  # with these, rows are predicted from earlier ones alone
    groups: int = 0  # how many were given
    copies: int = 0  # the rows that are copies or near-copies of others
    series: bool = False  # whether rows are predicted from their neighbours in the file
    interpolated: bool = False  # whether rows were made from others, so that no fold is fair

    def applied(self, rows: Rows, rng: np.random.Generator) -> Rows:
        """The rows in the folds of one fit."""
        rows = replace(rows, units=self.units, times=self.times)
        if self.series:  # neighbouring blocks share a fold, since their edges give each other away
            return replace(in_folds(replace(rows, units=self.units // 2), rng), units=self.units)
        return in_folds(rows, rng)

    def grouped_by(self, groups: Ints) -> "Folding":
        """With these groups held together too."""
        return self._replace(units=_merged(self.units, _firsts(groups)))

    @property
    def given(self) -> list[str]:
        """Sentences on what the user's groups and times mean for the folds."""
        return [
            *[f"Each of the {self.groups:,} groups is held out whole."] * bool(self.groups),
            *["Later rows are predicted from earlier ones."] * (self.times is not None),
        ]

    @property
    def found(self) -> list[str]:
        """Sentences on what the search found."""
        sentences = {
            f"{self.copies:,} rows are copies or near-copies of others, more than chance explains, "
            "so they are held out with their originals.": self.copies,
            "Rows are predicted mainly from the rows next to them in the file, as in a series, so "
            "they are held out in blocks.": self.series,
            "Many rows lie exactly between two others, as if made by SMOTE. They give held-out "
            "rows away, so no error can be stated: use the original rows, with --balance.": (
                self.interpolated
            ),
        }
        return [sentence for sentence, holds in sentences.items() if holds]


def folding_of(
    rows: Rows,
    groups: Ints | None,
    times: Floats | None,
    rng: np.random.Generator,
    independent: bool = False,
) -> Folding:
    """For rows in the file's order. `independent` turns off every search."""
    if groups is None:
        folding = Folding(np.arange(len(rows)), times)
    else:
        names, units = np.unique(groups, return_inverse=True)
        folding = Folding(units, times, len(names))
    if independent:
        return folding

    # Under the narrow gap, a subject's rows would pass for near-copies of each other.
    is_plain = groups is None and times is None
    sets = copy_sets(rows, rng, [NARROW_GAP, WIDE_GAP] if groups is None else [WIDE_GAP])
    firsts = np.arange(len(rows)) if sets is None else _firsts(sets)
    places = np.flatnonzero(firsts == np.arange(len(rows)))
    originals = rows if sets is None else rows.take(places)
    if sets is not None:
        folding = _with_copies(folding, firsts, len(rows) - len(places))
    if is_plain and is_series(originals, rng):
        units = blocks(originals.labels)[np.searchsorted(places, firsts)]
        return folding._replace(units=units, series=True)
    return folding._replace(interpolated=is_interpolated(originals, rng))


def _with_copies(folding: Folding, originals: Ints, copies: int) -> Folding:
    """Units that share copies become one, unless that would join most of the table."""
    merged = _merged(folding.units, originals)
    if merged.max() == folding.units.max() or np.bincount(merged).max() > len(merged) / 2:
        return folding
    return folding._replace(units=merged, copies=copies)


def _merged(units: Ints, partners: Ints) -> Ints:
    """The units that result when each row also stays with its partner."""
    each = np.arange(len(units))
    return joined(len(each), np.r_[each, each], np.r_[_firsts(units), partners])


def _firsts(sets: Ints) -> Ints:
    """For each row, the first row of its set."""
    _, firsts, places = np.unique(sets, return_index=True, return_inverse=True)
    return firsts[places]
