"""A web server on loopback that serves a folder by ranges, and whatever else a test routes."""

import re
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, quote, unquote, urlsplit

import pytest


@dataclass
class Reply:
    """`cut` closes the connection after that many bytes of the body; `framed` sends its length first."""

    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut: int | None = None
    framed: bool = True


def page(html, status=200, **headers):
    return Reply(html.encode(), status, {"Content-Type": "text/html; charset=utf-8"} | headers)


def redirect(location, status=302):
    return Reply(status=status, headers={"Location": location})


@dataclass
class Request:
    target: str
    headers: Mapping
    connection: tuple
    time: float

    @property
    def path(self):
        return unquote(urlsplit(self.target).path)

    @property
    def arguments(self):
        return parse_qs(urlsplit(self.target).query)

    def argument(self, name, default=None):
        return self.arguments.get(name, [default])[0]


class WebServer(ThreadingHTTPServer):
    """`routes` maps a path, or the start of one followed by `*`, to a reply or a function of the request."""

    request_queue_size = 256

    def __init__(self, folder, host="127.0.0.1", delay=0):
        super().__init__((host, 0), _Handler)
        self.folder, self.delay = Path(folder), delay
        self.url = f"http://{host}:{self.server_port}"
        self.routes, self.requests, self.sent = {}, [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""

    def reply(self, request):
        starts = (key for key in self.routes if key.endswith("*") and request.path.startswith(key[:-1]))
        route = self.routes.get(request.path) or self.routes.get(next(starts, None), self.file)
        return route(request) if callable(route) else route

    def file(self, request):
        path = self.folder / request.path.lstrip("/")
        if path.is_dir():
            if not request.path.endswith("/"):
                return redirect(f"{request.path}/", 301)
            names = (quote(child.name) + "/" * child.is_dir() for child in path.iterdir())
            return page("".join(f'<a href="{name}">.</a>' for name in ("../", "?C=N;O=D", *names)))
        if not path.is_file():
            return Reply(status=404)
        size, headers = path.stat().st_size, {"ETag": f'"{path.stat().st_mtime_ns}"'}
        asked = re.fullmatch(r"bytes=(\d*)-(\d+)", request.headers.get("Range", ""))
        if not asked:
            return Reply(path.read_bytes(), headers=headers)
        first, last = (
            (int(asked[1]), min(int(asked[2]), size - 1)) if asked[1] else (max(size - int(asked[2]), 0), size - 1)
        )
        if first >= size:
            return Reply(status=416, headers={"Content-Range": f"bytes */{size}"})
        with path.open("rb") as file:
            file.seek(first)
            return Reply(file.read(last - first + 1), 206, headers | {"Content-Range": f"bytes {first}-{last}/{size}"})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        request = Request(self.path, self.headers, self.client_address, time.time())
        self.server.requests.append(request)
        reply = self.server.reply(request)
        time.sleep(self.server.delay)
        self.send_response_only(reply.status)
        for name, value in (({"Content-Length": len(reply.body)} if reply.framed else {}) | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "HEAD":
            return
        self.server.sent.append(len(reply.body))
        self.wfile.write(reply.body[: reply.cut])
        self.close_connection = reply.cut is not None or not reply.framed

    do_HEAD = do_GET


def in_turn(*replies):
    """A route that gives each reply once, and the last from then on."""
    left = list(replies)

    def route(request):
        reply = left.pop(0) if len(left) > 1 else left[0]
        return reply(request) if callable(reply) else reply

    return route


@pytest.fixture
def server(tmp_path, tmp_path_factory, monkeypatch):
    """Serves `tmp_path`. It comes with an empty cache, as ports are reused, and with short waits between retries."""
    monkeypatch.setenv("ARCHIVESPARK_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setattr("archivespark_py.storage.retries.FIRST_WAIT", 0.001)
    with WebServer(tmp_path) as running:
        yield running


@pytest.fixture
def other_server(tmp_path):
    with WebServer(tmp_path) as running:
        yield running
