"""CSV that a spreadsheet opens as plain values."""

import csv
import io
import re
from collections.abc import Iterable

# A signed number or word, such as -1e-5 or +ve, can call nothing and is left as it is.
FORMULA = re.compile(r"(?![+-]([\w.]*|[\d.]+[eE][+-]\d+)\Z)[=+\-@\t\r]")


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Write rows as CSV. Text that a spreadsheet would run as a formula gets a leading quote."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell
