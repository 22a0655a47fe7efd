"""Finding the `continuation` records of a record that was written in segments."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice

from archivespark_py.errors import ArchiveSparkError, RecordError
from archivespark_py.formats.archive import Archive
from archivespark_py.formats.heads import Head
from archivespark_py.formats.skim import skim
from archivespark_py.formats.walk import Entry, Volume
from archivespark_py.storage.files import list_files

# A crawler cuts a record when a file is full, and goes on at the start of a file with the next name.
_NEAREST_FILES = 200
_FIRST_RECORDS = 100


def find_continuations(
    archive: Archive, offset: int, others: Iterable[Archive], head: Head, header_limit: int
) -> tuple[list[tuple[Volume, Entry]], bool]:
    """The segments after the first, which is at this offset, as far as they are in sequence; and whether that is all."""
    origin = _bare(head.get("WARC-Record-ID"))
    found: dict[str | None, tuple[Volume, Entry]] = {}
    sequence: list[tuple[Volume, Entry]] = []
    for volume, entry in _candidates(archive, offset, others, header_limit):
        if entry.head.kind == "continuation" and _bare(entry.head.get("WARC-Segment-Origin-ID")) == origin:
            found[entry.head.get("WARC-Segment-Number")] = volume, entry
            while segment := found.get(str(len(sequence) + 2)):
                sequence.append(segment)
                if segment[1].head.get("WARC-Segment-Total-Length"):
                    return sequence, True
    return sequence, False


def read_block(volume: Volume, entry: Entry) -> bytes:
    source, start = volume.source_of(entry), entry.position + entry.head.end
    block = source.read(start, entry.size)
    source.read(start + entry.size, 1 << 12, least=0)  # A member's checksum comes at its end.
    if len(block) != entry.head.length or getattr(source, "damage", None):
        raise RecordError(f"its continuation in '{volume.archive.name}' at offset {entry.offset} is damaged")
    return block


def _candidates(
    archive: Archive, offset: int, others: Iterable[Archive], header_limit: int
) -> Iterator[tuple[Volume, Entry]]:
    def entries(one: Archive, start: int, count: int | None) -> Iterator[tuple[Volume, Entry]]:
        volume = Volume(one, header_limit)
        return ((volume, item) for item in islice(skim(volume, start), count) if isinstance(item, Entry))

    yield from entries(archive, offset, None)
    known = {(one.file.path, one.start): one for one in (*_beside(archive), *others)}
    here = archive.file.path, archive.start
    for place in sorted(known.keys() - {here}, key=lambda place: (place < here, place))[:_NEAREST_FILES]:
        yield from entries(known[place], 0, _FIRST_RECORDS)


def _beside(archive: Archive) -> list[Archive]:
    """A reader is told only of the archives that its rows name."""
    import glob

    folder, name = os.path.split(archive.file.path)
    try:
        files = list_files(f"{glob.escape(folder)}/*{glob.escape(os.path.splitext(name)[1] or '.warc')}")
    except ArchiveSparkError:
        return []
    return [Archive(file.name, file) for file in files]


def _bare(identifier: str | None) -> str:
    return (identifier or "").strip("<>")
