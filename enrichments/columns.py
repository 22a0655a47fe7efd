"""The enrichments that every dataset has as columns, under a short name."""

from archivespark_py.enrichments.base import Enrichment
from archivespark_py.enrichments.decoding import Encoding, Markup
from archivespark_py.enrichments.html import HtmlText, Title
from archivespark_py.enrichments.language import Language
from archivespark_py.enrichments.main_text import MainText
from archivespark_py.enrichments.payload import HttpHeader, Payload, Truncated
from archivespark_py.enrichments.urls import Links

PAYLOAD_COLUMNS: dict[str, Enrichment] = {
    "payload": Payload,
    "http_headers": HttpHeader,
    "html": Markup,
    "title": Title,
    "text": HtmlText,
    "main_text": MainText,
    "language": Language,
    "links": Links,
    "truncated": Truncated,
    "encoding": Encoding,
}
