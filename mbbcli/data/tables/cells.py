"""A table's cells, parsed by pandas: numbers where that is safe, else text as typed."""

import io
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mbbcli.data.limits import LIMITS, check_limit
from mbbcli.data.tables.content import SHRINK, Content, read_content
from mbbcli.data.tables.layout import Layout, find_layout
from mbbcli.data.tables.names import distinct_names
from mbbcli.data.tables.reading import Reading, Schema
from mbbcli.data.tables.records import BLANK
from mbbcli.data.tables.row_checks import check_lengths, idle_rows, recut, without_total
from mbbcli.data.tables.spellings import LARGEST, MISSING, is_word
from mbbcli.errors import MbbError


@dataclass(frozen=True)
class Table:
    """A file whose layout is known, and whose cells are still to be parsed."""

    name: str
    content: Content
    layout: Layout
    columns: tuple[str, ...]

    def cells(self, as_text: Collection[str]) -> pd.DataFrame:
        """Columns of numbers or of text, NaN where empty, indexed by the file's row numbers."""
        self._check_size()
        start = (record.cells for record in self.layout.body[:5])
        texts = {place for cells in start for place, cell in enumerate(cells) if is_word(cell)}
        texts |= {place for place, name in enumerate(self.columns) if name in as_text}
        frame = self._parse(texts)
        # Where pandas met a word or an infinity further down, the column is needed as typed.
        if odd := {p for p in range(frame.shape[1]) if p not in texts and not _is_plain(frame[p])}:
            frame = self._parse(texts | odd)

        if idle := idle_rows(frame, self.content, self.layout, self.name):
            frame = frame.drop(index=idle)
        frame = frame.iloc[:, : len(self.columns)].set_axis(list(self.columns), axis="columns")
        return without_total(frame)

    def _check_size(self) -> None:
        start, width = self.content.start[:100_000], self.layout.width
        likely_rows = self.content.size() * start.count(b"\n") / len(start)
        if 2 * likely_rows > min(LIMITS["rows"], LIMITS["cells"] / width):  # counting takes time
            rows = self.content.text().count(b"\n") - self.layout.body[0].line
            check_limit("rows", rows, self.name, SHRINK)
            check_limit("cells", rows * width, self.name, SHRINK)

    def _parse(self, texts: set[int]) -> pd.DataFrame:
        layout = self.layout
        places = range(max(layout.width, *(len(record.cells) for record in layout.body)))
        missing: dict[Any, list[str]] = {p: [""] if p in texts else [*MISSING] for p in places}
        source, skipped = self._data_rows()
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                frame = pd.read_csv(
                    source,
                    compression=None,
                    skiprows=skipped,
                    sep=r"\s+" if layout.sep == BLANK else layout.sep,
                    decimal=layout.decimal,
                    header=None,
                    names=places,
                    dtype=dict.fromkeys(texts, object),
                    na_values=missing,
                    keep_default_na=False,
                    skipinitialspace=b" " in self.content.start[:100_000],  # it slows pandas down
                    skip_blank_lines=False,
                )
        except pd.errors.ParserError as error:
            if "EOF" in str(error):
                raise MbbError(f"{self.name} has a quotation mark left open. Close it.") from None
            check_lengths(recut(self.content, layout), layout.width, self.name)
            raise MbbError(
                f"{self.name} has rows that end in spare separators. Trim them."
            ) from None
        except UnicodeError:
            raise MbbError(f"{self.name} is not UTF-8 throughout. Save it again.") from None
        for place in texts:  # from here on, each spelling is looked at once
            frame[place] = pd.Categorical.from_codes(*pd.factorize(frame[place]))
        frame.index += layout.body[0].row
        return frame

    def _data_rows(self) -> tuple[Path | io.BytesIO, int]:
        """What to parse, and how many lines to skip there. Given a path, pandas uses all cores."""
        above = self.layout.body[0].line
        if self.content.path and above <= 1:
            return self.content.path, above
        stream = io.BytesIO(self.content.text())
        for _ in islice(stream, above):
            pass
        return stream, 0


def open_table(spec: str, reading: Reading, schema: Schema | None = None) -> Table:
    name = "standard input" if spec == "-" else spec
    content = read_content(spec, name, reading)
    layout = find_layout(content, name, reading, schema)
    return Table(name, content, layout, distinct_names(layout.header or [""] * layout.width))


def _is_plain(column: "pd.Series[float]") -> bool:
    if column.dtype.kind != "f":
        return column.dtype.kind in "iu"
    return not (np.abs(column.to_numpy()) > LARGEST).any()
