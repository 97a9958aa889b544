"""From a path to a table's text, as UTF-8."""

import codecs
import gzip
import io
import re
import sys
import zlib
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mbbcli.data.limits import check_limit
from mbbcli.data.tables.reading import Reading
from mbbcli.data.tables.workbook import sheet_as_csv
from mbbcli.errors import MbbError, WrongCallError

GZIP = b"\x1f\x8b"
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
ENCODINGS = ["ascii", "utf_8", "utf_16", "cp932", "cp1252"]
UTF8 = "utf_8"
START_BYTES = 1 << 20
OTHER_FORMATS = re.compile(
    rb'\s*(\[\s*[\[{]|\{\s*"|<[!?]|<html)|%PDF|PAR1|.?NUMPY|BZh9|SQLite', re.I
)
LONE_RETURN = re.compile(rb"\r[^\n]")
SHRINK = "Use a sample of its rows."


class Content(NamedTuple):
    start: bytes  # all of the text, unless `path` has the rest
    sep: str | None  # if the user or the format settles it
    remarks: tuple[str, ...]
    path: Path | None = None  # of a large file that needs no conversion

    def text(self) -> bytes:
        return self.path.read_bytes() if self.path else self.start

    def size(self) -> int:
        return self.path.stat().st_size if self.path else len(self.start)


def read_content(spec: str, name: str, reading: Reading) -> Content:
    try:
        if spec == "-":
            return _converted(_within_limit(sys.stdin.buffer, name), name, reading)
        path = Path(spec).absolute()
        check_limit("bytes", path.stat().st_size, name, SHRINK)
        with path.open("rb") as stream:
            if path.stat().st_size > 2 * START_BYTES and not reading.encoding:
                if start := _start_if_plain(stream, name):
                    return Content(start, reading.sep, (), path)
                stream.seek(0)
            return _converted(_within_limit(stream, name), name, reading)
    except OSError as error:
        raise MbbError(f"Cannot read {name}: {error.strerror}. Check the path.") from None


def _start_if_plain(stream: BinaryIO, name: str) -> bytes | None:
    """The first lines of a file that pandas can read as it is, which saves copying it all."""
    start = stream.read(START_BYTES) + stream.readline()
    if start.startswith((GZIP, codecs.BOM_UTF8, *WORKBOOKS)) or b"\0" in start:
        return None
    if OTHER_FORMATS.match(start) or LONE_RETURN.search(start) or _encoding_of(start, name) != UTF8:
        return None
    is_utf8 = not start.isascii()  # or else only the rest can tell
    pieces = iter(partial(stream.read, 1 << 18), b"")
    return start if all(b"\0" not in p and (is_utf8 or p.isascii()) for p in pieces) else None


def _converted(stored: bytes, name: str, reading: Reading) -> Content:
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
    return Content(utf8, reading.sep, remarks)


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


def _as_utf8(raw: bytes, name: str, given: str | None) -> tuple[bytes, tuple[str, ...]]:
    encoding = given or _encoding_of(raw, name)
    if not given and encoding == UTF8:
        return raw.removeprefix(codecs.BOM_UTF8), ()
    try:
        utf8 = raw.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError:
        raise WrongCallError(f"--encoding {encoding} is unknown. Try utf-8 or cp1252.") from None
    except UnicodeError:
        raise MbbError(f"{name} is not in {encoding}. Give another --encoding.") from None
    return utf8, () if given else (f"encoding {encoding}",)


def _encoding_of(raw: bytes, name: str) -> str:
    if raw.isascii():
        return UTF8

    from charset_normalizer import from_bytes

    # Tables look messier than the prose that the default threshold is meant for.
    matches = from_bytes(raw, cp_isolation=ENCODINGS, threshold=10)
    # They come best first, but no other encoding is valid UTF-8 by chance.
    match = min(matches, key=lambda each: each.encoding != UTF8, default=None)
    if match is None:
        raise MbbError(f"Cannot tell how {name} is encoded. If it is text, give --encoding.")
    return match.encoding
