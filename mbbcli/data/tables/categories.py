"""Text to categories, unless it holds numbers: which spellings are one value."""

import logging
import re
from collections.abc import Collection, Mapping
from itertools import takewhile

import pandas as pd

from mbbcli.data.tables.columns import Column, as_numbers, holds_numbers, spelling_counts
from mbbcli.data.tables.spellings import ERRORS, MISSING, code, identity, is_number
from mbbcli.messages import quoted, shortened

log = logging.getLogger(__name__)

ABBREVIATION = re.compile(r"(?!(YES|NO|TRUE|FALSE)$)[A-Z]{2,5}")
SLIP = 0.05  # a spelling this much rarer than another may be a slip of the finger


def as_inferred(cells: Column, decimal: str, file: str, verbatim: bool, remedy: str) -> Column:
    """A training column as numbers or as categories, whichever it holds."""
    if not verbatim and holds_numbers(cells, decimal):
        return as_numbers(cells, decimal, file, remedy)
    return as_categories(cells, decimal, verbatim, () if verbatim else _set_apart(cells, decimal))


def _set_apart(cells: Column, decimal: str) -> list[str]:
    """NA among EU and AS, which is a region; and aBx beside Abx, if both are common."""
    counts = spelling_counts(cells)
    codes = [bool(ABBREVIATION.fullmatch(cell)) for cell in counts]
    known = ["na"] if codes and 2 * sum(codes) >= len(codes) else []
    usual: dict[str, str] = {}
    for cell, count in takewhile(lambda pair: pair[1] > 1, counts.most_common()):
        first = usual.setdefault(identity(cell, decimal), cell)
        if count > SLIP * counts[first] and cell != first:
            known += filter(_has_odd_capitals, (cell, first))
    return known


def as_categories(
    cells: Column, decimal: str, verbatim: bool = False, known: Collection[str] = ()
) -> Column:
    """One text for each value however it is spelled, NaN where missing.

    `known` are the categories of a model, which settle what a doubtful spelling means.
    """
    names, seen = {code(name): name for name in known if verbatim}, set(known)

    def category(cell: str) -> str | None:
        if cell in seen or (cell := cell.strip()) in seen:
            return cell
        if not verbatim:
            is_gap = cell in MISSING and not (cell == "NA" and "na" in seen)
            return None if is_gap else identity(cell, decimal)
        is_gap = not cell or cell in (MISSING if seen else ERRORS)
        return None if is_gap else names.setdefault(code(cell), cell)

    codes, spellings = pd.factorize(cells)
    values = pd.Categorical([*(category(cell) for cell in spellings.tolist()), None])
    return pd.Series(values[codes], cells.index)


def usual_spellings(cells: Column, categories: Column) -> dict[str, str]:
    """How the categories are mostly typed, where not as they are named. Merges are reported."""
    firsts, counts = cells.drop_duplicates(), spelling_counts(cells)
    found = categories.loc[firsts.index].dropna()
    category = dict(zip(firsts.loc[found.index].str.strip(), found.tolist(), strict=True))
    usual: dict[str, str] = {}
    ranked = sorted(category, key=lambda cell: -counts[cell])
    merged = {cell: usual.setdefault(category[cell], cell) for cell in ranked}
    report_merges(merged, str(cells.name))
    return {name: typed for name, typed in usual.items() if name != typed}


def report_merges(read_as: Mapping[str, str], column: str) -> None:
    words = [cell for cell, name in read_as.items() if cell != name and not is_number(cell)]
    if merges := shortened([f"{quoted(cell)} as {quoted(read_as[cell])}" for cell in words]):
        log.warning(f"In {quoted(column)}, read {merges}. To keep spellings apart, give --text.")


def _has_odd_capitals(cell: str) -> bool:
    """Whether some word has capitals unlike those of red, Red and RED."""
    return any(w not in (w.lower(), w.upper(), w.capitalize(), w.title()) for w in cell.split())
