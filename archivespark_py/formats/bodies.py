"""Removing transfer and content encodings. Headers often claim one that the crawler removed, so the bytes decide."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from zlib_ng import zlib_ng

from archivespark_py.errors import RecordError
from archivespark_py.formats.chunking import Ending, chunk_ranges
from archivespark_py.formats.compression import GZIP, GZIP_WINDOW, ZSTD, ZlibError, gunzip_member
from archivespark_py.formats.http import HttpHead
from archivespark_py.formats.sources import CHUNK, Held

_MAX_CODINGS = 8
_TEXT = re.compile(rb"[^\0-\x08\x0e-\x1a]*")
_BODILESS_STATUSES = (204, 304)
_EMPTY_BROTLI = b";"
_GZIP_WITH_ZLIB = GZIP.magic + bytes(5) + b"x"
# Each needs something that the record does not hold, or a decoder that nobody keeps up.
_UNDECODABLE = {"dcb": b"\xffDCB", "dcz": b"\x5e\x2a\x4d\x18", "compress": b"\x1f\x9d", "x-compress": b"\x1f\x9d"}


class Body(NamedTuple):
    """`complete` is None as long as no encoding has shown whether the end is there."""

    data: bytes
    complete: bool | None = None


def decode_body(stored: bytes, http: HttpHead, marked_truncated: bool, limit: int) -> Body:
    """The body that a browser would have got, and whether all of it is there."""
    transfer = http.codings("transfer-encoding")
    codings = [
        name for name in http.codings("content-encoding") + transfer if name in _DECODERS or name in _UNDECODABLE
    ]
    if len(codings) > _MAX_CODINGS:
        raise RecordError(f"its body claims {len(codings)} encodings, one inside the other")
    stated = http.get("Content-Length") or ""
    short = stated.isascii() and stated.isdigit() and len(stated) < 30 and int(stated) > len(stored)
    short = short and http.status not in _BODILESS_STATUSES
    body = _dechunked(stored, marked_truncated) if "chunked" in transfer else Body(stored)
    for name in reversed(codings):
        if not body.data:
            break
        decoded = _decoded(name, body.data, marked_truncated or short or body.complete is False, limit)
        if decoded:
            body = decoded
        elif _TEXT.fullmatch(body.data, 0, 1024):
            short = False  # The stated length is that of the encoded body, which the crawler did not keep.
    return Body(body.data, not short) if body.complete is None else body


def _dechunked(stored: bytes, marked_truncated: bool) -> Body:
    ranges, chunks = chunk_ranges(Held(stored), 0, len(stored)), bytearray()
    count = end = 0
    try:
        while True:
            start, end = next(ranges)
            chunks += memoryview(stored)[start:end]
            count += 1
    except StopIteration as stop:
        ending = stop.value
    if ending is Ending.COMPLETE:
        return Body(bytes(chunks), True)
    if count <= 1:
        # Plain text may begin with a line such as `2020`, so one chunk needs more in its favour.
        closed = stored[end : end + 2] == b"\r\n" and ending is Ending.CUT
        is_document = chunks.lstrip().startswith((b"<", b"{")) and stored.partition(b"\n")[0].endswith(b"\r")
        plausible = marked_truncated or is_document or not _TEXT.fullmatch(chunks, 0, 1024)
        if not count or not (closed or plausible):
            return Body(stored)
    if ending is Ending.BROKEN:
        raise RecordError(f"its chunked body is malformed after {end:,} bytes; StoredPayload has it as archived")
    return Body(bytes(chunks), False)


def _decoded(name: str, data: bytes, maybe_cut: bool, limit: int) -> Body | None:
    """None if the data is not encoded after all."""
    if name in _UNDECODABLE:
        if data.startswith(_UNDECODABLE[name]):
            raise RecordError(f"its body is encoded as '{name}', which cannot be removed; StoredPayload has it")
        return None
    for magic, decoder in ((GZIP.magic, _gzip), (ZSTD.magic, _zstd)):
        if data.startswith(magic):
            return decoder(data, limit)
    body = _DECODERS[name](data, limit)
    if not body or (body.complete and (body.data or (data == _EMPTY_BROTLI and not maybe_cut))):
        return body
    # These encodings have no signature, and the first bytes of anything may decode to something, or to nothing.
    convincing = body.complete or maybe_cut or len(body.data) > len(data)
    return body if convincing and not _TEXT.fullmatch(data, 0, 1024) else None


def _gzip(data: bytes, limit: int) -> Body:
    if whole := gunzip_member(data, limit):
        return Body(whole, True)
    if data.startswith(_GZIP_WITH_ZLIB):
        # Much PHP code put eight bytes of a gzip header before a zlib stream, whose checksum is not gzip's.
        with suppress(RecordError):
            if (body := _members(data[8:], data[8:10], zlib_ng.decompressobj, ZlibError, limit)).complete:
                return body
    return _members(data, GZIP.magic, lambda: zlib_ng.decompressobj(GZIP_WINDOW), ZlibError, limit)


def _zstd(data: bytes, limit: int) -> Body:
    from compression import zstd

    return _members(data, ZSTD.magic, zstd.ZstdDecompressor, zstd.ZstdError, limit)


def _members(data: bytes, magic: bytes, start: Callable[[], Any], error: type[Exception], limit: int) -> Body:
    """Browsers ignore what follows the last member."""
    output, offset = bytearray(), 0
    while data.startswith(magic, offset):
        decompressor, step = start(), 256
        while not decompressor.eof:
            piece = data[offset : offset + step]
            if not piece:
                return Body(bytes(output), False)
            try:
                output += decompressor.decompress(piece, limit + 1 - len(output))
            except error as cause:
                raise RecordError(f"its compressed body is corrupt ({cause}); StoredPayload has it") from cause
            _check_size(len(output), limit)
            offset, step = offset + len(piece), min(step * 4, CHUNK)
        offset -= len(decompressor.unused_data)
    return Body(bytes(output), True)


def _deflate(data: bytes, limit: int) -> Body | None:
    """Servers send it with and without zlib's wrapper."""
    if data[0] & 0x8F == 8 and int.from_bytes(data[:2]) % 31 == 0 and not _TEXT.fullmatch(data, 0, 1024):
        return _members(data, data[:2], zlib_ng.decompressobj, ZlibError, limit)
    inflater = zlib_ng.decompressobj(-zlib_ng.MAX_WBITS)
    try:
        output = inflater.decompress(data, limit + 1)
    except ZlibError:
        return None
    _check_size(len(output), limit)
    return None if len(inflater.unused_data.strip()) > 8 else Body(output, inflater.eof)


def _brotli(data: bytes, limit: int) -> Body | None:
    # Some crawlers add line ends to every body, and the decoder refuses anything after the end.
    for candidate in dict.fromkeys((data, data.removesuffix(b"\r\n"), data.rstrip(b"\r\n"))):
        if body := _brotli_stream(candidate, limit):
            return body
    return None


def _brotli_stream(data: bytes, limit: int) -> Body | None:
    import brotli

    decoder, output = brotli.Decompressor(), bytearray()
    try:
        while piece := decoder.process(data, output_buffer_limit=CHUNK):
            output += piece
            _check_size(len(output), limit)
            data = b""
            if decoder.is_finished():
                break
    except brotli.error:
        return None
    return Body(bytes(output), decoder.is_finished())


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise RecordError(f"its body expands beyond Limits.decompressed_bytes ({limit:,}); raise that to read it")


def _unsigned(data: bytes, limit: int) -> None:
    """An encoding that has a signature, over data without it."""


_DECODERS: dict[str, Callable[[bytes, int], Body | None]] = {
    "gzip": _unsigned,
    "x-gzip": _unsigned,
    "zstd": _unsigned,
    "deflate": _deflate,
    "x-deflate": _deflate,
    "br": _brotli,
}
