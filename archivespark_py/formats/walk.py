"""Going through every record of an archive, and past every damage."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from archivespark_py.errors import RecordError
from archivespark_py.formats import compression
from archivespark_py.formats.archive import BYTE_ORDER_MARK, HEAD_BYTES, LONG_HEAD_BYTES, Archive, codec_of
from archivespark_py.formats.compression import GZIP, ZSTD, Codec
from archivespark_py.formats.framing import Extent, find_record, measure, read_head
from archivespark_py.formats.heads import LINE_ENDS, ArcHead, Head, search_record, starts_record
from archivespark_py.formats.inflated import PEEK, Damage, Inflated, begins_record, skip_padding
from archivespark_py.formats.sources import CHUNK, Source, Stored

_NEAR = 40
_MOST_OVERRUNS = 3


@dataclass(slots=True)
class Entry:
    """A record that was found.

    Attributes:
        offset: The stored offset from which to read to get to it.
        length: Its stored bytes; None if it shares them with other records.
        size: Of its block.
        source: Holds it at `position`. None if its member, at `offset`, has not been opened.
    """

    head: Head
    offset: int
    length: int | None
    size: int
    source: Source | None = None
    position: int = 0

    def locator(self, archive: Archive) -> dict[str, object]:
        """The least row that leads a reader to this record, whatever its type."""
        place = {"offset": self.offset, "length": self.length}
        if self.length is None:
            place = {"_member": self.offset, "_skip": self.position}
        return {"filename": archive.name, "_kind": self.head.kind, **place}


class Loss(NamedTuple):
    """Damage at a stored offset."""

    offset: int
    reason: str


class Volume:
    """An opened archive."""

    def __init__(self, archive: Archive, header_limit: int) -> None:
        self.archive, self.header_limit = archive, header_limit
        self.stored = Stored(archive.file.path, archive.start, archive.length)
        self._overruns: list[int] = []  # How far damaged members have taken the bytes of later ones for their own.

    @cached_property
    def codec(self) -> Codec | None:
        start = self.stored.read(0, PEEK)
        if start.startswith(compression.DICTIONARY_MAGIC):
            return zstd_of(self.archive)
        if start.startswith(GZIP.magic):
            return GZIP
        if starts_record(start):
            return None
        return codec_of(self.stored.read(0, HEAD_BYTES)) or codec_of(self.stored.read(0, LONG_HEAD_BYTES))

    def open(self, offset: int) -> tuple[Source, int]:
        """The source of the records from a stored offset on, and the position of the first in it."""
        return (Inflated(self.stored, self.codec, offset), 0) if self.codec else (self.stored, offset)

    def source_of(self, entry: Entry) -> Source:
        return entry.source or self.open(entry.offset)[0]

    def find(self, start: int, stop: int) -> int:
        """The first offset in this range at which a record seems to begin; else `stop` or more."""
        if not self.codec:
            return find_record(self.stored, start, self._is_plain_arc, stop)
        magic = self.codec.magic
        while start < stop and len(data := self.stored.read(start, CHUNK // 4)) > len(magic):
            index = -1
            while (index := data.find(magic, index + 1)) >= 0:
                if begins_record(self.stored, self.codec, start + index):
                    return start + index
            start += len(data) - len(magic)
        return stop

    def walk(self, offset: int = 0) -> Iterator[Entry | Loss]:
        """Every record and every damage from an offset on."""
        while offset < self.stored.size:
            offset = yield from self.run(offset)

    def run(self, offset: int) -> Generator[Entry | Loss, None, int]:
        """The records up to the next offset from which reading could start afresh; then that offset."""
        if not self.codec:
            return (yield from self._plain_record(offset))
        if (start := skip_padding(self.stored, offset)) > offset:
            return start
        if self.stored.read(offset, len(self.codec.magic)) != self.codec.magic:
            following = self.find(offset + 1, self.stored.size)
            yield Loss(offset, f"{following - offset:,} bytes are no {self.codec.name} data and were skipped")
            return following
        return (yield from self._compressed_run(offset, self.codec))

    @cached_property
    def _is_plain_arc(self) -> bool:
        start = self.stored.read(0, HEAD_BYTES)
        arc, warc = (search_record(start, 0, arc) for arc in (True, False))
        return start.startswith(b"filedesc:") or (arc is not None and (warc is None or arc < warc))

    def _plain_record(self, offset: int) -> Generator[Entry | Loss, None, int]:
        if (start := skip_blanks(self.stored, offset)) > offset:
            return start
        head, (size, following, fault) = self._record_at(self.stored, offset, None)
        if head and head.is_spliced:
            yield Loss(offset, f"the headers of two records run together; {following - offset:,} bytes were skipped")
            return following
        if head and size is not None:
            length = head.end + size if size == head.length else following - offset
            yield Entry(head, offset, length, size, self.stored, offset)
        if fault:
            yield Loss(offset, fault)
        elif head and head.is_garbled:
            yield Loss(offset, "the record's headers are garbled, and may hide the start of another record")
        return following

    def _compressed_run(self, offset: int, codec: Codec) -> Generator[Entry | Loss, None, int]:
        source = Inflated(self._stored_for(offset), codec, offset)
        first = position = skip_blanks(source, 0)
        arc = faulty = False
        while not source.ends_at(position) and position != source.size:
            head, (size, following, fault) = self._record_at(source, position, arc)
            arc = isinstance(head, ArcHead) if head else arc
            if source.damage and following == source.size:
                # A record that has its member to itself shares its fate.
                if head and size is not None and size == head.length and position != first:
                    yield Entry(head, offset, None, size, source, position)
                position = following
                break
            if head and size is not None:
                # Other tools expect a record in one gzip member; only zstd allows it several frames.
                alone = position == first and source.ends_at(following)
                alone = alone and (codec.name == ZSTD.name or min(source.boundaries) == following)
                length = source.boundaries[following] - offset if alone else None
                yield Entry(head, offset, length, size, source, position)
            if fault:
                yield Loss(offset, fault if position == first else f"{position:,} bytes into this member: {fault}")
            position, faulty = following, faulty or bool(fault)
        source.read(position, 1, least=0)  # Whoever took the entry may have gone back.
        end = source.boundaries.get(position)
        if end is not None and (source.damage is None or source.damage.member >= end):
            # Without a checksum, a frame that lost bytes takes those of the next ones in their place.
            overran = faulty and codec is not GZIP and self.stored.read(end, 4) not in (codec.magic[:4], b"")
            return min(self.find(offset + 1, end), end) if overran else end
        assert source.damage
        following = self._after_damage(source.damage)
        if source.damage.noticed > following:
            self._overruns.append(source.damage.noticed)
        sequel = f"reading went on at offset {following}" if following < self.stored.size else "the rest is lost"
        yield Loss(source.damage.member, f"{source.damage.reason}; {sequel}")
        return following

    def _stored_for(self, offset: int) -> Stored:
        """Each of many cut members could run on through all the rest. Where several have, the next record ends one."""
        self._overruns = [end for end in self._overruns if end > offset]
        if len(self._overruns) < _MOST_OVERRUNS:
            return self.stored
        return Stored(self.stored.path, self.archive.start, self.find(offset + 1, self.stored.size))

    def _record_at(self, source: Source, position: int, arc: bool | None) -> tuple[Head | None, Extent]:
        try:
            head = read_head(source, position, self.header_limit)
        except RecordError as error:
            following = find_record(source, position + 1, self._is_plain_arc if arc is None else arc)
            return None, Extent(None, following, f"{error}; {following - position:,} bytes were skipped")
        return head, measure(source, position, head)

    def _after_damage(self, damage: Damage) -> int:
        """A member that failed only its checksum ends where that showed; records archived in it are not ours."""
        near = self.find(max(damage.member + 8, damage.noticed - _NEAR), damage.noticed + _NEAR)
        stated_size = int.from_bytes(self.stored.read(near - 4, 4), "little")
        if self.codec is GZIP and near < damage.noticed + _NEAR and 0 <= stated_size - damage.produced < _NEAR * 8:
            return near
        return self.find(damage.member + 1, self.stored.size)


def skip_blanks(source: Source, position: int) -> int:
    while data := source.read(position, 64, least=0):
        rest = data.removeprefix(BYTE_ORDER_MARK).lstrip(LINE_ENDS)
        position += len(data) - len(rest)
        if rest:
            break
    return position


@lru_cache(maxsize=8)
def zstd_of(archive: Archive) -> Codec:
    """With the dictionary at the start of the archive, if there is one."""
    stored = Stored(archive.file.path, archive.start, archive.length)
    if not (start := stored.read(0, 8)).startswith(compression.DICTIONARY_MAGIC):
        return ZSTD
    size = compression.skippable_size(start) - len(start)
    return compression.zstd_codec(stored.read(8, min(size, compression.MAX_DICTIONARY)))
