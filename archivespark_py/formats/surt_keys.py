"""SURT keys, the sort keys of CDX indexes, equal to those of the `surt` package."""

import re
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

_ORDINARY_URL = re.compile(
    r"(https?)://(?:www\d*\.)?((?:[a-z0-9_-]+\.)*[a-z][a-z0-9_-]*)(?::([1-9]\d{0,3}))?"
    r"(/[^?#\0-\x1f]*)?(?:\?([^#\0-\x1f]*))?(?:#[ -~]*)?(?<! )",
    re.ASCII | re.IGNORECASE,
)
_NEEDS_ESCAPING = re.compile(r"[^!-$&-~]|%")
_UNESCAPED = "!\"$&'()*+,-./:;<=>?@[\\]^_`{|}~"
_DEFAULT_PORTS = {"http": "80", "https": "443"}
_DNS_LOOKUP = re.compile(r"dns:[a-z0-9._-]+")
_DOTTED_NUMBERS = re.compile(rb"[1-9]\d*(\.\d+){1,3}|0[0-7]*(\.[0-7]+){1,3}")


def surt_key(url: str) -> str:
    """The key of a URL: `https://www.Example.org/a/?z=1&b=2` gives `org,example)/a?b=2&z=1`.

    A URL that cannot be parsed is its own key, as in cdxj-indexer.
    """
    try:
        return _ordinary_key(url) or _package_key()(url)
    except ValueError, AttributeError, AssertionError:
        return url


def _ordinary_key(url: str) -> str | None:
    """The key of a URL that needs none of the rarer rules, ten times faster than the package."""
    parts = _ORDINARY_URL.fullmatch(url)
    if not parts:
        return url if _DNS_LOOKUP.fullmatch(url) else None
    scheme, host, port, path, query = parts.groups("")
    if _NEEDS_ESCAPING.search(url):
        path, query = _escaped_once(path), _escaped_once(query)
    path = path.lower()
    if "//" in path or "/." in path or "/(" in path:
        return None
    host = ",".join(host.lower().split(".")[::-1])
    if port and port != _DEFAULT_PORTS[scheme.lower()]:
        host = f"{host}:{port}"
    key = f"{host}){path.removesuffix('/') or '/'}"
    if not query:
        return key
    query = query.lower()
    if "sid=" in query or "sessionid" in query or "cfid=" in query:
        return None
    return f"{key}?{'&'.join(sorted(query.split('&'), key=lambda argument: argument.split('=', 1)))}"


def _escaped_once(text: str) -> str:
    from urllib.parse import quote_from_bytes, unquote_to_bytes

    data = text.encode()
    while (decoded := unquote_to_bytes(data)) != data:
        data = decoded
    return quote_from_bytes(data, _UNESCAPED)


@cache
def _package_key() -> Callable[[str], str]:
    """`surt.surt`, kept from handing hosts such as `1.2.3.999` to the name resolver."""
    import socket

    with warnings.catch_warnings(action="ignore"):  # Its source has invalid escapes, which warn when compiled.
        from surt import surt
        from surt.DefaultIAURLCanonicalizer import canonicalize
        from surt.GoogleURLCanonicalizer import unescapeRepeatedly

    def canonicalize_offline(url: Any, **options: Any) -> Any:
        host = _as_surt_sees(unescapeRepeatedly(url.host or b""))
        if not _DOTTED_NUMBERS.fullmatch(host):
            return canonicalize(url, **options)
        url.host = b"placeholder"
        url = canonicalize(url, **options)
        try:
            url.host = socket.inet_ntoa(socket.inet_aton(host.decode())).encode()
        except OSError:
            url.host = host
        return url

    return lambda url: str(surt(url, canonicalize_offline))


def _as_surt_sees(host: bytes) -> bytes:
    if not host.isascii():
        try:
            host = host.decode(errors="ignore").encode("idna")
        except ValueError:
            return host
    return host.replace(b"..", b".").strip(b".").removesuffix(b"\n")
