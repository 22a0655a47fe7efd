"""Reading a Parquet index that is elsewhere: its footers, then only the columns of row groups that can match."""

import io
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import accumulate
from tempfile import NamedTemporaryFile
from threading import Thread
from typing import IO, Any

import polars as pl

from archivespark_py.index.parquet_parts import FolderValues, Selection, in_shares, reading, scan_as_stored
from archivespark_py.index.row_groups import possible_groups
from archivespark_py.storage.concurrency import THREADS, concurrently
from archivespark_py.storage.files import File, Range, describe
from archivespark_py.storage.remote_files import read_exactly

_USUAL_FOOTER = 64 << 10


@dataclass(frozen=True, slots=True)
class _RowGroup:
    """`tested` and `others` are the bytes of the columns that a selection's conditions need, and of its other ones."""

    file: File
    given: FolderValues
    first_row: int
    rows: int
    tested: Sequence[Range]
    others: Sequence[Range]

    @property
    def size(self) -> int:
        return sum(length for _, _, length in (*self.tested, *self.others))

    def selected(self, selection: Selection, threads: int) -> pl.DataFrame | None:
        with reading(self.file.path), _sparse_copy(self.file) as copy:
            _fill(copy, self.file, self.tested, threads)
            if (
                self.tested
                and self.others
                and not self._rows(copy, replace(selection, columns=selection.tested)).height
            ):
                return None
            _fill(copy, self.file, self.others, threads)
            return self._rows(copy, selection)

    def _rows(self, copy: IO[bytes], selection: Selection) -> pl.DataFrame:
        """Asked for no stored column, Polars would count the rows of any one, fetched or not."""
        stored = scan_as_stored(copy.name).slice(self.first_row, self.rows)
        fetched = [name for name in stored.collect_schema() if name in (*selection.columns, *selection.tested)]
        if not fetched:
            stored, fetched = pl.select(_row=pl.int_range(self.rows)).lazy(), ["_row"]
        kept = list(dict.fromkeys((*selection.columns, *fetched)))
        return selection.rows(stored, self.given).select(kept).collect().select(selection.columns)


@dataclass(frozen=True)
class RemotePart:
    """Row groups that are fetched side by side. If they are few, so are the columns of each."""

    groups: Sequence[_RowGroup]

    def frames(self, selection: Selection) -> Iterator[pl.DataFrame]:
        threads = max(THREADS // len(self.groups), 1)
        frames = concurrently(lambda group: group.selected(selection, threads), self.groups, lambda group: group.size)
        return (frame for frame in frames if frame is not None)


def remote_schemas(paths: Sequence[str]) -> Iterator[Mapping[str, pl.DataType]]:
    def schema_of(path: str) -> Mapping[str, pl.DataType]:
        with reading(path):
            return scan_as_stored(io.BytesIO(_footer(describe(path)))).collect_schema()

    # `remote_parts` needs it next, and it takes as long to import as the footers take to arrive.
    Thread(target=import_module, args=("pyarrow.parquet",)).start()
    return concurrently(schema_of, paths)


def remote_parts(files: Mapping[str, FolderValues], selection: Selection) -> Iterator[RemotePart]:
    from pyarrow.parquet import read_metadata

    def groups_of(path: str) -> list[_RowGroup]:
        with reading(path):
            file = describe(path)
            metadata = read_metadata(io.BytesIO(_footer(file)))
        stored = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
        starts = [0, *accumulate(group.num_rows for group in stored)]
        others = {*selection.columns} - {*selection.tested}
        return [
            _RowGroup(
                file,
                files[path],
                starts[at],
                stored[at].num_rows,
                _chunks(path, stored[at], selection.tested),
                _chunks(path, stored[at], others),
            )
            for at in possible_groups(metadata, selection.schema, selection.conditions)
        ]

    groups = [group for some in concurrently(groups_of, files) for group in some]
    return map(RemotePart, in_shares(groups))


def _footer(file: File) -> bytes:
    """The end of a file, with all its metadata. That is followed by its length and `PAR1`."""

    def last(count: int) -> bytes:
        return read_exactly(file, [(file.path, max(file.size - count, 0), min(count, file.size))])[0]

    tail = last(_USUAL_FOOTER)
    if not tail.endswith(b"PAR1"):
        raise ValueError("it does not end like a Parquet file")
    size = int.from_bytes(tail[-8:-4], "little") + 12
    return tail if size <= len(tail) else last(size)


def _chunks(path: str, group: Any, names: Collection[str]) -> list[Range]:
    """Where these columns of a row group are. A nested column has a chunk for each of its leaves."""
    return [
        (path, min(filter(None, (chunk.dictionary_page_offset, chunk.data_page_offset))), chunk.total_compressed_size)
        for chunk in map(group.column, range(group.num_columns))
        if any(f"{chunk.path_in_schema}.".startswith(f"{name}.") for name in names)
    ]


@contextmanager
def _sparse_copy(file: File) -> Iterator[IO[bytes]]:
    """A file of the same size with only the footer, so that Polars can decode whatever else is fetched into it."""
    with NamedTemporaryFile(prefix="archivespark-", delete_on_close=False) as copy:
        footer = _footer(file)
        copy.seek(file.size - len(footer))
        copy.write(footer)
        copy.flush()
        yield copy


def _fill(copy: IO[bytes], file: File, ranges: Sequence[Range], threads: int) -> None:
    for (_, offset, _), content in zip(ranges, read_exactly(file, ranges, threads), strict=True):
        copy.seek(offset)
        copy.write(content)
    copy.flush()
