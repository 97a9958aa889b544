"""One pinned file over HTTP, with retries and progress."""

import logging
import sys
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory

import pooch
import requests
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TransferSpeedColumn
from urllib3.exceptions import MaxRetryError

from mbbcli.data.catalog import PinnedFile

RETRIES = 3
TIMEOUTS = (4, 15)  # seconds to connect, and of silence after that
PASSING_REFUSALS = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class TransferError(Exception):
    """Why the file did not come. No ValueError, since pooch would retry after one."""

    def __init__(self, cause: str, hits_every_file: bool = False) -> None:
        super().__init__(cause)
        self.hits_every_file = hits_every_file


class Sink:
    """Collects a reply, and stops one that outgrows the pinned size, as it may never end."""

    def __init__(self, size: int, show: Callable[..., None]) -> None:
        self.content = bytearray()
        self.size = size
        self.show = show

    def write(self, chunk: bytes) -> None:
        self.content += chunk
        self.show(completed=len(self.content))
        if len(self.content) > self.size:
            raise ValueError("longer than the pinned file")

    def flush(self) -> None:
        """pooch calls this after each chunk."""


def receive(url: str, file: PinnedFile) -> bytes:
    """The bytes at `url`, which have the hash that `file` pins."""
    pooch.get_logger().setLevel(logging.WARNING)
    with TemporaryDirectory() as folder:
        store = pooch.Pooch(
            Path(folder), "", {file.name: file.sha256}, {file.name: url}, retry_if_failed=RETRIES
        )
        try:
            path = store.fetch(file.name, downloader=partial(_attempt, file.bytes))
        except (requests.RequestException, ValueError) as error:
            cause = f"{_passing_cause(error)} ({RETRIES + 1} tries)"
            raise TransferError(cause, isinstance(error, requests.ConnectionError)) from None
        return Path(path).read_bytes()


def _attempt(size: int, url: str, target: str, store: pooch.Pooch) -> None:
    download = pooch.HTTPDownloader(chunk_size=2**14, timeout=TIMEOUTS, verify=True)
    columns = BarColumn(), DownloadColumn(), TransferSpeedColumn()
    progress = Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    )
    sink = Sink(size, partial(progress.update, progress.add_task("", total=size)))
    try:
        with progress:
            download(url, sink, store)
    except requests.RequestException as error:
        raise _lasting(error) or error from None
    Path(target).write_bytes(sink.content)


def _lasting(error: requests.RequestException) -> TransferError | None:
    """The failure, if another try cannot mend it."""
    match error:
        case requests.exceptions.SSLError() if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return TransferError("its certificate is expired or not trusted", True)
        case requests.ConnectionError(args=(MaxRetryError(), *_)):
            return TransferError("no connection could be made", True)
        case requests.exceptions.InvalidURL():
            return TransferError("that is no valid address", True)
        case requests.HTTPError(response=requests.Response(status_code=status)):
            if status < HTTPStatus.INTERNAL_SERVER_ERROR and status not in PASSING_REFUSALS:
                return TransferError(f"the server answered {status}")
    return None


def _passing_cause(error: Exception) -> str:
    match error:
        case requests.HTTPError(response=requests.Response(status_code=status)):
            return f"the server answered {status}"
        case requests.RequestException():
            return "the reply stalled or broke off"
    return "the reply has the wrong hash, so it is cut off, changed or some other page"
