"""Going through a gzipped WARC without inflating the bodies.

A record's head tells how large its member is when inflated, and gzip ends each member with that number. So the
member ends where that number stands just before the start of another. Whatever is in doubt is read in full.
"""

from collections.abc import Generator, Iterator

from stringzilla import Str
from zlib_ng import zlib_ng

from archivespark_py.formats.compression import GZIP, GZIP_WINDOW, gunzip_member
from archivespark_py.formats.heads import WARC_CLOSING, Head, parse_head
from archivespark_py.formats.inflated import PEEK, begins_record
from archivespark_py.formats.walk import Entry, Loss, Volume

_SMALL_MEMBER = 1200
_SMALLEST_MEMBER = 18


def skim(volume: Volume, offset: int = 0) -> Iterator[Entry | Loss]:
    """What `volume.walk` gives, except for damage inside large bodies."""
    while offset < volume.stored.size:
        start = offset
        if volume.codec is GZIP:
            window, _ = volume.stored.window(offset)
            while start < offset + len(window) // 2 + 1 and start < volume.stored.size:
                start = yield from _skim_window(volume, window, offset, start)
                if start < min(offset + len(window) // 2 + 1, volume.stored.size):
                    start = yield from volume.run(start)
        offset = start if start > offset else (yield from volume.run(offset))


def _skim_window(volume: Volume, window: memoryview, base: int, offset: int) -> Generator[Entry, None, int]:
    """The records up to the first that is in doubt or leaves the window; then its offset."""
    find, magic, limit = Str(window).find, GZIP.magic, volume.header_limit
    last = len(window) if base + len(window) == volume.stored.size else -1
    start = offset - base
    while start != last:
        end = find(magic, start + _SMALLEST_MEMBER)
        if end < 0 and (end := last) < 0:
            break
        if end - start <= _SMALL_MEMBER:
            data = gunzip_member(window[start:end], PEEK * 16)
            head = data and parse_head(data)
            if data and not (head and data.endswith(WARC_CLOSING) and len(data) - head.end - 4 == head.length):
                break
        else:
            data = None
        if not data:
            head = _inflate_head(window[start : start + PEEK])
            if not head or head.length is None:
                break
            size = ((head.end + head.length + 4) % 2**32).to_bytes(4, "little")
            # Finding the size first, not the next member, keeps a damaged twin from being taken for a part of this one.
            while window[end - 4 : end] != size and end != last and not begins_record(volume.stored, GZIP, base + end):
                if (end := find(magic, end + 1)) < 0 and (end := last) < 0:
                    return base + start
            if end - start <= _SMALL_MEMBER or find(size, start + 10, end) != end - 4:
                break
        if not head or type(head) is not Head or head.end > limit or head.length is None:
            break
        yield Entry(head, base + start, end - start, head.length)
        start = end
    return base + start


def _inflate_head(member: memoryview) -> Head | None:
    """With the HTTP head after it, if that is of a usual size."""
    inflater = zlib_ng.decompressobj(GZIP_WINDOW)
    try:
        data = inflater.decompress(member, 1024)
        if data.count(WARC_CLOSING) < 2:
            data += inflater.decompress(inflater.unconsumed_tail, 2048)
    except zlib_ng.error:
        return None
    return parse_head(data)
