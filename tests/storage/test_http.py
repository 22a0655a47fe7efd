import base64
import shutil
import socket
import ssl
import subprocess
import sys
import time
from email.utils import formatdate

import pytest

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.storage import connections
from archivespark_py.storage.http import Client, document
from archivespark_py.storage.pace import Pace
from tests.needs import need
from tests.web_server import Reply, WebServer, in_turn, redirect


def get(url, **manners):
    return Client(**manners).get(url, document)


def test_overloaded_server_is_retried_visibly(server, caplog):
    server.routes["/a"] = in_turn(Reply(status=503), Reply(status=503), Reply(b"data"))
    assert get(server.url.replace("//", "//ann:hush@") + "/a?token=hush") == b"data"
    assert [message.partition(" in ")[0] for message in caplog.messages] == [
        f"{server.url}/a?token=*** failed: HTTP 503 Service Unavailable. Retry {number} of 6" for number in (1, 2)
    ]


def test_debug_log_holds_no_secret(server, caplog):
    server.routes["/a"] = Reply(b"data")
    with caplog.at_level("DEBUG"):
        get(f"{server.url}/a?X-Amz-Signature=hush")
    assert "GET /a?X-Amz-Signature=***" in caplog.text
    assert "hush" not in caplog.text


def test_retries_end_at_the_chosen_limit(server, monkeypatch):
    monkeypatch.setenv("ARCHIVESPARK_RETRIES", "2")
    server.routes["/a"] = Reply(status=500)
    with pytest.raises(OSError, match=r"HTTP 500.*tried 3 times"):
        get(f"{server.url}/a")
    assert len(server.requests) == 3


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_obeyed(server, as_date):
    until = int(time.time()) + 1
    busy = Reply(status=429, headers={"Retry-After": formatdate(until, usegmt=True) if as_date else "1"})
    server.routes["/a"] = in_turn(busy, Reply(b"data"))
    assert get(f"{server.url}/a") == b"data"
    assert server.requests[1].time >= until


def test_retry_after_of_hours_is_reported_rather_than_slept(server):
    server.routes["/a"] = Reply(status=503, headers={"Retry-After": "7200"})
    with pytest.raises(OSError, match="asks to wait 7200 s"):
        get(f"{server.url}/a")


def test_password_goes_to_its_own_server_alone(server, other_server):
    server.routes |= {"/a": redirect("/b"), "/b": redirect(f"{other_server.url}/c")}
    other_server.routes["/c"] = Reply(b"data")
    assert get(server.url.replace("//", "//ann:p%40ss@") + "/a") == b"data"
    login = "Basic " + base64.b64encode(b"ann:p@ss").decode()
    assert [request.headers.get("Authorization") for request in server.requests] == [login, login]
    assert "Authorization" not in other_server.requests[0].headers


def test_pace_holds_across_processes(server, monkeypatch):
    monkeypatch.setenv("ARCHIVESPARK_PACE", "127.0.0.1=20")
    server.routes["/a"] = Reply(b"data")
    code = f"from archivespark_py.storage.http import *\nfor _ in range(10): Client().get('{server.url}/a', document)"
    for process in [subprocess.Popen([sys.executable, "-c", code]) for _ in range(3)]:
        assert process.wait() == 0
    # The first request also opens a connection, so it may arrive late.
    assert server.requests[-1].time - server.requests[0].time >= 25 / 20


def test_hold_delays_even_a_host_without_a_pace(server):
    server.routes["/a"] = Reply(b"data")
    began = time.time()
    Pace.of(server.url, 0).hold(0.2)
    get(f"{server.url}/a")
    assert server.requests[0].time >= began + 0.2


def test_published_paces_are_divided_among_machines_and_outlast_a_general_setting(monkeypatch):
    cdx, timemap, replay = (f"https://web.archive.org/{path}" for path in ("cdx/search/cdx", "web/timemap/", "web/2"))
    monkeypatch.setenv("ARCHIVESPARK_PACE", "0")
    assert Pace.of(cdx, 1) == Pace.of(timemap, 1)
    assert [Pace.of(url, 1).interval for url in (cdx, replay, "https://example.org/")] == [60 / 24, 1 / 8, 0]
    monkeypatch.setenv("ARCHIVESPARK_MACHINES", "4")
    assert Pace.of(replay, 1).interval == 4 / 8


def test_misspelt_setting_is_named(monkeypatch):
    monkeypatch.setenv("ARCHIVESPARK_PACE", "fast")
    with pytest.raises(ArchiveSparkError, match="ARCHIVESPARK_PACE holds 'fast'"):
        Pace.of("http://example.org/", 1)


def test_proxy_of_the_environment_is_used(server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url)
    monkeypatch.setenv("no_proxy", "")
    server.routes["/a"] = Reply(b"data")
    assert get("http://archive.invalid/a") == b"data"
    assert server.requests[0].target == "http://archive.invalid/a"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"])
def test_loopback_is_refused_however_it_is_spelled(server, host):
    with pytest.raises(PermissionError, match="allow_private=True"):
        get(f"http://{host}:{server.server_port}/", public_only=True)
    assert not server.requests


@pytest.mark.parametrize(
    "address",
    [
        "10.0.0.1",
        "192.168.1.1",
        "169.254.0.1",
        "100.64.0.1",
        "0.0.0.0",
        "224.0.0.1",
        "::1",
        "fd00::1",
        "fe80::1",
        "64:ff9b::a00:1",
        "2002:a00:1::",
    ],
)
def test_addresses_that_are_not_public(address):
    assert not connections.is_public(address)
    assert connections.is_public("64:ff9b::808:808")


@pytest.fixture
def public_server(tmp_path, monkeypatch):
    """A second loopback address stands in for the public web."""
    monkeypatch.setattr(connections, "is_public", lambda address: address == "127.0.0.2")
    with WebServer(tmp_path, "127.0.0.2") as running:
        yield running


def test_redirect_to_a_private_address_is_refused(server, public_server):
    public_server.routes["/a"] = redirect(f"{server.url}/secret")
    with pytest.raises(PermissionError, match=r"127\.0\.0\.1 is a private"):
        get(f"{public_server.url}/a", public_only=True)
    assert (len(public_server.requests), server.requests) == (1, [])


def test_https_needs_a_trusted_certificate(public_server, tmp_path, monkeypatch):
    need(shutil.which("openssl"), "openssl")
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key -out own"
    make += " -addext subjectAltName=IP:127.0.0.2"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "own", tmp_path / "key")
    accept = public_server.get_request
    public_server.get_request = lambda: (context.wrap_socket((pair := accept())[0], server_side=True), pair[1])
    public_server.routes["/a"] = Reply(b"data")
    url = f"https://127.0.0.2:{public_server.server_port}/a"
    with pytest.raises(OSError, match="not trusted"):
        get(url)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "own"))
    assert get(url, public_only=True) == b"data"


def test_connection_goes_to_the_address_that_was_checked(public_server, monkeypatch):
    answers, resolve = iter(["127.0.0.2", "127.0.0.1"]), socket.getaddrinfo
    monkeypatch.setattr(
        socket,
        "getaddrinfo",
        lambda host, *a, **k: resolve(next(answers) if host == "fickle.invalid" else host, *a, **k),
    )
    public_server.routes["/a"] = Reply(b"public")
    assert get(f"http://fickle.invalid:{public_server.server_port}/a", public_only=True) == b"public"
    assert next(answers) == "127.0.0.1"


def test_cookie_of_a_redirect_goes_back_to_its_own_server_only(server, other_server):
    server.routes["/a"] = Reply(
        status=302, headers={"Location": f"{other_server.url}/ask", "Set-Cookie": "k=v; Path=/"}
    )
    other_server.routes["/ask"] = redirect(f"{server.url}/b")
    server.routes["/b"] = lambda request: Reply(request.headers["Cookie"].encode())
    assert get(f"{server.url}/a") == b"k=v"
    assert "Cookie" not in other_server.requests[0].headers


def test_closed_port_of_this_machine_is_soon_given_up():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(OSError, match=r"no server is listening on that port \(tried 3 times\)"):
            get(f"http://127.0.0.1:{closed.getsockname()[1]}/")


def test_long_pause_that_an_earlier_run_was_asked_for_is_announced(server, caplog, monkeypatch):
    monkeypatch.setattr("archivespark_py.storage.pace._LONG_PAUSE", 0)
    server.routes["/a"] = Reply(b"data")
    Pace.of(server.url, 0).hold(0.3)
    assert get(f"{server.url}/a") == b"data"
    assert "127.0.0.1 has asked for a pause" in caplog.text
