"""Rows that are no data (blank lines, footnotes, totals), and rows of the wrong length."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator
from itertools import compress, count

import numpy as np
import pandas as pd

from mbbcli.data.tables.content import Content
from mbbcli.data.tables.layout import Layout
from mbbcli.data.tables.records import Record, records
from mbbcli.data.tables.spellings import is_word
from mbbcli.errors import MbbError
from mbbcli.messages import counted, quoted

log = logging.getLogger(__name__)

TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|合計|総計):?", re.IGNORECASE)


def idle_rows(frame: pd.DataFrame, content: Content, layout: Layout, name: str) -> list[int]:
    """The numbers of the blank rows and footnotes. Any other row of a wrong length is an error.

    pandas pads a short row as if its cells were empty, so the rows that end so are cut anew.
    """
    last = layout.width - 1
    suspect = frame[last].isna() | frame.iloc[:, last + 1 :].notna().any(axis="columns")
    if not suspect.any():
        return []
    blank, lone = check_lengths(recut(content, layout, suspect), layout.width, name)
    end = frame.index.difference([*blank, *(record.row for record in lone)]).max()
    if last == 0:  # in a lone column, a blank line between rows is a missing cell
        return [row for row in blank if row > end]
    for record in lone:
        if not (record.row > end or record.cells[0].startswith("#")):
            raise _wrong_length(record, layout.width, name)
    if lone:
        log.warning(f"Skipped {counted(len(lone), 'line')} of notes, first row {lone[0].row:,}.")
    return [*blank, *(record.row for record in lone)]


def recut(
    content: Content, layout: Layout, wanted: "pd.Series[bool] | None" = None
) -> Iterator[Record]:
    """The wanted data rows; all of them where cells span lines."""
    lines = content.text().splitlines(keepends=True)[layout.body[0].line :]
    rows: Iterable[int] = count(layout.body[0].row)
    if wanted is not None and len(wanted) == len(lines):
        lines, rows = list(compress(lines, wanted)), wanted.index[wanted]
    for row, record in zip(rows, records(map(bytes.decode, lines), layout.sep), strict=False):
        yield record._replace(row=row)


def check_lengths(rows: Iterable[Record], width: int, name: str) -> tuple[list[int], list[Record]]:
    """Refuse a wrong length, but for blank rows and lone words, which are returned."""
    blank, lone = [], []
    try:
        for record in rows:
            cells = record.cells
            if not any(cells):
                blank.append(record.row)
            elif len(cells) == 1 < width and is_word(cells[0]):
                lone.append(record)
            elif len(cells) < width or any(cells[width:]):
                raise _wrong_length(record, width, name)
    except csv.Error:
        raise MbbError(f"{name} has an endless cell. Check its quotation marks.") from None
    return blank, lone


def without_total(frame: pd.DataFrame) -> pd.DataFrame:
    """Leave out a last row that says "Total" and holds the sum of some column."""
    last = frame.iloc[-1]
    if not any(isinstance(cell, str) and TOTAL.fullmatch(cell.strip()) for cell in last):
        return frame
    sums = frame.iloc[:-1].select_dtypes("number").sum()
    if not np.isclose(sums, last[sums.index].astype(float), rtol=1e-3, atol=0).any():
        return frame
    log.warning(f"Left out row {frame.index[-1]:,}, which holds totals.")
    return frame.iloc[:-1]


def _wrong_length(record: Record, width: int, name: str) -> MbbError:
    return MbbError(
        f"{name}: row {record.row:,}, which starts with {quoted(record.cells[0])}, has "
        f"{counted(len(record.cells), 'cell')}, not {width}. Mend or delete it."
    )
