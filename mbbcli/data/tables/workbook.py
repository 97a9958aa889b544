"""A workbook's sheet as CSV, so that one reader serves both."""

import csv
import io
import logging
import zipfile
from typing import TYPE_CHECKING

from mbbcli.data.limits import check_limit
from mbbcli.data.tables.names import find_name
from mbbcli.errors import MbbError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

log = logging.getLogger(__name__)

WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def sheet_as_csv(raw: bytes, name: str, wanted: str | None) -> tuple[bytes, str]:
    """The chosen sheet's text and name. Lines keep the numbers of the sheet's rows."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        _check_unpacked_size(raw, name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        titles = [find_name(wanted, book.sheet_names, name, "sheet")] if wanted else shown
        sheets = [book.get_sheet_by_name(title, load_merged_cells=False) for title in titles]
    except (CalamineError, zipfile.BadZipFile):
        raise MbbError(
            f"{name} is no workbook, or is damaged or locked. Unpack it, or save it as CSV."
        ) from None
    if not sheets:
        raise MbbError(f"{name} has no visible sheet. Name one with --sheet.")
    sheet = _main_sheet(sheets)
    check_limit(
        "cells", sheet.height * sheet.width, name, "Clear any stray cell far off the table."
    )
    text = io.StringIO()
    text.write("\n" * (sheet.start or (0, 0))[0])
    csv.writer(text, lineterminator="\n").writerows(
        map(_as_shown, row) for row in sheet.to_python()
    )
    return text.getvalue().replace("\r", "").encode(), sheet.name


def _check_unpacked_size(raw: bytes, name: str) -> None:
    if raw.startswith(b"PK"):
        size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(raw)).infolist())
        check_limit("bytes", size, f"Unpacked, {name}", "Save the sheet as CSV.")


def _main_sheet(sheets: list["CalamineSheet"]) -> "CalamineSheet":
    """The first sheet that is more than a page of notes beside the largest."""
    largest = max(sheet.height * sheet.width for sheet in sheets)
    main, *others = [sheet for sheet in sheets if 10 * sheet.height * sheet.width >= largest]
    if others:
        log.warning(f"Using the sheet {main.name!r}, not {others[0].name!r}; --sheet chooses.")
    return main


def _as_shown(cell: object) -> object:
    """A workbook stores the label 5 as 5.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
