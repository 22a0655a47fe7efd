"""A record in an archive, read and decoded only as far as someone asks."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from archivespark_py.errors import RecordError
from archivespark_py.formats.archive import Archive
from archivespark_py.formats.bodies import Body, decode_body
from archivespark_py.formats.capture_check import Capture, check_head, mismatch, unconfirmed_digest
from archivespark_py.formats.checksums import checkable, fits
from archivespark_py.formats.framing import digests_agree, is_whole, measure, payload_fits, read_http
from archivespark_py.formats.heads import LINE_ENDS, Head
from archivespark_py.formats.http import HttpHead
from archivespark_py.formats.inflated import Inflated
from archivespark_py.formats.record import Headers, Record
from archivespark_py.formats.sources import Held, Source
from archivespark_py.limits import Limits

LARGE = 16 << 20


class Spot(NamedTuple):
    """Where a record's head was found. A `Held` source is just that record, with the length that it states.

    Attributes:
        gzip_member: The record as stored, if that is one gzip member whose checksum has been checked.
    """

    archive: Archive
    head: Head
    source: Source
    position: int = 0
    gzip_member: bytes | None = None


class ArchivedRecord(Record):
    """`find_continuations` gives the later segments of a first one, and whether none is missing."""

    def __init__(
        self,
        spot: Spot,
        capture: Capture,
        limits: Limits,
        find_continuations: Callable[[ArchivedRecord], tuple[list[ArchivedRecord], bool]],
    ) -> None:
        self.archive, self.head, self._source, self._position, self.gzip_member = spot
        check_head(capture, self.head)
        self.capture, self.limits = capture, limits
        self.place = capture.get("offset"), capture.get("_member"), capture.get("_skip")
        self.stored_size = capture.get("length") or 0
        self.doubts: list[str] = []
        self._checked = self.gzip_member is not None
        self._digest = unconfirmed_digest(capture, self.head)
        self._find_continuations = find_continuations

    @cached_property
    def warc_headers(self) -> Headers:  # type: ignore[override]
        return self.head.items()

    @cached_property
    def http_headers(self) -> Headers:  # type: ignore[override]
        return self.http.items() if self.http else ()

    @cached_property
    def status_line(self) -> str | None:  # type: ignore[override]
        return self.http.first_line if self.http else None

    @cached_property
    def content_type(self) -> str | None:  # type: ignore[override]
        stated = (self.http or self.head).get("Content-Type")
        return None if not self.http and (stated or "").startswith(("application/http", "message/http")) else stated

    @cached_property
    def stored_payload(self) -> bytes:  # type: ignore[override]
        if self.head.kind == "revisit":
            raise RecordError("the record is a revisit, but the index does not say so; index the archive again")
        source, size = self.load()
        start = (self.http or self.head).end
        payload = source.read(start, self.head.end + size - start)
        if not self.continuations:
            return payload
        self._check_size(size + sum(segment.head.length or 0 for segment in self.continuations))
        return b"".join([payload, *(segment.stored_payload for segment in self.continuations)])

    @property
    def payload(self) -> bytes:  # type: ignore[override]
        return self._body.data

    @property
    def truncated(self) -> bool:  # type: ignore[override]
        return self._marked_truncated or self._body.complete is False

    @cached_property
    def http(self) -> HttpHead | None:
        if (self.head.length or 0) > min(LARGE, self.limits.payload_bytes):
            return read_http(self._source, self._position, self.head, self.head.length or 0, self.limits.header_bytes)
        source, size = self.load()
        return read_http(source, 0, self.head, size, self.limits.header_bytes)

    def load(self) -> tuple[Source, int]:
        """The record in memory, and the size of its block."""
        return self._loaded

    def confirmed_size(self) -> int:
        """The size of the block, however large, once all is checked that reading the payload would check."""
        size = self._true_size()
        self._check(self._source, self._position, size)
        return size

    def block_chunks(self, start: int, end: int) -> Iterator[bytes]:
        block = self._position + self.head.end
        return self._source.chunks(block + start, block + end)

    @property
    def continuations(self) -> list[ArchivedRecord]:
        return self._segments[0]

    @cached_property
    def _loaded(self) -> tuple[Source, int]:
        head, source = self.head, self._source
        self._check_size(size := head.length or 0)
        if not isinstance(source, Held):
            data = source.read(self._position, head.end + size)  # Before measuring, since going back costs more.
            if (size := self._true_size()) != head.length:
                self._check_size(size)
                data = source.read(self._position, head.end + size)
            source = Held(data)
        self._check(source, 0, size)
        return source, size

    def _check_size(self, size: int) -> None:
        if size > (limit := self.limits.payload_bytes):
            raise RecordError(
                f"its {size:,} bytes are more than Limits.payload_bytes ({limit:,}); raise that to read it"
            )

    def _true_size(self) -> int:
        head, source, position = self.head, self._source, self._position
        if isinstance(source, Held):
            return head.length or 0
        size, following, fault = measure(source, position, head)
        if isinstance(source, Inflated):
            if source.damage and following == source.size and (size != head.length or self.place[0] is not None):
                raise RecordError(source.damage.reason)
            self._checked = source.is_checked(following)
        if size is None or (size != head.length and not is_whole(source, position, head, size)):
            raise RecordError(str(fault))
        if size != head.length and fault:
            self.doubts.append(fault)
        return size

    def _check(self, source: Source, position: int, size: int) -> None:
        if self._digest and not self._has_digest(self._digest, source, position, size):
            raise mismatch("a record with another digest")
        if self._checked or digests_agree(source, position, self.head, size) is not False:
            return
        if isinstance(self._source, Inflated) and (
            damage := self._source.damage_at(self._position + self.head.end + size)
        ):
            raise RecordError(damage.reason)
        self.doubts.append("the record does not match its own digest, so it was changed or the digest is wrong")

    def _has_digest(self, digest: str, source: Source, position: int, size: int) -> bool:
        """Some indexers take the digest of the whole block."""
        start = position + self.head.end
        return payload_fits(digest, source, position, self.head, size) or fits(
            digest, source.chunks(start, start + size)
        )

    @cached_property
    def _segments(self) -> tuple[list[ArchivedRecord], bool]:
        if self.head.get("WARC-Segment-Number") != "1" or self.head.get("WARC-Segment-Total-Length"):
            return [], True
        segments, complete = self._find_continuations(self)
        if not complete:
            self.doubts.append(f"the record is segmented, and segment {len(segments) + 2} was not found")
        return segments, complete

    @cached_property
    def _marked_truncated(self) -> bool:
        return bool(self.head.get("WARC-Truncated")) or not self._segments[1]

    @cached_property
    def _body(self) -> Body:
        stored = self.stored_payload
        if not self.http:
            return Body(stored)
        if stored.startswith(LINE_ENDS) and (digest := checkable(self.head.payload_digest)):
            stored = stored[2:] if fits(digest, [stored[2:]]) else stored  # As in Common Crawl's 2018-34.
        return decode_body(stored, self.http, self._marked_truncated, self.limits.decompressed_bytes)
