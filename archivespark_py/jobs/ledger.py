"""What a job has finished and which files it wrote. SQLite makes each entry atomic, and keeps a second run out."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.report import Problem

_FILE = "ledger.sqlite"


@dataclass(frozen=True)
class Written:
    """A file as the job wrote it. An unchanged `modified` time spares reading it to know that it still is."""

    size: int
    sha256: str
    modified: int = 0

    @classmethod
    def of(cls, path: Path) -> Written:
        """Also flushes the file, so that a power cut cannot leave the ledger ahead of it."""
        with path.open("r+b") as file:
            os.fsync(file.fileno())
            status = os.fstat(file.fileno())
        return cls(status.st_size, checksum(path), status.st_mtime_ns)

    def is_at(self, path: Path) -> bool:
        if not path.is_file():
            return False
        status = path.stat()
        return status.st_size == self.size and (status.st_mtime_ns == self.modified or checksum(path) == self.sha256)


def checksum(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class PartFile:
    """What one part gave for one output. `kept` has the rows after each of its steps."""

    name: str
    written: Written
    rows: int
    kept: list[int]


@dataclass(frozen=True)
class Part:
    """The finished work on some consecutive slices."""

    slices: list[str]
    files: list[PartFile]
    problems: list[Problem]

    @classmethod
    def from_json(cls, text: str) -> Part:
        fields = json.loads(text)
        files = [PartFile(**file | {"written": Written(**file["written"])}) for file in fields["files"]]
        return cls(fields["slices"], files, [Problem(**problem) for problem in fields["problems"]])


class Ledger:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def parts(self) -> list[Part]:
        return [Part.from_json(text) for (text,) in self._database.execute("SELECT part FROM parts")]

    def add_part(self, part: Part) -> None:
        with self._database:
            self._database.execute("REPLACE INTO parts VALUES (?, ?)", (part.slices[0], json.dumps(asdict(part))))

    def keep_parts(self, parts: Iterable[Part]) -> None:
        with self._database:
            firsts = json.dumps([part.slices[0] for part in parts])
            self._database.execute("DELETE FROM parts WHERE first NOT IN (SELECT value FROM json_each(?))", (firsts,))

    def written(self) -> list[tuple[str, Written]]:
        """By path from the job's folder. While an output is being replaced, a path has its old and its new file."""
        return [(path, Written(*fields)) for path, *fields in self._database.execute("SELECT * FROM written")]

    def set_written(self, files: Iterable[tuple[str, Written]]) -> None:
        with self._database:
            self._database.execute("DELETE FROM written")
            rows = [(path, file.size, file.sha256, file.modified) for path, file in dict.fromkeys(files)]
            self._database.executemany("INSERT INTO written VALUES (?, ?, ?, ?)", rows)


@contextmanager
def opened(work: Path, create: bool = True) -> Iterator[Ledger]:
    """Holds the job's lock, which the system releases however the process ends."""
    try:
        if create:
            work.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError), (work / ".gitignore").open("x") as ignored:
                ignored.write("*\n")
        path = work / _FILE if create or (work / _FILE).exists() else ":memory:"
        with closing(sqlite3.connect(path, timeout=0, check_same_thread=False)) as database:
            database.executescript(
                """
                BEGIN EXCLUSIVE;
                PRAGMA locking_mode = EXCLUSIVE;
                CREATE TABLE IF NOT EXISTS parts (first TEXT PRIMARY KEY, part TEXT);
                CREATE TABLE IF NOT EXISTS written (path TEXT, size INTEGER, sha256 TEXT, modified INTEGER);
                COMMIT;
                """
            )
            yield Ledger(database)
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise ArchiveSparkError("This job is already running. Wait for that run to end, or stop it.") from None
        raise ArchiveSparkError(
            f"Cannot use '{work / _FILE}': {error}. Check the disk; if the file is damaged, delete its folder."
        ) from error
    except OSError as error:
        raise ArchiveSparkError(f"The job could not use a file: {error}. Mend that and run it again.") from error
