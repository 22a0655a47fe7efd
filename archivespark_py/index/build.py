"""Building the index of archives that have none."""

from collections.abc import Iterator, Sequence

import polars as pl

from archivespark_py.formats.archive import Archive
from archivespark_py.index.scan import Scan
from archivespark_py.index.schema import INDEX_SCHEMA, REVISIT_MIME

BUILT_COLUMNS: dict[str, pl.DataType] = {"_position": pl.Int64()}


def partitions(archives: Sequence[Archive]) -> list[tuple[Archive, ...]]:
    return [(archive,) for archive in archives]


def scan(partition: tuple[Archive, ...], scan: Scan) -> Iterator[pl.DataFrame]:
    from surt import surt
    from warcio import ArchiveIterator

    for archive in partition:
        rows = []
        with open(archive.file.path, "rb") as file:
            records = ArchiveIterator(file, arc2warc=True)
            for r in records:
                if r.rec_type in ("response", "revisit", "resource"):
                    h, http = r.rec_headers, r.http_headers
                    url = h["WARC-Target-URI"]
                    mime = REVISIT_MIME if r.rec_type == "revisit" else (http or h).get_header("Content-Type")
                    when = "".join(filter(str.isdigit, h["WARC-Date"]))[:14]
                    status = int(http.get_statuscode()) if http else None
                    place = records.get_record_length(), records.get_record_offset()
                    row = surt(url), when, url, mime and mime.split(";")[0], status, h["WARC-Payload-Digest"]
                    rows.append((*row, None, None, *place, archive.name, None))
        yield pl.DataFrame(rows, INDEX_SCHEMA | BUILT_COLUMNS, orient="row")
