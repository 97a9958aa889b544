"""Writing files whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from mbbcli.errors import MbbError


@contextmanager
def written_whole(path: Path) -> Iterator[BinaryIO]:
    """Yield a stream whose bytes replace `path` only if the block ends without an error."""
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            _replace(path, draft)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise MbbError(
            f"Cannot write {path}: {error.strerror or error}. Free some space or choose "
            "another place."
        ) from error


def is_foreign(path: Path, signature: str) -> bool:
    """Whether something is there that is neither empty nor marked as mbb's own."""
    if not path.is_file():
        return path.exists()
    content = path.read_bytes()
    return bool(content) and signature.encode() not in content


def _replace(path: Path, draft: Path) -> None:
    try:
        draft.replace(path)
    except (
        PermissionError
    ) as error:  # the draft beside it was written, so the folder is not at fault
        raise MbbError(
            f"Cannot replace {path}: another program, such as Excel, may have it open. Close it "
            "there and repeat the command."
        ) from error
