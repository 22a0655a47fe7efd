"""Finding and reading files, wherever they are. Local ones cost no import of anything remote."""

import glob
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import BinaryIO

from archivespark_py.credentials import redact
from archivespark_py.errors import ArchiveSparkError

type Location = str | os.PathLike[str]
type Range = tuple[str, int, int]

# Starts the name of a file that lies in a folder for as long as the folder lacks some of its parts.
INCOMPLETE = "part-INCOMPLETE-"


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
        if not is_http(self.path):
            return os.path.basename(self.path)
        from urllib.parse import unquote, urlsplit

        return unquote(urlsplit(self.path).path).rpartition("/")[2]

    def __repr__(self) -> str:
        return f"File({redact(self.path)!r}, {self.size})"


def is_remote(path: str) -> bool:
    return "://" in path


def is_http(path: str) -> bool:
    return path.startswith(("http://", "https://"))


def absolute(location: Location) -> str:
    """A location that means the same in any process and working folder."""
    path = os.fspath(location)
    scheme, separator, rest = path.partition("://")
    if separator and scheme.lower() == "file":
        from urllib.request import url2pathname

        path = url2pathname(path, require_scheme=True)
    elif separator:
        return f"{scheme.lower().strip()}://{rest}"
    return os.path.abspath(os.path.expanduser(path))


def join(folder: str, name: str) -> str:
    """The location of a relative path in a folder."""
    if is_http(folder):
        from urllib.parse import quote

        address, separator, query = folder.partition("?")
        return f"{address.rstrip('/')}/{quote(name, safe='/=')}{separator}{query}"
    return f"{folder.rstrip('/')}/{name}" if is_remote(folder) else os.path.join(folder, name)


def describe(path: str, named: bool = True) -> File:
    if is_remote(path):
        from archivespark_py.storage.remote_files import store_of

        return store_of(path).describe(path, named)
    status = os.stat(path)
    return File(path, status.st_size, str(status.st_mtime_ns), named)


def list_files(location: Location) -> list[File]:
    """The files that a path, a glob or a folder (at any depth) stands for, sorted by path."""
    files = _files_at(location)
    if marker := next((file for file in files if file.name.startswith(INCOMPLETE)), None):
        raise ArchiveSparkError(
            f"'{location}' is an output that is still being saved, or whose run was killed: it holds '{marker.name}'. "
            "Wait, or save it again with overwrite=True."
        )
    return files


def _files_at(location: Location) -> list[File]:
    path = absolute(location)
    if is_remote(path):
        from archivespark_py.storage import remote_files

        return remote_files.list_files(path)
    if os.path.isfile(path):
        return [describe(path)]
    matches = [path] if os.path.exists(path) else glob.glob(path, recursive=True)
    if not matches:
        cause = "matches no file" if glob.has_magic(path) else "does not exist"
        raise ArchiveSparkError(f"'{location}' {cause} (looked for '{path}'). Check the spelling and the folder.")
    try:
        return [describe(found, named=False) for found in sorted(set(_files_under(matches, frozenset())))]
    except OSError as error:
        raise ArchiveSparkError(
            f"Cannot read '{error.filename}': {error.strerror}. Mend it, or use a pattern that leaves it out."
        ) from error


def _files_under(paths: Iterable[str], above: frozenset[str]) -> Iterator[str]:
    """`above` holds the folders on the way here, which a link may lead back to."""
    for path in paths:
        if not os.path.isdir(path):
            yield path
        elif (real := os.path.realpath(path)) not in above:
            inside = [entry.path for entry in os.scandir(path) if not entry.name.startswith(".")]
            yield from _files_under(inside, above | {real})


def open_file(path: str) -> BinaryIO:
    """A seekable stream of a file's bytes."""
    if not is_remote(path):
        return open(path, "rb")
    from archivespark_py.storage.remote_files import RemoteStream

    return io.BufferedReader(RemoteStream(describe(path)), buffer_size=io.DEFAULT_BUFFER_SIZE // 16)


def read_ranges(ranges: Sequence[Range]) -> Iterator[bytes | OSError]:
    """The bytes of each (path, offset, length), in order; fewer where the file ends; or the error in their place."""
    for remote, some in groupby(ranges, lambda one: is_remote(one[0])):
        if remote:
            from archivespark_py.storage import remote_files

            yield from remote_files.read_ranges(some)
        else:
            for path, same in groupby(some, lambda one: one[0]):
                yield from _read_local(path, list(same))


def _read_local(path: str, ranges: Sequence[Range]) -> Iterator[bytes | OSError]:
    try:
        file = io.BufferedReader(io.FileIO(path), 1 << 13)
    except OSError as error:
        yield from [error] * len(ranges)
        return
    with file:
        size = os.fstat(file.fileno()).st_size
        for _, offset, length in ranges:
            try:
                file.seek(min(offset, size))
                yield file.read(max(min(length, size - offset), 0))
            except OSError as error:
                yield error
