"""Where a catalog entry's files are: shipped, cached, or fetched now. Always checked by hash."""

import logging
import os
import re
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from mbbcli.data.catalog import SHIPPED, Entry, FetchError, PinnedFile
from mbbcli.errors import WrongCallError
from mbbcli.files import written_whole

UCI = "https://archive.ics.uci.edu"

log = logging.getLogger(__name__)


def place(file: PinnedFile) -> Path:
    """Where `file` is, or will be once it is fetched."""
    if file.shipped:
        return SHIPPED / file.name
    cache = Path(os.environ.get("MBB_DATA_DIR") or user_cache_path("mbb", appauthor=False))
    return cache.expanduser().absolute() / "uci" / file.name


def fetch_files(entry: Entry, mirror: str | None = None) -> list[Path]:
    """The entry's verified files. What is missing comes from `mirror`, a URL or a folder."""
    for file in entry.files:
        if not _is_intact(place(file), file):
            _fetch(file, mirror or os.environ.get("MBB_MIRROR") or UCI)
    return [place(file) for file in entry.files]


def _is_intact(path: Path, file: PinnedFile) -> bool:
    return path.is_file() and path.stat().st_size == file.bytes and file.matches(path.read_bytes())


def _fetch(file: PinnedFile, origin: str) -> None:
    if file.shipped:
        raise FetchError(f"{place(file)} is not the file that mbb ships. Install mbb again.")
    if place(file).exists():
        log.warning("%s is damaged: its hash is not the catalog's.", place(file))
    with suppress(OSError):  # so that a file can be put there by hand, if this fails
        place(file).parent.mkdir(parents=True, exist_ok=True)
    shown = re.sub(r"//[^/]*@", "//", origin)  # a password stays out of logs
    try:
        if origin.lower().startswith(("http://", "https://")):
            from mbbcli.data.catalog.transfer import receive

            log.info("Downloading %s (%d kB) from %s", file.name, file.bytes // 1000, shown)
            content = receive(f"{origin.rstrip('/')}/{file.path}", file)
        else:
            content = _from_folder(file, origin)
    except FetchError as error:
        raise FetchError(
            f"Cannot fetch {file.name} from {shown}: {error}.\n"
            "Name another source with MBB_MIRROR or `mbb fetch --mirror`, or download\n"
            f"  {UCI}/{file.path}\n"
            "by hand and save it as\n"
            f"  {place(file)}",
            error.hits_every_file,
        ) from None
    # Two fetches at once need no lock: each moves the same verified bytes into place.
    with written_whole(place(file)) as stream:
        stream.write(content)


def _from_folder(file: PinnedFile, origin: str) -> bytes:
    folder = Path(origin).expanduser()
    if not folder.is_dir():
        raise WrongCallError(
            f"The mirror {origin} is neither a folder nor an http(s):// address. "
            "Mend --mirror or MBB_MIRROR."
        )
    found = [path for path in (folder / file.path, folder / file.name) if path.exists()]
    for path in found:
        if _is_intact(path, file):
            log.info("Copying %s from %s", file.name, folder)
            return path.read_bytes()
    raise FetchError(f"{found[0]} has the wrong hash" if found else "the folder does not hold it")
