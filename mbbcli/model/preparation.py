"""From a table to rows in their folds: the way that every fit and analysis begins."""

import logging
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from mbbcli.data.dataset import Dataset
from mbbcli.engine.categories import association
from mbbcli.engine.folds.folding import Folding, folding_of
from mbbcli.engine.numerics.arrays import Floats, Ints, stream
from mbbcli.engine.numerics.intervals import SURE
from mbbcli.engine.rows import Rows
from mbbcli.errors import MbbError
from mbbcli.messages import listed
from mbbcli.model.encoding import Encoder
from mbbcli.threads import one_thread

log = logging.getLogger(__name__)

VERY_SURE = 3  # standard errors; a part taken by chance would make every new row need a date
HALF_TURN = 0.49  # short of the month or hour opposite, which both halves would count


class Prepared(NamedTuple):
    encoder: Encoder
    folding: Folding
    rows: Rows

    @classmethod
    def of(cls, data: Dataset, seed: int, independent: bool = False, pooled: bool = True) -> Self:
        """`independent` turns off the search for copies and series. Peers get nothing `pooled`."""
        offered = _date_parts(data)
        if not 0 < len(offered) < data.features.shape[1]:
            return cls._of_all_columns(data, seed, independent, pooled)
        undated = cls._of_all_columns(_without(data, offered), seed, independent, pooled=True)
        idle = [name for name in offered if not _tells(data, name, undated.folding.units)]
        if pooled and idle == offered:
            return undated
        return cls._of_all_columns(_without(data, idle), seed, independent, pooled)

    @classmethod
    def _of_all_columns(cls, data: Dataset, seed: int, independent: bool, pooled: bool) -> Self:
        encoder = Encoder.fit(data.features, data.labels if pooled else None)
        if all(encoder.pooled.get(name) == 1 for name in encoder.columns):
            raise MbbError(f"No value recurs in {listed(encoder.columns)}. Add another column.")
        rows = encoder.rows(data)
        with one_thread():
            rng = stream(seed, "dependence")
            folding = folding_of(rows, data.groups, data.times, rng, independent)
        return cls(encoder, folding, folding.applied(rows, stream(seed, "folds")))

    def report(self, data: Dataset) -> None:
        """Say which parts of the data's dates were taken, and what ties the rows together."""
        offered, folding = _date_parts(data), self.folding
        if taken := [name for name in offered if name in self.encoder.columns]:
            log.info(f"Took {listed(taken)} from the dates, so new rows need their dates too.")
        if idle := [name for name in offered if name not in taken]:
            log.info(f"Left out {listed(idle)}: the label shows no such cycle.")
        if folding.given:
            log.info(" ".join(folding.given))
        if folding.found:
            log.info(" ".join([*folding.found, "--independent turns that off."]))


def refuse_interpolated(folding: Folding) -> None:
    """For commands whose whole answer is an error."""
    if folding.interpolated:
        raise MbbError(f"{folding.found[-1]} If the rows are real, give --independent.")


def _date_parts(data: Dataset) -> list[str]:
    return (
        [] if data.turns is None else [name for name in data.turns.columns if name in data.features]
    )


def _without(data: Dataset, columns: list[str]) -> Dataset:
    return replace(data, features=data.features.drop(columns=columns))


def _tells(data: Dataset, part: str, units: Ints) -> bool:
    """Whether the label follows this part of a date, alike in many units and in many cycles.

    The rows of a unit or of a date do not vouch for each other. So one row speaks for all of a
    unit's Mondays, and then one for each single Monday, as against the week around it.
    """
    assert data.turns is not None
    dated = data.turns[part].notna().to_numpy()
    turns, labels = data.turns[part].to_numpy()[dated], data.labels[dated]
    codes = data.features[part].factorize()[0][dated]
    units = units[dated]
    # A unit's own shares, drawn towards the table's, which are all that a lone row has to go by.
    usual = (_alike(units, labels) + _alike(labels) / len(labels)) / (_alike(units) + 1)
    of_units = _spokesmen(units * (codes.max(initial=0) + 1) + codes, labels, usual)
    if association(codes[of_units], labels[of_units]) < VERY_SURE:
        return False
    of_dates = _spokesmen(turns, labels, _trend(turns, labels))
    return association(codes[of_dates], labels[of_dates]) >= SURE


def _spokesmen(sets: Ints | Floats, labels: Ints, usual: Floats) -> Ints:
    """From each set, a row whose label most exceeds its `usual` share there."""
    order = np.argsort(usual - _alike(sets, labels) / _alike(sets), kind="stable")
    return order[np.unique(sets[order], return_index=True)[1]]


def _alike(*keys: Ints | Floats) -> Ints:
    """For each row, how many rows have the same keys."""
    return pd.Series(keys[0]).groupby(list(keys)).transform("size").to_numpy()


def _trend(turns: Floats, labels: Ints) -> Floats:
    """The share of each row's label in the cycle around it: a moving average, free of the cycle."""

    def within_half_a_turn(places: Floats) -> Ints:
        line = np.sort(places)
        return np.searchsorted(line, places + HALF_TURN) - np.searchsorted(line, places - HALF_TURN)

    return within_half_a_turn(turns + labels * (np.ptp(turns) + 1)) / within_half_a_turn(turns)
