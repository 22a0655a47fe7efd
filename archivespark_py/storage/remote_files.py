"""Ranged reads of remote files: merged, concurrent and cached."""

import io
import threading
from collections import defaultdict
from collections.abc import Buffer, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import chain
from typing import Protocol, cast

from archivespark_py.credentials import redact
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.limits import MIB
from archivespark_py.storage import remote_cache
from archivespark_py.storage.concurrency import concurrently
from archivespark_py.storage.files import File, Range, is_http
from archivespark_py.storage.retries import Breaker

LARGEST_SPAN = 4 * MIB
MOST_WASTE = 0.15
LEAST_READ_AHEAD = 64 << 10
MOST_READ_AHEAD = 16 * MIB
# Published crawls never change, so what the cache holds of them needs no request to confirm it.
_IMMUTABLE = ("https://data.commoncrawl.org/crawl-data/", "s3://commoncrawl/crawl-data/")


class Store(Protocol):
    """A module that reaches one kind of address."""

    def describe(self, url: str, named: bool = True) -> File: ...

    def list_files(self, url: str) -> list[File]: ...

    def read_range(self, url: str, offset: int, length: int, file: Callable[[], File]) -> tuple[str | None, bytes]:
        """The file's version, if it can be told, and the bytes. Calling `file` may cost a request."""


def store_of(url: str) -> Store:
    return cast(Store, import_module(".http_files" if is_http(url) else ".object_stores", __package__))


def list_files(url: str) -> list[File]:
    try:
        found = store_of(url).list_files(url)
    except OSError as error:
        raise ArchiveSparkError(redact(f"Cannot read '{url}': {error}. Check the address and your access.")) from None
    if not found:
        raise ArchiveSparkError(redact(f"'{url}' matches no file. Check the spelling and the folder."))
    return found


@dataclass(slots=True)
class _Span:
    """Neighbouring ranges that one request covers."""

    path: str
    start: int
    end: int
    wanted: int
    ranges: list[Range]


def _merged(ranges: Iterable[Range]) -> Iterator[_Span]:
    span = None
    for one in ranges:
        path, offset, length = one
        if span and path == span.path and offset >= span.start:
            end = max(span.end, offset + length)
            if end - span.start <= min(LARGEST_SPAN, (span.wanted + length) * (1 + MOST_WASTE)):
                span.end, span.wanted = end, span.wanted + length
                span.ranges.append(one)
                continue
        if span:
            yield span
        span = _Span(path, offset, offset + length, length, [one])
    if span:
        yield span


class _Fetcher:
    """Reads through the cache. A file's version is asked for at most once, and only if something depends on it."""

    def __init__(self, *known: File) -> None:
        self._files = {file.path: file for file in known}
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def read(self, ranges: Sequence[Range]) -> list[bytes]:
        found = {one: content for one in ranges if (content := self._cached(one)) is not None}
        for span in _merged(one for one in ranges if one not in found):
            version, content = self._fetch(span.path, span.start, span.end - span.start)
            for one in span.ranges:
                found[one] = content[one[1] - span.start :][: one[2]] if len(span.ranges) > 1 else content
                if version:
                    remote_cache.store(remote_cache.entry(*one), version, found[one])
        return [found[one] for one in ranges]

    def _cached(self, one: Range) -> bytes | None:
        path, _, length = one
        if length <= 0:
            return b""
        kept = remote_cache.load(remote_cache.entry(*one))
        return kept[1] if kept and (path.startswith(_IMMUTABLE) or kept[0] == self._file(path).version) else None

    def _file(self, path: str) -> File:
        with self._locks[path]:
            if path not in self._files:
                self._files[path] = store_of(path).describe(path)
            return self._files[path]

    def _fetch(self, path: str, offset: int, length: int) -> tuple[str | None, bytes]:
        version, content = store_of(path).read_range(path, offset, length, lambda: self._file(path))
        if version and path in self._files and version != self._files[path].version:
            raise OSError("the file changed while it was being read")
        return version, content


def read_ranges(ranges: Iterable[Range]) -> Iterator[bytes | OSError]:
    fetcher, breaker = _Fetcher(), Breaker()

    def read(span: _Span) -> tuple[str, Sequence[bytes | OSError]]:
        try:
            return span.path, fetcher.read(span.ranges)
        except OSError as error:
            return span.path, [error] * len(span.ranges)

    for path, results in concurrently(read, _merged(ranges), lambda span: span.end - span.start):
        breaker.note(path, results[0])
        yield from results


def read_exactly(file: File, ranges: Sequence[Range], threads: int = 1) -> list[bytes]:
    """Ranges of just this version of a file."""
    read, spans = _Fetcher(file).read, [span.ranges for span in _merged(ranges)]
    contents = list(
        chain.from_iterable(concurrently(read, spans, threads=threads) if threads > 1 else map(read, spans))
    )
    if any(len(content) != length for content, (_, _, length) in zip(contents, ranges, strict=True)):
        raise OSError("the file ends before the size that its server stated")
    return contents


class RemoteStream(io.RawIOBase):
    """A remote file as a seekable stream. The longer it is read in sequence, the further it reads ahead."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._position = self._held_at = 0
        self._held = memoryview(b"")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._file.size)[whence]
        if position < 0:
            raise OSError("cannot seek before the start of the file")
        self._position = position
        return position

    def readall(self) -> bytes:
        return self.read(max(self._file.size - self._position, 0)) or b""

    def readinto(self, buffer: Buffer) -> int:
        target = memoryview(buffer).cast("B")
        wanted = max(min(len(target), self._file.size - self._position), 0)
        done = 0
        while done < wanted:
            if not 0 <= self._position - self._held_at < len(self._held):
                self._hold(wanted - done)
            piece = self._held[self._position - self._held_at :][: wanted - done]
            target[done : done + len(piece)] = piece
            done += len(piece)
            self._position += len(piece)
        return done

    def _hold(self, length: int) -> None:
        in_sequence = self._position == self._held_at + len(self._held)
        length = max(length, LEAST_READ_AHEAD, 4 * len(self._held) if in_sequence else 0)
        length = min(length, MOST_READ_AHEAD, self._file.size - self._position)
        [content] = read_exactly(self._file, [(self._file.path, self._position, length)])
        self._held_at, self._held = self._position, memoryview(content)
