"""Reading some of the files of a Parquet index, here or elsewhere."""

import io
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, groupby
from typing import IO, Any

import polars as pl

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.index.row_groups import possible_groups
from archivespark_py.limits import MIB
from archivespark_py.storage.files import File, Range, describe, is_remote

_PART_BYTES = 1024 * MIB
_USUAL_FOOTER = 64 << 10


@dataclass(frozen=True)
class Selection:
    """The `columns` of the rows that meet `conditions`, in the types of the whole table's `schema`."""

    schema: Mapping[str, pl.DataType]
    columns: Sequence[str]
    conditions: Sequence[pl.Expr]

    @cached_property
    def tested(self) -> list[str]:
        return sorted({name for condition in self.conditions for name in condition.meta.root_names()})

    def rows(self, stored: pl.LazyFrame, given: Mapping[str, str]) -> pl.LazyFrame:
        """A column that the file lacks has the value `given` by its folder, or is null."""
        present = stored.collect_schema()
        conformed = stored.with_columns(
            (pl.col(name) if name in present else pl.lit(given.get(name))).cast(self.schema[name]).alias(name)
            for name in dict.fromkeys((*self.columns, *self.tested))
            if present.get(name) != self.schema[name]
        )
        return conformed.filter(pl.lit(True), *self.conditions)


@dataclass(frozen=True)
class LocalPart:
    """Files with one schema, from one folder."""

    paths: Sequence[str]
    given: Mapping[str, str]

    def frames(self, selection: Selection) -> Iterator[pl.DataFrame]:
        with _reading(self.paths[0] if len(self.paths) == 1 else f"{self.paths[0]}' … '{self.paths[-1]}"):
            stored = _scan(list(self.paths))
            yield from selection.rows(stored, self.given).select(selection.columns).collect_batches()


@dataclass(frozen=True, slots=True)
class _RowGroup:
    """`tested` and `others` are the bytes of the columns that a selection's conditions need, and of its other ones."""

    file: File
    first_row: int
    rows: int
    tested: Sequence[Range]
    others: Sequence[Range]

    @property
    def size(self) -> int:
        return sum(length for _, _, length in (*self.tested, *self.others))


@dataclass(frozen=True)
class RemotePart:
    """Row groups from one folder, fetched side by side."""

    groups: Sequence[_RowGroup]
    given: Mapping[str, str]

    def frames(self, selection: Selection) -> Iterator[pl.DataFrame]:
        from archivespark_py.storage.concurrency import concurrently

        def read(group: _RowGroup) -> pl.DataFrame | None:
            with _reading(group.file.path), _sparse_copy(group.file) as copy:
                _fill(copy, group.file, group.tested)
                if group.tested and self._rows(copy, group, replace(selection, columns=selection.tested)).is_empty():
                    return None
                _fill(copy, group.file, group.others)
                return self._rows(copy, group, selection)

        frames = concurrently(read, self.groups, lambda group: group.size)
        return (frame for frame in frames if frame is not None)

    def _rows(self, copy: IO[bytes], group: _RowGroup, selection: Selection) -> pl.DataFrame:
        """Asked for no stored column, Polars would count the rows of any one, fetched or not."""
        stored = _scan(copy.name).slice(group.first_row, group.rows)
        fetched = [name for name in stored.collect_schema() if name in (*selection.columns, *selection.tested)]
        if not fetched:
            stored, fetched = pl.select(_row=pl.int_range(group.rows)).lazy(), ["_row"]
        kept = list(dict.fromkeys((*selection.columns, *fetched)))
        return selection.rows(stored, self.given).select(kept).collect().select(selection.columns)


def local_parts(paths: Sequence[str], given: Mapping[str, str]) -> Iterator[LocalPart]:
    for _, alike in groupby(paths, schema_of):
        for some in _in_shares(list(map(describe, alike))):
            yield LocalPart([file.path for file in some], given)


def remote_parts(paths: Sequence[str], given: Mapping[str, str], selection: Selection) -> Iterator[RemotePart]:
    from pyarrow.parquet import read_metadata

    from archivespark_py.storage.concurrency import concurrently

    def groups_of(path: str) -> list[_RowGroup]:
        with _reading(path):
            file = describe(path)
            metadata = read_metadata(io.BytesIO(_footer(file)))
        stored = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
        starts = [0, *accumulate(group.num_rows for group in stored)]
        others = {*selection.columns} - {*selection.tested}
        return [
            _RowGroup(
                file,
                starts[at],
                stored[at].num_rows,
                _chunks(path, stored[at], selection.tested),
                _chunks(path, stored[at], others),
            )
            for at in possible_groups(metadata, selection.schema, selection.conditions)
        ]

    groups = [group for some in concurrently(groups_of, paths) for group in some]
    return (RemotePart(some, given) for some in _in_shares(groups))


def schema_of(path: str) -> Mapping[str, pl.DataType]:
    with _reading(path):
        return _scan(io.BytesIO(_footer(describe(path))) if is_remote(path) else path).collect_schema()


def _scan(source: str | list[str] | io.BytesIO) -> pl.LazyFrame:
    return pl.scan_parquet(source, glob=False, hive_partitioning=False)


def _in_shares[T: (File, _RowGroup)](items: Sequence[T]) -> Iterator[list[T]]:
    share: list[T] = []
    size = 0
    for item in items:
        if share and size + item.size > _PART_BYTES:
            yield share
            share, size = [], 0
        share.append(item)
        size += item.size
    if share:
        yield share


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        raise ArchiveSparkError(
            f"Cannot read '{path}' as Parquet: {cause}. Check that it is there and whole."
        ) from None


def _footer(file: File) -> bytes:
    """The end of a file, with all its metadata. That is followed by its length and `PAR1`."""
    from archivespark_py.storage.remote_files import read_exactly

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
    from tempfile import NamedTemporaryFile

    with NamedTemporaryFile(prefix="archivespark-", delete_on_close=False) as copy:
        footer = _footer(file)
        copy.seek(file.size - len(footer))
        copy.write(footer)
        copy.flush()
        yield copy


def _fill(copy: IO[bytes], file: File, ranges: Sequence[Range]) -> None:
    from archivespark_py.storage.remote_files import read_exactly

    for (_, offset, _), content in zip(ranges, read_exactly(file, ranges), strict=True):
        copy.seek(offset)
        copy.write(content)
    copy.flush()
