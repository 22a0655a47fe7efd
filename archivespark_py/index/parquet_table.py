"""An index in Parquet files, whose schemas may differ and whose folders may be named `crawl=…/subset=…`."""

import gzip
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING
from urllib.parse import unquote

import polars as pl

from archivespark_py.credentials import redact
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.index import columnar
from archivespark_py.index.parquet_parts import LocalPart, Selection, local_parts, schema_of
from archivespark_py.index.scan import Scan
from archivespark_py.storage.files import is_http, is_remote, join, list_files

if TYPE_CHECKING:
    from archivespark_py.index.parquet_ranges import RemotePart

type Part = LocalPart | RemotePart

TABLE = "/cc-index/table/cc-main/warc"
_FOLDER_VALUE = re.compile(r"(?<=[/\\])([A-Za-z]\w*)=([^/\\]+)(?=[/\\])")
_NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"
_NO_TABLE_PART = re.compile(r"^_|\.(crc|json|txt|md|csv|metadata|html|gz)$")
# Where Spark and Delta Lake keep unfinished parts and their own tables.
_NO_TABLE_FOLDER = re.compile(r"[/\\]_(temporary|delta_log|spark_metadata)[/\\]")
_MOST_SCHEMAS_READ = {False: 2000, True: 30}


class ParquetTable:
    """The files at some locations. Common Crawl's server lists no folders, so each crawl's list of paths is read."""

    def __init__(self, locations: Sequence[str], crawls: Sequence[str]) -> None:
        self._locations, self._crawls = locations, crawls
        paths = self._paths(self._crawls[:1])
        remote = any(map(is_remote, paths))
        sample = [*paths[: -1 : -(-len(paths) // _MOST_SCHEMAS_READ[remote])], paths[-1]]
        found = {tuple(one.items()): None for one in _schemas_of(sample)}
        frames = [pl.DataFrame(schema=dict(one)).cast({pl.Datetime: columnar.FETCH_TIME}) for one in found]
        schema = dict(pl.concat(frames, how="diagonal_relaxed").schema)
        columnar.check_is_index(schema, f"'{redact(sample[0])}'")
        if "url_surtkey" in schema and (len(sample) < len(paths) or len(self._crawls) > 1):
            schema |= columnar.ADDED_OVER_THE_YEARS
        given = dict.fromkeys(name for path in paths for name in folder_values(path) if name not in schema)
        # Every column of any file, in a type that holds its values in all of them.
        self.schema = schema | {name: pl.Int64() if name in columnar.INTEGERS else pl.String() for name in given}
        self._everywhere = set(schema).intersection(*(frame.columns for frame in frames))

    def selection(self, scan: Scan) -> Selection:
        columns = columnar.stored_columns(scan.columns, self.schema)
        return Selection(self.schema, columns, columnar.conditions(scan, self.schema, self._everywhere))

    def parts(self, scan: Scan) -> list[Part]:
        selection = self.selection(scan)
        crawls = _passing([{"crawl": crawl} for crawl in self._crawls], selection)
        paths = self._paths([self._crawls[at] for at in crawls])
        paths = [paths[at] for at in _passing(list(map(folder_values, paths)), selection)]
        parts: list[Part] = []
        for given, some in groupby((path for path in paths if not is_remote(path)), folder_values):
            parts += local_parts(list(some), given)
        if remote := {path: folder_values(path) for path in paths if is_remote(path)}:
            from archivespark_py.index.parquet_ranges import remote_parts

            parts += remote_parts(remote, selection)
        return parts

    def _paths(self, crawls: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(path for location in self._locations for path in _paths_at(location, crawls)))


def is_published_table(location: str) -> bool:
    """Whether it is a folder of the table as Common Crawl and its mirrors lay it out."""
    return is_http(location) and TABLE in location and not location.endswith(".parquet")


def folder_values(path: str) -> dict[str, str | None]:
    """Spark, Athena and Polars write `text/html` into a folder's name as `text%2Fhtml`."""
    pairs = _FOLDER_VALUE.findall(unquote(path.partition("?")[0]) if is_http(path) else path)
    return {name: None if value == _NULL_FOLDER else unquote(value) for name, value in pairs}


def _schemas_of(paths: Sequence[str]) -> Iterator[Mapping[str, pl.DataType]]:
    yield from (schema_of(path) for path in paths if not is_remote(path))
    if remote := list(filter(is_remote, paths)):
        from archivespark_py.index.parquet_ranges import remote_schemas

        yield from remote_schemas(remote)


def _paths_at(location: str, crawls: Sequence[str]) -> list[str]:
    if is_published_table(location):
        return [path for crawl in crawls for path in _published_paths(location, crawl)]
    if is_http(location) and location.endswith(".parquet") and "*" not in location:
        return [location]  # Unasked, since a filter may yet rule it out.
    paths = [
        file.path
        for file in list_files(location)
        if file.named or not (_NO_TABLE_PART.search(file.name) or _NO_TABLE_FOLDER.search(file.path))
    ]
    if not paths:
        raise ArchiveSparkError(f"'{location}' holds no Parquet file. Check the folder.")
    return paths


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


def _passing(values: Sequence[Mapping[str, str | None]], selection: Selection) -> list[int]:
    """The positions of those values that the conditions on nothing but their names let through."""
    frame = pl.DataFrame(values, infer_schema_length=None)
    texts = (name for name in frame.columns if selection.schema.get(name) == pl.String)
    known = {name for name in texts if not frame[name].has_nulls()}
    passing = pl.repeat(True, len(values), eager=True)
    for condition in selection.conditions:
        if known.issuperset(condition.meta.root_names()):
            passing &= frame.select(condition).to_series()
    return passing.arg_true().to_list()
