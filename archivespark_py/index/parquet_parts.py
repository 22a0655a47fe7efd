"""Reading some of the files of a Parquet index. Those that are elsewhere are read by `parquet_ranges`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import IO, Protocol

import polars as pl

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.limits import MIB
from archivespark_py.storage.files import describe

type FolderValues = Mapping[str, str | None]

_PART_BYTES = 1024 * MIB


@dataclass(frozen=True)
class Selection:
    """The `columns` of the rows that meet `conditions`, in the types of the whole table's `schema`."""

    schema: Mapping[str, pl.DataType]
    columns: Sequence[str]
    conditions: Sequence[pl.Expr]

    @cached_property
    def tested(self) -> list[str]:
        return sorted({name for condition in self.conditions for name in condition.meta.root_names()})

    def rows(self, stored: pl.LazyFrame, given: FolderValues) -> pl.LazyFrame:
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
    given: FolderValues

    def frames(self, selection: Selection) -> Iterator[pl.DataFrame]:
        with reading(self.paths[0] if len(self.paths) == 1 else f"{self.paths[0]}' … '{self.paths[-1]}"):
            stored = scan_as_stored(list(self.paths))
            yield from selection.rows(stored, self.given).select(selection.columns).collect_batches()


def local_parts(paths: Sequence[str], given: FolderValues) -> Iterator[LocalPart]:
    for _, alike in groupby(paths, schema_of):
        for some in in_shares(list(map(describe, alike))):
            yield LocalPart([file.path for file in some], given)


def schema_of(path: str) -> Mapping[str, pl.DataType]:
    with reading(path):
        return scan_as_stored(path).collect_schema()


def scan_as_stored(source: str | list[str] | IO[bytes]) -> pl.LazyFrame:
    return pl.scan_parquet(source, glob=False, hive_partitioning=False)


class _Sized(Protocol):
    @property
    def size(self) -> int: ...


def in_shares[T: _Sized](items: Sequence[T]) -> Iterator[list[T]]:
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
def reading(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        raise ArchiveSparkError(
            f"Cannot read '{path}' as Parquet: {cause}. Check that it is there and whole."
        ) from None
