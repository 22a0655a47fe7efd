"""Sorting a collection's files into archives, indexes and packages."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.formats.archive import is_archive
from archivespark_py.formats.kinds import HEAD_SIZE, Kind, has_archive_name, has_index_name, kind_of
from archivespark_py.formats.wacz import Entry, Package, read_packages
from archivespark_py.index.index_files import IndexText, ZipNumIndex, open_zipnum
from archivespark_py.report import Problem
from archivespark_py.storage.files import File, Location, absolute, is_remote, list_files, read_ranges

type Locations = Location | Iterable[Location]
type Index = IndexText | ZipNumIndex

_LONG_HEAD_SIZE = 4 << 20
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
        [longer] = read_ranges([(file.path, 0, min(file.size, _LONG_HEAD_SIZE))])
        if isinstance(longer, bytes) and is_archive(longer):
            return Kind.ARCHIVE
    if kind is Kind.UNKNOWN or (file.named and kind in (Kind.OTHER, Kind.EMPTY)):
        if head.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise ArchiveSparkError(f"'{file.path}' is UTF-16 text. If it is an index, save it as UTF-8.")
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
    return {package: _indexes(map(_member_kind, package.indexes), package.indexes) for package in packages}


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
