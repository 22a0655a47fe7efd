"""A fetched record, as enrichments see it."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, Self

type Headers = Sequence[tuple[str, str]]


class Record:
    """What a DataSpec reads for one capture.

    A reader may subclass this to work attributes out on first use; they may then raise `RecordError`.

    Attributes:
        payload: The body, with transfer and content encodings removed.
        stored_payload: The body as it was archived.
        content_type: The `Content-Type` that describes the payload, with its parameters.
        status_line: The first line of the HTTP response, if there is one.
        http_headers: Names and values, in order, repeats included.
        warc_headers: Likewise, of the archive record.
        truncated: Whether the body is known to be incomplete.
        stored_size: Bytes read from storage for this record.
        capture: The capture's index row. The engine sets it.
    """

    capture: Mapping[str, Any]

    def __init__(
        self,
        payload: bytes,
        content_type: str | None = None,
        *,
        status_line: str | None = None,
        http_headers: Headers = (),
        warc_headers: Headers = (),
        truncated: bool = False,
    ) -> None:
        self.payload = self.stored_payload = payload
        self.content_type = content_type
        self.status_line = status_line
        self.http_headers = http_headers
        self.warc_headers = warc_headers
        self.truncated = truncated
        self.stored_size = len(payload)

    def with_payload_of(self, original: Record) -> Self:
        """This revisit with its original's body. It keeps its own HTTP headers where it has any."""
        merged = copy(self)
        merged.payload, merged.stored_payload = original.payload, original.stored_payload
        merged.truncated = original.truncated
        merged.content_type = original.content_type
        if not self.status_line:
            merged.status_line, merged.http_headers = original.status_line, original.http_headers
        return merged


def header(headers: Headers, name: str) -> str | None:
    """The first value of a header, whatever its letter case."""
    name = name.lower()
    return next((value for key, value in headers if key.lower() == name), None)
