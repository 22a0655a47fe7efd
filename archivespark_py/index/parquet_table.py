"""An index in Parquet files, whose schemas may differ and whose folders may be named `crawl=…/subset=…`."""

import gzip
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import unquote

import polars as pl

from archivespark_py.credentials import redact
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.index import columnar
from archivespark_py.index.row_groups import possible_groups
from archivespark_py.index.scan import Scan
from archivespark_py.storage.concurrency import concurrently
from archivespark_py.storage.files import is_http, is_remote, join, list_files

TABLE = "/cc-index/table/cc-main/warc"
_FOLDER_VALUE = re.compile(r"(?<=[/\\])([A-Za-z]\w*)=([^/\\]+)(?=[/\\])")
_NO_TABLE_PART = re.compile(r"^_|\.(crc|json|txt|md|csv|metadata|html|gz)$")
_MOST_SCHEMAS_READ = {False: 2000, True: 16}


@dataclass(frozen=True, slots=True)
class Part:
    """A file, and for a remote one the row groups to read."""

    path: str
    row_groups: Sequence[int] = ()


class ParquetTable:
    """The files at some locations. Common Crawl's server lists no folders, so each crawl's list of paths is read."""

    def __init__(self, locations: Sequence[str], crawls: Sequence[str]) -> None:
        self._locations, self._crawls = locations, crawls

    @cached_property
    def schema(self) -> dict[str, pl.DataType]:
        """Every column of any file, in a type that holds its values in all of them."""
        paths = self._paths(self._crawls[:1])
        remote = any(map(is_remote, paths))
        sample = [*paths[: -1 : -(-len(paths) // _MOST_SCHEMAS_READ[remote])], paths[-1]]
        found = {tuple(one.items()): None for one in (concurrently if remote else map)(_schema_of, sample)}
        frames = [pl.DataFrame(schema=dict(one)).cast({pl.Datetime: columnar.FETCH_TIME}) for one in found]
        schema = dict(pl.concat(frames, how="diagonal_relaxed").schema)
        columnar.check_is_index(schema, f"'{redact(sample[0])}'")
        if "url_surtkey" in schema and (len(sample) < len(paths) or len(self._crawls) > 1):
            schema |= columnar.ADDED_OVER_THE_YEARS
        return schema | {name: pl.String() for path in paths for name in folder_values(path) if name not in schema}

    def parts(self, scan: Scan) -> list[Part]:
        conditions = columnar.conditions(scan, self.schema)
        crawls = _passing([{"crawl": crawl} for crawl in self._crawls], conditions)
        paths = self._paths([self._crawls[at] for at in crawls])
        paths = [paths[at] for at in _passing(list(map(folder_values, paths)), conditions)]
        if not any(map(is_remote, paths)):
            return list(map(Part, paths))

        def pruned(path: str) -> Part:
            with _remote_file(path) as file:
                return Part(path, possible_groups(file.metadata, self.schema, conditions))

        return [part for part in concurrently(pruned, paths) if part.row_groups]

    def frames(self, part: Part, scan: Scan) -> Iterator[pl.DataFrame]:
        conditions = columnar.conditions(scan, self.schema)
        columns = columnar.stored_columns(scan.columns, self.schema)
        tested = sorted({name for condition in conditions for name in condition.meta.root_names()})

        def selected(stored: pl.LazyFrame, names: Sequence[str]) -> pl.LazyFrame:
            return self._conformed(stored, part.path, [*names, *tested]).filter(pl.lit(True), *conditions).select(names)

        if not part.row_groups:
            with _reading(part.path):
                stored = pl.scan_parquet(part.path, glob=False, hive_partitioning=False)
                yield from selected(stored, columns).collect_batches()
            return
        with _remote_file(part.path) as file:
            for group in part.row_groups:
                # The other columns are fetched only for a row group that has a wanted row.
                stored_frame = _read_group(file, group, tested)
                if not selected(stored_frame.lazy(), tested).head(1).collect().is_empty() or not tested:
                    others = _read_group(file, group, [name for name in columns if name not in tested])
                    yield selected(stored_frame.with_columns(others).lazy(), columns).collect()

    def _conformed(self, stored: pl.LazyFrame, path: str, names: Sequence[str]) -> pl.LazyFrame:
        present, given = stored.collect_schema(), folder_values(path)
        return stored.with_columns(
            (pl.col(name) if name in present else pl.lit(given.get(name))).cast(self.schema[name]).alias(name)
            for name in dict.fromkeys(names)
            if present.get(name) != self.schema[name]
        )

    def _paths(self, crawls: Sequence[str]) -> list[str]:
        paths = []
        for location in self._locations:
            if is_published_table(location):
                paths += [path for crawl in crawls for path in _published_paths(location, crawl)]
                continue
            files = [file for file in list_files(location) if file.named or not _NO_TABLE_PART.search(file.name)]
            if not files:
                raise ArchiveSparkError(f"'{redact(location)}' holds no Parquet file. Check the folder.")
            paths += [file.path for file in files]
        return list(dict.fromkeys(paths))


def is_published_table(location: str) -> bool:
    """Whether it is a folder of the table as Common Crawl and its mirrors lay it out."""
    return is_http(location) and TABLE in location and not location.endswith(".parquet")


def folder_values(path: str) -> dict[str, str]:
    return dict(_FOLDER_VALUE.findall(unquote(path.partition("?")[0]) if is_http(path) else path))


def _published_paths(location: str, crawl: str) -> list[str]:
    from archivespark_py.storage import http

    root, _, below = unquote(location).partition(TABLE)
    address = join(root, f"crawl-data/{crawl}/cc-index-table.paths.gz")
    try:
        listed = gzip.decompress(http.Client().get(address, http.document)).decode().split()
    except (OSError, EOFError) as error:
        raise ArchiveSparkError(redact(f"Cannot read '{address}': {error}. Check the name of the crawl.")) from None
    start = f"{TABLE[1:]}{below.partition('*')[0].rstrip('/')}/"
    paths = [join(root, path) for path in sorted(listed) if path.startswith(start)]
    if not paths and folder_values(f"{location}/").get("crawl", crawl) == crawl:
        raise ArchiveSparkError(redact(f"'{address}' lists no file under '{location}'. Check the spelling."))
    return paths


def _passing(values: Sequence[Mapping[str, str]], conditions: Sequence[pl.Expr]) -> list[int]:
    """The positions of those values that the conditions on nothing but their names let through."""
    frame = pl.DataFrame(values, infer_schema_length=None)
    known = {name for name in frame.columns if not frame[name].has_nulls()}
    passing = pl.repeat(True, len(values), eager=True)
    for condition in conditions:
        if known.issuperset(condition.meta.root_names()):
            passing &= frame.select(condition).to_series()
    return passing.arg_true().to_list()


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        raise ArchiveSparkError(
            redact(f"Cannot read '{path}' as Parquet: {cause}. Check that it is there and whole.")
        ) from None


@contextmanager
def _remote_file(path: str) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    from archivespark_py.storage.remote_files import RemoteStream

    with _reading(path), ParquetFile(RemoteStream(path, read_ahead=False), pre_buffer=False) as file:
        yield file


def _schema_of(path: str) -> Mapping[str, pl.DataType]:
    if not is_remote(path):
        with _reading(path):
            return pl.scan_parquet(path, glob=False, hive_partitioning=False).collect_schema()
    with _remote_file(path) as file:
        return pl.DataFrame(file.schema_arrow.empty_table()).schema


def _read_group(file: Any, group: int, columns: Sequence[str]) -> pl.DataFrame:
    """With a column of row numbers, since a frame without columns forgets its height."""
    numbers = pl.int_range(file.metadata.row_group(group).num_rows, eager=True).alias("_row").to_frame()
    present = [name for name in columns if name in file.schema_arrow.names]
    return numbers.with_columns(pl.DataFrame(file.read_row_group(group, present, use_threads=False)))
