"""Bytes that records are read from: those of a file here, decompressed ones in `inflated`."""

import mmap
from abc import ABC, abstractmethod
from collections.abc import Iterator

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.storage.files import is_remote, read_ranges

CHUNK = 1 << 18
_WINDOW = 16 << 20


class UnreadableError(ArchiveSparkError):
    """Storage failed, which says nothing about the archive."""

    def __init__(self, path: str, cause: OSError) -> None:
        super().__init__(f"Could not read '{path}': {cause}. Check that it is still there and may be read.")
        self.cause = cause


class Source(ABC):
    """Bytes by position.

    Attributes:
        size: How many there are. Known at the latest when a read has come up short.
    """

    size: int | None

    @abstractmethod
    def read(self, position: int, count: int, least: int | None = None) -> bytes:
        """Fewer than `count` bytes where they end, or where a member ends after `least` of them."""

    def ends_at(self, position: int) -> bool:
        """Whether the file or an intact member ends here."""
        return position == self.size

    def chunks(self, start: int, end: int) -> Iterator[bytes]:
        while start < end and (chunk := self.read(start, min(CHUNK, end - start))):
            yield chunk
            start += len(chunk)


class Held(Source):
    """Bytes in memory."""

    def __init__(self, data: bytes) -> None:
        self._data, self.size = data, len(data)

    def read(self, position: int, count: int, least: int | None = None) -> bytes:
        return self._data[position : position + count]


class Stored(Source):
    """`size` bytes of a local or remote file, from `start` on. It keeps no file open."""

    size: int

    def __init__(self, path: str, start: int, size: int) -> None:
        self.path, self._start, self.size = path, start, size
        self._remote = is_remote(path)
        self._base, self._data = 0, b""

    def hold(self, position: int, data: bytes) -> None:
        """Take bytes that have been fetched already."""
        self._base, self._data = position, data
        self.size = max(self.size, position + len(data)) if data else self.size

    def read(self, position: int, count: int, least: int | None = None) -> bytes:
        count = min(count, self.size - position)
        if count <= 0:
            return b""
        index = position - self._base
        if index < 0 or index + (count if least is None else min(count, max(least, 1))) > len(self._data):
            self.hold(position, self._fetch(position, max(count, self._read_ahead(index))))
            index = 0
        return self._data[index : index + count]

    def window(self, position: int) -> memoryview:
        """Megabytes from a position on. Mapping is five times faster than reading."""
        if self._remote or self.size - position < CHUNK:
            return memoryview(self.read(position, _WINDOW // 4, least=CHUNK))
        margin = (self._start + position) % mmap.ALLOCATIONGRANULARITY
        try:
            with open(self.path, "rb", buffering=0) as file:
                size, offset = margin + min(_WINDOW, self.size - position), self._start + position - margin
                mapped = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ, offset=offset)
        except OSError, ValueError:  # Not every file system can map.
            return memoryview(self.read(position, _WINDOW))
        return memoryview(mapped)[margin:]

    def _read_ahead(self, index: int) -> int:
        """A request costs far more than its bytes, so reading on through a remote file asks for more and more."""
        if not self._remote:
            return 1 << 14
        reads_on = 0 <= index <= len(self._data) + CHUNK * 4
        return min(max(len(self._data) * 4 * reads_on, 1 << 16), _WINDOW // 2)

    def _fetch(self, position: int, count: int) -> bytes:
        count = min(count, self.size - position)
        (data,) = read_ranges([(self.path, self._start + position, count)])
        if isinstance(data, OSError):
            raise UnreadableError(self.path, data) from data
        if len(data) < count:
            self.size = position + len(data)
        return data
