"""Host names and registered domains, one at a time. Nothing here uses the network or raises."""

import re
from functools import cache, lru_cache
from typing import Any

# As in browsers, a backslash counts as a slash, and a web scheme may be followed by any number of them.
BEFORE_AUTHORITY = r"^\s*(?:(?i:https?):[/\\]*|(?:[A-Za-z][A-Za-z0-9+.-]*:)?[/\\]{2})"
_HOST = re.compile(BEFORE_AUTHORITY + r"(?:[^/\\?#]*@)?(\[[^/\\?#]*\]|[^/\\?#:]*)")
_VALID_NAME = re.compile(r"[^\0- #%/:<>?@\[\\\]^|\x7f]+")
_IPV4 = re.compile(r"[0-9.]+")


def host_of(url: str) -> str | None:
    """The host of a URL, spelled as by `ascii_host`. URLs such as `dns:…`, `urn:…` and `file:///…` have none."""
    found = _HOST.match(url)
    return _valid_host(found[1]) if found else None


@lru_cache(1 << 16)
def _valid_host(name: str) -> str | None:
    if name.startswith("["):
        from ipaddress import IPv6Address

        try:
            return str(IPv6Address(name[1:-1])) if name.endswith("]") else None
        except ValueError:
            return None
    if "%" in name:
        from urllib.parse import unquote

        name = unquote(name)
    host = ascii_host(name)
    return host if _VALID_NAME.fullmatch(host) else None


def ascii_host(name: str) -> str:
    """One spelling per host: lower case, Punycode, no dots at the ends, no brackets round an IPv6 address."""
    name = name.strip()
    if name.startswith("["):
        return _valid_host(name) or name
    if not name.isascii():
        from can_ada import idna_encode

        name = idna_encode(name.encode(errors="replace").decode()).decode() or name
    return name.lower().strip(".")


@lru_cache(1 << 16)
def domain_of(host: str) -> str:
    """The public suffix and one more label: `news.example.co.uk` gives `example.co.uk`.

    An address, or a name under no known suffix, is its own domain. A leading `www.` is dropped.
    """
    if ":" in host or _IPV4.fullmatch(host):
        return host
    domain: str = _suffix_list().privatesuffix(host) or host
    return domain.removeprefix("www.") if domain.count(".") > 1 else domain


@cache
def _suffix_list() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(accept_unknown=False)
