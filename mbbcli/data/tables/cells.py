"""A text table's cells, parsed by pandas: numbers where that is safe, else text as typed."""

import csv
import io
import logging
import warnings
from collections.abc import Iterable, Iterator
from itertools import compress, count, islice, pairwise
from pathlib import Path
from typing import Any

import pandas as pd

from mbbcli.data.limits import check_size
from mbbcli.data.tables.columns import Column, is_plain, is_rounded, with_all_digits
from mbbcli.data.tables.header import Row
from mbbcli.data.tables.layout import BLANK, Layout, Record, records
from mbbcli.data.tables.spellings import MISSING_NUMBER, is_number, is_word
from mbbcli.errors import MbbError
from mbbcli.messages import counted, first_place, quoted

log = logging.getLogger(__name__)


def read_cells(layout: Layout, path: Path | None, as_text: set[int]) -> pd.DataFrame:
    """Columns of numbers or of text, NaN where empty, indexed by the file's row numbers.

    `path` holds the same text, if any file does. Given a path, pandas uses several cores.
    """
    name, text = layout.name, layout.text
    lines = text.count(b"\n") + (not text.endswith(b"\n")) - layout.start.line
    check_size(lines, layout.width, name)
    texts = as_text | {p for row in layout.body[:5] for p, cell in enumerate(row) if is_word(cell)}
    frame = _parse(layout, path, texts)
    if frame is None or (len(frame) < lines and _stray_quote(layout)):
        if layout.sep == "\t":  # programs that write tabs seldom quote
            return read_cells(layout._replace(quotes=False), path, as_text)
        row = _stray_quote(layout) or max(r.row for r in _data_records(layout))
        raise MbbError(f"{name}: row {row:,} has a quotation mark left open. Close or delete it.")
    # Where pandas met a word or an infinity further down, the column is needed as typed.
    if odd := {p for p in range(frame.shape[1]) if p not in texts and not is_plain(frame[p])}:
        return read_cells(layout, path, texts | odd)

    # pandas pads a short row as if its cells were empty, so the rows that end so are cut anew.
    suspect = frame[layout.width - 1].isna() | frame.iloc[:, layout.width :].notna().any(axis=1)
    if suspect.any() and (idle := _idle_rows(layout, suspect)):
        frame = frame.drop(index=idle)
        # The empty cells of those rows have made floats of whole numbers.
        rounded = {p for p in range(layout.width) if is_rounded(frame[p])}
        if rounded and (typed := _parse(layout, path, texts | rounded)) is not None:
            for p in rounded:
                frame[p] = with_all_digits(frame[p], typed[p].drop(index=idle))
    return frame.iloc[:, : layout.width]


def _parse(layout: Layout, path: Path | None, texts: set[int]) -> pd.DataFrame | None:
    """None if a quotation mark is left open."""
    places = range(max(layout.width, len(layout.start.cells), *map(len, layout.body)))
    missing: dict[Any, list[str]] = {p: [""] if p in texts else [*MISSING_NUMBER] for p in places}
    path = path if layout.start.row == layout.start.line + 1 <= 2 else None
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                path or _data_lines(layout),
                skiprows=layout.start.line if path else 0,
                compression=None,
                sep=r"\s+" if layout.sep == BLANK else layout.sep,
                decimal=layout.decimal,
                quoting=csv.QUOTE_MINIMAL if layout.quotes else csv.QUOTE_NONE,
                header=None,
                names=places,
                dtype=dict.fromkeys(texts, object),
                na_values=missing,
                keep_default_na=False,
                skipinitialspace=b" " in layout.text,  # it slows pandas down
                skip_blank_lines=False,
            )
    except pd.errors.ParserError as error:
        if "EOF" in str(error) or _stray_quote(layout):
            return None
        _idle_records(layout)  # which names the row, if its spare cells hold anything
        raise MbbError(f"{layout.name} has rows that end in spare separators. Trim them.") from None
    for place in texts:  # from here on, each spelling is looked at once
        frame[place] = pd.Categorical.from_codes(*pd.factorize(frame[place]))
    frame.index += layout.start.row
    return frame


def _data_lines(layout: Layout) -> io.BytesIO:
    stream = io.BytesIO(layout.text)
    list(islice(stream, layout.start.line))
    return stream


def _data_records(layout: Layout, wanted: "Column | None" = None) -> Iterator[Record]:
    """The wanted data rows; all of them where cells span lines."""
    lines = _data_lines(layout).readlines()
    rows: Iterable[int] = count(layout.start.row)
    if wanted is not None and len(wanted) == len(lines):
        lines, rows = list(compress(lines, wanted)), wanted.index[wanted]
    cut = records(map(bytes.decode, lines), layout.sep, layout.quotes)
    return (record._replace(row=row) for row, record in zip(rows, cut, strict=False))


def _stray_quote(layout: Layout) -> int | None:
    """The first row with a quoted cell whose lines look like whole records."""
    lines = _data_lines(layout).readlines()
    starts = [(record.row, record.line) for record in _data_records(layout)]
    for (row, line), (_, end) in pairwise([*starts, (0, len(lines))]):
        if end - line > 1:
            cut = records(map(bytes.decode, lines[line:end]), layout.sep, quotes=False)
            first, *rest = (record.cells for record in cut)
            alike = sum(_is_like(first, other) for other in rest)
            if len(first) >= layout.width > 1 and 2 * alike > sum(map(any, rest)):
                return row
    return None


def _is_like(first: Row, other: Row) -> bool:
    """Whether the rows are equally long, and neither has a word where the other has a number."""
    pairs = [*zip(first, other, strict=False), *zip(other, first, strict=False)]
    clash = any(is_number(one) and is_word(two.strip('"')) for one, two in pairs)
    return len(first) == len(other) and not clash


def _idle_rows(layout: Layout, suspect: Column) -> list[int]:
    """The numbers of the rows that are no records. Any other row of a wrong length is an error."""
    idle = _idle_records(layout, suspect)
    end = suspect.index.difference([record.row for record in idle]).max()
    notes = [record for record in idle if any(record.cells)]
    for record in notes:
        if not (record.row > end or record.cells[0].startswith("#")):
            raise _wrong_length(record, layout)
    if notes:
        place = first_place(notes[0].row, len(notes))
        log.warning(f"Skipped {counted(len(notes), 'line')} of notes, {place}.")
    # Above the last record, separators alone are a record, as is a blank line in a lone column.
    return [row for row, _, cells in idle if row > end or len(cells) <= 1 < layout.width]


def _idle_records(layout: Layout, wanted: "Column | None" = None) -> list[Record]:
    """Refuse a row of a wrong length, but for empty rows and lone words, which are returned."""
    idle, width = [], layout.width
    for record in _data_records(layout, wanted):
        cells = record.cells
        if not any(cells) or (len(cells) == 1 < width and is_word(cells[0])):
            idle.append(record)
        elif len(cells) < width or any(cells[width:]):
            raise _wrong_length(record, layout)
    return idle


def _wrong_length(record: Record, layout: Layout) -> MbbError:
    return MbbError(
        f"{layout.name}: row {record.row:,}, which starts with {quoted(record.cells[0])}, has "
        f"{counted(len(record.cells), 'cell')}, not {layout.width}. Mend or delete it."
    )
