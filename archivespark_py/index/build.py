"""The index of archives that come without one: built in pieces on all cores, or taken from the cache."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import polars as pl

from archivespark_py.formats.archive import Archive
from archivespark_py.formats.walk import Volume
from archivespark_py.index.cache import CacheEntry, index_folder
from archivespark_py.index.pieces import Indexed, Part, Piece, index_from, index_pieces
from archivespark_py.index.rows import ROW_FIELDS
from archivespark_py.index.scan import Scan
from archivespark_py.index.schema import INDEX_SCHEMA
from archivespark_py.report import Problem

BUILT_COLUMNS: dict[str, pl.DataType] = {
    "_position": pl.Int64(),  # For a record without an offset: its row's number in the archive,
    "_member": pl.Int64(),  # the offset of the compressed member to start from,
    "_skip": pl.Int64(),  # and how many decompressed bytes come before the record.
    "_method": pl.String(),  # For the response to a POST or PUT: the method,
    "_request_body": pl.String(),  # and the body, as a query.
}
PIECE_BYTES = 16 << 20
FIRST_PIECE_BYTES = 1 << 20

_SCHEMA = INDEX_SCHEMA | BUILT_COLUMNS
_PARTITION_BYTES = 64 << 20
_FILE_COST = 64 << 10  # Opening a file takes about as long as skimming this much.
_FRAME_BYTES = 8 << 20

type Partition = tuple[Archive, ...]


class _Numbered(NamedTuple):
    filename: str
    first_row: int
    part: Part


def partitions(archives: Sequence[Archive]) -> list[Partition]:
    """Each large archive alone, and small ones together."""
    return list(_grouped(archives, lambda archive: archive.length, _PARTITION_BYTES))


def scan(partition: Partition, scan: Scan) -> Iterator[pl.DataFrame]:
    """The rows of these archives, in file order."""
    waiting: list[_Numbered] = []
    size, number, last = 0, 0, None
    enough = 1 if scan.stops_early else _FRAME_BYTES
    for archive, part in _parts(partition, scan):
        for offset, reason in part.losses:
            scan.report(Problem(archive.name, offset, reason))
        if part.rows:
            number, last = number if archive is last else 0, archive
            waiting.append(_Numbered(archive.name, number, part))
            size, number = size + len(part.rows), number + part.row_count
        if size >= enough:
            yield _frame(waiting, scan)
            waiting, size, enough = [], 0, min(enough * 16, _FRAME_BYTES)
    if waiting:
        yield _frame(waiting, scan)


def pieces_of(archive: Archive, header_limit: int) -> list[Piece]:
    """They depend on nothing but the size, so that a damaged archive gives the same rows in every run."""
    starts = [0, *range(FIRST_PIECE_BYTES, archive.length - FIRST_PIECE_BYTES, PIECE_BYTES), archive.length]
    return [Piece(archive, start, stop, header_limit) for start, stop in pairwise(starts)]


def _frame(parts: Sequence[_Numbered], scan: Scan) -> pl.DataFrame:
    wanted = [name for name in ROW_FIELDS if name in scan.columns or name == "offset"]
    rows = b"".join(numbered.part.rows for numbered in parts)
    frame = pl.read_csv(rows, has_header=False, schema={name: _SCHEMA[name] for name in ROW_FIELDS}).select(wanted)
    places = pl.DataFrame(
        [(name, first, first + part.row_count) for name, first, part in parts],
        ["filename", "first", "end"],
        orient="row",
    )
    places = places.select("filename", _position=pl.int_ranges("first", "end")).explode("_position")
    return frame.hstack(places).with_columns(_position=pl.when(pl.col("offset").is_null()).then("_position"))


def _parts(partition: Partition, scan: Scan) -> Iterator[tuple[Archive, Part]]:
    folder, limit = index_folder(), scan.limits.header_bytes
    entries = [CacheEntry(folder, archive, limit) for archive in partition]
    cached = [entry.load() for entry in entries]
    pieces = [[] if parts else pieces_of(archive, limit) for archive, parts in zip(partition, cached, strict=True)]
    results = _results(list(chain.from_iterable(pieces)), scan)
    for archive, entry, parts, own in zip(partition, entries, cached, pieces, strict=True):
        if parts:
            scan.progress(archive.length)
        for part in parts or entry.saving(_chained(own, results, scan)):
            yield archive, part


def _results(pieces: Sequence[Piece], scan: Scan) -> Iterator[Indexed]:
    if scan.stops_early and pieces:  # Not worth waiting for a worker.
        yield from index_pieces(pieces[:1])
        pieces = pieces[1:]
    tasks = list(_grouped(pieces, lambda piece: piece.stop - piece.start, PIECE_BYTES + FIRST_PIECE_BYTES * 2))
    for results in scan.map(index_pieces, tasks) if tasks else ():
        yield from results


def _chained(pieces: Iterable[Piece], results: Iterator[Indexed], scan: Scan) -> Iterator[Part]:
    """A result is used if it began where the last ended. Otherwise its piece is indexed again, from there."""
    reached = 0
    for piece, guess in zip(pieces, results, strict=False):
        if reached < piece.stop or piece.stop == 0:
            usable = guess.start == reached and guess.end is not None
            volume = Volume(piece.archive, piece.header_limit)
            for indexed in [guess] if usable else index_from(volume, reached, piece.stop):
                yield indexed.part
                reached = indexed.end or reached
        scan.progress(piece.stop - piece.start)


def _grouped[T](items: Iterable[T], size_of: Callable[[T], int], most: int) -> Iterator[tuple[T, ...]]:
    group: list[T] = []
    size = 0
    for item in items:
        cost = size_of(item) + _FILE_COST
        if group and size + cost > most:
            yield tuple(group)
            group, size = [], 0
        group.append(item)
        size += cost
    if group:
        yield tuple(group)
