"""What a column holds: numbers, dates, ids or other text."""

import logging
import re
from collections import Counter
from contextlib import suppress
from statistics import median
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbbcli.data.tables.spellings import CLOCK, DATE, LARGEST, MISSING_NUMBER, is_number, number
from mbbcli.errors import MbbError
from mbbcli.messages import listed, quoted

log = logging.getLogger(__name__)

Column: TypeAlias = "pd.Series[Any]"

FEW_VALUES = 10
FEW_LEVELS = 20
JUDGED_CELLS = 10_000
OTHER_MARK = {".": ",", ",": "."}
# Meant as a number, even if it cannot be read: 12 kg, <0.5, inf.
QUANTITY = re.compile(
    r"(?:[<>~≈]=? ?)?-?\d+(?P<fraction>[.,]\d+)? ?(?P<unit>[^\d\s]{0,5})|[-+]?inf(inity)?", re.I
)
DOTTED_CLOCK = re.compile(r"([01]?\d|2[0-3])\.[0-5]\d\.[0-5]\d")
TRUTH = {"true": 1.0, "false": 0.0}
INDEX_NAME = re.compile(r"|Unnamed: 0(\.\d+)?|rownames")
ID_NAME = re.compile(r"(?i:id|index|idx|row|no\.?|nr\.?|#|.*[ _.-]id)|.*[a-z]I[dD]")
SOME_ROWS = 10  # in fewer rows, a real feature often runs 1, 2, 3


def is_text(cells: Column) -> bool:
    return cells.dtype.kind not in "iuf"


def is_plain(cells: Column) -> bool:
    """Whether the cells are numbers, none of them infinite or nearly so."""
    return not is_text(cells) and not (np.abs(cells.to_numpy()) > LARGEST).any()


def is_rounded(cells: Column) -> bool:
    """Whether the cells are floats without gaps, and so large that whole numbers lose digits."""
    return cells.dtype.kind == "f" and np.abs(cells.to_numpy()).max(initial=0) >= 2**53


def with_all_digits(numbers: Column, typed: Column) -> Column:
    """The cells as integers if they were typed so and fit 64 bits, or else `numbers`."""
    with suppress(ValueError, OverflowError):
        return typed.astype(object).astype(np.int64)
    return numbers


def as_numbers(cells: Column, decimal: str, file: str, remedy: str) -> Column:
    """Numbers, NaN where missing. The first cell that is neither is an error."""
    if not is_text(cells):
        return cells
    codes, found = pd.factorize(cells)
    spellings = {
        n: cell for n, cell in enumerate(map(str.strip, found)) if cell not in MISSING_NUMBER
    }
    if all(map(DOTTED_CLOCK.fullmatch, spellings.values())):
        spellings = {n: cell.replace(".", ":") for n, cell in spellings.items()}
    truths = all(cell.lower() in TRUTH for cell in spellings.values())
    values = np.full(len(found) + 1, np.nan)  # an empty cell's code is −1
    for place, cell in spellings.items():
        if (value := TRUTH[cell.lower()] if truths else number(cell, decimal)) is None:
            if is_number(cell):
                remedy = f"If its mark is the decimal mark, give --decimal {OTHER_MARK[decimal]}"
            fault = f"{quoted(cell)} is not a finite number. {remedy}"
            raise cell_error(cells, codes == place, file, fault)
        values[place] = value
    short = [n for n, cell in spellings.items() if cell.count(":") == 1 and CLOCK.fullmatch(cell)]
    if short and any(cell.count(":") == 2 for cell in spellings.values()):
        fault = f"{quoted(spellings[short[0]])} may start with hours or minutes. Write h:mm:ss."
        raise cell_error(cells, codes == short[0], file, fault)
    numbers = pd.Series(values[codes], cells.index)
    return with_all_digits(numbers, cells) if is_rounded(numbers) else numbers


def as_features(columns: dict[str, Column]) -> pd.DataFrame:
    plain = {name: c.astype(object) if is_text(c) else c for name, c in columns.items()}
    return pd.DataFrame(plain, copy=False).reset_index(drop=True)


def as_ids(columns: dict[str, Column]) -> pd.DataFrame | None:
    """The columns that --id names, as typed."""
    return as_features(columns).fillna("") if columns else None


def cell_error(cells: Column, faulty: NDArray[np.bool_], file: str, fault: str) -> MbbError:
    row = cells.index[faulty][0]
    if cells.index[0] > 1:  # something stands above the data
        fault += " (Rows are counted from the top of the file, with any header.)"
    return MbbError(f"{file}, row {row:,}, column {quoted(str(cells.name))}: {fault}")


def holds_dates(cells: Column) -> bool:
    counts = _common_values(cells)
    dates = sum(n for cell, n in counts.items() if DATE.fullmatch(cell) and not is_number(cell))
    return dates > 0.9 * counts.total()


def holds_dotted_times(cells: Column) -> bool:
    """As in 18.00.00. But 10.11.12 is a date, unless other cells show that it is not."""
    return all(map(DOTTED_CLOCK.fullmatch, _common_values(cells))) and not holds_dates(cells)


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


def holds_numbers(cells: Column, decimal: str) -> bool:
    """Whether a column is meant to be numeric, so that a word in it is a mistake."""
    if not is_text(cells) or holds_dotted_times(cells):
        return True
    counts = _common_values(cells)
    words = {cell: n for cell, n in counts.items() if number(cell, decimal) is None}
    numbers = [n for cell, n in counts.items() if cell not in words]
    if not words:
        return True
    common = not numbers or min(words.values()) >= max(2, 0.05 * counts.total())
    if common and len(counts) <= FEW_VALUES:
        return False  # levels, such as 1, 2 and 3+, or 1st and 2nd
    recur = numbers and min(words.values()) >= 2 and median(numbers) >= 2
    if recur and len(counts) <= FEW_LEVELS and not any(map(is_number, words)):
        name, levels = quoted(str(cells.name)), listed(sorted(words))
        log.warning(f"Took the numbers in {name} for levels, as {levels} recurs among them.")
        return False
    sizes = {cell: match for cell in words if (match := QUANTITY.fullmatch(cell))}
    units = {match["unit"] for match in sizes.values()}
    if len(units) > 1 and not any(match["fraction"] for match in sizes.values()):
        sizes = {}  # whole numbers with various endings are codes, such as 12A and 7B
    numeric = [n for cell, n in counts.items() if cell in sizes or is_number(cell)]
    if len(counts) - len(numeric) > max(FEW_VALUES, 0.1 * len(counts)):
        return False  # codes, some of which have no letters
    return 2 * sum(numeric) >= counts.total() or 2 * len(numeric) > len(counts)


def spelling_counts(cells: Column) -> Counter[str]:
    """How often each spelling occurs, without its padding. Gaps are not counted."""
    by_cell, counts = cells.value_counts(sort=False), Counter[str]()
    for cell, count in zip(by_cell.index.tolist(), by_cell.tolist(), strict=True):
        if count and (value := cell.strip()) not in MISSING_NUMBER:
            counts[value] += count
    return counts


def _common_values(cells: Column) -> Counter[str]:
    """Where there are very many spellings, those of evenly spread cells."""
    if len(cells.cat.categories) > JUDGED_CELLS:
        cells = cells.dropna().iloc[:: 1 + cells.count() // JUDGED_CELLS]
    return spelling_counts(cells)
