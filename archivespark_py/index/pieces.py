"""Indexing one piece of an archive. This runs in worker processes, so it must not import Polars.

A piece other than the first can only guess where its first record begins, and a record inside another looks no
different. So each result says where it began and ended, and counts only if it began where the last one ended.
"""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from archivespark_py.formats.archive import Archive
from archivespark_py.formats.skim import Ahead, skim
from archivespark_py.formats.walk import Entry, Loss, Volume
from archivespark_py.index.rows import Row, RowMaker, is_exchange_with_body

_MOST_ROWS = 200_000
_FIRST_STREAM_BYTES = 1 << 20
_MOST_STREAM_BYTES = 64 << 20

type Walker = Callable[[Volume, int], Iterator[Entry | Loss | Ahead]]


@dataclass(frozen=True, slots=True)
class Piece:
    """The records that begin in a range of stored offsets. With `audit`, every byte is read and checked."""

    archive: Archive
    start: int
    stop: int
    header_limit: int
    audit: bool = False


class Part(NamedTuple):
    """Rows as lines of CSV, and losses as offset and reason."""

    rows: bytes
    row_count: int
    losses: list[tuple[int, str]]


class Indexed(NamedTuple):
    """What was found from `start` on. `end` is None if more follows before the next piece may begin."""

    start: int
    end: int | None
    part: Part


def index_pieces(pieces: Sequence[Piece]) -> list[Indexed]:
    """The first result of each piece, which is all of it but for a long compressed stream or a huge record."""
    results = []
    for piece in pieces:
        start = piece.start and Volume(piece.archive, piece.header_limit).find(piece.start, piece.stop)
        results.append(next(index_from(piece, start)))
    return results


def index_from(piece: Piece, start: int) -> Iterator[Indexed]:
    """Skim, but where that meets damage or a long stream, read everything."""
    if not piece.audit:
        skimmed, damaged = next(_index(piece, start, partial(skim, quiet_until=piece.stop)))
        if skimmed.end is not None and not damaged:
            return iter([skimmed])
    return (indexed for indexed, _ in _index(piece, start, _audit if piece.audit else Volume.walk))


def _audit(volume: Volume, offset: int) -> Iterator[Entry | Loss]:
    from archivespark_py.formats.audit import faults_of

    for item in volume.walk(offset):
        yield item
        if isinstance(item, Entry):
            yield from (Loss(item.offset, fault) for fault in faults_of(volume, item))


def _index(piece: Piece, start: int, walker: Walker) -> Iterator[tuple[Indexed, bool]]:
    """Each result comes with whether damage was met."""
    rows: list[Row] = []
    losses: list[Loss] = []
    volume, stop = Volume(piece.archive, piece.header_limit), piece.stop
    maker = RowMaker(volume, losses)
    previous: Entry | None = None
    damaged, end = False, volume.stored.size
    place, streamed, allowance = -1, 0, _FIRST_STREAM_BYTES
    for item in walker(volume, start) if start < stop else ():
        if isinstance(item, Loss):
            losses.append(item)
            damaged, previous = True, None
            continue
        paired = previous is not None and previous.head.kind != item.head.kind and is_exchange_with_body(previous, item)
        # The first rows of an archive do not wait for a huge record after them.
        is_beyond = item.offset >= stop or (isinstance(item, Ahead) and start == 0 and bool(rows))
        if is_beyond and item.offset != place and not paired:
            end = item.offset
            break
        if isinstance(item, Ahead):
            continue
        if not paired and (streamed > allowance or len(rows) > _MOST_ROWS):
            yield (Indexed(start, None, _part(rows, losses)), damaged)
            rows.clear()
            losses.clear()
            streamed, allowance = 0, min(allowance * 4, _MOST_STREAM_BYTES)
        streamed = streamed + item.head.end + item.size if item.offset == place else 0
        place = item.offset
        if maker.is_row(item):
            rows.append(maker.row(item))
        if paired and previous:
            rows[-1] = maker.with_request(rows[-1], previous if previous.head.kind == "request" else item)
        previous = None if paired else item
    if start == 0 and place < 0 and not losses and end == volume.stored.size:
        losses.append(Loss(0, "the file is empty"))
    yield Indexed(start, end if start < stop else start, _part(rows, losses)), damaged


def _part(rows: Sequence[Row], losses: Sequence[Loss]) -> Part:
    lines = io.StringIO()
    csv.writer(lines, quoting=csv.QUOTE_NOTNULL, lineterminator="\n").writerows(rows)
    return Part(lines.getvalue().encode(errors="replace"), len(rows), list(losses))
