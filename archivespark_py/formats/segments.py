"""Finding the `continuation` records of a record that was written in segments."""

import glob
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.formats.archive import Archive
from archivespark_py.formats.heads import Head
from archivespark_py.formats.skim import skim
from archivespark_py.formats.walk import Entry, Volume
from archivespark_py.storage.files import is_http, list_files

# A crawler cuts a record when a file is full, and goes on at the start of a file with the next name.
_NEAREST_FILES = 200
_NEAREST_RECORDS = 200

type Segment = tuple[Archive, Entry]


def find_continuations(
    head: Head, volume: Volume, offset: int, others: Iterable[Archive]
) -> tuple[list[Segment], bool]:
    """The segments after a first one at this offset, as far as none is missing; and whether that is all."""
    origin = head.identifiers("WARC-Record-ID")
    found: dict[str | None, Segment] = {}
    sequence: list[Segment] = []
    for archive, entry in _candidates(volume, offset, others):
        if entry.head.identifiers("WARC-Segment-Origin-ID") == origin:
            found[entry.head.get("WARC-Segment-Number")] = archive, entry
            while segment := found.get(str(len(sequence) + 2)):
                sequence.append(segment)
                if segment[1].head.get("WARC-Segment-Total-Length"):
                    return sequence, True
    return sequence, False


def _candidates(volume: Volume, offset: int, others: Iterable[Archive]) -> Iterator[Segment]:
    yield from _continuations_in(volume.archive, offset, volume.header_limit)
    known = {(one.file.path, one.start): one for one in (*_beside(volume.archive), *others)}
    here = volume.archive.file.path, volume.archive.start
    for place in sorted(known.keys() - {here}, key=lambda place: (place < here, place))[:_NEAREST_FILES]:
        yield from _continuations_in(known[place], 0, volume.header_limit)


@lru_cache(maxsize=_NEAREST_FILES * 2)
def _continuations_in(archive: Archive, offset: int, header_limit: int) -> list[Segment]:
    """Those near an offset. If that is the start of a long compressed stream, all in the stream."""
    found, distance = [], 0
    for item in skim(Volume(archive, header_limit), offset):
        if isinstance(item, Entry) and item.head.kind == "continuation":
            found.append((archive, replace(item, source=None)))
            distance = 0
        elif item.offset != offset and (distance := distance + 1) > _NEAREST_RECORDS:
            break
    return found


def _beside(archive: Archive) -> list[Archive]:
    """A reader is told only of the archives that its rows name."""
    path = archive.file.path
    try:
        files = [] if is_http(path) else list_files(f"{glob.escape(os.path.dirname(path))}/*.warc*")
    except ArchiveSparkError:
        return []
    return [Archive(file.name, file) for file in files]
