"""From a path to its bytes, and from bytes to text."""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from mbbcli.data.limits import FEWER_ROWS, check_limit
from mbbcli.errors import MbbError, WrongCallError

GZIP = b"\x1f\x8b"
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp932", "cp1252"]
JUDGED_LINES = 1_000


def read_bytes(spec: str, name: str) -> bytes:
    """A file or standard input, unpacked if it is gzipped."""
    try:
        if spec == "-":
            raw = _within_limit(sys.stdin.buffer, name)
        else:
            check_limit("bytes", size := Path(spec).stat().st_size, name, FEWER_ROWS)
            with Path(spec).open("rb") as stream:  # a pipe has no size
                raw = stream.read(size) + _within_limit(stream, name)
        return _within_limit(gzip.open(io.BytesIO(raw)), name) if raw.startswith(GZIP) else raw
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise MbbError(f"{name} is a damaged or cut-off gzip file. Copy it again.") from None
    except OSError as error:
        raise MbbError(f"Cannot read {name}: {error.strerror}. Check the path.") from None


def as_utf8(raw: bytes, given: str | None, usual: str | None) -> tuple[bytes, str]:
    """The text in UTF-8 with plain line ends, and the encoding that it had.

    Text that is not Unicode is taken to be in the `usual` encoding, if there is one.
    """
    encoding = given or ("utf-8" if raw.isascii() else _detected(raw))
    if usual and not given and not is_unicode(encoding):
        encoding = usual
    try:
        if codecs.lookup(encoding).name != "utf-8":
            raw = raw.decode(encoding).encode()
    except LookupError:
        raise WrongCallError(f"--encoding {encoding} is unknown. Try utf-8 or cp1252.") from None
    text = raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in raw else raw
    return text.removeprefix(codecs.BOM_UTF8), encoding


def is_unicode(encoding: str) -> bool:
    return codecs.lookup(encoding).name.startswith("utf")


def _detected(raw: bytes) -> str:
    import chardet

    # Digits and endless repeats mislead a detector that is made for prose.
    lines = islice((line for line in io.BytesIO(raw) if not line.isascii()), JUDGED_LINES)
    words = dict.fromkeys(re.split(rb"[\s,;]", b"".join(lines)))
    sample = b" ".join(word for word in words if not word.isascii())
    guess = chardet.detect(sample, include_encodings=ENCODINGS, no_match_encoding="cp932")
    return guess["encoding"] or "utf-8"


@contextmanager
def decoding(name: str) -> Iterator[None]:
    """Around whatever turns the file's bytes into text."""
    try:
        yield
    except UnicodeDecodeError as error:
        encoding = error.encoding.replace("charmap", "that encoding")  # as one-byte codecs say
        raise MbbError(f"{name} is not in {encoding}. If it is text, give --encoding.") from None


def _within_limit(stream: BinaryIO | gzip.GzipFile, name: str) -> bytes:
    """Read in pieces, so that an endless stream is cut off and no room is reserved in vain."""
    whole = io.BytesIO()
    while piece := stream.read(1 << 24):
        whole.write(piece)
        check_limit("bytes", whole.tell(), name, FEWER_ROWS)
    return whole.getvalue()
