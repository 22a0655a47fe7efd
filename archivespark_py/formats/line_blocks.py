"""A large text file, plain or compressed, as blocks of whole lines."""

import io
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import IO

GZIP_MAGIC = b"\x1f\x8b\x08"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
LONGEST_LINE = 16 << 20
_READ_SIZE = 1 << 18
_LARGEST_PIECE = 4 << 20


class Gap(str):
    """Stands where text was lost, and says why."""


def text_pieces(stream: IO[bytes], progress: Callable[[int], None]) -> Iterator[bytes | Gap]:
    """The text of a seekable stream, which may be gzip or Zstandard, in pieces of bounded size."""

    def read() -> bytes:
        data = stream.read(_READ_SIZE)
        progress(len(data))
        return data

    magic = stream.read(4)
    stream.seek(0)
    if magic.startswith(GZIP_MAGIC):
        return _gzip_pieces(read)
    return _zstd_pieces(read) if magic == ZSTD_MAGIC else iter(read, b"")


def _gzip_pieces(read: Callable[[], bytes]) -> Iterator[bytes | Gap]:
    from zlib_ng import zlib_ng

    data = b""
    while data := data or read():
        if not (data := data.lstrip(b"\0")):  # Padding may follow a member.
            continue
        member = zlib_ng.decompressobj(31)
        try:
            while True:
                yield (text := member.decompress(data, _LARGEST_PIECE))
                if member.eof:
                    break
                if not (data := member.unconsumed_tail or read()) and not text:
                    yield Gap("the gzip data is cut off")
                    return
            data = member.unused_data
        except zlib_ng.error as error:  # type: ignore[misc]  # Its stubs declare an instance.
            yield Gap(f"the gzip data is damaged ({error})")
            data = _next_member(data[1:], read)


def _next_member(data: bytes, read: Callable[[], bytes]) -> bytes:
    while (start := data.find(GZIP_MAGIC)) < 0:
        if not (more := read()):
            return b""
        data = data[-2:] + more
    return data[start:]


def _zstd_pieces(read: Callable[[], bytes]) -> Iterator[bytes | Gap]:
    from compression import zstd

    data = b""
    while data := data or read():
        frame = zstd.ZstdDecompressor()
        try:
            while True:
                yield frame.decompress(data, _LARGEST_PIECE)
                if frame.eof:
                    break
                data = read() if frame.needs_input else b""
                if frame.needs_input and not data:
                    yield Gap("the Zstandard data is cut off")
                    return
        except zstd.ZstdError as error:
            yield Gap(f"the Zstandard data is damaged ({error})")
            return
        data = frame.unused_data


def line_blocks(pieces: Iterable[bytes | Gap], sizes: Iterator[int]) -> Generator[bytes | Gap]:
    """Blocks of at least each of `sizes` in turn. A line that a gap cuts is left out."""
    held, wanted = io.BytesIO(), next(sizes)
    for piece in pieces:
        if held.tell() > wanted + LONGEST_LINE:
            yield from _up_to_gap(held, Gap(f"a line is longer than {LONGEST_LINE >> 20} MiB"))
        if isinstance(piece, Gap):
            yield from _up_to_gap(held, piece)
        elif held.tell() + len(piece) >= wanted and (end := _end_of_lines(piece)):
            held.write(memoryview(piece)[:end])
            yield _taken(held)
            held.write(piece[end:])
            wanted = next(sizes)
        else:
            held.write(piece)
    yield _taken(held)


def _taken(held: io.BytesIO) -> bytes:
    """The buffer is written over next, since fresh memory costs a page fault for every 20 lines."""
    held.truncate()
    held.seek(0)
    return held.getvalue()


def _up_to_gap(held: io.BytesIO, gap: Gap) -> Iterator[bytes | Gap]:
    text = _taken(held)
    yield text[: _end_of_lines(text)]
    yield gap


def _end_of_lines(text: bytes) -> int:
    return text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1
