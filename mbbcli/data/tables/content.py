"""From a path to a table's text, as UTF-8."""

import codecs
import gzip
import io
import re
import sys
import zlib
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mbbcli.data.limits import check_limit
from mbbcli.data.tables.reading import Reading
from mbbcli.data.tables.workbook import sheet_as_csv
from mbbcli.errors import MbbError, WrongCallError

GZIP = b"\x1f\x8b"
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
ENCODINGS = ["ascii", "utf_8", "utf_16", "cp932", "cp1252"]
OTHER_FORMATS = re.compile(
    rb'\s*(\[\s*[\[{]|\{\s*"|<[!?]|<html)|%PDF|PAR1|.?NUMPY|BZh9|SQLite', re.I
)
LONE_RETURN = re.compile(rb"\r[^\n]")
SHRINK = "Use a sample of its rows."


class Content(NamedTuple):
    text: bytes
    sep: str | None  # if the user or the format settles it
    remarks: tuple[str, ...]
    path: Path | None = None  # of a file that holds just this text


def read_content(spec: str, name: str, reading: Reading) -> Content:
    stored = _read_bytes(spec, name)
    raw = _unpacked(stored, name) if stored.startswith(GZIP) else stored
    if raw.startswith(WORKBOOKS):
        sheet, text = sheet_as_csv(raw, name, reading.sheet)
        return Content(text.encode(), ",", (f"sheet {sheet!r}",))
    if OTHER_FORMATS.match(raw):
        raise MbbError(f"{name} is not a text table or a workbook. Save it as CSV or .xlsx.")
    utf8, remarks = _as_utf8(raw, name, reading.encoding)
    if b"\0" in utf8:
        utf8 = utf8.replace(b"\0", b"")
    if LONE_RETURN.search(utf8, 0, 1_000_000):  # pandas stumbles over old Mac line ends
        utf8 = utf8.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    unchanged = utf8 is stored and spec != "-" and Path(spec).is_file()
    return Content(utf8, reading.sep, remarks, Path(spec).absolute() if unchanged else None)


def _read_bytes(spec: str, name: str) -> bytes:
    try:
        if spec == "-":
            return _within_limit(sys.stdin.buffer, name)
        check_limit("bytes", Path(spec).stat().st_size, name, SHRINK)
        with Path(spec).open("rb") as stream:
            return stream.read() if Path(spec).is_file() else _within_limit(stream, name)
    except OSError as error:
        raise MbbError(f"Cannot read {name}: {error.strerror}. Check the path.") from None


def _unpacked(packed: bytes, name: str) -> bytes:
    try:
        return _within_limit(gzip.open(io.BytesIO(packed)), name)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise MbbError(f"{name} is a damaged or cut-off gzip file. Copy it again.") from None


def _within_limit(stream: BinaryIO | gzip.GzipFile, name: str) -> bytes:
    """Read in pieces, so that an endless stream is cut off and no room is reserved in vain."""
    whole = io.BytesIO()
    while piece := stream.read(1 << 24):
        whole.write(piece)
        check_limit("bytes", whole.tell(), name, SHRINK)
    return whole.getvalue()


def _as_utf8(raw: bytes, name: str, encoding: str | None) -> tuple[bytes, tuple[str, ...]]:
    if encoding:
        try:
            return raw.decode(encoding).removeprefix("\ufeff").encode(), ()
        except LookupError:
            raise WrongCallError(
                f"--encoding {encoding} is unknown. Try utf-8 or cp1252."
            ) from None
        except UnicodeError:
            raise MbbError(f"{name} is not in {encoding}. Give another --encoding.") from None
    if raw.isascii():
        return raw, ()  # already UTF-8, and two copies of a large file take as long as parsing it

    from charset_normalizer import from_bytes

    # Tables look messier than the prose that the default threshold is meant for.
    matches = from_bytes(raw, cp_isolation=ENCODINGS, threshold=10)
    # They come best first, but no other encoding is valid UTF-8 by chance.
    match = min(matches, key=lambda each: each.encoding != "utf_8", default=None)
    if match is None:
        raise MbbError(f"Cannot tell how {name} is encoded. If it is text, give --encoding.")
    if match.encoding == "utf_8":
        return raw.removeprefix(codecs.BOM_UTF8), ()
    return str(match).encode(), (f"encoding {match.encoding}",)
