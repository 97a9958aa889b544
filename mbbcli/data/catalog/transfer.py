"""One pinned file over HTTP, with retries and progress."""

import sys
import time
from contextlib import suppress
from http import HTTPStatus

import requests
from rich.console import Console
from rich.progress import track
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader, MaxRetryError

from mbbcli.data.catalog import PinnedFile

RETRIES = 3
TIMEOUTS = (4, 15)  # seconds to connect, and of silence after that
LONGEST_WAIT = 120  # seconds; a user would take a longer one for a hang
CHUNK = 2**14
PASSING_REFUSALS = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class TransferError(Exception):
    """Why the file did not come, and whether other files or another try would fare better."""

    def __init__(self, cause: str, hits_every_file: bool = False, passing: bool = False) -> None:
        super().__init__(cause)
        self.hits_every_file = hits_every_file
        self.passing = passing


def receive(url: str, file: PinnedFile) -> bytes:
    """The bytes at `url`, which have the hash that `file` pins."""
    # The loop is ours because urllib3's ends with the headers, and most faults are in the body.
    for attempt in range(1, RETRIES + 2):
        wait = float(attempt)
        try:
            content = _content(url, file.bytes)
            if file.matches(content):
                return content
            cause = "the reply has the wrong hash, so it is cut off, changed or some other page"
            failure = TransferError(cause, passing=True)
        except requests.RequestException as error:
            failure = _explained(error)
            if error.response is not None:
                with suppress(InvalidHeader):
                    wait = Retry().get_retry_after(error.response.raw) or wait
        if not failure.passing:
            raise failure
        if wait > LONGEST_WAIT:
            raise TransferError(f"{failure}, and asks us to wait {wait / 60:.0f} minutes", True)
        if attempt <= RETRIES:
            time.sleep(wait)
    raise TransferError(f"{failure} ({attempt} tries)", failure.hits_every_file)


def _content(url: str, size: int) -> bytes:
    content = bytearray()
    with requests.get(url, stream=True, timeout=TIMEOUTS) as reply:
        reply.raise_for_status()
        for chunk in track(
            reply.iter_content(CHUNK),
            "",
            total=size / CHUNK,
            console=Console(stderr=True),
            transient=True,
            disable=not sys.stderr.isatty(),
        ):
            content += chunk
            if len(content) > size:  # it may never end
                break
    return bytes(content)


def _explained(error: requests.RequestException) -> TransferError:
    match error:
        case (
            requests.exceptions.ProxyError()
            | requests.HTTPError(
                response=requests.Response(status_code=HTTPStatus.PROXY_AUTHENTICATION_REQUIRED)
            )
        ):
            return TransferError("your proxy refused (see HTTPS_PROXY and HTTP_PROXY)", True)
        case requests.TooManyRedirects():
            return TransferError("the server redirects in a loop")
        case requests.exceptions.SSLError() if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return TransferError("its certificate is expired or not trusted", True)
        case requests.ConnectionError(args=(MaxRetryError(), *_)):
            return TransferError("no connection could be made", True)
        case requests.exceptions.InvalidURL():
            return TransferError("that is no valid address", True)
        case requests.HTTPError(response=requests.Response(status_code=status)):
            passing = status >= HTTPStatus.INTERNAL_SERVER_ERROR or status in PASSING_REFUSALS
            return TransferError(f"the server answered {status}", passing=passing)
    server_is_down = isinstance(error, requests.ConnectionError)
    return TransferError("the reply stalled or broke off", server_is_down, passing=True)
