"""What was fetched, kept on disk up to a bound. A cache that cannot be written only costs time."""

import os
import random
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from archivespark_py.storage import settings
from archivespark_py.storage.cache import cache_folder

RESUME_SECONDS = 24 * 3600


def bound() -> int:
    return int(settings.number("ARCHIVESPARK_REMOTE_CACHE_MB", 4096) * (1 << 20))


def entry(*key: object) -> Path:
    """Names are hashes, so the credentials in a key never reach the disk."""
    name = blake2b(repr(key).encode(errors="backslashreplace"), digest_size=20).hexdigest()
    return cache_folder().joinpath("remote", name[:2], name[2:])


def load(path: Path) -> tuple[str, bytes] | None:
    """The label and content that `store` was given, unless they are gone or damaged."""
    try:
        with open(path, "rb") as file:
            checksum, _, label = file.readline().partition(b" ")
            content = file.read()
        os.utime(path)
    except OSError:
        return None
    return (label[:-1].decode(), content) if checksum == _checksum(label, content) else None


def store(path: Path, label: str, content: bytes = b"") -> None:
    """`label` is one line."""
    if len(content) < bound():
        line = f"{label}\n".encode()
        with suppress(OSError):
            write(path, (_checksum(line, content), b" ", line, content))


def write(path: Path, chunks: Iterable[bytes]) -> None:
    """Make an entry of just these bytes. Other processes see it whole or not at all."""
    stage = path.with_suffix(f".{os.urandom(6).hex()}")
    path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.mkdir(exist_ok=True)
    try:
        with open(stage, "wb") as file:
            file.writelines(chunks)
            size = file.tell()
        stage.replace(path)
    except BaseException:
        stage.unlink(missing_ok=True)
        raise
    # On average once for each twentieth of the bound that is written, by however many processes.
    if random.random() * bound() < 20 * _on_disk(size):
        _trim(path)


def _checksum(label: bytes, content: bytes) -> bytes:
    return b"%08x" % zlib.crc32(content, zlib.crc32(label))


def _on_disk(size: int) -> int:
    return -(-size // 4096) * 4096


def _trim(newest: Path) -> None:
    """Remove the entries that were used longest ago, and leave room for what comes before the next trim."""
    entries = []
    for path in newest.parent.parent.glob("*/*"):
        with suppress(OSError):
            status = path.stat()
            entries.append((status.st_mtime_ns, _on_disk(status.st_size), path))
    excess = sum(size for _, size, _ in entries) - bound() * 0.8
    for _, size, path in sorted(entries):
        if excess > 0 and path != newest:
            path.unlink(missing_ok=True)
            excess -= size


class Visit:
    """One look at a source that changes. Its replies are shared by the runs of one spec, and by no later spec,
    unless the visit was interrupted: then the next spec for that source goes on with it, for up to a day.
    """

    def __init__(self, *source: object) -> None:
        self._marker = entry("unfinished", *source).name
        unfinished = load(entry(self._marker))
        recent = unfinished and time.time() - float(unfinished[0]) < RESUME_SECONDS
        self._began = unfinished[0] if unfinished and recent else repr(time.time())

    def entry(self, url: str) -> Path:
        return entry(self._marker, self._began, url)

    def begin(self) -> None:
        store(entry(self._marker), self._began)

    def finish(self) -> None:
        with suppress(OSError):
            entry(self._marker).unlink()
