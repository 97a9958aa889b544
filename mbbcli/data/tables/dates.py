"""The column that --time names, as numbers that rise with time."""

import re

import numpy as np
import pandas as pd

from mbbcli.data.tables.columns import Column, as_numbers, cell_error, holds_dotted_times
from mbbcli.data.tables.reading import Reading
from mbbcli.data.tables.spellings import DATE, MISSING, is_number
from mbbcli.engine.numerics.arrays import Floats
from mbbcli.errors import MbbError
from mbbcli.messages import quoted

YEAR_LAST = r"^(?:[A-Za-z]+,? )?(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)\b,?(.*)"
# Each form that pandas would refuse or misread, and how it is rewritten.
REWRITES = {
    r"^(\d{4})[/.年](\d\d?)[/.月](\d\d?)日?": r"\1-\2-\3",
    r"^(\d\d?)[-/.](\d{4})$": r"\2-\1",
    r"^([A-Za-z]+)-(\d\d)$": r"1-\1-\2",
    r"^(\d\d?)\. ?(?=[A-Za-z])": r"\1 ",
}
MONTH_POINT_YEAR = re.compile(r"(0?[1-9]|1[0-2])\.(19|20)\d\d")
REMEDY = "Write dates as 2024-01-31, or give numbers."


def as_times(cells: Column, decimal: str, file: str, reading: Reading) -> Floats:
    """Numbers as they are, and dates as days since 1970."""
    codes, found = pd.factorize(cells)
    spellings = pd.Series([" ".join(cell.split()) for cell in found], dtype=object)
    if (gaps := np.append(spellings.isin(MISSING), True)[codes]).any():
        raise cell_error(cells, gaps, file, "the time is missing. Fill it in or delete the row.")

    some = spellings[:: 1 + len(spellings) // 100]
    numeric = 2 * sum(map(is_number, some)) > len(some) or holds_dotted_times(cells)
    if numeric and not all(map(MONTH_POINT_YEAR.fullmatch, some)):
        times = as_numbers(cells, decimal, file, REMEDY).to_numpy(float)
    else:
        times = _days(spellings, f"{file}, column {quoted(str(cells.name))}", reading)[codes]
    if (unread := np.isnan(times)).any():
        fault = f"{quoted(cells[unread].iloc[0])} cannot be read as a date. {REMEDY}"
        raise cell_error(cells, unread, file, fault)
    if times.min() == times.max():
        raise MbbError(f"{file} has one time only in {quoted(str(cells.name))}. Check --time.")
    return times


def _days(spellings: Column, subject: str, reading: Reading) -> Floats:
    """NaN for what is no date. Left alone, pandas would complete `May`, and read 13/01 as 01/13."""
    dates = spellings.where(spellings.map(DATE.fullmatch).notna(), "")
    for form, plain in REWRITES.items():
        dates = dates.str.replace(form, plain, regex=True)
    parts = dates.str.extract(YEAR_LAST).dropna()
    if len(parts):
        day_first = _is_day_first(parts.iloc[:, :3].astype(int), spellings, subject, reading)
        day, month, year = parts[1 - day_first], parts[int(day_first)], parts[2].astype(int)
        year = year.where(year >= 100, year + np.where(year < 69, 2000, 1900))  # as POSIX does
        iso = year.astype(str) + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + parts[3]
        dates[parts.index] = iso.where(month.astype(int) <= 12, "")
    moments = pd.to_datetime(dates, format="mixed", utc=True, errors="coerce")
    return ((moments - pd.Timestamp(0, tz="UTC").as_unit("s")) / pd.Timedelta(days=1)).to_numpy()


def _is_day_first(parts: pd.DataFrame, spellings: Column, subject: str, reading: Reading) -> bool:
    if reading.day_first or reading.month_first:
        return reading.day_first
    first, second, year = (parts[place] for place in range(3))
    if year.max() <= 31 and first.min() > 12 and year.nunique() > first.nunique():
        doubt = f"{quoted(spellings[parts.index[0]])} may start or end with its year"
    elif (first > 12).any() or (second > 12).any() or (first == second).all():
        return bool((first > 12).sum() >= (second > 12).sum())
    else:
        example = spellings[parts.index[first != second][0]]
        doubt = f"{quoted(example)} may start with the day or with the month"
    raise MbbError(f"{subject}: {doubt}. Give --day-first or --month-first, or write 2024-01-31.")
