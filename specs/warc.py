"""WARC and ARC files, with a CDX index or without."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse
from typing import Any

import polars as pl

from archivespark_py.errors import ArchiveSparkError, RecordError
from archivespark_py.formats.kinds import ARCHIVE_EXTENSION, has_archive_name
from archivespark_py.formats.record import Record
from archivespark_py.limits import Limits
from archivespark_py.specs.base import Capture, DataSpec, Reader
from archivespark_py.specs.cdx import CdxSpec, only_indexes
from archivespark_py.specs.collection import Contents, FileCollection, places_beside
from archivespark_py.specs.finder import ArchiveFinder, folder_of
from archivespark_py.specs.survey import (
    Holdings,
    Index,
    Locations,
    absolute_locations,
    filenames_in,
    index_stem,
    one_form_each,
)
from archivespark_py.storage.files import File, is_remote, list_files


class NothingToLoad(ArchiveSparkError):
    """The files hold no archive and no CDX index."""

    def __init__(self, message: str, parquet: Sequence[File] = ()) -> None:
        super().__init__(message)
        self.parquet = parquet


class WarcSpec(FileCollection):
    """Archives and whatever lies with them.

    Archives are the authority on their own captures, so they are indexed even if an index file lies beside them,
    which might be stale or a selection. Index files add only the rows of other archives.
    """

    @staticmethod
    def from_files(
        path: Locations | None = None, warc: Locations | None = None, *, cdx: Locations | None = None
    ) -> WarcSpec:
        """`from_files(warc)` builds and caches an index when needed; `from_files(cdx, warc)` uses yours.

        Each argument is a path, glob, folder or URL, or a list of them.
        """
        given = [location for location in (cdx, path, warc) if location is not None]
        if len(given) not in (1, 2):
            raise ArchiveSparkError("Call WarcSpec.from_files(warc) or WarcSpec.from_files(cdx, warc).")
        return WarcSpec(*given) if len(given) == 1 else IndexedWarcSpec(*given)

    @staticmethod
    def from_files_with_cdx(folder: Locations) -> WarcSpec:
        """A folder of archives and their index files. Only archives that no index names are indexed."""
        return FolderWithCdxSpec(folder)

    @staticmethod
    def from_wayback(url: str, match_prefix: bool = False, start: Any = None, end: Any = None) -> DataSpec:
        """The Wayback Machine's captures of a URL, or of all URLs that start with it."""
        from archivespark_py.specs.cdx_server import CdxServerSpec

        return CdxServerSpec(url, match="prefix" if match_prefix else None, start=start, end=end)

    @staticmethod
    def from_wayback_by_cdx_query(query_url: str, replay: str | None = None) -> DataSpec:
        """The captures that a whole CDX server address lists."""
        from archivespark_py.specs.cdx_server import CdxServerSpec

        return CdxServerSpec.from_query_url(query_url, replay=replay)

    @staticmethod
    def from_wayback_with_local_cdx(cdx: Locations, replay: str | None = None) -> DataSpec:
        """Rows from index files; payloads from the Wayback Machine, or from the `replay` address."""
        return ReplayedCdxSpec(cdx, replay)

    fromFiles = from_files
    fromFilesWithCdx = from_files_with_cdx
    fromWayback = from_wayback
    fromWaybackByCdxQuery = from_wayback_by_cdx_query
    fromWaybackWithLocalCdx = from_wayback_with_local_cdx

    def _contents(self, holdings: Holdings) -> Contents:
        archives = holdings.all_archives
        if not archives and not holdings.indexes:
            detail = f" ({holdings.problems[0].reason})" if holdings.problems else ""
            raise NothingToLoad(
                f"'{self.given[0]}' holds no WARC, ARC, WACZ or CDX file{detail}. Check the path.", holdings.parquet
            )
        return Contents(
            holdings,
            places_beside(holdings.indexes),
            unindexed=holdings.archives,
            superseded=frozenset(archive.name for archive in archives),
            needs_all_archives=not archives or all(index.entry.file.named for index in holdings.indexes),
        )


class IndexedWarcSpec(WarcSpec):
    """The rows of index files, whose archives are opened only for payloads."""

    def __init__(self, cdx: Locations, warc: Locations) -> None:
        self.places = absolute_locations(warc)
        for place in self.places:
            if not is_remote(place) and not os.path.exists(place):
                list_files(place)  # Raises, unless it is a pattern that matches.
        super().__init__(cdx)
        self.remote = any(map(is_remote, self.places))

    @property
    def locations(self) -> tuple[str, ...]:  # type: ignore[override]
        files: list[File] = []
        for place in filterfalse(is_remote, self.places):
            with suppress(ArchiveSparkError):
                files += list_files(place)
        archives = (file for file in files if has_archive_name(file.name) or file.name.endswith(".wacz"))
        return (*super().locations, *self.places, *(archive.path for archive in archives))

    @property
    def files(self) -> list[File]:
        listed = (entry.file for namesakes in ArchiveFinder(self.places).listing.values() for entry in namesakes)
        return list({file.path: file for file in (*super().files, *listed)}.values())

    def _contents(self, holdings: Holdings) -> Contents:
        return Contents(only_indexes(holdings, self.given), self.places)


class FolderWithCdxSpec(WarcSpec):
    """A folder whose index files are trusted."""

    _latest: Contents | None = None

    def _contents(self, holdings: Holdings) -> Contents:
        if self._latest and self._latest.holdings.files == holdings.files:
            return replace(self._latest, _archives={})
        indexes = {index_stem(index): index for index in one_form_each(holdings.indexes)}
        if not indexes:
            raise ArchiveSparkError(f"'{self.given[0]}' holds no CDX index. Use WarcSpec.from_files(folder).")
        unindexed = [
            archive
            for archive in holdings.archives
            if archive.path not in indexes and ARCHIVE_EXTENSION.sub("", archive.path) not in indexes
        ]
        if unindexed:
            named = _archives_named(indexes.values(), ArchiveFinder(self.given))
            unindexed = [archive for archive in unindexed if archive.path not in named]
        packaged = frozenset(archive.name for package in holdings.packages for archive in package.archives)
        self._latest = Contents(replace(holdings, indexes=list(indexes.values())), self.given, unindexed, packaged)
        return self._latest


def _archives_named(indexes: Iterable[Index], finder: ArchiveFinder) -> set[str]:
    paths = set()
    for index in indexes:
        for filename in set(filenames_in(index)):
            with suppress(ArchiveSparkError):
                if entry := finder.find(filename, folder_of(index.entry.path)):
                    paths.add(entry.path)
    return paths


class ReplayedCdxSpec(CdxSpec):
    """Rows from index files, payloads from a replay service."""

    resolves_revisits = True

    def __init__(self, cdx: Locations, replay: str | None) -> None:
        from archivespark_py.specs.replay import Replay

        super().__init__(cdx)
        self.remote = True
        self._replay: Reader = Replay(replay) if replay else Replay()

    def reader(self, captures: pl.DataFrame) -> Reader:
        return self._replay

    def read(self, captures: Sequence[Capture], limits: Limits) -> Iterable[Record | RecordError]:
        return self._replay(captures, limits)
