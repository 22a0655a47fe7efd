"""Pages of the live web."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched

import polars as pl

from archivespark_py.credentials import without_login
from archivespark_py.errors import ArchiveSparkError, RecordError
from archivespark_py.formats.hosts import host_of
from archivespark_py.formats.record import Record
from archivespark_py.formats.surt_keys import surt_key
from archivespark_py.index.scan import Scan
from archivespark_py.index.schema import INDEX_SCHEMA
from archivespark_py.index.url_lists import as_address, read_url_list
from archivespark_py.limits import MIB, Limits
from archivespark_py.report import Problem
from archivespark_py.specs.base import Capture, DataSpec, Reader
from archivespark_py.specs.live import LiveReader, Row
from archivespark_py.storage.concurrency import concurrently
from archivespark_py.storage.files import Location, is_http
from archivespark_py.storage.remote_cache import Visit

_URLS_PER_PARTITION = 5000
_FIRST_URLS = 4
_KNOWN_UNFETCHED = frozenset({"url", "surt_url", "meta", "_address"})


class UrlSpec(DataSpec):
    """One row per URL, fetched when a run first needs more than the URL. Later runs of this spec see the same pages.

    `url` is what was asked for, and `redirect_url` where that led. An answer other than 2xx is a failure.

    Args:
        urls: URLs, or the path of a text or CSV file that lists them.
        allow_private: Whether to fetch from private and loopback addresses too.
        timeout: Seconds for which a server may be silent, and that a body may take.
        max_bytes: The size of the largest page to fetch.
    """

    resolves_revisits = True
    remote = True

    def __init__(
        self,
        urls: Iterable[str] | Location,
        *,
        allow_private: bool = False,
        timeout: float = 30,
        max_bytes: int = 32 * MIB,
    ) -> None:
        if isinstance(urls, str) and is_http(urls):
            urls = [urls]
        elif isinstance(urls, str | os.PathLike):
            table, column = read_url_list(urls)
            urls = table[column]
        elif hasattr(urls, "columns"):
            raise ArchiveSparkError("UrlSpec takes URLs, not a whole frame. Pass its column, as in frame['URL'].")
        if not timeout > 0:
            raise ArchiveSparkError(f"timeout={timeout!r} is not a positive number of seconds. Pass one.")
        self._addresses = [address for url in urls if (address := as_address(url))]
        self._live = LiveReader(Visit(self._addresses, allow_private), allow_private, timeout, max_bytes)

    def columns(self) -> Mapping[str, pl.DataType]:
        return dict.fromkeys(("_address", "_final_url", "_failure"), pl.String())

    def partitions(self, scan: Scan) -> Sequence[int]:
        return range(0, len(self._addresses), _URLS_PER_PARTITION)

    def scan(self, partition: int, scan: Scan) -> Iterator[pl.DataFrame]:
        end = partition + _URLS_PER_PARTITION
        size = _FIRST_URLS if scan.stops_early else _URLS_PER_PARTITION
        schema = INDEX_SCHEMA | dict(self.columns())
        for addresses in batched(self._addresses[partition:end], size, strict=False):
            answers = {} if scan.columns <= _KNOWN_UNFETCHED else self._fetch(addresses, scan)
            if answers and end >= len(self._addresses):
                self._live.visit.finish()
            rows = [
                {
                    "_address": address,
                    "url": (url := without_login(address)),
                    "surt_url": surt_key(url),
                    **answers.get(address, {}),
                }
                for address in addresses
            ]
            yield pl.DataFrame(rows, schema)

    def _fetch(self, addresses: Sequence[str], scan: Scan) -> dict[str, Row]:
        if not scan.stops_early:
            self._live.visit.begin()
        order = _hosts_in_turn(dict.fromkeys(addresses))
        answers = {}
        for address, row in zip(
            order, concurrently(lambda one: self._live.fetch(one, scan.limits)[0], order, lambda _: 0), strict=True
        ):
            answers[address] = row
            scan.progress(row.get("length", 0))
            if "_failure" in row:
                scan.report(Problem(address, None, row["_failure"]))
        return answers

    def reader(self, captures: pl.DataFrame) -> Reader:
        return self._live

    def read(self, captures: Sequence[Capture], limits: Limits) -> Iterable[Record | RecordError]:
        return self._live(captures, limits)

    def __repr__(self) -> str:
        return f"UrlSpec({len(self._addresses):,} URLs)"


def _hosts_in_turn(addresses: Iterable[str]) -> list[str]:
    """Each host's first URL, then each one's second, so that waiting for one host holds up no other."""
    seen: Counter[str | None] = Counter()

    def turn(address: str) -> int:
        seen[host := host_of(address)] += 1
        return seen[host]

    return sorted(addresses, key=turn)
