"""An archive file, and telling one from other files."""

import re
from dataclasses import dataclass

from archivespark_py.formats.compression import CODECS, DICTIONARY_MAGIC, GZIP, ZSTD, Codec, skippable_size
from archivespark_py.formats.heads import LINE_ENDS, search_record, starts_record
from archivespark_py.formats.inflated import PEEK, Inflated, begins_record
from archivespark_py.formats.sources import Held
from archivespark_py.storage.files import File

_NO_DOCUMENT = re.compile(rb"\nWARC-|[\0-\x08\x0e-\x1a]")  # A text about WARC may quote a whole record.
HEAD_BYTES = 1 << 16
LONG_HEAD_BYTES = 4 << 20  # How far to look for a record when the start of a file is damaged.
BYTE_ORDER_MARK = b"\xef\xbb\xbf"


@dataclass(frozen=True, slots=True)
class Archive:
    """A WARC or ARC file, on its own or inside a WACZ.

    Attributes:
        name: The index's `filename` value.
        start: Where its bytes begin in `file`. Offsets in an index count from here.
        size: How many bytes it has, unless it is the rest of `file`.
    """

    name: str
    file: File
    start: int = 0
    size: int | None = None

    @property
    def length(self) -> int:
        return self.file.size - self.start if self.size is None else self.size


def is_archive(head: bytes) -> bool:
    """Whether a file that begins with these bytes is a WARC or ARC file, perhaps an empty or a damaged one."""
    if head.startswith(DICTIONARY_MAGIC) or (head.startswith(GZIP.magic) and begins_record(Held(head), GZIP, 0)):
        return True
    codec, content = codec_of(head), head
    if codec:
        inflated = Inflated(Held(head), codec, min(skippable_size(head), len(head)))
        content = inflated.read(0, PEEK)
        if not content and inflated.damage:
            # Some formats give nothing until they have had a block that is larger than the head.
            return codec is not GZIP or _has_later_member(head, codec)
    content = content.removeprefix(BYTE_ORDER_MARK).lstrip(LINE_ENDS)
    if starts_record(content) or b"WARC/1.0".startswith(content):
        return True
    if codec:
        return _has_later_member(head, codec)
    return bool(_NO_DOCUMENT.search(head, 0, 100)) and holds_plain_record(head)


def is_gzipped_twice(head: bytes) -> bool:
    return head.startswith(GZIP.magic) and Inflated(Held(head), GZIP, 0).read(0, len(GZIP.magic)) == GZIP.magic


def codec_of(head: bytes) -> Codec | None:
    """How a file that begins with these bytes is compressed, even if the very first are damaged."""
    if size := skippable_size(head):
        return codec_of(head[size:]) or ZSTD
    for codec in CODECS:
        if head.startswith(codec.magic):
            return codec
    if starts_record(head) or _is_package(head) or b"\nWARC-" in head[:100]:
        return None
    plain = search_record(head, 1, arc=False)  # Members after that would be an archived file's.
    return next((codec for codec in CODECS[:3] if _has_later_member(head, codec, plain)), None)


def _has_later_member(head: bytes, codec: Codec, stop: int | None = None) -> bool:
    offset = 0
    while (offset := head.find(codec.magic, offset + 1, stop)) > 0:
        if begins_record(Held(head), codec, offset):
            return True
    return False


def holds_plain_record(head: bytes) -> bool:
    """Whether an uncompressed WARC record begins after the first byte."""
    return not _is_package(head) and search_record(head, 1, arc=False) is not None


def _is_package(head: bytes) -> bool:
    """ZIP and tar files hold archives without being any."""
    return head.startswith(b"PK\3\4") or head[257:262] == b"ustar"
