"""Every row that a CDX server holds for a query, in the dialects of the Wayback Machine, pywb and OutbackCDX."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from typing import Any
from urllib.parse import unquote, urlencode

import orjson
import polars as pl

from archivespark_py.credentials import redact
from archivespark_py.dates import DateLike, period_of, start_of
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.formats.surt_keys import surt_key
from archivespark_py.index import cdx_values
from archivespark_py.index.scan import Bounds, Scan, UrlMatch
from archivespark_py.limits import MIB
from archivespark_py.report import Problem
from archivespark_py.storage import http, remote_cache
from archivespark_py.storage.retries import TransientError

type Row = dict[str, Any]
type Arguments = Sequence[tuple[str, Any]]

ROWS_PER_PAGE = 20_000
FIRST_ROWS = 500
LARGEST_PAGE = 1024 * MIB
_CLIENT = http.Client(rate=1, timeout=300)
_WAYBACK_PATH = re.compile(r"/(cdx/search|timemap)/cdx/?(\?|$)")
_WAYBACK_FIELDS = ("urlkey", "timestamp", "original", "mimetype", "statuscode", "digest", "length")
_OUTBACK_FIELDS = (*_WAYBACK_FIELDS[:-1], "redirecturl", "robotflags", "length", "offset", "filename")
_SPELLINGS = {
    "surt_url": ("urlkey",),
    "timestamp": ("timestamp",),
    "url": ("url", "original"),
    "mime": ("mime", "mimetype"),
    "status": ("status", "statuscode"),
    "digest": ("digest",),
    "redirect_url": ("redirect", "redirecturl"),
    "meta": ("robotflags",),
    "length": ("length",),
    "offset": ("offset",),
    "filename": ("filename",),
}


@dataclass(frozen=True, slots=True)
class _Page:
    """A reply. `count` is the number of pages, where that was asked and the server has any."""

    rows: list[Row]
    resume_key: str | None = None
    count: int | None = None
    is_pywb: bool = False
    may_be_cut: bool = False


@dataclass(frozen=True)
class CdxListing:
    """A query to one server.

    Attributes:
        within: The dates that the query itself is limited to.
        arguments: Further query arguments, passed on as they are.
        extras: Further columns, with the names that servers have for each.
    """

    endpoint: str
    match: UrlMatch
    within: Bounds
    visit: remote_cache.Visit
    arguments: Arguments = ()
    extras: Mapping[str, tuple[str, ...]] | None = None

    @classmethod
    def of(
        cls, endpoint: str, url: str, match: str | None, start: DateLike | None = None, end: DateLike | None = None
    ) -> CdxListing:
        """Without `match`, a `*` at either end of the URL decides, as it does on the servers."""
        url = url.strip()
        implied = "domain" if url.startswith("*.") else "prefix" if url.endswith("*") else "exact"
        kind, value = (match or implied).lower(), url.removeprefix("*.").removesuffix("*")
        if kind not in ("exact", "prefix", "host", "domain"):
            raise ArchiveSparkError(f"match={match!r} is unknown. Use 'exact', 'prefix', 'host' or 'domain'.")
        if not value:
            raise ArchiveSparkError(f"{url!r} is no URL to look up. Pass one such as 'example.org/news/*'.")
        within = Bounds(
            start=None if start is None else f"{start_of(period_of(start)):%Y%m%d%H%M%S}",
            end=None if end is None else (last := period_of(end)) + "99991231235959"[len(last) :],
        )
        if within.start and within.end and within.start > within.end:
            raise ArchiveSparkError(f"start={start!r} is after end={end!r}. Swap the two dates.")
        wanted = UrlMatch(kind, value)  # type: ignore[arg-type]
        return cls(endpoint, wanted, within, remote_cache.Visit(endpoint, wanted, within))

    def frames(self, scan: Scan) -> Iterator[pl.DataFrame]:
        """Ends only when the listing is whole; else it raises."""
        bounds, previous = scan.bounds & self.within, None
        try:
            if not scan.stops_early:
                self.visit.begin()
            for rows, is_last in self._pages(bounds, scan.stops_early):
                if is_last:
                    self.visit.finish()
                # The Wayback Machine repeats some rows.
                distinct = [row for row, before in zip(rows, [previous, *rows], strict=False) if row != before]
                previous = rows[-1] if rows else previous
                for some in batched(distinct, 100_000, strict=False):
                    yield self._frame(some, scan)
        except OSError as error:
            raise ArchiveSparkError(
                redact(f"Could not list '{self.match.value}' in full at {self.endpoint} because of: {error}. ")
                + "Check the address, or run again later: the pages that arrived are in the cache."
            ) from None

    def _pages(self, bounds: Bounds, stops_early: bool) -> Iterator[tuple[list[Row], bool]]:
        """The rows of each page, and whether it is the last."""
        # Arguments such as limit and collapse would pick other rows if the query were narrowed beneath them.
        hints = self.within if self.arguments else bounds
        match = _narrowed(self.match, hints.urls)
        query = [("url", match.value), ("matchType", match.kind), ("output", "json"), ("allowFuzzy", "false")]
        dates = [(name, value) for name, value in (("from", hints.start), ("to", hints.end)) if value]
        is_wayback = _WAYBACK_PATH.search(self.endpoint)
        probe = None if is_wayback else self._ask([*query, ("showNumPages", "true"), ("limit", 1)])
        if probe and probe.is_pywb and not probe.rows and not probe.count:
            _check_collection(self.endpoint)
        query += self.arguments
        if {"limit", "page"} & dict(self.arguments).keys():
            yield self._ask([*query, *dates]).rows, True
        elif probe and probe.is_pywb:
            # Only `=` means the same in every release of pywb.
            only = (
                [("filter", f"=status:{min(hints.statuses)}")]
                if len(hints.statuses or ()) == 1 and hints.statuses
                else []
            )
            yield from self._numbered([*query, *dates, *only], probe)
        elif probe and probe.count is None:
            # OutbackCDX has no pages, and takes dates only for one URL.
            yield from self._resumed([*query, *(dates if match.kind == "exact" else ()), *_filters(hints)], None)
        else:
            query += [*dates, *_filters(hints), ("fl", ",".join(_WAYBACK_FIELDS))]
            yield from self._resumed(query, FIRST_ROWS if stops_early else ROWS_PER_PAGE)

    def _resumed(self, query: Arguments, limit: int | None) -> Iterator[tuple[list[Row], bool]]:
        keys: list[str] = []
        most = ROWS_PER_PAGE
        while True:
            paging = [("showResumeKey", "true"), *([("limit", limit)] if limit else ())]
            try:
                page = self._ask([*query, *paging], keys[-1] if keys else None)
            except TransientError as error:
                # The Wayback Machine times out on pages that take it too long to gather.
                if not limit or limit <= FIRST_ROWS or "HTTP 504" not in str(error):
                    raise
                limit = most = max(limit // 10, FIRST_ROWS)
                continue
            if page.resume_key in keys:
                raise OSError("the server gives the same resume key again")
            yield page.rows, not page.resume_key
            if not page.resume_key:
                return
            keys.append(page.resume_key)
            limit = limit and most

    def _numbered(self, query: Arguments, probe: _Page) -> Iterator[tuple[list[Row], bool]]:
        """Without an index in blocks, pywb has one page and ignores its number."""
        pages = [[]] if probe.count is None else [[("page", number)] for number in range(probe.count)]
        if not pages:
            yield [], True
        for page in pages:
            reply = self._ask([*query, *page, ("limit", 2**31 - 1)])
            rows = reply.rows
            # A `query_limit` in its configuration overrides ours and cuts the listing without a word.
            if reply.may_be_cut or (rows and (len(probe.rows) > 1 or len(rows) % 100 == 0)):
                last = self._ask([*query, *page, ("sort", "reverse"), ("limit", 1)]).rows[:1]
                if last and last[0] not in rows:
                    raise OSError(f"the server stops at {len(rows):,} rows; ask for fewer URLs or dates at a time")
            yield rows, page is pages[-1]

    def _ask(self, query: Arguments, resume_key: str | None = None) -> _Page:
        url = f"{self.endpoint}{'&' if '?' in self.endpoint else '?'}{urlencode(query)}"
        if resume_key:
            url += f"&{urlencode({'resumeKey': resume_key})}"
        entry = self.visit.entry(url)
        if kept := remote_cache.load(entry):
            return _parse(kept[1])

        def read(response: http.Response) -> _Page:
            if response.status == 200:
                content = http.body(response, LARGEST_PAGE, decode=True)
            else:
                content, said = b"", http.body(response, MIB, decode=True).decode(errors="replace")
                if response.status != 404 or "no captures found" not in said.lower():
                    raise OSError(f"{http.status_text(response)} {said.strip()[:200]!r}")
            page = _parse(content)
            if page.is_pywb and not http.shows_its_end(response):
                return replace(page, may_be_cut=True)  # Whole lines look like a whole listing.
            remote_cache.store(entry, "", content)
            return page

        return _CLIENT.get(url, read, {"Accept-Encoding": "gzip"})

    def _frame(self, rows: Sequence[Row], scan: Scan) -> pl.DataFrame:
        present = set().union(*rows)
        frame = pl.DataFrame(
            pl.Series(column, [row.get(name) for row in rows], pl.String, strict=False)
            for column, names in {**_SPELLINGS, **(self.extras or {})}.items()
            for name in [next((name for name in names if name in present), "")]
        ).select(pl.all().replace(["-", ""], None))
        is_capture = (pl.col("url").is_not_null() & pl.col("timestamp").str.contains(r"^\d{14}")).fill_null(False)
        for url, timestamp in frame.filter(~is_capture).select("url", "timestamp").rows():
            reason = f"the server lists a row that is no capture, with the URL {url!r} and the time {timestamp!r}"
            scan.report(Problem(redact(self.endpoint), None, reason))
        frame = frame.filter(is_capture).with_columns(
            pl.col("timestamp").str.head(14), pl.col("status", "length", "offset").cast(pl.Int64, strict=False)
        )
        return frame.with_columns(
            cdx_values.surt_keys(frame["surt_url"], frame["url"]),
            cdx_values.mimes(frame["mime"], None),
            cdx_values.normal_digests(frame["digest"]),
            pl.when(pl.col("status", "length") > 0).then(pl.col("status", "length")),
        ).filter(pl.col("timestamp").is_between(pl.lit(self.within.start or "0"), pl.lit(self.within.end or "9" * 14)))


def _check_collection(endpoint: str) -> None:
    """pywb lists nothing for a collection that it does not have, just as for a URL that was never captured."""
    if not (parts := re.fullmatch(r"(.+://.+)/([^/]+)/cdx/?", endpoint)):
        return
    try:
        listed = orjson.loads(replace(_CLIENT, retries=0).get(f"{parts[1]}/collinfo.json", http.document))
        names = [*listed["fixed"], *listed["dynamic"]]
    except OSError, ValueError, KeyError, TypeError:
        return
    if unquote(parts[2]) not in names:
        raise ArchiveSparkError(f"{parts[1]} has no collection '{parts[2]}'. Use one of {names[:20]}.")


def _narrowed(match: UrlMatch, wanted: tuple[UrlMatch, ...] | None) -> UrlMatch:
    """One wanted URL in place of a prefix, host or domain that holds it. Servers differ too much on the other kinds."""
    keys = {surt_key(one.value) if one.kind == "exact" else "" for one in wanted or ()}
    if not wanted or len(keys) > 1 or match.kind == "exact":
        return match
    start, key = surt_key(match.value if "://" in match.value else f"http://{match.value}"), keys.pop()
    host = start.partition(")")[0]
    starts = {
        "prefix": (f"{start.removesuffix('/')}/" if match.value.endswith("/") else start,),
        "host": (f"{host})/",),
        "domain": (f"{host})/", f"{host},"),
    }
    return wanted[0] if key.startswith(starts[match.kind]) else match


def _filters(bounds: Bounds) -> Arguments:
    """Java patterns that must match the whole field. A stored type may have parameters, which `mime` has not."""
    filters = []
    if bounds.statuses:
        filters.append(f"statuscode:{'|'.join(map(str, sorted(bounds.statuses)))}")
    if bounds.mimes:
        filters.append(f"mimetype:(?i)({'|'.join(map(re.escape, sorted(bounds.mimes)))}).*")
    return [("filter", text) for text in filters]


def _parse(content: bytes) -> _Page:
    """What is not whole JSON was cut off, or holds OutbackCDX's warning that it is incomplete."""
    content = content.decode(errors="replace").strip().encode()
    try:
        if content.startswith(b"{") or not content:
            rows = [orjson.loads(line) for line in content.splitlines() if line]
            if rows and "pages" in rows[0]:
                return _Page([], count=int(rows[0]["pages"]), is_pywb=True)
            if rows and "timestamp" not in rows[-1]:
                raise ValueError
            return _Page(rows, is_pywb=True)
        return _parse_arrays(orjson.loads(content))
    except ValueError, TypeError:
        raise TransientError(f"the reply is not a whole CDX listing; it ends {content[-80:]!r}") from None


def _parse_arrays(arrays: Any) -> _Page:
    key = None
    match arrays:
        case int():
            return _Page([], count=arrays)
        case [["numpages"], _]:
            return _Page([], count=int(arrays[1][0]))
        case [*_, [], [str()]]:
            arrays, key = arrays[:-2], arrays[-1][0]
    if not arrays:
        return _Page([], key)
    if "timestamp" in arrays[0]:
        names, *arrays = arrays
    else:
        names = _WAYBACK_FIELDS if len(arrays[0]) == len(_WAYBACK_FIELDS) else _OUTBACK_FIELDS
    return _Page([dict(zip(names, row, strict=False)) for row in arrays if row], key)
