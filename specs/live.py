"""Fetching pages from the live web. The index is made by fetching, and workers then find each page in the cache."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from archivespark_py.credentials import without_login
from archivespark_py.errors import RecordError
from archivespark_py.formats.capture_check import Capture
from archivespark_py.formats.checksums import digest_of
from archivespark_py.formats.record import Record
from archivespark_py.formats.responses import ACCEPTED_ENCODINGS, as_record, response_record
from archivespark_py.limits import MIB, Limits
from archivespark_py.storage import http, remote_cache
from archivespark_py.storage.concurrency import concurrently

type Row = dict[str, Any]

_HEADERS = ACCEPTED_ENCODINGS | {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}


@dataclass(frozen=True)
class LiveReader:
    visit: remote_cache.Visit
    allow_private: bool
    timeout: float
    max_bytes: int

    def __call__(self, captures: Sequence[Capture], limits: Limits) -> Iterator[Record | RecordError]:
        def fetched(capture: Capture) -> tuple[Row, bytes]:
            return (dict(capture), b"") if capture["_failure"] else self.fetch(capture["_address"], limits)

        for row, record in concurrently(fetched, captures, lambda capture: capture["length"] or MIB):
            yield as_record(record, limits) if record else RecordError(row["_failure"])

    def fetch(self, address: str, limits: Limits) -> tuple[Row, bytes]:
        """What the index says of the answer, and the answer as a WARC record. A failure has no record."""
        entry = self.visit.entry(address)
        if kept := remote_cache.load(entry):
            return orjson.loads(kept[0]), kept[1]
        client = http.Client(
            rate=2,
            retries=2,
            timeout=self.timeout,
            patience=30,
            waits_for_hosts=False,
            public_only=not self.allow_private,
        )
        try:
            row, record = client.get(address, lambda response: self._read(address, response, limits), _HEADERS)
        except OSError as error:
            return {"_failure": str(error)}, b""
        if record:
            remote_cache.store(entry, orjson.dumps(row).decode(), record)
        return row, record

    def _read(self, address: str, response: http.Response, limits: Limits) -> tuple[Row, bytes]:
        if response.status // 100 != 2:
            return {"status": response.status, "_failure": http.status_text(response)}, b""
        body = http.body(response, min(self.max_bytes, limits.payload_bytes), self.timeout)
        url, timestamp = without_login(response.url or address), time.strftime("%Y%m%d%H%M%S", time.gmtime())
        status, headers = f"{response.status} {response.reason}", list(response.headers.items())
        record = response_record(url, timestamp, without_login(address), status, headers, body)
        return {
            "timestamp": timestamp,
            "mime": response.headers.get("Content-Type", "").partition(";")[0].strip().lower() or None,
            "status": response.status,
            "digest": digest_of([body]),
            "redirect_url": url if response.url != http.bare(http.parse(address)) else None,
            "length": len(record),
            "_final_url": url,
        }, record
