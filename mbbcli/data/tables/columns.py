"""A column's cells to numbers or to categories."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from mbbcli.data.tables.spellings import DATE, MISSING, identity, is_number, is_quantity, number
from mbbcli.errors import MbbError
from mbbcli.messages import quoted

Column: TypeAlias = "pd.Series[Any]"

FEW_VALUES = 10
JUDGED_CELLS = 10_000
OTHER_MARK = {".": ",", ",": "."}


def is_text(cells: Column) -> bool:
    return cells.dtype.kind not in "iuf"


def holds_numbers(cells: Column, decimal: str) -> bool:
    """Whether a column is meant to be numeric, so that a word in it is a mistake."""
    if not is_text(cells):
        return True
    counts = _common_values(cells)
    numeric = np.array([is_quantity(cell) for cell in counts.index], bool)
    unreadable = counts[[number(cell, decimal) is None for cell in counts.index]]
    if unreadable.empty:
        return True
    recur = unreadable.min() >= max(2, 0.05 * counts.sum())
    if len(counts) <= FEW_VALUES and (recur or len(unreadable) == len(counts)):
        return False  # levels, such as 1, 2 and 3+, or 1st and 2nd
    if (~numeric).sum() > max(FEW_VALUES, 0.1 * len(counts)):
        return False  # codes, some of which have no letters
    return bool(2 * counts[numeric].sum() >= counts.sum() or 2 * numeric.sum() > len(counts))


def holds_dates(cells: Column) -> bool:
    counts = _common_values(cells)
    dates = counts[[bool(DATE.fullmatch(cell)) for cell in counts.index]]
    return bool(dates.sum() > 0.9 * counts.sum())


def as_numbers(cells: Column, decimal: str, file: str, remedy: str) -> Column:
    """Numbers, NaN where missing. The first cell that is neither is an error."""
    if not is_text(cells):
        return cells
    codes, spellings = pd.factorize(cells)
    values = np.full(len(spellings) + 1, np.nan)  # an empty cell's code is −1
    for code, cell in enumerate(map(str.strip, spellings)):
        if cell in MISSING:
            continue
        if (value := number(cell, decimal)) is None:
            if is_number(cell):
                remedy = f"If its mark is the decimal mark, give --decimal {OTHER_MARK[decimal]}"
            raise MbbError(
                f"{file}, row {cells.index[codes == code][0]:,}, column "
                f"{quoted(str(cells.name))}: {quoted(cell)} is not a finite number. {remedy}"
            )
        values[code] = value
    return pd.Series(values[codes], cells.index)


def as_categories(cells: Column, decimal: str, verbatim: bool) -> Column:
    """One text for each value however it is spelled, NaN where missing."""

    def category(cell: str) -> str | float:
        if verbatim:
            return cell or np.nan
        return np.nan if cell in MISSING else identity(cell, decimal)

    codes, spellings = pd.factorize(cells)
    values = np.array([*(category(cell.strip()) for cell in spellings), np.nan], object)
    return pd.Series(values[codes], cells.index, dtype=object)


def _common_values(cells: Column) -> "pd.Series[int]":
    """How often each value occurs among evenly spread cells that are not missing."""
    present = cells.dropna()
    some = present.iloc[:: 1 + len(present) // JUDGED_CELLS].astype(object).map(str.strip)
    return some[~some.isin(MISSING)].value_counts()
