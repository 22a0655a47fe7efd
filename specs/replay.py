"""Payloads from a replay service, as they were captured."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from urllib.parse import unquote

from archivespark_py.credentials import redact, without_login
from archivespark_py.errors import RecordError
from archivespark_py.formats.capture_check import Capture
from archivespark_py.formats.checksums import digest_of
from archivespark_py.formats.record import Headers, Record
from archivespark_py.formats.responses import ACCEPTED_ENCODINGS, as_record, response_record
from archivespark_py.limits import MIB, Limits
from archivespark_py.storage import http, remote_cache
from archivespark_py.storage.concurrency import concurrently
from archivespark_py.storage.retries import Breaker, TransientError

WAYBACK_REPLAY = "https://web.archive.org/web"
_CLIENT = http.Client(rate=8, replays=True)
_THREADS = 16
_ORIGINAL = "x-archive-orig-"
_ADDED_BY_REPLAY = ("memento-datetime", "content-location", "content-security-policy", "content-length", "x-archive-")
_ORIGINAL_LINK = re.compile(r'<([^>]*)>;\s*rel="original"')
_REPLAY_PREFIX = re.compile(r"^(?:(?:https?:)?//[^/]+)?/web/\d{14}(?:id_)?/")
_RECODED = ("Content-Encoding", "X-Archive-Orig-Content-Encoding", "X-Archive-Orig-Transfer-Encoding")
_BLOCKED = re.compile(r"AccessControlException|URL has been excluded")


@dataclass(frozen=True)
class Replay:
    """A `Reader` that asks `address` for each capture by its URL and time."""

    address: str = WAYBACK_REPLAY

    def __call__(self, captures: Sequence[Capture], limits: Limits) -> Iterator[Record | RecordError]:
        def fetched(capture: Capture) -> bytes | OSError:
            try:
                return self._fetch(capture, limits)
            except OSError as error:
                return error

        breaker = Breaker()
        for result in concurrently(fetched, captures, lambda capture: 4 * (capture.get("length") or MIB), _THREADS):
            breaker.note(self.address, result)
            yield RecordError(str(result)) if isinstance(result, OSError) else as_record(result, limits)

    def _fetch(self, capture: Capture, limits: Limits) -> bytes:
        if not capture["url"] or not capture["timestamp"]:
            raise OSError("a replay needs the capture's URL and time, and the index lacks one")
        address = f"{self.address.rstrip('/')}/{capture['timestamp']}id_/{capture['url'].replace('#', '%23')}"
        entry = remote_cache.entry(address, *map(capture.get, ("digest", "status", "_has_rival")))
        if kept := remote_cache.load(entry):
            return kept[1]

        def read(response: http.Response) -> bytes:
            if "Memento-Datetime" not in response.headers:
                raise OSError(_why_no_capture(response))
            body = http.body(response, limits.payload_bytes)
            if other := _other_capture(capture, response, body):
                raise OSError(f"the replay answered with another capture, {other}")
            _check_is_whole(capture, response, body)
            status = f"{response.status} {response.reason}"
            return response_record(
                capture["url"], capture["timestamp"], without_login(address), status, _own_headers(response), body
            )

        record = _CLIENT.get(address, read, ACCEPTED_ENCODINGS)
        remote_cache.store(entry, "", record)
        return record

    def __repr__(self) -> str:
        return f"Replay({redact(self.address)!r})"


def _why_no_capture(response: http.Response) -> str:
    said = response.headers.get("X-Archive-Wayback-Runtime-Error", "")
    if _BLOCKED.search(said + http.body(response, 16 * MIB, decode=True).decode(errors="replace")):
        return "the archive blocks access to this capture"
    if response.status == 404:
        return "the archive lists this capture but cannot replay it (HTTP 404)"
    return f"the replay answered {http.status_text(response)} without Memento-Datetime, so not with a capture"


def _other_capture(capture: Capture, response: http.Response, body: bytes) -> str | None:
    """A replay picks by key and second, so `http://a/` and `https://www.a/` can be served for each other."""
    has_digest, is_revisit = capture.get("digest") == digest_of([body]), capture.get("mime") == "warc/revisit"
    if is_revisit and has_digest:
        return None  # Its original, which has the payload that is wanted.
    stated = response.headers.getlist("Memento-Datetime")[-1]
    try:
        timestamp = f"{parsedate_to_datetime(stated):%Y%m%d%H%M%S}"
    except ValueError:
        timestamp = stated
    if timestamp != capture["timestamp"]:
        return f"from {timestamp}"
    if capture.get("status") not in (None, response.status) and not is_revisit:
        return f"with status {response.status}"
    if has_digest:
        return None
    links = _ORIGINAL_LINK.findall(response.headers.get("Link", "").encode("latin-1").decode(errors="replace"))
    if links and _spelled_plainly(links[-1]) != _spelled_plainly(capture["url"]):
        return f"of {links[-1]}"
    # Otherwise a digest proves nothing: it may cover chunk framing or an encoding that the replay has removed.
    return "from the same second" if capture.get("_has_rival") else None


def _check_is_whole(capture: Capture, response: http.Response, body: bytes) -> None:
    """pywb stops at an archived `Content-Length` that is too small. Unlike others, it tells when it decodes a body."""
    digest = capture.get("digest") or ""
    if not digest.startswith("sha1:") or capture.get("mime") == "warc/revisit" or digest == digest_of([body]):
        return
    if any(name in response.headers for name in _RECODED):
        return
    if not http.shows_its_end(response):
        raise TransientError("the reply was cut short: it states no length, and has not the listed digest")
    if "id_/" in response.headers.get("Content-Location", ""):
        raise OSError(f"the replay sent {len(body):,} bytes that have not the listed digest; read the WARC file itself")


def _spelled_plainly(url: str) -> str:
    try:
        return unquote(http.bare(http.parse(url)))
    except OSError:
        return url


def _own_headers(response: http.Response) -> Headers:
    """The capture's headers. Its `Content-Encoding` is that of the body as we got it."""
    received = list(response.headers.items())
    is_wayback = "X-Archive-Src" in response.headers
    restored = [
        (name[len(_ORIGINAL) :], value)
        for name, value in received
        if name.lower().startswith(_ORIGINAL) and not name.lower().endswith(("-content-encoding", "-content-length"))
    ]
    replaced = {name.lower() for name, _ in restored}
    for name, value in received:
        lower = name.lower()
        added = is_wayback or lower.startswith(_ADDED_BY_REPLAY) or (lower == "link" and _ORIGINAL_LINK.search(value))
        if lower not in replaced and (lower in ("content-type", "content-encoding", "location") or not added):
            restored.append((name, _REPLAY_PREFIX.sub("", value) if lower == "location" else value))
    return restored
