"""A capture's metadata, laid out as in a WAT file."""

from typing import TypedDict

from archivespark_py.enrichments.base import enrichment
from archivespark_py.enrichments.columns import PAYLOAD_COLUMNS
from archivespark_py.enrichments.document import Document, Node
from archivespark_py.enrichments.html import of_page
from archivespark_py.enrichments.payload import HttpHeader, HttpStatusLine, Payload, RecordHeader
from archivespark_py.enrichments.text import one_line

_LINKING_ATTRIBUTES = {
    **dict.fromkeys(("a", "area"), "href"),
    **dict.fromkeys(("audio", "embed", "frame", "iframe", "img", "source", "video"), "src"),
    "form": "action",
    "object": "data",
}

type Attributes = dict[str, str]


class Head(TypedDict):
    Title: str | None
    Metas: list[Attributes]
    Link: list[Attributes]
    Scripts: list[Attributes]


class HtmlMetadata(TypedDict):
    Head: Head
    Links: list[Attributes]


class ResponseMessage(TypedDict):
    Version: str
    Status: str
    Reason: str


ResponseMetadata = TypedDict(
    "ResponseMetadata",
    {
        "Response-Message": ResponseMessage | None,
        "Headers": Attributes | None,
        "Entity-Length": str,
        "HTML-Metadata": HtmlMetadata | None,
    },
)
PayloadMetadata = TypedDict("PayloadMetadata", {"HTTP-Response-Metadata": ResponseMetadata})
WatEnvelope = TypedDict(
    "WatEnvelope", {"Format": str, "WARC-Header-Metadata": Attributes | None, "Payload-Metadata": PayloadMetadata}
)


def _links(page: Node, attributes: dict[str, str]) -> list[Attributes]:
    """Targets stay as they were written, as in any WAT file."""
    found = []
    for element in page.iter_elements(frozenset(attributes)):
        attribute = attributes[element.tag]
        if (url := element.attr(attribute)) is not None:
            more = {name: element.attr(name) for name in ("alt", "rel", "title", "type")}
            more["text"] = one_line(element) if element.tag == "a" else None
            link = {"path": f"{element.tag.upper()}@/{attribute}", "url": url}
            found.append(link | {name: value for name, value in more.items() if value})
    return found


@of_page("watHtml", of=(Document, PAYLOAD_COLUMNS["title"]))
def _HtmlMetadata(page: Node, title: str | None) -> HtmlMetadata:
    metas = [{name: tag.attr(name) or "" for name in tag.attrs} for tag in page.iter_elements("meta")]
    linked, scripts = _links(page, {"link": "href"}), _links(page, {"script": "src"})
    return {
        "Head": {"Title": title, "Metas": metas, "Link": linked, "Scripts": scripts},
        "Links": _links(page, _LINKING_ATTRIBUTES),
    }


@enrichment("Envelope", of=(Payload, RecordHeader, HttpStatusLine, HttpHeader, PAYLOAD_COLUMNS["html"], _HtmlMetadata))
def Envelope(
    payload: bytes,
    record_headers: Attributes | None,
    status_line: str | None,
    headers: Attributes | None,
    markup: str | None,
    page: HtmlMetadata | None,
) -> WatEnvelope:
    """The record's headers, the HTTP headers, and a page's title, meta tags and links."""
    version, status, reason, *_ = [*(status_line or "").split(maxsplit=2), "", "", ""]
    response: ResponseMetadata = {
        "Response-Message": {"Version": version, "Status": status, "Reason": reason} if status_line else None,
        "Headers": headers,
        "Entity-Length": str(len(payload)),
        "HTML-Metadata": page if markup else None,
    }
    return {
        "Format": "WARC",
        "WARC-Header-Metadata": record_headers,
        "Payload-Metadata": {"HTTP-Response-Metadata": response},
    }
