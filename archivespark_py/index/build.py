"""The index of archives that come without one, as frames."""

from collections.abc import Generator, Sequence
from typing import NamedTuple

import polars as pl

from archivespark_py.formats.archive import Archive
from archivespark_py.index.chaining import grouped, parts_of
from archivespark_py.index.pieces import Part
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

_SCHEMA = INDEX_SCHEMA | BUILT_COLUMNS
_PARTITION_BYTES = 64 << 20
_FRAME_BYTES = 8 << 20

type Partition = tuple[Archive, ...]


class _Numbered(NamedTuple):
    filename: str
    first_row: int
    part: Part


def partitions(archives: Sequence[Archive]) -> list[Partition]:
    """Each large archive alone, and small ones together."""
    return list(grouped(archives, lambda archive: archive.length, _PARTITION_BYTES))


def scan(partition: Partition, scan: Scan, audit: bool = False) -> Generator[pl.DataFrame]:
    """The rows of these archives, in file order. An `audit` reads and checks every byte, and uses no cache."""
    waiting: list[_Numbered] = []
    size, number, last = 0, 0, None
    enough = 1 if scan.stops_early else _FRAME_BYTES
    for archive, part in parts_of(partition, scan, audit):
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
