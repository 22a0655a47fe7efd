"""Built indexes, kept on disk: one file per archive. A cache that cannot be used only costs time."""

import io
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from xxhash import xxh3_128, xxh3_128_hexdigest

from archivespark_py.formats.archive import Archive
from archivespark_py.index.pieces import Part
from archivespark_py.storage.cache import cache_folder

# Raise this whenever the same archive would give other rows or problems.
INDEXER_VERSION = 2
_CHECKSUM_BYTES = 16
_BLOCK = 1 << 20


def index_folder() -> str:
    return os.path.join(cache_folder(), "indexes")


class CacheEntry:
    """The place of one archive's index. A changed archive takes the same place, so that nothing stale piles up.

    The file is a series of parts, and then a checksum of the archive's key and of them.
    """

    def __init__(self, folder: str, archive: Archive, header_limit: int) -> None:
        file = archive.file
        self._path = os.path.join(folder, xxh3_128_hexdigest(ascii((file.path, archive.start)).encode()))
        self._key = ascii((INDEXER_VERSION, file.size, file.version, archive.length, header_limit)).encode()
        self._usable = bool(file.version)

    def load(self) -> Iterator[Part] | None:
        """The parts, if they are all there, undamaged and of the archive as it is now."""
        try:
            file: BinaryIO = open(self._path, "rb")  # noqa: SIM115
        except OSError:
            return None
        with suppress(OSError):
            size = left = os.fstat(file.fileno()).st_size - _CHECKSUM_BYTES
            if size < _BLOCK:  # Thousands of entries may be waiting to be read, and open files are few.
                with file:
                    file = io.BytesIO(file.read())
            checksum = xxh3_128(self._key)
            while left > 0 and (block := file.read(min(left, _BLOCK))):
                checksum.update(block)
                left -= len(block)
            if self._usable and file.read() == checksum.digest():
                return _parts(file, size)
        file.close()
        return None

    def saving(self, parts: Iterator[Part]) -> Iterator[Part]:
        """Pass parts on. The entry appears, all at once, when the last has passed."""
        stage, checksum = f"{self._path}.{os.urandom(6).hex()}", xxh3_128(self._key)
        file = self._create(stage)
        try:
            for part in parts:
                data = json.dumps((len(part.rows), part.row_count, part.losses)).encode() + b"\n" + part.rows
                checksum.update(data)
                file = _written(file, data)
                yield part
            if file := _written(file, checksum.digest()):
                with suppress(OSError):
                    file.close()
                    os.replace(stage, self._path)
                    return
        finally:
            with suppress(OSError):
                if file:
                    file.close()
            with suppress(OSError):
                os.unlink(stage)

    def _create(self, stage: str) -> BinaryIO | None:
        with suppress(OSError):
            if self._usable:
                if not os.path.isdir(folder := os.path.dirname(stage)):
                    os.makedirs(folder, mode=0o700, exist_ok=True)
                return open(stage, "xb")
        return None


def _written(file: BinaryIO | None, data: bytes) -> BinaryIO | None:
    """The file, or None once a write has failed."""
    if file:
        try:
            file.write(data)
        except OSError:
            with suppress(OSError):
                file.close()
            return None
    return file


def _parts(file: BinaryIO, size: int) -> Iterator[Part]:
    with file:
        file.seek(0)
        while file.tell() < size:
            length, row_count, losses = json.loads(file.readline())
            yield Part(file.read(length), row_count, losses)
