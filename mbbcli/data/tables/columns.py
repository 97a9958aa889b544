"""What a column holds: numbers, categories, or nothing to learn from."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Sequence
from statistics import median
from typing import Any, TypeAlias, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbbcli.data.tables.spellings import (
    CLOCK,
    DATE,
    ERRORS,
    LARGEST,
    MISSING,
    MISSING_NUMBER,
    code,
    identity,
    is_number,
    is_quantity,
    number,
)
from mbbcli.errors import MbbError
from mbbcli.messages import listed, quoted

log = logging.getLogger(__name__)

Column: TypeAlias = "pd.Series[Any]"

FEW_VALUES = 10
FEW_LEVELS = 20
JUDGED_CELLS = 10_000
OTHER_MARK = {".": ",", ",": "."}
STRAY_WORD = "Mend the cell or delete the row, or name the column with --text or --drop."
ABBREVIATION = re.compile(r"(?!(YES|NO|TRUE|FALSE)$)[A-Z]{2,5}")
TRUTH = {"true": 1.0, "false": 0.0}
INDEX_NAME = re.compile(r"|Unnamed: 0(\.\d+)?|rownames")
ID_NAME = re.compile(r"(?i:id|index|idx|row|no\.?|nr\.?|#|.*[ _.-]id)|.*[a-z]I[dD]")
SOME_ROWS = 10  # in fewer rows, a real feature often runs 1, 2, 3


def is_text(cells: Column) -> bool:
    return cells.dtype.kind not in "iuf"


def is_plain(cells: Column) -> bool:
    """Whether the cells are numbers, none of them infinite or nearly so."""
    return not is_text(cells) and not (np.abs(cells.to_numpy()) > LARGEST).any()


def as_inferred(
    cells: Column, decimal: str, file: str, verbatim: bool, remedy: str = STRAY_WORD
) -> Column:
    """A training column as numbers or as categories, whichever it holds."""
    if not verbatim and _holds_numbers(cells, decimal):
        return as_numbers(cells, decimal, file, remedy)
    # NA among EU and AS is a region.
    codes = [bool(ABBREVIATION.fullmatch(cell)) for cell in _common_values(cells)]
    known = ["na"] if codes and 2 * sum(codes) >= len(codes) and not verbatim else []
    return as_categories(cells, decimal, verbatim, known)


def as_numbers(cells: Column, decimal: str, file: str, remedy: str) -> Column:
    """Numbers, NaN where missing. The first cell that is neither is an error."""
    if not is_text(cells):
        return cells
    codes, found = pd.factorize(cells)
    spellings = {
        n: cell for n, cell in enumerate(map(str.strip, found)) if cell not in MISSING_NUMBER
    }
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
    return pd.Series(values[codes], cells.index)


def as_categories(
    cells: Column, decimal: str, verbatim: bool = False, known: Collection[str] = ()
) -> Column:
    """One text for each value however it is spelled, NaN where missing.

    `known` are the categories of a model, which settle what a doubtful spelling means.
    """
    names, seen = {code(name): name for name in known}, set(known)

    def category(cell: str) -> str | None:
        if cell in seen or (cell := cell.strip()) in seen:
            return cell
        if not verbatim:
            is_gap = cell in MISSING and not (cell == "NA" and "na" in seen)
            return None if is_gap else identity(cell, decimal)
        is_gap = not cell or cell in (MISSING if seen else ERRORS)
        return None if is_gap else names.setdefault(code(cell), cell)

    codes, spellings = pd.factorize(cells)
    values = pd.Categorical([*(category(cell) for cell in spellings), None])
    return pd.Series(values[codes], cells.index)


def first_spellings(cells: Column, categories: Column) -> dict[str, str]:
    firsts = categories.drop_duplicates().dropna()
    return dict(zip(firsts, map(str.strip, cells.loc[firsts.index]), strict=True))


def as_features(columns: dict[str, Column]) -> pd.DataFrame:
    plain = {name: c.astype(object) if is_text(c) else c for name, c in columns.items()}
    return pd.DataFrame(plain, copy=False).reset_index(drop=True)


def as_ids(cells: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame | None:
    """The columns that --id names, as typed."""
    return as_features({name: cells[name] for name in names}).fillna("") if names else None


def cell_error(cells: Column, faulty: NDArray[np.bool_], file: str, fault: str) -> MbbError:
    row = cells.index[faulty][0]
    if cells.index[0] > 1:  # something stands above the data
        fault += " (Rows are counted from the top of the file, with any header.)"
    return MbbError(f"{file}, row {row:,}, column {quoted(str(cells.name))}: {fault}")


def holds_dates(cells: Column) -> bool:
    counts = _common_values(cells)
    dates = sum(n for cell, n in counts.items() if DATE.fullmatch(cell) and not is_number(cell))
    return dates > 0.9 * counts.total()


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


def _holds_numbers(cells: Column, decimal: str) -> bool:
    """Whether a column is meant to be numeric, so that a word in it is a mistake."""
    if not is_text(cells):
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
    numeric = [n for cell, n in counts.items() if is_quantity(cell)]
    if len(counts) - len(numeric) > max(FEW_VALUES, 0.1 * len(counts)):
        return False  # codes, some of which have no letters
    return 2 * sum(numeric) >= counts.total() or 2 * len(numeric) > len(counts)


def _common_values(cells: Column) -> Counter[str]:
    """How often each value occurs; where there are very many, among evenly spread cells."""
    coded = cast(pd.Categorical, cells.array)
    codes = coded.codes[coded.codes >= 0]
    if len(coded.categories) > JUDGED_CELLS:
        codes = codes[:: 1 + len(codes) // JUDGED_CELLS]
    by_code, counts = np.bincount(codes), Counter[str]()
    seen = np.flatnonzero(by_code)
    for cell, count in zip(coded.categories[seen].tolist(), by_code[seen].tolist(), strict=True):
        if (value := cell.strip()) not in MISSING_NUMBER:
            counts[value] += count
    return counts
