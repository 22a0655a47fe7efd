"""What the library has put in the cache folder, which may also hold a user's own files.

Everything that it writes there has a hash or a random number of a fixed length for a name. Links are never followed.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.storage import scratch
from archivespark_py.storage.cache import cache_folder

_UNFINISHED = r"(?:\.[0-9a-f]{12})?"


class Kind(NamedTuple):
    """`files` matches paths below the kind's folder, and `folders` those that may hold them."""

    meaning: str
    files: str
    folders: str = ""


KINDS = {
    "indexes": Kind("indexes built from archives", r"[0-9a-f]{32}" + _UNFINISHED),
    "remote": Kind("reads from servers and object stores", r"[0-9a-f]{2}/[0-9a-f]{38}" + _UNFINISHED, r"[0-9a-f]{2}"),
    "unpacked": Kind(
        "archives copied out of compressed WACZ files",
        r"(?:\.archivespark-[0-9a-f]{12}/)?[0-9a-f]{64}",
        r"\.archivespark-[0-9a-f]{12}",
    ),
    "scratch": Kind("left by runs that were killed", scratch.NAME + "/.+", scratch.NAME + "(?:/.+)?"),
}


def measure(kind: str) -> tuple[int, int]:
    """The number of files, and their bytes."""
    return _total(kind, remove=False)


def clear(kind: str) -> tuple[int, int]:
    """Delete them, and say how many files and bytes they were."""
    return _total(kind, remove=True)


def _total(kind: str, remove: bool) -> tuple[int, int]:
    count = size = 0
    try:
        for entry in _entries(cache_folder() / kind, "", KINDS[kind]):
            with suppress(FileNotFoundError):  # a run may finish or trim entries meanwhile
                if entry.is_file():
                    count, size = count + 1, size + entry.stat().st_size
                    if remove:
                        os.unlink(entry)
                elif remove and not os.listdir(entry):
                    os.rmdir(entry)
    except OSError as error:
        raise ArchiveSparkError(f"Could not go through the cache: {error}. Check who owns it.") from error
    return count, size


def _entries(folder: Path, prefix: str, kind: Kind) -> Iterator[os.DirEntry[str]]:
    """Files, each before its folder."""
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        for entry in entries:
            name = prefix + entry.name
            if entry.is_file(follow_symlinks=False) and re.fullmatch(kind.files, name):
                yield entry
            elif entry.is_dir(follow_symlinks=False) and re.fullmatch(kind.folders, name):
                if re.fullmatch(scratch.NAME, name) and scratch.is_in_use(Path(entry)):
                    continue
                yield from _entries(Path(entry), f"{name}/", kind)
                yield entry
