"""Where a table lies in its text and how it is written, judged from its first lines."""

import io
from dataclasses import dataclass
from itertools import islice

from mbbcli.data.limits import check_limit
from mbbcli.data.tables.content import Content
from mbbcli.data.tables.header import is_header, row_with_names, without_titles
from mbbcli.data.tables.reading import Reading, Schema
from mbbcli.data.tables.records import (
    SEPARATORS,
    Record,
    filled_records,
    likely_decimal,
    likely_separator,
    separator_named,
    usual_width,
)
from mbbcli.data.tables.spellings import is_word
from mbbcli.errors import MbbError
from mbbcli.messages import counted, quoted

HEAD_LINES = 200
HEAD_BYTES = 1_000_000
LINE_BYTES = 2_000_000


@dataclass(frozen=True)
class Layout:
    sep: str
    decimal: str
    header: list[str] | None
    body: list[Record]  # the first data rows
    width: int
    remarks: tuple[str, ...]


def find_layout(content: Content, name: str, reading: Reading, schema: Schema | None) -> Layout:
    lines = _first_lines(content.start, name)
    names = schema.features if schema and schema.header and reading.header is not False else ()
    sep = separator_named(content.sep) if content.sep else _separator(lines, names)
    head = filled_records(lines, sep)
    if not head:
        raise MbbError(f"{name} holds no table. Check that the file was saved whole.")
    check_limit("columns", usual_width(head), name, "Use fewer features.")

    header = row_with_names(head, names) if names else None
    if header:
        rows = head[head.index(header) :]
    else:
        rows = without_titles(head, usual_width(head))
        header = rows[0] if _starts_with_header(head, rows, name, reading, schema) else None
    body = rows[1:] if header else rows
    if not body:
        raise MbbError(f"{name} has column names but no rows. If they are data, give --no-header.")

    usual = schema.decimal if schema and schema.sep == sep else None
    decimal = reading.decimal or likely_decimal(body, sep, usual, name)
    cells = _header_cells(header, body) if header else None
    remarks = [
        *([f"{counted(len(head) - len(rows), 'title row')} skipped"] if rows != head else []),
        *([] if header else ["no header"]),
        *(["decimal commas"] if decimal == "," else []),
    ]
    width = len(cells) if cells else _filled_width(body, len(schema.columns) if schema else 1)
    return Layout(sep, decimal, cells, body, width, (*content.remarks, *remarks))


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


def _separator(lines: list[str], names: tuple[str, ...]) -> str:
    """A file with one known column has no separator, whatever commas or blanks its cells hold."""
    whole_lines = filled_records(lines[:1], SEPARATORS[0])
    if len(names) == 1 and whole_lines and row_with_names(whole_lines, names):
        return SEPARATORS[0]
    return likely_separator(lines)


def _starts_with_header(
    head: list[Record], rows: list[Record], name: str, reading: Reading, schema: Schema | None
) -> bool:
    if reading.header is not None:
        return reading.header
    first = rows[0]
    verdict = is_header(first, rows[1:])
    if schema and not schema.header:
        # A word where the model has a category, or in a one-row file, is no sign of a header.
        numeric = [int(feature) - 1 for feature in schema.features if feature not in schema.text]
        return bool(verdict) and any(
            is_word(first.cells[c]) for c in numeric if c < len(first.cells)
        )
    if verdict is None:
        raise MbbError(
            f"{name}: row {first.row}, which starts with {quoted(first.cells[0])}, may hold column "
            "names or data. Give --header or --no-header."
        )
    if not verdict and first is not head[0]:
        _refuse_short_header(head[head.index(first) - 1], first, name)
    return verdict


def _refuse_short_header(above: Record, first: Record, name: str) -> None:
    """Names over wider rows are no title: the rows may be cut at their decimal commas."""
    if above.filled > 1 and all(map(is_word, above.cells)) and above.cells[0][0] not in "#@%":
        raise MbbError(
            f"{name}: row {above.row} has {above.filled} names but row {first.row} has "
            f"{len(first.cells)} cells. Check the separators, or give --no-header if it is a title."
        )


def _filled_width(body: list[Record], least: int) -> int:
    """The usual width without trailing separators. Within `least`, empty cells are just missing."""
    width = usual_width(body)
    while width > least and not any(any(record.cells[width - 1 :]) for record in body):
        width -= 1
    return width


def _header_cells(header: Record, body: list[Record]) -> list[str]:
    """A name, maybe empty, for each column."""
    cells = [header.cells[0].removeprefix("# "), *header.cells[1:]]  # as NumPy's savetxt writes it
    if len(cells) + 1 == usual_width(body) and any(record.cells[-1] for record in body):
        row_names = {record.cells[0] for record in body}
        return ["", *cells] if len(row_names) == len(body) else cells  # as R writes it
    named = max(place for place, cell in enumerate(header.cells, 1) if cell)
    return cells[: max(named, _filled_width(body, named))]
