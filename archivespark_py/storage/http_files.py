"""Files on web servers."""

import fnmatch
import os
import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from urllib.parse import unquote

from archivespark_py.limits import MIB
from archivespark_py.storage import http, remote_cache
from archivespark_py.storage.concurrency import concurrently
from archivespark_py.storage.files import File
from archivespark_py.storage.retries import TransientError

MOST_SKIPPED = 64 * MIB
MOST_DEPTH = 16
_CLIENT = http.Client()
_CONTENT_RANGE = re.compile(r"bytes[ =](?:(\d+)-(\d+)|\*)/(\d+|\*)")
_DOWNLOADS: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


def describe(url: str, named: bool = True) -> File:
    """By asking for one byte, since an address that is signed for GET refuses HEAD."""

    def read(response: http.Response) -> File:
        if response.status not in (200, 206, 416):
            raise http.failure(response)
        if (response.url or "").partition("?")[0].endswith("/") and "html" in response.headers.get("Content-Type", ""):
            raise IsADirectoryError("it is a folder")
        size = _size(response)
        if size is None:
            if response.status == 206:
                raise OSError("the server does not tell the file's size")
            size = sum(map(len, http.chunks(response))) if response.status == 200 else 0
        return File(url, size, _version(response) or os.urandom(8).hex(), named)

    return _CLIENT.get(url, read, _asking(0, 1))


def read_range(url: str, offset: int, length: int, _file: object) -> tuple[str | None, bytes]:
    parts, versions, more = [], set(), True
    while more:
        version, content, more = _CLIENT.get(url, partial(_range_of, url, offset, length), _asking(offset, length))
        parts.append(content)
        versions.add(version)
        offset, length = offset + len(content), length - len(content)
    if len(versions) > 1:
        raise OSError("the file changed while it was being read")
    return versions.pop(), b"".join(parts)


def _asking(offset: int, length: int) -> dict[str, str]:
    return {"Range": f"bytes={offset}-{offset + length - 1}", "Accept-Encoding": "identity"}


def _range_of(url: str, offset: int, length: int, response: http.Response) -> tuple[str | None, bytes, bool]:
    """The version, the bytes, and whether the server chose to send only the first of those asked for."""
    if response.status == 416:
        return None, b"", False
    if response.status not in (200, 206):
        raise http.failure(response)
    sent = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", ""))
    if response.status == 200 and not sent:
        content = _cut_from_whole(url, offset, length, response)
        # With no version it stays out of the cache.
        may_be_cut = len(content) < length and not http.shows_its_end(response)
        return None if may_be_cut else _version(response), content, False
    if not sent or not sent[1] or not int(sent[1]) <= offset <= int(sent[2]):
        raise OSError(f"asked for the bytes from {offset} on, the server sent {sent[0] if sent else 'others'}")
    first, end = int(sent[1]), int(sent[2]) + 1
    content = http.body(response, min(end - first, length + MOST_SKIPPED))
    if len(content) != end - first:
        raise TransientError("the reply was cut short")
    more = end < offset + length and end != _size(response)
    return _version(response), content[offset - first : offset - first + length], more


def _cut_from_whole(url: str, offset: int, length: int, response: http.Response) -> bytes:
    """For a server that ignores `Range`. The file is downloaded once, if it can be told from a later version."""
    version, size = _version(response), _size(response)
    if version and size and size < remote_cache.bound():
        copy = remote_cache.entry(url, version)
        with _DOWNLOADS[url]:
            if not copy.exists():
                remote_cache.write(copy, http.chunks(response))
            os.utime(copy)
            with open(copy, "rb") as file:
                file.seek(offset)
                return file.read(length)
    if offset > MOST_SKIPPED:
        raise OSError("the server ignores Range, and the file cannot be kept in the cache. Download it first")
    content = bytearray()
    for chunk in http.chunks(response):
        content += chunk
        if len(content) >= offset + length:
            break
    return bytes(content[offset : offset + length])


def _size(response: http.Response) -> int | None:
    sent = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", ""))
    size = sent[3] if sent else response.headers.get("Content-Length", "") if response.status == 200 else ""
    return int(size) if size.isdecimal() else None


def _version(response: http.Response) -> str | None:
    mark = response.headers.get("ETag") or response.headers.get("Last-Modified")
    return f"{_size(response)} {mark!a}" if mark else None


def list_files(url: str) -> list[File]:
    """A file, or what the server's index pages list for a folder or for a pattern with `*`."""
    address, separator, query = url.partition("?")
    if "*" in address:
        folder = address[: address.index("*")].rpartition("/")[0] + "/"
        pattern = unquote(address[len(folder) :]).split("/")
    else:
        if not address.endswith("/"):
            try:
                return [describe(url)]
            except IsADirectoryError:
                pass
        folder, pattern = address.removesuffix("/") + "/", []
    found = sorted(_walk(folder, separator + query, pattern, 0))
    return list(concurrently(partial(describe, named=False), found))


def _walk(folder: str, query: str, pattern: list[str], depth: int) -> Iterator[str]:
    if depth > MOST_DEPTH:
        raise OSError(f"its folders are nested more than {MOST_DEPTH} deep")
    any_depth = pattern[:1] == ["**"]
    wanted, rest = (pattern[1:2], pattern[2:]) if any_depth else (pattern[:1], pattern[1:])
    for name in _names_in(folder + query):
        matches = not any(wanted) or fnmatch.fnmatchcase(unquote(name).removesuffix("/"), wanted[0])
        if not name.endswith("/"):
            if matches and not rest:
                yield folder + name + query
        elif matches or any_depth:
            yield from _walk(folder + name, query, rest if matches else pattern, depth + 1)


def _names_in(folder: str) -> set[str]:
    """The files and folders directly below, as the links of its index page spell them."""
    import turbohtml

    base, page = _CLIENT.get(folder, lambda response: (response.url or folder, http.document(response)))
    start, names = base.partition("?")[0], set()
    for link in turbohtml.parse(page.decode(errors="replace")).select("[href]"):
        try:
            target = http.bare(http.parse(link.attr("href") or "", base))
        except OSError:
            continue
        if target.startswith(start) and re.fullmatch(r"[^./?][^/?]*/?", name := target[len(start) :]):
            names.add(name)
    return names
