"""The record's body and headers."""

from collections.abc import Mapping
from typing import Any

from w3lib.encoding import html_to_unicode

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


def _content_type(record: Record) -> str | None:
    return record.content_type


Payload = enrichment("payload")(_payload)
HttpPayload = enrichment("payload", companions=(HttpStatusLine, HttpHeader))(_payload)
WarcPayload = enrichment("payload", companions=(RecordHeader, HttpStatusLine, HttpHeader))(_payload)
ContentType = enrichment("contentType")(_content_type)


@enrichment("string", of=(Payload, ContentType))
def StringContent(payload: bytes, content_type: str | None, capture: Mapping[str, Any]) -> str:
    """The body as text, decoded as a browser would."""
    return html_to_unicode(content_type, payload, url=capture["url"])[1]
