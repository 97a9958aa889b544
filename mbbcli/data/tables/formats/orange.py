"""Orange's tables: text whose header declares each column's type and role."""

import csv
import re

from mbbcli.data.tables.names import distinct_names
from mbbcli.data.tables.reading import Declared

TEXT_TYPES = {"d", "discrete", "s", "string", "text"}
TYPES = {*TEXT_TYPES, "c", "continuous", "t", "time"}
UNUSED = {"m", "meta", "i", "ignore", "w", "weight"}
ROLES = {*UNUSED, "c", "class"}
PREFIX = re.compile(r"([cmi][CDST]?|[CDST][cmi]?)#(.+)")
THREE_LINES = re.compile(rb"(.*)\n(.*)\n(.*)\n")

Column = tuple[str, str, set[str]]  # name, type, roles


def without_declarations(text: bytes) -> tuple[bytes, Declared] | None:
    """The text as a plain table, and what its header declared. None if it is not Orange's."""
    if not (start := THREE_LINES.match(text)):
        return None
    sep = "\t" if b"\t" in start[1] else ","
    names, types, roles = (next(csv.reader([n.decode()], delimiter=sep)) for n in start.groups())
    if columns := _declared_below(names, types, roles):
        rest = b"\n\n\n" + text[start.end() :]  # so that rows keep their numbers
    elif columns := _declared_by_prefix(names):
        rest = text[start.end(1) :]
    else:
        return None

    named = dict(zip(distinct_names(name for name, _, _ in columns), columns, strict=True))
    labels = [name for name, (_, _, role) in named.items() if role & {"c", "class"}]
    # Any other type is a list of the column's values.
    texts = [name for name, (_, kind, _) in named.items() if kind in TEXT_TYPES or " " in kind]
    unused = [name for name, (_, _, role) in named.items() if role & UNUSED] + labels[1:]
    header = sep.join('"{}"'.format(name.replace('"', '""')) for name in named)
    rest = re.sub(rf"(?<=[{sep}\n])[?~](?![^{sep}\n])".encode(), b"", rest)
    return header.encode() + rest, Declared(next(iter(labels), None), tuple(texts), tuple(unused))


def _declared_below(names: list[str], types: list[str], roles: list[str]) -> list[Column]:
    types = [kind.strip() for kind in types]
    words = [{word for word in role.split() if "=" not in word} for role in roles]
    if not (
        TYPES.intersection(types)
        and all(kind in TYPES or not kind or " " in kind for kind in types)
        and all(role <= ROLES for role in words)
        and not (roles and all(len(role) == 1 for role in roles))  # which is a row of letters
    ):
        return []
    padded = zip(names, types + [""] * len(names), words + [set()] * len(names), strict=False)
    return list(padded)


def _declared_by_prefix(names: list[str]) -> list[Column]:
    """As in `C#mass` and `cD#kind`: a capital gives the type, and a small letter the role."""
    matches = [PREFIX.fullmatch(name) for name in names]
    if not any(match and len(match[1]) == 2 for match in matches) and not all(matches):
        return []
    return [
        (match[2], match[1].strip("cmi").lower(), set(match[1]) & ROLES)
        if match
        else (name, "", set())
        for name, match in zip(names, matches, strict=True)
    ]
