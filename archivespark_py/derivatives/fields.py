"""The values of Archives Unleashed's tables that workers compute."""

from base64 import b64decode
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any, TypedDict

from archivespark_py.dates import period_of
from archivespark_py.enrichments.anchors import Anchors
from archivespark_py.enrichments.base import Enrichment, Input, as_enrichment, enrichment
from archivespark_py.enrichments.columns import PAYLOAD_COLUMNS
from archivespark_py.enrichments.decoding import StringContent, without_http_head
from archivespark_py.enrichments.document import Node
from archivespark_py.enrichments.html import HtmlText, of_page
from archivespark_py.enrichments.mime import DetectedMime
from archivespark_py.enrichments.payload import ContentType, Payload
from archivespark_py.enrichments.text import visible_text
from archivespark_py.enrichments.urls import PageLinks
from archivespark_py.formats.file_names import VAGUE_TYPES, extension_of
from archivespark_py.formats.hosts import domain_of, host_of
from archivespark_py.formats.record import Record, header


@enrichment("lastModified")
def LastModified(record: Record) -> str:
    """The `Last-Modified` header as 14 digits in UTC; empty if it is missing or no date."""
    try:
        return period_of(parsedate_to_datetime(header(record.http_headers, "Last-Modified") or ""))
    except ValueError, OverflowError:
        return ""


@enrichment("head")
def _HttpHead(record: Record) -> str:
    lines = [record.status_line, *(f"{name}: {value}" for name, value in record.http_headers), "", ""]
    return "\r\n".join(map(str, lines)) if record.status_line else ""


@enrichment("rawContent", of=(StringContent, _HttpHead))
def RawContent(body: str, head: str) -> str:
    """The HTTP headers and then the body. Null if the body is binary."""
    return head + body


@enrichment("withoutHttpHeader", of=RawContent)
def WithoutHttpHeader(content: str) -> str:
    """What follows the HTTP headers, if the text starts with any."""
    return without_http_head(content)


@enrichment((), of=Payload)
def FileBytes(data: bytes | str) -> bytes:
    """A file's bytes, also from the Base64 in which the media tables hold them."""
    if isinstance(data, bytes):
        return data
    try:
        return b64decode(data, validate=True)
    except ValueError:
        return data.encode()


def _on_one_line(*texts: str | None) -> str:
    """The texts have single spaces already, and no empty lines."""
    return " ".join(filter(None, texts)).replace("\n", " ")


@enrichment("content", of=(Payload, PAYLOAD_COLUMNS["title"], HtmlText))
def Content(_payload: bytes, title: str | None, text: str | None) -> str:
    """The page's title and text, on one line."""
    return _on_one_line(title, text)


@of_page("withoutHtml")
def WithoutHtml(page: Node) -> str:
    """The text of any markup, on one line."""
    return _on_one_line(visible_text(page))


@enrichment("extension", of=(Payload, DetectedMime, ContentType))
def Extension(_payload: bytes, detected: str | None, served: str | None, capture: Mapping[str, Any]) -> str:
    """Style sheets, scripts and tables all look like plain text, so there the server's word counts."""
    mime = (served or "").partition(";")[0].strip().lower() if detected in (None, VAGUE_TYPES[0]) else detected
    return extension_for(capture["url"] or "", mime or detected)


def extension_for(url: str, mime: str | None) -> str:
    return extension_of(url, mime) or "unknown"


def links_of(links: Enrichment, url: Input, markup: Input) -> Enrichment:
    """`Links` or `ImageLinks` of any markup, resolved against a URL that need not be the capture's."""
    (located,) = links.of(markup).inputs
    assert isinstance(located, Enrichment)
    function = partial(_at_url, located.function)
    at_url = replace(located, function=function, inputs=(*located.inputs, as_enrichment(url)), capture=False)
    return replace(links, inputs=(at_url,))


def _at_url(locate: Callable[..., Any], page: Any, url: str | None) -> Any:
    return locate(page, capture={"url": url})


class LinkLines(TypedDict):
    urls: str
    texts: str


@enrichment("lines", of=PageLinks)
def LinksAsLines(links: Anchors) -> LinkLines | None:
    """The targets and the texts, one on each line. Two strings leave a worker far faster than a mapping per link."""
    return {"urls": "\n".join(links.targets), "texts": "\n".join(links.texts)} if links.targets else None


class LinkedDomain(TypedDict):
    domain: str
    links: int


@enrichment("domains", of=PageLinks)
def LinkedDomains(links: Anchors) -> list[LinkedDomain]:
    """Each domain that the page links to, and how often."""
    counts = Counter(domain_of(host) for url in links.targets if (host := host_of(url)))
    return [{"domain": domain, "links": count} for domain, count in counts.items()]
