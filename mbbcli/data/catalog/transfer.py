"""One pinned file over HTTP, with retries and progress."""

import sys
import time
from contextlib import suppress

import requests
from requests.exceptions import InvalidURL, ProxyError, SSLError
from rich.console import Console
from rich.progress import track
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader, MaxRetryError

from mbbcli.data.catalog import FetchError, PinnedFile

RETRIES = 3
TIMEOUTS = (4, 15)  # seconds to connect, and of silence after that
LONGEST_WAIT = 120  # seconds; a user would take a longer one for a hang
CHUNK = 2**14
PASSING_REFUSALS = (408, 429, *range(500, 600))  # a timeout, too many requests, a server's fault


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
            failure = FetchError(cause, passing=True)
        except requests.RequestException as error:
            failure = _explained(error)
            if error.response is not None:
                with suppress(InvalidHeader):
                    wait = Retry().get_retry_after(error.response.raw) or wait
        if not failure.passing:
            raise failure
        if wait > LONGEST_WAIT:
            raise FetchError(f"{failure}, and asks us to wait {wait / 60:.0f} minutes", True)
        if attempt <= RETRIES:
            time.sleep(wait)
    raise FetchError(f"{failure} ({attempt} tries)", failure.hits_every_file)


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


def _explained(error: requests.RequestException) -> FetchError:
    match error:
        case ProxyError() | requests.HTTPError(response=requests.Response(status_code=407)):
            return FetchError("your proxy refused (see HTTPS_PROXY and HTTP_PROXY)", True)
        case requests.TooManyRedirects():
            return FetchError("the server redirects in a loop")
        case SSLError() if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return FetchError("its certificate is expired or not trusted", True)
        case requests.ConnectionError(args=(MaxRetryError(), *_)):
            return FetchError("no connection could be made", True)
        case InvalidURL():
            return FetchError("that is no valid address", True)
        case requests.HTTPError(response=requests.Response(status_code=status)):
            return FetchError(f"the server answered {status}", passing=status in PASSING_REFUSALS)
    server_is_down = isinstance(error, requests.ConnectionError)
    return FetchError("the reply stalled or broke off", server_is_down, passing=True)
