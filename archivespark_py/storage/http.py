"""Polite HTTP: a named client that keeps to each host's pace and backs off when told to."""

import os
import ssl
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

import can_ada
import urllib3
from can_ada import URL
from urllib3.exceptions import HTTPError, InvalidHeader, NameResolutionError

from archivespark_py.credentials import redact
from archivespark_py.limits import MIB
from archivespark_py.storage.connections import PrivateAddressError, basic_login, pool_for
from archivespark_py.storage.pace import Pace, is_loopback
from archivespark_py.storage.retries import LONGEST_WAIT, NobodyThereError, TransientError, retrying

type Response = urllib3.BaseHTTPResponse

USER_AGENT = "archivespark-py/0.1 (web archive research library)"
REDIRECTS = frozenset({301, 302, 303, 307, 308})
MOST_REDIRECTS = 10
# The Wayback Machine answers 413 and 421 when it is overloaded.
_TRANSIENT = frozenset({408, 413, 421, 429, 500, 502, 503, 504, 599})
_ERRORS = {401: PermissionError, 403: PermissionError, 404: FileNotFoundError, 410: FileNotFoundError}


@dataclass(frozen=True, slots=True)
class Client:
    """The manners for one kind of server.

    Attributes:
        rate: Requests a second to a host that has no pace of its own; 0 for no limit.
        timeout: Seconds for which a server may be silent.
        patience: The longest `Retry-After` that is waited for.
        waits_for_hosts: Whether a host that is unknown, down or silent is tried again, like one that is busy.
        public_only: Whether private and loopback addresses are refused.
        replays: Whether the server replays captures. A capture is an answer whatever its status, and no
            redirect may lead from the archive to the live web.
    """

    rate: float = 0
    retries: int = 6
    timeout: float = 120
    patience: float = LONGEST_WAIT
    waits_for_hosts: bool = True
    public_only: bool = False
    replays: bool = False

    def get[T](self, url: str, read: Callable[[Response], T], headers: Mapping[str, str] | None = None) -> T:
        """What `read` makes of the reply, after redirects. It may raise `TransientError` to have the request repeated.

        Every failure is an OSError. The reply's `url` is the address that gave it.
        """
        start = parse(url)
        return retrying(start.href, lambda: self._follow(start, read, headers or {}), self.retries, self.patience)

    def _follow[T](self, start: URL, read: Callable[[Response], T], headers: Mapping[str, str]) -> T:
        here, login = start, basic_login(start.href)
        # Consent and sign-on pages redirect until their cookie comes back. It goes only to the origin that set it.
        cookies: dict[str, dict[str, str]] = {}
        for _ in range(MOST_REDIRECTS + 1):
            url = bare(here)
            sent = {"User-Agent": os.environ.get("ARCHIVESPARK_USER_AGENT") or USER_AGENT, **headers}
            if login and here.origin == start.origin:
                sent["Authorization"] = login
            if kept := cookies.get(here.origin):
                sent["Cookie"] = "; ".join(kept.values())
            pace = Pace.of(url, self.rate)
            pace.wait()
            response = None
            try:
                response = self._send(url, sent)
                if self.replays and "Memento-Datetime" in response.headers:
                    return read(response)
                if response.status in _TRANSIENT:
                    raise self._overloaded(response, pace)
                if response.status not in REDIRECTS or "Location" not in response.headers:
                    return read(response)
                pairs = (cookie.partition(";")[0].strip() for cookie in response.headers.getlist("Set-Cookie"))
                cookies.setdefault(here.origin, {}).update({pair.partition("=")[0]: pair for pair in pairs})
                here = parse(response.headers["Location"].encode("latin-1").decode(errors="replace"), url)
                if self.replays and here.hostname != start.hostname:
                    raise OSError(redact(f"the archive redirects to another host, {here.href}"))
            except HTTPError as error:
                is_final = isinstance(error, urllib3.exceptions.TimeoutError) and not self.waits_for_hosts
                raise OSError(str(_plain(error, url))) if is_final else _plain(error, url) from None
            except PrivateAddressError as error:
                raise PermissionError(str(error)) from None
            finally:
                if response is not None:
                    _release(response)
        raise OSError(f"more than {MOST_REDIRECTS} redirects")

    def _send(self, url: str, headers: dict[str, str]) -> Response:
        response = pool_for(url, self.public_only).urlopen(
            "GET",
            url,
            headers=headers,
            redirect=False,
            retries=False,
            timeout=urllib3.Timeout(connect=min(self.timeout, 15), read=self.timeout),
            preload_content=False,
            decode_content=False,
        )
        response.url = url
        return response

    def _overloaded(self, response: Response, pace: Pace) -> TransientError:
        wait = _retry_after(response.headers.get("Retry-After", ""))
        if not wait and response.status == 429 and urlsplit(response.url or "").hostname == "web.archive.org":
            wait = 60
        if 0 < wait <= self.patience:
            pace.hold(wait)
        return TransientError(status_text(response), wait)


def parse(url: str, base: str | None = None) -> URL:
    """An HTTP address as a browser reads it."""
    try:
        parsed = can_ada.parse(base) + url if base else can_ada.parse(url)
    except ValueError, TypeError:  # the latter for half a surrogate pair
        raise OSError(
            "redirected to an invalid URL" if base else "not a valid URL starting http:// or https://"
        ) from None
    if parsed.protocol not in ("http:", "https:"):
        raise OSError(f"only http and https can be fetched, not {parsed.protocol}")
    return parsed


def bare(url: URL) -> str:
    """Without user, password and fragment."""
    return f"{url.origin}{url.pathname}{url.search}"


def status_text(response: Response) -> str:
    return f"HTTP {response.status} {response.reason or ''}".strip()


def failure(response: Response) -> OSError:
    return _ERRORS.get(response.status, OSError)(status_text(response))


def chunks(response: Response, decode: bool = False) -> Iterator[bytes]:
    """The body as it arrives. One that ends before its stated length raises, and the request is repeated."""
    while chunk := response.read1(MIB, decode_content=decode):
        yield chunk


def body(response: Response, limit: int, seconds: float = float("inf"), decode: bool = False) -> bytes:
    """The whole body, unless it is too large or too slow."""
    deadline, parts, size = time.monotonic() + seconds, [], 0
    for chunk in chunks(response, decode):
        parts.append(chunk)
        size += len(chunk)
        if size + (getattr(response, "length_remaining", 0) or 0) > limit:
            raise OSError(f"the reply is larger than the limit of {limit:,} bytes")
        if time.monotonic() > deadline:
            raise OSError(f"the reply took more than {seconds:.0f} s")
    return b"".join(parts)


def shows_its_end(response: Response) -> bool:
    """A body that has neither a length nor chunks ends with the connection, just as one that is cut short does."""
    return "Content-Length" in response.headers or "chunked" in response.headers.get("Transfer-Encoding", "").lower()


def document(response: Response, limit: int = 256 * MIB) -> bytes:
    """The decoded body of a successful reply."""
    if response.status != 200:
        raise failure(response)
    return body(response, limit, decode=True)


def _release(response: Response) -> None:
    """Reading what little is left keeps the connection for the next request."""
    left = getattr(response, "length_remaining", None)
    if left is not None and left <= 2048:
        response.drain_conn()
    else:
        response.close()
    response.release_conn()


def _retry_after(value: str) -> float:
    try:
        return urllib3.Retry(retry_after_max=sys.maxsize).parse_retry_after(value)
    except InvalidHeader, ValueError:
        return 0


def _plain(error: HTTPError, url: str) -> OSError:
    """urllib3's error, as its cause in plain words."""
    if isinstance(error, NameResolutionError):
        return NobodyThereError("the host name was not found")
    cause = error.__cause__ or next((part for part in error.args if isinstance(part, Exception)), error)
    if isinstance(cause, ConnectionRefusedError) and is_loopback(urlsplit(url).hostname or ""):
        return NobodyThereError("the connection was refused: no server is listening on that port")
    if isinstance(cause, ssl.SSLCertVerificationError):
        return OSError(f"the certificate is not trusted: {cause.verify_message}")
    if type(cause).__name__ in ("IncompleteRead", "InvalidChunkLength") or "prematurely" in str(cause):
        return TransientError("the reply was cut short")
    return TransientError(redact(str(cause) or type(cause).__name__))
