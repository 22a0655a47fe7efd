"""Finding and reading files."""

import glob
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

from archivespark_py.errors import ArchiveSparkError

type Location = str | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class File:
    """A file as it was when listed.

    Attributes:
        path: An absolute path or a URL.
        version: Changes when the content does: the modification time or the ETag.
        named: Whether the user named it, rather than a folder or pattern that holds it.
    """

    path: str
    size: int
    version: str
    named: bool = True

    @property
    def name(self) -> str:
        return os.path.basename(self.path)


def is_remote(path: str) -> bool:
    return "://" in path


def absolute(location: Location) -> str:
    """A location that means the same in any process and working folder."""
    path = os.fspath(location)
    return path if is_remote(path) else os.path.abspath(os.path.expanduser(path))


def describe(path: str, named: bool = True) -> File:
    status = os.stat(path)
    return File(path, status.st_size, str(status.st_mtime_ns), named)


def list_files(location: Location) -> list[File]:
    """The files that a path, a glob or a folder (at any depth) stands for, sorted by path."""
    path = absolute(location)
    if os.path.isfile(path):
        return [describe(path)]
    matches = [path] if os.path.exists(path) else glob.glob(path, recursive=True)
    if not matches:
        cause = "matches no file" if glob.has_magic(path) else "does not exist"
        raise ArchiveSparkError(f"'{location}' {cause} (looked for '{path}'). Check the spelling and the folder.")
    return [describe(found, named=False) for found in sorted(set(_files_under(matches)))]


def _files_under(paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        if os.path.isdir(path):
            yield from _files_under(entry.path for entry in os.scandir(path) if not entry.name.startswith("."))
        else:
            yield path


def open_file(path: str) -> BinaryIO:
    """A seekable stream of a file's bytes."""
    return open(path, "rb")


def read_ranges(ranges: Sequence[tuple[str, int, int]]) -> Iterator[bytes | OSError]:
    """The bytes of each (path, offset, length), in order; fewer where the file ends; or the error in their place."""
    for path, offset, length in ranges:
        try:
            with open(path, "rb", buffering=0) as file:
                file.seek(offset)
                yield file.read(length)
        except OSError as error:
            yield error
