"""The index row of a record, with the values that cdxj-indexer gives."""

import re
from functools import cached_property, lru_cache
from itertools import islice

from archivespark_py.errors import RecordError
from archivespark_py.formats.checksums import digest_of
from archivespark_py.formats.digests import normal_digest
from archivespark_py.formats.framing import read_http
from archivespark_py.formats.heads import CAPTURE_KINDS, Head
from archivespark_py.formats.http import HttpHead, check_http_size, parse_http
from archivespark_py.formats.skim import Ahead
from archivespark_py.formats.surt_keys import surt_key
from archivespark_py.formats.walk import Entry, Loss, Volume

ROW_FIELDS = (
    *("surt_url", "timestamp", "url", "mime", "status", "digest", "length", "offset"),
    *("_member", "_skip", "_method", "_request_body"),
)
type Row = tuple[str | int | None, ...]

_OTHER_KINDS = frozenset({"warcinfo", "request", "metadata", "conversion", "continuation"})
_MIME = re.compile(r"[^;\s]+")
_BODY_METHODS = re.compile(rb"(?i:POST|PUT) ")
_LEAST_RECORD = 32
_MAX_REQUEST_BODY = 16 << 20


class RowMaker:
    """Makes the rows of one archive, and gathers what is wrong with them in `losses`."""

    def __init__(self, volume: Volume, losses: list[Loss]) -> None:
        self._volume, self._losses = volume, losses

    def is_row(self, entry: Entry) -> bool:
        head = entry.head
        if head.kind in CAPTURE_KINDS:
            return True
        if head.kind in _OTHER_KINDS:
            may_be_derived = head.kind == "conversion" or head.data.startswith(b"{", head.end)
            return may_be_derived and head.kind == self._derived
        # The standard has readers pass over types they do not know. One that holds a response is a damaged one.
        if not re.fullmatch(r"[a-z][\w-]*", head.kind, re.ASCII) or head.data.startswith(b"HTTP/", head.end):
            self._losses.append(Loss(entry.offset, f"a record of the unknown type {head.kind[:40]!r} was skipped"))
        return False

    def row(self, entry: Entry) -> Row:
        head = entry.head
        url, timestamp = head.url, head.timestamp
        if not url:
            self._losses.append(Loss(entry.offset, f"this {head.kind} record has no WARC-Target-URI"))
        if not timestamp:
            self._losses.append(Loss(entry.offset, f"the record's date, {head.get('WARC-Date')!r}, is no date"))
        http = self._http(entry)
        described = http or (None if head.kind == "response" else head)
        mime = "warc/revisit" if head.kind == "revisit" else _mime(described.get("Content-Type") if described else None)
        digest = head.payload_digest
        if digest:
            digest = normal_digest(digest)
        elif head.kind != "revisit":
            start, end = entry.position + (http or head).end, entry.position + head.end + entry.size
            digest = digest_of(self._volume.source_of(entry).chunks(start, end))
        place = (entry.length, entry.offset, None, None) if entry.length else (None, None, entry.offset, entry.position)
        return url and surt_key(url), timestamp, url, mime, http.status if http else None, digest, *place, None, None

    def with_request(self, row: Row, request: Entry) -> Row:
        """The row of a response to a POST or PUT, whose key holds what was sent."""
        from archivespark_py.formats.bodies import decode_body
        from archivespark_py.formats.post_keys import body_as_query, post_key

        http, url = self._http(request), request.head.url
        if not http or not url:
            return row
        size = min(request.head.end + request.size - http.end, _MAX_REQUEST_BODY)
        body = self._volume.source_of(request).read(request.position + http.end, size)
        try:
            body = decode_body(body, http, False, _MAX_REQUEST_BODY).data
        except RecordError as error:
            self._losses.append(Loss(request.offset, f"this request is keyed as it is stored, since {error}"))
        stated = http.get("Content-Length") or "8192"
        body = body[: int(stated) if re.fullmatch(r"[0-9]{1,18}", stated) else 0]
        method, content_type = http.first_line.split()[0], http.get("Content-Type")
        query = body_as_query(content_type, body)
        return post_key(url, method, content_type, body), *row[1:-2], method.upper(), query

    def _http(self, entry: Entry) -> HttpHead | None:
        head, limit = entry.head, self._volume.header_limit
        try:
            http = parse_http(head, head.data)
            if http and http.complete and http.end <= head.end + entry.size:
                check_http_size(head, http, limit)
                return http
            return read_http(self._volume.source_of(entry), entry.position, head, entry.size, limit)
        except RecordError as error:
            self._losses.append(Loss(entry.offset, str(error)))
            return None

    @cached_property
    def _derived(self) -> str | None:
        """`conversion` for a WET file and `metadata` for a WAT file, which begin with such records."""
        heads = (item.head for item in islice(self._volume.walk(), 10) if isinstance(item, Entry))
        kinds = (head.kind for head in heads if head.kind != "warcinfo" and (head.kind != "metadata" or _is_wat(head)))
        return kind if (kind := next(kinds, None)) in ("conversion", "metadata") else None


def is_exchange_with_body(first: Entry, second: Entry | Ahead) -> bool:
    """Whether two neighbours are a POST or PUT request and its response, in either order."""
    request, response = (first.head, second.head) if first.head.kind == "request" else (second.head, first.head)
    return (
        request.kind == "request"
        and response.kind == "response"
        and _BODY_METHODS.match(request.data, request.end) is not None
        and (first.length is None or second.offset - first.offset - first.length < _LEAST_RECORD)
        and second.head.get("WARC-Concurrent-To") == first.head.get("WARC-Record-ID")
        and request.url == response.url
    )


@lru_cache(maxsize=256)
def _mime(content_type: str | None) -> str | None:
    found = _MIME.match(content_type or "")
    return found[0] if found else None


def _is_wat(head: Head) -> bool:
    return head.data.startswith(b"{", head.end) and bool(re.search(rb'"(?:Container|Envelope)"', head.data))
