"""A payload as text, and what kind of text it is."""

import re
from codecs import BOM_UTF8
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from archivespark_py.enrichments.base import Enrichment, enrichment
from archivespark_py.enrichments.payload import ContentType, Payload

type Kind = Literal["html", "xml", "plain", "code"]

HEAD = 1024
# The "binary data bytes" of the MIME Sniffing Standard.
CONTROL_BYTES = bytes({*range(0x20)} - {*b"\t\n\f\r\x1b"})
OPENS_A_TAG = re.compile(rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:!doctype|!--|\?xml|[a-z][a-z\d]*[ \r\n>])")
OPENS_A_PAGE = re.compile(r"(?is)\s*(?:<\?xml[^>]*>\s*|<!--(?>.*?-->)\s*)*<(?:!doctype\s+html|html|head|body)[\s>]")
HTTP_HEAD = re.compile(r"HTTP/\d(?:\.\d)? +\d{3}\b.*?(?:\r?\n\r?\n|\Z)", re.DOTALL)


class Decoded(NamedTuple):
    """Text and links are read from UTF-8, which most pages are in already, so a string is made only on request."""

    utf8: bytes
    kind: Kind
    encoding: str | None

    @property
    def text(self) -> str:
        return self.utf8.decode(errors="replace")


def is_binary(payload: bytes, content_type: str | None = None) -> bool:
    """Whether these bytes are no text. Servers mislabel both ways, so the bytes decide."""
    from w3lib.encoding import html_encoding

    head = payload[:HEAD]
    if head.startswith(b"%PDF-"):
        return True
    controls = len(head) - len(head.translate(None, CONTROL_BYTES))
    # Pages do hold a stray control byte. In compressed data, one byte in ten is one.
    if controls <= 2 + len(head) // 50 and b"\0\0" not in head:
        return False
    return not OPENS_A_TAG.match(head) and not html_encoding(content_type, head).startswith("utf-16")


def kind_of(utf8: bytes, content_type: str | None) -> Kind:
    mime = (content_type or "").partition(";")[0].lower()
    if "html" in mime or OPENS_A_PAGE.match(start := utf8[:HEAD].decode(errors="replace").lstrip()):
        return "html"
    if re.search("css|script|json|rtf|svg|^image/|^audio/|^video/|font", mime):
        return "code"
    if "xml" in mime or start.startswith("<?xml"):
        return "xml"
    return "html" if start.startswith("<") and not mime.startswith("text/") else "plain"


def _decode(payload: bytes, content_type: str | None, url: str | None) -> Decoded | None:
    from w3lib.encoding import html_encoding, html_to_unicode

    if is_binary(payload, content_type):
        return None
    if (encoding := html_encoding(content_type, payload, url=url)) == "utf-8":
        utf8 = payload.removeprefix(BOM_UTF8)
    else:
        utf8 = html_to_unicode(content_type, payload, url=url)[1].encode()
    return Decoded(utf8, kind_of(utf8, content_type), encoding)


def _decode_markup(value: str | bytes) -> Decoded | None:
    """A value that comes without a type is taken for HTML. An HTTP head before it, as in `raw_content`, is dropped."""
    if isinstance(value, bytes):
        head = HTTP_HEAD.match(value.decode("latin-1")) if value.startswith(b"HTTP/") else None
        return _decode(value[head.end() :] if head else value, "text/html", None)
    if not isinstance(value, str):
        raise TypeError(f"expected text or bytes, not {type(value).__name__}")
    return Decoded(without_http_head(value).encode(errors="replace"), "html", None)


def without_http_head(text: str) -> str:
    head = HTTP_HEAD.match(text)
    return text[head.end() :] if head else text


def page_url(capture: Mapping[str, Any]) -> str:
    """The URL that answered, which after a live redirect is not the one that was asked for."""
    return capture.get("_final_url") or capture.get("url") or ""


@enrichment("url")
def _Url(_record: Any, capture: Mapping[str, Any]) -> str | None:
    """As an input of its own, this lets a revisit of the same URL keep its original's text."""
    return page_url(capture)


DecodedPayload = enrichment((), of=(Payload, ContentType, _Url))(_decode)


def as_decoded(source: Enrichment) -> Enrichment:
    """The `Decoded` form of the payload, or of any other bytes or string."""
    return DecodedPayload if source.key in (Payload.key, DecodedPayload.key) else _DecodedMarkup.of(source)


_DecodedMarkup = enrichment((), of=Payload)(_decode_markup)


@enrichment("string", of=Payload, adapt=as_decoded)
def StringContent(decoded: Decoded) -> str:
    """The body as text, decoded as a browser would. Null if it is binary."""
    return decoded.text


@enrichment("encoding", of=Payload, adapt=as_decoded)
def Encoding(decoded: Decoded) -> str | None:
    """The character encoding in which the body was read, by its Python name."""
    return decoded.encoding


@enrichment("markup", of=Payload, adapt=as_decoded)
def Markup(decoded: Decoded) -> str | None:
    """The body as it was written, if it is HTML."""
    return decoded.text if decoded.kind == "html" else None
