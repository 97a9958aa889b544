"""A table's cells, parsed by pandas: numbers where that is safe, else text as typed."""

import csv
import io
import logging
import re
import warnings
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import compress, count, islice
from typing import Any

import numpy as np
import pandas as pd

from mbbcli.data.limits import LIMITS, check_limit
from mbbcli.data.tables.content import SHRINK, read_content
from mbbcli.data.tables.layout import Layout, find_layout
from mbbcli.data.tables.names import counted, distinct_names, quoted
from mbbcli.data.tables.reading import Reading, Schema
from mbbcli.data.tables.records import BLANK, Record, records
from mbbcli.data.tables.spellings import LARGEST, MISSING, is_word
from mbbcli.errors import MbbError

log = logging.getLogger(__name__)

TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|合計|総計):?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """A file whose layout is known, and whose cells are still to be parsed."""

    name: str
    text: bytes
    layout: Layout
    columns: tuple[str, ...]

    def cells(self, as_text: Collection[str]) -> pd.DataFrame:
        """Columns of floats or of text, NaN where empty, indexed by the file's row numbers."""
        texts = {place for place, name in enumerate(self.columns) if name in as_text}
        texts |= self._wordy_columns()
        frame = self._parse(texts)
        # pandas met a word or an infinity further down: such a column is needed as typed.
        if odd := {p for p in range(frame.shape[1]) if p not in texts and not _is_plain(frame[p])}:
            frame = self._parse(texts | odd)
        blank = self._check_widths(frame)
        frame = frame.iloc[:, : len(self.columns)].set_axis(list(self.columns), axis="columns")
        frame = frame.drop(index=blank) if blank else frame
        return self._without_total(frame)

    def _wordy_columns(self) -> set[int]:
        sample = self.layout.body[:5]
        return {place for row in sample for place, cell in enumerate(row.cells) if is_word(cell)}

    def _body(self) -> io.BytesIO:
        stream = io.BytesIO(self.text)
        for _ in islice(stream, self.layout.body[0].line):
            pass
        return stream

    def _parse(self, texts: set[int]) -> pd.DataFrame:
        layout = self.layout
        width = max(layout.width, *(len(record.cells) for record in layout.body))
        most_rows = min(LIMITS["rows"], LIMITS["cells"] // width)
        if len(self.text) > most_rows:  # else there is no need to count
            rows = self.text.count(b"\n") - layout.body[0].line
            check_limit("rows", rows, self.name, SHRINK)
            check_limit("cells", rows * width, self.name, SHRINK)
        missing: dict[Any, list[str]] = dict.fromkeys(range(width), list(MISSING))
        missing |= {place: [""] for place in texts}
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                frame = pd.read_csv(
                    self._body(),
                    sep=r"\s+" if layout.sep == BLANK else layout.sep,
                    decimal=layout.decimal,
                    names=range(width),
                    dtype=dict.fromkeys(texts, object),
                    na_values=missing,
                    keep_default_na=False,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                )
        except pd.errors.ParserError as error:
            self._blank_rows(self._records(None))
            cause = (
                "a quotation mark is never closed" if "EOF" in str(error) else "rows vary in length"
            )
            raise MbbError(f"{self.name}: {cause}. Mend the file, or give --sep.") from None
        frame.index += layout.body[0].row
        return frame

    def _check_widths(self, frame: pd.DataFrame) -> list[int]:
        """Refuse rows with too few or too many cells, and return the numbers of the blank ones."""
        last = self.layout.width - 1
        suspect = frame[last].isna() | frame.iloc[:, last + 1 :].notna().any(axis="columns")
        if not suspect.any():
            return []
        blank = self._blank_rows(self._records(suspect))
        if last > 0:
            return blank
        # In a lone column, a blank line between rows is a missing cell.
        end = frame.index.difference(blank).max()
        return [row for row in blank if row > end]

    def _records(self, wanted: "pd.Series[bool] | None") -> Iterable[Record]:
        """At least the wanted rows, cut anew: pandas does not tell short rows from empty cells."""
        lines = self._body().readlines()
        rows: Iterable[int] = count(self.layout.body[0].row)
        if wanted is not None and len(wanted) == len(lines):
            lines, rows = list(compress(lines, wanted)), wanted.index[wanted]
        for row, record in zip(
            rows, records(map(bytes.decode, lines), self.layout.sep), strict=False
        ):
            yield record._replace(row=row)

    def _blank_rows(self, suspects: Iterable[Record]) -> list[int]:
        blank, width = [], self.layout.width
        try:
            for row, _, cells in suspects:
                if not any(cells):
                    blank.append(row)
                elif len(cells) < width or any(cells[width:]):
                    raise MbbError(
                        f"{self.name}: row {row:,}, which starts with {quoted(cells[0])}, has "
                        f"{counted(len(cells), 'cell')}, not {width}. Mend or delete it."
                    )
        except csv.Error:
            raise MbbError(f"{self.name} has an endless cell. Check its quotation marks.") from None
        return blank

    def _without_total(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Leave out a last row that says "Total" and holds the sum of some column."""
        last = frame.iloc[-1]
        if not any(isinstance(cell, str) and TOTAL.fullmatch(cell.strip()) for cell in last):
            return frame
        sums = frame.iloc[:-1].select_dtypes("number").sum()
        if not np.isclose(sums, last[sums.index].astype(float), rtol=1e-3, atol=0).any():
            return frame
        log.warning(f"Left out row {frame.index[-1]:,}, which holds totals.")
        return frame.iloc[:-1]


def open_table(spec: str, reading: Reading, schema: Schema | None = None) -> Table:
    name = "standard input" if spec == "-" else spec
    content = read_content(spec, name, reading)
    layout = find_layout(content, name, reading, schema)
    return Table(name, content.text, layout, distinct_names(layout.header or [""] * layout.width))


def _is_plain(column: "pd.Series[float]") -> bool:
    if column.dtype.kind not in "iuf":
        return False
    values = column.to_numpy()
    return not (np.fmax.reduce(values) > LARGEST or np.fmin.reduce(values) < -LARGEST)
