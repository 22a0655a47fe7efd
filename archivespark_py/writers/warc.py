"""Copying records into a WARC. This runs in worker processes, so it must not import Polars."""

import pickle
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import BinaryIO

from zlib_ng import zlib_ng

from archivespark_py.errors import RecordError
from archivespark_py.formats.archive_reader import ArchiveReader
from archivespark_py.formats.archived_record import ArchivedRecord
from archivespark_py.formats.capture_check import Capture
from archivespark_py.formats.checksums import digest_of
from archivespark_py.formats.companions import companions_of
from archivespark_py.formats.compression import GZIP_WINDOW
from archivespark_py.formats.heads import WARC_CLOSING, ArcHead, iso_date
from archivespark_py.formats.record import Record
from archivespark_py.limits import Limits
from archivespark_py.report import Problem, Report

_BREAK = re.compile(r"[\r\n]+")


@dataclass(frozen=True, slots=True)
class CopyJob:
    """Some captures, the pickled reader of them, and the file to copy them to.

    Attributes:
        compression: `.gz`, `.zst` or nothing.
    """

    reader: bytes
    captures: Sequence[Capture]
    path: str
    compression: str
    companions: bool
    limits: Limits


def copy_records(job: CopyJob) -> Report:
    """A capture that cannot be read is reported and left out whole."""
    report = Report()
    with open(job.path, "wb") as sink:
        for capture, record in zip(job.captures, pickle.loads(job.reader)(job.captures, job.limits), strict=True):
            start, reasons = sink.tell(), list[str]()
            try:
                if isinstance(record, RecordError):
                    raise record
                report.fetched += 1
                report.bytes_read += record.stored_size
                _copy_capture(record, capture, job, sink, reasons)
                report.written += 1
            except RecordError as error:
                sink.truncate(sink.seek(start))
                reasons = [str(error)]
            report.problems += (Problem(capture.get("filename"), capture.get("offset"), reason) for reason in reasons)
    return report


def write_warcinfo(filename: str, compression: str, sink: BinaryIO) -> None:
    from datetime import UTC, datetime

    block = b"software: archivespark-py\r\nformat: WARC File Format 1.0\r\n"
    fields = {
        "WARC-Type": "warcinfo",
        "WARC-Date": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "WARC-Filename": filename,
    }
    head = _head(fields | {"Content-Type": "application/warc-fields"}, len(block), uuid.uuid4())
    _write_record((head, block), compression, sink)


def _copy_capture(record: Record, capture: Capture, job: CopyJob, sink: BinaryIO, reasons: list[str]) -> None:
    if not isinstance(record, ArchivedRecord):
        _write_record(_from_values(record, capture), job.compression, sink)
        return
    before: Sequence[Capture] = ()
    after: Sequence[Capture] = ()
    # Without its request, the response to a POST would pass for a GET's. A replayed record has no archive around it.
    if (job.companions or capture.get("_method")) and record.archive.name:
        before, after = companions_of(capture, record.archive, job.limits.header_bytes)
    _copy_companions(before, record, job, sink, reasons)
    for segment in (record, *record.continuations):
        _copy(segment, job.compression, sink)
    _copy_companions(after, record, job, sink, reasons)
    reasons += record.doubts


def _copy_companions(
    rows: Sequence[Capture], owner: ArchivedRecord, job: CopyJob, sink: BinaryIO, reasons: list[str]
) -> None:
    rows = [row for row in rows if job.companions or row["_kind"] == "request"]
    for row, record in zip(rows, ArchiveReader({owner.archive.name: owner.archive})(rows, job.limits), strict=True):
        try:
            if isinstance(record, RecordError):
                raise record
            _copy(record, job.compression, sink)
        except RecordError as error:
            reasons.append(f"its {row['_kind']} record was left out: {error}")


def _copy(record: ArchivedRecord, compression: str, sink: BinaryIO) -> None:
    head, size = record.head, record.confirmed_size()
    written = head.data[: head.end]
    if isinstance(head, ArcHead):
        written = _from_arc(record, size)
    elif size != head.length:  # The one change to a WARC record, which no reader would accept otherwise.
        written = re.sub(rb"(?i)\nContent-Length[ \t]*:.*", b"", written).rstrip()
        written += b"\r\nContent-Length: %d\r\n\r\n" % size
    elif record.gzip_member and compression == ".gz":
        sink.write(record.gzip_member)
        return
    _write_record(chain([written], record.block_chunks(0, size)), compression, sink)


def _from_arc(record: ArchivedRecord, size: int) -> bytes:
    head, http = record.head, record.http
    if not head.timestamp:
        raise RecordError("it has no date, which a WARC record needs")
    fields = dict(head.items()) | {
        "WARC-Target-URI": head.url or "",
        "WARC-Payload-Digest": digest_of(record.block_chunks(http.end - head.end if http else 0, size)),
    }
    if http:
        fields["Content-Type"] = "application/http; msgtype=response"
    return _head(fields, size, uuid.uuid5(uuid.NAMESPACE_URL, repr((fields, record.archive.name, record.place))))


def _from_values(record: Record, capture: Capture) -> Iterator[bytes]:
    """For a capture that comes from no archive file, such as one from a replay service."""
    if not capture.get("url") or not capture.get("timestamp"):
        raise RecordError("it has no URL or no time, which a WARC record needs")
    http = b""
    fields = {"WARC-Type": "resource", "Content-Type": record.content_type or "application/octet-stream"}
    if record.status_line:
        http = _lines(record.status_line, record.http_headers)
        fields = {"WARC-Type": "response", "Content-Type": "application/http; msgtype=response"}
    fields |= {
        "WARC-Target-URI": capture["url"],
        "WARC-Date": iso_date(capture["timestamp"]),
        "WARC-Payload-Digest": digest_of([record.stored_payload]),
    }
    if record.truncated:
        fields["WARC-Truncated"] = "unspecified"
    yield _head(fields, len(http) + len(record.stored_payload), uuid.uuid5(uuid.NAMESPACE_URL, repr(fields)))
    yield http
    yield record.stored_payload


def _head(fields: dict[str, str], size: int, identifier: uuid.UUID) -> bytes:
    fields = fields | {"WARC-Record-ID": f"<{identifier.urn}>", "Content-Length": str(size)}
    return _lines("WARC/1.0", [(name, value) for name, value in fields.items() if value])


def _lines(first: str, headers: Iterable[tuple[str, str]]) -> bytes:
    lines = (first, *(f"{name}: {value}" for name, value in headers), "")
    return "".join(_BREAK.sub(" ", line) + "\r\n" for line in lines).encode(errors="replace")


def _write_record(chunks: Iterable[bytes], suffix: str, sink: BinaryIO) -> None:
    """Each record is compressed on its own, so that an index can point to it."""
    chunks = chain(chunks, [WARC_CLOSING])
    if not suffix:
        sink.writelines(chunks)
        return
    from compression import zstd

    checked: dict[int, int] = {zstd.CompressionParameter.checksum_flag: 1}
    packer = zlib_ng.compressobj(wbits=GZIP_WINDOW) if suffix == ".gz" else zstd.ZstdCompressor(options=checked)
    sink.writelines(map(packer.compress, chunks))
    sink.write(packer.flush())
