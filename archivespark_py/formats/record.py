"""A fetched record, as enrichments see it."""

from collections.abc import Mapping, Sequence
from typing import Any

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
        doubts: What has turned out questionable about a payload that was given all the same.
        capture: The capture's index row. The engine sets it.
    """

    capture: Mapping[str, Any]
    doubts: Sequence[str] = ()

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

    def with_payload_of(self, original: Record) -> Record:
        """This revisit with its original's body. It keeps its own HTTP headers where it has any."""
        return _Revisited(self, original)


class _Revisited(Record):
    """Asks the revisit or its original for each attribute, so that neither is decoded before it has to be."""

    def __init__(self, revisit: Record, original: Record) -> None:
        self._revisit, self._original = revisit, original

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name == "content_type":
            return self._content_type()
        inherited = name in ("payload", "stored_payload", "truncated") or (
            name in ("status_line", "http_headers") and not self._revisit.status_line
        )
        return getattr(self._original if inherited else self._revisit, name)

    @property
    def doubts(self) -> Sequence[str]:  # type: ignore[override]
        return [f"its original: {doubt}" for doubt in self._original.doubts]

    def _content_type(self) -> str | None:
        """What the visitor was told on that day, unless it says less, or belongs to a reply without a body."""
        own, inherited = self._revisit.content_type, self._original.content_type
        if not own or "304" in (self._revisit.status_line or "304").split()[:2]:
            return inherited or own
        return inherited if "charset" in (inherited or "").lower() and "charset" not in own.lower() else own


def header(headers: Headers, name: str) -> str | None:
    """The first value of a header, whatever its letter case."""
    name = name.lower()
    return next((value for key, value in headers if key.lower() == name), None)
