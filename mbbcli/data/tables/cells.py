"""A text table's cells, parsed by pandas: numbers where that is safe, else text as typed."""

import io
import logging
import re
import warnings
from collections.abc import Iterable
from itertools import compress, count, islice
from typing import Any

import numpy as np
import pandas as pd

from mbbcli.data.limits import FEWER_ROWS, check_limit
from mbbcli.data.tables.layout import BLANK, Layout, Record, records
from mbbcli.data.tables.spellings import LARGEST, MISSING, is_word
from mbbcli.errors import MbbError
from mbbcli.messages import counted, quoted

log = logging.getLogger(__name__)

TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|合計|総計):?", re.IGNORECASE)


def read_cells(text: bytes, layout: Layout, name: str, as_text: set[int]) -> pd.DataFrame:
    """Columns of numbers or of text, NaN where empty, indexed by the file's row numbers."""
    rows = text.count(b"\n") - layout.body[0].line
    check_limit("rows", rows, name, FEWER_ROWS)
    check_limit("cells", rows * layout.width, name, FEWER_ROWS)
    texts = as_text | {
        place for row in layout.body[:5] for place, cell in enumerate(row.cells) if is_word(cell)
    }
    frame = _parse(text, layout, name, texts)
    # Where pandas met a word or an infinity further down, the column is needed as typed.
    if odd := {p for p in range(frame.shape[1]) if p not in texts and not _is_plain(frame[p])}:
        frame = _parse(text, layout, name, texts | odd)

    # pandas pads a short row as if its cells were empty, so the rows that end so are cut anew.
    suspect = frame[layout.width - 1].isna() | frame.iloc[:, layout.width :].notna().any(axis=1)
    if suspect.any():
        frame = frame.drop(index=_idle_rows(text, layout, name, suspect))
    return _without_total(frame.iloc[:, : layout.width])


def _parse(text: bytes, layout: Layout, name: str, texts: set[int]) -> pd.DataFrame:
    places = range(max(layout.width, *(len(record.cells) for record in layout.body)))
    missing: dict[Any, list[str]] = {p: [""] if p in texts else [*MISSING] for p in places}
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                _data_lines(text, layout),
                sep=r"\s+" if layout.sep == BLANK else layout.sep,
                decimal=layout.decimal,
                header=None,
                names=places,
                dtype=dict.fromkeys(texts, object),
                na_values=missing,
                keep_default_na=False,
                skipinitialspace=b" " in text,  # it slows pandas down
                skip_blank_lines=False,
            )
    except pd.errors.ParserError as error:
        if "EOF" in str(error):
            raise MbbError(f"{name} has a quotation mark left open. Close it.") from None
        _blanks_and_notes(text, layout, name)
        raise MbbError(f"{name} has rows that end in spare separators. Trim them.") from None
    for place in texts:  # from here on, each spelling is looked at once
        frame[place] = pd.Categorical.from_codes(*pd.factorize(frame[place]))
    frame.index += layout.body[0].row
    return frame


def _data_lines(text: bytes, layout: Layout) -> io.BytesIO:
    stream = io.BytesIO(text)
    list(islice(stream, layout.body[0].line))
    return stream


def _is_plain(column: "pd.Series[float]") -> bool:
    return column.dtype.kind in "iuf" and not (np.abs(column.to_numpy()) > LARGEST).any()


def _idle_rows(text: bytes, layout: Layout, name: str, suspect: "pd.Series[bool]") -> list[int]:
    """The numbers of the blank rows and footnotes. Any other row of a wrong length is an error."""
    blank, notes = _blanks_and_notes(text, layout, name, suspect)
    idle = [*blank, *(record.row for record in notes)]
    end = suspect.index.difference(idle).max()
    if layout.width == 1:  # in a lone column, a blank line between rows is a missing cell
        return [row for row in blank if row > end]
    for record in notes:
        if not (record.row > end or record.cells[0].startswith("#")):
            raise _wrong_length(record, layout.width, name)
    if notes:
        log.warning(f"Skipped {counted(len(notes), 'line')} of notes, first row {notes[0].row:,}.")
    return idle


def _blanks_and_notes(
    text: bytes, layout: Layout, name: str, suspect: "pd.Series[bool] | None" = None
) -> tuple[list[int], list[Record]]:
    """Refuse a row of a wrong length, but for blank rows and lone words, which are returned."""
    lines, width = _data_lines(text, layout).readlines(), layout.width
    rows: Iterable[int] = count(layout.body[0].row)
    if suspect is not None and len(suspect) == len(lines):  # or else cells span lines
        lines, rows = list(compress(lines, suspect)), suspect.index[suspect]
    blank, notes = [], []
    cut = records(map(bytes.decode, lines), layout.sep)
    for row, (_, line, cells) in zip(rows, cut, strict=False):
        if not any(cells):
            blank.append(row)
        elif len(cells) == 1 < width and is_word(cells[0]):
            notes.append(Record(row, line, cells))
        elif len(cells) < width or any(cells[width:]):
            raise _wrong_length(Record(row, line, cells), width, name)
    return blank, notes


def _wrong_length(record: Record, width: int, name: str) -> MbbError:
    return MbbError(
        f"{name}: row {record.row:,}, which starts with {quoted(record.cells[0])}, has "
        f"{counted(len(record.cells), 'cell')}, not {width}. Mend or delete it."
    )


def _without_total(frame: pd.DataFrame) -> pd.DataFrame:
    """Leave out a last row that says "Total" and holds the sum of some column."""
    last = frame.iloc[-1]
    if not any(isinstance(cell, str) and TOTAL.fullmatch(cell.strip()) for cell in last):
        return frame
    sums = frame.iloc[:-1].select_dtypes("number").sum()
    if not np.isclose(sums, last[sums.index].astype(float), rtol=1e-3, atol=0).any():
        return frame
    log.warning(f"Left out row {frame.index[-1]:,}, which holds totals.")
    return frame.iloc[:-1]
