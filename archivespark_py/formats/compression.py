"""The ways in which archives are compressed. A *member* is a gzip member, or its like in another format."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol, cast

import deflate
from zlib_ng import zlib_ng

GZIP_WINDOW = 31
_read_trailer = struct.Struct("<II").unpack_from
ZlibError = cast(type[Exception], zlib_ng.error)  # Its type hints call it an instance.


class Decompressor(Protocol):
    """What the standard library's decompressors have in common."""

    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int) -> bytes: ...


class Gunzip:
    """zlib as a `Decompressor`. Unlike the others, it can be copied in the middle of a member."""

    def __init__(self) -> None:
        self._zlib: Any = zlib_ng.decompressobj(GZIP_WINDOW)
        self.eof, self.needs_input, self.unused_data = False, True, b""

    def decompress(self, data: bytes, max_length: int) -> bytes:
        output: bytes = self._zlib.decompress(data or self._zlib.unconsumed_tail, max_length)
        self.eof, self.unused_data = self._zlib.eof, self._zlib.unused_data
        self.needs_input = not self._zlib.unconsumed_tail and len(output) < max_length
        return output

    def copy(self) -> Gunzip:
        twin = Gunzip()
        twin._zlib, twin.needs_input = self._zlib.copy(), self.needs_input
        return twin


@dataclass(frozen=True, slots=True)
class Codec:
    """A compression format.

    Attributes:
        magic: How each member begins.
        start: Makes the decompressor for one member, and says what it raises on bad data.
    """

    name: str
    magic: bytes
    start: Callable[[], tuple[Decompressor, type[Exception]]]


def zstd_codec(dictionary: bytes = b"") -> Codec:
    """With the content of a file's dictionary frame, if it has one."""

    @cache
    def loaded() -> Any:
        from compression import zstd

        content = dictionary
        if content.startswith(ZSTD.magic):
            content = zstd.ZstdDecompressor().decompress(content, MAX_DICTIONARY)
        return zstd.ZstdDict(content, is_raw=not content.startswith(_TRAINED_MAGIC)) if content else None

    def start() -> tuple[Decompressor, type[Exception]]:
        from compression import zstd

        try:
            return zstd.ZstdDecompressor(loaded()), zstd.ZstdError
        except zstd.ZstdError, ValueError:  # Each frame that needs the broken dictionary will be reported.
            return zstd.ZstdDecompressor(), zstd.ZstdError

    return Codec("zstd", b"\x28\xb5\x2f\xfd", start)


def _start_lz4() -> tuple[Decompressor, type[Exception]]:
    from lz4.frame import LZ4FrameDecompressor

    return LZ4FrameDecompressor(), RuntimeError


def _start_xz() -> tuple[Decompressor, type[Exception]]:
    import lzma

    return lzma.LZMADecompressor(), lzma.LZMAError


def _start_bzip2() -> tuple[Decompressor, type[Exception]]:
    import bz2

    return bz2.BZ2Decompressor(), OSError


GZIP = Codec("gzip", b"\x1f\x8b\x08", lambda: (Gunzip(), ZlibError))
ZSTD = zstd_codec()
CODECS = (
    GZIP,
    ZSTD,
    Codec("LZ4", b"\x04\x22\x4d\x18", _start_lz4),
    Codec("xz", b"\xfd7zXZ\x00", _start_xz),
    Codec("bzip2", b"BZh", _start_bzip2),
)
DICTIONARY_MAGIC = b"\x5d\x2a\x4d\x18"
_TRAINED_MAGIC = b"\x37\xa4\x30\xec"
MAX_DICTIONARY = 64 << 20


def skippable_size(data: bytes) -> int:
    """The size of the frame without content with which `data` begins, as zstd and LZ4 allow; else 0."""
    if len(data) >= 8 and data[1:4] == DICTIONARY_MAGIC[1:] and data[0] >> 4 == 5:
        return 8 + int.from_bytes(data[4:8], "little")
    return 0


def gunzip_member(member: bytes | memoryview, limit: int) -> bytes | None:
    """The content of exactly one intact gzip member of at most `limit` bytes, by the fastest means; else None."""
    try:
        checksum, size = _read_trailer(member, -8)
        if not 0 < size <= limit:
            return None
        content = deflate.gzip_decompress(member, size)
    except deflate.DeflateError, struct.error:
        return None
    # libdeflate stops after one member, so its checksum has to be the one at the very end.
    return bytes(content) if deflate.crc32(content) == checksum else None
