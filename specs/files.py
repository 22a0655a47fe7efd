"""Ordinary files, such as saved pages and PDFs."""

import time
from collections.abc import Iterator, Mapping, Sequence
from mimetypes import MimeTypes
from pathlib import Path
from typing import TYPE_CHECKING

from archivespark_py.credentials import redact
from archivespark_py.errors import RecordError
from archivespark_py.formats.record import Record
from archivespark_py.formats.surt_keys import surt_key
from archivespark_py.index.scan import Scan
from archivespark_py.limits import Limits
from archivespark_py.specs.base import Capture, DataSpec
from archivespark_py.storage.files import File, Location, absolute, is_remote, list_files, read_ranges

if TYPE_CHECKING:
    import polars as pl


class FileSpec(DataSpec):
    """One row for each file at a path, glob, folder or URL. Its payload is the file and its `mime` goes by the name."""

    resolves_revisits = True

    def __init__(self, path: Location) -> None:
        self.locations = (absolute(path),)
        self.remote = is_remote(self.locations[0])
        list_files(path)

    def columns(self) -> Mapping[str, pl.DataType]:
        import polars as pl

        return {"_path": pl.String()}

    def scan(self, partition: None, scan: Scan) -> Iterator[pl.DataFrame]:
        import polars as pl

        from archivespark_py.index.schema import INDEX_SCHEMA

        types = MimeTypes()
        yield pl.DataFrame(
            [_row(file, types) for file in list_files(self.locations[0])], INDEX_SCHEMA | dict(self.columns())
        )

    def read(self, captures: Sequence[Capture], limits: Limits) -> Iterator[Record | RecordError]:
        limit = limits.payload_bytes
        contents = read_ranges([(row["_path"], 0, row["length"] if row["length"] <= limit else 0) for row in captures])
        for row, content in zip(captures, contents, strict=True):
            if row["length"] > limit:
                yield RecordError(f"it is larger than Limits.payload_bytes ({limit:,}); raise that to read it")
            elif isinstance(content, OSError):
                yield RecordError(f"it could not be read: {content}")
            else:
                yield Record(content, row["mime"], truncated=len(content) < row["length"])

    def __repr__(self) -> str:
        return f"FileSpec({redact(self.locations[0])!r})"


def _row(file: File, types: MimeTypes) -> dict[str, object]:
    """A local file's version is its modification time."""
    local = not is_remote(file.path)
    url = Path(file.path).as_uri() if local else redact(file.path)
    mime, compression = types.guess_file_type(file.name)
    return {
        "surt_url": surt_key(url),
        "timestamp": time.strftime("%Y%m%d%H%M%S", time.gmtime(int(file.version) // 10**9)) if local else None,
        "url": url,
        "mime": None if compression else mime,
        "status": 200,
        "length": file.size,
        "offset": 0,
        "filename": redact(file.path),
        "_path": file.path,
    }
