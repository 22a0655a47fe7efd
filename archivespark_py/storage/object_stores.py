"""Files on S3, HDFS and whatever else fsspec reaches. Credentials come from each store's usual configuration."""

import os
import posixpath
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from fsspec import AbstractFileSystem, url_to_fs

from archivespark_py.credentials import redact
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.storage.concurrency import THREADS, concurrently
from archivespark_py.storage.files import INCOMPLETE, File
from archivespark_py.storage.retries import TransientError, retrying

_VERSION_FIELDS = (
    "ETag",
    "etag",
    "generation",
    "mtime",
    "modificationTime",
    "last_modified",
    "LastModified",
    "created",
)


@cache
def has_aws_credentials() -> bool:
    try:
        from botocore.session import get_session
    except ImportError:
        return False
    return get_session().get_credentials() is not None


@contextmanager
def _opened(url: str) -> Iterator[tuple[Any, str]]:
    """The file system and the path in it. Each store has errors of its own; they leave the block as OSErrors."""
    scheme = url.partition("://")[0]
    options: dict[str, Any] = {"use_listings_cache": False}
    try:
        if scheme in ("s3", "s3a"):
            if redact(url) != url:
                raise ValueError("S3 keys belong in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, not in the address")
            options |= _s3_options()
        store, path = url_to_fs(url, **options)
    except Exception as error:
        cure = "Install this library's `s3` extra" if isinstance(error, ImportError) and "s3" in scheme else None
        raise ArchiveSparkError(
            redact(f"Cannot reach '{url}': {error}. {cure or f'Check the address and the set-up of {scheme}://'}.")
        ) from None
    try:
        yield store, path
    except ArchiveSparkError:
        raise
    except Exception as error:
        kind = type(error) if isinstance(error, FileNotFoundError | PermissionError | TransientError) else OSError
        is_bare = kind is FileNotFoundError and path.endswith(str(error))
        raise kind("no such file" if is_bare else redact(str(error))) from None


def _s3_options() -> dict[str, Any]:
    """Public buckets are read anonymously by those who have no keys. The user's fsspec configuration wins."""
    from fsspec.config import conf

    chosen = conf.get("s3", {})
    options = {"config_kwargs": {"max_pool_connections": THREADS}}
    if not {"key", "profile", "anon"} & chosen.keys() and not os.environ.get("AWS_ACCESS_KEY_ID"):
        return options | {"anon": not has_aws_credentials()} | dict(chosen)
    return options | dict(chosen)


def _file(url: str, details: Mapping[str, Any], named: bool) -> File:
    mark = next((details[name] for name in _VERSION_FIELDS if details.get(name)), os.urandom(8).hex())
    return File(url, details["size"], f"{details['size']} {mark!a}", named)


def describe(url: str, named: bool = True) -> File:
    with _opened(url) as (store, path):
        details = store.info(path)
    if details["type"] == "directory":
        raise IsADirectoryError("it is a folder")
    return _file(url, details, named)


def list_files(url: str) -> list[File]:
    with suppress(FileNotFoundError, IsADirectoryError):
        if "*" not in url:
            return [describe(url)]
    with _opened(url) as (store, path):
        prefix = url.rstrip("/").removesuffix(path.rstrip("/"))
        matches = {path: {"type": "directory"}} if store.isdir(path) else store.glob(path, detail=True)
        found: dict[str, Any] = {}
        for match, details in matches.items():
            inside = store.find(match, detail=True) if details["type"] == "directory" else {match: details}
            hidden = {name for name in inside if "/." in name[len(posixpath.dirname(match + "/")) :]}
            found |= {name: inside[name] for name in inside.keys() - hidden if not name.endswith("/")}
    return [_file(prefix + name, details, named=False) for name, details in sorted(found.items())]


def read_range(url: str, offset: int, length: int, file: Callable[[], File]) -> tuple[str, bytes]:
    """Some stores pass an error page or half a reply on as data, so the length is checked against the file's size."""
    end = min(offset + length, file().size)

    def attempt() -> bytes:
        with _opened(url) as (store, path):
            # These stores read through a buffered file, which would fetch megabytes more than is wanted.
            buffered = not store.async_impl and type(store).cat_file is AbstractFileSystem.cat_file
            content: bytes = store.cat_file(path, start=offset, end=end, **{"block_size": 1} if buffered else {})
        if len(content) != end - offset:
            raise TransientError(f"the store sent {len(content):,} bytes for a range of {end - offset:,}")
        return content

    return file().version, retrying(url, attempt) if end > offset else b""


def exists(url: str) -> bool:
    with _opened(url) as (store, path):
        return bool(store.exists(path))


def publish(made: Path, url: str, overwrite: bool) -> None:
    """Upload under a hidden name, then move it into place. An old output goes only when the new one is there."""
    with _opened(url) as (store, path):
        path = path.rstrip("/")
        stage = posixpath.join(posixpath.dirname(path), f".archivespark-{os.urandom(6).hex()}")
        old = f"{stage}.replaced"
        try:
            for source in sorted(filter(Path.is_file, made.rglob("*"))) if made.is_dir() else [made]:
                target = posixpath.normpath(f"{stage}/{source.relative_to(made).as_posix()}")
                if not store.async_impl:
                    store.makedirs(posixpath.dirname(target), exist_ok=True)
                store.put_file(str(source), target)
            if store.exists(path) and not overwrite:
                raise FileExistsError("it appeared while this run was writing")
            marker = _mark_incomplete(store, path, stage)
            _move(store, path, old, marker)
            try:
                _move(store, stage, path)
            except BaseException:
                _remove(store, path, marker)
                _move(store, old, path)
                _unmark(store, marker)
                raise
            _unmark(store, marker)
            _remove(store, old)
        finally:
            _remove(store, stage)


def _mark_incomplete(store: Any, path: str, stage: str) -> str | None:
    """Where a folder changes key by key. The marker is named like a part, so that other programs trip over it too."""
    if not store.async_impl:
        return None
    parts = [key for key in (*_keys(store, stage), *_keys(store, path)) if key not in (stage, path)]
    if not parts:
        return None
    marker = f"{path}/{INCOMPLETE}{os.urandom(6).hex()}{''.join(PurePosixPath(parts[0]).suffixes[-2:])}"
    store.pipe_file(marker, b"This folder is still being saved, or its run was killed. Parts may be missing.\n")
    return marker


def _unmark(store: Any, marker: str | None) -> None:
    if marker:
        store.rm_file(marker)


def _move(store: Any, source: str, target: str, spared: str | None = None) -> None:
    """Object stores cannot rename, and fsspec's stand-in for it passes over the files that it fails to copy."""
    if store.async_impl:
        list(concurrently(lambda key: store.cp_file(key, target + key[len(source) :]), _keys(store, source, spared)))
        _remove(store, source, spared)
    elif store.exists(source):
        store.mv(source, target, recursive=True)


def _remove(store: Any, path: str, spared: str | None = None) -> None:
    if store.async_impl:
        list(concurrently(store.rm_file, _keys(store, path, spared)))
    elif store.exists(path):
        store.rm(path, recursive=True)


def _keys(store: Any, path: str, spared: str | None = None) -> list[str]:
    """A name can be that of a key and of a folder at once."""
    inside = (key for key in store.find(path) if key.startswith(f"{path}/") and not key.endswith("/"))
    return [key for key in inside if key != spared] + [path] * store.isfile(path)
