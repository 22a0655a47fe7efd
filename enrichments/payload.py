"""The record's body and headers."""

from archivespark_py.enrichments.base import enrichment
from archivespark_py.formats.record import Headers, Record


def _by_name(headers: Headers) -> dict[str, str] | None:
    """Repeats are joined with commas, as HTTP allows; cookies, which hold commas, with line feeds."""
    joined: dict[str, str] = {}
    for name, value in headers:
        separator = "\n" if name.lower() == "set-cookie" else ", "
        joined[name] = f"{joined[name]}{separator}{value}" if name in joined else value
    return joined or None


@enrichment("recordHeader")
def RecordHeader(record: Record) -> dict[str, str] | None:
    """The headers of the archive record."""
    return _by_name(record.warc_headers)


@enrichment("httpStatusLine")
def HttpStatusLine(record: Record) -> str | None:
    """The first line of the HTTP response."""
    return record.status_line


@enrichment("httpHeader")
def HttpHeader(record: Record) -> dict[str, str] | None:
    """The HTTP response headers, by name as sent."""
    return _by_name(record.http_headers)


@enrichment("truncated")
def Truncated(record: Record) -> bool:
    """Whether the body is known to be incomplete."""
    return record.truncated


@enrichment("storedPayload")
def StoredPayload(record: Record) -> bytes:
    """The body as it was archived, still chunked or compressed."""
    return record.stored_payload


def _payload(record: Record) -> bytes:
    """The body, with transfer and content encodings removed."""
    return record.payload


Payload = enrichment("payload")(_payload)
HttpPayload = enrichment("payload", companions=(HttpStatusLine, HttpHeader))(_payload)
WarcPayload = enrichment("payload", companions=(RecordHeader, HttpStatusLine, HttpHeader))(_payload)


@enrichment("contentType")
def ContentType(record: Record) -> str | None:
    """The `Content-Type` that the server gave the payload, with its parameters."""
    return record.content_type
