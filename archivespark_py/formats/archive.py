"""An archive file, and telling one from other files."""

import zlib
from dataclasses import dataclass

from archivespark_py.storage.files import File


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
    """Whether a file that begins with these bytes is a WARC or ARC file."""
    if head.startswith(b"\x1f\x8b"):
        head = zlib.decompressobj(31).decompress(head, 100)
    return not head or head.lstrip().startswith((b"WARC/", b"filedesc:"))
