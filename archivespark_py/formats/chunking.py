"""HTTP's chunked transfer coding."""

import re
from collections.abc import Generator, Iterator
from enum import Enum, auto

from archivespark_py.formats.sources import Source

_SIZE_LINE = re.compile(rb"(?:\r\n)?[ \t]*([0-9A-Fa-f]{1,16})[ \t]*(?:;[^\r\n]*)?\r?\n")
_CHUNK_END = re.compile(rb"\r?\n")
_TRAILERS = re.compile(rb"(?:[\w-]+[ \t]*:.*\n?|\r?\n|\r)*+")
_LINE = 1024


class Ending(Enum):
    COMPLETE = auto()
    CUT = auto()
    BROKEN = auto()


def chunk_ranges(source: Source, position: int, end: int) -> Generator[tuple[int, int], None, Ending]:
    """Where each chunk's data starts and ends; then how the series ended."""
    first = position
    while True:
        data = source.read(position, min(_LINE, end - position))
        line = _SIZE_LINE.match(data)
        if not line:
            return Ending.BROKEN if b"\n" in data.strip() or len(data) == _LINE else Ending.CUT
        is_first, position, size = position == first, position + line.end(), int(line[1], 16)
        if size == 0:
            # Browsers ignore what follows the last chunk. Without any before it, `0` may be a line of plain text.
            rest = source.read(position, min(_LINE, end - position))
            is_last = not is_first or (_TRAILERS.fullmatch(rest) and (line[0].endswith(b"\r\n") or rest == b"\n"))
            return Ending.COMPLETE if is_last else Ending.BROKEN
        yield position, min(position + size, end)
        position += size
        if position >= end:
            return Ending.CUT
        after = source.read(position, min(2, end - position))
        if not (line_end := _CHUNK_END.match(after)):
            return Ending.CUT if after == b"\r" else Ending.BROKEN
        position += line_end.end()


def dechunked_chunks(source: Source, start: int, end: int) -> Iterator[bytes]:
    """The data of the chunks, for as long as the framing holds."""
    for first, last in chunk_ranges(source, start, end):
        yield from source.chunks(first, last)
