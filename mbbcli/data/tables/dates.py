"""Columns of dates: as the times that order the rows, and as weekdays, months and hours."""

import logging
import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from mbbcli.data.tables.columns import Column, as_numbers, cell_error, holds_dotted_times
from mbbcli.data.tables.reading import Cycle, DatePart
from mbbcli.data.tables.spellings import DATE, MISSING, hour_of_day, is_number
from mbbcli.engine.numerics.arrays import Floats
from mbbcli.errors import MbbError
from mbbcli.messages import counted, listed, quoted

log = logging.getLogger(__name__)

YEAR_LAST = r"^(?:[A-Za-z]+,? )?(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)\b,?(.*)"
# Each form that pandas would refuse or misread, and how it is rewritten.
REWRITES = {
    r"^(\d{4})[/.年](\d\d?)[/.月](\d\d?)日?": r"\1-\2-\3",
    r"^(\d\d?)[-/.](\d{4})$": r"\2-\1",
    r"^([A-Za-z]+)-(\d\d)$": r"1-\1-\2",
    r"^(\d\d?)\. ?(?=[A-Za-z])": r"\1 ",
}
MONTH_POINT_YEAR = re.compile(r"(0?[1-9]|1[0-2])\.(19|20)\d\d")
TIME_REMEDY = "Write dates as 2024-01-31, or give numbers."
TIME_OF_DAY = re.compile(r"(?:,? |T)([01]?\d|2[0-3]):\d\d[\d:.]*(?: ?([AP])M)?.*", re.I)
MOST_STRAYS = 0.1  # the share of a column's cells that may be no dates
# Each cycle's categories, from the one with which 1970 began. `calendar` would follow the locale.
CYCLES: dict[Cycle, list[str]] = {
    "weekday": "Thursday Friday Saturday Sunday Monday Tuesday Wednesday".split(),  # noqa: SIM905
    "month": (  # noqa: SIM905
        "January February March April May June July August September October November December"
    ).split(),
    "hour": [f"{hour:02}" for hour in range(24)],
}


class OfferedParts(NamedTuple):
    """The features that a training table's dates offer. A fit takes those that tell something."""

    features: dict[str, Column]
    sources: dict[str, DatePart]
    turns: pd.DataFrame | None  # as in a `Dataset`


def offered_parts(
    dates: Mapping[str, Column], taken: Collection[str], file: str, day_first: bool | None
) -> OfferedParts:
    """Each part whose cycle recurs, unless its name is `taken`."""
    features, sources, turns = {}, {}, {}
    for column, cells in dates.items():
        try:
            steps, as_read = _steps(cells, file, day_first)
        except MbbError as error:
            log.warning(f"Left out {quoted(column)}: dates that cannot be read. {error}")
            continue
        parts = {f"{column} ({cycle})": cycle for cycle in CYCLES if _recurs(steps[cycle], cycle)}
        parts = {name: cycle for name, cycle in parts.items() if name not in taken}
        for name, cycle in parts.items():
            features[name] = _categories(steps[cycle], cycle)
            sources[name] = DatePart(column=column, cycle=cycle, day_first=as_read)
            turns[name] = steps[cycle].to_numpy() / len(CYCLES[cycle])
        if parts:
            log.info(f"Read the dates in {quoted(column)} as {listed(list(parts))}.")
        else:
            log.warning(f"Left out {quoted(column)}: dates. To use them, turn them into numbers.")
    return OfferedParts(features, sources, pd.DataFrame(turns) if turns else None)


def parts_of(
    cells: Column, wanted: Mapping[str, DatePart], file: str, day_first: bool | None
) -> dict[str, Column]:
    """A model's parts of one column. Day and month stand as in training, unless told otherwise."""
    as_trained = next(iter(wanted.values())).day_first
    steps, _ = _steps(cells, file, as_trained if day_first is None else day_first)
    return {name: _categories(steps[part.cycle], part.cycle) for name, part in wanted.items()}


def as_times(cells: Column, decimal: str, file: str, day_first: bool | None) -> Floats:
    """Numbers as they are, and dates as days since 1970."""
    codes, found = pd.factorize(cells)
    spellings = pd.Series([" ".join(cell.split()) for cell in found], dtype=object)
    if (gaps := np.append(spellings.isin(MISSING), True)[codes]).any():
        raise cell_error(cells, gaps, file, "the time is missing. Fill it in or delete the row.")

    some = spellings[:: 1 + len(spellings) // 100]
    numeric = 2 * sum(map(is_number, some)) > len(some) or holds_dotted_times(cells)
    if numeric and not all(map(MONTH_POINT_YEAR.fullmatch, some)):
        times = as_numbers(cells, decimal, file, TIME_REMEDY).to_numpy(float)
    else:
        times = _days(spellings, _subject(cells, file), day_first)[0][codes]
    if (unread := np.isnan(times)).any():
        fault = f"{quoted(cells[unread].iloc[0])} cannot be read as a date. {TIME_REMEDY}"
        raise cell_error(cells, unread, file, fault)
    if times.min() == times.max():
        raise MbbError(f"{file} has one time only in {quoted(str(cells.name))}. Check --time.")
    return times


def _steps(cells: Column, file: str, day_first: bool | None) -> tuple[pd.DataFrame, bool | None]:
    """The whole days, months and hours since 1970, by the clock as written, whatever its zone."""
    codes, found = pd.factorize(cells)
    # Without their times of day, few dates are left to parse.
    pieces = [TIME_OF_DAY.split(" ".join(cell.split())) for cell in found.tolist()]
    places, dates = pd.factorize(pd.Series([each[0] for each in pieces], dtype=object))
    days, day_first = _days(pd.Series(dates, dtype=object), _subject(cells, file), day_first)
    days = np.append(days[places], np.nan)[codes]
    gaps = np.append(dates.isin(MISSING)[places], True)[codes]
    if (strays := np.isnan(days) & ~gaps).any():
        fault = f"{quoted(cells[strays].iloc[0])} cannot be read as a date"
        if strays.sum() > MOST_STRAYS * np.sum(~gaps):
            raise cell_error(cells, strays, file, f"{fault}. Write dates as 2024-01-31.")
        count = counted(int(strays.sum()), "such cell")
        log.warning(f"{_subject(cells, file)}: {fault}. Took {count} as missing.")
    hours = np.array([*(hour_of_day(*each[1:3]) for each in pieces), 0])[codes]
    months = days.astype("M8[D]").astype("M8[M]").astype(float)
    steps = pd.DataFrame({"weekday": days, "month": months, "hour": 24 * days + hours}, cells.index)
    return steps.where(steps.weekday.notna()), day_first


def _recurs(steps: Column, cycle: Cycle) -> bool:
    """Whether the part varies, and the dates would fill its cycle twice."""
    seen, period = steps.dropna().unique(), len(CYCLES[cycle])
    return len(seen) >= 2 * period and bool(np.ptp(seen % period))


def _categories(steps: Column, cycle: Cycle) -> Column:
    codes = (steps % len(CYCLES[cycle])).fillna(-1).astype(int)
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(CYCLES[cycle])), steps.index)


def _subject(cells: Column, file: str) -> str:
    return f"{file}, column {quoted(str(cells.name))}"


def _days(spellings: Column, subject: str, day_first: bool | None) -> tuple[Floats, bool | None]:
    """NaN for what is no date; and whether the day was read first, where that was in question.

    Left alone, pandas would complete `May`, and read 13/01 as 01/13.
    """
    dates = spellings.where(spellings.map(DATE.fullmatch).notna(), "")
    for form, plain in REWRITES.items():
        dates = dates.str.replace(form, plain, regex=True)
    parts = dates.str.extract(YEAR_LAST).dropna()
    if len(parts):
        if day_first is None:
            day_first = _is_day_first(parts.iloc[:, :3].astype(int), spellings, subject)
        day, month, year = parts[1 - day_first], parts[int(day_first)], parts[2].astype(int)
        year = year.where(year >= 100, year + np.where(year < 69, 2000, 1900))  # as POSIX does
        iso = year.astype(str) + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + parts[3]
        dates[parts.index] = iso.where(month.astype(int) <= 12, "")
    moments = pd.to_datetime(dates, format="mixed", utc=True, errors="coerce")
    days = (moments - pd.Timestamp(0, tz="UTC").as_unit("s")) / pd.Timedelta(days=1)
    return days.to_numpy(), day_first


def _is_day_first(parts: pd.DataFrame, spellings: Column, subject: str) -> bool:
    first, second, year = (parts[place] for place in range(3))
    if year.max() <= 31 and first.min() > 12 and year.nunique() > first.nunique():
        doubt = f"{quoted(spellings[parts.index[0]])} may start or end with its year"
    elif (first > 12).any() or (second > 12).any() or (first == second).all():
        return bool((first > 12).sum() >= (second > 12).sum())
    else:
        example = spellings[parts.index[first != second][0]]
        doubt = f"{quoted(example)} may start with the day or with the month"
    raise MbbError(f"{subject}: {doubt}. Give --day-first or --month-first, or write 2024-01-31.")
