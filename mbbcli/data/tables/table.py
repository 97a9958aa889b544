"""A file as a table of cells: its bytes become text, whose layout says how to parse it."""

import logging
import re
from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from mbbcli.data.tables.cells import read_cells
from mbbcli.data.tables.content import as_utf8, read_bytes
from mbbcli.data.tables.layout import Layout, find_layout
from mbbcli.data.tables.names import distinct_names
from mbbcli.data.tables.reading import Reading, Schema
from mbbcli.data.tables.workbook import WORKBOOKS, sheet_as_csv
from mbbcli.errors import MbbError
from mbbcli.messages import counted, listed

log = logging.getLogger(__name__)

OTHER_FORMATS = re.compile(
    rb'\s*(\[\s*[\[{]|\{\s*"|<[!?]|<html)|%PDF|PAR1|.?NUMPY|BZh9|SQLite', re.I
)


@dataclass(frozen=True)
class Table:
    """A file whose columns are known, and whose cells are still to be parsed."""

    name: str
    text: bytes
    layout: Layout
    columns: tuple[str, ...]
    remarks: list[str]

    def cells(self, as_text: Collection[str]) -> pd.DataFrame:
        places = {self.columns.index(name) for name in as_text}
        frame = read_cells(self.text, self.layout, self.name, places)
        return frame.set_axis(list(self.columns), axis="columns")

    def announce(self, features: pd.DataFrame, labels: str = "") -> None:
        remarks = f" ({', '.join(self.remarks)})" if self.remarks else ""
        sizes = f"{counted(len(features), 'row')}, {counted(features.shape[1], 'feature')}"
        log.info(f"Read {self.name}{remarks}: {sizes}{labels}.")
        gaps = {name: int(pd.isna(features[name].array).sum()) for name in features.columns}
        if columns := [name for name in gaps if gaps[name]]:
            log.info(f"Found {counted(sum(gaps.values()), 'missing cell')}, in {listed(columns)}.")


def open_table(spec: str, reading: Reading, schema: Schema | None = None) -> Table:
    name = "standard input" if spec == "-" else spec
    raw = read_bytes(spec, name)
    if OTHER_FORMATS.match(raw):
        raise MbbError(f"{name} is not a text table or a workbook. Save it as CSV or .xlsx.")
    if raw.startswith(WORKBOOKS):
        text, sheet = sheet_as_csv(raw, name, reading.sheet)
        reading, remarks = reading.model_copy(update={"sep": ","}), [f"sheet {sheet!r}"]
    else:
        text, encoding = as_utf8(raw, name, reading.encoding)
        remarks = [] if encoding.lower().startswith("utf-8") else [f"encoding {encoding}"]
    if b"\0" in text:
        raise MbbError(f"{name} holds NUL characters. If it is text, try --encoding utf-16-le.")
    layout = find_layout(text, name, reading, schema)
    columns = distinct_names(layout.header or [""] * layout.width)
    return Table(name, text, layout, columns, remarks + layout.remarks)
