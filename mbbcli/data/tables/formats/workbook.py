"""A workbook's sheet as CSV, so that one reader serves both."""

import csv
import io
import logging
import zipfile
from contextlib import suppress
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from mbbcli.data.limits import check_limit
from mbbcli.data.tables.names import find_name
from mbbcli.data.tables.typed import as_typed
from mbbcli.errors import MbbError

log = logging.getLogger(__name__)

MIME_TYPE = b"mimetype"  # which starts an OpenDocument file, whose merged cells calamine lacks
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def sheet_as_csv(raw: bytes, name: str, wanted: str | None) -> tuple[bytes, str]:
    """The chosen sheet's text and name. Lines keep the numbers of the sheet's rows."""
    try:
        if raw.startswith(b"PK"):
            size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(raw)).infolist())
            check_limit("bytes", size, f"Unpacked, {name}", "Save the sheet as CSV.")
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        titles = [find_name(wanted, book.sheet_names, name, "sheet")] if wanted else shown
        sheets = [
            book.get_sheet_by_name(title, load_merged_cells=MIME_TYPE not in raw[:100])
            for title in titles
        ]
    except (CalamineError, zipfile.BadZipFile):
        raise MbbError(
            f"{name} is no workbook, or is damaged or locked. Unpack it, or save it as CSV."
        ) from None
    if not sheets:
        raise MbbError(f"{name} has no visible sheet. Name one with --sheet.")
    sheet = _main_sheet(sheets)
    check_limit("cells", sheet.height * sheet.width, name, "Clear any cell far off the table.")
    text = io.StringIO()
    text.write("\n" * (sheet.start or (0, 0))[0])
    try:
        csv.writer(text, lineterminator="\n").writerows(map(as_typed, row) for row in _rows(sheet))
    except OverflowError:
        raise MbbError(f"{name} has a duration that is too long. Format it as a number.") from None
    return text.getvalue().replace("\r", "").encode(), sheet.name


def _main_sheet(sheets: list[CalamineSheet]) -> CalamineSheet:
    """The first sheet that is more than a page of notes beside the largest."""
    largest = max(sheet.height * sheet.width for sheet in sheets)
    main, *others = [sheet for sheet in sheets if 10 * sheet.height * sheet.width >= largest]
    if others:
        log.warning(f"Using the sheet {main.name!r}, not {others[0].name!r}; --sheet chooses.")
    return main


def _rows(sheet: CalamineSheet) -> list[list[Any]]:
    """The cells, with a merged cell's value all over its range unless it is a title or a note."""
    rows: list[list[Any]] = sheet.to_python()
    top, left = sheet.start or (0, 0)
    with suppress(CalamineError):  # the format has no merged cells
        for (first, start), (last, end) in sheet.merged_cell_ranges:
            if not (0 <= first - top < sheet.height and 0 <= start - left < sheet.width):
                continue
            value, span = rows[first - top][start - left], slice(start - left, end - left + 1)
            if start == end or sum(cell != "" for cell in rows[first - top]) > 1:
                for row in rows[first - top : last - top + 1]:
                    row[span] = [value] * len(row[span])
    return rows
