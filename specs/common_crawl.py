"""Common Crawl: rows from its columnar index or its CDX API, payloads by byte range."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from archivespark_py.credentials import redact
from archivespark_py.errors import ArchiveSparkError, RecordError
from archivespark_py.formats.record import Record
from archivespark_py.index import columnar
from archivespark_py.index.parquet_table import TABLE, ParquetTable, Part, folder_values, is_published_table
from archivespark_py.index.scan import Scan
from archivespark_py.index.schema import INDEX_SCHEMA
from archivespark_py.limits import Limits
from archivespark_py.specs.base import Capture, DataSpec, Reader
from archivespark_py.specs.far_revisits import WithoutRevisits
from archivespark_py.storage.files import File, Location, absolute, is_remote, join

if TYPE_CHECKING:
    from archivespark_py.formats.archive import Archive
    from archivespark_py.specs.finder import ArchiveFinder

DATA = "https://data.commoncrawl.org"
INDEX_SERVER = "https://index.commoncrawl.org"
_BUCKET = "s3://commoncrawl"
_ANY_SIZE = 1 << 62
_QUERY_COLUMNS = {
    "content_mime_detected": ("mime-detected",),
    "content_languages": ("languages",),
    "content_charset": ("encoding", "charset"),
    "content_truncated": ("truncated",),
}


class CommonCrawlSpec(DataSpec):
    """Make one with `from_parquet`, `from_frame` or `from_query`.

    In each, `warc` is the folder or address that `warc_filename` is relative to: by default Common Crawl's own.
    """

    table_names = ("records", "ccindex")

    def __init__(self, name: str, warc: Location | None) -> None:
        self._name, self._warc = name, None if warc is None else _reachable(absolute(warc))
        self.locations = (self._warc,) if self._warc else ()
        self.remote = is_remote(self._warc or DATA)
        self._keeps_paths = self._warc in (None, DATA, _BUCKET)

    @staticmethod
    def from_parquet(
        path: Location | Iterable[Location], warc: Location | None = None, *, crawls: str | Sequence[str] | None = None
    ) -> CommonCrawlSpec:
        """The columnar index, any part of it, or a saved selection with some of its columns.

        `crawls` names the crawls to read where `path` is the whole table on a web server. By default, all.
        """
        return _Table([path] if isinstance(path, str | os.PathLike) else list(path), warc, crawls)

    @staticmethod
    def from_frame(frame: Any, warc: Location | None = None) -> CommonCrawlSpec:
        """Rows of the columnar index in a Polars, pandas or Spark frame, or in a CSV file such as Athena's."""
        if type(frame).__module__.startswith("pyspark.sql"):
            from archivespark_py.specs.spark_frame import SparkFrameSpec

            return SparkFrameSpec(frame, warc)
        return _Frame(frame, warc)

    @staticmethod
    def from_query(
        url: str,
        crawls: str | Sequence[str] | int = 1,
        *,
        match: str | None = None,
        warc: Location | None = None,
        server: str = INDEX_SERVER,
    ) -> CommonCrawlSpec:
        """What the CDX API lists for a URL, a prefix (`example.org/news/*`) or a domain (`*.example.org`).

        `crawls` is a name such as `CC-MAIN-2024-22`, a list of names, or how many of the latest crawls to search.
        """
        return _Query(url, crawls, match, warc, server)

    fromParquet, fromFrame, fromQuery = from_parquet, from_frame, from_query

    def reader(self, captures: pl.DataFrame) -> Reader:
        return self._reader(captures["filename"].unique())

    def read(self, captures: Sequence[Capture], limits: Limits) -> Iterable[Record | RecordError]:
        return self._reader({capture["filename"] for capture in captures})(captures, limits)

    def _reader(self, filenames: Iterable[str | None]) -> Reader:
        from archivespark_py.formats.archive_reader import ArchiveReader

        reader = ArchiveReader({name: self._archive(name) for name in sorted(filter(None, filenames))})
        return WithoutRevisits(reader) if self.resolves_revisits else reader

    def _archive(self, filename: str) -> Archive:
        """A crawl has tens of thousands of files, so a remote place is only asked whether it has the first."""
        from archivespark_py.formats.archive import Archive

        if self._warc is None and not filename.startswith("crawl-data/"):
            raise ArchiveSparkError(
                f"{self!r} names '{filename}', which is no file of Common Crawl. "
                "Load CommonCrawlSpec.from_parquet(index, warc=folder) with the folder that holds it."
            )
        place = self._warc or DATA
        if self._keeps_paths and ".." not in filename:
            return Archive(filename, File(join(place, filename), _ANY_SIZE, ""))
        entry = self._finder.find(filename, None)
        if not entry:
            raise ArchiveSparkError(f"The index names '{filename}', which is not in '{place}'. Check warc=.")
        self._keeps_paths = self.remote and entry.path == join(place, filename)
        return entry.as_archive(filename)

    @cached_property
    def _finder(self) -> ArchiveFinder:
        from archivespark_py.specs.finder import ArchiveFinder

        return ArchiveFinder([self._warc or DATA])

    def __repr__(self) -> str:
        return f"CommonCrawlSpec({redact(self._name)})"


class _Table(CommonCrawlSpec):
    def __init__(self, paths: Sequence[Location], warc: Location | None, crawls: str | Sequence[str] | None) -> None:
        if not paths:
            raise ArchiveSparkError("The list of Parquet files is empty. Pass a file, pattern or folder.")
        locations = [_reachable(absolute(path)) for path in paths]
        root, is_table, _ = locations[0].partition(TABLE)
        super().__init__(repr(locations[0]), root if warc is None and is_table and is_remote(root) else warc)
        self.locations += tuple(locations)
        published = list(filter(is_published_table, locations))
        if crawls is not None and not published:
            raise ArchiveSparkError("crawls= is for the table on a web server. Here, filter on the column crawl.")
        named = [folder_values(f"{location}/").get("crawl") or "" for location in published]
        if crawls is None and not all(named):
            crawls = _known_crawls(INDEX_SERVER) if root == DATA else None
            if crawls is None:
                raise ArchiveSparkError(f"'{locations[0]}' cannot be listed. Name its crawls with crawls=.")
        self._table = ParquetTable(locations, list(dict.fromkeys(_names(crawls or named))))
        self._columns = _own(self._table.schema)
        # To find a revisit's original, the engine would download the whole index, 300 GB for each crawl.
        self.resolves_revisits = any(is_remote(location) and TABLE in location for location in locations)

    def columns(self) -> Mapping[str, pl.DataType]:
        return self._columns

    def partitions(self, scan: Scan) -> Sequence[Part]:
        return self._table.parts(scan)

    def scan(self, partition: Part, scan: Scan) -> Iterator[pl.DataFrame]:
        frames = partition.frames(self._table.selection(scan))
        return (columnar.with_our_columns(frame, scan.columns) for frame in frames)


class _Frame(CommonCrawlSpec):
    def __init__(self, frame: Any, warc: Location | None) -> None:
        is_file = isinstance(frame, str | os.PathLike)
        super().__init__(repr(os.fspath(frame)) if is_file else "frame", warc)
        name = self._name if is_file else "The frame"
        rows = _csv_rows(frame) if is_file else _frame_rows(frame)
        columnar.check_is_index(rows.columns, name)
        self._rows = columnar.with_proper_types(rows, name)

    def columns(self) -> Mapping[str, pl.DataType]:
        return _own(self._rows.schema)

    def scan(self, partition: None, scan: Scan) -> Iterator[pl.DataFrame]:
        return (columnar.with_our_columns(rows, scan.columns) for rows in self._rows.iter_slices(250_000))


class _Query(CommonCrawlSpec):
    def __init__(
        self, url: str, crawls: str | Sequence[str] | int, match: str | None, warc: Location | None, server: str
    ) -> None:
        from archivespark_py.index.cdx_listing import CdxListing

        super().__init__(f"{url!r}, crawls={crawls!r}", warc)
        if not crawls or (isinstance(crawls, int) and not 0 < crawls < 1000):
            raise ArchiveSparkError(f"crawls={crawls!r} is no crawl. Pass names like 'CC-MAIN-2024-22', or a count.")
        names = _known_crawls(server)[:crawls] if isinstance(crawls, int) else _names(crawls)
        self._listings: dict[str, CdxListing] = {
            name: replace(CdxListing.of(join(server, f"{name}-index"), url, match), extras=_QUERY_COLUMNS)
            for name in names
        }

    def columns(self) -> Mapping[str, pl.DataType]:
        return dict.fromkeys((*_QUERY_COLUMNS, "crawl"), pl.String())

    def partitions(self, scan: Scan) -> Sequence[str]:
        return list(self._listings)

    def scan(self, partition: str, scan: Scan) -> Iterator[pl.DataFrame]:
        return (frame.with_columns(crawl=pl.lit(partition)) for frame in self._listings[partition].frames(scan))


def _own(schema: Mapping[str, pl.DataType]) -> dict[str, pl.DataType]:
    return {name: dtype for name, dtype in schema.items() if name not in INDEX_SCHEMA}


def _names(crawls: str | Sequence[str]) -> list[str]:
    return [name.strip().upper() for name in ([crawls] if isinstance(crawls, str) else crawls)]


def _reachable(location: str) -> str:
    """The bucket needs AWS credentials; the web server has the same files and needs none."""
    if f"{location}/".startswith(f"{_BUCKET}/"):
        from archivespark_py.storage.object_stores import has_aws_credentials

        location = location if has_aws_credentials() else DATA + location.removeprefix(_BUCKET)
    return location.rstrip("/") if is_remote(location) else location


def _known_crawls(server: str) -> list[str]:
    """Newest first."""
    import orjson

    from archivespark_py.storage import http

    address = join(server, "collinfo.json")
    try:
        return [crawl["id"] for crawl in orjson.loads(http.Client().get(address, http.document))]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ArchiveSparkError(
            f"Cannot read the list of crawls at '{address}': {error}. Name them with crawls=."
        ) from None


def _csv_rows(location: Location) -> pl.DataFrame:
    from archivespark_py.index.saved_tables import read_text, table_with

    rows = table_with(read_text(location), ("warc_filename", "url"), location)
    if rows is None:
        raise ArchiveSparkError(
            f"'{location}' has no header with warc_filename or url. Save the result with its header."
        )
    rows = rows.rename(lambda name: "_".join(name.lower().split()))
    for stray in rows.get_column("url", default=pl.Series([], dtype=pl.String)).str.extract("^([^:]+)$").drop_nulls():
        raise ArchiveSparkError(f"'{location}' has {stray!r} under url, which is no URL. Remove that row.")
    return rows


def _frame_rows(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    try:
        return pl.DataFrame(frame)
    except (TypeError, ValueError) as error:
        raise ArchiveSparkError(
            f"Cannot read a {type(frame).__name__} as rows: {error}. Pass a Polars or pandas frame."
        ) from None
