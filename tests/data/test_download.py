import dataclasses
import hashlib
import os
import shutil
import socket
import ssl
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from mbbcli.data.catalog import PinnedFile, download, named, transfer
from mbbcli.data.catalog.download import fetch_files, place
from mbbcli.errors import MbbError, WrongCallError

CONTENT = b"1,2,a\n3,4,b\n" * 5000
FILE = PinnedFile("ml/toy/toy.data", len(CONTENT), hashlib.sha256(CONTENT).hexdigest())
ENTRY = dataclasses.replace(named("haberman"), files=(FILE,))


def reply(status=200, body=CONTENT, length=True, **headers):
    def answer(handler):
        handler.send_response(status)
        if length:
            handler.send_header("Content-Length", len(body) if length is True else length)
        for name, value in headers.items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(body)

    return answer


def endless(handler):
    reply(length=False)(handler)
    with suppress(OSError):
        while True:
            handler.wfile.write(CONTENT)


def hang_up(handler):
    handler.close_connection = True


def silent(handler):
    handler.rfile.read()  # until the client gives up


GOOD = reply()
PASSING_FAULTS = {
    "502": (reply(502, b"Bad Gateway"), "answered 502"),
    "429": (reply(429, b""), "answered 429"),
    "cut off": (reply(body=CONTENT[:999], length=len(CONTENT)), "broke off"),
    "cut off, no length": (reply(body=CONTENT[:999], length=False), "wrong hash"),
    "page with status 200": (reply(body=b"<html>We have moved</html>"), "wrong hash"),
    "one byte changed": (reply(body=b"9" + CONTENT[1:]), "wrong hash"),
    "endless": (endless, "wrong hash"),
    "hang up": (hang_up, "broke off"),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        answers = self.server.answers
        answers[min(len(self.server.asked), len(answers)) - 1](self)

    do_CONNECT = do_GET  # noqa: N815

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The waits between tries, recorded and skipped."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    return waits


@pytest.fixture
def serve():
    """Start a loopback server that gives `answers` in turn, then repeats the last."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)

    def start(*answers, tls=None):
        server.answers, server.asked = answers, []
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server

    yield start
    if hasattr(server, "url"):
        server.shutdown()
    server.server_close()


def cache():
    files = Path(os.environ["MBB_DATA_DIR"]).rglob("*")
    return {path.name: path.read_bytes() for path in files if path.is_file()}


@pytest.mark.parametrize("answer", [GOOD, reply(length=False)], ids=["length", "no length"])
def test_a_file_is_downloaded_once(serve, answer):
    server = serve(answer)
    assert fetch_files(ENTRY, f"{server.url}/uci/") == fetch_files(ENTRY, server.url)
    assert server.asked == ["/uci/ml/toy/toy.data"]
    assert cache() == {"toy.data": CONTENT}


@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_a_passing_fault_is_retried(serve, fault):
    server = serve(PASSING_FAULTS[fault][0], GOOD)
    fetch_files(ENTRY, server.url)
    assert len(server.asked) == 2
    assert cache() == {"toy.data": CONTENT}


@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_a_fault_that_stays_is_named_and_leaves_no_file(serve, fault):
    answer, cause = PASSING_FAULTS[fault]
    server = serve(answer)
    with pytest.raises(MbbError, match=cause):
        fetch_files(ENTRY, server.url)
    assert len(server.asked) == 1 + transfer.RETRIES
    assert cache() == {}


def test_a_silent_server_is_given_up(serve, monkeypatch):
    monkeypatch.setattr(transfer, "TIMEOUTS", (4, 0.05))
    with pytest.raises(MbbError, match="stalled"):
        fetch_files(ENTRY, serve(silent).url)
    assert cache() == {}


def test_a_404_is_not_retried(serve):
    server = serve(reply(404, b"Not found"))
    with pytest.raises(MbbError, match="answered 404"):
        fetch_files(ENTRY, server.url)
    assert len(server.asked) == 1
    assert cache() == {}


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_honoured(serve, pauses, status):
    in_a_minute = formatdate(time.time() + 60, usegmt=True)
    asks = [reply(status, b"", Retry_After=wait) for wait in ("17", in_a_minute, "soon")]
    fetch_files(ENTRY, serve(*asks, GOOD).url)
    assert pauses[:2] == [17, pytest.approx(55, abs=5)]
    assert cache() == {"toy.data": CONTENT}


def test_a_long_wait_is_reported_and_not_sat_out(serve, pauses):
    with pytest.raises(MbbError, match="answered 503, and asks us to wait 60 minutes"):
        fetch_files(ENTRY, serve(reply(503, b"", Retry_After=3600)).url)
    assert pauses == []


def test_a_redirect_is_followed_and_a_loop_is_named(serve, pauses):
    again = reply(302, b"", Location="/again")
    server = serve(again, GOOD, again)
    fetch_files(ENTRY, server.url)[0].unlink()
    with pytest.raises(MbbError, match="redirects in a loop"):
        fetch_files(ENTRY, server.url)
    assert pauses == []


@pytest.mark.parametrize(("scheme", "status"), [("https", 403), ("https", 407), ("http", 407)])
def test_a_proxy_that_refuses_is_named(serve, monkeypatch, scheme, status):
    proxy = serve(reply(status, b""))
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(f"{scheme}_proxy", proxy.url)
    with pytest.raises(MbbError, match="your proxy refused"):
        fetch_files(ENTRY, proxy.url.replace("http", scheme))
    assert len(proxy.asked) == 1


def test_with_no_network_the_message_comes_at_once_and_its_advice_works(pauses):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(MbbError, match="no connection") as failure:
            fetch_files(ENTRY, url)
        assert pauses == []
        assert "secret" not in str(failure.value)

        by_hand = Path(str(failure.value).splitlines()[-1].strip())
        by_hand.write_bytes(CONTENT)
        assert fetch_files(ENTRY, url) == [by_hand]


def test_two_fetches_at_once(serve):
    both_asked = threading.Barrier(2, timeout=30)

    def together(handler):
        both_asked.wait()
        GOOD(handler)

    server = serve(together)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(fetch_files, [ENTRY] * 2, [server.url] * 2)
    assert first == second
    assert cache() == {"toy.data": CONTENT}


@pytest.mark.parametrize(
    "damaged", [b"", CONTENT[:-1], CONTENT[::-1]], ids=["empty", "cut", "other"]
)
def test_a_damaged_cached_file_is_fetched_again_with_a_notice(serve, caplog, damaged):
    server = serve(GOOD)
    fetch_files(ENTRY, server.url)[0].write_bytes(damaged)
    fetch_files(ENTRY, server.url)
    assert "toy.data is damaged" in caplog.text
    assert cache() == {"toy.data": CONTENT}


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_certificates_are_checked(serve, tmp_path, monkeypatch):
    command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem "
        "-subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    server = serve(GOOD, tls=tls)

    monkeypatch.setenv("CURL_CA_BUNDLE", "")  # once switched the check off in requests
    with pytest.raises(MbbError, match="certificate"):
        fetch_files(ENTRY, server.url)
    assert cache() == {}

    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "cert.pem"))
    assert fetch_files(ENTRY, server.url)[0].read_bytes() == CONTENT


@pytest.mark.parametrize("layout", [FILE.path, FILE.name])
def test_a_folder_is_a_mirror_too(layout):
    source = Path(os.environ["MBB_MIRROR"], layout)
    with pytest.raises(MbbError, match="does not hold it"):
        fetch_files(ENTRY)
    source.parent.mkdir(parents=True, exist_ok=True)
    source.write_bytes(CONTENT[::-1])
    with pytest.raises(MbbError, match="wrong hash"):
        fetch_files(ENTRY)
    assert cache() == {}
    source.write_bytes(CONTENT)
    fetch_files(ENTRY)
    assert cache() == {"toy.data": CONTENT}


def test_a_mirror_that_is_neither_folder_nor_url_is_a_wrong_call(tmp_path):
    with pytest.raises(WrongCallError, match="neither a folder nor"):
        fetch_files(ENTRY, str(tmp_path / "absent"))


def test_a_damaged_shipped_file_is_reported_and_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(download, "SHIPPED", tmp_path)
    german = named("german")
    place(german.files[0]).write_bytes(b"edited")
    with pytest.raises(MbbError, match="Install mbb again"):
        fetch_files(german)
    assert place(german.files[0]).read_bytes() == b"edited"
