"""A file as a table of cells, whatever its format."""

import logging
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from mbbcli.data.tables.cells import read_cells
from mbbcli.data.tables.columns import Column
from mbbcli.data.tables.content import as_utf8, decoding, is_unicode, read_bytes
from mbbcli.data.tables.formats.arff import ARFF, read_arff
from mbbcli.data.tables.formats.libsvm import LIBSVM, read_libsvm
from mbbcli.data.tables.formats.orange import without_declarations
from mbbcli.data.tables.formats.parquet import PARQUET, read_parquet
from mbbcli.data.tables.formats.workbook import WORKBOOKS, sheet_as_csv
from mbbcli.data.tables.layout import find_layout
from mbbcli.data.tables.names import distinct_names, find_name
from mbbcli.data.tables.reading import Declared, Reading, Schema
from mbbcli.data.tables.totals import without_total
from mbbcli.data.tables.typed import frame_cells
from mbbcli.errors import MbbError
from mbbcli.messages import counted, listed

log = logging.getLogger(__name__)

OTHER_FORMATS = re.compile(rb'\s*(\[\s*[\[{]|\{\s*"|<[!?]|<html)|%PDF|.?NUMPY|BZh9|SQLite', re.I)


@dataclass(frozen=True)
class Table:
    """A file whose columns are known, and whose cells are still to be parsed."""

    name: str
    columns: tuple[str, ...]
    header: list[str]  # the names as typed; none if the file has no header
    parse: Callable[[set[int]], pd.DataFrame]  # given the places of the columns wanted as text
    remarks: list[str]
    sep: str = ","
    decimal: str = "."
    first_rows: Sequence[Sequence[str]] = ()  # of a text table, as typed
    declared: Declared = Declared()  # noqa: RUF009
    encoding: str | None = None  # unless it is Unicode

    def cells(self, as_text: Collection[str], brands: Collection[str] = ()) -> pd.DataFrame:
        """Columns of numbers or of text, NaN where empty, indexed by the file's row numbers.

        A row of totals is left out. In the columns of `brands`, Total is a value like any other.
        """
        places = {place for place, name in enumerate(self.columns) if name in as_text}
        with decoding(self.name):
            cells = self.parse(places).set_axis(list(self.columns), axis="columns")
        return without_total(cells, self.decimal, brands)

    def find(self, flag: str) -> str:
        return find_name(flag, self.columns, self.name)

    def announce(self, features: dict[str, Column], labels: str = "") -> None:
        remarks = f" ({', '.join(self.remarks)})" if self.remarks else ""
        rows = max(map(len, features.values()))
        sizes = f"{counted(rows, 'row')}, {counted(len(features), 'feature')}"
        log.info(f"Read {self.name}{remarks}: {sizes}{labels}.")
        gaps = {name: int(pd.isna(features[name].array).sum()) for name in features}
        if columns := [name for name in gaps if gaps[name]]:
            log.info(f"Found {counted(sum(gaps.values()), 'missing cell')}, in {listed(columns)}.")


def open_table(spec: str, reading: Reading, schema: Schema | None = None) -> Table:
    name = "standard input" if spec == "-" else spec
    with decoding(name):
        return _opened(spec, name, reading, schema)


def _opened(spec: str, name: str, reading: Reading, schema: Schema | None) -> Table:
    raw = read_bytes(spec, name)
    if OTHER_FORMATS.match(raw):
        raise MbbError(f"{name} is not a text table or a workbook. Save it as CSV or .xlsx.")
    if raw.startswith(PARQUET):
        return _frame_table(*read_parquet(raw, name), name, "Parquet")
    if raw.startswith(WORKBOOKS):
        text, sheet = sheet_as_csv(raw, name, reading.sheet)
        table = _text_table(text, name, reading.model_copy(update={"sep": ","}), schema)
        return replace(table, remarks=[f"sheet {sheet!r}", *table.remarks])

    text, encoding = as_utf8(raw, reading.encoding, schema.encoding if schema else None)
    if b"\0" in text:
        raise MbbError(f"{name} holds NUL characters. If it is text, try --encoding utf-16-le.")
    if ARFF.match(text):
        table = _frame_table(*read_arff(text, name), name, "ARFF")
    elif LIBSVM.match(text) and not reading.sep:
        known = schema.features if schema else ()
        table = _frame_table(*read_libsvm(text, name, known), name, "LIBSVM")
    elif reading.header is not False and (orange := without_declarations(text)):
        reading = reading.model_copy(update={"header": True, "decimal": reading.decimal or "."})
        table = _text_table(orange[0], name, reading, schema)
        table = replace(table, declared=orange[1], remarks=["Orange", *table.remarks])
    else:
        unchanged = text is raw and spec != "-" and Path(spec).stat().st_size == len(raw)
        path = Path(spec).absolute() if unchanged else None
        table = _text_table(text, name, reading, schema, path)
    remarks = [] if encoding.lower().startswith("utf-8") else [f"encoding {encoding}"]
    legacy = None if is_unicode(encoding) else encoding
    return replace(table, remarks=remarks + table.remarks, encoding=legacy)


def _text_table(
    text: bytes, name: str, reading: Reading, schema: Schema | None, path: Path | None = None
) -> Table:
    found = find_layout(text, name, reading, schema)
    columns = distinct_names(found.header or [""] * found.width)
    parse = partial(read_cells, found, path)
    return Table(
        name, columns, found.header, parse, found.remarks, found.sep, found.decimal, found.body
    )


def _frame_table(frame: pd.DataFrame, declared: Declared, name: str, kind: str) -> Table:
    if frame.empty:
        raise MbbError(f"{name} has column names but no rows. Check that it was saved whole.")
    names = list(frame.columns)
    return Table(name, tuple(names), names, partial(frame_cells, frame), [kind], declared=declared)
