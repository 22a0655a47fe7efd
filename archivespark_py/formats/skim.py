"""Going through a gzipped WARC without inflating the bodies.

A record's head tells how large its member is when inflated, and gzip ends each member with that number. So the
member ends where that number stands just before the start of another. Whatever is in doubt is read in full.
"""

import re
from collections.abc import Generator, Iterator
from typing import NamedTuple

from stringzilla import Str
from zlib_ng import zlib_ng

from archivespark_py.formats.compression import GZIP, GZIP_WINDOW, ZlibError, gunzip_member
from archivespark_py.formats.heads import BLOCK_START, WARC_CLOSING, Head, parse_warc_head
from archivespark_py.formats.inflated import PEEK, begins_record
from archivespark_py.formats.walk import Entry, Loss, Volume

_SMALL_MEMBER = 1200
_SMALL_CONTENT = 1 << 16
_HUGE_CONTENT = 16 << 20
_LEAST_MEMBER = 18
# Two records in three say how a page was asked for or how the crawl went, in this form.
_BYSTANDER = re.compile(
    rb"WARC/1\.[01]\r\nWARC-Type: (?:request|metadata)\r\n(?:(?:WARC|Content-T).*+\n)*+"
    rb"Content-Length: (\d{1,9})\r\n(?:(?:WARC|Content-T).*+\n)*+\r\n(?!\{|(?i:POST|PUT) )"
).match


class Ahead(NamedTuple):
    """The next record is so large that it will take a while, so this is a good place to stop."""

    head: Head
    offset: int


def skim(volume: Volume, offset: int = 0, quiet_until: int = 0) -> Iterator[Entry | Loss | Ahead]:
    """What `volume.walk` gives, except for damage inside large bodies; and notice of huge records.

    Between the first record and `quiet_until`, it may leave out records that have no bearing on an index.
    """
    if volume.codec is not GZIP:
        yield from volume.walk(offset)
        return
    base, window = 0, memoryview(b"")
    while offset < volume.stored.size:
        if offset >= base + len(window) // 2:
            base, window = offset, volume.stored.window(offset)
        reached = yield from _skim_window(volume, window, base, offset, quiet_until)
        if reached == offset:
            head = _inflate_head(window[offset - base : offset - base + PEEK])
            if head and (head.length or 0) > _HUGE_CONTENT:
                yield Ahead(head, offset)
            reached = yield from volume.run(offset)
        offset = reached


def _skim_window(
    volume: Volume, window: memoryview, base: int, offset: int, quiet_until: int
) -> Generator[Entry, None, int]:
    """The records up to the first that is in doubt or leaves the window; then its offset."""
    find, magic, limit = Str(window).find, GZIP.magic, volume.header_limit
    last = len(window) if base + len(window) == volume.stored.size else -1
    start, first, quiet = offset - base, -base, quiet_until - base if limit >= _SMALL_CONTENT else 0
    while start != last:
        if (end := find(magic, start + _LEAST_MEMBER)) < 0 and (end := last) < 0:
            break
        if end - start <= _SMALL_MEMBER:
            data = gunzip_member(window[start:end], _SMALL_CONTENT)
            if not data or not data.endswith(WARC_CLOSING):
                break
            if first < start < quiet and (usual := _BYSTANDER(data)) and int(usual[1]) == len(data) - usual.end() - 4:
                start = end
                continue
            head = parse_warc_head(data)
            if not head or head.length != len(data) - head.end - 4:
                break
        else:
            head = _inflate_head(window[start : start + PEEK])
            if not head or head.length is None:
                break
            size = ((head.end + head.length + 4) & 0xFFFFFFFF).to_bytes(4, "little")
            while window[end - 4 : end] != size and end != last and not begins_record(volume.stored, GZIP, base + end):
                if (end := find(magic, end + 1)) < 0 and (end := last) < 0:
                    return base + start
            # If the size stands earlier too, what follows there may be a member of that size with a damaged start.
            if find(size, start + 10, end) != end - 4:
                break
        if head.end > limit:
            break
        yield Entry(head, base + start, end - start, head.length)
        start = end
    return base + start


def _inflate_head(member: memoryview) -> Head | None:
    """With the HTTP head after it, if that is of a usual size."""
    inflater = zlib_ng.decompressobj(GZIP_WINDOW)
    try:
        data = inflater.decompress(member, 800)
        if data.count(WARC_CLOSING) < 2 or data.find(WARC_CLOSING) > 600:
            data += inflater.decompress(inflater.unconsumed_tail, 2400)
    except ZlibError:
        return None
    head = parse_warc_head(data)
    return head if head and len(data) - head.end >= min(head.length or 0, BLOCK_START) else None
