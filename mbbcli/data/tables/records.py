"""Lines to cells, and which separator and decimal mark a table uses."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mbbcli.data.tables.spellings import is_number, number
from mbbcli.errors import MbbError, WrongCallError
from mbbcli.messages import quoted

BLANK = " "
SEPARATORS = ("\t", ";", "|", ",", BLANK)  # the rarer in text and numbers, the earlier
SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "blank": BLANK, "space": BLANK}


class Record(NamedTuple):
    row: int  # from 1, as a spreadsheet would number it
    line: int  # lines of the file before it; a quoted cell may span several
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def records(lines: Iterable[str], sep: str) -> Iterator[Record]:
    if sep == BLANK:
        lines = (line.replace("\t", BLANK).strip(" \r\n") for line in lines)
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    line = 0
    for row, cells in enumerate(reader, 1):
        yield Record(row, line, [cell.strip() for cell in cells])
        line = reader.line_num


def filled_records(lines: list[str], sep: str) -> list[Record]:
    try:
        return [record for record in records(lines, sep) if record.filled]
    except csv.Error:  # an endless cell: this is not the separator
        return []


def usual_width(head: list[Record]) -> int:
    """The commonest number of cells; of equally common ones, the last."""
    return Counter(len(record.cells) for record in reversed(head)).most_common(1)[0][0]


def separator_named(name: str) -> str:
    sep = SEPARATOR_NAMES.get(name.lower(), name)
    if len(sep) != 1 or not sep.isascii() or sep in '"\r\n':
        raise WrongCallError(f"--sep {name!r} is no separator. Give one character, tab or blank.")
    return sep


def likely_separator(lines: list[str]) -> str:
    """The one that cuts most lines into equally many cells, then the one that yields numbers."""

    def merit(sep: str) -> tuple[float, float]:
        head = filled_records(lines, sep)
        if not head or (width := usual_width(head)) == 1:
            return 0, 0
        regular = [record.cells for record in head if len(record.cells) == width]
        cells = regular[-1][:100] + regular[len(regular) // 2][:100]
        return len(regular) / len(head), sum(map(is_number, cells)) / len(cells)

    return max(SEPARATORS, key=merit)


def likely_decimal(body: list[Record], sep: str, usual: str | None, name: str) -> str:
    """The mark that the numbers show. 1,234 shows none: it takes `usual`, or is refused."""
    if sep == ",":
        return usual or "."
    votes: Counter[str] = Counter()
    doubtful: list[str] = []
    for column in zip(*(record.cells[:200] for record in body), strict=False):
        has_whole_numbers = any(map(str.isdigit, column))
        for cell in column:
            by_point, by_comma = number(cell, "."), number(cell, ",")
            if (by_point is None) != (by_comma is None):
                votes["." if by_comma is None else ","] += 1
            elif by_point != by_comma and ("," in cell or has_whole_numbers) and sep != BLANK:
                doubtful.append(cell)
    if votes:
        return votes.most_common(1)[0][0]
    if doubtful and not usual:
        raise MbbError(
            f"{name}: the mark in {quoted(doubtful[0])} may set off decimals or thousands. "
            "Name the decimal mark with --decimal . or --decimal ,"
        )
    return usual or "."
