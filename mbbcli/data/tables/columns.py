"""What a column holds: numbers, categories, or nothing to learn from."""

import re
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
INDEX_NAME = re.compile(r"|Unnamed: 0(\.\d+)?|rownames")
ID_NAME = re.compile(r"(?i:id|index|idx|row|no\.?|nr\.?|#|.*[ _.-]id)|.*[a-z]I[dD]")
SOME_ROWS = 10  # in fewer rows, a real feature often runs 1, 2, 3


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
    values = pd.Categorical([*(category(cell.strip()) for cell in spellings), np.nan])
    return pd.Series(values[codes], cells.index)


def as_features(columns: dict[str, Column]) -> pd.DataFrame:
    plain = {name: c.astype(object) if is_text(c) else c for name, c in columns.items()}
    return pd.DataFrame(plain, copy=False).reset_index(drop=True)


def why_useless(values: Column) -> str | None:
    """The reason why nothing can be learned from a column."""
    if values.iloc[:100].nunique() > 1:  # which spares most columns a full pass
        return None
    if is_text(values) and values.nunique() == 1 and values.hasnans:
        return None  # a tick box: marked or empty
    return {0: "empty", 1: "constant"}.get(values.nunique())


def why_an_id(values: Column, name: str | None, first: bool) -> str | None:
    """The reason to take a column for a row id. `name` is None in a table without a header."""
    if is_text(values):
        counts = values.value_counts()
        singles = (counts == 1).sum()
        if singles == counts.sum():
            return "all different"
        return "mostly different" if singles > max(counts.sum() / 2, SOME_ROWS) else None

    if name is not None and first and INDEX_NAME.fullmatch(name):
        reason = "an index"
    elif name and ID_NAME.fullmatch(name) and 2 * values.nunique() >= len(values):
        reason = "an id"
    elif _is_running(values, first):
        reason = "a running number"
    else:
        return None
    return None if (values % 1).any() else reason


def _is_running(values: Column, first: bool) -> bool:
    """Consecutive numbers in any order, or a first column that counts upwards with some gaps."""
    start = values.to_numpy()[:100]  # which rules out most columns without a full pass
    if len(values) < SOME_ROWS or (start % 1).any() or len(set(start)) < len(start):
        return False
    span = float(values.max()) - float(values.min()) + 1
    if not len(values) <= span <= 3 * len(values):
        return False
    counts_up = first and len(values) >= 3 * SOME_ROWS and values.is_monotonic_increasing
    return bool(span == len(values) or counts_up) and values.is_unique


def _common_values(cells: Column) -> "pd.Series[int]":
    """How often each value occurs among evenly spread cells that are not missing."""
    present = np.flatnonzero(cells.notna())
    some = cells.iloc[present[:: 1 + len(present) // JUDGED_CELLS]].astype(object).map(str.strip)
    return some[~some.isin(MISSING)].value_counts()
