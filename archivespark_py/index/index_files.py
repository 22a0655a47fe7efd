"""Scanning CDX, CDXJ and ZipNum files."""

import io
import os
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from itertools import chain, repeat
from typing import IO

import polars as pl

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.formats import zipnum
from archivespark_py.formats.compression import GZIP
from archivespark_py.formats.line_blocks import Gap, line_blocks, text_pieces
from archivespark_py.formats.wacz import Entry
from archivespark_py.index.cdx_frames import CdxParser
from archivespark_py.index.key_ranges import key_ranges
from archivespark_py.index.scan import Bounds, Scan
from archivespark_py.storage.files import is_remote, list_files, read_ranges

_BLOCK_SIZE = 16 << 20
_FIRST_BLOCK_SIZES = (1 << 16, 1 << 20)


@dataclass(frozen=True, slots=True)
class IndexText:
    """An index file, or the `length` bytes of it at `offset`."""

    entry: Entry
    offset: int = 0
    length: int | None = None

    def parts(self, bounds: Bounds) -> list[IndexText]:
        return [self]

    def frames(self, scan: Scan, has_spare_core: bool = False) -> Iterator[pl.DataFrame]:
        name = f"{self.entry.path} from byte {self.offset}" if self.offset else self.entry.path
        parser = CdxParser(name, scan.columns, scan.report)
        sizes = chain(_FIRST_BLOCK_SIZES if scan.stops_early else (), repeat(_BLOCK_SIZE))
        with self._open() as stream:
            blocks = line_blocks(text_pieces(stream, scan.progress), sizes)
            with closing(_one_ahead(blocks) if has_spare_core and not scan.stops_early else blocks) as in_turn:
                for block in in_turn:
                    if isinstance(block, Gap):
                        parser.lost(block)
                    elif block:
                        yield parser.parse(block)
                    del block  # Else its buffer must be copied before it is used again.
        parser.finish()

    def _open(self) -> AbstractContextManager[IO[bytes]]:
        if self.length is None:
            return self.entry.open()
        if self.entry.members:
            with self.entry.open() as stream:
                stream.seek(self.offset)
                data: bytes | OSError = stream.read(self.length)
        else:
            [data] = read_ranges([(self.entry.path, self.offset, self.length)])
        if isinstance(data, OSError) or len(data) < self.length or not data.startswith(GZIP.magic):
            cause = data if isinstance(data, OSError) else "the ZipNum summary does not match it"
            raise ArchiveSparkError(
                f"Could not read the block at byte {self.offset} of '{self.entry.path}': {cause}. "
                "Check the file, or load the index shards without their summary."
            )
        return nullcontext(io.BytesIO(data))


def _one_ahead[T](items: Iterator[T]) -> Generator[T]:
    """Inflates the next block while this one is parsed."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


@dataclass(frozen=True, slots=True)
class ZipNumIndex:
    """A summary, and the shards that it names."""

    entry: Entry
    blocks: list[zipnum.Block]
    shards: Mapping[str, Entry]

    def parts(self, bounds: Bounds) -> list[IndexText]:
        """The pieces that can hold the URLs wanted."""
        ranges = (key_range for match in bounds.urls or () for key_range in key_ranges(match))
        runs = zipnum.runs_holding(self.blocks, ranges) if bounds.urls else None
        if runs is None:
            return [IndexText(shard) for shard in self.shards.values()]
        return [IndexText(self.shards[run.shard], run.offset, run.length) for run in runs]


def open_zipnum(summary: Entry, known: Mapping[str, Entry]) -> ZipNumIndex:
    """`known` holds the files already listed, by path."""
    folder = summary.path.rpartition("/")[0]

    def find(path: str) -> Entry | None:
        if path in known or summary.members:
            return known.get(path)
        try:
            return next((Entry(file) for file in list_files(path) if file.path == path), None)
        except ArchiveSparkError:
            return None

    locations = find(os.path.splitext(summary.path)[0] + ".loc")
    places = zipnum.read_locations(_lines(locations)) if locations else {}
    blocks = zipnum.read_summary(_lines(summary), summary.path)
    shards = {}
    for shard in dict.fromkeys(block.shard for block in blocks):
        listed = places.get(shard, [])
        # Only the .loc file of a local summary may point away from the summary's folder, and never to a server.
        local = (os.path.normpath(os.path.join(folder, p)) for p in listed if not (is_remote(folder) or is_remote(p)))
        paths = [path for path in local if path in known or _is_gzip_file(path)]
        paths += [f"{folder}/{os.path.basename(name)}" for name in (*listed, shard, f"{shard}.gz")]
        if not (found := next(filter(None, map(find, paths)), None)):
            raise ArchiveSparkError(
                f"'{summary.path}' names the shard '{shard}', which is not in '{folder}'. "
                "Put it there, or list its path in a .loc file of the summary's name."
            )
        shards[shard] = found
    return ZipNumIndex(summary, blocks, shards)


def _is_gzip_file(path: str) -> bool:
    """Every shard is one. Any other file that a .loc file names is not read, since problems would quote its lines."""
    return os.path.isfile(path) and next(read_ranges([(path, 0, len(GZIP.magic))])) == GZIP.magic


def _lines(entry: Entry) -> Iterator[str]:
    with entry.open() as stream:
        for block in line_blocks(text_pieces(stream, lambda _: None), repeat(_BLOCK_SIZE)):
            if isinstance(block, Gap):
                raise ArchiveSparkError(f"Could not read '{entry.path}': {block}. Copy it again.")
            yield from (line.decode("utf-8-sig", "replace") for line in block.splitlines())
