"""Folders in the cache that last as long as a run. A lock tells those in use from those that a killed run left."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from archivespark_py.storage.cache import cache_folder

NAME = r"archivespark-[0-9a-f]{16}"
_LOCK = "lock"


class Scratch:
    """The system's temporary folder will not do: it is often held in memory."""

    def __init__(self) -> None:
        self.path = cache_folder() / "scratch" / f"archivespark-{os.urandom(8).hex()}"
        self.path.mkdir(mode=0o700, parents=True)
        self._lock = open(self.path / _LOCK, "wb")  # noqa: SIM115
        with suppress(OSError):  # some network file systems have no locks
            _take(self._lock.fileno())

    def remove(self) -> None:
        self._lock.close()
        shutil.rmtree(self.path, ignore_errors=True)


def is_in_use(folder: Path) -> bool:
    lock = folder / _LOCK
    try:
        lock.rename(lock)  # which Windows refuses while the file is open
        with open(lock, "r+b") as file:
            _take(file.fileno())
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return False


def _take(descriptor: int) -> None:
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
