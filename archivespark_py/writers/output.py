"""Where rows go: one file, perhaps compressed, or a folder of parts."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import BinaryIO, Protocol, cast

import polars as pl

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.storage.output import staged
from archivespark_py.writers.base import Writer

_PART_BYTES = 512 << 20
_COMPRESSIONS = (".gz", ".zst")


@dataclass(frozen=True)
class Destination:
    """`path` as the user gave it. `inputs` are the paths that the output must not replace."""

    path: str
    overwrite: bool = False
    parts: int | None = None
    inputs: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.parts is not None and (not isinstance(self.parts, int) or self.parts < 1):
            raise ArchiveSparkError(f"parts={self.parts!r} is not a number of files. Pass 1 or more.")
        if re.search(r"(?i)\.(bz2|xz|zip|lz4|7z|parquet\.(gz|zst))/?$", self.path):
            raise ArchiveSparkError(
                f"'{self.path}' cannot be compressed that way. End it with .gz or .zst; Parquet compresses itself."
            )
        if self.parts is not None and not self.is_folder:
            raise ArchiveSparkError(f"'{self.path}' is one file, so it has no parts. End it with / to make a folder.")

    @property
    def is_folder(self) -> bool:
        return self.path.endswith(("/", os.sep)) or not os.path.splitext(self.path)[1]

    @property
    def compression(self) -> str:
        """A folder named like `pages.jsonl.gz/` has compressed parts."""
        suffix = os.path.splitext(self.path.rstrip("/" + os.sep))[1].lower()
        return suffix if suffix in _COMPRESSIONS else ""

    def part_name(self, number: int, writer: Writer) -> str:
        return f"part-{number:05}{writer.extension}{self.compression}"


class Counted(Protocol):
    height: int

    def __iter__(self) -> Iterator[pl.DataFrame]: ...


def write_output(
    frames: Iterable[pl.DataFrame],
    writer: Writer,
    destination: Destination,
    counted: Callable[[Iterable[pl.DataFrame]], Counted],
) -> int:
    """Write all or nothing, and return the number of rows. `counted` holds the rows when `parts` needs their total."""
    with staged(destination.path, destination.overwrite, destination.inputs) as path:
        return write_parts(frames, writer, destination, path, counted)


def write_parts(
    frames: Iterable[pl.DataFrame],
    writer: Writer,
    destination: Destination,
    path: Path,
    counted: Callable[[Iterable[pl.DataFrame]], Counted],
) -> int:
    if not destination.is_folder:
        return write_file(frames, writer, path)
    path.mkdir()
    numbered = _in_parts(counted(frames), destination.parts) if destination.parts else by_size(frames)
    return sum(
        write_file((frame for _, frame in part), writer, path / destination.part_name(number, writer))
        for number, part in groupby(numbered, key=lambda pair: pair[0])
    )


def write_file(frames: Iterable[pl.DataFrame], writer: Writer, path: Path) -> int:
    heights = []

    def counting() -> Iterator[pl.DataFrame]:
        for frame in frames:
            heights.append(frame.height)
            yield frame

    with compressed(path) as sink:
        try:
            writer.write(counting(), sink)
        except pl.exceptions.ComputeError as error:
            if "os error" in str(error):  # Polars wraps the sink's errors, such as a full disk
                raise OSError(str(error)) from error
            raise
    return sum(heights)


@contextmanager
def compressed(path: Path) -> Iterator[BinaryIO]:
    """A sink that compresses as the file's name says. Equal rows give equal bytes."""
    with path.open("wb") as file:
        match path.suffix.lower():
            case ".gz":
                from zlib_ng.gzip_ng import GzipNGFile

                with GzipNGFile("", "wb", 3, file, mtime=0) as gzip:
                    yield cast(BinaryIO, gzip)
            case ".zst":
                from compression.zstd import ZstdFile

                with ZstdFile(file, "wb") as zstd:
                    yield cast(BinaryIO, zstd)
            case _:
                yield file


def by_size(frames: Iterable[pl.DataFrame]) -> Iterator[tuple[int, pl.DataFrame]]:
    number, size = 0, 0
    for frame in frames:
        if size >= _PART_BYTES and frame.height:
            number, size = number + 1, 0
        size += int(frame.estimated_size())
        yield number, frame


def _in_parts(frames: Counted, parts: int) -> Iterator[tuple[int, pl.DataFrame]]:
    number, passed = 0, 0
    for frame in frames:
        while number < parts - 1 and (room := frames.height * (number + 1) // parts - passed) <= frame.height:
            yield number, frame.head(room)
            number, passed, frame = number + 1, passed + room, frame.slice(room)
        yield number, frame
        passed += frame.height
