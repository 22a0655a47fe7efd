"""Fetching the records that index rows point to."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from archivespark_py.errors import RecordError
from archivespark_py.formats.archive import Archive
from archivespark_py.formats.record import Record
from archivespark_py.limits import Limits


@dataclass(frozen=True)
class ArchiveReader:
    archives: Mapping[str, Archive]

    def __call__(self, captures: Sequence[Mapping[str, Any]], limits: Limits) -> Iterator[Record | RecordError]:
        from warcio import ArchiveIterator

        for capture in captures:
            archive = self.archives[capture["filename"]]
            with open(archive.file.path, "rb") as file:
                file.seek(archive.start + capture["offset"])
                found = next(ArchiveIterator(file, arc2warc=True))
                http = found.http_headers
                yield Record(
                    found.content_stream().read(),
                    (http or found.rec_headers).get_header("Content-Type"),
                    status_line=http and f"{http.protocol} {http.statusline}",
                    http_headers=http.headers if http else (),
                    warc_headers=found.rec_headers.headers,
                )
