"""The row of totals with which a spreadsheet's table may end."""

import logging
import re
from collections.abc import Container

import numpy as np
import pandas as pd

from mbbcli.data.tables.columns import Column, is_text
from mbbcli.data.tables.spellings import number

log = logging.getLogger(__name__)

TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|合計|総計):?", re.IGNORECASE)


def without_total(cells: pd.DataFrame, decimal: str, brands: Container[str]) -> pd.DataFrame:
    """Leave out a last row that alone says "Total", if its numbers are the sums or the means.

    In the columns of `brands`, Total is known to be a value like any other.
    """
    last = cells.iloc[-1]
    words = [name for name in cells.columns if TOTAL.fullmatch(str(last[name]).strip())]
    if not words or any(n in brands or (cells[n] == last[n]).sum() > 1 for n in words):
        return cells
    numbers = pd.DataFrame({name: _numbers(column, decimal) for name, column in cells.items()})
    numbers = numbers.loc[:, numbers.iloc[-1].notna()]
    stated, above = numbers.iloc[-1], numbers.iloc[:-1]
    sums = np.isclose(stated, above.sum(), rtol=1e-3, atol=0)
    means = np.isclose(stated, above.mean(), rtol=1e-2, atol=0)
    if not (sums | means).all() or not (sums & (above.abs().gt(0).sum() > 1)).any():
        return cells
    log.warning(f"Left out row {cells.index[-1]:,}, which holds totals.")
    return cells.iloc[:-1]


def _numbers(cells: Column, decimal: str) -> Column:
    if not is_text(cells):
        return cells
    return cells.map(lambda cell: number(cell, decimal), na_action="ignore").astype(float)
