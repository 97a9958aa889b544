"""Where a catalog entry's files are: shipped, cached, or fetched now. Always checked by hash."""

import hashlib
import logging
import os
from pathlib import Path

from platformdirs import user_cache_path

from mbbcli.data.catalog import SHIPPED, Entry, PinnedFile
from mbbcli.errors import MbbError
from mbbcli.files import written_whole

UCI = "https://archive.ics.uci.edu"

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    return Path(os.environ.get("MBB_DATA_DIR") or user_cache_path("mbb")).expanduser().absolute()


def place(file: PinnedFile) -> Path:
    return (SHIPPED if file.shipped else cache_folder()) / file.name


def fetch_files(entry: Entry, mirror: str | None = None) -> list[Path]:
    """The entry's verified files. What is missing comes from `mirror`, a URL or a folder."""
    origin = mirror or os.environ.get("MBB_MIRROR") or UCI
    for file in entry.files:
        if not _is_intact(place(file), file):
            _copy(file, Path(origin))
    return [place(file) for file in entry.files]


def _is_intact(path: Path, file: PinnedFile) -> bool:
    return (
        path.is_file()
        and path.stat().st_size == file.bytes
        and hashlib.sha256(path.read_bytes()).hexdigest() == file.sha256
    )


def _copy(file: PinnedFile, mirror: Path) -> None:
    source = mirror / file.path
    if not _is_intact(source, file):
        raise MbbError(f"The mirror has no intact {source}.")
    with written_whole(place(file)) as stream:
        stream.write(source.read_bytes())
