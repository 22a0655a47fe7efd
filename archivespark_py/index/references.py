"""What a revisit's headers say about its original, and which capture fits."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import polars as pl

from archivespark_py.formats.cdx import full_timestamp
from archivespark_py.formats.digests import EMPTY_DIGESTS, SHORTEST_DIGEST, normal_digest
from archivespark_py.formats.record import Headers, header
from archivespark_py.formats.surt_keys import surt_key
from archivespark_py.index.schema import REVISIT_MIME

_MOST_IDS_CHECKED = 16


@dataclass(frozen=True, slots=True)
class Reference:
    """A description of an original.

    Attributes:
        when: Its time if `is_dated`; else the revisit's, which it precedes.
        new_digest: `digest`, unless it has been looked for already.
        repeats_latest: Whether the server said that the URL's latest content still holds.
    """

    url: str | None
    key: str | None
    when: str
    is_dated: bool = False
    digest: str | None = None
    new_digest: str | None = None
    record_id: str | None = None
    repeats_latest: bool = False
    names_url: bool = False
    any_status: bool = False

    @classmethod
    def from_headers(cls, revisit: Mapping[str, Any], headers: Headers) -> Self:
        uri = (header(headers, "WARC-Refers-To-Target-URI") or "").strip("<> ").replace(" ", "%20")
        date = full_timestamp(header(headers, "WARC-Refers-To-Date"))
        not_modified = "server-not-modified" in (header(headers, "WARC-Profile") or "")
        stated = header(headers, "WARC-Payload-Digest") or ""
        digest = normal_digest(stated) if len(stated) >= SHORTEST_DIGEST else None
        if digest in EMPTY_DIGESTS and not_modified:
            digest = None
        is_elsewhere = uri and uri != revisit["url"]
        return cls(
            url=uri or revisit["url"],
            key=surt_key(uri) if is_elsewhere else revisit["surt_url"],
            when=date or revisit["timestamp"] or "",
            is_dated=bool(date),
            digest=digest,
            new_digest=digest if digest != revisit["digest"] or digest in EMPTY_DIGESTS else None,
            record_id=(header(headers, "WARC-Refers-To") or "").strip("<> ").lower(),
            repeats_latest=not_modified,
            names_url=bool(uri),
        )

    @classmethod
    def guessed(cls, revisit: Mapping[str, Any]) -> Self:
        """For a revisit whose headers are not at hand. One with status 304 can only repeat a success."""
        when, any_status = revisit["timestamp"] or "", revisit["status"] != 304
        return cls(revisit["url"], revisit["surt_url"], when, repeats_latest=True, any_status=any_status)


class _Capture(NamedTuple):
    timestamp: str
    row: int
    url: str | None
    digest: str | None
    status: int | None
    is_revisit: bool

    @property
    def has_content(self) -> bool:
        """Whether it holds a payload, or names one by its digest."""
        return not self.is_revisit or not (self.digest is None or self.digest in EMPTY_DIGESTS)

    @property
    def is_of_unknown_type(self) -> bool:
        """Many indexes list request and metadata records, under the URL that they are about, like resources."""
        return self.status is None and not self.is_revisit

    @property
    def is_success(self) -> bool:
        return self.is_revisit if self.status is None else 200 <= self.status < 300 and self.status != 206


class History:
    """The captures of some URLs in time order."""

    def __init__(self, captures: pl.DataFrame, read_headers: Callable[[pl.DataFrame], list[Headers | None]]) -> None:
        self._frame, self._read_headers = captures, read_headers
        self._by_key: defaultdict[str | None, list[_Capture]] = defaultdict(list)
        self._by_url: defaultdict[str | None, list[_Capture]] = defaultdict(list)
        rows = captures.select("timestamp", "surt_url", "url", "digest", "status", "mime").with_row_index()
        for row, when, key, url, digest, status, mime in rows.drop_nulls("timestamp").sort("timestamp", "index").rows():
            capture = _Capture(when, row, url, digest, status, mime == REVISIT_MIME)
            self._by_key[key].append(capture)
            self._by_url[url].append(capture)

    def originals_of(self, references: Sequence[Reference | None]) -> list[int | None]:
        """The row that each reference means, which may be a revisit with a digest; None where there is doubt."""
        fitting = [self._fitting(reference) if reference else [] for reference in references]
        pairs = list(zip(references, fitting, strict=True))
        doubtful = sorted(
            {c.row for r, captures in pairs for c in captures if r and (_needs_id(r, captures) or c.is_of_unknown_type)}
        )
        headers = self._read_headers(self._frame[doubtful]) if doubtful else []
        read = {row: found or () for row, found in zip(doubtful, headers, strict=True)}
        return [_chosen(reference, captures, read) if reference else None for reference, captures in pairs]

    def _fitting(self, reference: Reference) -> list[_Capture]:
        """The captures that it may mean, the likeliest first."""
        own = self._by_url.get(reference.url, [])
        if reference.is_dated:
            # The index may spell the URL in another way than the header does.
            same_time = _at(own, reference.when) or _at(self._by_key.get(reference.key, []), reference.when)
            captures = sorted((c for c in same_time if c.has_content), key=lambda c: (c.is_revisit, not c.is_success))
            if captures or not (same_time and reference.repeats_latest):
                return [capture for capture in captures if not _differ(capture.digest, reference.digest)]
        captures = []
        for at in reversed(range(bisect_right(own, reference.when, key=_timestamp))):
            capture = own[at]
            can_be_repeated = capture.is_success or (reference.any_status and capture.status not in (304, None))
            if capture.has_content and (can_be_repeated or not reference.repeats_latest):
                captures.append(capture)
                if len(captures) == _MOST_IDS_CHECKED or (reference.repeats_latest and not reference.record_id):
                    break
        return [capture for capture in captures if not _differ(capture.digest, reference.digest)]


def _needs_id(reference: Reference, captures: list[_Capture]) -> bool:
    return bool(reference.record_id) and not (reference.is_dated and len(captures) == 1)


def _chosen(reference: Reference, captures: list[_Capture], headers: Mapping[int, Headers]) -> int | None:
    def value(capture: _Capture, name: str) -> str:
        return (header(headers[capture.row], name) or "").strip("<> ").lower()

    needs_id = _needs_id(reference, captures)
    captures = [c for c in captures if not c.is_of_unknown_type or value(c, "WARC-Type") in ("response", "resource")]
    if needs_id:
        captures = [capture for capture in captures if value(capture, "WARC-Record-ID") == reference.record_id]
    elif not (reference.is_dated or reference.repeats_latest or reference.names_url):
        captures = [capture for capture in captures if capture.digest and capture.digest == reference.digest]
    elif len({capture.digest or capture.row for capture in captures}) > 1:
        successes = [capture for capture in captures if capture.is_success]
        captures = successes if reference.is_dated and len(successes) == 1 else []
    return captures[0].row if captures else None


def _differ(one: str | None, other: str | None) -> bool:
    """Digests by different algorithms say nothing about each other."""
    return bool(one and other and one != other and one.partition(":")[0] == other.partition(":")[0])


def _at(captures: list[_Capture], when: str) -> list[_Capture]:
    return captures[bisect_left(captures, when, key=_timestamp) : bisect_right(captures, when, key=_timestamp)]


def _timestamp(capture: _Capture) -> str:
    return capture.timestamp
