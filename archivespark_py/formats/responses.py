"""An HTTP response that we fetched, as a WARC record. It is then decoded and exported like any archived one."""

import re
import uuid

from archivespark_py.errors import RecordError
from archivespark_py.formats.archive import Archive
from archivespark_py.formats.archived_record import ArchivedRecord, Spot
from archivespark_py.formats.checksums import digest_of
from archivespark_py.formats.heads import iso_date, parse_head
from archivespark_py.formats.record import Headers
from archivespark_py.formats.sources import Held
from archivespark_py.limits import Limits
from archivespark_py.storage.files import File

ACCEPTED_ENCODINGS = {"Accept-Encoding": "gzip, deflate, br, zstd"}
_NO_ARCHIVE = Archive("", File("", 0, ""))
_LINE_BREAK = re.compile(r"[\r\n]+")


def response_record(url: str, timestamp: str, source: str, status: str, headers: Headers, body: bytes) -> bytes:
    """`source` is the address that was asked for, `status` is like `200 OK`, and `body` has no chunk framing."""
    kept = [(name, value) for name, value in headers if name.lower() != "transfer-encoding"]
    http_head = _head(f"HTTP/1.1 {status}", kept).encode("latin-1", "replace")
    digest = digest_of([body])
    fields = {
        "WARC-Type": "response",
        "WARC-Record-ID": f"<{uuid.uuid5(uuid.NAMESPACE_URL, f'{source} {timestamp} {digest}').urn}>",
        "WARC-Date": iso_date(timestamp),
        "WARC-Target-URI": url,
        "WARC-Source-URI": source,
        "WARC-Payload-Digest": digest,
        "Content-Type": "application/http; msgtype=response",
        "Content-Length": str(len(http_head) + len(body)),
    }
    return b"".join((_head("WARC/1.1", list(fields.items())).encode(), http_head, body, b"\r\n\r\n"))


def _head(first_line: str, headers: Headers) -> str:
    lines = (first_line, *(f"{name}: {value}" for name, value in headers), "", "")
    return "\r\n".join(_LINE_BREAK.sub(" ", line) for line in lines)


def as_record(data: bytes, limits: Limits) -> ArchivedRecord:
    head = parse_head(data)
    if not head:
        raise RecordError("its URL is too long for a WARC header")
    return ArchivedRecord(Spot(_NO_ARCHIVE, head, Held(data)), {"length": len(data)}, limits, lambda _: ([], True))
