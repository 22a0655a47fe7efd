"""WACZ packages, whose archives and indexes are read where they lie in the ZIP file."""

import os
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import IO

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.formats.archive import Archive
from archivespark_py.storage.files import File, describe, open_file

ZIP_MAGIC = b"PK\x03\x04"
_LOCAL_HEADER = struct.Struct("<26xHH")


@dataclass(frozen=True, slots=True)
class Entry:
    """A file, or a member of a ZIP file. Two `members` name a member of a package inside a package."""

    file: File
    members: tuple[str, ...] = ()

    @property
    def path(self) -> str:
        return "/".join((self.file.path, *self.members))

    @property
    def name(self) -> str:
        return self.members[-1].rpartition("/")[2] if self.members else self.file.name

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """A seekable stream. A failure to open or read it is an `ArchiveSparkError`."""
        failures: tuple[type[Exception], ...] = (OSError,)
        try:
            with ExitStack() as opened:
                stream: IO[bytes] = opened.enter_context(open_file(self.file.path))
                for member in self.members:
                    import zipfile
                    import zlib

                    failures = (OSError, zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError)
                    stream = opened.enter_context(opened.enter_context(zipfile.ZipFile(stream)).open(member))
                yield stream
        except failures as error:
            raise ArchiveSparkError(
                f"Could not read '{self.path}': {error}. Check the file, or copy it again."
            ) from error

    def as_archive(self, name: str) -> Archive:
        import zipfile

        start, size = 0, None
        for depth, member in enumerate(self.members):
            with Entry(self.file, self.members[:depth]).open() as stream:
                info = zipfile.ZipFile(stream).getinfo(member)
                if info.compress_type != zipfile.ZIP_STORED:
                    return Archive(name, self._unpacked())
                stream.seek(info.header_offset)
                name_and_extra = sum(_LOCAL_HEADER.unpack(stream.read(_LOCAL_HEADER.size).ljust(_LOCAL_HEADER.size)))
            start, size = start + info.header_offset + _LOCAL_HEADER.size + name_and_extra, info.file_size
        return Archive(name, self.file, start, size)

    def _unpacked(self) -> File:
        """A copy in the cache. Offsets cannot be reached in a member that the ZIP file compresses."""
        import hashlib
        import shutil

        from archivespark_py.storage.cache import cache_folder
        from archivespark_py.storage.output import staged

        key = hashlib.sha256(repr((self.path, self.file.size, self.file.version)).encode()).hexdigest()
        copy = cache_folder() / "unpacked" / key
        if not copy.exists():
            with self.open() as member, staged(copy, overwrite=True) as draft, draft.open("wb") as sink:
                shutil.copyfileobj(member, sink)
        return describe(os.fspath(copy))


@dataclass(frozen=True)
class Package:
    """The members of one WACZ that matter here."""

    archives: tuple[Entry, ...]
    indexes: tuple[Entry, ...]

    def archive_named(self, filename: str) -> Entry | None:
        """By its path under `archive/`, or else by its base name."""
        path = filename.replace("\\", "/")
        namesakes = self._by_name.get(path.rpartition("/")[2], [])
        exact = [archive for archive in namesakes if archive.members[-1].endswith(f"archive/{path}")]
        return next(iter(exact or namesakes), None)

    @cached_property
    def _by_name(self) -> dict[str, list[Entry]]:
        return by_name(self.archives)


def by_name(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.name].append(entry)
    return dict(groups)


def read_packages(entry: Entry) -> list[Package]:
    """The package in a ZIP file, or those that it bundles. None of them lacks an archive."""
    import zipfile

    with entry.open() as stream:
        try:
            names = sorted({info.filename for info in zipfile.ZipFile(stream).infolist() if not info.is_dir()})
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise ArchiveSparkError(f"'{entry.path}' is a damaged or cut-off ZIP file. Copy it again.") from error
    members = [Entry(entry.file, (*entry.members, name)) for name in names]
    visible = [member for member in members if not member.name.startswith(".")]

    def under(folder: str) -> tuple[Entry, ...]:
        return tuple(member for member in visible if folder in member.members[-1].split("/")[:-1])

    if not entry.members and (bundled := [member for member in visible if member.name.endswith(".wacz")]):
        return [package for member in bundled for package in read_packages(member)]
    archives = tuple(member for member in under("archive") if not member.name.endswith((".txt", ".json", ".md")))
    return [Package(archives, under("indexes"))] if archives else []
