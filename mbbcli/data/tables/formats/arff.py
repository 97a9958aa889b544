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
from mbbcli.data.tables.names import distinct_names
from mbbcli.data.tables.reading import Declared
from mbbcli.errors import MbbError
from mbbcli.messages import counted, quoted

ARFF = re.compile(rb"(?:\s|%.*+)*@(?:relation|attribute)\s", re.IGNORECASE)
QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
VALUE = rf"\s*+({QUOTED}|[^,]*+)\s*+"
VALUES, PAIRS = re.compile(f",{VALUE}(?=,|$)|,([^,]*)"), re.compile(rf",\s*(\d+)\s{VALUE}(?=,|$)")
COMMENT = re.compile(rf"(?<![^\s,{{])(?:({QUOTED})|%.*)")
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(\{{.*\}}|[a-z]+).*", re.IGNORECASE)
NUMERIC = ("numeric", "real", "integer")
GAPS = ("", "?", "<null>")

Lines = Iterator[tuple[int, str]]


class Attribute(NamedTuple):
    name: str
    kind: str  # as declared, or "nominal"
    zero: str | None  # what a sparse row means by leaving it out


def read_arff(text: bytes, name: str) -> tuple[pd.DataFrame, Declared]:
    """The rows, indexed by their lines."""
    stripped = (_without_comment(line) for line in text.decode().split("\n"))
    lines = ((number, line) for number, line in enumerate(stripped, 1) if line)
    attributes, inputs, outputs = _header(lines, name)
    data = dict(lines)
    check_size(len(data), len(attributes), name)

    rows = [_row(line, attributes, f"{name}, row {number:,}") for number, line in data.items()]
    columns = distinct_names(attribute.name for attribute in attributes)
    frame = pd.DataFrame(rows, list(data), list(columns), dtype=object)
    kinds = {column: each.kind for column, each in zip(columns, attributes, strict=True)}
    for column in columns:
        if kinds[column] in NUMERIC:
            with suppress(ValueError):  # a stray word is reported with its row, as in any table
                frame[column] = pd.to_numeric(frame[column])
    label = next((column for column in outputs if column in kinds), None)
    text_columns = [column for column in columns if kinds[column] in ("nominal", "string")]
    unused = [column for column in columns if inputs and column not in (*inputs, label)]
    return frame, Declared(label, tuple(text_columns), tuple(unused))


def _without_comment(line: str) -> str:
    return (COMMENT.sub(r"\1", line) if "%" in line else line).strip()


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
            listed[keyword] = [value for value in _values("".join(rest)) if value]
        elif keyword != "@relation":
            attributes.append(_attribute(line, f"{name}, line {number:,}"))
    raise MbbError(f"{name} has no @data line. Check that the file was saved whole.")


def _attribute(line: str, place: str) -> Attribute:
    match = ATTRIBUTE.fullmatch(line)
    if match and match[2].startswith("{"):
        return Attribute(_unquoted(match[1]) or "", "nominal", _values(match[2][1:-1])[0])
    if match and (kind := match[2].lower()) in (*NUMERIC, "string", "date"):
        return Attribute(_unquoted(match[1]) or "", kind, "0" if kind in NUMERIC else None)
    raise MbbError(
        f"{place}: {quoted(line)} declares no numeric, nominal, string or date attribute. Mend it."
    )


def _row(line: str, attributes: list[Attribute], place: str) -> list[str | None]:
    if line.startswith("{"):
        return _sparse_row(line, attributes, place)
    values = _values(line.replace("\t", ",") if "," not in line else line)
    if len(values) < len(attributes) or any(values[len(attributes) :]):
        count = counted(len(values), "value")
        raise MbbError(f"{place} has {count}, not {len(attributes)}. Mend or delete it.")
    return values[: len(attributes)]


def _sparse_row(line: str, attributes: list[Attribute], place: str) -> list[str | None]:
    content = f",{line[1:].removesuffix('}')}"
    pairs = {int(index): _unquoted(value) for index, value in PAIRS.findall(content)}
    faulty = not line.endswith("}") or "}," in COMMENT.sub("", line)  # or it has a weight
    if faulty or PAIRS.sub("", content).strip(", ") or max(pairs, default=0) >= len(attributes):
        raise MbbError(f"{place} is no sparse row of these attributes. Mend or delete it.")
    return [pairs.get(index, attribute.zero) for index, attribute in enumerate(attributes)]


def _values(line: str) -> list[str | None]:
    return [_unquoted(value or other) for value, other in VALUES.findall(f",{line}")]


def _unquoted(value: str) -> str | None:
    value = value.strip()
    if len(value) > 1 and value[0] == value[-1] in "'\"":
        return re.sub(r"\\([\\'\"%])", r"\1", value[1:-1])
    return None if value in GAPS else value
