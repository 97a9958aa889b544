"""Where a table lies in its text and how it is written, judged from its first lines."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Literal, NamedTuple

from mbbcli.data.limits import LIMITS, check_limit
from mbbcli.data.tables.header import (
    Row,
    is_header,
    is_units,
    row_with_names,
    survey_rows,
    title_rows,
)
from mbbcli.data.tables.names import loose
from mbbcli.data.tables.reading import Reading, Schema
from mbbcli.data.tables.spellings import is_number, is_word, number
from mbbcli.errors import MbbError, WrongCallError
from mbbcli.messages import counted, quoted

BLANK = " "
SEPARATORS = ("\t", ";", "|", ",", BLANK)  # the rarer in text and numbers, the earlier
SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "blank": BLANK, "space": BLANK}
HEAD_LINES = 200
HEAD_BYTES = 1_000_000
LINE_BYTES = 2_000_000

csv.field_size_limit(LIMITS["bytes"])


class Record(NamedTuple):
    row: int  # from 1, as a spreadsheet would number it
    line: int  # lines of the file before it; a quoted cell may span several
    cells: Row


class Layout(NamedTuple):
    """A text, and all that is needed to cut it into cells."""

    name: str  # of the file
    text: bytes
    sep: str
    decimal: str
    header: Row  # a name, maybe empty, for each column; none if the table has no header
    start: Record  # the first data row
    body: list[Row]  # the first ones that are not empty
    width: int
    remarks: list[str]
    quotes: bool = True  # whether quotation marks enclose cells, or are text


def find_layout(text: bytes, name: str, reading: Reading, schema: Schema | None) -> Layout:
    lines = _first_lines(text, name)
    names = schema.inputs if schema and schema.header and reading.header is not False else ()
    sep = _separator_named(reading.sep) if reading.sep else _likely_separator(lines, names)
    every = list(records(lines, sep))
    head = [record for record in every if any(record.cells)]
    rows = [record.cells for record in head]
    if not rows:
        raise MbbError(f"{name} holds no table. Check that the file was saved whole.")
    check_limit("columns", _usual_width(rows), name, "Use fewer features.")

    top, named = row_with_names(rows, names) if names else None, True
    if top is None:
        top = title_rows(rows, _usual_width(rows))
        named = _starts_with_header(head, top, name, reading, schema)
    more = (survey_rows(rows[top:]) or _has_units(rows[top:], schema)) if named else 0
    above = top + named + more
    body = rows[above:]
    if not body:
        raise MbbError(f"{name} has column names but no rows. If they are data, give --no-header.")

    usual = schema.decimal if schema and schema.sep == sep else None
    decimal = reading.decimal or _likely_decimal(body, sep, usual, name)
    header = _header_cells(rows[top], body) if named else []
    width = len(header) or _filled_width(body, len(schema.columns) if schema else 1)
    remarks = [
        *([f"{counted(top, 'title row')} skipped"] if top else []),
        *([] if named else ["no header"]),
        *(f"names or units in row {r.row} skipped" for r in head[top + 1 : above]),
        *(["decimal commas"] if decimal == "," else []),
    ]
    # Below the header, a line of separators alone is a data row. Below a title, it is padding.
    start = every[head[above - 1].row] if named else head[top] if top else every[0]
    start = next(r for r in every[start.row - 1 :] if len(r.cells) > 1 or any(r.cells))
    return Layout(name, text, sep, decimal, header, start, body, width, remarks)


def records(lines: Iterable[str], sep: str, quotes: bool = True) -> Iterator[Record]:
    if sep == BLANK:
        lines = (line.replace("\t", BLANK).strip(" \n") for line in lines)
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True, quoting=quoting)
    line = 0
    for row, cells in enumerate(reader, 1):
        yield Record(row, line, [cell.strip() for cell in cells])
        line = reader.line_num


def _first_lines(text: bytes, name: str) -> list[str]:
    lines: list[str] = []
    stream = io.BytesIO(text)
    for line in islice(stream, HEAD_LINES):
        if len(line) > LINE_BYTES:
            raise MbbError(f"{name} has a line of over {LINE_BYTES:,} bytes. Is it a table?")
        lines.append(line.decode())
        if stream.tell() > HEAD_BYTES and len(lines) >= 10:
            break
    return lines


def _separator_named(name: str) -> str:
    sep = SEPARATOR_NAMES.get(name.lower(), name)
    if len(sep) != 1 or not sep.isascii() or sep in '"\r\n':
        raise WrongCallError(f"--sep {name!r} is no separator. Give one character, tab or blank.")
    return sep


def _likely_separator(lines: list[str], names: tuple[str, ...]) -> str:
    """The one that cuts most lines into equally many cells, then the one that yields numbers."""

    def merit(sep: str) -> tuple[float, float]:
        rows = [record.cells for record in records(lines, sep) if any(record.cells)]
        if rows and len(rows[0]) == len(names) == 1 and row_with_names(rows[:1], names) == 0:
            return 1, 1  # the model's one column, whatever commas or blanks its cells hold
        if not rows or (width := _usual_width(rows)) == 1:
            return 0, 0
        regular = [row for row in rows if len(row) == width]
        cells = regular[-1][:100] + regular[len(regular) // 2][:100]
        return len(regular) / len(rows), sum(map(is_number, cells)) / len(cells)

    return max(SEPARATORS, key=merit)


def _likely_decimal(body: list[Row], sep: str, usual: str | None, name: str) -> str:
    """The mark that the numbers show. 1,234 shows none: it takes `usual`, or is refused."""
    if sep == ",":
        return usual or "."
    votes: Counter[str] = Counter()
    doubtful: list[str] = []
    for column in zip(*(row[:200] for row in body), strict=False):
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


def _starts_with_header(
    head: list[Record], top: int, name: str, reading: Reading, schema: Schema | None
) -> bool:
    if reading.header is not None:
        return reading.header
    first, *below = (record.cells for record in head[top:])
    verdict = bool(survey_rows([first, *below])) or is_header(first, below)
    if schema and not schema.header:
        # A word where the model has a category, or in a one-row file, is no sign of a header.
        numeric = [int(feature) - 1 for feature in schema.features if feature not in schema.text]
        return bool(verdict) and any(is_word(first[c]) for c in numeric if c < len(first))
    if verdict is None:
        raise MbbError(
            f"{name}: row {head[top].row}, which starts with {quoted(first[0])}, may hold column "
            "names or data. Give --header or --no-header."
        )
    # Names over wider rows are no title: the rows may be cut at their decimal commas.
    above = head[top - 1].cells if top and not verdict else []
    if len(above) > 1 and all(map(is_word, above)) and above[0][0] not in "#@%":
        raise MbbError(
            f"{name}: row {head[top - 1].row} has {len(above)} names but row {head[top].row} has "
            f"{len(first)} cells. Check the separators, or give --no-header if it is a title."
        )
    return verdict


def _has_units(rows: list[Row], schema: Schema | None) -> bool:
    """Whether units follow the header. A row that a model can read is a record."""
    if len(rows) < 3 or not is_units(rows[1], rows[2:]):
        return False
    words = {loose(name) for name, cell in zip(rows[0], rows[1], strict=False) if is_word(cell)}
    return not schema or any(loose(n) in words for n in schema.features if n not in schema.text)


def _header_cells(header: Row, body: list[Row]) -> Row:
    cells = [header[0].removeprefix("# "), *header[1:]]  # as NumPy's savetxt writes it
    if len(cells) + 1 == _usual_width(body) and any(row[-1] for row in body):
        row_names = {row[0] for row in body}
        return ["", *cells] if len(row_names) == len(body) else cells  # as R writes it
    named = max(place for place, cell in enumerate(header, 1) if cell)
    return cells[: max(named, _filled_width(body, named))]


def _usual_width(rows: list[Row]) -> int:
    """The commonest number of cells; of equally common ones, the last."""
    return Counter(map(len, reversed(rows))).most_common(1)[0][0]


def _filled_width(body: list[Row], least: int) -> int:
    """The usual width without trailing separators. Within `least`, empty cells are just missing."""
    width = _usual_width(body)
    while width > least and not any(any(row[width - 1 :]) for row in body):
        width -= 1
    return width
