"""Where a record ends and the next begins, also when its stated length is wrong."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from archivespark_py.errors import RecordError
from archivespark_py.formats.bodies import decode_body
from archivespark_py.formats.checksums import checkable, fits
from archivespark_py.formats.chunking import dechunked_chunks
from archivespark_py.formats.digests import EMPTY_DIGESTS
from archivespark_py.formats.heads import (
    BLOCK_START,
    LINE_ENDS,
    ArcHead,
    Head,
    parse_head,
    search_record,
    starts_record,
)
from archivespark_py.formats.http import HttpHead, check_http_size, parse_http
from archivespark_py.formats.inflated import PEEK
from archivespark_py.formats.sources import CHUNK, Source

_OVERLAP = 1 << 14
_USUAL_HTTP_HEAD = 1 << 14
_NEAR = 64
_HELD_TO_CHECK = 16 << 20
_FILEDESC_BYTES = 128
_ARC_SCHEMES = (b"http", b"dns:", b"ftp:", b"whois:", b"filedesc:")


class Extent(NamedTuple):
    """What a record was found to cover.

    Attributes:
        size: Of its block; None if the bytes end inside it.
        following: The position of the next record, or the end of the bytes.
        fault: What is wrong with the record, or with the bytes after it.
    """

    size: int | None
    following: int
    fault: str | None = None


def read_head(source: Source, position: int, limit: int) -> Head:
    """The head of the record at a position."""
    data = source.read(position, PEEK, least=1)
    head = parse_head(data)
    count = PEEK
    while not head and count <= limit * 4:
        data = source.read(position, count)
        head = parse_head(data)
        if len(data) < count or (b"\n" in data and not starts_record(data)) or search_record(data, 1, arc=False):
            break
        count *= 4
    if (head.end if head else len(data)) > limit and starts_record(data):
        raise RecordError(f"its headers are larger than Limits.header_bytes ({limit:,}); raise that to read it")
    if not head:
        raise RecordError("the record is cut off in its headers" if starts_record(data) else "no record begins here")
    if not isinstance(head, ArcHead) and search_record(data[: head.end], 1, arc=False):
        raise RecordError("the record is cut off in its headers")
    if len(data) < (wanted := head.end + min(head.length or 0, BLOCK_START)):
        head.data = source.read(position, wanted)
    return head


def read_http(source: Source, position: int, head: Head, size: int, limit: int) -> HttpHead | None:
    """The HTTP head of the record at a position, whose block has `size` bytes."""
    total = head.end + size
    data = head.data[: min(total, head.end + _USUAL_HTTP_HEAD)]
    if len(data) < min(total, head.end + BLOCK_START):
        data = source.read(position, min(total, head.end + PEEK))
    http = parse_http(head, data)
    while http and not http.complete and len(data) < min(total, head.end + limit + 1):
        more = source.read(position, min(total, len(data) * 4))
        if len(more) == len(data):
            break
        data, http = more, parse_http(head, more)
    if http and not http.complete and len(data) == total:
        http.end_after_fields()
    check_http_size(head, http, limit)
    return http


def measure(source: Source, position: int, head: Head) -> Extent:
    """Trust the stated length if the next record follows it; else let digests and that record's place decide."""
    block, stated = position + head.end, head.length
    gap, closed = (b"", False) if stated is None else _gap_after(source, block + stated, head)
    if stated is not None and closed:
        tidy = Extent(stated, block + stated + len(gap))
        if gap == head.closing or isinstance(head, ArcHead):
            return tidy
        actual = stated + len(gap) - len(head.closing)
        # Surplus line ends are common in hand-made files, so only a digest can claim them for the block.
        confirms = is_whole if actual < stated else digests_agree
        is_off = (
            actual >= 0 and not confirms(source, position, head, stated) and confirms(source, position, head, actual)
        )
        return _resized(head, actual, tidy.following) if is_off else tidy
    return _measure_damaged(source, position, head, gap)


def find_record(source: Source, position: int, arc: bool, stop: int | None = None) -> int:
    """The position of the first record from `position` on; failing that, `stop` or the end of the bytes."""
    step = PEEK
    while stop is None or position < stop:
        before = min(position, 1)  # An ARC record begins a line.
        data = source.read(position - before, step + _OVERLAP)
        found, last = search_record(data, before, arc), len(data) < step + _OVERLAP
        if found is not None and (found < step or last):
            return position - before + found
        if last:
            return source.size or 0
        position, step = position + step - 1, min(step * 4, CHUNK)
    return stop


def is_whole(source: Source, position: int, head: Head, size: int) -> bool:
    """Whether a digest or, without one, the HTTP length confirms that the block has this size."""
    if (agree := digests_agree(source, position, head, size)) is None:
        with suppress(RecordError):
            if http := read_http(source, position, head, size, _HELD_TO_CHECK):
                return http.get("Content-Length") == str(head.end + size - http.end)
    return bool(agree)


def digests_agree(source: Source, position: int, head: Head, size: int) -> bool | None:
    """Whether a digest in the head fits a block of this size; None if the head has none that could."""
    agree = None
    with suppress(RecordError):
        for _, agree in digest_checks(source, position, head, size):
            if agree:
                break
    return agree


def digest_checks(source: Source, position: int, head: Head, size: int) -> Iterator[tuple[str, bool]]:
    """Each digest header that describes this record's own bytes, and whether it fits them."""
    start = position + head.end
    if digest := checkable(head.get("WARC-Block-Digest")):
        yield "WARC-Block-Digest", fits(digest, source.chunks(start, start + size))
    is_own = head.kind != "revisit" and not head.get("WARC-Segment-Number")
    if is_own and (digest := checkable(head.payload_digest)):
        agrees = payload_fits(digest, source, position, head, size)
        if agrees or not head.get("WARC-Truncated"):  # Else it may be the digest of all that the server sent.
            yield "WARC-Payload-Digest", agrees


def payload_fits(digest: str, source: Source, position: int, head: Head, size: int) -> bool:
    """Writers disagree on whether chunk framing, a surplus blank line and the content encoding are part of it."""
    http = read_http(source, position, head, size, _HELD_TO_CHECK)
    start, end = position + (http or head).end, position + head.end + size
    # A body that is not chunked has no chunks, which must not pass for an empty one.
    may_be_chunked = digest not in EMPTY_DIGESTS or source.read(start, 1) == b"0"
    return (
        fits(digest, source.chunks(start, end))
        or (may_be_chunked and fits(digest, dechunked_chunks(source, start, end)))
        or (source.read(start, 2) == LINE_ENDS and fits(digest, source.chunks(start + 2, end)))
        or (
            http is not None and size <= _HELD_TO_CHECK and _decoded_fits(digest, source.read(start, end - start), http)
        )
    )


def _decoded_fits(digest: str, stored: bytes, http: HttpHead) -> bool:
    with suppress(RecordError):
        if http.get("Content-Encoding"):
            return fits(digest, [decode_body(stored, http, False, _HELD_TO_CHECK * 4).data])
    return False


def _gap_after(source: Source, end: int, head: Head) -> tuple[bytes, bool]:
    """The line ends after a block, and whether a record or the end of the bytes comes next."""
    for count, least in ((PEEK, 0), (_OVERLAP, None)):
        data = source.read(end, count, least)
        rest = data.lstrip(LINE_ENDS)
        gap = data[: len(data) - len(rest)]
        if not rest and source.ends_at(end + len(gap)):
            return gap, True
        if starts_record(rest):
            # The tail of a URL looks like a URL, so a length that is a little too large could pass for right.
            return gap, bool(gap) or not isinstance(head, ArcHead) or rest.startswith(_ARC_SCHEMES)
    return gap, False


def _measure_damaged(source: Source, position: int, head: Head, gap: bytes) -> Extent:
    block, stated, arc = position + head.end, head.length, isinstance(head, ArcHead)
    present = stated is not None and bool(source.read(block + stated - 1, 1))
    following, agree = find_record(source, block, arc), None
    size = max(following - block - len(head.closing), 0)
    if size != stated and digests_agree(source, position, head, size):
        return _resized(head, size, following)
    if stated is not None and present:
        if agree := digests_agree(source, position, head, stated):
            return _followed_by_junk(stated, block + stated + len(gap), find_record(source, block + stated, arc))
        # The block may hold records of its own, so first try the one nearest to its stated end.
        near = find_record(source, max(block, block + stated - _NEAR), arc, stop=block + stated + _NEAR)
        size = max(near - block - len(head.closing), 0)
        if agree is False and digests_agree(source, position, head, size):
            return _resized(head, size, find_record(source, near, arc))
    if arc and head.kind == "warcinfo" and following - block <= (stated or _FILEDESC_BYTES) + _NEAR // 4:
        # Writers disagree on what the length of an ARC's first record counts.
        return Extent(following - block, following)
    if stated is not None and present and following >= block + stated and agree is None and gap[:4] == head.closing:
        return _followed_by_junk(stated, block + stated + len(gap), following)
    ending = source.read(max(block, following - len(head.closing)), len(head.closing))[: following - block]
    if stated is not None and not present and following == source.size and (arc or ending != head.closing):
        return Extent(None, following, f"the record is cut off after {following - block:,} of its {stated:,} bytes")
    closing = len(ending) - len(ending.rstrip(LINE_ENDS))
    return _resized(head, following - block - closing, following)


def _followed_by_junk(size: int, end: int, following: int) -> Extent:
    fault = f"the {following - end:,} bytes after this record are no record and were skipped"
    return Extent(size, following, fault if following > end else None)


def _resized(head: Head, size: int, following: int) -> Extent:
    stated = "no length" if head.length is None else f"a length of {head.length:,}"
    return Extent(size, following, f"the record states {stated}, but has {size:,} bytes before the next one or the end")
