"""The Wayback Machine, pywb, OutbackCDX and other archives that answer CDX queries."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from urllib.parse import parse_qsl

import polars as pl

from archivespark_py.credentials import redact
from archivespark_py.dates import DateLike
from archivespark_py.errors import ArchiveSparkError, RecordError
from archivespark_py.formats.record import Record
from archivespark_py.index.cdx_listing import CdxListing
from archivespark_py.index.scan import Scan
from archivespark_py.limits import Limits
from archivespark_py.specs.base import Capture, DataSpec, Reader
from archivespark_py.specs.replay import Replay

WAYBACK_CDX = "https://web.archive.org/cdx/search/cdx"
# From the end of a CDX address to that of its replay: the Wayback Machine's, Archive-It's and pywb's.
_REPLAY_BESIDE = {"/cdx/search/cdx": "/web", "/timemap/cdx": "", "/cdx": ""}
_OURS_TO_CHOOSE = ("output", "fl", "fields", "gzip", "allowFuzzy", "showResumeKey", "showNumPages")


class CdxServerSpec(DataSpec):
    """The captures that a CDX server lists, with payloads from its replay service.

    Args:
        url: What to look up. `example.org/news/*` is a prefix and `*.example.org` a domain.
        endpoint: The CDX server.
        replay: The address that `/{timestamp}id_/{url}` follows. By default the one beside the endpoint.
        match: `exact`, `prefix`, `host` or `domain`.
        start: The first year, month, day or moment.
        end: The last one, included.
    """

    resolves_revisits = True
    remote = True

    def __init__(
        self,
        url: str,
        endpoint: str = WAYBACK_CDX,
        replay: str | None = None,
        match: str | None = None,
        start: DateLike | None = None,
        end: DateLike | None = None,
    ) -> None:
        self._listing = CdxListing.of(endpoint, url, match, start, end)
        path = endpoint.partition("?")[0].rstrip("/")
        beside = (path.removesuffix(end) + other for end, other in _REPLAY_BESIDE.items() if path.endswith(end))
        address = replay or next(beside, None)
        self._replay = Replay(address) if address else None

    @classmethod
    def from_query_url(cls, query_url: str, replay: str | None = None) -> CdxServerSpec:
        """From a whole CDX query. Its `filter`, `collapse`, `limit` and the like go to the server as they are."""
        endpoint, _, query = query_url.partition("?")
        given = parse_qsl(query)
        named = dict(given)
        if "url" not in named:
            raise ArchiveSparkError(f"'{query_url}' is no CDX query. Add ?url= and what to look up.")
        spec = cls(named["url"], endpoint, replay, named.get("matchType"), named.get("from"), named.get("to"))
        others = [
            (name, value) for name, value in given if name not in ("url", "matchType", "from", "to", *_OURS_TO_CHOOSE)
        ]
        spec._listing = replace(spec._listing, arguments=others)
        return spec

    def columns(self) -> Mapping[str, pl.DataType]:
        return {"_has_rival": pl.Boolean()}

    def scan(self, partition: None, scan: Scan) -> Iterator[pl.DataFrame]:
        """`_has_rival` marks different payloads under one URL and second, of which a replay can give only one."""
        has_rival = pl.col("digest").n_unique().over("url", "timestamp") > 1
        return (frame.with_columns(_has_rival=has_rival) for frame in self._listing.frames(scan))

    def reader(self, captures: pl.DataFrame | None) -> Reader:
        if not self._replay:
            raise ArchiveSparkError(f"{self!r} only lists captures. For their payloads, pass its replay= address.")
        return self._replay

    def read(self, captures: Sequence[Capture], limits: Limits) -> Iterable[Record | RecordError]:
        return self.reader(None)(captures, limits)

    def __repr__(self) -> str:
        match = self._listing.match
        return redact(f"CdxServerSpec({match.value!r}, endpoint={self._listing.endpoint!r}, match={match.kind!r})")
