"""What a job has finished and which files it wrote."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.report import Problem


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
    def from_fields(cls, fields: dict[str, Any]) -> Part:
        files = [PartFile(**file | {"written": Written(**file["written"])}) for file in fields["files"]]
        return cls(fields["slices"], files, [Problem(**problem) for problem in fields["problems"]])


class Ledger:
    """Two files of JSON lines. An entry starts a new line, so one that was cut short spoils no other."""

    def __init__(self, work: Path) -> None:
        self._parts, self._written = work / "parts.jsonl", work / "written.jsonl"

    def parts(self) -> list[Part]:
        parts = map(Part.from_fields, _entries(self._parts))
        return list({part.slices[0]: part for part in parts}.values())

    def add_part(self, part: Part) -> None:
        with self._parts.open("ab") as file:
            _append(file, [asdict(part)])

    def keep_parts(self, parts: Iterable[Part]) -> None:
        _replace(self._parts, map(asdict, parts))

    def written(self) -> list[tuple[str, Written]]:
        """By path from the job's folder. While an output is being replaced, a path has its old and its new file."""
        return [(path, Written(*fields)) for path, *fields in _entries(self._written)]

    def set_written(self, files: Iterable[tuple[str, Written]]) -> None:
        _replace(self._written, ([path, *astuple(file)] for path, file in dict.fromkeys(files)))


def _entries(path: Path) -> Iterator[Any]:
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValueError):  # cut short by a kill, so its work is done again
            yield json.loads(line)


def _append(file: BinaryIO, entries: Iterable[Any]) -> None:
    file.write("".join(f"\n{json.dumps(entry)}" for entry in entries).encode())
    file.flush()
    os.fsync(file.fileno())


def _replace(path: Path, entries: Iterable[Any]) -> None:
    with (new := path.with_suffix(".new")).open("wb") as file:
        _append(file, entries)
    new.replace(path)


@contextmanager
def opened(work: Path, create: bool = True) -> Iterator[Ledger]:
    """Holds the job's lock, which the system releases however the process ends."""
    try:
        if create:
            work.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError), (work / ".gitignore").open("x") as ignored:
                ignored.write("*\n")
        with FileLock(work / "lock", blocking=False) if work.exists() else nullcontext():
            yield Ledger(work)
    except Timeout:
        raise ArchiveSparkError("This job is already running. Wait for that run to end, or stop it.") from None
    except OSError as error:
        raise ArchiveSparkError(f"The job could not use a file: {error}. Mend that and run it again.") from error
