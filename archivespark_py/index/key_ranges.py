"""Where in a sorted index a set of URLs can lie."""

import re
from contextlib import suppress
from itertools import takewhile

from archivespark_py.formats.hosts import host_of
from archivespark_py.formats.surt_keys import surt_key
from archivespark_py.index.scan import UrlMatch

type KeyRange = tuple[str, str]

EVERY_KEY: KeyRange = ("", "\U0010ffff")
_WHOLE_HOST = re.compile(r"[^/]*//[^/?#]+[/?#]")
_WWW = re.compile(r"www\d*\.")


def key_ranges(match: UrlMatch) -> list[KeyRange]:
    """Ranges `low <= key < high`, sorted, that together hold the key of every URL in `match`.

    They allow for any port, and for indexers that drop one leading `www.`, all of them or none.
    A prefix gets its whole host, since `/a/../b` starts with `/a/` but is filed under `/b`.
    """
    is_url = match.kind in ("exact", "prefix")
    host = host_of(match.value) if is_url else match.value
    ends_within_host = match.kind == "prefix" and not _WHOLE_HOST.match(match.value)
    # The key of `http://http://a.org` or `http://a.org\b` is not under the host that a browser sees.
    if not host or host in ("http", "https") or "\\" in match.value or ends_within_host:
        return [EVERY_KEY]
    path = _start_of_path(match.value) if match.kind == "exact" else ""
    starts = {surt_key(match.value)} if match.kind == "exact" else set()
    for spelling in _spellings(host):
        if match.kind == "domain":
            starts.add(f"{_reversed(spelling)},")
        for name in _host_keys(spelling):
            starts |= {f"{name}){path}", f"{name}:"}
    return [(start, start[:-1] + chr(ord(start[-1]) + 1)) for start in sorted(starts)]


def _start_of_path(url: str) -> str:
    """As far as the path is the same whether or not an indexer tidies it."""
    written = "/" + url.lower().partition("//")[2].partition("/")[2]
    pairs = zip(written, surt_key(url).partition(")")[2], strict=False)
    return "".join(one for one, _ in takewhile(lambda pair: pair[0] == pair[1] not in "%?", pairs)).rstrip("/")


def _spellings(host: str) -> set[str]:
    """Keys follow IDNA 2003, in which `ß` is `ss`."""
    spellings = {host}
    if "xn--" in host:
        from can_ada import idna_decode

        with suppress(ValueError):
            spellings.add(idna_decode(host.encode()).encode("idna").decode())  # type: ignore[arg-type]
    return spellings


def _host_keys(host: str) -> set[str]:
    if host.replace(".", "").isdigit():  # Indexers differ on whether to reverse and to normalise an address.
        return {host, _reversed(host), surt_key(f"http://{host}/").partition(")")[0]}
    names = {_reversed(host), _reversed(f"www.{host}")}
    while www := _WWW.match(host):
        host = host[www.end() :]
        names.add(_reversed(host))
    return names


def _reversed(host: str) -> str:
    return ",".join(host.split(".")[::-1])
