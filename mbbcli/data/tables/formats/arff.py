"""Weka's ARFF and KEEL's variant of it.

scipy's reader takes neither sparse rows nor strings, and liac-arff, last released in 2020, neither
dates nor KEEL's ranges, `@inputs` and unquoted blanks.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import pandas as pd

from mbbcli.data.limits import check_size
from mbbcli.data.tables.columns import Column
from mbbcli.data.tables.names import distinct_names
from mbbcli.data.tables.reading import Declared
from mbbcli.errors import MbbError
from mbbcli.messages import counted, quoted

ARFF = re.compile(rb"(?:\s|%.*+)*@(?:relation|attribute)\s", re.IGNORECASE)
QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# To Weka, blanks separate values as commas do. To KEEL, they are part of a value.
WEKA_VALUES = re.compile(rf"{QUOTED}|[^\s,]+")
KEEL_VALUES = re.compile(rf",\s*+({QUOTED}(?=\s*(?:,|$))|[^,]*)")
WEIGHT = re.compile(r"[\s,}]\{[^{}'\"]*\}$")
COMMENT = re.compile(rf"(?<![^\s,{{])(?:({QUOTED})|%.*)")
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(\{{.*\}}|[a-z]+)(.*)", re.I)
NUMBER_KINDS = ("numeric", "real", "integer")
GAPS = ("", "?", "<null>")
# The fields of a date in Java's notation, and in Python's.
DATE_FIELDS = {"y": "%Y", "yy": "%y", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d", "D": "%j"}
DATE_FIELDS |= {"H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f"}
DATE_FIELDS |= {"E": "%a", "EEEE": "%A", "Z": "%z", "X": "%z", "z": "%Z"}

Lines = Iterator[tuple[int, str]]


class Attribute(NamedTuple):
    name: str
    kind: str  # as declared, or "nominal"
    zero: str | None  # what a sparse row means by leaving it out
    pattern: str = ""  # of a date, unless it is in ISO form


def read_arff(text: bytes, name: str) -> tuple[pd.DataFrame, Declared]:
    """The rows, indexed by their lines."""
    bare = (COMMENT.sub(r"\1", line) if "%" in line else line for line in text.decode().split("\n"))
    lines = ((number, line) for number, line in enumerate(map(str.strip, bare), 1) if line)
    attributes, inputs, outputs = _header(lines, name)
    data = dict(lines)
    check_size(len(data), len(attributes), name)

    rows = [_row(line, attributes, f"{name}, row {number:,}") for number, line in data.items()]
    columns = distinct_names(attribute.name for attribute in attributes)
    frame = pd.DataFrame(rows, list(data), list(columns), dtype=object)
    kinds = dict(zip(columns, attributes, strict=True))
    for column, attribute in kinds.items():
        with suppress(ValueError, re.error):  # a stray word is reported later, as in any table
            if attribute.kind in NUMBER_KINDS:
                frame[column] = pd.to_numeric(frame[column])
            elif "y" in attribute.pattern:  # without a year, it is a time of day
                frame[column] = _dates(frame[column], attribute.pattern)
    label = next((column for column in outputs if column in kinds), None)
    text_columns = [column for column in columns if kinds[column].kind in ("nominal", "string")]
    unused = [column for column in columns if inputs and column not in (*inputs, label)]
    return frame, Declared(label, tuple(text_columns), tuple(unused))


def _header(lines: Lines, name: str) -> tuple[list[Attribute], list[str], list[str]]:
    """The attributes, and the names of those that KEEL lists as inputs and as outputs."""
    attributes: list[Attribute] = []
    listed: dict[str, list[str]] = {"@input": [], "@output": []}
    for number, line in lines:
        keyword, *rest = line.split(maxsplit=1)
        keyword = keyword.lower().removesuffix("s")
        if keyword == "@data" and attributes:
            return attributes, listed["@input"], listed["@output"]
        if keyword in listed:
            listed[keyword] = [value for value in _keel_values("".join(rest)) if value]
        elif keyword != "@relation":
            attributes.append(_attribute(line, f"{name}, line {number:,}"))
    raise MbbError(f"{name} has no @data line. Check that the file was saved whole.")


def _attribute(line: str, place: str) -> Attribute:
    match = ATTRIBUTE.fullmatch(line)
    name, kind, rest = match.groups() if match else ("", "", "")
    name = _unquoted(name) or ""
    if kind.startswith("{"):
        return Attribute(name, "nominal", next(iter(_weka_values(kind[1:-1])), None))
    if (kind := kind.lower()) == "date":
        return Attribute(name, kind, None, _unquoted(rest) or "")
    if kind in (*NUMBER_KINDS, "string"):
        return Attribute(name, kind, "0" if kind in NUMBER_KINDS else None)
    raise MbbError(
        f"{place}: {quoted(line)} declares no numeric, nominal, string or date attribute. Mend it."
    )


def _dates(cells: Column, pattern: str) -> Column:
    """The cells in ISO form. One that does not fit Java's `pattern` stays as it is."""
    fields = (match[0] for match in re.finditer(r"'[^']*'|(.)\1*", pattern))
    form = "".join(DATE_FIELDS.get(f) or DATE_FIELDS.get(f[0]) or f.strip("'") for f in fields)
    dates = pd.to_datetime(cells, format=form, utc=True, errors="coerce").dt.tz_localize(None)
    return dates.astype(str).where(dates.notna(), cells)


def _row(line: str, attributes: list[Attribute], place: str) -> list[str | None]:
    if line.endswith("}") and WEIGHT.search(line):
        raise MbbError(f"{place} ends in a weight, which mbb cannot use. Delete the weights.")
    if line.startswith("{"):
        return _sparse_row(line, attributes, place)
    width = len(attributes)
    for cut in (_keel_values, _weka_values):
        if len(values := cut(line)) >= width and not any(values[width:]):
            return values[:width]
    raise MbbError(f"{place} has {counted(len(values), 'value')}, not {width}. Mend or delete it.")


def _sparse_row(line: str, attributes: list[Attribute], place: str) -> list[str | None]:
    values = _weka_values(line[1:-1])
    pairs = dict(zip(values[::2], values[1::2], strict=False))
    row = [pairs.pop(str(index), attribute.zero) for index, attribute in enumerate(attributes)]
    if pairs or len(values) % 2 or not line.endswith("}"):
        raise MbbError(f"{place} is no sparse row of these attributes. Mend or delete it.")
    return row


def _keel_values(line: str) -> list[str | None]:
    return [_unquoted(value) for value in KEEL_VALUES.findall(f",{line}")]


def _weka_values(line: str) -> list[str | None]:
    return [_unquoted(value) for value in WEKA_VALUES.findall(line)]


def _unquoted(value: str) -> str | None:
    value = value.strip()
    if len(value) > 1 and value[0] == value[-1] in "'\"":
        return re.sub(r"\\([\\'\"%])", r"\1", value[1:-1])
    return None if value in GAPS else value
