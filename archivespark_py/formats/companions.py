"""Finding the `request` and `metadata` records that belong to a capture."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from archivespark_py.formats.archive import Archive
from archivespark_py.formats.capture_check import Capture
from archivespark_py.formats.heads import CAPTURE_KINDS
from archivespark_py.formats.skim import skim
from archivespark_py.formats.walk import Entry, Volume
from archivespark_py.storage.files import is_remote

_REMOTE_REACH = 256 << 10

type Place = tuple[int, int]


class _Seen(NamedTuple):
    place: Place
    locator: Capture
    identifiers: list[str]
    links: list[str]
    url: str | None
    timestamp: str | None


def companions_of(capture: Capture, archive: Archive, header_limit: int) -> tuple[list[Capture], list[Capture]]:
    """Those before it in the archive and those after, as rows for a reader. In a remote archive, only near ones."""
    offset, start, stop = capture.get("offset"), 0, archive.length
    if offset is not None and is_remote(archive.file.path):
        start, stop = max(offset - _REMOTE_REACH, 0), offset + (capture.get("length") or 0) + _REMOTE_REACH
    place = (capture["_member"], capture["_skip"]) if offset is None else (offset, 0)
    found = _companions(archive, start, stop, header_limit).get(place, [])
    return [one.locator for one in found if one.place < place], [one.locator for one in found if one.place > place]


@lru_cache(maxsize=2)
def _companions(archive: Archive, start: int, stop: int, header_limit: int) -> dict[Place, list[_Seen]]:
    """A companion belongs to the capture that it is linked to; failing that, to a neighbour with its URL."""
    captures: list[_Seen] = []
    companions: list[tuple[int, _Seen]] = []
    volume = Volume(archive, header_limit)
    for entry in skim(volume, start and volume.find(start, stop)):
        if entry.offset >= stop:
            break
        if isinstance(entry, Entry) and entry.head.kind in CAPTURE_KINDS:
            captures.append(_seen(archive, entry, "WARC-Concurrent-To"))
        elif isinstance(entry, Entry) and entry.head.kind in ("request", "metadata"):
            companions.append((len(captures), _seen(archive, entry, "WARC-Concurrent-To", "WARC-Refers-To")))
    named = {name: capture for capture in captures for name in capture.identifiers}
    naming = {name: capture for capture in captures for name in capture.links}
    owned = defaultdict(list)
    for position, companion in companions:
        linked = [*map(named.get, companion.links), *map(naming.get, companion.identifiers + companion.links)]
        near = [one for one in captures[max(position - 1, 0) : position + 1] if one.url == companion.url]
        if companion.locator["_kind"] == "request":
            near.reverse()  # A request that names no response comes before it.
        near.sort(key=lambda one: one.timestamp != companion.timestamp)
        if owner := next(filter(None, linked + near), None):
            owned[owner.place].append(companion)
    return owned


def _seen(archive: Archive, entry: Entry, *link_names: str) -> _Seen:
    head, place = entry.head, (entry.offset, 0 if entry.length else entry.position)
    links = [link for name in link_names for link in head.identifiers(name)]
    return _Seen(place, entry.locator(archive), head.identifiers("WARC-Record-ID"), links, head.url, head.timestamp)
