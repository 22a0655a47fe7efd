"""Fetching the records that index rows point to."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from archivespark_py.errors import RecordError
from archivespark_py.formats.archive import Archive
from archivespark_py.formats.archived_record import LARGE, ArchivedRecord, Spot
from archivespark_py.formats.capture_check import Capture, mismatch
from archivespark_py.formats.compression import CODECS, GZIP, ZSTD, gunzip_member
from archivespark_py.formats.framing import is_whole, read_head
from archivespark_py.formats.heads import WARC_CLOSING, Head, parse_head, starts_record
from archivespark_py.formats.inflated import PEEK, Inflated
from archivespark_py.formats.sources import Held, Source, UnreadableError
from archivespark_py.formats.walk import Volume, skip_blanks, zstd_of
from archivespark_py.limits import Limits
from archivespark_py.storage.files import read_ranges

_HELD_AHEAD = 64 << 20


@dataclass(frozen=True, slots=True)
class ArchiveReader:
    """Reads the records of index rows from the archives that their `filename` names."""

    archives: Mapping[str, Archive]

    def __call__(self, captures: Sequence[Capture], limits: Limits) -> Iterator[ArchivedRecord | RecordError]:
        ranges = [self._range(capture) for capture in captures]
        fetched = read_ranges([one for one in ranges if one])
        early = self._read_in_stream_order(captures, limits)
        for number, (capture, wanted) in enumerate(zip(captures, ranges, strict=True)):
            yield (
                early.pop(number) if number in early else self._read(capture, next(fetched) if wanted else b"", limits)
            )

    def _range(self, capture: Capture) -> tuple[str, int, int] | None:
        """None for a record that is read piece by piece."""
        offset, length = capture.get("offset"), capture.get("length")
        archive = self.archives.get(capture.get("filename") or "")
        if not archive or offset is None or offset < 0 or not 0 < (length or 0) <= LARGE:
            return None
        return archive.file.path, archive.start + offset, capture["length"]

    def _read_in_stream_order(
        self, captures: Sequence[Capture], limits: Limits
    ) -> dict[int, ArchivedRecord | RecordError]:
        """Records that share a compressed stream cost one pass in its order, and a pass each in any other."""
        places = [
            (capture["filename"], capture["_member"], capture["_skip"], number)
            for number, capture in enumerate(captures)
            if capture.get("offset") is None and capture.get("_member") is not None
        ]
        records, held = {}, 0
        for *_, number in sorted(places) if places != sorted(places) else ():
            record = records[number] = self._read(captures[number], b"", limits)
            if isinstance(record, ArchivedRecord) and (record.head.length or 0) <= LARGE:
                with suppress(RecordError):  # It is raised again for whoever wants the payload.
                    held += record.load()[1]
            if held > _HELD_AHEAD:
                break
        return records

    def _read(self, capture: Capture, stored: bytes | OSError, limits: Limits) -> ArchivedRecord | RecordError:
        archive = self.archives.get(name := capture.get("filename") or "")
        if not archive:
            cause = f"names '{name}', which is missing" if name else "does not say which file holds the record"
            return RecordError(f"the index {cause}")
        try:
            if isinstance(stored, OSError):
                raise UnreadableError(archive.file.path, stored)
            if stored and (head := _whole_record(stored, limits)):
                spot = Spot(archive, head, Held(head.data), gzip_member=None if head.data is stored else stored)
            else:
                spot = _open(archive, capture, stored, limits)
            return ArchivedRecord(spot, capture, limits, self._continuations)
        except UnreadableError as error:
            if isinstance(error.cause, FileNotFoundError | PermissionError):
                raise
            return RecordError(f"it could not be read: {error.cause}")
        except RecordError as error:
            return error

    def _continuations(self, first: ArchivedRecord) -> tuple[list[ArchivedRecord], bool]:
        from archivespark_py.formats.segments import find_continuations

        volume, offset = Volume(first.archive, first.limits.header_bytes), first.place[0] or first.place[1] or 0
        segments, complete = find_continuations(first.head, volume, offset, self.archives.values())
        records = []
        for archive, entry in segments:
            (record,) = ArchiveReader({archive.name: archive})([entry.locator(archive)], first.limits)
            if isinstance(record, RecordError):
                raise RecordError(f"its continuation in '{archive.name}' cannot be read: {record}")
            records.append(record)
        return records, complete


def _whole_record(stored: bytes, limits: Limits) -> Head | None:
    """The usual case, at full speed: these bytes are exactly one sound record, gzipped or not."""
    gzipped = stored.startswith(GZIP.magic)
    data = gunzip_member(stored, min(LARGE * 2, limits.payload_bytes + limits.header_bytes)) if gzipped else stored
    head = parse_head(data) if data else None
    if not head or head.length is None or head.end > limits.header_bytes:
        return None
    surplus = len(head.data) - head.end - head.length
    if surplus or gzipped:
        return head if surplus == len(head.closing) and head.data.endswith(head.closing) else None
    # A length that is a little too large takes in the line ends after the block.
    taken = next((count for count in (4, 3, 2, 1) if stored.endswith(WARC_CLOSING[:count], head.end)), 0)
    return None if taken and is_whole(Held(stored), 0, head, head.length - taken) else head


def _open(archive: Archive, capture: Capture, stored: bytes, limits: Limits) -> Spot:
    offset = capture.get("offset")
    if capture.get("_member") is None if offset is None else offset < 0:
        raise RecordError("the index does not say where the record is; load the archives without it")
    if offset is None:
        source, position = _stream(archive, capture["_member"], threading.get_ident()), capture["_skip"]
    else:
        volume = Volume(archive, limits.header_bytes)
        volume.stored.hold(offset, stored)
        start = volume.stored.read(offset, 8)
        if not start:
            raise mismatch(f"only {volume.stored.size:,} bytes and so nothing")
        codec = next((codec for codec in CODECS if start.startswith(codec.magic)), None)
        codec = zstd_of(archive) if codec is ZSTD else codec
        source = Inflated(volume.stored, codec, offset) if codec else volume.stored
        position = skip_blanks(source, 0 if codec else offset)
    try:
        return Spot(archive, read_head(source, position, limits.header_bytes), source, position)
    except RecordError as error:
        if isinstance(source, Inflated) and source.damage:
            raise RecordError(source.damage.reason) from error
        if not starts_record(source.read(position, PEEK)):
            raise mismatch("damage or the middle of a record") from error
        raise


@lru_cache(maxsize=4)
def _stream(archive: Archive, offset: int, thread: int) -> Source:
    """Kept from batch to batch, so that each goes on where the last one stopped."""
    return Volume(archive, 0).open(offset)[0]
