"""Sorting a collection's files into archives, indexes and packages."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.formats.archive import LONG_HEAD_BYTES, holds_plain_record, is_archive, is_gzipped_twice
from archivespark_py.formats.kinds import HEAD_SIZE, INDEX_EXTENSION, Kind, has_archive_name, has_index_name, kind_of
from archivespark_py.formats.wacz import Entry, Package, read_packages
from archivespark_py.index.index_files import IndexText, ZipNumIndex, open_zipnum
from archivespark_py.index.scan import Bounds, Scan
from archivespark_py.report import Problem
from archivespark_py.storage.files import File, Location, absolute, is_remote, list_files, read_ranges

type Locations = Location | Iterable[Location]
type Index = IndexText | ZipNumIndex

_READABLE = "WARC, ARC, WACZ, CDX, CDXJ or ZipNum"


@dataclass(slots=True)
class Holdings:
    """What some files turned out to be. `problems` names those that were left out but may hold captures."""

    files: list[File]
    archives: list[Entry] = field(default_factory=list)
    indexes: list[Index] = field(default_factory=list)
    packages: dict[Package, list[Index]] = field(default_factory=dict)
    parquet: list[File] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def all_archives(self) -> list[Entry]:
        return self.archives + [archive for package in self.packages for archive in package.archives]

    def unlisted(self, package: Package) -> list[Entry]:
        """The archives of which a package's index has no row. A ZipNum index is trusted, so as not to read it all."""
        indexes, left = self.packages[package], dict.fromkeys(package.archives)
        if any(isinstance(index, ZipNumIndex) for index in indexes):
            return []
        for filename in chain.from_iterable(map(filenames_in, indexes)):
            if archive := package.archive_named(filename):
                left.pop(archive, None)
            if not left:
                break
        return list(left)


def absolute_locations(locations: Locations) -> tuple[str, ...]:
    many = locations if isinstance(locations, Iterable) and not isinstance(locations, str | bytes) else [locations]
    try:
        return tuple(absolute(location) + "" for location in many)
    except TypeError:
        raise ArchiveSparkError(
            f"{locations!r:.100} is not a source. Pass a path, glob, folder or URL, a list of them, or a DataSpec."
        ) from None


def files_at(locations: Iterable[str]) -> list[File]:
    """Each file once, however many of the locations hold it."""
    files: dict[str, File] = {}
    for file in (file for location in locations for file in list_files(location)):
        if file.named or file.path not in files:
            files[file.path] = file
    return list(files.values())


def survey(files: list[File]) -> Holdings:
    """Raises for a file that the user named and that is of no use."""
    holdings = Holdings(files)
    indexes: list[tuple[Entry, Kind]] = []
    # A remote table has thousands of parts, too many to ask each for its first bytes.
    holdings.parquet = [file for file in files if is_remote(file.path) and file.name.endswith(".parquet")]
    parts = set(holdings.parquet)
    others = [file for file in files if file not in parts]
    heads = read_ranges([(file.path, 0, min(file.size, HEAD_SIZE)) for file in others])
    for file, head in zip(others, heads, strict=True):
        try:
            match kind := _kind(file, head):
                case Kind.ARCHIVE:
                    holdings.archives.append(Entry(file))
                case Kind.INDEX | Kind.SUMMARY:
                    indexes.append((Entry(file), kind))
                case Kind.PACKAGE:
                    holdings.packages |= _packages(file)
                case Kind.EMPTY if has_index_name(file.name):
                    indexes.append((Entry(file), Kind.INDEX))
                    if file.named:
                        holdings.problems.append(Problem(file.path, None, "the index is empty"))
                case Kind.PARQUET:
                    holdings.parquet.append(file)
        except ArchiveSparkError as error:
            if file.named:
                raise
            holdings.problems.append(Problem(file.path, None, f"left out: {error}"))
    holdings.indexes = _indexes(indexes, [Entry(file) for file in files])
    return holdings


def _kind(file: File, head: bytes | OSError) -> Kind:
    if isinstance(head, OSError):
        raise ArchiveSparkError(f"Could not read '{file.path}': {head}. Check the file and its permissions.")
    kind = kind_of(head, file.name, file.named)
    if kind is Kind.EMPTY and has_index_name(file.name):
        return kind
    if kind is Kind.EMPTY and has_archive_name(file.name):
        return Kind.ARCHIVE
    if kind is Kind.UNKNOWN and has_archive_name(file.name):
        # Its first records may be damaged. The indexer reports them and reads the rest.
        [longer] = read_ranges([(file.path, 0, min(file.size, LONG_HEAD_BYTES))])
        if isinstance(longer, bytes) and (is_archive(longer) or holds_plain_record(longer)):
            return Kind.ARCHIVE
    if kind is Kind.UNKNOWN or (file.named and kind in (Kind.OTHER, Kind.EMPTY)):
        if head.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise ArchiveSparkError(f"'{file.path}' is UTF-16 text. If it is an index, save it as UTF-8.")
        if is_gzipped_twice(head):
            raise ArchiveSparkError(f"'{file.path}' was gzipped twice. Run gunzip on it once, and load the result.")
        start = f"it begins {head[:40]!r}" if head else "it is empty"
        raise ArchiveSparkError(
            f"'{file.path}' is not a web archive or an index of one ({start}). Pass a {_READABLE} file."
        )
    return kind


def _packages(file: File) -> dict[Package, list[Index]]:
    packages = read_packages(Entry(file))
    if not packages:
        raise ArchiveSparkError(
            f"'{file.path}' is a ZIP file but not a WACZ: it has no WARC in archive/. Unzip any archives that it holds."
        )
    return {package: _indexes_in(package) for package in packages}


def _indexes_in(package: Package) -> list[Index]:
    kinds = [_member_kind(member) for member in package.indexes]
    try:
        return one_form_each(_indexes(kinds, package.indexes))
    except ArchiveSparkError:  # A faulty summary only costs speed, since its shards can be read without it.
        return one_form_each(_indexes([(entry, kind) for entry, kind in kinds if kind is Kind.INDEX], ()))


def one_form_each(indexes: Iterable[Index]) -> list[Index]:
    """`crawl.cdx` and `crawl.cdxj.gz` are one index in two forms."""
    return list({index_stem(index): index for index in indexes}.values())


def index_stem(index: Index) -> str:
    return INDEX_EXTENSION.sub("", index.entry.path)


def filenames_in(index: Index) -> Iterator[str]:
    """The archives that an index names, as it is read. Some come more than once."""
    for part in index.parts(Bounds()):
        for frame in part.frames(Scan(frozenset({"filename"}), stops_early=True)):
            yield from frame["filename"].drop_nulls().unique()


def _member_kind(member: Entry) -> tuple[Entry, Kind]:
    with member.open() as stream:
        return member, kind_of(stream.read(HEAD_SIZE), member.name, may_be_mostly_junk=True)


def _indexes(kinds: Iterable[tuple[Entry, Kind]], listed: Sequence[Entry]) -> list[Index]:
    """A shard is read through its summary alone."""
    kinds = list(kinds)
    by_path = {entry.path: entry for entry in listed}
    zipnums = [open_zipnum(entry, by_path) for entry, kind in kinds if kind is Kind.SUMMARY]
    shards = {shard.path for index in zipnums for shard in index.shards.values()}
    return [*zipnums, *(IndexText(entry) for entry, kind in kinds if kind is Kind.INDEX and entry.path not in shards)]
