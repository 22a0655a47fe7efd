"""What the specs of files have in common: archives, index files and packages, read as one collection."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import polars as pl

from archivespark_py.credentials import redact
from archivespark_py.errors import ArchiveSparkError, RecordError
from archivespark_py.formats.archive import Archive
from archivespark_py.formats.kinds import has_index_name
from archivespark_py.formats.record import Record
from archivespark_py.formats.wacz import Entry, Package
from archivespark_py.index import build
from archivespark_py.index.cdx_frames import CDX_COLUMNS
from archivespark_py.index.index_files import IndexText, ZipNumIndex
from archivespark_py.index.scan import Scan
from archivespark_py.limits import Limits
from archivespark_py.report import Problem
from archivespark_py.specs.base import Capture, DataSpec, Reader
from archivespark_py.specs.finder import ArchiveFinder, folder_of, unique_names
from archivespark_py.specs.survey import Holdings, Index, Locations, absolute_locations, files_at, survey
from archivespark_py.storage.files import File, is_remote

_SMALL_INDEX_BYTES = 8 << 20


@dataclass(frozen=True, slots=True)
class IndexPart:
    """A piece of an index file, and what its `filename` values mean in this collection.

    Attributes:
        rename: Gives a name that tells an archive from its namesakes.
        superseded: Base names of archives whose rows come from elsewhere.
    """

    text: IndexText
    rename: Callable[[str], str] | None = None
    superseded: frozenset[str] = frozenset()
    has_spare_core: bool = False


@dataclass
class Contents:
    """A collection as one run sees it.

    Attributes:
        places: Where to look for the archives that index files name.
        unindexed: Archives whose rows come from our own indexer.
        superseded: Base names of archives whose rows in index files are left out.
        needs_all_archives: Whether an archive that an index file names, and that is missing, spoils the run.
    """

    holdings: Holdings
    places: Sequence[str]
    unindexed: Sequence[Entry] = ()
    superseded: frozenset[str] = frozenset()
    needs_all_archives: bool = True
    _archives: dict[str, Archive | None] = field(default_factory=dict)

    @cached_property
    def names(self) -> dict[Entry, str]:
        return unique_names(self.holdings.all_archives)

    @cached_property
    def _entries(self) -> dict[str, Entry]:
        return {name: entry for entry, name in self.names.items()}

    @cached_property
    def _finder(self) -> ArchiveFinder:
        return ArchiveFinder(self.places)

    @cached_property
    def _homes(self) -> list[str]:
        return list(dict.fromkeys(folder_of(index.entry.path) for index in self.holdings.indexes))

    def partitions(self, scan: Scan) -> list[object]:
        parts: list[IndexPart] = []
        unindexed = list(self.unindexed)
        for index in self.holdings.indexes:
            rename = partial(self._finder.unique_name, home=folder_of(index.entry.path))
            shares_names = len(self._homes) > 1 and self.places
            parts += _parts(index, scan, rename if shares_names else None, self.superseded)
        for package, indexes in self.holdings.packages.items():
            names = {archive: self.names[archive] for archive in package.archives}
            parts += [part for index in indexes for part in _parts(index, scan, partial(_in_package, package, names))]
            unindexed += self.holdings.unlisted(package)
        for at in range(len(parts) - len(parts) % scan.workers, len(parts)):
            parts[at] = replace(parts[at], has_spare_core=True)
        if not unindexed:
            return [*parts]
        return [*parts, *build.partitions([entry.as_archive(self.names[entry]) for entry in unindexed])]

    def archive(self, filename: str) -> Archive | None:
        if filename not in self._archives:
            home = self._homes[0] if len(self._homes) == 1 else None
            entry = self._entries.get(filename) or self._finder.find(filename, home)
            self._archives[filename] = entry.as_archive(filename) if entry else None
        return self._archives[filename]


def _parts(
    index: Index, scan: Scan, rename: Callable[[str], str] | None, superseded: frozenset[str] = frozenset()
) -> list[IndexPart]:
    return [IndexPart(text, rename, superseded) for text in index.parts(scan.bounds)]


def _in_package(package: Package, names: Mapping[Entry, str], filename: str) -> str:
    """An archive that the package lacks gets a name that no other package's archive has."""
    archive = package.archive_named(filename)
    return names[archive] if archive else f"{package.archives[0].file.name}/{filename}"


def places_beside(indexes: Iterable[Index]) -> list[str]:
    """The folders of these indexes. A folder that Spark named `x.cdx.gz` counts as one index."""
    folders = (folder_of(index.entry.path) for index in indexes)
    return list(dict.fromkeys(folder_of(folder) if has_index_name(folder) else folder for folder in folders))


class FileCollection(DataSpec):
    """A spec whose locations are listed again at each run, so that it sees files that changed or came since."""

    def __init__(self, locations: Locations) -> None:
        self.given = absolute_locations(locations)
        if not self.given:
            raise ArchiveSparkError("The list of files to load is empty. Pass at least one path, glob, folder or URL.")
        self.remote = any(map(is_remote, self.given))
        self.contents = self._contents(survey(files_at(self.given)))

    @abstractmethod
    def _contents(self, holdings: Holdings) -> Contents:
        """What to make of the files found. Raises if they are not what this spec reads."""

    @property
    def locations(self) -> tuple[str, ...]:  # type: ignore[override]
        """Those given, and the archives that a pattern or a folder has brought in."""
        return tuple(dict.fromkeys((*self.given, *(entry.file.path for entry in self.contents.holdings.all_archives))))

    @property
    def has_small_index(self) -> bool:  # type: ignore[override]
        contents, indexes = self.contents, self.contents.holdings.indexes
        is_all_text = all(isinstance(index, IndexText) for index in indexes) and not contents.holdings.packages
        size = sum(index.entry.file.size for index in indexes)
        return is_all_text and not contents.unindexed and size < _SMALL_INDEX_BYTES

    @property
    def files(self) -> list[File]:
        """The files that the rows come from, as they are now."""
        indexes = self.contents.holdings.indexes
        shards = [shard.path for index in indexes if isinstance(index, ZipNumIndex) for shard in index.shards.values()]
        return files_at([*self.given, *shards])

    def columns(self) -> Mapping[str, pl.DataType]:
        return CDX_COLUMNS | build.BUILT_COLUMNS

    def partitions(self, scan: Scan) -> Sequence[object]:
        files = files_at(self.given)
        holdings = self.contents.holdings
        contents = self.contents = self._contents(holdings if files == holdings.files else survey(files))
        for problem in contents.holdings.problems:
            scan.report(problem)
        return contents.partitions(scan)

    def scan(self, partition: object, scan: Scan) -> Iterable[pl.DataFrame]:
        if isinstance(partition, IndexPart):
            return _index_rows(partition, scan)
        return build.scan(partition, scan)  # type: ignore[arg-type]

    def archives(self, filenames: Iterable[str | None]) -> dict[str, Archive]:
        """The archives that these `filename` values stand for."""
        contents = self.contents
        names = set(filenames)
        if names == {None} and contents.needs_all_archives:
            raise ArchiveSparkError(
                f"The index of {self!r} does not say which file holds these captures. Load the archives themselves "
                "or, for an index from the Wayback Machine, WarcSpec.from_wayback_with_local_cdx(cdx)."
            )
        found = {name: contents.archive(name) for name in sorted(filter(None, names))}
        missing = next((name for name, archive in found.items() if not archive), None)
        if missing and contents.needs_all_archives:
            places = ", ".join(f"'{place}'" for place in (contents.places or self.given)[:3])
            raise ArchiveSparkError(
                f"The index names '{missing}', which is not in {places}. Put it there, or pass the folder "
                "that holds it as the second argument of WarcSpec.from_files(cdx, warc)."
            )
        return {name: archive for name, archive in found.items() if archive}

    def reader(self, captures: pl.DataFrame) -> Reader:
        return self._reader(captures["filename"].unique())

    def read(self, captures: Sequence[Capture], limits: Limits) -> Iterable[Record | RecordError]:
        return self._reader(capture["filename"] for capture in captures)(captures, limits)

    def _reader(self, filenames: Iterable[str | None]) -> Reader:
        from archivespark_py.formats.archive_reader import ArchiveReader

        return ArchiveReader(self.archives(filenames))

    def __repr__(self) -> str:
        more = f" and {len(self.given) - 1} more" if len(self.given) > 1 else ""
        return f"{type(self).__name__}('{redact(self.given[0])}'{more})"


def _index_rows(part: IndexPart, scan: Scan) -> Iterator[pl.DataFrame]:
    if part.superseded:
        scan = replace(scan, columns=scan.columns | {"filename"})
    unlocated = 0
    for frame in part.text.frames(scan, part.has_spare_core):
        if part.superseded:
            unlocated += frame["filename"].null_count()
            frame = frame.filter(~pl.col("filename").str.extract(r"[^/\\]*$", 0).is_in(list(part.superseded)))
        for column in ("filename", "_original_filename"):
            if part.rename and column in frame:
                names = {name: part.rename(name) for name in frame[column].drop_nulls().unique()}
                frame = frame.with_columns(pl.col(column).replace(names))
        yield frame
    if unlocated:
        reason = f"left out {unlocated:,} rows that name no file and may repeat the archives; load it on its own"
        scan.report(Problem(part.text.entry.path, None, reason))
