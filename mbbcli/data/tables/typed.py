"""Values from a workbook, Parquet or Python, as a person would have typed them into a file."""

import datetime
from collections.abc import Collection

import numpy as np
import pandas as pd

from mbbcli.data.tables.columns import Column, is_plain


def frame_cells(frame: pd.DataFrame, as_text: Collection[int]) -> pd.DataFrame:
    """Columns of numbers or of text, NaN where empty, as `read_cells` gives them."""
    columns = enumerate(column for _, column in frame.items())
    cells = {place: _cells(column, place in as_text) for place, column in columns}
    return pd.DataFrame(cells, copy=False)


def as_typed(value: object) -> str:
    """What a person would type for the value. A workbook stores the label 5 as 5.0."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(abs(value.total_seconds()), 60)
        sign = "-" if value.total_seconds() < 0 else ""
        clock = f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
        return clock.removesuffix(".000000")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def _cells(column: Column, as_text: bool) -> Column:
    if not as_text:
        kind = pd.api.types.infer_dtype(column)
        if kind in ("integer", "floating", "mixed-integer-float", "decimal"):
            whole = column.dtype.kind == "i" and not column.hasnans  # a float could lose digits
            values = column.to_numpy(int) if whole else column.to_numpy(float, na_value=np.nan)
            if is_plain(numbers := pd.Series(values, column.index)):
                return numbers
    codes, found = pd.factorize(column)
    spellings = pd.Categorical([*(as_typed(value) or None for value in found), None])
    return pd.Series(spellings[codes], column.index)
