"""SURT keys, the sort keys of CDX indexes, equal to those of the `surt` package."""

import re
import warnings
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

_ORDINARY_URL = re.compile(r"(https?://[^/?#]*+)(/[^?#\0-\x1f\x7f]*+)?(?:\?([^#\0-\x1f\x7f]*+))?(?:#[ -~]*+)?(?<! )")
_ORDINARY_SITE = re.compile(
    r"(https?)://(?:www\d*\.)?((?:[a-z0-9_-]+\.)*[a-z][a-z0-9_-]*)(?::([1-9]\d{0,3}))?", re.ASCII
)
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
    """The key of a URL that needs none of the rarer rules, without the cost of the package."""
    is_ascii = url.isascii()
    parts = _ORDINARY_URL.fullmatch(url.lower() if is_ascii else url)
    if not parts:
        return url if _DNS_LOOKUP.fullmatch(url) else None
    site, path, query = parts.groups("")
    if not is_ascii or "%" in url or " " in url:
        path, query = _escaped_once(path).lower(), _escaped_once(query).lower()
    if not (host := _site_key(site)) or "//" in path or "/." in path or "/(" in path:
        return None
    key = f"{host}){path.removesuffix('/') or '/'}"
    if not query:
        return key
    if "sid=" in query or "sessionid" in query or "cfid=" in query:
        return None
    return f"{key}?{'&'.join(sorted(query.split('&'), key=lambda argument: argument.split('=', 1)))}"


@lru_cache(1 << 12)
def _site_key(site: str) -> str | None:
    parts = _ORDINARY_SITE.fullmatch(site)
    if not parts:
        return None
    scheme, host, port = parts.groups()
    host = ",".join(host.split(".")[::-1])
    return f"{host}:{port}" if port and port != _DEFAULT_PORTS[scheme] else host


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
