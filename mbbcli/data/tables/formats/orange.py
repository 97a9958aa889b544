"""Orange's tables: text whose header declares each column's type and role."""

import csv
import io
import re
from typing import NamedTuple

from mbbcli.data.tables.names import distinct_names
from mbbcli.data.tables.reading import Declared

STRINGS = {"s", "string", "text"}  # which Orange never learns from
CONTINUOUS = {"", "c", "continuous", "n", "numeric", "t", "time"}  # or whatever the cells show
TYPES = {*STRINGS, *CONTINUOUS, "d", "discrete", "categorical"}  # any other is a list of values
UNUSED = {"m", "meta", "i", "ignore", "w", "weight"}
ROLES = {*UNUSED, "c", "class"}
WORD = re.compile(r"(?:\\ |[^ ])+")
PREFIX = re.compile(r"(?:([cmiw][CDNST]?|[CDNST][cmiw]?)#(?=.))?(.*)")


class Variable(NamedTuple):
    name: str
    kind: str
    roles: set[str]


def without_declarations(text: bytes) -> tuple[bytes, Declared] | None:
    """The text as a plain table, and what its header declared. None if it is not Orange's."""
    stream = io.BytesIO(text)
    lines = [stream.readline() for _ in range(3)]
    sep = "\t" if b"\t" in lines[0] else ","
    names, types, flags = (next(csv.reader([line.decode()], delimiter=sep)) for line in lines)
    if columns := _declared_below(names, types, flags):
        rest = b"\n\n\n" + stream.read()  # so that rows keep their numbers
    elif columns := _declared_by_prefix(names):
        rest = b"\n" + text[len(lines[0]) :]
    else:
        return None

    named = dict(zip(distinct_names(each.name for each in columns), columns, strict=True))
    unused = [name for name, each in named.items() if each.roles & UNUSED or each.kind in STRINGS]
    label, *others = [n for n, each in named.items() if each.roles and n not in unused] or [""]
    texts = [name for name, each in named.items() if each.kind not in CONTINUOUS]
    header = sep.join('"{}"'.format(name.replace('"', '""')) for name in named)
    rest = re.sub(rf"(?<=[{sep}\n])[?~](?![^{sep}\n])".encode(), b"", rest)
    return header.encode() + rest, Declared(label, tuple(texts), (*unused, *others))


def _declared_below(names: list[str], types: list[str], flags: list[str]) -> list[Variable]:
    """A row of types and a row of flags, of which a key=value says nothing of use."""
    types = [kind.strip() for kind in types]
    roles = [{word for word in WORD.findall(flag) if "=" not in word} for flag in flags]
    fits = all(kind in TYPES or " " in kind for kind in types) and all(r <= ROLES for r in roles)
    # Rows of single letters fit as well, and so do phrases above a blank line.
    is_data = all(len(flag) == 1 for flag in flags) and (flags or not TYPES & {*types} - {""})
    if not fits or is_data or not (any(types) or any(roles)):
        return []
    return list(map(Variable, names, types + [""] * len(names), roles + [set()] * len(names)))


def _declared_by_prefix(names: list[str]) -> list[Variable]:
    """As in `C#mass` and `cD#kind`: a capital gives the type, and a small letter the role."""
    parts = [PREFIX.findall(name)[0] for name in names]
    columns = [Variable(name, p.strip("cmiw").lower(), set(p) & ROLES) for p, name in parts]
    declares = any(each.roles for each in columns) or all(each.kind for each in columns)
    return columns if declares else []
